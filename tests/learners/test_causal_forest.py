import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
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
    grf::average_treatment_effect(effect), grf::test_calibration(effect)[, 1],
    grf::best_linear_projection(effect, X[, 2])[, 1], grf::variable_importance(effect))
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
    found = [
        *ours[["ite", "ite_se", "p11", "p11_se"]].to_numpy().T,
        forest.average_effect().loc[0, ["estimate", "std_error"]],
        forest.calibration_test()["estimate"],
        forest.best_linear_projection("x2")["estimate"],
        forest.variable_importance().set_index("covariate").loc[sim.covariates, "importance"],
    ]
    np.testing.assert_allclose(np.concatenate(found).astype(float), direct, rtol=0, atol=1e-10)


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
    assert forest.variable_importance()["covariate"][0] == "x2"


def test_the_defaults_native_forest_gives_whole_effects_to_grfs_summaries(fitted):
    from rpy2 import robjects

    sim, forest = fitted
    native = forest.native()["causal_forest"]
    assert list(native.rclass) == ["causal_forest", "grf"]
    estimate, std_error = robjects.r("grf::average_treatment_effect")(native)
    assert abs(estimate - sim.truth["ite"].mean()) < 3 * std_error
    assert forest.calibration_test()["estimate"].tolist() == pytest.approx([1, 1], abs=0.35)
    inputs = forest.forest_inputs(sim.data[:3])["causal_forest"]
    assert inputs.shape == (3, robjects.r("function(f) ncol(f$X.orig)")(native)[0])


def test_the_covariance_has_the_sign_and_size_seen_over_repeated_studies():
    new = simulate("rare", 30, random_state=99).data
    tables = [
        cd.CausalForest(num_trees=40, random_state=seed)
        .fit(simulate("smooth", 600, random_state=seed).study(propensity="randomized"))
        .predict(new)
        for seed in range(12)
    ]
    ite, p11 = (np.array([t[name] for t in tables]) for name in ("ite", "p11"))
    seen = np.corrcoef((ite - ite.mean(axis=0)).ravel(), (p11 - p11.mean(axis=0)).ravel())[0, 1]
    stated = pd.concat(tables).eval("ite_p11_cov / ite_se / p11_se").mean()
    assert stated == pytest.approx(seen, abs=0.2)


def test_nearby_seeds_share_no_trees():
    from rpy2 import robjects

    study = simulate(n=300).study()
    drawn = robjects.r("function(f) sapply(f$`_drawn_samples`, function(s) toString(sort(s)))")
    one, other = (
        set(drawn(cd.CausalForest(random_state=seed).fit(study).native()["causal_forest"]))
        for seed in (1, 2)
    )
    assert len(one) > 100
    assert not one & other


def test_the_users_nuisance_models_are_used():
    study = simulate("confounded").study()
    models = {"outcome_model": LogisticRegression(), "propensity_model": LogisticRegression()}
    forest = cd.CausalForest(num_trees=100, random_state=1, **models).fit(study)
    scores = cd.outcome_scores(study, random_state=1, **models)
    y_hat = scores.eval("propensity * mu11 + (1 - propensity) * mu10")
    np.testing.assert_allclose(forest._out_of_bag().field("Y.hat"), y_hat)
    np.testing.assert_allclose(forest._out_of_bag().field("W.hat"), scores["propensity"])


def test_too_few_trees_for_an_average_is_an_error():
    forest = cd.CausalForest(num_trees=10, random_state=1).fit(simulate().study())
    with pytest.raises(cd.InputError, match="no out-of-bag estimate.*num_trees"):
        forest.average_effect()


@pytest.mark.parametrize(
    "option", [{"sample_fraction": 0.8}, {"num_trees": 1e9}, {"honesty": "no"}, {"preset": "fast"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(cd.InputError, match=next(iter(option))):
        cd.CausalForest(**option).fit(simulate().study())


def test_intervals_can_be_given_up():
    sim = simulate(n=300)
    forest = cd.CausalForest(ci_group_size=1, sample_fraction=0.7).fit(sim.study())
    assert "ite_se" not in forest.predict(sim.data)


def test_the_stack_leans_on_whichever_member_fits():
    def logistic(x):
        return expit(1 + 1.5 * x[0] + x[1] * x[2]), expit(x[1] - 1), 0.5

    for world, right, wrong in (
        (cd.datasets.World(logistic), "logit", "shapes"),
        ("pocket", "shapes", "logit"),
    ):
        stack, new = cd.Stack(random_state=1), simulate(world, random_state=1)
        weights = stack.fit(simulate(world, 10_000).study()).weights_
        assert weights[right] > 3 * weights[wrong]
        members = stack.anchor_.predict(new.data[new.covariates].to_numpy())[0]
        blended, misfit = (
            (ite - new.truth["ite"]).std()
            for ite in (stack.predict(new.data)["ite"], getattr(members, wrong))
        )
        assert blended < misfit
