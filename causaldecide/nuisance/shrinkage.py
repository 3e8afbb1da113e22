"""Logistic or linear regression whose penalties are learned from the data.

Each coefficient has a normal prior. Coefficients of one kind draw their prior scales from one
mixture, which is estimated with them. Where few terms matter the rest are shrunk away; where many
matter a little, it acts like a ridge.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import logit

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.data.family import inverse_link, link_slope
from causaldecide.nuisance.response import Response, Terms

# A grid of sizes for a standardised term, from negligible to the largest that is plausible.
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
# The constants are all but free: three log odds span rates from 5% to 95%.
_FREE_PRECISION = 1 / 3.0**2
# The variance of a standardised amount that is taken to be noise, whatever the fit.
_LEAST_NOISE = 1e-4


def fit_shrunk(design: Terms, kind: Ints, response: Response) -> tuple[Floats, float]:
    """Return coefficients with axes (arm, term), and the variance of the noise (1 for a logit).

    Term 0 is the constant. With arms, each term acts on the base rate, on the effect of any
    treatment and on each treated arm's own effect, and the three are shrunk apart.
    """
    data = [(design[r], response.y[r], response.weights[r]) for r in response.rows_by_arm]
    posterior = _Posterior(kind, response.contrasts[:2].T)
    if response.link == "logit":
        weights = response.weights
        start = logit((weights @ response.y + 0.5) / (weights.sum() + 1))
        return _newton(data, posterior, start), 1.0
    return _least_squares(data, posterior)


_Arms = list[tuple[Terms, Floats, Floats]]


def _newton(data: _Arms, posterior: _Posterior, start: float) -> Floats:
    coefficients = np.zeros((len(data), data[0][0].shape[1]))
    coefficients[:, 0] = start
    indexes = [np.full(len(y), start) for _, y, _ in data]
    for iteration in range(30):
        curvature, slope = _derivatives(data, indexes, "logit")
        target = slope + np.einsum("aij,aj->ai", curvature, coefficients)
        step = posterior.mode(curvature, target, learn=iteration < 6) - coefficients
        moves = [x @ by.astype(np.float32) for (x, _, _), by in zip(data, step, strict=True)]
        largest = max(np.abs(move).max(initial=0) for move in moves)
        # A full step overshoots where the outcome is rare but common in some group.
        length = min(1.0, 4 / max(largest, 1e-9))
        coefficients += length * step
        for index, move in zip(indexes, moves, strict=True):
            index += length * move
        if iteration >= 2 and largest < 0.15:
            break
    return coefficients


def _least_squares(data: _Arms, posterior: _Posterior) -> tuple[Floats, float]:
    gram, moments = _derivatives(data, [np.zeros(len(y)) for _, y, _ in data], "identity")
    size, squares = (sum(weights @ y**power for _, y, weights in data) for power in (0, 2))
    noise = 1.0
    for _ in range(3):
        coefficients = posterior.mode(gram / noise, moments / noise, learn=True)
        left = squares - np.vdot(
            coefficients, 2 * moments - np.einsum("aij,aj->ai", gram, coefficients)
        )
        noise = max((left + 1) / (max(size - posterior.parameters, 0) + 1), _LEAST_NOISE)
    return coefficients, noise


def _derivatives(data: _Arms, indexes: list[Floats], link: str) -> tuple[Floats, Floats]:
    """Each arm's curvature and slope of the log-likelihood."""
    width = data[0][0].shape[1]
    curvature, slope = np.zeros((len(data), width, width)), np.zeros((len(data), width))
    for arm, ((terms, y, weights), index) in enumerate(zip(data, indexes, strict=True)):
        for rows in batches(len(y), 8192):
            mean = inverse_link(link, index[rows])
            root = np.sqrt(weights[rows] * link_slope(link, mean)).astype(np.float32)
            scaled = terms[rows] * root[:, None]
            curvature[arm] += scaled.T @ scaled
            slope[arm] += (weights[rows] * (y[rows] - mean)).astype(np.float32) @ terms[rows]
    # Single precision can leave collinear terms a slightly negative curvature.
    curvature[:, np.arange(width), np.arange(width)] *= 1 + 1e-5
    return curvature, slope


def _inverse_root(curvature: Floats, precision: Floats) -> Floats:
    return lapack.dtrtri(np.linalg.cholesky(curvature + np.diag(precision)), lower=1)[0]


class _Posterior:
    """The coefficients given a quadratic log-likelihood, with prior precisions refined on it.

    They come in parts: one for each column of ``coding``, which all arms share, and then, if there
    are several treated arms, one that is each arm's own.
    """

    def __init__(self, kind: Ints, coding: Floats) -> None:
        self.coding, self.width = coding, len(kind)
        self.separate_arms = range(1, len(coding)) if len(coding) > 2 else range(0)
        parts = np.r_[: coding.shape[1], [2] * len(self.separate_arms)].astype(np.int64)
        self.shrunk = np.tile(np.arange(len(kind)) > 0, len(parts))
        self.kind = (kind + len(_PRIOR_COUNTS) * parts[:, None]).ravel()[self.shrunk]
        self.precision = np.where(self.shrunk, 1 / 0.15**2, _FREE_PRECISION)
        self.counts = np.tile(_PRIOR_COUNTS, (3, 1))
        self.members = (np.arange(len(self.counts))[:, None] == self.kind).astype(np.float64)
        self.mixture = self.counts
        self.parameters = 0.0

    def mode(self, curvature: Floats, target: Floats, learn: bool) -> Floats:
        """Each arm's coefficients. ``target`` is its curvature times its unpenalised estimate."""
        for _ in range(3 if learn and self.shrunk.any() else 0):
            self._update(*self._solve(curvature, target))
        mean, variance = self._solve(curvature, target)
        self.parameters = float((1 - self.precision * variance).sum())
        parts, shared = mean.reshape(-1, self.width), self.coding.shape[1]
        by_arm = self.coding @ parts[:shared]
        by_arm[self.separate_arms] += parts[shared:]
        return by_arm

    def _solve(self, curvature: Floats, target: Floats) -> tuple[Floats, Floats]:
        """Means and variances. The arms' own parts are eliminated first, one arm at a time."""
        size = self.coding.shape[1] * self.width
        curvature, target, eliminated = curvature.copy(), target.copy(), []
        precisions = self.precision[size:].reshape(-1, self.width)
        for arm, precision in zip(self.separate_arms, precisions, strict=True):
            root = _inverse_root(curvature[arm], precision)
            inverse = root.T @ root
            pull, alone = inverse * precision, inverse @ target[arm]
            eliminated.append((alone, np.diag(inverse), np.eye(self.width) - pull))
            curvature[arm], target[arm] = curvature[arm] @ pull, precision * alone
        products = self.coding[:, :, None] * self.coding[:, None]
        hessian = np.tensordot(products, curvature, (0, 0)).swapaxes(1, 2).reshape(size, size)
        root = _inverse_root(hessian, self.precision[:size])
        mean = root.T @ (root @ (self.coding.T @ target).ravel())
        means, variances = [mean], [np.einsum("ij,ij->j", root, root)]
        if eliminated:
            treated = np.kron(self.coding[1], np.eye(self.width))
            common, spread = treated @ mean, treated @ root.T
            covariance = spread @ spread.T
            for alone, variance, overlap in eliminated:
                means.append(alone - overlap @ common)
                variances.append(variance + ((overlap @ covariance) * overlap).sum(axis=1))
        return np.concatenate(means), np.concatenate(variances)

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
