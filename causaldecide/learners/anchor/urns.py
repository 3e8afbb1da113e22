"""The prior of one more term given the others, compiled. `Prior` describes the urns."""

import numpy as np
from numpy.random import Generator

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.columns import helper
from causaldecide.learners.anchor.prior import Prior
from causaldecide.learners.anchor.state import MAX_FACTORS, NONE, Counts


@helper
def total(values: Floats) -> float:
    """The sum. This compiles much faster than NumPy's."""
    running = 0.0
    for value in values:
        running += value
    return running


@helper
def pick(weights: Floats, uniform: float) -> int:
    left = uniform * total(weights)
    for k in range(len(weights)):
        left -= weights[k]
        if left < 0:
            return k
    return 0


@helper
def count(dictionary: Dictionary, counts: Counts, factors: Ints, change: float) -> None:
    for f in factors:
        if f != NONE:
            counts.factor[f] += change
            counts.covariate[dictionary.covariate[f]] += change


@helper
def pattern_weights(prior: Prior, counts: Counts) -> Floats:
    """The prior odds of one more term with each arm pattern, times the number of empty slots."""
    weights, effects = np.empty(len(counts.pattern)), total(counts.pattern[1:])
    weights[0] = prior.decay * (counts.pattern[0] + prior.shape[0])
    for g in range(1, len(weights)):
        balls = counts.pattern[g] + prior.new_pattern * prior.patterns[g]
        weights[g] = (
            prior.decay * (effects + prior.shape[1]) * balls / (effects + prior.new_pattern)
        )
    return weights


@helper
def covariate_chances(prior: Prior, counts: Counts) -> Floats:
    chances, balls = np.empty(len(counts.covariate)), total(counts.covariate) + prior.new_covariate
    for j in range(len(chances)):
        chances[j] = (counts.covariate[j] + prior.new_covariate / len(chances)) / balls
    return chances


@helper
def factor_chances(dictionary: Dictionary, prior: Prior, counts: Counts, j: int) -> Floats:
    first, balls = dictionary.first[j], counts.covariate[j] + prior.new_factor
    chances = np.empty(dictionary.first[j + 1] - first)
    for s in range(len(chances)):
        fresh = prior.new_factor * dictionary.prior[first + s]
        chances[s] = (counts.factor[first + s] + fresh) / balls
    return chances


@helper
def term_chance(
    dictionary: Dictionary, prior: Prior, counts: Counts, by_covariate: Floats, factors: Ints
) -> float:
    """Of these factors in any order, leaving aside that each one changes the urns for the next."""
    chance, degree = 1.0, 0
    for f in factors:
        if f != NONE:
            j, degree = dictionary.covariate[f], degree + 1
            balls = counts.factor[f] + prior.new_factor * dictionary.prior[f]
            chance *= degree * by_covariate[j] * balls / (counts.covariate[j] + prior.new_factor)
    return chance * prior.degree[degree]


@helper
def draw_kept(
    dictionary: Dictionary, prior: Prior, counts: Counts, kept: Ints, rng: Generator
) -> None:
    """Draw a term's factors, less those of one place, into ``kept``, and count them."""
    degree = pick(prior.degree, rng.random())
    for k in range(degree - (rng.random() * MAX_FACTORS < degree)):
        j = pick(covariate_chances(prior, counts), rng.random())
        chances = factor_chances(dictionary, prior, counts, j)
        kept[k] = dictionary.first[j] + pick(chances, rng.random())
        count(dictionary, counts, kept[k : k + 1], 1.0)


@helper
def chance_of_no_factor(prior: Prior, kept: Ints) -> float:
    """That the last place is empty, given the other two."""
    degree = (kept[0] != NONE) + (kept[1] != NONE)
    without = prior.degree[degree] * (MAX_FACTORS - degree)
    return without / (without + prior.degree[degree + 1] * (degree + 1))
