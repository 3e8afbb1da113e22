"""What each deployed list truly earns, weighing the model's evidence with the held-out evidence.

A row's true profit from an arm is taken to be

    the arm's mean + slope * (the part of its predicted profit that comes from varying effects)
                   + another slope * (the part that comes from its baseline and its own costs),

and each list departs a little from that line. Held-out scores measure all of these, with normal
errors. The prior is a mixture of normals, so the posterior is one too. The means have no prior
beyond the arms' effects being alike, which allows for the best arm being picked on noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.core.seeds import derive_seeds
from causaldecide.evaluation.choices import Choice
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import Sampling, Statistic

DRAWS = 4000
# The prior chances that predicted differences in effect are all noise, and that they are on a
# scale quite unlike the true one.
_NOISE, _OFF_SCALE = 0.25, 0.03
_SLOPE_SD, _SLOPE_SPREAD, _OFF_SCALE_SD = 0.1, 0.3, 5.0
_KNOWN_SD = 0.25
_DEPARTURE = 0.3
# How far apart the arms' effects may lie, in standard errors. Each is as likely as the others.
_ARM_SPREADS = (0.3, 0.7, 1.5, 3.0, 10.0, 100.0)
_FLAT = 100.0


@dataclass(frozen=True)
class Belief:
    """The posterior of several lists' true profits per row. ``draws`` has axes (draw, list)."""

    mean: Floats
    draws: Floats


def covariance(sampling: Sampling, statistics: Sequence[Statistic]) -> Floats:
    """Their standard errors are those of their intervals, which allow for few events."""

    def errors(own: Statistic) -> Floats:
        return np.concatenate([sampling.totals(line) for line in (own.influence, *lines(own))])

    def lines(own: Statistic) -> Any:
        return np.broadcast_to(own.instability, (variants, len(own.influence)))

    variants = max(len(own.instability) if np.ndim(own.instability) else 0 for own in statistics)
    stacked = np.array([errors(own) for own in statistics])
    products = stacked @ stacked.T
    intervals = [sampling.interval(own) for own in statistics]
    wanted = np.array([own["conf_high"] - own["conf_low"] for own in intervals]) / (2 * 1.96)
    plain = np.sqrt(np.diag(products))
    scale = np.divide(wanted, plain, out=np.zeros(len(plain)), where=plain > 1e-9 * wanted)
    return products * np.outer(scale, scale)


def believe(rule: Rule, choices: Sequence[Choice]) -> Belief:
    """The true profit of each choice's deployed list."""
    sample, held_out, final = rule.sample, _Predictions(rule), _Predictions(rule.deployed)
    ranked = [own for own in choices if own.limited is not None]
    readings = _readings(held_out, ranked)
    errors = covariance(sample.sampling, readings)
    observed = np.array([own.estimate for own in readings])

    # The parameters are each arm's mean, the two slopes, and each ranked list's departure.
    arms, first = len(sample.offers), len(sample.offers) + 2
    exposures = [*map(sample.everyone, range(arms)), held_out.varying, held_out.known]
    exposures += [held_out.centred(own.held_out) for own in ranked]
    seen, wanted = np.zeros((len(readings),) * 2), np.zeros((len(choices), len(readings)))
    seen[:, :first] = [held_out.loadings(own) for own in exposures]
    wanted[:, :first] = [final.loadings(own.deployed) for own in choices]
    seen[first:, first:] = np.diag([held_out.reach(own.held_out) for own in ranked])
    at = [k for k, own in enumerate(choices) if own.limited is not None]
    wanted[at, first:] = np.diag([final.reach(own.deployed) for own in ranked])

    priors = list(_priors(held_out, observed[:arms], errors[:arms, :arms], len(ranked)))
    posteriors = [own.updated(seen, observed, errors) for own in priors]
    return _mixed(posteriors, wanted, sample.sampling.random_state)


