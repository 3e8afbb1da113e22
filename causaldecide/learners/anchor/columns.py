"""Compiled linear algebra: a term's column, and the posterior as one term leaves or enters."""

from functools import partial
from math import log, sqrt
from typing import Any

import numpy as np
from numba.extending import register_jitable

from causaldecide.core import compiling
from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.state import NONE, Design, Located, Reals, Terms

# Sums may be reordered, so that they use vector instructions.
_FAST = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": _FAST}
compiled: Any = partial(compiling.compiled, **_OPTIONS)
# For what only compiled code calls. It compiles faster without an entry from Python.
helper = register_jitable(**_OPTIONS)
# Added to a term's variance before scaling, so that a term for a few rows is not stretched. It is
# the variance of an indicator that holds for one row in 24.
VARIANCE_FLOOR = 0.04
# No scaled term is larger than this, even for a new row that is extreme in several covariates.
_FURTHEST = 12


@helper
def dot(a: Reals, b: Reals) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@compiled
def multiply(dictionary: Dictionary, located: Located, factors: Ints, out: Reals) -> float:
    """The product of some factors in every row. Returns the largest size it has in any bins."""
    table, bound = np.empty(256, np.float32), 1.0
    for i in range(len(out)):
        out[i] = 1
    for f in factors:
        if f != NONE:
            j = dictionary.covariate[f]
            count, row_bins = dictionary.first[j + 1] - dictionary.first[j], located[j]
            first, largest = dictionary.start[j] + f - dictionary.first[j], 0.0
            for b in range((dictionary.start[j + 1] - dictionary.start[j]) // count):
                table[b] = dictionary.values[first + b * count]
                largest = max(largest, abs(table[b]))
            bound *= largest
            for i in range(len(out)):
                out[i] *= table[row_bins[i]]
    return bound


@compiled
def standardise(product: Reals, bound: float, multiplier: Reals) -> tuple[float, float]:
    """Turn a product of factors into a column, and return its centre and scale."""
    total = np.float32(0)
    for i in range(len(product)):
        total += product[i]
    centre = np.float32(total / len(product))
    variance = max(dot(product, product) / len(product) - float(centre) ** 2, 0.0)
    scale = np.float32(1 / max(sqrt(variance + VARIANCE_FLOOR), bound / _FURTHEST))
    for i in range(len(product)):
        product[i] = (product[i] - centre) * scale * multiplier[i]
    return float(centre), float(scale)


@compiled
def residuals(design: Design, terms: Terms, slots: int, out: Reals) -> None:
    """What the posterior mean leaves of the response."""
    for i in range(len(out)):
        out[i] = design.response[i]
    for t in range(slots):
        if abs(terms.mean[t]) > 1e-6:
            low, high = design.rows[terms.pattern[t], 0], design.rows[terms.pattern[t], 1]
            left, column = out[low:high], terms.columns[t][low:high]
            mean = np.float32(terms.mean[t])
            for i in range(len(left)):
                left[i] -= mean * column[i]


@helper
def cross(
    design: Design, terms: Terms, column: Reals, pattern: int, slot: int, out: Floats
) -> float:
    """A column's inner products with the terms, and at ``slot`` with itself. Returns its score."""
    for t in range(len(out)):
        low = max(design.rows[pattern, 0], design.rows[terms.pattern[t], 0])
        high = min(design.rows[pattern, 1], design.rows[terms.pattern[t], 1])
        out[t] = dot(column[low:high], terms.columns[t][low:high]) if terms.active[t] else 0.0
    out[slot] = dot(column, column)
    return dot(column, design.response)


@helper
def _add_outer(terms: Terms, vector: Floats, to_covariance: float, to_mean: float) -> None:
    for t in range(len(vector)):
        if vector[t] != 0:
            terms.mean[t] += to_mean * vector[t]
            line, times = terms.covariance[t], to_covariance * vector[t]
            for u in range(len(vector)):
                line[u] += times * vector[u]


@helper
def remove(terms: Terms, slot: int, slots: int) -> None:
    """Condition the posterior on this coefficient being zero."""
    covariances = terms.covariance[slot, :slots].copy()
    _add_outer(terms, covariances, -1 / covariances[slot], -terms.mean[slot] / covariances[slot])
    for t in range(slots):
        terms.covariance[slot, t] = terms.covariance[t, slot] = 0
    terms.active[slot], terms.mean[slot] = False, 0


@helper
def _partial(terms: Terms, slot: int, inner: Floats, score: float) -> tuple[Floats, float, float]:
    """A column's regression on the terms, and the information and score that they leave it."""
    slopes, information = np.empty(len(inner)), inner[slot]
    for t in range(len(inner)):
        total, line = 0.0, terms.covariance[t]
        if terms.active[t]:
            for u in range(len(inner)):
                total += line[u] * inner[u]
        slopes[t] = total
        information -= total * inner[t]
        score -= terms.mean[t] * inner[t]
    return slopes, information, score


@helper
def log_bayes_factor(
    terms: Terms, slot: int, inner: Floats, score: float, variance: float
) -> float:
    """For adding a column whose coefficient has this prior variance."""
    _, information, left = _partial(terms, slot, inner, score)
    precision = max(information, 0.0) + 1 / variance
    if precision < 1e-4 * inner[slot]:
        # Single precision cannot tell this column from a sum of the others.
        return -1e30
    return (left * left / precision - log(precision * variance)) / 2


@helper
def add(terms: Terms, slot: int, inner: Floats, score: float, variance: float) -> None:
    slopes, information, left = _partial(terms, slot, inner, score)
    precision = max(information, 0.0) + 1 / variance
    slopes[slot] = -1
    _add_outer(terms, slopes, 1 / precision, -left / precision)
    for t in range(len(inner)):
        terms.gram[slot, t] = terms.gram[t, slot] = inner[t]
    terms.active[slot], terms.score[slot] = True, score


@compiled
def switch_lines(
    terms: Terms,
    slots: int,
    first: int,
    variances: Floats,
    off: float,
    on: float,
    beta: tuple[float, float],
    noise: Floats,
) -> None:
    """Draw which of a group's lines are on, given logistic ``noise`` for each."""
    others_on = 0
    for slot in range(first, first + len(noise)):
        others_on += variances[slot] > off
    for slot in range(first, first + len(noise)):
        was_on = variances[slot] > off
        others_on -= was_on
        new = off if was_on else on
        change = 1 / new - 1 / variances[slot]
        stretch = max(1 + change * terms.covariance[slot, slot], 1e-12)
        log_ratio = (
            -(log(stretch * new / variances[slot]) + change * terms.mean[slot] ** 2 / stretch) / 2
        )
        odds = log((others_on + beta[0]) / (len(noise) - 1 - others_on + beta[1]))
        if log_ratio + (-odds if was_on else odds) > noise[slot - first]:
            covariances = terms.covariance[slot, :slots].copy()
            _add_outer(terms, covariances, -change / stretch, -change * terms.mean[slot] / stretch)
            variances[slot] = new
        others_on += variances[slot] > off
