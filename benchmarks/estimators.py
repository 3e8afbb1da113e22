"""Our learners beside plain grf, EconML, CausalML and a logit T-learner.

    make peers
    python -m benchmarks.estimators                  # everything; about two hours on two cores
    python -m benchmarks.estimators speed analyze    # some parts

``speed`` and ``analyze`` always run afresh, and need a quiet machine. ``accuracy`` and ``real`` are
seeded, so the peers' predictions are kept in ``benchmarks/output/`` and reused.
"""

import argparse
import subprocess
import sys
import time
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks import real_data
from benchmarks.contenders import METHODS
from benchmarks.tables import OUTPUT, markdown
from benchmarks.worlds import HELD_OUT, PUBLISHED
from causaldecide.core.arrays import Floats
from causaldecide.evaluation.verdict import spell

FOLDER = OUTPUT / "estimators"
HERE = Path(__file__).parent
OURS = ("CausalForest", "Stack")
START_UP = 8
WORLDS = cd.datasets.WORLDS | PUBLISHED


def save_problem(name: str, study: cd.Study, new: Floats) -> str:
    clusters = np.zeros(0) if study.clusters is None else study.clusters
    x, y, w = np.ascontiguousarray(study.x), study.y.astype(int), study.w.astype(int)
    np.savez(FOLDER / f"{name}.npz", x=x, y=y, w=w, cluster=clusters, new=new)
    return name


def contend(method: str, problem: str, reuse: bool, timeout: float | None = None) -> dict[str, Any]:
    """Run one method in a process of its own."""
    result = FOLDER / f"{problem}-{method}.npz"
    if not (reuse and result.exists()):
        own = method in (*OURS, "plain grf")
        python = sys.executable if own else HERE.parent / ".peers" / "bin" / "python"
        script = [HERE / "contenders.py", method, FOLDER / f"{problem}.npz", result]
        subprocess.run([python, "-P", "-W", "ignore", *script], check=True, timeout=timeout)
    return dict(np.load(result))


def simulated(world: str, n: int, seed: int, new_rows: int) -> tuple[str, Any]:
    study = cd.datasets.simulate(WORLDS[world], n, random_state=seed).study()
    new = cd.datasets.simulate(WORLDS[world], new_rows, random_state=1000 + seed)
    return save_problem(f"{world}-{n}-{seed}", study, new.data[new.covariates].to_numpy()), new


def score(found: dict[str, Any], new: Any) -> dict[str, float]:
    values, truth = new.costs.values(), {k: new.truth[k].to_numpy() for k in ("ite", "p11")}
    truth["ecp"] = values.ecp(truth["ite"], truth["p11"])
    found = found | {"ecp": values.ecp(found["ite"], found["p11"])}
    if "p11_se" in found:
        found["ecp_se"] = values.ecp_se(found["ite_se"], found["p11_se"], found.get("ite_p11_cov"))
    row = {"lost": 1 - truth["ecp"][found["ecp"] > 0].sum() / truth["ecp"].clip(0).sum()}
    for name, true in truth.items():
        error = found[name] - true
        row[f"{name} RMSE"] = np.sqrt(np.mean(error**2))
        if (se := found.get(f"{name}_se")) is not None:
            row[f"{name} coverage"] = np.mean(np.abs(error) <= 1.96 * se)
            row[f"{name} width"] = 2 * 1.96 * se.mean()
    return row


def accuracy(options: argparse.Namespace) -> None:
    rows = []
    for seed, world in product(options.seeds, options.worlds):
        problem, new = simulated(world, 10_000, seed, 5000)
        for method in METHODS:
            found = contend(method, problem, reuse=options.reuse or method not in OURS)
            rows.append({"world": world, "method": method} | score(found, new))
    means = pd.DataFrame(rows).groupby(["world", "method"], sort=False).mean()
    held_out = means.index.get_level_values("world").isin(HELD_OUT)
    print(f"## Share of the oracle's profit lost (%), 10,000 x 12, seeds {options.seeds}\n")
    lost = 100 * means["lost"].unstack(sort=False)
    for name, part in (("tuning", means[~held_out]), ("held out", means[held_out]), ("all", means)):
        lost.loc[f"**Mean, {name}**"] = 100 * part["lost"].groupby("method").mean()
    print(markdown(lost, "{:.1f}"), "\n\n## Errors and 95% intervals, mean over all worlds\n")
    errors = means.drop(columns="lost")
    print(markdown(errors.groupby("method", sort=False).mean()), "\n\n## Intervals by world\n")
    shown = ["ite coverage", "p11 coverage", "ecp coverage", "ite width"]
    by_world = errors.loc[pd.IndexSlice[:, [*OURS, "plain grf"]], shown].unstack(sort=False)
    text = {c: by_world[c].map("{:.3f}".format).agg(" / ".join, axis=1) for c in shown}
    print(" / ".join(by_world["ite width"].columns), markdown(pd.DataFrame(text)), sep="\n\n")


