"""The reader's words, and figures spelt in them."""

import pytest

import causaldecide as cd
from causaldecide.core.words import Words, percent

INTERVAL = {"estimate": 1.234, "conf_low": -0.456, "conf_high": 2.9}


@pytest.mark.parametrize(
    "pair",
    [
        ("patient", "patients"),
        ("company", "companies"),
        ("branch", "branches"),
        ("person", "people"),
    ],
)
def test_either_number_gives_both(pair):
    for given in (*pair, list(pair)):
        words = Words.of(given)
        assert (words.row, words.rows) == pair


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (Words.of(currency="£"), "£1.23 (-£0.46 to £2.90)"),
        (Words.of(currency="EUR"), "1.23 EUR (-0.46 EUR to 2.90 EUR)"),
        (Words.of(currency="£", want="fewer"), "1.2 (-0.5 to 2.9)"),
    ],
)
def test_only_money_has_a_currency(words, text):
    assert words.interval(INTERVAL) == text


def test_the_number_needed_to_treat_is_rounded_up():
    assert (
        Words().number_needed({"estimate": 0.03, "conf_low": 0.01, "conf_high": 0.05})
        == "34 (20 to 100)"
    )


def test_a_share_is_never_rounded_to_all_or_none():
    assert [percent(s) for s in (0, 0.001, 0.999, 1)] == ["0%", "under 1%", "over 99%", "100%"]


@pytest.mark.parametrize("name", ["row_name", "outcome_name", "currency"])
def test_a_name_must_be_text(name):
    with pytest.raises(cd.InputError, match=name):
        Words.of(**{name: 3})


@pytest.mark.parametrize(
    ("labels", "in_column", "nobody", "instruction"),
    [
        ([0, 1], [0, 1], "treating nobody", "Treat 30 of the 100 rows"),
        (["Control", "Treated"], [], "treating nobody", "Treat 30 of the 100 rows"),
        (["No_E-Mail", "Mens"], [], "treating nobody", "Give “Mens” to 30 of the 100 rows"),
        (["norvir", "test"], [], "“norvir” for everyone",
         "Give “test” to 30 of the 100 rows, and “norvir” to the rest"),
        ([0, 1], [0, 1, 2], "arm 0 for everyone",
         "Give arm 1 to 30 of the 100 rows, and arm 0 to the rest"),
    ],
)  # fmt: skip
def test_a_control_goes_by_its_name_unless_that_says_it_is_nothing(
    labels, in_column, nobody, instruction
):
    words = Words().with_arms(labels, in_column)
    assert (words.nobody, words.instruction({labels[1]: 30}, 100)) == (nobody, instruction)


def test_an_arm_goes_by_its_label_among_several_and_alone_only_if_that_says_something():
    assert Words().with_arms([0, 1]).treatment_names([1]) == {1: "treatment"}
    assert Words().with_arms(["none", "mail"]).treatment_names(["mail"]) == {"mail": "“mail”"}
    assert Words().with_arms([0, 1, 2]).treatment_names([1, 2]) == {1: "arm 1", 2: "arm 2"}


def test_an_effect_to_be_prevented_is_turned_round_with_its_ends_in_order():
    prevented = {"estimate": -1.234, "conf_low": -2.9, "conf_high": 0.456}
    assert Words(want="fewer").as_change(INTERVAL) == prevented
    assert Words(want="more").as_change(INTERVAL) == Words().as_change(INTERVAL) == INTERVAL
