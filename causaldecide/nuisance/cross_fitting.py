"""Cross-fitted outcome and propensity models, for learners and for outcome scores.

A fit is remembered on its `Study`, so everything trained on the same rows shares it, and nothing
trained on other rows can.
"""

from collections.abc import Hashable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Literal

import joblib
import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats, Ints, batches, group_shares
from causaldecide.core.errors import TooFewRowsError
from causaldecide.core.seeds import as_seed, derive_seeds
from causaldecide.core.types import Folds, RandomState
from causaldecide.data.assignment import overlap_limits, with_some_chance
from causaldecide.data.audit.baseline import Baseline
from causaldecide.data.counts import MOST_PEOPLE
from causaldecide.data.folds import fold_count, make_folds
from causaldecide.data.observations import LARGE_STUDY
from causaldecide.data.study import Study
from causaldecide.nuisance.amounts import AmountModels, fit_amounts
from causaldecide.nuisance.block_levels import with_block_levels
from causaldecide.nuisance.estimators import (
    Estimator,
    FittedEstimator,
    check_estimator,
    check_outcome_model,
)
from causaldecide.nuisance.models import ArmChances, DefaultModels, Design, UserModels

Models = DefaultModels | AmountModels | ArmChances | UserModels
# The argument by which a user gives such a model.
type Role = Literal["outcome_model", "propensity_model"]
_LENDER = "whole study"
# See `_rows_needed`.
_ROWS, _ROWS_PER_COLUMN, _ROWS_PER_ARM = 100_000, 2000, 5000


@dataclass(frozen=True)
class CrossFit:
    """A model per fold, and each row's means from the model that did not see it.

    ``held_out`` has axes (arm, row): every arm for outcomes, the control first, and the treated
    arms for propensities.
    """

    models: Models
    fold: Ints
    held_out: Floats


def outcome_fit(
    study: Study,
    model: Estimator | None = None,
    folds: Folds | None = None,
    random_state: RandomState = 0,
) -> CrossFit:
    """Cross-fit the mean outcome under each arm."""
    return _cross_fit(study, "outcome_model", model, folds, random_state)


def for_new_rows(
    study: Study, role: Role, model: Estimator | None, random_state: RandomState
) -> Models:
    """Models for a learner to keep: of the outcome under each arm, or of each treated arm's chance.

    They take no ``adjust_for`` columns. The default is one fit on all rows, fit to export.
    """
    if study.adjust_for:
        study = study.remember("unadjusted", lambda: study._with(adjust_for=(), adjusting=()))
    if model is not None:
        return _cross_fit(study, role, model, None, random_state).models
    with parallel.one_thread():
        return study.remember(
            role, lambda: _default_models(study.balanced(), role, None, is_demanding(study))
        )


def propensities(
    study: Study,
    model: Estimator | None = None,
    folds: Folds | None = None,
    random_state: RandomState = 0,
    *,
    rough: bool = False,
) -> Floats:
    """Each row's chance of each arm, with axes (arm, row) and the control first.

    They are the study's own, or else cross-fitted and then matched to each block's mix of arms.
    `scarce_arms` finds those that are near 0, and intervals are widened for them. ``rough``
    ones may come from a sample even where that `is_demanding`.
    """
    if study.known_propensities is not None:
        return np.broadcast_to(study.known_propensities, (study.n_arms, len(study)))
    lender = study.remember(_LENDER, lambda: None) if model is None and folds is None else None
    whole, rows = lender or (study, slice(None))
    fit = _cross_fit(whole, "propensity_model", model, folds, random_state, rough)
    treated = fit.held_out[:, rows]
    chances = np.maximum(np.vstack([1 - treated.sum(axis=0), treated]), 1e-12)
    if study.blocks is not None:
        chances = study.blocks.shares(study, chances)
    chances = with_some_chance(study, chances)
    if (eligible := study.eligible) is None:
        return chances
    chances = np.vstack([chances[:1], chances[1:] * eligible])
    return chances / chances.sum(axis=0)


def training_study(study: Study, rows: Bools) -> Study:
    """The rows that one fold's models learn from.

    Of a large study they share the default propensity model, which sees no outcome. They never
    share an outcome model, which would let a held-out outcome shape the rule that it judges.
    """
    part = study.subset(rows)
    if study.headcount > LARGE_STUDY:
        part.remember(_LENDER, lambda: (study, rows))
    return part


def scarce_arms(study: Study, chances: Floats) -> Bools:
    """Where a row had almost no chance of an arm for which it was eligible; axes (arm, row)."""
    return (chances < overlap_limits(study)[:, None]) & (chances > 0)


def _cross_fit(
    study: Study,
    role: Role,
    model: Estimator | None,
    folds: Folds | None,
    random_state: RandomState,
    rough: bool = False,
) -> CrossFit:
    of_outcome = role == "outcome_model"
    if model is not None and of_outcome:
        check_outcome_model(model, study, role)
    elif model is not None:
        check_estimator(model, role)
    if study.n_clusters < 2:
        raise TooFewRowsError("A model cannot be cross-fitted within a single cluster.")
    study, seed = study.adjusted, 0 if random_state is None else as_seed(random_state)
    folds = _default_folds(study) if folds is None else folds
    thorough = model is None and not rough and is_demanding(study)

    def fit() -> CrossFit:
        # See `training_study` for why a large study's propensities may see no outcome.
        by_outcome = of_outcome or study.headcount <= LARGE_STUDY
        fold = make_folds(study if by_outcome else study.without_outcomes(), folds, seed)
        _require_every_arm(study, fold)
        with parallel.one_thread() if model is None else nullcontext():
            if model is None:
                models = _default_models(study.balanced(), role, fold, thorough)
            else:
                models = _user_models(study.balanced(), role, model, fold, derive_seeds(seed, 1)[0])
            return _applied(study, role, models, fold)

    return study.remember(_key(role, model, folds, seed, thorough), fit)


