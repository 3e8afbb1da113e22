"""The verdict against known truth: what its action loses, and whether its figures hold.

    python -m benchmarks.verdict run --shard 1/2 & python -m benchmarks.verdict run --shard 2/2
    python -m benchmarks.verdict table

A round is 40 studies of 2,000 rows and 10 of 20,000, half with two arms and half with four. Each
study adds a line to a file in ``benchmarks/output/verdict/``, so a run can be stopped and taken up
again. Delete that folder when the code changes. Studies numbered below 1,000 set the constants.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.tables import OUTPUT, markdown
from benchmarks.verdict_worlds import Trial, study_of
from causaldecide.core.arrays import Floats
from causaldecide.core.words import Interval
from causaldecide.datasets import Simulation
from causaldecide.decision.costs import compile_payoff
from causaldecide.decision.estimates import Estimates

LEARNERS = {
    "default": partial(cd.CausalForest, n_jobs=1),
    "anchor": partial(cd.Anchor, n_jobs=1),
    "logit": cd.TLearner,
}
FIRST, POPULATION = 1000, 10_000
# For each number of arms: the rows of a study, and how many such studies a round has.
PER_ROUND = {2000: 20, 20_000: 5}


def trials(rounds: int) -> Iterator[Trial]:
    for k, (rows, count), arms in product(range(rounds), PER_ROUND.items(), (2, 4)):
        yield from (Trial(rows, arms, FIRST + k * count + j) for j in range(count))


def true_profits(new: Simulation, estimates: pd.DataFrame) -> tuple[Floats, float]:
    """Of targeting, each arm for all and nobody, in the order of `Verdict.choices`; and the
    oracle's."""
    truth, predicted = map(Estimates.read, (new.truth, estimates))
    payoff = compile_payoff(new.costs, truth.labels)
    gain, score = (np.pad(payoff.ecp(of.means), ((1, 0), (0, 0))) for of in (truth, predicted))
    targeted = np.take_along_axis(gain, score.argmax(axis=0)[None], axis=0).mean()
    return np.r_[targeted, gain[1:].mean(axis=1), 0.0], float(gain.max(axis=0).mean())


def judged(trial: Trial, learner: str) -> dict[str, object]:
    started, simulation, new = time.process_time(), trial.simulate(), trial.simulate(POPULATION)
    analysis = cd.analyze(
        study_of(simulation), simulation.costs, learner=LEARNERS[learner](), compare=[]
    )
    verdict, (profits, oracle) = analysis.verdict, true_profits(new, analysis.predict(new.data))
    taken, rounding = profits[verdict.place], 1e-9

    def covers(interval: Interval, truth: float) -> bool:
        return bool(interval["conf_low"] - rounding <= truth <= interval["conf_high"] + rounding)

    return asdict(trial) | {
        "kind": trial.kind,
        "world": trial.name,
        "targets": verdict.action == "target",
        "stated chance": verdict.chance_best,
        "was best": bool(taken >= profits.max() - 1e-3 * oracle - rounding),
        # Worlds differ in their units of profit, so losses are added up in those of the noise.
        "action loses": (oracle - taken) / analysis.evaluation.sample.profit_sd,
        "targeting loses": (oracle - profits[0]) / analysis.evaluation.sample.profit_sd,
        "covers: action": covers(verdict.action_profit, taken),
        "covers: targeting": covers(verdict.profit, profits[0]),
        "covers: advantage": covers(verdict.advantage, profits[0] - profits[1:-1].max()),
        "seconds": time.process_time() - started,
    }


def finished(folder: Path) -> pd.DataFrame:
    lines = [line for path in folder.glob("*.jsonl") for line in path.read_text().splitlines()]
    return pd.DataFrame(map(json.loads, lines))


def run(folder: Path, learner: str, rounds: int, shard: str) -> None:
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    part, parts = map(int, shard.split("/"))
    done = {Trial(s["rows"], s["arms"], s["number"]) for s in finished(folder).to_dict("records")}
    for trial in list(trials(rounds))[part - 1 :: parts]:
        if trial not in done:
            line = json.dumps(judged(trial, learner))
            with (folder / f"{part}.jsonl").open("a") as file:
                print(line, file=file)


def summarised(studies: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    groups = studies.groupby(by)
    means = groups.mean(numeric_only=True)
    table = means.filter(regex="targets|chance|best|covers")
    table.insert(0, "studies", groups.size())
    table.insert(4, "loss over targeting's", means["action loses"] / means["targeting loses"])
    return table


def report(studies: pd.DataFrame) -> str:
    studies = studies.sort_values(["stated chance", "rows", "arms", "number"])
    studies["fifth"] = pd.qcut(np.arange(len(studies)), 5, labels=False) + 1
    studies["band"] = pd.cut(studies["stated chance"], np.arange(6) / 5, include_lowest=True)
    studies["band"] = studies["band"].astype(str)
    tables = {
        "By kind of world": summarised(studies, ["kind"]),
        "By kind, rows and arms": summarised(studies, ["kind", "rows", "arms"]),
        "By fifth of the studies, in order of the stated chance": summarised(studies, ["fifth"]),
        "By fifth of the stated chance's range": summarised(studies, ["band"]),
    }
    parts = [f"## {title}\n\n{markdown(table, '{:.2f}')}" for title, table in tables.items()]
    return "\n\n".join([*parts, f"CPU time: {studies['seconds'].sum() / 60:.0f} minutes"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["run", "table"])
    parser.add_argument("--learner", choices=list(LEARNERS), default="default")
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--shard", default="1/1", help="this process's part, and how many")
    parser.add_argument("--folder", type=Path, default=OUTPUT / "verdict")
    options = parser.parse_args()
    folder = options.folder / options.learner
    folder.mkdir(parents=True, exist_ok=True)
    if options.job == "run":
        run(folder, options.learner, options.rounds, options.shard)
    else:
        print(report(finished(folder)))


if __name__ == "__main__":
    main()
