"""The lists among which a verdict chooses: the targeted one, one arm for all, and none."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.policies import Limited, rows_by_fold
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.gains import Policy
from causaldecide.inference.intervals import Statistic

# Lists that differ in less than this share of the rows are the same list, up to split ties.
SAME = 1e-3
# Beyond this odds ratio, as of 1% to 2% or of a half to a third, two lists are not alike in size.
_UNLIKE = 2.0


@dataclass(frozen=True)
class Choice:
    """One action. Its list is known twice over, each a policy for the judged rows.

    ``held_out`` is the list that the fold models make, and ``profit`` is measured on it.
    ``deployed`` is the one that the final model makes. ``arm`` counts treated arms from 0.
    A list that follows the model is kept as ``limited`` and ``final`` too.
    """

    action: str
    arm: int | None
    held_out: Floats
    deployed: Floats
    profit: Statistic
    limited: Limited | None = None
    final: Limited | None = None

    @cached_property
    def cut_short(self) -> bool:
        """Whether a limit changes the deployed list."""
        if self.final is None or not self.final.limits:
            return False
        share, unlimited = self.final.rule.sample.share, self.final.rule.policy
        return share(np.abs(self.deployed - unlimited).max(axis=0)) > SAME * share(unlimited)

    @cached_property
    def at_random(self) -> Choice:
        """A random list of equal spend."""
        assert self.limited is not None and self.final is not None
        held_out, deployed = (
            np.broadcast_to(listed.random_policy, self.deployed.shape)
            for listed in (self.limited, self.final)
        )
        profit = self.limited.at_random(self.limited.rule.sample.profit)
        return Choice("random", None, held_out, deployed, profit)


def list_choices(rule: Rule, limits: Limits) -> list[Choice]:
    """Targeting first, then each arm for everyone, then nobody.

    Under limits there follow yardsticks that cannot be chosen: ``"everyone"``, each arm for all
    whatever the limits, and ``"random"``, a random list that spends as much as targeting.
    """
    sample, arms = rule.sample, range(len(rule.sample.offers))

    def fixed(action: str, arm: int | None, policy: Policy) -> Choice:
        whole = np.broadcast_to(policy, rule.means.effect.shape)
        return Choice(action, arm, whole, whole, sample.profit.statistic(policy))

    target, nobody = _ranked("target", None, rule, limits), fixed("treat_none", None, 0.0)
    if not limits:
        return [target, *(fixed("treat_all", arm, sample.everyone(arm)) for arm in arms), nobody]
    best_first = [replace(rule, arms=(arm,), untargeted=True) for arm in arms]
    return [
        target,
        *(_ranked("treat_all", arm, best_first[arm], limits) for arm in arms),
        nobody,
        *(fixed("everyone", arm, sample.everyone(arm)) for arm in arms),
        target.at_random,
    ]


def _ranked(action: str, arm: int | None, rule: Rule, limits: Limits) -> Choice:
    limited = Limited.of(rule, limits)
    final = limited if rule.final is None else Limited.of(rule.deployed, limits)
    if _unlike(limited.policy @ rule.sample.size, final.policy @ rule.sample.size):
        matched = _QuantileMatched(*(getattr(rule, field.name) for field in fields(rule)))
        limited = Limited.of(matched, limits)
    return Choice(action, arm, limited.policy, final.policy, limited.profit, limited, final)


def _unlike(held_out: Floats, deployed: Floats) -> bool:
    """From each treated arm's share: whether the lists differ much in how many rows get the arm,
    or the control, that the deployed list gives most."""
    shares = np.array([[1 - by_arm.sum(), *by_arm] for by_arm in (held_out, deployed)])
    low, high = np.sort(shares[:, shares[1].argmax()])
    return bool(high * (1 - low) > _UNLIKE * low * (1 - high) + 1e-9)


class _QuantileMatched(Rule):
    """Each fold keeps its own order, but takes the final model's distribution of scores.

    Where profits lie near break-even, a fold's model may treat many times more rows than the final
    one, or fewer. Its profit would then be that of a list which nobody is going to use.
    """

    def scores(self) -> Floats:
        from scipy.stats import rankdata

        if self.final is None:
            return super().scores()
        scores = np.array(super().scores())
        for held_out, final in zip(scores, self.deployed.scores(), strict=True):
            quantiles = np.sort(final[final > -np.inf])
            for rows in rows_by_fold(self):
                rows = rows[held_out[rows] > -np.inf]
                places = (rankdata(held_out[rows]) - 0.5) / len(rows) * len(quantiles)
                held_out[rows] = quantiles[places.astype(int)]
        return scores
