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
