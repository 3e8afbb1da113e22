"""The lists among which a verdict chooses: the targeted one, one arm for all, and none."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import Statistic


@dataclass(frozen=True)
class Choice:
    """One action. Its list is known twice over, each a policy for the judged rows.

    ``held_out`` is the list that the fold models make, and ``profit`` is measured on it.
    ``deployed`` is the one that the final model makes. ``arm`` counts treated arms from 0.
    """

    action: str
    arm: int | None
    held_out: Floats
    deployed: Floats
    profit: Statistic
    limited: Limited | None = None


def list_choices(rule: Rule, limits: Limits) -> list[Choice]:
    """Targeting first, then each arm for everyone, then nobody.

    Under limits there follow yardsticks that cannot be chosen: ``"everyone"``, each arm for all
    whatever the limits, and ``"random"``, a random list that spends as much as targeting.
    """
    sample, final, shape = rule.sample, rule.deployed, rule.means.effect.shape
    arms = range(len(sample.offers))

    def ranked(action: str, arm: int | None, **changes: Any) -> Choice:
        limited = Limited.of(replace(rule, **changes) if changes else rule, limits)
        deployed = limited if final is rule else Limited.of(replace(final, **changes), limits)
        return Choice(action, arm, limited.policy, deployed.policy, limited.profit, limited)

    def fixed(action: str, arm: int | None, policy: Any, profit: Any = None) -> Choice:
        whole = np.broadcast_to(policy, shape)
        return Choice(action, arm, whole, whole, profit or sample.profit.statistic(policy))

    target, nobody = ranked("target", None), fixed("treat_none", None, 0.0)
    if not limits:
        return [target, *(fixed("treat_all", arm, sample.everyone(arm)) for arm in arms), nobody]
    listed = target.limited
    assert listed is not None
    return [
        target,
        *(ranked("treat_all", arm, arms=(arm,), untargeted=True) for arm in arms),
        nobody,
        *(fixed("everyone", arm, sample.everyone(arm)) for arm in arms),
        fixed("random", None, listed.random_policy, listed.at_random(sample.profit)),
    ]
