"""`Anchor` against known truth, and what it costs.

    python -m benchmarks.anchor worlds offers amounts rare wide speed
    python -m benchmarks.anchor acic chains --data FOLDER    # the folder with the ACIC 2016 files
    python -m benchmarks.anchor million

Each part takes a few minutes at most. Times are CPU seconds, after compilation.
"""

import argparse
import pickle
import resource
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks import acic, arm_worlds, worlds
from benchmarks.tables import markdown
from causaldecide.datasets import WORLDS, World
from causaldecide.decision.means import Means
from causaldecide.learners.anchor.fitting import fit_anchor
from causaldecide.learners.anchor.sampler import EFFORTS
from causaldecide.learners.anchor.training import Training

Results = Iterator[dict[str, Any]]


def estimate(study: cd.Study, new: pd.DataFrame, effort: str) -> Means:
    anchor = cd.Anchor(effort=effort, n_jobs=1, random_state=1).fit(study)
    return anchor.model_.predict(study.encoder.encode(new))


def study_of(data: pd.DataFrame, covariates: list[str], treatment: str) -> cd.Study:
    return cd.Study(data, outcome="y", treatment=treatment, control=0, covariates=covariates)


def two_arms(world: World, seed: int, effort: str) -> dict[str, float]:
    study = cd.datasets.simulate(world, 10_000, random_state=seed).study()
    new = cd.datasets.simulate(world, 5000, random_state=1000 + seed)
    estimates, truth = estimate(study, new.data, effort), new.truth
    table = pd.DataFrame({"ite": estimates.effect[0], "p11": estimates.treated[0]})
    believed, profit = (
        cd.decide(rows[["ite", "p11"]], new.costs)["ecp"] for rows in (table, truth)
    )
    return {
        "lost": 1 - profit[believed > 0].sum() / profit.clip(0).sum(),
        "coverage": np.mean((table["ite"] - truth["ite"]).abs() <= 1.96 * estimates.effect_se[0]),
        "p11 coverage": np.mean(
            (table["p11"] - truth["p11"]).abs() <= 1.96 * estimates.treated_se[0]
        ),
        "width": 3.92 * estimates.effect_se.mean(),
    }


def several_arms(world: arm_worlds.ArmWorld, seed: int, effort: str) -> dict[str, float]:
    old, new = (
        arm_worlds.simulate(world, 10_000, seed),
        arm_worlds.simulate(world, 5000, 1000 + seed),
    )
    estimates = estimate(study_of(old.data, old.covariates, "arm"), new.data, effort)
    return new.score(estimates.effect, estimates.effect_se)


def on_acic(folder: Path, number: int, outcome: str, effort: str) -> tuple[Means, dict[str, float]]:
    setting = acic.load(folder, number, outcome)
    estimates = estimate(study_of(setting.data, setting.covariates, "w"), setting.data, effort)
    return estimates, setting.score(estimates.effect[0], estimates.effect_se[0])


def binary_worlds(options: argparse.Namespace) -> Results:
    built_in = {name: world for name, world in WORLDS.items() if isinstance(world, World)}
    for (name, world), seed in product((built_in | worlds.PUBLISHED).items(), options.seeds):
        yield {"set": _set(name, worlds), "case": name} | two_arms(world, seed, options.effort)


def rare(options: argparse.Namespace) -> Results:
    """Its loss varies much between studies, so it gets twelve."""
    for seed in range(1, 13):
        yield {"set": "rare", "case": seed} | two_arms(WORLDS["rare"], seed, options.effort)


def offers(options: argparse.Namespace, which: dict[str, Any] = arm_worlds.OFFERS) -> Results:
    for (name, world), seed in product(which.items(), options.seeds):
        figures = several_arms(world, seed, options.effort)
        yield {"set": _set(name, arm_worlds), "case": name} | figures


def acic_settings(options: argparse.Namespace) -> Results:
    for outcome, number in product(("event", "y"), acic.TUNING + acic.HELD_OUT):
        _, figures = on_acic(options.data, number, outcome, options.effort)
        yield {"set": f"{outcome}, {_set(number, acic)}", "case": number} | figures


