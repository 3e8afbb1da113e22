"""The default learner on studies that could mislead it, against known truth.

    python -m benchmarks.awkward_studies refunds giant late adjusted tiny --runs 20

Profit lost is a percentage of the best possible. Each part takes a few minutes at most.
"""

import argparse
import warnings
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

import causaldecide as cd
from benchmarks.arm_worlds import Sample
from benchmarks.tables import markdown
from causaldecide.core.arrays import Floats

Cases = Iterator[tuple[str, cd.Study, Sample]]
COVARIATES = ["x0", "x1", "x2", "x3"]


def case(
    x: Floats,
    arm: Floats,
    y: Floats,
    means: Floats,
    cost: float,
    more: dict | None = None,
    **roles: object,
) -> tuple[cd.Study, Sample]:
    """``x`` has axes (covariate, row), and ``more`` holds other columns."""
    frame = pd.DataFrame(x.T, columns=COVARIATES).assign(arm=arm, y=y, **more or {})
    roles = {"outcome": "y", "treatment": "arm", "control": 0, "propensity": "randomized"} | roles
    truth = Sample(frame, COVARIATES, means, np.full(len(means) - 1, cost))
    return cd.Study(frame, covariates=COVARIATES, **roles), truth


def of_arm(means: Floats, arm: Floats) -> Floats:
    return means[arm, np.arange(len(arm))]


def refunds(rng: np.random.Generator, rows: int = 6000) -> Cases:
    x, arm = rng.normal(size=(4, rows)), rng.integers(2, size=rows)
    chance = expit(-2 + 0.5 * x[0] + np.outer([0, 1], 0.3 + 0.6 * x[1]))
    size = 80 * np.exp(0.3 * x[2])
    spend = (rng.random(rows) < of_arm(chance, arm)) * size * rng.lognormal(-0.5, 1, rows)
    means, one = chance * size, spend.copy()
    one[np.argmin(spend)] = -0.01
    yield "no refund", *case(x, arm, spend, means, 3)
    yield "one refund of 0.01", *case(x, arm, one, means, 3)
    for name, rates in ("3% refunds", [0.035, 0.035]), ("refunds that it causes", [0.005, 0.08]):
        rate = np.array(rates)[:, None]
        returned = (spend == 0) & (rng.random(rows) < rate[arm, 0])
        y = spend - returned * 80 * rng.lognormal(-0.125, 0.5, rows)
        yield name, *case(x, arm, y, means - (1 - chance) * rate * 80, 3)


def giant(rng: np.random.Generator, rows: int = 3000) -> Cases:
    x, arm = rng.normal(size=(4, rows)), rng.integers(3, size=rows)
    lifts = np.array([0 * x[0], 0.3 + 0.6 * x[1], 0.3 - 0.6 * x[1]])
    chance, baskets = expit(-1.3 + 0.5 * x[0] + lifts), 100 + 10 * x[0] + 15 * lifts
    bought = rng.random(rows) < of_arm(chance, arm)
    for kind, y, means in (
        ("all buy", rng.normal(of_arm(baskets, arm), 25), baskets),
        ("few buy", bought * 100 * rng.lognormal(-0.125, 0.5, rows), 100 * chance),
    ):
        row = rng.integers(rows)
        for order in (y[row], 1e4, 1e6, -1e6):
            name = f"{kind}, " + ("no giant" if order == y[row] else f"one of {order:,.0f}")
            yield name, *case(x, arm, np.where(np.arange(rows) == row, order, y), means, 5)


def late(rng: np.random.Generator, rows: int = 3000) -> Cases:
    """No arm has an effect. Arm 2 is there only in phase 2, when the base rate is higher."""
    x, phase = rng.normal(size=(4, rows)), rng.integers(2, size=rows)
    arm = rng.integers(2 + phase)
    more = {"phase": phase, "p1": 1 / (2 + phase), "p2": phase / 3}
    for kind, drift in ("even drift", 0.2), ("drift for some", 0.4 * (x[0] > 0)):
        y = 1 * (rng.random(rows) < 0.1 + drift * phase)
        for name, roles in {
            "declared": {"strata": "phase", "propensity": {1: "p1", 2: "p2"}},
            "randomized in strata": {"strata": "phase"},
            "estimated in strata": {"strata": "phase", "propensity": None},
            "adjusted for": {"adjust_for": "phase", "propensity": None},
        }.items():
            yield (
                f"{kind}, {name}",
                *case(x, arm, y, np.full((3, rows), 0.1 + drift / 2), -1, more, **roles),
            )


