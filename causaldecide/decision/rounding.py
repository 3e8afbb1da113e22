"""From an `Allocation`, which may split rows, to a list of whole ones.

Split rows are rounded in their order. The choice near the margin, where that can be wrong, is then
solved exactly. Rows that are alike count as one integer variable, so ties cannot crowd others out.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.data.encoding import mix
from causaldecide.decision.allocation import BUDGET, Allocation
from causaldecide.decision.limits import with_rounding
from causaldecide.decision.margin import net_values, policy_of, usage
from causaldecide.decision.steps import best_arm

# Kinds of row solved exactly on each side of the margin, and the relative gap that calls for it.
_CORES = ((100, 1e-6), (1000, 5e-4))
_NODE_LIMIT = 2000


def round_in_order(allocation: Allocation, spend: Floats, limits: Floats) -> Ints:
    """Each row's arm, 0 for the control. Among tied rows, the earlier ones are treated."""
    policy = allocation.policy
    arm = (best_arm(policy) + 1) * policy.any(axis=0)
    split = np.flatnonzero(((policy > 0) & (policy < 1)).any(axis=0))
    use = (
        spend[arm[split] - 1, split] + 1e-300 if allocation.along == BUDGET else np.ones(len(split))
    )
    tie = _kinds(policy[:, split])
    start = (pd.Series(use).groupby(tie).cumsum().to_numpy() - use) / group_sums(tie, use)[tie]
    passed = (np.cumsum(policy[:, split], axis=0) <= start + 1e-12).sum(axis=0)
    arm[split] = (passed + 1) % (len(policy) + 1)
    priority = allocation.steps.priority[: len(arm)].copy()
    priority[split] = -np.inf
    for k in reversed(range(len(limits))):
        if np.isfinite(limits[k]):
            _drop_to_fit(
                arm, priority, _uses(arm, spend[arm - 1, np.arange(len(arm))], k), limits[k]
            )
    return arm


def _uses(arm: Ints, spend: Floats, limit: int) -> Floats:
    """What each choice takes of one limit."""
    takes = arm > 0 if limit < 2 else arm == limit - 1
    return takes.astype(float) * (spend if limit == BUDGET else 1.0)


def _drop_to_fit(arm: Ints, priority: Floats, use: Floats, limit: float) -> None:
    if use.sum() > with_rounding(limit):
        rows = np.flatnonzero(use)
        rows = rows[np.argsort(-priority[rows], kind="stable")]
        excess = np.cumsum(use[rows[::-1]]) < use.sum() - with_rounding(limit)
        arm[rows[-1 - np.count_nonzero(excess) :]] = 0


def _kinds(table: Floats) -> Ints:
    """Number the distinct columns."""
    hashes = np.zeros(table.shape[1], dtype=np.uint64)
    for line in table:
        hashes = mix(mix(hashes, np.ascontiguousarray(line).view(np.uint64)), np.zeros_like(hashes))
    return pd.factorize(hashes)[0]


def earned(arm: Ints, value: Floats) -> float:
    treated = np.flatnonzero(arm)
    return float(value[arm[treated] - 1, treated].sum())


def improve(
    arm: Ints, value: Floats, spend: Floats, limits: Floats, prices: Floats, settled: float
) -> tuple[Ints, float]:
    """A list at least as good, and the bound that no list can beat.

    ``settled`` is what other rows of the same list earn, which makes a gap matter less.
    """
    net, finite = net_values(value, spend, prices), np.isfinite(limits)
    top = net.max(axis=0)
    bound = float(top.sum() + prices[finite] @ limits[finite])
    # What each option gives up at these prices. No better list gives up more than the gap.
    regret = np.subtract(top, net, out=net)
    regret[1:][(value <= 0) | (spend > with_rounding(limits[BUDGET]))] = np.inf
    for count, tolerance in _CORES:
        if (gap := bound - earned(arm, value)) <= tolerance * (bound + settled):
            break
        rows, kind, whole = _core(arm, value, spend, regret, gap * (1 + 1e-9), count)
        if len(rows):
            options = regret[1:, rows] <= gap * (1 + 1e-9)
            arm = _solve(arm, rows, kind, options, value, spend, limits, settled)
        if whole:
            break
    return arm, bound


