"""From an `Allocation`, which may split rows, to a list of whole ones.

Split rows are rounded in their order. The choice near the margin, where that can be wrong, is then
solved exactly. Rows that are alike count as one integer variable, so ties cannot crowd others out.
"""

from dataclasses import dataclass

import highspy
import numpy as np
import pandas as pd
from scipy import sparse

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.data.encoding import mix
from causaldecide.decision.allocation import Allocation
from causaldecide.decision.resources import Prices, Resources, policy_of, with_rounding
from causaldecide.decision.steps import best_arm

# Kinds of row solved exactly on each side of the margin, and the relative gap that calls for it.
# With the limit on nodes, they bound the time taken. Any gap that remains is reported.
_CORES = ((100, 1e-6), (1000, 5e-4))
_NODE_LIMIT = 2000
# Ten times the tolerance by which the solver may overshoot a bound.
_OVERSHOOT = 1e-5


def round_in_order(allocation: Allocation, resources: Resources) -> Ints:
    """Each row's arm, 0 for the control. Among tied rows, the earlier ones are treated."""
    policy = allocation.policy
    arm = (best_arm(policy) + 1) * policy.any(axis=0)
    split = np.flatnonzero(((policy > 0) & (policy < 1)).any(axis=0))
    use = resources.take(split)[allocation.along].of_list(arm[split]) + 1e-300
    tie = _kinds(policy[:, split])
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


def _kinds(table: Floats) -> Ints:
    """Number the distinct columns."""
    hashes = np.zeros(table.shape[1], dtype=np.uint64)
    for line in table:
        hashes = mix(mix(hashes, np.ascontiguousarray(line).view(np.uint64)), np.zeros_like(hashes))
    return pd.factorize(hashes)[0]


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
        net = self.resources.net_values(self.value, prices)
        top = net.max(axis=0)
        ceiling = float(top.sum() + self.resources.worth(prices))
        # What each option gives up at these prices. No better list gives up more than the gap.
        regret = np.subtract(top, net, out=net)
        barred = self.value <= 0
        for resource in self.resources:
            barred |= resource.use > with_rounding(resource.bound)
        regret[1:][barred] = np.inf
        for count, tolerance in _CORES:
            if (gap := ceiling - self.earned(arm)) <= tolerance * (ceiling + self.settled):
                break
            rows, kind, whole = self._core(arm, regret, gap * (1 + 1e-9), count)
            if len(rows):
                arm = self._solve(arm, rows, kind, regret[1:, rows] <= gap * (1 + 1e-9))
            if whole:
                break
        return arm, ceiling

    def _core(self, arm: Ints, regret: Floats, gap: float, count: int) -> tuple[Ints, Ints, bool]:
        """The rows nearest the margin, their kinds, and whether no other row could matter."""
        now = np.arange(len(regret))[:, None] == arm
        distance = np.where(now, np.inf, regret).min(axis=0)
        rows = np.flatnonzero(distance <= gap)
        rows = rows[np.argsort(distance[rows], kind="stable")]
        uses = [resource.use[:, rows] for resource in self.resources if resource.by_row]
        kind = _kinds(np.vstack([self.value[:, rows], *uses]))
        sides = [pd.unique(kind[arm[rows] == a]) for a in range(len(regret))]
        kept = np.isin(kind, np.concatenate([side[: 2 * count // len(sides)] for side in sides]))
        order = np.argsort(rows[kept])
        return rows[kept][order], pd.factorize(kind[kept][order])[0], bool(kept.all())

    def _solve(self, arm: Ints, rows: Ints, kind: Ints, options: Bools) -> Ints:
        """Choose how many rows of each kind get each arm, keeping all other rows as they are."""
        arms, fixed = len(self.value), arm.copy()
        fixed[rows] = 0
        _, first, counts = np.unique(kind, return_index=True, return_counts=True)
        of_kind, of_arm = np.nonzero(options[:, first].T)
        if len(of_kind) == 0:
            return arm
        bounded, examples = self.resources.bounded, rows[first[of_kind]]
        gains = self.value[of_arm, examples]
        uses = np.array([resource.of_list(of_arm + 1) for resource in bounded.take(examples)])
        scale = np.where(uses.any(axis=1), uses.max(axis=1), 1.0)
        room = (bounded.bounds - bounded.used_by(policy_of(fixed, arms))) / scale
        members = sparse.csr_array(
            (np.ones(len(gains)), (of_kind, np.arange(len(gains)))), (len(counts), len(gains))
        )
        matrix = sparse.vstack([sparse.csr_array(uses / scale[:, None]), members])
        # The solver's tolerance is relative to the core's profit, and ours to the whole.
        at_stake = max(self.earned(arm) - self.earned(fixed), gains.max())
        gap = _CORES[0][1] * (1 + (self.settled + self.earned(fixed)) / at_stake)
        place = pd.Series(kind).groupby(kind).cumcount().to_numpy()
        # Where the solver overshoots a bound, it gets a slightly smaller one.
        for _ in range(len(room) + 1):
            most = np.r_[np.maximum(room, 0), counts]
            solution = _best_counts(gains / gains.max(), counts[of_kind], matrix, most, gap)
            if solution is None:
                break
            given = np.zeros((arms, len(counts)))
            given[of_arm, of_kind] = solution
            better = fixed.copy()
            better[rows] = _arm_at(given[:, kind], place)
            over = bounded.used_by(policy_of(better, arms)) > with_rounding(bounded.bounds)
            if not over.any():
                return max(arm, better, key=self.earned)
            room = room - _OVERSHOOT * over
        return arm


def _best_counts(
    gains: Floats, most: Ints, uses: sparse.sparray, bounds: Floats, gap: float
) -> Floats | None:
    """Whole numbers from 0 to ``most`` with the most gain, for which ``uses @ counts <= bounds``.

    At the node limit this is the best so far, or None. SciPy's `milp` is the same solver, but some
    of its releases print from C, which no option stops.
    """
    solver, matrix, count = highspy.Highs(), sparse.csc_array(uses), len(gains)
    solver.setOptionValue("output_flag", False)
    solver.setOptionValue("mip_max_nodes", _NODE_LIMIT)
    solver.setOptionValue("mip_rel_gap", gap)
    program = highspy.HighsLp()
    program.num_row_, program.num_col_ = matrix.shape
    program.col_cost_, program.integrality_ = -gains, [highspy.HighsVarType.kInteger] * count
    program.col_lower_, program.col_upper_ = np.zeros(count), most.astype(np.float64)
    program.row_lower_, program.row_upper_ = np.full(len(bounds), -np.inf), bounds
    columns = program.a_matrix_
    columns.start_, columns.index_, columns.value_ = matrix.indptr, matrix.indices, matrix.data
    solver.passModel(program)
    solver.run()
    solution = solver.getSolution()
    return np.round(solution.col_value) if solution.value_valid else None
