"""From an estimates table to a treatment list. `causaldecide.decide` is the front for this."""

from collections.abc import Mapping, Sequence

import pandas as pd

from causaldecide.core.arrays import Ints
from causaldecide.core.errors import InputError
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Frame, Label
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import align, as_frame, column, is_polars
from causaldecide.decision import stages
from causaldecide.decision.costs import Costs, compile_payoff, cost_columns
from causaldecide.decision.estimates import Estimates
from causaldecide.decision.payoff import Payoff
from causaldecide.decision.stages import Options


def decide_table(table: Frame, costs: Costs, data: Frame | None, options: Options) -> pd.DataFrame:
    """Read an estimates table, and the rows in ``data``, and decide."""
    frame = as_frame(table, "estimates")
    estimates = Estimates.read(frame, long=isinstance(costs, Mapping))
    by_position = (
        is_polars(table) or is_polars(data) or (estimates.labels and frame.index.is_unique)
    )
    rows = (
        estimates.rows if data is None else _rows(estimates.rows, as_frame(data), bool(by_position))
    )
    named = {*cost_columns(costs), *([] if options.unit is None else [options.unit])}
    if data is None and not named <= set(rows):
        raise InputError(
            f"{argument('unit')} and per-row costs name columns that the estimates lack. "
            f"Pass {argument('data')}, the frame that holds them.",
            argument="data",
        )
    payoff, units = payoff_and_units(costs, estimates.labels, rows, options.unit)
    part = stages.Part(estimates, payoff, rows)
    settled = stages.settle(*stages.score(part, options), units, estimates.labels, options)
    columns = stages.table_columns(part, settled, options)
    decisions = pd.DataFrame(columns, index=estimates.rows.index, copy=False)
    decisions.attrs["allocation"] = stages.allocation_totals(
        settled, stages.spending(part, settled), estimates.labels, options.level
    )
    if made := frame.attrs.get("made"):
        decisions.attrs["notes"] = made
    return decisions


def _rows(table: pd.DataFrame, data: pd.DataFrame, by_position: bool) -> pd.DataFrame:
    if not by_position:
        return align(data, table.index, "data")
    if len(data) != len(table):
        raise InputError(
            f"data has {len(data):,} rows and estimates {len(table):,}. Frames without an index "
            "are matched by position, so both must have the same rows."
        )
    return data


def payoff_and_units(
    costs: Costs,
    labels: Sequence[Label] | None,
    rows: pd.DataFrame,
    unit: ColumnName,
    missing: frozenset[str] = frozenset(),
) -> tuple[Payoff, Ints | None]:
    """The costs as numbers, with each unit's contact shared among its rows."""
    payoff = compile_payoff(costs, labels, rows, missing)
    if unit is None:
        return payoff, None
    units = read_groups(column(rows, unit, "unit"), "unit", missing)
    return payoff.sharing_contact(units), units