def default_fits(study: Study, seed: int, rough: bool) -> dict[Role, tuple[Models, Ints]]:
    """The models and folds behind the default scores, which take less room than those do.

    With ``rough`` propensities the outcome model is another's.
    """
    roles: list[Role] = ["outcome_model", "propensity_model"]
    needed = roles if study.known_propensities is None else roles[:1]
    fits = {role: _cross_fit(study, role, None, None, seed, rough) for role in needed[rough:]}
    return {role: (fit.models, fit.fold) for role, fit in fits.items()}


def restore_fits(study: Study, seed: int, fits: Mapping[Role, tuple[Models, Ints]]) -> None:
    """Let the study remember `default_fits`, so that nothing is fitted again."""
    study = study.adjusted
    thorough = "outcome_model" in fits and is_demanding(study)
    with parallel.one_thread():
        for role, fit in fits.items():
            key = _key(role, None, _default_folds(study), seed, thorough)
            study.remember(key, partial(_applied, study, role, *fit))


def _key(role: Role, model: Estimator | None, folds: Folds, seed: int, thorough: bool) -> Hashable:
    return role, joblib.hash((model, folds)), seed, thorough


def _default_folds(study: Study) -> int:
    return fold_count(study, 5 if study.headcount <= LARGE_STUDY else 2)


def _applied(study: Study, role: Role, models: Models, fold: Ints) -> CrossFit:
    held_out = _held_out(models, study.x, fold)
    if role == "outcome_model" and study.blocks is not None:
        held_out = with_block_levels(study, study.blocks, held_out, fold)
    return CrossFit(models, fold, held_out)


def is_demanding(study: Study) -> bool:
    """Whether the study is so large, and so confounded, that a sample will not do for scores.

    Scores are biased by the product of the two models' errors. Where the arm follows the
    covariates, a million rows have a standard error no larger than that of a sample's models.
    """
    estimated = study.known_propensities is None
    return estimated and study.headcount > _rows_needed(study) and Baseline.of(study).confounded


def _rows_needed(study: Study) -> int:
    """How many the default models learn from, unless the study `is_demanding`."""
    smallest_share = group_shares(study.arm, study.row_people).min()
    least = _ROWS, _ROWS_PER_COLUMN * study.x.shape[1], int(_ROWS_PER_ARM / smallest_share)
    return max(*least, len(study) // 20)


def _some_rows(count: int, wanted: int) -> Bools:
    return np.random.default_rng(0).random(count, np.float32) < wanted / count


def _default_models(study: Study, role: Role, fold: Ints | None, thorough: bool) -> Models:
    wanted = study.headcount if thorough else _rows_needed(study)
    if study.people is not None:
        most = min(wanted, MOST_PEOPLE)
        study, fold = (
            study.one_row_each(most),
            None if fold is None else fold[study.people_rows(most)],
        )
    elif not (rows := _some_rows(len(study), wanted)).all():
        study = study.remember("enough rows", partial(study.subset, rows))
        fold = None if fold is None else fold[rows]
    design = Design.of(study, pool=fold is None)
    if role == "propensity_model":
        pairs = study.in_arm[1:] | study.in_arm[0]
        return _of_all_arms([design.take(rows).fit(study.w, fold, by_arm=False) for rows in pairs])
    if study.family.binary:
        return design.fit(study.y, fold, by_arm=True)
    return fit_amounts(design, study.family.drawn_in(study.y), fold)


def _user_models(study: Study, role: Role, model: Estimator, fold: Ints, seed: int) -> Models:
    study, fold = study.one_row_each(MOST_PEOPLE), fold[study.people_rows(MOST_PEOPLE)]

    def fit(target: Floats, groups: Bools, classify: bool) -> UserModels:
        copy = partial(FittedEstimator.fit, model, study, target, seed=seed, classify=classify)
        folds = range(fold.max() + 1)
        return UserModels([[copy(rows=(fold != k) & rows) for rows in groups] for k in folds])

    if role == "outcome_model":
        return fit(study.family.drawn_in(study.y), study.in_arm, study.family.binary)
    pairs = study.in_arm[1:] | study.in_arm[0]
    return _of_all_arms([fit(study.w, rows[None], True) for rows in pairs])


def _of_all_arms(pairs: list[DefaultModels | UserModels]) -> Models:
    return pairs[0] if len(pairs) == 1 else ArmChances(pairs)


def _held_out(models: Models, x: Floats, fold: Ints) -> Floats:
    """Apply to each row the model of its own fold. The result has axes (arm, row)."""
    by_fold = [np.flatnonzero(fold == k) for k in range(fold.max() + 1)]
    parts = [
        models.predict(x[rows[batch]], slice(k, k + 1))[0]
        for k, rows in enumerate(by_fold)
        for batch in batches(len(rows), 100_000)
    ]
    means = np.empty((len(parts[0]), len(x)))
    means[:, np.concatenate(by_fold)] = np.concatenate(parts, axis=1)
    return means


def _require_every_arm(study: Study, fold: Ints) -> None:
    for arm, name in reversed(list(enumerate(study.arm_names))):
        of_arm = fold[study.arm == arm]
        if len(of_arm) == 0 or np.ptp(of_arm) == 0:
            raise TooFewRowsError(
                f"The {len(of_arm):,} {name} rows of these {len(study):,} fall in a single fold, "
                "so no model can be checked on rows it did not see."
            )
