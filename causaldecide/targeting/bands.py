"""A covariate cut into a few bands that can be named: round ranges, or common levels."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.data.columns import label, read_labels, readings
from causaldecide.data.covariates import OTHER, Category, Numeric
from causaldecide.evaluation.diagnostics.findings import FEW_CLUSTERS
from causaldecide.evaluation.sample import Sample

# A smaller group could point at individuals.
FEWEST_ROWS = 50
# This many rows place a quantile to within half a percentage point.
_QUANTILE_ROWS = 50_000
# What numbers stand for. Durations are in days, and dates in days since 1970.
Scale = Literal["number", "duration", "date", "zoned date"]
# A covariate as it is read: numbers, or the codes of levels.
Values = np.ndarray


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

    ``edges`` are the cuts as numbers are compared with them: in single precision 0.1 is a hair
    more than 0.1, and it still belongs below that cut.
    """

    covariate: Numeric
    cuts: Floats
    edges: Floats
    whole: bool
    binary: bool
    scale: Scale

    @classmethod
    def learn(
        cls, covariate: Numeric, values: Floats, count: int, scale: Scale = "number"
    ) -> Ranges:
        present = values[~np.isnan(values)]
        whole, binary = bool((present == np.floor(present)).all()), is_binary(present)
        some = present[:: len(present) // _QUANTILE_ROWS + 1]
        fractions = scale == "number" and not whole
        cuts = edges = np.zeros(1) if binary else _round_cuts(some, count, fractions)
        if fractions:
            single = _single(cuts)
            met = np.isin(single, _single(some)) & (_as_written(single) == cuts)
            edges = np.where(met, np.maximum(cuts, single), cuts)
        return cls(covariate, cuts, edges, whole, binary, scale)

    def __len__(self) -> int:
        return len(self.cuts) + 2

    def codes(self, values: Floats) -> Ints:
        # With so few edges this is several times quicker than a search.
        band = np.zeros(len(values), dtype=np.int8)
        for edge in self.edges:
            band += values > edge
        band[np.isnan(values)] = len(self) - 1
        return band

    def read(self, values: pd.Series, missing: Collection[str]) -> Ints:
        """The bands of a column of new rows."""
        return self.codes(self.covariate.read(values, missing))

    def ends(self, allowed: Bools, cuts: Floats) -> tuple[float, float] | None:
        """The range, open below, of the neighbouring bands ``allowed``; None if it is empty."""
        inside, bounds = np.flatnonzero(allowed[:-1]), np.r_[-np.inf, cuts, np.inf]
        return (bounds[inside[0]], bounds[inside[-1] + 1]) if len(inside) else None

    def features(self) -> Floats:
        """What a tree may split on, with axes (feature, band)."""
        return np.array([[*range(len(self) - 1), np.nan]])

    def describe(self, allowed: Bools) -> str:
        """``allowed`` marks neighbouring bands, and perhaps the missing one."""
        name, ends = self.covariate.name, self.ends(allowed, self.cuts)
        if ends is None:
            return f"{name} is missing"
        if allowed[:-1].all():
            return f"{name} is known"
        text = self._between(*ends)
        return f"{text} (or missing)" if allowed[-1] and self.covariate.gaps else text

    def _written(self, end: float) -> str:
        if "date" not in self.scale or np.isinf(end):
            return f"{end:z,.15g}" + " days" * (self.scale == "duration")
        moment = str(pd.Timestamp(round(end * 86_400_000), unit="ms"))
        return moment.removesuffix(" 00:00:00") + " UTC" * (self.scale == "zoned date")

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


def _single(numbers: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return numbers.astype(np.float32).astype(np.float64)


def _as_written(numbers: Floats) -> Floats:
    """Numbers that single precision made of decimals, as those. It keeps six digits."""
    short = np.array([float(f"{number:.6g}") for number in numbers])
    return np.where(_single(short) == numbers, short, numbers)


def _round_cuts(values: Floats, count: int, fractions: bool) -> Floats:
    """Near the quantiles, with no more digits than it takes to keep them apart."""
    points = np.unique(values)
    if len(points) > count + 1:
        points = np.unique(np.quantile(values, np.arange(1, count + 1) / count, method="lower"))
    points = np.r_[values.min(), points]
    lowest, *rest = _as_written(points) if fractions else points
    gaps = np.diff(points := np.unique(rest))
    room = np.minimum(gaps, np.r_[points[0] - lowest or np.inf, gaps[:-1]]) / 2
    digits = -np.floor(np.log10(room)).astype(int)
    cuts = [
        round(float(np.ceil(round(point * 10.0**d, 6)) / 10.0**d), int(d))
        for point, d in zip(points[:-1], digits, strict=False)
    ]
    return np.unique(cuts)


@dataclass(frozen=True)
class Levels:
    """A band for each of the levels ``named``, and a last one for all others.

    The commonest come first, unless the column has its categories in an order. ``spellings`` are
    the ways in which the study writes each of the `keys`.
    """

    covariate: Category
    named: list[int]
    spellings: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def learn(cls, covariate: Category, codes: Ints, sample: Sample) -> Levels:
        named = [
            i
            for i, level in enumerate(covariate.levels)
            if level != OTHER and large_enough(sample, codes == i)
        ]
        if isinstance(kind := sample.study.data[covariate.name].dtype, pd.CategoricalDtype):
            place = {label(level): j for j, level in enumerate(kind.categories)}
            named.sort(key=lambda i: place.get(label(covariate.levels[i]), len(place)))
        return cls(covariate, named)

    def __len__(self) -> int:
        return len(self.named) + 1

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

    def with_spellings(self, values: pd.Series, missing: Collection[str]) -> Levels:
        spellings: dict[str, list[str]] = {key: [] for key in [*self.keys, *missing]}
        for value in values.dropna().unique():
            spellings.get(label(value), []).append(str(value))
        return replace(self, spellings=spellings)

    @property
    def unnamed(self) -> int:
        """The band of any other label: the last or, if the study had none there, the commonest."""
        return self.named.index(self.covariate.unknown) if self.complete else len(self.named)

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
        name = self.covariate.name
        labels = np.array([str(self.covariate.levels[i]) for i in self.named], dtype=object)
        kept, others = labels[allowed[:-1]], labels[~allowed[:-1]]
        if not allowed[-1] or (self.complete and 0 < len(kept) <= len(others)):
            return f"{name} is {' or '.join(kept)}"
        if len(kept) == 0 and not 0 < len(others) <= 3:
            return f"{name} is {OTHER}"
        return f"{name} is not {' or '.join(others)}"


Bands = Ranges | Levels


def _scale(values: pd.Series, missing: Collection[str]) -> Scale:
    if pd.api.types.is_numeric_dtype(values):
        return "number"
    some = values.dropna().drop_duplicates().head(20)
    read = next(iter(readings(some, missing).values()), None)
    if read is None or read.dtype.kind == "f":
        return "number"
    return "duration" if read.dtype.kind == "m" else "zoned date" if read.dt.tz else "date"


def learn_bands(covariate: Numeric | Category, values: Values, sample: Sample, count: int) -> Bands:
    """``values`` are the sample's rows as the covariate reads them. No outcome is used."""
    if isinstance(covariate, Numeric):
        scale = _scale(sample.study.data[covariate.name], sample.study.encoder.missing)
        return Ranges.learn(covariate, values, count, scale)
    return Levels.learn(covariate, values, sample)
