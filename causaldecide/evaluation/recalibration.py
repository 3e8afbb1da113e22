"""Recalibrating any estimates table, which the paper names as the ECP ranker's precondition.

Unlike the verdict's posterior and the forecast's error model, this changes each row's estimate. So
it must keep the rows' order and a probability's bounds, and needs no prior and no error of its own.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError
from causaldecide.core.seeds import as_seed
from causaldecide.core.types import ByArm, Folds, Frame, RandomState
from causaldecide.data import provenance
from causaldecide.data.coding import by_arm
from causaldecide.data.family import AMOUNT, FAMILIES, Family
from causaldecide.data.folds import make_folds, training_rows
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import Estimates, error_columns, estimate_columns
from causaldecide.decision.means import Means
from causaldecide.decision.refits import final_columns
from causaldecide.evaluation.judging import HeldOut
from causaldecide.nuisance.scores import Scores, outcome_scores


@dataclass(frozen=True)
class Recalibration:
    """Two increasing lines: one for ``ite``, and one for the treated mean.

    Fit them on held-out estimates, and apply them to the same learner's estimates for new rows.

    Attributes
    ----------
    ite_intercept, ite_slope, p11_intercept, p11_slope : float, or a dict of them by arm
        The second line is for the log odds of ``p11``, or for ``mean_treated`` as it is.
    outcome_type : "binary" or "amount"

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 20_000)
    >>> timid = sim.truth.assign(ite=sim.truth.ite / 2)
    >>> round(Recalibration.fit(sim.study(), timid).ite_slope)
    2
    """

    ite_intercept: ByArm[float]
    ite_slope: ByArm[float]
    p11_intercept: ByArm[float]
    p11_slope: ByArm[float]
    outcome_type: str = "binary"

    @classmethod
    def fit(
        cls,
        study: Study,
        estimates: Frame,
        *,
        scores: Frame | None = None,
        random_state: RandomState = 0,
    ) -> Recalibration:
        """Fit on every row that has held-out estimates."""
        held_out, row_scores = _read(study, estimates, scores, as_seed(random_state))
        lines = _fit(study, held_out.means, row_scores, np.ones(len(study), dtype=bool))
        ite_intercept, ite_slope, intercept, slope = (
            values[0] if len(values) == 1 else dict(zip(study.labels[1:], values, strict=True))
            for values in lines[:, :, 0].tolist()
        )
        return cls(ite_intercept, ite_slope, intercept, slope, study.outcome_type)

    def apply(self, estimates: Frame) -> pd.DataFrame:
        """Return the table with new effects and means. The learner's standard errors do not
        describe these, and are dropped."""
        table, family = as_frame(estimates, "estimates"), FAMILIES[self.outcome_type]
        lines: list[Any] = [self.ite_intercept, self.ite_slope, self.p11_intercept, self.p11_slope]
        several = isinstance(self.ite_slope, dict)
        given = Estimates.read(table, long=several)
        if given.family.name != family.name or (given.labels is None) == several:
            raise InputError(
                "These estimates are not of the kind that was recalibrated, which had "
                f"{family.treated!r} for {'several treated arms' if several else 'one arm'}.",
                argument="estimates",
            )
        if given.labels is not None:
            lines = [by_arm(values, given.labels, "The recalibration") for values in lines]
        at = _line_numbers(table, given)
        return _recalibrated(table, at, np.reshape(lines, (4, -1, 1)), given.means, family)


def recalibrate(
    study: Study,
    estimates: Frame,
    *,
    folds: Folds = 5,
    scheme: str = "auto",
    scores: Frame | None = None,
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Return held-out estimates with each fold recalibrated on other folds.

    The table's own ``fold`` column is used if it has one. Under the default scheme each fold is
    recalibrated on the earlier ones, so `evaluate` stays valid and the first scored fold becomes
    NaN; ``"kfold"`` keeps every row. Each treated arm gets its own lines.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 1000)
    >>> int(recalibrate(sim.study(), sim.truth)["ite"].notna().sum())
    800
    """
    seed = as_seed(random_state)
    held_out, row_scores = _read(study, estimates, scores, seed)
    means, table = held_out.means, held_out.table
    scored = ~np.isnan(means.effect).all(axis=0)
    fold = make_folds(study, held_out.parts[0].get("fold", folds), seed)
    lines = np.full((4, *means.effect.shape), np.nan)
    for k, train in training_rows(fold, scheme).items():
        if ((fold == k) & scored).any() and (train & scored).any():
            lines[:, :, fold == k] = _fit(study, means, row_scores, train)
    if np.isnan(lines).all():
        raise InputError("Recalibration needs estimates in at least two folds. Use more folds.")
    at = np.arange(len(table)).reshape(len(study), -1).T
    table = _recalibrated(table, at, lines, means, study.family)
    table["fold"] = fold.astype(int).repeat(len(at))
    if scheme == "kfold" and "origin" in table:
        hashes = study.row_hashes.repeat(len(at))
        return table.assign(**provenance.mark("kfold", study.encoder, hashes))
    return table


