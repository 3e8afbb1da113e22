import json
import pickle
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import causaldecide as cd
from causaldecide.storage.archive import FORMAT
from causaldecide.storage.pickles import restore

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")
SIM = cd.datasets.simulate("smooth", 1200, n_covariates=5)


def analysis_of(learner, study=None, costs=SIM.costs, **options):
    study = study or SIM.study(propensity="randomized")
    return cd.analyze(study, costs, learner=learner, compare=[], **options)


def saved_as(analysis, path, **options):
    analysis.save(path, **options)
    return path


@pytest.fixture(scope="module")
def logit(tmp_path_factory):
    return saved_as(analysis_of(cd.TLearner()), tmp_path_factory.mktemp("saved") / "logit.cdz")


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    analysis = analysis_of(cd.TLearner(LogisticRegression()))
    return saved_as(analysis, tmp_path_factory.mktemp("saved") / "foreign.cdz")


def pickles(path):
    with ZipFile(path) as archive:
        return [name for name in archive.namelist() if name.endswith("pickle")]


def rewritten(path, target, members=lambda name, data: data, **changes):
    with ZipFile(path) as old, ZipFile(target, "w") as new:
        for name in old.namelist():
            data = members(name, old.read(name))
            new.writestr(name, json.dumps(json.loads(data) | changes) if "json" in name else data)
    return target


def test_the_default_forest_decides_identically_in_a_fresh_process(tmp_path):
    analysis = analysis_of(None, folds=2, budget=3000)
    assert pickles(saved_as(analysis, tmp_path / "forest.cdz")) == []
    script = (
        "import causaldecide as cd; a = cd.load('forest.cdz');"
        "a.decide().to_pickle('decisions.pkl'); assert not cd.bridge.started()"
    )
    subprocess.run(
        [sys.executable, "-c", f"import causaldecide.bridge; {script}"], cwd=tmp_path, check=True
    )
    assert_frame_equal(
        pd.read_pickle(tmp_path / "decisions.pkl"), analysis.decide(), check_exact=True
    )


@pytest.mark.parametrize("separate", [False, True])
def test_every_option_survives(tmp_path, rng, separate, monkeypatch):
    frame = SIM.data.assign(
        home=[f"h{i // 2}" for i in range(1200)],
        weight=rng.uniform(1, 2, 1200),
        worth=rng.uniform(80, 120, 1200),
        later=rng.uniform(80, 120, 1200),
        money=100.0 * SIM.data["outcome"],
        arm=SIM.data["treated"].map({1: "mail", 0: "none"}).mask(rng.random(1200) < 0.1, "call"),
    ).set_axis([7] * 1200)
    study = cd.Study(
        frame[:800], outcome="outcome", treatment="arm", treated="mail", control="none",
        covariates=SIM.covariates, weights="weight", missing=[-999],
    )  # fmt: skip
    costs = cd.CostBenefit.campaign(value="worth", contact=4, incentive=2)
    options = {"unit": "home", "revenue": "money", "capacity": 90, "random_state": 5}
    before = analysis_of(
        cd.SLearner(), study, costs, test=frame[800:] if separate else None, **options
    )
    before.evaluation.notes.append("A note.")
    with monkeypatch.context() as patch:
        patch.setattr("causaldecide.nuisance.cross_fitting.outcome_fit", pytest.fail)
        after = cd.load(saved_as(before, tmp_path / "all.cdz", keep="later"))
    assert pickles(tmp_path / "all.cdz") == []
    assert repr(after) == repr(before) and repr(after.study) == repr(before.study)
    assert after.environment == before.environment
    other = costs.replace(value="later")
    for ask in (
        lambda a: a.decide(frame),
        cd.Analysis.summary,
        lambda a: a.with_costs(other).summary(),
    ):
        assert_frame_equal(ask(after), ask(before), check_exact=True)


def test_a_frame_with_arrow_types_is_saved(tmp_path):
    region = pd.Categorical(["north", "south", "east"] * 400)
    SIM.data.assign(x5=region).to_parquet(tmp_path / "rows.parquet")
    frame = pd.read_parquet(tmp_path / "rows.parquet", dtype_backend="pyarrow")
    before = analysis_of(cd.TLearner(), cd.Study(frame, **SIM.study().settings()))
    after = cd.load(saved_as(before, tmp_path / "arrow.cdz"))
    assert_frame_equal(after.study.data, frame)
    assert_frame_equal(after.decide(), before.decide(), check_exact=True)


def test_a_loaded_learner_still_knows_its_training_rows(logit):
    loaded = cd.load(logit)
    with pytest.raises(cd.InputError, match="in-sample"):
        cd.evaluate(loaded.study, loaded.learner.predict(SIM.data), SIM.costs)


def test_damage_anywhere_is_refused_or_harmless(logit, tmp_path, rng):
    whole, path, refused = logit.read_bytes(), tmp_path / "damaged.cdz", 0
    expected = cd.load(logit).decide()
    for at in [*rng.integers(len(whole), size=20), *(len(whole) - rng.integers(1, 3000, 20))]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x10]) + whole[at + 1 :])
        try:
            assert_frame_equal(cd.load(path).decide(), expected, check_exact=True)
        except cd.InputError as error:
            assert "It is damaged" in str(error)
            refused += 1
    assert refused >= 20


