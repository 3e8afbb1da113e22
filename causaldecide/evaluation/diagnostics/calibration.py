"""Checks of held-out estimates: calibration by group, and a test for heterogeneity."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from causaldecide.evaluation.rules import Rule
from causaldecide.inference.ranking import Ranking

GROUPS = 5


def calibration(rule: Rule) -> pd.DataFrame:
    """Mean predicted and observed ``p11`` and ``ite``, in fifths of each."""
    sample, rows = rule.sample, []
    weights = sample.sampling.weights
    for quantity, values, gain in (
        ("p11", rule.means.treated[0], sample.treated_outcomes),
        ("ite", rule.means.effect[0], sample.outcomes),
    ):
        edges = np.unique(np.quantile(values, np.arange(1, GROUPS) / GROUPS))
        group = np.searchsorted(edges, values)
        for number, k in enumerate(np.flatnonzero(np.bincount(group)), 1):
            inside = group == k
            names = {"learner": rule.learner, "quantity": quantity, "group": number}
            predicted = np.average(values[inside], weights=weights[inside])
            found = sample.sampling.interval(gain.among(inside))
            rows.append(names | {"rows": int(inside.sum()), "predicted": predicted} | found)
    return pd.DataFrame(rows)


def heterogeneity(rule: Rule) -> dict[str, Any]:
    """The Qini area of ranking by ``ite``, and a one-sided test that it is above zero."""
    sample = rule.sample
    ranking = Ranking.of(rule.means.effect[0], sample.sampling.weights, rule.fold)
    found = sample.sampling.interval(ranking.area(sample.outcomes, over_random=True))
    p_value = ndtr(-found["estimate"] / found["std_error"]) if found["std_error"] > 1e-15 else 1.0
    return {"learner": rule.learner} | found | {"p_value": float(p_value)}
