"""`analyze`: the main job, composed of the four public steps."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from causaldecide import bridge, learners
from causaldecide.api.analysis import Analysis
from causaldecide.api.fitting import default_folds, fit_and_predict, judge_held_out, name_learners
from causaldecide.api.large_scores import anchor_serves, scores_from
from causaldecide.api.settings import Environment, Settings
from causaldecide.core import parallel
from causaldecide.core.errors import InputError, warn
from causaldecide.core.seeds import as_seed
from causaldecide.core.spelling import argument, kind_of
from causaldecide.core.types import ByArm, ColumnName, Folds, Frame, RandomState
from causaldecide.core.words import Words
from causaldecide.data.frames import as_frame
from causaldecide.data.observations import LARGE_STUDY
from causaldecide.data.study import Study, check_study
from causaldecide.decision.costs import CostBenefit, Costs, check_costs, cost_columns
from causaldecide.decision.limits import Capacity, Limits
from causaldecide.evaluation.diagnostics.design_checks import assignment
from causaldecide.evaluation.judging import check_known_beforehand
from causaldecide.learners.base import Learner, check_learner
from causaldecide.nuisance.cross_fitting import outcome_fit, propensities

# Beyond these, fitting and judging the linear learners takes longer than the default one.
_MOST_COEFFICIENTS, _MOST_ROWS = 300, 200_000


def analyze(
    study: Study,
    costs: Costs | None = None,
    *,
    learner: Learner | None = None,
    compare: Learner | Sequence[Learner] | Mapping[str, Learner] | None = None,
    test: Frame | Study | None = None,
    budget: float | None = None,
    capacity: Capacity = None,
    unit: ColumnName = None,
    eligible: ByArm[ColumnName] = None,
    revenue: ColumnName = None,
    row_name: str | tuple[str, str] | None = None,
    outcome_name: str | None = None,
    currency: str | None = None,
    folds: Folds | None = None,
    random_state: RandomState = 0,
) -> Analysis:
    """Fit a learner, judge it on held-out rows, and say whom to treat.

    Parameters
    ----------
    costs : CostBenefit, or a dict of them by arm, optional
        Without them the analysis is of effects alone, and has no verdict and no list.
    learner : Learner, optional
        Decides. By default `CausalForest`, or `Anchor` where R or grf cannot be started.
    compare : learner, list or dict of learners, optional
        Judged beside it. By default the linear S- and T-learners, unless the study has hundreds
        of columns or over 200,000 rows; ``[]`` for none.
    test : DataFrame, optional
        Separate rows to judge on, in place of cross-prediction.
    budget, capacity : number, optional
        Limits for a list the size of the study (or of ``test``). The verdict is about the limited
        list, and `Analysis.decide` applies them unless given others. ``capacity`` may be a dict by
        arm, with the overall one under ``"total"``.
    unit : column name, optional
        Rows that are treated together. It also serves as the cluster, if the study has none.
    eligible : column name, or a dict of them by arm, optional
        True where a row may be treated, or may have that arm. New files need these columns too.
    revenue : column name, optional
        Judge on this observed money in place of the assumed benefits.
    row_name, outcome_name, currency : str, optional
        The words of every text and plot, such as ``"patients"``, ``"deaths"`` and ``"$"``. An
        irregular ``row_name`` is a pair, such as ``("mouse", "mice")``.
    folds : int or per-row labels, optional
        By default 10 up to 5,000 rows, 5 up to 25,000, 3 up to 300,000, and then 2. Each fold is
        judged by a model of all the others, as with ``scheme="jackknife"`` in `cross_predict`.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 10_000)
    >>> analyze(sim.study(), sim.costs, learner=cd.TLearner()).verdict.action
    'target'
    """
    check_study(study, answered=False)
    if unit is not None and study.cluster is None:
        study = study.with_cluster(unit)
    if test is not None and not isinstance(test, Study):
        test = Study(as_frame(test, "test"), **study.settings())
    check_study(study)
    judged, seed = study if test is None else check_study(test), as_seed(random_state)
    folds = default_folds(study) if folds is None else folds
    settings = Settings(
        budget, capacity, unit, revenue, folds, seed, eligible, row_name, outcome_name, currency,
        priced=costs is not None,
    )  # fmt: skip
    costs = CostBenefit.outcomes() if costs is None else check_costs(costs)
    _check_before_fitting(judged, costs, settings)

    deciding, notes = _default_learner() if learner is None else (check_learner(learner), [])
    if compare is None and (size := _too_large_to_compare(study)):
        compare = []
        notes.append(
            "The linear learners that are usually compared were left out, as they are slow with "
            f"{size}. Name any that you want in {argument('compare')}."
        )
    named, modelled = name_learners(deciding, compare), study.with_covariates(cost_columns(costs))
    by_anchor = test is None and modelled is study and anchor_serves(deciding, study)
    meanwhile: list[Callable[[], object]] = [partial(assignment, judged)]
    meanwhile += [partial(propensities, modelled, random_state=seed, rough=by_anchor)]
    meanwhile += [] if by_anchor else [partial(outcome_fit, modelled, random_state=seed)]
    with parallel.counting(2, "Analysing") as steps:
        fitted = fit_and_predict(named, study, test, folds, seed, steps, meanwhile[::-1])
        table = fitted.held_out[next(iter(named))]
        scores = scores_from(table, study, seed) if by_anchor else None
        result = judge_held_out(judged, fitted.held_out, costs, settings, scores)
        result.notes[:0] = notes
        steps.done()
        analysis = Analysis(
            study, test, fitted.learner, fitted.held_out, result, settings, Environment.now(named),
            fitted.fold_models,
        )  # fmt: skip
        diagnostics = analysis.diagnostics
        steps.done()
    if study.headcount > LARGE_STUDY:
        study.forget("x", "w", "row_hashes", "enough rows")
    diagnostics.warn()
    return analysis


def _too_large_to_compare(study: Study) -> str | None:
    if study.n_arms * study.x.shape[1] > _MOST_COEFFICIENTS:
        return f"{study.x.shape[1]:,} columns"
    return f"{study.headcount:,} rows" if study.headcount > _MOST_ROWS else None


def _check_before_fitting(study: Study, costs: Costs, settings: Settings) -> None:
    Words.of(*settings.names)
    Limits.of_list(settings.budget, settings.capacity, study.labels[1:])
    for name in ("budget", "capacity", "revenue"):
        if not settings.priced and getattr(settings, name) is not None:
            raise InputError(f"{argument(name)} needs {argument('costs')} too.", argument="costs")
    if settings.revenue is not None:
        study.numbers(settings.revenue, "revenue")
    eligible = settings.eligible
    for given in eligible.values() if isinstance(eligible, Mapping) else [eligible]:
        if hasattr(given, "__len__") and not isinstance(given, str):
            raise InputError(
                f"{argument('eligible')} must name a column, so that it applies to new rows too; "
                f"found {kind_of(given)}. Put the values in a column of the data.",
                argument="eligible",
            )
    check_known_beforehand(study, costs, eligible)


def _default_learner() -> tuple[Learner, list[str]]:
    if (cause := bridge.why_unavailable()) is None:
        return learners.CausalForest(), []
    note = f"Anchor, the part of the default learner that needs no R, decides alone. {cause}"
    warn(note, UserWarning)
    return learners.Anchor(), [note]
