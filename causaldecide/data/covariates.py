"""One covariate: how it is recognised in the study and read the same way ever after."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, listing, warn
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Label
from causaldecide.data import columns, notation
from causaldecide.data.fences import fences, find_wild, median
from causaldecide.data.pooling import FEWEST_ROWS

MAX_LEVELS = 1000
# With the pooled level, a level's number still fits one signed byte.
MAX_LEVEL_COLUMNS = 100
MISSING, OTHER = "(missing)", "(other)"

_FORMATTED_NUMBER = re.compile(r"[-+(]?[$€£¥]? ?-?\d[\d.,' \u2019]*(e[+-]?\d+)? ?[%$€£¥]?\)?-?")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ t].*)?")
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|index|key|row)$|[a-z](Id|ID)$|^Unnamed: ")
_SENTINELS = {sign * (10.0**k - less) for sign in (1, -1) for k in range(2, 10) for less in (1, 2)}


@dataclass(frozen=True)
class Numeric:
    """A number. ``gaps`` says that the study had missing values in it.

    Models see it kept between ``low`` and ``high``, which only a wild value meets.
    """

    name: ColumnName
    median: float
    gaps: bool
    low: float = -np.inf
    high: float = np.inf

    @property
    def features(self) -> list[str]:
        return [str(self.name)]

    def read(self, values: pd.Series, missing: Collection[str]) -> Floats:
        numbers = columns.read_numbers(values, missing)
        if not self.gaps and (absent := np.isnan(numbers)).any():
            numbers = np.where(absent, self.median, numbers)
            warn(
                f"{absent.sum():,} rows lack {self.name!r}, which was complete in the study. "
                f"They get its median, {self.median:g}. Fill them in if you can."
            )
        return numbers

    def expand(self, numbers: Floats) -> Floats:
        return np.minimum(np.maximum(numbers, self.low), self.high)[:, None]

    def decode(self, block: Floats) -> Floats:
        return block[:, 0]


@dataclass(frozen=True)
class Category:
    """Labels. ``positions`` maps each to one of ``levels``, of which the first is the commonest.

    It lists only labels that five rows of the study share. Any other is read as the level
    ``unknown``. ``rare`` are the study's own such labels, which an export leaves out.
    """

    name: ColumnName
    levels: list[Label]
    positions: dict[str, int]
    unknown: int = 0
    rare: frozenset[str] = frozenset()

    @property
    def _columns(self) -> range:
        """Two levels need one column; with more, a forest needs a column for each."""
        return range(1 if len(self.levels) <= 2 else 0, len(self.levels))

    @property
    def features(self) -> list[str]:
        return [f"{self.name}={self.levels[i]}" for i in self._columns]

    def read(self, values: pd.Series, missing: Collection[str]) -> Ints:
        rows, spellings = columns.read_labels(values, missing)
        keys = [*spellings, ""]
        is_new = [key not in self.positions and key not in self.rare for key in keys]
        unseen = np.array(is_new)[rows]
        if unseen.any():
            new = [spellings.get(keys[i], MISSING) for i in np.unique(rows[unseen])]
            lacked, level = "did not have", f"its most common level, {self.levels[0]!r}"
            if self.unknown:
                lacked, level = "did not have, or had in few rows", f"its rare levels, {OTHER!r}"
            warn(
                f"{unseen.sum():,} rows have a level of {self.name!r} that the study {lacked} "
                f"({listing(new, 4)}). They are read as {level}. Recode them if another level is "
                "closer."
            )
        return np.array([self.positions.get(key, self.unknown) for key in keys], np.int8)[rows]

    def expand(self, codes: Ints) -> Bools:
        return codes[:, None] == np.array(self._columns)

    def decode(self, block: Floats) -> NDArray[np.object_]:
        levels = np.array([None if v == MISSING else v for v in self.levels], dtype=object)
        return levels[(block @ np.array(self._columns)).astype(int)]


def recognise(
    values: pd.Series, missing: Collection[str], categorical: bool = False
) -> Numeric | Category:
    """Decide what kind of covariate a column of the study is."""
    if not categorical and values.dtype.kind == "M":
        return _date(values, missing)
    if not categorical and (values.dtype.kind == "m" or pd.api.types.is_numeric_dtype(values)):
        return _numeric(values, missing)
    try:
        rows, spellings = columns.read_labels(values, missing)
    except TypeError as error:
        raise InputError(
            f"Covariate {values.name!r} holds lists or other containers. Give one value per cell.",
            column=values.name,
        ) from error
    if not categorical and not isinstance(values.dtype, pd.CategoricalDtype):
        keys = [key for key in spellings if key not in columns.BLANKS]
        if keys and (all(map(_DATE.fullmatch, keys)) or notation.date_readings(keys)):
            return _date(values, missing)
        if _meant_as_numbers(keys) or notation.duration_readings(keys):
            return _numeric(values, missing)
    return _category(values.name, rows, spellings)


def _date(values: pd.Series, missing: Collection[str]) -> Numeric:
    if columns.read_dates(values, missing) is None:
        raise InputError(
            f"Covariate {values.name!r} holds dates or times that can be read in more than one "
            "way. Write dates as 2024-01-31, or give a number, such as days before treatment.",
            column=values.name,
        )
    warn(
        f"Covariate {values.name!r} holds dates, which are read as days since 1970. A later file "
        f"will need {argument('days_later')}. A number of days before treatment would not."
    )
    return _numeric(values, missing)


def _meant_as_numbers(keys: list[str]) -> bool:
    """Mostly numbers, however written. Short lists such as 1, 2, 3+ and codes such as 007 pass."""
    if any(map(columns.ZERO_LED.fullmatch, keys)):
        return False
    numbers = sum(
        bool(
            k in columns.FLAGS
            or columns.PLAIN_NUMBER.fullmatch(k)
            or _FORMATTED_NUMBER.fullmatch(k)
        )
        for k in keys
    )
    return numbers == len(keys) or (numbers > 10 and numbers > len(keys) / 2)


def _category(name: ColumnName, rows: Ints, spellings: dict[str, Label]) -> Category:
    if len(spellings) > MAX_LEVELS or len(spellings) > max(20, len(rows) / 2):
        raise InputError(
            f"Covariate {name!r} has {len(spellings):,} distinct labels in {len(rows):,} rows "
            f"({listing(spellings.values(), 3)}), so it looks like an id or free text. Leave it "
            f"out, name it as {argument('cluster')} or {argument('strata')}, or group it into "
            f"fewer categories (at most {MAX_LEVELS:,}).",
            column=name,
        )
    spelt = {"": MISSING} | spellings
    counts = dict(zip(spelt, np.bincount(rows + 1, minlength=len(spelt)), strict=True))
    keys = sorted((key for key in spelt if counts[key]), key=lambda key: (-counts[key], key))
    rare = frozenset(key for key in keys if key and counts[key] < FEWEST_ROWS)
    listed = [key for key in keys if key not in rare]
    named = listed[:MAX_LEVEL_COLUMNS]
    if len(keys) > MAX_LEVEL_COLUMNS:
        warn(
            f"Covariate {name!r} has {len(keys):,} levels. For telling who responds, the "
            f"{len(keys) - len(named):,} rarest are pooled. Group them yourself if you prefer."
        )
    # A level for one or two rows would give their outcomes away, so they join the commonest.
    others = len(rows) - sum(counts[key] for key in named)
    has_other = bool(others >= FEWEST_ROWS or len(named) < len(listed) or not named)
    return Category(
        name,
        [spelt[key] for key in named] + [OTHER] * has_other,
        {key: min(i, len(named)) for i, key in enumerate(listed)},
        len(named) if rare and has_other else 0,
        rare,
    )


def _numeric(values: pd.Series, missing: Collection[str]) -> Numeric:
    numbers = columns.read_numbers(values, missing)
    absent = np.isnan(numbers)
    present = numbers[~absent] if absent.any() else numbers
    if len(present) == 0:
        warn(f"Covariate {values.name!r} is missing in every row, so it tells nothing.")
        return Numeric(values.name, 0.0, True)
    middle = median(present)
    wild = find_wild(present, middle)
    if not _warn_of_sentinel(values.name, present) and wild.any():
        warn(
            f"Covariate {values.name!r} lies far beyond its other values in {wild.sum():,} rows "
            f"({listing(pd.unique(present[wild]), 3)}). Models take those as just beyond the "
            f"others. Correct them, or list codes for a missing value in {argument('missing')}."
        )
    _warn_of_id(values.name, present)
    return Numeric(values.name, middle, bool(absent.any()), *fences(present, middle, wild))


def _warn_of_sentinel(name: ColumnName, present: Floats) -> bool:
    warned = False
    for end in {present.min(), present.max()} & _SENTINELS:
        rest = present[present != end]
        count = len(present) - len(rest)
        if len(rest) == 0:
            continue
        apart = np.abs(rest - end).min() > np.ptp(rest) / 2
        lone_negative = end < 0 <= rest.min()
        if apart or lone_negative or count > max(20, len(present) / 20):
            warn(
                f"Covariate {name!r} equals {end:.0f} in {count:,} rows, outside its other values. "
                f"If that is a code for missing, pass {argument('missing', [int(end)])}."
            )
            warned = True
    return warned


def _warn_of_id(name: ColumnName, present: Floats) -> None:
    n, head = len(present), present[:1000]
    if n < 30 or (head != np.round(head)).any() or len(np.unique(head)) < len(head):
        return
    # A real measurement this tightly packed would repeat itself several times.
    packed = n * n / (2 * np.ptp(present)) > 10
    counting = (np.diff(present) > 0).all()
    if (packed or counting or _ID_NAME.search(str(name))) and len(np.unique(present)) == n:
        warn(
            f"Covariate {name!r} is a different whole number in each of {n:,} rows, so it looks "
            "like a row id. Leave it out unless it measures something."
        )
