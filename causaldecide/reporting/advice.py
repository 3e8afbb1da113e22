"""The verdict in plain words, with totals for a list the size of the judged study."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.words import Interval, Words, arm_name, capital
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.contest import TARGET
from causaldecide.evaluation.sample import Sample
from causaldecide.evaluation.verdict import Verdict
from causaldecide.reporting.wording import about, in_full, listed
from causaldecide.targeting.source import Analysed, picks_rows

_MOST_NAMED = 5


@dataclass(frozen=True)
class Choice:
    """``profit`` and ``loss`` are per row. A list that is only for comparison has no ``chance``."""

    name: str
    treated: float | None
    profit: Interval
    note: str
    chance: float | None = None
    loss: float | None = None


@dataclass(frozen=True)
class Advice:
    analysis: Analysed

    @property
    def verdict(self) -> Verdict:
        return self.analysis.verdict

    @property
    def sample(self) -> Sample:
        return self.analysis.evaluation.sample

    @property
    def words(self) -> Words:
        return self.sample.words

    @property
    def rows(self) -> int:
        return len(self.sample.study)

    @cached_property
    def places(self) -> int:
        """How many could be treated: rows, or the units that are treated together."""
        unit = self.analysis.settings.unit
        return self.rows if unit is None else int(self.sample.study.groups(unit, "unit").max()) + 1

    def total(self, interval: Interval) -> str:
        return in_full(interval, self.rows, self.words)

    def loss(self, choice: Choice) -> str:
        total = self.rows * (choice.loss or 0)
        if total < 1:
            return f"under\N{NO-BREAK SPACE}{self.words.amount(1, 0)}"
        return about(round(total), self.words) if total >= 10 else self.words.amount(total, 0)

    @cached_property
    def choices(self) -> list[Choice]:
        verdict, found = self.verdict, []
        for place, row in enumerate(verdict.choices.to_dict("records")):
            advised = row["action"] == verdict.action and (
                row["action"] != "treat_all" or row["arm"] == verdict.best_arm
            )
            shown = self._name(row), self.places * row["share"]
            risk = row["chance_best"], row["expected_loss"]
            if advised:
                found.append(Choice(*shown, verdict.action_profit, "advised", *risk))
            elif place in verdict.contest.running:
                found.append(Choice(*shown, row, "", *risk))
            else:
                same = "nearly the same list as another" if row["share"] else "picks nobody"
                found.append(Choice(*shown, row, same))
        if verdict.constrained and verdict.action == "target":
            random = Choice(capital(verdict.rival), None, verdict.untargeted, "for comparison")
            found.insert(1, random)
        return found

    def _name(self, choice: dict[Any, Any]) -> str:
        if choice["action"] != "treat_all":
            return "Target" if choice["action"] == "target" else "Treat nobody"
        limited, arm = self.verdict.constrained, arm_name(choice["arm"])
        if len(self.sample.offers) == 1:
            return "Treat up to the limit" if limited else "Treat everyone"
        return capital(f"{arm} up to the limit" if limited else f"{arm} for everyone")

    @property
    def limits(self) -> str:
        """Such as "a budget of $3,000", or nothing."""
        own = self.analysis.settings
        found = Limits.of_list(own.budget, own.capacity, self.sample.offers)
        named = [
            (found.budget, f"a budget of {self.words.amount(found.budget)}"),
            (found.capacity, f"a capacity of {found.capacity:,.0f}"),
        ] + [
            (most, f"at most {most:,.0f} for {arm_name(offer)}")
            for offer, most in zip(self.sample.offers, found.by_arm, strict=False)
        ]
        return listed([text for value, text in named if np.isfinite(value)])

    @property
    def explanation(self) -> str:
        verdict, unit = self.verdict, self.analysis.settings.unit
        whole = (
            self.words.count(self.rows) if unit is None else f"{self.places:,} groups of “{unit}”"
        )
        setting = f"With {self.limits}, of" if self.limits else "Of"
        if verdict.action == "treat_none":
            return f"The table shows what each choice would do for {whole} like those studied" + (
                f", with {self.limits}." if self.limits else "."
            )
        share = verdict.action_share
        treated = "all" if share > 1 - 1e-9 else f"about {self.places * share:,.0f}"
        text = (
            f"{setting} {whole} like those studied, {treated} would be treated{self._by_arm}. "
            f"Against treating nobody, {self._figure(verdict.action_profit)}."
        )
        if verdict.action == "treat_all" and verdict.constrained:
            return text + " Those who gain most, by the model, come first." * picks_rows(
                self.analysis
            )
        change = self.total(verdict.advantage)
        return f"{text} Targeting's gain over {verdict.rival} is {change}."

    def _figure(self, interval: Interval) -> str:
        words, verb = self.words, "the study measured" if self.upset else "expect"
        if words.money or not words.binary:
            article = "an" if words.measure[0] in "aeiou" else "a"
            summed = "" if words.money else f", summed over the {words.rows},"
            return f"{verb} {article} {words.measure}{summed} of {self.total(interval)}"
        return f"{verb} {self.total(interval)} {words.measure}"

    @property
    def upset(self) -> str:
        """Why a choice that measured higher is not advised, if there is one."""
        choices = self.verdict.choices
        if choices["estimate"].max() <= self.verdict.action_profit["estimate"] + 1e-12:
            return ""
        return (
            "Another choice measured higher, but such measurements are noisy. Weighed with what "
            "the model learnt from the whole study, this one is expected to do best."
        )

    @property
    def events(self) -> dict[str, str]:
        """Where outcomes are counted: the action's effect on the treated, before any threshold."""
        each, words = self.verdict.action_effect, self.words
        if words.money or each is None:
            return {}
        name = capital(f"{words.change} {words.per_rows} treated")
        needed = {"Number needed to treat": words.number_needed(each)} if words.binary else {}
        return {name: in_full(each, words.per)} | needed

    @cached_property
    def given(self) -> list[tuple[float, float]]:
        """For each arm, how many the targeted list gives it to, and what that spends."""
        sample, contest = self.sample, self.verdict.contest
        policy, spend = (
            contest.choices[TARGET].deployed,
            sample.payoff.spend(contest.rule.deployed.means),
        )
        spent = self.rows * (policy * spend) @ sample.sampling.weights
        return [
            (self.places * sample.share(own), cost) for own, cost in zip(policy, spent, strict=True)
        ]

    @property
    def _by_arm(self) -> str:
        if self.verdict.action != "target" or not 1 < len(self.sample.offers) <= _MOST_NAMED:
            return ""
        pairs = zip(self.sample.offers, self.given, strict=True)
        return ": " + listed([f"{count:,.0f} with {arm_name(arm)}" for arm, (count, _) in pairs])
