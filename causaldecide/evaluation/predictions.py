"""A rule's predicted profits, split into parts that deserve different degrees of trust."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.decision.means import Means
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.gains import Policy

# A user's own rule predicts nothing. Those it treats are taken to gain this much more than the
# rest, in standard deviations of the scores: about what a trial of 2,000 rows can just detect.
_OWN_RULE_GAP = 0.1
# Winsorising this share of each tail stops a few wild estimates and leaves a normal spread alone.
_TAIL = 0.002


def centred_within_folds(values: Floats, weights: Floats, fold: Ints | None) -> Floats:
    """Less their weighted mean in each fold.

    A fold with high outcomes has a model with low predictions, so only differences within a fold
    say how well the predictions rank.
    """
    fold = np.zeros(len(values), dtype=np.int8) if fold is None else fold
    return (
        values - (group_sums(fold, weights * values) / (group_sums(fold, weights) + 1e-300))[fold]
    )


@dataclass(frozen=True)
class PredictedProfit:
    """Arrays have axes (treated arm, row), and are 0 where a row may not have the arm."""

    rule: Rule

    @cached_property
    def _allowed(self) -> Bools:
        eligible = self.rule.sample.eligible
        return np.broadcast_to(True if eligible is None else eligible, self.rule.means.effect.shape)

    def _centred(self, values: Floats) -> Floats:
        weights, fold = self.rule.sample.sampling.weights, self.rule.fold
        centred = np.empty(values.shape)
        for line, of_arm, allowed in zip(centred, values, self._allowed, strict=True):
            np.multiply(centred_within_folds(of_arm, weights * allowed, fold), allowed, out=line)
        return centred

    def mean(self, values: Policy) -> Floats:
        """By arm, over all rows."""
        return (values * self._allowed) @ self.rule.sample.sampling.weights

    @property
    def worth(self) -> Floats:
        """Of one more outcome under each arm."""
        return self.rule.sample.payoff.value.per_outcome[1:]

    @cached_property
    def parts(self) -> list[Floats]:
        """Each has mean 0. The last comes from a row's baseline and its own costs, which are far
        better known than its effect. The others come from the effect differing between rows: in a
        way that all arms share and, with several arms, in each arm's own way."""
        rule = self.rule
        if not rule.learned:
            gap = self._centred(rule.policy) * _OWN_RULE_GAP * rule.sample.profit_sd
            return [gap, np.zeros(gap.shape)]
        effect = _winsorised(rule.means.effect)
        control = _winsorised(rule.means.treated - rule.means.effect)
        whole = self._centred(rule.sample.payoff.ecp(Means(effect, control + effect)))
        centred = self._centred(effect)
        del effect, control
        shared = centred.sum(axis=0) / np.maximum(self._allowed.sum(axis=0), 1)
        effects = [centred] if len(centred) == 1 else [shared * self._allowed, centred - shared]
        varying = [self._centred(self.worth * part) for part in effects]
        return [*varying, whole - sum(varying)]

    @property
    def spreads(self) -> Floats:
        """Each part's standard deviation between rows, or 0 where that is only rounding."""
        spreads = np.sqrt([self.mean(part**2).sum() for part in self.parts])
        return spreads * (spreads > 1e-9 * self.rule.sample.profit_sd)

    def loadings(self, policy: Policy) -> Floats:
        """What the gain under ``policy`` is per unit of each arm's mean and of each part."""
        parts = [self.mean(policy * part).sum() for part in self.parts]
        return np.r_[self.mean(policy) / np.maximum(self.mean(1.0), 1e-300), parts]


def _winsorised(values: Floats) -> Floats:
    ends = np.quantile(values, [_TAIL, 1 - _TAIL], axis=1, keepdims=True, method="nearest")
    return np.clip(values, *ends)
