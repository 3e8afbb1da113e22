"""What the drift check says of a file: its records, its refusals and its warnings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causaldecide.campaign.file_column import FileColumn
from causaldecide.campaign.marginals import Labels, Numbers
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, listing, warn
from causaldecide.core.spelling import argument

RESPONSES = ("refuse", "warn", "ignore", "accept")
# Fewer rows than this could be anybody, so they are never refused.
FEWEST_TO_REFUSE = 10
LATER = "later than the study's dates"


@dataclass(frozen=True)
class Change:
    """How one column differs, with what the study and the file hold, in words.

    A ``fault`` is unlike any segment of the study. A change that ``matters`` is a fault, or a move
    that nothing explains, on which the decisions depend.
    """

    column: str
    change: str
    study: str
    file: str
    fault: bool = False
    matters: bool = False

    def __str__(self) -> str:
        return f"{self.column!r} is {self.change}: {self.file} here, and {self.study} in the study."


def respond(changes: Sequence[Change], count: int, response: str) -> None:
    """Refuse, or warn of, the changes in a file of ``count`` rows."""
    faults = [change for change in changes if change.fault]
    grave = [change for change in faults if change.matters]
    if grave and response == "refuse" and count >= FEWEST_TO_REFUSE:
        raise InputError(
            f"These rows are not like the study's. {_sentences(grave)} The decisions depend on "
            f"{'it' if len(grave) == 1 else 'them'}. {_remedy(grave)} For the list as it is, "
            f"without a forecast, pass {argument('drift', 'warn')}.",
            column=grave[0].column,
            argument="drift",
        )
    if response == "ignore":
        return
    if empty := [change for change in changes if change.change == "all blank"]:
        warn(f"{_sentences(empty)} These are taken to be a segment like the study's blank rows.")
    if faults:
        effect = "The decisions may be wrong." if grave else "The decisions hardly depend on that."
        warn(f"{_sentences(faults)} {effect}")
    if not grave and (reason := objection(changes)):
        warn(f"There is no forecast, and the decisions may be wrong. {reason}")


def objection(changes: Sequence[Change]) -> str | None:
    """Why a file with these changes gets no forecast, if it does not."""
    mattering = [change for change in changes if change.matters]
    if grave := [change for change in mattering if change.fault]:
        return f"The study had no rows like these. {grave[0]}"
    if not mattering:
        return None
    return (
        f"{_sentences(mattering)} Check the file or, if these rows are a true segment, pass "
        f"{argument('drift', 'accept')}."
    )


def _remedy(faults: Sequence[Change]) -> str:
    if any(fault.change == LATER for fault in faults):
        return (
            "The model knows a date by how long before the study it lay. Say how many days after "
            f"the study this file was drawn, in {argument('days_later')}, or analyse again with "
            "the days before treatment in place of the date."
        )
    if any(fault.change.startswith("later") for fault in faults):
        return "If it is a date, analyse again with the time before treatment in its place."
    return "Check the units, the coding and the order of the columns."


def _sentences(changes: Sequence[Change]) -> str:
    more = [change.column for change in changes[3:]]
    return " ".join(map(str, changes[:3])) + (f" So too {listing(more)}." if more else "")


def largest_move(column: FileColumn) -> tuple[str, str, str]:
    """What has moved most, with its figure in the study and in the file."""
    study, gaps = column.study, np.abs(column.shares - column.study.cell_shares)
    if gaps[-1] > column.distance / 2 or len(column.present) == 0:
        return "all blank" if column.blank > 0.9 else "blanks", *blank_shares(column)
    if isinstance(study, Labels):
        cell = np.lexsort((column.shares[:-1], gaps[:-1].round(9)))[-1]
        name = repr(study.values[cell - 1]) if cell else "with other labels"
        return "mix", f"{study.cell_shares[cell]:.0%} {name}", f"{column.shares[cell]:.0%} {name}"
    present = column.present.clip(study.low, study.high)
    if abs(present.mean() - study.mean) > abs(present.std() - study.deviation) / 2:
        return "mean", f"mean {spell_number(study.mean)}", f"mean {spell_number(present.mean())}"
    return "spread", f"SD {spell_number(study.deviation)}", f"SD {spell_number(present.std())}"


def blank_shares(column: FileColumn) -> tuple[str, str]:
    return f"{column.study.blank:.0%} blank", f"{column.blank:.0%} blank"


def spell_range(study: Numbers) -> str:
    return f"mostly {spell_span(study.quantiles([0.05, 0.95]), 0)}"


def spell_span(values: Floats, tail: float = 0.05) -> str:
    ends = dict.fromkeys(map(spell_number, np.quantile(values, [tail, 1 - tail])))
    return "mostly " * (bool(tail) and len(ends) > 1) + " to ".join(ends)


def spell_number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def spell_date(days: float) -> str:
    return str(np.datetime64(int(days), "D"))
