import pandas as pd
import pytest

import causaldecide as cd
from causaldecide.core.spelling import argument, call, kind_of, spelt_as
from causaldecide.r_host.spelling import RSpelling


def test_arguments_and_calls_are_spelt_for_r():
    with spelt_as(RSpelling()):
        assert call("CostBenefit.campaign", value=100) == "campaign(value = 100)"
        assert call("DRLearner") == "dr_learner()"
        assert argument("cautious", True) == "cautious = TRUE"
        assert argument("capacity", {"e mail": [1, 2]}) == "capacity = list('e mail' = c(1, 2))"
        assert kind_of(pd.DataFrame()) == "a data frame"
    assert argument("cautious", True) == "cautious=True"


def test_an_error_says_what_it_is_about_and_leaves_names_alone():
    frame = pd.DataFrame({"True": [1, 2, 3, 1], "w": [0, 1, 0, 1]})
    with spelt_as(RSpelling()), pytest.raises(cd.InputError) as raised:
        cd.Study(frame, outcome="True", treatment="w", covariates=[])
    assert "column 'True'" in str(raised.value) and "outcome_type = 'amount'" in str(raised.value)
    assert (raised.value.column, raised.value.argument) == ("True", "outcome_type")
