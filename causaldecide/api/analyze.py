"""`analyze`: the main job, composed of the four public steps."""

from typing import Any

from causaldecide import bridge
from causaldecide.api.analysis import Analysis
from causaldecide.api.evaluate import evaluate
from causaldecide.api.fitting import fit_and_predict, name_learners
from causaldecide.api.settings import Environment, Settings
from causaldecide.core.errors import warn
from causaldecide.core.seeds import as_seed
from causaldecide.data.frames import as_frame
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import CostBenefit, check_costs
from causaldecide.decision.limits import Limits
from causaldecide.evaluation.judging import check_cost_columns
from causaldecide.learners import CausalForest, TLearner
from causaldecide.learners.base import Learner, check_learner
from causaldecide.learners.held_out import seeded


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
) -> Analysis:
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
    Limits.of_list(budget, capacity, check_study(study).labels[1:])
    if unit is not None and study.cluster is None:
        study = study.with_cluster(unit)
    if test is not None and not isinstance(test, Study):
        test = Study(as_frame(test, "test"), **study.settings())
    judged = study if test is None else test
    check_cost_columns(judged, check_costs(costs))
    if revenue is not None:
        judged.numbers(revenue, "revenue")
    seed = as_seed(random_state)
    settings = Settings(budget, capacity, unit, revenue, folds, seed)

    notes = []
    if learner is None and not bridge.available():
        notes.append(
            "grf is not installed, so the logit T-learner decides in place of the causal forest. "
            f"Install it with: {bridge.INSTALL_LINE}"
        )
        warn(notes[0], UserWarning)
        learner = TLearner()
    learners = name_learners(CausalForest() if learner is None else check_learner(learner), compare)
    fitted, held_out = fit_and_predict(learners, study, test, settings, seed)
    if fitted is None:
        fitted = seeded(next(iter(learners.values())), seed).fit(study)
    result = evaluate(judged, held_out, costs, unit=unit, revenue=revenue, random_state=seed)
    result.notes[:0] = notes
    analysis = Analysis(study, test, fitted, held_out, result, settings, Environment.now(learners))
    analysis.diagnostics.warn()
    return analysis
