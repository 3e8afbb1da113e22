"""The jackknife scheme: what its table holds, and what that adds to an interval."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import causaldecide as cd
from causaldecide.learners import held_out


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("constant", 3000, n_covariates=8)


@pytest.fixture(scope="module")
def table(sim):
    return cd.cross_predict(cd.TLearner(), sim.study(), scheme="jackknife")


@pytest.fixture(scope="module")
def results(sim, table):
    """With the shifts, and without. Treating everyone breaks even, so the rule is all noise."""
    study, costs = sim.study(propensity="randomized"), cd.CostBenefit.campaign(value=100, contact=5)
    plain = table.drop(columns=table.filter(like="shift").columns)
    return [cd.evaluate(study, own, costs) for own in (table, plain)]


@pytest.mark.parametrize("world", ["smooth", "offers"])
def test_the_shifts_are_the_jackknife_of_models_refitted_by_hand(world):
    sim = cd.datasets.simulate(world, 900, n_covariates=5)
    study = sim.study(propensity="randomized")
    table = cd.cross_predict(cd.TLearner(), study, folds=4, scheme="jackknife")
    fold = table["fold"].groupby(level=0).first().to_numpy()
    fits = [cd.TLearner().fit(study.subset(fold != k)).predict(sim.data) for k in range(4)]
    for name in ("ite", "p11"):
        each = np.array([own[name] for own in fits])
        np.testing.assert_allclose(table[name], each[table["fold"], np.arange(len(table))])
        squares = (table.filter(regex=f"^{name}_shift") ** 2).sum(axis=1)
        np.testing.assert_allclose(squares, 3 * each.var(axis=0), rtol=1e-3, atol=1e-9)


def test_folds_do_not_depend_on_outcomes(sim, table):
    reversed_outcomes = sim.data.assign(outcome=sim.data["outcome"].to_numpy()[::-1])
    other = cd.Study(reversed_outcomes, **sim.study().settings())
    assert cd.cross_predict(cd.TLearner(), other, scheme="jackknife")["fold"].equals(table["fold"])


def added(results):
    wide, plain = (own.verdict().profit["std_error"] ** 2 for own in results)
    return wide - plain


def test_the_added_variance_has_a_closed_form_for_a_threshold(table, results):
    scores = results[0].scores
    gain = 100 * (scores["s11"] - scores["s10"]) - 5
    q = ndtr((table["ite"] - 0.05) / np.sqrt((table.filter(like="ite_shift") ** 2).sum(axis=1)))
    assert added(results) == pytest.approx((gain**2 * q * (1 - q)).sum() / 3000**2, rel=0.06)


def test_a_sample_of_probed_rows_adds_as_much(sim, results, monkeypatch):
    monkeypatch.setattr(held_out, "_MOST_PROBED", 1000)
    table = cd.cross_predict(cd.TLearner(), sim.study(), scheme="jackknife")
    assert table["ite_shift_1"].notna().sum() == 1000
    sampled = cd.evaluate(results[0].sample.study, table, results[0].costs)
    assert added([sampled, results[1]]) == pytest.approx(added(results), rel=0.2)


@pytest.mark.parametrize(
    ("ask", "value"),
    [
        (lambda r: r.summary().query("not metric.str.startswith('mp')"), "estimate"),
        (lambda r: r.curve([0.2, 0.5]), "profit"),
        (lambda r: r.qini_curve([0.3]), "outcomes"),
        (lambda r: r.spend_curve([1.0]), "profit"),
        (lambda r: r.policy(share=0.2).query("metric.str.startswith('profit')"), "estimate"),
        (lambda r: r.compare().query("second == 'treat_all'"), "estimate"),
        (lambda r: r.arms().query("metric in ['profit', 'adds']"), "estimate"),
    ],
)
def test_every_statistic_of_the_rule_is_widened_and_none_moved(results, ask, value):
    wide, plain = map(ask, results)
    pd.testing.assert_series_equal(wide[value], plain[value])
    assert (wide["std_error"] / plain["std_error"]).between(1.01, 1.6).all()


def test_what_needs_no_model_is_not_widened(results):
    pd.testing.assert_frame_equal(*(own.treat_all() for own in results))
    assert results[0].n_rows == 3000


def test_the_same_rule_twice_differs_by_nothing(results):
    rule = results[0].rule()
    difference = rule.statistic("ap") - replace(rule, learner="copy").statistic("ap")
    assert rule.sample.sampling.interval(difference)["std_error"] == 0


def test_dropping_the_shifts_is_noted(results):
    assert results[0].notes == []
    assert "too narrow" in results[1].notes[0]
