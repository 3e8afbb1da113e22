"""`Study`: the one door for data."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, group_sums
from causaldecide.core.display import display
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import call, kind_of
from causaldecide.core.types import ByArm, ColumnName, ColumnNames, Frame, Label
from causaldecide.data import columns, roles
from causaldecide.data.assignment import check_propensity
from causaldecide.data.audit.run import audit
from causaldecide.data.blocks import balancing_weights
from causaldecide.data.coding import code_arms, code_outcome, count_arms
from causaldecide.data.counts import in_bundles, read_counts
from causaldecide.data.encoding import Encoder
from causaldecide.data.finding import check_accept
from causaldecide.data.frames import align, as_frame, column, is_polars
from causaldecide.data.names import as_list, categorical_names, column_names, covariate_names
from causaldecide.data.observations import Observations

_SETTINGS = (
    "outcome treatment covariates treated control positive propensity cluster weights strata "
    "categorical counts missing outcome_type adjust_for accept"
)


class Study(Observations):
    """A trial or an observational study of one or more treatments against a control.

    Its data are audited as it is made. A finding that would change the answer either corrects the
    study, or stops any fit with a question. `causaldecide.diagnose` lists them all.

    Parameters
    ----------
    data : pandas or Polars DataFrame
    outcome, treatment : column names
    covariates : list of column names
        Only what was known before treatment. The list may be empty.
    treated, control : labels
        Needed unless the column is 0/1, yes/no or treatment/control. ``control`` alone takes every
        other label as an arm. ``treated`` is a label or a list, and leaves other arms out. Case
        and stray spaces do not matter.
    positive : label
        The binary outcome that counts as 1, unless that is plain.
    outcome_type : None, "binary" or "amount"
        An amount is money, a count or a measurement. By default two values are binary and more
        than five numbers an amount.
    propensity : None, "randomized", number, column name or dict
        The chance of treatment: estimated, constant, or known. With several arms, a dict of
        numbers or columns by arm. A row whose chance of an arm is 0 is not eligible for it.
    cluster : column name
        Groups that were assigned together or whose outcomes move together.
    weights : column name
        Sampling weights. Only their ratios matter.
    strata : column name or list of them
        The blocks within which treatment was assigned. Rows are compared within their block.
    categorical : list of column names
        Covariates that are codes, although they are written in digits.
    counts : column name
        How many people each row stands for. Results are about those people.
    missing : list
        Codes for a missing value, such as -999. They apply at prediction too.
    adjust_for : column name or list of them
        Columns that must be allowed for but not targeted on, such as a period or a protected
        attribute. Estimates do not depend on them, and new files need not have them.
    accept : str or list of them
        Findings of the audit to overrule, by the names that their messages give.

    Attributes
    ----------
    data : DataFrame
        The rows of the arms compared, with every column.
    arms : DataFrame
        Each arm's role, rows and outcomes.
    labels : list
        The arms compared, control first.
    y, arm, w, x : arrays
        Outcome, place in ``labels``, whether treated at all, and encoded covariates.
    people, headcount
        Where ``counts`` are large, each row of ``data`` is a bundle of like people. ``people`` has
        their numbers, and is otherwise None. ``headcount`` is the people in all, or else the rows.
    clusters : array or None
        Each row's cluster: the named one, a unit that rows repeat, or a bundle's replicate.
    blocks : Blocks or None
        The strata, and any other column found to act as such.
    findings : list of Finding
        What the audit saw.

    Examples
    --------
    >>> frame = pd.DataFrame({"mail": ["yes", "no"] * 4, "buy": [1, 0, 1, 1, 0, 0, 1, 0]})
    >>> Study(frame, outcome="buy", treatment="mail", treated="yes", covariates=[]).arms.rate
    arm
    yes    0.75
    no     0.25
    Name: rate, dtype: float64
    """

    def __init__(
        self,
        data: Frame,
        *,
        outcome: ColumnName,
        treatment: ColumnName,
        covariates: Sequence[ColumnName],
        treated: Label | Sequence[Label] = None,
        control: Label = None,
        positive: Label = None,
        outcome_type: str | None = None,
        propensity: ByArm[float | ColumnName] = None,
        cluster: ColumnName = None,
        weights: ColumnName = None,
        strata: ColumnNames = None,
        categorical: ColumnNames = None,
        counts: ColumnName = None,
        missing: Label | Sequence[Label] = None,
        adjust_for: ColumnNames = None,
        accept: str | Sequence[str] | None = None,
    ) -> None:
        frame = as_frame(data)
        if len(frame) == 0:
            raise InputError("The data have no rows.")
        self.outcome, self.treatment, self.cluster = outcome, treatment, cluster
        self.treated, self.control, self.positive = treated, control, positive
        self.propensity, self.weights = check_propensity(propensity), weights
        self.strata, self.categorical, self.counts = strata, categorical, counts
        self.missing = as_list(missing)
        codes = frozenset(map(columns.label, self.missing))
        self.accept = check_accept(as_list(accept))
        self.adjust_for = column_names("adjust_for", adjust_for, outcome, treatment)
        covariates = covariate_names(covariates, outcome, treatment)
        self.covariates = [name for name in covariates if name not in self.adjust_for]
        people = replicates = None
        if counts is not None:
            others = [outcome, treatment, weights, *self.covariates, *self.adjust_for]
            frame, replicates = in_bundles(frame, counts, read_counts(frame, counts, others, codes))
            people = None if replicates is None else frame[counts].to_numpy(np.float64)

        arms = code_arms(column(frame, treatment, "treatment"), treated, control, codes)
        arm = arms.arm
        self._used: Bools = arm >= 0
        observed = column(frame, outcome, "outcome")
        y, self.family = code_outcome(observed, positive, outcome_type, codes, self._used)
        self.arms = count_arms(arms, y, self.family, people)
        self.labels = [arms.names[code] for code in arms.compared]
        self._source_index = frame.index
        self._by_position = is_polars(data)
        self.data = frame.copy(deep=False) if self._used.all() else frame[self._used]
        self.y, self.arm, self._cache = y[self._used], arm[self._used], {}
        labelled = categorical_names(categorical, [*self.covariates, *self.adjust_for])
        self.encoder = Encoder.learn(self.data, self.covariates, codes, labelled)
        self.adjusting = roles.read_adjustments(self, labelled)
        self.row_weights = None if weights is None else roles.read_weights(self)
        if people is not None and replicates is not None:
            self.people, self.clusters = people[self._used], pd.factorize(replicates[self._used])[0]
            weighted = self.unit_weights * self.people
            self.row_weights = weighted / weighted.mean()
            self.family = self.family.shaped_by(self.outcome_sample)
        audit(self)
        # The other questions wait for a fit, so that the study can be printed and diagnosed.
        self.require_answers("campaign")

    def require_answers(self, *kinds: str) -> None:
        """Stop at the first finding, of these kinds or of any, that is still open."""
        for finding in self.findings:
            if finding.kind in kinds or not kinds:
                finding.stop()

    def balanced(self) -> Study:
        """The same rows, weighted so that blocks do not confound. Without blocks, this study.

        A model that takes no propensity is fitted on this.
        """
        if (blocks := self.blocks) is None:
            return self

        def make() -> Study:
            balancing = balancing_weights(self.arm, blocks.weights(self), self.block_shares)
            weights = self.unit_weights * balancing
            other = self._with(row_weights=weights / weights.mean(), blocks=None)
            if (known := self.known_propensities) is not None:
                mix = group_sums(self.arm, weights)[:, None] * (True if known.all() else known > 0)
                other.known_propensities = mix / mix.sum(axis=0)
            other._cache["x"] = self.x
            return other

        return self.remember("balanced", make)

    def align(self, table: Any, name: str, by_position: bool = False) -> Any:
        """Return the study's rows of a table, series or array, dropping excluded arms.

        pandas objects are matched by index; Polars objects and arrays by position.
        """
        labelled = isinstance(table, pd.DataFrame | pd.Series)
        if not labelled:
            if is_polars(table):
                table = table.to_pandas()
            elif np.ndim(table) == 1:
                table = pd.Series(table)
            else:
                raise InputError(f"{name} must have one value per row of the study.")
        # A Polars study has no labels of its own, so a plain 0, 1, 2... means position.
        plain = by_position or (self._by_position and table.index.equals(pd.RangeIndex(len(table))))
        if labelled and not plain and not table.index.equals(self._source_index):
            return align(table, self.index, name)
        if len(table) not in (len(self), len(self._used)):
            raise InputError(
                f"{name} has {len(table):,} rows, but the study has {len(self):,}. "
                "They are matched by position, so they must have the same rows."
            )
        return (table if len(table) == len(self) else table[self._used]).set_axis(self.index)

    def _recounted(self) -> Self:
        self._source_index, self._used = self.index, np.ones(len(self), dtype=bool)
        return super()._recounted()

    def pair(self, arm: int) -> Study:
        """The two-arm study of `rows_of_pair`."""

        def make() -> Study:
            part = self.subset(self.rows_of_pair(arm))
            part.arm, part.labels = (
                (part.arm > 0).astype(np.int8),
                [self.labels[0], self.labels[arm]],
            )
            (part.control, part.treated), part.offered = part.labels, None
            if part.known_propensities is not None:
                both = part.known_propensities[[0, arm]]
                part.known_propensities = both / both.sum(axis=0)
            return part._recounted()

        return self if self.n_arms == 2 else self.remember(("pair", arm), make)

    def with_cluster(self, name: ColumnName) -> Study:
        """The same rows, grouped by another column."""
        other = self._with(cluster=name)
        audit(other)
        return other

    def with_columns(self, names: Iterable[ColumnName] = ()) -> Study:
        """The same study, holding only the columns that it uses and those of ``names`` it has."""
        corrected = [finding.column for finding in self.findings if finding.status == "corrected"]
        kept = self.data.columns.isin([*self.named_columns, *corrected, *names])
        other = self._with(data=self.data.loc[:, kept])
        other._cache = {k: self._cache[k] for k in ("x", "row_hashes") if k in self._cache}
        return other

    def settings(self) -> dict[str, Any]:
        """The keyword arguments that made this study, to read another frame the same way."""
        settings = {name: getattr(self, name) for name in _SETTINGS.split()}
        return settings | ({"treated": self.labels[1:]} if self.n_arms > 2 else {})

    def facts(self) -> dict[str, str]:
        """The design in words, for display."""
        assignment = {
            "None": "estimated from the covariates",
            "randomized": "constant" + " in each block" * bool(self.blocks) + " (randomized)",
        }
        facts = {
            "Outcome": str(self.outcome),
            "Treatment": str(self.treatment),
            "Covariates": listing(self.covariates, 20) or "none",
            "Propensity": assignment.get(str(self.propensity), f"known: {self.propensity!r}"),
        }
        if self.adjust_for:
            facts["Adjusted for"] = listing(self.adjust_for, 20)
        if self.cluster is not None:
            facts["Clusters"] = f"{self.n_clusters:,} in {self.cluster!r}"
        elif self.clusters is not None and not self.in_replicates:
            facts["Clusters"] = f"{self.n_clusters:,}, found by the audit"
        if self.blocks is not None:
            facts["Compared within"] = listing(self.blocks.names)
        if self.weights is not None:
            facts["Weights"] = str(self.weights)
        for status, heading in (("accepted", "Overruled"), ("open", "Open questions")):
            if names := [finding.name for finding in self.findings if finding.status == status]:
                facts[heading] = listing(names)
        return facts

    def _repr_html_(self) -> str:
        return display(f"Study of {self.headcount:,} rows", self.facts(), self.arms)

    def __repr__(self) -> str:
        facts = [f"{name}: {value}" for name, value in self.facts().items()]
        arms = self.arms.to_string(float_format="{:.4f}".format)
        return "\n".join([f"Study of {self.headcount:,} rows", *facts, "", arms])


def check_study(study: object, answered: bool = True) -> Study:
    """The door of every call that takes a study. With ``answered``, an open finding stops it."""
    if not isinstance(study, Study):
        raise InputError(
            f"Expected a Study; found {kind_of(study)}. Wrap the frame first, as in "
            f"{call('Study', 'frame', outcome='bought', treatment='mailed', covariates=['age'])}.",
            argument="study",
        )
    if answered:
        study.require_answers()
    return study
