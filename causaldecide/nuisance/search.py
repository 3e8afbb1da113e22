"""Score tests that choose which terms an additive model gets, on its training rows alone."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc
from scipy.stats import false_discovery_control

from causaldecide.core.arrays import Floats, Ints, batches, group_sums
from causaldecide.data.family import link_slope
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.response import Response, Terms

# Limits on time: each fit inverts a matrix with a line for every term of every arm.
MAX_TERMS, _MOST_PAIRS = 400, 20
# A step is placed to within half a percentile, and its bin fits in a byte.
_BINS = 200
# Generous, since the penalty shrinks away a false term but nothing restores a lost one.
_FALSE_DISCOVERIES = 0.3


def screen(terms: Terms, response: Response) -> Ints:
    """In very wide data, keep the terms that bear on the base rate or on the effect.

    They are chosen at a false discovery rate. The best of many terms look strong even if all are
    noise, so keeping a fixed number would fit that noise.
    """
    if terms.shape[1] <= MAX_TERMS:
        return np.arange(terms.shape[1])
    score, variance = np.zeros((2, response.n_arms, terms.shape[1]))
    for arm, rows in enumerate(response.rows_by_arm):
        y, weights, x = response.y[rows], response.weights[rows], terms[rows]
        residual = (weights * (y - weights @ y / max(weights.sum(), 1e-12))).astype(terms.dtype)
        score[arm], variance[arm] = residual @ x, residual**2 @ x**2
    contrasts = response.contrasts[:2]
    p_values = chdtrc(1, (contrasts @ score) ** 2 / (contrasts**2 @ variance + 1))
    rates = false_discovery_control(p_values, axis=1).min(axis=0)
    rates[0] = -1
    best = np.argsort(rates)[:MAX_TERMS]
    return np.sort(best[rates[best] < _FALSE_DISCOVERIES])


@dataclass(frozen=True)
class Grid:
    """One numeric covariate in bins: where a step could go, and its smooth terms in each bin."""

    line: int
    columns: Ints
    edges: Floats
    bins: Ints
    terms: Floats


def make_grids(basis: Basis, terms: Terms) -> list[Grid]:
    grids = []
    for b, i in enumerate(basis.bent):
        line = terms[:, 1 + i]
        sample = np.sort(line[:: max(len(line) // 50_000, 1)]).astype(np.float64)
        below = np.unique(sample[np.arange(_BINS) * len(sample) // _BINS])
        below = below[below < sample[-1]]
        edges = (below + sample[np.searchsorted(sample, below, side="right")]) / 2
        bins = np.searchsorted(edges, line).astype(np.uint8)
        columns = np.r_[1 + i, basis.bend_columns(b)]
        sums = np.array([group_sums(bins, terms[:, j], len(edges) + 1) for j in columns])
        grids.append(Grid(1 + i, columns, edges, bins, (sums / np.bincount(bins)).T))
    return grids


def promising_steps(
    grids: list[Grid], by_arm: Floats, response: Response, fitted: Floats
) -> Floats:
    """Rows ``(line, threshold, share above)`` for steps that beat a covariate's smooth fit.

    ``by_arm`` has the fitted coefficients, and ``fitted`` each row's mean.
    """
    contrasts, arms = response.contrasts, response.n_arms
    sizes = contrasts**2 @ response.shares + 1e-300
    coefficients = (contrasts * response.shares) @ by_arm.T / sizes[:, None]
    residual = response.weights * (response.y - fitted)
    curvature = response.weights * link_slope(response.link, fitted)
    arm, steps = response.arm.astype(np.intp), {}
    for g, grid in enumerate(grids):
        cells, count = grid.bins.astype(np.intp) * arms + arm, len(grid.terms) * arms
        scores = contrasts @ group_sums(cells, residual, count).reshape(-1, arms).T
        information = contrasts**2 @ group_sums(cells, curvature, count).reshape(-1, arms).T
        for c, smooth in enumerate(coefficients[:, grid.columns]):
            if step := _best_step(grid, smooth, scores[c], information[c] + 1e-9):
                steps[c, g] = step
    distinct = {step[:2]: step for _, step in sorted(steps.items())}
    return np.array(list(distinct.values())).reshape(-1, 3)


def _best_step(
    grid: Grid, coefficients: Floats, score: Floats, information: Floats
) -> tuple[int, float, float] | None:
    total = information.sum()
    smooth = grid.terms @ coefficients
    smooth -= smooth @ information / total
    score = score + information * smooth
    below = np.cumsum(information)[:-1] / total
    lead = np.cumsum(score)[:-1] - below * score.sum()
    gain = lead**2 / (total * below * (1 - below) + 2)
    smooth_gain = 2 * smooth @ score - smooth**2 @ information
    line = grid.terms[:, 0] - grid.terms[:, 0] @ information / total
    line_gain = (line @ score) ** 2 / (line**2 @ information + 2)
    # The margins, in chi-squared units, pay for having searched for the threshold.
    if gain.max(initial=0) <= np.max([16, line_gain + 6, smooth_gain + 2]):
        return None
    best = int(gain.argmax())
    return grid.line, grid.edges[best], 1 - below[best]


def promising_pairs(terms: Terms, factors: Ints, response: Response, fitted: Floats) -> Ints:
    """Pairs of ``factors`` whose product clears a bar that noise rarely does."""
    first, second = np.triu_indices(len(factors), 1)
    residual = response.weights * (response.y - fitted)
    spread = (response.weights**2 * link_slope(response.link, fitted) + residual**2) / 2
    score, variance = np.zeros((2, response.n_arms, len(factors), len(factors)))
    for arm, of_arm in enumerate(response.rows_by_arm):
        for rows in (of_arm[batch] for batch in batches(len(of_arm), 8192)):
            x = terms[rows][:, factors].astype(np.float64)
            squared = x**2 * np.sqrt(spread[rows, None])
            score[arm] += (x.T * residual[rows]) @ x
            variance[arm] += squared.T @ squared
    contrasts = response.contrasts
    by_contrast = contrasts @ score[:, first, second], contrasts**2 @ variance[:, first, second]
    z2 = (by_contrast[0] ** 2 / (by_contrast[1] + 1e-9)).max(axis=0)
    best = np.argsort(-z2)[:_MOST_PAIRS]
    best = best[z2[best] > 2 * np.log(len(first) * max(len(contrasts) / 2, 1) + 1) + 3]
    return np.column_stack([factors[first[best]], factors[second[best]]])
