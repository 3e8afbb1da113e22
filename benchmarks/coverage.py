"""The coverage study: how often nominal 95% intervals cover the truth, and how wide they are.

    python -m benchmarks.coverage run --runs 1000            # fixed scores and the logit
    python -m benchmarks.coverage run --runs 30 --modes forest-jackknife --rows 2000
    python -m benchmarks.coverage table
    python -m benchmarks.coverage bank --runs 200

Finished runs are kept in ``benchmarks/output/``, so a study can be stopped and taken up again. The
tables by world are written there too.
"""

import argparse
import warnings
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.coverage_run import MODES, run
from benchmarks.coverage_truth import COVERAGE_WORLDS
from benchmarks.tables import OUTPUT, markdown

BATCH = 10
COLUMNS = ["mode", "metric", "covered", "width"]


def run_batch(path: Path, world: str, n: int, first: int, modes: tuple[str, ...]) -> None:
    # Each cell has its own seeds, so that cells miss independently of each other.
    cell = 1_000_000 * (n + list(COVERAGE_WORLDS).index(world))
    rows = [
        row for seed in range(first, first + BATCH) for row in run(world, n, cell + seed, modes)
    ]
    pd.DataFrame(rows, columns=COLUMNS).assign(world=world, rows=n).to_parquet(path)


def report(folder: Path) -> None:
    """Print each metric's coverage over all worlds, and write the cells to a file."""
    checks = pd.concat(map(pd.read_parquet, folder.glob("*.parquet"))).astype({"covered": float})
    pages = []
    for (mode, n), of_mode in checks.groupby(["mode", "rows"]):
        cells = of_mode.groupby(["metric", "world"], sort=False)
        mean, runs = cells[["covered", "width"]].mean(), cells.size().min()
        text = mean.apply(lambda c: f"{100 * c['covered']:.1f} ({c['width']:.2g})", axis=1)
        error = 100 * np.sqrt(0.95 * 0.05 / runs)
        title = f"## {mode}, {n:,} rows: {runs} runs a cell, Monte Carlo error {error:.1f}"
        pages += [title, markdown(text.unstack())]
    (target := folder / "tables.md").write_text("\n\n".join(pages))
    overall = 100 * checks.pivot_table("covered", "metric", "mode", sort=False)
    overall.loc["runs"] = checks[checks["metric"] == "ap"].groupby("mode").size()
    print(markdown(overall, "{:.1f}"), f"\nPercentage covered. By world, with widths: {target}")


def bank(runs: int) -> None:
    """The oracle's rule in a world where loyal customers were picked for treatment."""
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    everyone = cd.datasets.simulate("bank", 2_000_000, n_covariates=5, random_state=10**9)
    true = cd.decide(everyone.truth, everyone.costs)["ecp"].clip(lower=0).mean()
    rows = []
    for seed in range(runs):
        sim = cd.datasets.simulate("bank", 10_000, n_covariates=5, random_state=seed)
        for method in ("paper", "dr"):
            profit = cd.evaluate(sim.study(), sim.truth, sim.costs, method=method).verdict().profit
            covered = profit["conf_low"] <= true <= profit["conf_high"]
            rows.append({"method": method, "estimate": profit["estimate"], "covered": covered})
    print(markdown(pd.DataFrame(rows).groupby("method").mean().assign(truth=true)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["run", "table", "bank"])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--rows", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--worlds", nargs="+", default=list(COVERAGE_WORLDS))
    parser.add_argument(
        "--modes",
        nargs="+",
        default=["fixed", "logit", "logit-jackknife"],
        choices=["fixed", *MODES],
    )
    parser.add_argument("--name", default="coverage")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    if options.action == "bank":
        return bank(options.runs)
    folder = OUTPUT / options.name
    folder.mkdir(parents=True, exist_ok=True)
    if options.action == "run":
        modes, starts = (
            tuple(options.modes),
            range(options.first, options.first + options.runs, BATCH),
        )
        jobs = [
            joblib.delayed(run_batch)(path, world, n, first, modes)
            for first, n, world in product(starts, options.rows, options.worlds)
            if not (path := folder / f"{'-'.join(modes)}-{world}-{n}-{first}.parquet").exists()
        ]
        joblib.Parallel(options.jobs)(jobs)
    report(folder)


if __name__ == "__main__":
    main()
