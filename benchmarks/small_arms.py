"""Coverage and width of each arm's interval when one arm is tiny.

python -m benchmarks.small_arms [runs] [world ...]
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

import causaldecide as cd

ARMS = ["none", "big", "tiny"]
Draw = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def _buyers(rng: np.random.Generator, mean: np.ndarray) -> np.ndarray:
    return 1.0 * (rng.random(len(mean)) < mean)


def _normal(rng: np.random.Generator, mean: np.ndarray) -> np.ndarray:
    return rng.normal(mean, 10 * np.where(mean > mean.min(), 2, 1))


def _spend(rng: np.random.Generator, mean: np.ndarray) -> np.ndarray:
    return _buyers(rng, mean / 100) * 100 * rng.lognormal(-0.5, 1, len(mean))


@dataclass(frozen=True)
class World:
    """``units`` and ``means`` are by arm. A unit of several rows is a store, assigned whole."""

    draw: Draw
    units: tuple[int, ...] = (1500, 1500, 12)
    means: tuple[float, ...] = (0.1, 0.1, 0.1)
    unit_rows: int = 1
    propensity: str | None = "randomized"

    def study(self, seed: int) -> cd.Study:
        rng = np.random.default_rng(seed)
        arm_of_unit = rng.permutation(np.repeat(np.arange(3), self.units))
        unit = np.arange(len(arm_of_unit)).repeat(self.unit_rows)
        arm, stores = arm_of_unit[unit], self.unit_rows > 1
        y = self.draw(rng, np.take(self.means, arm))
        y += stores * rng.normal(0, 5, len(arm_of_unit))[unit]
        frame = pd.DataFrame({"y": y, "arm": np.take(ARMS, arm), "x": rng.normal(size=len(y))})
        return cd.Study(
            frame.assign(store=unit) if stores else frame, outcome="y", treatment="arm",
            control="none", covariates=["x"], propensity=self.propensity,
            cluster="store" if stores else None,
        )  # fmt: skip


WORLDS = {
    "buyers": World(_buyers),
    "chances estimated": World(_buyers, propensity=None),
    "a real effect": World(_buyers, means=(0.1, 0.1, 0.3)),
    "rare buyers, 100 rows": World(_buyers, (1500, 1500, 100), (0.02, 0.02, 0.02)),
    "tiny control": World(_buyers, (12, 1500, 1500)),
    "all arms small": World(_buyers, (24, 24, 24)),
    "noisier amount": World(_normal, means=(50, 50, 55)),
    "spend": World(_spend, means=(10, 10, 10)),
    "three stores": World(_normal, (40, 40, 3), (50, 50, 50), unit_rows=20),
}


def intervals(world: World, seed: int, method: str = "dr") -> pd.DataFrame:
    """Each arm's average effect: among all rows, and among those with the highest ``x``."""
    study, costs = world.study(seed), cd.CostBenefit.outcomes()
    rank = study.data["x"].rank(pct=True).to_numpy()
    sample = cd.evaluate(study, {}, costs, policies={"all": "big"}, method=method).sample
    lines = []
    for k, arm in enumerate(sample.offers):
        truth = world.means[ARMS.index(arm)] - world.means[0]
        for rows, inside in (
            ("all", rank > 0),
            ("quarter", rank > 0.75),
            ("twentieth", rank > 0.95),
        ):
            interval = sample.sampling.interval(sample.profit.among(inside, sample.everyone(k)))
            low, high = interval["conf_low"], interval["conf_high"]
            lines.append((arm, rows, low <= truth <= high, high - low))
    return pd.DataFrame(lines, columns=["arm", "rows", "covered", "width"])


def main(runs: str = "200", *names: str) -> None:
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    for name in names or WORLDS:
        table = pd.concat(intervals(WORLDS[name], seed) for seed in range(int(runs)))
        summary = table.groupby(["arm", "rows"]).agg({"covered": "mean", "width": "median"})
        print(name, summary.round(3), sep="\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
