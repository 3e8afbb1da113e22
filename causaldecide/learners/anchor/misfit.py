"""How far the truth lies from every sum of terms, which a posterior over such sums cannot know.

With many rows that distance outgrows the posterior's own spread. It shows in the residuals: rows
with like covariates miss in the same direction. So rows are put in the cells of a grid, and the
mean product of two rows' residuals within a cell estimates the misfit's variance.
"""

import math

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.learners.anchor.prior import BASELINE, FIRST_ARM, TREATED
from causaldecide.learners.anchor.state import MAX_FACTORS, NONE, Draw, Reals
from causaldecide.learners.anchor.training import Training

# Only rows of different groups are paired, so that a cluster's own level is not taken for misfit.
_GROUPS = 4
# The finest grid has about so many rows of an arm in a cell.
_ROWS_PER_CELL = 16
# Standard errors. Noise passes this at one of several grids in few studies.
_CLEAR = 3.0
# What is finer than the grid, or lies in other covariates, is taken to be as large as what is seen.
_UNSEEN = 2


def variances(rows: Training, draws: list[Draw], slope: Reals, residual: Reals) -> Floats:
    """On the scale of the link: of the control's mean, and then of each treated arm's effect.

    ``slope`` and ``residual`` are the working likelihood's. A variance that is not clear is 0.
    """
    depth = max(int(np.log2(len(rows) / rows.n_arms / _ROWS_PER_CELL)), 1)
    unit = np.arange(len(rows)) if rows.clusters is None else rows.clusters
    first_cell = (unit % _GROUPS * rows.n_arms + rows.arm) << depth
    shape, weights = (_GROUPS, rows.n_arms, 1 << depth), (slope * residual, slope**2)
    best, lower_bound = np.zeros((2, rows.n_arms))
    for importance in _importances(rows, draws):
        cell = first_cell + _cells(rows, importance, depth)
        sums = np.reshape([group_sums(cell, w, math.prod(shape)) for w in weights], (2, *shape))
        for _ in range(depth):
            estimate, error = _on_grid(*map(_paired, (*sums, sums[0] ** 2)))
            best = np.where(estimate - _CLEAR * error > lower_bound, estimate, best)
            lower_bound = np.maximum(estimate - _CLEAR * error, lower_bound)
            sums = sums[..., ::2] + sums[..., 1::2]
    return _UNSEEN * best


def _on_grid(scores: Floats, information: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The variances and their standard errors, from paired sums with axes (arm, arm)."""
    products, noise = scores / (information + 1e-12), squares / (information + 1e-12) ** 2
    own, own_noise = products.diagonal(), 2 * noise.diagonal()
    of_effects = own - 2 * products[0] + own[0], own_noise + 4 * noise[0] + own_noise[0]
    return np.r_[own[0], of_effects[0][1:]], np.sqrt(np.abs(np.r_[own_noise[0], of_effects[1][1:]]))


def _importances(rows: Training, draws: list[Draw]) -> Floats:
    """The size of each covariate's terms, in the baseline and in the effects."""
    sizes = np.full((2, len(rows.x.bins)), 1e-9)
    for draw in draws:
        term, place = np.nonzero(draw.factors != NONE)
        at = (
            np.minimum(draw.patterns[term], 1),
            rows.x.dictionary.covariate[draw.factors[term, place]],
        )
        np.add.at(sizes, at, np.abs(draw.coefficients[term]))
    return sizes


def _paired(sums: Floats) -> Floats:
    """From sums with axes (group, arm, cell), the products within cells and between groups."""
    total = sums.sum(axis=0)
    return total @ total.T - (sums @ sums.mT).sum(axis=0)


def _cells(rows: Training, importance: Floats, depth: int) -> Ints:
    """Each binary digit halves one covariate's range again, and the first digits matter most."""
    bins, digits = rows.x.bins, np.zeros(len(importance), np.int64)
    ranks = [bins.share[bins.of(j)] for j in range(len(bins))]
    room = np.array([np.ceil(np.log2(np.count_nonzero(share))) for share in ranks])
    by_bin: dict[int, Ints] = {}
    for digit in reversed(range(depth)):
        j = int(np.argmax((digits < room) * importance / 4.0**digits))
        digits[j] += 1
        middle = ranks[j].cumsum() - ranks[j] / 2
        by_bin[j] = by_bin.get(j, 0) + ((middle * 2 ** digits[j]).astype(np.int32) % 2 << digit)
    return np.sum([codes.take(rows.x.located[j]) for j, codes in by_bin.items()], axis=0)


def added(draws: list[Draw], variances: Floats, noise: Floats) -> list[Draw]:
    """Move each draw's intercepts at random. ``noise`` has a line for each draw."""
    alone = [TREATED] if len(variances) == 2 else range(FIRST_ARM, FIRST_ARM + len(variances) - 1)
    constants = Draw(
        0,
        np.full((len(variances), MAX_FACTORS), NONE),
        np.r_[BASELINE, alone],
        0 * variances,
        0 * variances,
    )
    return [
        draw.plus(constants._replace(coefficients=moves))
        for draw, moves in zip(draws, noise[:, : len(variances)] * np.sqrt(variances), strict=True)
    ]
