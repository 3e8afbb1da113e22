"""What to do, how sure that is, and the held-out figures behind it."""

from dataclasses import dataclass, field, replace

import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.display import display
from causaldecide.core.types import Label
from causaldecide.core.words import Interval, Words, arm_name, capital, chance, percent, spell
from causaldecide.decision.limits import Limits
from causaldecide.decision.stages import ACTIONS
from causaldecide.evaluation.arms import allowing_for, largest, over_best
from causaldecide.evaluation.choices import Choice
from causaldecide.evaluation.comparison import TARGET, Comparison
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import INTERVAL_COLUMNS

# A loss below this share of a standard error would not show in any figure that is printed.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Verdict:
    """An action with its risk. Profits are per row, and against treating nobody unless said.

    Attributes
    ----------
    action : "target", "treat_all" or "treat_none"
        The simple choice of highest expected profit, unless targeting is likelier than not to beat
        it or its expected gain is material. Under a limit, ``"treat_all"`` treats as many as fit,
        best first.
    arm, best_arm : label
        The arm of ``"treat_all"``. For another action ``arm`` is None, and ``best_arm`` is the one
        to give if everyone must have the same.
    recommendation : str
        ``action`` where the held-out intervals settle it, and else ``"undecided"``.
    chance_best : float
        That no other choice truly earns more or, given ``over_random``, that the list beats both a
        random one of equal spend and treating nobody.
    over_random : dict or None
        Where a limit cuts the action's list short, its held-out lead over that random list.
    near_tie : bool
        Whether targeting was passed over although it is expected to earn a little more.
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
        ``expected_loss``, then its held-out profit with an interval, and whether it is ``advised``
        or at least ``contending``. Given ``over_random``, a last row is the random list.
    """

    action: str
    arm: Label
    best_arm: Label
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
    arm_shares: dict[Label, float]
    eligible_share: float
    words: Words = field(repr=False)
    choices: pd.DataFrame = field(repr=False, compare=False)
    comparison: Comparison = field(repr=False, compare=False)
    over_random: Interval | None = None
    near_tie: bool = False

    def restored(self, rule: Rule, limits: Limits) -> Verdict:
        """A saved verdict with its lists again, and with any columns that its file predates."""
        table = self.choices
        if "advised" not in table:
            same_arm = table["arm"].isin([self.arm]) | (self.action != "treat_all")
            advised = (table["action"] == self.action) & same_arm
            contending = advised | (table["chance_best"] > 0)
            table = table.assign(advised=advised, contending=contending)
        return replace(self, choices=table, comparison=Comparison(rule, limits))

    @property
    def against_random(self) -> bool:
        return self.over_random is not None

    @property
    def place(self) -> int:
        """The action's, among the choices."""
        return int(self.choices["advised"].to_numpy().argmax())

    @property
    def advised(self) -> Choice:
        """The action's lists: as held out, and as deployed."""
        return self.comparison.choices[self.place]

    @property
    def targeting(self) -> Choice:
        """The targeting rule's lists, whatever the action."""
        return self.comparison.choices[TARGET]

    @property
    def policy(self) -> Floats:
        """The targeting rule's held-out list, with axes (treated arm, judged row)."""
        return self.targeting.held_out

    @property
    def action_policy(self) -> Floats:
        """The same for the action."""
        return self.advised.held_out

    @property
    def exposure(self) -> Floats:
        """How much the targeting rule treats each judged row, with whichever arm."""
        return self.policy.sum(axis=0)

    @property
    def headline(self) -> str:
        """The action, and what the data show of it."""
        return f"{self.instruction}: {self.grounds}."

    @property
    def risk(self) -> str:
        """The chance that the action is best, and the loss if it is not."""
        words, claim, otherwise = self.words, "this is the best choice", "is not"
        if self.against_random:
            claim = f"the model's list beats both {self.rival} and {words.nobody}"
            otherwise = "does not"
        stated = f"The chance that {claim} is {chance(self.chance_best)}."
        if self.chance_best >= 0.995:
            return stated
        if self.loss_if_wrong < _NEGLIGIBLE * self.everyone["std_error"]:
            return f"{stated} If it {otherwise}, expect next to no difference."
        loss = words.worth(self.loss_if_wrong * words.per)
        return f"{stated} If it {otherwise}, expect it to fall short by {loss} {words.per_rows}."

    @property
    def _several(self) -> bool:
        return len(self.arm_shares) > 1

    @property
    def _all(self) -> str:
        return "everyone" if self.eligible_share > 1 - 1e-9 else "everyone eligible"

    @property
    def picks_rows(self) -> bool:
        """Whether the action chooses among rows: it targets, or a limit stops it treating all."""
        if self.action == "treat_all":
            return self.action_share < self.eligible_share - 1e-9
        return self.action == "target"

    @property
    def _everyone(self) -> str:
        if self._several:
            return f"the best single treatment for {self._all}"
        return self.words.everyone(whom=self._all)

    @property
    def rival(self) -> str:
        """What ``untargeted`` is, in words."""
        if self.constrained:
            return "a random list of equal " + ("spend" if self.words.money else "size")
        return self._everyone

    @property
    def instruction(self) -> str:
        """The action, with counts for as many rows as were judged on."""
        if self.action == "treat_all" and not self.picks_rows:
            return self.words.for_arm(self.arm, self.arm_shares).give(self._all)
        sample = self.comparison.rule.sample
        among = round(sample.study.headcount * sample.places.sum())
        counts = {arm: among * share for arm, share in self.arm_shares.items()}
        return self.words.instruction(counts, among, units=sample.units is not None)

    @property
    def grounds(self) -> str:
        """What the data show of the action, to follow `instruction`."""
        rival, nobody, settled = self.rival, self.words.nobody, self.recommendation != "undecided"
        if self.action == "target" and settled:
            return f"it beats {rival}, and {nobody}"
        if self.action == "treat_none" and settled:
            return f"{self._everyone} does worse, and {self._of_targeting}"
        if settled and self.picks_rows:
            shown = (self.over_random or self.advantage)["conf_low"] > 0
            link, beats = ("and", "beats") if shown else ("but", "is not shown to beat")
            return f"on average it beats {nobody}, {link} the model's order {beats} a random one"
        if settled:
            return f"it beats {nobody}, and {self._of_targeting}"
        if self.action == "target" and self.profit["conf_low"] > 0:
            return f"it beats {nobody}, and is the best bet though not shown to beat {rival}"
        if self.near_tie:
            return "the data do not settle it, and targeting is expected to add too little"
        if self.chance_best < 0.5 and not self.against_random:
            return "the data do not settle it, but no choice is expected to do better"
        return "it is the best bet, though the data do not settle it"

    @property
    def _of_targeting(self) -> str:
        lead = self.profit if self.action == "treat_none" else self.advantage
        shown = "does worse" if lead["conf_high"] < 0 else "is not shown to do better"
        return f"targeting {shown}"

    def figures(self) -> dict[str, str]:
        """The held-out figures, each named with its baseline. An empty list has none."""
        words, nobody = self.words, f"against {self.words.nobody}"
        targeting = f"Targeting {percent(self.share)} of {words.rows}"
        if self._several and self.share > 1 - 1e-9:
            targeting = f"Choosing each {words.row}'s treatment"
        if self.over_random is not None:
            random = self.choices.iloc[-1][INTERVAL_COLUMNS].to_dict()
            figures = {
                f"This list, {nobody}": self.action_profit,
                f"{capital(self.rival)}, {nobody}": random,
                f"This list, against {self.rival}": self.over_random,
            }
            return {name: words.interval(interval, words.per) for name, interval in figures.items()}
        figures = {f"{targeting}, {nobody}": self.profit} if self.share > 0 else {}
        if self.action == "treat_all" and (self.constrained or self._several):
            figures = {f"This choice, {nobody}": self.action_profit} | figures
        elif self.share > 0 and self.constrained:
            figures[f"{capital(self.rival)}, {nobody}"] = self.untargeted
        else:
            figures[f"{capital(self._everyone)}, {nobody}"] = self.everyone
        # Beating a choice that is itself a loss is no reason to act.
        if self.share > 0 and self.action != "treat_none":
            figures[f"Targeting, against {self.rival}"] = self.advantage
        return {name: words.interval(interval, words.per) for name, interval in figures.items()}

    def _details(self) -> list[str]:
        """Who gets which arm and, where outcomes are counted, what treatment does for them."""
        words, lines = self.words, []
        if self.action == "target" and self._several:
            given = ", ".join(f"{arm_name(k)} {percent(v)}" for k, v in self.arm_shares.items())
            lines.append(f"Share of {words.rows} by treatment: {given}.")
        if not words.money and self.action_effect is not None:
            effect = f"{spell(self.action_effect, words.per)} {words.per_rows} treated"
            lines.append(f"{capital(words.change)}, against {words.nobody}: {effect}.")
            if words.binary:
                lines.append(f"Number needed to treat: {words.number_needed(self.action_effect)}.")
        return lines

    @property
    def caption(self) -> str:
        """What `figures` are."""
        measure = f"{capital(self.words.measure)} {self.words.per_rows}"
        return f"{measure}, measured on held-out data, with {100 * self.level:g}% intervals:"

    def lines(self) -> list[str]:
        figures = [f"  {name}: {text}" for name, text in self.figures().items()]
        return [self.headline, self.risk, *self._details(), self.caption, *figures]

    def _repr_html_(self) -> str:
        return display(self.headline, self.risk, *self._details(), self.caption, self.figures())

    def __str__(self) -> str:
        return "\n".join(self.lines())


