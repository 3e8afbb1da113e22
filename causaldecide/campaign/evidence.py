"""What the held-out rows say about the model's mistakes, kept as two small regressions per arm.

Both regress a held-out score less the held-out prediction. The first, on the prediction itself, is
the calibration: it takes out the optimism of choosing rows by their estimates. The second is on the
covariates, and finds segments where the model is wrong. Its terms are taken less what the final
model's prediction says of them, so it adds nothing to a list chosen by that prediction alone from
rows like the study's. For any other list it corrects the forecast and widens the interval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.campaign.basis import ErrorBasis, choose_basis
from causaldecide.campaign.marginals import Marginal, read_columns
from causaldecide.campaign.ridge import ErrorFit, Ridge
from causaldecide.campaign.thinning import lots
from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.decision.costs import compile_payoff
from causaldecide.decision.means import Means
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Events, upward_share
from causaldecide.learners.base import Learner
from causaldecide.nuisance.cross_fitting import scarce_arms

EFFECT, TREATED, REVENUE = range(3)
MOST_ROWS = 100_000
_STEPS = (0.2, 0.4, 0.6, 0.8, 0.95)
_SLOPES = 3


@dataclass(frozen=True)
class ArmEvidence:
    """For one treated arm. The responses are `EFFECT`, `TREATED` and, where observed, `REVENUE`.

    Attributes
    ----------
    edges, centre : arrays
        Of the `calibration_terms`.
    typical : array
        Takes those terms to the basis terms that go with them in the study.
    noise : array
        The responses' covariance.
    mean_variance : float
        That of a mean over the whole study, for a response of unit noise.
    events : array
        With axes (response, 3): `Events` for such a mean, and the upward share of its variance.
    untested : array
        From the basis terms and a constant, the share of rows that had almost no chance of the arm.
    """

    edges: Floats
    centre: Floats
    calibration: ErrorFit
    segments: ErrorFit
    typical: Floats
    noise: Floats
    mean_variance: float
    events: Floats
    untested: Floats


@dataclass(frozen=True)
class Evidence:
    """``degrees`` are of freedom, ``shared`` is the correlation of two arms' calibration errors,
    and ``rare`` counts the rows whose outcome is not the commonest."""

    basis: ErrorBasis
    arms: list[ArmEvidence]
    degrees: float
    shared: float
    rare: int
    long_tailed: bool = False


def calibration_terms(means: Means, ecp: Floats, arm: int, edges: Floats, centre: Any) -> Floats:
    """With axes (term, row): a constant, slopes in the means, and steps in the arm's profit."""
    slopes = np.array([means.effect[arm], means.control, means.effect.mean(axis=0)])
    best = ecp[arm] >= ecp.max(axis=0)
    steps = [ecp[arm] > edges[:, None]] + [best, best & (ecp[arm] > 0)] * (len(ecp) > 1)
    return np.vstack([np.ones(len(best)), slopes - np.reshape(centre, (-1, 1)), *steps])


def gather_evidence(learner: Learner, rule: Rule, marginals: Sequence[Marginal]) -> Evidence:
    """``rule`` has the held-out estimates of the ``learner``, which was then fitted on all rows."""
    sample = rule.sample
    study, sampling = sample.study, sample.sampling
    kept = np.flatnonzero(lots(0, len(sample)) < MOST_ROWS / len(sample))
    frame = study.data.iloc[np.arange(len(study))[sample.rows][kept]]
    payoff = compile_payoff(sample.costs, sample.offers, frame, study.encoder.missing)
    predicted = learner._columns(frame, 0.95)
    final = Means(predicted["ite"], predicted[study.family.treated])
    held = rule.means.take(kept)
    gains = [sample.outcomes, sample.treated_outcomes]
    if sample.revenue is not None:
        gains.append(sample.gain((sample.revenue, sample.line(0.0, 1.0))))
    errors = np.array([(own.weighted / sampling.weights)[:, kept] for own in gains])
    errors[:2] -= [held.effect, held.treated]

    stake = np.abs(payoff.value.per_outcome).max(axis=0)
    weights = sampling.weights[kept] * (0.05 + stake / (stake.mean() or 1))
    columns = read_columns(marginals, frame, study.encoder.missing)
    screened = np.vstack([*errors, errors[EFFECT] + held.effect])
    screened = (screened - (screened @ weights / weights.sum())[:, None]) * weights
    basis = choose_basis(marginals, columns, *np.split(screened, [len(sample.offers)]))
    rows = _Rows(
        sample, kept, gains, errors, weights, basis(columns), basis.group,
        (held, payoff.ecp(held)), (final, payoff.ecp(final)),
        None if rule.fold is None else rule.fold[kept],
    )  # fmt: skip
    rare = len(sample) - np.unique(sample.scores.y, return_counts=True)[1].max()
    arms = [_of_arm(rows, arm) for arm in range(len(sample.offers))]
    shared = 0.0 if sampling.clusters is None else 0.5
    return Evidence(basis, arms, sampling.degrees, shared, int(rare), sampling.long_tailed)


@dataclass(frozen=True)
class _Rows:
    """The ``kept`` rows of the sample. ``errors`` has axes (response, treated arm, row), and
    ``held`` and ``final`` are a model's means with their profit."""

    sample: Sample
    kept: Ints
    gains: list[Gain]
    errors: Floats
    weights: Floats
    terms: Floats
    group: Ints
    held: tuple[Means, Floats]
    final: tuple[Means, Floats]
    fold: Ints | None


