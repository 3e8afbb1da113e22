"""The package's own objects, to and from the tags and field names that files use."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import fields, is_dataclass
from typing import Any

from causaldecide.core.errors import listing

# A record's values, by the names that files give them.
Fields = dict[str, Any]
# The lengths of arrays' axes, by name.
Sizes = dict[str, Any]
# A line of fields, or a function of the object that returns more sizes or whether a rule holds.
Step = str | Callable[[Any, Sizes], object]

LINK = "'logit'|'log'|'identity'"
OUTCOME_MODELS = "default-models|amount-models"


def entries(line: str) -> Iterator[tuple[str, str, str]]:
    """Each field's stored name, attribute and spec.

    >>> list(entries("name middle=median:float"))
    [('name', 'name', ''), ('middle', 'median', 'float')]
    """
    for entry in line.split():
        names, _, spec = entry.partition(":")
        name, _, attribute = names.partition("=")
        yield name, attribute or name, spec


class Kind:
    """How one class is stored. ``tag`` and the stored names belong to the format, and never change.

    Parameters
    ----------
    place
        Where the class now lives.
    *layout
        Its fields and rules, in the order in which `shapes` checks them. A field is written
        ``name`` or ``name:spec``; one that the code has renamed, ``name=attribute``.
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

    def __init__(
        self,
        tag: str,
        place: str,
        *layout: Step,
        left_out: str = "",
        private: str = "",
        cache: str = "",
        retired: str = "",
        older: Fields | None = None,
    ) -> None:
        self.tag, self.place, self.layout = tag, f"causaldecide.{place}", layout
        self.left_out, self.private = left_out.split(), private.split()
        self.cache, self.retired, self.older = cache.split(), retired.split(), older or {}
        lines = " ".join(step for step in (*layout, private) if isinstance(step, str))
        self.attributes = {name: attribute for name, attribute, _ in entries(lines)}

    def take_apart(self, value: Any, exporting: bool) -> Fields:
        names = [part.name for part in fields(value)] if _is_plain(value) else vars(value)
        if unlisted := set(names) - {*self.attributes.values(), *self.left_out, *self.cache}:
            raise TypeError(f"The format has no place for {listing(unlisted)} of {self.place}.")
        kept = set(names) - set(self.private if exporting else ())
        return {key: getattr(value, name) for key, name in self.attributes.items() if name in kept}

    def put_together(self, stored: Fields) -> object:
        module, _, name = self.place.rpartition(".")
        cls = getattr(importlib.import_module(module), name)
        state = {
            self.attributes[key]: value
            for key, value in (self.older | stored).items()
            if key not in self.retired
        }
        if _is_plain(cls):
            return cls(**dict.fromkeys(self.left_out), **state)
        # A learner's parameter that the file predates takes its default.
        value = cls() if hasattr(cls, "get_params") else object.__new__(cls)
        vars(value).update(state | {name: {} for name in self.cache})
        return value


def _is_plain(value: object) -> bool:
    """A learner's fields are only its parameters: what it learned lies beside them."""
    return is_dataclass(value) and not hasattr(value, "get_params")


def learner_kind(
    tag: str, place: str, *layout: Step, left_out: str = "", private: str = ""
) -> Kind:
    """With what every learner has. It holds its fitted fields, or in ``pairs_`` a copy per arm."""
    shared = (
        "random_state n_jobs:none|int seed_:none|int",
        "encoder_:encoder family_:family labels_:[]label",
        _learner_sizes,
        f"pairs_:[Arm-1]record control_:none|{OUTCOME_MODELS}",
    )
    return Kind(tag, place, *shared, *layout, left_out=left_out, private=f"training_ {private}")


def _learner_sizes(learner: Any, outer: Sizes) -> Sizes | bool:
    width, arms = len(learner.encoder_.features), len(learner.labels_)
    # One inside another is given the outer one's columns.
    if outer.get("Feature", width) != width or arms < 2:
        return False
    return {"Feature": width, "Filled": len(learner.encoder_.filled_features), "Arm": arms}
