import pytest

import causaldecide as cd
from causaldecide import CostBenefit, learners
from causaldecide.cli.costs import CostOptions
from causaldecide.cli.spelling import AsOptions
from causaldecide.cli.values import ByArm, make_learner, read_capacity, read_propensity
from causaldecide.core.spelling import argument, call, spelt_as

OLD = CostBenefit.campaign(value=100, contact=4, incentive=5)


def costs(old=None, arms=("Mail", "Call"), want=None, **amounts):
    options = {name: text.split() for name, text in amounts.items()}
    return CostOptions(options | {"want": want}).costs(arms, old)


def test_the_four_spellings_of_costs():
    assert costs(value="worth", contact="2") == CostBenefit.campaign(value="worth", contact=2)
    assert costs(loss="40") == CostBenefit.prevention(loss=40)
    assert costs(want="fewer", threshold="0.02") == CostBenefit.outcomes("fewer", 0.02)
    assert costs(b01="-5") == CostBenefit(b01=-5)
    assert costs() is None


def test_an_arms_own_value_goes_before_the_general_one():
    assert costs(value="9", contact="call=fee 1") == {
        "Mail": CostBenefit.campaign(value=9, contact=1),
        "Call": CostBenefit.campaign(value=9, contact="fee"),
    }
    assert read_capacity(["900", "Call=50"]) == {"total": 900, "Call": 50}
    assert read_propensity(["a=b=0.2", "c = chance"]) == {"a=b": 0.2, "c": "chance"}
    assert ByArm("eligible", ["Call=phone"]).as_argument(["Mail", "Call"]) == {"Call": "phone"}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"value": "9", "contact": "Call=2"}, "--contact has no value for the arm 'Mail'"),
        ({"value": "9", "contact": "1 Cal=2"}, "--contact names 'Cal'"),
        ({"threshold": "0.1"}, "one of four ways"),
        ({"want": "more", "b11": "1"}, "one of four ways"),
        ({"old": OLD, "value": "1", "loss": "1"}, "not both"),
        ({"old": CostBenefit.outcomes(), "contact": "1"}, "one of four ways"),
    ],
)
def test_costs_that_leave_a_doubt_are_refused(given, cause):
    with pytest.raises(cd.InputError, match=cause):
        costs(**given)


def test_new_costs_change_only_what_is_given():
    assert costs(OLD, value="80") == CostBenefit.campaign(value=80, contact=4, incentive=5)
    assert costs(OLD, incentive="0", contact="2") == CostBenefit.campaign(value=100, contact=2)
    assert costs(OLD, contact="Call=1") == {"Mail": OLD, "Call": OLD.replace(c11=6, c01=1)}
    assert costs(OLD, want="more") == CostBenefit.outcomes()
    assert costs(CostBenefit.outcomes("fewer"), threshold="0.1") == CostBenefit.outcomes(
        "fewer", 0.1
    )


def test_messages_name_options():
    with spelt_as(AsOptions()):
        assert argument("outcome_type", "amount") == "--outcome-type amount"
        assert argument("random_state") == "--seed"
        assert argument("cautious", True) == "--cautious"
        assert (
            argument("propensity", {"a b": 0.2, "c": 1})
            == "--propensity 'a b=0.2' --propensity c=1"
        )
        assert call("CostBenefit.campaign", value=100, contact=2) == "--value 100 --contact 2"
        assert call("decide", "frame", holdout=0.1) == "decide --holdout 0.1"
        assert call("Anchor") == "--learner Anchor"
        assert argument("adjust_for", ["week"]) == "--adjust-for week"
        assert argument("accept", "assignment:a, b") == """--accept '"assignment:a, b"'"""
        assert argument("received") == "--received"
        assert argument("n_jobs", 2) == "n_jobs=2"


def test_every_exported_learner_resolves_by_name():
    for name in learners.__all__:
        kind = getattr(learners, name)
        if isinstance(kind, type) and issubclass(kind, learners.Learner) and name != "Learner":
            assert type(make_learner(name.lower())) is kind
    assert isinstance(make_learner("causal-forest"), cd.CausalForest)
