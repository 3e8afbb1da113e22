"""How far the outcomes bear out a change that a forest proposes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.data.study import Study


@dataclass(frozen=True)
class Proposal:
    """An out-of-bag ``change``, with axes (output, row), and the ``residual`` it should explain."""

    change: Floats
    residual: Floats


def weigh(study: Study, exposure: Floats, views: Sequence[Proposal], needed: float) -> Floats:
    """The matrix that scales a forest's outputs, by the least favourable of the ``views``.

    What several arms share, and what sets them apart, each get a weight of their own.
    """
    count = len(exposure)
    shared, weights = np.full((count, count), 1 / count), np.zeros((count, count))
    for part in (shared, np.eye(count) - shared)[: min(count, 2)]:
        slopes = []
        for view in views:
            moved, earlier = (
                (exposure * (own @ view.change)).sum(axis=0) for own in (part, weights)
            )
            slopes.append(slope(study, moved, view.residual - earlier, needed))
        weights += min(slopes) * part
    return weights


def slope(study: Study, moved: Floats, residual: Floats, needed: float) -> float:
    """The slope of ``residual`` on ``moved``, shrunk by its noise and at most 1; or 0 unless it is
    ``needed`` standard errors above 0."""
    weighted = study.unit_weights * moved
    total, noise = weighted @ residual, _noise(study, moved, residual)
    if not total > needed * noise:
        return 0.0
    return min(float((1 - (noise / total) ** 2) * total / (weighted @ moved)), 1.0)


def strength(study: Study, moved: Floats, residual: Floats) -> float:
    """The squared z statistic that a real signal of ``moved`` would have amid this noise."""
    noise = _noise(study, moved, residual)
    return float(study.unit_weights @ moved**2 / noise) ** 2 if noise > 0 else 0.0


def _noise(study: Study, moved: Floats, residual: Floats) -> float:
    scores = study.unit_weights * moved * residual
    totals = scores if study.clusters is None else group_sums(study.clusters, scores)
    return float(np.linalg.norm(totals))
