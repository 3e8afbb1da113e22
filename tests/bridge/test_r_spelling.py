import re
from pathlib import Path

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


def test_methods_gain_their_first_argument_or_a_dollar():
    with spelt_as(RSpelling()):
        assert call("decide", "frame", holdout=0.1) == "decide(analysis, frame, holdout = 0.1)"
        assert call("decide", "estimates", "costs") == "decide(estimates, costs)"
        assert call("export") == "export_model()"
        assert call("confounding_sensitivity") == "$confounding_sensitivity()"


def test_every_call_that_a_message_names_exists_in_r():
    package = Path(cd.__file__).parent
    namespace = (package.parent / "R" / "NAMESPACE").read_text()
    functions = {*re.findall(r"export\((\w+)\)", namespace), "predict", "plot", "summary"}
    sources = [path.read_text() for path in package.rglob("*.py")]
    spelling = re.compile(r"core\.spelling import .*\bcall\b(?! as)")
    names = {
        name
        for source in filter(spelling.search, sources)
        for name in re.findall(r"(?<![\w.])call\(['\"]([\w.]+)", source)
    }
    assert len(names) > 10
    for name in names:
        spelt = RSpelling().call(name, "").removesuffix("()")
        is_method = spelt[0] == "$" and any(f"def {spelt[1:]}(self" in own for own in sources)
        assert is_method or spelt in functions, name


def test_an_error_says_what_it_is_about_and_leaves_names_alone():
    frame = pd.DataFrame({"True": [1, 2, 3, 1], "w": [0, 1, 0, 1]})
    with spelt_as(RSpelling()), pytest.raises(cd.InputError) as raised:
        cd.Study(frame, outcome="True", treatment="w", covariates=[])
    assert "column 'True'" in str(raised.value) and "outcome_type = 'amount'" in str(raised.value)
    assert (raised.value.column, raised.value.argument) == ("True", "outcome_type")
