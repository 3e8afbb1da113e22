"""Deciding for a file, whole or in parts, with its drift check and its forecast."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.campaign.changes import RESPONSES, Change, objection, respond
from causaldecide.campaign.drift import SAMPLED_ROWS, Check
from causaldecide.campaign.error_model import ErrorModel
from causaldecide.campaign.file_column import FileColumn
from causaldecide.campaign.forecast import Forecast
from causaldecide.campaign.marginals import Marginal, Numbers, read_columns
from causaldecide.campaign.thinning import lots
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, check_choice, check_number, listing, quietly, warn
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Frame, Label
from causaldecide.core.words import Interval
from causaldecide.data.columns import read_dates
from causaldecide.data.covariates import Numeric
from causaldecide.data.frames import as_frame, column
from causaldecide.decision import stages
from causaldecide.decision.costs import Costs, compile_payoff, cost_columns
from causaldecide.decision.decide import payoff_and_units
from causaldecide.decision.estimates import Estimates, error_columns
from causaldecide.decision.means import Means
from causaldecide.decision.payoff import Payoff
from causaldecide.decision.stages import Options, Part, Settled
from causaldecide.inference.intervals import INTERVAL_COLUMNS
from causaldecide.learners.base import Learner

Reader = Callable[[], Iterable[Frame]]


@dataclass(frozen=True)
class Scorer:
    """A model as it is to be used: under ``costs``, which may not be the ``studied`` ones.

    ``revenue`` names the observed money on which the study was judged, if any. ``effects`` is
    from `summarise_effects`.
    """

    learner: Learner
    marginals: Sequence[Marginal]
    evidence: ErrorModel | None
    studied: Costs | None
    costs: Costs
    revenue: ColumnName
    effects: Numbers | None

    @property
    def missing(self) -> frozenset[str]:
        return self.learner.encoder_.missing

    @property
    def offers(self) -> list[Label]:
        return self.learner.labels_[1:]

    @cached_property
    def columns(self) -> list[ColumnName]:
        """The covariates, and then the other columns that the costs name."""
        return list(dict.fromkeys([*self.learner.encoder_.names, *cost_columns(self.costs)]))

    def dates(self, rows: pd.DataFrame) -> dict[ColumnName, Floats]:
        """The numeric covariates that these rows hold as dates, in days."""
        possible = {name for name, dtype in rows.dtypes.items() if dtype.kind in "MOU"}
        days = {
            covariate.name: read_dates(column(rows, covariate.name, "covariate"), self.missing)
            for covariate in self.learner.encoder_.covariates
            if covariate.name in possible and isinstance(covariate, Numeric)
        }
        return {name: values for name, values in days.items() if values is not None}

    def backdated(self, rows: pd.DataFrame, days_later: float | None) -> pd.DataFrame:
        """The rows with their dates as long before the study as they are before the file."""
        if days_later:
            rows = rows.copy(deep=False)
            for name, days in self.dates(rows).items():
                rows[name] = days - days_later
        return rows

    def estimates(self, rows: pd.DataFrame, level: float = 0.95) -> Estimates:
        family, table = self.learner.family_, self.learner._columns(rows, level)
        effect_se, treated_se, covariance = map(table.get, error_columns(family))
        means = Means(table["ite"], table[family.treated], effect_se, treated_se, covariance)
        return Estimates(means, family, self.offers, rows)

    def payoff(self, rows: pd.DataFrame) -> Payoff:
        return compile_payoff(self.costs, self.offers, rows, self.missing)

    def profit(self, rows: pd.DataFrame) -> Floats:
        with quietly():
            return self.payoff(rows).ecp(self.estimates(rows).means)

    def read(self, rows: pd.DataFrame) -> Floats:
        """As `read_columns`. One that only the study's costs name is taken at its mean."""
        columns = np.empty((len(self.marginals), len(rows)))
        for marginal, values in zip(self.marginals, columns, strict=True):
            if isinstance(marginal, Numbers) and marginal.name not in self.columns:
                values[:] = marginal.mean
            else:
                values[:] = read_columns([marginal], rows, self.missing)[0]
        return columns

    def studied_payoff(self, columns: Floats) -> Payoff:
        """The payoff under the study's costs, of columns from `read`."""
        costs = self.studied or self.costs
        named, pairs = cost_columns(costs), zip(self.marginals, columns, strict=True)
        data = {m.name: m.decode(values) for m, values in pairs if m.name in named}
        return compile_payoff(costs, self.offers, pd.DataFrame(data) if data else None)


