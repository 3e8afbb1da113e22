"""Could a covariate, a cost or a rule have been caused by the treatment?

Such a column gives itself away by foretelling the outcome or the arm too well, or by differing
between arms that were drawn at random.
"""

import numpy as np
import pandas as pd
from scipy.special import betaln

from causaldecide.core.arrays import Bools, Floats, group_sums
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName
from causaldecide.data.audit.baseline import Baseline
from causaldecide.data.finding import Finding
from causaldecide.data.observations import Observations

# Every end of every column is tested.
_LOG_LEVEL = np.log(1e-6)
# A run is more than a few odd rows, and is set against enough of the rows beside it to give a rate.
_SHORTEST_RUN, _FEWEST_BESIDE = 5, 20
# Where the arm depends on the covariates, a line leaves some of that for any related column to pick
# up. Take-up goes with the arm far more closely than this.
_OBSERVATIONAL_CORRELATION = 0.3
# A cost that is paid on take-up is at its least in all who did not, as in many of the controls.
_CONTROLS_AT_THE_LEAST = 0.3


def question_covariates(study: Observations, baseline: Baseline) -> None:
    sample = baseline.sample
    for covariate, at in baseline.encoder.blocks():
        features = list(sample.adjusted.x[:, at].T)
        if len(features) == 1 and np.isnan(features[0]).any():
            features.append(np.isnan(features[0]).astype(np.float64))
        # Rows that are never treated are a matter of overlap, and so are blocks with one arm.
        is_block = study.blocks is not None and covariate.name in study.blocks.names
        clues = (_gives_away(sample, values, [] if is_block else [True]) for values in features)
        if clue := next(filter(None, clues), None):
            remedy = "If it was recorded after treatment, leave it out."
            study.record(
                Finding("leak", covariate.name, f"Covariate {covariate.name!r} {clue}.", remedy)
            )
    if study.propensity is not None:
        _question_declared_chances(study, baseline)


def _question_declared_chances(study: Observations, baseline: Baseline) -> None:
    sample, declared = baseline.sample, argument("propensity", study.propensity)
    if baseline.confounded:
        strength = baseline.imbalance_by_column
        column = baseline.covariate_names[int(strength.argmax())]
        means = group_sums(sample.arm, baseline.x[:, strength.argmax()]) / np.maximum(
            np.bincount(sample.arm), 1
        )
        message = (
            f"The data contradict {declared}: the arms differ in {column!r} by more than chance "
            f"(by {np.ptp(means):.2f} standard deviations on average)."
        )
        remedy = (
            "If it was recorded after treatment, leave it out of the covariates: adjusting for it "
            "would hide the effect. If it came first and the arms were drawn within its groups or "
            f"periods, name it in {argument('strata')} or {argument('adjust_for')}. If the arms "
            f"were not drawn at random, leave {argument('propensity')} unset."
        )
        study.record(Finding("assignment", column, message, remedy))
    elif study.chances_are_given:
        chances = baseline.designed
        excess = baseline.excess(np.vstack([np.ones(len(sample)), chances]).T, chances, False)
        if excess.max() > 1:
            shares = [
                np.average(by_arm, 1, sample.unit_weights) for by_arm in (sample.in_arm, chances)
            ]
            arm = 1 + int(np.abs(shares[0] - shares[1])[1:].argmax())
            message = (
                f"The data contradict {declared}: {shares[0][arm]:.1%} of the rows were "
                f"{study.arm_names[arm]}, where it implies {shares[1][arm]:.1%}."
            )
            remedy = (
                "Check whether rows were lost from one arm. Then correct the chances, or pass "
                f"{argument('propensity', 'randomized')} to take them from the data."
            )
            study.record(Finding("assignment", None, message, remedy))


def refuse_leak(
    study: Observations,
    values: Floats,
    what: str,
    rows: Bools | slice = slice(None),
    column: ColumnName = None,
) -> None:
    """Values that weigh or choose the study's ``rows`` must predate treatment, or the gain shown is
    false. ``what`` names them in a message."""
    baseline, everyone = Baseline.of(study), np.full(len(study), np.nan)
    everyone[rows] = values
    values = everyone[baseline.rows]
    # Rows that could not have some arm are expected to lack it.
    clue = _gives_away(baseline.sample, values, [True] + [False] * (study.eligible is None))
    if clue is not None:
        return _stop(study, column, f"{what} {clue}.")
    if column in study.adjusted.covariates or not (clue := _differs_by_arm(baseline, values)):
        return None
    at_the_least = np.mean(values[baseline.sample.arm == 0] == np.nanmin(values))
    if study.propensity is not None or at_the_least > _CONTROLS_AT_THE_LEAST:
        return _stop(study, column, f"{what} {clue}.")
    if column is not None:
        remedy = "It is allowed for as a cause of treatment. If it is a result of it, replace it."
        study.record(Finding("leak", column, f"{what} {clue}.", remedy, "noted"))


