import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import causaldecide as cd

pytestmark = pytest.mark.filterwarnings("ignore::causaldecide.StatisticalWarning")

TABLE, NUMBER, LABEL = 'new"; DROP TABLE kept; --', 'in"come; --', "it's ) -- \\ 東京"
LABELS = ["O'Hara", "back\\' OR 1=1 --", "Straße  Nord.", "two\nlines\0", "7", "ÉTÉ", "?"]
ARMS = ["none", "e-'mail", "gift\\"]


def run(tree, frame, zone="UTC"):
    """The SQL's answer, in the frame's order."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as database:
        database.execute(f"SET TimeZone = '{zone}'")
        database.execute("CREATE TABLE kept (x INT)")
        database.register(TABLE, frame.assign(position=range(len(frame))))
        (statement,) = database.extract_statements(tree.to_sql(TABLE))
        answer = database.execute(statement).df()
        database.execute("SELECT * FROM kept")
    return answer.sort_values("position").set_axis(frame.index)


def assert_same(tree, frame, zone="UTC"):
    expected = tree.apply(frame)
    answer = run(tree, frame, zone)[expected.columns]
    pd.testing.assert_frame_equal(answer, expected, check_dtype=False, check_exact=True)


@pytest.fixture(scope="module")
def trial():
    """The best arm depends on a label, on a number with gaps and on a complete one."""
    rng, n = np.random.default_rng(2), 9000
    label = rng.integers(len(LABELS) + 1, size=n)
    frame = pd.DataFrame(
        {
            LABEL: np.array([*LABELS, None], dtype=object)[label],
            NUMBER: np.where(rng.random(n) < 0.2, -999, rng.normal(0, 0.3, n)),
            "age": rng.integers(18, 70, n),
            "home": np.arange(n) // 2,
            "treat": rng.choice(ARMS, n),
        }
    )
    frame.loc[:9, LABEL] = "Ms Rare"
    first = np.isin(label, [0, 1, 3, 7]) + (frame["age"] - 44) / 30
    second = np.isin(label, [2, 4, 5]) * 1.0 + 4 * frame[NUMBER].replace(-999, 0.3)
    effect = (frame["treat"] == ARMS[1]) * 2 * first + (frame["treat"] == ARMS[2]) * second
    return frame.assign(y=effect + rng.normal(size=n))


def grown(frame, covariates=(LABEL, NUMBER, "age"), depth=6, **options):
    study = cd.Study(
        frame, outcome="y", treatment="treat", control="none", covariates=list(covariates),
        propensity="randomized", missing=[-999, "unknown"],
    )  # fmt: skip
    costs = cd.CostBenefit.campaign(value=1, contact=0.7)
    return cd.analyze(study, costs, learner=cd.TLearner(), compare=[], **options).rule_tree(depth)


@pytest.fixture(scope="module")
def tree(trial):
    return grown(trial)


def test_the_sql_gives_what_apply_gives_and_names_no_rare_label(tree, trial):
    assert set(tree.apply(trial)["arm"]) == set(ARMS)
    assert {j for leaf in tree.leaves for j in leaf.allowed} == {0, 1, 2}
    assert_same(tree, trial)
    assert "ms rare" not in tree.to_sql().lower()


labels = st.sampled_from(
    [*LABELS, " o'HARA ", "7.0", "été", "Ms Rare", "never seen", "Unknown", "", None, "' OR ''='"]
)
numbers = st.floats(-1, 1) | st.sampled_from([np.nan, -999.0, *np.arange(-60, 60) / 100])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.lists(st.tuples(labels, numbers, st.integers(0, 99) | st.just(-999)), min_size=40))
def test_they_agree_on_gaps_cuts_and_unseen_labels(tree, rows):
    assert_same(tree, pd.DataFrame(rows, columns=[LABEL, NUMBER, "age"]).astype({LABEL: "string"}))


def test_they_agree_where_the_study_had_every_label_named(trial):
    tree = grown(trial.iloc[10:], [LABEL])
    assert_same(tree, pd.DataFrame({LABEL: [*LABELS, "never seen", None, "unknown"]}))


def test_they_agree_on_units(trial):
    tree = grown(trial, unit="home")
    assert (tree.apply(trial)["arm"].groupby(trial["home"]).nunique() == 1).all()
    assert_same(tree, trial)


def test_they_agree_with_one_arm_and_with_one_rule(shop, analysis, analyse):
    assert_same(analysis.rule_tree(4), shop)
    assert_same(analyse(shop, covariates=[]).rule_tree(), shop.head())


def test_columns_that_differ_only_in_case_are_refused(trial):
    tree = grown(trial.rename(columns={NUMBER: "AGE"}), [LABEL, "AGE", "age"])
    with pytest.raises(cd.InputError, match="cannot tell the columns 'AGE', 'age' apart"):
        tree.to_sql()


@pytest.mark.parametrize("stored", ["datetime64[s]", str])
def test_rules_on_dates_are_written_as_dates(shop, analyse, stored):
    born = pd.Timestamp("2020-01-01") - pd.to_timedelta(365 * shop["age"], "D")
    frame = shop.assign(born=born.astype(stored))
    tree = analyse(frame, covariates=["born"]).rule_tree(1)
    assert tree.rules["condition"].str.fullmatch(r"born [≤≥] 19\d\d-\d\d-\d\d").all()
    assert_same(tree, frame)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
def test_rules_on_times_do_not_depend_on_the_connections_zone(shop, analyse, zone):
    start = pd.Timestamp("2024-03-30", tz="UTC")
    seen = (start + pd.to_timedelta(shop["age"], "h")).dt.tz_convert(zone)
    tree = analyse(shop.assign(seen=seen), covariates=["seen"]).rule_tree(1)
    cut = tree.rules["condition"][1].removeprefix("seen > ")
    assert cut.endswith(" UTC") == bool(zone)
    treated = start + pd.to_timedelta(shop["age"], "h") > pd.to_datetime(cut, utc=True)
    for stored in (seen, seen.astype(str), pd.to_datetime(seen, utc=True)):
        for connection in ("UTC", "Asia/Tokyo", "America/Los_Angeles"):
            assert run(tree, shop.assign(seen=stored), connection)["treat"].equals(treated)


def test_rules_on_durations_are_in_days(shop, analyse):
    frame = shop.assign(wait=pd.to_timedelta(6 * shop["age"], "h"))
    tree = analyse(frame, covariates=["wait"]).rule_tree(1)
    days = float(tree.rules["condition"][1].removeprefix("wait > ").removesuffix(" days"))
    assert run(tree, frame)["treat"].equals(shop["age"] / 4 > days)
    assert_same(tree, frame)


@pytest.mark.parametrize("eligible", [None, "member"])
@pytest.mark.parametrize("limit", [{"budget": 4000}, {"capacity": 400}])
def test_the_sql_stops_where_the_rules_say_that_the_limit_runs_out(shop, analyse, limit, eligible):
    tree = analyse(shop, covariates=["age", "region"], eligible=eligible, **limit).rule_tree()
    listed = run(tree, shop)
    assert 399 <= listed["treat"].sum() <= 400  # A contact costs 10.
    open_to = listed if eligible is None else listed[listed["member"] == 1]
    assert open_to["treat"].sum() == listed["treat"].sum()
    shares = open_to.groupby("rule")["treat"].mean()
    assert shares.tolist() == pytest.approx(tree.rules["reached"].tolist(), abs=0.01)
    assert_same(tree, shop)


@pytest.mark.parametrize("unit", [None, "home"])
def test_the_sql_keeps_to_limits_by_arm(trial, unit):
    frame = trial[:3000].assign(phone=lambda t: np.where(t.index % 7 > 0, "Yes", "no"))
    capacity, eligible = {"total": 400, ARMS[1]: 100}, {ARMS[2]: "phone"}
    tree = grown(
        frame, [NUMBER, "age"], 3, folds=2, unit=unit, capacity=capacity, eligible=eligible
    )
    listed = run(tree, frame)
    counts = listed.groupby("arm")[unit or "position"].nunique()
    assert 98 <= counts[ARMS[1]] <= 100 and 397 <= counts[ARMS[1]] + counts[ARMS[2]] <= 400
    assert set(listed["phone"][listed["arm"] == ARMS[2]]) == {"Yes"}
    assert_same(tree, frame)


def test_a_budget_for_units_goes_to_those_with_the_highest_totals(shop, analyse):
    tree = analyse(shop, unit="home", budget=2000).rule_tree()
    homes = run(tree, shop).groupby("home").agg(total=("ecp", "sum"), treat=("treat", "mean"))
    assert set(homes["treat"]) == {0, 1} and 198 <= homes["treat"].sum() <= 200
    assert homes["total"][homes["treat"] == 1].min() >= homes["total"][homes["treat"] == 0].max()
    assert_same(tree, shop)


@pytest.mark.parametrize("levels", [(0.1, 0.2), (0.15, 0.35), (0.7, 19.99), (-0.7, -0.3)])
def test_single_precision_gives_the_rules_of_double(shop, analyse, levels):
    double = shop.assign(rate=np.where(shop["effect"] > 0, *levels))
    single = double.astype({"rate": np.float32})
    trees = [analyse(frame, covariates=["rate"]).rule_tree(1) for frame in (double, single)]
    assert trees[0].rules["condition"].equals(trees[1].rules["condition"])
    for tree in trees:
        for frame in (double, single, single.astype({"rate": float})):
            assert tree.apply(frame)["treat"].equals(shop["effect"] > 0)
            assert_same(tree, frame)
