"""What the report, a notebook and the prompt all say first, as named facts and alerts."""

from collections.abc import Iterator
from dataclasses import replace

from causaldecide.core.display import Alert
from causaldecide.core.spelling import call
from causaldecide.core.words import Interval, arm_name, listed
from causaldecide.evaluation.arms import allowing_for, single_arms
from causaldecide.learners.forest.anchored import MOST_ROWS_FOR_FORESTS
from causaldecide.reporting import pricing
from causaldecide.reporting.advice import Advice
from causaldecide.reporting.results import Reported
from causaldecide.reporting.wording import in_full

_OF_STATUS = {"accepted": "Overruled", "corrected": "Corrected", "noted": "Note"}
_OF_SEVERITY = {"serious": "Warning", "caution": "Caution", "note": "Note"}
_ORDER = ["Overruled", "Warning", "Corrected", "Caution", "Note"]
_OUTLIER = (
    "One extreme value of {!r} makes much of its variance. Held-out results count it in full, so "
    "the intervals are wide. The study's findings say whose it is."
)


def alerts(analysis: Reported, *words: str, name_rows: bool = False) -> list[Alert]:
    """The audit's findings and the diagnostics, each once, worst first.

    ``words``, such as "Warning", picks some kinds. A page may be handed on, so it names no row.
    """
    findings = dict.fromkeys([*analysis.study.findings, *analysis.judged.findings])
    raised = []
    for finding in findings:
        shown = finding
        if finding.kind == "outlier" and not name_rows:
            shown = replace(finding, message=_OUTLIER.format(finding.column))
        text = shown.message if finding.status == "corrected" else shown.text
        raised.append(Alert(_OF_STATUS.get(finding.status, "Warning"), text))
    for line in analysis.diagnostics.findings.to_dict("records"):
        if not any(finding.message in line["message"] for finding in findings):
            raised.append(Alert(_OF_SEVERITY[line["severity"]], line["message"]))
    return [alert for word in words or _ORDER for alert in raised if alert.word == word]


def decision_facts(advice: Advice) -> dict[str, str]:
    """What the action earns, at what cost, and what is open. Facts that do not apply are empty."""
    words, limits = advice.words, advice.limits
    limit = "budget" if advice.analysis.settings.capacity is None else "capacity"
    who = f"Those whom the model ranks first. The list itself comes from {call('decide')}."
    forgoes = f"What the {limit} forgoes" if len(limits) == 1 else "What the limits forgo"
    facts = {
        "Who": who if advice.verdict.picks_rows else "",
        "What it earns" if words.money else "What it achieves": _earnings(advice),
        "Costs" if words.money else "What counts": pricing.in_words(advice.analysis),
        forgoes: _forgone(advice),
        "Still unknown": "\n".join(_unknowns(advice)),
        "How sure": advice.verdict.risk,
    }
    return {name: text for name, text in facts.items() if text}


def _earnings(advice: Advice) -> str:
    verdict, words, treated = advice.verdict, advice.words, sum(advice.given)
    if not treated:
        everyone = advice.with_unit(verdict.everyone)
        return f"Nothing: it is the baseline. Against it, {_everyone(advice)} measured {everyone}."
    total = f"{advice.with_unit(verdict.action_profit)}, against {words.nobody}"
    effect = verdict.action_effect
    if words.money or effect is None:
        unit = advice.analysis.settings.unit
        each = in_full(verdict.action_profit, advice.rows / treated, words)
        spent = advice.spent.sum()
        return (
            f"The study measured a {words.profit} of {total}. That is {each} per "
            f"{words.row if unit is None else f'“{unit}”'} treated"
            + f", after spending {words.amount(spent)} in all" * bool(spent and words.money)
            + "."
        )
    each = in_full(effect, words.per)
    if not words.binary:
        return (
            f"The study measured {'a' if words.want == 'fewer' else 'an'} {words.change} of {each} "
            f"{words.per_rows} treated, against {words.nobody}."
        )
    gross = "Before the threshold, it" if words.net else "That"
    return (
        f"The study measured {total}. {gross} is {each} {words.per_rows} treated. "
        f"The number needed to treat is {words.number_needed(effect)}."
    )


