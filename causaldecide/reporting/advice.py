"""The verdict's choices, with totals for a list the size of the judged study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats
from causaldecide.core.words import Interval, Words, arm_name, capital, chance
from causaldecide.decision.limits import TOTAL
from causaldecide.evaluation.comparison import TARGET
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict
from causaldecide.reporting.results import Reported
from causaldecide.reporting.wording import about, in_full


@dataclass(frozen=True)
class Choice:
    """A line of the table. ``profit`` is per row, and an empty list has none."""

    name: str
    treated: int
    profit: Interval | None
    note: str
    chance: str = ""
    loss: str = ""


@dataclass(frozen=True)
class Advice:
    analysis: Reported
    verdict: Verdict

    @property
    def sample(self) -> Sample:
        return self.analysis.evaluation.sample

    @property
    def words(self) -> Words:
        return self.analysis.words

    @property
    def rows(self) -> int:
        return self.sample.study.headcount

    @cached_property
    def places(self) -> int:
        """How many could be treated: rows, or the units that are treated together."""
        unit = self.analysis.settings.unit
        return self.rows if unit is None else int(self.sample.study.groups(unit, "unit").max()) + 1

    @cached_property
    def given(self) -> list[int]:
        """How many the action gives each treated arm."""
        return [round(self.places * share) for share in self.verdict.arm_shares.values()]

    @cached_property
    def spent(self) -> Floats:
        """What the action is expected to spend on each treated arm."""
        spend = self.sample.payoff.spend(self.analysis.evaluation.rule().deployed.means)
        spent = self.verdict.advised.deployed * spend
        return self.rows * spent @ self.sample.sampling.weights

    @property
    def over_rival(self) -> Interval:
        """The lead of the advised list over `Verdict.rival`."""
        return self.verdict.over_random or self.verdict.advantage

    @property
    def scope(self) -> str:
        """A profit is quoted as a total or, where the outcome does not add up, per row."""
        return f"for {self.words.count(self.rows)}" if self.words.adds_up else self.words.per_rows

    def with_unit(self, interval: Interval) -> str:
        words = self.words
        if not words.adds_up:
            net = " beyond the threshold" * words.net
            return f"{in_full(interval)} in {words.outcome} {self.scope}{net}"
        counted = "" if words.money else f" {words.measure}"
        return f"{in_full(interval, self.rows, words)}{counted} {self.scope}"

    def _loss(self, per_row: float) -> str:
        if not self.words.adds_up:
            return about(per_row, self.words, max(per_row, self.verdict.everyone["std_error"]))
        if (total := self.rows * per_row) < 1:
            return f"under\N{NO-BREAK SPACE}{self.words.amount(1, 0)}"
        return about(total, self.words, max(total, 10))

    @cached_property
    def choices(self) -> list[Choice]:
        """The advised one first, then its rivals, then any that are only for comparison."""
        table = self.verdict.choices.sort_values(["advised", "contending"], ascending=False)
        return [self._choice(line) for line in table.to_dict("records")]

    def _choice(self, line: dict[Any, Any]) -> Choice:
        name, treated = self._name(line), round(self.places * line["share"])
        if treated == 0 and line["action"] != "treat_none" and not line["advised"]:
            return Choice(name, 0, None, "picks nobody")
        if not line["contending"]:
            return Choice(name, treated, line, "for comparison")
        profit, note = (self.verdict.action_profit, "advised") if line["advised"] else (line, "")
        risk = chance(line["chance_best"]), self._loss(line["expected_loss"])
        return Choice(name, treated, profit, note, *risk)

    def _name(self, line: dict[Any, Any]) -> str:
        if line["action"] != "treat_all":
            rival = capital(self.verdict.rival)
            return {"target": "Target", "random": rival}.get(
                line["action"], self.words.treat_nobody
            )
        whom = "as many as fit" if self.verdict.constrained else "everyone"
        return self.words.for_arm(line["arm"], self.sample.offers).give(whom)

    @property
    def targeting_contends(self) -> bool:
        """Whether the model's list is neither empty nor another choice under a second name."""
        return bool(self.verdict.choices["contending"].iloc[TARGET])

    @property
    def upset(self) -> str:
        """Why a choice that looks better in the table is not advised, if there is one."""
        if self.verdict.near_tie and self.targeting_contends:
            return (
                "“Target” has a slightly smaller expected loss, but by too little to be worth "
                "running a model. The simpler choice is advised."
            )
        measured = {choice.name: choice.profit for choice in self.choices if choice.profit}
        best = max(measured, key=lambda name: measured[name]["estimate"])
        lead = measured[best]["estimate"] - self.verdict.action_profit["estimate"]
        # A tenth of the widest margin of error is what rounding the table may hide.
        margin = max(ends["conf_high"] - ends["conf_low"] for ends in measured.values()) / 2
        if lead <= margin / 10:
            return ""
        return (
            f"Another choice measured higher ({best}), but such measurements are noisy. The advice "
            "also weighs what the model learnt from the whole study."
        )

    @cached_property
    def limits(self) -> list[str]:
        """Such as "a budget of $3,000"."""
        budget, capacity = self.analysis.settings.budget, self.analysis.settings.capacity
        named = [(budget, f"a budget of {self.words.price(budget or 0)}")]
        for arm, most in (capacity if isinstance(capacity, Mapping) else {TOTAL: capacity}).items():
            whom = "" if arm == TOTAL else f" for {arm_name(arm)}"
            named.append((most, f"a capacity of {most or 0:,.0f}{whom}"))
        return [text for most, text in named if most is not None and np.isfinite(most)]
