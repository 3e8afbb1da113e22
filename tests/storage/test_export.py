import subprocess
import sys
from zipfile import ZipFile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

import causaldecide as cd
from tests.storage.exports import NAMES

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")


@pytest.mark.parametrize("name", NAMES)
def test_every_learner_is_saved_and_exported_without_pickle(name, exported, tmp_path):
    analysis, export = exported(name)
    analysis.save(tmp_path / "a.cdz")
    expected = analysis.decide(analysis.test.data, "target")
    for path in (tmp_path / "a.cdz", export):
        assert not any("pickle" in member for member in ZipFile(path).namelist())
        decisions = cd.load(path).decide(analysis.test.data, "target")
        assert_frame_equal(decisions, expected, check_exact=True)
        assert repr(decisions.attrs) == repr(expected.attrs)


@pytest.mark.parametrize("learner", [None, cd.CausalForest(preset="grf", num_trees=30)])
def test_a_forest_travels_without_r_and_without_rows(learner, tmp_path):
    sim = cd.datasets.simulate("interaction", 2000, n_covariates=5)
    analysis = cd.analyze(sim.study(), sim.costs, learner=learner, compare=[], folds=2)
    with ZipFile(
        analysis.export(tmp_path / "m.cdm", allow_study_values=learner is not None)
    ) as archive:
        assert {name.split(".")[-1] for name in archive.namelist()} <= {"json", "npy", "arrow"}
        content = b"".join(map(archive.read, archive.namelist()))
    if learner is None:
        # grf's own trees split at values of the rows, one covariate at a time.
        assert not any(value.tobytes() in content for value in sim.data["x1"].to_numpy()[:300])
    rows = sim.data.head(200)
    rows.to_pickle(tmp_path / "rows.pkl")
    script = (
        "import sys; sys.modules['rpy2'] = None; import causaldecide as cd, pandas as pd;"
        "m, rows = cd.load('m.cdm'), pd.read_pickle('rows.pkl');"
        "pd.to_pickle([m.decide(rows, 'target'), m.explain(rows.head(5))], 'out.pkl')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    decisions, reasons = pd.read_pickle(tmp_path / "out.pkl")
    assert_frame_equal(decisions, analysis.decide(rows, "target"), check_exact=True)
    assert_frame_equal(reasons, analysis.explain(rows.head(5)), check_exact=True)
    assert decisions.attrs["profit"] == analysis.decide(rows, "target").attrs["profit"]


def test_a_users_estimator_is_refused_by_name(tmp_path):
    sim = cd.datasets.simulate("smooth", 600, n_covariates=5)
    analysis = cd.analyze(
        sim.study(), sim.costs, learner=cd.TLearner(LogisticRegression()), compare=[]
    )
    with pytest.raises(
        cd.InputError, match="LogisticRegression in this analysis cannot be exported"
    ):
        analysis.export(tmp_path / "m.cdm")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("learner", [cd.Anchor(), cd.DRLearner()])
def test_columns_that_tell_nothing_pass_the_checks_of_an_export(learner, customers, tmp_path):
    odd = {"blank": None, "same": 3.0, "one_level": "a", "all_rare": customers.index // 4}
    frame = customers.assign(**odd)
    study = cd.Study(
        frame[:600], outcome="spend", treatment="arm", control="control", covariates=["age", *odd],
        categorical=["all_rare"], propensity="randomized", accept="units",
    )  # fmt: skip
    analysis = cd.analyze(study, learner=learner, compare=[], test=frame[600:])
    loaded = cd.load(analysis.export(tmp_path / "m.cdm"))
    assert_frame_equal(
        loaded.predict(frame), analysis.predict(frame).drop(columns=["origin", "row_key"])
    )
