"""Several offers and an amount, from the trial to the measured campaign, checked against Python."""

import json
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import causaldecide as cd

SIM = cd.datasets.simulate("offers_spend", 3000, n_covariates=5)
STUDY = SIM.study()
CONTROL, FIRST, *OTHERS = STUDY.labels
FRAME = SIM.data.assign(id=[f"{i:05d}" for i in range(3000)], fee=0.01, phone=lambda t: t.x1 > 0)
ROLES = {"outcome": STUDY.outcome, "treatment": STUDY.treatment, "covariates": ["x1", "x2"]}
ANALYZE = (
    f"analyze in.csv --outcome {STUDY.outcome} --treatment {STUDY.treatment} --covariates x1,x2 "
    f"--control {CONTROL} --learner t --compare '' --folds 2"
)
COSTS = {arm: cd.CostBenefit.campaign(value=0.4, contact=0.02) for arm in OTHERS} | {
    FIRST: cd.CostBenefit.campaign(value=0.4, contact="fee")
}
WORDS = {"row_name": "customers", "currency": "$"}


def analyzed(costs=None, frame=FRAME, study=None, **options):
    declared = cd.Study(frame, control=CONTROL, **ROLES | (study or {}))
    return cd.analyze(declared, costs, learner=cd.TLearner(), compare=[], folds=2, **options)


@pytest.fixture(scope="module")
def expected():
    limits = {"capacity": {"total": 1500, OTHERS[0]: 300}, "eligible": {FIRST: "phone"}}
    return analyzed(COSTS, study={"propensity": "randomized"}, **limits, **WORDS)


@pytest.fixture
def run(command, expected):
    FRAME.to_csv("in.csv", index=False)
    expected.export("model.cdm")

    def succeed(line):
        code, out, err = command(line)
        assert code == 0, err
        return out

    return succeed


def test_analyze_takes_costs_and_limits_by_arm(run, expected):
    out = run(
        f"{ANALYZE} --propensity randomized --value 0.4 --contact 0.02 --contact {FIRST}=fee "
        f"--capacity 1500 --capacity {OTHERS[0]}=300 --eligible {FIRST}=phone --currency $ "
        "--row-name customers --export new.cdm --save new.cdz --keep id --sql rules.sql "
        "--sql-table main.people --depth 2"
    )
    assert [line for line in repr(expected).splitlines() if line not in out] == []
    assert cd.load("new.cdz").study.data["id"].tolist() == FRAME["id"].tolist()
    assert cd.load("new.cdm").decide(FRAME)["arm"].equals(expected.decide(FRAME)["arm"])
    with duckdb.connect() as database:
        database.from_df(FRAME).create("people")
        listed = database.sql(Path("rules.sql").read_text("utf-8")).df().sort_values("id")
    assert listed["arm"].tolist() == expected.rule_tree(2).apply(FRAME)["arm"].tolist()


def test_analyze_without_costs_on_some_arms_with_a_test_file(run):
    FRAME[:2000].to_csv("in.csv", index=False)
    FRAME[2000:].to_parquet("test.parquet")
    treated = [FIRST, OTHERS[0]]
    out = run(f"{ANALYZE} --treated {','.join(treated)} --test test.parquet --save a.cdz")
    assert repr(analyzed(None, FRAME[:2000], {"treated": treated}, test=FRAME[2000:])) in out
    assert "Treat 9 of" in run("decide a.cdz in.csv --out o.csv --want more --capacity 9")


def test_analyze_takes_strata_codes_and_counts(run):
    frame = FRAME.assign(site=FRAME.index % 3, code=FRAME.index % 4, n=1 + FRAME.index % 2)
    frame.to_csv("in.csv", index=False)
    out = run(
        f"{ANALYZE} --treated {FIRST} --covariates x1,code --strata site --categorical code "
        "--counts n --want more --threshold 0.1 --outcome-type amount --outcome-name sales"
    )
    design = {"strata": "site", "categorical": ["code"], "counts": "n", "treated": FIRST}
    design["covariates"] = ["x1", "code"]
    same = analyzed(cd.CostBenefit.outcomes("more", 0.1), frame, design, outcome_name="sales")
    assert repr(same) in out


