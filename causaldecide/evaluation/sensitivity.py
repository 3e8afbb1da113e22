"""How profit depends on the costs assumed, and on confounding that was not measured."""

from collections.abc import Mapping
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
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.verdict import judge
from causaldecide.inference.gains import Gain

MAX_SCENARIOS = 10_000
MAX_CONFOUNDING = 100.0


def scenarios(ranges: Mapping[str, Any], draws: int, random_state: Any) -> list[dict[str, float]]:
    """Every combination of listed values; with any distribution among them, random draws."""
    if not ranges:
        raise InputError(
            "Name the costs to vary, such as contact=[5, 10, 15] or b11=norm(120, 10)."
        )
    lists = {
        name: [check_number(name, value) for value in np.atleast_1d(given).tolist()]
        for name, given in ranges.items()
        if not hasattr(given, "rvs")
    }
    if len(lists) == len(ranges):
        check_count("The number of scenarios", prod(map(len, lists.values())), 1, MAX_SCENARIOS)
        return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]
    rng, count = (
        np.random.default_rng(derive_seeds(random_state, 1)),
        check_count("draws", draws, 1, MAX_SCENARIOS),
    )
    drawn = {
        name: rng.choice(lists[name], count)
        if name in lists
        else given.rvs(count, random_state=rng)
        for name, given in ranges.items()
    }
    return pd.DataFrame(drawn).to_dict("records")


def under_costs(
    rule: Rule, found: list[dict[str, Any]], share: float, budget: float
) -> list[dict[str, Any]]:
    """For each scenario, the rule decided afresh, and today's list kept."""
    today, rows = judge(rule, share, budget).exposure, []
    for changes in found:
        sample = replace(rule.sample, costs=rule.sample.costs.replace(**changes))
        verdict = judge(replace(rule, sample=sample), share, budget)
        rows.append(
            {
                **changes,
                "recommendation": verdict.recommendation,
                "share": verdict.share,
                "changed": sample.share(np.abs(verdict.exposure - today)),
                **verdict.profit,
                "unchanged_list": float(sample.profit.weighted @ today),
                "treat_all": verdict.everyone["estimate"],
            }
        )
    return rows


def break_even(rule: Rule) -> list[dict[str, Any]]:
    """The cost of contact at which the rule's list, and treating all, would earn nothing."""
    sample, rows = rule.sample, []
    contact = np.minimum(sample.values.c11, sample.values.c01) * sample.sampling.weights
    before_contact = replace(sample.profit, weighted=sample.profit.weighted + contact)
    units = np.ones(len(sample)) / sample.by_unit(np.ones(len(sample)))
    contacts = Gain(sample.sampling.weights * units, sample.sampling)
    for name, exposure in (("targeted", 1.0 * rule.treat), ("treat_all", 1.0)):
        count = contacts.statistic(exposure)
        row = rule.names | {"list": name}
        if count.estimate > 0:
            row["contact"] = float((contact * exposure).sum() / count.estimate)
            row |= sample.sampling.interval(before_contact.statistic(exposure).over(count))
        rows.append(row)
    return rows


def confounding_bias(rule: Rule, strength: float) -> float:
    """The most that hidden confounding could have added to the rule's profit.

    In Tan's (2006) marginal sensitivity model, an unmeasured cause changes the odds of treatment
    by at most the factor ``strength``. The bounds are sharp for a binary outcome.
    """
    sample, rows = rule.sample, rule.treat
    scores, values = sample.scores.take(rows), sample.values.take(rows)
    treated = _overstatement(scores.mu11, values.treated_stake, strength) * (1 - scores.propensity)
    control = _overstatement(scores.mu10, -values.stake, strength) * scores.propensity
    return float(sample.sampling.weights[rows] @ (treated + control))


def _overstatement(p: Floats, stake: Any, strength: float) -> Floats:
    """How much less ``stake * p`` could be among the rows of the other arm."""
    lowest = np.maximum(p / strength, 1 - strength * (1 - p))
    highest = np.minimum(p * strength, 1 - (1 - p) / strength)
    return np.maximum(stake * (p - lowest), stake * (p - highest))


def strength_to_erase(rule: Rule, profit: float) -> float:
    """1 if there is no gain to erase; infinite if no strength up to the limit does it."""
    if profit <= 0:
        return 1.0
    if confounding_bias(rule, MAX_CONFOUNDING) < profit:
        return np.inf
    return float(
        brentq(lambda s: confounding_bias(rule, s) - profit, 1, MAX_CONFOUNDING, xtol=1e-4)
    )
