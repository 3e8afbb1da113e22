import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import causaldecide as cd

DIRECT = """function(X, Y, W, weights, clusters, new, seeds) {
  treated <- W == 1
  effect <- grf::causal_forest(X, Y, W, num.trees = 200, sample.weights = weights,
                               clusters = clusters, seed = seeds[1])
  level <- grf::regression_forest(X[treated, ], Y[treated], num.trees = 200,
                                  sample.weights = weights[treated], clusters = clusters[treated],
                                  seed = seeds[2])
  ite <- predict(effect, new, estimate.variance = TRUE)
  p11 <- predict(level, new, estimate.variance = TRUE)
  c(ite$predictions, sqrt(ite$variance.estimates), p11$predictions, sqrt(p11$variance.estimates),
    grf::average_treatment_effect(effect)[1], grf::test_calibration(effect)[, 1],
    grf::best_linear_projection(effect, X[, 2])[, 1], grf::variable_importance(effect))
}"""

DIRECT_ARMS = """function(X, Y, W, new, seeds) {
  fit <- if (max(W) == 1) grf::causal_forest else grf::multi_arm_causal_forest
  effect <- fit(X, Y, if (max(W) == 1) W else factor(W), num.trees = 100, seed = seeds[1])
  ite <- predict(effect, new, estimate.variance = TRUE)
  average <- grf::average_treatment_effect(effect)
  c(ite$predictions, sqrt(ite$variance.estimates), average[["estimate"]], average[["std.err"]])
}"""


def simulate(world="step", n=1000, **options):
    return cd.datasets.simulate(world, n, **{"n_covariates": 5} | options)


@pytest.mark.parametrize("plain", [True, False])
def test_the_grf_preset_equals_direct_calls(r, rng, plain):
    sim, new = simulate("smooth" if plain else "clustered"), simulate(n=50, random_state=1).data
    sim.data["weight"] = rng.uniform(0.5, 2, 1000)
    if not plain:
        sim.data.loc[::7, "x3"] = new.loc[::5, "x3"] = np.nan
    study = sim.study(weights=None if plain else "weight")
    forest = cd.CausalForest(preset="grf", num_trees=200, random_state=3).fit(study)
    x, seeds = sim.data[sim.covariates], list(forest.seeds_.values())
    arrays = x, study.y, study.w, study.row_weights, study.clusters, new[sim.covariates], seeds
    direct, ours = r(DIRECT)(*arrays), forest.predict(new)
    assert not ours["clipped"].any()
    figures = [
        *ours[["ite", "ite_se", "p11", "p11_se"]].to_numpy().T,
        forest.average_effect()["estimate"],
        forest.calibration_test()["estimate"],
        forest.best_linear_projection("x2")["estimate"],
        forest.variable_importance().set_index("covariate").loc[sim.covariates, "importance"],
    ]
    np.testing.assert_allclose(np.concatenate(figures).astype(float), direct, rtol=0, atol=1e-10)


@pytest.mark.parametrize("world", ["offers", "measurement", "offers_spend"])
def test_the_grf_preset_equals_direct_calls_for_arms_and_amounts(r, world):
    sim, new = simulate(world, random_state=3), simulate(world, 50, random_state=1).data
    study = sim.study(propensity=None)
    forest = cd.CausalForest(preset="grf", num_trees=100, random_state=3).fit(study)
    seeds = list(forest.seeds_.values())
    direct = r(DIRECT_ARMS)(study.x, study.y, study.arm, new[sim.covariates], seeds)
    ours = forest.predict(new)[["ite", "ite_se"]].to_numpy().reshape(50, -1, 2).T
    average = forest.average_effect()[["estimate", "std_error"]].to_numpy().T
    np.testing.assert_allclose(np.r_[ours.ravel(), average.ravel()], direct, rtol=0, atol=1e-10)


@pytest.fixture(scope="module")
def fitted():
    sim = simulate(n=6000)
    return sim, cd.CausalForest(random_state=1).fit(sim.study())


