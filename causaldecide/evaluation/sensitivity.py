"""How profit depends on the costs assumed, and on confounding that was not measured."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError, check_count, check_number
from causaldecide.core.seeds import derive_seeds
from causaldecide.core.spelling import argument
from causaldecide.core.types import RandomState
from causaldecide.decision.costs import replace_costs
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.arms import single_arms
from causaldecide.evaluation.comparison import TARGET, Comparison
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.gains import Gain
from causaldecide.nuisance.scores import Scores

# A guard on time: each scenario is a verdict of its own.
MAX_SCENARIOS = 10_000
# The end of the search. No plausible hidden cause changes the odds of treatment a hundredfold.
MAX_CONFOUNDING = 100.0


def scenarios(
    ranges: Mapping[str, Any], draws: int, random_state: RandomState
) -> list[dict[str, float]]:
    """Every combination of listed values; with any distribution among them, random draws."""
    if not ranges:
        raise InputError(f"Name the costs to vary, such as {argument('contact', [5, 10, 15])}.")
    lists = {
        name: [check_number(name, value) for value in np.atleast_1d(given).tolist()]
        for name, given in ranges.items()
        if not hasattr(given, "rvs")
    }
    if len(lists) == len(ranges):
        check_count("The number of scenarios", prod(map(len, lists.values())), 1, MAX_SCENARIOS)
        return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    rng = np.random.default_rng(derive_seeds(random_state, 1))
    count = check_count("draws", draws, 1, MAX_SCENARIOS)
    drawn = {
        name: rng.choice(lists[name], count)
        if name in lists
        else given.rvs(count, random_state=rng)
        for name, given in ranges.items()
    }
    return pd.DataFrame(drawn).to_dict("records")


def under_costs(
    rule: Rule, changed: list[dict[str, float]], limits: Limits, advise: bool = True
) -> list[dict[str, Any]]:
    """For each scenario, the rule decided afresh, and today's list kept.

    The recommendation takes a posterior for each, so it is given only if asked to ``advise``.
    """
    today, rows = Comparison(rule, limits).choices[TARGET].held_out, []
    for changes in changed:
        sample = replace(rule.sample, costs=replace_costs(rule.sample.costs, **changes))
        comparison = Comparison(rule.judged_on(sample), limits)
        targeted = comparison.choices[TARGET]
        advice: dict[str, Any] = {"recommendation": comparison.recommendation} if advise else {}
        rows.append(
            {
                **changes,
                **advice,
                "share": sample.share(targeted.deployed),
                "changed": sample.share(np.abs(targeted.held_out - today).max(axis=0)),
                **comparison.interval(TARGET),
                "unchanged_list": float(np.vdot(sample.profit.weighted, today)),
                "treat_all": max(
                    comparison.choices[k].profit.estimate for k in comparison.everyone
                ),
            }
        )
    return rows


def break_even(rule: Rule) -> list[dict[str, Any]]:
    """The mean cost of contact at which the rule's list, and the best single arm, earn nothing."""
    sample, rows = rule.sample, []
    contact = sample.payoff.contact * sample.sampling.weights
    contacts = Gain(np.broadcast_to(sample.places, contact.shape), sample.sampling)
    best = int(np.argmax([profit.estimate for profit in single_arms(sample)]))
    for name, policy in (("targeted", rule.policy), ("treat_all", sample.everyone(best))):
        count = contacts.statistic(policy)
        row: dict[str, Any] = {**rule.names, "list": name}
        if count.estimate > 0:
            paid = Gain(contact, sample.sampling).statistic(policy)
            before_contact = sample.profit.statistic(policy).plus_known(paid)
            row["contact"] = paid.estimate / count.estimate
            row |= sample.sampling.interval(before_contact.over(count))
        rows.append(row)
    return rows


def confounding_bias(rule: Rule) -> Callable[[float], float]:
    """The most that hidden confounding of a given strength could have added to the rule's profit.

    In Tan's (2006) marginal sensitivity model, an unmeasured cause changes the odds of an arm by at
    most the factor ``strength``. It acts on the rows that were not in that arm.
    """
    sample, policy = rule.sample, rule.policy
    # The control's mean is subtracted from the profit.
    exposure = np.vstack([-policy.sum(axis=0), policy]) * sample.sampling.weights
    biases = [
        (_binary_bias if scores.family.binary else _amount_bias)(scores, arm, stakes)
        for scores, line in sample.valued_outcomes
        for arm, stakes in enumerate(line.per_outcome * exposure * (1 - scores.propensity))
    ]
    return lambda strength: sum(bias(strength) for bias in biases)


def _binary_bias(scores: Scores, arm: int, stakes: Floats) -> Callable[[float], float]:
    """These bounds are sharp."""
    p, stakes = scores.expected[arm][stakes != 0], stakes[stakes != 0]

    def bias(strength: float) -> float:
        lowest = np.maximum(p / strength, 1 - strength * (1 - p))
        highest = np.minimum(p * strength, 1 - (1 - p) / strength)
        return float(np.maximum(stakes * (p - lowest), stakes * (p - highest)).sum())

    return bias


def _amount_bias(scores: Scores, arm: int, stakes: Floats) -> Callable[[float], float]:
    """The worst case weighs the arm's unfavourable residuals most (Dorn and Guo, 2023).

    One quantile of the residuals serves for all rows, which can only overstate the bias.
    """
    weights = np.abs(stakes) * scores.inverse_weight(arm)
    rows = np.flatnonzero(weights)
    if len(rows) == 0:
        return lambda strength: 0.0
    residuals = np.sign(stakes[rows]) * (scores.y - scores.expected[arm])[rows]
    order, total = np.argsort(residuals), np.abs(stakes).sum()
    residuals, weights = residuals[order], weights[rows][order] / weights.sum()
    residuals = residuals - weights @ residuals
    shares, sums = (np.r_[0, np.cumsum(terms)] for terms in (weights, weights * residuals))
    return lambda s: float(-total * (s - 1 / s) * np.interp(1 / (1 + s), shares, sums))


def strength_to_erase(rule: Rule, profit: float) -> float:
    """1 if there is no gain to erase; infinite if no strength up to the limit does it."""
    if profit <= 0:
        return 1.0
    bias = confounding_bias(rule)
    if bias(MAX_CONFOUNDING) < profit:
        return np.inf
    return float(brentq(lambda s: bias(s) - profit, 1, MAX_CONFOUNDING, xtol=1e-4))
