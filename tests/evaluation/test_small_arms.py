"""An arm of a dozen rows gets a wide interval, and the others keep theirs."""

import numpy as np
import pandas as pd
import pytest

import causaldecide as cd
from benchmarks.small_arms import WORLDS, intervals

COSTS = cd.CostBenefit.campaign(value=100, contact=1)


def trial(buyers, basket=1.0):
    """The base rate is 0.1, and nothing has an effect."""
    rng = np.random.default_rng(0)
    arm = np.repeat(["none", "big", "tiny"], [1500, 1500, 12])
    y = np.r_[np.arange(3000) % 10 == 0, np.arange(12) < buyers] * basket
    frame = pd.DataFrame({"y": y, "arm": arm, "x": rng.normal(size=len(y))})
    return cd.Study(frame, outcome="y", treatment="arm", control="none", covariates=["x"])


@pytest.mark.filterwarnings("ignore:The arm 'tiny' has only")
@pytest.mark.parametrize("amount", [False, True])
def test_every_figure_of_the_tiny_arm_is_wide_and_no_other(amount):
    basket = np.random.default_rng(1).gamma(4, 0.25, 3012) if amount else 1.0
    widths = []
    for buyers in (0, 1):
        analysis = cd.analyze(trial(buyers, basket), COSTS, learner=cd.TLearner(), compare=[])
        everyone = analysis.evaluation.treat_all().query("metric != 'spend'")
        choices = analysis.verdict.choices.query("action == 'treat_all'")
        for table, truth in (
            (analysis.effects.table, 0),
            (everyone, np.where(everyone["metric"] == "profit", -1, 0)),
            (choices, -1),
        ):
            holds = (table["conf_low"] < truth) & (table["conf_high"] > truth)
            assert holds[table["arm"] == "tiny"].all()
        average = everyone.query("metric == 'average_effect'").set_index("arm")
        widths.append(average["conf_high"] - average["conf_low"])
    by_hand = 2 * 1.96 * np.std(analysis.study.y) * np.sqrt(2 / 1500)
    assert [width["big"] for width in widths] == pytest.approx([by_hand] * 2, rel=0.1)
    assert min(width["tiny"] for width in widths) > 8 * by_hand


def test_a_list_that_gives_the_tiny_arm_to_five_rows_is_hardly_widened():
    study = trial(1)
    mixed = pd.Series(np.where(np.arange(len(study)) < 5, "tiny", "big"))
    judged = cd.evaluate(study, {}, COSTS, policies={"big": "big", "mixed": mixed}, method="paper")
    profit = judged.summary().query("metric == 'policy_profit'")
    plain, wider = profit["conf_high"] - profit["conf_low"]
    assert plain < wider < 1.1 * plain


@pytest.mark.parametrize("world", ["buyers", "tiny control", "all arms small"])
def test_a_quick_coverage_study(world):
    table = pd.concat(intervals(WORLDS[world], seed, "paper") for seed in range(50))
    assert table.groupby(["arm", "rows"])["covered"].mean().min() >= 0.88
