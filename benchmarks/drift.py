"""The drift check from both sides: broken files that it lets by, and sound ones that it stops.

python -m benchmarks.drift --seed 100

Covariates are simulated or real. Outcomes are simulated, so that each list's profit is known. A
population is split in two: a model is fitted to one half, and files are drawn from the other.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import causaldecide as cd
from benchmarks.real_data import DATA
from causaldecide.learners.base import Learner

COSTS = cd.CostBenefit.campaign(value=1, contact=1)
TODAY = pd.Timestamp("2024-03-01")
File = tuple[str, pd.DataFrame]


def shop(rng: np.random.Generator, n: int = 12_000) -> pd.DataFrame:
    region = rng.choice(["north", "south", "east", "west"], n, p=[0.4, 0.3, 0.2, 0.1])
    return pd.DataFrame(
        {
            "recency": rng.integers(0, 366, n),
            "idle": rng.exponential(60, n).round(),
            "spend": rng.lognormal(4 + 0.8 * (region == "west"), 1).round(2),
            "age": rng.normal(45, 13, n).clip(18, 90).round(),
            "points": rng.exponential(50, n) * (rng.random(n) < 0.4),
            "visits": rng.poisson(4, n),
            "score": rng.gamma(2, 12, n),
            "region": region,
        }
    )


def dated(rng: np.random.Generator, n: int = 12_000) -> pd.DataFrame:
    def before(days: np.ndarray) -> pd.DatetimeIndex:
        return TODAY - pd.to_timedelta(days.round(), "D")

    joined = before(rng.uniform(0, 730, n))
    return pd.DataFrame(
        {
            "last_order": before(rng.exponential(90, n)),
            "last_visit": before(rng.uniform(0, 365, n)).strftime("%Y-%m-%d"),
            "joined": (joined - pd.Timestamp(0)).days,
            "spend": rng.lognormal(4, 1, n).round(2),
            "region": rng.choice(["north", "south", "west"], n),
        }
    )


def public(name: str, columns: str | None) -> Callable[[np.random.Generator], pd.DataFrame]:
    def read(rng: np.random.Generator) -> pd.DataFrame:
        frame = pd.read_csv(DATA / f"{name}.csv.gz", usecols=columns and columns.split())
        return frame.sample(min(len(frame), 12_000), random_state=rng, ignore_index=True)

    return read


# Each with the columns that drive the effect in turn, and a second that always has a part in it.
POPULATIONS = {
    "shop": (shop, "recency idle spend points score", "age"),
    "dates": (dated, "last_order last_visit joined", "spend"),
    "Hillstrom": (
        public("hillstrom", "recency history mens womens zip_code newbie channel"),
        "recency history",
        "mens",
    ),
    "ACTG175": (
        public("actg175", "age wtkg hemo homo drugs karnof preanti race gender str2 cd40 cd80"),
        "cd40 preanti wtkg",
        "age",
    ),
    "JTPA": (
        public("jtpa", "site age prevearn sex black married hsorged afdc"),
        "age prevearn",
        "sex",
    ),
    "ACIC": (public("acic2016_covariates", None), "x_1 x_6 x_27", "x_43"),
}


def as_numbers(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values):
        return values.astype(float)
    return (pd.to_datetime(values) - pd.Timestamp(0)).dt.days.astype(float)


def fitted(
    name: str, key: str, seed: int, learner: Learner
) -> tuple[cd.Model, pd.DataFrame, pd.Series]:
    """A model, the other half of its population, and those rows' true profit."""
    (draw, _, second), rng = POPULATIONS[name], np.random.default_rng(seed)
    frame = draw(rng)
    first, other = (as_numbers(frame[column]) for column in (key, second))
    z = [((x - x.mean()) / x.std()).clip(-3, 3) for x in (first, other)]
    ecp = rng.choice([-1, 1]) * z[0] + rng.choice([0, 0.15, 0.5]) * z[1] - 0.4
    w, half = rng.integers(2, size=len(frame)), len(frame) // 2
    trial = frame.assign(w=w, y=w * (1 + ecp) + rng.normal(size=len(frame)))[:half]
    study = cd.Study(trial, outcome="y", treatment="w", covariates=list(frame), propensity=0.5)
    return cd.analyze(study, COSTS, learner=learner, compare=[]).model, frame[half:], ecp[half:]


