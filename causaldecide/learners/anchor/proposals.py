"""Compiled proposals for a term's open place, from rough Bayes factors.

Sums by bin give the evidence for every factor of a covariate at once. It is rough because it
ignores how far a new term overlaps with the others.
"""

from math import exp, log, sqrt

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor import columns, urns
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.columns import VARIANCE_FLOOR, compiled, helper
from causaldecide.learners.anchor.prior import Prior
from causaldecide.learners.anchor.state import NONE, Counts, Design, Located, Reals

# The choice to have no term in the slot at all.
EMPTY = -2
# Any number of covariates gives the same posterior; more make a proposal better, and slower.
_COVARIATES_TRIED = 4
# Room for one covariate's factors: two for each of at most 256 bins, and the curves.
_MOST_FACTORS = 640
# A row's score and information, as one complex number so that both are added in one step.
Pairs = NDArray[np.complex64]


@helper
def _rough(score: float, information: float, variance: float, total: float) -> tuple[float, float]:
    """A Bayes factor as ``exp(first) * second``, from a centred product's sums.

    ``total`` is the information that a constant would have.
    """
    variance /= information / total + VARIANCE_FLOOR
    shrunk = 1 / (1 + information * variance)
    return score * score * variance * shrunk / 2, sqrt(shrunk)


@helper
def _weigh_rows(product: Reals, multiplier: Reals, residual: Reals, weighted: Pairs) -> Floats:
    """Fill ``weighted`` with each row's score and information for the product.

    Returns a constant's score and information, and then the product's score, its inner product
    with the constant, and its information.
    """
    a = b = c = d = e = np.float32(0)
    pairs = weighted.view(np.float32)
    for i in range(len(product)):
        value = product[i] * multiplier[i]
        pairs[2 * i], pairs[2 * i + 1] = value * residual[i], value * value
        a += multiplier[i] * residual[i]
        b += multiplier[i] * multiplier[i]
        c += value * residual[i]
        d += value * multiplier[i]
        e += value * value
    sums = np.empty(5)
    sums[0], sums[1], sums[2], sums[3], sums[4] = a, b + 1e-9, c, d, e + 1e-9
    return sums


