"""The package's own objects, to and from the tags and field names that files use."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any

from causaldecide.core.errors import InputError, listing


@dataclass(frozen=True)
class Kind:
    """How one class is stored.

    ``tag`` and the names in ``stored`` belong to the format, and never change. ``place`` is where
    the class now lives. A field that the code has renamed is written ``stored_name=attribute``.
    ``left_out`` are attributes that are not kept, and ``private`` those that an export drops
    because they hold rows of the study. ``cache`` names a dict that starts empty again.
    ``older`` has the values of fields that older files lack, where those are not the defaults.
    """

    tag: str
    place: str
    stored: str
    left_out: str = ""
    private: str = ""
    cache: str = ""
    older: dict[str, object] = field(default_factory=dict)

    @cached_property
    def attributes(self) -> dict[str, str]:
        """By stored name."""
        pairs = (entry.rpartition("=") for entry in f"{self.stored} {self.private}".split())
        return {name or attribute: attribute for name, _, attribute in pairs}

    def take_apart(self, value: Any, exporting: bool) -> dict[str, Any]:
        if is_dataclass(value):
            state = {part.name: getattr(value, part.name) for part in fields(value)}
        else:
            state = dict(vars(value))
        if unlisted := state.keys() - {
            *self.attributes.values(),
            *self.left_out.split(),
            self.cache,
        }:
            raise TypeError(f"The format has no place for {listing(unlisted)} of {self.place}.")
        dropped = self.private.split() if exporting else ()
        return {k: state[a] for k, a in self.attributes.items() if a in state and a not in dropped}

    def put_together(self, stored: dict[str, Any]) -> Any:
        module, _, name = f"causaldecide.{self.place}".rpartition(".")
        kind = getattr(importlib.import_module(module), name)
        state = {self.attributes[key]: value for key, value in (self.older | stored).items()}
        if is_dataclass(kind):
            return kind(**dict.fromkeys(self.left_out.split()), **state)  # type: ignore[operator]
        # A learner's parameter that the file predates takes its default.
        value = kind() if hasattr(kind, "get_params") else object.__new__(kind)
        vars(value).update(state | {name: {} for name in self.cache.split()})
        return value


def learner_kind(tag: str, place: str, stored: str, left_out: str = "", private: str = "") -> Kind:
    """A `Kind` with the fields that every learner has."""
    shared = "random_state n_jobs seed_ encoder_ family_ labels_ pairs_ control_"
    return Kind(tag, place, f"{shared} {stored}", left_out, f"training_ {private}")


class Records:
    """Only these kinds can be made from a file."""

    def __init__(self, kinds: Iterable[Kind]) -> None:
        self._by_tag = {kind.tag: kind for kind in kinds}
        self._by_place = {f"causaldecide.{kind.place}": kind for kind in self._by_tag.values()}

    def kind_of(self, value: Any) -> Kind | None:
        return self._by_place.get(f"{type(value).__module__}.{type(value).__qualname__}")

    def build(self, tag: str, stored: dict[str, Any]) -> Any:
        if tag not in self._by_tag:
            raise InputError(f"It holds a {tag!r}, which this version lacks. Upgrade causaldecide.")
        return self._by_tag[tag].put_together(stored)
