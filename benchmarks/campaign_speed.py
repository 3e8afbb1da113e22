"""The timings of `benchmarks.campaign`: scoring, scoring in parts, and explaining beside shap."""

import argparse
import resource
import time
from collections.abc import Callable, Iterator
from math import comb
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from causaldecide.core.arrays import Floats

LEARNERS = {"logit": cd.TLearner, "forest": cd.CausalForest}


def fitted(world: str, learner: str, covariates: int = 12) -> tuple[Any, cd.Model]:
    sim = cd.datasets.simulate(world, 10_000, n_covariates=covariates)
    return sim, cd.analyze(sim.study(), sim.costs, learner=LEARNERS[learner](), compare=[]).model


def timed(job: Callable[[], Any], repeats: int = 1) -> tuple[Any, float, float]:
    """The result, and the CPU and the wall seconds of one run."""
    cpu, wall = time.process_time(), time.perf_counter()
    results = [job() for _ in range(repeats)]
    return results[0], (time.process_time() - cpu) / repeats, (time.perf_counter() - wall) / repeats


def speed(options: argparse.Namespace) -> None:
    """`Model.decide`, with its drift check and forecast."""
    _, model = fitted("smooth", options.learner)
    rows = cd.datasets.simulate("smooth", options.rows or 500_000, random_state=1).data
    one = rows.head(100)[model.decide(rows.head(100)).treat].head(1)
    for name, job, repeats in (
        ("decide, one treated row", lambda: model.decide(one), 300),
        (f"decide, {len(rows):,} rows", lambda: model.decide(rows), 2),
        ("the same under a budget", lambda: model.decide(rows, budget=len(rows)), 2),
        ("explain, 10,000 rows", lambda: model.explain(rows.head(10_000)), 1),
    ):
        _, cpu, wall = timed(job, repeats)
        print(f"{name}: {1000 * cpu:,.1f} ms of CPU, {1000 * wall:,.1f} ms of wall time")


def parts(options: argparse.Namespace) -> None:
    """Peak memory for a long file under one budget. Its parts are made as they are read."""
    _, model = fitted("smooth", options.learner)
    count, block = options.rows or 20_000_000, cd.datasets.simulate("smooth", 100_000).data

    def read() -> Iterator[pd.DataFrame]:
        for start in range(0, count, len(block)):
            yield block.assign(x1=block.x1 + start / count / 100)

    def run() -> Any:
        listing = model.decide_in_parts(read, budget=count, holdout=options.holdout)
        return sum(int(decisions.treat.sum()) for _, decisions in listing), listing.attrs

    (treated, attrs), cpu, wall = timed(run)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"{treated:,} of {count:,} rows treated, for {attrs['allocation']['expected_spend']:,.0f}"
    )
    print(f"{cpu:.0f} s of CPU, {wall:.0f} s of wall time, and a peak of {peak:.2f} GB")


def exact_shapley(function: Callable[[Floats], Floats], rows: Floats, background: Floats) -> Floats:
    """By enumerating every subset of the columns."""
    width = rows.shape[1]
    subsets = np.arange(2**width)
    inside = (subsets[:, None] >> np.arange(width) & 1).astype(bool)
    weights = np.array([1 / (width * comb(width - 1, k)) for k in range(width)])
    shapley = np.empty(rows.shape)
    for row, of_row in zip(rows, shapley, strict=True):
        mixed = np.where(inside[:, None], row, background).reshape(-1, width)
        worth = function(mixed).reshape(len(subsets), -1).mean(axis=1)
        for j in range(width):
            without = subsets[~inside[:, j]]
            of_row[j] = weights[inside[without].sum(axis=1)] @ (
                worth[without + 2**j] - worth[without]
            )
    return shapley


def explain(options: argparse.Namespace) -> None:
    """Errors against exact values, as a share of those values' size, and CPU time for each row.

    The exact values take 2,000 of the study's rows for their background, spread evenly in every
    column. shap takes a sample of them, and is timed at several sizes and numbers of permutations.
    """
    lines = [line for world in options.worlds.split()[:4] for line in _contest(world, options)]
    print(pd.DataFrame(lines).round(4).to_string(index=False))


def _contest(world: str, options: argparse.Namespace) -> Iterator[dict[str, Any]]:
    import shap

    sim, model = fitted(world, options.learner, covariates=7)
    frame = sim.data[sim.covariates]
    x, rng = frame.to_numpy(), np.random.default_rng(0)

    def profit(rows: Floats) -> Floats:
        return model._scorer.payoff(frame).ecp(model.learner._means(rows, 0.95))[0]

    background = rng.permuted(np.sort(x, axis=0)[2::5], axis=0)
    exact = exact_shapley(profit, x[:6], background)

    def line(method: str, values: Floats, seconds: float) -> dict[str, Any]:
        error = np.sqrt(np.mean((values[: len(exact)] - exact) ** 2) / np.mean(exact**2))
        return {
            "world": world,
            "method": method,
            "error": error,
            "ms": 1000 * seconds / len(values),
        }

    model.explain(frame.head(1))
    ours, seconds, _ = timed(lambda: model.explain(frame.head(1000)))
    yield line("explain", ours[sim.covariates].to_numpy(), seconds)
    for size, permutations in ((100, 1), (100, 10), (500, 1), (2000, 1), (2000, 4)):
        masker = shap.maskers.Independent(x[rng.choice(len(x), size, replace=False)], size)
        explainer = shap.PermutationExplainer(profit, masker, seed=0)
        run = lambda rows, shap=explainer, k=permutations: shap(rows, max_evals=15 * k, silent=True)  # noqa: E731
        run(x[:1])
        theirs, seconds, _ = timed(lambda run=run: run(x[: len(exact)]))
        yield line(f"shap, {size} rows x {permutations}", theirs.values, seconds)
