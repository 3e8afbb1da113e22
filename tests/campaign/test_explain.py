"""Explanations add up, and agree with Shapley values found by brute force."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd


def brute_force(model, row, background):
    """Over all subsets of the columns, through the public `predict` and `ecp`."""
    names, worth = list(background.columns), {}
    for size in range(len(names) + 1):
        for subset in combinations(names, size):
            mixed = background.assign(**{name: row[name] for name in subset})
            estimates = model.predict(mixed)
            worth[frozenset(subset)] = np.mean(model.costs.ecp(estimates.ite, estimates.p11, mixed))
    return [
        sum(
            (worth[subset | {name}] - value) / (len(names) * comb(len(names) - 1, len(subset)))
            for subset, value in worth.items()
            if name not in subset
        )
        for name in names
    ]


@pytest.mark.parametrize("kind", ["logit", "anchor", "anchor with a value by row", "tree"])
def test_close_to_exact_values(kind, model, analyse_shop, shop, new):
    frame = shop(12_000, 0)
    if kind != "logit":
        learner = cd.CausalTree() if kind == "tree" else cd.Anchor(effort="light")
        value = "worth" if "by row" in kind else 100
        costs = cd.CostBenefit.campaign(value=value, contact=5, incentive=10)
        model = analyse_shop(frame, costs, learner=learner, folds=2).model
    names = model.columns()
    background = frame[names].head(4000)
    exact = np.array([brute_force(model, row, background) for _, row in new.head(2).iterrows()])
    explained = model.explain(new.head(2))
    assert list(explained.columns) == [*names, "base"]
    assert np.linalg.norm(explained[names] - exact) < 0.08 * np.linalg.norm(exact)
    np.testing.assert_allclose(explained.sum(axis=1), model.decide(new.head(2)).ecp, atol=1e-10)


def test_a_row_is_explained_alike_in_any_file(model, new):
    pd.testing.assert_frame_equal(
        model.explain(new.head(50)).iloc[[7]], model.explain(new.iloc[[7]])
    )


def test_a_shared_contact_goes_to_the_unit(model, new):
    explained = model.explain(new.head(40), unit="home")
    np.testing.assert_allclose(explained.sum(axis=1), model.decide(new.head(40), unit="home").ecp)
    np.testing.assert_allclose(explained.home, 2.5)


def test_several_arms_explain_the_arm_chosen(offers):
    sim, model = offers
    rows = sim.data.head(200)
    free, tight = (model.decide(rows, "target", budget=budget) for budget in (None, 150))
    assert (free.best_arm != tight.best_arm).any()
    for decisions, budget in ((free, None), (tight, 150)):
        explained = model.explain(rows, action="target", budget=budget)
        np.testing.assert_allclose(explained.sum(axis=1), decisions.ecp, atol=1e-10)


def test_reasons_name_the_largest_contributions(model, new):
    rows = new.head(30)
    parts, words = model.explain(rows).drop(columns="base"), model.reasons(rows, top=2)
    assert list(words.columns) == ["reason_1", "reason_2"]
    for at, name in parts.abs().idxmax(axis=1).items():
        assert words.reason_1[at].startswith(f"{name} is ")
        assert ("(+" in words.reason_1[at]) == (parts[name][at] > 0)
    assert words.reason_1.str.match(r"region is (north|south|west) \([+-]\d").any()
