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


def run(tree, frame):
    """The SQL's answer, in the frame's order."""
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=offline) as database:
        database.execute("CREATE TABLE kept (x INT)")
        database.register(TABLE, frame.assign(position=range(len(frame))))
        (statement,) = database.extract_statements(tree.to_sql(TABLE))
        found = database.execute(statement).df()
        database.execute("SELECT * FROM kept")
    return found.sort_values("position").set_axis(frame.index)


def assert_same(tree, frame):
    expected = tree.apply(frame)
    found = run(tree, frame)[expected.columns]
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)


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


def grown(frame, covariates=(LABEL, NUMBER, "age"), **options):
    study = cd.Study(
        frame, outcome="y", treatment="treat", control="none", covariates=list(covariates),
        propensity="randomized", missing=[-999, "unknown"],
    )  # fmt: skip
    costs = cd.CostBenefit.campaign(value=1, contact=0.7)
    return cd.analyze(study, costs, learner=cd.TLearner(), compare=[], **options).rule_tree(6)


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
