"""Deciding for a file, whole or in parts, with its drift check and its forecast."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.campaign import drift
from causaldecide.campaign.evidence import Evidence
from causaldecide.campaign.forecast import Forecast
from causaldecide.campaign.marginals import Marginal, Numbers, read_columns
from causaldecide.campaign.thinning import lots
from causaldecide.core.arrays import Floats, Ints
from causaldecide.core.errors import InputError, StatisticalWarning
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

Reader = Callable[[], Iterable[Any]]


@dataclass(frozen=True)
class Scorer:
    """A model as it is to be used: under ``costs``, which may not be the ``studied`` ones."""

    learner: Learner
    marginals: Sequence[Marginal]
    evidence: Evidence | None
    studied: Costs | None
    costs: Costs

    @property
    def missing(self) -> frozenset[str]:
        return self.learner.encoder_.missing

    @property
    def offers(self) -> list[Any]:
        return self.learner.labels_[1:]

    @cached_property
    def columns(self) -> list[Any]:
        """The covariates, and then the other columns that the costs name."""
        return list(dict.fromkeys([*self.learner.encoder_.names, *cost_columns(self.costs)]))

    def estimates(self, rows: pd.DataFrame, level: float = 0.95) -> Estimates:
        family, found = self.learner.family_, self.learner._columns(rows, level)
        means = Means(found["ite"], found[family.treated], *map(found.get, error_columns(family)))
        return Estimates(means, family, self.offers, rows)

    def payoff(self, rows: pd.DataFrame) -> Payoff:
        return compile_payoff(self.costs, self.offers, rows, self.missing)

    def profit(self, rows: pd.DataFrame) -> Floats:
        with quietly():
            return self.payoff(rows).ecp(self.estimates(rows).means)

    def read(self, rows: pd.DataFrame) -> Floats:
        """As `read_columns`. One that only the study's costs name is taken at its mean."""
        found = np.empty((len(self.marginals), len(rows)))
        for own, values in zip(self.marginals, found, strict=True):
            if isinstance(own, Numbers) and own.name not in self.columns:
                values[:] = own.mean
            else:
                values[:] = read_columns([own], rows, self.missing)[0]
        return found

    def studied_payoff(self, columns: Floats) -> Payoff:
        """The payoff under the study's costs, of columns from `read`."""
        costs = self.studied or self.costs
        named, pairs = cost_columns(costs), zip(self.marginals, columns, strict=True)
        data = {own.name: own.decode(values) for own, values in pairs if own.name in named}
        return compile_payoff(costs, self.offers, pd.DataFrame(data) if data else None)