def test_the_default_recovers_a_step_and_its_intervals_cover(fitted):
    forest = fitted[1]
    new = simulate(n=2000, random_state=1)
    table, truth = forest.predict(new.data), new.truth
    for name in ("ite", "p11"):
        assert (table[name] - truth[name]).std() < 0.6 * truth[name].std()
        assert truth[name].between(table[f"{name}_low"], table[f"{name}_high"]).mean() > 0.9
    assert (table["ite_p11_cov"].abs() <= table["ite_se"] * table["p11_se"]).all()
    importance = forest.variable_importance()
    assert importance["covariate"][0] == "x2"
    assert importance["importance"].sum() == pytest.approx(1)


def test_forests_that_do_not_help_leave_the_anchor_as_it_is(fitted):
    sim, forest = fitted
    assert forest.weights_ == {"causal_forest": 0, "regression_forest": 0}
    alone = cd.Anchor(random_state=1).fit(sim.study())
    pd.testing.assert_frame_equal(forest.predict(sim.data[:50]), alone.predict(sim.data[:50]))


def five_conditions(n, arms, seed=0):
    """An amount whose effects need five conditions at once, which no sum of small terms gives."""
    rng = np.random.default_rng(seed)
    x, arm = rng.normal(size=(n, 6)), rng.integers(arms, size=n)
    effects = np.outer((x[:, :5] > -0.5).all(axis=1), [0, 3, -2][:arms])
    y = x[:, 5] + effects[np.arange(n), arm] + rng.normal(size=n)
    return pd.DataFrame(x, columns=list("abcdef")).assign(arm=arm, y=y), effects[:, 1:].ravel()


@pytest.fixture(scope="module", params=[2, 3])
def corrected(request):
    frame = five_conditions(6000, request.param)[0]
    roles = {"outcome": "y", "treatment": "arm", "control": 0, "propensity": "randomized"}
    study = cd.Study(frame, covariates=list("abcdef"), **roles)
    return study, cd.CausalForest(random_state=1).fit(study)


def test_forests_draw_the_edge_that_the_anchor_cannot(corrected):
    study, forest = corrected
    new, truth = five_conditions(2000, study.n_arms, seed=1)
    table = forest.predict(new)
    alone = forest.model_.anchor.predict(study.encoder.encode(new)).effect.T.ravel()
    assert forest.weights_["causal_forest"] > 0.3
    assert np.mean((table["ite"] - truth) ** 2) < 0.7 * np.mean((alone - truth) ** 2)
    assert 0.9 < np.mean((table["ite_low"] <= truth) & (truth <= table["ite_high"])) < 0.995
    assert forest.variable_importance()["covariate"].iloc[-1] == "f"


def test_prediction_needs_neither_r_nor_rows_and_no_row_depends_on_its_batch(
    corrected, monkeypatch
):
    study, forest = corrected
    whole, bare = forest.predict(study.data[:40]), copy.copy(forest)
    del bare.study_, bare.forests_, bare.held_out_
    monkeypatch.setattr(cd.bridge.calls, "_backend", object())
    singly = pd.concat(bare.predict(study.data[i : i + 1]) for i in range(40))
    np.testing.assert_allclose(singly[["ite", "ite_se"]], whole[["ite", "ite_se"]], atol=1e-10)
    with pytest.raises(cd.InputError, match="training rows"):
        bare.average_effect()


def test_summaries_have_rows_for_each_arm(corrected):
    study, forest = corrected
    truth = np.array([3, -2][: study.n_arms - 1]) * 0.6915**5
    average, calibration = forest.average_effect(), forest.calibration_test()
    assert ((average["estimate"] - truth).abs() < 3 * average["std_error"]).all()
    assert calibration["estimate"].tolist() == pytest.approx([1] * 2 * len(truth), abs=0.25)
    slopes = forest.best_linear_projection("a").query("term == 'a'")["estimate"]
    assert slopes.tolist() == pytest.approx(truth * 0.3521 / 0.6915, abs=0.1)
    assert ("arm" in average) == (study.n_arms > 2)


