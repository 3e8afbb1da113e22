"""What the audit does with studies that mislead, and with those that do not.

    python -m benchmarks.audit misleading --runs 200   # stopped, or else covered?
    python -m benchmarks.audit answered --runs 200     # covered once its question is answered?
    python -m benchmarks.audit clean --runs 1000       # false alarms

Coverage is of the first treated arm's average effect, computed as `analyze` does.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

import causaldecide as cd
from tests.cases import misleading

Design = Callable[[np.random.Generator], Any]


def covers(study: cd.Study, truth: float) -> bool:
    scores = cd.outcome_scores(study, folds=None)
    everyone = {"all": True if study.n_arms == 2 else study.labels[1]}
    judged = cd.evaluate(study, {}, cd.CostBenefit.outcomes(), policies=everyone, scores=scores)
    effect = judged.treat_all().query("metric == 'average_effect'").iloc[0]
    return bool(effect["conf_low"] <= truth <= effect["conf_high"])


def fate(design: Design, seed: int, **answer: Any) -> str:
    frame, options = design(np.random.default_rng(seed))
    try:
        study = cd.Study(frame, outcome="y", treatment="w", **options | answer)
        truth = 10 if design is misleading.covariate_after_treatment else 0
        return "covered" if covers(study, truth) else "missed"
    except cd.InputError:
        return "stopped"


def false_alarms(runs: int, first: int) -> None:
    alarms = 0
    for seed in range(first, first + runs):
        frame, options = misleading.clean_trial(np.random.default_rng(seed))
        try:
            findings = cd.Study(frame, outcome="y", treatment="w", **options).findings
            raised = [f.message for f in findings if f.status != "noted"]
        except cd.InputError as error:
            raised = [str(error)] if error.argument == "accept" else []
        if raised:
            alarms += 1
            print(seed, len(frame), raised[0], flush=True)
    print(f"{alarms} of {runs} clean trials were stopped or changed.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["misleading", "answered", "clean"])
    parser.add_argument("designs", nargs="*")
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="The first seed.")
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    if options.check == "clean":
        return false_alarms(options.runs, options.first)
    answered = options.check == "answered"
    designs = [getattr(misleading, name) for name in options.designs]
    for design in designs or (misleading.RAMPS if answered else misleading.MISLEADING):
        seeds = range(options.first, options.first + options.runs)
        fates = Counter(
            fate(design, seed, adjust_for="when" if answered else None) for seed in seeds
        )
        print(f"{design.__name__:32}", dict(fates), flush=True)


if __name__ == "__main__":
    main()
