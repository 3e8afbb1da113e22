import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.data.folds import count_split, make_folds


@pytest.fixture
def frame(rng):
    n = 300
    return pd.DataFrame(
        {"x": rng.normal(size=n), "w": np.arange(n) % 2, "y": rng.integers(2, size=n)}
    )


def effects(study):
    return cd.TLearner().fit(study).predict(pd.DataFrame({"x": [1, 0]}))["ite"].to_numpy()


@pytest.mark.parametrize(("treated", "control"), [("email", "none"), (2, 0)])
def test_the_treated_arm_is_never_guessed(case_d, make_study, treated, control):
    data = case_d(50).assign(w=lambda d: d["w"].map({1: treated, 0: control}))
    with pytest.raises(cd.InputError, match="treated="):
        make_study(data)
    assert effects(make_study(data, treated=treated)) == pytest.approx([0.6, -0.2], abs=1e-6)


def test_stray_spaces_and_case_give_the_same_study(case_d, make_study, rng):
    clean = case_d(5)

    def spell(values, ones, zeros):
        return np.where(values, rng.choice(ones, len(values)), rng.choice(zeros, len(values)))

    messy = clean.assign(
        w=spell(clean["w"], ["Mail ", "mail.", "MAIL\u00a0"], [" Control", "control"]),
        y=spell(clean["y"], ["Yes", "yes "], ["No", "no"]),
        x=spell(clean["x"], ["1", " 1.0"], ["0", "0 "]),
    )
    one, other = make_study(clean), make_study(messy, treated="Mail", positive="YES")
    for name in ("y", "w", "x", "row_hashes"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize("kind", [bool, "boolean", "Int64", float, str, "category"])
def test_flags_need_no_labels(frame, make_study, kind):
    study = make_study(frame.astype({"w": kind, "y": kind}))
    np.testing.assert_array_equal(study.w, frame["w"])
    np.testing.assert_array_equal(study.y, frame["y"])


def test_a_zero_can_be_named_as_treated_or_positive(frame, make_study):
    study = make_study(frame, treated=0, positive=False)
    np.testing.assert_array_equal([study.w, study.y], 1 - frame[["w", "y"]].T)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("y", 2, "'y' has 3 values.*2 in 7 rows"),
        ("y", np.nan, "'y' is missing in 7 of 300"),
        ("w", np.nan, "'w' is missing in 7 of 300"),
        ("x", np.inf, "'x' has 7 infinite"),
    ],
)
def test_bad_cells_are_named_and_counted(frame, make_study, column, value, message):
    frame[column] = frame[column].mask(frame.index < 7, value)
    with pytest.raises(cd.InputError, match=message):
        make_study(frame)


@pytest.mark.parametrize("column", ["y", "w"])
def test_a_constant_column_is_refused(frame, make_study, column):
    with pytest.raises(cd.InputError, match=f"'{column}' is constant"):
        make_study(frame.assign(**{column: 1}))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["12,5", "13,1", "7"], "plain numbers"),
        (["$1,200", "$80", "$5"], "plain numbers"),
        ([*map(str, range(29)), "unknown"], "'unknown'"),
        ([f"C{i}" for i in range(300)], "looks like an id"),
        (["01/05/2024", "02/01/2024"], "dates"),
    ],
)
def test_text_that_is_no_category_is_explained(frame, make_study, values, cause):
    with pytest.raises(cd.InputError, match=f"'z'.*{cause}"):
        make_study(frame.assign(z=np.resize(values, 300)))


def test_codes_for_missing(frame, make_study):
    coded = frame.assign(x=frame["x"].mask(frame.index % 10 == 0, -999))
    with pytest.warns(cd.StatisticalWarning, match=r"'x' equals -999 in 30 rows"):
        make_study(coded)
    blank = coded.replace(-999, np.nan)
    one = cd.TLearner().fit(make_study(coded, missing=[-999])).predict(coded)
    pd.testing.assert_frame_equal(one, cd.TLearner().fit(make_study(blank)).predict(blank))


def test_a_numeric_id_warns_but_a_measurement_does_not(frame, make_study, rng):
    with pytest.warns(cd.StatisticalWarning, match="'row'.*row id"):
        make_study(frame.assign(row=rng.permutation(300) + 5000))
    with warnings.catch_warnings(action="error"):
        make_study(
            frame.assign(income=rng.choice(10**6, 300, replace=False), age=np.arange(300) % 100)
        )


