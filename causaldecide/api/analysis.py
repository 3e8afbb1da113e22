"""`Analysis`: a fitted learner with its verdict, and everything that can be asked of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causaldecide import reporting, targeting
from causaldecide.api.decide import decide
from causaldecide.api.evaluation import Evaluation
from causaldecide.api.settings import Environment, Settings
from causaldecide.api.stability import repeated_splits
from causaldecide.core.errors import warn
from causaldecide.data.columns import read_groups
from causaldecide.data.frames import as_frame, column
from causaldecide.data.study import Study
from causaldecide.decision.costs import CostBenefit, compile_payoff
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.diagnostics.diagnose import Diagnostics, diagnose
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
    def costs(self) -> CostBenefit:
        return self.evaluation.costs

    @property
    def judged(self) -> Study:
        """The study on which profit was measured."""
        return self.evaluation.sample.study

    @cached_property
    def limits(self) -> dict[str, float | None]:
        """The budget and capacity per row, as `Evaluation.policy` takes them."""
        return self._per_row(self.judged.data, self.settings.budget, self.settings.capacity)

    def _per_row(self, rows: pd.DataFrame, budget: Any, capacity: Any) -> dict[str, float | None]:
        limits, count = Limits.of_list(budget, capacity, self.study.labels[1:]), max(len(rows), 1)
        most, money = limits.capacity, limits.budget
        units = count
        if (unit := self.settings.unit) is not None:
            ids = read_groups(column(rows, unit, "unit"), "unit", self.study.encoder.missing)
            units = ids.max(initial=0) + 1
        return {
            "share": most / units if most < units else None,
            "budget_per_row": money / count if np.isfinite(money) else None,
        }

    @cached_property
    def verdict(self) -> Verdict:
        """The recommendation, with the held-out profits per row behind it."""
        return self.evaluation.verdict(None, **self.limits)

    @property
    def recommendation(self) -> str:
        """``"target"``, ``"treat_all"``, ``"treat_none"`` or ``"undecided"``."""
        return self.verdict.recommendation

    @cached_property
    def diagnostics(self) -> Diagnostics:
        return diagnose(self.judged, self.evaluation, random_state=self.settings.random_state)

    def summary(self) -> pd.DataFrame:
        """The evaluation's summary."""
        return self.evaluation.summary()

    def decide(self, frame: Any = None, **options: Any) -> pd.DataFrame:
        """Decide for new rows, or for the study's own. ``options`` are those of `decide`.

        The result also has ``ite``, ``p11`` and ``p10``. Summing ``ecp`` over the chosen rows
        overstates what they earn; ``attrs["profit"]`` has the total, with its interval, from the
        held-out profit per row of the ECP rule under the same limits.
        """
        rows = self.study.data if frame is None else as_frame(frame, "frame")
        own = self.settings
        options = {"budget": own.budget, "capacity": own.capacity, "unit": own.unit} | options
        compile_payoff(self.costs, self.study.labels[1:], rows, self.study.encoder.missing)
        limits = self._per_row(rows, options["budget"], options["capacity"])
        estimates = self.learner.predict(rows, options.get("level", 0.95))
        decisions = decide(estimates, self.costs, **{"data": rows} | options)
        verdict = self.evaluation.verdict(None, **limits)
        if verdict.recommendation != "target":
            warn(f"{verdict.headline} This list is the targeting rule's all the same.")
        for name in ("ite", "p11", "p10"):
            decisions[name] = estimates[name].to_numpy()
        plain = options.get("ranker", "ecp") == "ecp" and options["unit"] == own.unit
        if plain and not options.get("cautious") and options.get("allocation") != "paper":
            scale = len(rows) * (1 - options.get("holdout", 0))
            decisions.attrs["profit"] = {name: scale * v for name, v in verdict.profit.items()}
        return decisions

    def with_costs(self, costs: CostBenefit) -> "Analysis":
        """The same fitted learners under other costs."""
        return replace(self, evaluation=self.evaluation.with_costs(costs))

    def cost_sensitivity(self, **ranges: Any) -> pd.DataFrame:
        """`Evaluation.cost_sensitivity` for the deciding learner, under this analysis's limits."""
        arguments: dict[str, Any] = self.limits | ranges
        return self.evaluation.cost_sensitivity(None, **arguments)

    def stability(self, repeats: int = 5) -> pd.DataFrame:
        """The verdict on this split and on others, a row each. Every repeat refits the learner.

        ``agreement`` is the share of rows, among those held out both times, that get the same
        decision as on this split, and ``list_overlap`` the share of the two lists that is common.
        The spread shows how much the seed matters; do not pick the best row.
        """
        return repeated_splits(self, repeats)

    def profile(self) -> pd.DataFrame:
        """The held-out rows that are treated against the rest, largest difference first.

        ``treated`` and ``rest`` are means, or shares where there is a ``level``. ``difference`` is
        in standard deviations.
        """
        return targeting.profile(self)

    def segments(self, by: Any = None) -> pd.DataFrame:
        """Held-out profit per row within segments of each column in ``by``, or of every covariate.

        ``list`` is ``"targeted"`` or ``"treat_all"``, and ``share`` is how much of the segment it
        treats. Numbers are cut near their quartiles, and small categories are pooled.
        """
        return targeting.segments(self, by)

    def rule_tree(self, depth: int = 3) -> "targeting.RuleTree":
        """A few rules that mimic the learner, with their own held-out profit beside its."""
        return targeting.rule_tree(self, depth)

    def plot(self, kind: str = "profit", *, ax: Any = None, **options: Any) -> Any:
        """Draw one of the plots of `causaldecide.reporting.plot`, and return its axes."""
        return reporting.plot(self, kind, ax=ax, **options)

    def report(self, path: Any, *, title: str | None = None) -> Path:
        """Write one self-contained HTML file, which holds no row-level data. Returns its path."""
        return reporting.write_report(self, path, title)

    def save(self, path: Any) -> None:
        """Write one file for `causaldecide.load`. It holds the study's rows, with every column."""
        from causaldecide.storage import save

        save(self, path)

    def _repr_html_(self) -> str:
        return reporting.analysis_html(self)

    def __repr__(self) -> str:
        serious = [f"Warning: {message}" for message in self.diagnostics.messages("serious")]
        cautions = [*self.evaluation.notes, *self.diagnostics.messages("caution", "note")]
        return "\n".join(
            [
                *self.verdict.lines(),
                *serious,
                f"{next(iter(self.held_out))} decides; it was judged on "
                f"{self.evaluation.n_rows:,} rows that it had not seen.",
                *(f"Note: {note}" for note in cautions),
            ]
        )
