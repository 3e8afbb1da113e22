"""The package's own objects as named fields. Only these classes can be made from a file."""

import dataclasses
import importlib
import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import causaldecide
from causaldecide.core.errors import InputError, listing
from causaldecide.data.study import Study
from causaldecide.learners.base import Learner

# statsmodels' results can only be pickled, and predictions do not use them.
_LEFT_OUT = {"results_"}


def is_record(kind: Any) -> bool:
    return (
        isinstance(kind, type)
        and _is_ours(kind.__module__)
        and (dataclasses.is_dataclass(kind) or issubclass(kind, Learner | Study))
    )


def _is_ours(module: str) -> bool:
    return module.startswith("causaldecide.")


def fields_of(record: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return {name: value for name, value in record.__getstate__().items() if name not in _LEFT_OUT}


def rebuild(name: str, module: str, fields: dict[str, Any]) -> Any:
    """A field or a parameter that was added since the file was saved takes its default."""
    kind = _find(name, module)
    record = object.__new__(kind)
    if kind is not Study:
        fields = _defaults(kind, fields) | fields
    for field, value in fields.items():
        object.__setattr__(record, field, value)
    return record


def _defaults(kind: Any, fields: dict[str, Any]) -> dict[str, Any]:
    absent = [p for p in inspect.signature(kind).parameters.values() if p.name not in fields]
    if needed := [p.name for p in absent if p.default is p.empty]:
        raise InputError(
            f"Its {kind.__name__} lacks {listing(needed)}, which this version needs. "
            "Load it with the version that saved it, or run the analysis again."
        )
    factories = {
        name: field.default_factory
        for name, field in getattr(kind, "__dataclass_fields__", {}).items()
        if field.default_factory is not dataclasses.MISSING
    }
    return {p.name: factories[p.name]() if p.name in factories else p.default for p in absent}


def _find(name: str, module: str) -> Any:
    """A class is known by its name, so that it may move to another module."""
    for place in _places(module):
        with suppress(ImportError):
            if is_record(kind := vars(importlib.import_module(place)).get(name)):
                return kind
    raise InputError(
        f"It holds a {name!r}, which this installation does not have. Install the version of "
        "causaldecide, and the extras, that saved it."
    )


def _places(first: str) -> Iterator[str]:
    if _is_ours(first):
        yield first
    for found in pkgutil.walk_packages(causaldecide.__path__, "causaldecide."):
        yield found.name
