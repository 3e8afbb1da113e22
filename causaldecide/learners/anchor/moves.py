"""The compiled Metropolis-Hastings moves that choose the terms, with coefficients integrated out.

The main move keeps a slot's arm pattern and all but one of its places for factors. It then proposes
what to put in the open place, or to empty the slot. An empty slot draws what it keeps from the
prior. The exact Bayes factor accepts or rejects the proposal.
"""

from math import log

import numpy as np
from numpy.random import Generator

from causaldecide.core.arrays import Ints
from causaldecide.learners.anchor import columns, proposals, urns
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.columns import compiled, helper
from causaldecide.learners.anchor.prior import Prior
from causaldecide.learners.anchor.proposals import EMPTY
from causaldecide.learners.anchor.state import MAX_FACTORS, NONE, Counts, Design, Terms


@compiled
def sweep(
    dictionary: Dictionary,
    prior: Prior,
    counts: Counts,
    design: Design,
    terms: Terms,
    fixed: int,
    slots: int,
    rng: Generator,
) -> None:
    """Give each slot from ``fixed`` to ``slots`` the main move, and then each term a local one.

    A local move offers another arm pattern, or a neighbour of one factor.
    """
    residual, stale = np.empty(len(design.response), np.float32), True
    factors = np.empty(MAX_FACTORS, np.int64)
    for turn in range(2 * (slots - fixed)):
        slot, local = fixed + turn % (slots - fixed), turn >= slots - fixed
        active, pattern, current = terms.active[slot], terms.pattern[slot], EMPTY
        if local and not active:
            continue
        factors[0] = factors[1] = factors[2] = NONE
        if active:
            columns.remove(terms, slot, slots)
            counts.pattern[pattern] -= 1
            current = _open_place(terms.factors[slot], factors, local, rng)
            urns.count(dictionary, counts, terms.factors[slot], -1.0)
            urns.count(dictionary, counts, factors, 1.0)
        else:
            urns.draw_kept(dictionary, prior, counts, factors, rng)
        weights = urns.pattern_weights(prior, counts)
        if not active or (local and rng.random() < 0.5):
            pattern = urns.pick(weights, rng.random())

        chosen, log_ratio = current, 0.0
        if not local:
            if active or stale:
                columns.residuals(design, terms, slots, residual)
            odds = urns.total(weights) / (slots - fixed - urns.total(counts.pattern))
            variance = _variance(terms, slot, pattern)
            chosen, log_ratio = proposals.propose(
                dictionary, prior, counts, design, pattern, factors, current, residual, variance,
                odds, rng,
            )  # fmt: skip
        elif pattern == terms.pattern[slot]:
            chosen, log_ratio = proposals.nudge(dictionary, prior, counts, current, rng)
        urns.count(dictionary, counts, factors, -1.0)

        factors[2], threshold = chosen, log(rng.random()) - log_ratio
        new = chosen != current or (active and pattern != terms.pattern[slot])
        accepted = new and _accept(
            dictionary, design, terms, slot, slots, active, factors, pattern, threshold
        )
        if active and not accepted:
            variance = _variance(terms, slot, terms.pattern[slot])
            columns.add(terms, slot, terms.gram[slot][:slots], terms.score[slot], variance)
        if terms.active[slot]:
            counts.pattern[terms.pattern[slot]] += 1
            urns.count(dictionary, counts, terms.factors[slot], 1.0)
        stale = active or accepted


@helper
def _variance(terms: Terms, slot: int, pattern: int) -> float:
    return terms.spread[slot] * terms.part_variance[int(pattern > 0)]


@helper
def _open_place(factors: Ints, kept: Ints, filled: bool, rng: Generator) -> int:
    """Choose a place, one that is ``filled`` if asked. Keep the others, and return its factor."""
    place, count = int(rng.random() * MAX_FACTORS), 0
    while filled and factors[place] == NONE:
        place = int(rng.random() * MAX_FACTORS)
    for k in range(MAX_FACTORS):
        if k != place and factors[k] != NONE:
            kept[count] = factors[k]
            count += 1
    return factors[place]


@helper
def _accept(
    dictionary: Dictionary,
    design: Design,
    terms: Terms,
    slot: int,
    slots: int,
    had_term: bool,
    factors: Ints,
    pattern: int,
    threshold: float,
) -> bool:
    """Accept a proposal if its log Bayes factor beats the slot's old term's by ``threshold``."""
    if had_term:
        old = _variance(terms, slot, terms.pattern[slot])
        threshold += columns.log_bayes_factor(
            terms, slot, terms.gram[slot][:slots], terms.score[slot], old
        )
    if factors[2] == EMPTY:
        return threshold < 0
    column, inner = np.empty(len(design.response), np.float32), np.empty(slots)
    bound = columns.multiply(dictionary, design.located, factors, column)
    centre, scale = columns.standardise(column, bound, design.multiplier[pattern])
    score = columns.cross(design, terms, column, pattern, slot, inner)
    variance = _variance(terms, slot, pattern)
    if not columns.log_bayes_factor(terms, slot, inner, score, variance) > threshold:
        return False
    columns.add(terms, slot, inner, score, variance)
    terms.pattern[slot], terms.centre[slot], terms.scale[slot] = pattern, centre, scale
    for k in range(MAX_FACTORS):
        terms.factors[slot, k] = factors[k]
    for i in range(len(column)):
        terms.columns[slot, i] = column[i]
    return True
