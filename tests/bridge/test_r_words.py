import pytest
from hypothesis import given
from hypothesis import strategies as st

from causaldecide.r_host.r_words import in_r_words


@pytest.mark.parametrize(
    ("python", "r"),
    [
        ("The study's arm must be True or False.", "The study's arm must be TRUE or FALSE."),
        (
            "Use DRLearner() or BART(); give [].",
            "Use dr_learner() or bart_learner(); give character().",
        ),
        ("None is dropped; found None.", "None is dropped; found NULL."),
    ],
)
def test_python_is_respelt(python, r):
    assert in_r_words(python) == r


@given(st.lists(st.sampled_from(["True", "None", "Study(", "[]", "a=[1]", "'", '"', " ", "\\"])))
def test_quoted_names_are_left_alone(parts):
    name = "".join(parts)
    assert in_r_words(f"Column {name!r} is False.") == f"Column {name!r} is FALSE."
