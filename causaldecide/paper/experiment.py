"""Running the paper's experiment."""

from collections.abc import Sequence

from causaldecide.api.evaluate import evaluate
from causaldecide.core import parallel
from causaldecide.core.errors import check_choice, check_count
from causaldecide.core.types import PathLike
from causaldecide.learners.held_out import cross_predict_each
from causaldecide.nuisance.scores import outcome_scores
from causaldecide.paper import design
from causaldecide.paper.results import Reproduction


def reproduce(
    *,
    hillstrom: PathLike | None = None,
    criteo: PathLike | None = None,
    rows: int | None = None,
    models: Sequence[str] = design.MODELS,
    random_state: int = 0,
) -> Reproduction:
    """Run the paper's five-fold experiment under both of its scenarios.

    It always runs on a synthetic trial, and on a simulated stand-in for the private Bank data.

    Parameters
    ----------
    hillstrom, criteo : path, optional
        The public files. Each adds its data set. Hillstrom's runs twice: as it should, and with the
        two post-treatment columns that the authors' code lets in.
    rows : int, optional
        The size of every data set; by default the paper's.
    models : list of str
        ``CF``, ``T`` or ``S`` with ``LR`` or ``XGBoost``, such as ``"T-LR"``; by default all six.

    Examples
    --------
    >>> reproduce(rows=1000, models=["T-LR"]).table(3).shape
    (4, 7)
    """
    names = [models] if isinstance(models, str) else models
    learners = {name: design.learner(check_choice("models", name, design.MODELS)) for name in names}
    rows = None if rows is None else check_count("rows", rows, 500)
    seed = check_count("random_state", random_state, 0, 2**32 - 1)
    studies = design.studies(hillstrom, criteo, rows, seed)
    evaluations = {}
    for name, study in parallel.progress(studies.items(), len(studies), "Data sets"):
        tables = cross_predict_each(learners, study, scheme="kfold", random_state=seed)
        scores = outcome_scores(study, random_state=seed)
        for scenario, costs in design.SCENARIOS.items():
            for method in ("paper", "dr"):
                evaluations[name, scenario, method] = evaluate(
                    study, tables, costs, method=method, scores=scores if method == "dr" else None,
                    level=design.WIDENED_LEVEL, draws=4000, random_state=seed,
                )  # fmt: skip
    return Reproduction(studies, evaluations)
