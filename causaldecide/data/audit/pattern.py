"""How the mix of arms changes along one column, and whether that looks planned.

The arm goes with a period in which more rows were treated, and also with a result of treatment,
such as visits or the date of a purchase. The first must be allowed for, and the second must not.
No test tells them apart for certain, but a plan leaves marks that a result seldom has.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.data import columns
from causaldecide.data.audit.baseline import counts_by_arm
from causaldecide.data.audit.group_tests import GroupGaps, least_p_value
from causaldecide.data.fences import standardise

# Numbers with fewer values are taken as labels, and so many labels are too many for a result.
MANY_VALUES = 7
# Every column of every study is tested, and a finding stops the user.
LEVEL = 1e-5
# With this many rows expected, seeing none has a chance under `LEVEL`.
PLAINLY_ABSENT = 12
# Rows treated at under this fraction of the others' rate are off a list, with a few exceptions.
OFF_LIST_RATE = 0.05
# The deviance that a cut must gain. The best of all cuts in noise gains this once in a thousand.
_CUT_DEVIANCE = 20
# Enough to show a step anywhere along a column, and few enough to keep a test's power.
_BINS = 32
# Weeks or months of one trial hold about as many rows each. The levels of a result seldom do.
_EQUAL_SIZES = 1.25
# Shares that people choose for an arm.
_ROUND_SHARES = np.r_[0.01, 0.02, 0.05, np.arange(11) / 10, 1 / 4, 1 / 3, 2 / 3, 3 / 4, 0.95]
# With fewer rows, any share lies within three standard errors of a round one.
_ROWS_TO_SHOW_A_SHARE = 300
# In odds. Going from a fifth to a half is 4, and few results go with the arm as closely.
_LEAST_STEP = 3.5
# Traffic may grow this much at a step. A result with two humps thins out far more between them.
_MOST_THINNING = 5


@dataclass(frozen=True)
class Pattern:
    """``values`` are the column's numbers, its dates as days, or else its labels' codes.

    A ``blank`` row takes the value of some other row of its arm, which keeps the pattern.
    """

    values: Floats
    blank: Bools
    ordered: bool
    dates: bool
    arm: Ints
    n_arms: int

    @classmethod
    def of(
        cls, column: pd.Series, missing: Collection[str], arm: Ints, n_arms: int
    ) -> Pattern | None:
        """None for a column that is constant, free text, or blank in a quarter of some arm."""
        numbers = columns.read_dates(column, missing)
        dates = numbers is not None
        numbers = numbers if dates else _numbers(column)
        values = _label_codes(column, missing) if numbers is None else numbers.copy()
        blank = np.isnan(values)
        if (group_sums(arm, blank) > group_sums(arm, None) / 4).any():
            return None
        rng = np.random.default_rng(0)
        for in_arm in (arm == a for a in np.unique(arm[blank])):
            values[blank & in_arm] = rng.choice(values[~blank & in_arm], np.sum(blank & in_arm))
        distinct = len(pd.unique(values))
        if distinct < 2 or (numbers is None and distinct > len(values) / 2):
            return None
        ordered = dates or (numbers is not None and distinct >= MANY_VALUES)
        return cls(values, blank, ordered, dates, arm, n_arms)

    @cached_property
    def codes(self) -> Ints:
        """Each row's place among the distinct values."""
        return pd.factorize(self.values, sort=True)[0]

    @property
    def bins(self) -> Ints:
        if not self.ordered or self.codes.max() < _BINS:
            return self.codes
        edges = np.quantile(self.values, np.arange(1, _BINS) / _BINS)
        return pd.factorize(np.searchsorted(edges, self.values), sort=True)[0]

    @property
    def flag_or_measurement(self) -> bool:
        """Whether it has only two values, or has fractions, as no count of days or weeks has."""
        return not self.dates and bool(self.codes.max() == 1 or (self.values % 1).any())

    @cached_property
    def repeats(self) -> bool:
        return bool(self.codes.max() < len(self.codes) / 2)

    @cached_property
    def is_code(self) -> bool:
        """Whether there are many values, each with a mix of arms unlike its neighbours'."""
        # Numbers are compared in pairs, so they need twice as many values.
        if self.codes.max() + 1 < MANY_VALUES * (1 + self.ordered) or not self.repeats:
            return False
        in_arm = 1.0 * (self.arm[~self.blank] == np.arange(self.n_arms)[:, None])
        gaps = [GroupGaps.of(self.codes[~self.blank], flags, self.ordered) for flags in in_arm]
        # One or two odd values are the ends of a range, or its steps.
        return any(
            arm.p_value < LEVEL / self.n_arms and (abs(arm.z) > 2.5).sum() > 2 for arm in gaps
        )

    @cached_property
    def groups(self) -> Ints:
        """The column's values or, along an order, the stretches within which the mix is level."""
        if not self.ordered or self.is_code:
            return self.codes
        from sklearn.tree import DecisionTreeClassifier

        bits = _CUT_DEVIANCE * (self.n_arms / 2) ** 0.5 / (2 * np.log(2) * len(self.arm))
        tree = DecisionTreeClassifier(criterion="entropy", min_impurity_decrease=bits, max_depth=6)
        leaves = tree.fit(self.codes[:, None], self.arm).apply(self.codes[:, None])
        return pd.factorize(leaves, sort=True)[0]

    @cached_property
    def counts(self) -> Floats:
        """Rows, with axes (arm, group)."""
        return counts_by_arm(self.arm, self.groups, self.n_arms)

    @property
    def expected(self) -> Floats:
        return np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0)) / len(self.arm)

    @property
    def limits_arms(self) -> bool:
        """Whether some groups lack a treated arm, though each compares another with the control."""
        absent = (self.counts == 0) & (self.expected >= PLAINLY_ABSENT)
        lacks_comparison = absent[0] | (absent[1:].all(axis=0))
        # The arms that remain take up the absent one's share. None of them dwindles with it.
        dwindling = (self.counts < self.expected / 2) & ~absent & absent.any(axis=0)
        if not absent.any() or lacks_comparison.any() or dwindling.any():
            return False
        return (
            self.dates
            or not self.ordered
            or self.is_code
            or self._fills_its_range()
            or self._jumps()
        )

    @cached_property
    def off_list(self) -> Bools:
        """The groups in which next to nobody was treated, beyond doubt."""
        sizes, treated = self.counts.sum(axis=0), self.counts[1:].sum(axis=0)
        elsewhere = (treated.sum() - treated) / np.maximum(sizes.sum() - sizes, 1)
        expected = sizes * elsewhere
        return (expected >= PLAINLY_ABSENT) & (
            treated + 2 * treated**0.5 <= OFF_LIST_RATE * expected
        )

    @cached_property
    def planned(self) -> bool:
        if self.limits_arms or self.is_code:
            return True
        if not self.ordered:
            in_runs = np.count_nonzero(np.diff(self.codes)) == self.codes.max()
            sizes = np.bincount(self.codes)
            equal_periods = len(sizes) > 2 and sizes.max() < _EQUAL_SIZES * sizes.min()
            return bool(in_runs or equal_periods or self._has_chosen_shares())
        if self.groups.max() == 0:
            return False
        if self.counts.all() and self._fills_its_range(0.8):
            return True
        if self._arms_trade_places():
            return self._fills_its_range() or self._jumps()
        wide_and_mixed = (self.counts.sum(axis=0) > 0.15 * len(self.arm)) & self.counts.all(axis=0)
        return bool((wide_and_mixed[1:] & wide_and_mixed[:-1]).any()) and self._jumps()

    def _has_chosen_shares(self) -> bool:
        """Whether the treated share goes in large steps between round figures, one of which is an
        even split that the whole study lacks."""
        sizes, treated = self.counts.sum(axis=0), self.counts[1:].sum(axis=0)
        even = 1 - 1 / self.n_arms

        def near(count: Floats | float, size: Floats | float, share: Floats | float) -> Bools:
            return np.abs(count - size * share) <= 3 * np.sqrt(size * share * (1 - share))

        if sizes.min() < max(_ROWS_TO_SHOW_A_SHARE, sizes.sum() / 10) or near(
            treated.sum(), sizes.sum(), even
        ):
            return False
        is_even = near(treated, sizes, even)
        # The even split is the trial proper, and about as large as any other phase.
        is_main = is_even & (sizes > 0.7 * sizes.max())
        is_round = is_even | near(treated, sizes, _ROUND_SHARES[:, None]).any(axis=0)
        odds = (treated + 0.5) / (sizes - treated + 0.5)
        return bool(is_main.any() and is_round.all() and odds.max() > _LEAST_STEP * odds.min())

    @cached_property
    def _step(self) -> float:
        return float(np.diff(np.unique(self.values)).min())

    def _arms_trade_places(self) -> bool:
        """Whether at some cut one arm's rows per day rise as another's fall.

        A plan shares out a steady stream of rows anew. A treatment that delays a date only moves
        its own arm's rows along, and leaves the others' where they were.
        """
        starts = pd.Series(self.values).groupby(self.groups).min().to_numpy()
        spans = np.diff(np.r_[starts, self.values.max() + self._step])
        counts = self.counts + 0.5
        z = np.diff(np.log(counts / spans)) / np.sqrt(1 / counts[:, 1:] + 1 / counts[:, :-1])
        z = np.where(np.diff(self.counts > 0), np.copysign(np.inf, z), z)
        # A delay empties an arm at either end, so there the other arm's change must be plainer.
        mixed = self.counts.all(axis=0)
        errors = np.where(mixed[1:] & mixed[:-1], 3, 5)
        return bool(((z.max(axis=0) > errors) & (z.min(axis=0) < -errors)).any())

    def _fills_its_range(self, least: float = 0.5) -> bool:
        """Whether these are periods with rows from first to last, where the ends are at
        ``least`` so full. A result has thin tails."""
        if not self.dates and not (self.repeats and (self.values % 1 == 0).all()):
            return False
        counts = np.histogram(self.values, min(int(self.codes.max()) + 1, 12))[0]
        return bool(min(counts[0], counts[-1]) > least * counts.mean())

    def _jumps(self) -> bool:
        """Whether level stretches fit the arms better than a smooth curve does.

        A stretch must hold several values, and lie about as thick as the next: a result such as
        spend also jumps, between its zeros and the rest.
        """
        from sklearn.linear_model import LogisticRegression

        by_group, sizes = pd.Series(self.values).groupby(self.groups), self.counts.sum(axis=0)
        low, high = (by_group.quantile(q).to_numpy() for q in (0.25, 0.75))
        widths = high - low + self._step
        thinning = np.abs(np.diff(np.log(sizes / widths))) > np.log(_MOST_THINNING)
        humps = (low[1:] - high[:-1] > widths[1:] + widths[:-1]) | thinning & ~self.off_list.any()
        if not self.dates and (by_group.nunique().min() < 3 or humps.any()):
            return False
        # Time may have many steps, and a score has one cut-off.
        if not self.dates and len(sizes) > 2 and (self.values % 1).any():
            return False
        rank = pd.Series(self.values).rank(pct=True).to_numpy()
        terms = standardise(np.column_stack([self.values, rank, (rank - 0.5) ** 2]))[0]
        smooth = LogisticRegression().fit(terms, self.arm)
        rows, seen = np.arange(len(self.arm)), np.searchsorted(smooth.classes_, self.arm)
        level = (self.counts / self.counts.sum(axis=0))[self.arm, self.groups]
        gain = 2 * (np.log(level).sum() - np.log(smooth.predict_proba(terms)[rows, seen]).sum())
        return bool(gain > _CUT_DEVIANCE * self.groups.max() * (self.n_arms - 1))

    def follows(self, y: Floats) -> bool:
        """Whether the column follows the outcome: that is the same throughout a group, as in those
        who never visited, or the blanks go with it or the arm, as in the date of a purchase."""
        if self.blank.any() and least_p_value(1 * self.blank, np.array([y, self.arm > 0])) < 1e-3:
            return True
        outcomes = pd.factorize(y)[0]
        by_group = pd.Series(outcomes).groupby(self.groups)
        share = np.bincount(outcomes)[by_group.first()] / len(y)
        p_values = share ** group_sums(self.groups, None)
        return bool(((by_group.nunique() == 1) & (p_values < LEVEL / len(share))).any())


def _numbers(column: pd.Series) -> Floats | None:
    """Also of digits that are stored as text. An infinite value counts as a blank."""
    try:
        numbers = pd.to_numeric(column).to_numpy(np.float64, na_value=np.nan)
    except TypeError, ValueError:
        return None
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _label_codes(column: pd.Series, missing: Collection[str]) -> Floats:
    try:
        codes = columns.read_labels(column, missing)[0]
    except TypeError, NotImplementedError:  # It holds lists or other containers.
        return np.full(len(column), np.nan)
    return np.where(codes < 0, np.nan, codes)
