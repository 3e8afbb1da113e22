"""The HTML report: one file, which holds summaries and no row."""

from pathlib import Path
from typing import Any

import numpy as np

from causaldecide.api.analysis import Analysis
from causaldecide.core.files import check_destination, replacing
from causaldecide.evaluation.sensitivity import strength_to_erase
from causaldecide.reporting import wording
from causaldecide.reporting.pages import render
from causaldecide.targeting.bands import FEWEST_ROWS

_SEGMENTED = 3
_MOST_SEGMENTS = 8


def write_report(analysis: Analysis, path: Any, title: str | None = None) -> Path:
    """See `Analysis.report`."""
    target, study, result = check_destination(path), analysis.study, analysis.evaluation
    profile, arm = analysis.profile(), study.arms.index[0]
    offer = f"“{arm}”" if isinstance(arm, str) else "the treatment"
    page = render(
        "report.html",
        title=title or f"Who should get {offer}? Judged by “{study.outcome}”",
        analysis=analysis,
        decision=wording.Decision.of(analysis),
        whom=wording.whom(profile),
        profile=profile,
        segments=_segments(analysis, wording.leading_covariates(analysis, profile)[:_SEGMENTED]),
        tree=analysis.rule_tree(),
        break_even=result.break_even().iloc[0],
        hidden_cause=_hidden_cause(analysis),
        settings=_settings(analysis),
        fewest_rows=FEWEST_ROWS,
    )
    with replacing(target) as stream:
        stream.write(page.encode(errors="replace"))
    return target


def _segments(analysis: Analysis, names: list[Any]) -> list[tuple[Any, Any]]:
    """Each segment's row for targeting, with its row for treating everyone."""
    table = analysis.segments(names).groupby("covariate", sort=False).head(2 * _MOST_SEGMENTS)
    rows = table.to_dict("records")
    return list(zip(rows[::2], rows[1::2], strict=True))


def _hidden_cause(analysis: Analysis) -> float | None:
    """The factor on the odds of treatment that would erase the unlimited rule's profit."""
    if analysis.judged.known_propensity is not None or analysis.settings.revenue is not None:
        return None
    result = analysis.evaluation
    rule = result.rule()
    return strength_to_erase(rule, rule.statistic("policy_profit").estimate)


def _settings(analysis: Analysis) -> dict[str, Any]:
    own, sampling = analysis.settings, analysis.evaluation.sample.sampling
    folds = "labels given by the user" if np.ndim(own.folds) else own.folds
    found = {
        "Analysed": analysis.environment.date,
        "Judged on": "a separate test sample" if analysis.test else f"sequential folds: {folds}",
        "Budget": own.budget,
        "Capacity": own.capacity,
        "Treated together by": own.unit,
        "Observed revenue": own.revenue,
        "Codes for missing": ", ".join(map(str, analysis.study.missing)) or None,
        "Bootstrap draws": sampling.draws,
        "Seed (random_state)": own.random_state,
        "Seeds given to grf": ", ".join(
            f"{name} {seed}" for name, seed in getattr(analysis.learner, "seeds_", {}).items()
        )
        or None,
    }
    return {name: value for name, value in found.items() if value is not None}
