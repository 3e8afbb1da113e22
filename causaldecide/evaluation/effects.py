"""What treatment does to the outcome, whatever it costs: on average, and how much that varies."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from causaldecide.core.display import display
from causaldecide.core.types import Label
from causaldecide.core.words import Interval, Words, capital, listed, spell
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import Statistic
from causaldecide.inference.ranking import Ranking


@dataclass(frozen=True, repr=False)
class Effects:
    """Held-out effects on the outcome, each against the control.

    Attributes
    ----------
    table : DataFrame
        By ``arm``, these values of ``metric``: ``average_effect``; the effect in the
        ``highest_quarter`` and the ``lowest_quarter`` by predicted effect; and ``spread``, the
        first of those less the second.
    """

    table: pd.DataFrame
    control: Label
    level: float
    words: Words

    @classmethod
    def of(cls, rule: Rule) -> Effects:
        sample = rule.sample
        rows = [
            {"arm": label, "metric": metric} | sample.sampling.interval(statistic)
            for arm, label in enumerate(sample.offers)
            for metric, statistic in _statistics(rule, arm).items()
        ]
        return cls(pd.DataFrame(rows), sample.study.labels[0], sample.sampling.level, sample.words)

    def summary(self) -> pd.DataFrame:
        return self.table.copy()

    @property
    def headline(self) -> str:
        """What each arm does on average, and whether that is shown to vary."""
        groups: dict[tuple[int, bool], list[str]] = {}
        for name, metrics in self._by_arm():
            average = metrics["average_effect"]
            sign = int(average["conf_low"] > 0) - int(average["conf_high"] < 0)
            groups.setdefault((sign, metrics["spread"]["conf_low"] > 0), []).append(name)
        return " ".join(self._sentence(names, *finding) for finding, names in groups.items())

    def _by_arm(self) -> list[tuple[str, dict[str, Interval]]]:
        arms = self.table.groupby("arm", sort=False)
        names = self.words.treatment_names(list(self.table["arm"].unique()))
        return [(names[arm], lines.set_index("metric").to_dict("index")) for arm, lines in arms]

    def _sentence(self, names: list[str], sign: int, varies: bool) -> str:
        words, one = self.words, len(names) == 1
        who = listed(names)
        verbs = {1: ("raise", "raises"), -1: ("lower", "lowers")}.get(
            sign, ("have no clear effect on", "has no clear effect on")
        )
        outcome = f"the rate of {words.outcome}" if words.binary else words.outcome
        differs = "The effect differs" if varies else "The effect is not shown to differ"
        return f"{capital(who)} {verbs[one]} {outcome} on average. {differs} between {words.rows}."

    def lines(self) -> list[str]:
        words = self.words
        unit, times = ("in percentage points", 100) if words.binary else (words.per_rows, 1)
        # Words from an older file do not name the control.
        labels = [self.control, *self.table["arm"].unique()]
        control = words.control or words.with_arms(labels).control or "no treatment"
        names = {
            "average_effect": "on average",
            "highest_quarter": "in the quarter with the highest predicted effect",
            "lowest_quarter": "in the quarter with the lowest",
        }
        lines = [
            self.headline,
            f"Effect on {words.outcome} {unit}, against {control}, "
            f"with {100 * self.level:g}% intervals:",
        ]
        for name, metrics in self._by_arm():
            lines += [
                f"  {capital(name)}, {text}: {spell(metrics[k], times)}"
                for k, text in names.items()
            ]
        return lines

    def _repr_html_(self) -> str:
        return display(self.headline, self.table)

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def _statistics(rule: Rule, arm: int) -> dict[str, Statistic]:
    """Among the rows that could have had the arm."""
    sample, offer = rule.sample, rule.sample.everyone(arm)
    gain = sample.outcomes.of_choice(np.broadcast_to(offer > 0, rule.means.effect.shape))
    allowed = np.broadcast_to(offer[arm] > 0, len(sample))
    size = sample.sampling.mean(1.0 * allowed)

    def quarter(variant: Rule, sign: int) -> Statistic:
        score = np.where(allowed, sign * variant.means.effect[arm], -np.inf)
        ranking = Ranking.of(score, sample.sampling.weights, rule.fold)
        share = size.estimate / 4
        return ranking.top(gain, share).times(1 / share)

    high, low = (rule.widened(partial(quarter, sign=sign)) for sign in (1, -1))
    return {
        "average_effect": gain.among(allowed),
        "highest_quarter": high,
        "lowest_quarter": low,
        "spread": high - low,
    }
