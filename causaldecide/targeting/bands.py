"""A covariate cut into a few bands that can be named: round ranges, or common levels."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.data.columns import label, read_labels
from causaldecide.data.covariates import OTHER, Category, Numeric
from causaldecide.data.notation import date_readings
from causaldecide.evaluation.diagnostics.findings import FEW_CLUSTERS
from causaldecide.evaluation.sample import Sample

FEWEST_ROWS = 50
_SAMPLE = 50_000


def large_enough(sample: Sample, rows: Bools) -> bool:
    """Whether a group can have an interval, and be named without pointing at anyone."""
    if np.count_nonzero(rows) < FEWEST_ROWS:
        return False
    clusters = sample.sampling.clusters
    return clusters is None or bool(np.count_nonzero(np.bincount(clusters[rows])) >= FEW_CLUSTERS)


def is_binary(values: Floats) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


@dataclass(frozen=True)
class Ranges:
    """Band ``i`` holds the numbers up to ``cuts[i]``; then come the rest, then missing ones.

    If ``dated``, the numbers are days since 1970, and are written as dates.
    """

    covariate: Numeric
    cuts: Floats
    whole: bool
    binary: bool
    dated: bool = False

    @classmethod
    def learn(cls, covariate: Numeric, values: Floats, count: int) -> "Ranges":
        present = values[~np.isnan(values)]
        binary = is_binary(present)
        cuts = (
            np.zeros(1) if binary else _round_cuts(present[:: len(present) // _SAMPLE + 1], count)
        )
        return cls(covariate, cuts, bool((present == np.floor(present)).all()), binary)

    def __len__(self) -> int:
        return len(self.cuts) + 2

    def codes(self, values: Floats) -> Ints:
        found = np.where(np.isnan(values), len(self) - 1, np.searchsorted(self.cuts, values))
        return found.astype(np.int8)

    def read(self, values: pd.Series, missing: Collection[str]) -> Ints:
        """The bands of a column of new rows."""
        return self.codes(self.covariate.read(values, missing))

    def ends(self, allowed: Bools) -> tuple[float, float] | None:
        """The range, open below, of the neighbouring bands ``allowed``; None if it is empty."""
        inside, edges = np.flatnonzero(allowed[:-1]), np.r_[-np.inf, self.cuts, np.inf]
        return (edges[inside[0]], edges[inside[-1] + 1]) if len(inside) else None

    def features(self) -> Floats:
        """What a tree may split on, with axes (feature, band)."""
        return np.array([[*range(len(self) - 1), np.nan]])

    def describe(self, allowed: Bools) -> str:
        """``allowed`` marks neighbouring bands, and perhaps the missing one."""
        name, ends = self.covariate.name, self.ends(allowed)
        if ends is None:
            return f"{name} is missing"
        if allowed[:-1].all():
            return f"{name} is known"
        text = self._between(*ends)
        return f"{text} (or missing)" if allowed[-1] and self.covariate.gaps else text

    def _written(self, end: float) -> str:
        if not self.dated or np.isinf(end):
            return f"{end:z,.15g}"
        return str(pd.Timestamp(round(end * 86_400), unit="s")).removesuffix(" 00:00:00")

    def _between(self, low: float, high: float) -> str:
        name = self.covariate.name
        if self.binary:
            return f"{name} = {int(high > 0)}"
        above, below = ">", "<"
        if self.whole:
            low, high, above, below = np.floor(low) + 1, np.floor(high), "≥", "≤"
        start, stop = map(self._written, (low, high))
        if np.isinf(low) or np.isinf(high):
            return f"{name} ≤ {stop}" if np.isinf(low) else f"{name} {above} {start}"
        return f"{name} = {stop}" if low == high else f"{start} {below} {name} ≤ {stop}"


def _round_cuts(values: Floats, count: int) -> Floats:
    """Near the quantiles, with no more digits than it takes to keep them apart."""
    points = np.unique(values)
    if len(points) > count + 1:
        points = np.unique(np.quantile(values, np.arange(1, count + 1) / count, method="lower"))
    gaps = np.diff(points)
    room = np.minimum(gaps, np.r_[points[0] - values.min() or np.inf, gaps[:-1]]) / 2
    digits = -np.floor(np.log10(room)).astype(int)
    cuts = [
        round(float(np.ceil(round(point * 10.0**d, 6)) / 10.0**d), int(d))
        for point, d in zip(points[:-1], digits, strict=False)
    ]
    return np.unique(cuts)


@dataclass(frozen=True)
class Levels:
    """A band for each of the levels ``named``, and a last one for all others.

    ``spellings`` are the ways in which the study writes each of the `keys`.
    """

    covariate: Category
    named: list[int]
    spellings: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def learn(cls, covariate: Category, codes: Ints, sample: Sample) -> "Levels":
        named = [
            i
            for i, level in enumerate(covariate.levels)
            if level != OTHER and large_enough(sample, codes == i)
        ]
        return cls(covariate, named)

    def __len__(self) -> int:
        return len(self.named) + 1

    @property
    def labels(self) -> list[str]:
        return [*(str(self.covariate.levels[i]) for i in self.named), OTHER]

    def codes(self, values: Ints) -> Ints:
        band = np.full(len(self.covariate.levels), len(self.named), dtype=np.int8)
        band[self.named] = np.arange(len(self.named))
        return band[values]

    @property
    def complete(self) -> bool:
        return len(self.named) == len(self.covariate.levels)

    @property
    def keys(self) -> dict[str, int]:
        """The band of each named label, as `label` spells it. A missing one is ""."""
        band = {level: i for i, level in enumerate(self.named)}
        return {key: band[at] for key, at in self.covariate.positions.items() if at in band}

    def with_spellings(self, values: pd.Series, missing: Collection[str]) -> "Levels":
        found: dict[str, list[str]] = {key: [] for key in [*self.keys, *missing]}
        for value in values.dropna().unique():
            found.get(label(value), []).append(str(value))
        return replace(self, spellings=found)

    @property
    def unnamed(self) -> int:
        """The band of any other label: the last or, if the study had none there, the commonest."""
        return 0 if self.complete else len(self.named)

    def read(self, values: pd.Series, missing: Collection[str]) -> Ints:
        """The bands of a column of new rows."""
        if self.complete:
            return self.codes(self.covariate.read(values, missing))
        (rows, spellings), keys = read_labels(values, missing), self.keys
        return np.array([keys.get(key, self.unnamed) for key in [*spellings, ""]])[rows]

    def features(self) -> Floats:
        """What a tree may split on, with axes (feature, band)."""
        return np.eye(len(self))[:-1]

    def describe(self, allowed: Bools) -> str:
        name, labels = self.covariate.name, np.array(self.labels[:-1], dtype=object)
        kept, others = labels[allowed[:-1]], labels[~allowed[:-1]]
        if not allowed[-1] or (self.complete and 0 < len(kept) <= len(others)):
            return f"{name} is {' or '.join(kept)}"
        if len(kept) == 0 and not 0 < len(others) <= 3:
            return f"{name} is {OTHER}"
        return f"{name} is not {' or '.join(others)}"


Bands = Ranges | Levels


def _holds_dates(values: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(values):
        return False
    some = values.dropna().head(20)
    return values.dtype.kind == "M" or any(date_readings([label(own)]) for own in some)


def learn_bands(covariate: Numeric | Category, values: Any, sample: Sample, count: int) -> Bands:
    """``values`` are the sample's rows as the covariate reads them. No outcome is used."""
    if isinstance(covariate, Numeric):
        dated = _holds_dates(sample.study.data[covariate.name])
        return replace(Ranges.learn(covariate, values, count), dated=dated)
    return Levels.learn(covariate, values, sample)
