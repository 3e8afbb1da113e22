"""Our intervals and profit in many random worlds, each with one study.

    python -m benchmarks.random_worlds --worlds 60

Defaults were tuned on seeds below 1,000, so these start there. The worlds are made of shapes like
the anchor's own, so they show how results vary from study to study, and are no outside test.
"""

import argparse
import warnings

import pandas as pd

import causaldecide as cd
from benchmarks.problems import score
from benchmarks.tables import markdown
from benchmarks.worlds import random_world


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worlds", type=int, default=60)
    parser.add_argument("--first", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=10_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    rows = []
    for seed in range(options.first, options.first + options.worlds):
        world = random_world(seed)
        study = cd.datasets.simulate(world, options.rows, random_state=seed).study()
        new = cd.datasets.simulate(world, 3000, random_state=10**6 + seed)
        stack = cd.Stack(random_state=1).fit(study)
        for learner in (stack.forest_, stack):
            table = learner.predict(new.data)
            found = score({name: table[name].to_numpy() for name in table}, new)
            rows.append({"method": type(learner).__name__} | found)
    for method, own in pd.DataFrame(rows).groupby("method"):
        covered = own.filter(like="coverage")
        summary = {
            "mean": covered.mean(),
            "worst": covered.min(),
            "share of studies at 0.90 or more": (covered >= 0.9).mean(),
        }
        print(markdown(pd.DataFrame(summary).rename_axis(method)))
        print(f"\nProfit lost: {100 * own['lost'].mean():.1f}%\n")


if __name__ == "__main__":
    main()
