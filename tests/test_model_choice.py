import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import causaldecide as cd


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("smooth", 6000, n_covariates=5)


@pytest.fixture(scope="module")
def board(sim):
    learners = {
        "<b>noisy": cd.TLearner(DecisionTreeClassifier(min_samples_leaf=5)),
        "flat": cd.SLearner(interactions=False),
        "logit": cd.TLearner(),
        "twin": cd.SLearner(),
    }
    return cd.leaderboard(sim.study(), learners, sim.costs)


def test_the_board_finds_the_true_order(board):
    loss = board.summary().query("metric == 'dr_loss'").set_index("learner")
    assert board.best in ("logit", "twin") and list(loss.index[2:]) == ["flat", "<b>noisy"]
    assert list(loss["rank"][2:]) == [3, 4]
    assert set(loss.index[loss.contender]) == {"logit", "twin"}


def test_losses_and_paired_errors_match_a_direct_computation(board, sim):
    scores = cd.outcome_scores(sim.study())
    score = scores.s11 - scores.s10
    losses = {k: ((score - t.ite) ** 2 - score**2).dropna() for k, t in board.estimates.items()}
    for row in board.summary().query("metric == 'dr_loss'").itertuples():
        own = losses[row.learner]
        assert (row.estimate, row.std_error) == pytest.approx((own.mean(), own.sem()))
    for row in board.compare().query("metric == 'dr_loss'").itertuples():
        gap = losses[row.first] - losses[row.second]
        assert (row.estimate, row.std_error) == pytest.approx((gap.mean(), gap.sem()), abs=1e-12)


def test_the_loss_interval_holds_the_true_excess_error(board, sim):
    for row in board.summary().query("metric == 'dr_loss'").itertuples():
        truth = sim.truth.ite
        excess = ((board.estimates[row.learner].ite - truth) ** 2 - truth**2).mean()
        assert row.conf_low < excess < row.conf_high


def test_profit_is_evaluate_s(board, sim):
    study = sim.study()
    alone = cd.evaluate(study, cd.cross_predict(cd.TLearner(), study), sim.costs, rankers="ecp")
    columns = ["estimate", "std_error", "conf_low", "conf_high"]
    expected = alone.summary().query("metric == 'policy_profit'")[columns]
    found = board.summary().query("metric == 'policy_profit' and learner == 'logit'")[columns]
    np.testing.assert_allclose(found, expected)


def test_display_keeps_names_as_text(board):
    assert "&lt;b&gt;noisy" in board._repr_html_()
    assert f"{board.best} leads" in repr(board)


def test_folds_and_nuisance_fits_are_shared(monkeypatch):
    sim, calls = cd.datasets.simulate("smooth", 600, n_covariates=5), []
    fit = LogisticRegression.fit
    monkeypatch.setattr(LogisticRegression, "fit", lambda *a, **k: calls.append(1) or fit(*a, **k))
    kinds = [cd.RLearner, cd.DRLearner, cd.RLearner]
    learners = [kind(outcome_model=LogisticRegression()) for kind in kinds]
    board = cd.leaderboard(sim.study(), learners, sim.costs, folds=3, by="policy_profit")
    # Two training sets, each cross-fitted once: five folds by two arms.
    assert len(calls) == 2 * 5 * 2
    assert len(board.estimates) == 3
    assert len({tuple(table.fold) for table in board.estimates.values()}) == 1
    profit = board.summary().query("metric == 'policy_profit'")
    assert profit.estimate.is_monotonic_decreasing and profit.learner.iloc[0] == board.best


def test_clusters_of_copies_do_not_narrow_the_intervals():
    sim = cd.datasets.simulate("smooth", 600, n_covariates=5)
    data, errors = sim.data.assign(id=sim.data.index), []
    for rows in (data, pd.concat([data] * 5, ignore_index=True)):
        study = cd.Study(rows, **sim.study().settings() | {"cluster": "id"})
        errors.append(cd.leaderboard(study, [cd.TLearner()], sim.costs).summary().std_error)
    np.testing.assert_allclose(*errors, rtol=0.2)


@pytest.mark.parametrize("learners", [[], cd.TLearner(), [cd.TLearner], {"a": "TLearner"}])
def test_learners_must_be_a_collection_of_learners(sim, learners):
    with pytest.raises(cd.InputError, match="learners must be"):
        cd.leaderboard(sim.study(), learners, sim.costs)