def _forgone(advice: Advice) -> str:
    """The advice without limits, against that with them, on the same held-out rows."""
    if not advice.verdict.constrained:
        return ""
    free, words = Advice(advice.analysis, advice.analysis.evaluation.verdict()), advice.words
    limits = listed(advice.limits)
    if free.given == advice.given:
        return f"Nothing: with or without {limits}, the advice is the same."
    difference = free.verdict.advised.profit - advice.verdict.advised.profit
    # One arm for all was picked from among the arms on these same rows.
    picked_from = len(free.given) if free.verdict.action == "treat_all" else 1
    gain = allowing_for(advice.sample.sampling, picked_from).interval(difference)
    spending = f", spending {words.amount(free.spent.sum())}" * bool(
        words.money and sum(free.given)
    )
    without = (
        f"Without {limits}, the advice would be to {_lower(free.verdict.instruction)}{spending}."
    )
    if gain["estimate"] <= 0:
        measured = f"The difference measured {advice.with_unit(gain)}."
        return f"Nothing that the study could see. {without} {measured}"
    return f"About {advice.with_unit(gain)}. {without}"


def _unknowns(advice: Advice) -> Iterator[str]:
    """Each question whose interval holds 0, and what no interval can answer."""
    questions = [
        f"Whether {question}: the difference measured {advice.with_unit(interval)}."
        for question, interval in _comparisons(advice)
        if interval["conf_low"] < 0 < interval["conf_high"]
    ]
    analysis = advice.analysis
    if analysis.judged.known_propensities is None:
        questions.append(
            "Whether something unrecorded swayed who was treated, as the study was not declared "
            "to be randomized."
        )
    if alerts(analysis, "Overruled"):
        questions.append("Whether what was overruled is harmless. No interval allows for it.")
    yield from questions or [f"Only whether other {advice.words.rows} will respond as these did."]


def _comparisons(advice: Advice) -> Iterator[tuple[str, Interval]]:
    verdict, words, sample = advice.verdict, advice.words, advice.sample
    several = len(sample.offers) > 1
    if verdict.action == "treat_none":
        if not verdict.constrained:
            yield f"{_everyone(advice)} would beat {words.nobody}", verdict.everyone
        if advice.targeting_contends:
            yield f"the model's list would beat {words.nobody}", verdict.profit
        return
    if verdict.recommendation == "undecided":
        yield f"this beats {words.nobody}", verdict.action_profit
    if verdict.picks_rows:
        yield f"the model's list beats {verdict.rival}", advice.over_rival
        return
    if several:
        profits = dict(zip(sample.offers, single_arms(sample), strict=True))
        advised = profits.pop(verdict.arm)
        second = max(profits, key=lambda arm: profits[arm].estimate)
        lead = allowing_for(sample.sampling, len(profits)).interval(advised - profits[second])
        closest = "the other treatments, the closest of which is " * (len(profits) > 1)
        yield f"{arm_name(verdict.arm)} beats {closest}{arm_name(second)}", lead
    if advice.targeting_contends:
        yield f"choosing for each {words.row} would do better", verdict.advantage


def _everyone(advice: Advice) -> str:
    several = len(advice.sample.offers) > 1
    name = "the best treatment for everyone" if several else advice.words.everyone()
    return name + " with no limit" * advice.verdict.constrained


def _lower(sentence: str) -> str:
    return sentence[:1].lower() + sentence[1:]


def evidence_facts(analysis: Reported) -> dict[str, str]:
    """How many rows were held out, and what decided."""
    words, study, held_out = analysis.words, analysis.study, analysis.evaluation.sample.headcount()
    if analysis.test is not None:
        evidence = (
            f"The model was fitted on {words.count(study.headcount)}, and judged on {held_out:,} "
            "others that were held out."
        )
    else:
        count = "All" if held_out == study.headcount else f"{held_out:,} of the"
        evidence = (
            f"{count} {words.count(study.headcount)} were held out in turn, and judged by a model "
            "that had not seen them."
        )
    if study.adjust_for:
        columns = listed(f"“{name}”" for name in study.adjust_for)
        evidence += f" The comparison adjusts for {columns}, on which no list or estimate depends."
    return {"Evidence": evidence, "The model": _model(analysis)}


def _model(analysis: Reported) -> str:
    """A learner may give its forests no weight, and then they must not get the credit."""
    name = analysis.evaluation.rule().learner
    match name, getattr(analysis.learner, "decided_by", None):
        case "Anchor", _:
            return "A Bayesian regression (Anchor)."
        case "CausalForest", "anchor" if analysis.study.headcount > MOST_ROWS_FOR_FORESTS:
            return (
                "A Bayesian regression (Anchor) decided alone. With so many rows, causal forests "
                "add too little to be tried."
            )
        case "CausalForest", "anchor":
            return (
                "A Bayesian regression (Anchor) decided alone. Causal forests were tried on top of "
                "it, did not help, and got no weight."
            )
        case "CausalForest", "anchor and forests":
            return "A Bayesian regression (Anchor), corrected by grf's forests (CausalForest)."
        case _, "anchor":
            return f"{name}, in which the causal forests got no weight."
    return f"{name}."
