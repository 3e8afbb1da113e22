import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd

SIM = cd.datasets.simulate("smooth", 2000, n_covariates=5)
FRAME = SIM.data.rename(columns={"x2": "a, b"}).assign(
    id=[f"{i:025d}" for i in range(2000)],
    arm=lambda t: t["treated"].map({1: "E-Mail", 0: "none"}),
    zip=lambda t: np.where(t["x4"] > 0, "01234", "NA"),
    rank=7,
)
ROLES = "--outcome outcome --treatment arm --treated e-mail --covariates 'x1, \"a, b\",zip'"
ANALYZE = f"analyze in.csv {ROLES} --b11 120 --b10 100 --c11 12 --c01 12 --learner t --compare ''"


@pytest.fixture(scope="module")
def expected():
    study = cd.Study(
        FRAME,
        outcome="outcome",
        treatment="arm",
        treated="E-Mail",
        covariates=["x1", "a, b", "zip"],
    )
    return cd.analyze(study, SIM.costs, learner=cd.TLearner(), compare=[], budget=6000)


@pytest.fixture
def run(command, expected):
    FRAME.to_csv("in.csv", index=False)
    expected.save("model.cdz")
    return command


def test_analyze_then_decide_gives_what_python_gives(run, tmp_path, expected):
    code, out, _ = run(f"{ANALYZE} --budget 6000 --save new.cdz --report new.html")
    assert code == 0 and repr(expected) in out
    assert "500 of the 2,000 rows" in (tmp_path / "new.html").read_text("utf-8")
    code, out, err = run("decide new.cdz in.csv --out out.csv")
    assert code == 0 and "Treat 500 of 2,000 rows" in out and "'rank_input'" in err
    written = pd.read_csv("out.csv", dtype={"id": str, "zip": str}, keep_default_na=False)
    assert written[["id", "zip"]].equals(FRAME[["id", "zip"]]) and set(written["rank_input"]) == {7}
    decisions = expected.decide(FRAME)
    pd.testing.assert_frame_equal(written[decisions.columns], decisions)


@pytest.mark.parametrize("ending", ["parquet", "xlsx"])
def test_decide_reads_and_writes_typed_files_under_new_limits(run, expected, ending):
    rows = FRAME.head(200)
    getattr(rows, "to_excel" if ending == "xlsx" else "to_parquet")(f"in.{ending}", index=False)
    assert run(f"decide model.cdz in.{ending} --capacity 9 --keep id --out out.{ending}")[0] == 0
    written = (
        pd.read_excel("out.xlsx", engine="openpyxl", dtype={"id": str})
        if ending == "xlsx"
        else pd.read_parquet("out.parquet")
    )
    assert written.columns[:2].tolist() == ["id", "ecp"]
    chosen = rows["id"][expected.decide(rows, capacity=9)["treat"]]
    assert written["id"][written["treat"]].tolist() == chosen.tolist() and len(chosen) == 9


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("analyze in.csv", 2, "Missing option '--outcome'"),
        ("analyse", 2, "No such command"),
        (f"{ANALYZE} --budget lots", 2, "'--budget'.*valid number"),
        (f"{ANALYZE} --skip-rows 1.5", 2, "'--skip-rows'.*valid integer"),
        (f"{ANALYZE} --budget -1", 1, "budget must be at least 0"),
        (f"{ANALYZE} --value 3", 1, "Give the costs in one of four ways"),
        (f"{ANALYZE} --learner magic", 1, "Choose from .*'TLearner'"),
        (f"{ANALYZE} --outcome outcme", 1, "Did you mean 'outcome'"),
        (f"{ANALYZE} --treated 'e, mail'", 1, "--treated e does not occur"),
        (f"{ANALYZE} --save new.cdz --report no/new.html", 1, "folder does not exist"),
        (f"{ANALYZE} --save in.csv", 1, "would overwrite"),
        (f"{ANALYZE} --save both --report ./both", 1, "would overwrite"),
        (f"{ANALYZE} --encoding klingon", 1, "--encoding 'klingon' is unknown"),
        ("decide model.cdz absent.csv --out out.csv", 1, "'absent.csv' does not exist"),
        ("decide model.cdz in.csv --out out.doc", 1, "must end in one of"),
        ("decide model.cdz in.csv --out out.csv --keep di", 1, "not in the data"),
        ("decide in.csv in.csv --out out.csv", 1, "not a saved analysis"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(run, tmp_path, line, status, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    code, _, err = run(line)
    assert code == status and len(err.splitlines()) == 1
    assert re.match(f"Error: .*{cause}", err), err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("trouble", "status"), [(KeyboardInterrupt, 130), (OSError("full"), 1)])
def test_trouble_while_writing_keeps_the_old_list(run, tmp_path, monkeypatch, trouble, status):
    def fail(_):
        raise trouble

    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr("os.fsync", fail)
    code, _, err = run("decide model.cdz in.csv --out out.csv")
    assert code == status and "Traceback" not in err
    assert (tmp_path / "out.csv").read_text() == "old" and len(list(tmp_path.iterdir())) == 3


@pytest.mark.needs_r
def test_doctor_names_r_and_grf(command):
    code, out, _ = command("doctor")
    assert code == 0 and "\nR 4." in out and "\ngrf 2." in out


def test_doctor_gives_the_fix_where_r_cannot_start():
    script = "import sys; sys.modules['rpy2'] = None; from causaldecide.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "doctor"], capture_output=True, text=True)
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert "conda install -c conda-forge r-grf rpy2" in done.stderr


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "causaldecide", "analyze", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--covariates" in done.stdout and "typer" in done.stderr and "numpy" not in done.stderr