def _read(
    study: Study, estimates: Frame, scores: Frame | None, seed: int
) -> tuple[HeldOut, Scores]:
    held_out = HeldOut.read(check_study(study), estimates, "the estimates table")
    scores = outcome_scores(study, random_state=seed) if scores is None else scores
    return held_out, Scores.read(study, study.align(scores, "scores"))


def _fit(study: Study, means: Means, scores: Scores, rows: Bools) -> Floats:
    """The two intercepts and slopes, with axes (coefficient, treated arm, 1)."""
    usable = rows & ~np.isnan(means.effect) & (True if study.eligible is None else study.eligible)
    lines, fit_mean = [], _rising_logit if study.family.binary else _rising_line
    for arm, used in enumerate(usable, 1):
        scored, weights = scores.take(used), study.unit_weights[used]
        treated = scored.arm == arm
        if len(np.unique(scored.y[treated])) < 2:
            raise InputError(
                f"The {treated.sum():,} {study.arm_names[arm]} rows to recalibrate on all have "
                "the same outcome. Use fewer folds or more data."
            )
        of_effect = _rising_line(means.effect[arm - 1, used], scored.effect(arm), weights)
        inverse = (weights * scored.inverse_weight(arm))[treated]
        of_mean = fit_mean(means.treated[arm - 1, used][treated], scored.y[treated], inverse)
        lines.append([*of_effect, *of_mean])
    return np.transpose(lines)[:, :, None]


def _rising_line(x: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """A negative slope would turn noise into a reversed ranking; then the line is flat instead."""
    from sklearn.linear_model import LinearRegression

    line = LinearRegression(positive=True).fit(x[:, None], y, weights)
    return line.intercept_, line.coef_[0]


def _rising_logit(p: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """The slight penalty only keeps the slope finite where ``p`` separates the outcomes."""
    from sklearn.linear_model import LogisticRegression

    line = LogisticRegression(alpha=0.01).fit(_log_odds(p)[:, None], y, weights / weights.mean())
    if line.coef_[0, 0] <= 0:
        return logit(np.average(y, weights=weights)), 0.0
    return line.intercept_[0], line.coef_[0, 0]


def _log_odds(p: Floats) -> Floats:
    """Clipped, so that an estimate of 0 or 1 does not decide the line alone."""
    return logit(np.clip(p, 1e-3, 1 - 1e-3))


def _line_numbers(table: pd.DataFrame, given: Estimates) -> Ints:
    """Where in the table each of the estimates stands, or -1; axes (treated arm, row)."""
    if given.labels is None:
        return np.arange(len(table))[None]
    numbers = table[["arm"]].assign(ite=np.arange(len(table)), **{AMOUNT.treated: 0.0})
    return np.nan_to_num(Estimates.read(numbers, long=True).means.effect, nan=-1).astype(int)


def _recalibrated(
    table: pd.DataFrame, at: Ints, lines: Floats, means: Means, family: Family
) -> pd.DataFrame:
    """The table whose ``means`` stand ``at`` these line numbers, put through the ``lines``."""

    def by_line(values: Floats) -> Floats:
        return np.broadcast_to(values, at.shape)[at >= 0][np.argsort(at[at >= 0])]

    effect, slope = lines[0] + lines[1] * means.effect, lines[3]
    if family.binary:
        before = expit(_log_odds(means.treated))
        treated = expit(lines[2] + slope * _log_odds(means.treated))
        slope = slope * treated * (1 - treated) / (before * (1 - before))
    else:
        treated = lines[2] + slope * means.treated
    # An arm without an estimate takes the others' control mean, so that it does not move that.
    absent = np.isnan(effect)
    control = np.ma.masked_array(treated - effect, absent).mean(axis=0).filled(np.nan)
    mapped = Means(np.where(absent, 0, effect), np.where(absent, control, treated))
    columns = {
        name: by_line(np.where(absent, False if name == "clipped" else np.nan, values))
        for name, values in estimate_columns(mapped, family, 0.95).items()
    }
    # A verdict would make its list from the final model's estimates, and so undo the lines.
    stale = [error_columns(family)[2], *final_columns(family)]
    for name, derivative in (("ite", lines[1]), (family.treated, slope)):
        stale += [f"{name}_{part}" for part in ("se", "low", "high")]
        # How far the folds' models disagree is in the estimates' own units.
        for shift in table.filter(regex=rf"^{name}_shift_\d+$"):
            columns[str(shift)] = table[shift].to_numpy() * by_line(derivative)
    return table.drop(columns=stale, errors="ignore").assign(**columns)
