"""From an `Allocation`, which may split rows, to a list of whole ones.

Split rows are rounded in their order. The choice near the margin, where that can be wrong, is then
solved as an integer program. Rows that are alike share a variable.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.decision.allocation import Allocation
from causaldecide.decision.moves import Moves, hashes, regrets
from causaldecide.decision.resources import Prices, Resources, policy_of, with_rounding
from causaldecide.decision.solver import Search
from causaldecide.decision.steps import best_arm

# Each search takes so many options nearest their row's best and so many nodes, and is made if the
# relative gap is still above the last figure. A long list seldom needs more than the first, which
# is only the solver's heuristics. Any gap that remains is reported.
_GAP = 1e-6
_SEARCHES = ((120, 1, _GAP), (300, 100, 1e-5), (600, 200, 1e-4), (2000, 2000, 5e-4))
# Ten times the tolerance by which the solver may overshoot a bound.
_OVERSHOOT = 1e-5


def round_in_order(allocation: Allocation, resources: Resources) -> Ints:
    """Each row's arm, 0 for the control. Among tied rows, the earlier ones are treated."""
    policy = allocation.policy
    arm = (best_arm(policy) + 1) * policy.any(axis=0)
    split = np.flatnonzero(((policy > 0) & (policy < 1)).any(axis=0))
    use = resources.take(split)[allocation.along].of_list(arm[split]) + 1e-300
    tie = pd.factorize(hashes(policy[:, split].view(np.int64)))[0]
    start = (pd.Series(use).groupby(tie).cumsum().to_numpy() - use) / group_sums(tie, use)[tie]
    arm[split] = _arm_at(policy[:, split], start + 1e-12)
    priority = allocation.steps.priority[: len(arm)].copy()
    priority[split] = -np.inf
    for resource in reversed(resources.entries):
        if np.isfinite(resource.bound):
            _drop_to_fit(arm, priority, resource.of_list(arm), resource.bound)
    return arm


def _arm_at(amounts: Floats, place: Floats) -> Ints:
    """The arm at each row's place, when the arms' amounts are laid end to end; 0 beyond them."""
    return ((np.cumsum(amounts, axis=0) <= place).sum(axis=0) + 1) % (len(amounts) + 1)


def _drop_to_fit(arm: Ints, priority: Floats, use: Floats, bound: float) -> None:
    if use.sum() > with_rounding(bound):
        rows = np.flatnonzero(use)
        rows = rows[np.argsort(-priority[rows], kind="stable")]
        excess = np.cumsum(use[rows[::-1]]) < use.sum() - with_rounding(bound)
        arm[rows[-1 - np.count_nonzero(excess) :]] = 0


@dataclass(frozen=True)
class Knapsack:
    """Whole rows to choose. ``settled`` is what other rows of the same list earn, which makes a
    gap matter less."""

    value: Floats
    resources: Resources
    settled: float = 0.0

    def earned(self, arm: Ints) -> float:
        treated = np.flatnonzero(arm)
        return float(self.value[arm[treated] - 1, treated].sum())

    def improve(self, arm: Ints, prices: Prices) -> tuple[Ints, float]:
        """A list at least as good, and the bound that no list can beat."""
        regret, top = regrets(self.value, self.resources, prices)
        ceiling = float(top.sum() + self.resources.worth(prices))
        for resource in self.resources.bounded:
            np.copyto(regret[1:], np.inf, where=resource.use > with_rounding(resource.bound))
        for count, nodes, wanted in _SEARCHES:
            if (gap := ceiling - self.earned(arm)) <= wanted * (ceiling + self.settled):
                break
            # No better list gives up more than the gap.
            near = np.unique(regret[regret <= gap * (1 + 1e-9)])[: count + 1]
            options = (regret <= near.max(initial=0)) | (np.arange(len(regret))[:, None] == arm)
            arm = self._solve(arm, options, _GAP * (ceiling + self.settled), nodes)
        return arm, ceiling

    def _solve(self, arm: Ints, options: Bools, gap: float, nodes: int) -> Ints:
        """The best list that gives each row one of its ``options``, if that beats ``arm``."""
        bounded = self.resources.bounded
        moves = Moves.among(options, self.value, bounded, np.ones(len(arm)))
        place = pd.Series(moves.kind).groupby(moves.kind).cumcount().to_numpy()
        room, search = moves.room, Search(moves.counts(arm), gap, nodes)
        # Where the solver overshoots a bound, it gets a slightly smaller one.
        for _ in range(len(room) + 1):
            if not len(moves) or (counts := moves.best_counts(room, search)) is None:
                break
            better, moved = (
                moves.base.copy(),
                _arm_at(moves.by_row(counts.amounts, len(self.value)), place),
            )
            better[moves.rows[moved > 0]] = moved[moved > 0]
            over = bounded.used_by(policy_of(better, len(self.value))) > with_rounding(
                bounded.bounds
            )
            if not over.any():
                return max(arm, better, key=self.earned)
            room = room - over * _OVERSHOOT * np.abs(moves.use).max(axis=1)
        return arm
