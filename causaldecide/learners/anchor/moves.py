"""The compiled Metropolis-Hastings moves that choose the terms, with coefficients integrated out.

The main move keeps a slot's arm pattern and all but one of its factors. It then weighs every factor
of a few covariates for the open place, against leaving the place or the whole slot empty. An empty
slot draws what it keeps from the prior. Sums by bin give all those weights at once, but ignore
overlap with the other terms, so the exact Bayes factor accepts or rejects the choice.
"""

from math import exp, log, sqrt
from typing import Any

import numpy as np

from causaldecide.learners.anchor import columns
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.columns import VARIANCE_FLOOR, compiled
from causaldecide.learners.anchor.prior import Prior
from causaldecide.learners.anchor.state import MAX_FACTORS, NONE, Counts, Design, Terms

_MOST_FACTORS = 512
_EMPTY = -2


@compiled
def _pick(weights: Any, uniform: float) -> int:
    left = 0.0
    for weight in weights:
        left += weight
    left *= uniform
    for k in range(len(weights)):
        left -= weights[k]
        if left < 0:
            return k
    return 0


@compiled
def _count(dictionary: Dictionary, counts: Counts, factors: Any, change: int) -> None:
    for f in factors:
        if f != NONE:
            counts.factor[f] += change
            counts.covariate[dictionary.covariate[f]] += change


@compiled
def _pattern_weights(prior: Prior, counts: Counts) -> tuple[Any, float]:
    """The prior odds of one more term with each pattern, and their sum."""
    weights, effects, total = np.empty(len(counts.pattern)), 0.0, 0.0
    for g in range(1, len(weights)):
        effects += counts.pattern[g]
    for g in range(len(weights)):
        share = (counts.pattern[g] + prior.new_pattern * prior.patterns[g]) / (
            effects + prior.new_pattern
        )
        weights[g] = prior.decay[1] * (effects + prior.shape[1]) * share
        if g == 0:
            weights[g] = prior.decay[0] * (counts.pattern[0] + prior.shape[0])
        total += weights[g]
    return weights, total


@compiled
def _covariate_chances(prior: Prior, counts: Counts) -> Any:
    chances, total = np.empty(len(counts.covariate)), prior.new_covariate
    for count in counts.covariate:
        total += count
    for j in range(len(chances)):
        chances[j] = (counts.covariate[j] + prior.new_covariate / len(chances)) / total
    return chances


@compiled
def _factor_chances(dictionary: Dictionary, prior: Prior, counts: Counts, j: int) -> Any:
    first, total = dictionary.first[j], counts.covariate[j] + prior.new_factor
    chances = np.empty(dictionary.first[j + 1] - first)
    for s in range(len(chances)):
        fresh = prior.new_factor * dictionary.prior[first + s]
        chances[s] = (counts.factor[first + s] + fresh) / total
    return chances


@compiled
def _draw_kept(dictionary: Dictionary, prior: Prior, counts: Counts, kept: Any, rng: Any) -> None:
    """From the prior, a term less one of its places. Its factors are counted."""
    uniform = rng.random()
    degree = 1 + (uniform > prior.degree[1]) + (uniform > prior.degree[1] + prior.degree[2])
    for k in range(degree - (rng.random() * MAX_FACTORS < degree)):
        j = _pick(_covariate_chances(prior, counts), rng.random())
        kept[k] = dictionary.first[j] + _pick(
            _factor_chances(dictionary, prior, counts, j), rng.random()
        )
        _count(dictionary, counts, kept[k : k + 1], 1)


@compiled
def _rough(score: float, information: float, variance: float, total: float) -> tuple[float, float]:
    """A Bayes factor as ``exp(first) * second``, from a centred product's sums.

    ``total`` is the information that a constant would have.
    """
    variance /= information / total + VARIANCE_FLOOR
    shrunk = 1 / (1 + information * variance)
    return score * score * variance * shrunk / 2, sqrt(shrunk)


