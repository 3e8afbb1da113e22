"""What to do, how sure that is, and the held-out figures behind it."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from causaldecide.core.display import display
from causaldecide.core.words import Interval, Words, arm_name, capital, percent
from causaldecide.core.words import spell as spell
from causaldecide.decision.decide import ACTIONS
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.arms import allowing_for, largest, over_best
from causaldecide.evaluation.contest import TARGET, Contest
from causaldecide.evaluation.rules import Rule


@dataclass(frozen=True)
class Verdict:
    """An action with its risk. Profits are per row, and against treating nobody unless said.

    Attributes
    ----------
    action : "target", "treat_all" or "treat_none"
        The choice with the highest expected profit. Under a limit, ``"treat_all"`` treats as many
        as fit, best first.
    arm, best_arm : label
        The arm of ``"treat_all"``. For another action ``arm`` is None, and ``best_arm`` is the one
        to give if everyone must have the same.
    recommendation : str
        ``action`` where the held-out intervals settle it, and else ``"undecided"``.
    chance_best : float
        That no other choice truly earns more. Under a limit every list follows the model's order,
        so this does not say that the order is good; ``advantage`` does.
    expected_loss, loss_if_wrong : float
        How far the action falls short of the best choice: on average, and when it is not the best.
    action_share, action_profit
        The share that the action treats, and its held-out profit.
    action_effect : dict or None
        The change in the wanted direction of the outcome, per row that the action treats.
    share, profit
        The same for the targeting rule, whatever the action.
    untargeted, advantage
        The best single arm for everyone or, if ``constrained``, a random list of equal spend; and
        ``profit`` less that.
    everyone : dict
        The best single arm for everyone, whatever the limits.
    arm_shares : dict
        The share to which the action gives each treated arm.
    eligible_share : float
        The share that may have ``best_arm``.
    choices : DataFrame
        A row per action and arm: its ``share``, ``expected_profit``, ``chance_best`` and
        ``expected_loss``, then its held-out profit with an interval.
    """

    action: str
    arm: Any
    best_arm: Any
    recommendation: str
    chance_best: float
    expected_loss: float
    loss_if_wrong: float
    action_share: float
    action_profit: Interval
    action_effect: Interval | None
    share: float
    profit: Interval
    untargeted: Interval
    advantage: Interval
    everyone: Interval
    constrained: bool
    level: float
    arm_shares: dict[Any, float]
    eligible_share: float
    words: Words = field(repr=False)
    choices: pd.DataFrame = field(repr=False, compare=False)
    contest: Contest = field(repr=False, compare=False)

    @property
    def policy(self) -> Any:
        """The targeting rule's held-out list, with axes (treated arm, judged row)."""
        return self.contest.choices[TARGET].held_out

    @property
    def action_policy(self) -> Any:
        """The same for the action."""
        return self.contest.choices[self.contest.best].held_out

    @property
    def exposure(self) -> Any:
        """How much the targeting rule treats each judged row, with whichever arm."""
        return self.policy.sum(axis=0)

    @property
    def headline(self) -> str:
        """The action, and what the data show of it."""
        return f"{self._instruction}: {self._grounds}."

    @property
    def risk(self) -> str:
        """The chance that the action is best, and the loss if it is not."""
        words = self.words
        best = "the best choice"
        if self.constrained:
            best += " among the model's lists and treating nobody"
        chance = f"The chance that this is {best} is {percent(min(self.chance_best, 0.999))}."
        if self.chance_best >= 0.995:
            return chance
        loss = words.worth(self.loss_if_wrong * words.per)
        return f"{chance} If it is not, expect it to fall short by {loss} {words.per_rows}."

    @property
    def _several(self) -> bool:
        return len(self.arm_shares) > 1

    @property
    def _all(self) -> str:
        return "everyone" if self.eligible_share > 1 - 1e-9 else "everyone eligible"

    @property
    def rival(self) -> str:
        """What ``untargeted`` is, in words."""
        if self.constrained:
            return "a random list of equal " + ("spend" if self.words.money else "size")
        return ("the best single treatment for " if self._several else "treating ") + self._all

    @property
    def _instruction(self) -> str:
        if self.action == "treat_none":
            return "Treat nobody"
        share = _share_of(self.action_share, self.words.rows)
        if self.action == "target" and self.action_share > 1 - 1e-9 and self._several:
            return "Target everyone, each with the treatment that the model picks"
        if self.action == "target":
            return f"Target {share}"
        whom = self._all
        if self.action_share < self.eligible_share - 1e-9:
            whom = f"as many as the limit allows ({share})"
        return f"Give {arm_name(self.arm)} to {whom}" if self._several else f"Treat {whom}"

    @property
    def _grounds(self) -> str:
        rival, settled = self.rival, self.recommendation != "undecided"
        if self.action == "target" and settled:
            return f"it beats {rival}, and treating nobody"
        if self.action == "treat_none" and settled:
            return f"treating {self._all} does worse, and {self._of_targeting}"
        if settled:
            return f"it beats treating nobody, and {self._of_targeting}"
        if self.action == "target" and self.profit["conf_low"] > 0:
            return f"it beats treating nobody, and is the best bet though not shown to beat {rival}"
        return "it is the best bet, though the data do not settle it"

    @property
    def _of_targeting(self) -> str:
        lead = self.profit if self.action == "treat_none" else self.advantage
        if self.constrained and self.action == "treat_all":
            shown = "beats" if lead["conf_low"] > 0 else "is not shown to beat"
            return f"the model's order {shown} a random one"
        return "targeting " + (
            "does worse" if lead["conf_high"] < 0 else "is not shown to do better"
        )

    def figures(self) -> dict[str, str]:
        """The held-out figures, each named with its baseline."""
        words, nobody = self.words, "against treating nobody"
        found = {
            f"Targeting {percent(self.share)} of {words.rows}, {nobody}": self.profit,
            f"{capital(self.rival)}, {nobody}": self.untargeted,
            f"Targeting, against {self.rival}": self.advantage,
        }
        if self.action == "treat_none":
            # Beating a choice that is itself a loss is no reason to act.
            found.popitem()
        if self.action == "treat_all" and (self.constrained or self._several):
            found = {f"This choice, {nobody}": self.action_profit} | found
        return {name: words.interval(own, words.per) for name, own in found.items()}

    def _details(self) -> list[str]:
        """Who gets which arm and, where outcomes are counted, what treatment does for them."""
        words, lines = self.words, []
        if self.action == "target" and self._several:
            given = ", ".join(f"{arm_name(k)} {percent(v)}" for k, v in self.arm_shares.items())
            lines.append(f"Share of {words.rows} by treatment: {given}.")
        if not words.money and self.action_effect is not None:
            effect = f"{spell(self.action_effect, words.per)} {words.per_rows} treated"
            lines.append(f"{capital(words.change)}, against treating nobody: {effect}.")
            if words.binary:
                lines.append(f"Number needed to treat: {words.number_needed(self.action_effect)}.")
        return lines

    @property
    def _caption(self) -> str:
        measure = f"{capital(self.words.measure)} {self.words.per_rows}"
        return f"{measure}, measured on held-out data, with {100 * self.level:g}% intervals:"

    def lines(self) -> list[str]:
        figures = [f"  {name}: {text}" for name, text in self.figures().items()]
        return [self.headline, self.risk, *self._details(), self._caption, *figures]

    def _repr_html_(self) -> str:
        return display(self.headline, self.risk, *self._details(), self._caption, self.figures())

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _share_of(share: float, rows: str) -> str:
    text = percent(share)
    return f"all {rows}" if text == "100%" else f"{'about ' * text[0].isdigit()}{text} of {rows}"


