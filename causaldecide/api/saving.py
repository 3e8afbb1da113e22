"""Which parts of an analysis, or of a model, go into a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from causaldecide.core.files import check_destination
from causaldecide.data.frames import column
from causaldecide.decision.costs import cost_columns
from causaldecide.storage import archive
from causaldecide.storage.kinds import KINDS
from causaldecide.storage.probe import make_probe
from causaldecide.storage.records import Records

RECORDS = Records(KINDS)


def export_model(model: Any, path: Any, allow_study_values: bool = False) -> Path:
    """See `Model.export`."""
    target = check_destination(path)
    parts = {"model": model, "probe": make_probe(model.learner, model.marginals)}
    archive.write(target, archive.MODEL, parts, RECORDS)
    return target


def save_analysis(analysis: Any, path: Any, keep: Any) -> None:
    """See `Analysis.save`."""
    check_destination(path)
    result, names = analysis.evaluation, _columns_to_keep(analysis, keep)
    figures = {
        "summary": result.summary(),
        "diagnostics": analysis.diagnostics,
        "model": analysis.model,
    }
    figures |= {"effects": analysis.effects} | (
        {"verdict": analysis.verdict} if analysis.settings.priced else {}
    )
    parts = {
        "study": analysis.study.with_columns(names),
        "test": None if analysis.test is None else analysis.test.with_columns(names),
        "learner": analysis.learner,
        "held_out": analysis.held_out,
        "scores": result.scores,
        "costs": result.costs,
        "notes": result.notes,
        "settings": analysis.settings,
        "environment": analysis.environment,
        "figures": figures,
        "probe": make_probe(analysis.learner, analysis.model.marginals),
    }
    archive.write(path, archive.ANALYSIS, parts, RECORDS)


def _columns_to_keep(analysis: Any, keep: Any) -> list[Any]:
    """Those that the analysis names, beyond the study's own, and those that the user asks for."""
    own = analysis.settings
    asked = [] if keep is None else list(keep) if pd.api.types.is_list_like(keep) else [keep]
    for name in asked:
        column(analysis.judged.data, name, "kept")
    eligible = own.eligible.values() if isinstance(own.eligible, Mapping) else [own.eligible]
    named = [own.unit, own.revenue, *eligible, own.folds if isinstance(own.folds, str) else None]
    single = [name for name in named if name is not None and pd.api.types.is_scalar(name)]
    return [*single, *cost_columns(analysis.evaluation.costs), *asked]
