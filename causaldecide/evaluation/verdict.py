"""What to do, how sure that is, and the held-out figures behind it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.words import Interval, Words, percent
from causaldecide.core.words import spell as spell
from causaldecide.decision.limits import Limits
from causaldecide.decision.means import Means
from causaldecide.evaluation.arms import largest, over_best, single_arms
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule


@dataclass(frozen=True)
class Verdict:
    """Profits are per row, against treating nobody."""

    action: str
    arm: Any
    recommendation: str
    chance_best: float
    expected_loss: float
    action_share: float
    action_profit: Interval
    share: float
    profit: Interval
    untargeted: Interval
    advantage: Interval
    everyone: Interval
    constrained: bool
    level: float
    words: Words
    choices: pd.DataFrame = field(repr=False, compare=False)
    policy: Any = field(repr=False, compare=False)
    action_policy: Any = field(repr=False, compare=False)

    @property
    def exposure(self) -> Any:
        """How much the targeting rule treats each judged row, with whichever arm."""
        return self.policy.sum(axis=0)

    @property
    def best_arm(self) -> Any:
        """The arm that would do best if everyone were given the same."""
        return (
            self.choices.query("action == 'treat_all'")
            .nsmallest(1, "expected_loss")["arm"]
            .tolist()[0]
            if not self.constrained
            else self.arm
        )

    @property
    def headline(self) -> str:
        return {
            "target": f"Target about {percent(self.share)} of {self.words.rows}.",
            "treat_all": "Treat everyone.",
            "treat_none": "Treat nobody.",
        }[self.action]

    @property
    def risk(self) -> str:
        return f"The chance that this is the best choice is {percent(self.chance_best)}."

    def lines(self) -> list[str]:
        return [self.headline, self.risk]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def judge(rule: Rule, limits: Limits, deployed: Means | None = None) -> Verdict:
    sample, limited = rule.sample, Limited.of(rule, limits)
    sampling, singles = sample.sampling, single_arms(sample)
    rivals = [limited.at_random(sample.profit)] if limits else singles
    profit = sampling.interval(limited.profit)
    advantage = over_best(sampling, limited.profit, rivals)
    untargeted, whole = largest(sampling, rivals), largest(sampling, singles)
    lists = [limited.profit, *([] if limits else singles), limited.profit.times(0)]
    policies = [
        limited.policy,
        *([] if limits else [sample.everyone(a) + 0 * limited.policy for a in range(len(singles))]),
        0 * limited.policy,
    ]
    influence = np.array([sampling.totals(own.influence) for own in lists])
    draws = np.random.default_rng(0).multivariate_normal(
        [own.estimate for own in lists], influence @ influence.T, 4000
    )
    best = int(np.argmax([own.estimate for own in lists]))
    actions = ["target", *["treat_all"] * (len(lists) - 2), "treat_none"]
    arms = [None, *sample.offers[: len(lists) - 2], None]
    chances = np.bincount(draws.argmax(axis=1), minlength=len(lists)) / len(draws)
    losses = (draws.max(axis=1, keepdims=True) - draws).mean(axis=0)
    choices = pd.DataFrame(
        {
            "action": actions,
            "arm": pd.Series(arms, dtype=object),
            "share": [sample.share(p) for p in policies],
            "chance_best": chances,
            "expected_loss": losses,
        }
    ).join(pd.DataFrame([sampling.interval(own) for own in lists]))
    return Verdict(
        actions[best], arms[best], actions[best] if chances[best] > 0.95 else "undecided",
        float(chances[best]), float(losses[best]), sample.share(policies[best]), sampling.interval(lists[best]),
        sample.share(limited.policy), profit, untargeted, advantage, whole, bool(limits), sampling.level,
        sample.words, choices, limited.policy, policies[best],
    )  # fmt: skip
