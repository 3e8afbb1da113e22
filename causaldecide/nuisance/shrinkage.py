"""Logistic regression whose penalties are learned from the data.

Each coefficient has a normal prior. Coefficients of one kind draw their prior scales from one
mixture, which is estimated with them. Where few terms matter the rest are shrunk away; where many
matter a little, it acts like a ridge.
"""

from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit, logit

from causaldecide.core.arrays import Floats, Ints, batches

_PRIOR_VARIANCES = np.array([0.004, 0.015, 0.04, 0.08, 0.16, 0.32, 0.64, 1.5]) ** 2
LINE, BEND, STEP, PRODUCT = range(4)
# What each kind's mixture starts from, as counts of coefficients at each scale. Steps and products
# are the best of many that were tried, so they must overcome long odds.
_PRIOR_COUNTS = np.array(
    [
        [0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.05, 0.03],
        [3, 0.3, 0.1, 0.05, 0.03, 0.03, 0.01, 0.003],
        [40, 0, 0, 0.2, 0.4, 0.4, 0.2, 0.05],
        [70, 0, 0, 0.2, 0.4, 0.4, 0.2, 0.05],
    ]
)
_FREE_PRECISION = 1 / 3.0**2


def fit_shrunk(design: Any, kind: Ints, y: Floats, arm: Floats | None, weights: Floats) -> Floats:
    """Return coefficients with axes (arm, term). Term 0 is the constant.

    With arms, each term acts on the base rate and on the effect, and the two are shrunk apart.
    """
    if arm is None:
        groups, coding = [weights > 0], np.ones((1, 1))
    else:
        share = np.average(arm, weights=weights)
        groups = [(weights > 0) & (arm == 1), (weights > 0) & (arm == 0)]
        # Centred, so that base-rate and effect coefficients are nearly uncorrelated.
        coding = np.array([[1, 1 - share], [1, -share]])
    data = [(design[rows], y[rows], weights[rows]) for rows in groups]
    kinds = np.concatenate([kind + len(_PRIOR_COUNTS) * part for part in range(len(coding))])
    kinds[:: len(kind)] = -1
    start = logit((weights @ y + 0.5) / (weights.sum() + 1))
    return coding @ _newton(data, coding, kinds, start)


def _newton(
    data: list[tuple[Any, Floats, Floats]], coding: Floats, kind: Ints, start: float
) -> Any:
    theta = np.zeros(len(kind))
    theta[0] = start
    indexes = [np.full(len(y), start) for _, y, _ in data]
    prior = _Prior(kind)
    for iteration in range(30):
        hessian, gradient = np.zeros((len(kind), len(kind))), np.zeros(len(kind))
        for (terms, y, weights), index, code in zip(data, indexes, coding, strict=True):
            curvature, slope = _derivatives(terms, y, weights, index)
            hessian += np.einsum("a,b,ij->aibj", code, code, curvature).reshape(hessian.shape)
            gradient += np.outer(code, slope).ravel()
        step = prior.mode(hessian, gradient + hessian @ theta, learn=iteration < 6) - theta
        by_arm = (coding @ step.reshape(len(coding), -1)).astype(np.float32)
        moves = [terms @ own for (terms, _, _), own in zip(data, by_arm, strict=True)]
        largest = max(np.abs(move).max(initial=0) for move in moves)
        # A full step overshoots where the outcome is rare but common in some group.
        length = min(1.0, 4 / max(largest, 1e-9))
        theta += length * step
        for index, move in zip(indexes, moves, strict=True):
            index += length * move
        if iteration >= 2 and largest < 0.15:
            break
    return theta.reshape(len(coding), -1)


def _derivatives(terms: Any, y: Floats, weights: Floats, index: Floats) -> tuple[Floats, Floats]:
    curvature, slope = np.zeros((terms.shape[1],) * 2), np.zeros(terms.shape[1])
    for rows in batches(len(y), 8192):
        p = expit(index[rows])
        scaled = terms[rows] * np.sqrt(weights[rows] * p * (1 - p)).astype(np.float32)[:, None]
        curvature += scaled.T @ scaled
        slope += (weights[rows] * (y[rows] - p)).astype(np.float32) @ terms[rows]
    # Single precision can leave collinear terms a slightly negative curvature.
    curvature[np.diag_indices_from(curvature)] *= 1 + 1e-5
    return curvature, slope


class _Prior:
    """Prior precisions, refined on the quadratic approximation of the likelihood."""

    def __init__(self, kind: Ints) -> None:
        self.shrunk = kind >= 0
        self.kind = kind[self.shrunk]
        self.precision = np.where(self.shrunk, 1 / 0.15**2, _FREE_PRECISION)
        self.counts = np.vstack([_PRIOR_COUNTS, _PRIOR_COUNTS])
        self.members = (np.arange(len(self.counts))[:, None] == self.kind).astype(np.float64)
        self.mixture = self.counts

    def mode(self, hessian: Floats, target: Floats, learn: bool) -> Floats:
        for _ in range(3 if learn and self.shrunk.any() else 0):
            root = self._inverse_root(hessian)
            self._update(root.T @ (root @ target), (root**2).sum(axis=0))
        root = self._inverse_root(hessian)
        return root.T @ (root @ target)

    def _inverse_root(self, hessian: Floats) -> Floats:
        return lapack.dtrtri(np.linalg.cholesky(hessian + np.diag(self.precision)), lower=1)[0]

    def _update(self, mean: Floats, variance: Floats) -> None:
        mean, variance, old = mean[self.shrunk], variance[self.shrunk], self.precision[self.shrunk]
        # What the data say of each coefficient, with its own prior taken out.
        information = np.maximum(1 / variance - old, 1e-6)[:, None]
        score = (mean / variance)[:, None]
        spread = 1 + _PRIOR_VARIANCES * information
        evidence = (_PRIOR_VARIANCES * score**2 / spread - np.log(spread)) / 2
        likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        for _ in range(6):
            posterior = likelihood * self.mixture[self.kind]
            posterior /= posterior.sum(axis=1, keepdims=True)
            self.mixture = self.members @ posterior + self.counts
        # The one normal prior that shrinks as much as the posterior over scales does.
        matched = (posterior / spread).sum(axis=1) / (posterior * _PRIOR_VARIANCES / spread).sum(1)
        self.precision[self.shrunk] = old**0.3 * matched**0.7
