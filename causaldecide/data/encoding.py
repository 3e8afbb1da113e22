"""Covariates as a matrix of numbers, by the same rule at fit and at prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.core.types import ColumnName
from causaldecide.data import columns
from causaldecide.data.covariates import Category, Numeric, recognise
from causaldecide.data.frames import column

MAX_FEATURES = 5000
Hashes = NDArray[np.uint64]


def mix(hashes: Hashes, more: Hashes) -> Hashes:
    """Fold one more value per row into running hashes."""
    mixed = (hashes ^ more) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
    return mixed ^ (mixed >> np.uint64(29))


@dataclass(frozen=True)
class Encoder:
    """Numbers stay numbers, NaN where missing; categories become 0/1 columns.

    ``pooled`` is false for a study from an older file, which did not follow `data.pooling`.
    """

    covariates: list[Numeric | Category]
    missing: frozenset[str]
    pooled: bool = True

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        names: Sequence[ColumnName],
        missing: frozenset[str],
        categorical: Sequence[ColumnName] = (),
    ) -> Encoder:
        covariates = [
            recognise(column(frame, name, "covariate"), missing, name in categorical)
            for name in names
        ]
        encoder = cls(covariates, missing)
        if len(encoder.features) > MAX_FEATURES:
            raise InputError(
                f"The covariates make {len(encoder.features):,} columns once categories are "
                f"expanded; the limit is {MAX_FEATURES:,}. Select fewer."
            )
        return encoder

    @property
    def names(self) -> list[ColumnName]:
        return [covariate.name for covariate in self.covariates]

    @property
    def features(self) -> list[str]:
        """Names of the columns of `encode`. With nothing to encode there is one constant column."""
        return [name for covariate in self.covariates for name in covariate.features] or ["(none)"]

    @property
    def filled_features(self) -> list[str]:
        """Names of the columns of `fill`."""
        return self.features + [f"{c.name} is missing" for c, _ in self._with_gaps()]

    def blocks(self) -> Iterator[tuple[Numeric | Category, slice]]:
        """Each covariate with the columns that it takes."""
        start = 0
        for covariate in self.covariates:
            stop = start + len(covariate.features)
            yield covariate, slice(start, stop)
            start = stop

    def _with_gaps(self) -> list[tuple[Numeric, int]]:
        return [(c, at.start) for c, at in self.blocks() if isinstance(c, Numeric) and c.gaps]

    def encode(self, frame: pd.DataFrame) -> Floats:
        """The matrix for forests, which handle NaN themselves."""
        return self.expand(self.read(frame), slice(0, len(frame)))

    def read(self, frame: pd.DataFrame) -> list[NDArray[Any]]:
        """Check every covariate and return it in compact form, for `expand`."""
        return [c.read(column(frame, c.name, "covariate"), self.missing) for c in self.covariates]

    def expand(self, compact: list[NDArray[Any]], rows: slice) -> Floats:
        x = np.zeros((rows.stop - rows.start, len(self.features)), order="F")
        for (covariate, at), values in zip(self.blocks(), compact, strict=True):
            x[:, at] = covariate.expand(values[rows])
        return x

    def fill(self, x: Floats) -> Floats:
        """The matrix for other models: a missing number is the median, plus a 0/1 column."""
        if not (gaps := self._with_gaps()):
            return x
        filled = np.hstack([x, np.isnan(x[:, [j for _, j in gaps]])])
        for covariate, j in gaps:
            filled[np.isnan(x[:, j]), j] = covariate.median
        return filled

    def decode(self, x: Floats) -> pd.DataFrame:
        """The cleaned covariates under their own names."""
        return pd.DataFrame({c.name: c.decode(x[:, at]) for c, at in self.blocks()}, range(len(x)))

    def independent_columns(self) -> list[int]:
        """Columns of `fill` without each category's commonest level, for models with a constant."""
        redundant = {at.start for _, at in self.blocks() if at.stop - at.start > 1}
        return [j for j in range(len(self.filled_features)) if j not in redundant]

    def hash_rows(self, frame: pd.DataFrame) -> Hashes:
        """Hash each row's covariates, whatever their order, spelling or storage type."""
        hashes = np.zeros(len(frame), dtype=np.uint64)
        for covariate in sorted(self.covariates, key=lambda c: str(c.name)):
            values = column(frame, covariate.name, "covariate")
            if isinstance(covariate, Numeric):
                hashes = mix(hashes, _bits(columns.read_numbers(values, self.missing)))
                continue
            # Saved tables hold these hashes, so the spelling that goes into them must not change.
            rows, spellings = columns.read_labels(values, self.missing, plain=False)
            keys = np.array([*spellings, ""], dtype=object)
            numbers = np.array([_as_number(key) for key in keys])
            as_text = np.isnan(numbers) & (keys != "")
            hashes = mix(
                hashes,
                np.where(as_text, pd.util.hash_array(keys, categorize=False), _bits(numbers))[rows],
            )
        return hashes


def _as_number(key: str) -> float:
    return float(key) if columns.PLAIN_NUMBER.fullmatch(key) else columns.FLAGS.get(key, np.nan)


def _bits(numbers: Floats) -> Hashes:
    """Single precision, so that a trip through a text file changes nothing."""
    with np.errstate(over="ignore"):
        single = np.where(np.isnan(numbers), np.inf, numbers + 0.0).astype(np.float32)
    return single.view(np.uint32).astype(np.uint64)