@compiled
def scan(
    dictionary: Dictionary, j: int, bins: Any, weighted: Any, sums: Any, variance: float, out: Any
) -> None:
    """Rough Bayes factors, as in `_rough`, for a product times each factor of covariate ``j``.

    ``weighted`` has each row's score and information for the product, and ``sums`` comes from
    `weigh_rows`. A complex number carries the pair, so that both are added in one step.
    """
    # Four tallies take turns, so that rows in the same bin need not wait for each other.
    by_bin, whole = np.zeros((256, 4), np.complex64), len(bins) // 4
    for i in range(whole):
        for k in range(4):
            by_bin[bins[4 * i + k], k] += weighted[4 * i + k]
    for i in range(4 * whole, len(bins)):
        by_bin[bins[i], 0] += weighted[i]
    count = dictionary.first[j + 1] - dictionary.first[j]
    moments = np.zeros((3, count), np.float32)
    scores, firsts, seconds = moments[0], moments[1], moments[2]
    for b in range((dictionary.start[j + 1] - dictionary.start[j]) // count):
        values = dictionary.values[dictionary.start[j] + b * count :]
        both = by_bin[b, 0] + by_bin[b, 1] + by_bin[b, 2] + by_bin[b, 3]
        score, information = both.real, both.imag
        for s in range(count):
            scores[s] += score * values[s]
            firsts[s] += information * values[s]
            seconds[s] += information * values[s] * values[s]
    for s in range(count):
        centre = firsts[s] * sums[3] / (sums[4] * sums[1])
        spread = max(seconds[s] - centre * centre * sums[1], 0.0)
        out[0, s], out[1, s] = _rough(scores[s] - centre * sums[0], spread, variance, sums[1])


@compiled
def weigh_rows(product: Any, multiplier: Any, residual: Any, weighted: Any) -> Any:
    """Fill ``weighted``. Returns the score and information of a constant, then the product's score,
    its inner product with the constant, and its information."""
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


@compiled
def _propose(
    dictionary: Dictionary,
    prior: Prior,
    counts: Counts,
    design: Design,
    pattern: int,
    kept: Any,
    current: int,
    residual: Any,
    variance: float,
    odds: float,
    rng: Any,
) -> tuple[int, float]:
    """A factor for the open place, `NONE` or `_EMPTY`, and the log of how much likelier the rough
    Bayes factors make it than the ``current`` one. ``odds`` are the prior's against `_EMPTY`."""
    low, high = design.rows[pattern, 0], design.rows[pattern, 1]
    product, weighted = np.empty(len(residual), np.float32), np.empty(high - low, np.complex64)
    columns.multiply(dictionary, design.bins, kept, product)
    multiplier = design.multiplier[pattern, low:high]
    sums = weigh_rows(product[low:high], multiplier, residual[low:high], weighted)

    degree = (kept[0] != NONE) + (kept[1] != NONE)
    closed = prior.degree[degree] * (MAX_FACTORS - degree)
    closed /= closed + prior.degree[degree + 1] * (degree + 1)
    room = prior.tried * _MOST_FACTORS + 2
    rough, weights, options = np.empty((2, room)), np.empty(room), np.empty(room, np.int64)
    rough[0, 0], rough[1, 0], weights[0], options[0] = 0.0, 1.0, 1 / odds, _EMPTY
    centre = sums[3] / sums[1]
    spread = max(sums[4] - centre * sums[3], 0.0)
    rough[0, 1], rough[1, 1] = _rough(sums[2] - centre * sums[0], spread, variance, sums[1])
    weights[1], options[1], used, now = closed, NONE, 2, current - _EMPTY

    # The covariates are a sample, weighted to stand for all, that includes the current one.
    chances, tried = _covariate_chances(prior, counts), np.empty(len(design.promise))
    for j in range(len(tried)):
        tried[j] = (chances[j] + design.promise[j]) / 2
    found = np.empty((2, _MOST_FACTORS))
    for k in range(prior.tried):
        j = _pick(tried, rng.random())
        if k == 0 and current >= 0:
            j = dictionary.covariate[current]
            now = used + current - dictionary.first[j]
        scan(dictionary, j, design.bins[j, low:high], weighted, sums, variance, found)
        own = _factor_chances(dictionary, prior, counts, j)
        for s in range(len(own)):
            rough[0, used], rough[1, used] = found[0, s], found[1, s]
            weights[used] = (1 - closed) * own[s] * chances[j] / (tried[j] * prior.tried)
            options[used] = dictionary.first[j] + s
            used += 1

    top = 0.0
    for k in range(used):
        top = max(top, rough[0, k])
    for k in range(used):
        weights[k] *= exp(max(rough[0, k] - top, -600.0)) * rough[1, k]
    k = _pick(weights[:used], rng.random())
    return options[k], rough[0, k] - rough[0, now] + log(rough[1, k] / rough[1, now])


@compiled
def _nudge(dictionary: Dictionary, prior: Prior, counts: Counts, f: int, rng: Any) -> Any:
    """A neighbour in the dictionary, such as a step one bin along, and the log prior ratio."""
    j = dictionary.covariate[f]
    own, s = _factor_chances(dictionary, prior, counts, j), f - dictionary.first[j]
    step = (1 + int(3 * rng.random() ** 2)) * (1 if rng.random() < 0.5 else -1)
    if not 0 <= s + step < len(own):
        return f, 0.0
    return f + step, log(own[s + step] / own[s])


@compiled
def sweep(
    dictionary: Dictionary,
    prior: Prior,
    counts: Counts,
    design: Design,
    terms: Terms,
    fixed: int,
    size: int,
    local: bool,
    rng: Any,
) -> None:
    """Update each slot from ``fixed`` to ``size`` by the main move.

    If ``local``, instead offer each term another arm pattern or a neighbouring factor.
    """
    rows = len(design.response)
    residual, column = np.empty(rows, np.float32), np.empty(rows, np.float32)
    factors, inner, stale = np.empty(MAX_FACTORS, np.int64), np.empty(size), True
    for slot in range(fixed, size):
        active, pattern, current = terms.active[slot], terms.pattern[slot], _EMPTY
        if local and not active:
            continue
        factors[0] = factors[1] = factors[2] = NONE
        old_inner, old_score = terms.gram[slot, :size], terms.score[slot]
        old_variance = terms.spread[slot] * terms.part_variance[min(pattern, 1)]
        if active:
            columns.remove(terms, slot, size)
            counts.pattern[pattern] -= 1
            current = _open_place(terms.factors[slot], factors, local, rng)
            _count(dictionary, counts, terms.factors[slot], -1)
            _count(dictionary, counts, factors, 1)
        patterns, total = _pattern_weights(prior, counts)
        if not active:
            _draw_kept(dictionary, prior, counts, factors, rng)
        if not active or (local and rng.random() < 0.5):
            pattern = _pick(patterns, rng.random())
        variance = terms.spread[slot] * terms.part_variance[min(pattern, 1)]

        chosen, log_ratio = current, 0.0
        if not local:
            if active or stale:
                columns.residuals(design, terms, size, residual)
            free = size - fixed
            for count in counts.pattern:
                free -= count
            chosen, favour = _propose(
                dictionary, prior, counts, design, pattern, factors, current, residual, variance,
                total / free, rng,
            )  # fmt: skip
            log_ratio, stale = -favour, active
        elif pattern == terms.pattern[slot]:
            chosen, log_ratio = _nudge(dictionary, prior, counts, current, rng)
        _count(dictionary, counts, factors, -1)

        accepted, score, centre, scale = False, 0.0, 0.0, 1.0
        if chosen != current or (active and pattern != terms.pattern[slot]):
            if chosen != _EMPTY:
                factors[2] = chosen
                reach = columns.multiply(dictionary, design.bins, factors, column)
                centre, scale = columns.standardise(column, reach, design.multiplier[pattern])
                score = columns.cross(design, terms, column, pattern, slot, inner)
                log_ratio += columns.log_bayes_factor(terms, slot, inner, score, variance)
            if active:
                log_ratio -= columns.log_bayes_factor(
                    terms, slot, old_inner, old_score, old_variance
                )
            accepted = log(rng.random()) < log_ratio
        if accepted and chosen != _EMPTY:
            columns.add(terms, slot, inner, score, variance)
            terms.pattern[slot], terms.centre[slot], terms.scale[slot] = pattern, centre, scale
            for k in range(MAX_FACTORS):
                terms.factors[slot, k] = factors[k]
            for i in range(rows):
                terms.columns[slot, i] = column[i]
            stale = True
        elif active and not accepted:
            columns.add(terms, slot, old_inner, old_score, old_variance)
        if terms.active[slot]:
            counts.pattern[terms.pattern[slot]] += 1
            _count(dictionary, counts, terms.factors[slot], 1)


@compiled
def _open_place(factors: Any, kept: Any, filled: bool, rng: Any) -> int:
    """Choose a place, one that is ``filled`` if asked. Keep the others, and return its factor."""
    place, count = int(rng.random() * MAX_FACTORS), 0
    while filled and factors[place] == NONE:
        place = int(rng.random() * MAX_FACTORS)
    for k in range(MAX_FACTORS):
        if k != place and factors[k] != NONE:
            kept[count] = factors[k]
            count += 1
    return factors[place]


@compiled
def screen(dictionary: Dictionary, design: Design, pattern: int, residual: Any) -> Any:
    """Each covariate's rough Bayes factor for one more term of its own."""
    rows, evidence = len(residual), np.zeros(len(design.bins))
    weighted, found = np.empty(rows, np.complex64), np.empty((2, _MOST_FACTORS))
    sums = weigh_rows(np.ones(rows, np.float32), design.multiplier[pattern], residual, weighted)
    for j in range(len(evidence)):
        scan(dictionary, j, design.bins[j], weighted, sums, 0.04, found)
        first = dictionary.first[j]
        for s in range(dictionary.first[j + 1] - first):
            evidence[j] += dictionary.prior[first + s] * exp(min(found[0, s], 50.0)) * found[1, s]
    return evidence
