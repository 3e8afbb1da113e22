"""After the analysis: the forecast's coverage, explanations, measurement, and scoring speed.

python -m benchmarks.campaign forecast --learner logit --runs 20
python -m benchmarks.campaign designs --learner logit --runs 40
python -m benchmarks.campaign measure --runs 500
python -m benchmarks.campaign explain     (needs shap)
python -m benchmarks.campaign speed
python -m benchmarks.campaign parts --rows 20000000
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.campaign_speed import LEARNERS, explain, parts, speed
from causaldecide.core.arrays import Floats
from causaldecide.datasets import Simulation
from causaldecide.decision.costs import Costs, compile_payoff, replace_costs
from causaldecide.decision.estimates import Estimates
from tests.cases import designs as known_designs

WORLDS = "smooth step constant interaction pocket wave retail confounded clustered rare"
WORLDS += " offers spend"


def true_profit(sim: Simulation, decisions: pd.DataFrame, costs: Costs) -> float:
    """The expected profit of a list for some of the simulation's rows."""
    truth = Estimates.read(sim.truth)
    ecp = compile_payoff(costs, truth.labels, sim.data).ecp(truth.means)
    treated = decisions[decisions.treat]
    arm = pd.Index(truth.labels).get_indexer(treated.arm) if truth.labels else 0
    return float(ecp[arm, treated.index].sum())