def _stop(study: Observations, column: ColumnName, clue: str) -> None:
    remedy = (
        "Use values that were known beforehand, and name any that bore on who was treated in "
        f"{argument('adjust_for')}. To judge on money that was observed afterwards, pass that "
        f"column as {argument('revenue')}. A cost that is paid on take-up needs "
        f"{argument('received')}, which this version lacks: give it as one number, its average "
        "over the treated rows less that over the control."
    )
    finding = Finding(
        "leak", column, f"{clue} It seems to have been recorded after treatment.", remedy
    )
    # The study itself is sound, so the question is not left open on it.
    finding.unless_in(list(study.accept)).stop()
    study.record(finding)


def _differs_by_arm(baseline: Baseline, values: Floats) -> str | None:
    sample, known = baseline.sample, ~np.isnan(values)
    if not known.any():
        return None
    ranks = pd.Series(values).rank().fillna((known.sum() + 1) / 2).to_numpy()
    if baseline.excess(ranks[:, None], baseline.allowed)[0] <= 1:
        return None
    correlations = np.corrcoef(ranks, sample.in_arm - baseline.allowed)[0, 1:]
    if baseline.confounded and np.abs(correlations).max() < _OBSERVATIONAL_CORRELATION:
        return None
    arm = 1 + int(np.abs(correlations[1:]).argmax())
    means = [values[known & (sample.arm == a)].mean() for a in (arm, 0)]
    return (
        f"gives away the treatment: it averages {means[0]:,.4g} in the {sample.arm_names[arm]} "
        f"rows and {means[1]:,.4g} in the control, which the covariates do not explain"
    )


def _gives_away(sample: Observations, values: Floats, treatments: list[bool]) -> str | None:
    """Say where the outcome is certain, or whether a row was treated is one of ``treatments``."""
    present = ~np.isnan(values)
    levels, level = np.unique(values[present], return_inverse=True)
    # Money that was spent gives away a mostly zero amount as it does a binary outcome.
    happened, treated = sample.y[present] != 0, sample.arm[present] > 0
    outcome = f"the outcome: {sample.outcome!r} is"
    events = {
        f"{outcome} {'1' if sample.family.binary else 'other than 0'}": happened,
        f"{outcome} 0": ~happened,
    } | {
        f"the treatment: there was {'treatment' if given else 'no treatment'}": treated == given
        for given in treatments
    }
    sizes = group_sums(level, None)
    for description, event in events.items():
        # Dormant customers exist, so a group that never has an uncommon outcome passes.
        rare_only = description == f"{outcome} 0"
        if run := _certain_run(levels, sizes, group_sums(level, event), rare_only):
            return f"gives away {description} {run}"
    return None


def _certain_run(levels: Floats, sizes: Floats, events: Floats, rare_only: bool) -> str | None:
    """Describe an end of ``levels`` at which an event abruptly becomes certain, if there is one.

    A strong honest predictor approaches certainty by degrees. A column recorded afterwards, such
    as money spent, jumps to it. With ``rare_only``, the event must be rare just beside the run.
    """
    for words, direction in (("at or above", -1), ("at or below", 1)):
        rows, hits = np.cumsum(sizes[::direction]), np.cumsum(events[::direction])
        certain = int(np.searchsorted(rows - hits, 0.5))
        if not 0 < certain < len(levels):
            continue
        run = rows[certain - 1]
        # Only the nearest rows count, or a steep slope would pass for a jump.
        beside = min(int(np.searchsorted(rows, run + max(run / 5, _FEWEST_BESIDE))), len(rows) - 1)
        others, alike = rows[beside] - run, hits[beside] - run
        # Fisher's exact test: the chance that the run is all events, given both groups' totals.
        log_p = betaln(others + 1, run) - betaln(alike + 1, run)
        if log_p < _LOG_LEVEL and run >= _SHORTEST_RUN and not (rare_only and alike > others / 2):
            return (
                f"in all {run:,.0f} rows where it is {words} {levels[::direction][certain - 1]:g}, "
                f"against {alike / others:.0%} of the next rows"
            )
    return None
