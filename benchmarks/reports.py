"""Time the plots, the report, saving and loading, each after the analysis.

Usage: ``python benchmarks/reports.py HILLSTROM.csv.gz`` for the default analysis of Hillstrom, or
``python benchmarks/reports.py 1000000`` for that many simulated rows and the logit T-learner.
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


def analysis_of(source: str) -> cd.Analysis:
    if source.isdigit():
        sim = cd.datasets.simulate("smooth", int(source), n_covariates=5)
        study = sim.study(propensity="randomized")
        return cd.analyze(study, sim.costs, learner=cd.TLearner(), compare=[])
    study = cd.Study(
        pd.read_csv(source), outcome="visit", treatment="segment", treated="Womens E-Mail",
        control="No E-Mail",
        covariates=["recency", "history", "mens", "womens", "zip_code", "newbie", "channel"],
    )  # fmt: skip
    return cd.analyze(study, cd.CostBenefit.campaign(value=100, contact=3, incentive=5))


def timed(name: str, job: Callable[[], Any], written: Path | None = None) -> None:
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


def main(source: str) -> None:
    analysis = analysis_of(source)
    with tempfile.TemporaryDirectory() as folder:
        page, saved = Path(folder, "report.html"), Path(folder, "analysis.cdz")
        # First, so that it pays for importing matplotlib and Jinja2, as a user's would.
        timed("report", partial(analysis.report, page), page)
        timed("save", partial(analysis.save, saved), saved)
        timed("load", partial(cd.load, saved))
    from causaldecide.reporting import KINDS

    for kind in KINDS:
        timed(kind, partial(draw, analysis, kind))
    timed("rule_tree", analysis.rule_tree)


if __name__ == "__main__":
    main(sys.argv[1])