def files(rows: pd.DataFrame, ecp: pd.Series) -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """Kinds of file, and the options with which each is decided."""
    rank, everyone = rows.filter(regex=r"^x\d").rank(pct=True), {"action": "treat_all"}
    yield "whole", rows, {}
    yield "capacity", rows, {"capacity": len(rows) // 20}
    yield "other ranker", rows, {"ranker": "ite"}
    yield "top by ecp", rows[ecp > ecp.quantile(0.8)], {}
    yield "rejected, all", rows[ecp <= ecp.quantile(0.3)], everyone
    for name, options in (("", {}), (", all", everyone)):
        yield "tail" + name, rows[rank.x1 > 0.85], options
        yield "half" + name, rows[rank.x2 <= 0.5], options
        yield "middle" + name, rows[rank.x1.between(0.3, 0.7)], options
        yield "quadrant" + name, rows[(rank.x1 > 0.5) & (rank.x2 > 0.5)], options
        yield "corner" + name, rows[(rank.x1 > 0.6) & (rank.x2 < 0.6) & (rank.x3 > 0.4)], options


def forecasts(world: str, learner: str, rows: int, seed: int) -> Iterator[dict[str, Any]]:
    sim = cd.datasets.simulate(world, rows, random_state=seed)
    new = cd.datasets.simulate(world, 4000, random_state=10_000 + seed)
    analysis = cd.analyze(
        sim.study(), sim.costs, learner=LEARNERS[learner](), compare=[], random_state=seed
    )
    model, dearer = analysis.model, replace_costs(sim.costs, value=80, contact=2)
    cases = [
        *files(new.data, model.decide(new.data).ecp),
        ("new costs", new.data, {"costs": dearer}),
    ]
    for kind, frame, options in cases:
        decisions = model.decide(frame, **{"action": "target"} | options)
        if decisions.treat.any():
            forecast = decisions.attrs.get("profit", {})
            truth = true_profit(new, decisions, options.get("costs", sim.costs))
            yield {"world": world, "file": kind, "truth": truth} | forecast
    forecast, judged = model.decide(sim.data, "target").attrs["profit"], analysis.verdict.profit
    if forecast["std_error"]:
        against = {"truth": rows * judged["estimate"], "verdict_error": rows * judged["std_error"]}
        yield {"world": world, "file": "the verdict's"} | forecast | against


def designs(options: argparse.Namespace) -> None:
    """Forecasts for treating a segment, under awkward clusters and weights and with no effect."""
    costs, coverage = cd.CostBenefit.campaign(value=100, contact=4), {}
    for name in ("ten_stores", "two_large_stores", "skewed_stores", "skewed_weights"):
        covered = []
        for seed in range(options.seed, options.seed + options.runs):
            frame, design = getattr(known_designs, name)(np.random.default_rng(seed))
            study = cd.Study(frame, outcome="y", treatment="w", **design)
            model = cd.analyze(study, costs, learner=LEARNERS[options.learner](), compare=[]).model
            for rows, action in ((frame, "target"), (frame[frame.x1 > 1], "treat_all")):
                listed = model.decide(rows, action)
                if listed.treat.any() and (profit := listed.attrs.get("profit")):
                    truth = -4 * listed.treat.sum()
                    covered.append(profit["conf_low"] <= truth <= profit["conf_high"])
        coverage[name] = {"lists": len(covered), "covers": np.mean(covered)}
    print(pd.DataFrame(coverage).T.round(3))


def forecast(options: argparse.Namespace) -> None:
    """Coverage of the list's true profit, and errors in units of the forecast's standard error."""
    table = pd.DataFrame(
        line
        for k, world in enumerate(options.worlds.split())
        for seed in range(options.seed + k * options.runs, options.seed + (k + 1) * options.runs)
        for line in forecasts(world, options.learner, options.rows or 5000, seed)
    )
    print(f"No forecast for {table.estimate.isna().sum()} of {len(table)} lists.")
    table = table.dropna(subset="estimate")
    table["covers"] = table.truth.between(table.conf_low, table.conf_high)
    table["z"] = (table.estimate - table.truth) / table.std_error
    figures = {"lists": ("z", "size"), "covers": ("covers", "mean")}
    figures |= {"bias": ("z", "mean"), "spread": ("z", "std")}
    of_study = table.file == "the verdict's"
    for by in ("file", "world"):
        print(table[~of_study].groupby(by, sort=False).agg(**figures).round(2), end="\n\n")
    print(f"All lists: {table.covers[~of_study].mean():.3f}")
    widths = (table.std_error / table.verdict_error)[of_study]
    print(
        f"On the study's rows it is a median of {table.z[of_study].abs().median():.2f} standard "
        f"errors from the verdict's figure (at most {table.z[of_study].abs().max():.2f}), and "
        f"{widths.median():.2f} times as wide."
    )


def _rare(share: float, spread: float) -> Callable[[Floats, np.random.Generator], Floats]:
    def draw(mean: Floats, rng: np.random.Generator) -> Floats:
        baskets = rng.lognormal(-(spread**2) / 2, spread, len(mean))
        return (rng.random(len(mean)) < share * mean) * baskets / share

    return draw


def _events(mean: Floats, rng: np.random.Generator) -> Floats:
    return 1.0 * (rng.random(len(mean)) < mean)


# Rows, the share held out, the untreated mean, how an outcome is drawn, and the size of a unit.
CAMPAIGNS = {
    "visits": (5000, 0.1, 0.1, _events, 1),
    "small list": (400, 0.1, 0.2, _events, 1),
    "1% buy": (5000, 0.1, 0.01, _events, 1),
    "households": (4000, 0.1, 0.2, _events, 4),
    "30 shops": (3000, 0.4, 0.2, _events, 100),
    "40 unequal shops": (3000, 0.4, 0.2, _events, 75),
    "spend, 1% buy": (20_000, 0.1, 1.0, _rare(0.01, 1.0), 1),
    "spend, 1% buy, short list": (5000, 0.1, 1.0, _rare(0.01, 1.0), 1),
    "spend, 1% buy, longer tail": (20_000, 0.1, 1.0, _rare(0.01, 1.5), 1),
    "spend, 1% buy, half held": (5000, 0.5, 1.0, _rare(0.01, 1.5), 1),
    "spend, 20% buy": (5000, 0.1, 1.0, _rare(0.2, 1.0), 1),
}


def replay(name: str, seed: int) -> dict[str, float]:
    """One campaign, in which treating raises each row's mean by about a third."""
    (count, holdout, base, draw, size), rng = CAMPAIGNS[name], np.random.default_rng(seed)
    unit = np.arange(count) // size
    if "unequal" in name:
        shares = rng.lognormal(0, 1, count // size)
        unit = rng.choice(len(shares), count, p=shares / shares.sum())
    untreated = base * rng.uniform(0.4, 1.6, count)[unit]
    effect = untreated * rng.uniform(-0.1, 0.7, count)
    costs = cd.CostBenefit.campaign(value=1, contact=0.1 * base * min(size, 10), incentive=0.05)
    table = pd.DataFrame({"ite": effect, "mean_treated": untreated + effect, "unit": unit})
    decisions = cd.decide(table, costs, holdout=holdout, unit="unit" if size > 1 else None)
    results = pd.DataFrame({"y": draw(untreated + effect * decisions.treat.to_numpy(), rng)})
    measured, truth = cd.measure(decisions, results, costs, outcome="y"), decisions.ecp
    figures = {
        "profit": (measured.profit, truth[decisions.treat].sum()),
        "outcomes": (measured.extra_outcomes, effect[decisions.treat].sum()),
        "holdout_cost": (measured.holdout_cost, truth[decisions.holdout].sum()),
    }
    covers = {
        k: interval["conf_low"] <= true <= interval["conf_high"]
        for k, (interval, true) in figures.items()
    }
    width = measured.profit["conf_high"] - measured.profit["conf_low"]
    return covers | {"error": measured.profit["estimate"] - figures["profit"][1], "width": width}


def measure(options: argparse.Namespace) -> None:
    """Coverage in replayed campaigns. ``width`` is over that of an interval of 1.96 true errors."""
    means = {}
    for name in CAMPAIGNS:
        runs = pd.DataFrame(replay(name, options.seed + k) for k in range(options.runs))
        runs["width"] /= 3.92 * runs.error.std()
        means[name] = runs.assign(bias=runs.error / runs.error.std()).drop(columns="error").mean()
    print(pd.DataFrame(means).T.round(3))


def main() -> None:
    jobs = {job.__name__: job for job in (forecast, designs, measure, explain, speed, parts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--learner", choices=LEARNERS, default="forest")
    parser.add_argument("--worlds", default=WORLDS)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--holdout", type=float, default=0.0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    jobs[options.job](options)


if __name__ == "__main__":
    main()
