"""Broken columns are refused by name; segments, single rows and drift pass."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.campaign.drift import find_changes
from causaldecide.campaign.marginals import Numbers

BROKEN = [
    ("history", lambda v: v * 100, "outside the study's range"),
    ("history", lambda v: v / 100, "outside the study's range|another scale"),
    ("history", lambda v: v * np.nan, "blank"),
    ("history", lambda v: v * 0, "stuck"),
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
        found = model.decide(cents, drift="warn")
    assert found.treat.any()
    assert "profit" not in found.attrs
    assert "'history'" in found.attrs["no_forecast"]
    ignored = model.decide(cents, drift="ignore")
    assert ignored.treat.equals(found.treat)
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
    found = model.decide(new.query(query), "treat_all")
    assert "profit" in found.attrs
    assert not any(change["fault"] for change in found.attrs["drift"])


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
        found = model.decide(new.assign(noise=new.noise + 100), "target")
    clean = model.decide(new, "target")
    assert found.treat.equals(clean.treat)
    expected = clean.attrs["profit"]
    assert found.attrs["profit"] == pytest.approx(expected, abs=expected["std_error"] / 5)


def test_a_column_that_was_often_blank_may_be_so_in_a_segment(analyse_shop, shop):
    frame = shop(3000, 0).assign(history=lambda own: own.history.where(own.recency > 3))
    model = analyse_shop(frame, cd.CostBenefit.campaign(value=100, contact=5)).model
    with pytest.warns(cd.StatisticalWarning, match="'history' is blank.*a segment"):
        assert "profit" in model.decide(frame[frame.recency <= 3]).attrs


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

    def faulty(own):
        changes = find_changes([study], own[None], pd.DataFrame({"v": own}), None, ["v"])
        return any(change.fault for change in changes)

    assert not faulty(values[int(2000 * start) : int(2000 * (start + width))])
    assert faulty(values * 100)
    assert faulty(values / 100)


def test_hillstroms_segments_pass_and_its_cents_do_not(hillstrom, hillstrom_frame):
    costs, frame = cd.CostBenefit.campaign(value=10, contact=0.3), hillstrom_frame
    model = cd.analyze(hillstrom, costs, learner=cd.TLearner(), compare=[]).model
    for name in ("recency", "history_segment", "zip_code", "channel", "mens", "newbie"):
        for _, segment in frame.groupby(name):
            assert not any(own["fault"] for own in model.decide(segment).attrs["drift"])
    for factor in (100, 0.01):
        with pytest.raises(cd.InputError, match="'history'"):
            model.decide(frame.assign(history=factor * frame.history))
