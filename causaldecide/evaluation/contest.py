"""Which choice is the best bet, and whether the held-out intervals settle that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.words import Interval
from causaldecide.decision.limits import Limits
from causaldecide.decision.stages import ACTIONS
from causaldecide.evaluation.arms import allowing_for
from causaldecide.evaluation.belief import Belief, believe
from causaldecide.evaluation.choices import Choice, list_choices
from causaldecide.evaluation.rules import Rule
from causaldecide.inference.intervals import INTERVAL_COLUMNS

TARGET = 0
# Lists that differ in less than this share of the rows are the same list.
_SAME = 1e-3
Beats = Callable[[int, int, int], Any]


@dataclass(frozen=True)
class Contest:
    """The choices of `list_choices`, which are named by their place in it."""

    rule: Rule
    limits: Limits

    @cached_property
    def choices(self) -> list[Choice]:
        return list_choices(self.rule, self.limits)

    @cached_property
    def belief(self) -> Belief:
        return believe(self.rule, self.choices)

    def places(self, *actions: str) -> list[int]:
        return [k for k, own in enumerate(self.choices) if own.action in actions]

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
    def running(self) -> Ints:
        """The choices that can be made, less any that is another one under a second name."""
        share, listed = self.rule.sample.share, self.choices[TARGET].deployed
        found = [k for k in self.places(*ACTIONS) if share(self.choices[k].deployed) > 0]
        for k in [k for k in found if k != TARGET and TARGET in found]:
            if share(np.abs(self.choices[k].deployed - listed).max(axis=0)) < _SAME or (
                self.limits and self._only_targets(k)
            ):
                found.remove(k if self.limits and not self._best_unlimited(k) else TARGET)
                break
        return np.array([*found, self.nobody])

    def _only_targets(self, k: int) -> bool:
        """Whether a limit stops "as many as fit" among rows that targeting would give that arm."""
        choice, share = self.choices[k], self.rule.sample.share
        other_arms = np.delete(self.choices[TARGET].deployed, choice.arm or 0, axis=0)
        return (
            share(choice.deployed * (self.rule.deployed.scores() <= 0)) + share(other_arms) < _SAME
        )

    def _best_unlimited(self, k: int) -> bool:
        return Contest(self.rule, Limits()).best == k

    @cached_property
    def unbeaten(self) -> list[int]:
        """The choices in the running that no other beats on the held-out rows."""
        running = self.running.tolist()
        return [k for k in running if not any(self.beats(other, k) for other in running)]

    @cached_property
    def best(self) -> int:
        """Of those, the one of highest expected profit. Of equals, the later, which is simpler."""
        if len(self.unbeaten) == 1:
            return self.unbeaten[0]
        return max(self.unbeaten, key=lambda k: (self.belief.mean[k], k))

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
        return int(self.belief.mean[self.places("treat_all")].argmax())

    @property
    def losses(self) -> Floats:
        """How far each choice falls short of the best, with axes (draw, choice)."""
        draws = self.belief.draws
        return np.maximum(draws[:, self.running].max(axis=1, keepdims=True) - draws, 0)

    @property
    def chances(self) -> Floats:
        """Of each choice being the best."""
        winners = self.running[self.belief.draws[:, self.running].argmax(axis=1)]
        return np.bincount(winners, minlength=len(self.choices)) / len(winners)

    def interval(self, k: int, less: int | None = None, among: int = 1) -> Interval:
        """Held-out profit, or a difference. It holds even if picked from ``among`` on the data."""
        sampling, profit = allowing_for(self.rule.sample.sampling, among), self.choices[k].profit
        if less is None and k == self.nobody:
            return dict.fromkeys(INTERVAL_COLUMNS, 0.0)
        return sampling.interval(profit if less is None else profit - self.choices[less].profit)

    def beats(self, k: int, other: int, among: int = 1) -> bool:
        ahead = self.choices[k].profit.estimate > self.choices[other].profit.estimate
        return ahead and self.interval(k, other, among)["conf_low"] > 0

    def settles(self, k: int, beats: Beats | None = None) -> Any:
        """Whether the intervals bear a choice out. ``beats`` may give an array of answers.

        Targeting must beat both simple choices. One of those need only beat the other.
        """
        test, choice = beats or self.beats, self.choices[k]
        if choice.action == "treat_all":
            return test(self.everyone[choice.arm or 0], self.nobody, len(self.everyone))
        others = self.everyone if choice.action == "treat_none" else [self.nobody, *self.rivals]
        return reduce(np.logical_and, [test(k, other, 1) for other in others])