def in_r(code, forest):
    from rpy2 import robjects

    return robjects.r(f"function(f, x = f$X.orig) {code}")(forest)


def test_grfs_summaries_of_the_native_forests_describe_the_learner(fitted):
    sim, forest = fitted
    native, table = forest.native(), forest.predict(sim.data)
    effect, level = native["causal_forest"], native["regression_forest"]
    ours = forest.average_effect().loc[0, ["estimate", "std_error"]].tolist()
    assert list(in_r("grf::average_treatment_effect(f)", effect)) == pytest.approx(ours, abs=2e-4)
    assert in_r("mean(grf::get_scores(f))", effect)[0] == pytest.approx(ours[0], abs=2e-4)
    assert list(in_r("grf::test_calibration(f)[, 1]", effect)) == pytest.approx([1, 1], abs=0.35)
    treated = table["p11"][sim.data["treated"] == 1]
    for grf_object, expected in ((effect, table["ite"]), (level, treated)):
        assert np.abs(list(in_r("predict(f)$predictions", grf_object)) - expected).mean() < 0.01
    assert "without trees" in in_r("capture.output(print(f))", effect)[0]


@pytest.mark.parametrize(
    "call",
    [
        "predict(f, x)",
        "predict(f, estimate.variance = TRUE)",
        "grf::variable_importance(f)",
        "grf::get_forest_weights(f)",
        "grf::get_tree(f, 1)",
        "grf::merge_forests(list(f, f))",
        "predict(unserialize(serialize(f, NULL)), x)",
    ],
)
def test_grf_calls_that_need_trees_are_refused(corrected, call):
    for native in corrected[1].native().values():
        said = in_r(f"tryCatch({{ {call}; 'an answer' }}, error = conditionMessage)", native)
        assert "Use the learner's own predict()" in said[0]


def test_the_defaults_native_forest_is_not_taken_for_a_users_own(fitted):
    with pytest.raises(cd.InputError, match="lacks that learner's anchor"):
        cd.decide(fitted[1].native()["causal_forest"], fitted[0].costs)


def test_nearby_seeds_share_no_trees():
    study = simulate(n=300).study()
    forests = (cd.CausalForest(preset="grf", num_trees=100, random_state=seed) for seed in (1, 2))
    one, other = (
        {frozenset(rows) for rows in forest.fit(study).forests_["causal_forest"].drawn()}
        for forest in forests
    )
    assert len(one) >= 50
    assert not one & other


def test_the_users_nuisance_models_are_used():
    study = simulate("confounded").study()
    models = {"outcome_model": LogisticRegression(), "propensity_model": LogisticRegression()}
    native = cd.CausalForest(random_state=1, **models).fit(study).native()["causal_forest"]
    scores = cd.outcome_scores(study, random_state=1, **models)
    y_hat = scores.eval("propensity * mu11 + (1 - propensity) * mu10")
    np.testing.assert_allclose(list(in_r("f$Y.hat", native)), y_hat)
    np.testing.assert_allclose(list(in_r("f$W.hat", native)), scores["propensity"])


def test_too_few_trees_for_an_average_is_an_error():
    forest = cd.CausalForest(preset="grf", num_trees=10, random_state=1).fit(simulate().study())
    with pytest.raises(cd.InputError, match="no out-of-bag estimate.*num_trees"):
        forest.average_effect()