def judge(rule: Rule, limits: Limits) -> Verdict:
    comparison, sample = Comparison(rule, limits), rule.sample
    sampling, best, odds = sample.sampling, comparison.best, comparison.odds
    advised, targeting = comparison.choices[best], comparison.choices[TARGET]
    rivals = [comparison.choices[k].profit for k in comparison.rivals]
    everyone = [comparison.choices[k] for k in comparison.everyone]
    picked_from = len(everyone) if advised.action == "treat_all" else 1
    is_best, loss = float(odds.chances[0]), float(odds.losses[:, 0].mean())
    lead = None if odds.random is None else advised.profit - odds.random.profit
    return Verdict(
        action=advised.action,
        arm=None if advised.arm is None else sample.offers[advised.arm],
        best_arm=sample.offers[comparison.best_arm],
        recommendation=comparison.recommendation,
        chance_best=is_best,
        expected_loss=loss,
        loss_if_wrong=loss / (1 - is_best) if is_best < 1 else 0.0,
        action_share=sample.share(advised.deployed),
        action_profit=comparison.interval(best, among=picked_from),
        action_effect=_effect_on_treated(advised, rule, picked_from),
        share=sample.share(targeting.deployed),
        profit=comparison.interval(TARGET),
        untargeted=largest(sampling, rivals),
        advantage=over_best(sampling, targeting.profit, rivals),
        everyone=largest(sampling, [choice.profit for choice in everyone]),
        constrained=bool(limits),
        level=sampling.level,
        arm_shares=dict(zip(sample.offers, map(sample.share, advised.deployed), strict=True)),
        eligible_share=sample.share(everyone[comparison.best_arm].deployed),
        words=sample.words,
        choices=_choices_table(comparison),
        comparison=comparison,
        over_random=None if lead is None else sampling.interval(lead),
        near_tie=comparison.near_tie,
    )


