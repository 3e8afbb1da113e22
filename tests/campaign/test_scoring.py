"""`Model.decide`: the same list as `decide`, whole or in parts, from a model without rows."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd

OPTIONS = [
    {},
    {"budget": 900, "holdout": 0.2},
    {"capacity": 200, "cautious": True},
    {"unit": "home", "budget": 1500, "holdout": 0.1},
    {"ranker": "ite", "eligible": "mail"},
    {"action": "treat_all", "budget": 2000},
]


def in_parts(model, frame, size, **options):
    listing = model.decide_in_parts(
        lambda: (frame.iloc[at : at + size] for at in range(0, len(frame), size)), **options
    )
    return pd.concat([decisions for _, decisions in listing]), listing.attrs


@pytest.mark.parametrize("options", OPTIONS)
def test_the_list_is_that_of_decide(model, new, options):
    plain = cd.decide(model.predict(new), model.costs, data=new, **options)
    decisions = model.decide(new, **options)
    pd.testing.assert_frame_equal(decisions[plain.columns], plain)
    assert decisions.attrs["allocation"] == pytest.approx(plain.attrs["allocation"], nan_ok=True)
    np.testing.assert_array_equal(decisions[["ite", "p11", "p10"]], model.predict(new).iloc[:, :3])


@pytest.mark.parametrize("options", OPTIONS)
def test_parts_give_what_one_call_does(model, new, options):
    whole, (joined, attrs) = model.decide(new, **options), in_parts(model, new, 701, **options)
    pd.testing.assert_frame_equal(joined, whole, atol=1e-10, rtol=0)
    for name in ("profit", "extra_outcomes", "allocation"):
        assert attrs[name] == pytest.approx(whole.attrs[name], rel=1e-9, nan_ok=True)


def test_a_long_file_is_sampled_alike_in_parts_and_without_bias(model, shop):
    once = shop(4000, 2).assign(recency=lambda frame: frame.recency.clip(6))
    frame = pd.concat([once] * 15, ignore_index=True)
    whole, (_, attrs) = model.decide(frame), in_parts(model, frame, 17_000)
    assert whole.treat.sum() > 20_000
    assert attrs["profit"] == pytest.approx(whole.attrs["profit"], rel=1e-9)
    assert attrs["drift"] == whole.attrs["drift"] != []
    exact = model.decide(once).attrs["profit"]
    assert attrs["profit"] == pytest.approx({k: 15 * v for k, v in exact.items()}, rel=0.01)


def test_a_file_that_changes_between_readings_is_refused(model, new):
    sizes = iter([3000, 2000, 2000])
    with pytest.raises(cd.InputError, match="has changed since"):
        model.decide_in_parts(lambda: [new.head(100), new.iloc[100 : next(sizes)]])


def test_several_arms_show_the_estimates_of_the_best_arm(offers):
    sim, model = offers
    rows = sim.data.head(500)
    decisions, long = model.decide(rows, "target", budget=500), model.predict(rows)
    lines = long.set_index("arm", append=True).loc[
        list(zip(rows.index, decisions.best_arm, strict=True))
    ]
    np.testing.assert_allclose(decisions[["ite", "p11", "p10"]], lines[["ite", "p11", "p10"]])
    assert set(decisions.arm[~decisions.treat]) == {sim.control}
    joined, _ = in_parts(model, rows, 99, action="target", budget=500)
    pd.testing.assert_frame_equal(joined, decisions)


def test_the_list_follows_the_action_and_the_limits(analyse_shop, shop, new):
    frame = shop(3000, 3)
    dear = analyse_shop(frame, cd.CostBenefit.campaign(value=100, contact=200)).model
    assert dear.action == "treat_none"
    assert not dear.decide(new).treat.any()
    assert dear.decide(new, "treat_all").treat.all()
    cheap = cd.CostBenefit.campaign(value=100, contact=5)
    assert dear.decide(new, costs=cheap).attrs["action"] == "target"
    assert dear.decide(new, costs=dear.costs).attrs["action"] == "treat_none"
    limited = analyse_shop(frame, cheap, capacity=300).model
    assert limited.decide(new).treat.sum() == 300
    assert limited.decide(new, capacity=None).treat.sum() > 1000


def test_the_model_does_not_grow_with_the_study(analyse_shop, shop, shop_analysis):
    small = analyse_shop(shop(3000, 3), shop_analysis.costs).model
    sizes = [
        len(pickle.dumps(vars(fitted) | {"_scorer": 0, "_explainer": 0}))
        for fitted in (small, shop_analysis.model)
    ]
    assert sizes[1] < sizes[0] + 9000  # less than a byte for each further row


def test_its_own_study_is_still_refused_as_in_sample(shop_analysis):
    study = shop_analysis.study
    with pytest.raises(cd.InputError, match="in-sample"):
        cd.evaluate(study, shop_analysis.model.predict(study.data), shop_analysis.costs)


def test_columns_and_mistakes(model, new):
    assert model.columns(unit="home") == ["history", "recency", "region", "noise", "worth", "home"]
    assert len(model.decide(new[model.columns()].head(0))) == 0
    with pytest.raises(cd.InputError, match="no option 'budjet'"):
        model.decide(new, budjet=3)
    with pytest.raises(cd.InputError, match="cost column 'worth'"):
        model.decide(new.drop(columns="worth"))
    with pytest.raises(cd.InputError, match="covariate column 'noise'"):
        model.decide(new.drop(columns="noise"))


def test_new_files_need_no_column_that_was_only_adjusted_for(shop, new):
    roles = {"covariates": ["history", "region"], "adjust_for": ["recency"]}
    study = cd.Study(shop(3000, 4), outcome="buy", treatment="mail", **roles)
    costs = cd.CostBenefit.campaign(value=100, contact=5)
    model = cd.analyze(study, costs, learner=cd.TLearner(), compare=[]).model
    decisions = model.decide(new[model.columns()], "target")
    assert model.columns() == ["history", "region"]
    assert decisions.attrs == model.decide(new.assign(recency=-999), "target").attrs
    explained = model.explain(new[model.columns()].head())
    np.testing.assert_allclose(explained.sum(axis=1), decisions.ecp.head())


def test_an_export_keeps_no_rows_eligibility(model, new, tmp_path):
    flagged = replace(model, defaults={"eligible": new.recency > 6})
    loaded = cd.load(flagged.export(tmp_path / "model.cdm"))
    with pytest.raises(cd.InputError, match="'eligible' is not in the data"):
        loaded.decide(new)
    assert loaded.decide(new.assign(eligible=new.recency > 6)).equals(flagged.decide(new))


def test_a_study_without_covariates_or_costs(shop, new):
    study = cd.Study(shop(2000, 4), outcome="buy", treatment="mail", covariates=[])
    costs, quick = cd.CostBenefit.campaign(value=100, contact=1), {"learner": cd.TLearner()}
    analysis = cd.analyze(study, costs, **quick, compare=[])
    decisions, judged = analysis.decide(new, "treat_all"), analysis.verdict.everyone
    assert decisions.attrs["profit"]["estimate"] == pytest.approx(3000 * judged["estimate"])
    np.testing.assert_allclose(analysis.explain(new).base, decisions.ecp)
    unpriced = cd.analyze(study, **quick, compare=[]).model
    with pytest.raises(cd.InputError, match="no costs"):
        unpriced.decide(new)
    assert "no costs" in unpriced.decide(new, costs=costs).attrs["no_forecast"]
