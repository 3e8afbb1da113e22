"""Naming the learners of an analysis, fitting them, and judging their held-out estimates."""

from collections.abc import Callable, Mapping, Sequence
from contextvars import copy_context
from functools import partial
from typing import Any

import joblib
import pandas as pd
from sklearn.base import clone

from causaldecide import bridge
from causaldecide.api.evaluation import Evaluation
from causaldecide.api.settings import Settings
from causaldecide.bridge.embedded import EmbeddedR
from causaldecide.core import parallel
from causaldecide.core.types import Folds
from causaldecide.data.folds import fold_count
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs
from causaldecide.decision.rankers import RANKERS
from causaldecide.decision.refits import JACKKNIFE, final_columns
from causaldecide.evaluation.judging import HeldOut, Request
from causaldecide.learners import Anchor, CausalForest, SLearner, TLearner
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.held_out import FoldPlan, point_estimates, seeded

# A larger fit keeps the cores busy by itself, and several at once would multiply its memory.
_MOST_CELLS_AT_ONCE = 5_000_000
# Up to this size, ten folds of the default learner take only seconds.
_SMALL_ROWS, _SMALL_COLUMNS = 5000, 100


def name_learners(
    learner: Learner, compare: Learner | Sequence[Learner] | Mapping[str, Learner] | None
) -> dict[str, Learner]:
    """The deciding learner first."""
    if compare is None:
        compare = [rival for rival in (SLearner(), TLearner()) if _name(rival) != _name(learner)]
    if isinstance(compare, Mapping):
        pairs = [(str(key), check_learner(rival, "compare")) for key, rival in compare.items()]
    else:
        listed = compare if isinstance(compare, list | tuple) else [compare]
        checked = [check_learner(rival, "compare") for rival in listed]
        pairs = [(_name(rival), rival) for rival in checked]
    named = {_name(learner): learner}
    for key, rival in pairs:
        named[f"{key} {len(named) + 1}" if key in named else key] = rival
    return named


def _name(learner: Learner) -> str:
    inner = getattr(learner, "estimator", None)
    return type(learner).__name__ + ("" if inner is None else f"({type(inner).__name__})")


def default_folds(study: Study) -> int:
    """Fold models learn from fewer rows than the final one, and so understate its profit. In a
    small study that matters most, and more folds cost least."""
    small = len(study) <= _SMALL_ROWS and study.x.shape[1] <= _SMALL_COLUMNS
    return fold_count(study, 10 if small else 5)


def fit_and_predict(
    learners: dict[str, Learner],
    study: Study,
    test: Study | None,
    folds: Folds,
    seed: int,
    meanwhile: Sequence[Callable[[], object]] = (),
) -> tuple[Learner, dict[str, pd.DataFrame]]:
    """The first learner fitted on the whole study, and every learner's held-out estimates.

    ``meanwhile`` are jobs whose results the study remembers. They are run only beside other work.
    """
    if test is not None:
        fitted = {name: seeded(learner, seed).fit(study) for name, learner in learners.items()}
        tables = {name: learner.predict(test) for name, learner in fitted.items()}
        return next(iter(fitted.values())), tables
    (name, deciding), *others = learners.items()
    final, in_folds = seeded(deciding, seed), {name: _for_folds(deciding, study)}
    plan_for = partial(FoldPlan.of, study=study, folds=folds, scheme=JACKKNIFE, seed=seed)
    if (threads := _threads_for(deciding, study)) == 1:
        tables = plan_for(learners | in_folds).run()
        final.fit(study)
    else:
        plan = plan_for(in_folds)
        jobs = plan.jobs()
        done = _in_threads([partial(final.fit, study), *jobs, *meanwhile], threads)
        tables = plan.tables(done[1 : 1 + len(jobs)])
        tables |= plan_for(dict(others)).run() if others else {}
    means = point_estimates(final, study)
    for column, values in zip(
        final_columns(study.family), (means.effect, means.treated), strict=True
    ):
        tables[name][column] = values.T.ravel()
    return final, tables


def _for_folds(learner: Learner, study: Study) -> Learner:
    """With many rows, shorter chains give a fold's model nearly the same means."""
    if len(study) > _SMALL_ROWS and learner.get_params(deep=False).get("effort") == "full":
        return clone(learner).set_params(effort="light")
    return learner


def _threads_for(learner: Learner, study: Study) -> int:
    """How many fits may run at once. Only the default learners are known to be safe in threads."""
    parameters = learner.get_params(deep=False)
    ours = type(learner) is Anchor or (
        type(learner) is CausalForest
        and parameters["preset"] != "grf"
        and isinstance(bridge.backend(), EmbeddedR)
    )
    plain = all(parameters.get(name) is None for name in ("propensity_model", "outcome_model"))
    if ours and plain and study.x.size <= _MOST_CELLS_AT_ONCE and parallel.workers() == 1:
        return parallel.thread_count(parameters["n_jobs"])
    return 1


def _in_threads(jobs: Sequence[Callable[[], Any]], threads: int) -> list[Any]:
    run = joblib.Parallel(min(threads, len(jobs)), backend="threading", return_as="generator")
    # Set once for all jobs, or the first to finish would lift the limit for the others.
    with parallel.one_thread():
        done = run([joblib.delayed(copy_context().run)(job) for job in jobs])
        return list(parallel.progress(done, len(jobs), "Fitting"))


def judge_held_out(
    study: Study,
    held_out: Mapping[str, pd.DataFrame],
    costs: Costs,
    settings: Settings,
    scores: pd.DataFrame | None = None,
) -> Evaluation:
    """`evaluate` as an analysis calls it. ``scores`` are ones that it made before, if any."""
    tables = {k: HeldOut.read(study, t, f"the estimates table {k!r}") for k, t in held_out.items()}
    request = Request(
        study=study, estimates=tables, costs=costs, rankers=list(RANKERS), policies={}, method="dr",
        scores=scores, unit=settings.unit, revenue=settings.revenue, eligible=settings.eligible,
        draws=1000, level=0.95, seed=settings.random_state, names=settings.names,
    )  # fmt: skip
    evaluation = Evaluation(request)
    evaluation.own_scores = True
    return evaluation
