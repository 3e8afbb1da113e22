"""The verdict against known truth: what its action loses, and whether its figures hold.

    python -m benchmarks.verdict run --learner logit --rows 2000 --rounds 40
    python -m benchmarks.verdict run --learner forest --rows 20000 --rounds 4
    python -m benchmarks.verdict run --arms --rows 10000 --rounds 50
    python -m benchmarks.verdict table

A round is one study in each uniform world, in four of the named worlds and in five random ones.
Fits are kept in ``benchmarks/output/``, so a study can be stopped and taken up again. The priors
were chosen on rounds below 200.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import OUTPUT, markdown
from benchmarks.verdict_worlds import (
    ARMS_AND_AMOUNTS,
    NAMES,
    UNIFORM,
    VARIED,
    true_profits,
    world_of,
)

LEARNERS = {"logit": cd.TLearner, "forest": cd.CausalForest}
POPULATION = 30_000
# Sequential folds, whose width is the yardstick, are fitted in every so many rounds.
SEQUENTIAL_EVERY = 4


def studies(first: int, rounds: int, arms: bool) -> Iterator[tuple[str, int, bool]]:
    """Each one's world and seed, and whether to fit sequential folds too."""
    named = list(VARIED)
    for k in range(first, first + rounds):
        found = [(name, k) for name in UNIFORM]
        found += [(named[(4 * k + j) % len(named)], k) for j in range(4)]
        found += [("random", 1000 + 5 * k + j) for j in range(5)]
        found = [(name, k) for name in ARMS_AND_AMOUNTS] if arms else found
        yield from ((*own, k % SEQUENTIAL_EVERY == 0) for own in found)


def simulated(name: str, rows: int, seed: int) -> tuple[Any, cd.Study]:
    own_seed = 10_000 * seed + 100 * NAMES.index(name) + rows % 97
    sim = cd.datasets.simulate(world_of(name, seed), rows, random_state=own_seed)
    randomized = name in ARMS_AND_AMOUNTS or np.ptp(sim.truth["propensity"]) == 0
    return sim, sim.study(propensity="randomized" if randomized else None)


def fit(path: Path, learner: str, name: str, rows: int, seed: int, sequential: bool) -> None:
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    sim, study = simulated(name, rows, seed)
    analysis = cd.analyze(study, sim.costs, learner=LEARNERS[learner](), compare=[])
    new = simulated(name, POPULATION, seed)[0]
    true = true_profits(new, analysis.predict(new.data))
    kept = {"study": (name, rows, seed), "learner": learner, "true": true}
    kept |= {"held_out": analysis.held_out, "scores": analysis.evaluation.scores}
    if sequential:
        earlier = cd.cross_predict(LEARNERS[learner](), study)
        result = cd.evaluate(study, earlier, sim.costs, scores=kept["scores"])
        kept["sequential"] = result.verdict().profit
    joblib.dump(kept, path)


def judged(path: Path) -> dict[str, Any]:
    kept = joblib.load(path)
    (name, rows, _), true = kept["study"], kept["true"]
    sim, study = simulated(*kept["study"])
    verdict = cd.evaluate(study, kept["held_out"], sim.costs, scores=kept["scores"]).verdict()
    profit, choices = verdict.profit, verdict.choices
    earned = np.r_[true["target"], true["treat_all"], 0.0]
    chosen = (choices["action"] == verdict.action) & choices["arm"].isin([verdict.arm])
    best, taken = earned.max(), earned[chosen].item()
    earlier = kept.get("sequential", dict.fromkeys(profit, np.nan))
    # The error in the profit of treating everyone has mean 0, and takes noise out of the bias.
    luck = (choices["estimate"] - earned).iloc[1:-1].mean() / 2
    return {
        "learner": kept["learner"],
        "rows": rows,
        "world": name,
        "worlds": _kind(name),
        "oracle": true["oracle"],
        "action loses": true["oracle"] - taken,
        "targeting loses": true["oracle"] - true["target"],
        "covered": profit["conf_low"] - 1e-9 <= true["target"] <= profit["conf_high"] + 1e-9,
        "bias": profit["estimate"] - true["target"] - luck,
        "width": (profit["conf_high"] - profit["conf_low"]) + 0 * earlier["estimate"],
        "sequential width": earlier["conf_high"] - earlier["conf_low"],
        "chance_best": verdict.chance_best,
        "was best": taken >= best - 1e-3 * true["oracle"] - 1e-9,
        "expected_loss": verdict.expected_loss,
        "true loss": best - taken,
        "undecided": verdict.recommendation == "undecided",
    }


def _kind(name: str) -> str:
    if name in UNIFORM:
        return "uniform, near break-even" if name == "just above" else "uniform, clear"
    return name if name in ("random", *ARMS_AND_AMOUNTS) else "named"


def summarised(found: pd.DataFrame, *by: str) -> pd.DataFrame:
    groups = found.groupby(["learner", "rows", *by])
    table = groups.mean(numeric_only=True)
    table.insert(0, "studies", groups.size())
    table["bias error"] = groups["bias"].sem()
    table["width"] /= table.pop("sequential width")
    table["loss ratio"] = table["action loses"] / table["targeting loses"]
    return table.round(3)


def report(folder: Path) -> str:
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    found = pd.DataFrame(map(judged, sorted(folder.glob("*.fit"))))
    random = found[found["worlds"] == "random"]
    bands = pd.cut(random["chance_best"], [0, 0.6, 0.9, 1]).rename("band")
    calibration = random.groupby(["learner", bands], observed=True)[["chance_best", "was best"]]
    tables = {
        "All worlds of two arms and a binary outcome": summarised(
            found[~found["world"].isin(ARMS_AND_AMOUNTS)]
        ),
        "By kind of world": summarised(found, "worlds"),
        "Calibration in random worlds": calibration.mean().assign(studies=calibration.size()),
        "By world": summarised(found, "world"),
    }
    return "\n\n".join(f"## {k}\n\n{markdown(own)}" for k, own in tables.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["run", "table"])
    parser.add_argument("--learner", choices=list(LEARNERS), default="logit")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--first", type=int, default=200)
    parser.add_argument("--arms", action="store_true", help="worlds of several arms and amounts")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--folder", type=Path, default=OUTPUT / "verdict")
    options = parser.parse_args()
    folder, learner, rows = options.folder, options.learner, options.rows
    folder.mkdir(parents=True, exist_ok=True)
    if options.action == "table":
        (folder / "tables.md").write_text(text := report(folder))
        return print(text)
    joblib.Parallel(options.jobs)(
        joblib.delayed(fit)(path, learner, name, rows, seed, sequential)
        for name, seed, sequential in studies(options.first, options.rounds, options.arms)
        if not (path := folder / f"{learner}-{rows}-{name}-{seed}.fit").exists()
    )


if __name__ == "__main__":
    main()
