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

    @cached_property
    def means(self) -> Means:
        """With the most extreme rows pulled in, so that one wild estimate decides nothing."""
        own = self.rule.means
        effect, control = (
            np.clip(values, *np.quantile(values, [_TAIL, 1 - _TAIL], axis=1, keepdims=True, method="nearest"))
            for values in (own.effect, own.treated - own.effect)
        )
        return Means(effect, control + effect)

    @cached_property
    def varying(self) -> Floats:
        """The part that comes from the effect differing between rows."""
        if not self.rule.learned:
            return self.centred(self.rule.policy) * _OWN_RULE_GAP * self.rule.sample.profit_sd
        return self.centred(self.worth * self.centred(self.means.effect))

    @cached_property
    def known(self) -> Floats:
        """The rest, less its mean. It comes from a row's baseline and its own costs, which are
        far better known than its effect."""
        if not self.rule.learned:
            return np.zeros(self.allowed.shape)
        return self.centred(self.rule.sample.payoff.ecp(self.means)) - self.varying

    def loadings(self, exposure: Any) -> Floats:
        """What the gain under ``exposure`` is per unit of each arm's mean and of each part."""
        parts = [self.mean(exposure * own).sum() for own in (self.varying, self.known)]
        return np.r_[self.mean(exposure) / np.maximum(self.mean(1.0), 1e-300), parts]

    def reach(self, policy: Floats) -> float:
        """How much a list stands to gain or lose if the predictions are off by their own size."""
        spread = np.sqrt(self.mean((self.varying + self.known) ** 2))
        return float(np.linalg.norm(spread * self.mean(self.centred(policy) ** 2)))

    def variances(self) -> tuple[float, float | None, float | None]:
        """Of `varying`: between rows, under refitting, and by the model's own standard errors.

        The last two are None where the estimates do not say.
        """
        instability, errors = self.rule.instability, self.rule.means.effect_se
        refitted = stated = None
        if instability is not None:
            moves = sum(self.centred(own) ** 2 for own in instability.shifts[0])
            refitted = float(self.mean(self.worth**2 * moves).sum()) / instability.probed
        if errors is not None:
            stated = float(self.mean(np.nan_to_num(self.worth * errors) ** 2).sum())
        return float(self.mean(self.varying**2).sum()), refitted, stated
