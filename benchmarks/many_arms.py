"""Deciding and explaining with twenty arms: CPU time, profit, and the wait after Ctrl-C.

    python -m benchmarks.many_arms decide [--rows 5000] [--shapes "plain ties"] [--seeds 3]
    python -m benchmarks.many_arms interrupt [--rows 5000]
    python -m benchmarks.many_arms explain [--rows 5000]
"""

import argparse
import signal
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.campaign_speed import timed

ARMS = 20
SHAPES = "plain tight loose shared additive ties segments units eligibility tails rare"


def problem(shape: str, rows: int, seed: int) -> Callable[[], pd.DataFrame]:
    """A call of `decide` under a budget and a capacity for each arm."""
    rng, arms = np.random.default_rng(seed), np.arange(1, ARMS + 1)
    effect, control = rng.normal(0.05, 0.05, (ARMS, rows)), rng.uniform(0.3, 0.5, rows)
    data, places = pd.DataFrame({"worth": np.full(rows, 100.0)}), np.full(ARMS, rows // 50)
    budget, options = 1.6 * rows, {}
    match shape:
        case "tight":  # Every capacity binds, and the budget only just.
            places, budget = places // 2, 1.0 * rows
        case "loose":  # No limit binds.
            places, budget = 50 * places, 100.0 * rows
        case "shared":  # The arms scale one pattern, as a learner's estimates often do.
            effect = effect[0] * (1 + arms[:, None] / ARMS) + effect / 50
        case "additive":  # The arms differ by constants, so each row is tied between them.
            effect = effect[0] + arms[:, None] / 500
        case "ties":
            effect, control = effect.round(2), control.round(1)
        case "segments":
            segment = rng.integers(30, size=rows)
            effect, control = effect[:, segment], control[segment]
        case "units":
            data["home"], options["unit"] = rng.zipf(1.2, rows) % rows, "home"
            places, budget = places // 3, budget / 3
        case "eligibility":
            options["eligible"] = {arm: rng.random(rows) < arm / 25 for arm in arms.tolist()}
        case "tails":
            data["worth"] *= rng.lognormal(0, 1.5, rows)
        case "rare":  # Some arms have hardly any places.
            places[::3] = np.arange(len(places[::3]))
    columns = {"arm": arms.repeat(rows), "ite": effect.ravel(), "p11": (control + effect).ravel()}
    table = pd.DataFrame(columns, np.tile(np.arange(rows), ARMS))
    costs = {
        arm: cd.CostBenefit.campaign(value="worth", contact=1 + arm / 4, incentive=3)
        for arm in arms.tolist()
    }
    capacity = dict(zip(costs, places.tolist(), strict=True))
    return partial(cd.decide, table, costs, data=data, budget=budget, capacity=capacity, **options)


def decide(options: argparse.Namespace) -> None:
    """The gap is to a bound that no list can beat, as a share of the profit."""
    problem("plain", 100, 0)()
    for shape in options.shapes.split():
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            decisions, cpu, _ = timed(problem(shape, options.rows, seed))
            profit, gap = decisions.ecp[decisions.treat].sum(), decisions.attrs["allocation"]["gap"]
            print(f"{shape:12}{seed:3}{cpu:8.3f} s  profit {profit:12.3f}  gap {gap / profit:.1e}", flush=True)


def main() -> None:
    jobs = {job.__name__: job for job in (decide,)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--shapes", default=SHAPES)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    jobs[options.job](options)


if __name__ == "__main__":
    main()
