"""`analyze`: the main job, composed of the four public steps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from causaldecide import bridge, parallel
from causaldecide.decision.costs import CostBenefit, check_costs
from causaldecide.decision.decide import check_limits, decide
from causaldecide.errors import InputError, check_count, warn
from causaldecide.evaluation.diagnostics import Diagnostics, diagnose
from causaldecide.evaluation.evaluate import check_cost_columns, evaluate
from causaldecide.evaluation.result import Evaluation
from causaldecide.evaluation.verdict import Verdict
from causaldecide.folds import derive_seeds
from causaldecide.inputs.columns import read_groups
from causaldecide.inputs.frames import as_frame, column
from causaldecide.learners import CausalForest, SLearner, TLearner
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.held_out import cross_predict_each, seeded
from causaldecide.study import Study, check_study


@dataclass(frozen=True)
class Settings:
    """The options that an analysis was made with."""

    budget: float | None
    capacity: int | None
    unit: Any
    revenue: Any
    folds: Any
    random_state: int


def analyze(
    study: Study,
    costs: CostBenefit,
    *,
    learner: Learner | None = None,
    compare: Any = None,
    test: Any = None,
    budget: float | None = None,
    capacity: int | None = None,
    unit: Any = None,
    revenue: Any = None,
    folds: Any = 5,
    random_state: Any = 0,
) -> "Analysis":
    """Fit a learner, judge it on held-out rows, and say whether to target.

    Parameters
    ----------
    learner : Learner, optional
        Decides. By default `CausalForest`, or the logit `TLearner` where grf is not installed.
    compare : learner, list or dict of learners, optional
        Judged beside it. By default the logit S- and T-learners; ``[]`` for none.
    test : DataFrame, optional
        Separate rows to judge on, in place of cross-prediction.
    budget, capacity : number, optional
        Limits for a list the size of the study (or of ``test``). The verdict is about the limited
        list, and `Analysis.decide` applies them unless given others.
    unit : column name, optional
        Rows that are treated together. It also serves as the cluster, if the study has none.
    revenue : column name, optional
        Judge on this observed money in place of the assumed benefits.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 10_000)
    >>> analyze(sim.study(), sim.costs, learner=cd.TLearner()).recommendation
    'target'
    """
    check_limits(capacity, budget)
    check_study(study)
    if unit is not None and study.cluster is None:
        study = study.with_cluster(unit)
    if test is not None and not isinstance(test, Study):
        test = Study(as_frame(test, "test"), **study.settings())
    judged = study if test is None else test
    check_cost_columns(judged, check_costs(costs))
    if revenue is not None:
        judged.numbers(revenue, "revenue")
    seed = random_state if isinstance(random_state, int) else derive_seeds(random_state, 1)[0]
    settings = Settings(budget, capacity, unit, revenue, folds, seed)

    notes = []
    if learner is None and not bridge.available():
        notes.append(
            "grf is not installed, so the logit T-learner decides in place of the causal forest. "
            f"Install it with: {bridge.INSTALL_LINE}"
        )
        warn(notes[0], UserWarning)
        learner = TLearner()
    learners = _named(CausalForest() if learner is None else check_learner(learner), compare)
    fitted, held_out = _fit_and_predict(learners, study, test, settings, seed)
    if fitted is None:
        fitted = seeded(next(iter(learners.values())), seed).fit(study)
    result = evaluate(judged, held_out, costs, unit=unit, revenue=revenue, random_state=seed)
    result.notes[:0] = notes
    analysis = Analysis(study, test, fitted, held_out, result, settings)
    analysis.diagnostics.warn()
    return analysis


def _named(learner: Learner, compare: Any) -> dict[str, Learner]:
    """The deciding learner first."""

    def name(one: Learner) -> str:
        inner = getattr(one, "estimator", None)
        return type(one).__name__ + ("" if inner is None else f"({type(inner).__name__})")

    if compare is None:
        compare = [one for one in (SLearner(), TLearner()) if name(one) != name(learner)]
    if not isinstance(compare, Mapping):
        listed = compare if isinstance(compare, list | tuple) else [compare]
        pairs = [(name(check_learner(one, "compare")), one) for one in listed]
    else:
        pairs = [(str(key), check_learner(one, "compare")) for key, one in compare.items()]
    named = {name(learner): learner}
    for key, one in pairs:
        named[f"{key} {len(named) + 1}" if key in named else key] = one
    return named


def _fit_and_predict(
    learners: dict[str, Learner], study: Study, test: Study | None, settings: Settings, seed: int
) -> tuple[Learner | None, dict[str, pd.DataFrame]]:
    """Held-out estimates, and the first learner if they needed it fitted on the whole study."""
    if test is None:
        return None, cross_predict_each(learners, study, folds=settings.folds, random_state=seed)
    fitted = {name: seeded(one, seed).fit(study) for name, one in learners.items()}
    return next(iter(fitted.values())), {name: one.predict(test) for name, one in fitted.items()}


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
        (most, money), count = check_limits(capacity, budget), max(len(rows), 1)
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
        self.costs.values(rows, self.study.encoder.missing)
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
        own, name = self.settings, next(iter(self.held_out))
        if self.test is None and np.ndim(own.folds) + isinstance(own.folds, str) > 0:
            raise InputError("Repeated splits need folds to be a count, not labels.")
        seeds = derive_seeds(own.random_state, check_count("repeats", repeats, 2, 100) - 1)
        unseeded = clone(self.learner).set_params(random_state=None)
        rows = [_split_row(own.random_state, self, self)]
        for seed in parallel.progress(seeds, len(seeds), "Repeated splits"):
            tables = _fit_and_predict({name: unseeded}, self.study, self.test, own, seed)[1]
            result = evaluate(
                self.judged, tables, self.costs, rankers=("ecp",), scores=self.evaluation.scores,
                unit=own.unit, revenue=own.revenue, random_state=own.random_state,
            )  # fmt: skip
            rows.append(_split_row(seed, replace(self, held_out=tables, evaluation=result), self))
        return pd.DataFrame(rows)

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


def _split_row(seed: int, split: Analysis, first: Analysis) -> dict[str, Any]:
    lists = np.full((2, len(first.judged)), np.nan)
    for treated, analysis in zip(lists, (split, first), strict=True):
        treated[analysis.evaluation.sample.rows] = analysis.verdict.exposure
    one, other = lists[:, ~np.isnan(lists).any(axis=0)]
    either = np.maximum(one, other).sum()
    verdict = split.verdict
    return {
        "random_state": seed,
        "recommendation": verdict.recommendation,
        "share": verdict.share,
        **verdict.profit,
        "advantage": verdict.advantage["estimate"],
        "advantage_low": verdict.advantage["conf_low"],
        "advantage_high": verdict.advantage["conf_high"],
        "agreement": 1 - np.abs(one - other).mean(),
        "list_overlap": np.minimum(one, other).sum() / either if either else 1.0,
    }
