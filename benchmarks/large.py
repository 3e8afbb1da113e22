"""The whole analysis of a large study: its time beside boosting, its files, and its coverage.

python -m benchmarks.large speed [--rows N] [--worlds W ...]
python -m benchmarks.large coverage --rows N --runs R [--worlds W ...]
python -m benchmarks.large files | trials | dask | interfaces [--rows N]

No default was tuned on `FRESH`.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

import causaldecide as cd
from benchmarks import real_data, worlds
from benchmarks.problems import score
from benchmarks.tables import markdown

WORLDS = cd.datasets.WORLDS | worlds.PUBLISHED | worlds.DEEP
WORLDS |= {f"random {seed}": worlds.random_world(seed) for seed in (101, 102)}
FRESH = [
    "dense", "bank", "softplus", "hinges", "corner", "targeted", "majority", "weakest link",
    "either rule", "random 101", "random 102",
]  # fmt: skip
# Of new rows, on which a model is judged against the truth.
_NEW_ROWS = 100_000


def timed[T](job: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def analysed(study: Callable[[], cd.Study], costs: Any, seed: int = 0) -> cd.Analysis:
    analysis = cd.analyze(study(), costs, random_state=seed)
    str(analysis.verdict)
    return analysis


def boosted(sim: Any) -> list[HistGradientBoostingClassifier]:
    """What a user would write: a T-learner with five folds and a final fit, which it returns."""
    x, y, arm = (sim.data[names].to_numpy() for names in (sim.covariates, "outcome", "treated"))
    fold = np.arange(len(y)) % 5
    for k in range(6):
        models = [HistGradientBoostingClassifier(random_state=0) for _ in range(2)]
        for a, model in enumerate(models):
            training = (fold != k) & (arm == a)
            model.fit(x[training], y[training]).predict_proba(x[fold == k] if k < 5 else x)
    return models


def _judged(analysis: cd.Analysis, new: Any) -> dict[str, float]:
    table = analysis.predict(new.data)
    return score({name: table[name].to_numpy() for name in table}, new)


def speed(options: argparse.Namespace) -> pd.DataFrame:
    lines = {}
    for name in options.worlds:
        sim = cd.datasets.simulate(WORLDS[name], options.rows, random_state=7)
        new = cd.datasets.simulate(WORLDS[name], _NEW_ROWS, random_state=8)
        analysis, seconds = timed(lambda: analysed(sim.study, sim.costs))  # noqa: B023
        models, peer_seconds = timed(lambda: boosted(sim))  # noqa: B023
        p10, p11 = (m.predict_proba(new.data[sim.covariates].to_numpy())[:, 1] for m in models)
        lines[name] = {
            "seconds": seconds,
            "boosting's": peer_seconds,
            "ratio": seconds / peer_seconds,
            "profit lost (%)": 100 * _judged(analysis, new)["lost"],
            "boosting's (%)": 100 * score({"ite": p11 - p10, "p11": p11}, new)["lost"],
        }
    return pd.DataFrame(lines).T.rename_axis("world")


def _one_study(name: str, rows: int, seed: int) -> dict[str, Any]:
    """Whether the verdict's intervals hold what the final model's list truly earns."""
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    sim = cd.datasets.simulate(WORLDS[name], rows, random_state=seed)
    # The truth needs no outcomes, so it has little noise: it is taken over the study's own size.
    new = cd.datasets.simulate(WORLDS[name], max(rows, 400_000), random_state=10**6 + seed)
    analysis = analysed(sim.study, sim.costs, seed)
    table, verdict = analysis.predict(new.data), analysis.verdict
    true_ecp = sim.costs.ecp(new.truth["ite"], new.truth["p11"])
    profit = np.mean(true_ecp * (sim.costs.ecp(table["ite"], table["p11"]) > 0))
    truths = {"profit": profit, "advantage": profit - true_ecp.mean()}
    per_row = score({name: table[name].to_numpy() for name in table}, new)
    line = {"world": name} | {k: per_row[k] for k in ("coverage", "p11 coverage", "width", "lost")}
    for figure, true in truths.items():
        interval = getattr(verdict, figure)
        line[figure] = float(interval["conf_low"] - 1e-9 <= true <= interval["conf_high"] + 1e-9)
    return line


def coverage(options: argparse.Namespace) -> pd.DataFrame:
    """The runs take the worlds in turn."""
    jobs = [
        joblib.delayed(_one_study)(name, options.rows, seed)
        for seed, name in zip(range(100, 100 + options.runs), cycle(options.worlds), strict=False)
    ]
    runs = pd.DataFrame(joblib.Parallel(-1)(jobs))
    by_world = pd.concat([runs, runs.assign(world="all")]).groupby("world", sort=False)
    return by_world.mean().assign(runs=by_world.size())


def _with_files(study: Callable[[], cd.Study], costs: Any, folder: Path) -> dict[str, float]:
    cpu = time.process_time()
    analysis, seconds = timed(lambda: analysed(study, costs))
    line = {"analyze": seconds, "its CPU": time.process_time() - cpu}
    line["save"] = timed(lambda: analysis.save(folder / "saved.cdz"))[1]
    # A report must not gain by what saving has worked out.
    del vars(analysis)["effects"], vars(analysis.evaluation)["_summary"]
    line["report"] = timed(lambda: analysis.report(folder / "report.html"))[1]
    line["load"] = timed(lambda: cd.load(folder / "saved.cdz"))[1]
    analysis.study.data.to_parquet(folder / "study.parquet")
    for heading, name in (("saved MB", "saved.cdz"), ("Parquet MB", "study.parquet")):
        line[heading] = (folder / name).stat().st_size / 1e6
    return line


def files(options: argparse.Namespace) -> pd.DataFrame:
    sim = cd.datasets.simulate(WORLDS[options.worlds[0]], options.rows)
    return pd.DataFrame({options.worlds[0]: _with_files(sim.study, sim.costs, options.folder)}).T


def trials(options: argparse.Namespace) -> pd.DataFrame:
    """With all their arms."""
    lines = {}
    for name, load, changes, costs in (
        ("Hillstrom", real_data.hillstrom, {"outcome": "spend"}, {"value": 0.3, "contact": 0.1}),
        ("GGL 2008", real_data.ggl2008, {}, {"value": 100, "contact": 7}),
    ):
        settings = load()[0].settings() | changes | {"treated": None, "outcome_type": None}
        frame = pd.read_csv(real_data.DATA / f"{name.lower().replace(' ', '')}.csv.gz")
        lines[name] = _with_files(
            lambda: cd.Study(frame, **settings),  # noqa: B023
            cd.CostBenefit.campaign(**costs),
            options.folder,
        )
    return pd.DataFrame(lines).T


def dask(options: argparse.Namespace) -> pd.DataFrame:
    from distributed import Client

    sim = cd.datasets.simulate(WORLDS[options.worlds[0]], options.rows)
    runs = {"here": timed(lambda: analysed(sim.study, sim.costs))}
    with Client(n_workers=2, threads_per_worker=1), joblib.parallel_config("dask"):
        runs["Dask"] = timed(lambda: analysed(sim.study, sim.costs))
    return pd.DataFrame({k: a.verdict.profit | {"seconds": t} for k, (a, t) in runs.items()}).T


_R = """
library(causaldecide)
frame <- as.data.frame(readRDS(commandArgs(TRUE)))
study <- study(frame, outcome = "outcome", treatment = "treated", covariates = paste0("x", 1:12))
print(analyze(study, campaign(value = 100, contact = 5)))
"""


def interfaces(options: argparse.Namespace) -> pd.DataFrame:
    """Each in a process of its own, from its start and from a file, to the printed verdict."""
    sim = cd.datasets.simulate(WORLDS[options.worlds[0]], options.rows)
    file, rds = options.folder / "study.parquet", options.folder / "study.rds"
    sim.data.to_parquet(file)
    commands = {
        "command line": [
            sys.executable, "-m", "causaldecide", "analyze", file, "--outcome", "outcome",
            "--treatment", "treated", "--covariates", ",".join(sim.covariates), "--value", "100",
            "--contact", "5",
        ]
    }  # fmt: skip
    if options.rows <= 1_000_000:
        sim.data.to_csv(csv := file.with_suffix(".csv"), index=False)
        convert = (
            "files <- commandArgs(TRUE); saveRDS(read.csv(files[1]), files[2], compress = FALSE)"
        )
        subprocess.run(["Rscript", "-e", convert, csv, rds], check=True)
        commands["R"] = ["Rscript", "-e", _R, rds]
    del sim
    lines = {}
    for name, command in commands.items():
        measured = [shutil.which("time") or "time", "-f", "%e %M", *map(str, command)]
        done = subprocess.run(measured, check=True, capture_output=True, text=True)
        seconds, kilobytes = map(float, done.stderr.split()[-2:])
        lines[name] = {"seconds": seconds, "peak GB": kilobytes * 1024 / 1e9}
    return pd.DataFrame(lines).T


def main() -> None:
    jobs = {job.__name__: job for job in (speed, coverage, files, trials, dask, interfaces)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--worlds", nargs="+", default=FRESH, choices=WORLDS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        # Starts R, and loads the compiled loops and the plotting library.
        small = cd.datasets.simulate("step", 30_000)
        analysed(small.study, small.costs).report(options.folder / "report.html")
        print(markdown(jobs[options.job](options)))


if __name__ == "__main__":
    main()
