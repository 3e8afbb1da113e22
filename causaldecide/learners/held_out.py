"""`cross_predict`: estimates from models that never saw the rows they score."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from causaldecide.core import parallel
from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, TooFewRowsError, check_choice
from causaldecide.core.seeds import as_seed, derive_seeds
from causaldecide.core.spelling import argument, call
from causaldecide.core.types import Folds, RandomState
from causaldecide.data import provenance
from causaldecide.data.folds import SCHEMES, make_folds, training_rows
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import estimates_table
from causaldecide.decision.means import Means
from causaldecide.decision.refits import JACKKNIFE, MOST_COMPARED, shift_columns
from causaldecide.learners.base import Learner, check_learner
from causaldecide.nuisance.preparing import fill_unset

# So many rows are enough to measure how much the fold models differ.
_MOST_PROBED = 100_000


def cross_predict(
    learner: Learner,
    study: Study,
    *,
    folds: Folds = 5,
    scheme: str = "auto",
    random_state: RandomState = 0,
) -> pd.DataFrame:
    """Return held-out estimates for the study's rows, with a ``fold`` column.

    Parameters
    ----------
    folds : int or per-row labels
        A count gives folds stratified by arm and outcome, with clusters kept whole. Those of
        ``"jackknife"`` ignore the outcome.
    scheme : "auto", "sequential", "jackknife" or "kfold"
        ``"auto"`` is ``"sequential"``: each fold's model is trained on the earlier folds, so the
        first fold is NaN, and `evaluate` gives valid intervals. ``"kfold"`` trains on all other
        folds, as the paper does; its intervals can be too narrow. ``"jackknife"``, which `analyze`
        uses, is ``"kfold"`` with further columns, ``ite_shift_1`` and so on, that say how much the
        fold models disagree about each row. From those `evaluate` widens its intervals.
    random_state : int
        Seeds the folds, and the learner if that has no seed of its own.

    Examples
    --------
    >>> import causaldecide as cd
    >>> study = cd.datasets.simulate("smooth", 1000).study()
    >>> int(cross_predict(cd.TLearner(), study)["ite"].notna().sum())
    800
    >>> int(cross_predict(cd.TLearner(), study, scheme="jackknife")["ite"].notna().sum())
    1000
    """
    plan = FoldPlan.of({"learner": learner}, study, folds, scheme, as_seed(random_state))
    return plan.run()["learner"]


def cross_predict_each(
    learners: Mapping[str, Learner],
    study: Study,
    *,
    folds: Folds = 5,
    scheme: str = "auto",
    random_state: RandomState = 0,
) -> dict[str, pd.DataFrame]:
    """`cross_predict` for several learners, which share folds and each fold's nuisance fits."""
    return FoldPlan.of(learners, study, folds, scheme, as_seed(random_state)).run()


def seeded[L: Learner](learner: L, random_state: int | None, n_jobs: int | None = None) -> L:
    """An unfitted copy, given these settings unless it has its own."""
    return fill_unset(clone(learner), random_state=random_state, n_jobs=n_jobs)


def point_estimates(learner: Learner, study: Study, rows: Bools | None = None) -> Means:
    """A fitted learner's means for the rows of a study that is encoded as its own was."""
    at = np.arange(len(study)) if rows is None else np.flatnonzero(rows)
    effect, treated = np.empty((2, study.n_arms - 1, len(at)))
    for part in learner._batches(len(at)):
        means = learner._means(study.x[at[part]], 0.95).within(study.family)
        effect[:, part], treated[:, part] = means.effect, means.treated
    return Means(effect, treated)


@dataclass(frozen=True)
class _FoldEstimates:
    """One fold model's ``columns`` for its own fold and, with axes (effect or treated mean, arm,
    row), its estimates for the ``probed`` rows."""

    columns: dict[str, Floats]
    probed: NDArray[np.float32] | None


