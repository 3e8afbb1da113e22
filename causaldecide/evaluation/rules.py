"""A rule under test: a learner's estimates with a ranker, or the user's own score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.decision.rankers import ranker_score
from causaldecide.evaluation.sample import Sample
from causaldecide.inference.curves import GRID, Curve
from causaldecide.inference.intervals import Statistic
from causaldecide.inference.ranking import Ranking

OWN_RULE = "rule"


@dataclass(frozen=True)
class Rule:
    """For the user's own rule, ``ranker`` is `OWN_RULE` and ``ite`` holds the score."""

    learner: str
    ranker: str
    sample: Sample
    ite: Floats
    p11: Floats
    fold: Ints | None = None

    @property
    def label(self) -> str:
        return self.learner if self.ranker == OWN_RULE else f"{self.learner}:{self.ranker}"

    @property
    def names(self) -> dict[str, Any]:
        return {"learner": self.learner, "ranker": self.ranker}

    @property
    def learned(self) -> bool:
        return self.ranker != OWN_RULE

    def score(self) -> Floats:
        if not self.learned:
            return self.sample.by_unit(self.ite)
        return self.sample.by_unit(
            ranker_score(self.ranker, self.sample.values, self.ite, self.p11)
        )

    @cached_property
    def treat(self) -> Bools:
        return self.score() > 0

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.of(self.score(), self.sample.size, self.fold)

    @cached_property
    def peak(self) -> tuple[float, float]:
        return self.ranking.peak(self.sample.profit.weighted)

    @cached_property
    def curve(self) -> Curve:
        """On the grid, and at the peak, which ties can put between grid points."""
        return Curve.of(self.ranking, self.sample.profit, np.union1d(GRID, [self.peak[1]]))

    def statistic(self, metric: str) -> Statistic:
        profit = self.sample.profit
        if metric == "policy_profit":
            return profit.statistic(self.treat.astype(np.float64), learned=self.learned)
        gain = self.sample.wanted_outcomes if metric == "qini" else profit
        return self.ranking.area(gain, over_random=metric != "ap")
