"""A rule's predicted profits, split into parts that deserve different degrees of trust."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, group_sums
from causaldecide.decision.means import Means
from causaldecide.evaluation.rules import Rule

# A user's own rule predicts nothing. Those it treats are taken to gain this much more than the
# rest, in standard deviations of the scores.
_OWN_RULE_GAP = 0.1
_TAIL = 0.002


@dataclass(frozen=True)
class Predictions:
    """Arrays have axes (treated arm, row), and are 0 where a row may not have the arm."""

    rule: Rule

    @cached_property
    def allowed(self) -> Any:
        eligible = self.rule.sample.eligible
        return np.broadcast_to(True if eligible is None else eligible, self.rule.means.effect.shape)

    def centred(self, values: Any) -> Floats:
        """Within each arm and fold, since a fold's model errs opposite to that fold's own mean."""
        fold, found = self.rule.fold, np.empty(self.allowed.shape)
        fold = np.zeros(found.shape[1], dtype=np.int8) if fold is None else fold
        for arm, (own, allowed) in enumerate(zip(values, self.allowed, strict=True)):
            weights = self.rule.sample.sampling.weights * allowed
            means = group_sums(fold, weights * own) / np.maximum(group_sums(fold, weights), 1e-300)
            found[arm] = (own - means[fold]) * allowed
        return found

    def mean(self, values: Any) -> Floats:
        """By arm, over all rows."""
        return (values * self.allowed) @ self.rule.sample.sampling.weights

    @property
    def worth(self) -> Floats:
        """Of one more outcome under each arm."""
        return self.rule.sample.payoff.value.per_outcome[1:]

    def _split(self, effects: Floats) -> list[Floats]:
        """The worth of differences in effect: those that all arms share and, with several arms,
        each arm's own."""
        centred = self.centred(_tamed(effects))
        shared = centred.sum(axis=0) / np.maximum(self.allowed.sum(axis=0), 1)
        parts = [centred] if len(centred) == 1 else [shared * self.allowed, centred - shared]
        return [self.centred(self.worth * own) for own in parts]

    @cached_property
    def parts(self) -> list[Floats]:
        """Each has mean 0. The last comes from a row's baseline and its own costs, which are far
        better known than its effect. The others come from the effect differing between rows."""
        rule = self.rule
        if not rule.learned:
            gap = self.centred(rule.policy) * _OWN_RULE_GAP * rule.sample.profit_sd
            return [gap, np.zeros(gap.shape)]
        effect, control = _tamed(rule.means.effect), _tamed(rule.means.treated - rule.means.effect)
        whole = self.centred(rule.sample.payoff.ecp(Means(effect, control + effect)))
        varying = self._split(effect)
        return [*varying, whole - sum(varying)]

    def loadings(self, exposure: Any) -> Floats:
        """What the gain under ``exposure`` is per unit of each arm's mean and of each part."""
        parts = [self.mean(exposure * own).sum() for own in self.parts]
        return np.r_[self.mean(exposure) / np.maximum(self.mean(1.0), 1e-300), parts]

    def reach(self, policy: Floats) -> float:
        """How much a list stands to gain or lose if the predictions are off by their own size."""
        spread = np.sqrt(self.mean(sum(self.parts) ** 2))
        return float(np.linalg.norm(spread * self.mean(self.centred(policy) ** 2)))

    def variances(self) -> tuple[Floats, Floats | None, float | None]:
        """Of each part but the last, between rows and under refitting; and of their sum, by the
        model's own standard errors. None where the estimates do not say."""
        instability, errors = self.rule.instability, self.rule.means.effect_se
        refitted = stated = None
        if instability is not None:
            moves = [self._sizes(self._split(own)) for own in instability.shifts[0]]
            refitted = np.sum(moves, axis=0) / instability.probed
        if errors is not None:
            stated = float(self._sizes([_tamed(np.nan_to_num(self.worth * errors))])[0])
        return self._sizes(self.parts[:-1]), refitted, stated

    def _sizes(self, parts: list[Floats]) -> Floats:
        return np.array([self.mean(own**2).sum() for own in parts])


def _tamed(values: Floats) -> Floats:
    """With the most extreme rows pulled in, so that one wild estimate decides nothing."""
    ends = np.quantile(values, [_TAIL, 1 - _TAIL], axis=1, keepdims=True, method="nearest")
    return np.clip(values, *ends)
