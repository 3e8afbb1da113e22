"""Time and peak memory on large inputs, each job in a process of its own.

python -m benchmarks.scale [JOB ...]
"""

import subprocess
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.arm_worlds import OFFERS
from benchmarks.contenders import peak_gigabytes
from benchmarks.estimators import ours
from benchmarks.problems import any_arms

Timed = Callable[[], str]


def fit_offers() -> Timed:
    (problem,) = any_arms({"segments": OFFERS["segments"]}, 1_000_000, [1])
    return lambda: _outcome(problem.judge(ours(problem)["CausalForest"]))


def _outcome(found: dict[str, float]) -> str:
    return f"{found['lost']:.2%} of profit lost; coverage {found['coverage']:.2f}"


def scoring() -> Timed:
    forest = cd.CausalForest(random_state=1).fit(cd.datasets.simulate("pocket", 10_000).study())
    new = cd.datasets.simulate("pocket", 5_000_000, random_state=1).data
    return lambda: f"{len(forest.predict(new)):,} rows"


def evaluation() -> Timed:
    n, rng = 14_000_000, np.random.default_rng(0)
    x, w = rng.random(n, dtype=np.float32), rng.random(n) < 0.85
    frame = pd.DataFrame({"x": x, "w": w, "y": rng.random(n) < 0.05 + 0.05 * w * x})
    study = cd.Study(frame, outcome="y", treatment="w", covariates=["x"], propensity="randomized")
    scores = cd.outcome_scores(study)
    estimates = pd.DataFrame({"ite": rng.normal(0.05 * x, 0.005), "p11": 0.06 + 0.05 * x})
    costs = cd.CostBenefit(b11=120, b10=100, c11=4, c01=4)
    return lambda: f"{len(cd.evaluate(study, estimates, costs, scores=scores).summary())} intervals"


JOBS: dict[str, Callable[[], Timed]] = {
    "fit-1m-four-arms": fit_offers,
    "predict-5m": scoring,
    "evaluate-14m": evaluation,
}


def main(arguments: list[str]) -> None:
    if len(arguments) != 1:
        for name in arguments or JOBS:
            subprocess.run([sys.executable, "-m", "benchmarks.scale", name], check=True)
        return
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    cd.bridge.backend()
    job, start = JOBS[arguments[0]](), time.perf_counter()
    note = job()
    print(
        f"| {arguments[0]} | {time.perf_counter() - start:.1f} s | {peak_gigabytes():.2f} GB | "
        f"{note} |"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
