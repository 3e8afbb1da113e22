"""Which parts of an analysis, or of a model, go into a file."""

import copy
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.api.large_scores import held_out_means
from causaldecide.core import parallel
from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.core.files import check_destination
from causaldecide.core.spelling import argument, call
from causaldecide.core.types import ColumnName, ColumnNames, PathLike
from causaldecide.data.encoding import Encoder
from causaldecide.data.frames import column
from causaldecide.data.names import as_list
from causaldecide.decision.costs import cost_columns
from causaldecide.learners.base import Learner
from causaldecide.learners.forest.plain import PlainForests
from causaldecide.nuisance.cross_fitting import default_fits
from causaldecide.storage import archive
from causaldecide.storage.probe import make_probe
from causaldecide.storage.records import Fields

# Their modules import this one.
type Analysis = Any
type Model = Any


def export_model(model: Model, path: PathLike, allow_study_values: bool = False) -> Path:
    """See `Model.export`."""
    target = check_destination(path)
    if allow_study_values is not True and (cause := _why_it_holds_study_values(model.learner)):
        raise InputError(
            f"This export would hold values of single rows of the study: {cause}. Or, if whoever "
            f"gets the file may see the data, pass {argument('allow_study_values', True)}.",
            argument="allow_study_values",
        )
    parts = {"model": model, "probe": make_probe(model.learner, model.marginals)}
    archive.write(target, archive.MODEL, parts)
    return target


def _why_it_holds_study_values(part: object) -> str | None:
    """Looks through a learner's attributes, and those of the learners among them."""
    if isinstance(part, Encoder) and not part.pooled:
        return (
            "an older version read the study, and kept its rare labels and extreme values. Make "
            "the study again from its data, and analyse that"
        )
    if isinstance(part, PlainForests):
        return (
            "a plain grf forest splits at rows' own values, and a leaf may hold one row. Use the "
            f"default {call('CausalForest')}"
        )
    inner = list(vars(part).values()) if isinstance(part, Learner) else part
    causes = map(_why_it_holds_study_values, inner if isinstance(inner, list) else ())
    return next(filter(None, causes), None)


def save_analysis(analysis: Analysis, path: PathLike, keep: ColumnNames | None) -> None:
    """See `Analysis.save`."""
    check_destination(path)
    if archive.is_named_as_model(path):
        raise InputError(
            "A saved analysis holds the study's rows, and a name that ends in .cdm promises none. "
            f"End it in .cdz, or use {call('export')}.",
            argument="path",
        )
    evaluation, names = analysis.evaluation, _columns_to_keep(analysis, keep)
    figures: Fields = {"verdict": analysis.verdict} if analysis.settings.priced else {}
    jobs = {name: partial(getattr, analysis, name) for name in ("model", "effects", "diagnostics")}
    jobs["summary"] = partial(evaluation.summary)
    done = parallel.side_by_side(list(jobs.values()), len(analysis.judged), "Saving")
    figures |= zip(jobs, done, strict=True)
    parts = {
        "study": analysis.study.with_columns(names),
        "test": None if analysis.test is None else analysis.test.with_columns(names),
        "learner": analysis.learner,
        "held_out": analysis.held_out,
        "scores": evaluation.scores,
        "revenue_means": _revenue_means(analysis),
        "costs": evaluation.costs,
        "notes": evaluation.notes,
        "settings": analysis.settings,
        "environment": analysis.environment,
        "figures": figures,
        "probe": make_probe(analysis.learner, analysis.model.marginals),
    }
    archive.write(path, archive.ANALYSIS, parts | _models_for_tables(analysis))


def _models_for_tables(analysis: Analysis) -> Fields:
    """In a large study, the models that made the tables by row stand in for those tables."""
    if (fold_models := analysis.fold_models) is None:
        return {}
    learner, modelled = copy.copy(analysis.learner), analysis.evaluation.request.modelled
    del learner.training_
    means = held_out_means(next(iter(analysis.held_out.values())), analysis.study)
    by_anchor = np.array_equal(means, analysis.evaluation.sample.scores.expected)
    return {
        "learner": learner,
        "fold_models": fold_models,
        "held_out": analysis.held_out | dict.fromkeys(fold_models.by_learner),
        "scores": None,
        "score_models": default_fits(modelled, analysis.settings.random_state, by_anchor),
    }


def _revenue_means(analysis: Analysis) -> Floats | None:
    settings, sample = analysis.settings, analysis.evaluation.sample
    if settings.revenue is None:
        return None
    study, every_row = sample.study.with_covariates(cost_columns(sample.costs)), slice(None)
    return sample.scores.of_column(
        study, settings.revenue, every_row, settings.random_state
    ).expected


def _columns_to_keep(analysis: Analysis, keep: ColumnNames | None) -> list[ColumnName]:
    """Those that the analysis names, beyond the study's own, and those that the user asks for."""
    settings, asked = analysis.settings, as_list(keep)
    for name in asked:
        column(analysis.judged.data, name, "kept")
    by_arm = isinstance(settings.eligible, Mapping)
    eligible = settings.eligible.values() if by_arm else [settings.eligible]
    folds = settings.folds if isinstance(settings.folds, str) else None
    named = [settings.unit, settings.revenue, *eligible, folds]
    single = [name for name in named if name is not None and pd.api.types.is_scalar(name)]
    return [*single, *cost_columns(analysis.evaluation.costs), *asked]
