"""Several arms: the best single one, and what each adds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.words import Interval
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.intervals import Sampling, Statistic


def single_arms(sample: Sample) -> list[Statistic]:
    """The profit of giving each treated arm to all who may have it."""
    return [sample.profit.statistic(sample.everyone(arm)) for arm in range(len(sample.offers))]


def allowing_for(sampling: Sampling, count: int) -> Sampling:
    """With intervals that hold for ``count`` statistics at once, by Bonferroni's bound."""
    return sampling if count <= 1 else replace(sampling, level=1 - (1 - sampling.level) / count)


def largest(sampling: Sampling, statistics: Sequence[Statistic]) -> Interval:
    """An interval for the largest of several true values, although which it is rests on noise.

    The upper end only has to hold for the truly largest. The lower end must hold for all at once.
    """
    plain = list(map(sampling.interval, statistics))
    strict = map(allowing_for(sampling, len(plain)).interval, statistics)
    return max(plain, key=lambda interval: interval["estimate"]) | {
        "conf_low": max(interval["conf_low"] for interval in strict),
        "conf_high": max(interval["conf_high"] for interval in plain),
    }


def over_best(sampling: Sampling, profit: Statistic, rivals: Sequence[Statistic]) -> Interval:
    """``profit`` less the best of its rivals."""
    lead = largest(sampling, [rival - profit for rival in rivals])
    mirrored = {"estimate": "estimate", "conf_low": "conf_high", "conf_high": "conf_low"}
    return lead | {name: 0.0 - lead[other] for name, other in mirrored.items()}


def _with_arms(rule: Rule, arms: Iterable[int], limits: Limits) -> Statistic:
    return Limited.of(replace(rule, arms=tuple(arms)), limits).profit


def rivals(rule: Rule, limits: Limits) -> Iterator[tuple[str, Interval]]:
    """The rule's profit less that of each simpler way to use the arms."""
    sample, limited = rule.sample, Limited.of(rule, limits)
    sampling, profit = sample.sampling, limited.profit
    if not limits:
        yield "treat_all", over_best(sampling, profit, single_arms(sample))
    yield "treat_none", sampling.interval(profit)
    if limits or len(sample.offers) > 1:
        yield "random", sampling.interval(profit - limited.at_random(sample.profit))
    if len(sample.offers) > 1:
        alone = [_with_arms(rule, [arm], limits) for arm in range(len(sample.offers))]
        for label, only in zip(sample.offers, alone, strict=True):
            yield f"only:{label}", sampling.interval(profit - only)
        yield "one_arm", over_best(sampling, profit, alone)


def _given(limited: Limited, arm: int) -> Floats:
    """The part of a policy that gives one arm."""
    return limited.policy * (np.arange(len(limited.policy)) == arm)[:, None]


def _profit_from(arm: int, limited: Limited) -> Statistic:
    return limited.rule.sample.profit.statistic(_given(limited, arm), learned=limited.rule.learned)


def contributions(rule: Rule, limits: Limits) -> Iterator[dict[str, object]]:
    """See `Evaluation.arms`."""
    sample, limited = rule.sample, Limited.of(rule, limits)
    arms, spend, interval = np.arange(len(sample.offers)), sample.spend, sample.sampling.interval
    for arm, label in enumerate(sample.offers):
        statistics = {
            "share": sample.treated.statistic(_given(limited, arm)),
            "spend": spend.statistic(_given(limited, arm)),
            "profit": limited.widened(partial(_profit_from, arm)),
            "adds": limited.profit - _with_arms(rule, arms[arms != arm], limits),
            "alone": _with_arms(rule, [arm], limits),
        }
        for metric, statistic in statistics.items():
            yield {**rule.names, "arm": label, "metric": metric, **interval(statistic)}