def speed(options: argparse.Namespace) -> None:
    for n in options.rows:
        problem, new = simulated("pocket", n, 7, 10_000)
        rows: dict[str, dict[str, Any]] = {}
        for method in METHODS:
            ours = rows.get("CausalForest", {}).get("seconds")
            limit = options.stop_at * ours if ours and options.stop_at and n > 10_000 else None
            try:
                found = contend(method, problem, False, limit and limit + START_UP)
            except subprocess.TimeoutExpired:
                rows[method] = {
                    "seconds": f"over {limit:.0f}",
                    "times ours": f"over {options.stop_at:g}",
                }
                continue
            seconds = float(found["seconds"])
            rows[method] = {"seconds": seconds, "times ours": seconds / (ours or seconds)}
            rows[method] |= {"peak GB": float(found["gb"])} | score(found, new)
        shown = ["seconds", "times ours", "peak GB", "lost", "ite coverage", "ite width"]
        table = pd.DataFrame(rows, dtype=object).T[shown].rename_axis(f"{n:,} x 12")
        print(markdown(table), end="\n\n", flush=True)


def analyze(options: argparse.Namespace) -> None:
    study, costs = real_data.hillstrom()
    plain = float(contend("plain grf", save_problem("hillstrom", study, study.x), False)["seconds"])
    start = time.perf_counter()
    cd.analyze(real_data.hillstrom()[0], costs).summary()
    ours = time.perf_counter() - start
    print(
        f"Hillstrom: analyze {ours:.1f} s, one plain grf recipe {plain:.1f} s: {plain / ours:.1f} "
        "times"
    )


def real(options: argparse.Namespace) -> None:
    """Train on 10,000 rows (half of a smaller trial), and judge on up to 30,000 others."""
    columns = {}
    for name in options.trials:
        study, costs = real_data.TRIALS[name]()
        order = (
            np.random.default_rng(0).permutation(study.n_clusters) * len(study) / study.n_clusters
        )
        position = order if study.clusters is None else order[study.clusters]
        cut = min(10_000, len(study) // 2)
        train, test = (
            study.subset(position < cut),
            study.subset((position >= cut) & (position < cut + 30_000)),
        )
        problem = save_problem(name, train, test.x)
        found = {m: contend(m, problem, options.reuse or m not in OURS) for m in METHODS}
        tables = {
            m: pd.DataFrame({k: f[k] for k in ("ite", "p11")}, test.index) for m, f in found.items()
        }
        with warnings.catch_warnings(action="ignore", category=cd.StatisticalWarning):
            result = cd.evaluate(test, tables, costs, rankers=("ecp",))
        profits = {m: result.verdict(m).profit for m in METHODS} | {
            "treat all": result.verdict().everyone
        }
        columns[name] = {m: spell(profit) for m, profit in profits.items()}
    print(markdown(pd.DataFrame(columns).rename_axis("Held-out profit per row")))


def main() -> None:
    parts = {part.__name__: part for part in (speed, analyze, accuracy, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument(
        "--stop-at", type=float, help="past 10,000 rows, stop at this many times our time"
    )
    parser.add_argument("--worlds", nargs="+", default=list(WORLDS))
    parser.add_argument("--trials", nargs="+", default=list(real_data.TRIALS))
    parser.add_argument("--reuse", action="store_true", help="reuse our own predictions too")
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in options.parts or parts:
        parts[name](options)
        print(flush=True)


if __name__ == "__main__":
    main()
