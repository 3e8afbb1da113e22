"""What every exported learner must do. A new learner is tested here as soon as it is exported."""

import copy
import json
import pickle
import subprocess
import sys
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError

import causaldecide as cd
from causaldecide.nuisance import cross_fitting

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COSTS = cd.CostBenefit(b11=100, b10=100, c11=2, c01=2)
GRID = pd.DataFrame({"x": [1, 0]})
# Forests and networks are allowed more error on the small cases.
ENSEMBLES = (
    "Anchor",
    "CausalForest",
    "Stack",
    "BART",
    "BayesianCausalForest",
    "DragonNet",
    "ResidualNet",
)
REFUSE_DESIGNS = ("BART", "BayesianCausalForest")
UNSEEDED = ("SLearner", "TLearner")


def tolerance(name):
    return 0.05 if name.startswith(ENSEMBLES) else 0.02


def numbers(table):
    return table.select_dtypes("float")


def assert_same(first, second, atol=1e-9):
    np.testing.assert_allclose(numbers(first), numbers(second), rtol=0, atol=atol)


@pytest.fixture(scope="module")
def frame():
    """Mixed types, gaps and a low base rate. No treated row of the north has outcome 1."""
    rng, n = np.random.default_rng(0), 600
    data = pd.DataFrame(
        {
            "age": rng.normal(40, 10, n),
            "region": rng.choice(["east", "west", "north"], n, p=[0.5, 0.42, 0.08]),
            "visits": pd.array(rng.poisson(3, n), dtype="Int64"),
            "w": rng.integers(2, size=n),
        }
    )
    chance = 0.05 + 0.4 * data.w * (data.age > 42)
    data["y"] = ((rng.random(n) < chance) & ~((data.region == "north") & (data.w == 1))).astype(int)
    data.loc[rng.random(n) < 0.1, "visits"] = pd.NA
    return data.set_axis(np.arange(n) * 3 + 7)


@pytest.fixture(scope="module")
def study(frame, make_study):
    return make_study(frame, missing=[-999])


@pytest.fixture(scope="module")
def fitted(name, build, study):
    return build(name).fit(study)


@pytest.fixture(scope="module")
def table(fitted, frame):
    return fitted.predict(frame)


@pytest.fixture(scope="module")
def pickles():
    """Every learner that has been fitted, with its predictions."""
    return {}


def test_conventions(name, build, frame):
    learner = build(name)
    kind = type(learner)
    assert getattr(cd, kind.__name__) is kind
    assert {"random_state": None, "n_jobs": None}.items() <= kind().get_params().items()
    assert clone(learner).get_params() == learner.get_params()
    with pytest.raises(NotFittedError, match="fit"):
        learner.predict(frame)
    with pytest.raises(cd.InputError, match="Study"):
        learner.fit(frame)


def test_defaults_find_effects_of_both_signs(name, build, case_d, make_study):
    data = case_d(50)
    data["w"] = np.where(data.w == 1, "email", np.resize(["none", " None"], len(data)))
    estimates = build(name, quick=False).fit(make_study(data, treated="email")).predict(GRID)
    np.testing.assert_allclose(estimates.ite, [0.6, -0.2], atol=tolerance(name))
    np.testing.assert_allclose(estimates.p11, [0.8, 0.3], atol=tolerance(name))


def test_unequal_arms_give_no_false_effect(name, build, case_u, make_study):
    estimates = build(name).fit(make_study(case_u(10))).predict(GRID)
    np.testing.assert_allclose(estimates.ite, 0, atol=tolerance(name))


def test_probabilities_not_labels_even_without_covariates(name, build, cells, make_study):
    data = cells((0, 1, 4, 10), (0, 0, 1, 10), repeat=50)
    estimates = build(name).fit(make_study(data, covariates=[])).predict(GRID)
    np.testing.assert_allclose(estimates.ite, 0.3, atol=tolerance(name))


def test_the_table_is_coherent(table, frame):
    assert table.index.equals(frame.index)
    assert np.isfinite(numbers(table)).all(axis=None)
    assert table[["p11", "p10"]].stack().between(0, 1).all()
    np.testing.assert_allclose(table.ite, table.p11 - table.p10, rtol=0, atol=1e-12)
    assert table.ite.mean() > 0.05
    assert len(cd.decide(table, COSTS)) == len(frame)