def sound_files(rows: pd.DataFrame, ecp: pd.Series, rng: np.random.Generator) -> Iterator[File]:
    for size in (10, 30, 100, 300, 1000) * 3:
        yield "random rows", rows.sample(min(size, len(rows)), random_state=rng)
    yield "random rows", rows
    for part in (ecp > ecp.quantile(0.9), ecp > 0, ecp < ecp.quantile(0.3)):
        yield "by ecp", rows[part]
    ranks = rows.rank(pct=True)
    for name in rng.permutation(rows.columns)[:8]:
        if rows[name].nunique() <= 6:
            groups = [group for _, group in rows.groupby(name)]
            yield from (("one level", group) for group in groups if len(group) >= 20)
            continue
        rank, start = ranks[name], rng.uniform(0, 0.8)
        yield "top or bottom tenth", rows[rank > 0.9]
        yield "top or bottom tenth", rows[rank <= 0.1]
        yield "a band", rows[rank.between(start, start + rng.uniform(0.03, 0.5))]
        yield "a band", rows[rank <= rng.uniform(0.02, 0.6)]
        other = ranks[rng.choice(rows.columns.drop(name))]
        yield "two columns", rows[(rank > 0.5) & (other < 0.6)]
        yield "two columns", rows[rank + other > (rank + other).quantile(0.8)]
        yield "small segment", rows[rank > 0.7].head(40)


def broken_files(rows: pd.DataFrame, key: str, rng: np.random.Generator) -> Iterator[File]:
    values = rows[key]
    for factor in (7, 12, 30, 100):
        yield "smaller numbers", rows.assign(**{key: values / factor})
        yield "larger numbers", rows.assign(**{key: values * factor})
    for rounded in ((values / 7).round(), values // 7, (values / 30).round()):
        yield "smaller, rounded", rows.assign(**{key: rounded})
    for code in (-999, 9999, 0, -1, np.nan):
        yield "30% a code", rows.assign(**{key: values.mask(rng.random(len(rows)) < 0.3, code)})
    yield "5% a code", rows.assign(**{key: values.mask(rng.random(len(rows)) < 0.05, -999)})
    others = rows.select_dtypes("number").drop(columns=key)
    unlikeness = (others.quantile([0.1, 0.5, 0.9]).T - values.quantile([0.1, 0.5, 0.9])).abs()
    for twin in unlikeness.sum(axis=1).nsmallest(2).index:
        yield "swapped", rows.assign(**{key: rows[twin], twin: values})
        yield "overwritten", rows.assign(**{key: rows[twin]})


def later_files(rows: pd.DataFrame) -> Iterator[File]:
    for days in (14, 30, 60, 150, 400):
        wait = pd.Timedelta(days=days)
        yield f"{days} days later", rows.assign(
            last_order=rows.last_order + wait,
            last_visit=(pd.to_datetime(rows.last_visit) + wait).dt.strftime("%Y-%m-%d"),
            joined=rows.joined + days,
        )  # fmt: skip


def outcome(model: cd.Model, rows: pd.DataFrame, ecp: pd.Series) -> dict[str, str]:
    try:
        decisions = model.decide(rows, "target")
    except cd.InputError as error:
        return {"outcome": "stopped", "why": str(error)}
    if "profit" not in decisions.attrs:
        return {"outcome": "no forecast", "why": decisions.attrs["no_forecast"]}
    forecast, true = decisions.attrs["profit"], ecp[rows.index][decisions.treat].sum()
    covered = forecast["conf_low"] <= true <= forecast["conf_high"]
    return {"outcome": "covered" if covered else "missed", "why": f"{forecast}, {true}"}


def trials(
    name: str, key: str, seed: int, model: cd.Model, rows: pd.DataFrame, ecp: pd.Series
) -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(seed)
    files = [(True, *file) for file in sound_files(rows, model.decide(rows).ecp, rng)]
    for size in (200, 2000):
        some = rows.sample(min(size, len(rows)), random_state=rng)
        broken = later_files(some) if name == "dates" else broken_files(some, key, rng)
        files += [(False, *file) for file in broken]
    for sound, kind, file in files:
        if len(file):
            about = {"population": name, "key": key, "sound": sound, "file": kind}
            yield about | {"rows": len(file)} | outcome(model, file, ecp)


def report(table: pd.DataFrame) -> None:
    for sound, files in table.groupby("sound"):
        print("Sound files" if sound else "Broken files")
        for by in ("file", "population"):
            print(pd.crosstab(files[by], files.outcome, margins=True), end="\n\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed, lines = parser.parse_args().seed, []
    warnings.simplefilter("ignore", cd.StatisticalWarning)
    for name, (_, keys, _) in POPULATIONS.items():
        for key in keys.split():
            seed += 1
            lines += trials(name, key, seed, *fitted(name, key, seed, cd.Anchor(effort="light")))
    table = pd.DataFrame(lines)
    report(table)
    refused = table.sound & table.outcome.isin(["stopped", "no forecast"])
    print(table[refused | (~table.sound & (table.outcome == "missed"))].to_csv(index=False))


if __name__ == "__main__":
    main()