def judge(rule: Rule, limits: Limits) -> Verdict:
    contest, sample = Contest(rule, limits), rule.sample
    sampling, best, table = sample.sampling, contest.best, _choices_table(contest)
    choice, loss = contest.choices[best], contest.losses[:, best]
    rivals, everyone = (
        [contest.choices[k].profit for k in own] for own in (contest.rivals, contest.everyone)
    )
    picked_from = len(everyone) if choice.action == "treat_all" else 1
    return Verdict(
        action=choice.action,
        arm=table["arm"][best],
        best_arm=sample.offers[contest.best_arm],
        recommendation=contest.recommendation,
        chance_best=float(table["chance_best"][best]),
        expected_loss=float(loss.mean()),
        loss_if_wrong=float(loss[loss > 0].mean()) if loss.any() else 0.0,
        action_share=float(table["share"][best]),
        action_profit=contest.interval(best, among=picked_from),
        action_effect=_effect_on_treated(contest, picked_from),
        share=float(table["share"][TARGET]),
        profit=contest.interval(TARGET),
        untargeted=largest(sampling, rivals),
        advantage=over_best(sampling, contest.choices[TARGET].profit, rivals),
        everyone=largest(sampling, everyone),
        constrained=bool(limits),
        level=sampling.level,
        arm_shares=dict(zip(sample.offers, map(sample.share, choice.deployed), strict=True)),
        eligible_share=sample.share(contest.choices[contest.everyone[contest.best_arm]].deployed),
        words=sample.words,
        choices=table,
        contest=contest,
    )


def _choices_table(contest: Contest) -> pd.DataFrame:
    sample, places = contest.rule.sample, contest.places(*ACTIONS)
    choices = [contest.choices[k] for k in places]
    arms = [None if own.arm is None else sample.offers[own.arm] for own in choices]
    columns = {
        "action": [own.action for own in choices],
        "arm": pd.Series(arms, dtype=object),
        "share": [sample.share(own.deployed) for own in choices],
        "expected_profit": contest.belief.mean[places],
        "chance_best": contest.chances[places],
        "expected_loss": contest.losses.mean(axis=0)[places],
    }
    return pd.DataFrame(columns).join(pd.DataFrame(map(contest.interval, places)))


def _effect_on_treated(contest: Contest, picked_from: int) -> Interval | None:
    choice, sample = contest.choices[contest.best], contest.rule.sample
    treated = sample.sampling.mean(choice.held_out.sum(axis=0))
    if treated.estimate <= 0:
        return None
    gain, listed = sample.wanted_outcomes, choice.limited
    total = gain.statistic(choice.held_out) if listed is None else listed.measure(gain)
    return allowing_for(sample.sampling, picked_from).interval(total.over(treated))
