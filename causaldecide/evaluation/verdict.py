"""What to do, read from the held-out paired intervals."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from causaldecide.evaluation.policies import policy_statistics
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
    exposure: Any = field(repr=False, compare=False)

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


def judge(rule: Rule, share: float = np.inf, budget_per_row: float = np.inf) -> Verdict:
    """Targeting must be shown to beat both simple choices. Failing that, one of those is advised
    only if it is shown to beat the other."""
    sample, constrained = rule.sample, bool(np.isfinite(min(share, budget_per_row)))
    everyone = sample.profit.statistic(1.0)
    if constrained:
        found = policy_statistics(rule, share, budget_per_row)
        targeted, rival = found["profit"], found["random_profit"]
    else:
        targeted, rival = rule.statistic("policy_profit"), everyone
    profit, untargeted, advantage, whole = map(
        sample.sampling.interval, (targeted, rival, targeted - rival, everyone)
    )
    if profit["conf_low"] > 0 and advantage["conf_low"] > 0:
        recommendation = "target"
    elif whole["conf_low"] > 0:
        recommendation = "treat_all"
    elif whole["conf_high"] < 0:
        recommendation = "target" if profit["conf_low"] > 0 else "treat_none"
    else:
        recommendation = "undecided"
    treated, level = sample.share(targeted.exposure), sample.sampling.level
    figures = (profit, untargeted, advantage, whole)
    return Verdict(recommendation, treated, *figures, constrained, level, targeted.exposure)
