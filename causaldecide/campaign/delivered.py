"""Reading a delivered list and its results as the small trial that the hold-out made of it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causaldecide.campaign.matching import match, with_saved_index
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, check_choice, check_number, listing
from causaldecide.core.spelling import argument, call
from causaldecide.core.types import ColumnName, Frame, Label
from causaldecide.data import columns
from causaldecide.data.family import FAMILIES, Family
from causaldecide.data.formulas import unguarded
from causaldecide.data.frames import align, as_frame, column, is_polars
from causaldecide.decision.costs import Costs, compile_payoff, cost_columns
from causaldecide.decision.lists import read_answers
from causaldecide.decision.payoff import Payoff

# With fewer, Student's critical value is over 3 and a variance is little more than a guess.
FEWEST_UNITS = 5


@dataclass(frozen=True)
class Delivered:
    """The randomised rows. ``arm`` is the one that a row got or, if held out, would have got.

    It counts from 0 in ``labels``, which is None for a single, unnamed arm. ``chance`` is that of
    being treated, and rows of one ``unit`` were drawn together. ``side`` has the outcomes that
    the payoff values beside ``y``.
    """

    treat: Bools
    chance: Floats
    arm: Ints
    labels: list[Label] | None
    unit: Ints
    y: Floats
    side: dict[ColumnName, Floats]
    payoff: Payoff
    notes: list[str]


def read_delivered(
    decisions: Frame,
    results: pd.DataFrame,
    costs: Costs,
    *,
    data: Frame | None,
    outcome: ColumnName,
    id: ColumnName,
    revenue: ColumnName,
    absent: float | None,
    positive: Label,
    outcome_type: str | None,
) -> Delivered:
    """`causaldecide.measure` describes the arguments."""
    listed = with_saved_index(as_frame(decisions, "decisions"))
    observed = with_saved_index(results)
    if data is not None:
        wanted = [*cost_columns(costs), id]
        listed = _with_data(listed, data, wanted, is_polars(decisions) or is_polars(data))
    treat, chance = _assignment(listed)
    drawn = (chance > 0) & (chance < 1)
    rows = listed[drawn]
    unit = np.arange(len(rows))
    if shared := "unit_ecp" in rows.columns:
        # The rows of a unit share their rank and their total, and no others do.
        unit = rows.groupby(["rank", "unit_ecp"], dropna=False).ngroup().to_numpy()
    first = np.unique(unit, return_index=True)[1]
    _check_draw(treat[drawn][first], chance[drawn][first])
    places, notes = match(listed, observed, id, drawn, absent is not None)
    y = _outcomes(column(observed, outcome, "outcome"), places, positive, absent)
    _check_kind(y, rows, outcome, outcome_type)

    arm, labels = _arms(rows, costs)
    priced = _cost_data(rows, observed, places, costs, outcome)
    payoff, side = compile_payoff(costs, labels, priced), {}
    if shared:
        payoff = payoff.sharing_contact(unit)
    if revenue is not None:
        payoff, amounts = payoff.observing(revenue), column(observed, revenue, "revenue")
        # What ``absent`` says of an outcome other than 0 says nothing of money.
        side[revenue] = _outcomes(amounts, places, None, 0 if absent == 0 else None)
    if certain := np.count_nonzero(treat & ~drawn):
        notes.append(f"{certain:,} treated rows were not drawn at random, and are left out.")
    return Delivered(treat[drawn], chance[drawn], arm, labels, unit, y, side, payoff, notes)


def _with_data(
    listed: pd.DataFrame, data: Frame, wanted: list[ColumnName], by_position: bool
) -> pd.DataFrame:
    rows = as_frame(data)
    if by_position and len(rows) == len(listed):
        rows = rows.set_axis(listed.index)
    rows, listed = align(rows, listed.index, "data"), listed.copy()
    for name in wanted:
        if name in rows.columns:
            listed[name] = column(rows, name, "data").array
    return listed


def _assignment(listed: pd.DataFrame) -> tuple[Bools, Floats]:
    if "treat_probability" not in listed.columns:
        raise InputError(
            "The decisions have no column 'treat_probability', so no rows were held out at random. "
            "Those who were treated differ from the rest, and comparing them would not measure the "
            f"treatment. Next time, use {call('decide', 'frame', holdout=0.1)}.",
            argument="decisions",
        )
    treat = read_answers(column(listed, "treat", "decisions'"))
    chance = columns.read_numbers(column(listed, "treat_probability", "decisions'"))
    if not (np.isin(treat, (0, 1)) & (chance >= 0) & (chance <= 1)).all():
        raise InputError(
            "In every row of the decisions, 'treat' must be true or false, and "
            "'treat_probability' from 0 to 1.",
            argument="decisions",
        )
    drawn = (chance > 0) & (chance < 1)
    held = read_answers(listed["holdout"]) if "holdout" in listed.columns else 1 - treat
    if edited := np.count_nonzero(drawn & (treat == held)):
        raise InputError(
            f"In {edited:,} rows 'treat' and 'holdout' contradict each other. Give the list as it "
            "was drawn: leaving out those who could not be reached would bias the answer.",
            argument="decisions",
        )
    return treat == 1, chance


def _check_draw(treat: Bools, chance: Floats) -> None:
    """The arguments have one value for each unit."""
    counts = f"Of {len(treat):,} drawn at random, {np.count_nonzero(~treat):,} were held out"
    if min(treat.sum(), (~treat).sum()) < FEWEST_UNITS:
        raise InputError(
            f"{counts}. Measuring needs at least {FEWEST_UNITS} held out and as many treated, so "
            "give the whole list, with the rows that were held out.",
            argument="decisions",
        )
    if abs(treat.sum() - chance.sum()) > 5 * np.sqrt(chance @ (1 - chance)) + 2:
        raise InputError(
            f"{counts}, where 'treat_probability' implies about {(1 - chance).sum():,.0f}. Rows "
            "must have been dropped after the draw, which biases the answer. Give the whole list.",
            argument="decisions",
        )


def _outcomes(values: pd.Series, places: Ints, positive: Label, absent: float | None) -> Floats:
    matched, y = values.iloc[places[places >= 0]], np.full(len(places), np.nan)
    if positive is None:
        y[places >= 0] = read_answers(matched)
    else:
        codes, spellings = columns.read_labels(matched, columns.BLANKS - {"none"})
        if (key := columns.label(positive)) not in spellings or len(spellings) > 2:
            raise InputError(
                f"{argument('positive', positive)} must be one of two values of "
                f"{values.name!r}, which holds {listing(spellings.values())}.",
                column=values.name,
                argument="positive",
            )
        y[places >= 0] = np.where(codes < 0, np.nan, codes == list(spellings).index(key))
    if (blank := np.isnan(y)).any():
        if absent is None:
            raise InputError(
                f"The outcome {values.name!r} is blank in {blank.sum():,} of the {len(y):,} "
                f"randomised rows. If a blank means none, pass {argument('absent', 0)}.",
                column=values.name,
                argument="absent",
            )
        y[blank] = check_number("absent", absent)
    return y


def _check_kind(y: Floats, rows: pd.DataFrame, outcome: ColumnName, kind: str | None) -> None:
    """Costs written for an event would be misread if they were applied to an amount."""
    if y.min() == y.max() != 0:
        raise InputError(
            f"The outcome {outcome!r} is {y[0]:g} in every randomised row. If the list was "
            "cut down to those with the outcome, give the whole of it instead.",
            column=outcome,
        )
    kind = kind or ("binary" if "p11" in rows.columns else "amount")
    if FAMILIES[check_choice("outcome_type", kind, FAMILIES)].binary and not Family.of(y).binary:
        raise InputError(
            f"The list was made for a binary outcome, but {outcome!r} holds "
            f"{listing(np.unique(y), 4)}. Name the value that counts in {argument('positive')} or, "
            f"if the costs are per unit of an amount, pass {argument('outcome_type', 'amount')}.",
            column=outcome,
            argument="outcome_type",
        )


def _arms(rows: pd.DataFrame, costs: Costs) -> tuple[Ints, list[Label] | None]:
    if "best_arm" in rows.columns:
        arm, spellings = columns.read_labels(unguarded(rows["best_arm"]))
        columns.require_complete(arm < 0, "best_arm", "decisions'")
        return arm, list(spellings.values())
    if isinstance(costs, Mapping) and len(costs) > 1:
        raise InputError(
            "The costs are by arm, but the decisions have no column 'best_arm' to say which arm "
            "each row was chosen for.",
            argument="decisions",
        )
    return np.zeros(len(rows), dtype=np.intp), list(costs) if isinstance(costs, Mapping) else None


def _cost_data(
    rows: pd.DataFrame, observed: pd.DataFrame, places: Ints, costs: Costs, outcome: ColumnName
) -> pd.DataFrame:
    """Each column that the costs name, from the decisions or else from the results."""
    read = {}
    for name in cost_columns(costs):
        if name == outcome:
            raise InputError(
                f"The costs name the outcome {name!r}, which would count it twice. For an amount, "
                "give what one unit of it is worth.",
                column=name,
                argument="costs",
            )
        if name in rows.columns:
            read[name] = column(rows, name, "cost").array
        elif name in observed.columns and (places >= 0).all():
            read[name] = column(observed, name, "cost").array[places]
        else:
            raise InputError(
                f"The costs need the column {name!r} for every randomised row. Pass the rows that "
                f"the list was made for as {argument('data')}.",
                column=name,
                argument="data",
            )
    return pd.DataFrame(read)
