"""What any deployed list truly earns, weighing the model's predictions with the held-out rows.

A row's true profit from an arm is taken to be

    the arm's mean + the sum of (a slope * a part of its predicted profit),

with the parts of `PredictedProfit`. A slope of 1 says that the predicted differences are real, and
0 that they are noise. Held-out scores measure the means and the slopes, with normal errors. The
prior is a mixture of normals, so the posterior is one too. ``benchmarks/verdict.py`` tests it.

The forecast's error model cannot serve here: its priors are normal, so they give no chance to a
slope of exactly 0, and that chance is what keeps noise from being targeted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.seeds import derive_seeds
from causaldecide.evaluation.arms import single_arms
from causaldecide.evaluation.predictions import PredictedProfit
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.gains import Policy
from causaldecide.inference.intervals import Sampling, Statistic

# These give a chance to within 0.01.
DRAWS = 4000
# The chance that all predicted differences in effect are noise. At a half, the benchmark's real
# differences go untargeted too often.
_ALL_NOISE = 1 / 3
# A real slope has this standard deviation over its mean, so that it is positive, but may be half
# or twice as large. The baseline's slope is surer, since all arms' rows bear on it.
_SLOPE_SD, _BASELINE_SLOPE_SD = 0.4, 0.25
# Predictions may be on quite another scale than the truth, as when observed revenue judges them.
# With this chance a real slope is so many of its standard errors, whatever the model says.
_OFF_SCALE, _OFF_SCALE_ERRORS = 0.1, 10.0
# The chances that the arms' effects are equal, or lie so many standard errors apart.
_ARM_SPREADS = ((0.4, 0.0), (0.3, 1.0), (0.2, 3.0))
# A prior this many standard errors wide is as good as flat.
_FLAT = 30.0
# The slopes are measured on the folds' models. A final model that varies more than so many times
# as much as they do has found something that was never tested, and gets no credit for the rest.
_MOST_GROWTH = 2.0


@dataclass(frozen=True)
class Normal:
    """One component of a mixture."""

    log_weight: float
    mean: Floats
    covariance: Floats

    def updated(self, design: Floats, observed: Floats, errors: Floats) -> Normal:
        """After observing ``design @ parameters``, with errors of this covariance."""
        scale = np.sqrt(np.diag(errors))
        design, errors = design / scale[:, None], errors / np.outer(scale, scale)
        total = design @ self.covariance @ design.T + errors
        residual = observed / scale - design @ self.mean
        gain = np.linalg.solve(total, design @ self.covariance).T
        deviance = residual @ np.linalg.solve(total, residual) + np.linalg.slogdet(total)[1]
        # Joseph's form, which stays positive under rounding.
        rest = np.eye(len(self.mean)) - gain @ design
        spread = rest @ self.covariance @ rest.T + gain @ errors @ gain.T
        return Normal(self.log_weight - deviance / 2, self.mean + gain @ residual, spread)


@dataclass(frozen=True)
class ProfitPosterior:
    """Of each arm's mean and each part's slope. ``draws`` has axes (draw, parameter).

    ``arm_error`` is the typical standard error of one arm's profit for everyone.
    """

    final: PredictedProfit
    mean: Floats
    draws: Floats
    arm_error: float

    @classmethod
    def of(cls, rule: Rule) -> ProfitPosterior:
        sample, held_out = rule.sample, PredictedProfit(rule)
        final = held_out if rule.final is None else PredictedProfit(rule.deployed)
        arms, readings = len(sample.offers), _readings(held_out)
        observed = np.array([reading.estimate for reading in readings])
        errors = covariance(sample.sampling, readings)
        # An outcome that never varies leaves no error at all, and neither does an empty part.
        # Two readings may also be the very same one, as when predictions take two values.
        at_stake = np.abs(observed).max() + sample.profit_sd
        floor = 1e-7 * at_stake or 1.0
        errors += np.eye(len(errors)) * floor**2
        del readings
        design = np.vstack([np.eye(arms, len(errors)), *map(held_out.loadings, _probes(held_out))])

        std_errors, tested = np.sqrt(np.diag(errors)), held_out.spreads
        slope_errors = std_errors[arms:] / np.where(tested > 0, np.diag(design)[arms:], np.inf)
        arm_error = _typical(std_errors[:arms], held_out.mean(1.0))
        of_arms = _arm_priors(held_out, observed[:arms], arm_error, std_errors[:arms].max())
        priors = product(of_arms, _slopes(slope_errors))
        mixture = [_joined(*pair).updated(design, observed, errors) for pair in priors]
        mean, draws = _sampled(mixture, sample.sampling)
        del held_out
        credit = np.minimum(_MOST_GROWTH * tested / np.maximum(final.spreads, 1e-150), 1)
        # Where every score is 0, the floor is all that the draws would show.
        credit = np.r_[np.full(arms, at_stake > 0), credit]
        return cls(final, mean * credit, draws * credit, arm_error)

    def profits(self, policies: Sequence[Policy]) -> tuple[Floats, Floats]:
        """Each list's expected profit per row, and draws of it with axes (draw, list)."""
        loadings = np.transpose([self.final.loadings(policy) for policy in policies])
        return self.mean @ loadings, self.draws @ loadings


def _probes(predicted: PredictedProfit) -> Iterator[Floats]:
    """The parts without their unit, so that the scores' covariance with each is a profit."""
    return (part / (predicted.rule.sample.profit_sd or 1.0) for part in predicted.parts)


