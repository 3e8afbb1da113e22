"""Finding, in a frame, the matrix that a user's own grf forest takes."""

import numpy as np
import pandas as pd

from causaldecide.bridge.adopted import AdoptedForest
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, listing, quietly
from causaldecide.data import provenance
from causaldecide.data.columns import label, read_labels, read_numbers
from causaldecide.data.family import Family
from causaldecide.data.frames import column
from causaldecide.data.study import Study


def are_training_rows(adopted: AdoptedForest, frame: pd.DataFrame) -> bool:
    """Whether the frame holds the forest's own rows, in their order.

    Of the forest's columns it needs only some. Unnamed ones are recognised by their values.
    """
    if len(frame) != len(adopted.x):
        return False
    pairs = zip(_columns(adopted, frame, frozenset()), adopted.x.T, strict=True)
    named = [(new, old) for new, old in pairs if new is not None and _varies(old)]
    if named:
        return all(_same(new, old) for new, old in named)
    numbers = [read_numbers(values) for _, values in frame.select_dtypes("number").items()]
    return any(_same(new, old) for old in adopted.x.T if _varies(old) for new in numbers)


def forest_matrix(
    adopted: AdoptedForest, frame: pd.DataFrame, missing: frozenset[str] = frozenset()
) -> Floats:
    """The forest's columns for new rows, by name: grf itself would go by position."""
    columns = _columns(adopted, frame, missing)
    if absent := [
        name for name, values in zip(adopted.names, columns, strict=True) if values is None
    ]:
        unnamed = "" if adopted.features else " Its X had no column names, so they are V1, V2, ..."
        raise InputError(
            f"The data lack {listing(absent)} of the forest's columns.{unnamed} Add the columns of "
            "X to the data, coded as they were for the forest."
        )
    x = np.array(columns).T
    outside = (x < np.fmin.reduce(adopted.x)) | (x > np.fmax.reduce(adopted.x))
    if len(x) >= 20 and (far := outside.mean(axis=0) > 0.5).any():
        raise InputError(
            f"In most rows, {listing(np.array(adopted.names)[far])} lies outside the range that "
            "the forest was trained on. If X was scaled or transformed, do the same to these rows."
        )
    return x


def _varies(values: Floats) -> bool:
    return bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def _same(new: Floats, old: Floats) -> bool:
    return np.allclose(new, old, rtol=1e-9, atol=0, equal_nan=True)


def _columns(
    adopted: AdoptedForest, frame: pd.DataFrame, missing: frozenset[str]
) -> list[Floats | None]:
    """Each of the forest's columns, or None."""
    if not adopted.features and frame.shape[1] == len(adopted.names):
        numbered = [list(range(len(adopted.names))), [f"X{name[1:]}" for name in adopted.names]]
        if list(frame.columns) in numbered:
            frame = frame.set_axis(adopted.names, axis=1)
    by_name = {
        name: read_numbers(column(frame, name, "forest's"), missing)
        for name in adopted.names
        if name in frame.columns
    }
    by_name["(Intercept)"] = np.ones(len(frame))
    for name, values in frame.items():
        if not isinstance(name, str) or name in by_name or values.dtype.kind in "fiumM":
            continue
        by_name |= _indicators(values, [n for n in adopted.features if n not in by_name], missing)
    return [by_name.get(name) for name in adopted.names]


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
    by_name = {}
    for name in candidates:
        rest = name.removeprefix(prefix)
        for key in {label(rest), label(rest.lstrip("_=."))}.intersection(levels):
            by_name[name] = np.where(codes < 0, np.nan, codes == levels.index(key))
    return by_name


def shares_rows(adopted: AdoptedForest, x: Floats, arm: Ints, y: Floats) -> bool:
    """Whether the forest was trained on some of these rows."""
    trained, judged = _as_study(adopted.x, adopted.arm, adopted.y), _as_study(x, arm, y)
    mark = provenance.TrainingRecord.of(trained).mark(trained.encoder, judged.data)
    try:
        provenance.verify(judged, pd.DataFrame(mark), "the forest")
    except InputError:
        return True
    # Where covariates take few values no single row can be recognised, but one set of rows may
    # still lie wholly within the other.
    counts = [study.data.value_counts(dropna=False) for study in (trained, judged)]
    surplus = counts[0].sub(counts[1], fill_value=0)
    return bool((surplus >= 0).all() or (surplus <= 0).all())


def _as_study(x: Floats, arm: Ints, y: Floats) -> Study:
    frame = pd.DataFrame(x).add_prefix("x")
    with quietly():
        return Study(
            frame.assign(arm=arm, y=y),
            outcome="y",
            treatment="arm",
            control=0,
            covariates=list(frame),
            outcome_type=Family.of(y).name,
        )