@helper
def _scan(
    dictionary: Dictionary,
    j: int,
    bins: Located,
    weighted: Pairs,
    sums: Floats,
    variance: float,
    powers: Floats,
    roots: Floats,
) -> None:
    """Rough Bayes factors, as in `_rough`, for a product times each factor of covariate ``j``.

    ``weighted`` has each row's score and information for the product, and ``sums`` comes from
    `_weigh_rows`.
    """
    # Four tallies take turns, so that rows in the same bin need not wait for each other.
    by_bin, whole = np.empty(4 * 256, np.complex64), len(bins) // 4
    for b in range(len(by_bin)):
        by_bin[b] = 0
    for i in range(whole):
        for k in range(4):
            by_bin[4 * bins[4 * i + k] + k] += weighted[4 * i + k]
    for i in range(4 * whole, len(bins)):
        by_bin[4 * bins[i]] += weighted[i]
    count = dictionary.first[j + 1] - dictionary.first[j]
    scores, firsts = np.empty(count, np.float32), np.empty(count, np.float32)
    seconds = np.empty(count, np.float32)
    for s in range(count):
        scores[s] = firsts[s] = seconds[s] = 0
    for b in range((dictionary.start[j + 1] - dictionary.start[j]) // count):
        values = dictionary.values[dictionary.start[j] + b * count :]
        both = by_bin[4 * b] + by_bin[4 * b + 1] + by_bin[4 * b + 2] + by_bin[4 * b + 3]
        score, information = both.real, both.imag
        for s in range(count):
            scores[s] += score * values[s]
            firsts[s] += information * values[s]
            seconds[s] += information * values[s] * values[s]
    for s in range(count):
        centre = firsts[s] * sums[3] / (sums[4] * sums[1])
        spread = max(seconds[s] - centre * centre * sums[1], 0.0)
        powers[s], roots[s] = _rough(scores[s] - centre * sums[0], spread, variance, sums[1])


@helper
def propose(
    dictionary: Dictionary,
    prior: Prior,
    counts: Counts,
    design: Design,
    pattern: int,
    kept: Ints,
    current: int,
    residual: Reals,
    variance: float,
    odds: float,
    rng: Generator,
) -> tuple[int, float]:
    """Draw a factor, `NONE` or `EMPTY` in proportion to its prior times its rough Bayes factor.

    Also returns the log of the ``current`` choice's rough factor over the new one's. ``odds`` are
    the prior's against `EMPTY`.
    """
    low, high = design.rows[pattern, 0], design.rows[pattern, 1]
    product, weighted = np.empty(len(residual), np.float32), np.empty(high - low, np.complex64)
    columns.multiply(dictionary, design.located, kept, product)
    multiplier = design.multiplier[pattern][low:high]
    sums = _weigh_rows(product[low:high], multiplier, residual[low:high], weighted)

    room, unfilled = _COVARIATES_TRIED * _MOST_FACTORS + 2, urns.chance_of_no_factor(prior, kept)
    powers, roots, weights = np.empty(room), np.empty(room), np.empty(room)
    options, used, now = np.empty(room), 2, current - EMPTY
    powers[0], roots[0], weights[0], options[0] = 0.0, 1.0, 1 / odds, EMPTY
    centre = sums[3] / sums[1]
    spread = max(sums[4] - centre * sums[3], 0.0)
    powers[1], roots[1] = _rough(sums[2] - centre * sums[0], spread, variance, sums[1])
    weights[1], options[1] = unfilled, NONE

    # The covariates are a sample that includes the current one, weighted to stand for all.
    chances, tried = urns.covariate_chances(prior, counts), np.empty(len(design.proposal))
    for j in range(len(tried)):
        tried[j] = (chances[j] + design.proposal[j]) / 2
    for k in range(_COVARIATES_TRIED):
        j = urns.pick(tried, rng.random())
        if k == 0 and current >= 0:
            j = dictionary.covariate[current]
            now = used + current - dictionary.first[j]
        bins = design.located[j][low:high]
        _scan(dictionary, j, bins, weighted, sums, variance, powers[used:], roots[used:])
        within = urns.factor_chances(dictionary, prior, counts, j)
        for s in range(len(within)):
            weights[used] = (1 - unfilled) * within[s] * chances[j] / (tried[j] * _COVARIATES_TRIED)
            options[used] = dictionary.first[j] + s
            used += 1

    top = 0.0
    for k in range(used):
        top = max(top, powers[k])
    for k in range(used):
        weights[k] *= exp(max(powers[k] - top, -600.0)) * roots[k]
    k = urns.pick(weights[:used], rng.random())
    return int(options[k]), powers[now] - powers[k] + log(roots[now] / roots[k])


@helper
def nudge(
    dictionary: Dictionary, prior: Prior, counts: Counts, f: int, rng: Generator
) -> tuple[int, float]:
    """A neighbour in the dictionary, such as a step one bin along, and the log prior ratio."""
    j = dictionary.covariate[f]
    chances, s = urns.factor_chances(dictionary, prior, counts, j), f - dictionary.first[j]
    step = (1 + int(3 * rng.random() * rng.random())) * (1 if rng.random() < 0.5 else -1)
    if not 0 <= s + step < len(chances):
        return f, 0.0
    return f + step, log(chances[s + step] / chances[s])


@compiled
def screen(dictionary: Dictionary, design: Design, multiplier: Reals, residual: Reals) -> Floats:
    """Each covariate's rough Bayes factor for one more term in it alone, of a middling size."""
    constant, weighted = np.empty(len(residual), np.float32), np.empty(len(residual), np.complex64)
    for i in range(len(constant)):
        constant[i] = 1
    sums = _weigh_rows(constant, multiplier, residual, weighted)
    bayes_factors = np.empty(len(design.located))
    powers, roots = np.empty(_MOST_FACTORS), np.empty(_MOST_FACTORS)
    for j in range(len(bayes_factors)):
        _scan(dictionary, j, design.located[j], weighted, sums, 0.2**2, powers, roots)
        first, bayes_factors[j] = dictionary.first[j], 0.0
        for s in range(dictionary.first[j + 1] - first):
            bayes_factors[j] += dictionary.prior[first + s] * exp(min(powers[s], 50.0)) * roots[s]
    return bayes_factors