@pytest.mark.parametrize("propensity", [0, 1, 1.0, "chance"])
def test_no_overlap_is_an_error(frame, make_study, propensity):
    with pytest.raises(cd.InputError, match="overlap"):
        make_study(frame.assign(chance=np.r_[0, np.full(299, 0.5)]), ["x"], propensity=propensity)


def test_assignment_by_a_covariate_is_an_error(make_study, rng):
    x = rng.normal(size=2000)
    study = make_study(pd.DataFrame({"x": x, "w": x > 0, "y": rng.integers(2, size=2000)}))
    with pytest.raises(cd.InputError, match="no overlap"):
        cd.outcome_scores(study)


def test_wrong_names_get_a_hint(frame):
    with pytest.raises(cd.InputError, match="Did you mean 'x'"):
        cd.Study(frame, outcome="y", treatment="w", covariates=["X "])
    with pytest.raises(cd.InputError, match="'y' is the outcome"):
        cd.Study(frame, outcome="y", treatment="w", covariates=["x", "y"])


def test_other_arms_are_left_out_but_shown(hillstrom, hillstrom_frame):
    assert len(hillstrom) == 42_693
    assert hillstrom.arms["rate"].tolist() == pytest.approx([0.15140, 0.10617, 0.18276], abs=5e-6)
    assert "Mens E-Mail" in repr(hillstrom)
    with pytest.raises(cd.InputError, match="control="):
        cd.Study(hillstrom_frame, **hillstrom.settings() | {"control": None})


def test_polars_gives_the_same_study(frame, make_study):
    frame = frame.assign(kind=np.resize(["a", "b", None], 300), count=pd.array([1, None, 3] * 100))
    one, other = make_study(frame), make_study(pl.from_pandas(frame))
    np.testing.assert_array_equal(one.x, other.x)
    np.testing.assert_array_equal(one.row_hashes, other.row_hashes)


def test_polars_rows_match_by_position_past_excluded_arms(frame, make_study):
    data = pl.from_pandas(frame.assign(w=np.resize(["a", "b", "c"], 300)))
    study = make_study(data, treated="a", control="c")
    for length in (300, 200):
        aligned = study.align(pl.DataFrame({"v": np.arange(length)}), "estimates")
        assert aligned["v"].iloc[:3].tolist() == ([0, 2, 3] if length == 300 else [0, 1, 2])


def test_later_edits_to_the_frame_do_not_reach_the_study(frame, make_study):
    study, before = make_study(frame), frame["x"].to_numpy().copy()
    frame.loc[:, "x"] = 0.0
    np.testing.assert_array_equal(study.x[:, 0], before)


@given(st.integers(2, 7), st.integers(0, 10**6), st.booleans())
def test_folds_are_stratified_and_keep_clusters_whole(count, seed, clustered):
    sim = cd.datasets.simulate("clustered" if clustered else "rare", 400, n_covariates=5)
    study = sim.study()
    fold = make_folds(study, count, seed)
    assert set(fold) == set(range(count))
    if clustered:
        assert count_split(study.clusters, fold) == 0
    else:
        table = pd.crosstab(2 * study.w + study.y, fold)
        assert (table.max(axis=1) - table.min(axis=1) <= 1).all()


def test_dates_and_percentages_with_one_reading_are_numbers(frame, make_study):
    written = frame.assign(day=np.resize(["1970-01-03", "1970-02-01"], 300))
    with pytest.warns(cd.StatisticalWarning, match="'day' holds dates"):
        study = make_study(written.assign(rate=np.resize(["9%", "12.5%"], 300)))
    np.testing.assert_allclose(study.x[:2, 1:], [[2, 0.09], [31, 0.125]])


def test_a_study_can_shed_the_columns_that_it_does_not_use(frame, make_study):
    wide = frame.assign(email="a@example.com", note=1, site=frame.index % 3, chance=0.5)
    study = make_study(wide, ["x"], strata="site", propensity="chance").with_columns(["note", "z"])
    assert list(study.data) == ["x", "w", "y", "note", "site", "chance"]
    np.testing.assert_array_equal(cd.Study(study.data, **study.settings()).x, study.x)