def adjusted(rng: np.random.Generator, rows: int = 3000) -> Cases:
    """A column that goes with x0 drives the outcome, and in the second cases the arm too."""
    x, apart, noise = rng.normal(size=(4, rows)), *rng.normal(size=(2, rows))
    z, effect = 0.6 * x[0] + 0.8 * apart, np.outer([0, 1], 0.3 + 0.5 * x[1])
    nodes, weights = np.polynomial.hermite_e.hermegauss(15)
    chance = expit(0.9 * x[0] + effect + 1.2 * nodes[:, None, None] - 1)
    chance = np.tensordot(weights / weights.sum(), chance, 1)
    for kind, steering, propensity in ("trial", 0, "randomized"), ("confounded", 1, None):
        arm = 1 * (rng.random(rows) < expit(steering * z))
        bought = 1 * (rng.random(rows) < expit(1.5 * z - 1 + of_arm(effect, arm)))
        for outcome, y, means, cost in (
            ("amount", 3 * z + of_arm(effect, arm) + noise, 1.8 * x[0] + effect, 0.3),
            ("binary", bought, chance, 0.04),
        ):
            for name, column in ("adjusted", "z"), ("left out", None):
                roles = {"propensity": propensity, "adjust_for": column}
                yield f"{kind}, {outcome}, {name}", *case(x, arm, y, means, cost, {"z": z}, **roles)


def tiny(rng: np.random.Generator) -> Cases:
    """Arm 2 is small beside two arms of 1,500, and the base rate is 0.1."""
    for rows, effects in product((12, 60), [(0, 0), (0.15, 0), (0, 0.2)]):
        arm = rng.permutation(np.repeat([0, 1, 2], [1500, 1500, rows]))
        x = rng.normal(size=(4, len(arm)))
        means = 0.1 + np.outer([0, *effects], np.ones(len(arm)))
        y = 1 * (rng.random(len(arm)) < of_arm(means, arm))
        yield f"{rows} rows, effects {effects[0]} and {effects[1]}", *case(x, arm, y, means, -1)


def judge(learner: cd.CausalForest, study: cd.Study, truth: Sample) -> dict[str, float]:
    """Bias, coverage and width are those of the last arm's effect, and of its mean."""
    try:
        means = learner.fit(study)._means(study.x, 0.95)
    except cd.InputError:
        return {"stopped": 1}
    error = means.effect[-1] - (truth.means[-1] - truth.means[0])
    with np.errstate(invalid="ignore"):
        lost = truth.score(means.effect)["lost"] if truth.costs[0] > 0 else np.nan
    return {
        "stopped": 0,
        "profit lost": 100 * lost,
        "bias": error.mean(),
        "coverage": np.mean(np.abs(error) <= 1.96 * means.effect_se[-1]),
        "width": 3.92 * means.effect_se[-1].mean(),
        "mean's coverage": np.mean(
            np.abs(means.treated[-1] - truth.means[-1]) <= 1.96 * means.treated_se[-1]
        ),
    }


def main() -> None:
    parts = {part.__name__: part for part in (refunds, giant, late, adjusted, tiny)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--effort", default="full")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    learner = cd.CausalForest(effort=options.effort, random_state=1, n_jobs=1)
    for part in options.parts:
        lines = [
            {part: name} | judge(learner, study, truth)
            for seed in range(options.runs)
            for name, study, truth in parts[part](np.random.default_rng(seed))
        ]
        print(markdown(pd.DataFrame(lines).groupby(part, sort=False).mean()), "\n", flush=True)


if __name__ == "__main__":
    main()