class Listing:
    """The decisions for a file. Making it checks the rows and settles the list; going through it
    gives each part with its decisions table.

    Attributes
    ----------
    attrs : dict
        Those of the decisions table. The totals are there once all parts have been given.
    """

    def __init__(self, scorer: Scorer, read: Reader, options: Options, on_drift: str) -> None:
        self._scorer, self._read, self._options = scorer, read, options
        self._only: Part | None = None
        self._payoff: Payoff | None = None
        self._sizes: list[int] = []
        sample, units = self._survey()
        self._sampled = scorer.read(sample)
        self._changes: list[drift.Change] = []
        if len(sample):
            used = [j for j, own in enumerate(scorer.marginals) if own.name in scorer.columns]
            self._changes = drift.find_changes(
                [scorer.marginals[j] for j in used],
                self._sampled[used],
                sample,
                scorer.profit,
                cost_columns(scorer.costs),
            )
            drift.respond(self._changes, len(sample), on_drift)
        self._settled = self._settle(units)
        self.attrs: dict[str, Any] = {
            "action": options.action,
            "drift": [asdict(own) for own in self._changes],
        }

    def _survey(self) -> tuple[pd.DataFrame, Ints | None]:
        """A sample of the rows, and all rows' units, with whose payoff their parts must agree."""
        scorer, unit = self._scorer, self._options.unit
        sample, drawn, narrow = None, np.empty(0), []
        for given in self._read():
            rows = as_frame(given, "frame")
            sample, drawn = _lowest_lots(sample, drawn, rows, sum(self._sizes))
            self._sizes.append(len(rows))
            if unit is not None:
                roles = dict.fromkeys(cost_columns(scorer.costs), "cost") | {unit: "unit"}
                narrow.append(pd.concat([column(rows, *own) for own in roles.items()], axis=1))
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

    def _parts(self, again: bool) -> Iterator[Part]:
        if self._only is not None:
            yield self._only
            return
        scorer, start, total = self._scorer, 0, sum(self._sizes)
        for given in self._read():
            rows = as_frame(given, "frame")
            span = slice(start, start := start + len(rows))
            if start > total:
                break
            with quietly(again):
                found = scorer.estimates(rows, self._options.level)
            payoff = scorer.payoff(rows) if self._payoff is None else self._payoff.take(span)
            part = Part(found, payoff, rows, span.start)
            self._only = part if len(self._sizes) == 1 else None
            yield part
        if start != total:
            raise InputError(
                f"The file had {total:,} rows when it was first read, and has changed since. "
                "It is read three times, and must give the same rows each time."
            )

    def _settle(self, units: Ints | None) -> Settled:
        numbers: dict[str, Floats] = {}
        shape, file = (len(self._scorer.offers), sum(self._sizes)), 0
        for part in self._parts(again=False):
            found, share = stages.score(part, self._options)
            file += share
            numbers = numbers or {name: np.empty(shape) for name in found}
            for name, own in found.items():
                numbers[name][:, part.span] = own
        return stages.settle(numbers, file, units, self._scorer.offers, self._options)

    def __iter__(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        scorer, options, whole = self._scorer, self._options, self._settled
        treated = np.bincount(whole.shown[whole.columns["treat"]], minlength=len(scorer.offers))
        forecast, spent = None, np.zeros(2)
        if scorer.evidence is not None and treated.any():
            broken = {own.column for own in self._changes if own.fault}
            unread = [j for j, own in enumerate(scorer.marginals) if str(own.name) in broken]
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
        arm, treat = settled.shown, settled.columns["treat"]
        rows = forecast.sampled(arm, treat, lots(part.start, len(treat)))
        if self._sampled.shape[1] == sum(self._sizes):
            columns = self._sampled[:, part.start + rows]
        else:
            columns = self._scorer.read(part.rows.iloc[rows])
        forecast.add(part, arm, treat, rows, columns, self._scorer.studied_payoff(columns))

    def _forecast(self, forecast: Forecast | None, anyone: bool) -> dict[str, Any]:
        if not anyone:
            return {k: dict.fromkeys(INTERVAL_COLUMNS, 0.0) for k in ("profit", "extra_outcomes")}
        if forecast is None:
            return {"no_forecast": "The analysis had no costs, so no list was judged in it."}
        if grave := [own for own in self._changes if own.matters]:
            return {"no_forecast": f"The study had no rows like these. {grave[0]}"}
        if obstacle := forecast.obstacle():
            return {"no_forecast": obstacle}
        return forecast.intervals(self._options.level)


def _lowest_lots(
    sample: pd.DataFrame | None, drawn: Floats, rows: pd.DataFrame, start: int
) -> tuple[pd.DataFrame, Floats]:
    """The sample so far and its lots, after one more part."""
    own = lots(start, len(rows))
    drawn = np.r_[drawn, own]
    kept = np.ones(len(drawn), dtype=bool)
    if len(drawn) > drift.SAMPLED_ROWS:
        kept = drawn < np.partition(drawn, drift.SAMPLED_ROWS)[drift.SAMPLED_ROWS]
    if sample is None:
        return rows if kept.all() else rows[kept], drawn[kept]
    return pd.concat([sample[kept[: len(sample)]], rows[kept[len(sample) :]]]), drawn[kept]


def _estimates(part: Part, settled: Settled) -> dict[str, Floats]:
    """Of the arm that each row's line is about."""
    family, means = part.found.family, part.found.means
    return {
        "ite": stages.of_arm(means.effect, settled.shown),
        family.treated: stages.of_arm(means.treated, settled.shown),
        family.control: np.clip(means.control, family.low, family.high),
    }


@contextmanager
def quietly(quiet: bool = True) -> Iterator[None]:
    """For rows whose gaps and new labels are reported when they are scored."""
    with warnings.catch_warnings():
        if quiet:
            warnings.simplefilter("ignore", StatisticalWarning)
        yield
