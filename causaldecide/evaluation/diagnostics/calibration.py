"""Checks of held-out estimates: calibration by group, and a test for heterogeneity."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from causaldecide.core.arrays import Bools
from causaldecide.evaluation.diagnostics.design_checks import histogram_by_arm
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.ranking import Ranking

GROUPS = 5


def _eligible(rule: Rule, arm: int) -> Bools:
    sample = rule.sample
    return np.ones(len(sample), dtype=bool) if sample.eligible is None else sample.eligible[arm]


def _names(rule: Rule, arm: int) -> dict[str, object]:
    offers = rule.sample.offers
    return {"learner": rule.learner} | ({"arm": offers[arm]} if len(offers) > 1 else {})


def calibration(rule: Rule) -> pd.DataFrame:
    """The mean outcome if treated, and the effect, as predicted and observed in fifths of each."""
    sample, lines = rule.sample, []
    for quantity, means, gain in (
        (sample.study.family.treated, rule.means.treated, sample.treated_outcomes),
        ("ite", rule.means.effect, sample.outcomes),
    ):
        for arm, values in enumerate(means):
            if not (eligible := _eligible(rule, arm)).any():
                continue
            edges = np.unique(np.quantile(values[eligible], np.arange(1, GROUPS) / GROUPS))
            group = np.searchsorted(edges, values)
            for number, k in enumerate(np.flatnonzero(np.bincount(group[eligible])), 1):
                inside = eligible & (group == k)
                predicted = np.average(values[inside], weights=sample.sampling.weights[inside])
                lines.append(
                    _names(rule, arm)
                    | {"quantity": quantity, "group": number}
                    | {"rows": sample.headcount(inside), "predicted": predicted}
                    | sample.sampling.interval(gain.among(inside, sample.everyone(arm)))
                )
    return pd.DataFrame(lines)


def heterogeneity(rule: Rule) -> pd.DataFrame:
    """The Qini area of ranking by each arm's effect, and a one-sided test that it is above zero."""
    sample, outcomes, lines = rule.sample, rule.sample.outcomes, []
    for arm, effect in enumerate(rule.means.effect):
        eligible = _eligible(rule, arm)
        gain = outcomes
        if len(sample.offers) > 1:
            gain = outcomes.of_choice(
                np.broadcast_to(sample.everyone(arm) > 0, gain.weighted.shape)
            )
        if not eligible.all():
            # Rows that cannot have the arm score its average, so that they tell nothing.
            average = gain.per_row[eligible].sum() / sample.sampling.weights[eligible].sum()
            filled = np.where(eligible, gain.per_row, average * sample.sampling.weights)
            gain = replace(gain, weighted=filled)
        ranking = Ranking.of(effect, sample.sampling.weights, rule.fold)
        qini = sample.sampling.interval(ranking.area(gain, over_random=True))
        p_value = 1.0
        if qini["std_error"] > 1e-15:
            p_value = float(ndtr(-qini["estimate"] / qini["std_error"]))
        lines.append(_names(rule, arm) | qini | {"p_value": p_value})
    return pd.DataFrame(lines)


def treated_mean_by_arm(rule: Rule) -> pd.DataFrame:
    """The histogram, in each arm, of the mean outcome if treated (averaged over treated arms)."""
    sample = rule.sample
    values = rule.means.treated.mean(axis=0)
    table = histogram_by_arm(
        sample.study, values, sample.scores.arm, sample.sampling.weights, sample.study.family
    )
    table.insert(0, "learner", rule.learner)
    return table