def test_other_files_are_refused(logit, tmp_path):
    path = tmp_path / "other.cdz"
    for content in (b"", b"a,b\n1,2\n", logit.read_bytes()[:-200]):
        path.write_bytes(content)
        with pytest.raises(cd.InputError, match="damaged, or is not a saved analysis"):
            cd.load(path)
    with pytest.raises(cd.InputError, match="does not exist"):
        cd.load(tmp_path / "absent.cdz")
    with pytest.raises(cd.InputError, match="from causaldecide 9.0.*Upgrade"):
        cd.load(rewritten(logit, path, format=FORMAT + 1, version="9.0"))


def reverse_estimators(name, data):
    if not name.endswith("pickle"):
        return data
    estimator = pickle.loads(data)
    if hasattr(estimator, "coef_"):
        estimator.coef_ = -estimator.coef_
    return pickle.dumps(estimator)


def test_the_probe_notices_when_our_own_code_predicts_otherwise(logit, monkeypatch):
    estimate = cd.TLearner._estimate
    monkeypatch.setattr(
        cd.TLearner, "_estimate", lambda self, x, level: estimate(self, 1.01 * x, level)
    )
    with pytest.raises(cd.InputError, match="no longer predicts"):
        cd.load(logit)


def test_the_figures_are_shown_as_they_were_saved(logit, monkeypatch):
    before = cd.load(logit)
    text, summary = repr(before), before.summary()
    monkeypatch.setattr("causaldecide.inference.intervals.wilson_bounds", lambda *_: (-9.0, 9.0))
    after = cd.load(logit)
    assert repr(after) == text
    assert_frame_equal(after.summary(), summary)
    assert after.evaluation.treat_all()["conf_high"][0] == 9


def test_only_the_columns_that_are_used_or_asked_for_are_saved(tmp_path):
    frame = SIM.data.assign(email="someone@example.org", region="north")
    analysis = analysis_of(cd.TLearner(), cd.Study(frame, **SIM.study().settings()))
    path = saved_as(analysis, tmp_path / "a.cdz", keep=["region"])
    assert list(cd.load(path).study.data) == [*SIM.data, "region"]
    with ZipFile(path) as archive:
        assert not any(b"example.org" in archive.read(name) for name in archive.namelist())
    with pytest.raises(cd.InputError, match="'regio' is not in the data"):
        analysis.save(path, keep="regio")


def test_a_file_named_as_a_model_is_never_unpickled(foreign, tmp_path):
    with pytest.raises(cd.InputError, match="holds no pickle"):
        cd.load(rewritten(foreign, tmp_path / "disguised.cdm"))


def test_an_estimator_from_another_version_loads_only_if_it_predicts_as_before(foreign, tmp_path):
    assert pickles(foreign)
    older, path = {"sklearn": "0.1"}, tmp_path / "older.cdz"
    with pytest.warns(UserWarning, match=r"saved with sklearn 0.1 \(here: 1"):
        loaded = cd.load(rewritten(foreign, path, pickled=older))
    assert_frame_equal(loaded.decide(), cd.load(foreign).decide())
    with pytest.raises(cd.InputError, match="no longer predicts.*sklearn 0.1"):
        cd.load(rewritten(foreign, path, reverse_estimators, pickled=older))


@pytest.mark.parametrize("version", ["1.7.2", "1.9.1"])
def test_a_pipeline_from_an_older_scikit_learn_gives_its_estimates(version, tmp_path):
    """6228cdb wrote these files: an imputer, splines, and a vote of a forest and boosting."""
    with pytest.warns(UserWarning, match=f"saved with sklearn {version}"):
        loaded = cd.load(Path(__file__).with_name("older-sklearn") / f"{version}.cdz")
    for analysis in (loaded, cd.load(saved_as(loaded, tmp_path / "again.cdz"))):
        effects = analysis.predict(analysis.study.data.head(3))["ite"].tolist()
        assert effects == pytest.approx([-0.195189617433, 0.176068030846, 0.457743989865], abs=1e-9)


class Annotated(LogisticRegression):
    def __init__(self, C: ImportedOnlyForTypeCheckers = 1.0):  # noqa: F821
        super().__init__(C=C)


def test_an_estimators_annotations_are_not_evaluated():
    assert restore(pickle.dumps(Annotated(2.0))).C == 2.0


def test_an_estimator_whose_library_is_absent_is_named(foreign, tmp_path):
    def rename(name, data):
        return data.replace(b"sklearn.", b"nothere.") if name.endswith("pickle") else data

    path = rewritten(foreign, tmp_path / "absent.cdz", rename, pickled={"nothere": "2.0"})
    with pytest.raises(cd.InputError, match=r"nothere 2.0 \(here: not installed\)"):
        cd.load(path)


def test_a_failed_save_keeps_the_old_file(tmp_path):
    pipeline = make_pipeline(FunctionTransformer(lambda x: x), LogisticRegression())
    path = tmp_path / "kept.cdz"
    path.write_bytes(b"old")
    with pytest.raises(cd.InputError, match="lambda cannot be saved"):
        analysis_of(cd.TLearner(pipeline)).save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"
