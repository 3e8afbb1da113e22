"""`Analysis`: a fitted learner with its verdict, and everything that can be asked of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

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
from causaldecide.core.words import Words
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs
from causaldecide.decision.limits import TOTAL, Limits
from causaldecide.decision.means import Means
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics, diagnose
from causaldecide.evaluation.effects import Effects
from causaldecide.evaluation.verdict import Verdict
from causaldecide.learners.base import Learner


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

    @property
    def costs(self) -> Any:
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
        own, study = self.settings, self.judged
        limits = Limits.of_list(own.budget, own.capacity, study.labels[1:])
        units = len(study) if own.unit is None else int(study.groups(own.unit, "unit").max()) + 1
        named = [(TOTAL, limits.capacity), *zip(study.labels[1:], limits.by_arm, strict=False)]
        shares = {name: most / units for name, most in named if most < units}
        return {
            "share": shares if shares.keys() - {TOTAL} else shares.get(TOTAL),
            "budget_per_row": limits.budget / len(study) if np.isfinite(limits.budget) else None,
        }

    @property
    def deployed(self) -> Means:
        """The fitted learner's estimates for the judged rows. Lists are made from these."""
        return self.evaluation.rule().deployed.means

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
        own = self.settings
        if not own.priced:
            return Model.of(self.learner, self.study, None, words=self.words)
        return Model.of(
            self.learner, self.study, self.evaluation.rule(), action=self.verdict.action,
            arm=self.verdict.best_arm, words=self.words, budget=own.budget, capacity=own.capacity,
            unit=own.unit, eligible=own.eligible,
        )  # fmt: skip

    def predict(self, frame: Any = None, level: float = 0.95) -> pd.DataFrame:
        """The learner's estimates for new rows, or for the study's own."""
        return self.learner.predict(self._rows(frame), level)

    def decide(self, frame: Any = None, action: str | None = None, **options: Any) -> pd.DataFrame:
        """The list for new rows, or for the study's own. See `Model.decide`.

        It follows the verdict's action. ``action="target"`` gives the targeting rule's list
        whatever the verdict.
        """
        if options.get("costs") is None:
            targeting.require_costs(self, "A list")
        return self.model.decide(self._rows(frame), action, **options)

    def explain(self, frame: Any = None, **options: Any) -> pd.DataFrame:
        """Each covariate's part in each row's expected profit. See `Model.explain`."""
        return self.model.explain(self._rows(frame), **options)

    def export(self, path: Any) -> Any:
        """Write `model` as one small file for `causaldecide.load`. It holds no rows."""
        return self.model.export(path)

    def _rows(self, frame: Any) -> Any:
        return self.study.data if frame is None else frame

    def with_costs(self, costs: Costs) -> "Analysis":
        """The same fitted learners under other costs."""
        settings = replace(self.settings, priced=True)
        return replace(self, evaluation=self.evaluation.with_costs(costs), settings=settings)

    def cost_sensitivity(self, **ranges: Any) -> pd.DataFrame:
        """`Evaluation.cost_sensitivity` for the deciding learner, under this analysis's limits."""
        targeting.require_costs(self, "This")
        arguments: dict[str, Any] = self.limits | ranges
        return self.evaluation.cost_sensitivity(None, **arguments)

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
        return targeting.profile(self)

    def segments(self, by: Any = None) -> pd.DataFrame:
        """Held-out profit per row within segments of each column in ``by``, or of every covariate.

        ``list`` is ``"targeted"`` or ``"treat_all"``, and ``share`` is how much of the segment it
        treats. Numbers are cut near their quartiles, and small categories are pooled. Without
        costs this is `subgroups`.
        """
        return targeting.segments(self, by)

    def subgroups(self, by: Any = None) -> pd.DataFrame:
        """Each arm's average effect on the outcome within the segments of `segments`."""
        return targeting.subgroups(self, by)

    def rule_tree(self, depth: int = 3) -> "targeting.RuleTree":
        """A few rules that mimic the learner, with their own held-out profit beside its."""
        return targeting.rule_tree(self, depth)

    def plot(self, kind: str | None = None, *, ax: Any = None, **options: Any) -> Any:
        """Draw one of the plots of `causaldecide.reporting.plot`, and return its axes.

        By default it is the one that the analysis leads with.
        """
        return reporting.plot(self, kind, ax=ax, **options)

    def report(self, path: Any, *, title: str | None = None) -> Path:
        """Write one self-contained HTML file, which holds no row-level data. Returns its path."""
        return reporting.write_report(self, path, title)

    def save(self, path: Any, keep: Any = None) -> None:
        """Write one file for `causaldecide.load`.

        It holds the study's rows, with the columns that the analysis uses and those in ``keep``.
        """
        save_analysis(self, path, keep)

    def _repr_html_(self) -> str:
        return reporting.analysis_html(self)

    def __repr__(self) -> str:
        serious = [f"Warning: {message}" for message in self.diagnostics.messages("serious")]
        cautions = [*self.evaluation.notes, *self.diagnostics.messages("caution", "note")]
        return "\n".join(
            [
                *(self.verdict if self.settings.priced else self.effects).lines(),
                *serious,
                f"The model is {next(iter(self.held_out))}. It was judged on "
                f"{self.words.count(self.evaluation.n_rows)}, each held out from its fitting.",
                *(f"Note: {note}" for note in cautions),
            ]
        )
