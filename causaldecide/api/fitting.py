"""Naming the learners of an analysis, and getting their held-out estimates."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causaldecide.api.evaluation import Evaluation
from causaldecide.api.settings import Settings
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs
from causaldecide.decision.rankers import RANKERS
from causaldecide.evaluation.judging import HeldOut, Request
from causaldecide.learners import SLearner, TLearner
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.held_out import JACKKNIFE, cross_predict_each, seeded


def name_learners(learner: Learner, compare: Any) -> dict[str, Learner]:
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


def fit_and_predict(
    learners: dict[str, Learner], study: Study, test: Study | None, settings: Settings, seed: int
) -> tuple[Learner | None, dict[str, pd.DataFrame]]:
    """Held-out estimates, and the first learner if they needed it fitted on the whole study."""
    if test is None:
        return None, cross_predict_each(
            learners, study, folds=settings.folds, scheme=JACKKNIFE, random_state=seed
        )
    fitted = {name: seeded(one, seed).fit(study) for name, one in learners.items()}
    return next(iter(fitted.values())), {name: one.predict(test) for name, one in fitted.items()}


def judge_held_out(
    study: Study, held_out: Mapping[str, Any], costs: Costs, settings: Settings, scores: Any = None
) -> Evaluation:
    """`evaluate` as an analysis calls it. ``scores`` are ones that it made before, if any."""
    tables = {k: HeldOut.read(study, t, f"the estimates table {k!r}") for k, t in held_out.items()}
    request = Request(
        study=study, estimates=tables, costs=costs, rankers=list(RANKERS), policies={}, method="dr",
        scores=scores, unit=settings.unit, revenue=settings.revenue, eligible=settings.eligible,
        draws=1000, level=0.95, seed=settings.random_state, names=settings.names,
    )  # fmt: skip
    result = Evaluation(request)
    result.own_scores = True
    return result
