"""Ridge regressions of held-out errors, whose covariances allow for clusters and for shrinking."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from causaldecide.core.arrays import Floats, Ints, effective_size, group_sums

# A group's prior variance is never below so many times the noise of one coefficient, since a
# mistake too small to be found is still large enough to spoil an interval.
_FLOOR = 2.0


@dataclass(frozen=True)
class ErrorFit:
    """``coefficients`` has axes (response, term). ``covariance`` is for unit noise."""

    coefficients: Floats
    covariance: NDArray[np.floating]


@dataclass(frozen=True)
class Ridge:
    """Ridge regressions on one set of rows, with errors that allow for unequal noise and clusters.

    ``weights`` sum to 1. Of a unit of noise, the rows have these ``variances``, and the rows of a
    cluster have ``common`` between them. ``members`` has axes (row, cluster).
    """

    weights: Floats
    variances: Floats
    common: float
    members: sparse.csr_array | None

    @classmethod
    def of(cls, errors: Floats, weights: Floats, clusters: Ints | None) -> Ridge:
        errors = errors / np.sqrt(errors**2 @ weights + 1e-300)
        # A corner that happened to have no events is not free of noise.
        variances = 0.8 * errors**2 + 0.2
        if clusters is None:
            return cls(weights, variances, 0.0, None)
        members = sparse.csr_array((weights, (np.arange(len(weights)), clusters)))
        squares = (weights * errors) @ (weights * errors)
        pairs = np.square(group_sums(clusters, weights)).sum() - weights @ weights
        common = float(
            np.clip((np.square(errors @ members).sum() - squares) / (pairs + 1e-12), 0, 1)
        )
        return cls(weights, variances * (1 - common), common, members)

    @property
    def size(self) -> float:
        return effective_size(self.weights)

    @property
    def mean_variance(self) -> float:
        return float(self._meat(np.ones((1, len(self.weights))))[0, 0])

    def _meat(self, terms: Floats) -> Floats:
        """The covariance of the terms' weighted sums with the noise."""
        scaled = terms * (self.weights * np.sqrt(self.variances))
        if self.members is None:
            return scaled @ scaled.T
        totals = terms @ self.members
        return scaled @ scaled.T + self.common * totals @ totals.T

    def _gram(self, terms: Floats) -> Floats:
        scaled = terms * np.sqrt(self.weights)
        return scaled @ scaled.T

    def _inverse(self, gram: Floats, prior: Floats) -> Floats:
        """``prior`` is each coefficient's variance, in units of the noise."""
        sd = np.sqrt(prior * self.size)
        both = np.outer(sd, sd)
        return np.linalg.inv(gram * both + np.eye(len(sd))) * both

    def coefficients(self, terms: Floats, responses: Floats, prior: Floats) -> Floats:
        return responses @ (terms * self.weights).T @ self._inverse(self._gram(terms), prior)

    def fit(self, terms: Floats, responses: Floats, prior: Floats) -> ErrorFit:
        """The covariance includes the bias that shrinking may cause."""
        inverse = self._inverse(self._gram(terms), prior)
        middle = self._meat(terms) + np.diag(1 / (prior * self.size**2))
        coefficients = responses @ (terms * self.weights).T @ inverse
        return ErrorFit(coefficients, inverse @ middle @ inverse)

    def learn_prior(self, terms: Floats, responses: Floats, group: Ints) -> Floats:
        """Each group's variance by MacKay's updates, for the response that needs the most."""
        gram, moments = self._gram(terms), responses @ (terms * self.weights).T
        unit = 1 / (np.maximum(np.diag(gram), 1e-6) * self.size)
        ratio = np.full(len(group), _FLOOR)
        for _ in range(5 * bool(len(group))):
            inverse = self._inverse(gram, ratio * unit)
            squares = [group_sums(group, fit**2 / unit) for fit in moments @ inverse]
            fitted = group_sums(group, np.einsum("ij,ji->i", inverse, gram))
            ratio = np.clip(np.max(squares, axis=0) / (fitted + 1e-12), _FLOOR, 1e4)[group]
        return ratio * unit
