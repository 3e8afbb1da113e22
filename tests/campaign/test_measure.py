"""`measure`, against sums done by hand and against replayed campaigns."""

import io

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.tables.writing import write_table

COSTS = cd.CostBenefit.campaign(value=100, contact=5, incentive=2)


def play(frame, decisions, seed=0):
    chance = 0.3 + frame.true * decisions.treat
    return frame[[]].assign(buy=1 * (np.random.default_rng(seed).random(len(frame)) < chance))


@pytest.fixture(scope="module")
def campaign(model, new):
    rows = new.assign(customer=[f"{k + 1000:07d}" for k in range(len(new))])
    decisions = model.decide(rows, costs=COSTS, holdout=0.2)
    return rows, decisions, play(rows, decisions).assign(customer=rows.customer)


def measured(decisions, results, costs=COSTS, **options):
    return cd.measure(decisions, results, costs, **{"outcome": "buy"} | options)


def test_it_is_the_difference_between_treated_and_held_out(campaign):
    _, decisions, results = campaign
    treated, held = results.buy[decisions.treat], results.buy[decisions.holdout]
    each = 98 * treated.mean() - 100 * held.mean() - 5
    error = len(treated) * np.hypot(98 * treated.sem(), 100 * held.sem())
    measurement = measured(decisions, results)
    assert (measurement.profit["estimate"], measurement.profit["std_error"]) == pytest.approx(
        (len(treated) * each, error)
    )
    assert measurement.holdout_cost["estimate"] == pytest.approx(len(held) * each)
    table = measurement.summary().set_index("quantity")
    assert table.estimate.extra_outcomes == pytest.approx(
        len(treated) * (treated.mean() - held.mean())
    )
    assert table.estimate.spend == 5 * len(treated) + 2 * treated.sum()
    assert table.forecast.profit == decisions.attrs["profit"]["estimate"]
    on_the_list = results[decisions.treat | decisions.holdout]
    assert measured(decisions, on_the_list).profit == measurement.profit


