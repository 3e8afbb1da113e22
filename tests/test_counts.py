"""A summary table is analysed in bundles, and must agree with a row for each person."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causaldecide as cd

COSTS = cd.CostBenefit.campaign(value=100, contact=3)
SETTINGS = {"outcome": "y", "treatment": "w", "covariates": ["age", "region"]}


def true_means(frame):
    base = -2 + 0.15 * frame["age"] + 0.4 * (frame["region"] == "north")
    return np.array([expit(base), expit(base + 0.5 - 0.1 * frame["age"])])


def table_of(people, seed=0, confounded=False):
    """Cells of very unequal size."""
    rng = np.random.default_rng(seed)
    cells = pd.MultiIndex.from_product([range(6), ["north", "south"]], names=["age", "region"])
    cells = cells.to_frame(index=False)
    treated = expit(0.4 * (cells["age"].to_numpy() - 2) * confounded - 0.5)
    share, means = 0.6 ** cells["age"].to_numpy(), true_means(cells)
    chances = share * np.array([1 - treated, treated]) * np.array([1 - means, means])
    counts = rng.multinomial(people, chances.ravel() / chances.sum()).reshape(chances.shape)
    parts = [cells.assign(y=y, w=w, n=counts[y, w]) for y in (0, 1) for w in (0, 1)]
    return pd.concat(parts, ignore_index=True)


def expanded(table):
    return table.loc[table.index.repeat(table["n"])].drop(columns="n").reset_index(drop=True)


def judged(study, **options):
    control, treated = true_means(study.data)
    estimates = pd.DataFrame({"ite": treated - control, "p11": treated}, study.index)
    return cd.evaluate(study, estimates, COSTS, **options)


def test_bundles_hold_the_tables_people():
    table = table_of(50_000_000)
    study = cd.Study(table, counts="n", **SETTINGS)
    assert len(study) < 50_000
    assert study.headcount == 50_000_000
    assert "50,000,000 rows" in repr(study)
    keys = ["age", "region", "y", "w"]
    pd.testing.assert_series_equal(*(t.groupby(keys)["n"].sum() for t in (study.data, table)))
    events = table[table["y"] == 1].groupby("w")["n"].sum()
    assert study.arms["events"].tolist() == [events[1], events[0]]


@pytest.mark.parametrize("confounded", [False, True])
def test_estimates_and_errors_are_those_of_the_people(confounded):
    table = table_of(150_000, confounded=confounded)
    studies = cd.Study(table, counts="n", **SETTINGS), cd.Study(expanded(table), **SETTINGS)
    assert len(studies[0]) < 150_000 / 2
    for method in ("paper", "dr"):
        bundled, each = (judged(study, method=method).summary() for study in studies)
        kept = each["metric"].isin(["ap", "qini", "policy_profit"])
        bundled, each = bundled[kept], each[kept]
        gap = (bundled["estimate"] - each["estimate"]).abs() / each["std_error"]
        assert gap.max() < (1e-3 if method == "paper" else 0.3)
        widths = [ends["conf_high"] - ends["conf_low"] for ends in (bundled, each)]
        np.testing.assert_allclose(*widths, rtol=0.08)


def test_an_analysis_speaks_of_people_and_learns_from_all_of_them(tmp_path):
    table = table_of(20_000_000, confounded=True)
    study = cd.Study(table, counts="n", **SETTINGS)
    analysis = cd.analyze(study, COSTS, learner=cd.Anchor(), capacity=2_000_000)
    assert analysis.verdict.headline.startswith("Treat 2,000,000 of the 20,000,000 rows")
    estimates, effect = analysis.predict(table), np.diff(true_means(table), axis=0)[0]
    # A million of the people would leave errors of 0.001 and more.
    assert np.median(estimates["ite_se"]) < 0.0008
    assert np.mean(np.abs(estimates["ite"] - effect) < 2.5 * estimates["ite_se"]) > 0.9
    segments = analysis.segments("region").drop_duplicates("segment")
    assert sorted(segments["rows"]) == sorted(table.groupby("region")["n"].sum())
    analysis.save(tmp_path / "counts.cdz")
    pd.testing.assert_frame_equal(cd.load(tmp_path / "counts.cdz").segments(), analysis.segments())


def test_the_studys_own_list_has_a_row_for_each_person():
    study = cd.Study(table_of(150_000), counts="n", **SETTINGS)
    analysis = cd.analyze(study, COSTS, learner=cd.TLearner(), compare=[], capacity=1234)
    decisions = analysis.decide()
    assert (len(decisions), decisions["treat"].sum()) == (150_000, 1234)
    assert not decisions.attrs["drift"]


def test_strata_reach_every_bundle():
    phases = [table_of(300_000, seed).assign(phase=seed) for seed in (0, 1)]
    # In the later phase few are treated, and far fewer have the outcome.
    later = phases[1]
    later["n"] = (later["n"] * 0.1 ** later["w"] * 0.2 ** later["y"]).round()
    table = pd.concat(phases, ignore_index=True)
    effects = [
        judged(cd.Study(frame, strata="phase", propensity="randomized", **SETTINGS, **more))
        .treat_all()
        .iloc[-1]
        for frame, more in ((table, {"counts": "n"}), (expanded(table), {}))
    ]
    assert abs(effects[0]["estimate"] - effects[1]["estimate"]) < 0.2 * effects[1]["std_error"]
    assert effects[0]["std_error"] == pytest.approx(effects[1]["std_error"], rel=0.1)
    with pytest.raises(cd.InputError, match="'phase'"):
        judged(cd.Study(table, counts="n", **SETTINGS))


@pytest.mark.parametrize("people", [10_000, 10_000_000])
def test_another_table_of_the_same_cells_can_judge(people):
    study = cd.Study(table_of(people), counts="n", **SETTINGS)
    options = {"learner": cd.Anchor(effort="light"), "compare": []}
    analysis = cd.analyze(study, COSTS, test=table_of(people, seed=1), **options)
    assert analysis.evaluation.n_rows == people
    with pytest.raises(cd.InputError, match="in-sample"):
        cd.analyze(study, COSTS, test=table_of(people), **options)