def _core(
    arm: Ints, value: Floats, spend: Floats, regret: Floats, gap: float, count: int
) -> tuple[Ints, Ints, bool]:
    """The rows nearest the margin, their kinds, and whether no other row could matter."""
    now = np.arange(len(regret))[:, None] == arm
    distance = np.where(now, np.inf, regret).min(axis=0)
    rows = np.flatnonzero(distance <= gap)
    rows = rows[np.argsort(distance[rows], kind="stable")]
    kind = _kinds(np.vstack([value[:, rows], spend[:, rows]]))
    sides = [pd.unique(kind[arm[rows] == a]) for a in range(len(regret))]
    each = 2 * count // len(sides)
    kept = np.isin(kind, np.concatenate([side[:each] for side in sides]))
    order = np.argsort(rows[kept])
    return rows[kept][order], pd.factorize(kind[kept][order])[0], bool(kept.all())


def _solve(
    arm: Ints,
    rows: Ints,
    kind: Ints,
    options: np.ndarray,
    value: Floats,
    spend: Floats,
    limits: Floats,
    settled: float,
) -> Ints:
    """Choose how many rows of each kind get each arm, keeping all other rows as they are."""
    fixed = arm.copy()
    fixed[rows] = 0
    _, first, counts = np.unique(kind, return_index=True, return_counts=True)
    of_kind, of_arm = np.nonzero(options[:, first].T)
    if len(of_kind) == 0:
        return arm
    gains, costs = (own[of_arm, rows[first[of_kind]]] for own in (value, spend))
    finite = np.flatnonzero(np.isfinite(limits))
    scale = np.where(finite == BUDGET, costs.max() or 1.0, 1.0)
    uses = np.array([_uses(of_arm + 1, costs, int(k)) for k in finite]) / scale[:, None]
    room = (limits - usage(policy_of(fixed, len(value)), spend, 1.0))[finite] / scale
    members = sparse.csr_array(
        (np.ones(len(gains)), (of_kind, np.arange(len(gains)))), (len(counts), len(gains))
    )
    # The solver's tolerance is relative to the core's profit, and ours to the whole.
    at_stake = max(earned(arm, value) - earned(fixed, value), gains.max())
    tolerance = 1e-6 * (1 + (settled + earned(fixed, value)) / at_stake)
    # The solver may overshoot the budget by its tolerance; then it gets a slightly smaller one.
    for margin in (0, 1e-5):
        with _quietly():
            solved = milp(
                -gains / gains.max(),
                integrality=np.ones(len(gains)),
                bounds=Bounds(0, counts[of_kind]),
                constraints=[
                    LinearConstraint(uses, ub=np.maximum(room - margin * (finite == BUDGET), 0)),
                    LinearConstraint(members, ub=counts),
                ],
                options={"node_limit": _NODE_LIMIT, "mip_rel_gap": tolerance},
            )
        # At the node limit there may still be a solution. Otherwise the rounded list stands.
        if solved.status in (2, 3) or solved.x is None:
            break
        given = np.zeros((len(value), len(counts)))
        given[of_arm, of_kind] = solved.x.round()
        place = pd.Series(kind).groupby(kind).cumcount().to_numpy()
        better = fixed.copy()
        better[rows] = ((np.cumsum(given, axis=0)[:, kind] <= place).sum(axis=0) + 1) % (
            len(value) + 1
        )
        if (usage(policy_of(better, len(value)), spend, 1.0) <= with_rounding(limits)).all():
            return max(arm, better, key=lambda own: earned(own, value))
    return arm


@contextmanager
def _quietly() -> Iterator[None]:
    """The solver prints stray lines from C, whatever its options say."""
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with open(os.devnull, "w") as sink:
            os.dup2(sink.fileno(), 1)
        yield
    finally:
        ctypes.CDLL(None if os.name == "posix" else "ucrtbase").fflush(None)
        os.dup2(kept, 1)
        os.close(kept)
