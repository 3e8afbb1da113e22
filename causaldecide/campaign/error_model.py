"""What the held-out rows say about the model's mistakes, kept as two small regressions per arm.

Both regress a held-out score less the held-out prediction. The first, on the prediction itself, is
the calibration: it takes out the optimism of choosing rows by their estimates. The second is on the
covariates, and finds segments where the model is wrong. Its terms are taken less what the final
model's prediction says of them, so it adds nothing to a list chosen by that prediction alone from
rows like the study's. For any other list it corrects the forecast and widens the interval.

The verdict's `ProfitPosterior` cannot serve here: it is of profit under the study's costs, knows
nothing of the covariates, and needs the study's rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causaldecide.campaign.basis import ErrorBasis, choose_basis
from causaldecide.campaign.marginals import Marginal, read_columns
from causaldecide.campaign.ridge import ErrorFit, Ridge
from causaldecide.campaign.thinning import lots
from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.data.counts import spread_over
from causaldecide.data.pooling import FEWEST_ROWS, pooled
from causaldecide.decision.costs import compile_payoff
from causaldecide.decision.means import Means
from causaldecide.evaluation.predictions import centred_within_folds
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.cumulants import Cumulants
from causaldecide.inference.gains import Gain
from causaldecide.learners.base import Learner
from causaldecide.nuisance.cross_fitting import scarce_arms

EFFECT, TREATED, REVENUE = range(3)
# Some 250 terms are held for every row, so a larger study is sampled.
MOST_ROWS = 100_000
# The calibration may step at each fifth of predicted profit, and at the top twentieth.
_STEPS = (0.2, 0.4, 0.6, 0.8, 0.95)
_SLOPES = 3


@dataclass(frozen=True)
class ArmErrorModel:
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
    cumulants : array
        With axes (response, 3): the two ratios and the upper share of such a mean's `Cumulants`.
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
    cumulants: Floats
    untested: Floats


@dataclass(frozen=True)
class ErrorModel:
    """``degrees`` are of freedom, ``shared`` is the correlation of two arms' calibration errors,
    and ``rare`` counts the rows whose outcome is not the commonest."""

    basis: ErrorBasis
    arms: list[ArmErrorModel]
    degrees: float
    shared: float
    rare: int
    long_tailed: bool = False


def calibration_terms(
    means: Means, ecp: Floats, arm: int, edges: Floats, centre: Floats | float
) -> Floats:
    """With axes (term, row): a constant, slopes in the means, and steps in the arm's profit."""
    slopes = np.array([means.effect[arm], means.control, means.effect.mean(axis=0)])
    best = ecp[arm] >= ecp.max(axis=0)
    steps = [ecp[arm] > edges[:, None]] + [best, best & (ecp[arm] > 0)] * (len(ecp) > 1)
    return np.vstack([np.ones(len(best)), slopes - np.reshape(centre, (-1, 1)), *steps])


def fit_error_model(learner: Learner, rule: Rule, marginals: Sequence[Marginal]) -> ErrorModel:
    """``rule`` has the held-out estimates of the ``learner``, which was then fitted on all rows."""
    sample = rule.sample
    study, sampling = sample.study, sample.sampling
    kept: Ints
    if study.people is None:
        kept = np.flatnonzero(lots(0, len(sample)) < MOST_ROWS / len(sample))
    else:
        kept = spread_over(sample.row_people, MOST_ROWS)
    frame = study.data.iloc[np.arange(len(study))[sample.rows][kept]]
    payoff = compile_payoff(sample.costs, sample.offers, frame, study.encoder.missing)
    predicted = learner._columns(frame, 0.95)
    held, final = rule.means.take(kept), Means(predicted["ite"], predicted[study.family.treated])
    gains = [sample.outcomes, sample.treated_outcomes]
    if sample.observed_benefit is not None:
        gains.append(sample.side_scores[sample.observed_benefit].gain(study, sampling))
    errors = np.array([(gain.weighted / sampling.weights)[:, kept] for gain in gains])
    errors[:2] -= [held.effect, held.treated]

    # A row's error costs in proportion to its stake. The floor keeps rows that have none today.
    stake = np.abs(payoff.value.per_outcome).max(axis=0)
    weights = (sampling.weights / sampling.people)[kept] * (0.05 + stake / (stake.mean() or 1))
    columns = read_columns(marginals, frame, study.encoder.missing)
    screened = np.vstack([*errors, errors[EFFECT] + held.effect])
    screened = (screened - (screened @ weights / weights.sum())[:, None]) * weights
    basis = choose_basis(marginals, columns, *np.split(screened, [len(sample.offers)]))
    rows = _Rows(
        rule, kept, gains, errors, weights, basis(columns), basis.group,
        (held, payoff.ecp(held)), (final, payoff.ecp(final)),
    )  # fmt: skip
    rare = (
        sample.headcount() - group_sums(pd.factorize(sample.scores.y)[0], sample.row_people).max()
    )
    arms = [_of_arm(rows, arm) for arm in range(len(sample.offers))]
    # Two contrasts with one control, of arms of equal size, have a correlation of a half. Lists of
    # different rows share none of it, unless their rows share clusters.
    shared = 0.0 if rows.clusters is None else 0.5
    return ErrorModel(basis, arms, sampling.degrees, shared, int(rare), sampling.long_tailed)


@dataclass(frozen=True)
class _Rows:
    """The ``kept`` rows of the rule's sample. ``errors`` has axes (response, treated arm, row), and
    ``held`` and ``final`` are a model's means with their profit."""

    rule: Rule
    kept: Ints
    gains: list[Gain]
    errors: Floats
    weights: Floats
    terms: Floats
    group: Ints
    held: tuple[Means, Floats]
    final: tuple[Means, Floats]

    def take(self, labels: Ints | None) -> Ints | None:
        return None if labels is None else labels[self.kept]

    @property
    def clusters(self) -> Ints | None:
        sample = self.rule.sample
        return None if sample.study.in_replicates else self.take(sample.sampling.clusters)


