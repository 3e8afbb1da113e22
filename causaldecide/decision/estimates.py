"""The estimates table: how learners write `Means`, and how any library's are read.

With one treated arm the table has a row per input row. With several it is long: a row per input
row and treated arm, with the input's index repeated and an ``arm`` column.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.errors import InputError, listing, warn
from causaldecide.core.types import Label
from causaldecide.data.coding import MAX_ARMS
from causaldecide.data.columns import read_labels, read_numbers, require_complete
from causaldecide.data.family import AMOUNT, BINARY, Family
from causaldecide.data.frames import column
from causaldecide.decision.means import Means, fit_to_bounds


def error_columns(family: Family) -> tuple[str, str, str]:
    """The names of the effect's and the treated mean's standard errors, and of their covariance."""
    return "ite_se", f"{family.treated}_se", f"ite_{family.treated}_cov"


def estimate_columns(given: Means, family: Family, level: float) -> dict[str, Any]:
    """The table's columns, each with axes (treated arm, row)."""
    means, width = given.within(family), family.width
    control = np.clip(means.control, family.low, family.high)
    columns: dict[str, Any] = {
        "ite": means.effect,
        family.treated: means.treated,
        family.control: np.broadcast_to(control, means.effect.shape),
    }
    if means.effect_se is not None and means.treated_se is not None:
        bounds, z = means.bounds or {}, z_value(level)
        for kind, name, se, floor, ceiling in (
            ("effect", "ite", means.effect_se, -width, width),
            ("treated", family.treated, means.treated_se, family.low, family.high),
        ):
            low = bounds.get(f"{kind}_low", columns[name] - z * se)
            high = bounds.get(f"{kind}_high", columns[name] + z * se)
            columns[f"{name}_se"] = se
            columns[f"{name}_low"] = np.clip(low, floor, columns[name])
            columns[f"{name}_high"] = np.clip(high, columns[name], ceiling)
        if means.covariance is not None:
            columns[error_columns(family)[2]] = means.covariance
    if family.binary:
        columns["clipped"] = np.abs(means.treated - given.treated) > 1e-12
    return columns


def estimates_table(
    columns: dict[str, Any], index: pd.Index, labels: Sequence[Label]
) -> pd.DataFrame:
    """Columns with axes (treated arm, row), or with one value per row. ``labels`` start with the
    control's."""
    count = len(labels) - 1
    flat = {
        name: values.T.ravel() if np.ndim(values) == 2 else values.repeat(count)
        for name, values in columns.items()
    }
    if count == 1:
        return pd.DataFrame(flat, index=index, copy=False)
    arm = pd.Categorical.from_codes(np.tile(np.arange(count), len(index)), list(labels[1:]))
    control = pd.Categorical.from_codes(np.zeros(len(arm), dtype=np.int8), [labels[0]])
    return pd.DataFrame({"arm": arm, **flat, "control": control}, index.repeat(count), copy=False)


def family_of(table: pd.DataFrame) -> Family:
    return AMOUNT if AMOUNT.treated in table.columns and BINARY.treated not in table else BINARY


def split_by_arm(table: pd.DataFrame, name: str) -> dict[Label, pd.DataFrame]:
    """A long table's part for each arm.

    A table whose index does not repeat, as from R, Polars or a file, has lost its rows' labels.
    Each arm's lines are then taken to be in the rows' order.
    """
    if "arm" not in table.columns:
        raise InputError(
            f"With several arms, {name} needs a row per input row and treated arm, and an 'arm' "
            f"column; it has {listing(table.columns)}."
        )
    arms = column(table, "arm", "arm")
    codes, spellings = read_labels(arms)
    require_complete(codes < 0, "arm", "estimates'")
    if len(spellings) > MAX_ARMS:
        raise InputError(f"{name} has {len(spellings):,} arms; the limit is {MAX_ARMS}.")
    parts = {arm: table[codes == k] for k, arm in enumerate(spellings.values())}
    if not table.index.is_unique:
        return parts
    if len({len(part) for part in parts.values()}) > 1:
        raise InputError(
            f"The arms of {name} have different numbers of rows, and its index does not say which "
            "belong together. Give every row a line for each arm, with NaN where it has none."
        )
    return {arm: part.reset_index(drop=True) for arm, part in parts.items()}


