import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

import causaldecide as cd
from causaldecide.learners.trees.splits import Bins


@pytest.fixture(scope="module")
def study():
    return cd.datasets.simulate("step", 10_000, n_covariates=5).study(propensity=0.5)


def test_the_rules_describe_the_predictions(study):
    learner = cd.CausalTree(random_state=1).fit(study)
    leaves, ite = learner.leaves(), learner.predict(study).ite
    assert len(leaves) > 1 and leaves.share.sum() == pytest.approx(1)
    for leaf in leaves.itertuples():
        inside = study.data.eval(leaf.rule)
        assert inside.mean() == pytest.approx(leaf.share, abs=1e-3)
        assert ite[inside].median() == pytest.approx(leaf.estimate)


def test_categories_are_named_in_rules(case_d, make_study):
    data = case_d(50).assign(x=lambda d: np.where(d.x == 1, "new", "old"))
    leaves = cd.CausalTree(random_state=1).fit(make_study(data)).leaves()
    assert sorted(leaves.rule) in (["not x=new", "x=new"], ["not x=old", "x=old"])


def test_honest_leaves_cover_their_true_average():
    covered = []
    for seed in range(15):
        sim = cd.datasets.simulate("smooth", 3000, n_covariates=5, random_state=seed)
        learner = cd.CausalTree(random_state=seed).fit(sim.study(propensity=0.5))
        truth = sim.truth.ite.groupby(learner.predict(sim.data).ite.round(9).to_numpy()).mean()
        leaves = learner.leaves().sort_values("estimate")
        covered += list(
            pd.Series(truth.to_numpy(), leaves.index).between(*leaves.T[-2:].to_numpy())
        )
    assert len(covered) > 20 and np.mean(covered) > 0.85


def test_no_leaf_rests_on_a_few_clusters(case_d, make_study):
    data = case_d(50)
    data["shop"] = data.groupby(["x", "w", data.index // 40 % 4]).ngroup()
    leaves = cd.CausalTree(random_state=1).fit(make_study(data, cluster="shop")).leaves()
    assert leaves.rule.tolist() == ["all rows"]


def test_an_adaptive_tree_gives_means_of_scores_and_no_interval(study):
    learner = cd.CausalTree(honest=False, random_state=1).fit(study)
    scores, ite = cd.outcome_scores(study, random_state=1), learner.predict(study).ite
    means = (scores.s11 - scores.s10).groupby(ite.round(9)).transform("mean")
    np.testing.assert_allclose(ite, means, atol=1e-9)
    assert learner.leaves().conf_low.isna().all()


@settings(max_examples=15)
@given(seed=st.integers(0, 10_000), scale=st.sampled_from([1e-12, 1.0, 1e12]))
def test_plain_trees_predict_as_scikit_learn_s(make_study, seed, scale):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": scale * rng.normal(size=200), "b": rng.integers(3, size=200)})
    study = make_study(data.assign(w=np.arange(200) % 2, y=rng.integers(2, size=200)))
    bins = Bins.of(study)
    model = DecisionTreeRegressor(max_depth=4).fit(bins.codes, study.y)
    values = np.where(model.tree_.children_left > 0, np.nan, model.tree_.value.ravel())
    summed = bins.plain(1.0, [(model.tree_, values)] * 2).predict(study.x)
    np.testing.assert_allclose(summed, 1 + 2 * model.predict(bins.codes))
