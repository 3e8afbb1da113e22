"""The treated against the rest, and profit by segment. Both describe the held-out decisions."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.data.covariates import MISSING, Category, Numeric
from causaldecide.data.frames import column
from causaldecide.evaluation.leaks import refuse_leak
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.intervals import INTERVAL_COLUMNS
from causaldecide.targeting.bands import Levels, is_binary, large_enough, learn_bands

if TYPE_CHECKING:
    from causaldecide.api.analysis import Analysis

_QUARTILES = 4


def read_covariates(sample: Sample, names: Any) -> Iterator[tuple[Numeric | Category, Any]]:
    """Each named column as a covariate, with its values in the sample's rows."""
    encoder = sample.study.with_covariates(names).encoder
    for name in names:
        covariate = encoder.covariates[encoder.names.index(name)]
        values = column(sample.study.data, name, "covariate")
        yield covariate, covariate.read(values, encoder.missing)[sample.rows]


def known_beforehand(analysis: "Analysis") -> list[Any]:
    """The columns on which a decision depends."""
    return list(dict.fromkeys([*analysis.study.covariates, *analysis.costs.columns]))


def profile(analysis: "Analysis") -> pd.DataFrame:
    """See `Analysis.profile`. It is empty if next to nobody, or everybody, is treated."""
    sample, treated = analysis.evaluation.sample, analysis.verdict.exposure
    sides = np.array([treated, 1 - treated]) * sample.sampling.weights
    present, rows = sides > 0, []
    for covariate, values in read_covariates(sample, known_beforehand(analysis)):
        for level, trait in _traits(covariate, values, sample):
            known = ~np.isnan(trait)
            if all(large_enough(sample, known & side) for side in present):
                own = slice(None) if known.all() else known
                rows.append((covariate.name, level, *_contrast(trait[own], sides[:, own])))
    table = pd.DataFrame(rows, columns=["covariate", "level", "treated", "rest", "difference"])
    return table.sort_values("difference", key=abs, ascending=False, ignore_index=True)


def _traits(
    covariate: Numeric | Category, values: Any, sample: Sample
) -> Iterator[tuple[str | None, Floats]]:
    if isinstance(covariate, Numeric):
        yield "1" if is_binary(values) else None, values
        if large_enough(sample, absent := np.isnan(values)):
            yield MISSING, 1.0 * absent
        return
    levels = Levels.learn(covariate, values, sample)
    named = list(zip(levels.labels, levels.named, strict=False))
    # Of two levels, one tells all.
    for label, code in named[-1:] if len(covariate.levels) == 2 else named:
        yield label, 1.0 * (values == code)


def _contrast(values: Floats, sides: Floats) -> tuple[float, float, float]:
    totals = sides.sum(axis=1)
    means = sides @ values / totals
    deviations = values - means @ totals / totals.sum()
    sd = np.sqrt((sides @ deviations**2).sum() / totals.sum())
    return means[0], means[1], (means[0] - means[1]) / sd if np.ptp(values) > 0 else 0.0


def segments(analysis: "Analysis", by: Any = None) -> pd.DataFrame:
    """See `Analysis.segments`."""
    sample, usual = analysis.evaluation.sample, known_beforehand(analysis)
    names = usual if by is None else list(by) if pd.api.types.is_list_like(by) else [by]
    lists = {"targeted": analysis.verdict.exposure, "treat_all": 1.0}
    rows = []
    for covariate, values in read_covariates(sample, list(dict.fromkeys(names))):
        bands = learn_bands(covariate, values, sample, _QUARTILES)
        codes = bands.codes(values)
        for band in np.flatnonzero(np.bincount(codes)):
            if not large_enough(sample, inside := codes == band):
                continue
            if covariate.name not in usual:
                what = f"The segment column {covariate.name!r}"
                refuse_leak(sample.study, 1.0 * inside, what, sample.rows)
            segment = bands.describe(np.arange(len(bands)) == band)
            for name, exposure in lists.items():
                share = sample.share(inside * exposure) / sample.share(inside)
                found = sample.sampling.interval(sample.profit.among(inside, exposure))
                rows.append([covariate.name, segment, int(inside.sum()), name, share])
                rows[-1] += [found[key] for key in INTERVAL_COLUMNS]
    heads = ["covariate", "segment", "rows", "list", "share", *INTERVAL_COLUMNS]
    return pd.DataFrame(rows, columns=heads)
