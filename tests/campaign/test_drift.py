"""Broken columns are refused by name; segments, single rows and drift pass."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

import causaldecide as cd
from causaldecide.campaign.drift import Check
from causaldecide.campaign.marginals import Labels, Numbers

BROKEN = [
    ("history", lambda v: v * 100, "outside the study's range"),
    ("history", lambda v: v / 100, "outside the study's range|another scale"),
    ("history", lambda v: v * np.nan, "blank"),
    ("history", lambda v: v * 0, "stuck|outside"),
    ("history", lambda v: v / 7, "another scale, about 7 times smaller"),
    ("history", lambda v: v * 7, "another scale, about 7 times larger"),
    ("history", lambda v: v.mask(v.index % 10 < 3, -999), "outside"),
    ("history", lambda v: v.mask(v.index % 20 < 1, 99_999), "outside"),
    ("history", lambda v: v.mask(v.index % 10 < 3, v.median()), "stuck"),
    ("history", lambda v: v.mask(v.index % 10 < 3), "blank"),
    ("recency", lambda v: v * 0 + 6.5, "stuck"),
    ("recency", lambda v: v * 30, "outside"),
    ("region", lambda v: v.str[0], "recoded"),
    ("region", lambda v: v.replace("north", "N"), "recoded"),
    ("worth", lambda v: v * 100, "outside"),
    ("worth", lambda v: v / 100, "outside"),
]


@pytest.mark.parametrize(("name", "damage", "said"), BROKEN)
def test_a_broken_column_is_refused_by_name(model, new, name, damage, said):
    with pytest.raises(cd.InputError, match=f"'{name}' is (on )?({said}).*drift='warn'") as raised:
        model.decide(new.assign(**{name: damage(new[name])}))
    assert raised.value.column == name


def test_the_refusal_can_be_overridden_but_gives_no_forecast(model, new):
    cents = new.assign(history=100 * new.history)
    with pytest.warns(cd.StatisticalWarning, match="'history' is outside"):
        decisions = model.decide(cents, drift="warn")
    assert decisions.treat.any()
    assert "profit" not in decisions.attrs
    assert "'history'" in decisions.attrs["no_forecast"]
    ignored = model.decide(cents, drift="ignore")
    assert ignored.treat.equals(decisions.treat)
    assert "profit" not in ignored.attrs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "query",
    [
        "region == 'west'",
        "recency == 12",
        "history > 400",
        "history < 12",
        "-0.2 < noise < 0.2",
        "index == 7",
    ],
)
def test_segments_pass(model, new, query):
    decisions = model.decide(new.query(query), "treat_all")
    assert "profit" in decisions.attrs
    assert not any(change["fault"] for change in decisions.attrs["drift"])


@pytest.mark.filterwarnings("error")
def test_ordinary_drift_passes_with_a_table_of_what_moved(model, new):
    assert model.decide(new).attrs["drift"] == []
    moved = new.assign(history=1.5 * new.history, region=np.sort(new.region)[::-1]).head(2000)
    table = pd.DataFrame(model.decide(moved).attrs["drift"])
    assert table[["column", "change"]].to_numpy().tolist() == [
        ["history", "mean"],
        ["region", "mix"],
    ]


def test_one_odd_row_gets_a_warning_and_copies_of_a_row_pass(model, new):
    with pytest.warns(cd.StatisticalWarning, match="'history' is outside"):
        model.decide(new.head(1).assign(history=1e6))
    assert model.decide(new.iloc[[0] * 50]).attrs["drift"] == []


def test_a_column_that_the_model_does_not_use_changes_nothing(analyse_shop, shop, new):
    costs, tree = cd.CostBenefit.campaign(value=100, contact=5), cd.CausalTree()
    model = analyse_shop(shop(6000, 0), costs, learner=tree).model
    with pytest.warns(cd.StatisticalWarning, match="'noise' is outside.*hardly depend"):
        decisions = model.decide(new.assign(noise=new.noise + 100), "target")
    clean = model.decide(new, "target")
    assert decisions.treat.equals(clean.treat)
    expected = clean.attrs["profit"]
    assert decisions.attrs["profit"] == pytest.approx(expected, abs=expected["std_error"] / 5)


def test_a_column_that_was_often_blank_may_be_so_in_a_segment(analyse_shop, shop):
    frame = shop(3000, 0).assign(history=lambda rows: rows.history.where(rows.recency > 3))
    model = analyse_shop(frame, cd.CostBenefit.campaign(value=100, contact=5)).model
    with pytest.warns(cd.StatisticalWarning, match="'history' is all blank.*a segment"):
        assert "profit" in model.decide(frame[frame.recency <= 3]).attrs


TODAY = pd.Timestamp("2024-03-01")


def draw_guests(n, seed):
    """A mail pays only for the third who came most recently."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "days": rng.integers(0, 366, n),
            "age": rng.integers(18, 81, n),
            "spend": rng.lognormal(4, 1, n),
            "mail": rng.integers(2, size=n),
        }
    )
    frame["true"] = (120 - frame.days) / 100 + 0.1 * np.log(frame.spend / 55)
    frame["last"] = TODAY - pd.to_timedelta(frame.days, "D")
    return frame.assign(y=frame.mail * (1 + frame.true) + rng.normal(size=n))


