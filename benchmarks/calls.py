"""CPU seconds taken by each public call, beside an earlier commit if asked.

    python -m benchmarks.calls steps --rows 10000 100000
    python -m benchmarks.calls analysis --rows 20000 --against HEAD~1
    python -m benchmarks.calls wide --rows 3000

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
    analyzed = timed("analyze", lambda: analysed(sim), once=True)
    timed("the first decide", lambda: analyzed.decide(new.head(1)), once=True)
    timed("decide, one row", lambda: analyzed.decide(new.head(1)))
    timed("decide, 25 times the rows", lambda: analyzed.decide(new), once=True)
    timed("rule_tree", analyzed.rule_tree, once=True)
    with tempfile.TemporaryDirectory() as folder:
        timed("report", lambda: analyzed.report(f"{folder}/report.html"), once=True)
        timed("save", lambda: analyzed.save(f"{folder}/a.cdz"))
        timed("load", lambda: cd.load(f"{folder}/a.cdz"))
        if hasattr(analyzed, "export"):
            timed("export", lambda: analyzed.export(f"{folder}/a.cdm"))
            timed("load an export", lambda: cd.load(f"{folder}/a.cdm"))
            timed("explain", lambda: analyzed.explain(sim.data))
            timed("plan", lambda: analyzed.plan(population=100 * n))
            listed = analyzed.decide(sim.data, "target", holdout=0.2)
            timed("measure", lambda: cd.measure(listed, sim.data, sim.costs, outcome="outcome"))


def wide(n: int, timed: Timed) -> None:
    sim = cd.datasets.simulate("step", n, n_covariates=n // 3)
    timed("analyze", lambda: analysed(sim), once=True)


def analysed(sim: Any) -> Any:
    analyzed = cd.analyze(sim.study(), sim.costs)
    repr(analyzed)
    return analyzed


SUITES = {"steps": (steps, 1000), "analysis": (analysis, 1000), "wide": (wide, 300)}


def seconds(suite: str, n: int) -> dict[str, float]:
    by_call = {}

    def timed(name: str, call: Callable[[], Any], once: bool = False) -> Any:
        times: list[float] = []
        while not times or (not once and sum(times) < 0.3 and len(times) < 9):
            start = time.process_time()
            result = call()
            times.append(time.process_time() - start)
        by_call[name] = min(times)
        return result

    SUITES[suite][0](n, timed)
    return by_call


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
    by_call = {f"{n:,} rows": seconds(options.suite, n) for n in options.rows}
    if options.json:
        print(json.dumps(by_call))
        return
    if options.against:
        by_call |= {f"{k} at {options.against}": v for k, v in at_commit(options.against).items()}
    print(markdown(pd.DataFrame(by_call).rename_axis("seconds"), "{:.3g}"))


if __name__ == "__main__":
    main()