@dataclass(frozen=True)
class _Predictions:
    """A rule's predicted profits in two parts, each with axes (treated arm, row) and mean 0."""

    rule: Rule

    @cached_property
    def allowed(self) -> Any:
        eligible = self.rule.sample.eligible
        return np.broadcast_to(True if eligible is None else eligible, self.rule.means.effect.shape)

    def centred(self, values: Floats) -> Floats:
        """Within each arm and fold, since a fold's model errs opposite to that fold's own mean."""
        fold, found = self.rule.fold, np.empty(self.allowed.shape)
        fold = np.zeros(found.shape[1], dtype=np.int8) if fold is None else fold
        for arm, (own, allowed) in enumerate(zip(values, self.allowed, strict=True)):
            weights = self.rule.sample.sampling.weights * allowed
            means = group_sums(fold, weights * own) / np.maximum(group_sums(fold, weights), 1e-300)
            found[arm] = (own - means[fold]) * allowed
        return found

    def mean(self, values: Any) -> Floats:
        """By arm, over all rows."""
        return (values * self.allowed) @ self.rule.sample.sampling.weights

    @cached_property
    def worth(self) -> Floats:
        """Of one more outcome under each arm."""
        return self.rule.sample.payoff.value.per_outcome[1:]

    @cached_property
    def varying(self) -> Floats:
        if not self.rule.learned:
            return self.centred(self.rule.policy) * self._plausible_gap
        return self.centred(self.worth * self.centred(self.rule.means.effect))

    @property
    def _plausible_gap(self) -> float:
        """Between the rows that a user's own rule treats and the rest, about which it is silent."""
        sample = self.rule.sample
        return 0.1 * float(np.std(sample.profit.weighted / sample.sampling.weights))

    @cached_property
    def known(self) -> Floats:
        if not self.rule.learned:
            return np.zeros(self.allowed.shape)
        return self.centred(self.rule.sample.payoff.ecp(self.rule.means)) - self.varying

    def loadings(self, exposure: Any) -> Floats:
        """What the gain under ``exposure`` is per unit of each arm's mean and of each slope."""
        slopes = [self.mean(exposure * own).sum() for own in (self.varying, self.known)]
        return np.r_[self.mean(exposure) / np.maximum(self.mean(1.0), 1e-300), slopes]

    def reach(self, policy: Floats) -> float:
        """How far a list's profit could depart from the line, per unit of slope."""
        spread = np.sqrt(self.mean((self.varying + self.known) ** 2))
        return float(np.linalg.norm(spread * self.mean(self.centred(policy) ** 2)))

    def reliability(self) -> float:
        """The slope to expect before any held-out row is looked at."""
        return RELIABILITY(self)


def _readings(predictions: _Predictions, ranked: Sequence[Choice]) -> list[Statistic]:
    """Each arm's mean, the scores' covariance with each part of the predictions, and what each
    ranked list gains over a random one of the same size."""
    rule, sample = predictions.rule, predictions.rule.sample
    means = [sample.profit.statistic(sample.everyone(arm)) for arm in range(len(sample.offers))]
    by_arm = np.array([own.estimate for own in means]) / np.maximum(predictions.mean(1.0), 1e-300)

    def covariance_with(centred: Floats) -> Statistic:
        return sample.profit.statistic(centred, -sample.sampling.weights * (by_arm @ centred))

    varied = [_Predictions(own) for own in rule.variants]
    slopes = [
        rule.with_variants(
            covariance_with(getattr(predictions, part)),
            [covariance_with(getattr(own, part)) for own in varied],
        )
        for part in ("varying", "known")
    ]
    gains = [
        choice.limited.widened(lambda own: covariance_with(predictions.centred(own.policy)))
        for choice in ranked
        if choice.limited is not None
    ]
    return [*means, *slopes, *gains]


