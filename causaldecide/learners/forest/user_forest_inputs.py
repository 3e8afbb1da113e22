"""Finding, in a frame, the matrix that a user's own grf forest takes."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.bridge.adopted import AdoptedForest
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, StatisticalWarning, listing
from causaldecide.data import provenance
from causaldecide.data.columns import label, read_labels, read_numbers
from causaldecide.data.frames import column
from causaldecide.data.study import Study


def are_training_rows(own: AdoptedForest, frame: pd.DataFrame) -> bool:
    """Whether the frame holds the forest's own rows, in their order.

    Of the forest's columns it needs only some. Unnamed ones are recognised by their values.
    """
    if len(frame) != len(own.x):
        return False
    pairs = zip(_columns(own, frame, frozenset()), own.x.T, strict=True)
    found = [(new, old) for new, old in pairs if new is not None and _varies(old)]
    if found:
        return all(_same(new, old) for new, old in found)
    numbers = [read_numbers(values) for _, values in frame.select_dtypes("number").items()]
    return any(_same(new, old) for old in own.x.T if _varies(old) for new in numbers)


def forest_matrix(
    own: AdoptedForest, frame: pd.DataFrame, missing: frozenset[str] = frozenset()
) -> Floats:
    """The forest's columns for new rows, by name: grf itself would go by position."""
    found = _columns(own, frame, missing)
    if absent := [name for name, values in zip(own.names, found, strict=True) if values is None]:
        unnamed = "" if own.features else " Its X had no column names, so they are V1, V2, ..."
        raise InputError(
            f"The data lack {listing(absent)} of the forest's columns.{unnamed} Add the columns of "
            "X to the data, coded as they were for the forest."
        )
    x = np.column_stack(found)
    outside = (x < np.fmin.reduce(own.x)) | (x > np.fmax.reduce(own.x))
    if len(x) >= 20 and (far := outside.mean(axis=0) > 0.5).any():
        raise InputError(
            f"In most rows, {listing(np.array(own.names)[far])} lies outside the range that the "
            "forest was trained on. If X was scaled or transformed, do the same to these rows."
        )
    return x


def _varies(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _same(new: Floats, old: Floats) -> bool:
    return np.allclose(new, old, rtol=1e-9, atol=0, equal_nan=True)


def _columns(own: AdoptedForest, frame: pd.DataFrame, missing: frozenset[str]) -> list[Any]:
    """Each of the forest's columns, or None."""
    if not own.features and frame.shape[1] == len(own.names):
        numbered = [list(range(len(own.names))), [f"X{name[1:]}" for name in own.names]]
        if list(frame.columns) in numbered:
            frame = frame.set_axis(own.names, axis=1)
    found = {
        name: read_numbers(column(frame, name, "forest's"), missing)
        for name in own.names
        if name in frame.columns
    }
    found["(Intercept)"] = np.ones(len(frame))
    for name, values in frame.items():
        if not isinstance(name, str) or name in found or values.dtype.kind in "fiumM":
            continue
        found |= _indicators(values, [n for n in own.features if n not in found], missing)
    return [found.get(name) for name in own.names]


def _indicators(values: pd.Series, wanted: list[str], missing: frozenset[str]) -> dict[str, Floats]:
    """The 0/1 columns that ``model.matrix`` or ``get_dummies`` would make of a category."""
    prefix = str(values.name)
    if not (candidates := [name for name in wanted if name.startswith(prefix)]):
        return {}
    codes, spellings = read_labels(values, missing)
    levels = list(spellings)
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels += map(label, values.cat.categories)
    if values.dtype.kind == "b":
        levels += ["true", "false"]
    found = {}
    for name in candidates:
        rest = name.removeprefix(prefix)
        for key in {label(rest), label(rest.lstrip("_=."))}.intersection(levels):
            found[name] = np.where(codes < 0, np.nan, codes == levels.index(key))
    return found


def shares_rows(own: AdoptedForest, x: Floats, arm: Ints, y: Floats) -> bool:
    """Whether the forest was trained on some of these rows."""
    trained, judged = _as_study(own.x, own.arm, own.y), _as_study(x, arm, y)
    mark = provenance.TrainingRecord.of(trained).mark(trained.encoder, judged.data)
    try:
        provenance.verify(judged, pd.DataFrame(mark), "the forest")
    except InputError:
        return True
    # Where covariates take few values no single row can be recognised, but one set of rows may
    # still lie wholly within the other.
    counts = [one.data.value_counts(dropna=False) for one in (trained, judged)]
    surplus = counts[0].sub(counts[1], fill_value=0)
    return bool((surplus >= 0).all() or (surplus <= 0).all())


def _as_study(x: Floats, arm: Ints, y: Floats) -> Study:
    frame = pd.DataFrame(x).add_prefix("x")
    roles: dict[str, Any] = {"outcome": "y", "treatment": "arm", "control": 0}
    roles["outcome_type"] = "binary" if np.isin(y, (0, 1)).all() else "amount"
    with warnings.catch_warnings(action="ignore", category=StatisticalWarning):
        return Study(frame.assign(arm=arm, y=y), covariates=list(frame), **roles)
