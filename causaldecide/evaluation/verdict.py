"""What to do, read from the held-out paired intervals."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causaldecide.decision.limits import Limits
from causaldecide.evaluation.arms import largest, over_best, single_arms
from causaldecide.evaluation.policies import Limited
from causaldecide.evaluation.rules import Rule

Interval = dict[str, float]


@dataclass(frozen=True)
class Verdict:
    """Profits are per row, against treating nobody.

    ``untargeted`` is treating everyone or, if ``constrained``, a random list of equal spend.
    ``advantage`` is ``profit`` less that, and ``everyone`` is always treating everyone.
    """

    recommendation: str
    share: float
    profit: Interval
    untargeted: Interval
    advantage: Interval
    everyone: Interval
    constrained: bool
    level: float
    policy: Any = field(repr=False, compare=False)

    @property
    def exposure(self) -> Any:
        """How much each judged row is treated, with whichever arm."""
        return self.policy.sum(axis=0)

    @property
    def headline(self) -> str:
        if self.recommendation == "target":
            rival = "a random list of equal spend" if self.constrained else "treating everyone"
            return f"Target about {self.share:.0%} of rows: it beats {rival}, and treating nobody."
        if self.recommendation == "treat_none":
            return "Treat nobody: treating everyone loses money, and targeting shows no clear gain."
        if self.recommendation == "undecided":
            if self.profit["conf_low"] > 0:
                return "Undecided: targeting earns money, but not clearly more than not targeting."
            return "Undecided: the data do not show that treating earns money."
        whom = "Treat as many as the limit allows" if self.constrained else "Treat everyone"
        if self.advantage["conf_high"] < 0:
            return f"{whom}: targeting loses to that."
        return f"{whom}: it earns money, and targeting is not shown to do better."

    def lines(self) -> list[str]:
        rival = "A random list of equal spend" if self.constrained else "Treating everyone"
        figures = {
            f"Targeting {self.share:.0%} of rows": self.profit,
            rival: self.untargeted,
            "Gain from targeting": self.advantage,
        }
        return [
            self.headline,
            f"Held-out profit per row, with {100 * self.level:g}% intervals:",
            *(f"  {name}: {spell(interval)}" for name, interval in figures.items()),
        ]

    def __str__(self) -> str:
        return "\n".join(self.lines())


def spell(interval: Interval, times: float = 1) -> str:
    """Such as ``1.23 (0.80 to 1.66)``, with as many decimals as the interval's width warrants."""
    middle, low, high = (times * interval[k] for k in ("estimate", "conf_low", "conf_high"))
    digits = int(np.clip(1 - np.floor(np.log10((high - low) / 2)), 0, 8)) if high > low else 2
    return f"{middle:z,.{digits}f} ({low:z,.{digits}f} to {high:z,.{digits}f})"


def judge(rule: Rule, limits: Limits) -> Verdict:
    """Targeting must be shown to beat both simple choices. Failing that, one of those is advised
    only if it is shown to beat the other."""
    sample, limited = rule.sample, Limited.of(rule, limits)
    sampling, singles = sample.sampling, single_arms(sample)
    rivals = [limited.at_random(sample.profit)] if limits else singles
    profit, advantage = (
        sampling.interval(limited.profit),
        over_best(sampling, limited.profit, rivals),
    )
    untargeted, whole = largest(sampling, rivals), largest(sampling, singles)
    if profit["conf_low"] > 0 and advantage["conf_low"] > 0:
        recommendation = "target"
    elif whole["conf_low"] > 0:
        recommendation = "treat_all"
    elif whole["conf_high"] < 0:
        recommendation = "target" if profit["conf_low"] > 0 else "treat_none"
    else:
        recommendation = "undecided"
    treated, level = sample.share(limited.policy), sample.sampling.level
    figures = (profit, untargeted, advantage, whole)
    return Verdict(recommendation, treated, *figures, bool(limits), level, limited.policy)
