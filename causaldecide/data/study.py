"""`Study`: the one door for data."""

import copy
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.core.display import display
from causaldecide.core.errors import InputError, listing
from causaldecide.core.spelling import call, kind_of
from causaldecide.data import columns, roles
from causaldecide.data.assignment import check_propensity, read_propensities
from causaldecide.data.blocks import Blocks
from causaldecide.data.campaigns import refuse_campaign
from causaldecide.data.coding import Arms, code_arms, code_outcome, count_arms
from causaldecide.data.copies import find_copies
from causaldecide.data.encoding import Encoder, Hashes
from causaldecide.data.finding import Finding
from causaldecide.data.finding_blocks import find_blocks
from causaldecide.data.frames import align, as_frame, column, is_polars

T = TypeVar("T")
_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3


class Study:
    """A trial or an observational study of one or more treatments against a control.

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
        How many people each row stands for. The study has a row for each of them.
    missing : list
        Codes for a missing value, such as -999. They apply at prediction too.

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
    clusters : array or None
        Each row's cluster: the named one or, where rows are copies, its set of copies.
    blocks : Blocks or None
        The strata, and any other column found to act as such.

    Examples
    --------
    >>> frame = pd.DataFrame({"mail": ["yes", "no"] * 4, "buy": [1, 0, 1, 1, 0, 0, 1, 0]})
    >>> Study(frame, outcome="buy", treatment="mail", treated="yes", covariates=[]).arms.rate
    arm
    yes    0.75
    no     0.25
    Name: rate, dtype: float64
    """

    # For studies that were saved without them.
    adjust_for: Sequence[Any] = ()
    accept: Sequence[str] = ()
    findings: Sequence[Finding] = ()

    def __init__(
        self,
        data: Any,
        *,
        outcome: Any,
        treatment: Any,
        covariates: Sequence[Any],
        treated: Any = None,
        control: Any = None,
        positive: Any = None,
        outcome_type: str | None = None,
        propensity: Any = None,
        cluster: Any = None,
        weights: Any = None,
        strata: Any = None,
        categorical: Any = None,
        counts: Any = None,
        missing: Any = None,
        adjust_for: Any = None,
        accept: Any = None,
    ) -> None:
        frame = as_frame(data)
        if len(frame) == 0:
            raise InputError("The data have no rows.")
        self.outcome, self.treatment, self.cluster = outcome, treatment, cluster
        self.treated, self.control, self.positive = treated, control, positive
        self.propensity, self.weights = check_propensity(propensity), weights
        self.strata, self.categorical, self.counts = strata, categorical, counts
        self.missing = roles.as_list(missing)
        codes = frozenset(map(columns.label, self.missing))
        self.covariates = roles.covariate_names(covariates, outcome, treatment)
        self.adjust_for, self.accept = roles.as_list(adjust_for), roles.as_list(accept)
        self.covariates = [name for name in self.covariates if name not in self.adjust_for]
        if counts is not None:
            others = [outcome, treatment, weights, *self.covariates]
            frame = roles.one_row_each(frame, counts, others, codes)

        arms = code_arms(column(frame, treatment, "treatment"), treated, control, codes)
        arm = arms.arm
        self._used: Bools = arm >= 0
        observed = column(frame, outcome, "outcome")
        y, self.family = code_outcome(observed, positive, outcome_type, codes, self._used)
        self.arms = count_arms(arms, y, self.family)
        self.labels: list[Any] = [arms.names[code] for code in arms.compared]
        self._source_index = frame.index
        self._by_position = is_polars(data)
        self.data = frame.copy(deep=not _COPY_ON_WRITE) if self._used.all() else frame[self._used]
        self.y: Floats = y[self._used]
        self.arm: Ints = arm[self._used]
        labelled = roles.categorical_names(categorical, self.covariates)
        self.encoder = Encoder.learn(self.data, self.covariates, codes, labelled)
        self._cache: dict[Hashable, Any] = {}
        refuse_campaign(self)
        self.row_weights: Floats | None = None if weights is None else roles.read_weights(self)
        self._read_design()

    def _read_design(self) -> None:
        self.clusters: Ints | None = None
        if self.cluster is not None:
            self.clusters = roles.read_clusters(self)
        elif self.counts is None:
            self.clusters = find_copies(self)
        strata = roles.strata_names(self.strata, self.outcome, self.treatment)
        self.blocks: Blocks | None = find_blocks(self, strata)
        self.known_propensities = read_propensities(self)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def index(self) -> pd.Index:
        return self.data.index

    @property
    def n_arms(self) -> int:
        """The control counts as one."""
        return len(self.labels)

    @property
    def arm_names(self) -> list[str]:
        """What a message calls each arm, as in "the treated rows"."""
        return (
            ["control", "treated"] if self.n_arms == 2 else ["control", *map(repr, self.labels[1:])]
        )

    @property
    def outcome_type(self) -> str:
        return self.family.name

    @property
    def w(self) -> Floats:
        return self.remember("w", lambda: (self.arm > 0).astype(np.float64))

    @property
    def known_propensity(self) -> Floats | float | None:
        """The declared chance of being treated at all."""
        if self.known_propensities is None:
            return None
        treated = self.known_propensities[1:].sum(axis=0)
        return float(treated[0]) if len(treated) == 1 else treated

    @property
    def eligible(self) -> Bools | None:
        """Which rows could have had each treated arm, with axes (arm, row); None if all could."""
        known = self.known_propensities
        return None if known is None or known.all() else known[1:] > 0

    @property
    def x(self) -> Floats:
        return self.remember("x", lambda: self.encoder.encode(self.data))

    @property
    def row_hashes(self) -> Hashes:
        return self.remember("row_hashes", lambda: self.encoder.hash_rows(self.data))

    @property
    def unit_weights(self) -> Floats:
        """Weights with mean 1; all ones if none were given."""
        return np.ones(len(self)) if self.row_weights is None else self.row_weights

    @property
    def n_clusters(self) -> int:
        """The number of independent units: clusters, or else rows."""
        return len(self) if self.clusters is None else int(self.clusters.max()) + 1

    @property
    def block_shares(self) -> Floats:
        """Each arm's share of each row's block, with axes (arm, row). It needs ``blocks``."""
        blocks = self.blocks
        assert blocks is not None
        return self.remember("block_shares", lambda: blocks.shares(self))

    def balanced(self) -> "Study":
        """The same rows, weighted so that blocks do not confound. Without blocks, this study.

        A model that takes no propensity is fitted on this.
        """
        if (blocks := self.blocks) is None:
            return self

        def make() -> Study:
            weights = self.unit_weights * blocks.balancing_weights(self)
            other = self._with(row_weights=weights / weights.mean(), blocks=None)
            if (known := self.known_propensities) is not None:
                mix = group_sums(self.arm, weights)[:, None] * (True if known.all() else known > 0)
                other.known_propensities = mix / mix.sum(axis=0)
            other._cache["x"] = self.x
            return other

        return self.remember("balanced", make)

    def remember(self, key: Hashable, make: Callable[[], T]) -> T:
        """Compute something once for these rows, so that learners and scores can share it."""
        if key not in self._cache:
            self._cache[key] = make()
        return self._cache[key]

    def numbers(self, name: Any, role: str) -> Floats:
        """A complete numeric column."""
        values = column(self.data, name, role)
        return columns.read_complete_numbers(values, role, self.encoder.missing)

    def groups(self, name: Any, role: str) -> Ints:
        """An id column as group numbers."""
        return columns.read_groups(column(self.data, name, role), role, self.encoder.missing)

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

    def subset(self, rows: Bools) -> "Study":
        """Some rows, with the same encoding and nothing that was fitted on the others."""
        part = self._with(data=self.data[rows], y=self.y[rows], arm=self.arm[rows])
        part._source_index, part._used = part.index, np.ones(len(part), dtype=bool)
        part._cache = {k: self._cache[k][rows] for k in ("x", "row_hashes") if k in self._cache}
        if self.clusters is not None:
            part.clusters = pd.factorize(self.clusters[rows])[0]
        if self.blocks is not None:
            part.blocks = self.blocks.take(rows)
        if self.row_weights is not None:
            part.row_weights = self.row_weights[rows] / self.row_weights[rows].mean()
        if self.known_propensities is not None and self.known_propensities.shape[1] > 1:
            part.known_propensities = self.known_propensities[:, rows]
        return part._recounted()

    def rows_of_pair(self, arm: int) -> Bools:
        """The rows of one treated arm, and the control rows that could have had it."""
        rows = (self.arm == 0) | (self.arm == arm)
        return rows if (eligible := self.eligible) is None else rows & eligible[arm - 1]

    def pair(self, arm: int) -> "Study":
        """The two-arm study of `rows_of_pair`."""

        def make() -> Study:
            part = self.subset(self.rows_of_pair(arm))
            part.arm, part.labels = (
                (part.arm > 0).astype(np.int8),
                [self.labels[0], self.labels[arm]],
            )
            part.control, part.treated = part.labels
            if part.known_propensities is not None:
                both = part.known_propensities[[0, arm]]
                part.known_propensities = both / both.sum(axis=0)
            return part._recounted()

        return self if self.n_arms == 2 else self.remember(("pair", arm), make)

    def _recounted(self) -> "Study":
        arms = Arms(self.arm, self.labels, list(range(self.n_arms)))
        self.arms = count_arms(arms, self.y, self.family)
        return self

    def with_covariates(self, names: Iterable[Any]) -> "Study":
        """The same rows with more covariates."""
        if not (new := tuple(n for n in names if n not in self.covariates)):
            return self

        def extend() -> Study:
            covariates = roles.covariate_names(
                [*self.covariates, *new], self.outcome, self.treatment
            )
            added = Encoder.learn(self.data, new, self.encoder.missing)
            encoder = Encoder(self.encoder.covariates + added.covariates, added.missing)
            return self._with(covariates=covariates, encoder=encoder)

        return self.remember(("with_covariates", new), extend)

    @property
    def adjusted(self) -> "Study":
        """The study as outcome and propensity models see it, with ``adjust_for`` as covariates."""
        return self.with_covariates(self.adjust_for)

    def with_cluster(self, name: Any) -> "Study":
        """The same rows, grouped by another column."""
        other = self._with(cluster=name)
        other._read_design()
        return other

    def with_columns(self, names: Iterable[Any] = ()) -> "Study":
        """The same study, holding only the columns that it uses and those of ``names`` it has."""
        given = self.propensity
        chances = list(given.values()) if isinstance(given, Mapping) else [given]
        named = [self.outcome, self.treatment, self.cluster, self.weights, self.counts]
        strata = roles.as_list(self.strata)
        kept = self.data.columns.isin(
            [*named, *chances, *strata, *self.covariates, *self.adjust_for, *names]
        )
        other = self._with(data=self.data.loc[:, kept])
        other._cache = {k: self._cache[k] for k in ("x", "row_hashes") if k in self._cache}
        return other

    def settings(self) -> dict[str, Any]:
        """The keyword arguments that made this study, to read another frame the same way."""
        names = "outcome treatment covariates treated control positive propensity cluster weights"
        names += " strata categorical counts missing outcome_type adjust_for accept"
        found = {name: getattr(self, name) for name in names.split()}
        return found | ({"treated": self.labels[1:]} if self.n_arms > 2 else {})

    def _with(self, **changes: Any) -> "Study":
        other = copy.copy(self)
        other.__dict__.update(changes, _cache={})
        return other

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_cache": {}}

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
        if self.cluster is not None:
            facts["Clusters"] = f"{self.n_clusters:,} in {self.cluster!r}"
        elif self.clusters is not None:
            facts["Different rows"] = f"{self.n_clusters:,}; the others are copies"
        if self.blocks is not None:
            facts["Compared within"] = listing(self.blocks.names)
        if self.weights is not None:
            facts["Weights"] = str(self.weights)
        return facts

    def _repr_html_(self) -> str:
        return display(f"Study of {len(self):,} rows", self.facts(), self.arms)

    def __repr__(self) -> str:
        facts = [f"{name}: {value}" for name, value in self.facts().items()]
        arms = self.arms.to_string(float_format="{:.4f}".format)
        return "\n".join([f"Study of {len(self):,} rows", *facts, "", arms])


def check_study(study: Any) -> Study:
    if not isinstance(study, Study):
        raise InputError(
            f"Expected a Study; found {kind_of(study)}. Wrap the frame first, as in "
            f"{call('Study', 'frame', outcome='bought', treatment='mailed', covariates=['age'])}.",
            argument="study",
        )
    return study
