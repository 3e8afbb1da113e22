"""Each covariate's contribution to a row's means, against covariates drawn independently.

For a sum of products, Shapley values are exact: multiply out the centred factors, and share each
product equally among its covariates. The link is crossed by Owen's (1972) integral over the share
of covariates that are known, with the rest of the predictor taken as normal.
"""

from collections import defaultdict
from itertools import combinations
from math import prod

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.link import LINEAR, LINKED
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.state import Located

# Some of the arms, with 0 for the control.
Arms = Ints | slice
ALL_ARMS = slice(None)
# Gauss's rules: for the share that is known, and for a normal variable.
_KNOWN = (0.5 + 0.15**0.5 * np.array([-1, 0, 1]))[:, None, None, None]
_KNOWN_WEIGHTS = np.array([5, 8, 5]) / 18
_NORMAL = [(-(3**0.5), 1 / 6), (0.0, 2 / 3), (3**0.5, 1 / 6)]
# Several times the number of bins, so that each gets about its share.
_SYNTHETIC_ROWS = 512


def synthetic_rows(bins: Bins) -> Located:
    """Binned rows whose covariates are independent, each with the training rows' shares."""
    rng, places = np.random.default_rng(0), (np.arange(_SYNTHETIC_ROWS) + 0.5) / _SYNTHETIC_ROWS
    cdfs = (bins.share[bins.of(j)].cumsum() for j in range(len(bins)))
    return np.array([rng.permutation(np.searchsorted(cdf, places)) for cdf in cdfs], np.uint8)


class Predictor:
    """The Shapley values of a regression's predictor, averaged over the draws of each form."""

    def __init__(self, regression: Regression, bins: Bins) -> None:
        self.regression = regression
        self.forms, form_of, counts = np.unique(
            regression.forms, return_inverse=True, return_counts=True
        )
        self.chances, self.covariates = counts / counts.sum(), len(bins)
        pattern, draw = np.divmod(regression.terms[:, 0].astype(int), len(regression.forms))
        lines = form_of[draw] * len(regression.loadings) + pattern
        terms, same = np.unique(
            np.column_stack([lines, regression.terms[:, 1:]]), axis=0, return_inverse=True
        )
        means = np.bincount(same, regression.coefficients / counts[form_of[draw]])
        self._expand(terms, means, bins)

    def _expand(self, terms: Ints, coefficients: Floats, bins: Bins) -> None:
        """Rewrite the terms as constants, and products of centred factors by line and covariate."""
        fitted = self.regression
        numbers: dict[tuple[int, ...], int] = {}
        tables: list[Floats] = [np.ones(1)]
        means, owners = [1.0], [0]
        self.constants = np.zeros((len(self.forms), len(fitted.loadings), 1, 1))
        products: dict[tuple[int, ...], float] = defaultdict(float)
        for (line, *factors), beta in zip(terms.tolist(), coefficients.tolist(), strict=True):
            merged = []
            # Factors of one covariate are not independent, so their product counts as one.
            for j in {fitted.covariate[f] for f in factors if f}:
                group = tuple(f for f in factors if f and fitted.covariate[f] == j)
                if group not in numbers:
                    numbers[group], table = len(tables), prod(map(fitted.table, group))
                    means.append(float(table @ bins.share[bins.of(j)]))
                    tables.append(np.subtract(table, means[-1]))
                    owners.append(int(j))
                merged.append(numbers[group])
            self.constants.flat[line] += beta * prod(means[f] for f in merged)
            for count in range(1, len(merged) + 1):
                for chosen in combinations(sorted(merged), count):
                    share = beta * prod(means[f] for f in merged if f not in chosen) / count
                    for f in chosen:
                        products[line * len(bins) + owners[f], *(*chosen, 0, 0)[:3]] += share
        self.arrays = (
            np.concatenate(tables, dtype=np.float32),
            np.cumsum([0, *map(len, tables)]),
            np.array(owners),
            np.array(list(products), np.uint32).reshape(-1, 4),
            np.array(list(products.values()), np.float32),
        )

    def values(self, located: Located, arms: Arms) -> Floats:
        """With axes (form, inside the link or outside it, arm, covariate, row)."""
        from causaldecide.learners.anchor import loops

        sums = np.zeros((*self.constants.shape[:2], self.covariates, located.shape[1]))
        loops.add_terms(located, *self.arrays, sums.reshape(-1, located.shape[1]))
        return self.by_arm(sums, arms)

    def by_arm(self, sums: Floats, arms: Arms) -> Floats:
        """From axes (form, pattern, covariate, row) to those of `values`."""
        by_form = []
        for form, by_pattern in zip(self.forms, sums, strict=True):
            effect = np.tensordot(self.regression.loadings[1:, arms].T, by_pattern[1:], 1)
            inside = (form != LINEAR) * by_pattern[0] + (form == LINKED) * effect
            by_form.append((inside, by_pattern[0] + effect - inside))
        return np.array(by_form)


