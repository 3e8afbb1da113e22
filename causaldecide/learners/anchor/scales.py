"""The terms that are in every draw, and the draws of all the priors' variances."""

from typing import NamedTuple

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor import columns, prior
from causaldecide.learners.anchor.basis import Dictionary
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.state import NONE, Terms

# A step costs the square of the number of terms, so lines that are always there are rationed.
_MOST_FIXED, _MOST_LEVELS = 100, 12


class Group(NamedTuple):
    """Slots whose coefficients share one normal prior, with a ``typical`` standard deviation."""

    slots: slice
    typical: float


def fixed_terms(bins: Bins, dictionary: Dictionary, patterns: int) -> tuple[Ints, list[Group]]:
    """Intercepts, then lines for the baseline, the common effect and each arm, while there is room.

    Each term is a factor and an arm pattern. Lines that find no room can still enter as free terms.
    """
    lines = [
        dictionary.first[j] + level
        for j, width in enumerate(bins.width)
        for level in range(width if width <= _MOST_LEVELS else 0)
    ]
    single_arms = range(prior.FIRST_ARM, patterns)
    fixed, groups = [(NONE, prior.BASELINE), (NONE, prior.TREATED)], []
    for members, typical in (
        ([(NONE, g) for g in single_arms], prior.ARM_SD),
        ([(f, prior.BASELINE) for f in lines], prior.LINE_SD[0]),
        ([(f, prior.TREATED) for f in lines], prior.LINE_SD[1]),
        ([(f, g) for g in single_arms for f in lines], prior.LINE_SD[1]),
    ):
        if members and len(fixed) + len(members) <= _MOST_FIXED:
            groups.append(Group(slice(len(fixed), len(fixed) + len(members)), typical))
            fixed += members
    return np.array(fixed), groups


def draw_group_variances(
    terms: Terms, slots: int, group: Group, variances: Floats, rng: np.random.Generator
) -> None:
    """Draw the group's variance, then which lines have it, with all coefficients integrated out.

    ``variances`` are the fixed terms'. They and the coefficients' posterior are updated in place.
    """
    at = group.slots.start + np.flatnonzero(variances[group.slots] > prior.SPIKE_SD**2)
    options = prior.GROUP_SDS[:, None] ** 2
    old = variances[at[0]] if len(at) else 1.0
    values, vectors = np.linalg.eigh(terms.covariance[np.ix_(at, at)])
    values = values.clip(1e-14, old)
    score = terms.mean[at] @ vectors / values
    precision = 1 / values - 1 / old + 1 / options
    log_chance = (score**2 / precision - np.log(precision * options)).sum(axis=1) / 2
    log_chance += prior.group_log_prior(group.typical)
    variances[at] = new = options[np.argmax(log_chance + rng.gumbel(size=len(options))), 0]
    change, across = 1 / new - 1 / old, terms.covariance[:slots, at] @ vectors
    gain = across * (change / (1 + change * values))
    terms.mean[:slots] -= gain @ (score * values)
    terms.covariance[:slots, :slots] -= gain @ across.T
    if terms.factors[group.slots.start, 0] != NONE:
        noise = rng.logistic(size=group.slots.stop - group.slots.start)
        spike = prior.SPIKE_SD**2
        columns.switch_lines(
            terms, slots, group.slots.start, variances, spike, new, prior.LINES_ON, noise
        )


def draw_term_variances(
    terms: Terms, free: Ints, coefficients: Floats, rng: np.random.Generator
) -> None:
    """Given the free terms' coefficients: each one's variance, then the scale of each part."""
    parts, scales, freedom = terms.parts(free), terms.part_variance, prior.DEGREES_OF_FREEDOM
    variances = (freedom * scales[parts] + coefficients**2) / rng.chisquare(freedom + 1, len(free))
    shape = prior.TERM_SD_SHAPE + freedom / 2 * np.bincount(parts, minlength=2)
    precisions = np.bincount(parts, 1 / variances, 2)
    rate = prior.TERM_SD_SHAPE / prior.TERM_SD**2 + freedom / 2 * precisions
    scales[:] = rng.gamma(shape) / rate
    terms.spread[:] = freedom / rng.chisquare(freedom, len(terms.spread))
    terms.spread[free] = variances / scales[parts]