@dataclass(frozen=True, kw_only=True)
class FileOptions(Options):
    """The options of `Model.decide`: those of any list, and two about the file."""

    drift: str = "refuse"
    days_later: float | None = None

    def __post_init__(self) -> None:
        check_choice("drift", self.drift, RESPONSES)
        if self.days_later is not None:
            check_number("days_later", self.days_later)
        super().__post_init__()


class Listing:
    """The decisions for a file. Making it checks the rows and settles the list; going through it
    gives each part with its decisions table.

    Attributes
    ----------
    attrs : dict
        Those of the decisions table. The totals are there once all parts have been given.
    """

    def __init__(self, scorer: Scorer, read: Reader, options: FileOptions) -> None:
        self._scorer, self._read, self._options = scorer, read, options
        self._only: Part | None = None
        self._payoff: Payoff | None = None
        self._sizes: list[int] = []
        sample, units = self._survey()
        dates, sample = list(scorer.dates(sample)), scorer.backdated(sample, options.days_later)
        self._sampled = scorer.read(sample)
        used = [j for j, marginal in enumerate(scorer.marginals) if marginal.name in scorer.columns]
        check = Check(
            [scorer.marginals[j] for j in used], self._sampled[used], sample, scorer.profit,
            cost_columns(scorer.costs), dates, vouched=options.drift == "accept",
        )  # fmt: skip
        self._changes = self._check_columns(check) if len(sample) else []
        self._settled, effects = self._settle(units)
        if scorer.effects is not None and len(effects) and not objection(self._changes):
            moved = check.change_in_effects(FileColumn(scorer.effects, effects))
            respond(moved, len(sample), options.drift)
            self._changes += moved
        self.attrs: dict[str, Any] = {
            "action": options.action,
            "drift": [asdict(change) for change in self._changes],
        }
        if scorer.revenue is not None:
            self.attrs["revenue"] = scorer.revenue

    def _survey(self) -> tuple[pd.DataFrame, Ints | None]:
        """A sample of the rows, and all rows' units, with whose payoff their parts must agree."""
        scorer, unit = self._scorer, self._options.unit
        sample, drawn, narrow = None, np.empty(0), []
        for frame in self._read():
            rows = as_frame(frame, "frame")
            sample, drawn = _lowest_lots(sample, drawn, rows, sum(self._sizes))
            self._sizes.append(len(rows))
            if unit is not None:
                roles = dict.fromkeys(cost_columns(scorer.costs), "cost") | {unit: "unit"}
                narrow.append(pd.concat([column(rows, *role) for role in roles.items()], axis=1))
        if sample is None:
            raise InputError("There are no parts to decide for. Give at least one frame.")
        for name in cost_columns(scorer.costs):
            column(sample, name, "cost")
        if unit is None:
            return sample, None
        self._payoff, units = payoff_and_units(
            scorer.costs, scorer.offers, pd.concat(narrow), unit, scorer.missing
        )
        return sample, units

    def _check_columns(self, check: Check) -> list[Change]:
        dates, response, days_later = check.dates, self._options.drift, self._options.days_later
        if days_later and not dates:
            raise InputError(
                f"{argument('days_later')} moves dates, but no covariate of this file holds any. "
                "Leave it out, or write the dates as dates, such as 2024-01-31.",
                argument="days_later",
            )
        changes = check.changes()
        respond(changes, len(check.rows), response)
        # Nothing in the same customers' unchanged dates shows that time has passed.
        if dates and days_later is None and response != "ignore" and not objection(changes):
            warn(
                f"The dates in {listing(dates)} end no later than the study's, so this file is "
                "taken to be of the same time. Say how many days after the study it was drawn in "
                f"{argument('days_later')}, or confirm with {argument('days_later', 0)}."
            )
        return changes

    def _parts(self, again: bool) -> Iterator[Part]:
        if self._only is not None:
            yield self._only
            return
        scorer, start, total = self._scorer, 0, sum(self._sizes)
        for frame in self._read():
            rows = as_frame(frame, "frame")
            span = slice(start, start := start + len(rows))
            if start > total:
                break
            with quietly(again):
                backdated = scorer.backdated(rows, self._options.days_later)
                estimates = scorer.estimates(backdated, self._options.level)
            payoff = scorer.payoff(rows) if self._payoff is None else self._payoff.take(span)
            part = Part(estimates, payoff, rows, span.start)
            self._only = part if len(self._sizes) == 1 else None
            yield part
        if start != total:
            raise InputError(
                f"The file had {total:,} rows when it was first read, and has changed since. "
                "It is read three times, and must give the same rows each time."
            )

    def _settle(self, units: Ints | None) -> tuple[Settled, Floats]:
        """The list, and the mean effect over arms in a sample of the rows."""
        numbers: dict[str, Floats] = {}
        shape, fingerprint, effects = (len(self._scorer.offers), sum(self._sizes)), 0, []
        for part in self._parts(again=False):
            of_part, share = stages.score(part, self._options)
            fingerprint += share
            sampled = lots(part.start, len(part.rows)) * shape[1] < SAMPLED_ROWS
            effects.append(part.estimates.means.effect[:, sampled].mean(axis=0))
            numbers = numbers or {name: np.empty(shape) for name in of_part}
            for name, values in of_part.items():
                numbers[name][:, part.span] = values
        settled = stages.settle(numbers, fingerprint, units, self._scorer.offers, self._options)
        return settled, np.concatenate(effects)

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        scorer, options, whole = self._scorer, self._options, self._settled
        treated = np.bincount(whole.shown[whole.columns["treat"]], minlength=len(scorer.offers))
        forecast, spent = None, np.zeros(2)
        if scorer.evidence is not None and treated.any():
            broken = {change.column for change in self._changes if change.fault}
            unread = [j for j, m in enumerate(scorer.marginals) if str(m.name) in broken]
            forecast = Forecast(scorer.evidence, treated, unread)
        for part in self._parts(again=True):
            settled = whole.take(part.span)
            spent += stages.spending(part, settled)
            if forecast is not None:
                self._tally(forecast, part, settled)
            columns = stages.table_columns(part, settled, options) | _estimates(part, settled)
            yield part.rows, pd.DataFrame(columns, index=part.rows.index, copy=False)
        totals = stages.allocation_totals(whole, spent, scorer.offers, options.level)
        self.attrs |= {"allocation": totals} | self._forecast(forecast, bool(treated.any()))

    def _tally(self, forecast: Forecast, part: Part, settled: Settled) -> None:
        scorer, arm, treat = self._scorer, settled.shown, settled.columns["treat"]
        rows = forecast.sampled(arm, treat, lots(part.start, len(treat)))
        if self._sampled.shape[1] == sum(self._sizes):
            columns = self._sampled[:, part.start + rows]
        else:
            columns = scorer.read(scorer.backdated(part.rows.iloc[rows], self._options.days_later))
        forecast.add(part, arm, treat, rows, columns, scorer.studied_payoff(columns))

    def _forecast(self, forecast: Forecast | None, anyone: bool) -> dict[str, Interval | str]:
        if not anyone:
            return {k: dict.fromkeys(INTERVAL_COLUMNS, 0.0) for k in ("profit", "extra_outcomes")}
        if forecast is None:
            return {"no_forecast": "The analysis had no costs, so no list was judged in it."}
        if reason := objection(self._changes) or forecast.obstacle():
            return {"no_forecast": reason}
        intervals = forecast.intervals(self._options.level)
        if forecast.revenue:
            # Marked in the forecast itself, which may reach `measure` apart from its list.
            intervals["profit"]["on_revenue"] = True
        return {**intervals}


