"""`Analysis`: a fitted learner with its verdict, and everything that can be asked of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from causaldecide import reporting, targeting
from causaldecide.api.evaluation import Evaluation
from causaldecide.api.model import Model
from causaldecide.api.plan import Plan, check_power
from causaldecide.api.saving import save_analysis
from causaldecide.api.settings import Environment, Settings
from causaldecide.api.stability import repeated_splits
from causaldecide.campaign.plan_next import size_next_trial
from causaldecide.core.errors import check_count, check_number
from causaldecide.core.types import ColumnNames, Frame, PathLike
from causaldecide.core.words import Words
from causaldecide.data.frames import without_sole_arm
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs
from causaldecide.decision.limits import TOTAL, Capacity, Limits
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics, diagnose
from causaldecide.evaluation.effects import Effects
from causaldecide.evaluation.verdict import Verdict
from causaldecide.learners.base import Learner
from causaldecide.learners.held_out import FoldModels

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    """The result of `analyze`.

    Attributes
    ----------
    learner : Learner
        The deciding learner, fitted on the whole study.
    held_out : dict
        Each learner's held-out estimates, the deciding one first.
    evaluation : Evaluation
    """

    study: Study
    test: Study | None
    learner: Learner
    held_out: dict[str, pd.DataFrame]
    evaluation: Evaluation
    settings: Settings
    environment: Environment
    fold_models: FoldModels | None = None

    @property
    def costs(self) -> Costs | None:
        """None if the analysis was given none."""
        return self.evaluation.costs if self.settings.priced else None

    @property
    def words(self) -> Words:
        """What its texts call the rows, the outcome and profit."""
        return self.evaluation.words

    @property
    def judged(self) -> Study:
        """The study on which profit was measured."""
        return self.evaluation.sample.study

    @cached_property
    def limits(self) -> dict[str, Any]:
        """The budget and capacity per row, as `Evaluation.policy` takes them."""
        settings, study = self.settings, self.judged
        limits = Limits.of_list(settings.budget, settings.capacity, study.labels[1:])
        units = (
            study.headcount
            if settings.unit is None
            else int(study.groups(settings.unit, "unit").max()) + 1
        )
        named = [(TOTAL, limits.capacity), *zip(study.labels[1:], limits.by_arm, strict=False)]
        shares = {name: most / units for name, most in named if most < units}
        return {
            "share": shares if shares.keys() - {TOTAL} else shares.get(TOTAL),
            "budget_per_row": limits.budget / study.headcount
            if np.isfinite(limits.budget)
            else None,
        }

    @cached_property
    def verdict(self) -> Verdict:
        """What to do, with its risk and the held-out profits behind it. It needs costs."""
        targeting.require_costs(self, "A verdict")
        return self.evaluation.verdict(None, **self.limits)

    @property
    def recommendation(self) -> str:
        """The verdict's action where the data settle it, and else ``"undecided"``."""
        return self.verdict.recommendation if self.settings.priced else "undecided"

    @cached_property
    def effects(self) -> Effects:
        """Each arm's average effect on the outcome, and how much it varies between rows."""
        return Effects.of(self.evaluation.rule())

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.judged, self.evaluation, random_state=self.settings.random_state)

    def summary(self) -> pd.DataFrame:
        """The evaluation's summary or, without costs, that of `effects`."""
        return (self.evaluation if self.settings.priced else self.effects).summary()

    @cached_property
    def model(self) -> Model:
        """The learner with its costs, action and forecast, and none of the study's rows."""
        settings = self.settings
        if not settings.priced:
            return Model.of(self.learner, self.study, None, words=self.words)
        return Model.of(
            self.learner, self.study, self.evaluation.rule(), action=self.verdict.action,
            arm=self.verdict.best_arm, words=self.words, budget=settings.budget,
            capacity=settings.capacity, unit=settings.unit, eligible=settings.eligible,
        )  # fmt: skip

    def predict(self, frame: Frame | None = None, level: float = 0.95) -> pd.DataFrame:
        """The learner's estimates for new rows, or for the study's own."""
        return self.learner.predict(self._rows(frame), level)

    def decide(
        self, frame: Frame | None = None, action: str | None = None, **options: Any
    ) -> pd.DataFrame:
        """The list for new rows, or for the study's own. See `Model.decide`.

        It follows the verdict's action. ``action="target"`` gives the targeting rule's list
        whatever the verdict.
        """
        if options.get("costs") is None:
            targeting.require_costs(self, "A list")
        return self.model.decide(self._rows(frame), action, **_dated(frame, options))

    def explain(self, frame: Frame | None = None, **options: Any) -> pd.DataFrame:
        """Each covariate's part in each row's expected profit. See `Model.explain`."""
        return self.model.explain(self._rows(frame), **_dated(frame, options))

    def reasons(self, frame: Frame | None = None, top: int = 3, **options: Any) -> pd.DataFrame:
        """Each row's ``top`` largest parts of `explain`, in words. See `Model.reasons`."""
        return self.model.reasons(self._rows(frame), top, **_dated(frame, options))

    def export(self, path: PathLike, *, allow_study_values: bool = False) -> Path:
        """Write `model` as one small file for `causaldecide.load`. See `Model.export`."""
        return self.model.export(path, allow_study_values=allow_study_values)

    def _rows(self, frame: Frame | None) -> Frame:
        return self.study.one_row_each(np.inf).data if frame is None else frame

    def with_costs(
        self,
        costs: Costs | None = None,
        *,
        budget: float | EllipsisType | None = ...,
        capacity: Capacity | EllipsisType = ...,
    ) -> Analysis:
        """The same fitted learners under other costs or limits. Nothing is refitted.

        What is not given stays as it is. None lifts a limit.

        Examples
        --------
        >>> import causaldecide as cd
        >>> sim = cd.datasets.simulate("smooth", 4000)
        >>> analysis = cd.analyze(sim.study(), sim.costs, learner=cd.TLearner(), compare=[])
        >>> int(analysis.with_costs(capacity=100).decide().treat.sum())
        100
        """
        if costs is None:
            targeting.require_costs(self, "A limit")
        settings = replace(
            self.settings,
            priced=True,
            budget=self.settings.budget if budget is ... else budget,
            capacity=self.settings.capacity if capacity is ... else capacity,
        )
        Limits.of_list(settings.budget, settings.capacity, self.study.labels[1:])
        evaluation = self.evaluation if costs is None else self.evaluation.with_costs(costs)
        return replace(self, evaluation=evaluation, settings=settings)

    def cost_sensitivity(self, **ranges: Any) -> pd.DataFrame:
        """`Evaluation.cost_sensitivity` for the deciding learner, under this analysis's limits."""
        targeting.require_costs(self, "This")
        return self.evaluation.cost_sensitivity(None, **self.limits | ranges)

    def plan(
        self,
        population: int,
        *,
        cost_per_row: float = 0.0,
        fixed_cost: float = 0.0,
        power: float = 0.8,
    ) -> Plan:
        """Whether another trial is worth its cost, how large, and its chance to settle the matter.

        Parameters
        ----------
        population : int
            All the rows that the decision is for. The trial would take some of them.
        cost_per_row, fixed_cost : number
            Of running it, in the units of profit. What its rows forgo is always counted.
        power : number
            If the verdict is undecided, also find the size that settles it with this chance.
        """
        sizing = size_next_trial(
            self.verdict,
            check_count("population", population, 10, 1e10),
            check_number("cost_per_row", cost_per_row, 0),
            check_number("fixed_cost", fixed_cost, 0),
            check_power(power),
        )
        return Plan(**vars(sizing))

    def stability(self, repeats: int = 5) -> pd.DataFrame:
        """The verdict on this split and on others, a row each. Every repeat refits the learner.

        ``agreement`` is the share of rows, among those held out both times, that get the same
        decision as on this split, and ``list_overlap`` the share of the two lists that is common.
        The spread shows how much the seed matters; do not pick the best row.
        """
        targeting.require_costs(self, "A verdict")
        parts = self.evaluation, self.learner, self.study, self.test, self.settings
        return repeated_splits(*parts, self.limits, repeats)

    def profile(self) -> pd.DataFrame:
        """The held-out rows that targeting would treat against the rest, largest difference first.

        ``treated`` and ``rest`` are means, or shares where there is a ``level``. ``difference`` is
        in standard deviations.
        """
        return without_sole_arm(targeting.profile(self), self.study.labels)

    def segments(self, by: ColumnNames | None = None) -> pd.DataFrame:
        """Held-out profit per row within segments of each column in ``by``, or of every covariate.

        ``list`` is ``"targeted"`` or ``"treat_all"``, and ``share`` is how much of the segment it
        treats. Numbers are cut near their quartiles, and small categories are pooled. Without
        costs this is `subgroups`.
        """
        return without_sole_arm(targeting.segments(self, by), self.study.labels)

    def subgroups(self, by: ColumnNames | None = None) -> pd.DataFrame:
        """Each arm's average effect on the outcome within the segments of `segments`."""
        return without_sole_arm(targeting.subgroups(self, by), self.study.labels)

    def rule_tree(self, depth: int = 3) -> targeting.RuleTree:
        """A few rules that mimic the learner, with their own held-out profit beside its."""
        return targeting.rule_tree(self, depth)

    def plot(self, kind: str | None = None, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Draw one of the plots of `causaldecide.reporting.plot`, and return its axes.

        By default it is the one that the analysis leads with.
        """
        return reporting.plot(self, kind, ax=ax, **options)

    def report(self, path: PathLike, *, title: str | None = None) -> Path:
        """Write one self-contained HTML file, which holds no row-level data. Returns its path."""
        return reporting.write_report(self, path, title)

    def save(self, path: PathLike, keep: ColumnNames | None = None) -> None:
        """Write one file for `causaldecide.load`.

        It holds the study's rows, with the columns that the analysis uses and those in ``keep``.
        """
        save_analysis(self, path, keep)

    def _repr_html_(self) -> str:
        return reporting.analysis_html(self)

    def __repr__(self) -> str:
        return reporting.analysis_text(self)


def _dated(frame: Frame | None, options: dict[str, Any]) -> dict[str, Any]:
    """The study's own rows are of its own time."""
    return {"days_later": 0} | options if frame is None else options
