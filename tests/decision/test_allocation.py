import _thread
import os
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import causaldecide as cd
from causaldecide.decision import lists, prices, solver
from causaldecide.decision.allocation import allocate
from causaldecide.decision.limits import Limits
from causaldecide.decision.lists import for_everyone
from causaldecide.decision.margin import SAMPLE
from causaldecide.decision.resources import Resource, Resources

SEEDS = st.integers(0, 10**6)


def choose(value, spend, limits, walk=False):
    return lists.choose(value, limits.resources(spend), walk)


def bounds(limits, arms):
    return np.array([limits.budget, limits.capacity, *(limits.by_arm or [np.inf] * arms)])


def optimum(value, spend, limits, whole, counts=None):
    """One variable per arm and kind of row."""
    arms, n = value.shape
    counts = np.ones(n) if counts is None else counts
    uses = np.vstack([spend.ravel(), np.ones(arms * n), np.repeat(np.eye(arms), n, axis=1)])
    constraints = [
        LinearConstraint(uses, ub=bounds(limits, arms)),
        LinearConstraint(sparse.hstack([sparse.eye(n)] * arms), ub=counts),
    ]
    return -milp(-value.ravel(), integrality=whole, bounds=Bounds(0), constraints=constraints).fun


def random_limits(rng, spend, rows):
    def sometimes(limit):
        return limit if rng.random() < 0.6 else np.inf

    by_arm = tuple(sometimes(rng.integers(rows // 3 + 1)) for _ in spend)
    return Limits(
        sometimes(rng.random() ** 3 * spend.mean() * rows),
        sometimes(rng.integers(rows // 2 + 1)),
        by_arm if len(spend) > 1 and rng.random() < 0.5 else (),
    )


def check_list(arm, value, spend, limits, best, within=2e-4):
    rows = np.flatnonzero(arm)
    earned, spent = value[arm[rows] - 1, rows], spend[arm[rows] - 1, rows]
    used = [spent.sum(), len(rows), *np.bincount(arm, minlength=len(value) + 1)[1:]]
    assert (used <= bounds(limits, len(value)) * (1 + 1e-12)).all()
    assert (earned > 0).all()
    assert earned.sum() == pytest.approx(best, rel=within, abs=1e-6)


@given(SEEDS, st.sampled_from([5, 40, 300]), st.sampled_from([1, 1, 2, 4]))
def test_distinct_rows_match_an_exact_solver(seed, n, arms):
    rng = np.random.default_rng(seed)
    value = rng.normal(2, 3, (arms, n))
    spend = rng.gamma(2, 2, (arms, n)) * (rng.random((arms, n)) > 0.05)
    limits = random_limits(rng, spend, n)
    check_list(
        choose(value, spend, limits)[0], value, spend, limits, optimum(value, spend, limits, 1)
    )
    relaxed = (allocate(value, limits.resources(spend)).policy * value).sum()
    assert relaxed == pytest.approx(optimum(value, spend, limits, 0), rel=1e-6, abs=1e-6)


@given(SEEDS, st.integers(1, 8), st.sampled_from([1, 1, 3]))
def test_segments_match_an_exact_solver(seed, kinds, arms):
    rng = np.random.default_rng(seed)
    value, spend = (1.0 * rng.integers(low, 25, (arms, kinds)) for low in (-5, 0))
    counts = rng.integers(1, 600, kinds)
    limits = random_limits(rng, spend, rng.choice([40, counts.sum()]))
    rows = rng.permutation(np.repeat(np.arange(kinds), counts))
    arm = choose(value[:, rows], spend[:, rows], limits)[0]
    check_list(
        arm, value[:, rows], spend[:, rows], limits, optimum(value, spend, limits, 1, counts)
    )


def test_a_step_between_arms_costs_only_their_difference():
    value, spend = np.array([[10.0], [10.5]]), np.array([[1.0], [1.1]])
    policy = allocate(value, Limits(1.05).resources(spend)).policy
    assert policy.ravel() == pytest.approx([0.5, 0.5])


def many_arms(shape, rng, n=240):
    """Twenty arms, a budget and a capacity for each."""
    value, spend = rng.normal(2, 3, (20, n)), rng.gamma(4, 1, (20, 1)) + rng.random((20, n))
    places = rng.integers(n // 15, size=20)
    match shape:
        case "ties":
            value, spend = value.round(), spend.round()
        case "additive":
            value, spend = value[0] + rng.random((20, 1)), spend[:, :1] + np.zeros(n)
        case "units":
            members = rng.geometric(0.4, n)
            value, spend = value * members, spend * members
        case "eligibility":
            value[rng.random(value.shape) < np.linspace(0, 1, 20)[:, None]] = -np.inf
        case "only the budget binds":
            places += n
    budget = 10.0 * n if shape == "only places bind" else 1.5 * n
    return value, spend, Limits(budget, by_arm=tuple(places))


SHAPES = ["ties", "additive", "units", "eligibility", "only the budget binds", "only places bind"]


@pytest.mark.parametrize("shape", SHAPES)
def test_twenty_arms_come_near_a_bound_that_no_list_can_beat(shape, rng):
    value, spend, limits = many_arms(shape, rng)
    best = optimum(np.maximum(value, 0), spend, limits, 0)
    policy = allocate(value, limits.resources(spend)).policy
    assert (policy * np.maximum(value, 0)).sum() == pytest.approx(best, rel=1e-8)
    check_list(choose(value, spend, limits)[0], value, spend, limits, best, within=2e-3)


@pytest.mark.parametrize("rough", [0.0, 50.0])
def test_wrong_rough_prices_change_nothing(monkeypatch, rough, rng):
    value, spend, limits = many_arms("plain", rng)
    monkeypatch.setattr(prices, "_rough_prices", lambda *_: ({"spend": rough}, 0.01))
    policy = allocate(value, limits.resources(spend)).policy
    assert (policy * value).sum() == pytest.approx(optimum(value, spend, limits, 0), rel=1e-8)


def test_like_rows_get_the_same_mixture_in_any_order(rng):
    value, spend, limits = many_arms("ties", rng)
    kinds = rng.integers(30, size=value.shape[1])
    policy, backwards = (
        allocate(value[:, rows], limits.resources(spend[:, rows])).policy
        for rows in (kinds, kinds[::-1])
    )
    assert ((policy > 0) & (policy < 1)).any()
    assert (pd.DataFrame(policy.T).groupby(kinds).nunique() == 1).all(axis=None)
    np.testing.assert_allclose(policy, backwards[:, ::-1], atol=1e-9)


def test_ctrl_c_stops_the_solver(rng):
    """Cornuejols and Dawande's market split, which no solver finishes at this size."""
    uses = 1.0 * rng.integers(100, size=(8, 70))
    search, before = solver.Search(np.zeros(70), 0.0, 10**6), set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, _thread.interrupt_main).start()
        solver.maximise(
            uses.sum(axis=0), np.ones(70), sparse.csr_array(uses), uses.sum(axis=1) // 2, search
        )
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()


@pytest.mark.parametrize("capacity", [None, 20])
def test_a_capacity_that_just_fits_costs_nothing(capacity, capfd):
    table = pd.DataFrame({"ite": [0.3, 0.1], "p11": 0.5, "cost": [7, 1]}).iloc[
        [0] * 500 + [1] * 500
    ]
    costs = cd.CostBenefit.campaign(value=100, contact="cost")
    decisions = cd.decide(table, costs, budget=20, capacity=capacity)
    assert decisions["ecp"][decisions["treat"]].sum() == pytest.approx(180)
    assert capfd.readouterr().out == ""


def test_deciding_in_threads_leaves_standard_output_alone(capfd):
    def decide(seed):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"ite": rng.uniform(0, 0.2, 60), "p11": 0.5})
        costs = cd.CostBenefit.campaign(value=100, contact="cost")
        treat = cd.decide(table.assign(cost=rng.uniform(1, 9, 60)), costs, budget=50)["treat"]
        os.write(1, b"decided\n")
        return treat.tolist()

    with ThreadPoolExecutor(4) as pool:
        lists = list(pool.map(decide, range(24)))
    assert lists[:4] == list(map(decide, range(4)))
    assert capfd.readouterr().out == "decided\n" * 28


@pytest.mark.parametrize("seed", range(4))
def test_a_further_resource_is_only_another_entry(seed):
    rng = np.random.default_rng(seed)
    value, spend = rng.normal(2, 3, (2, 30)), rng.gamma(2, 2, (2, 30))
    north = Resource("spend in the north", spend * (np.arange(30) < 15), 12.0)
    harm = Resource("harm", rng.random((2, 30)), 4.0)
    resources = Resources((*Limits(50).resources(spend), north, harm))
    uses = np.array([resource.use.ravel() for resource in resources.bounded])
    rows = [LinearConstraint(uses, ub=[50, 12, 4]), LinearConstraint(np.tile(np.eye(30), 2), ub=1)]
    best = -milp(-value.ravel(), integrality=1, bounds=Bounds(0), constraints=rows).fun
    solved, walked = (
        (lists.choose(value, resources, walk)[0] == [[1], [2]]).ravel() for walk in (False, True)
    )
    assert (uses @ solved <= [50, 12, 4]).all() and (uses @ walked <= [50, 12, 4]).all()
    assert solved @ value.ravel() == pytest.approx(best, rel=2e-4)


@pytest.mark.parametrize("seed", range(20))
def test_a_walk_goes_down_the_ranking_and_passes_over_full_arms(seed):
    rng = np.random.default_rng(seed)
    value, spend = rng.normal(1, 2, (3, 40)), rng.gamma(2, 2, (3, 40))
    limits = random_limits(rng, spend, 40)
    left, expected = bounds(limits, 3), np.zeros(40, dtype=int)
    for row in np.argsort(-value.max(axis=0)):
        arm = value[:, row].argmax()
        if left[2 + arm] < 1:
            continue
        left[[0, 1, 2 + arm]] -= spend[arm, row], 1, 1
        if value[arm, row] <= 0 or left.min() < 0:
            break
        expected[row] = arm + 1
    assert choose(value, spend, limits, walk=True)[0].tolist() == expected.tolist()


def test_the_gap_is_what_splitting_rows_would_add(rng):
    value, spend, limits = rng.normal(2, 3, (2, 12)), rng.gamma(2, 2, (2, 12)), Limits(9, 4)
    gap = optimum(value, spend, limits, 0) - optimum(value, spend, limits, 1)
    assert gap > 0.01 and choose(value, spend, limits)[1] == pytest.approx(gap, rel=1e-4)


def test_a_long_list_is_priced_from_samples_and_stays_optimal(rng):
    value, spend = rng.normal(1, 2, (3, 40_000)), rng.gamma(2, 1, (3, 40_000))
    limits = Limits(15_000, 14_000, (2000, np.inf, 6000))
    resources = limits.resources(spend)
    by_name = allocate(value, resources).prices
    price = np.array([by_name.get(name, 0) for name in resources.names])
    # By weak duality, no policy beats this bound at any prices.
    net = value - price[0] * spend - price[1] - price[2:, None]
    bound = np.maximum(net.max(axis=0), 0).sum() + price @ np.nan_to_num(
        bounds(limits, 3), posinf=0
    )
    check_list(choose(value, spend, limits)[0], value, spend, limits, bound)


@pytest.mark.parametrize("ranker", ["ecp", "ite"])
@pytest.mark.parametrize("world", ["smooth", "offers"])
def test_evaluate_judges_the_list_that_decide_makes(world, ranker):
    sim = cd.datasets.simulate(world, 2000, n_covariates=5)
    capacity = {"total": 700, "call": 50} if world == "offers" else 700
    share = {k: v / 2000 for k, v in capacity.items()} if world == "offers" else 0.35
    result = cd.evaluate(sim.study(), sim.truth, sim.costs, rankers=ranker, method="paper")
    judged = result.verdict(share=share, budget_per_row=1).exposure
    listed = cd.decide(sim.truth, sim.costs, ranker=ranker, budget=2000, capacity=capacity)
    whole = np.isin(judged, (0, 1))
    assert (~whole).sum() <= 3 and abs(judged.sum() - listed["treat"].sum()) < 2
    # Whole rows fill the last of a budget differently, by swapping a few at the margin.
    assert np.abs(judged - listed["treat"])[whole].sum() <= (0 if ranker == "ite" else 4)


def long_list(rng, arms, kinds):
    value, spend = rng.normal(1, 2, (arms, kinds)), rng.gamma(2, 1, (arms, kinds))
    value[rng.random(value.shape) < 0.1] = -np.inf
    rows = rng.integers(kinds, size=120_000)
    return value[:, rows], spend[:, rows]


@pytest.mark.parametrize("walk", [False, True])
@pytest.mark.parametrize(
    ("arms", "kinds", "limits"),
    [
        (1, 10**6, Limits()),
        (1, 10**6, Limits(40_000)),
        (1, 10**6, Limits(capacity=7)),
        (1, 4, Limits(20_000)),
        (1, 4, Limits(capacity=20_000)),
        (3, 10**6, Limits(40_000, 30_000)),
        (3, 10**6, Limits(40_000, by_arm=(2000, np.inf, 6000))),
    ],
)
def test_settling_far_rows_changes_nothing(monkeypatch, arms, kinds, limits, walk):
    value, spend = long_list(np.random.default_rng(1), arms, kinds)
    arm = choose(value, spend, limits, walk)[0]
    monkeypatch.setattr("causaldecide.decision.lists._LONG", np.inf)
    whole = choose(value, spend, limits, walk)[0]
    treated = np.flatnonzero(whole)
    check_list(arm, value, spend, limits, value[whole[treated] - 1, treated].sum())
    # Whole rows can fill the last of a budget in several ways.
    assert (arm != whole).sum() <= (0 if walk or limits.budget == np.inf else 12)


def test_a_misleading_sample_is_found_out(rng):
    value, spend = np.ones((1, 200_000)), np.ones((1, 200_000))
    value[0] += rng.random(200_000)
    sampled = np.random.default_rng(0).choice(200_000, SAMPLE, replace=False)
    value[0, sampled] += 0.5
    arm = choose(value, spend, Limits(100_000))[0]
    assert np.array_equal(arm > 0, value[0] > np.median(value))


@pytest.mark.parametrize("kinds", [3, 10**6])
@pytest.mark.parametrize("walk", [False, True])
def test_a_long_list_needs_few_bytes_a_row(kinds, walk):
    value, spend = (np.tile(part, 5) for part in long_list(np.random.default_rng(1), 1, kinds))
    tracemalloc.start()
    choose(value, spend, Limits(100_000), walk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * value.size


def test_tied_rows_stay_tied_in_a_list_for_everyone():
    score = np.array([[9.0] * 5, [-3, 2, -np.inf, -3, np.nan]])
    assert for_everyone(score, 1).tolist() == [[-np.inf] * 5, [1, 2, -np.inf, 1, -np.inf]]
