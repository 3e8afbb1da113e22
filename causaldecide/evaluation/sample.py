"""The rows on which rules are judged, with everything that is the same for all rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.types import ColumnName, Label
from causaldecide.core.words import RowName, Words
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs, compile_payoff, each_of
from causaldecide.decision.payoff import Line, Payoff
from causaldecide.decision.rankers import unit_totals
from causaldecide.inference.gains import Gain, Policy
from causaldecide.inference.intervals import Sampling
from causaldecide.nuisance.scores import Scores, gain_from

# The user's names for a row (or for one and for several), for the outcome and for the currency.
Names = tuple[RowName | None, str | None, str | None]


def words_for(
    costs: Costs, names: Names, column: ColumnName, *, binary: bool, money: bool = False
) -> Words:
    """The user's names, with the outcome's ``column`` for a name where none is given.

    With observed ``money``, profit is that even if the costs only count outcomes.
    """
    tables, (row, outcome, currency) = each_of(costs), names
    if outcome is None:
        outcome = f"“{column}”" + " events" * binary
    want, net = None if money else tables[0].want, any(table.c01 for table in tables)
    return Words.of(row, outcome, currency, want=want, binary=binary, net=net)


@dataclass(frozen=True)
class Sample:
    """``rows`` picks from the study; all arrays cover those rows only.

    ``eligible`` has axes (treated arm, row), and is None if every row may have every arm.
    ``side_scores`` are those of further outcomes, by column. If ``observed_benefit`` names one, it
    is money, and profit counts it in place of the assumed benefits.
    """

    study: Study
    rows: Bools | slice
    scores: Scores
    sampling: Sampling
    costs: Costs
    units: Ints | None = None
    side_scores: Mapping[ColumnName, Scores] = field(default_factory=dict)
    observed_benefit: ColumnName = None
    eligible: Bools | None = None
    names: Names = (None, None, None)

    def __len__(self) -> int:
        return len(self.scores.y)

    @property
    def row_people(self) -> Floats:
        return np.broadcast_to(self.sampling.people, len(self))

    def headcount(self, rows: Bools | slice = slice(None)) -> int:
        """The rows or, where those are bundles, their people."""
        return round(self.row_people[rows].sum())

    @property
    def offers(self) -> list[Label]:
        """The labels of the treated arms."""
        return self.study.labels[1:]

    @property
    def words(self) -> Words:
        study, money = self.study, self.observed_benefit is not None
        binary = study.family.binary
        words = words_for(self.costs, self.names, study.outcome, binary=binary, money=money)
        return words.with_arms(study.labels, study.arms.index)

    @cached_property
    def payoff(self) -> Payoff:
        """What rules go by."""
        study = self.study
        payoff = compile_payoff(self.costs, self.offers, study.data, study.encoder.missing)
        payoff = payoff.take(self.rows)
        return payoff if self.units is None else payoff.sharing_contact(self.units)

    @property
    def valued_outcomes(self) -> list[tuple[Scores, Line]]:
        """What rules are judged by: every outcome's scores, with its line in the payoff."""
        payoff = self.payoff
        if self.observed_benefit is not None:
            payoff = payoff.observing(self.observed_benefit)
        side = [(self.side_scores[name], line) for name, line in payoff.side.items()]
        return [(self.scores, payoff.value), *side]

    @cached_property
    def places(self) -> Floats:
        """Each row's weight, split among the rows of its unit. It sums to the units per row."""
        weights, units = self.sampling.weights, self.units
        return weights if units is None else weights / group_sums(units, self.row_people)[units]

    @cached_property
    def size(self) -> Floats:
        """Each row's part of a capacity, which counts units where there are any. Sums to 1."""
        return self.places if self.units is None else self.places / self.places.sum()

    def by_unit(self, per_row: Floats) -> Floats:
        """Give every row its unit's total."""
        return per_row if self.units is None else unit_totals(per_row, self.units)[..., self.units]

    def everyone(self, arm: int) -> Floats:
        """The policy that gives one treated arm, counted from 0, to all who may have it."""
        policy = np.eye(len(self.offers))[arm, :, None]
        return policy if self.eligible is None else policy * self.eligible

    def gain(self, *valued: tuple[Scores, Line]) -> Gain:
        """The gain from each arm, when each scored outcome is worth a line."""
        outcomes = [(scores, line.fixed, line.per_outcome) for scores, line in valued]
        return gain_from(self.study, self.sampling, outcomes)

    @cached_property
    def profit(self) -> Gain:
        return self.gain(*self.valued_outcomes)

    @cached_property
    def profit_sd(self) -> float:
        """Of one row's score, as weighted."""
        return float(self.profit.weighted.std(axis=1).mean()) * len(self)

    @property
    def wanted_outcomes(self) -> Gain:
        """Outcomes valued at 1, or at -1 where fewer are wanted."""
        return self.gain((self.scores, Line.at(self.payoff.direction, self.study.n_arms)))

    @property
    def outcomes(self) -> Gain:
        return self.scores.gain(self.study, self.sampling)

    @property
    def treated_outcomes(self) -> Gain:
        """The mean outcome under each treated arm, and not its difference from the control."""
        return self.gain((self.scores, Line.at(1.0, self.study.n_arms).if_treated))

    @property
    def spend(self) -> Gain:
        """What counts against a budget: the cost of the treated arms."""
        return self.gain((self.scores, self.payoff.cost.if_treated))

    @property
    def treated(self) -> Gain:
        """Under a policy, the share of rows or units that are treated."""
        return Gain(np.broadcast_to(self.size, (len(self.offers), len(self))), self.sampling)

    def share(self, policy: Policy) -> float:
        """The share of rows, or of units, that are treated."""
        return float(np.clip((self.size * policy).sum(), 0, 1))
