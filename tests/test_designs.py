"""Designs from practice: blocks, copies, counts, and campaigns that are no study."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import causaldecide as cd
from benchmarks import designs
from causaldecide.data.folds import count_split, make_folds
from tests.cases import designs as cases

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")


def build(design, seed=0, **changes):
    frame, options = design(np.random.default_rng(seed))
    return cd.Study(frame, outcome="y", treatment="w", **options | changes)


def effect(study):
    scores = cd.outcome_scores(study)
    return (scores["s11"] - scores["s10"]).mean()


@pytest.mark.parametrize(
    ("design", "column"),
    [
        (cases.blocks_named_as_cluster, "site"),
        (cases.store_codes_in_digits, "store_id"),
        (cases.three_hundred_areas, "area"),
        (designs.blocks_called_randomized, "site"),
    ],
)
def test_blocks_are_found_and_confound_neither_scores_nor_learners(design, column):
    study = build(design)
    assert study.blocks.names == [column]
    assert study.y[study.w == 1].mean() - study.y[study.w == 0].mean() > 0.08
    assert abs(effect(study)) < 0.04
    assert abs(cd.TLearner().fit(study).predict(study.data)["ite"].mean()) < 0.04


def test_a_trend_or_a_step_in_a_number_makes_no_blocks(make_study, rng):
    age = rng.integers(18, 80, 50_000)
    chance = expit((age - 50) / 15 + (age > 64))
    frame = pd.DataFrame({"age": age, "w": rng.random(len(age)) < chance})
    assert make_study(frame.assign(y=rng.random(len(age)) < chance)).blocks is None


def test_plain_trials_seldom_get_blocks(make_study, rng):
    def trial():
        sizes = {"code": 60, "home": 400, "w": 2, "y": 2}
        frame = pd.DataFrame({name: rng.integers(top, size=1000) for name, top in sizes.items()})
        return make_study(frame, cluster="home")

    assert sum(trial().blocks is not None for _ in range(60)) <= 1


def test_strata_give_the_stratified_difference(rng):
    site = rng.integers(4, size=4000)
    frame = pd.DataFrame({"site": site, "w": rng.random(4000) < (site + 1) / 5})
    frame["y"] = rng.random(4000) < 0.1 + site / 6 + 0.1 * frame["w"]
    means = frame.groupby(["site", "w"])["y"].mean().unstack()
    expected = (means[True] - means[False]) @ np.bincount(site) / 4000
    for propensity in (None, "randomized"):
        options = {"covariates": [], "strata": "site", "propensity": propensity}
        study = cd.Study(frame, outcome="y", treatment="w", **options)
        assert effect(study) == pytest.approx(expected, abs=0.002)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_balancing_gives_every_block_the_same_mix_of_arms(seed, arms):
    rng = np.random.default_rng(seed)
    cells = pd.DataFrame([(s, a) for s in range(5) for a in range(arms)], columns=["site", "w"])
    frame = cells.assign(n=rng.integers(3, 30, len(cells)), y=np.arange(len(cells)) // 3 % 2)
    options = {"covariates": [], "control": 0, "strata": "site", "counts": "n"}
    study = cd.Study(frame, outcome="y", treatment="w", **options)
    mix = pd.crosstab(
        study.data["site"].to_numpy(),
        study.arm,
        study.balanced().row_weights,
        aggfunc="sum",
        normalize="index",
    )
    np.testing.assert_allclose(mix, np.tile(np.bincount(study.arm) / len(study), (5, 1)))


def test_stores_in_pairs_have_even_chances_whatever_their_size():
    np.testing.assert_allclose(build(designs.paired_stores).known_propensities, 0.5)


def test_a_code_by_which_treatment_was_assigned_is_refused():
    study = build(cases.skewed_stores, covariates=["store"], cluster=None, propensity=None)
    with pytest.raises(cd.InputError, match="no overlap.*cluster='store'"):
        cd.TLearner().fit(study)


def test_codes_can_be_named_as_categories():
    study = build(designs.twelve_codes, categorical=["site"])
    assert study.x.shape[1] == 3 + 12
    np.testing.assert_array_equal(cd.Study(study.data, **study.settings()).x, study.x)
    with pytest.raises(cd.InputError, match="'region' is not among"):
        build(designs.twelve_codes, categorical="region")


def test_counts_equal_the_expanded_rows(make_study, rng):
    cells = pd.MultiIndex.from_product([range(3), [0, 1], [0, 1]], names=["x", "w", "y"])
    table = cells.to_frame(index=False).assign(n=np.r_[0, rng.integers(20, 90, 11)])
    counted = make_study(table, ["x"], counts="n")
    expanded = make_study(table.loc[table.index.repeat(table["n"])].reset_index(drop=True), ["x"])
    pd.testing.assert_frame_equal(cd.outcome_scores(counted), cd.outcome_scores(expanded))
    assert len(cd.Study(counted.data, **counted.settings())) == table["n"].sum()
    with pytest.raises(cd.InputError, match="'n' must hold whole numbers"):
        make_study(table.assign(n=0.5), ["x"], counts="n")


def test_counted_rows_are_not_taken_for_copies_or_clusters(make_study):
    frame = designs.plain_trial(np.random.default_rng(0))[0]
    study = make_study(frame.assign(n=2, row=frame.index), cases.X, counts="n")
    assert study.clusters is None
    assert cd.diagnose(study).messages("serious") == []


def test_copies_count_once_and_stay_in_one_fold():
    with pytest.warns(cd.StatisticalWarning, match="only 1,200 different"):
        study = build(cases.repeated_by_a_join)
    assert count_split(np.arange(4800) % 1200, make_folds(study, None, 0)) == 0
    once = cd.Study(study.data.head(1200), **study.settings())
    errors = [designs.treating_everyone(own)["std_error"] for own in (study, once)]
    assert errors[0] == pytest.approx(errors[1], rel=0.02)


def test_look_alikes_are_no_copies_unless_an_id_says_so(make_study, rng):
    frame = pd.DataFrame(rng.integers(2, size=(3000, 12))).add_prefix("x")
    frame = frame.assign(w=rng.random(3000) < 0.85, y=rng.random(3000) < 0.03)
    assert make_study(frame).clusters is None
    joined = pd.concat([frame.assign(customer_id=frame.index)] * 2)
    assert make_study(joined, ["x0", "x1"]).n_clusters == 3000


def test_copies_are_found_in_a_large_study(make_study, rng):
    frame = pd.DataFrame({"x": rng.normal(size=110_000), "w": rng.integers(2, size=110_000)})
    frame["y"] = rng.integers(2, size=len(frame))
    assert make_study(pd.concat([frame, frame])).n_clusters < 110_001


def test_hillstroms_chance_copies_change_nothing(hillstrom):
    assert hillstrom.clusters is None
    assert hillstrom.blocks is None


def test_who_delivered_the_treatment_is_no_cluster_once_one_is_named():
    frame, options = cases.skewed_stores(np.random.default_rng(0))
    frame["coach"] = frame["store"] % 6 + 6 * frame["w"]
    study = cd.Study(frame, outcome="y", treatment="w", **options)
    assert not any("cluster=" in text for text in cd.diagnose(study).findings["message"])


@pytest.mark.parametrize("seed", range(3))
def test_six_clusters_can_be_analysed(seed):
    study = build(designs.six_stores, seed)
    found = cd.analyze(study, designs.COSTS, learner=cd.TLearner(), compare=[]).verdict.everyone
    assert found["conf_low"] < -4 < found["conf_high"]


@pytest.fixture
def campaign(rng):
    """A list of the top half by a score, of which a tenth was held out, with its outcomes."""
    frame = pd.DataFrame(rng.normal(size=(3000, 3)), columns=cases.X)
    estimates = pd.DataFrame({"ite": 0.04 + np.tanh(frame["x1"] + frame["x2"]) / 20, "p11": 0.3})
    decisions = cd.decide(estimates, designs.COSTS, holdout=0.1, random_state=0)
    return frame.join(decisions).assign(y=rng.integers(2, size=3000), w=decisions["treat"])


@pytest.mark.parametrize(
    ("kept", "covariates", "propensity"),
    [
        ({"treat_probability": "treat_probability"}, [], "randomized"),
        ({"treat": "treat", "holdout": "holdout"}, [], None),
        ({"treat_probability": "q"}, [], None),
        ({"ecp": "score"}, ["x1"], None),
        ({}, cases.X, None),
        ({}, cases.X, "randomized"),
        ({}, cases.X, 0.9),
    ],
)
def test_a_whole_campaign_is_refused(campaign, make_study, kept, covariates, propensity):
    frame = campaign[[*cases.X, "w", "y", *kept]].rename(columns=kept)
    with pytest.raises(cd.InputError, match=r"measure\("):
        cd.TLearner().fit(make_study(frame, covariates, propensity=propensity))


def test_the_chosen_rows_and_a_new_trial_on_an_old_list_pass(campaign, make_study, rng):
    chosen = campaign[campaign["treat_probability"] > 0]
    for frame in (chosen, campaign.assign(w=rng.integers(2, size=3000))):
        assert make_study(frame, cases.X).findings == []


def test_a_rule_with_a_few_exceptions_is_refused_and_a_slope_is_not(campaign, make_study, rng):
    study = make_study(
        campaign[[*cases.X, "y"]].assign(w=campaign["w"] | (rng.random(3000) < 0.02))
    )
    with pytest.raises(cd.InputError, match="no overlap"):
        cd.TLearner().fit(study)
    assert cd.datasets.simulate("confounded", 3000, n_covariates=5).study().findings == []