def _readings(predicted: PredictedProfit) -> list[Statistic]:
    """Each arm's mean, and the scores' covariance with each part of the predictions."""
    rule, sample = predicted.rule, predicted.rule.sample
    means = single_arms(sample)
    by_arm = np.array([mean.estimate for mean in means]) / np.maximum(predicted.mean(1.0), 1e-300)

    def covariance_with(centred: Floats) -> Statistic:
        return sample.profit.statistic(centred, -sample.sampling.weights * (by_arm @ centred))

    def influences(variant: Rule) -> list[Floats]:
        return [covariance_with(probe).influence for probe in _probes(PredictedProfit(variant))]

    readings = list(map(covariance_with, _probes(predicted)))
    by_variant = list(map(influences, rule.variants))
    return means + [
        rule.with_variants(reading, [varied.pop(0) for varied in by_variant])
        for reading in readings
    ]


def covariance(sampling: Sampling, statistics: Sequence[Statistic]) -> Floats:
    """The standard errors are read from the intervals, which allow for few events or clusters."""

    def products(by_statistic: Sequence[Floats]) -> Floats:
        totals = list(map(sampling.totals, by_statistic))
        return np.array([[first @ second for second in totals] for first in totals])

    plain = products([statistic.influence for statistic in statistics])
    unstable = [k for k, statistic in enumerate(statistics) if np.ndim(statistic.instability)]
    for variant in zip(*(np.asarray(statistics[k].instability) for k in unstable), strict=True):
        plain[np.ix_(unstable, unstable)] += products(variant)
    widths = [ends["conf_high"] - ends["conf_low"] for ends in map(sampling.interval, statistics)]
    wanted, seen = np.array(widths) / (2 * z_value(sampling.level)), np.sqrt(np.diag(plain))
    scale = np.divide(wanted, seen, out=np.zeros(len(seen)), where=seen > 1e-9 * wanted)
    return plain * np.outer(scale, scale)


def _slopes(std_errors: Floats) -> Iterator[Normal]:
    """The slopes' prior. Any of the effect's parts may be noise, whatever the others are."""
    noise, *patterns = np.array(list(np.ndindex((2,) * (len(std_errors) - 1))))
    real = (1 - _ALL_NOISE) / len(patterns)
    cases = [(_ALL_NOISE, noise)]
    cases += [(real * (1 - _OFF_SCALE), pattern) for pattern in patterns]
    cases += [(real * _OFF_SCALE, on * _OFF_SCALE_ERRORS * std_errors[:-1]) for on in patterns]
    for chance, slopes in cases:
        sds = np.r_[_SLOPE_SD * slopes, _BASELINE_SLOPE_SD]
        yield Normal(np.log(chance), np.r_[slopes, 1.0], np.diag(sds**2))


def _arm_priors(
    predicted: PredictedProfit, means: Floats, error: float, largest: float
) -> Iterator[Normal]:
    """The arms share an unknown effect on the outcome, and each may differ from it.

    That pulls in an arm that looks best by chance, while their costs still set them apart.
    """
    sample, count = predicted.rule.sample, len(means)
    without_effect = predicted.mean(sample.payoff.plane.ecp(0.0, sample.scores.expected[0]))
    worth = predicted.mean(predicted.worth)
    shared = np.outer(worth, worth) / (worth @ worth) if worth.any() else np.eye(count)
    apart, flat = np.eye(count) - shared, (_FLAT * largest) ** 2
    centre = shared @ means + apart @ without_effect
    for chance, spread in _ARM_SPREADS:
        yield Normal(np.log(chance), centre, flat * shared + (spread * error) ** 2 * apart)
    yield Normal(np.log(1 - sum(chance for chance, _ in _ARM_SPREADS)), means, flat * np.eye(count))


def _typical(std_errors: Floats, eligible: Floats) -> float:
    """The lower median, which no tiny arm sways, as if all arms were open to as many rows."""
    offered = eligible > 0
    if not offered.any():
        return float(std_errors[0])
    alike = std_errors[offered] * np.sqrt(eligible.max() / eligible[offered])
    return float(np.quantile(alike, 0.5, method="lower"))


def _joined(first: Normal, second: Normal) -> Normal:
    spread = block_diag(first.covariance, second.covariance)
    return Normal(first.log_weight + second.log_weight, np.r_[first.mean, second.mean], spread)


def _sampled(mixture: Sequence[Normal], sampling: Sampling) -> tuple[Floats, Floats]:
    """The mixture's mean, and draws from it in random order."""
    chances = softmax([normal.log_weight for normal in mixture])
    rng = np.random.default_rng(derive_seeds(sampling.random_state, 7)[6])
    counts = np.diff(np.round(DRAWS * np.r_[0, np.cumsum(chances)])).astype(int)
    noise = np.split(rng.standard_normal((DRAWS, len(mixture[0].mean))), np.cumsum(counts)[:-1])
    draws = [
        normal.mean + standard @ square_root(normal.covariance)
        for normal, standard in zip(mixture, noise, strict=True)
    ]
    return chances @ [normal.mean for normal in mixture], rng.permutation(np.vstack(draws))


def square_root(covariance: Floats) -> Floats:
    """``root.T @ root`` is the covariance, which may be singular and of very mixed scales."""
    scale = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T * scale