@pytest.mark.parametrize(
    "option",
    [
        {"sample_fraction": 0.8},
        {"num_trees": 1e9},
        {"honesty": "no"},
        {"preset": "fast"},
        {"effort": 1},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises(cd.InputError, match=next(iter(option))):
        cd.CausalForest(**option).fit(simulate().study())


def test_equal_cluster_weights_are_refused_where_blocks_need_weights(rng):
    row = np.arange(600)
    frame = pd.DataFrame({"x": rng.normal(size=600), "block": row % 3, "shop": row % 60})
    frame["w"] = rng.random(600) < 0.3 + 0.2 * frame["block"]
    frame["y"] = rng.normal(3 * frame["x"] * frame["w"])
    roles = {"outcome": "y", "treatment": "w", "strata": "block", "cluster": "shop"}
    with pytest.raises(cd.InputError, match="equalize_cluster_weights.*blocks"):
        cd.CausalForest(equalize_cluster_weights=True).fit(
            cd.Study(frame, covariates=["x"], **roles)
        )


def test_the_stack_names_a_wrong_forest():
    with pytest.raises(cd.InputError, match="forest must be a CausalForest.*; found"):
        cd.Stack(cd.TLearner()).fit(simulate().study())


def test_intervals_can_be_given_up():
    sim = simulate(n=300)
    forest = cd.CausalForest(ci_group_size=1, sample_fraction=0.7).fit(sim.study())
    assert "ite_se" not in forest.predict(sim.data)


@pytest.mark.parametrize("preset", ["default", "grf"])
def test_a_covariates_scale_does_not_matter(preset):
    sim = simulate(n=600)
    huge = sim.data.assign(x2=sim.data["x2"] * 2.0**515)
    plain, scaled = (
        cd.CausalForest(preset=preset, num_trees=50, random_state=1)
        .fit(cd.Study(frame, **sim.study().settings()))
        .predict(frame)["ite"]
        for frame in (sim.data, huge)
    )
    np.testing.assert_allclose(scaled, plain, atol=1e-6)


@pytest.mark.parametrize("world", ["step", "offers_spend"])
def test_the_stack_moves_the_effects_and_keeps_the_mean_over_arms(world):
    sim = simulate(world, 2000)
    study, stack = sim.study(), cd.Stack(random_state=1)
    stack.fit(study)
    blended, alone = (learner._estimate(study.x, 0.95) for learner in (stack, stack.forest_))
    shares = np.bincount(study.arm) / len(study)
    np.testing.assert_allclose(shares @ blended.matrix, shares @ alone.matrix, atol=1e-10)
    assert sum(stack.weights_.values()) == pytest.approx(1)
    assert np.abs(blended.effect - alone.effect).mean() < 0.5 * alone.effect_se.mean()


def test_the_stack_turns_from_a_forest_that_cannot_split():
    sim, new = simulate("step", 8000), simulate("step", random_state=1)
    stumps = cd.CausalForest(preset="grf", num_trees=40, min_node_size=8000)
    stack = cd.Stack(stumps, random_state=1).fit(sim.study(propensity="randomized"))
    assert stack.weights_["boosting"] > 0.5
    assert (stack.predict(new.data)["ite"] - new.truth["ite"]).std() < 0.7 * new.truth["ite"].std()


def test_covariates_picked_by_luck_earn_the_forests_no_weight():
    step = cd.datasets.World(lambda x: (0.3 + 0.25 * (x[1] > 0), np.full(x.shape[1], 0.3), 0.5))
    for seed in (1, 2):
        sim = simulate(step, 3000, n_covariates=1000, random_state=seed)
        forest = cd.CausalForest(random_state=1).fit(sim.study(propensity="randomized"))
        assert not any(forest.weights_.values())


@pytest.mark.parametrize("preset", ["default", "grf"])
def test_blocks_that_are_no_covariate_leave_no_false_effect(rng, preset):
    block = rng.integers(20, size=3000)
    frame = pd.DataFrame({"x": rng.normal(size=3000), "block": block})
    frame["w"] = rng.random(3000) < 0.2 + 0.03 * block
    frame["y"] = rng.random(3000) < 0.1 + 0.04 * block
    study = cd.Study(frame, outcome="y", treatment="w", covariates=["x"], strata="block")
    forest = cd.CausalForest(preset=preset, num_trees=100, random_state=1).fit(study)
    assert np.diff(frame.groupby("w")["y"].mean()) > 0.12
    assert abs(forest.predict(frame)["ite"].mean()) < 0.05
    average = forest.average_effect().iloc[0]
    assert average["conf_low"] < 0 < average["conf_high"]