def test_rows_count_by_their_probabilities():
    """No effect, but the rows that buy were held out more often."""
    held = np.r_[np.arange(200) < 100, np.arange(200) < 20]
    decisions = pd.DataFrame({"treat": ~held, "treat_probability": np.repeat([0.5, 0.9], 200)})
    measurement = measured(decisions, pd.DataFrame({"buy": np.repeat([1, 0], 200)}))
    assert measurement.extra_outcomes["estimate"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("respell", [int, float, lambda v: f" {int(v)}.0", str])
def test_ids_as_people_save_them(campaign, respell):
    rows, decisions, results = campaign
    theirs = results.assign(customer=results.customer.map(respell)).sample(
        frac=1, random_state=0, ignore_index=True
    )
    measurement = measured(decisions, theirs, id="customer", data=rows)
    assert measurement.profit == measured(decisions, results).profit


def test_decisions_read_back_from_a_file(campaign):
    _, decisions, results = campaign
    expected = measured(decisions, results)
    saved = pd.read_csv(io.StringIO(decisions.sample(frac=1, random_state=0).to_csv()))
    measurement = measured(saved, results.assign(buy=results.buy.map({1: "Yes", 0: "no"})))
    assert measurement.profit == pytest.approx(expected.profit)
    assert measurement.forecast is None
    again = measured(saved, results, forecast=decisions.attrs["profit"])
    assert again.lines()[1] == expected.lines()[1]
    assert measured(decisions.head(2000), results).forecast is None


def test_results_that_list_only_buyers(campaign):
    rows, decisions, results = campaign
    buyers, by_id = (
        results[results.buy == 1].reset_index(drop=True),
        {"id": "customer", "data": rows},
    )
    with pytest.raises(cd.InputError, match="absent=0"):
        measured(decisions, buyers, **by_id)
    assert (
        measured(decisions, buyers, **by_id, absent=0).profit == measured(decisions, results).profit
    )
    with pytest.raises(cd.InputError, match="nothing says which belong together"):
        measured(decisions, buyers, absent=0)
    with pytest.raises(cd.InputError, match="cut down to those with the outcome"):
        measured(decisions[results.buy == 1], results)


def test_results_that_match_no_row_are_counted_and_many_stop(campaign):
    rows, decisions, results = campaign
    buyers, options = results[results.buy == 1], {"id": "customer", "data": rows, "absent": 0}
    newcomers = pd.DataFrame({"buy": 1, "customer": [f"new {k}" for k in range(40)]})
    measurement = measured(decisions, pd.concat([buyers, newcomers]), **options)
    assert measurement.profit == measured(decisions, results).profit
    assert f"40 of the {len(buyers) + 40:,} results match no row" in repr(measurement)
    for tenths in (3, 9):
        respelt = buyers.customer.mask(buyers.index % 10 < tenths, "C-" + buyers.customer)
        with pytest.raises(cd.InputError, match=r"match no row of the decisions.*drop them"):
            measured(decisions, buyers.assign(customer=respelt), **options)
    everyone = pd.concat([results, results.assign(customer="C-" + results.customer)])
    assert measured(decisions, everyone, **options).profit == measurement.profit


def test_our_own_csv_read_by_pandas(tmp_path, rng):
    arms, ids = ["+500 points", "=gift"], [f"{'-' * (k % 2)}Nk{k}z" for k in range(600)]
    costs = {arm: cd.CostBenefit.campaign(value=100, contact=k + 1) for k, arm in enumerate(arms)}
    lines = {"arm": np.repeat(arms, 600), "ite": rng.uniform(0, 0.3, 1200), "p11": 0.5}
    decisions = cd.decide(pd.DataFrame(lines, 2 * [*range(600)]), costs, holdout=0.3).assign(id=ids)
    write_table([decisions], tmp_path / "list.csv", Layout())
    saved, buyers = pd.read_csv(tmp_path / "list.csv"), pd.DataFrame({"id": ids[::3], "buy": 1})
    assert saved.id[1] == "'-Nk1z"
    exact, read = (measured(d, buyers, costs, id="id", absent=0) for d in (decisions, saved))
    pd.testing.assert_frame_equal(read.summary(), exact.summary())


def test_a_forecast_of_revenue_is_set_only_against_revenue(analyse_shop, shop, new, campaign):
    """A sale is assumed to be worth 100, but brings in 300."""
    frame = shop(6000, 0).assign(sales=lambda rows: 300.0 * rows.buy)
    decisions = analyse_shop(frame, COSTS, revenue="sales").decide(new, "target", holdout=0.3)
    results = play(new, decisions).assign(sales=lambda rows: 300.0 * rows.buy)
    measurement = measured(decisions, results)
    by_hand = measured(decisions, results[["buy"]], COSTS.replace(value=300))
    assert measurement.profit == pytest.approx(by_hand.profit)
    assert measurement.forecast == decisions.attrs["profit"]
    assert "within chance" in repr(measurement)
    bare, forecast = pd.DataFrame(decisions.to_dict()), decisions.attrs["profit"]
    assert measured(bare, results, forecast=forecast, revenue="sales").forecast == forecast
    _, assumed, bought = campaign
    for unlike in (
        by_hand,
        measured(bare, results, forecast=forecast),
        measured(assumed, bought.assign(sales=300 * bought.buy), revenue="sales"),
    ):
        assert unlike.forecast is None
        assert "revenue=" in unlike.notes[-1]


def test_a_long_tail_shortens_neither_side():
    """One large basket among the treated does not show that the profit is high."""
    held = np.arange(2000) % 2 == 0
    decisions = pd.DataFrame({"treat": ~held, "treat_probability": 0.5})
    spend = pd.DataFrame({"buy": np.r_[[20.0] * 10, 0, 400, [0] * 1988]})
    change = measured(decisions, spend).extra_outcomes
    assert change["estimate"] - change["conf_low"] > 2.5 * change["std_error"]


def test_mistakes_are_named(campaign, model):
    rows, decisions, results = campaign
    by_id, shuffled = (
        {"id": "customer", "data": rows},
        results.sample(frac=1, random_state=0, ignore_index=True),
    )
    for said, (listed, observed, options) in {
        "no rows were held out": (model.decide(rows), results, {}),
        "more than once in the results": (decisions, pd.concat([results] * 2), by_id),
        "more than once in the decisions": (decisions.rename(index=lambda k: k // 2), results, {}),
        "have no column 'customer'": (decisions, results, {"id": "customer"}),
        "No randomised row": (decisions, results.assign(customer="x" + results.customer), by_id),
        "disagree on 'customer'": (decisions.assign(customer=rows.customer), shuffled, {}),
        "0 were held out": (decisions[decisions.treat], results, {}),
        "dropped after the draw": (decisions[decisions.treat | (rows.index % 3 == 0)], results, {}),
        "contradict": (decisions.assign(treat=decisions.treat & (rows.index > 99)), results, {}),
        "is blank in": (decisions, results.assign(buy=results.buy.replace(0, np.nan)), {}),
        "binary outcome": (decisions, results.assign(buy=results.buy + 1), {}),
        "lost their last digits": (
            decisions,
            results.assign(customer=1e17 + np.arange(len(rows))),
            by_id,
        ),
    }.items():
        with pytest.raises(cd.InputError, match=said):
            measured(listed, observed, **options)


def test_units_are_clusters_and_share_their_contact(model, new):
    costs = cd.CostBenefit.campaign(value="worth", contact=5)
    decisions = model.decide(new, unit="home", holdout=0.3)
    results = new[[]].assign(buy=1 * (new.home % 3 == 0))
    measurement = measured(decisions, results, costs, data=new)
    assert measurement.summary().estimate.iloc[3] == pytest.approx(
        5 * new.home[decisions.treat].nunique()
    )
    apart = measured(decisions.drop(columns="unit_ecp"), results, costs, data=new)
    ratio = measurement.extra_outcomes["std_error"] / apart.extra_outcomes["std_error"]
    assert ratio == pytest.approx(2**0.5, rel=0.01)
    with pytest.raises(cd.InputError, match="need the column 'worth'"):
        measured(decisions, results, costs)


def test_arms_are_measured_apart_and_add_up(offers, rng):
    sim, _ = offers
    decisions = cd.decide(sim.truth, sim.costs, holdout=0.25)
    results = pd.DataFrame({"buy": 1 * (rng.random(len(decisions)) < 0.3)})
    measurement = measured(decisions, results, sim.costs)
    profit = measurement.summary().query("quantity == 'profit'").set_index("arm").estimate
    assert len(profit) == 4
    assert profit.iloc[0] == pytest.approx(profit.iloc[1:].sum())
    for arm in profit.index[1:]:
        treated = results.buy[decisions.arm == arm]
        held = results.buy[decisions.holdout & (decisions.best_arm == arm)]
        each = sim.costs[arm].ecp(treated.mean() - held.mean(), treated.mean())
        assert profit[arm] == pytest.approx(len(treated) * each)
    assert len(measurement.plot().get_yticklabels()) == 4


@pytest.mark.parametrize(("share", "spread", "most"), [(0.3, 0.0, 0.98), (0.02, 1.0, 1.0)])
def test_coverage_in_replayed_campaigns(share, spread, most):
    table = pd.DataFrame({"ite": np.full(2000, 0.3), "mean_treated": 1.3})
    costs, covered = cd.CostBenefit.campaign(value=1, contact=0.1), []
    for seed in range(150):
        rng, decisions = (
            np.random.default_rng(seed),
            cd.decide(table, costs, holdout=0.1, random_state=seed),
        )
        buys = rng.random(2000) < share * (1 + 0.3 * decisions.treat)
        spend = buys * rng.lognormal(-(spread**2) / 2, spread, 2000) / share
        profit = measured(decisions, spend.to_frame("buy"), costs).profit
        covered.append(profit["conf_low"] <= 0.2 * decisions.treat.sum() <= profit["conf_high"])
    assert 0.92 <= np.mean(covered) <= most


def test_it_reads_in_the_users_words(campaign):
    _, decisions, results = campaign
    plain = results.assign(buy=results.buy | decisions.treat)
    measurement = measured(
        decisions, plain, row_name="<b>guest", currency="$", outcome_name="orders"
    )
    assert "It did better than treating nobody" in measurement.headline
    assert "Extra orders" in repr(measurement)
    assert "&lt;b&gt;guests" in measurement._repr_html_()
    inflated = {
        end: 10 * decisions.attrs["profit"][end] for end in ("estimate", "conf_low", "conf_high")
    }
    assert "fell short of" in repr(measured(decisions, results, forecast=inflated))


def test_a_named_index_is_not_matched_with_row_numbers(campaign):
    rows, decisions, results = campaign
    numbered = results.set_axis(pd.Index(rows.index[::-1] + 1, name="number"))
    with pytest.raises(cd.InputError, match="no column 'number'"):
        measured(decisions, numbered)
    measurement = measured(decisions.assign(number=numbered.index), numbered.sort_index())
    assert measurement.profit == measured(decisions, results).profit
