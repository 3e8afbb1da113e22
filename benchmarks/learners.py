"""Profit lost and CPU time of every learner, at its defaults, in every simulated world.

Usage: ``python -m benchmarks.learners [--rows 5000] [--seeds 1] [LEARNER ...]``. Results are kept
in ``output/``, and a learner that has them is run again only if it is named.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import OUTPUT, markdown
from causaldecide import learners

NEW_ROWS = 2000
LEARNERS: dict[str, Callable[..., Any]] = {
    name: kind
    for name in learners.__all__
    if isinstance(kind := getattr(learners, name), type) and kind is not learners.Learner
} | {
    "CausalTree, transformed": partial(cd.CausalTree, criterion="transformed"),
    "DragonNet, no propensity head": partial(cd.DragonNet, propensity_head=False),
}


def score(name: str, world: str, rows: int, seed: int) -> dict[str, Any]:
    """Each learner gets a study of its own, so that its time includes the nuisance fits."""
    sim = cd.datasets.simulate(world, rows, random_state=1000 + seed)
    new = cd.datasets.simulate(world, NEW_ROWS, random_state=2000 + seed)
    figures: dict[str, Any] = {"learner": name, "world": world, "seed": seed}
    start = time.process_time()
    try:
        table = LEARNERS[name](random_state=seed).fit(sim.study()).predict(new.data)
    except cd.InputError as error:
        if "cannot honour" not in str(error):
            raise
        return figures
    figures["seconds"] = time.process_time() - start
    worth, treat = cd.decide(new.truth, sim.costs)["ecp"], cd.decide(table, sim.costs)["treat"]
    figures["lost"] = 100 * (worth.clip(lower=0) - worth * treat).mean()
    for column in ("ite", "p11") if "ite_low" in table else ():
        bounds = table[f"{column}_low"], table[f"{column}_high"]
        figures[f"{column}_covered"] = new.truth[column].between(*bounds).mean()
    return figures


def report(results: pd.DataFrame) -> str:
    """Means leave out any world that some learner refuses."""
    lost = results.pivot_table("lost", "learner", "world")[list(cd.datasets.WORLDS)]
    common = results[results["world"].isin(lost.dropna(axis=1).columns)]
    worlds = common.drop(columns="seed").groupby(["learner", "world"]).mean().groupby("learner")
    means = worlds.mean().sort_values("lost")
    summary = pd.DataFrame(
        {
            "Profit lost": means["lost"].map("{:.0f}".format),
            "CPU seconds": means["seconds"].map("{:.2f}".format),
            "Effects covered": means["ite_covered"].map("{:.2f}".format),
            "In the worst world": worlds["ite_covered"].min().map("{:.2f}".format),
            "`p11` covered": means["p11_covered"].map("{:.2f}".format),
        },
        means.index,
    )
    runs = common.pivot_table("lost", ["world", "seed"], "learner")
    paired = runs.sub(runs.mean(axis=1), axis=0).var()
    noise = np.sqrt(2 * paired.median() / len(runs))
    return "\n\n".join(
        [
            markdown(summary.replace("nan", "")),
            f"The standard error of a difference between two means is about {noise:.1f}.",
            "Profit lost per 100 rows, by world",
            markdown(lost.map("{:.0f}".format).replace("nan", "refused").loc[means.index]),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("again", nargs="*", metavar="LEARNER")
    given = parser.parse_args()
    folder = OUTPUT / f"learners-{given.rows}-{given.seeds}"
    folder.mkdir(parents=True, exist_ok=True)
    for name in LEARNERS:
        if name in given.again or not (folder / f"{name}.csv").exists():
            # Imports and the start of R stay outside the clock.
            score(name, "smooth", 200, 0)
            runs = [
                score(name, world, given.rows, seed)
                for world in cd.datasets.WORLDS
                for seed in range(given.seeds)
            ]
            pd.DataFrame(runs).to_csv(folder / f"{name}.csv", index=False)
    print(report(pd.concat(pd.read_csv(folder / f"{name}.csv") for name in LEARNERS)))


if __name__ == "__main__":
    main()
