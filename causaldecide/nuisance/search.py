"""Score tests that choose which terms an additive logit gets, on its training rows alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches, group_sums
from causaldecide.nuisance.basis import Basis

MAX_TERMS = 400
MAX_PAIRS = 20
_BINS = 200


def screen(terms: Any, y: Floats, arm: Floats | None, weights: Floats) -> Ints:
    """In very wide data, keep the terms most related to the outcome in either arm."""
    if terms.shape[1] <= MAX_TERMS:
        return np.arange(terms.shape[1])
    evidence = np.zeros(terms.shape[1])
    for own in [weights] if arm is None else [weights * arm, weights * (1 - arm)]:
        residual = (own * (y - own @ y / max(own.sum(), 1e-12))).astype(terms.dtype)
        evidence += (residual @ terms) ** 2 / (residual**2 @ terms**2 + 1)
    evidence[0] = np.inf
    return np.sort(np.argsort(-evidence)[:MAX_TERMS])


@dataclass(frozen=True)
class Grid:
    """One numeric covariate in bins: where a step could go, and its smooth terms in each bin."""

    line: int
    columns: Ints
    edges: Floats
    bins: Ints
    terms: Floats


def make_grids(basis: Basis, terms: Any) -> list[Grid]:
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


def _contrasts(arm: Floats | None, weights: Floats) -> list[Any]:
    """What a term is multiplied by to act on the base rate, and on the effect."""
    return [1.0] if arm is None else [1.0, arm - arm @ weights / weights.sum()]


def promising_steps(
    grids: list[Grid], by_arm: Floats, y: Floats, p: Floats, arm: Floats | None, weights: Floats
) -> Floats:
    """Rows ``(line, threshold, share above)`` for steps that beat a covariate's smooth fit.

    ``by_arm`` has the fitted coefficients, and ``p`` the fitted probabilities.
    """
    share = 1.0 if arm is None else arm @ weights / weights.sum()
    parts = [share * by_arm[:, 0] + (1 - share) * by_arm[:, -1], by_arm[:, 0] - by_arm[:, -1]]
    steps = {}
    for contrast, coefficients in zip(_contrasts(arm, weights), parts, strict=False):
        residual, curvature = weights * contrast * (y - p), weights * contrast**2 * p * (1 - p)
        for grid in grids:
            size = len(grid.terms)
            information = group_sums(grid.bins, curvature, size) + 1e-9
            smooth = grid.terms @ coefficients[grid.columns]
            smooth -= smooth @ information / information.sum()
            score = group_sums(grid.bins, residual, size) + information * smooth
            below = np.cumsum(information)[:-1] / information.sum()
            lead = np.cumsum(score)[:-1] - below * score.sum()
            gain = lead**2 / (information.sum() * below * (1 - below) + 2)
            smooth_gain = 2 * smooth @ score - smooth**2 @ information
            line = grid.terms[:, 0] - grid.terms[:, 0] @ information / information.sum()
            line_gain = (line @ score) ** 2 / (line**2 @ information + 2)
            # The margins, in chi-squared units, pay for having searched for the threshold.
            if gain.max(initial=0) > np.max([16, line_gain + 6, smooth_gain + 2]):
                best = int(gain.argmax())
                steps[grid.line, best] = (grid.line, grid.edges[best], 1 - below[best])
    return np.array(list(steps.values())).reshape(-1, 3)


def promising_pairs(
    terms: Any, factors: Ints, y: Floats, p: Floats, arm: Floats | None, weights: Floats
) -> Ints:
    """Pairs of ``factors`` whose product clears a bar that noise rarely does."""
    first, second = np.triu_indices(len(factors), 1)
    contrasts = [weights * contrast for contrast in _contrasts(arm, weights)]
    score, variance = np.zeros((2, len(contrasts), len(factors), len(factors)))
    for rows in batches(len(y), 8192):
        x, residual = terms[rows][:, factors].astype(np.float64), y[rows] - p[rows]
        squared, spread = x**2, (p[rows] * (1 - p[rows]) + residual**2) / 2
        for c, contrast in enumerate(contrasts):
            score[c] += (x.T * (contrast[rows] * residual)) @ x
            variance[c] += (squared.T * (contrast[rows] ** 2 * spread)) @ squared
    z2 = (score**2 / (variance + 1e-9)).max(axis=0)[first, second]
    best = np.argsort(-z2)[:MAX_PAIRS]
    best = best[z2[best] > 2 * np.log(len(first) + 1) + 3]
    return np.column_stack([factors[first[best]], factors[second[best]]])
