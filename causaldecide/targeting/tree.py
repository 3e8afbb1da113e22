"""`RuleTree`: a few rules to use by hand or in a database."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Floats
from causaldecide.core.display import Alert, display
from causaldecide.core.words import Words, arm_name, capital, percent
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import as_frame, column
from causaldecide.decision.rankers import unit_totals
from causaldecide.targeting import sql
from causaldecide.targeting.bands import Bands
from causaldecide.targeting.leaves import Leaf, leaf_of

_LISTS = (
    "Such rules, against treating nobody",
    "The model, against treating nobody",
    "Such rules, against the model",
)


@dataclass(frozen=True, repr=False)
class RuleTree:
    """Rules that cover every row once, in the order in which to treat them.

    Attributes
    ----------
    rules : DataFrame
        ``condition``, ``treat``, the ``share`` of rows, and their mean estimated ``ecp``. With
        several arms, the ``arm`` to give. Under a limit, ``reached`` is how much of the rule's rows
        the limit allows on a list like the study, and ``spend`` what they take per row of the list.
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
    labels: list[Any]
    profit: pd.DataFrame
    reached: Floats | None
    spend: Floats | None
    unit: Any
    missing: frozenset[str]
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

    def _decisions(self, arm: Any) -> dict[str, Any]:
        names = {"arm": pd.Index(self.labels)[arm]} if len(self.labels) > 2 else {}
        return {"treat": arm > 0} | names

    def conditions(self, leaf: Leaf) -> list[str]:
        return [self.bands[j].describe(own) for j, own in leaf.allowed.items()] or ["every row"]

    @property
    def instructions(self) -> str:
        """How to use the rules, beyond looking each row up."""
        if self.unit is None:
            return "Take the rules in order, ties at random, until the limit is reached." * (
                self.limited
            )
        several = ", for each arm" * (len(self.labels) > 2)
        first = " Take the highest first, until the limit is reached." * self.limited
        return f"Add up ecp within each {self.unit!r}{several}, and treat those above 0.{first}"

    def apply(self, frame: Any) -> pd.DataFrame:
        """Each row's ``rule``, that rule's ``ecp``, and ``treat`` before any budget or capacity.

        With several arms, also the ``arm``, which is the control's label where ``treat`` is false.
        """
        rows = as_frame(frame, "frame")
        codes = np.zeros((len(self.bands), len(rows)), dtype=np.int8)
        for j in sorted({j for leaf in self.leaves for j in leaf.allowed}):
            values = column(rows, self.bands[j].covariate.name, "covariate")
            codes[j] = self.bands[j].read(values, self.missing)
        at = leaf_of(self.leaves, codes)
        arm = np.array([leaf.arm for leaf in self.leaves])[at]
        if self.unit is not None:
            units = read_groups(column(rows, self.unit, "unit"), "unit", self.missing)
            by_arm = np.array([np.r_[0, leaf.ecp] for leaf in self.leaves])[at].T
            arm = unit_totals(by_arm, units).argmax(axis=0)[units]
        ecp = np.array([leaf.worth for leaf in self.leaves])[at]
        return pd.DataFrame({"rule": at + 1, "ecp": ecp, **self._decisions(arm)}, rows.index)

    def to_sql(self, table: Any = "rows") -> str:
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
        return sql.statement(self.bands, self.leaves, self.labels, table, self.unit, self.missing)

    @property
    def _caption(self) -> str:
        return f"{capital(self.words.measure)} {self.words.per_rows}, measured on held-out data:"

    def _figures(self) -> dict[str, str]:
        lines = zip(_LISTS, self.profit.to_dict("records"), strict=True)
        return {name: self.words.interval(own, self.words.per) for name, own in lines}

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
        verb = "Treat" if len(self.labels) == 2 else f"Give {arm_name(rule.arm)} to"
        worth = f"{words.worth(words.per * rule.ecp)} {words.per_rows} treated"
        limited = self.limited and rule.treat
        reach = f"; the limit allows {percent(rule.reached)}" if limited else ""
        return (
            f"{rule.Index}. {verb if rule.treat else 'Leave'} {rule.condition} "
            f"({percent(rule.share)} of {words.rows}; the model expects {worth}{reach})"
        )
