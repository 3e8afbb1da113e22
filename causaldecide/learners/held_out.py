"""`cross_predict`: estimates from models that never saw the rows they score."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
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
from causaldecide.learners.base import Columns, Learner, check_learner, without_rows
from causaldecide.nuisance.cross_fitting import training_study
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

    def estimate(part: slice) -> Columns:
        means = learner._means(study.x[at[part]], 0.95).within(study.family)
        return {"effect": means.effect, "treated": means.treated}

    columns = learner._gather(estimate, len(at))
    return Means(columns["effect"], columns["treated"])


@dataclass(frozen=True)
class FoldEstimates:
    """One fold model's ``columns`` for its own fold and, with axes (effect or treated mean, arm,
    row), its estimates for the ``probed`` rows. ``model`` is that model, if it is to be kept."""

    columns: dict[str, Floats]
    probed: NDArray[np.float32] | None
    model: Learner | None = None


@dataclass(frozen=True)
class FoldModels:
    """Some learners' models for each fold, which give their tables again in far less room."""

    fold: Ints
    probed: Bools | None
    by_learner: dict[str, list[Learner]]

    def tables(self, study: Study) -> dict[str, pd.DataFrame]:
        training = training_rows(self.fold, "kfold")
        plan = FoldPlan({}, study, JACKKNIFE, self.fold, training, self.probed)
        return {
            name: plan.table(list(map(plan.predict, models, training, strict=True)))
            for name, models in self.by_learner.items()
        }


@dataclass(frozen=True)
class FoldPlan:
    """Which rows train each fold's models. ``probed`` rows are scored by several folds' models.

    The models of the ``kept`` learners come back with their estimates.
    """

    learners: Mapping[str, Learner]
    study: Study
    scheme: str
    fold: Ints
    training: dict[int, Bools]
    probed: Bools | None
    kept: Collection[str] = ()

    @classmethod
    def of(
        cls, learners: Mapping[str, Learner], study: Study, folds: Folds, scheme: str, seed: int
    ) -> FoldPlan:
        check_study(study)
        check_choice("scheme", scheme, (*SCHEMES, JACKKNIFE))
        learners = {name: seeded(check_learner(given), seed) for name, given in learners.items()}
        # Stratifying by outcome gives each fold the same average effect as its training rows. A
        # rule then treats more of a fold just when its outcomes look better, which flatters it.
        fold = make_folds(study.without_outcomes() if scheme == JACKKNIFE else study, folds, seed)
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
        results = parallel.run(self.jobs(list(self.learners)), "Held-out folds")
        return {name: self.table([fold.pop(name) for fold in results]) for name in self.learners}

    def jobs(self, names: Collection[str]) -> list[Callable[[], dict[str, FoldEstimates]]]:
        """One for each fold, with these learners. They may run in any order, or at once."""
        return [partial(self._one_fold, k, names) for k in self.training if names]

    def _one_fold(self, k: int, names: Collection[str]) -> dict[str, FoldEstimates]:
        training, estimates = training_study(self.study, self.training[k]), {}
        try:
            for name in names:
                fitted = without_rows(clone(self.learners[name])._train(training))
                kept = fitted if name in self.kept else None
                estimates[name] = replace(self.predict(fitted, k), model=kept)
        except TooFewRowsError as error:
            clusters = "" if training.clusters is None else f" in {training.n_clusters} clusters"
            raise InputError(
                f"One fold's model has only {len(training):,} rows{clusters} to learn from. "
                f"{error} Change {argument('folds')}, or use {call('TLearner')}."
            ) from error
        return estimates

    def predict(self, fitted: Learner, k: int) -> FoldEstimates:
        """With the model of fold ``k``."""
        study, in_fold = self.study, self.fold == k
        at = np.flatnonzero(in_fold)
        columns = fitted._gather(
            lambda part: fitted._estimate_columns(study.x[at[part]], 0.95), len(at)
        )
        if self.probed is None or k not in list(self.training)[:MOST_COMPARED]:
            return FoldEstimates(columns, None)
        estimates = np.empty((2, study.n_arms - 1, self.probed.sum()), dtype=np.float32)
        held_out, wanted = in_fold[self.probed], self.probed[at]
        estimates[:, :, held_out] = [columns[c][:, wanted] for c in ("ite", study.family.treated)]
        if not held_out.all():
            others = point_estimates(fitted, study, self.probed & ~in_fold)
            estimates[:, :, ~held_out] = others.effect, others.treated
        return FoldEstimates(columns, estimates)

    def table(self, by_fold: list[FoldEstimates]) -> pd.DataFrame:
        """One learner's. Its estimates' ``columns`` are used up, to spare memory."""
        study = self.study
        columns = self._joined(by_fold) | self._shifts(by_fold) | {"fold": self.fold.astype(int)}
        marks = provenance.mark(self.scheme, study.encoder, study.row_hashes)
        return estimates_table(columns | marks, study.index, study.labels)

    def _blank(self, fill: float | np.float32) -> Floats:
        return np.full((self.study.n_arms - 1, len(self.study)), fill)

    def _joined(self, by_fold: list[FoldEstimates]) -> dict[str, Floats]:
        rows, columns = [np.flatnonzero(self.fold == k) for k in self.training], {}
        for name in list(by_fold[0].columns):
            columns[name] = self._blank(False if name == "clipped" else np.nan)
            for at, estimates in zip(rows, by_fold, strict=True):
                columns[name][:, at] = estimates.columns.pop(name)
        return columns

    def _shifts(self, by_fold: list[FoldEstimates]) -> dict[str, Floats]:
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


def _probed_rows(study: Study, seed: int) -> Bools:
    """All rows or, in a large study, a random sample of whole clusters."""
    rng = np.random.default_rng(derive_seeds(seed, 5)[4])
    count = max(study.n_clusters * _MOST_PROBED // len(study), 1000)
    chosen = rng.permutation(study.n_clusters) < count
    return chosen if study.clusters is None else chosen[study.clusters]
