"""The package's own objects, to and from the tags and field names that files use."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any

from causaldecide.core.errors import InputError, listing

# A record's values, by the names that files give them.
Fields = dict[str, Any]


@dataclass(frozen=True)
class Kind:
    """How one class is stored. ``tag`` and the stored names belong to the format, and never change.

    Attributes
    ----------
    place
        Where the class now lives.
    stored
        Its fields. One that the code has renamed is written ``stored_name=attribute``.
    left_out
        Attributes that are not kept.
    private
        Fields that an export drops, because they hold something of single rows.
    cache
        A dict that starts empty again.
    retired
        Fields of older files that are read and dropped.
    older
        The values of fields that older files lack, where those are not the defaults.
    """

    tag: str
    place: str
    stored: str
    left_out: str = ""
    private: str = ""
    cache: str = ""
    retired: str = ""
    older: Fields = field(default_factory=dict)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """By stored name."""
        pairs = (entry.rpartition("=") for entry in f"{self.stored} {self.private}".split())
        return {name or attribute: attribute for name, _, attribute in pairs}

    def take_apart(self, value: Any, exporting: bool) -> Fields:
        names = [part.name for part in fields(value)] if _is_plain(value) else vars(value)
        known = {*self.attributes.values(), *self.left_out.split(), self.cache}
        if unlisted := set(names) - known:
            raise TypeError(f"The format has no place for {listing(unlisted)} of {self.place}.")
        kept = set(names) - set(self.private.split() if exporting else ())
        return {key: getattr(value, name) for key, name in self.attributes.items() if name in kept}

    def put_together(self, stored: Fields) -> object:
        module, _, name = f"causaldecide.{self.place}".rpartition(".")
        cls = getattr(importlib.import_module(module), name)
        state = {
            self.attributes[key]: value
            for key, value in (self.older | stored).items()
            if key not in self.retired.split()
        }
        if _is_plain(cls):
            return cls(**dict.fromkeys(self.left_out.split()), **state)
        # A learner's parameter that the file predates takes its default.
        value = cls() if hasattr(cls, "get_params") else object.__new__(cls)
        vars(value).update(state | {name: {} for name in self.cache.split()})
        return value


def _is_plain(value: object) -> bool:
    """A learner's fields are only its parameters: what it learned lies beside them."""
    return is_dataclass(value) and not hasattr(value, "get_params")


def learner_kind(
    tag: str, place: str, stored: str, left_out: str = "", private: str = "", retired: str = ""
) -> Kind:
    """A `Kind` with the fields that every learner has."""
    shared = "random_state n_jobs seed_ encoder_ family_ labels_ pairs_ control_"
    return Kind(tag, place, f"{shared} {stored}", left_out, f"training_ {private}", retired=retired)


class Records:
    """Only these kinds can be made from a file."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._by_tag = {kind.tag: kind for kind in kinds}
        self._by_place = {f"causaldecide.{kind.place}": kind for kind in self._by_tag.values()}

    def kind_of(self, value: object) -> Kind | None:
        return self._by_place.get(f"{type(value).__module__}.{type(value).__qualname__}")

    def build(self, tag: str, stored: Fields) -> Any:
        if tag not in self._by_tag:
            raise InputError(f"It holds a {tag!r}, which this version lacks. Upgrade causaldecide.")
        return self._by_tag[tag].put_together(stored)
