"""`cross_predict`: estimates from models that never saw the rows they score."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, batches
from causaldecide.core.errors import InputError, TooFewRowsError
from causaldecide.data import provenance
from causaldecide.data.folds import make_folds, training_rows
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import estimates_table
from causaldecide.decision.means import Means
from causaldecide.learners.base import Learner, check_learner

_BATCH_ROWS, _BATCH_CELLS = 50_000, 10_000_000


def cross_predict(
    learner: Learner, study: Study, *, folds: Any = 5, scheme: str = "auto", random_state: Any = 0
) -> pd.DataFrame:
    """Return held-out estimates for the study's rows, with a ``fold`` column.

    Parameters
    ----------
    folds : int or per-row labels
        A count gives folds stratified by arm and outcome, with clusters kept whole.
    scheme : "auto", "sequential" or "kfold"
        ``"auto"`` is ``"sequential"``: each fold's model is trained on the earlier folds, so the
        first fold is NaN, and `evaluate` gives valid intervals. ``"kfold"`` trains on all other
        folds, as the paper does; its intervals can be too narrow.
    random_state : int
        Seeds the folds, and the learner if that has no seed of its own.

    Examples
    --------
    >>> import causaldecide as cd
    >>> study = cd.datasets.simulate("smooth", 1000).study()
    >>> int(cross_predict(cd.TLearner(), study)["ite"].notna().sum())
    800
    """
    options = {"folds": folds, "scheme": scheme, "random_state": random_state}
    return cross_predict_each({"learner": learner}, study, **options)["learner"]


def cross_predict_each(
    learners: Mapping[str, Learner],
    study: Study,
    *,
    folds: Any = 5,
    scheme: str = "auto",
    random_state: Any = 0,
) -> dict[str, pd.DataFrame]:
    """`cross_predict` for several learners, which share folds and each fold's nuisance fits."""
    check_study(study)
    own = [seeded(check_learner(learner), random_state) for learner in learners.values()]
    for learner in own:
        learner._require_overlap(study)
    fold = make_folds(study, folds, random_state)
    plan = training_rows(fold, scheme)
    for k, rows in plan.items():
        if not np.bincount(study.arm[rows], minlength=study.n_arms).all():
            raise InputError(
                f"The {rows.sum():,} rows that train the model for fold {k} are all in one arm, or lack one. "
                "Use fewer folds, or labels that put both arms in every fold."
            )
    mark = provenance.mark(
        "kfold" if scheme == "kfold" else "sequential", study.encoder, study.row_hashes
    )
    jobs = [partial(_one_fold, own, study, rows, fold == k) for k, rows in plan.items()]
    results = parallel.run(jobs, "Held-out folds")
    tables = {}
    for i, name in enumerate(learners):
        columns = {
            c: np.full((study.n_arms - 1, len(study)), np.nan if c != "clipped" else False)
            for c in results[0][i]
        }
        for k, result in zip(plan, results, strict=True):
            for c, values in result[i].items():
                columns[c][:, fold == k] = values
        tables[name] = estimates_table(
            columns | {"fold": fold.astype(int)} | mark, study.index, study.labels
        )
    return tables


def seeded(learner: Learner, random_state: Any) -> Learner:
    """An unfitted copy, given ``random_state`` unless it has its own."""
    own = clone(learner)
    if own.get_params().get("random_state", 0) is None:
        own.set_params(random_state=random_state)
    return own


def point_estimates(learner: Learner, study: Study) -> Means:
    """A fitted learner's means for the rows of a study that is encoded as its own was."""
    size = min(_BATCH_ROWS, _BATCH_CELLS // max(study.x.shape[1], 1))
    parts = [
        learner._means(study.x[rows], 0.95).within(study.family)
        for rows in batches(len(study), size)
    ]
    return Means(
        np.hstack([own.effect for own in parts]), np.hstack([own.treated for own in parts])
    )


def _one_fold(learners: list[Learner], study: Study, train: Bools, test: Bools) -> list[Any]:
    training, rows = study.subset(train), study.data[test]
    try:
        return [clone(learner)._train(training)._columns(rows, 0.95) for learner in learners]
    except TooFewRowsError as error:
        clusters = "" if study.clusters is None else f" in {training.n_clusters} clusters"
        raise InputError(
            f"One fold's model has only {len(training):,} rows{clusters} to learn from. {error} "
            "Use fewer folds, or a logit learner."
        ) from error
