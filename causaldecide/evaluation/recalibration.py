"""Recalibrating any estimates table, which the paper names as the ECP ranker's precondition."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from causaldecide.core.arrays import Bools, Floats
from causaldecide.core.errors import InputError
from causaldecide.core.seeds import as_seed
from causaldecide.data import provenance
from causaldecide.data.coding import by_arm
from causaldecide.data.family import AMOUNT, BINARY, FAMILIES, Family
from causaldecide.data.folds import make_folds, training_rows
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import Estimates, error_columns, estimate_columns
from causaldecide.decision.means import Means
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

    ite_intercept: Any
    ite_slope: Any
    p11_intercept: Any
    p11_slope: Any
    outcome_type: str = "binary"

    @classmethod
    def fit(
        cls, study: Study, estimates: Any, *, scores: Any = None, random_state: Any = 0
    ) -> "Recalibration":
        """Fit on every row that has held-out estimates."""
        held_out, row_scores = _read(study, estimates, scores, as_seed(random_state))
        lines = _fit(study, held_out.means, row_scores, np.ones(len(study), dtype=bool))
        ite_intercept, ite_slope, intercept, slope = (
            own[0] if len(own) == 1 else dict(zip(study.labels[1:], own, strict=True))
            for own in lines[:, :, 0].tolist()
        )
        return cls(ite_intercept, ite_slope, intercept, slope, study.outcome_type)

    def apply(self, estimates: Any) -> pd.DataFrame:
        """Return the table with new effects and means. The learner's standard errors do not
        describe these, and are dropped."""
        table, family = as_frame(estimates, "estimates"), FAMILIES[self.outcome_type]
        lines = [self.ite_intercept, self.ite_slope, self.p11_intercept, self.p11_slope]
        several = isinstance(self.ite_slope, dict)
        found = Estimates.read(table, long=several)
        if found.family.name != family.name or (found.labels is None) == several:
            raise InputError(
                "These estimates are not of the kind that was recalibrated, which had "
                f"{family.treated!r} for {'several treated arms' if several else 'one arm'}.",
                argument="estimates",
            )
        if found.labels is not None:
            lines = [by_arm(own, found.labels, "The recalibration") for own in lines]
        mapped = _map(np.reshape(lines, (4, -1, 1)), found.means, family)
        return _replace(table, _line_numbers(table, found), mapped, family)


def recalibrate(
    study: Study,
    estimates: Any,
    *,
    folds: Any = 5,
    scheme: str = "auto",
    scores: Any = None,
    random_state: Any = 0,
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
    found, table = held_out.means, held_out.table
    scored = ~np.isnan(found.effect).all(axis=0)
    fold = make_folds(study, held_out.parts[0].get("fold", folds), seed)
    lines = np.full((4, *found.effect.shape), np.nan)
    for k, train in training_rows(fold, scheme).items():
        if ((fold == k) & scored).any() and (train & scored).any():
            lines[:, :, fold == k] = _fit(study, found, row_scores, train)
    if np.isnan(lines).all():
        raise InputError("Recalibration needs estimates in at least two folds. Use more folds.")
    at = np.arange(len(table)).reshape(len(study), -1).T
    result = _replace(table, at, _map(lines, found, study.family), study.family)
    result["fold"] = fold.astype(int).repeat(len(at))
    if scheme == "kfold" and "origin" in result:
        hashes = study.row_hashes.repeat(len(at))
        result = result.assign(**provenance.mark("kfold", study.encoder, hashes))
    return result


def _read(study: Study, estimates: Any, scores: Any, seed: int) -> tuple[HeldOut, Scores]:
    held_out = HeldOut.read(check_study(study), estimates, "the estimates table")
    scores = outcome_scores(study, random_state=seed) if scores is None else scores
    return held_out, Scores.read(study, study.align(scores, "scores"))


def _fit(study: Study, found: Means, scores: Scores, rows: Bools) -> Floats:
    """The two intercepts and slopes, with axes (coefficient, treated arm, 1)."""
    usable = rows & ~np.isnan(found.effect) & (True if study.eligible is None else study.eligible)
    lines = []
    for arm, used in enumerate(usable, 1):
        own, weights = scores.take(used), study.unit_weights[used]
        treated = own.arm == arm
        if len(np.unique(own.y[treated])) < 2:
            raise InputError(
                f"The {treated.sum():,} {study.arm_names[arm]} rows to recalibrate on all have "
                "the same outcome. Use fewer folds or more data."
            )
        effect = _rising_line(found.effect[arm - 1, used], own.effect(arm), weights)
        line = _rising_logit if study.family == BINARY else _rising_line
        inverse = (weights * own.inverse_weight(arm))[treated]
        lines.append(
            [*effect, *line(found.treated[arm - 1, used][treated], own.y[treated], inverse)]
        )
    return np.transpose(lines)[:, :, None]


def _rising_line(x: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """A negative slope would turn noise into a reversed ranking; then the line is flat instead."""
    from sklearn.linear_model import LinearRegression

    line = LinearRegression(positive=True).fit(x[:, None], y, weights)
    return line.intercept_, line.coef_[0]


def _rising_logit(p: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    from sklearn.linear_model import LogisticRegression

    line = LogisticRegression(C=100).fit(_log_odds(p)[:, None], y, weights / weights.mean())
    if line.coef_[0, 0] <= 0:
        return logit(np.average(y, weights=weights)), 0.0
    return line.intercept_[0], line.coef_[0, 0]


def _log_odds(p: Floats) -> Floats:
    return logit(np.clip(p, 1e-3, 1 - 1e-3))


@dataclass(frozen=True)
class _Mapped:
    """The new columns, with axes (treated arm, row), and how fast each moves with the old."""

    columns: dict[str, Any]
    slopes: dict[str, Floats]


def _map(lines: Floats, found: Means, family: Family) -> _Mapped:
    effect, slope = lines[0] + lines[1] * found.effect, lines[3]
    if family == BINARY:
        treated = expit(lines[2] + slope * _log_odds(found.treated))
        before = expit(_log_odds(found.treated))
        slope = slope * family.variance(treated, treated) / family.variance(before, before)
    else:
        treated = lines[2] + slope * found.treated
    # An arm without an estimate takes the others' control mean, so that it does not move that.
    absent = np.isnan(effect)
    control = np.ma.masked_array(treated - effect, absent).mean(axis=0).filled(np.nan)
    means = Means(np.where(absent, 0, effect), np.where(absent, control, treated))
    columns = {
        name: np.where(absent, False if name == "clipped" else np.nan, own)
        for name, own in estimate_columns(means, family, 0.95).items()
    }
    return _Mapped(columns, {"ite": lines[1], family.treated: slope})


def _line_numbers(table: pd.DataFrame, found: Estimates) -> Any:
    """Where in the table each of ``found``'s estimates stands, or -1; axes (treated arm, row)."""
    if found.labels is None:
        return np.arange(len(table))[None]
    numbers = table[["arm"]].assign(ite=np.arange(len(table)), **{AMOUNT.treated: 0.0})
    return np.nan_to_num(Estimates.read(numbers, long=True).means.effect, nan=-1).astype(int)


def _replace(table: pd.DataFrame, at: Any, mapped: _Mapped, family: Family) -> pd.DataFrame:
    def by_line(values: Any) -> Any:
        return np.broadcast_to(values, at.shape)[at >= 0][np.argsort(at[at >= 0])]

    stale = [f"{name}_{part}" for name in mapped.slopes for part in ("se", "low", "high")]
    kept = table.drop(columns=[*stale, error_columns(family)[2]], errors="ignore")
    # How far the folds' models disagree is in the estimates' own units.
    shifts = {
        column: kept[column] * by_line(slope)
        for name, slope in mapped.slopes.items()
        for column in kept.filter(regex=rf"^{name}_shift_\d+$")
    }
    return kept.assign(**{k: by_line(v) for k, v in mapped.columns.items()}, **shifts)
