"""The audit: studies that mislead are corrected or stopped, and sound ones are left alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.data.audit.baseline import Baseline
from causaldecide.data.folds import count_split, make_folds
from tests.cases import misleading

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
COSTS = cd.CostBenefit.campaign(value=100, contact=4)


def build(design, seed=0, **changes):
    frame, options = design(np.random.default_rng(seed))
    return cd.Study(frame, outcome="y", treatment="w", **options | changes)


def analyze(study, costs=COSTS, **options):
    return cd.analyze(study, costs, learner=cd.TLearner(), compare=[], folds=3, **options)


def average_effect(study):
    """Of the first treated arm."""
    judged = cd.evaluate(study, {}, COSTS, policies={"all": study.labels[1]})
    return judged.treat_all().query("metric == 'average_effect'").iloc[0]


def names(study, status):
    return [finding.name for finding in study.findings if finding.status == status]


@pytest.mark.parametrize("design", misleading.RAMPS)
def test_a_ramp_stops_and_adjusting_for_it_removes_the_bias(design):
    with pytest.raises(
        cd.InputError, match="adjust_for='when'.*accept='assignment:when'"
    ) as raised:
        analyze(build(design))
    assert raised.value.column == "when"
    adjusted = build(design, adjust_for="when")
    assert adjusted.findings == [] and adjusted.blocks.names == ["when"]
    effect = average_effect(adjusted)
    assert effect["conf_low"] < 0 < effect["conf_high"]


def test_a_ramp_along_the_index_stops():
    with pytest.raises(cd.InputError, match="depends on 'index'.*making the index a column"):
        analyze(build(misleading.ramped_by_the_index))


def test_any_column_may_lie_unused(make_study, rng):
    frame, _ = misleading.ramped_with_traffic(rng)
    odd = {
        "lists": [[1]] * 3000,
        "blank": None,
        "infinite": np.inf,
        "text": frame["x1"].astype(str),
    }
    odd |= {"wait": pd.to_timedelta(frame["x2"], "D"), "kind": pd.Categorical(frame.index % 3)}
    study = make_study(frame.astype({"when": str}).assign(**odd), misleading.X)
    assert "where it is 0 to 13" in study.findings[0].message
    assert names(study, "open") == ["assignment:when"]


def test_new_files_need_no_column_that_was_adjusted_for():
    study = build(misleading.ramped_by_date, adjust_for="when", covariates=[*misleading.X, "when"])
    estimates = cd.TLearner().fit(study).predict(study.data[misleading.X])
    assert abs(estimates["ite"].mean()) < 0.04


def test_every_door_asks_an_open_question_but_diagnose_lists_it():
    study = build(misleading.ramped_by_date)
    assert "assignment:when" in repr(study)
    assert "depends on 'when'" in cd.diagnose(study).messages("serious")[0]
    sound = build(misleading.ramped_by_date, adjust_for="when")
    for call in (
        lambda: cd.TLearner().fit(study),
        lambda: cd.outcome_scores(study),
        lambda: cd.cross_predict(cd.TLearner(), study),
        lambda: cd.evaluate(study, {}, COSTS, policies={"all": True}),
        lambda: cd.leaderboard(study, [cd.TLearner()], COSTS),
        lambda: analyze(sound, test=study),
    ):
        with pytest.raises(cd.InputError, match="depends on 'when'"):
            call()


@pytest.mark.parametrize("accept", ["assignment", ["assignment:when"]])
def test_an_overruled_finding_is_listed(accept, tmp_path):
    analysis = analyze(build(misleading.ramped_by_date, accept=accept))
    assert analysis.verdict.everyone["conf_low"] > 0
    analysis.save(tmp_path / "saved.cdz")
    for shown in (analysis, cd.load(tmp_path / "saved.cdz")):
        assert "assignment:when" in repr(shown)
    assert "assignment:when" in analysis.report(tmp_path / "report.html").read_text()


def test_accept_overrules_only_what_it_names():
    assert names(build(misleading.ramped_by_date, accept="assignment:other"), "open")
    assert build(misleading.joined_to_orders, accept="units").clusters is None
    with pytest.raises(cd.InputError, match="names of findings.*'ramp'"):
        build(misleading.ramped_by_date, accept="ramp")


def test_a_date_that_follows_treatment_is_left_alone(make_study, rng):
    w, delay = rng.integers(2, size=6000), rng.exponential(5, 6000)
    days = {"shifted": rng.integers(28, size=6000) + 4 * w, "stretched": delay * (1 + w)}
    dates = {name: misleading.START + pd.to_timedelta(day, "D") for name, day in days.items()}
    frame = pd.DataFrame(dates).assign(
        w=w, y=rng.random(6000) < 0.1 + days["shifted"] / 99 + delay / 99
    )
    study = make_study(frame, [])
    assert study.findings == [] and study.blocks is None


@pytest.mark.parametrize("design", misleading.LATE_ARMS)
def test_an_arm_added_late_is_compared_only_with_rows_that_could_have_had_it(design):
    study = build(design)
    late = study.data["when"] >= study.data.loc[study.data["w"] == "b", "when"].min()
    np.testing.assert_array_equal(study.eligible, [late, np.ones(len(study), dtype=bool)])
    rates = study.data[late].groupby("w")["y"].mean()
    plain = rates["b"] - rates["none"]
    assert average_effect(study)["estimate"] == pytest.approx(plain * late.mean(), abs=0.01)
    estimates = cd.TLearner().fit(study).predict(study.data)
    assert estimates.query("arm == 'b'")["ite"].mean() == pytest.approx(plain, abs=0.02)


@pytest.mark.parametrize("design", misleading.REPEATS)
def test_rows_that_repeat_a_unit_are_clustered_by_it(design):
    with pytest.warns(cd.StatisticalWarning, match="accept='units"):
        study = build(design)
    assert study.n_clusters == (40 if design is misleading.stores_not_named else 600)
    assert count_split(study.clusters, make_folds(study, None, 0)) == 0


def test_a_named_cluster_must_keep_copies_together():
    joined = build(misleading.joined_to_orders)
    frame = joined.data.assign(order=np.arange(3000), store=joined.data["who"] % 50)
    assert names(cd.Study(frame, **joined.settings() | {"cluster": "order"}), "open") == [
        "units:who"
    ]
    assert names(cd.Study(frame, **joined.settings() | {"cluster": "store"}), "open") == []


def test_a_ramp_is_found_despite_stray_blanks(make_study, rng):
    frame, _ = misleading.ramped_by_date(rng)
    frame["when"] = frame["when"].mask(rng.random(3000) < 0.1)
    assert names(make_study(frame, []), "open") == ["assignment:when"]
    assert make_study(frame, [], adjust_for="when", propensity="randomized").findings == []


def test_a_join_gives_the_standard_error_of_one_row_each():
    joined = build(misleading.joined_to_orders)
    once = cd.Study(joined.data.drop_duplicates("who"), **joined.settings())
    assert once.clusters is None
    assert average_effect(joined)["std_error"] == pytest.approx(
        average_effect(once)["std_error"], rel=0.05
    )


@pytest.mark.parametrize("design", misleading.CAMPAIGNS)
def test_a_campaign_stops_despite_exceptions(design):
    with pytest.raises(cd.InputError, match=r"no chance of.*measure\("):
        analyze(build(design))


@settings(max_examples=10)
@given(st.permutations(["treat", "ecp", "holdout", "treat_probability", "customer_id"]))
def test_names_do_not_matter(order):
    frame, _ = misleading.ramped_by_date(np.random.default_rng(0))
    renamed = dict(zip(["w", "x1", "zeros", "x2", "when"], order, strict=True))
    frame = frame.assign(zeros=0).rename(columns=renamed)
    roles = {"outcome": "y", "treatment": order[0], "covariates": [order[1], order[3]]}
    assert names(cd.Study(frame, **roles), "open") == [f"assignment:{order[4]}"]
    assert cd.Study(frame.drop(columns=order[4]), **roles).findings == []


def test_a_covariate_after_treatment_stops_a_trial_and_is_named_otherwise():
    with pytest.raises(cd.InputError, match="differ in 'visits'.*recorded after treatment"):
        analyze(build(misleading.covariate_after_treatment))
    undeclared = build(misleading.covariate_after_treatment, propensity=None)
    assert "'visits' may have been recorded after" in cd.diagnose(undeclared).messages("caution")[0]
    effect = average_effect(build(misleading.covariate_after_treatment, covariates=misleading.X))
    assert effect["conf_low"] < 10 < effect["conf_high"]


@pytest.mark.parametrize("propensity", [None, "randomized"])
def test_a_cost_paid_on_take_up_stops(shared, propensity):
    frame = pd.read_csv(shared / "data" / "jtpa.csv.gz").assign(cost=lambda f: 1500 * f["training"])
    roles = {"outcome": "earnings", "treatment": "assignmt", "covariates": ["age", "prevearn"]}
    study = cd.Study(frame, propensity=propensity, **roles)
    with pytest.raises(cd.InputError, match="'cost' gives away the treatment.*received="):
        analyze(study, cd.CostBenefit.campaign(value=1, contact="cost"))
    effect = analyze(study, cd.CostBenefit.campaign(value=1, contact=940)).effects.table.iloc[0]
    terms = frame[["assignmt", "age", "prevearn"]].assign(constant=1).fillna(0)
    least_squares = np.linalg.lstsq(terms, frame["earnings"])[0][0]
    assert effect["estimate"] == pytest.approx(least_squares, abs=100)


def test_one_giant_order_is_named(make_study, rng):
    frame = pd.DataFrame({"w": rng.integers(2, size=3000), "y": rng.normal(100, 30, 3000)})
    assert make_study(frame).findings == []
    frame.loc[17, "y"] = 10_000
    with pytest.warns(cd.StatisticalWarning, match="Row 17 has 'y' of 10,000"):
        assert names(make_study(frame), "noted") == ["outlier:y"]


def test_the_test_of_balance_holds_for_rare_values_and_a_tiny_arm(make_study, rng):
    rare = (rng.random((612, 2000)) < 0.005) * 1.0
    frame = pd.DataFrame({"w": np.arange(612) < 12, "y": rng.integers(2, size=612)})
    baseline = Baseline.of(make_study(frame))
    assert baseline.excess(rare, baseline.designed).max() < 1
    assert baseline.excess(frame[["w"]].to_numpy(float), baseline.designed)[0] > 1


def test_clean_trials_are_left_alone():
    for seed in range(30):
        study = build(misleading.clean_trial, seed)
        assert names(study, "open") + names(study, "corrected") == [], seed


PUBLIC = {
    "hillstrom": ("spend", "segment", "recency history mens zip_code", {"control": "No E-Mail"}),
    "criteo10k": ("visit", "treatment", " ".join(f"f{j}" for j in range(12)), {}),
    "ggl2008": ("voted", "treatment", "sex yob p2004", {"control": "Control", "cluster": "hh_id"}),
    "actg175": ("cens", "arms", "age wtkg karnof cd40 cd80", {"control": 0, "strata": "strat"}),
    "colon": ("status", "rx", "sex age nodes differ", {"control": "Obs"}),
    "jtpa": ("earnings", "assignmt", "site sex age prevearn married", {}),
}


@pytest.mark.parametrize("name", PUBLIC)
def test_public_trials_are_left_alone(shared, name):
    outcome, treatment, covariates, design = PUBLIC[name]
    frame = pd.read_csv(shared / "data" / f"{name}.csv.gz")
    roles = {"outcome": outcome, "treatment": treatment, "covariates": covariates.split()}
    for propensity in (None, "randomized"):
        assert cd.Study(frame, propensity=propensity, **roles, **design).findings == []


def test_public_observational_studies_are_not_stopped(shared):
    covariates = pd.read_csv(shared / "data" / "acic2016_covariates.csv.gz")
    for _, world in pd.read_csv(shared / "data" / "acic2016_worlds.csv.gz").groupby("setting"):
        frame = covariates.join(world.reset_index(drop=True))
        for outcome in ("y", "event"):
            study = cd.Study(frame, outcome=outcome, treatment="w", covariates=list(covariates))
            assert names(study, "open") == []
