"""Compiled Gibbs moves among a pool of terms whose inner products are all known.

They touch no row. The sweep operator (Goodnight, 1979) keeps the active terms' posterior, and what
those leave of every other term, in one matrix. From it each Bayes factor takes a few operations.
"""

from math import exp, sqrt

import numpy as np
from numpy.random import Generator

from causaldecide.core.arrays import Floats
from causaldecide.learners.anchor import urns
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.columns import compiled, helper
from causaldecide.learners.anchor.prior import Prior
from causaldecide.learners.anchor.state import Counts, Terms

_EMPTY = -1


@compiled
def select(
    dictionary: Dictionary,
    prior: Prior,
    counts: Counts,
    terms: Terms,
    fixed: int,
    room: int,
    variances: Floats,
    stands_for: Floats,
    rng: Generator,
) -> None:
    """Redraw from the whole pool what each of ``room`` places holds: a free term, or nothing.

    ``variances`` are the coefficients' prior ones. A term's prior odds are multiplied by the
    number of terms that it ``stands_for``. ``counts`` must be those of the active terms.
    """
    size = len(variances)
    swept, held, filled = np.zeros((size + 1, size + 1)), np.full(room, _EMPTY), 0
    for t in range(size):
        for u in range(size):
            swept[t, u] = terms.gram[t, u]
        # As in `Posterior`, for single precision's error.
        swept[t, t] += 1 / variances[t] + 1e-5 * terms.gram[t, t]
        swept[t, size] = swept[size, t] = terms.score[t]
    for t in range(size):
        if terms.active[t]:
            _sweep(swept, t)
            if t >= fixed:
                held[filled], filled = t, filled + 1
    # An order that depended on which places are filled would change the posterior.
    for k in range(room):
        other = k + int(rng.random() * (room - k))
        held[k], held[other] = held[other], held[k]
    powers, weights = np.zeros(size + 1), np.zeros(size + 1)
    for old in held:
        if old != _EMPTY:
            _count(dictionary, counts, terms, old, -1.0)
        by_pattern = urns.pattern_weights(prior, counts)
        by_covariate = urns.covariate_chances(prior, counts)
        top = 0.0
        for t in range(fixed, size):
            powers[t] = weights[t] = 0
            if not terms.active[t]:
                precision, score = _without(swept, t, old)
                chance = urns.term_chance(dictionary, prior, counts, by_covariate, terms.factors[t])
                odds = stands_for[t] * by_pattern[terms.pattern[t]] * chance
                powers[t] = score * score / precision / 2
                weights[t] = odds / sqrt(precision * variances[t])
                top = max(top, powers[t])
        powers[size], weights[size] = 0, room - urns.total(counts.pattern)
        for t in range(fixed, size + 1):
            weights[t] *= exp(max(powers[t] - top, -600.0))
        new = fixed + urns.pick(weights[fixed:], rng.random())
        if new < size:
            _count(dictionary, counts, terms, new, 1.0)
        if new != old and old != _EMPTY:
            _sweep(swept, old)
        if new != old and new < size:
            _sweep(swept, new)


@helper
def _count(dictionary: Dictionary, counts: Counts, terms: Terms, t: int, change: float) -> None:
    terms.active[t] = change > 0
    counts.pattern[terms.pattern[t]] += change
    urns.count(dictionary, counts, terms.factors[t], change)


@helper
def _without(swept: Floats, t: int, old: int) -> tuple[float, float]:
    """The precision and score that the active terms leave term ``t``, once ``old`` is gone."""
    if old == _EMPTY:
        return swept[t, t], swept[-1, t]
    if old == t:
        return -1 / swept[t, t], -swept[-1, t] / swept[t, t]
    pull = swept[old, t] / swept[old, old]
    return swept[t, t] - pull * swept[old, t], swept[-1, t] - pull * swept[-1, old]


@helper
def _sweep(swept: Floats, t: int) -> None:
    """Bring a term in, or take it out again. The pivot of one that is in is negative."""
    pivot, line = swept[t, t], swept[t].copy()
    for u in range(len(line)):
        other, times = swept[u], line[u] / pivot
        for v in range(len(line)):
            other[v] -= times * line[v]
    for u in range(len(line)):
        swept[t, u] = swept[u, t] = line[u] / abs(pivot)
    swept[t, t] = -1 / pivot
