"""A rule under test: a learner's estimates with a ranker, or the user's own score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.decision.lists import for_everyone
from causaldecide.decision.means import Means
from causaldecide.decision.rankers import ranker_scores
from causaldecide.decision.resources import policy_of
from causaldecide.decision.steps import best_arm
from causaldecide.evaluation.instability import Instability
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Statistic
from causaldecide.inference.ranking import Ranking

OWN_RULE = "rule"
# Each variant of a curve takes a sort and a table of blocks by points, so fewer are drawn.
_CURVE_VARIANTS = 3
# Where a ranking is all noise, a variant's added noise moves ranks far less than refitting
# would. Elsewhere the term is small either way. For a linear model of 5 or 20 columns of noise,
# 95% intervals for an area covered 90% without this factor, and 95% with it.
_RANK_SCALE = 1.5


@dataclass(frozen=True)
class Rule:
    """Each row's *choice* is its arm of highest score, and it is treated if that score is above 0.

    Curves by share, and the metrics made from them, go down the rows in order of that score and
    give each its choice. For the user's own rule, ``ranker`` is `OWN_RULE` and ``means.effect``
    holds the scores. ``arms`` are the treated arms on offer, counted from 0; None is all. An
    ``untargeted`` rule gives its one arm to all who may have it, the best first under a limit.
    """

    learner: str
    ranker: str
    sample: Sample
    means: Means
    fold: Ints | None = None
    arms: tuple[int, ...] | None = None
    instability: Instability | None = None
    final: Means | None = None
    untargeted: bool = False

    @property
    def label(self) -> str:
        return self.learner if self.ranker == OWN_RULE else f"{self.learner}:{self.ranker}"

    @property
    def names(self) -> dict[str, str]:
        return {"learner": self.learner, "ranker": self.ranker}

    @property
    def learned(self) -> bool:
        return self.ranker != OWN_RULE

    @property
    def walks(self) -> bool:
        """Whether a budget is spent down the ranking, and not as well as it could be."""
        return self.ranker != "ecp" or self.untargeted

    @property
    def deployed(self) -> Rule:
        """The rule made from ``final``, the estimates of the model that was fitted on all rows.

        It says who will be treated. Its profit must not be measured on these rows.
        """
        if self.final is None:
            return self
        return replace(self, means=self.final, fold=None, instability=None, final=None)

    def scores(self) -> Floats:
        """With axes (treated arm, row), and -inf where the arm is not to be had."""
        sample, allowed = self.sample, self.sample.eligible
        scores = self.means.effect
        if self.learned:
            scores = ranker_scores(self.ranker, sample.payoff, self.means)
        if self.arms is not None:
            offered = np.isin(np.arange(len(scores)), self.arms)[:, None]
            allowed = offered if allowed is None else offered & allowed
        scores = sample.by_unit(scores if allowed is None else np.where(allowed, scores, -np.inf))
        return for_everyone(scores, self.arms[0]) if self.untargeted and self.arms else scores

    def spend(self) -> Floats:
        """The spend that the rule expects, with axes (treated arm, row). Like `scores`, by unit."""
        return self.sample.by_unit(self.sample.payoff.spend(self.means))

    @cached_property
    def _choice_and_treat(self) -> tuple[Bools, Bools]:
        scores = self.scores()
        choice = policy_of(best_arm(scores) + 1, len(scores)) & (scores > -np.inf)
        return choice, scores.max(axis=0) > 0

    @property
    def choice(self) -> Bools:
        """With axes (treated arm, row)."""
        return self._choice_and_treat[0]

    @property
    def treat(self) -> Bools:
        return self._choice_and_treat[1]

    @property
    def policy(self) -> Floats:
        """How much of each treated arm each row gets, with no limit."""
        return (self.choice & self.treat).astype(float)

    def of_choice(self, gain: Gain) -> Gain:
        """The gain from giving each row its choice."""
        return gain.of_choice(self.choice)

    @cached_property
    def profit(self) -> Gain:
        return self.of_choice(self.sample.profit)

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.scores().max(axis=0), self.sample.size, self.fold)

    def ranks_like(self, other: Rule) -> bool:
        same_order = np.array_equal(self.ranking.tie, other.ranking.tie)
        return same_order and np.array_equal(self.choice, other.choice)

    @cached_property
    def peak(self) -> tuple[float, float]:
        return self.ranking.peak(self.profit.per_row)

    @cached_property
    def curve(self) -> Curve:
        """On the grid, and at the peak, which ties can put between grid points."""
        return self.curve_of(self.sample.profit, np.union1d(GRID, [self.peak[1]]))

    def curve_of(self, gain: Gain, shares: Floats) -> Curve:
        """The gain from giving the top ``shares`` their choice."""
        return self.widened_curve(lambda rule: Curve.of(rule.ranking, rule.of_choice(gain), shares))

    def statistic(self, metric: str) -> Statistic:
        if metric == "policy_profit":
            profit = self.sample.profit
            return self.widened(lambda rule: profit.statistic(rule.policy, learned=self.learned))
        gain = self.sample.wanted_outcomes if metric == "qini" else self.sample.profit
        area = self.widened(lambda rule: rule.ranking.area(rule.of_choice(gain), metric != "ap"))
        return replace(area, instability=area.instability * _RANK_SCALE)

    @cached_property
    def variants(self) -> list[Rule]:
        """The rule as other training data might have made it. Empty where that is not known."""
        if self.instability is None:
            return []
        drawn = self.instability.variants(self.means, self.sample.sampling)
        return [replace(self, means=means, instability=None) for means in drawn]

    def judged_on(self, sample: Sample) -> Rule:
        """The same estimates and variants, for the same rows under other costs."""
        rule = replace(self, sample=sample)
        vars(rule)["variants"] = [replace(variant, sample=sample) for variant in self.variants]
        return rule

    def widened(self, measure: Callable[[Rule], Statistic]) -> Statistic:
        """``measure`` of this rule, with the variance that the rule's instability adds."""
        return self.with_variants(measure(self), [measure(v).influence for v in self.variants])

    def with_variants(self, statistic: Statistic, influences: Sequence[Floats]) -> Statistic:
        """``influences`` are the same statistic's for each of `variants`."""
        if self.instability is None:
            return statistic
        departures = self.instability.departures(influences)
        return replace(statistic, instability=departures)

    def widened_curve(self, draw: Callable[[Rule], Curve]) -> Curve:
        """`widened`, for a curve."""
        if self.instability is None:
            return draw(self)
        varied = [draw(variant).influence for variant in self.variants[:_CURVE_VARIANTS]]
        return draw(self).widened(self.instability.departures(varied))
