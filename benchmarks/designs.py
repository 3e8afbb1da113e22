"""Coverage in study designs from practice, in none of which treatment has any effect.

    python -m benchmarks.designs average --runs 500     # the profit of treating everyone
    python -m benchmarks.designs analysis --runs 50     # whole analyses with the logit T-learner
    python -m benchmarks.designs forest --runs 20       # CausalForest.average_effect()

Name designs after the options to run only those. `average` computes the interval as `analyze`
does, without fitting a learner.
"""

import argparse
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import causaldecide as cd
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.intervals import Sampling
from causaldecide.nuisance.scores import Scores
from tests.cases.designs import DESIGNS, X, _rows, _sites, _stores

CONTACT = 4
COSTS = cd.CostBenefit.campaign(value=100, contact=CONTACT)
Design = tuple[pd.DataFrame, dict[str, Any]]
Rng = np.random.Generator


def plain_trial(rng: Rng) -> Design:
    return _rows(rng, 0.5, np.full(1500, 0.3)), {"covariates": X}


def six_stores(rng: Rng) -> Design:
    """Of unequal size, with the propensity left to be estimated."""
    frame, options = _stores(rng, rng.integers(30, 400, 6))
    return frame, options | {"propensity": None}


def one_giant_store(rng: Rng) -> Design:
    frame, options = _stores(rng, [1500] + [20] * 30)
    return frame, options | {"propensity": "randomized"}


def paired_stores(rng: Rng) -> Design:
    frame, options = _stores(rng, rng.integers(20, 200, 24))
    pair = frame.groupby("w")["store"].rank(method="dense")
    return frame.assign(pair=pair), options | {"strata": "pair", "propensity": "randomized"}


def weighted_rare_outcome(rng: Rng) -> Design:
    frame = _rows(rng, 0.5, np.full(2000, 0.05)).assign(weight=1 + rng.pareto(1.1, 2000))
    return frame, {"covariates": X, "weights": "weight"}


def _blocks(rng: Rng, count: int, rows: int, strength: float) -> pd.DataFrame:
    """Both the site and a covariate that differs between sites bear on who is treated."""
    site, level = rng.integers(0, count, rows), rng.normal(size=count)
    x = rng.normal(size=rows) + level[site] / 2
    chances = expit(strength * (level[site] + x / 2)), expit(level[site] + x / 2 - 1)
    return _rows(rng, *chances).assign(x1=x, site=site)


def twelve_codes(rng: Rng) -> Design:
    return _blocks(rng, 12, 3000, 0.8), {"covariates": [*X, "site"]}


def faint_codes(rng: Rng) -> Design:
    """The shares treated differ so little that they are often not found to."""
    return _blocks(rng, 150, 3000, 0.12), {"covariates": [*X, "site"]}


def families_as_cluster(rng: Rng) -> Design:
    return _blocks(rng, 700, 2500, 0.8), {"covariates": X, "cluster": "site"}


def blocks_called_randomized(rng: Rng) -> Design:
    frame, site = _sites(rng, 30)
    return frame.assign(site=site), {"covariates": X, "cluster": "site", "propensity": "randomized"}


def three_arms_in_strata(rng: Rng) -> Design:
    """The outcome is an amount."""
    site, level = rng.integers(0, 80, 3000), rng.normal(size=80)
    chances = softmax(np.outer([0, 0.7, 0.3], level[site]), axis=0)
    frame = pd.DataFrame(rng.normal(size=(3000, 3)), columns=X).assign(
        site=site,
        w=(chances.cumsum(axis=0) < rng.random(3000)).sum(axis=0),
        y=(level[site] + rng.normal(size=3000)) / 3,
    )
    return frame, {"covariates": X, "control": 0, "strata": "site", "propensity": "randomized"}


def some_rows_repeated(rng: Rng) -> Design:
    """As after a join with a table of visits, in which a tenth of the rows appear eight times."""
    frame = _rows(rng, 0.5, np.full(1500, 0.25))
    repeats = np.where(rng.random(1500) < 0.1, 8, 1)
    return frame.loc[frame.index.repeat(repeats)].reset_index(drop=True), {"covariates": X}


VARIANTS = [
    plain_trial, six_stores, one_giant_store, paired_stores, weighted_rare_outcome, twelve_codes,
    faint_codes, families_as_cluster, blocks_called_randomized, three_arms_in_strata,
    some_rows_repeated,
]  # fmt: skip


def _holds(interval: Any, truth: float) -> bool:
    return bool(interval["conf_low"] - 1e-9 <= truth <= interval["conf_high"] + 1e-9)


def treating_everyone(study: cd.Study) -> dict[str, float]:
    """The interval for the profit of giving everyone the first treated arm."""
    sampling = Sampling(study.unit_weights / study.unit_weights.sum(), study.clusters, 0.95, 0, 0)
    sample = Sample(study, slice(None), Scores.cross_fitted(study), sampling, COSTS)
    return sampling.interval(sample.profit.statistic(sample.everyone(0)))


def average(study: cd.Study) -> dict[str, float]:
    found = treating_everyone(study)
    return {
        "covers": _holds(found, -CONTACT),
        "estimate": found["estimate"],
        "half_width": (found["conf_high"] - found["conf_low"]) / 2,
    }


def analysis(study: cd.Study) -> dict[str, float]:
    result = cd.analyze(study, COSTS, learner=cd.TLearner(), compare=[])
    verdict = result.verdict
    return {
        "everyone_covers": _holds(verdict.everyone, -CONTACT),
        "targeting_covers": _holds(verdict.profit, -CONTACT * verdict.share),
        "recommends_treating": verdict.recommendation in ("target", "treat_all"),
        "mean_ite": result.learner.predict(study.data)["ite"].mean(),
    }


def forest(study: cd.Study) -> dict[str, float]:
    fitted = cd.CausalForest(random_state=0, n_jobs=1).fit(study)
    return {
        "covers": _holds(fitted.average_effect().iloc[0], 0),
        "mean_ite": fitted.predict(study.data)["ite"].mean(),
    }


def run(check: Callable[[cd.Study], dict[str, float]], design: Any, runs: int) -> pd.Series:
    lines = []
    for seed in range(runs):
        frame, options = design(np.random.default_rng(seed))
        lines.append(check(cd.Study(frame, outcome="y", treatment="w", **options)))
    return pd.DataFrame(lines).mean()


def main() -> None:
    checks = {check.__name__: check for check in (average, analysis, forest)}
    designs = {design.__name__: design for design in DESIGNS + VARIANTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=checks)
    parser.add_argument("designs", nargs="*")
    parser.add_argument("--runs", type=int, default=500)
    options = parser.parse_intermixed_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    for name in options.designs or designs:
        found = run(checks[options.check], designs[name], options.runs)
        print(f"{name:26}", *(f"{key} {value:6.3f}" for key, value in found.items()), flush=True)


if __name__ == "__main__":
    main()
