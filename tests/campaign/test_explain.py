"""Explanations add up, and agree with Shapley values found by brute force."""

from functools import partial
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.campaign.shapley import Walks
from causaldecide.learners.forest.members import split_into_members


def brute_force(profit, row, background):
    """Over all subsets of the columns."""
    names, worth = list(background.columns), {}
    for size in range(len(names) + 1):
        for subset in combinations(names, size):
            mixed = background.assign(**{name: row[name] for name in subset})
            worth[frozenset(subset)] = np.mean(profit(mixed))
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

    def profit(mixed):
        estimates = model.predict(mixed)
        return model.costs.ecp(estimates.ite, estimates.p11, mixed)

    exact = np.array([brute_force(profit, row, background) for _, row in new.head(2).iterrows()])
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


def test_walks_are_exact_for_pairs_however_members_share_the_points(rng):
    points, x = rng.normal(size=(4, 3)), rng.normal(size=(5, 3))
    members = [lambda z, k=k: (k * z[:, 0] * z[:, 1] + z[:, 2])[None] for k in (1, 3)]
    k, start, row = np.array([1, 1, 3, 3]), points.T[:, None], x.T[:, :, None]
    change, halfway = row - start, (row + start) / 2
    exact = np.mean([k * change[0] * halfway[1], k * change[1] * halfway[0], change[2]], axis=-1)
    np.testing.assert_allclose(Walks(points, np.arange(3), 3).values(members, x)[0], exact)


def test_a_forest_s_correction_is_explained():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 3))).add_prefix("x")
    arm = rng.integers(3, size=len(frame))
    effect = np.array([0, 0.7, 0.9])[arm] * (frame.sum(axis=1) > 0)
    study = cd.Study(
        frame.assign(y=rng.binomial(1, 0.05 + effect), arm=arm), outcome="y", treatment="arm",
        control=0, covariates=list(frame), propensity="randomized",
    )  # fmt: skip
    costs = {arm: cd.CostBenefit.campaign(value=100, contact=10 * arm) for arm in (1, 2)}
    learner = cd.CausalForest(effort="light")
    model = cd.analyze(study, costs, learner=learner, compare=[], folds=2).model
    assert model.learner.weights_["causal_forest"] > 0.3

    fitted, x = model.learner.model_, frame.to_numpy()
    members = [member.means(x, np.arange(3)) for member in split_into_members(fitted, 8)]
    anchor, corrected = np.mean(members, axis=0)
    change = fitted.predict(x, False).matrix - fitted.anchor.predict(x).matrix
    assert np.linalg.norm(corrected - anchor - change) < 0.3 * np.linalg.norm(change)

    def profit(arm, mixed):
        estimates = model.predict(mixed)
        return 100 * estimates.ite[estimates.arm == arm]

    rows = frame.head(8)
    decisions, explained = model.decide(rows, "target"), model.explain(rows, action="target")
    assert decisions.best_arm.nunique() == 2
    np.testing.assert_allclose(explained.sum(axis=1), decisions.ecp, atol=1e-10)
    exact = np.array(
        [
            brute_force(partial(profit, arm), rows.loc[at], frame)
            for at, arm in decisions.best_arm.items()
        ]
    )
    assert np.linalg.norm(explained[frame.columns] - exact) < 0.15 * np.linalg.norm(exact)