def test_intervals_follow_the_level_and_survive_separation(fitted, table, frame):
    if "ite_se" not in table:
        assert not table.columns.str.contains("_se|_low|_high|_cov").any()
        return
    narrow = fitted.predict(frame, level=0.5)
    for c in ("ite", "p11"):
        assert table[c].between(table[f"{c}_low"], table[f"{c}_high"]).all()
        assert (narrow[f"{c}_high"] < table[f"{c}_high"]).mean() > 0.95
    assert (table.ite_p11_cov.abs() <= table.ite_se * table.p11_se + 1e-12).all()
    # No event in some 25 rows cannot rule out a rate of 8%.
    assert table.p11_high[frame.region == "north"].mean() > 0.08


def test_columns_are_found_by_name(fitted, table, frame):
    assert_frame_equal(fitted.predict(frame.iloc[:, ::-1].assign(other=1.0)), table)
    with pytest.raises(cd.InputError, match="age"):
        fitted.predict(frame.drop(columns="age"))
    with pytest.raises(cd.InputError, match="age"):
        fitted.predict(frame.assign(age="$1,200"))


def test_a_row_does_not_depend_on_its_batch(fitted, table, frame):
    west = np.flatnonzero(frame.region == "west")
    for rows in ([5], west, [9, 2, 2, 9], []):
        estimates = fitted.predict(frame.iloc[rows])
        assert estimates.index.equals(frame.index[rows]) and estimates.columns.equals(table.columns)
        assert_same(estimates, table.iloc[rows])


def test_an_unseen_level_is_the_commonest_with_a_warning(fitted, frame):
    with pytest.warns(cd.StatisticalWarning, match="3 rows .* 'region'"):
        estimates = fitted.predict(frame[:3].assign(region="south"))
    assert_same(estimates, fitted.predict(frame[:3].assign(region="east")))


@pytest.mark.parametrize("gap", [np.nan, None, -999])
def test_every_spelling_of_missing_is_the_same(fitted, table, frame, gap):
    visits = [gap if value is pd.NA else value for value in frame.visits]
    assert_same(fitted.predict(frame.assign(visits=np.array(visits, dtype=object))), table)


def test_its_own_training_rows_are_not_judged(study, table):
    with pytest.raises(cd.InputError, match="in-sample"):
        cd.evaluate(study, table, COSTS)


def held_out_changes(learner, frame, make_study):
    """How far each fold's estimates move when outcomes of fold 1 do. Those train fold 0's model."""
    folds = np.arange(len(frame)) % 2
    tables = []
    for data in (frame, frame.assign(y=frame.y ^ (folds * (frame.age > 45)))):
        study = make_study(data, propensity=0.5)
        # A fit on all rows, which the study remembers, must not be found by a fold's learner.
        cross_fitting.outcome_fit(study, random_state=1)
        tables.append(cd.cross_predict(learner, study, folds=folds, scheme="kfold"))
    return (numbers(tables[0]) - numbers(tables[1])).abs().max(axis=1).groupby(folds).max()


def test_a_row_s_outcome_does_not_reach_its_held_out_estimate(name, build, frame, make_study):
    trained_on_them, their_own = held_out_changes(build(name), frame, make_study)
    assert trained_on_them > 0.01
    assert their_own == 0


def test_that_check_catches_a_learner_that_leaks(frame, make_study):
    seen = []

    class Remembering(cd.TLearner):
        def _fit(self, study):
            seen.append(study)
            super()._fit(seen[-1 - (len(seen) + 1) % 2])

    assert held_out_changes(Remembering(), frame, make_study)[1] > 0.01


@pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
def test_wild_values_of_a_covariate_do_no_harm(name, build, make_study, rng):
    x, w = rng.normal(size=800), np.arange(800) % 2
    data = pd.DataFrame({"x": x, "w": w, "y": rng.random(800) < 0.1 + 0.8 * w * (x > 0)})
    data.loc[:3, "x"] = [1e9, 1e9, -1e155, 1e155]
    estimates = build(name).fit(make_study(data)).predict(pd.DataFrame({"x": [-1.2, 1.2, 1e300]}))
    assert np.isfinite(numbers(estimates)).all(axis=None)
    assert estimates.ite[1] - estimates.ite[0] > 0.4


def test_no_overlap_is_refused(name, build, case_d, make_study):
    data = case_d(20).assign(x=lambda d: d.w * 1.0)
    with pytest.raises(cd.InputError, match="overlap"):
        build(name).fit(make_study(data))


def test_the_seed_alone_decides(name, fitted, table, frame, make_study):
    np.random.seed(5)
    state = np.random.get_state()[1].copy()
    # Worker threads spare the test a pool of processes.
    with joblib.parallel_config(backend="threading"):
        again = clone(fitted).set_params(n_jobs=2, random_state=np.int64(1))
        again.fit(make_study(frame, missing=[-999]))
    assert_frame_equal(again.predict(frame), table, check_exact=True)
    assert (np.random.get_state()[1] == state).all()
    if name not in UNSEEDED:
        other = again.set_params(random_state=2, n_jobs=None).fit(make_study(frame))
        assert not numbers(other.predict(frame)).equals(numbers(table))


