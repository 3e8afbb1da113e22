"""Which arm each row was in, and what its outcome was."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.errors import InputError, check_choice, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Label
from causaldecide.data import columns
from causaldecide.data.columns import BLANKS, FLAGS, label, read_labels, require_complete
from causaldecide.data.family import AMOUNT, BINARY, FAMILIES, Family
from causaldecide.data.names import as_list

# More labels than this are ids or doses. More arms than this leave each too few rows in any trial.
MAX_LABELS, MAX_ARMS = 100, 20
# Up to this many numbers may be a binary outcome with codes for "missing" and "refused".
_MOST_AMBIGUOUS = 5
# Some sums are in single precision, which ends at 3e38.
_LARGEST_AMOUNT = 1e30
# Pairs of labels with one reading: the first is 1, and the second 0.
_YES_NO = [("1", "0"), ("yes", "no"), ("y", "n")]
_TREATED_CONTROL = [
    *_YES_NO,
    *((word, "control") for word in ("treatment", "treated", "test", "intervention")),
    ("treated", "untreated"),
]


@dataclass(frozen=True)
class Arms:
    """A code per row into ``names``. ``compared`` has the study's arms' codes, control first."""

    codes: Ints
    names: list[Label]
    compared: list[int]

    @property
    def arm(self) -> Ints:
        """Each row's place in ``compared``, or -1 if its arm is left out."""
        places = np.full(len(self.names), -1, dtype=np.int8)
        places[self.compared] = np.arange(len(self.compared))
        return places[self.codes]


def _read(values: pd.Series, missing: Collection[str]) -> tuple[Ints, list[str], list[Label]]:
    """Like `read_labels`, but a column of flags has the two keys "0" and "1" however spelt."""
    codes, spellings = read_labels(values, missing)
    if not set(spellings) <= FLAGS.keys() | BLANKS - {"none"}:
        return codes, list(spellings), list(spellings.values())
    flags = np.array([FLAGS.get(key, -1) for key in spellings] + [-1], dtype=np.int32)
    return flags[codes], ["0", "1"], [0, 1]


def _find(value: Label, keys: list[str], names: list[Label], option: str, name: ColumnName) -> int:
    key = label(value)
    if keys == ["0", "1"] and key in FLAGS:
        return int(FLAGS[key])
    if key not in keys:
        raise InputError(
            f"{argument(option, value)} does not occur in column {name!r}, which holds "
            f"{listing(names)}.",
            column=name,
            argument=option,
        )
    return keys.index(key)


def _evident_one(keys: list[str], pairs: list[tuple[str, str]]) -> int | None:
    return next((keys.index(pair[0]) for pair in pairs if set(pair) == set(keys)), None)


def code_arms(
    values: pd.Series, treated: Label | Sequence[Label], control: Label, missing: Collection[str]
) -> Arms:
    codes, keys, names = _read(values, missing)
    name = values.name
    require_complete(codes < 0, name, "treatment")
    if len(keys) > MAX_LABELS:
        raise InputError(
            f"The treatment column {name!r} has {len(keys):,} distinct values; the limit is "
            f"{MAX_LABELS} arms. Name the column that says which arm each row was in.",
            column=name,
        )
    if codes.min() == codes.max():
        raise InputError(
            f"The treatment column {name!r} is constant ({names[codes[0]]!r}). "
            "An effect needs both treated and control rows.",
            column=name,
        )
    return Arms(codes, names, _compared(treated, control, keys, names, name))


