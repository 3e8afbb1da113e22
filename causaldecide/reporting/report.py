"""The HTML report: one file, which holds summaries and no row."""

from pathlib import Path
from typing import Any

import numpy as np

from causaldecide.core.files import check_destination, replacing
from causaldecide.evaluation.sensitivity import strength_to_erase
from causaldecide.reporting.pages import context_of, render
from causaldecide.targeting.bands import FEWEST_ROWS


def write_report(analysis: Any, path: Any, title: str | None = None) -> Path:
    """See `Analysis.report`."""
    target, priced = check_destination(path), analysis.settings.priced
    undecided = priced and analysis.recommendation == "undecided"
    page = render(
        "report.html",
        **context_of(analysis),
        title=title or _title(analysis),
        plots=_plots(analysis),
        break_even=_break_even(analysis) if priced else None,
        hidden_cause=_hidden_cause(analysis),
        plan=analysis.plan(population=len(analysis.judged)) if undecided else None,
        settings=_settings(analysis),
        fewest_rows=FEWEST_ROWS,
    )
    with replacing(target) as stream:
        stream.write(page.encode(errors="replace"))
    return target


def _title(analysis: Any) -> str:
    study, outcome = analysis.study, analysis.words.outcome
    arm = study.labels[1]
    named = isinstance(arm, str) and study.n_arms == 2
    if not analysis.settings.priced:
        return f"The effect of “{arm if named else study.treatment}” on {outcome}"
    if study.n_arms > 2:
        return f"Who should get which arm of “{study.treatment}”? Judged by {outcome}"
    return f"Who should get {f'“{arm}”' if named else 'the treatment'}? Judged by {outcome}"


def _plots(analysis: Any) -> list[str]:
    """The plots of the advice that apply, and agree with its limits."""
    if not analysis.settings.priced:
        return []
    rule, limits, money = analysis.evaluation.rule(), analysis.limits, analysis.words.money
    payoff, targets = rule.sample.payoff, analysis.verdict.action == "target"
    spends = money and payoff.spend(rule.means).any()
    applies = {
        # The curve by share gives each row its best arm, whatever that takes from a limit.
        "profit": len(rule.sample.offers) == 1 or not analysis.verdict.constrained,
        "spend": spends and limits["share"] is None and (targets or limits["budget_per_row"]),
        "budget": spends and isinstance(limits["share"], float) and targets,
        "costs": money and targets and np.ptp(payoff.contact) == 0,
    }
    applies["qini"] = applies["profit"] and targets and money
    return [kind for kind, shown in applies.items() if shown]


def _break_even(analysis: Any) -> dict[str, Any] | None:
    """For the targeted list or, if that is not advised and there is one arm, for everyone."""
    targets = analysis.verdict.action == "target"
    if analysis.verdict.constrained or not analysis.words.money:
        return None
    if not targets and analysis.study.n_arms > 2:
        return None
    row = analysis.evaluation.break_even().to_dict("records")[0 if targets else 1]
    name = "The targeted list" if targets else "Treating everyone"
    return row | {"name": name} if row.get("estimate", 0) > 0 else None


def _hidden_cause(analysis: Any) -> float | None:
    """The factor on the odds of treatment that would erase the profit of targeting, if advised."""
    if analysis.judged.known_propensities is not None or not analysis.settings.priced:
        return None
    if analysis.verdict.action != "target":
        return None
    rule = analysis.evaluation.rule()
    return strength_to_erase(rule, rule.sample.profit.statistic(rule.policy).estimate)


def _settings(analysis: Any) -> dict[str, Any]:
    own, rule = analysis.settings, analysis.evaluation.rule()
    seeds = getattr(analysis.learner, "seeds_", {})
    found = {
        "Analysed": analysis.environment.date,
        "Folds": None if rule.fold is None else len(np.unique(rule.fold)),
        "Budget": own.budget,
        "Capacity": own.capacity,
        "Treated together by": own.unit,
        "Eligible by": own.eligible,
        "Observed revenue": own.revenue,
        "Codes for missing": ", ".join(map(str, analysis.study.missing)) or None,
        "Bootstrap draws": rule.sample.sampling.draws,
        "Seed (random_state)": own.random_state,
        "Seeds given to grf": ", ".join(f"{name} {seed}" for name, seed in seeds.items()) or None,
    }
    return {name: value for name, value in found.items() if value is not None}
