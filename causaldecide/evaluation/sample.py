"""The rows on which rules are judged, with everything that is the same for all rules."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.words import Words
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs, compile_payoff, each_of
from causaldecide.decision.payoff import Line, Payoff
from causaldecide.decision.rankers import unit_totals
from causaldecide.inference.gains import Gain
from causaldecide.inference.intervals import Sampling
from causaldecide.nuisance.scores import Scores


def words_for(
    study: Study, costs: Costs, row: Any, outcome: Any, currency: Any, money: bool = False
) -> Words:
    """The user's names, with the outcome's column for a name where none is given."""
    tables, binary = each_of(costs), study.family.bounded
    if outcome is None:
        outcome = f"“{study.outcome}”" + " events" * binary
    want, net = None if money else tables[0].want, any(own.c01 for own in tables)
    return Words.of(row, outcome, currency, want=want, binary=binary, net=net)


@dataclass(frozen=True)
class Sample:
    """``rows`` picks from the study; all arrays cover those rows only.

    ``eligible`` has axes (treated arm, row), and is None if every row may have every arm.
    ``revenue`` scores money that was observed, which then takes the place of the assumed benefits.
    """

    study: Study
    rows: Any
    scores: Scores
    sampling: Sampling
    costs: Costs
    units: Ints | None = None
    revenue: Scores | None = None
    eligible: Bools | None = None
    names: tuple[Any, Any, Any] = (None, None, None)

    def __len__(self) -> int:
        return len(self.scores.y)

    @property
    def offers(self) -> list[Any]:
        """The labels of the treated arms."""
        return self.study.labels[1:]

    @property
    def words(self) -> Words:
        """``names`` are the user's for the rows, the outcome and the currency."""
        return words_for(self.study, self.costs, *self.names, money=self.revenue is not None)

    @cached_property
    def payoff(self) -> Payoff:
        study = self.study
        payoff = compile_payoff(self.costs, self.offers, study.data, study.encoder.missing).take(
            self.rows
        )
        return payoff if self.units is None else payoff.sharing_contact(self.units)

    @cached_property
    def places(self) -> Floats:
        """Each row's weight, split among the rows of its unit. It sums to the units per row."""
        weights = self.sampling.weights
        return weights if self.units is None else weights / group_sums(self.units, None)[self.units]

    @cached_property
    def size(self) -> Floats:
        """Each row's part of a capacity, which counts units where there are any. Sums to 1."""
        return self.places if self.units is None else self.places / self.places.sum()

    def by_unit(self, per_row: Floats) -> Floats:
        """Give every row its unit's total."""
        return per_row if self.units is None else unit_totals(per_row, self.units)[..., self.units]

    def everyone(self, arm: int) -> Any:
        """The policy that gives one treated arm, counted from 0, to all who may have it."""
        policy = np.eye(len(self.offers))[arm, :, None]
        return policy if self.eligible is None else policy * self.eligible

    def line(self, fixed: Any, per_outcome: Any, control: bool = True) -> Line:
        """The same worth for every arm or, without ``control``, for the treated ones alone."""
        arms = [float(control)] + [1.0] * len(self.offers)
        return Line.by_arm([own * fixed for own in arms], [own * per_outcome for own in arms])

    def gain(self, *terms: tuple[Scores, Line]) -> Gain:
        """The gain from each arm, when each scored column is worth a line."""

        def worth(arm: int) -> Any:
            parts = [own.mean(arm, line.fixed[arm], line.per_outcome[arm]) for own, line in terms]
            return sum(parts[1:], parts[0])

        control, weighted = worth(0), np.empty((len(self.offers), len(self)))
        for arm, own in enumerate(weighted, 1):
            np.multiply(worth(arm) - control, self.sampling.weights, out=own)
        if not self.scores.adjusted:
            return Gain(weighted, self.sampling, groups=self.scores.arm)
        unseen = [own.unseen(self.study, line.per_outcome) for own, line in terms]
        known = [own for own in unseen if own is not None]
        variance = np.sum(known, axis=0) * self.sampling.weights**2 if known else None
        return Gain(weighted, self.sampling, variance)

    @cached_property
    def profit(self) -> Gain:
        if self.revenue is None:
            return self.gain((self.scores, self.payoff.value))
        return self.gain(
            (self.revenue, self.line(0.0, 1.0)),
            (self.scores, self.line(0.0, 0.0) - self.payoff.cost),
        )

    @cached_property
    def profit_sd(self) -> float:
        """Of one row's score, as weighted."""
        return float(self.profit.weighted.std(axis=1).mean()) * len(self)

    @property
    def wanted_outcomes(self) -> Gain:
        """Outcomes valued at 1, or at -1 where fewer are wanted."""
        return self.gain((self.scores, self.line(0.0, self.payoff.direction)))

    @property
    def outcomes(self) -> Gain:
        return self.gain((self.scores, self.line(0.0, 1.0)))

    @property
    def treated_outcomes(self) -> Gain:
        """The mean outcome under each treated arm, and not its difference from the control."""
        return self.gain((self.scores, self.line(0.0, 1.0, control=False)))

    @property
    def spend(self) -> Gain:
        return self.gain((self.scores, self.payoff.spending))

    @property
    def treated(self) -> Gain:
        """Under a policy, the share of rows or units that are treated."""
        return Gain(np.broadcast_to(self.size, (len(self.offers), len(self))), self.sampling)

    def share(self, policy: Any) -> float:
        """The share of rows, or of units, that are treated."""
        return float(np.clip((self.size * policy).sum(), 0, 1))
