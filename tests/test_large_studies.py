"""What changes in `analyze` beyond 20,000 rows."""

import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.core import parallel
from causaldecide.nuisance import cross_fitting


@pytest.fixture(scope="module")
def sim():
    return cd.datasets.simulate("confounded", 33_000, n_covariates=5)


@pytest.fixture(scope="module")
def analysis(sim):
    return cd.analyze(sim.study(), sim.costs, learner=cd.Anchor(n_jobs=2))


def test_no_outcome_reaches_its_own_folds_estimates(sim, analysis):
    before = analysis.held_out["Anchor"]
    first = before["fold"] == 0
    flipped = sim.data.assign(outcome=sim.data["outcome"].where(~first, 1 - sim.data["outcome"]))
    study = cd.Study(flipped, **sim.study().settings())
    after = cd.cross_predict(cd.Anchor(effort="light"), study, folds=3, scheme="jackknife")
    pd.testing.assert_series_equal(after["ite"][first], before["ite"][first], check_exact=True)
    assert (after["ite"] - before["ite"])[~first].abs().mean() > 0.01


def test_a_file_holds_models_and_gives_back_the_tables(analysis, tmp_path, monkeypatch):
    analysis.save(first := tmp_path / "first.cdz")
    analysis.study.data.to_parquet(tmp_path / "study.parquet")
    assert first.stat().st_size < 1.5 * (tmp_path / "study.parquet").stat().st_size

    monkeypatch.delattr(cross_fitting, "_default_models")
    monkeypatch.delattr(cd.learners.base.Learner, "_train")
    cd.load(first).save(second := tmp_path / "second.cdz")
    loaded = cd.load(second)
    assert list(loaded.held_out) == ["Anchor", "SLearner", "TLearner"]
    for name, table in analysis.held_out.items():
        pd.testing.assert_frame_equal(loaded.held_out[name], table, rtol=1e-9)
    pd.testing.assert_frame_equal(loaded.evaluation.scores, analysis.evaluation.scores, rtol=1e-9)
    pd.testing.assert_frame_equal(loaded.predict(), analysis.predict())


def test_a_users_own_estimator_keeps_its_table(sim, tmp_path):
    from sklearn.tree import DecisionTreeClassifier

    tree = cd.TLearner(DecisionTreeClassifier(max_depth=3))
    analysis = cd.analyze(sim.study(), sim.costs, learner=tree, compare=cd.TLearner())
    analysis.save(tmp_path / "own.cdz")
    for name, table in cd.load(tmp_path / "own.cdz").held_out.items():
        pd.testing.assert_frame_equal(table, analysis.held_out[name], rtol=1e-9)


def test_one_bar_covers_the_whole_analysis(capsys, monkeypatch):
    monkeypatch.setattr(parallel, "PROGRESS_DELAY", 0)
    updates, update = [], parallel.tqdm.update
    monkeypatch.setattr(
        parallel.tqdm, "update", lambda bar, n: (update(bar, n), updates.append((bar, bar.n)))
    )
    sim = cd.datasets.simulate("step", 1000, n_covariates=5)
    cd.analyze(sim.study(), sim.costs, learner=cd.Anchor(effort="light", n_jobs=2), folds=3)
    (bar,) = {id(bar): bar for bar, _ in updates}.values()
    assert "Analysing" in capsys.readouterr().err
    assert updates[-1][1] == bar.total > 6


@pytest.mark.parametrize(("world", "learns_from"), [("smooth", 10_000), ("bank", 40_000)])
def test_scores_rest_on_a_sample_only_without_confounding(world, learns_from, monkeypatch):
    monkeypatch.setattr(cross_fitting, "_rows_needed", lambda study: 10_000)
    sizes, design = [], cross_fitting.Design.of
    monkeypatch.setattr(
        cross_fitting.Design, "of", lambda rows, pool: sizes.append(len(rows)) or design(rows, pool)
    )
    cd.outcome_scores(cd.datasets.simulate(world, 40_000, n_covariates=5).study(), folds=None)
    assert sizes == [pytest.approx(learns_from, rel=0.05)] * 2


def test_the_anchor_removes_the_bias_that_a_samples_models_leave(tmp_path):
    sim = cd.datasets.simulate("bank", 400_000, n_covariates=5)
    analysis = cd.analyze(sim.study(), sim.costs, learner=cd.Anchor(effort="light"))
    scores, truth = analysis.evaluation.scores, sim.truth
    ratio = truth["propensity"] / scores["propensity"]
    of_control = (1 - truth["propensity"]) / (1 - scores["propensity"])
    bias = (ratio - 1) * (truth["p11"] - scores["mu11"])
    bias -= (of_control - 1) * (truth["p10"] - scores["mu10"])
    assert abs(bias.mean()) < 0.25 * (scores["s11"] - scores["s10"]).sem()
    analysis.save(tmp_path / "bank.cdz")
    pd.testing.assert_frame_equal(cd.load(tmp_path / "bank.cdz").evaluation.scores, scores)


def test_threads_do_not_change_a_report(analysis, tmp_path, monkeypatch):
    in_turn = analysis.report(tmp_path / "in_turn.html").read_text()
    monkeypatch.setattr(parallel, "_FEWEST_FOR_THREADS", 0)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert analysis.report(tmp_path / "at_once.html").read_text() == in_turn