def fit_guests(frame, recency):
    covariates = [recency, "age", "spend"]
    study = cd.Study(frame, outcome="y", treatment="mail", covariates=covariates, propensity=0.5)
    costs = cd.CostBenefit.campaign(value=1, contact=1)
    return cd.analyze(study, costs, learner=cd.TLearner(), compare=[]).model


def assert_covered(decisions, frame):
    forecast, true = decisions.attrs["profit"], frame.true[decisions.treat].sum()
    assert abs(forecast["estimate"] - true) < 3 * forecast["std_error"] < true


@pytest.fixture(scope="module")
def guests():
    return fit_guests(draw_guests(4000, 0), "days"), draw_guests(3000, 1)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda f: {"days": f.days / 7}, "about 7 times smaller"),
        (lambda f: {"days": f.days.mask(f.index % 10 < 3, 0)}, "0 in 30% of rows"),
        (lambda f: {"days": f.days.mask(f.index % 10 < 3, -1)}, "-1 in 30% of rows"),
        (lambda f: {"days": f.days.mask(f.index % 25 < 1, -99)}, "-99 in 4% of rows"),
        (lambda f: {"days": f.age, "age": f.days}, "swapped with 'age'"),
    ],
)
def test_damage_within_the_studys_range_is_refused(guests, damage, said):
    model, frame = guests
    with pytest.raises(cd.InputError, match=f"'days' is .*{said}"):
        model.decide(frame.assign(**damage(frame)))


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda f: {"days": f.days // 7}, "7 times smaller"),
        (lambda f: {"days": f.age}, "a copy of 'age'"),
        (lambda f: {"days": f.age.to_numpy()[::-1]}, "like the study's 'age'"),
        (lambda f: {"days": f.days // 4, "tenure": f.days}, "'tenure' is like"),
        (lambda f: {"days": (f.days**4 / 365**3).round()}, "unlike any segment"),
    ],
)
def test_what_may_be_a_segment_gets_no_forecast_until_it_is_vouched_for(guests, damage, said):
    model, frame = guests
    doubtful = frame.assign(**damage(frame))
    with pytest.warns(cd.StatisticalWarning, match=f"no forecast.*{said}.*drift='accept'"):
        decisions = model.decide(doubtful)
    assert "profit" not in decisions.attrs
    assert "profit" in model.decide(doubtful, drift="accept").attrs


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "query",
    ["days < 30", "days <= 90", "days < 40 or days > 300", "days == 7", "true > 0.85", "age > 70"],
)
def test_segments_that_change_the_share_treated_keep_a_true_forecast(guests, query):
    model, _ = guests
    segment = draw_guests(20_000, 2).query(query)
    assert_covered(model.decide(segment), segment)


def test_a_swap_that_only_the_share_treated_gives_away():
    """Two years' spend are alike, but a mail pays only where it has fallen."""

    def draw(seed):
        rng = np.random.default_rng(seed)
        before, fall = rng.normal(500, 100, 3000), rng.normal(-3, 4, 3000)
        frame = pd.DataFrame({"before": before, "now": before - fall, "true": fall / 4})
        mail = rng.integers(2, size=3000)
        return frame.assign(mail=mail, y=mail * (1 + frame.true) + rng.normal(size=3000))

    roles = {"outcome": "y", "treatment": "mail", "covariates": ["before", "now"]}
    costs, learner = cd.CostBenefit.campaign(value=1, contact=1), cd.TLearner(LinearRegression())
    model = cd.analyze(cd.Study(draw(0), **roles), costs, learner=learner, compare=[]).model
    frame = draw(1)
    for segment in (frame, frame[frame.true > 0]):
        assert "profit" in model.decide(segment, "target").attrs
    with pytest.warns(cd.StatisticalWarning, match="no forecast.*two similar columns are swapped"):
        swapped = model.decide(frame.assign(before=frame.now, now=frame.before), "target")
    assert swapped.treat.mean() > 0.7
    assert "profit" not in swapped.attrs


WRITTEN = {
    "dates": lambda dates: dates,
    "text": lambda dates: dates.dt.strftime("%d %b %Y"),
    "days since 1970": lambda dates: (dates - pd.Timestamp(0)).dt.days,
    "digits": lambda dates: dates.dt.strftime("%Y%m%d").astype(int),
    "years": lambda dates: dates.dt.year,
}