def is_long(table: pd.DataFrame) -> bool:
    """Whether ``arm`` names the arm that a line is about, and not the one that its row was in."""
    if "arm" not in table.columns or "ite" not in table.columns:
        return False
    if {"control", "origin"} <= set(table.columns):
        return True
    try:
        parts = list(split_by_arm(table, "estimates").values())
    except InputError:
        return False
    if len(parts) < 2:
        return False
    if not table.index.is_unique and all(part.index.is_unique for part in parts):
        return True
    if len({len(part) for part in parts}) > 1 or family_of(table).treated not in table.columns:
        return False
    controls = np.array(
        [read_numbers(p[family_of(table).treated]) - read_numbers(p["ite"]) for p in parts]
    )
    same = np.allclose(controls, controls[0], rtol=1e-5, atol=1e-6, equal_nan=True)
    return same and (len(parts[0]) == 1 or not np.allclose(controls[0], controls[0, 0]))


def read_means(parts: Sequence[pd.DataFrame], family: Family, name: str = "estimates") -> Means:
    """Check a table for each treated arm, all for the same rows. A line that lacks the effect or
    the treated mean is NaN in both."""
    needed = ("ite", family.treated)
    if absent := [c for c in needed if c not in parts[0].columns]:
        raise InputError(
            f"{name} needs the columns 'ite' and {family.treated!r}; it lacks {listing(absent)} "
            f"and has {listing(parts[0].columns)}."
        )

    def read(heading: str) -> Any:
        if heading not in parts[0].columns:
            return None
        by_arm = [read_numbers(column(part, heading, name)) for part in parts]
        return by_arm[0][None] if len(parts) == 1 else np.array(by_arm)

    effect, treated = map(read, needed)
    if family.binary:
        treated = _as_probabilities(effect, treated, name)
    if (unknown := np.isnan(effect) != np.isnan(treated)).any():
        effect, treated = np.where(unknown, np.nan, (effect, treated))
    return Means(effect, treated, *map(read, error_columns(family)))


def _as_probabilities(ite: Floats, p11: Floats, name: str) -> Floats:
    # A forest's raw output strays a little outside [0, 1]; percentages or log odds go far.
    for heading, values, low, high in (("ite", ite, -1, 1), ("p11", p11, -0.25, 1.25)):
        if (wild := (values < low) | (values > high)).any():
            raise InputError(
                f"Column {heading!r} of {name} must be on the probability scale; {wild.sum():,} "
                f"rows are not (found {listing(values[wild], 3)}). Convert percentages or log "
                "odds to probabilities. For an amount, call the treated mean 'mean_treated'.",
                column=heading,
            )
    feasible = fit_to_bounds(ite, p11, BINARY)
    if clipped := np.count_nonzero(np.abs(feasible - p11) > 1e-6):
        warn(
            f"In {clipped:,} of {ite.size:,} rows of {name}, p11 or p11 - ite lies outside "
            "[0, 1]. There ite is kept and p11 clipped to fit. If they are many, recalibrate."
        )
    return p11 if np.array_equal(p11, feasible) else feasible


@dataclass(frozen=True)
class Estimates:
    """A table as read without a study. ``labels`` are the treated arms', or None for just one.

    ``rows`` has one line per input row, with the table's other columns.
    """

    means: Means
    family: Family
    labels: list[Label] | None
    rows: pd.DataFrame

    @classmethod
    def read(cls, table: pd.DataFrame, long: bool = False) -> Estimates:
        family = family_of(table)
        if not (long or is_long(table)):
            return cls(read_means([table], family), family, None, table)
        named = split_by_arm(table, "estimates")
        parts = list(named.values())
        rows = parts[0]
        if not all(part.index.equals(rows.index) for part in parts):
            if not all(part.index.is_unique for part in parts):
                raise InputError(
                    "The estimates list a row twice for one arm, and the arms' rows are not in the "
                    "same order. Give the input rows a unique index."
                )
            rows = table[~table.index.duplicated()]
            parts = [part.reindex(rows.index) for part in parts]
        return cls(read_means(parts, family), family, list(named), rows)