@dataclass(frozen=True)
class FoldPlan:
    """Which rows train each fold's models. ``probed`` rows are scored by several folds' models."""

    learners: Mapping[str, Learner]
    study: Study
    scheme: str
    fold: Ints
    training: dict[int, Bools]
    probed: Bools | None

    @classmethod
    def of(
        cls, learners: Mapping[str, Learner], study: Study, folds: Folds, scheme: str, seed: int
    ) -> FoldPlan:
        check_study(study)
        check_choice("scheme", scheme, (*SCHEMES, JACKKNIFE))
        learners = {name: seeded(check_learner(given), seed) for name, given in learners.items()}
        fold = make_folds(_blind(study) if scheme == JACKKNIFE else study, folds, seed)
        training = training_rows(fold, "kfold" if scheme == JACKKNIFE else scheme)
        for k, rows in training.items():
            if not np.bincount(study.arm[rows], minlength=study.n_arms).all():
                lack = "are all in one arm" if study.n_arms == 2 else "lack an arm"
                raise InputError(
                    f"The {rows.sum():,} rows that train the model for fold {k} {lack}. Use "
                    "fewer folds, or labels that put every arm in every fold.",
                    argument="folds",
                )
        probed = _probed_rows(study, seed) if scheme == JACKKNIFE else None
        scheme = "sequential" if scheme == "auto" else scheme
        return cls(learners, study, scheme, fold, training, probed)

    def run(self) -> dict[str, pd.DataFrame]:
        """Each learner's table."""
        return self.tables(parallel.run(self.jobs(), "Held-out folds"))

    def jobs(self) -> list[Callable[[], dict[str, _FoldEstimates]]]:
        """One for each fold. They may run in any order, or at once."""
        compared = list(self.training)[:MOST_COMPARED]
        return [partial(self._one_fold, k, k in compared) for k in self.training]

    def _one_fold(self, k: int, compared: bool) -> dict[str, _FoldEstimates]:
        training = self.study.subset(self.training[k])
        try:
            return {
                name: self._predict(clone(learner)._train(training), self.fold == k, compared)
                for name, learner in self.learners.items()
            }
        except TooFewRowsError as error:
            clusters = "" if training.clusters is None else f" in {training.n_clusters} clusters"
            raise InputError(
                f"One fold's model has only {len(training):,} rows{clusters} to learn from. "
                f"{error} Change {argument('folds')}, or use {call('TLearner')}."
            ) from error

    def _predict(self, fitted: Learner, in_fold: Bools, compared: bool) -> _FoldEstimates:
        study = self.study
        columns = fitted._columns(study.data[in_fold], 0.95)
        if self.probed is None or not compared:
            return _FoldEstimates(columns, None)
        estimates = np.empty((2, study.n_arms - 1, len(study)), dtype=np.float32)
        others = point_estimates(fitted, study, self.probed & ~in_fold)
        estimates[:, :, in_fold] = columns["ite"], columns[study.family.treated]
        estimates[:, :, self.probed & ~in_fold] = others.effect, others.treated
        return _FoldEstimates(columns, estimates[:, :, self.probed])

    def tables(self, results: list[dict[str, _FoldEstimates]]) -> dict[str, pd.DataFrame]:
        """Each learner's table, from the results of `jobs`."""
        study, tables = self.study, {}
        marks = provenance.mark(self.scheme, study.encoder, study.row_hashes)
        for name in self.learners:
            by_fold = [by_learner.pop(name) for by_learner in results]
            columns = (
                self._joined(by_fold) | self._shifts(by_fold) | {"fold": self.fold.astype(int)}
            )
            tables[name] = estimates_table(columns | marks, study.index, study.labels)
        return tables

    def _blank(self, fill: float | np.float32) -> Floats:
        return np.full((self.study.n_arms - 1, len(self.study)), fill)

    def _joined(self, by_fold: list[_FoldEstimates]) -> dict[str, Floats]:
        columns = {c: self._blank(False if c == "clipped" else np.nan) for c in by_fold[0].columns}
        for k, estimates in zip(self.training, by_fold, strict=True):
            for name, values in estimates.columns.items():
                columns[name][:, self.fold == k] = values
        return columns

    def _shifts(self, by_fold: list[_FoldEstimates]) -> dict[str, Floats]:
        """Each compared model's departure from their mean, scaled as the jackknife scales it."""
        if self.probed is None:
            return {}
        shifts = np.array([model.probed for model in by_fold if model.probed is not None])
        folds, compared, columns = len(by_fold), len(shifts), {}
        shifts -= shifts.mean(axis=0)
        shifts *= (folds - 1) / np.sqrt(folds * (compared - 1))
        for names, of_model in zip(shift_columns(self.study.family, compared), shifts, strict=True):
            for name, values in zip(names, of_model, strict=True):
                columns[name] = self._blank(np.float32("nan"))
                columns[name][:, self.probed] = values
        return columns


def _blind(study: Study) -> Study:
    """The study without its outcomes, so that folds are stratified by arm alone.

    Stratifying by outcome gives each fold the same average effect as its training rows. A rule then
    treats more of a fold just when that fold's outcomes look better, which flatters it.
    """
    return study._with(y=np.zeros(len(study)))


def _probed_rows(study: Study, seed: int) -> Bools:
    """All rows or, in a large study, a random sample of whole clusters."""
    rng = np.random.default_rng(derive_seeds(seed, 5)[4])
    count = max(study.n_clusters * _MOST_PROBED // len(study), 1000)
    chosen = rng.permutation(study.n_clusters) < count
    return chosen if study.clusters is None else chosen[study.clusters]
