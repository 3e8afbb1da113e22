"""The prior. README.md gives the formulas; sizes are in log odds, or in the link's like units.

Each constant was chosen by comparing a few values on the tuning worlds of ``benchmarks/anchor.py``
and eight settings of ACIC 2016.
"""

from typing import NamedTuple

import numpy as np

from causaldecide.core.arrays import Floats

# Places among the `arm_patterns`.
BASELINE, TREATED, FIRST_ARM = 0, 1, 4


class Prior(NamedTuple):
    """Which terms there are. ``patterns`` is the prior of the `arm_patterns`.

    The numbers of terms in the baseline and in the effects are negative binomial, with ``shape``
    and ``decay``. ``degree`` is the chance of 0 to 3 factors. Patterns, covariates and factors are
    drawn from Polya urns, which start with ``new_pattern``, ``new_covariate`` and ``new_factor``
    balls: what is in use is likelier to be used again.
    """

    patterns: Floats
    shape: tuple[float, float]
    degree: Floats = np.array([0.0, 0.5, 0.38, 0.12])
    decay: float = 0.8
    new_pattern: float = 4.0
    new_covariate: float = 12.0
    new_factor: float = 3.0


# The Student t prior of a free term's coefficient, and the typical scale of that prior.
DEGREES_OF_FREEDOM = 6.0
TERM_SD = np.array([0.25, 0.18])
TERM_SD_SHAPE = 4.0
# The mean's intercept, and the effect that the arms have in common.
INTERCEPT_SD = 2.0
# A group of lines, or of the single arms' intercepts, shares one of these standard deviations.
GROUP_SDS = np.geomspace(0.008, 2.048, 17)
# A line that is off has this instead, as good as 0. The share that are on has a beta prior.
SPIKE_SD, LINES_ON = 1e-5, (0.3, 0.6)
LINE_SD, ARM_SD = np.array([0.2, 0.1]), 0.3
# How far the log of an arm's mean over its geometric mean may stray from the other arms'.
SMEARING_SD = 0.1


def term_count_shape(covariates: int) -> tuple[float, float]:
    """Up to a point, more covariates are expected to bring more terms."""
    growth = float(np.clip(np.sqrt(covariates / 12), 0.7, 1.8))
    return 2 * growth, 3 * growth


def group_log_prior(typical: float) -> Floats:
    """A Cauchy density for the logarithm of a group's standard deviation."""
    return -np.log1p((np.log(GROUP_SDS / typical) / 1.5) ** 2)


def arm_patterns(shares: Floats) -> tuple[Floats, Floats]:
    """The ways in which a term may load on the arms, with axes (pattern, arm), and their priors.

    In order: the baseline, every treated arm, the same centred, the control alone, and with several
    treated arms each of those alone.
    """
    arms = len(shares)
    treated, alone = np.arange(arms) > 0, np.eye(arms)[: arms if arms > 2 else 1]
    loadings = np.vstack([np.ones(arms), treated, treated - shares[1:].sum(), alone])
    if arms == 2:
        return loadings, np.array([1, 0.65, 0.25, 0.1])
    return loadings, np.array([1, 0.3, 0.05, 0.03, *np.full(arms - 1, 0.62 / (arms - 1))])
