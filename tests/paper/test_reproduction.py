import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import causaldecide as cd
from causaldecide.paper import design, reproduce

pytestmark = pytest.mark.filterwarnings("ignore:Poor overlap")


@pytest.fixture(scope="module")
def found(shared):
    files = {"hillstrom": "hillstrom.csv.gz", "criteo": "criteo10k.csv.gz"}
    paths = {name: shared / "data" / file for name, file in files.items()}
    return reproduce(**paths, rows=5000, models=["T-LR"])


def test_the_papers_recipe_matches_an_independent_script(shared):
    frame = pd.read_csv(shared / "data" / "paper_synthetic.csv.gz")
    study = cd.Study(frame, outcome="outcome", treatment="treated", covariates=frame.columns[:16])
    held_out = cd.cross_predict(design.learner("T-LR"), study, scheme="kfold")
    x, y, w = study.x, study.y, study.w
    p10, p11 = np.empty((2, len(study)))
    for k in range(5):
        test = held_out["fold"].to_numpy() == k
        for arm, chance in enumerate((p10, p11)):
            model = LogisticRegression(alpha=1e-6, max_iter=1000)
            model.fit(x[~test & (w == arm)], y[~test & (w == arm)])
            chance[test] = model.predict_proba(x[test])[:, 1]
    scenarios = [(120, 100, 12), (100, 120, 10)]
    for costs, (b11, b10, cost) in zip(design.SCENARIOS.values(), scenarios, strict=True):
        gain = np.where(w == 1, (b11 * y - cost) / w.sum(), -b10 * y / (1 - w).sum())
        scores = (p11 - p10, b11 * p11 - b10 * p10)
        expected = [gain[np.argsort(-score)].cumsum().mean() for score in scores]
        summary = cd.evaluate(study, held_out, costs, method="paper", draws=100).summary()
        found = summary.query("metric == 'ap'")["estimate"]
        np.testing.assert_allclose(found, expected, atol=0.05)


def test_tables_put_ours_beside_the_published(found):
    row = found.table(4).set_index(["data", "scenario"]).loc["Criteo", "b11 > b10"]
    assert (row["ITE, paper"], row["ECP, paper"]) == ("34.15 at 100%", "34.41 at 75%")
    ours = found.table(1).set_index(["data", "source"]).loc["Hillstrom", "ours"]
    assert ours[["rows", "control_rate", "treated_rate"]].tolist() == [5000, 0.106, 0.151]
    assert found.estimates.groupby("metric")["published"].count().tolist() == [40] * 4


def test_selection_reverses_the_rankers_and_adjusting_undoes_it(found):
    rows = found.differences.set_index(["data", "scenario", "method", "metric"])
    plain, adjusted = (rows.loc[design.BANK, "b11 < b10", m, "ap"] for m in ("paper", "dr"))
    assert plain["published"] == -1.26
    assert plain["conf_high"] < 0 < adjusted["conf_high"]
    assert plain["beyond_noise"]
    assert not rows.loc["Synthetic", "b11 < b10", "paper", "ap"]["beyond_noise"]


def test_everything_is_written(found, tmp_path):
    names = {path.name for path in found.write(tmp_path / "out").iterdir()}
    assert {f"table{n}.csv" for n in range(1, 5)} | {f"figure{n}.png" for n in range(1, 6)} <= names


@pytest.mark.parametrize("name", design.MODELS)
def test_every_model_finds_the_effect(name):
    sim = cd.datasets.simulate_madelon(1500, effect=0.25)
    ite = design.learner(name).set_params(random_state=0).fit(sim.study()).predict(sim.data)["ite"]
    assert abs(ite.mean() - 0.25) < 0.1


def test_the_command_names_a_wrong_file(tmp_path):
    arguments = ["--out", tmp_path, "--criteo", Path(__file__).parents[1] / "cases/scored.csv"]
    run = subprocess.run(
        [sys.executable, "-m", "causaldecide.paper", *arguments], capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "not Criteo's uplift file" in run.stderr and "Traceback" not in run.stderr
