"""Our learners beside grf, BART, EconML, CausalML and a logit T-learner.

    make peers
    python -m benchmarks.estimators speed                      # 4 minutes, on a quiet machine
    python -m benchmarks.estimators accuracy                   # about an hour the first time
    python -m benchmarks.estimators accuracy --suites offers --no-peers
    python -m benchmarks.estimators ablation --rows 3000 10000 40000
    python -m benchmarks.estimators real

All but ``speed`` are seeded, so the peers' predictions are kept in ``benchmarks/output/``.
"""

import argparse
import subprocess
import sys
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks import arm_worlds, real_data
from benchmarks.problems import SUITES, Found, Problem, any_arms, as_found, two_arms
from benchmarks.tables import OUTPUT, markdown
from causaldecide.core.words import spell

FOLDER = OUTPUT / "estimators"
HERE = Path(__file__).parent
_IN_PEERS_ENVIRONMENT = ("EconML", "CausalML", "logit")


def contend(method: str, problem: Problem, reuse: bool = True) -> Found:
    """Run one method in a process of its own. It is not told the propensity."""
    saved, result = (FOLDER / f"{problem.name}{end}.npz" for end in ("", f"-{method}"))
    if not (reuse and result.exists()):
        study = problem.study
        both = pd.concat([frame[study.covariates] for frame in (study.data, problem.new)])
        x, new = np.split(pd.get_dummies(both).to_numpy(float), [len(study)])
        clusters = np.zeros(0) if study.clusters is None else study.clusters
        np.savez(saved, x=x, y=study.y, w=study.arm.astype(int), cluster=clusters, new=new)
        apart = method in _IN_PEERS_ENVIRONMENT
        python = HERE.parent / ".peers" / "bin" / "python" if apart else sys.executable
        script = [HERE / "contenders.py", method, saved, result]
        subprocess.run([python, "-P", "-W", "ignore", *script], check=True)
    return dict(np.load(result))


def ours(problem: Problem, stack: bool = False) -> dict[str, Found]:
    """One fit gives them all, since the stack holds a forest and the forest an anchor."""
    learner = (cd.Stack if stack else cd.CausalForest)(random_state=1).fit(problem.study)
    forest, x = learner.forest_ if stack else learner, problem.study.encoder.encode(problem.new)
    means = {"CausalForest": forest._estimate(x, 0.95), "Anchor": forest.model_.anchor.predict(x)}
    if stack:
        means["Stack"] = learner._estimate(x, 0.95)
    return {name: as_found(own.within(problem.study.family)) for name, own in means.items()}


def judged(problem: Problem, methods: dict[str, Found]) -> list[dict[str, object]]:
    about = {"world": problem.world, "held out": problem.held_out}
    return [about | {"method": name} | problem.judge(found) for name, found in methods.items()]


def accuracy(options: argparse.Namespace) -> None:
    for name in options.suites or SUITES:
        suite, rows = SUITES[name], []
        for problem in suite.problems(10_000, options.seeds or suite.seeds):
            peers = {peer: contend(peer, problem) for peer in suite.peers if options.peers}
            rows += judged(problem, ours(problem, options.stack) | peers)
        table = pd.DataFrame(rows)
        table.to_csv(FOLDER / f"{name}.csv", index=False)
        means = table.groupby(["held out", "world", "method"], sort=False).mean()
        lost = 100 * means["lost"].droplevel(0).unstack(sort=False)
        by_part = 100 * means["lost"].groupby(["held out", "method"]).mean()
        for held_out in by_part.index.unique(0):
            lost.loc[f"**Mean, {'held out' if held_out else 'tuning'}**"] = by_part[held_out]
        by_method = means.groupby("method", sort=False)
        errors = by_method.mean().assign(**{"least coverage": by_method["coverage"].min()})
        print(f"## {name}\n\nProfit lost (%)", markdown(lost, "{:.1f}"), sep="\n\n")
        print("\nMeans over worlds", markdown(errors), "", sep="\n\n", flush=True)


def ablation(options: argparse.Namespace) -> None:
    """What the forests add to the anchor, in every simulated world and at every size."""
    rows = []
    for size, name in product(options.rows, options.suites or list(SUITES)[:4]):
        for problem in SUITES[name].problems(size, options.seeds or [1]):
            about = {"suite": name, "rows": size}
            rows += [about | row for row in judged(problem, ours(problem))]
    table = pd.DataFrame(rows)
    table.to_csv(FOLDER / "ablation.csv", index=False)
    means = table.pivot_table(["lost", "RMSE"], ["suite", "world", "rows"], "method", sort=False)
    both = (100 * means["lost"][["Anchor", "CausalForest"]]).map("{:.1f}".format)
    ratio = means["RMSE"]["CausalForest"] / means["RMSE"]["Anchor"]
    text = both.agg(" to ".join, axis=1) + ratio.map(" ({:.2f})".format)
    print("Profit lost (%), anchor to default, and the ratio of their RMSEs; = if they are equal\n")
    print(markdown(text.where(ratio != 1, both["Anchor"] + " =").unstack(sort=False)))


def speed(options: argparse.Namespace) -> None:
    """Fit, then predict 5,000 new rows with intervals."""
    for size in options.rows:
        problems = {
            "Two arms": two_arms({"pocket": "pocket"}, size, [7]),
            "Three offers": any_arms({"segments": arm_worlds.OFFERS["segments"]}, size, [7]),
        }
        for title, (problem,) in problems.items():
            rows: dict[str, dict[str, float]] = {}
            for method in ("CausalForest", "plain grf", "EconML")[: 3 if options.peers else 1]:
                found = contend(method, problem, reuse=False)
                rows[method] = {"seconds": float(found["seconds"]), "peak GB": float(found["gb"])}
            table = pd.DataFrame(rows).T.rename_axis(f"{title}, {size:,} x 12")
            table.insert(1, "times ours", table["seconds"] / table["seconds"].iloc[0])
            print(markdown(table), end="\n\n", flush=True)


def real(options: argparse.Namespace) -> None:
    """Train on 10,000 rows (half of a smaller trial), and judge on up to 30,000 others."""
    columns = {}
    for name, load in real_data.TRIALS.items():
        study, costs = load()
        order = np.random.default_rng(0).permutation(study.n_clusters) / study.n_clusters
        position = len(study) * (order if study.clusters is None else order[study.clusters])
        cut = min(10_000, len(study) // 2)
        test = study.subset((position >= cut) & (position < cut + 30_000))
        problem = Problem(name, name, True, study.subset(position < cut), test.data, dict)
        found = {"CausalForest": ours(problem)["CausalForest"]}
        peers = ("grf, 500 trees", "EconML", "CausalML") if options.peers else ()
        found |= {peer: contend(peer, problem) for peer in peers}
        tables = {
            method: pd.DataFrame({k: own[k] for k in ("ite", "p11")}, test.index)
            for method, own in found.items()
        }
        result = cd.evaluate(test, tables, costs, rankers=("ecp",))
        columns[name] = {method: spell(result.verdict(method).profit) for method in found}
        columns[name]["treat all"] = spell(result.verdict("CausalForest").everyone)
    print(markdown(pd.DataFrame(columns).rename_axis("Held-out profit per row")))


def main() -> None:
    parts = {part.__name__: part for part in (speed, accuracy, ablation, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--suites", nargs="+", choices=SUITES)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000])
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--stack", action="store_true", help="judge Stack too")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
