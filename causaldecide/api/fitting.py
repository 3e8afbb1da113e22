"""Naming the learners of an analysis, fitting them, and judging their held-out estimates."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import pandas as pd
from sklearn.base import clone

from causaldecide import bridge
from causaldecide.api.evaluation import Evaluation
from causaldecide.api.settings import Settings
from causaldecide.bridge.embedded import EmbeddedR
from causaldecide.core import parallel
from causaldecide.core.types import Folds
from causaldecide.data.folds import fold_count
from causaldecide.data.observations import LARGE_STUDY
from causaldecide.data.study import Study
from causaldecide.decision.costs import Costs
from causaldecide.decision.means import Means
from causaldecide.decision.rankers import RANKERS
from causaldecide.decision.refits import JACKKNIFE, final_columns
from causaldecide.evaluation.judging import HeldOut, Request
from causaldecide.learners import Anchor, CausalForest, SLearner, TLearner
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.forest.anchored import MOST_ROWS_FOR_FORESTS
from causaldecide.learners.held_out import FoldModels, FoldPlan, point_estimates, seeded

# Each fit copies its rows, so beyond this only two run at once.
_MOST_CELLS_AT_ONCE = 5_000_000
# Up to this size, ten folds of the default learner take only seconds.
_SMALL_ROWS, _SMALL_COLUMNS = 5000, 100
# Up to so many rows, so many folds. What a fold's model loses by having fewer rows than the final
# one falls faster with the rows than the standard error of its profit does.
_FOLDS = ((25_000, 5), (300_000, 3), (math.inf, 2))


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
    small = study.headcount <= _SMALL_ROWS and study.x.shape[1] <= _SMALL_COLUMNS
    return fold_count(
        study, 10 if small else next(k for most, k in _FOLDS if study.headcount <= most)
    )


@dataclass(frozen=True)
class Fitted:
    """The deciding learner, fitted on the whole study, and every learner's held-out estimates.

    A large study has ``fold_models``, which a saved file holds in place of those estimates.
    """

    learner: Learner
    held_out: dict[str, pd.DataFrame]
    fold_models: FoldModels | None = None


def fit_and_predict(
    learners: dict[str, Learner],
    study: Study,
    test: Study | None,
    folds: Folds,
    seed: int,
    steps: parallel.Steps,
    meanwhile: Sequence[Callable[[], object]] = (),
) -> Fitted:
    """``meanwhile`` are jobs whose results the study remembers. They run only beside other work.

    The work is added to the ``steps`` of a progress bar.
    """
    if test is not None:
        steps.expect(len(learners))
        fitted = {k: seeded(learners[k], seed).fit(study) for k in steps.through(learners)}
        tables = {name: learner.predict(test) for name, learner in fitted.items()}
        return Fitted(next(iter(fitted.values())), tables)
    (name, deciding), *others = learners.items()
    final, large = seeded(deciding, seed), study.headcount > LARGE_STUDY
    in_folds = learners | {name: _for_folds(deciding, study)}
    kept = [key for key in learners if large and is_plain(learners[key])]
    plan = replace(FoldPlan.of(in_folds, study, folds, JACKKNIFE, seed), kept=kept)

    def fit_final() -> Means:
        return point_estimates(final.fit(study), study)

    if (threads := _threads_for(deciding, plan)) == 1:
        steps.expect(len(plan.training) + 1)
        by_fold = list(steps.through(parallel.each(plan.jobs(list(learners)))))
        means = fit_final()
        steps.done()
    else:
        own, compared = plan.jobs([name]), plan.jobs([key for key, _ in others])
        steps.expect(len(meanwhile) + 1 + len(own) + len(compared))
        # The folds of a large study share its propensities, so those come first.
        first, later = (meanwhile, ()) if large else ((), meanwhile)
        parallel.in_threads(first, threads, steps)
        done: list[Any] = parallel.in_threads([fit_final, *own, *later], threads, steps)
        means, by_fold = done[0], done[1 : 1 + len(own)]
        for job, estimates in zip(steps.through(compared), by_fold, strict=False):
            estimates |= job()
    models = {key: [cast(Learner, fold[key].model) for fold in by_fold] for key in plan.kept}
    tables = {key: plan.table([fold.pop(key) for fold in by_fold]) for key in learners}
    add_final_estimates(tables[name], means, study)
    return Fitted(final, tables, FoldModels(plan.fold, plan.probed, models) if large else None)


def add_final_estimates(table: pd.DataFrame, means: Means, study: Study) -> None:
    """To the deciding learner's held-out ``table``."""
    for name, by_arm in zip(
        final_columns(study.family), (means.effect, means.treated), strict=True
    ):
        table[name] = by_arm.T.ravel()


def is_plain(learner: Learner) -> bool:
    """Whether it is one of the default learners, whose model is a few small arrays."""
    parameters = learner.get_params(deep=False)
    brought = (parameters.get(name) for name in ("propensity_model", "outcome_model", "estimator"))
    ours = type(learner) in (Anchor, CausalForest, SLearner, TLearner)
    return ours and parameters.get("preset") != "grf" and all(model is None for model in brought)


def _for_folds(learner: Learner, study: Study) -> Learner:
    """With many rows, shorter chains give a fold's model nearly the same means."""
    if study.headcount > _SMALL_ROWS and learner.get_params(deep=False).get("effort") == "full":
        return clone(learner).set_params(effort="light")
    return learner


def _threads_for(learner: Learner, plan: FoldPlan) -> int:
    """How many fits may run at once. Only the default learners are known to be safe in threads.
    Where R is the host, a forest must be grown in R's own."""
    study, fewest = plan.study, min(plan.study.row_people @ rows for rows in plan.training.values())
    no_forest = study.n_arms == 2 and fewest > MOST_ROWS_FOR_FORESTS
    safe = type(learner) is Anchor or (
        type(learner) is CausalForest and (isinstance(bridge.backend(), EmbeddedR) or no_forest)
    )
    if not (safe and is_plain(learner) and parallel.workers() == 1):
        return 1
    threads = parallel.thread_count(learner.n_jobs)
    return threads if study.x.size <= _MOST_CELLS_AT_ONCE else min(threads, 2)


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
