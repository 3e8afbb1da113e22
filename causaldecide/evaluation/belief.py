"""What each deployed list truly earns, weighing the model's evidence with the held-out evidence.

A row's true profit from an arm is taken to be

    the arm's mean + the sum of (a slope * a part of its predicted profit),

with the parts of `Predictions`, and each ranked list departs a little from that line. Held-out
scores measure all of these, with normal errors. The prior is a mixture of normals, so the posterior
is one too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from causaldecide.core.arrays import Floats, z_value
from causaldecide.core.seeds import derive_seeds
from causaldecide.evaluation.arms import single_arms
from causaldecide.evaluation.choices import Choice
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.predictions import Predictions
from causaldecide.evaluation.priors import Normal, prior
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import Sampling, Statistic

DRAWS = 4000


@dataclass(frozen=True)
class Belief:
    """The posterior of several lists' true profits per row. ``draws`` has axes (draw, list)."""

    mean: Floats
    draws: Floats


def believe(rule: Rule, choices: Sequence[Choice]) -> Belief:
    """The true profit of each choice's deployed list."""
    sample, held_out, final = rule.sample, Predictions(rule), Predictions(rule.deployed)
    ranked = {k: own.limited for k, own in enumerate(choices) if own.limited is not None}
    readings = _readings(held_out, list(ranked.values()))
    observed = np.array([own.estimate for own in readings])
    errors = covariance(sample.sampling, readings)

    # The parameters are each arm's mean, each part's slope, and each ranked list's departure.
    arms, first = len(sample.offers), len(sample.offers) + len(held_out.parts)
    seen, wanted = np.zeros((len(readings),) * 2), np.zeros((len(choices), len(readings)))
    seen[:arms, :arms] = np.eye(arms)
    seen[arms:first, :first] = [held_out.loadings(own) for own in _parts(held_out)]
    wanted[:, :first] = [final.loadings(own.deployed) for own in choices]
    for at, (k, limited) in enumerate(ranked.items(), first):
        seen[at, :first] = held_out.loadings(held_out.centred(limited.policy))
        seen[at, at] = held_out.reach(limited.policy)
        wanted[k, at] = final.reach(choices[k].deployed)

    # An outcome that never varies leaves no error at all, and neither does a list of everybody.
    errors += np.eye(len(errors)) * (1e-7 * (np.abs(observed).max() + sample.profit_sd) or 1) ** 2
    # Two readings may be the very same one, as when predictions take two values.
    errors[arms:, arms:] += np.diag(0.01 * np.diag(errors)[arms:])
    parts = prior(held_out, observed[:arms], np.sqrt(np.diag(errors)[:arms].mean()), len(ranked))
    posterior = [_updated(own, seen, observed, errors) for own in parts]
    return _mixed(posterior, wanted, sample.sampling.random_state)


def _parts(predictions: Predictions) -> list[Floats]:
    """Without a unit, so that every reading is a profit."""
    unit = predictions.rule.sample.profit_sd or 1.0
    return [own / unit for own in predictions.parts]


def _readings(predictions: Predictions, ranked: Sequence[Limited]) -> list[Statistic]:
    """Each arm's mean, the scores' covariance with each part of the predictions, and what each
    ranked list gains over a random one of the same size."""
    rule, sample = predictions.rule, predictions.rule.sample
    means = single_arms(sample)
    by_arm = np.array([own.estimate for own in means]) / np.maximum(predictions.mean(1.0), 1e-300)

    def covariance_with(centred: Floats) -> Statistic:
        return sample.profit.statistic(centred, -sample.sampling.weights * (by_arm @ centred))

    by_rule = [
        list(map(covariance_with, _parts(own)))
        for own in (predictions, *map(Predictions, rule.variants))
    ]
    slopes = [rule.with_variants(own, varied) for own, *varied in zip(*by_rule, strict=True)]
    gains = [
        limited.widened(lambda own: covariance_with(predictions.centred(own.policy)))
        for limited in ranked
    ]
    return [*means, *slopes, *gains]


def covariance(sampling: Sampling, statistics: Sequence[Statistic]) -> Floats:
    """The standard errors are read from the intervals, which allow for few events or clusters."""
    products = _products(sampling, [own.influence for own in statistics])
    unstable = [k for k, own in enumerate(statistics) if np.ndim(own.instability)]
    for lines in zip(*(statistics[k].instability for k in unstable), strict=True):
        products[np.ix_(unstable, unstable)] += _products(sampling, lines)
    widths = [own["conf_high"] - own["conf_low"] for own in map(sampling.interval, statistics)]
    wanted, plain = np.array(widths) / (2 * z_value(sampling.level)), np.sqrt(np.diag(products))
    scale = np.divide(wanted, plain, out=np.zeros(len(plain)), where=plain > 1e-9 * wanted)
    return products * np.outer(scale, scale)


def _products(sampling: Sampling, per_row: Sequence[Floats]) -> Floats:
    totals = np.array([sampling.totals(own) for own in per_row])
    return totals @ totals.T


def _updated(part: Normal, seen: Floats, observed: Floats, errors: Floats) -> Normal:
    """After observing ``seen @ parameters`` with these errors."""
    scale = np.sqrt(np.diag(errors))
    seen, errors = seen / scale[:, None], errors / np.outer(scale, scale)
    total, surprise = seen @ part.covariance @ seen.T + errors, observed / scale - seen @ part.mean
    gain = np.linalg.solve(total, seen @ part.covariance).T
    misfit = surprise @ np.linalg.solve(total, surprise) + np.linalg.slogdet(total)[1]
    rest = np.eye(len(part.mean)) - gain @ seen
    spread = rest @ part.covariance @ rest.T + gain @ errors @ gain.T
    return Normal(part.log_weight - misfit / 2, part.mean + gain @ surprise, spread)


def _mixed(parts: Sequence[Normal], wanted: Floats, random_state: Any) -> Belief:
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
