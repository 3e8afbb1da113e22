"""The default outcome model for an amount: the chance that it is not zero, times its size."""

from dataclasses import dataclass

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.data.pooling import FEWEST_ROWS, pooled_range
from causaldecide.nuisance.models import DefaultModels, Design

# The tails begin at the outer hundredth. The shape is fitted out to twice their distance from the
# median, and the mean to twenty times, which few honest amounts pass.
_TAIL, _FOR_SHAPE, _FOR_MEAN = 0.01, 2, 20


@dataclass(frozen=True)
class AmountModels:
    """The size is ``center + scale * size``, kept between ``low`` and ``high``.

    ``chance`` is None unless many outcomes are zero. Then the size is that of the others.
    """

    chance: DefaultModels | None
    size: DefaultModels
    center: float
    scale: float
    low: float
    high: float

    def predict(self, x: Floats, folds: slice = slice(None)) -> Floats:
        size = np.clip(self.center + self.scale * self.size.predict(x, folds), self.low, self.high)
        return size if self.chance is None else size * self.chance.predict(x, folds)


def fit_amounts(design: Design, y: Floats, fold: Ints | None) -> AmountModels:
    """Sizes far out in a tail are drawn in for the fit, and what that takes off is added back
    as a constant. This shapes the model alone: scores correct it with the outcomes as they are."""
    rows, chance = np.ones(len(y), dtype=bool), None
    enough = np.count_nonzero(y) >= FEWEST_ROWS and (fold is None or np.ptp(fold[y != 0]) > 0)
    if design.study.family.mostly_zero and enough:
        rows = y != 0
        chance = design.fit(rows.astype(np.float64), fold, by_arm=True)
    sizes, weights = np.sort(y[rows]), design.study.unit_weights[rows]
    tamed = np.clip(y, *_fences(sizes, _FOR_SHAPE))
    mean, scale = np.average(tamed[rows], weights=weights), float(tamed[rows].std()) or 1.0
    size = design.take(rows).fit((tamed - mean) / scale, fold, by_arm=True, link="identity")
    center = np.average(np.clip(y[rows], *_fences(sizes, _FOR_MEAN)), weights=weights)
    low, high = _pooled_bounds(sizes, float(center)) if fold is None else sizes[[0, -1]].tolist()
    return AmountModels(chance, size, float(center), scale, low, high)


def _pooled_bounds(sizes: Floats, center: float) -> tuple[float, float]:
    """Fit to export. The pooled range lacks the outer rows, so it is widened."""
    low, high = np.sort([*pooled_range(sizes), center])[[0, -1]]
    least = 0.0 if sizes.min() >= 0 else -np.inf
    return float(max(low - (high - low) / 2, least)), float(high + (high - low) / 2)


def _fences(ordered: Floats, times: float) -> tuple[float, float]:
    """So many ``times`` as far from the median as where each tail begins."""
    tail = min(max(int(_TAIL * len(ordered)), 3), len(ordered) // 4)
    low, median, high = ordered[[tail, len(ordered) // 2, -1 - tail]]
    below, above = (side or high - low for side in (median - low, high - median))
    return median - times * below, median + times * above