class Shapley:
    """Shapley values of the arms' means: ``mean``, times the log-linear ``size`` if given."""

    def __init__(
        self, bins: Bins, mean: Regression, size: Regression | None, smearing: Floats | None
    ) -> None:
        self.link, self.mean, self.rows = mean.link, Predictor(mean, bins), synthetic_rows(bins)
        self.size, self.smearing = Predictor(size, bins) if size else None, smearing
        values, logs = self.mean.values(self.rows, ALL_ARMS), self._log_sizes(self.rows, ALL_ARMS)
        self.variances, self.covariances, self.log_variances = (
            product.mean(axis=-1, keepdims=True) for product in (values**2, values * logs, logs**2)
        )

    def _log_sizes(self, located: Located, arms: Arms) -> Floats:
        if self.size is None:
            return np.zeros((1, 1, 1))
        link = self.size.regression.link
        return link.slope / link.centre * self.size.values(located, arms)[0, 0]

    def values(self, located: Located, arms: Arms) -> Floats:
        """With axes (arm, covariate, row)."""
        parts, per_row = [], self.variances[0, 0, arms].size
        for rows in batches(located.shape[1], max(5000 // per_row, 1)):
            means = self._expected(np.ascontiguousarray(located[:, rows]), arms)
            parts.append(np.tensordot(_KNOWN_WEIGHTS, means[:, 0] - means[:, 1], 1))
        return np.concatenate(parts, axis=2)

    def _expected(self, located: Located, arms: Arms) -> Floats:
        """The mean, with axes (share known, this covariate known or not, arm, covariate, row)."""
        link, logs, total = self.link, self._log_sizes(located, arms), np.zeros(())
        constants = self.mean.by_arm(self.mean.constants, arms)
        for form, values in enumerate(self.mean.values(located, arms)):
            inside, outside = map(_mean, constants[form], values, strict=False)
            if self.size is not None:
                # Weighting by a lognormal size moves a normal variable by their covariance.
                inside += _covariance(values[0], logs, self.covariances[form, 0, arms])
                outside += _covariance(values[1], logs, self.covariances[form, 1, arms])
            sd = np.sqrt(_covariance(values[0], values[0], self.variances[form, 0, arms]).clip(0))
            scaled = outside + sum(weight * link.curve(inside + z * sd) for z, weight in _NORMAL)
            total = total + self.mean.chances[form] * (link.centre + link.slope * scaled)
        if self.size is None or self.smearing is None:
            return total
        link = self.size.regression.link
        constant = link.slope / link.centre * self.size.by_arm(self.size.constants, arms)[0, 0]
        log_size = _mean(constant, logs) + _covariance(logs, logs, self.log_variances[arms]) / 2
        return (
            total * link.centre * np.exp(log_size) * self.smearing[arms].mean(axis=1)[:, None, None]
        )


def _mean(constant: Floats, values: Floats) -> Floats:
    """Of a predictor over random sets of known covariates. The axes are those of `_expected`."""
    others = constant + _KNOWN * (values.sum(axis=1, keepdims=True) - values)
    return np.stack([others + values, others], axis=1)


def _covariance(first: Floats, second: Floats, unknown: Floats) -> Floats:
    """Of two predictors, as in `_mean`. ``unknown`` is what each covariate adds if not known."""
    by_covariate = (1 - _KNOWN) * (unknown + _KNOWN * first * second)
    others = by_covariate.sum(axis=2, keepdims=True) - by_covariate
    return np.stack([others, others + unknown], axis=1)
