"""Comparing a new file with the study, to tell a broken column from a segment or from drift."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causaldecide.campaign.marginals import Labels, Marginal, Numbers, magnitude
from causaldecide.campaign.thinning import lots
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, listing, warn
from causaldecide.core.spelling import argument

RESPONSES = ("refuse", "warn", "ignore")
SAMPLED_ROWS = 5000
_PROBED_ROWS = 500
# Fewer rows than this could be anybody, so they are never refused.
_FEWEST_TO_REFUSE = 10
_FEWEST_TO_COMPARE = 30
# A column this often blank in the study may well be so in the whole of a segment.
_OFTEN_BLANK = 0.15
_LARGELY, _PARTLY = 1 / 3, 0.05


@dataclass(frozen=True)
class Change:
    """How one column differs, with what the study and the file hold, in words.

    A ``fault`` is unlike any segment of the study. It ``matters`` if it changes the decisions.
    """

    column: str
    change: str
    study: str
    file: str
    fault: bool = False
    matters: bool = False

    def __str__(self) -> str:
        return f"{self.column!r} is {self.change}: {self.file} here, and {self.study} in the study."


def find_changes(
    marginals: Sequence[Marginal],
    columns: Floats,
    rows: pd.DataFrame,
    profit: Callable[[pd.DataFrame], Floats],
    costly: Sequence[str],
) -> list[Change]:
    """``columns`` are the ``rows`` as numbers, and ``profit`` gives any rows' ``ecp`` by arm.

    The ``costly`` columns always matter. Copies of one row count as that row.
    """
    found = []
    copies = len(rows) > 1 and (np.nan_to_num(columns) == np.nan_to_num(columns[:, :1])).all()
    copies &= len(marginals) > 2
    for own, values in zip(marginals, columns[:, :1] if copies else columns, strict=True):
        if fault := _fault(own, values, rows):
            matters = own.name in costly or _matters(own, rows, profit)
            found.append(Change(str(own.name), *fault, fault=True, matters=matters))
        elif len(values) >= _FEWEST_TO_COMPARE and (moved := _movement(own, values)):
            found.append(Change(str(own.name), *moved))
    return found


def respond(changes: Sequence[Change], count: int, response: str) -> None:
    """Refuse, or warn of, the faults in a file of ``count`` rows."""
    faults = [own for own in changes if own.fault]
    grave = [own for own in faults if own.matters]
    if grave and response == "refuse" and count >= _FEWEST_TO_REFUSE:
        raise InputError(
            f"These rows are not like the study's. {_sentences(grave)} The decisions depend on "
            f"{'it' if len(grave) == 1 else 'them'}. Check the units and the coding or, if the "
            f"rows are right, pass {argument('drift', 'warn')}.",
            column=grave[0].column,
            argument="drift",
        )
    if response == "ignore":
        return
    if empty := [own for own in changes if own.change == "blank" and not own.fault]:
        warn(f"{_sentences(empty)} These are taken to be a segment like the study's blank rows.")
    if faults:
        effect = "The decisions may be wrong." if grave else "The decisions hardly depend on that."
        warn(f"{_sentences(faults)} {effect}")


def _sentences(changes: Sequence[Change]) -> str:
    more = [own.column for own in changes[3:]]
    return " ".join(map(str, changes[:3])) + (f" So too {listing(more)}." if more else "")


Finding = tuple[str, str, str] | None


def _fault(own: Marginal, values: Floats, rows: pd.DataFrame) -> Finding:
    present = values[~np.isnan(values)]
    blank = 1 - len(present) / len(values)
    usual_gap = own.blank > (_OFTEN_BLANK if len(values) >= _FEWEST_TO_REFUSE else 0)
    if blank > 0.4 + own.blank and not usual_gap:
        return "blank", f"{own.blank:.0%} blank", f"{blank:.0%} blank"
    if len(present) == 0 or len(own.values) == 0:
        return None
    if isinstance(own, Labels):
        return (
            _recoded(own, present, rows[own.name].iloc[np.flatnonzero(values < 0)])
            if present.min() < 0
            else None
        )
    varied = np.ptp(present) > 0 and (_out_of_range(own, present) or _rescaled(own, present))
    return varied or _stuck(own, present) or _out_of_range(own, present)


def _recoded(own: Labels, codes: Floats, unseen: pd.Series) -> Finding:
    """Many new labels, or a new one where a common one has gone."""
    share = len(unseen) / len(codes)
    gone = np.setdiff1d(np.flatnonzero(own.shares * len(codes) > 10), codes)
    renamed = share > _PARTLY and own.shares[gone.astype(int)].sum() > share / 2
    if share < _LARGELY and not renamed:
        return None
    new = listing(unseen.value_counts().loc[lambda count: count > 0].index, 3)
    return "recoded", listing(own.values, 4), f"{share:.0%} with new labels ({new})"


def _stuck(own: Numbers, values: Floats) -> Finding:
    """One value in most rows, which hardly any row of the study had."""
    if len(values) < _FEWEST_TO_REFUSE:
        return None
    value = np.partition(values, len(values) // 2)[len(values) // 2]
    share = np.mean(values == value)
    known = np.isclose(own.usual, value, rtol=1e-6, atol=0).any()
    known |= own.coarse and value.is_integer() and own.low <= value <= own.high
    if share <= 0.5 or known:
        return None
    return "stuck at one value", _range(own), f"{_number(value)} in {share:.0%} of rows"


def _outside(own: Numbers, values: Floats) -> float:
    """Zeros stay zeros in any unit, so they do not count as being inside."""
    outside = (values < own.low) | (values > own.high)
    return int(outside.sum()) / max(int((outside | (values != 0)).sum()), 1)


def _out_of_range(own: Numbers, values: Floats) -> Finding:
    if _outside(own, values) < _LARGELY:
        return None
    return "outside the study's range", _range(own), _span(values)


def _rescaled(own: Numbers, values: Floats) -> Finding:
    """The whole distribution has moved by a large factor. A segment from a tail is narrower."""
    if np.count_nonzero(values) < _FEWEST_TO_COMPARE or len(own.magnitude) == 0:
        return None
    sizes = magnitude(values)
    if abs(sizes[1] - own.magnitude[1]) < 1.5 or np.ptp(sizes) < 0.7 * np.ptp(own.magnitude):
        return None
    return "on another scale", _range(own), _span(values)


def _movement(own: Marginal, values: Floats) -> Finding:
    """A difference that is neither small nor chance."""
    present = values[~np.isnan(values)]
    blank, chance = 1 - len(present) / len(values), 4 / np.sqrt(max(len(present), 1))
    if abs(blank - own.blank) > max(0.1, 2 / np.sqrt(len(values))):
        return "blank" if blank > 0.9 else "blanks", f"{own.blank:.0%} blank", f"{blank:.0%} blank"
    if len(present) == 0 or len(own.values) == 0:
        return None
    if isinstance(own, Labels):
        shares = np.bincount(present.astype(int) + 1, minlength=len(own.values) + 1) / len(present)
        if shares[0] > 0.01:
            return "new labels", "0% new", f"{shares[0]:.0%} new"
        k = np.lexsort((shares[1:], np.abs(shares[1:] - own.shares).round(9)))[-1]
        if abs(shares[k + 1] - own.shares[k]) < max(0.1, chance / 2):
            return None
        name = repr(own.values[k])
        return "mix", f"{own.shares[k]:.0%} {name}", f"{shares[k + 1]:.0%} {name}"
    if (outside := _outside(own, present)) > _PARTLY:
        return "range", _range(own), f"{outside:.0%} beyond that range"
    present = present.clip(own.low, own.high)
    if abs(present.mean() - own.mean) > max(0.2, chance) * own.deviation + 1e-6 * abs(own.mean):
        return "mean", _number(own.mean), _number(present.mean())
    if len(own.values) > 2 and abs(np.log(present.std() / own.deviation + 1e-9)) > max(
        0.5, 2 * chance
    ):
        return "spread", f"SD {_number(own.deviation)}", f"SD {_number(present.std())}"
    return None


def _matters(own: Marginal, rows: pd.DataFrame, profit: Callable[[pd.DataFrame], Floats]) -> bool:
    """Whether the decisions change when the column is given values like the study's."""
    probe = rows.iloc[np.linspace(0, len(rows), _PROBED_ROWS, endpoint=False).astype(int)]
    repaired = probe.copy()
    repaired[own.name] = own.at(lots(1, len(probe)))
    given, usual = profit(probe), profit(repaired)
    choices = [np.vstack([0 * ecp[0], ecp]).argmax(axis=0) for ecp in (given, usual)]
    moved = np.sqrt(np.mean((given - usual) ** 2))
    spread = max(usual.std(axis=1).max(), np.abs(usual).mean() / 10)
    return bool(np.mean(choices[0] != choices[1]) > 0.03 or moved > 0.1 * spread)


def _range(own: Numbers) -> str:
    return f"mostly {_span(own.quantiles([0.05, 0.95]), 0)}"


def _span(values: Floats, tail: float = 0.05) -> str:
    ends = dict.fromkeys(map(_number, np.quantile(values, [tail, 1 - tail])))
    return "mostly " * (bool(tail) and len(ends) > 1) + " to ".join(ends)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