@pytest.mark.parametrize("written", WRITTEN)
def test_later_dates_stop_however_they_are_written(guests, written):
    def as_of(frame, days):
        return frame.assign(last=WRITTEN[written](frame["last"] + pd.Timedelta(days=days)))

    study, (_, frame) = as_of(draw_guests(4000, 0), 0), guests
    model = fit_guests(study, "last")
    assert "profit" in model.decide(study).attrs
    assert "profit" in model.decide(as_of(frame, 0)).attrs
    for days in (500,) if written == "years" else (21, 150):
        with pytest.raises(cd.InputError, match=r"'last' is later.*before treatment"):
            model.decide(as_of(frame, days))


def test_days_later_gives_the_list_that_the_file_would_have_had(guests, tmp_path):
    model, frame = (
        cd.load(fit_guests(draw_guests(4000, 0), "last").export(tmp_path / "m")),
        guests[1],
    )
    with pytest.warns(cd.StatisticalWarning, match="taken to be of the same time.*days_later="):
        expected = model.decide(frame)
    later = frame.assign(last=frame["last"] + pd.Timedelta(days=150))
    decisions = model.decide(later, days_later=150)
    pd.testing.assert_frame_equal(decisions, expected)
    assert decisions.attrs == expected.attrs
    assert_covered(decisions, frame)
    explained = model.explain(later.head(), days_later=150)
    pd.testing.assert_frame_equal(explained, model.explain(frame.head()))
    with pytest.raises(cd.InputError, match="'last' is later"):
        model.decide(later, days_later=90)
    with pytest.raises(cd.InputError, match="no covariate of this file holds any"):
        guests[0].decide(frame, days_later=150)


def test_marginals_keep_nothing_of_fewer_than_five_rows(rng):
    incomes = np.sort(rng.lognormal(10, 1, 500))
    richer = np.r_[incomes[:4] / 2, incomes[4:-4], 3 * incomes[-4:]]
    first, second = (vars(Numbers.of("income", values)) for values in (incomes, richer))
    np.testing.assert_equal(first, second)
    assert not np.isin(incomes, [*first["values"], first["low"], first["high"]]).any()
    assert len(Numbers.of("income", np.r_[incomes[:4], [np.nan] * 99]).values) == 0
    labels = Labels.of(pd.Series(["a"] * 11 + ["b"] * 5 + ["1 High St"] * 4), frozenset())
    assert (labels.values, labels.rare) == (["a", "b"], 0.2)


def test_labels_too_rare_to_keep_are_not_taken_for_new_ones(analyse_shop, shop):
    def with_villages(frame):
        village = "village " + (frame.index % 600).astype(str)
        return frame.assign(region=frame.region.where(frame.index % 7 > 1, village))

    costs = cd.CostBenefit.campaign(value=100, contact=5)
    model = analyse_shop(with_villages(shop(3000, 0)), costs).model
    assert model.decide(with_villages(shop(3000, 1))).attrs["drift"] == []


SHAPES = {
    "normal": lambda rng, n: rng.normal(0, 1, n),
    "age": lambda rng, n: rng.normal(45, 12, n).round(),
    "money": lambda rng, n: rng.lognormal(4, 1.5, n).round(2),
    "mostly zero": lambda rng, n: rng.exponential(50, n) * (rng.random(n) < 0.3),
    "share": lambda rng, n: rng.random(n),
    "count": lambda rng, n: 1.0 * rng.poisson(3, n),
}


@given(st.sampled_from(list(SHAPES)), st.integers(0, 1000), st.floats(0, 0.9), st.floats(0.1, 1))
def test_no_band_of_a_column_is_a_fault_and_every_hundredfold_is(shape, seed, start, width):
    rng = np.random.default_rng(seed)
    study, values = Numbers.of("v", SHAPES[shape](rng, 3000)), np.sort(SHAPES[shape](rng, 2000))

    def faulty(file):
        rows = pd.DataFrame({"v": file})
        check = Check([study], file[None], rows, lambda rows: rows.to_numpy().T, ["v"])
        return any(change.fault for change in check.changes())

    assert not faulty(values[int(2000 * start) : int(2000 * (start + width))])
    assert faulty(values * 100)
    assert faulty(values / 100)


def test_hillstroms_segments_pass_and_its_cents_do_not(hillstrom, hillstrom_frame):
    costs, frame = cd.CostBenefit.campaign(value=10, contact=0.3), hillstrom_frame
    model = cd.analyze(hillstrom, costs, learner=cd.TLearner(), compare=[]).model
    for name in ("recency", "history_segment", "zip_code", "channel", "mens", "newbie"):
        for _, segment in frame.groupby(name):
            assert not any(change["matters"] for change in model.decide(segment).attrs["drift"])
    for factor in (100, 0.01):
        with pytest.raises(cd.InputError, match="'history'"):
            model.decide(frame.assign(history=factor * frame.history))