def test_weights_are_honoured_or_refused(name, build, cells, make_study):
    # Rows of weight 4 have an effect of 0.5 and the rest of 0: 0.4 weighted, 0.25 unweighted.
    data = cells((4, 1, 7, 10), (4, 0, 2, 10), (1, 1, 2, 10), (1, 0, 2, 10), repeat=30)
    data = data.assign(k=data.x, x=np.arange(len(data)) // 40 % 2)
    if name in REFUSE_DESIGNS:
        with pytest.raises(cd.InputError, match=f"{name}.*weights='k'"):
            build(name).fit(make_study(data, weights="k"))
        return
    estimates, scaled = (
        build(name).fit(make_study(rows, weights="k")).predict(GRID)
        for rows in (data, data.assign(k=data.k * 100))
    )
    np.testing.assert_allclose(estimates.ite, 0.4, atol=0.05)
    assert_same(estimates, scaled)


def test_copies_within_a_cluster_add_no_evidence(name, build, make_study):
    sim = cd.datasets.simulate("constant", 300, n_covariates=5, random_state=3)
    data = sim.data.rename(columns={"outcome": "y", "treated": "w"})
    copies = make_study(pd.concat([data.assign(id=data.index)] * 10), cluster="id")
    if name in REFUSE_DESIGNS:
        with pytest.raises(cd.InputError, match=f"{name}.*clusters of 'id'"):
            build(name).fit(copies)
        return
    once, tenfold = (build(name).fit(rows).predict(data) for rows in (make_study(data), copies))
    # The effect is constant, so all spread is noise mistaken for evidence.
    assert tenfold.ite.std() < 1.5 * once.ite.std() + 0.04
    for c in {"ite_se", "p11_se"} & set(once):
        assert 0.75 < tenfold[c].mean() / once[c].mean() < 1.4


@pytest.fixture(scope="module")
def sites(cells, make_study):
    """No effect, but the site that treats 80% has the higher rate: the arms differ by 0.3."""
    data = cells((1, 1, 28, 40), (1, 0, 7, 10), (0, 1, 2, 10), (0, 0, 8, 40), repeat=10)
    data = data.assign(site=data.x, x=np.arange(len(data)) // 100 % 2)
    return make_study(data.sample(frac=1, random_state=0), covariates=["x"], strata="site")


def test_blocks_do_not_confound(name, build, sites):
    np.testing.assert_allclose(build(name).fit(sites).predict(GRID).ite, 0, atol=0.05)


def test_nor_for_an_estimator_that_takes_no_weights(sites):
    estimates = cd.TLearner(LinearDiscriminantAnalysis()).fit(sites).predict(GRID)
    assert abs(estimates.ite.mean()) < 0.05


def test_it_predicts_without_a_trace_of_its_training_rows(fitted, table, frame):
    bare = copy.copy(fitted)
    del bare.training_
    assert_frame_equal(bare.predict(frame), table.drop(columns=["origin", "row_key"]))


def test_pickling(name, fitted, table, frame, pickles):
    pickles[name] = pickle.dumps(fitted), table
    assert_frame_equal(pickle.loads(pickles[name][0]).predict(frame), table, check_exact=True)


def test_an_analysis_is_saved_without_pickle(name, build, study, frame, tmp_path):
    analysis = cd.analyze(study, COSTS, learner=build(name), compare=[], folds=2)
    analysis.save(path := tmp_path / "analysis.cdz")
    with zipfile.ZipFile(path) as archive:
        assert json.loads(archive.read("manifest.json"))["pickled"] == {}
    loaded = cd.load(path).learner
    assert loaded.get_params() == analysis.learner.get_params()
    assert_frame_equal(loaded.predict(frame), analysis.learner.predict(frame), check_exact=True)


def test_pickles_predict_alike_in_a_fresh_process(pickles, build, study, frame, tmp_path):
    if not pickles:
        forest = build("CausalForest").fit(study)
        pickles["CausalForest"] = pickle.dumps(forest), forest.predict(frame)
    (path := tmp_path / "learners.pickle").write_bytes(pickle.dumps((frame, pickles)))
    script = (
        "import pickle, sys, pandas\n"
        "frame, pickles = pickle.loads(open(sys.argv[1], 'rb').read())\n"
        "for name, (learner, table) in pickles.items():\n"
        "    found = pickle.loads(learner).predict(frame)\n"
        "    pandas.testing.assert_frame_equal(found, table, check_exact=True, obj=name)\n"
        "assert 'torch' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)