def test_a_file_in_parts_gets_the_list_of_the_whole(run, command, expected, monkeypatch):
    monkeypatch.setattr("causaldecide.cli.tables.text.PART_BYTES", 50_000)
    frame = FRAME.assign(x2=FRAME["x2"].mask(FRAME.index % 100 == 0))
    frame.to_csv("in.csv", index=False)
    code, out, err = command(
        "decide model.cdm in.csv --out o.parquet --action target --budget 9 --summary s.json"
    )
    with pytest.warns(cd.StatisticalWarning, match="30 rows lack 'x2'"):
        whole = expected.decide(frame, "target", budget=9)
    assert code == 0 and err.count("rows lack 'x2'") == 1 and "more had the same" in err
    written = pd.read_parquet("o.parquet")[whole.columns]
    pd.testing.assert_frame_equal(written, whole, check_dtype=False)
    assert expected.words.interval(whole.attrs["profit"]) in out
    assert json.loads(Path("s.json").read_text())["profit"] == pytest.approx(whole.attrs["profit"])


@pytest.mark.parametrize(
    ("options", "same"),
    [
        ("", {}),
        ("--action treat_none", {"action": "treat_none"}),
        (f"--action treat_all --arm {FIRST}", {"action": "treat_all", "arm": FIRST}),
        ("--contact 0.9", {"costs": cd.CostBenefit.campaign(value=0.4, contact=0.9)}),
    ],
)
def test_decide_follows_the_verdict_unless_told_otherwise(run, expected, options, same):
    run(f"decide model.cdm in.csv --out o.csv --reasons 1 {options}")
    written = pd.read_csv("o.csv", keep_default_na=False)
    assert written["arm"].tolist() == expected.decide(FRAME, **same)["arm"].tolist()
    assert written["reason_1"].tolist() == list(
        expected.model.reasons(FRAME, 1, **same)["reason_1"]
    )


def test_a_changed_file_is_refused_unless_overridden(run, command):
    FRAME.assign(x1=100 * FRAME["x1"], x2=100 * FRAME["x2"]).to_csv("in.csv", index=False)
    code, _, err = command("decide model.cdm in.csv --out o.csv --action target")
    assert code == 1 and "'x1'" in err and "--drift warn" in err and not Path("o.csv").exists()
    out = run("decide model.cdm in.csv --out o.csv --action target --drift warn")
    assert "What differs from the study" in out and "There is no forecast" in out


@pytest.mark.parametrize("name", ["o.csv", "o.xlsx", "o.parquet"])
def test_measure_needs_only_the_list_and_the_results(run, expected, name):
    FRAME[:600].to_csv("in.csv", index=False)
    run(f"decide model.cdm in.csv --out {name} --action target --keep id --holdout 0.3")
    readers = {
        "csv": pd.read_csv,
        "xlsx": partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
    }
    listed = readers[name[2:]](name)
    spend = np.random.default_rng(0).gamma(2, 5, 600).round(2) + 3 * listed["treat"]
    results = pd.DataFrame({"id": FRAME["id"][:600], "spend": spend})[::-2]
    results.to_csv("results.csv", index=False, sep=";", decimal=",")
    promised = expected.decide(FRAME[:600], "target").attrs["profit"]
    forecast = json.loads(Path(f"{name}.json").read_text())["profit"]
    assert forecast["conf_low"] < 0.7 * promised["estimate"] < forecast["conf_high"]
    same = cd.measure(
        listed, results, COSTS, outcome="spend", id="id", absent=0, forecast=forecast,
        outcome_name=expected.words.outcome, **WORDS,
    )  # fmt: skip
    assert run(f"measure {name} results.csv --outcome spend --id id --absent 0") == f"{same}\n"


def test_plan_for_a_first_trial_and_for_the_next(run, expected):
    costs = cd.CostBenefit.campaign(value=100, contact=1.5)
    out = run("plan --base-rate 0.1 --effect 0.02 --value 100 --contact 1.5 --population 200000")
    assert out == f"{cd.plan(0.1, 0.02, costs, population=200_000)}\n"
    expected.save("a.cdz")
    out = run("plan a.cdz --population 500000 --fixed-cost 10")
    assert out == f"{expected.plan(500_000, fixed_cost=10)}\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("plan", "both --base-rate and --effect"),
        ("plan model.cdm --population 100", "is an exported model"),
        ("plan model.cdm --effect 1", "--effect is for a first trial"),
        ("measure in.csv in.csv --outcome x1 --id id", "no 'in.csv.json'"),
        ("measure in.csv in.csv --outcome x1 --id id --forecast in.csv", "not a file of totals"),
        ("measure in.csv in.csv --outcome x1 --id id --value 1", "decide --holdout 0.1"),
        ("decide model.cdm in.csv --out o.csv --capacity post=3", "names 'post'"),
        (f"{ANALYZE} --sql rules.sql", "need costs"),
    ],
)
def test_a_mistake_names_its_fix(run, command, line, cause):
    code, _, err = command(line)
    assert code == 1 and cause in err, err