def _of_arm(rows: _Rows, arm: int) -> ArmEvidence:
    sample, (held, ecp) = rows.sample, rows.held
    offered = np.broadcast_to(sample.everyone(arm), (len(ecp), len(sample)))[arm, rows.kept]
    weights = rows.weights * offered / (rows.weights @ offered)
    edges = np.r_[0.0, np.quantile(ecp[arm][offered > 0], _STEPS)]
    centre = calibration_terms(held, ecp, arm, edges, 0.0)[1 : 1 + _SLOPES] @ weights
    before, after = (calibration_terms(*own, arm, edges, centre) for own in (rows.held, rows.final))

    errors = rows.errors[:, arm] - rows.errors[:, arm] @ weights[:, None]
    noise = (errors * weights) @ errors.T
    scale = np.sqrt(np.diag(noise))[:, None] + 1e-300
    clusters = sample.sampling.clusters
    ridge = Ridge.of(
        errors[EFFECT if len(errors) < 3 else REVENUE],
        weights,
        None if clusters is None else clusters[rows.kept],
    )
    # Slopes are hardly shrunk. A step with few rows on one side of it is.
    prior = np.full(len(before), 1 / max(30, ridge.size / 200))
    prior[: 1 + _SLOPES] = 1e6, *[1 / (noise[EFFECT, EFFECT] + 1e-300)] * _SLOPES
    within = _within_folds(before, weights, rows.fold)
    calibration = ridge.fit(within, rows.errors[:, arm], prior)
    mean = within @ weights
    wider = _with_instability(calibration.covariance, mean, _instability(rows, arm, weights))

    left = rows.errors[:, arm] - calibration.coefficients @ within
    apart = rows.terms - ridge.coefficients(within, rows.terms, prior) @ within
    segments = ridge.fit(apart, left, ridge.learn_prior(apart, left / scale, rows.group))

    # The final model's level is not the folds' models', but the scores' mean stands.
    final, coefficients = rows.final[0], calibration.coefficients.copy()
    moved = np.array([final.effect[arm] - held.effect[arm], final.treated[arm] - held.treated[arm]])
    coefficients[:, 0] -= coefficients @ (after - before) @ weights
    coefficients[:REVENUE, 0] -= moved @ weights

    mean_variance = float(mean @ calibration.covariance @ mean)
    noise, events = _as_judged(rows, arm, noise, ridge)
    return ArmEvidence(
        edges,
        centre,
        ErrorFit(coefficients, wider),
        replace(segments, covariance=segments.covariance.astype(np.float32)),
        ridge.coefficients(after, rows.terms, prior),
        noise,
        mean_variance,
        events,
        _untested(rows, arm, offered),
    )


def _within_folds(terms: Floats, weights: Floats, fold: Ints | None) -> Floats:
    """A fold with high outcomes has a model with low predictions, so only differences within a
    fold say how well the predictions rank."""
    if fold is None:
        return terms
    sizes = group_sums(fold, weights) + 1e-300
    by_fold = np.array([group_sums(fold, own * weights) / sizes for own in terms])
    return terms - by_fold[:, fold] + terms @ weights[:, None]


def _instability(rows: _Rows, arm: int, weights: Floats) -> float:
    """The share of the predicted profit's variation that is noise, from how the folds' models
    differ from the final one. Each fold's model has seen the other folds' outcomes, which raises
    the variance of a ranking's gain by that share."""
    if rows.fold is None:
        return 0.0
    held, final = rows.held[1][arm], rows.final[1][arm]
    moved, spread = ((own - own @ weights) ** 2 @ weights for own in (held - final, held))
    return float(min(rows.fold.max() * moved / (spread + 1e-300), 1))


def _with_instability(covariance: Floats, mean: Floats, share: float) -> Floats:
    """Widen all but the variance of the overall mean."""
    along = covariance @ mean
    return covariance + share * (covariance - np.outer(along, along) / (mean @ along + 1e-300))


def _as_judged(rows: _Rows, arm: int, noise: Floats, ridge: Ridge) -> tuple[Floats, Floats]:
    """The noise, raised to what `evaluate` finds for a plain mean, and that mean's events."""
    sampling, policy = rows.sample.sampling, rows.sample.everyone(arm)
    offered = sampling.weights @ np.broadcast_to(policy[arm], len(rows.sample))
    thinning = np.sqrt(len(rows.sample) / len(rows.kept))
    raised, events = [], []
    for gain, variance in zip(rows.gains, np.diag(noise), strict=True):
        statistic = gain.statistic(policy).times(1 / offered)
        judged = sampling.interval(statistic)["std_error"]
        raised.append(max(judged / np.sqrt(variance * ridge.mean_variance + 1e-300), 1))
        totals = sampling.totals(statistic.influence)
        own = Events.among(totals * thinning**2)
        events.append([own.skew, own.jump, upward_share(totals)])
    return noise * np.outer(raised, raised), np.array(events)


def _untested(rows: _Rows, arm: int, offered: Floats) -> Floats:
    sample = rows.sample
    scarce = scarce_arms(sample.study, sample.scores.propensity)[[0, arm + 1]].any(axis=0)
    untested = np.broadcast_to(scarce, len(sample))[rows.kept] | (offered == 0)
    if not untested.any():
        return np.zeros(len(rows.terms) + 1)
    terms = np.vstack([rows.terms, np.ones(len(offered))])
    return np.linalg.solve(terms @ terms.T + np.eye(len(terms)), terms @ untested)