def chains(options: argparse.Namespace) -> Results:
    """How far shorter chains are from long ones, in the long ones' standard errors."""
    for number in acic.TUNING[::2]:
        fits = {effort: on_acic(options.data, number, "event", effort) for effort in EFFORTS}
        long = fits["long"][0]
        for effort, (estimates, scores) in fits.items():
            gap = np.sqrt(
                np.mean((estimates.effect - long.effect) ** 2) / np.mean(long.effect_se**2)
            )
            yield {"set": effort, "case": number} | scores | {"distance from long": gap}


def wide(options: argparse.Namespace) -> Results:
    """One step of 0.3 at 3,000 rows, among numbers and categories of 100 levels that are noise."""

    def means(x: Any) -> Any:
        base = 0.3 + 0.1 * np.tanh(x[1])
        return np.array([base, base - 0.05 + 0.3 * (x[0] > 0.2)])

    world = arm_worlds.ArmWorld(means, (0.08,))
    for (numbers, categories), seed in product([(300, 0), (1000, 0), (20, 5)], range(1, 5)):
        rng, names = np.random.default_rng(seed), [f"c{k}" for k in range(categories)]
        old, new = (arm_worlds.simulate(world, 3000, draw, numbers) for draw in (seed, 1000 + seed))
        for sample, name in product((old, new), names):
            sample.data[name] = [f"level {k}" for k in rng.integers(100, size=3000)]
        estimates = estimate(
            study_of(old.data, old.covariates + names, "arm"), new.data, options.effort
        )
        case = f"{numbers} numbers, {categories} categories"
        yield {"set": "wide", "case": case} | new.score(estimates.effect, estimates.effect_se)


def timed(rows: int, columns: int, arms: int, effort: str) -> dict[str, Any]:
    """The model alone, without the propensity's."""
    offered = arm_worlds.OFFERS["segments"]
    world = arm_worlds.ArmWorld(lambda x: offered.means(x)[:arms], offered.costs[: arms - 1])
    sample = arm_worlds.simulate(world, rows, 1, columns)
    study = study_of(sample.data, sample.covariates, "arm")
    x, times = study.x[:50_000], [time.process_time()]
    model = fit_anchor(Training.of(study, np.full((arms, rows), 1 / arms)), 1, EFFORTS[effort])
    times.append(time.process_time())
    estimates = model.predict(x)
    times.append(time.process_time())
    for row in x[:200]:
        model.predict(row[None])
    fit, many, one = np.diff([*times, time.process_time()])
    scores = arm_worlds.Sample(sample.data, [], sample.means[:, : len(x)], sample.costs).score(
        estimates.effect, estimates.effect_se
    )
    return {
        "set": effort,
        "case": f"{rows:,} x {columns:,}, {arms} arms",
        "fit, s": fit,
        "microseconds a row": 1e6 * many / len(x),
        "one row, ms": 1000 * one / 200,
        "KB": len(pickle.dumps(model)) / 1000,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    } | {name: scores[name] for name in ("lost", "coverage")}


def speed(options: argparse.Namespace) -> Results:
    timed(500, 20, 2, "light")
    for size, effort in product(
        [(20_000, 12, 2), (10_000, 12, 4), (3000, 1000, 2)], ("light", "full")
    ):
        yield timed(*size, effort)


def _set(case: Any, module: Any) -> str:
    return "held out" if case in module.HELD_OUT else "tuning"


PARTS = {
    "worlds": binary_worlds,
    "rare": rare,
    "offers": offers,
    "amounts": lambda options: offers(options, arm_worlds.AMOUNTS),
    "acic": acic_settings,
    "chains": chains,
    "wide": wide,
    "speed": speed,
    "million": lambda options: [timed(1_000_000, 12, 4, options.effort)],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=list(PARTS))
    parser.add_argument("--data", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--effort", choices=list(EFFORTS), default="full")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    for name in options.parts:
        cases = pd.DataFrame(PARTS[name](options)).groupby(["set", "case"], sort=False).mean()
        means = cases.groupby("set", sort=False).mean()
        means.loc["all"] = cases.mean()
        print(f"## {name}", markdown(cases), markdown(means), "", sep="\n\n", flush=True)


if __name__ == "__main__":
    main()
