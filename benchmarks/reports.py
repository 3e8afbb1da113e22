"""Time the plots and the report, or measure how often the rule tree's interval covers.

python -m benchmarks.reports HILLSTROM.csv.gz   # the default analysis of both e-mails
python -m benchmarks.reports 1000000            # simulated rows, with the logit T-learner
python -m benchmarks.reports coverage 100       # runs for each world
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import causaldecide as cd
from causaldecide.targeting import RuleTree


def analysis_of(source: str) -> cd.Analysis:
    if source.isdigit():
        sim = cd.datasets.simulate("smooth", int(source), n_covariates=5)
        study = sim.study(propensity="randomized")
        return cd.analyze(study, sim.costs, learner=cd.TLearner(), compare=[])
    study = cd.Study(
        pd.read_csv(source), outcome="spend", treatment="segment", control="No E-Mail",
        covariates=["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"],
        propensity="randomized",
    )  # fmt: skip
    contacts = {"Mens E-Mail": 0.10, "Womens E-Mail": 0.12}
    costs = {arm: cd.CostBenefit.campaign(value=0.4, contact=fee) for arm, fee in contacts.items()}
    return cd.analyze(study, costs, budget=3000)


def timed(name: str, job: Callable[[], object], written: Path | None = None) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    size = f"{written.stat().st_size / 1e6:8.2f} MB" if written else ""
    print(f"{name:<12}{cpu:7.2f} s CPU{wall:7.2f} s wall{size}", flush=True)


def draw(analysis: cd.Analysis, kind: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure()
    analysis.plot(kind, ax=figure.subplots())
    figure.savefig(io.BytesIO())


def timings(source: str) -> None:
    analysis = analysis_of(source)
    timed("verdict", lambda: analysis.verdict)
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        # First, so that it pays for importing matplotlib and Jinja2, as a user's would.
        timed("report", partial(analysis.report, page), page)
    from causaldecide.reporting import KINDS

    for kind in KINDS:
        try:
            timed(kind, partial(draw, analysis, kind))
        except cd.InputError as refusal:
            print(refusal)
    timed("rule_tree", analysis.rule_tree)


def true_profit(tree: RuleTree, population: Any) -> float:
    """What the printed rules earn per row."""
    truth, given = population.truth, tree.apply(population.data)
    if "arm" not in given:
        return float((population.costs.ecp(truth["ite"], truth["p11"]) * given["treat"]).mean())
    return sum(
        float((population.costs[arm].ecp(rows["ite"], rows["p11"]) * (given["arm"] == arm)).mean())
        for arm, rows in truth.groupby("arm", observed=True)
    )


def coverage(runs: int, worlds: list[str]) -> None:
    """With 2,000 rows the logit is noisy, so its rules vary much from one study to the next."""
    for world in worlds or ("smooth", "constant", "offers"):
        population = cd.datasets.simulate(world, 50_000, n_covariates=6, random_state=10**6)
        rows = []
        for seed in range(runs):
            sim = cd.datasets.simulate(world, 2000, n_covariates=6, random_state=seed)
            study = sim.study(propensity="randomized")
            tree = cd.analyze(study, sim.costs, learner=cd.TLearner(), compare=[]).rule_tree()
            rows.append(tree.profit.to_dict("records")[0] | {"true": true_profit(tree, population)})
        table = pd.DataFrame(rows)
        error = table["estimate"] - table["true"]
        print(
            f"{world:<14}covers {table['true'].between(table.conf_low, table.conf_high).mean():.1%}"
            f"  true {table['true'].mean():.2f}  bias {error.mean():+.2f}"
            f"  SD of error {error.std():.2f}  stated {table['std_error'].mean():.2f}",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1] == "coverage":
        coverage(int(sys.argv[2]), sys.argv[3:])
    else:
        timings(sys.argv[1])
