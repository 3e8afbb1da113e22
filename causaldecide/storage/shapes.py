"""The check that a loaded model has the types, shapes and indices that its code assumes.

Compiled loops check nothing themselves, so this runs before any prediction. It follows the layout
of each record's `Kind`. A field's spec is one or more of these, joined by ``|``:

    none  bool  str  int  'text'  label    a plain value; a label is any that is hashable
    float  real                            a finite number, and any number
    float(a,3)  int(a)<b  bool(a)          an array and its shape; here from 0 to less than b
    some-tag  record                       a record of that kind, or of any
    [a]spec  []spec  {}spec                a list of that length or of any; a dict's values

A size is a sum, such as ``Arm-1``, or ``?`` for any. A name takes its value where it first stands
alone, and must then agree. One that starts with a capital holds for the records inside, too.
"""

import re
from collections.abc import Hashable, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from causaldecide.storage.kinds import kind_of
from causaldecide.storage.records import Kind, Sizes, entries
from causaldecide.storage.values import Deferred

_SPEC = re.compile(r"(?:(\[[^]]*\]|\{\})(.+))|([\w'-]+)(?:\((.*)\))?(?:<(.+))?")
_SCALARS = {"none": type(None), "bool": bool | np.bool_, "str": str, "label": Hashable}
_NUMBERS = {"int": Integral, "float": Real, "real": Real}
# Others are either not what the package writes, or cannot be compiled for.
_DTYPES = {"bool": "?", "int": "i1 i2 i4 i8 u1 u2 u4", "float": "f4 f8", "real": "f4 f8"}


class ShapeError(ValueError):
    """A value is not what its place in the file requires."""


@cache
def _parse(option: str) -> tuple[str, ...]:
    match = _SPEC.fullmatch(option)
    assert match is not None, option
    return match.groups("")


def check_shapes(value: Any, spec: str, sizes: Sizes, place: str) -> None:
    """Raise `ShapeError`, which names the ``place``, unless ``value`` meets ``spec``."""
    if isinstance(value, Deferred):
        value = value.get()
    # What follows a list's or a dict's mark belongs to its items, any | included.
    options = re.findall(r"[\[{].*|[^|]+", spec)
    option = next((option for option in options if _is_a(value, option)), None)
    if option is None:
        raise ShapeError(f"{place} has the wrong type")
    container, inside, element, shape, bound = _parse(option)
    if container:
        if length := container[1:-1]:
            _agree([length], [len(value)], sizes, place)
        for part in value.values() if container == "{}" else value:
            check_shapes(part, inside, sizes, place)
    elif kind := kind_of(value):
        _check_record(value, kind, {name: n for name, n in sizes.items() if name[0].isupper()})
    elif element in _DTYPES:
        if shape:
            _agree(shape.split(","), value.shape, sizes, place)
        if element == "float" and not np.isfinite(np.asarray(value, dtype=float)).all():
            raise ShapeError(f"{place} is not finite")
        if bound and not np.all((value >= 0) & (value < _total(bound, sizes))):
            raise ShapeError(f"{place} is out of range")


def _check_record(record: object, kind: Kind, sizes: Sizes) -> None:
    stored = kind.take_apart(record, exporting=True)
    for step in kind.layout:
        if isinstance(step, str):
            for name, _, spec in entries(step):
                # A learner has only the fitted fields that it needs.
                if spec and name in stored:
                    check_shapes(stored[name], spec, sizes, f"{kind.tag}.{name}")
        elif isinstance(outcome := step(record, sizes), dict):
            sizes |= outcome
        elif not outcome:
            raise ShapeError(f"the parts of a {kind.tag} do not fit together")


def _is_a(value: Any, option: str) -> bool:
    container, _, element, shape, _ = _parse(option)
    if container:
        return isinstance(value, dict if container == "{}" else list)
    if shape:
        return isinstance(value, np.ndarray) and value.dtype in _DTYPES[element].split()
    if kind := kind_of(value):
        return element in ("record", kind.tag)
    if element in _NUMBERS:
        return isinstance(value, _NUMBERS[element]) and not isinstance(value, bool)
    if element in _SCALARS:
        return isinstance(value, _SCALARS[element])
    return isinstance(value, str) and element == f"'{value}'"


def _agree(expected: Sequence[str], shape: Sequence[int], sizes: Sizes, place: str) -> None:
    if len(shape) != len(expected):
        raise ShapeError(f"{place} has {len(shape)} axes, not {len(expected)}")
    for size, length in zip(expected, shape, strict=True):
        if size.isalpha():
            sizes.setdefault(size, length)
        if size != "?" and length != (wanted := _total(size, sizes)):
            raise ShapeError(f"{place} has a length of {length:,}, not {wanted:,}")


def _total(size: str, sizes: Sizes) -> int:
    terms = re.findall(r"(-?)(\w+)", size)
    return sum((-1 if minus else 1) * int(sizes.get(term, term)) for minus, term in terms)