def _of_arm(rows: _Rows, arm: int) -> ArmErrorModel:
    sample, (held, ecp), errors = rows.rule.sample, rows.held, rows.errors[:, arm]
    offered = np.broadcast_to(sample.everyone(arm)[arm], len(sample))[rows.kept]
    weights = rows.weights * offered / (rows.weights @ offered)
    edges = np.r_[0.0, np.quantile(pooled(ecp[arm][offered > 0]), _STEPS)]
    centre = calibration_terms(held, ecp, arm, edges, 0.0)[1 : 1 + _SLOPES] @ weights
    before, after = (calibration_terms(*fit, arm, edges, centre) for fit in (rows.held, rows.final))

    centred = errors - errors @ weights[:, None]
    noise = (centred * weights) @ centred.T
    leading = centred[REVENUE if len(centred) > REVENUE else EFFECT]
    ridge = Ridge.of(leading, weights, rows.clusters)
    # The constant and the slopes are hardly shrunk. A step counts as having 30 more rows with no
    # error, or a two-hundredth of the study, so it is shrunk only where few rows lie on one side.
    prior = np.full(len(before), 1 / max(30, ridge.size / 200))
    prior[: 1 + _SLOPES] = 1e6, *[1 / (noise[EFFECT, EFFECT] + 1e-300)] * _SLOPES
    fold, mean = rows.take(rows.rule.fold), before @ weights
    within = mean[:, None] + [centred_within_folds(term, weights, fold) for term in before]
    calibration = ridge.fit(within, errors, prior)

    left = errors - calibration.coefficients @ within
    apart = rows.terms - ridge.coefficients(within, rows.terms, prior) @ within
    standardised = left / (np.sqrt(np.diag(noise))[:, None] + 1e-300)
    segments = ridge.fit(apart, left, ridge.learn_prior(apart, standardised, rows.group))

    # The final model's level is not the folds' models', but the scores' mean stands.
    final, coefficients = rows.final[0], calibration.coefficients.copy()
    moved = np.array([final.effect[arm] - held.effect[arm], final.treated[arm] - held.treated[arm]])
    coefficients[:, 0] -= coefficients @ (after - before) @ weights
    coefficients[:REVENUE, 0] -= moved @ weights

    # The rule's instability widens all but the variance of the overall mean.
    along = calibration.covariance @ mean
    of_ranking = calibration.covariance - np.outer(along, along) / (mean @ along + 1e-300)
    widened = calibration.covariance + _unstable_share(rows, arm, weights) * of_ranking
    noise, cumulants = _as_judged(rows, arm, noise, ridge)
    return ArmErrorModel(
        edges,
        centre,
        ErrorFit(coefficients, widened),
        replace(segments, covariance=segments.covariance.astype(np.float32)),
        ridge.coefficients(after, rows.terms, prior),
        noise,
        float(mean @ along),
        cumulants,
        _untested(rows, arm, offered),
    )


def _unstable_share(rows: _Rows, arm: int, weights: Floats) -> float:
    """The share of the predicted profit's variation that would not survive refitting.

    Each fold's model has seen the other folds' outcomes, which raises the variance of a ranking's
    gain by that share. It comes from the same `Instability` that widens the verdict's intervals.
    """
    rule, held = rows.rule, rows.held[1][arm]
    if rule.instability is None:
        return 0.0
    shift = rule.sample.payoff.ecp(rule.variants[0].means) - rule.sample.payoff.ecp(rule.means)
    moved, spread = (np.cov(values, aweights=weights) for values in (shift[arm, rows.kept], held))
    return min(float(moved / rule.instability.probed / (spread + 1e-300)), 1.0)


def _as_judged(rows: _Rows, arm: int, noise: Floats, ridge: Ridge) -> tuple[Floats, Floats]:
    """The noise, raised to what `evaluate` finds for a plain mean, and that mean's cumulants."""
    sample = rows.rule.sample
    sampling, policy = sample.sampling, sample.everyone(arm)
    offered = sampling.weights @ np.broadcast_to(policy[arm], len(sample))
    raised, shapes = [], []
    for gain, variance in zip(rows.gains, np.diag(noise), strict=True):
        statistic = gain.statistic(policy).times(1 / offered)
        judged = sampling.interval(statistic)["std_error"]
        raised.append(max(judged / np.sqrt(variance * ridge.mean_variance + 1e-300), 1))
        plain = Cumulants.of(
            sampling.totals(statistic.influence) * sample.headcount() / len(rows.kept)
        )
        third, fourth = plain.third_ratio, plain.fourth_ratio
        if (
            FEWEST_ROWS * fourth > plain.variance
            and FEWEST_ROWS * sampling.count > sample.headcount()
        ):
            # The ratios would give a giant order away. They are rounded up to their bounds.
            third, fourth = np.sign(third) * np.sqrt(plain.variance), plain.variance
        shapes.append([third, fourth, plain.upper_share])
    return noise * np.outer(raised, raised), np.array(shapes)


def _untested(rows: _Rows, arm: int, offered: Floats) -> Floats:
    from sklearn.linear_model import ridge_regression

    sample = rows.rule.sample
    scarce = scarce_arms(sample.study, sample.scores.propensity)[[0, arm + 1]].any(axis=0)
    untested = np.broadcast_to(scarce, len(sample))[rows.kept] | (offered == 0)
    if not untested.any():
        return np.zeros(len(rows.terms) + 1)
    return ridge_regression(np.vstack([rows.terms, np.ones(len(offered))]).T, 1.0 * untested, 1.0)
