"""Standard errors and intervals against resampling, grf and simulated truth."""

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from benchmarks.coverage_run import run


def plain_statistics(gain, score, other):
    """The textbook computation, on one resample of untied rows."""
    curve, rival = (np.r_[0, np.cumsum(gain[np.argsort(-s)])] / len(gain) for s in (score, other))
    ap, rival_ap = (np.trapezoid(c) / len(gain) for c in (curve, rival))
    policy = gain[score > 0].sum() / len(gain)
    return [ap, ap - curve[-1] / 2, policy, curve[len(gain) // 4], ap - rival_ap]


@pytest.mark.parametrize(
    ("world", "method"),
    [("smooth", "paper"), ("confounded", "dr"), ("clustered", "dr")],
)
def test_standard_errors_match_a_plain_resampling_bootstrap(world, method, rng):
    sim = cd.datasets.simulate(world, 3000, n_covariates=5)
    # Large stakes on the base rate make the estimated cut-off and the arm sizes matter.
    costs = cd.CostBenefit(b11=300, b10=100, c11=130, c01=130)
    study = sim.study()
    result = cd.evaluate(study, sim.truth, costs, method=method)
    ecp, ite = costs.ecp(sim.truth["ite"], sim.truth["p11"]).to_numpy(), sim.truth["ite"].to_numpy()
    scores = cd.outcome_scores(study)
    adjusted = (170 * scores["s11"] - 130 * scores["s01"] - 100 * scores["s10"]).to_numpy()
    value = np.where(study.w == 1, 300 * study.y - 130, 100 * study.y)
    groups = np.arange(3000) if study.clusters is None else study.clusters
    draws = []
    for _ in range(800):
        counts = np.bincount(rng.integers(study.n_clusters, size=study.n_clusters), minlength=3000)
        rows = np.repeat(np.arange(3000), counts[groups])
        w = study.w[rows]
        unadjusted = value[rows] * np.where(w == 1, 1 / w.mean(), -1 / (1 - w.mean()))
        gain = adjusted[rows] if method == "dr" else unadjusted
        draws.append(plain_statistics(gain, ecp[rows], ite[rows]))
    summary = result.summary().query("ranker == 'ecp'").set_index("metric")["std_error"]
    ours = [
        *summary[["ap", "ap_over_random", "policy_profit"]],
        result.curve([0.25])["std_error"].iloc[-1],
        result.compare().query("metric == 'ap'")["std_error"].iloc[0],
    ]
    np.testing.assert_allclose(ours, np.std(draws, axis=0), rtol=0.1)


@pytest.mark.parametrize("world", ["smooth", "clustered"])
def test_qini_matches_grfs_rate(world, r):
    sim = cd.datasets.simulate(world, 3000, n_covariates=5)
    study = sim.study()
    scores = cd.outcome_scores(study)
    rate = r("""function(scores, priority, clusters) {
      set.seed(1)
      found <- grf::rank_average_treatment_effect.fit(scores, priority, "QINI", R = 400,
                                                      clusters = clusters)
      c(found$estimate, found$std.err)
    }""")(scores["s11"] - scores["s10"], sim.truth["ite"], study.clusters)
    summary = cd.evaluate(study, sim.truth, sim.costs, scores=scores).summary()
    ours = summary.query("ranker == 'ite' and metric == 'qini'").iloc[0]
    assert ours["estimate"] == pytest.approx(rate[0], abs=1e-4)
    assert ours["std_error"] == pytest.approx(rate[1], rel=0.1)


def test_the_average_effect_matches_grfs():
    sim = cd.datasets.simulate("confounded", 3000, n_covariates=5)
    study = sim.study()
    grfs = cd.CausalForest(preset="grf", num_trees=200, random_state=1).fit(study).average_effect()
    ours = cd.evaluate(study, sim.truth, sim.costs).treat_all().iloc[-1]
    assert ours["estimate"] == pytest.approx(grfs["estimate"][0], abs=ours["std_error"] / 2)
    assert ours["std_error"] == pytest.approx(grfs["std_error"][0], rel=0.15)


def test_copies_within_a_cluster_add_no_certainty():
    sim = cd.datasets.simulate("smooth", 1500, n_covariates=5)
    rows = sim.data.index.repeat(10)
    copies = sim.data.loc[rows].assign(cluster=rows).reset_index(drop=True)
    clustered = cd.Study(copies, **sim.study().settings() | {"cluster": "cluster"})
    once = cd.evaluate(sim.study(), sim.truth, sim.costs).summary()
    tenfold = cd.evaluate(
        clustered, sim.truth.loc[rows].reset_index(drop=True), sim.costs
    ).summary()
    linear = ~once["metric"].str.startswith("mp")
    np.testing.assert_allclose(tenfold["std_error"][linear], once["std_error"][linear], rtol=0.05)


def test_the_scale_of_weights_changes_nothing(rng):
    sim = cd.datasets.simulate("confounded", 1000, n_covariates=5)
    sim.data["one"] = rng.uniform(0.5, 3, 1000)
    sim.data["hundred"] = 100 * sim.data["one"]
    one, other = (
        cd.evaluate(sim.study(weights=w), sim.truth, sim.costs) for w in ("one", "hundred")
    )
    pd.testing.assert_frame_equal(one.summary(), other.summary())


def test_a_group_that_is_never_treated_widens_the_interval():
    sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    sim.data["x5"] = 1.0 * (sim.data["x5"] > 1.5)
    before = cd.evaluate(sim.study(), sim.truth, sim.costs).treat_all().iloc[-1]
    sim.data["treated"] *= sim.data["x5"] == 0
    with pytest.warns(cd.StatisticalWarning, match=f"Poor overlap: {sim.data['x5'].sum():.0f} of"):
        after = cd.evaluate(sim.study(), sim.truth, sim.costs).treat_all().iloc[-1]
    # The group's effect could be anything within 0.5 of what the model says.
    assert after["std_error"] > 1.5 * before["std_error"]
    assert after["conf_high"] - after["estimate"] > 0.5 * sim.data["x5"].mean()


def test_a_quick_coverage_study():
    """With 60 runs a metric that covers 95% falls below 85% about once in a thousand."""
    rows = [
        row
        for world in ("flat", "rare", "clustered")
        for seed in range(20)
        for row in run(world, 2000, seed, ("fixed", "logit", "logit-jackknife"))
    ]
    found = pd.DataFrame(rows, columns=["mode", "metric", "covered", "width"])
    coverage = found.groupby(["mode", "metric"])["covered"].mean()
    assert coverage.min() >= 0.85
    assert 0.93 <= coverage["fixed"].loc[lambda c: ~c.index.str.contains("mp")].mean() <= 0.98


def test_at_a_clear_peak_the_mp_interval_beats_the_band():
    widths = {name: width for _, name, _, width in run("peak", 20_000, 0, ("fixed",))}
    assert widths["mp"] < 0.85 * widths["mp from band"]
