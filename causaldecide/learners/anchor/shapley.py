"""Each covariate's contribution to a row's means, against covariates drawn independently.

For a sum of products, Shapley values are exact: multiply out the centred factors, and share each
product equally among its covariates. The link is crossed by Owen's (1972) integral over the share
of covariates that are known, with the rest of the predictor taken as normal.
"""

from collections import defaultdict
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, batches
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.link import ADDED, LINEAR, LINKED
from causaldecide.learners.anchor.regression import Regression

# Gauss's rules: for the share that is known, and for a normal variable.
_KNOWN = [(0.5 - 0.15**0.5, 5 / 18), (0.5, 8 / 18), (0.5 + 0.15**0.5, 5 / 18)]
_NORMAL = [(-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6)]
_SYNTHETIC_ROWS = 512


def synthetic_rows(bins: Bins) -> Any:
    """Binned rows whose covariates are independent, each with the training rows' shares."""
    rng, places = np.random.default_rng(0), (np.arange(_SYNTHETIC_ROWS) + 0.5) / _SYNTHETIC_ROWS
    shares = (bins.share[bins.of(j)].cumsum() for j in range(len(bins)))
    return np.array([rng.permutation(np.searchsorted(own, places)) for own in shares], np.uint8)


class Predictor:
    """The Shapley values of a regression's predictor, averaged over the draws of each form."""

    def __init__(
        self, regression: Regression, bins: Bins, synthetic: Any, smearing: Floats | None = None
    ) -> None:
        """With ``smearing``, the regression is of a logarithm, and this stands for its mean."""
        self.regression, self.smearing = regression, smearing
        self.forms, form_of, counts = np.unique(
            regression.forms, return_inverse=True, return_counts=True
        )
        self.chances, self.covariates = counts / counts.sum(), len(bins)
        pattern, draw = np.divmod(regression.terms[:, 0].astype(int), len(regression.forms))
        lines = form_of[draw] * len(regression.loadings) + pattern
        terms, same = np.unique(
            np.column_stack([lines, regression.terms[:, 1:]]), axis=0, return_inverse=True
        )
        self._expand(terms, np.bincount(same, regression.sizes / counts[form_of[draw]]), bins)
        self.variances = [
            np.mean(inside**2, axis=2, keepdims=True) for inside, _ in self._parts(synthetic)
        ]

    def _expand(self, terms: Any, sizes: Floats, bins: Bins) -> None:
        """Rewrite the terms as constants, and products of centred factors by line and covariate."""
        fitted = self.regression
        numbers: dict[tuple[int, ...], int] = {}
        tables, means, owners = [np.ones(1)], [1.0], [0]
        self.constants = np.zeros((len(self.forms), len(fitted.loadings), 1, 1))
        found: dict[tuple[int, ...], float] = defaultdict(float)
        for (line, *factors), size in zip(terms.tolist(), sizes.tolist(), strict=True):
            merged = []
            # Factors of one covariate are not independent, so their product counts as one.
            for j in {fitted.covariate[f] for f in factors if f}:
                own = tuple(f for f in factors if f and fitted.covariate[f] == j)
                if own not in numbers:
                    numbers[own], table = len(tables), prod(map(fitted.table, own))
                    means.append(float(table @ bins.share[bins.of(j)]))
                    tables.append(table - means[-1])
                    owners.append(int(j))
                merged.append(numbers[own])
            self.constants.flat[line] += size * prod(means[f] for f in merged)
            for count in range(1, len(merged) + 1):
                for chosen in combinations(sorted(merged), count):
                    share = size * prod(means[f] for f in merged if f not in chosen) / count
                    for f in chosen:
                        found[line * len(bins) + owners[f], *(*chosen, 0, 0)[:3]] += share
        self.arrays = (
            np.concatenate(tables, dtype=np.float32),
            np.cumsum([0, *map(len, tables)]),
            np.array(owners),
            np.array(list(found), np.uint32).reshape(-1, 4),
            np.array(list(found.values()), np.float32),
        )

    def _parts(self, located: Any) -> list[tuple[Floats, Floats]]:
        from causaldecide.learners.anchor import loops

        sums = np.zeros((*self.constants.shape[:2], self.covariates, located.shape[1]))
        loops.add_terms(located, *self.arrays, sums.reshape(-1, located.shape[1]))
        return self._split(sums)

    def _split(self, sums: Floats) -> list[tuple[Floats, Floats]]:
        """For each form, what is inside the link and outside it, with arms in place of patterns."""
        found = []
        for form, own in zip(self.forms, sums, strict=True):
            effect = np.tensordot(self.regression.loadings[1:].T, own[1:], 1)
            insides = {LINKED: own[0] + effect, ADDED: own[:1], LINEAR: 0 * own[:1]}
            inside = insides[form if self.smearing is None else LINKED]
            found.append((inside, own[0] + effect - inside))
        return found

    def expected(self, located: Any) -> Floats:
        """The mean when a covariate is known and when it is not, at each share of `_KNOWN`.

        Axes (share, known or not, arm, covariate, row).
        """
        link, total = self.regression.link, np.zeros(())
        by_form = self._parts(located), self._split(self.constants), self.variances, self.chances
        for (inside, outside), constants, variances, chance in zip(*by_form, strict=True):
            centre, variance = _coalitions(constants[0], inside, variances)
            if self.smearing is not None:
                logarithm = link.centre + link.slope * centre + link.slope**2 * variance / 2
                return np.exp(logarithm) * self.smearing.mean(axis=1)[:, None, None]
            scaled = sum(w * link.curve(centre + z * np.sqrt(variance)) for z, w in _NORMAL)
            centre, _ = _coalitions(constants[1], outside, np.zeros((1, 1, 1)))
            total = total + chance * (link.centre + link.slope * (scaled + centre))
        return total


def _coalitions(constant: Floats, values: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """A predictor's mean and variance over random sets of known covariates. See `expected`."""
    known = np.array([share for share, _ in _KNOWN])[:, None, None, None]
    spread = (1 - known) * (variances + known * values**2)
    others = constant + known * (values.sum(axis=1, keepdims=True) - values)
    left = (spread.sum(axis=2, keepdims=True) - spread).clip(0)
    return np.stack([others + values, others], axis=1), np.stack([left, left + variances], axis=1)


def shapley_values(predictors: list[Predictor], located: Any) -> Floats:
    """For the product of the regressions' means. Axes (arm, covariate, row)."""
    found, arms = [], predictors[0].regression.loadings.shape[1]
    for rows in batches(located.shape[1], max(5000 // (arms * len(located)), 1)):
        own = np.ascontiguousarray(located[:, rows])
        means = prod(one.expected(own) for one in predictors)
        found.append(np.tensordot([w for _, w in _KNOWN], means[:, 0] - means[:, 1], 1))
    return np.concatenate(found, axis=2)
