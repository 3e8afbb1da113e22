import os
import subprocess
import sys
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression

import causaldecide as cd
from causaldecide import learners
from causaldecide.api.saving import export_model

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")

_SHORT_CHAINS = {"num_trees": 5, "num_draws": 10, "num_burnin": 2, "num_chains": 1}
SMALL = {
    "BART": _SHORT_CHAINS,
    "BayesianCausalForest": _SHORT_CHAINS,
    "DragonNet": {"max_epochs": 1},
    "ResidualNet": {"max_epochs": 1},
    "CausalMARS": {"num_bags": 2},
    "CausalBoosting": {"num_trees": 3},
}
EXTRAS = {
    "BART": "stochtree",
    "BayesianCausalForest": "stochtree",
    "DragonNet": "torch",
    "ResidualNet": "torch",
}
NAMES = [name for name in dir(learners) if name[0].isupper() and name != "Learner"]


@pytest.fixture(scope="module")
def offers():
    """Several arms, an amount, a category and gaps, and a test sample that spares the folds."""
    sim = cd.datasets.simulate("offers", 900, n_covariates=5)
    frame = sim.data.assign(
        outcome=sim.data["outcome"] * (50 + sim.data["x1"].abs()),
        x4=sim.data["x4"].mask(sim.data["x4"] > 1),
        x5=np.where(sim.data["x5"] > 0, "North", "South"),
    )
    study = cd.Study(
        frame[:600], **sim.study(propensity="randomized").settings() | {"outcome_type": None}
    )
    return study, frame[600:]


@pytest.mark.parametrize("name", NAMES)
def test_every_learner_is_saved_and_exported_without_pickle(name, offers, tmp_path):
    if name in EXTRAS and "CI" not in os.environ:
        pytest.importorskip(EXTRAS[name])
    (study, test), learner = offers, getattr(cd, name)(**SMALL.get(name, {}))
    costs = cd.CostBenefit.campaign(value=1, contact=2)
    analysis = cd.analyze(study, costs, learner=learner, compare=[], test=test, budget=200)
    analysis.save(tmp_path / "a.cdz")
    expected = analysis.decide(test, "target")
    for path in (tmp_path / "a.cdz", analysis.export(tmp_path / "a.cdm")):
        assert not any("pickle" in member for member in ZipFile(path).namelist())
        found = cd.load(path).decide(test, "target")
        assert_frame_equal(found, expected, check_exact=True)
        assert repr(found.attrs) == repr(expected.attrs)


@pytest.mark.parametrize("learner", [None, cd.CausalForest(preset="grf", num_trees=30)])
def test_a_forest_travels_without_r_and_without_rows(learner, tmp_path):
    sim = cd.datasets.simulate("interaction", 2000, n_covariates=5)
    analysis = cd.analyze(sim.study(), sim.costs, learner=learner, compare=[], folds=2)
    with ZipFile(export_model(analysis.model, tmp_path / "m.cdm", learner is not None)) as archive:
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
