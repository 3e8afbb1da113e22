import numpy as np
import pytest

from causaldecide.data.family import AMOUNT, BINARY, Family


def baskets(buying: float, n: int = 3000) -> np.ndarray:
    rng = np.random.default_rng(0)
    return (rng.random(n) < buying) * 100 * rng.lognormal(0, 0.5, n)


@pytest.mark.parametrize("refunds", [0, 1, 120])
def test_refunds_leave_spend_as_spend(refunds):
    y = baskets(0.68)
    y[np.flatnonzero(y == 0)[:refunds]] = -40
    assert Family.of(y).spend


@pytest.mark.parametrize("refunds", [0, 1, 60])
@pytest.mark.parametrize(("buying", "link"), [(1, "identity"), (0.97, "identity"), (0.9, "log")])
def test_a_regressions_link_follows_the_zeros_whatever_the_refunds(buying, link, refunds):
    y = baskets(buying)
    y[:refunds] = -40
    assert Family.of(y).regression_link == link


def test_an_amount_of_either_sign_gets_no_log_link():
    assert Family.of(baskets(0.9) * np.resize([1, -1], 3000)).regression_link == "identity"


def test_other_amounts_are_not_spend():
    assert not Family.of(baskets(0.9)).spend
    assert not Family.of(baskets(0.3) * np.resize([1, -1], 3000)).spend


@pytest.mark.parametrize("buying", [0.05, 1])
@pytest.mark.parametrize("giants", [[1e4], [-1e4], [1e4, 1.1e4, 1e9]])
def test_giant_amounts_are_drawn_in_to_the_others(buying, giants):
    usual = baskets(buying)
    y = np.r_[giants, usual]
    assert np.flatnonzero(AMOUNT.extreme(y)).tolist() == list(range(len(giants)))
    assert np.array_equal(AMOUNT.drawn_in(y), np.clip(y, usual.min(), usual.max()))


def test_long_tails_whole_segments_and_rare_events_are_left_alone():
    rng = np.random.default_rng(1)
    assert np.mean([AMOUNT.extreme(rng.lognormal(0, 1, 3000)).any() for _ in range(500)]) < 0.03
    assert not AMOUNT.extreme(np.r_[baskets(1), 1e4 + np.arange(20)]).any()
    assert not BINARY.extreme(np.r_[np.ones(3), np.zeros(100)]).any()
