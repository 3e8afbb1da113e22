"""How often the S- and T-learners' 95% intervals hold a row's true effect.

Usage: ``python -m benchmarks.regressions [--runs 100]``. The first table has trials of three arms
in which the regression's form is right. The second has simulated worlds in which it need not be.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import causaldecide as cd
from benchmarks.tables import markdown

NAMES = ["x1", "x2", "x3", "x4"]


def buyers(share: float) -> Callable[..., Any]:
    def draw(rng: Any, mean: Any, x: Any) -> Any:
        chance = np.minimum(share * mean, 1)
        return (rng.random(len(x)) < chance) * mean / chance * rng.lognormal(-0.5, 1, len(x))

    return draw


# The rows, the mean at a linear index, and a draw of outcomes around their means.
TRIALS: dict[str, tuple[int, Any, Any]] = {
    "binary": (3000, expit, lambda rng, mean, x: rng.random(len(x)) < mean),
    "normal": (600, np.positive, lambda rng, mean, x: rng.normal(mean)),
    "unequal variances": (
        600,
        np.positive,
        lambda rng, mean, x: rng.normal(mean, np.exp(x[:, 0] / 2)),
    ),
    "overdispersed counts": (3000, np.exp, lambda rng, mean, x: rng.poisson(rng.gamma(1, mean))),
    "spend, 10% buyers": (10_000, np.exp, buyers(0.1)),
    "spend, 1% buyers": (10_000, np.exp, buyers(0.01)),
}


def right_form(trial: str, learner: Any, seed: int) -> dict[str, float]:
    rng, (n, link, draw) = np.random.default_rng(seed), TRIALS[trial]
    x, arm = rng.normal(size=(n, 4)), rng.integers(3, size=n)
    means = link(0.3 * x[:, 0] + np.array([0 * x[:, 1], 0.2 + 0.3 * x[:, 1], -0.3 * x[:, 2]]))
    frame = pd.DataFrame(x, columns=NAMES).assign(w=arm, y=draw(rng, means[arm, range(n)], x))
    shares = dict.fromkeys(range(3), 1 / 3)
    study = cd.Study(
        frame, outcome="y", treatment="w", control=0, covariates=NAMES, propensity=shares
    )
    table, treated = learner.fit(study).predict(frame[:300]), study.family.treated
    truths = {"ite": means[1:] - means[0], treated: means[1:]}
    held = [covered(table, name, truth[:, :300].T.ravel()) for name, truth in truths.items()]
    return dict(zip(("effect", "treated mean"), held, strict=True))


def covered(table: pd.DataFrame, name: str, truth: Any) -> float:
    return float(np.mean((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"])))


def any_form(world: str, seed: int) -> float:
    sim = cd.datasets.simulate(world, 10_000, random_state=seed)
    table = cd.TLearner().fit(sim.study()).predict(sim.data)
    return covered(table, "ite", sim.truth["ite"].to_numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    right = {
        (trial, kind.__name__): pd.DataFrame(
            right_form(trial, kind(), s) for s in range(runs)
        ).mean()
        for trial in TRIALS
        for kind in (cd.TLearner, cd.SLearner)
    }
    print(markdown(pd.DataFrame(right).T.rename_axis(["trial", "learner"]), "{:.2f}"))
    worlds = {w: np.mean([any_form(w, s) for s in range(3)]) for w in cd.datasets.WORLDS}
    print("\n" + markdown(pd.Series(worlds, name="effect").to_frame(), "{:.2f}"))


if __name__ == "__main__":
    main()
