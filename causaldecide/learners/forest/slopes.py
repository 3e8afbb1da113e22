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

    What several arms share, and what sets them apart, each get a weight.
    """
    count = len(exposure)
    shared, weights = np.full((count, count), 1 / count), np.zeros((count, count))
    for part in (shared, np.eye(count) - shared)[: min(count, 2)]:
        slopes = []
        for view in views:
            moved, earlier = (
                (exposure * (scale @ view.change)).sum(axis=0) for scale in (part, weights)
            )
            slopes.append(slope(study, moved, view.residual - earlier, needed))
        weights += min(slopes) * part
    return weights


def slope(study: Study, moved: Floats, residual: Floats, needed: float) -> float:
    """The slope of ``residual`` on ``moved``, shrunk by its noise and at most 1; or 0 unless it is
    ``needed`` standard errors above 0."""
    weighted = study.unit_weights * moved
    total, error = weighted @ residual, standard_error(study, moved, residual)
    if not total > needed * error:
        return 0.0
    return min(float((1 - (error / total) ** 2) * total / (weighted @ moved)), 1.0)


def expected_chi_squared(study: Study, moved: Floats, residual: Floats) -> float:
    """The squared z statistic that a real signal of ``moved`` would have amid this noise."""
    error = standard_error(study, moved, residual)
    return float(study.unit_weights @ moved**2 / error) ** 2 if error > 0 else 0.0


def standard_error(study: Study, moved: Floats, residual: Floats) -> float:
    """The sandwich standard error of the weighted sum of ``moved * residual``."""
    scores = study.unit_weights * moved * residual
    totals = scores if study.clusters is None else group_sums(study.clusters, scores)
    return float(np.linalg.norm(totals))
