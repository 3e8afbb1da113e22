"""Which choice to advise, how likely it is to be best, and whether the intervals settle it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import ndtr, ndtri

from causaldecide.core.arrays import Bools, Floats, z_value
from causaldecide.core.words import Interval
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.arms import allowing_for, over_best
from causaldecide.evaluation.choices import SAME, Choice, list_choices
from causaldecide.evaluation.posterior import ProfitPosterior
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import INTERVAL_COLUMNS

TARGET = 0
# A list that agrees with a simple one on all but this share of its rows is called that one.
_NEARLY = 0.05
# An expected gain of this share of an arm's standard error is material. In simulations, 0.1 targets
# a quarter of the studies whose one effect lies near break-even, and this a fifth.
_MATERIAL = 0.15
# An arm with so many times the others' standard error had about a tenth of their rows.
_NOISIER = 3.0
# A chance above this that a model's list is best must be borne out by its printed interval.
_MOST_UNSHOWN = 0.9
Beats = Callable[[int, int, int], bool | Bools]


@dataclass(frozen=True)
class Odds:
    """How the advised choice fares against its ``rivals``, which are places among the choices.

    ``chances`` of being best and ``losses`` against the best, with axes (draw, choice), have the
    advised choice first. ``random`` is a last rival, if there is one: its random list.
    """

    rivals: list[int]
    random: Choice | None
    chances: Floats
    losses: Floats


@dataclass(frozen=True)
class Comparison:
    """The choices of `list_choices`, which are named by their place in it."""

    rule: Rule
    limits: Limits

    @cached_property
    def choices(self) -> list[Choice]:
        return list_choices(self.rule, self.limits)

    @cached_property
    def posterior(self) -> ProfitPosterior:
        return ProfitPosterior.of(self.rule)

    @cached_property
    def _profits(self) -> tuple[Floats, Floats]:
        return self.posterior.profits([choice.deployed for choice in self.choices])

    @property
    def expected(self) -> Floats:
        """Each choice's true profit, in the mean of the posterior."""
        return self._profits[0]

    @property
    def draws(self) -> Floats:
        """Of those profits, with axes (draw, choice)."""
        return self._profits[1]

    def places(self, *actions: str) -> list[int]:
        return [k for k, choice in enumerate(self.choices) if choice.action in actions]

    @property
    def nobody(self) -> int:
        return self.places("treat_none")[0]

    @property
    def everyone(self) -> list[int]:
        """Each arm for all, whatever the limits."""
        return self.places("everyone") or self.places("treat_all")

    @property
    def rivals(self) -> list[int]:
        """What targeting is set against."""
        return self.places("random") or self.everyone

    @cached_property
    def _simple(self) -> list[int]:
        """The choices that need no model. As many as fit, best first, is one only where the arm
        seems to pay for a random row too."""
        share, choices = self.rule.sample.share, self.choices
        return [
            k
            for k, whole in zip(self.places("treat_all"), self.everyone, strict=True)
            if share(choices[k].deployed) > 0
            and (choices[whole].profit.estimate > 0 or not choices[k].cut_short)
        ] + [self.nobody]

    def _twin(self, within: float) -> int | None:
        """The simple choice from which targeting differs in at most this share of its rows."""
        share, target = self.rule.sample.share, self.choices[TARGET]
        for k in self._simple:
            deployed = self.choices[k].deployed
            # A list that a limit keeps short is not thereby like treating nobody.
            rows = share(deployed) if k != self.nobody else float(not target.cut_short)
            if share(np.abs(deployed - target.deployed).max(axis=0)) <= within * rows:
                return k
        return None

    @cached_property
    def running(self) -> list[int]:
        """The choices that can be made, less any that is another one under a second name."""
        twin, target = self._twin(_NEARLY), self.choices[TARGET]
        one_arm = np.count_nonzero(target.deployed.any(axis=1)) == 1
        if twin is not None and self.choices[twin].cut_short and one_arm:
            # Both follow the model's order. Which it is would show only if the limit were lifted.
            if self._unlimited().best == TARGET:
                return [TARGET, *(k for k in self._simple if k != twin)]
            return self._simple
        return self._simple if self._twin(SAME) is not None else [TARGET, *self._simple]

    def _unlimited(self) -> Comparison:
        unlimited = Comparison(self.rule, Limits())
        vars(unlimited)["posterior"] = self.posterior
        return unlimited

    @cached_property
    def unbeaten(self) -> list[int]:
        """The choices in the running that no other beats on the held-out rows."""
        return [k for k in self.running if not any(self.beats(other, k) for other in self.running)]

    @cached_property
    def best(self) -> int:
        """Of those, the one of highest expected profit. Of equals, the later.

        Targeting, and an arm that was hardly tried, are passed over in a near tie.
        """
        if len(self.unbeaten) == 1:
            return self.unbeaten[0]
        ranked = sorted(self.unbeaten, key=lambda k: (self.expected[k], k), reverse=True)
        safe = [k for k in ranked if k != TARGET and not self._hardly_tried(k)]
        safest = (safe or [k for k in ranked if k != TARGET])[0]
        return next(k for k in ranked if k == safest or self._overturns(k, safest))

    def _hardly_tried(self, k: int) -> bool:
        """Whether the list leans on an arm that had few rows."""
        return self.interval(k)["std_error"] > _NOISIER * self.posterior.arm_error

    def _overturns(self, k: int, safest: int) -> bool:
        """Whether its expected gain is material and was measured as well as the others', or it is
        likelier than not to beat every other simple choice and is not nearly one of them."""
        gain = self.expected[k] - self.expected[safest]
        if gain > _MATERIAL * self.posterior.arm_error and not self._hardly_tried(k):
            return True
        others = self.draws[:, [other for other in self._simple if other != k]].max(axis=1)
        likely = bool(np.mean(self.draws[:, k] > others + self.tie) > 0.5)
        return likely and (k != TARGET or self._twin(_NEARLY) is None)

    @property
    def tie(self) -> float:
        """Profits that differ by less than this are equal but for rounding."""
        return 1e-3 * self.posterior.arm_error

    @property
    def near_tie(self) -> bool:
        """Whether targeting is passed over although it is expected to earn a little more."""
        return TARGET in self.unbeaten and bool(self.expected[TARGET] > self.expected[self.best])

    @property
    def recommendation(self) -> str:
        """The best choice's action if the intervals settle it, and else ``"undecided"``."""
        settled = [k for k in self.unbeaten if self.settles(k)]
        # The posterior is slow, and is not needed where nothing is settled.
        return self.choices[self.best].action if settled and self.best in settled else "undecided"

    @property
    def best_arm(self) -> int:
        """The arm to give if everyone is to have the same, counted from 0."""
        if (arm := self.choices[self.best].arm) is not None:
            return arm
        return int(self.expected[self.places("treat_all")].argmax())

    @cached_property
    def odds(self) -> Odds:
        """Where a limit cuts the advised list short, every list follows the model's order. The
        open question is then whether that order beats a random one, which also wins a tie."""
        advised, random = self.choices[self.best], None
        if advised.cut_short and self.posterior.final.spreads.any():
            rivals, random = [self.nobody], advised.at_random
        else:
            named = self._twin(_NEARLY) is not None
            rivals = [k for k in self.running if k != self.best and not (k == TARGET and named)]
        listed = [advised, *(self.choices[k] for k in rivals), *filter(None, [random])]
        draws = self.posterior.profits([choice.deployed for choice in listed])[1]
        draws[:, 0] += self.tie if random is None else -self.tie
        if random is not None or self.best == TARGET:
            profits = [choice.profit for choice in listed[1:]]
            _doubt(draws, over_best(self.rule.sample.sampling, advised.profit, profits), self.rule)
        chances = np.bincount(draws.argmax(axis=1), minlength=len(listed)) / len(draws)
        return Odds(rivals, random, chances, draws.max(axis=1, keepdims=True) - draws)

    def interval(self, k: int, less: int | None = None, among: int = 1) -> Interval:
        """Held-out profit, or a difference. It holds even if picked from ``among`` on the data."""
        sampling, profit = allowing_for(self.rule.sample.sampling, among), self.choices[k].profit
        if less is None and k == self.nobody:
            return dict.fromkeys(INTERVAL_COLUMNS, 0.0)
        return sampling.interval(profit if less is None else profit - self.choices[less].profit)

    def beats(self, k: int, other: int, among: int = 1) -> bool:
        ahead = self.choices[k].profit.estimate > self.choices[other].profit.estimate
        return ahead and self.interval(k, other, among)["conf_low"] > 0

    def settles(self, k: int, beats: Beats | None = None) -> bool | Bools:
        """Whether the intervals bear a choice out. ``beats`` may give an array of answers.

        Targeting must beat both simple choices. One of those need only beat the other. The arm for
        everyone was picked on the same rows, so its interval takes Bonferroni's bound.
        """
        test, choice = beats or self.beats, self.choices[k]
        if choice.action == "treat_all":
            return test(self.everyone[choice.arm or 0], self.nobody, len(self.everyone))
        others = self.everyone if choice.action == "treat_none" else [self.nobody, *self.rivals]
        return reduce(np.logical_and, [test(k, other, 1) for other in others])


def _doubt(draws: Floats, lead: Interval, rule: Rule) -> None:
    """Let the first choice lose in as many draws as its held-out ``lead`` leaves room for.

    The slopes use more of the data than that interval does, but only if profit is linear in the
    predictions. The draws that change take their loss from the interval's lower tail.
    """
    error = (lead["estimate"] - lead["conf_low"]) / z_value(rule.sample.sampling.level)
    behind, others = ndtr(-lead["estimate"] / (error + 1e-300)), draws[:, 1:].max(axis=1)
    winning = np.flatnonzero(draws[:, 0] >= others)
    allowed = round(len(draws) * max(_MOST_UNSHOWN, 1 - behind))
    changed = winning[allowed:]
    tail = behind * (np.arange(len(changed)) + 0.5) / max(len(changed), 1)
    draws[changed, 0] = others[changed] + lead["estimate"] + error * ndtri(tail)
