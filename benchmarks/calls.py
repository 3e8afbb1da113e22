"""Seconds taken by each public call other than the forests, at two sizes ten times apart."""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import pandas as pd

import causaldecide as cd
from benchmarks.tables import markdown


def time_calls(n: int) -> dict[str, float]:
    seconds = {}

    def timed(name: str, call: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = call()
        seconds[name] = time.perf_counter() - start
        return result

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
    timed("outcome_scores", lambda: cd.outcome_scores(study))
    result = timed("evaluate", lambda: cd.evaluate(study, held_out, costs))
    methods = "summary curve compare chosen_cutoff break_even confounding_sensitivity"
    for name in methods.split():
        timed(name, getattr(result, name))
    timed("policy", lambda: result.policy(share=0.2, budget_per_row=1.22))
    timed("cost_sensitivity, 20", lambda: result.cost_sensitivity(contact=range(20)))
    timed("diagnose", lambda: cd.diagnose(study, result))
    timed("recalibrate", lambda: cd.recalibrate(study, held_out))
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    time_calls(1000)
    table = pd.DataFrame({f"{n:,} rows": time_calls(n) for n in parser.parse_args().rows})
    print(markdown(table.rename_axis("seconds"), "{:.2g}"))


if __name__ == "__main__":
    main()
