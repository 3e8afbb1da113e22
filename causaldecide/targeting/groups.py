"""The treated against the rest, and profit and effects by segment, all on held-out rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, group_sums
from causaldecide.core.types import ColumnName, ColumnNames, Label
from causaldecide.data.audit.timing import refuse_leak
from causaldecide.data.covariates import MISSING, Category, Numeric
from causaldecide.data.frames import column
from causaldecide.data.names import as_list
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.intervals import INTERVAL_COLUMNS, Statistic
from causaldecide.targeting.bands import Levels, Values, is_binary, large_enough, learn_bands
from causaldecide.targeting.source import Analysed, known_beforehand, require_costs, targeting_of

_QUARTILES = 4


def read_covariates(
    sample: Sample, names: Sequence[ColumnName]
) -> Iterator[tuple[Numeric | Category, Values]]:
    """Each named column as a covariate, with its values in the sample's rows."""
    encoder = sample.study.with_covariates(names).encoder
    for name in names:
        covariate = encoder.covariates[encoder.names.index(name)]
        values = column(sample.study.data, name, "covariate")
        yield covariate, covariate.read(values, encoder.missing)[sample.rows]


def profile(analysis: Analysed) -> pd.DataFrame:
    """See `Analysis.profile`. It is empty if next to nobody, or everybody, is treated."""
    require_costs(analysis, "A profile of the treated")
    sample, policy = analysis.evaluation.sample, targeting_of(analysis).policy
    sides = np.stack([policy, 1 - policy], axis=1) * sample.sampling.weights
    present, rows = sides > 1e-9 * sample.sampling.weights, []
    for covariate, values in read_covariates(sample, known_beforehand(analysis)):
        for level, trait in _traits(covariate, values, sample):
            known = ~np.isnan(trait)
            among = slice(None) if known.all() else known
            rows += [
                (offer, covariate.name, level, *_contrast(trait[among], weights[:, among]))
                for offer, weights, both in zip(sample.offers, sides, present, strict=True)
                if all(large_enough(sample, known & side) for side in both)
            ]
    table = _table(rows, ["arm", "covariate", "level", "treated", "rest", "difference"])
    return table.sort_values("difference", key=abs, ascending=False, ignore_index=True)


def _table(rows: Sequence[tuple[object, ...]], heads: list[str]) -> pd.DataFrame:
    """``arm`` keeps the labels as they are."""
    table = pd.DataFrame(rows, columns=heads)
    table["arm"] = pd.Series([row[heads.index("arm")] for row in rows], dtype=object)
    return table


def _traits(
    covariate: Numeric | Category, values: Values, sample: Sample
) -> Iterator[tuple[str | None, Floats]]:
    if isinstance(covariate, Numeric):
        yield "1" if is_binary(values) else None, values
        if large_enough(sample, absent := np.isnan(values)):
            yield MISSING, 1.0 * absent
        return
    levels = Levels.learn(covariate, values, sample)
    # Of two levels, the rarer tells all.
    for code in sorted(levels.named)[-1:] if len(covariate.levels) == 2 else levels.named:
        yield str(covariate.levels[code]), 1.0 * (values == code)


def _contrast(values: Floats, sides: Floats) -> tuple[float, float, float]:
    totals = sides.sum(axis=1)
    means = sides @ values / totals
    deviations = values - means @ totals / totals.sum()
    sd = np.sqrt((sides @ deviations**2).sum() / totals.sum())
    return means[0], means[1], (means[0] - means[1]) / sd if np.ptp(values) > 0 else 0.0


def leading_covariates(analysis: Analysed) -> list[ColumnName]:
    """The covariates, by how much the learner's expected profit varies across their segments."""
    rule, spread = analysis.evaluation.rule(), {}
    sample, weights = rule.sample, rule.sample.sampling.weights
    ecp = sample.payoff.ecp(rule.means)
    centred = weights * (ecp - (ecp @ weights)[:, None])
    for covariate, values in read_covariates(sample, known_beforehand(analysis)):
        codes = learn_bands(covariate, values, sample, _QUARTILES).codes(values)
        sizes = group_sums(codes, weights) + 1e-300
        totals = np.array([group_sums(codes, arm_ecp) for arm_ecp in centred])
        spread[covariate.name] = (totals**2 / sizes).sum()
    return sorted(spread, key=lambda name: -spread[name])


def _segments(
    analysis: Analysed, by: ColumnNames
) -> Iterator[tuple[tuple[ColumnName, str, int], Bools]]:
    """Each segment's covariate, name and size, with its rows."""
    sample, usual = analysis.evaluation.sample, known_beforehand(analysis)
    names = usual if by is None else as_list(by)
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
            yield (covariate.name, segment, sample.headcount(inside)), inside


def _interval(sample: Sample, statistic: Statistic) -> list[float]:
    interval = sample.sampling.interval(statistic)
    return [interval[key] for key in INTERVAL_COLUMNS]


def _profit_among(targeted: Limited, inside: Bools) -> Statistic:
    return targeted.widened(lambda listed: listed.rule.sample.profit.among(inside, listed.policy))


def segments(analysis: Analysed, by: ColumnNames = None) -> pd.DataFrame:
    """See `Analysis.segments`."""
    if not analysis.settings.priced:
        return subgroups(analysis, by)
    sample, rows = analysis.evaluation.sample, []
    targeted = targeting_of(analysis)
    for names, inside in _segments(analysis, by):
        lists: list[tuple[str, Label, Floats, Statistic]]
        lists = [("targeted", None, targeted.policy, _profit_among(targeted, inside))]
        for arm, offer in enumerate(sample.offers):
            policy = sample.everyone(arm)
            lists.append(("treat_all", offer, policy, sample.profit.among(inside, policy)))
        for name, offer, policy, profit in lists:
            share = sample.share(inside * policy) / sample.share(inside)
            rows.append((*names, name, offer, share, *_interval(sample, profit)))
    heads = ["covariate", "segment", "rows", "list", "arm", "share", *INTERVAL_COLUMNS]
    return _table(rows, heads)


def subgroups(analysis: Analysed, by: ColumnNames = None) -> pd.DataFrame:
    """Each arm's average effect within the segments of `segments`, among rows that may have it.

    They come from the outcome scores, and owe nothing to the learner.
    """
    sample, rows = analysis.evaluation.sample, []
    outcomes = sample.outcomes
    for (covariate, segment, _), inside in _segments(analysis, by):
        for arm, offer in enumerate(sample.offers):
            open_to = inside if sample.eligible is None else inside & sample.eligible[arm]
            if large_enough(sample, open_to):
                effect = _interval(sample, outcomes.among(open_to, sample.everyone(arm)))
                rows.append((covariate, segment, sample.headcount(open_to), offer, *effect))
    return _table(rows, ["covariate", "segment", "rows", "arm", *INTERVAL_COLUMNS])
