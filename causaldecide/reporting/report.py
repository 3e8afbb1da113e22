"""The HTML report: one file, which holds summaries and no row."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from causaldecide.core import parallel
from causaldecide.core.files import check_destination, replacing
from causaldecide.core.types import PathLike
from causaldecide.core.words import MOST_NAMED, capital, listed
from causaldecide.evaluation.sensitivity import strength_to_erase
from causaldecide.reporting.pages import context_of, render
from causaldecide.reporting.results import Reported
from causaldecide.targeting.bands import FEWEST_ROWS


def write_report(analysis: Reported, path: PathLike, title: str | None = None) -> Path:
    """See `Analysis.report`."""
    target, priced = check_destination(path), analysis.settings.priced
    context = context_of(analysis) | {
        "title": title or _title(analysis),
        "plots": _plots(analysis),
        "break_even": _break_even(analysis) if priced else None,
        "hidden_cause": _hidden_cause(analysis),
        "settings": _settings(analysis),
        "fewest_rows": FEWEST_ROWS,
    }
    names = ["earnings"] * priced + ["who"] * bool(context["picks"])
    jobs = [
        partial(render, "section.html", name=f"{name}.html", **context)
        for name in [*names, "effects", "assumptions", "technical"]
    ]
    body = parallel.side_by_side(jobs, len(analysis.judged), "Reporting")
    page = render("report.html", body=body, **context)
    with replacing(target) as stream:
        stream.write(page.encode(errors="replace"))
    return target


def _title(analysis: Reported) -> str:
    words, offers = analysis.words, analysis.study.labels[1:]
    names = [words.for_arm(arm, offers).treatment or "the treatment" for arm in offers]
    if not analysis.settings.priced:
        named = listed(names) if len(names) <= MOST_NAMED else "each treatment"
        return f"The effect of {named} on {words.outcome}"
    names = [words.control] * bool(words.control) + names
    named = listed(names, "or") if len(offers) <= MOST_NAMED else "which treatment"
    return f"Who should get {named}? Judged by {words.outcome}"


def _plots(analysis: Reported) -> list[str]:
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


def _break_even(analysis: Reported) -> dict[Any, Any] | None:
    """For the targeted list or, if that is not advised and there is one arm, for everyone."""
    targets = analysis.verdict.action == "target"
    if analysis.verdict.constrained or not analysis.words.money:
        return None
    if not targets and analysis.study.n_arms > 2:
        return None
    row = analysis.evaluation.break_even().to_dict("records")[0 if targets else 1]
    name = "The targeted list" if targets else capital(analysis.words.everyone())
    return row | {"name": name} if row.get("estimate", 0) > 0 else None


def _hidden_cause(analysis: Reported) -> float | None:
    """The factor on the odds of treatment that would erase the profit of targeting, if advised."""
    if analysis.judged.known_propensities is not None or not analysis.settings.priced:
        return None
    if analysis.verdict.action != "target":
        return None
    rule = analysis.evaluation.rule()
    return strength_to_erase(rule, rule.sample.profit.statistic(rule.policy).estimate)


def _settings(analysis: Reported) -> dict[str, object]:
    settings, rule = analysis.settings, analysis.evaluation.rule()
    seeds = getattr(analysis.learner, "seeds_", {})
    facts = {
        "Folds": None if rule.fold is None else len(np.unique(rule.fold)),
        "Budget": settings.budget,
        "Capacity": settings.capacity,
        "Treated together by": settings.unit,
        "Eligible by": settings.eligible,
        "Observed revenue": settings.revenue,
        "Codes for missing": ", ".join(map(str, analysis.study.missing)) or None,
        "Bootstrap draws": rule.sample.sampling.draws,
        "Seed (random_state)": settings.random_state,
        "Seeds given to grf": ", ".join(f"{name} {seed}" for name, seed in seeds.items()) or None,
    }
    return {name: value for name, value in facts.items() if value is not None}
