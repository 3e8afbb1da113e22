"""A row's options as steps: from no treatment to one arm, and on to dearer and better ones.

Taking all rows' steps in order of priority gives the best policy for every size of one limit
(Sverdrup, Wu, Athey and Wager, "Qini curves for multi-armed treatment rules").
"""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.decision.resources import Size, with_rounding


@dataclass(frozen=True)
class Steps:
    """Step ``i`` moves ``row[i]`` from the arm ``start[i]`` to ``end[i]``, where 0 is the control,
    and takes ``use[i]`` more of a resource.

    Every row's first step comes first, in the rows' order. If that is not worth taking, its
    priority is -inf.
    """

    row: Ints
    start: Ints
    end: Ints
    priority: Floats
    use: Floats

    @classmethod
    def to_best_arm(cls, value: Floats, use: Floats | None = None) -> Steps:
        """One step per row, to its arm of most value, which is also the priority."""
        rows, best = np.arange(value.shape[1]), best_arm(value)
        priority = value.max(axis=0)
        priority[priority <= 0] = -np.inf
        taken = np.ones(len(rows)) if use is None else np.maximum(use[best, rows], _trace(use))
        return cls(rows, np.zeros_like(best), best + 1, priority, taken)

    @classmethod
    def along_hull(cls, value: Floats, spend: Floats) -> Steps:
        """Up each row's convex hull of (spend, value). The priority is value per unit of spend."""
        least, rows = _trace(spend), np.arange(value.shape[1])
        spend = np.maximum(spend, least)
        arm, before, levels = np.zeros(len(rows), dtype=np.int8), np.full(len(rows), np.inf), []
        more_value, more_spend = value, spend
        for number in range(len(value)):
            slopes = np.where(more_value > 0, more_value / np.maximum(more_spend, least), -np.inf)
            best, at = best_arm(slopes), np.arange(len(rows))
            # Rounding must not let a later step overtake an earlier one.
            slope = np.minimum(slopes[best, at], before)
            worthwhile = slope > -np.inf
            step = rows, arm, best + 1, slope, np.maximum(more_spend[best, at], least)
            levels.append([field[worthwhile] for field in step] if number else step)
            if number + 1 < len(value):
                rows, arm, before = rows[worthwhile], best[worthwhile] + 1, slope[worthwhile]
                more_value = value[:, rows] - value[arm - 1, rows]
                more_spend = spend[:, rows] - spend[arm - 1, rows]
        return cls(*map(np.concatenate, zip(*levels, strict=True)))

    def fill(self, size: Size, limit: float, most: Size = 1.0) -> tuple[Floats, float]:
        """How much of each step fits the limit, and the priority at which it runs out (else 0).

        Tied steps share alike. ``size`` is each row's weight, and ``most`` caps each step.
        """
        allowed = np.where(self.priority > -np.inf, most, 0.0)
        use = self.use * (size[self.row] if isinstance(size, np.ndarray) else size) * allowed
        if use.sum() <= with_rounding(limit) + 1e-11 * use.sum():
            return allowed, 0.0
        order = np.argsort(-self.priority)
        reached = np.searchsorted(np.cumsum(use[order]), limit + 1e-11 * use.sum(), side="right")
        cut = self.priority[order[min(int(reached), len(order) - 1)]]
        above, tied = self.priority > cut, self.priority == cut
        part = np.clip((limit - use @ above) / (use @ tied), 0, 1)
        return allowed * (above + part * tied), float(cut)

    def policy(self, taken: Floats, shape: tuple[int, ...]) -> Floats:
        """How much of each treated arm each row ends with."""
        arms, count = shape
        if arms == 1:
            # The same as below, without sums over every row.
            return taken[None]
        arriving, leaving = (
            group_sums(arm.astype(np.int64) * count + self.row, taken, (arms + 1) * count)
            for arm in (self.end, self.start)
        )
        return (arriving - leaving).reshape(arms + 1, count)[1:]


def best_arm(value: Floats | Bools) -> Ints:
    """Each row's first arm of most value, counted from 0. NumPy's argmax is slow on this axis."""
    best, top = np.zeros(value.shape[1], dtype=np.int8), value[0]
    for arm in range(1, len(value)):
        best[value[arm] > top] = arm
        top = np.maximum(top, value[arm])
    return best


def _trace(spend: Floats) -> float:
    """Free arms cost a trace, so that they come first, in order of value."""
    return 1e-12 * float(spend.sum() / max(spend.size, 1) or 1.0)