@dataclass(frozen=True)
class _Normal:
    """One part of a mixture."""

    log_weight: float
    mean: Floats
    covariance: Floats

    def updated(self, seen: Floats, observed: Floats, errors: Floats) -> "_Normal":
        """After observing ``seen @ parameters`` with these errors. A reading with no error says
        nothing: it is of a list, or a part of the predictions, that is the same for all rows."""
        scale = np.sqrt(np.diag(errors))
        useful = scale > 1e-9 * scale.max()
        scale, errors = scale[useful], errors[np.ix_(useful, useful)]
        seen, observed = seen[useful] / scale[:, None], observed[useful] / scale
        # Two readings may be the very same one, as when predictions take two values.
        errors = errors / np.outer(scale, scale) + 0.01 * np.eye(len(scale))
        total, surprise = seen @ self.covariance @ seen.T + errors, observed - seen @ self.mean
        gain = np.linalg.solve(total, seen @ self.covariance).T
        misfit = surprise @ np.linalg.solve(total, surprise) + np.linalg.slogdet(total)[1]
        rest = np.eye(len(self.mean)) - gain @ seen
        spread = rest @ self.covariance @ rest.T + gain @ errors @ gain.T
        return _Normal(self.log_weight - misfit / 2, self.mean + gain @ surprise, spread)


def _priors(
    predictions: _Predictions, means: Floats, errors: Floats, lists: int
) -> Iterator[_Normal]:
    centre = predictions.reliability()
    # Each is a chance, the first slope's mean and deviation, and the second's deviation.
    slopes = [
        (_NOISE, 0.0, 0.0, _KNOWN_SD),
        (1 - _NOISE - _OFF_SCALE, centre, _SLOPE_SD + _SLOPE_SPREAD * centre, _KNOWN_SD),
        (_OFF_SCALE, 1.0, _OFF_SCALE_SD, _OFF_SCALE_SD),
    ]
    for (chance, slope, sd, known_sd), arms in product(slopes, _arm_priors(predictions, means, errors)):
        departure = _DEPARTURE * np.hypot(slope, sd)
        rest = np.diag(np.r_[sd, known_sd, np.full(lists, departure)] ** 2)
        mean = np.r_[arms.mean, slope, 1.0, np.zeros(lists)]
        yield _Normal(np.log(chance), mean, block_diag(arms.covariance, rest))


def _arm_priors(predictions: _Predictions, means: Floats, errors: Floats) -> Iterator[_Normal]:
    """The arms share an unknown effect, and differ from it by one of several spreads."""
    sample, error = predictions.rule.sample, np.sqrt(np.diag(errors).mean())
    control = sample.scores.expected[0]
    without_effect = predictions.mean(sample.payoff.plane.ecp(0.0, control))
    shared = predictions.mean(predictions.worth)
    shared = shared / max(np.linalg.norm(shared), 1e-300)
    centre = without_effect + shared * (shared @ (means - without_effect))
    alike = len(means) > 1 and sample.revenue is None and shared.any()
    for spread in _ARM_SPREADS if alike else [_FLAT]:
        own = (spread * error) ** 2 * np.eye(len(means))
        wide = (_FLAT * error) ** 2 * np.outer(shared, shared)
        yield _Normal(0.0, centre if alike else means, own + wide)


def _mixed(parts: Sequence[_Normal], wanted: Floats, random_state: Any) -> Belief:
    chances = softmax([own.log_weight for own in parts])
    rng = np.random.default_rng(derive_seeds(random_state, 7)[6])
    counts = np.diff(np.round(DRAWS * np.r_[0, np.cumsum(chances)])).astype(int)
    draws = [
        own.mean + rng.standard_normal((count, len(own.mean))) @ square_root(own.covariance)
        for own, count in zip(parts, counts, strict=True)
        if count
    ]
    return Belief(wanted @ (chances @ [own.mean for own in parts]), np.vstack(draws) @ wanted.T)


def square_root(covariance: Floats) -> Floats:
    """``root.T @ root`` is the covariance, which may be singular and of very mixed scales."""
    scale = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    values, vectors = np.linalg.eigh(covariance / scale / scale[:, None])
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T * scale


def RELIABILITY(p):
    return 0.7
