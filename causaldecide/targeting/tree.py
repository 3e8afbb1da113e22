"""`RuleTree`: a few rules to use by hand or in a database."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Ints
from causaldecide.core.display import Alert, display
from causaldecide.core.types import Frame
from causaldecide.core.words import Words, capital, percent
from causaldecide.data.frames import as_frame
from causaldecide.targeting import sql
from causaldecide.targeting.assignment import Assignment
from causaldecide.targeting.leaves import Leaf


@dataclass(frozen=True, repr=False, kw_only=True)
class RuleTree(Assignment):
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

    profit: pd.DataFrame
    warning: str | None
    words: Words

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
        lines = list(map(self._line, self.leaves, self.rules.itertuples(), strict=True))
        figures = [f"  {name}: {text}" for name, text in self._figures().items()]
        warning = self.warning and f"Warning: {self.warning}"
        parts = [warning, *lines, self.instructions, self._caption, *figures]
        return "\n".join(filter(None, parts))

    def _line(self, leaf: Leaf, rule: Any) -> str:
        words = self.words.for_arm(self.labels[leaf.arm], self.labels[1:])
        worth = f"{words.worth(words.per * rule.ecp)} {words.per_rows} treated"
        limited = self.limited and rule.treat
        reach = f"; the limit allows {percent(rule.reached)}" if limited else ""
        action = words.give(rule.condition)
        if not rule.treat or (limited and rule.reached == 0):
            action = f"Leave {rule.condition}"
        return (
            f"{rule.Index}. {action} "
            f"({percent(rule.share)} of {words.rows}; the model expects {worth}{reach})"
        )