def _compared(
    treated: Label | Sequence[Label],
    control: Label,
    keys: list[str],
    names: list[Label],
    name: ColumnName,
) -> list[int]:
    given = as_list(treated)
    offers = list(dict.fromkeys(_find(offer, keys, names, "treated", name) for offer in given))
    if control is not None:
        base = _find(control, keys, names, "control", name)
    elif not offers and (treated_code := _evident_one(keys, _TREATED_CONTROL)) is not None:
        base = 1 - treated_code
    elif len(rest := set(range(len(keys))).difference(offers)) == 1:
        base = rest.pop()
    else:
        raise _unnamed_arms(names, name, bool(offers))
    if base in offers:
        both = f"{argument('treated')} and {argument('control')}"
        raise InputError(f"{both} both name the arm {names[base]!r}.", argument="control")
    offers = offers or sorted(set(range(len(keys))) - {base}, key=lambda i: _in_order(keys[i]))
    if len(offers) > MAX_ARMS:
        raise InputError(
            f"Column {name!r} gives {len(offers)} arms beside the control; the limit is "
            f"{MAX_ARMS}. Choose some with {argument('treated')}, or merge similar ones.",
            column=name,
        )
    return [base, *offers]


def _in_order(key: str) -> tuple[float, str]:
    return float(key) if columns.PLAIN_NUMBER.fullmatch(key) else np.inf, key


def _unnamed_arms(names: list[Label], name: ColumnName, has_offers: bool) -> InputError:
    if len(names) == 2 and not has_offers:
        problem = f"holds {listing(names)}, not 0/1. Name the arms with {argument('treated')}."
    else:
        others = (
            "are left out"
            if has_offers
            else f"are compared with it, or those in {argument('treated')}"
        )
        problem = (
            f"has {len(names)} arms ({listing(names)}). Name the one to compare with in "
            f"{argument('control')}; the others {others}."
        )
    return InputError(f"The treatment column {name!r} {problem}", column=name)


def by_arm(given: object, labels: Sequence[Label], option: str, complete: bool = True) -> list[Any]:
    """A value for each of ``labels``, from one for all or from a dict by arm.

    Unless ``complete``, an arm that the dict lacks gets None.
    """
    if not isinstance(given, Mapping):
        return [given] * len(labels)
    keyed = {label(key): value for key, value in given.items()}
    if len(keyed) < len(given):
        raise InputError(f"{option} names an arm twice: {listing(given, 21)}.", argument=option)
    absent = [arm for arm in labels if label(arm) not in keyed]
    unknown = [key for key in given if label(key) not in map(label, labels)]
    if absent if complete else unknown:
        problem = f"lacks {listing(absent)}" if complete else f"names {listing(unknown)}"
        raise InputError(
            f"{option} {problem}; the arms are {listing(labels, 21)}.", argument=option
        )
    return [keyed.get(label(arm)) for arm in labels]


def code_outcome(
    values: pd.Series,
    positive: Label,
    outcome_type: str | None,
    missing: Collection[str],
    used: Bools,
) -> tuple[Floats, Family]:
    """Each row's outcome, and its family. Rows outside ``used`` may be invalid, and then NaN."""
    if outcome_type is None:
        outcome_type = "binary" if positive is not None else _evident_type(values[used], missing)
    if FAMILIES[check_choice("outcome_type", outcome_type, FAMILIES)] == BINARY:
        return _code_binary(values, positive, missing, used), BINARY
    if positive is not None:
        raise InputError(
            f"{argument('positive')} is for a binary outcome, but {values.name!r} is an amount.",
            argument="positive",
        )
    y = _read_amounts(values, missing, used)
    return y, AMOUNT.shaped_by(y[used])


def _evident_type(values: pd.Series, missing: Collection[str]) -> str:
    """Two values are binary and many numbers an amount. A few numbers could be either, miscoded."""
    if pd.api.types.is_numeric_dtype(values) and values.head(10_000).nunique() > 20 + len(missing):
        return "amount"
    codes, spellings = read_labels(values, BLANKS.union(missing))
    numbers = sum(any(c.isdigit() for c in key) for key in spellings)
    if numbers > _MOST_AMBIGUOUS:
        return "amount"
    if len(spellings) > 2 and numbers == len(spellings):
        raise InputError(
            f"The outcome column {values.name!r} has {numbers} values "
            f"({_counted(codes, spellings)}), so it is neither plainly binary nor plainly an "
            f"amount. Recode it to two values, or pass {argument('outcome_type', 'amount')} if it "
            "is a count or a measurement.",
            column=values.name,
            argument="outcome_type",
        )
    return "binary"


