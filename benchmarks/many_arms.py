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
from scipy.special import expit
from scipy.stats import qmc

import causaldecide as cd
from benchmarks.campaign_speed import exact_shapley, timed
from causaldecide.core.arrays import Floats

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
            print(
                f"{shape:12}{seed:3}{cpu:8.3f} s  profit {profit:12.3f}  gap {gap / profit:.1e}",
                flush=True,
            )


def interrupt(options: argparse.Namespace) -> None:
    """The longest wait after a signal, of those sent at ten points in a call."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for shape in options.shapes.split():
        call = problem(shape, options.rows, options.first_seed)
        waits = []
        for delay in np.linspace(0.05, 0.95, 10) * timed(call)[2]:
            start = time.perf_counter()
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                call()
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                waits.append(time.perf_counter() - start - delay)
        print(f"{shape:12}{max(waits):6.3f} s, of {len(waits)} signals", flush=True)


def corrected_model(outcome: str, seed: int) -> tuple[cd.Model, pd.DataFrame]:
    """The effects lie in a corner of five covariates, whose edge a forest draws for the anchor."""
    rng, rows = np.random.default_rng(seed), 20_000 if outcome == "binary" else 10_000
    x, arm = rng.normal(size=(8, rows)), rng.integers(ARMS + 1, size=rows)
    effect = 1.5 * (x[:5] > -0.5).all(axis=0) * (0.5 + arm / ARMS)
    effect += 0.3 * (np.sin(arm) * x[0] + np.cos(arm) * x[1])
    mean = 0.5 * x[2] + 1.5 * (np.abs(x[:4]).sum(axis=0) < 3) - 1 + (arm > 0) * effect
    y = rng.binomial(1, expit(2 * mean)) if outcome == "binary" else rng.normal(mean, 0.5)
    frame = pd.DataFrame(x.T).add_prefix("x")
    study = cd.Study(
        frame.assign(arm=arm, y=y), outcome="y", treatment="arm", control=0,
        covariates=list(frame), propensity="randomized",
    )  # fmt: skip
    costs = cd.CostBenefit.campaign(value=100, contact=3, incentive=5)
    return cd.analyze(study, costs, compare=[], folds=2).model, frame


def explain(options: argparse.Namespace) -> None:
    """The error is against exact values for 20 rows, as a share of those values' size."""
    for outcome in ("amount", "binary"):
        model, frame = corrected_model(outcome, options.first_seed)
        rows = frame.sample(options.rows, replace=True, random_state=0, ignore_index=True)
        explained, cpu, _ = timed(partial(model.explain, rows))
        exact = exact_contributions(model, rows.head(20), frame)
        error = np.linalg.norm(explained[frame.columns].head(20) - exact) / np.linalg.norm(exact)
        weights = {role: round(weight, 2) for role, weight in model.learner.weights_.items()}
        print(f"{outcome:8}{cpu:7.2f} s  error {error:.1%}  forests {weights}", flush=True)


def exact_contributions(model: cd.Model, rows: pd.DataFrame, study: pd.DataFrame) -> Floats:
    """Over every subset of the columns, against 256 points that stand for the study's rows."""
    places = qmc.Sobol(study.shape[1], seed=7).random(256).T
    background = np.array(
        [study[name].quantile(at) for name, at in zip(study, places, strict=True)]
    ).T

    def profit(arm: int, x: Floats) -> Floats:
        return model._scorer.profit(pd.DataFrame(x, columns=study.columns))[arm - 1]

    pairs = zip(model.decide(rows).best_arm, rows.to_numpy(), strict=True)
    return np.vstack([exact_shapley(partial(profit, arm), x[None], background) for arm, x in pairs])


def main() -> None:
    jobs = {job.__name__: job for job in (decide, interrupt, explain)}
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
