"""Coverage of `evaluate`'s intervals with several arms, and with rare, long-tailed spend.

    python -m benchmarks.arm_coverage RUNS [WORLD ...]

The estimates come from a fixed, imperfect model. Its true profits are summed over a large
population. `benchmarks.verdict` does the same for learners that are refitted in every run.
"""

import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import markdown

ROWS = {
    "offers": 3000,
    "equal_offers": 3000,
    "chosen_offers": 3000,
    "spend": 10_000,
    "offers_spend": 15_000,
}
POPULATION = 400_000
# Budgets, as parts of what the unlimited list spends.
PARTS = np.array([0.1, 0.25, 0.5, 0.75, 1.5])


def imperfect(sim: Any) -> pd.DataFrame:
    """The true effects, each arm's scaled by a covariate of its own."""
    truth, x = sim.truth, sim.data[sim.covariates].to_numpy()
    arms = len(truth) // len(x)
    error = truth["ite"].abs().mean() * 0.5 * np.tanh(x[:, -arms:]).ravel()
    treated = "p11" if "p11" in truth else "mean_treated"
    return truth.assign(**{"ite": truth["ite"] + error, treated: truth[treated] + error})


def true_values(world: str) -> tuple[dict[str, Any], np.ndarray]:
    sim = cd.datasets.simulate(world, POPULATION, n_covariates=5, random_state=10**6)
    labels, table = sim.study().labels[1:], imperfect(sim)
    costs = sim.costs if len(labels) > 1 else {labels[0]: sim.costs}
    value, contact = next(iter(costs.values())).b11, np.array([costs[k].c01 for k in labels])
    true, guess = (
        value * t["ite"].to_numpy().reshape(POPULATION, -1) - contact for t in (sim.truth, table)
    )
    rows = np.arange(POPULATION)

    def policy(price: float = 0, allowed: Any = True) -> np.ndarray:
        net = np.where(allowed, guess - price * contact, -np.inf)
        return (net == net.max(axis=1, keepdims=True)) & (net > 0)

    def profit(given: np.ndarray) -> float:
        return float((given * true).sum() / POPULATION)

    def within(budget: float) -> float:
        low, high = 0.0, 1e3
        for _ in range(35):
            middle = (low + high) / 2
            low, high = (
                (middle, high) if policy(middle).mean(axis=0) @ contact > budget else (low, middle)
            )
        return profit(policy(high))

    best, arms = policy(), np.arange(len(labels))
    spends = PARTS * (best.mean(axis=0) @ contact)
    curve = np.cumsum(true[rows, guess.argmax(axis=1)][np.argsort(-guess.max(axis=1))]) / POPULATION
    truths = {
        "policy_profit": profit(best),
        "ap": curve.mean(),
        "mp": max(curve.max(), 0),
        "spend curve": np.array([within(budget) for budget in spends]),
        "treat_all": profit(best) - true.mean(axis=0).max(),
    }
    truths |= {"budget": truths["spend curve"][1], "band": truths["spend curve"]}
    if len(labels) > 1:
        truths["one_arm"] = profit(best) - max(profit(policy(0, arms == a)) for a in arms)
        truths["random"] = profit(best) - best.mean(axis=0) @ true.mean(axis=0)
        truths["adds"] = np.array([profit(best) - profit(policy(0, arms != a)) for a in arms])
    return truths, spends


def one_run(world: str, seed: int, truth: dict[str, Any], spends: np.ndarray) -> dict[str, float]:
    sim = cd.datasets.simulate(world, ROWS[world], n_covariates=5, random_state=seed)
    study = sim.study(propensity=None if world == "chosen_offers" else "randomized")
    result = cd.evaluate(study, imperfect(sim), sim.costs, rankers="ecp")
    summary, compared = result.summary().set_index("metric"), result.compare().set_index("second")
    curve = result.spend_curve(spends)
    intervals = {
        name: table.loc[name]
        for table in (summary, compared)
        for name in table.index
        if name in truth
    }
    intervals |= {"spend curve": curve, "budget": result.policy(budget_per_row=spends[1]).iloc[1]}
    if "adds" in truth:
        intervals["adds"] = result.arms().query("metric == 'adds'")
    hits = {
        k: np.mean((v["conf_low"] <= truth[k]) & (truth[k] <= v["conf_high"]))
        for k, v in intervals.items()
    }
    return hits | {
        "band": ((curve["band_low"] <= truth["band"]) & (truth["band"] <= curve["band_high"])).all()
    }


def main(runs: int, worlds: list[str]) -> None:
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    covered = {}
    for world in worlds or ROWS:
        known = true_values(world)
        covered[world] = (
            100 * pd.DataFrame(one_run(world, seed, *known) for seed in range(runs)).mean()
        )
        print(world, covered[world].round(1).to_dict(), file=sys.stderr, flush=True)
    print(markdown(pd.DataFrame(covered).rename_axis("% covered"), "{:.1f}"))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
