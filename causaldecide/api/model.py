"""`Model`: what is needed to use an analysis on new rows, and none of the study's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causaldecide.api.saving import export_model
from causaldecide.campaign.error_model import ErrorModel, fit_error_model
from causaldecide.campaign.explain import Explainer, explanation, top_reasons
from causaldecide.campaign.marginals import Marginal, Numbers, summarise
from causaldecide.campaign.scoring import FileOptions, Listing, Reader, Scorer, summarise_effects
from causaldecide.core.display import display
from causaldecide.core.errors import InputError, check_count, listing
from causaldecide.core.spelling import argument
from causaldecide.core.types import ColumnName, Frame, Label, PathLike
from causaldecide.core.words import Words
from causaldecide.data.counts import MOST_PEOPLE
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs, check_costs, cost_columns
from causaldecide.decision.lists import Eligible
from causaldecide.evaluation.rules import Rule
from causaldecide.learners.base import Learner, without_rows

_OPTIONS = ["costs", *(option.name for option in fields(FileOptions) if option.name != "control")]


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A fitted learner with its costs, its limits and the action that the analysis advised.

    It is `Analysis.model`, and what `causaldecide.load` makes of an exported file. Of the study it
    keeps only summaries, for the forecast and the drift check.

    Attributes
    ----------
    action, arm
        What `decide` does unless told otherwise.
    defaults : dict
        The options of `decide` that were given to `analyze`.
    revenue : column name or None
        The observed money on which the analysis was judged, and which it forecasts.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000)
    >>> model = cd.analyze(sim.study(), sim.costs, learner=cd.TLearner(), compare=[]).model
    >>> decisions = model.decide(sim.data.head(1000), capacity=100)
    >>> int(decisions.treat.sum()), decisions.attrs["profit"]["conf_low"] > 0
    (100, True)
    """

    learner: Learner
    costs: Costs | None
    marginals: list[Marginal]
    evidence: ErrorModel | None = None
    action: str = "target"
    arm: Label = None
    defaults: dict[str, Any] = field(default_factory=dict)
    words: Words = field(default_factory=Words)
    studied_costs: Costs | None = None
    revenue: ColumnName = None
    effects: Numbers | None = None

    @classmethod
    def of(
        cls,
        learner: Learner,
        study: Study,
        rule: Rule | None,
        *,
        action: str = "target",
        arm: Label = None,
        words: Words | None = None,
        **defaults: Any,
    ) -> Model:
        """From a learner fitted on ``study``, and the ``rule`` made of its held-out estimates."""
        bare, words = without_rows(learner), words or Words()
        study = study.one_row_each(MOST_PEOPLE)
        if rule is None:
            return cls(bare, None, summarise(study, study, []), None, action, arm, defaults, words)
        sample, costs = rule.sample, rule.sample.costs
        marginals = summarise(study, sample.study.one_row_each(MOST_PEOPLE), cost_columns(costs))
        return cls(
            bare, costs, marginals, fit_error_model(learner, rule, marginals), action, arm,
            defaults, words, costs, sample.observed_benefit, summarise_effects(learner, study.data),
        )  # fmt: skip

    def with_costs(self, costs: Costs) -> Model:
        """The same model under other costs. The advice was for the old ones, so this targets."""
        if check_costs(costs) == self.costs:
            return self
        return replace(self, costs=costs, action="target", arm=None)

    def columns(self, **options: Any) -> list[ColumnName]:
        """The columns that `decide` reads under these options."""
        model, checked = self._read(None, options)
        unit, eligible = checked.unit, checked.eligible
        flags = eligible.values() if isinstance(eligible, Mapping) else [eligible]
        named = [name for name in (unit, *flags) if isinstance(name, str)]
        return list(dict.fromkeys([*model._scorer.columns, *named]))

    def predict(self, frame: Frame, level: float = 0.95) -> pd.DataFrame:
        """The learner's estimates table."""
        return self.learner.predict(frame, level)

    def decide(self, frame: Frame, action: str | None = None, **options: Any) -> pd.DataFrame:
        """Check new rows against the study, make their list, and forecast what it will earn.

        Parameters
        ----------
        action : None, "target", "treat_all" or "treat_none"
            By default the advised one or, under new ``costs``, ``"target"``.
        **options
            Those of `causaldecide.decide`, and three more. ``costs`` takes the place of the
            model's. ``days_later`` is how long after the study the file was drawn: dates among the
            covariates are moved back by it. ``drift`` says what to do if a column that matters is
            blank, stuck, recoded, swapped, in other units or of later dates: ``"refuse"``, or give
            the list without a forecast and ``"warn"`` or ``"ignore"``. ``"accept"`` vouches that
            the rows are a true segment, which gets a forecast if the study had such values.

        Returns
        -------
        DataFrame
            That of `causaldecide.decide`, with the effect and both means. Its ``attrs`` also hold
            the ``action``; the forecast ``profit`` and ``extra_outcomes`` of the rows treated, with
            intervals, or else ``no_forecast`` with the reason; and in ``drift`` a record for each
            column that differs from the study. Summing ``ecp`` overstates what a list earns.
        """
        rows = as_frame(frame, "frame")
        parts = self.decide_in_parts(lambda: [rows], action, **options)
        ((_, decisions),) = parts
        decisions.attrs = parts.attrs
        return decisions

    def decide_in_parts(self, read: Reader, action: str | None = None, **options: Any) -> Listing:
        """`decide` for a file that is too large for memory, with limits over the whole of it.

        ``read()`` gives the file as consecutive frames, and is called three times. Going through
        the result gives each frame with its decisions, after which its ``attrs`` are complete.
        """
        model, checked = self._read(action, options)
        return Listing(model._scorer, read, checked)

    def explain(self, frame: Frame, **options: Any) -> pd.DataFrame:
        """What each covariate, and each column of per-row costs, adds to a row's ``ecp``.

        With the last column, ``base``, a row adds up to the ``ecp`` that `decide` gives under the
        same ``options``; with several arms that is of its ``best_arm``. These are Shapley values.
        They explain the model, and do not say what would happen if a covariate were changed.
        """
        rows = as_frame(frame, "frame")
        return self._explain(rows, self.decide(rows, **options), options)

    def reasons(
        self, frame: Frame, top: int = 3, decisions: pd.DataFrame | None = None, **options: Any
    ) -> pd.DataFrame:
        """Each row's ``top`` largest contributions in words, as ``reason_1`` and so on.

        Give the rows' ``decisions`` if they are at hand, as they are for a part of a long file.
        """
        rows, count = as_frame(frame, "frame"), check_count("top", top, 1)
        decisions = self.decide(rows, **options) if decisions is None else decisions
        return top_reasons(self._explain(rows, decisions, options), rows, count, self.words)

    def export(self, path: PathLike, *, allow_study_values: bool = False) -> Path:
        """Write one small file for `causaldecide.load`, which then needs no R.

        A model that holds values of single rows of the study is refused, unless
        ``allow_study_values``. Eligibility that was given row by row is not kept: new files then
        need a column ``eligible``, or ``eligible_<arm>``.
        """
        defaults = {
            name: _as_columns(value, name) if name == "eligible" else value
            for name, value in self.defaults.items()
        }
        return export_model(replace(self, defaults=defaults), path, allow_study_values)

    def _explain(
        self, rows: pd.DataFrame, decisions: pd.DataFrame, options: dict[str, Any]
    ) -> pd.DataFrame:
        model, checked = self._read(None, options)
        arm = np.zeros(len(rows), dtype=np.intp)
        if "best_arm" in decisions:
            arm = pd.Index(model._scorer.offers).get_indexer(decisions["best_arm"])
        rows, ecp = model._scorer.backdated(rows, checked.days_later), decisions["ecp"].to_numpy()
        return explanation(model._explainer, rows, arm, ecp, checked.unit)

    def _read(self, action: str | None, options: dict[str, Any]) -> tuple[Model, FileOptions]:
        """The model under any new costs, and the options with its defaults."""
        if unknown := [name for name in options if name not in _OPTIONS]:
            raise InputError(
                f"There is no option {listing(unknown)}. The options are {listing(_OPTIONS, 20)}.",
                argument=unknown[0],
            )
        given = dict(options)
        model = self if (costs := given.pop("costs", None)) is None else self.with_costs(costs)
        given["action"] = action or given.get("action") or model.action
        given["arm"] = model.arm if given.get("arm") is None else given["arm"]
        return model, FileOptions(**model.defaults | given, control=self.learner.labels_[0])

    @cached_property
    def _scorer(self) -> Scorer:
        if self.costs is None:
            raise InputError(
                f"The analysis had no costs, which a list needs. Pass {argument('costs')}.",
                argument="costs",
            )
        return Scorer(
            self.learner, self.marginals, self.evidence, self.studied_costs, self.costs,
            self.revenue, self.effects,
        )  # fmt: skip

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._scorer)

    def _facts(self) -> dict[str, str]:
        labels = self.learner.labels_
        arm = f" with {self.arm!r}" if self.action == "treat_all" and len(labels) > 2 else ""
        return {
            "Learner": type(self.learner).__name__,
            "Covariates": listing(self.learner.encoder_.names, 20) or "none",
            "Arms": f"{listing(labels[1:], 20)} against {labels[0]!r}",
            "Action": "none, as there are no costs" if self.costs is None else self.action + arm,
        } | {name.title(): str(value) for name, value in self.defaults.items() if value is not None}

    def _repr_html_(self) -> str:
        return display("Model", self._facts())

    def __repr__(self) -> str:
        return "\n".join(["Model", *(f"{name}: {fact}" for name, fact in self._facts().items())])


def _as_columns(eligible: Eligible, name: str) -> Eligible:
    """With the name of a column in place of any flags of the study's own rows."""
    if isinstance(eligible, Mapping):
        return {arm: _as_columns(flags, f"{name}_{arm}") for arm, flags in eligible.items()}
    return name if pd.api.types.is_list_like(eligible) else eligible