def summarise_effects(learner: Learner, rows: pd.DataFrame) -> Numbers:
    """The mean over arms of the effects that a learner gives its study's ``rows``."""
    with quietly():
        table = learner._columns(rows[lots(0, len(rows)) * len(rows) < SAMPLED_ROWS], 0.95)
    return Numbers.of("(estimated effect)", table["ite"].mean(axis=0))


def _lowest_lots(
    sample: pd.DataFrame | None, drawn: Floats, rows: pd.DataFrame, start: int
) -> tuple[pd.DataFrame, Floats]:
    """The sample so far and its lots, after one more part."""
    drawn = np.r_[drawn, lots(start, len(rows))]
    kept = np.ones(len(drawn), dtype=bool)
    if len(drawn) > SAMPLED_ROWS:
        kept = drawn < np.partition(drawn, SAMPLED_ROWS)[SAMPLED_ROWS]
    if sample is None:
        return rows if kept.all() else rows[kept], drawn[kept]
    return pd.concat([sample[kept[: len(sample)]], rows[kept[len(sample) :]]]), drawn[kept]


def _estimates(part: Part, settled: Settled) -> dict[str, Floats]:
    """Of the arm that each row's line is about."""
    family, means = part.estimates.family, part.estimates.means
    return {
        "ite": stages.of_arm(means.effect, settled.shown),
        family.treated: stages.of_arm(means.treated, settled.shown),
        family.control: np.clip(means.control, family.low, family.high),
    }