def _choices_table(comparison: Comparison) -> pd.DataFrame:
    """A choice that does not contend has no chance and no loss."""
    sample, odds, places = comparison.rule.sample, comparison.odds, comparison.places(*ACTIONS)
    choices, intervals = comparison.choices[: len(places)], list(map(comparison.interval, places))
    contending = [comparison.best, *odds.rivals]
    if odds.random is not None:
        contending.append(len(choices))
        choices.append(odds.random)
        intervals.append(sample.sampling.interval(odds.random.profit))
    arms = [None if choice.arm is None else sample.offers[choice.arm] for choice in choices]
    table = pd.DataFrame(
        {
            "action": [choice.action for choice in choices],
            "arm": pd.Series(arms, dtype=object),
            "share": [sample.share(choice.deployed) for choice in choices],
            "expected_profit": comparison.posterior.profits([c.deployed for c in choices])[0],
        }
    ).assign(
        chance_best=pd.Series(odds.chances, contending),
        expected_loss=pd.Series(odds.losses.mean(axis=0), contending),
    )
    return table.join(pd.DataFrame(intervals)).assign(
        advised=table.index == comparison.best, contending=table.index.isin(contending)
    )


def _effect_on_treated(choice: Choice, rule: Rule, picked_from: int) -> Interval | None:
    sampling, gain = rule.sample.sampling, rule.sample.wanted_outcomes
    treated = sampling.mean(choice.held_out.sum(axis=0))
    if treated.estimate <= 0:
        return None
    listed = choice.limited
    total = gain.statistic(choice.held_out) if listed is None else listed.measure(gain)
    return allowing_for(sampling, picked_from).interval(total.over(treated))
