"""Seconds taken by each public call, at sizes ten times apart, beside an earlier commit if asked.

    python -m benchmarks.calls steps --rows 10000 100000 --against d9cad59
    python -m benchmarks.calls analysis --rows 20000 --against d9cad59
    python -m benchmarks.calls wide --rows 3000 --against d9cad59

``steps`` uses the logit learners, and ``analysis`` the default one. ``wide`` has 1,000 covariates.
Each version runs in a process of its own, after a small warm-up. A quick call's time is the least
of several runs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import causaldecide as cd
from benchmarks.tables import markdown

Timed = Callable[..., Any]


def steps(n: int, timed: Timed) -> None:
    sim = cd.datasets.simulate("step", n)
    costs, limits = sim.costs, {"capacity": n // 5, "budget": 1.22 * n}
    study = timed("Study", sim.study)
    fitted = timed("TLearner.fit", lambda: cd.TLearner().fit(study))
    timed("SLearner.fit", lambda: cd.SLearner().fit(study))
    estimates = timed("predict", lambda: fitted.predict(sim.data))
    timed("decide", lambda: cd.decide(estimates, costs))
    timed("decide, budget", lambda: cd.decide(estimates, costs, budget=n))
    timed("decide, budget and capacity", lambda: cd.decide(estimates, costs, **limits))
    held_out = timed("cross_predict", lambda: cd.cross_predict(cd.TLearner(), study))
    timed("outcome_scores", lambda: cd.outcome_scores(study), once=True)
    result = timed("evaluate", lambda: cd.evaluate(study, held_out, costs))
    timed("evaluate and summary", lambda: cd.evaluate(study, held_out, costs).summary())
    for name in ("curve", "compare", "chosen_cutoff", "break_even", "confounding_sensitivity"):
        timed(name, getattr(result, name))
    timed("verdict", lambda: result.with_level(0.95).verdict())
    timed("policy", lambda: result.policy(share=0.2, budget_per_row=1.22))
    timed("cost_sensitivity, 20", lambda: result.cost_sensitivity(contact=range(20)))
    timed("diagnose", lambda: cd.diagnose(study, result))
    timed("recalibrate", lambda: cd.recalibrate(study, held_out))
    if hasattr(result, "spend_curve"):
        timed("spend_curve", result.spend_curve)


def analysis(n: int, timed: Timed) -> None:
    sim = cd.datasets.simulate("pocket", n)
    new = cd.datasets.simulate("pocket", 25 * n, random_state=1).data
    found = timed("analyze", lambda: analysed(sim), once=True)
    timed("the first decide", lambda: found.decide(new.head(1)), once=True)
    timed("decide, one row", lambda: found.decide(new.head(1)))
    timed("decide, 25 times the rows", lambda: found.decide(new), once=True)
    timed("rule_tree", found.rule_tree, once=True)
    with tempfile.TemporaryDirectory() as folder:
        timed("report", lambda: found.report(f"{folder}/report.html"), once=True)
        timed("save", lambda: found.save(f"{folder}/a.cdz"))
        timed("load", lambda: cd.load(f"{folder}/a.cdz"))
        if hasattr(found, "export"):
            timed("export", lambda: found.export(f"{folder}/a.cdm"))
            timed("load an export", lambda: cd.load(f"{folder}/a.cdm"))
            timed("explain", lambda: found.explain(sim.data))
            timed("plan", lambda: found.plan(population=100 * n))
            listed = found.decide(sim.data, "target", holdout=0.2)
            timed("measure", lambda: cd.measure(listed, sim.data, sim.costs, outcome="outcome"))


def wide(n: int, timed: Timed) -> None:
    sim = cd.datasets.simulate("step", n, n_covariates=n // 3)
    timed("analyze", lambda: analysed(sim), once=True)


def analysed(sim: Any) -> Any:
    found = cd.analyze(sim.study(), sim.costs)
    repr(found)
    return found


SUITES = {"steps": (steps, 1000), "analysis": (analysis, 1000), "wide": (wide, 300)}


def seconds(suite: str, n: int) -> dict[str, float]:
    found = {}

    def timed(name: str, call: Callable[[], Any], once: bool = False) -> Any:
        times: list[float] = []
        while not times or (not once and sum(times) < 0.3 and len(times) < 9):
            start = time.perf_counter()
            result = call()
            times.append(time.perf_counter() - start)
        found[name] = min(times)
        return result

    SUITES[suite][0](n, timed)
    return found


def at_commit(commit: str) -> dict[str, dict[str, float]]:
    """This same script, on that commit's package."""
    with tempfile.TemporaryDirectory() as folder:
        tree = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
        subprocess.run(["tar", "-x", "-C", folder], input=tree, check=True)
        command = [sys.executable, "-P", __file__, *sys.argv[1:], "--json"]
        return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": folder}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--against", metavar="COMMIT")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    seconds(options.suite, SUITES[options.suite][1])
    found = {f"{n:,} rows": seconds(options.suite, n) for n in options.rows}
    if options.json:
        print(json.dumps(found))
        return
    if options.against:
        found |= {f"{k} at {options.against}": v for k, v in at_commit(options.against).items()}
    print(markdown(pd.DataFrame(found).rename_axis("seconds"), "{:.3g}"))


if __name__ == "__main__":
    main()
