"""`RuleTree`: a few rules to use by hand or in a database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.display import Alert, display
from causaldecide.core.types import ColumnName, Frame, Label
from causaldecide.core.words import Words, capital, percent
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import as_frame, column
from causaldecide.data.study import Study
from causaldecide.decision.allocation import allocate
from causaldecide.decision.limits import Limits
from causaldecide.decision.lists import read_eligible
from causaldecide.decision.rankers import unit_totals
from causaldecide.targeting import sql
from causaldecide.targeting.bands import Bands
from causaldecide.targeting.cutoffs import Cutoff, draw_tickets, find_cutoffs
from causaldecide.targeting.leaves import Leaf, leaf_of, turns_of


@dataclass(frozen=True, repr=False)
class RuleTree:
    """Rules that cover every row once, in the order in which to treat them.

    Attributes
    ----------
    rules : DataFrame
        ``condition``, ``treat``, the ``share`` of rows, and their mean estimated ``ecp``. With
        several arms, the ``arm`` to give. Under a limit, ``reached`` is the share of the rule's
        eligible rows that it allows on a list like the study, and ``spend`` what they take per row
        of the list.
    profit : DataFrame
        Held-out profit per row, against treating nobody, of the ``rule_tree`` and the
        ``full_model``, and their ``difference``.
    limited : bool
        There is a budget or a capacity, so rules are to be taken in order until it is used up.
    warning : str or None
        Says so if the analysis advises treating everyone, or nobody.
    """

    bands: list[Bands]
    leaves: list[Leaf]
    labels: list[Label]
    profit: pd.DataFrame
    unit: ColumnName
    eligible: list[ColumnName | bool]
    missing: frozenset[str]
    warning: str | None
    words: Words
    reached: Floats | None = None
    spend: Floats | None = None
    cutoffs: list[Cutoff] | None = None

    @property
    def limited(self) -> bool:
        return self.reached is not None

    @property
    def rules(self) -> pd.DataFrame:
        columns = {
            "condition": [" and ".join(self.conditions(leaf)) for leaf in self.leaves],
            **self._decisions(np.array([leaf.arm for leaf in self.leaves])),
            "share": [leaf.share for leaf in self.leaves],
            "ecp": [leaf.worth for leaf in self.leaves],
        }
        if self.limited:
            columns |= {"reached": self.reached, "spend": self.spend}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.leaves) + 1, name="rule"))

    def _decisions(self, arm: Ints) -> dict[str, Bools | pd.Index]:
        names = {"arm": pd.Index(self.labels)[arm]} if len(self.labels) > 2 else {}
        return {"treat": arm > 0} | names

    def conditions(self, leaf: Leaf) -> list[str]:
        return [self.bands[j].describe(leaf.allowed[j]) for j in leaf.allowed] or ["every row"]

    @property
    def instructions(self) -> str:
        """How to use the rules, beyond looking each row up."""
        if self.unit is None:
            in_order = "Take the rules in order, ties at random, until the limit is reached."
            return in_order if self.limited else ""
        several = ", for each arm" * (len(self.labels) > 2)
        first = " Take the highest first, until the limit is reached." * self.limited
        return f"Add up ecp within each {self.unit!r}{several}, and treat those above 0.{first}"

    @property
    def used(self) -> list[int]:
        """The places in ``bands`` of the covariates that some rule tests."""
        return sorted({j for leaf in self.leaves for j in leaf.allowed})

    def apply(self, frame: Frame) -> pd.DataFrame:
        """Each row's ``rule``, that rule's ``ecp``, and whether to ``treat`` it.

        With several arms, also the ``arm``, which is the control's label where ``treat`` is false.
        Under a limit, each rule treats the share ``reached`` of its eligible rows, evenly spaced
        through the frame. So a frame twice as long as the study spends twice the budget.
        """
        rows = as_frame(frame, "frame")
        at = self._leaf_of(rows)
        arm = self._arms_of_rows(rows, at) if self.unit is None else self._arms_of_units(rows, at)
        ecp = np.array([leaf.worth for leaf in self.leaves])[at]
        return pd.DataFrame({"rule": at + 1, "ecp": ecp, **self._decisions(arm)}, rows.index)

    def _leaf_of(self, rows: pd.DataFrame) -> Ints:
        codes = np.zeros((len(self.bands), len(rows)), dtype=np.int8)
        for j in self.used:
            values = column(rows, self.bands[j].covariate.name, "covariate")
            codes[j] = self.bands[j].read(values, self.missing)
        return leaf_of(self.leaves, codes)

    def _may_have(self, rows: pd.DataFrame) -> Bools:
        """With axes (arm, row), the control first."""
        entries: dict[Label, ColumnName] = dict(enumerate([True, *self.eligible]))
        return np.asarray(read_eligible(entries, rows, list(entries)))

    def _arms_of_rows(self, rows: pd.DataFrame, at: Ints) -> Ints:
        arm = np.array([leaf.arm for leaf in self.leaves])[at]
        arm *= self._may_have(rows)[arm, np.arange(len(arm))]
        if self.reached is None:
            return arm
        turn, share = pd.Series(arm > 0).groupby(at).cumsum().to_numpy(), self.reached[at]
        return arm * (np.floor(turn * share) > np.floor((turn - 1) * share))

    def _unit_totals(self, rows: pd.DataFrame, at: Ints) -> Floats:
        """The ``ecp`` of each row's unit, with axes (arm, row), the control first."""
        units = read_groups(column(rows, self.unit, "unit"), "unit", self.missing)
        ecp = np.array([np.r_[0, leaf.ecp] for leaf in self.leaves])[at].T
        return unit_totals(np.where(self._may_have(rows), ecp, -np.inf), units)[:, units]

    def _arms_of_units(self, rows: pd.DataFrame, at: Ints) -> Ints:
        totals = self._unit_totals(rows, at)
        arm = totals.argmax(axis=0)
        if self.cutoffs is not None:
            tickets = draw_tickets(rows[self.unit])
            for number, cutoff in enumerate(self.cutoffs, 1):
                arm[(arm == number) & ~cutoff.admits(totals[number], tickets)] = 0
        return arm

    def _within(self, limits: Limits, study: Study) -> "RuleTree":
        """The same rules, cut off where ``limits`` per row run out on the study's rows."""
        rows, weights, count = study.data, study.unit_weights / len(study), len(self.leaves)
        at, spend = self._leaf_of(rows), np.array([leaf.spend for leaf in self.leaves]).T
        if self.unit is None:
            size = group_sums(at, weights * (self._arms_of_rows(rows, at) > 0), count)
            turns = turns_of(self.leaves)
            policy = allocate(turns, limits.resources(spend), size, True).policy
            reached, spent = policy.sum(axis=0), (policy * spend).sum(axis=0) * size
            return replace(self, reached=reached.round(9), spend=spent)
        units = study.groups(self.unit, "unit")
        places = weights / np.bincount(units)[units]
        resources = limits.resources(unit_totals(spend[:, at], units)[:, units], 1, places.sum())
        totals, tickets = self._unit_totals(rows, at), draw_tickets(rows[self.unit])
        tree = replace(self, cutoffs=find_cutoffs(totals, tickets, resources, places))
        arm = tree._arms_of_units(rows, at)
        per_row = (1.0, arm > 0, (arm > 0) * spend[arm - 1, at])
        size, treated, spent = (group_sums(at, weights * values, count) for values in per_row)
        return replace(tree, reached=(treated / size).round(9), spend=spent)

    def to_sql(self, table: str | Sequence[str] = "rows") -> str:
        """A SELECT statement that gives the columns of `apply`, and then those of the table.

        Parameters
        ----------
        table : str, or list of str
            The table's name, or the parts of a name such as ``["sales", "customers"]``.

        Examples
        --------
        >>> import causaldecide as cd
        >>> sim = cd.datasets.simulate("step", 2000, n_covariates=5)
        >>> tree = cd.analyze(sim.study(), sim.costs, learner=cd.TLearner()).rule_tree(1)
        >>> print(tree.to_sql("customers").splitlines()[-2])
          FROM "customers" AS given
        """
        return sql.statement(self, table)

    @property
    def _caption(self) -> str:
        return f"{capital(self.words.measure)} {self.words.per_rows}, measured on held-out data:"

    def _figures(self) -> dict[str, str]:
        lists = (f"{name}, against {self.words.nobody}" for name in ("Such rules", "The model"))
        lines = zip(
            (*lists, "Such rules, against the model"), self.profit.to_dict("records"), strict=True
        )
        return {name: self.words.interval(profit, self.words.per) for name, profit in lines}

    def _repr_html_(self) -> str:
        warning = None if self.warning is None else Alert("Warning", self.warning)
        how = self.instructions or None
        return display("Rules", warning, self.rules, how, self._caption, self._figures())

    def __repr__(self) -> str:
        lines = [self._line(rule) for rule in self.rules.itertuples()]
        figures = [f"  {name}: {text}" for name, text in self._figures().items()]
        warning = self.warning and f"Warning: {self.warning}"
        parts = [warning, *lines, self.instructions, self._caption, *figures]
        return "\n".join(filter(None, parts))

    def _line(self, rule: Any) -> str:
        words = self.words
        worth = f"{words.worth(words.per * rule.ecp)} {words.per_rows} treated"
        limited = self.limited and rule.treat
        reach = f"; the limit allows {percent(rule.reached)}" if limited else ""
        action = words.give(rule.condition, rule.arm if len(self.labels) > 2 else None)
        if not rule.treat or (limited and rule.reached == 0):
            action = f"Leave {rule.condition}"
        return (
            f"{rule.Index}. {action} "
            f"({percent(rule.share)} of {words.rows}; the model expects {worth}{reach})"
        )