def _counted(codes: Ints, spellings: dict[str, Label]) -> str:
    keys, counts = list(spellings), np.bincount(codes[codes >= 0], minlength=len(spellings))
    order = sorted(range(len(keys)), key=lambda i: (keys[i] not in FLAGS, -counts[i]))
    return ", ".join(f"{spellings[keys[i]]!r} in {counts[i]:,} rows" for i in order[:5])


def _constant(name: ColumnName, value: Label, count: int) -> InputError:
    return InputError(
        f"The outcome column {name!r} is constant ({listing([value])}) in all {count:,} rows. "
        "An effect needs rows whose outcomes differ.",
        column=name,
    )


def _read_amounts(values: pd.Series, missing: Collection[str], used: Bools) -> Floats:
    y = np.array(pd.to_numeric(values, errors="coerce"), dtype=np.float64)
    y[used] = amounts = columns.read_complete_numbers(values[used], "outcome", missing)
    if np.ptp(amounts) == 0:
        raise _constant(values.name, amounts[0], len(amounts))
    if (largest := np.abs(amounts).max()) > _LARGEST_AMOUNT:
        raise InputError(
            f"The outcome column {values.name!r} reaches {largest:.3g}; the limit is "
            f"{_LARGEST_AMOUNT:.0e}. Correct those rows, or change the unit.",
            column=values.name,
        )
    return y


def _code_binary(
    values: pd.Series, positive: Label, missing: Collection[str], used: Bools
) -> Floats:
    name = values.name
    codes, keys, names = _read(values[used], missing)
    require_complete(codes < 0, name, "outcome")
    if len(keys) > 2:
        counted = _counted(codes, dict(zip(keys, names, strict=True)))
        raise InputError(
            f"The outcome column {name!r} must be binary; found {len(keys):,} values ({counted}). "
            "Recode it to two values.",
            column=name,
        )
    if codes.min() == codes.max():
        raise _constant(name, names[codes[0]], len(codes))
    event = (
        _evident_one(keys, _YES_NO)
        if positive is None
        else _find(positive, keys, names, "positive", name)
    )
    if event is None:
        raise InputError(
            f"The outcome column {name!r} holds {listing(names)}, not 0/1. "
            f"Name the value that counts as 1 with {argument('positive')}.",
            column=name,
            argument="positive",
        )
    if used.all():
        return (codes == event).astype(np.float64)
    rows, spellings = read_labels(values, missing)
    known = {keys[event]: 1.0, keys[1 - event]: 0.0}
    if keys == ["0", "1"]:
        known |= {"false": known["0"], "true": known["1"]}
    return np.array([known.get(key, np.nan) for key in spellings] + [np.nan])[rows]


def count_arms(arms: Arms, y: Floats, family: Family, people: Floats | None) -> pd.DataFrame:
    """Each arm's role, rows and outcomes: the treated, then the control, then any left out.

    A row counts for its ``people``.
    """
    count, known = len(arms.names), np.isfinite(y)
    others = [i for i in range(count) if i not in arms.compared]
    order = [*arms.compared[1:], arms.compared[0], *others]

    def total(values: Floats | Bools) -> Floats:
        return group_sums(arms.codes, values if people is None else values * people, count)[order]

    totals, sizes = total(np.where(known, y, 0)), total(known)
    mean = totals / np.where(sizes > 0, sizes, np.nan)
    table = {
        "role": ["treated"] * (len(arms.compared) - 1) + ["control"] + ["excluded"] * len(others),
        "rows": (sizes + total(~known)).astype(np.int64),
    }
    if family.binary:
        table |= {"events": totals.astype(np.int64), "rate": mean}
    else:
        table |= {"nonzero": total(known & (y != 0)).astype(np.int64), "mean": mean}
    return pd.DataFrame(table, index=pd.Index([arms.names[i] for i in order], name="arm"))
