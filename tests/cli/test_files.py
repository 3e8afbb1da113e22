"""The same rows give the same answer, whichever kind of file carries them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import causaldecide as cd

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")

ARMS = ["none", "+500 points", "=gift"]
RNG, N = np.random.default_rng(0), 900
FRAME = pd.DataFrame(
    {
        "id": [("-Nk{}z", "'-Nk{}z", "@{}a")[i % 3].format(i // 3) for i in range(N)],
        "kids": RNG.integers(4, size=N),
        "town": RNG.integers(1, 4, size=N),
        "arm": RNG.choice(ARMS, N),
    }
)
GAIN = (FRAME["arm"] == ARMS[1]) * (6 - 2 * FRAME["kids"]) + (FRAME["arm"] == ARMS[2]) * FRAME[
    "town"
]
FRAME["y"] = GAIN + RNG.normal(size=N)
ANALYZE = (
    "--outcome y --treatment arm --control none --value 1 --contact 0.5 --learner t --compare '' "
    "--folds 2 --propensity randomized --export model.cdm"
)


@pytest.fixture
def run(command):
    def succeed(line):
        code, out, err = command(line)
        assert code == 0, err
        return out

    return succeed


def test_a_list_is_measured_alike_from_every_kind_of_file(run):
    FRAME.to_csv("in.csv", index=False)
    run(f"analyze in.csv {ANALYZE} --covariates kids,town")
    buyers = FRAME[["id"]].assign(spend=RNG.gamma(2, 5, N).round(2))[::2]
    buyers.to_csv("results.csv", index=False)
    printed = {}
    for ending in ("parquet", "csv", "xlsx"):
        run(f"decide model.cdm in.csv --out o.{ending} --keep id --action target --holdout 0.3")
        printed[ending] = run(f"measure o.{ending} results.csv --outcome spend --id id --absent 0")
    assert printed["csv"] == printed["xlsx"] == printed["parquet"]
    assert ARMS[1] in printed["csv"] and ARMS[2] in printed["csv"]
    from_csv = pd.read_csv("o.csv")
    assert from_csv["id"].str.startswith("'").all()
    costs = {arm: cd.CostBenefit.campaign(value=1, contact=0.5) for arm in ARMS[1:]}
    measured = [
        str(cd.measure(listed, buyers, costs, outcome="spend", id="id", absent=0))
        for listed in (from_csv, pd.read_parquet("o.parquet"))
    ]
    assert measured[0] == measured[1]


@pytest.mark.parametrize("ending", ["sav", "dta"])
@pytest.mark.parametrize("codes", ["", "--categorical kids"])
def test_value_labels_are_taken_as_in_the_study(run, ending, codes):
    def write(frame, name):
        labels = {"kids": {0: "None"}, "town": {1: "Bonn", 2: "Köln", 3: "Ulm"}}
        getattr(pyreadstat, f"write_{ending}")(frame, name, variable_value_labels=labels)

    write(FRAME, f"in.{ending}")
    run(f"analyze in.{ending} {ANALYZE} --covariates kids,town {codes}")
    segment = FRAME[FRAME["kids"] == 0].reset_index(drop=True)
    segment.loc[0, "town"] = 9  # One code without a label.
    write(segment, f"new.{ending}")
    run(f"decide model.cdm new.{ending} --out o.csv --action target --drift warn")
    named = segment.assign(town=segment["town"].map({1: "Bonn", 2: "Köln", 3: "Ulm", 9: "9"}))
    expected = cd.load("model.cdm").decide(named, "target", drift="warn")
    np.testing.assert_allclose(pd.read_csv("o.csv")["ecp"], expected["ecp"])


def test_zoned_times_and_durations_in_csv_give_what_python_gives(run):
    days = pd.to_timedelta(100.25 * FRAME["town"], "D")
    seen = (pd.Timestamp("2024-01-01", tz="UTC") + days).dt.tz_convert("Europe/Berlin")
    frame = FRAME.assign(seen=seen, wait=pd.to_timedelta(7 * FRAME["kids"] - 8, "h"))
    frame.to_csv("in.csv", index=False)
    run(f"analyze in.csv {ANALYZE} --covariates seen,wait")
    run("decide model.cdm in.csv --out o.parquet --action target")
    study = cd.Study(
        frame, outcome="y", treatment="arm", control="none", covariates=["seen", "wait"],
        propensity="randomized",
    )  # fmt: skip
    costs = cd.CostBenefit.campaign(value=1, contact=0.5)
    expected = cd.analyze(study, costs, learner=cd.TLearner(), compare=[], folds=2)
    written = pd.read_parquet("o.parquet")
    np.testing.assert_allclose(written["ecp"], expected.decide(frame, "target")["ecp"])
    assert (written["seen"] == seen).all() and (written["wait"] == frame["wait"]).all()
    frame.assign(seen=seen + pd.Timedelta(days=400)).to_csv("later.csv", index=False)
    run("decide model.cdm later.csv --out o.csv --action target --days-later 400")
    np.testing.assert_allclose(pd.read_csv("o.csv")["ecp"], written["ecp"])


def test_measure_reads_the_revenue_that_the_analysis_was_judged_on(run):
    frame = FRAME.assign(paid=(3 * FRAME["y"]).round(2))
    frame.to_csv("in.csv", index=False)
    run(f"analyze in.csv {ANALYZE} --covariates kids,town --revenue paid")
    run("decide model.cdm in.csv --out o.csv --keep id --action target --holdout 0.3")
    frame[["id", "y", "paid"]].to_csv("results.csv", index=False, sep=";", decimal=",")
    out = run("measure o.csv results.csv --outcome y --id id")
    assert "not comparable" not in out and "observed 'paid'" in out
    frame[["id", "y", "paid"]].rename(columns={"paid": "till"}).to_parquet("results.parquet")
    assert "not comparable" in run("measure o.csv results.parquet --outcome y --id id")
    named = run("measure o.csv results.parquet --outcome y --id id --revenue till")
    assert named == out.replace("'paid'", "'till'")


def test_the_audit_sees_unnamed_columns_and_its_ways_forward_work(command, run):
    rng, n = np.random.default_rng(1), 3000
    day = rng.integers(28, size=n)
    arm = np.where(rng.random(n) < np.where(day < 14, 0.1, 0.5), "mail", "none")
    ramp = pd.DataFrame({"day": day, "x": rng.normal(size=n), "arm": arm})
    ramp.assign(y=day / 7 + rng.normal(size=n)).to_csv("in.csv", index=False)
    line = f"analyze in.csv {ANALYZE} --covariates x --save a.cdz"
    code, _, err = command(line)
    assert code == 1 and "--adjust-for day" in err and "--accept assignment:day" in err
    run(f"{line} --accept assignment:day --accept outlier")
    assert [finding.status for finding in cd.load("a.cdz").study.findings] == ["accepted"]
    assert cd.load("a.cdz").verdict.everyone["conf_low"] > 0  # The drift, taken for an effect.
    run(f"{line.replace('--propensity randomized', '')} --adjust-for day")
    everyone = cd.load("a.cdz").verdict.everyone
    assert everyone["conf_low"] < -0.5 < everyone["conf_high"]
