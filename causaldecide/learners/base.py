"""What every learner shares: checks, seeds, arms, batches, clipping and the estimates table."""

import copy
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, batches
from causaldecide.core.errors import InputError, check_level, listing
from causaldecide.core.seeds import as_seed
from causaldecide.core.spelling import call
from causaldecide.core.types import Frame, Label
from causaldecide.data.columns import label
from causaldecide.data.counts import MOST_PEOPLE
from causaldecide.data.frames import as_frame, stack_by_arm
from causaldecide.data.provenance import TrainingRecord
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import estimate_columns, estimates_table
from causaldecide.decision.means import Means
from causaldecide.learners.adapter import fit_pairs, join_pairs
from causaldecide.nuisance import balance, cross_fitting
from causaldecide.nuisance.estimators import described
from causaldecide.nuisance.scores import Scores

# A batch of encoded rows stays under 80 MB. Threads get smaller ones, so that all have work.
_BATCH_ROWS, _THREADED_BATCH_ROWS, _BATCH_CELLS = 100_000, 20_000, 10_000_000
# Fitted attributes that serve summaries alone, and hold something of each training row.
_OF_ROWS = ("study_", "forests_", "held_out_", "results_")
# Of the estimates table, each with axes (treated arm, row).
Columns = dict[str, NDArray]


class UnfittedError(InputError, NotFittedError):
    """A learner was used before `Learner.fit`."""


class Learner(BaseEstimator):
    """A subclass stores its parameters in ``__init__``, and writes `_fit` and `_estimate`.

    Attributes
    ----------
    handles_arms : bool
        Whether `_fit` takes a study of several arms. If not, a copy of the learner is fitted to
        each treated arm and the control, and kept in ``pairs_``. So is any learner where an arm
        was closed to rows that the covariates do not identify, as when it was added late.
    handles_blocks : bool
        Whether `_fit` deals with blocks that differ in their mix of arms. If not, it is given
        `Study.balanced`, whose weights remove that confounding.
    largest_weight : float
        The most rows that one may stand for in the weights of `nuisance.balance`.
    predicts_in_threads : bool
        Whether `_estimate` may be run on several batches at once, and gains by it.
    seed_ : int or None
        ``random_state`` as one integer, from which all parts of the fit take their seeds.
    training_ : TrainingRecord
        Lets `evaluate` refuse in-sample estimates. An exported learner has none.
    """

    handles_arms: ClassVar[bool] = False
    handles_blocks: ClassVar[bool] = False
    # Rows are trimmed where a chance is a tenth of its arm's share, 5% in an even trial.
    largest_weight: ClassVar[float] = 10.0
    predicts_in_threads: ClassVar[bool] = False
    training_: TrainingRecord

    def _fit(self, study: Study) -> None:
        raise NotImplementedError

    def _estimate(self, x: Floats, level: float) -> Means:
        """Estimates for one batch of encoded rows, which may hold NaN (see `Encoder.fill`)."""
        raise NotImplementedError

    def fit(self, study: Study) -> Self:
        """Fit on all rows of the study."""
        self._train(check_study(study))
        self.training_ = TrainingRecord.of(study)
        return self

    def _train(self, study: Study) -> Self:
        """`fit` without the check of the study and the record of rows."""
        self._forget()
        state = getattr(self, "random_state", None)
        self.seed_ = None if state is None else as_seed(state)
        self.encoder_, self.family_, self.labels_ = study.encoder, study.family, study.labels
        study = self._learns_from(study)
        try:
            model = getattr(self, "propensity_model", None)
            study, in_pairs = balance.for_fitting(study, model, self.seed_, self.largest_weight)
            if in_pairs or (study.n_arms > 2 and not self.handles_arms):
                self.pairs_ = fit_pairs(lambda pair: self._unfitted()._train(pair), study)
                # A pair never saw the rows that could not have had its arm, so its control mean
                # for them cannot be trusted.
                self.control_ = None if study.eligible is None else self._outcome_models(study)
            else:
                self._fit(study if self.handles_blocks else study.balanced())
        except BaseException:
            self._forget()
            raise
        return self

    def _learns_from(self, study: Study) -> Study:
        """A learner that can weigh a bundle by its ``people`` returns the study as it is."""
        return study.one_row_each(MOST_PEOPLE)

    def _chances(self, study: Study) -> Floats:
        """Each row's chance of each arm. The study shares this fit, and the two below."""
        model = getattr(self, "propensity_model", None)
        return cross_fitting.propensities(study, model, random_state=self.seed_, rough=True)

    def _scores(self, study: Study) -> Scores:
        models = getattr(self, "outcome_model", None), getattr(self, "propensity_model", None)
        return Scores.cross_fitted(study, *models, random_state=self.seed_)

    def _outcome_models(self, study: Study) -> cross_fitting.Models:
        model = getattr(self, "outcome_model", None)
        return cross_fitting.for_new_rows(study, "outcome_model", model, self.seed_)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _unfitted(self) -> Self:
        fresh = clone(self)
        return fresh if self.seed_ is None else fresh.set_params(random_state=self.seed_)

    def _in_pairs(self) -> bool:
        return hasattr(self, "pairs_")

    def _fits(self) -> list[Self]:
        """Those that hold a model: the pairs, or else this learner."""
        return self.pairs_ if self._in_pairs() else [self]

    def _means(self, x: Floats, level: float) -> Means:
        """`_estimate`, for any number of arms."""
        if not self._in_pairs():
            return self._estimate(x, level)
        control = None if self.control_ is None else self.control_.predict(x)[:, 0].mean(axis=0)
        return join_pairs([pair._estimate(x, level) for pair in self.pairs_], control)

    def for_arm(self, arm: Label) -> Self:
        """The fitted two-arm learner that compares one treated arm with the control.

        Examples
        --------
        >>> import causaldecide as cd
        >>> study = cd.datasets.simulate("offers", 2000, n_covariates=5).study()
        >>> len(cd.CausalTree().fit(study).for_arm(study.labels[1]).labels_)
        2
        """
        self._check_fitted()
        known = list(map(label, self.labels_[1:]))
        if label(arm) not in known:
            raise InputError(
                f"There is no treated arm {arm!r}; the arms are {listing(self.labels_[1:])}.",
                argument="arm",
            )
        if len(known) == 1:
            return self
        if not self._in_pairs():
            raise InputError(
                f"{type(self).__name__} fits all arms together, so it has no learner for one arm. "
                "Take that arm's lines of the estimates table."
            )
        pair = copy.copy(self.pairs_[known.index(label(arm))])
        if hasattr(self, "training_"):
            pair.training_ = self.training_
        return pair

    def _table_by_arm(self, table: Callable[[Self], pd.DataFrame]) -> pd.DataFrame:
        """A two-arm learner's table, or all pairs' tables with an ``arm`` column."""
        self._check_fitted()
        return stack_by_arm(self.labels_, lambda arm: table(self.for_arm(self.labels_[arm])))

    def predict(self, frame: Frame | Study, level: float = 0.95) -> pd.DataFrame:
        """Return the estimates table for a frame (or `Study`) that has the covariates.

        The columns are ``ite`` and the means with and without treatment: ``p11`` and ``p10``, or
        ``mean_treated`` and ``mean_control`` for an amount. Standard errors and intervals at
        ``level`` follow if the learner has them, and then the mark ``origin``, ``row_key``. With
        several arms each row has a line per treated arm, named in ``arm``.
        """
        self._check_fitted()
        rows = frame.data if isinstance(frame, Study) else as_frame(frame, "frame")
        columns: dict[str, ArrayLike] = {**self._columns(rows, check_level(level))}
        if hasattr(self, "training_"):
            columns |= self.training_.mark(self.encoder_, rows)
        return estimates_table(columns, rows.index, self.labels_)

    def _columns(self, rows: pd.DataFrame, level: float) -> Columns:
        """The table's columns, with axes (treated arm, row)."""
        if len(rows) == 0:
            blank = self._estimate_columns(np.zeros((1, len(self.encoder_.features))), level)
            return {name: cells[:, :0] for name, cells in blank.items()}
        expand = partial(self.encoder_.expand, self.encoder_.read(rows))
        return self._gather(lambda part: self._estimate_columns(expand(part), level), len(rows))

    def _estimate_columns(self, x: Floats, level: float) -> Columns:
        return estimate_columns(self._means(x, level), self.family_, level)

    def _batches(self, n: int) -> list[slice]:
        size = _THREADED_BATCH_ROWS if self.predicts_in_threads else _BATCH_ROWS
        return list(batches(n, min(size, _BATCH_CELLS // len(self.encoder_.features))))

    def _gather(self, estimate: Callable[[slice], Columns], n: int) -> Columns:
        """Join the ``estimate`` of each batch of ``n`` rows."""
        if len(parts := self._batches(n)) == 1:
            return {name: np.array(values) for name, values in estimate(parts[0]).items()}
        threaded, columns = self.predicts_in_threads, {}
        threads = parallel.thread_count(getattr(self, "n_jobs", None)) if threaded else 1
        run = joblib.Parallel(threads, backend="threading", return_as="generator")
        with parallel.one_thread() if threaded else nullcontext():
            done = parallel.progress(
                run(map(joblib.delayed(estimate), parts)), len(parts), "Predicting"
            )
            for part, batch in zip(parts, done, strict=True):
                for name, values in batch.items():
                    if name not in columns:
                        columns[name] = np.empty((len(values), n), values.dtype)
                    columns[name][:, part] = values
        return columns

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise UnfittedError(
                f"This {type(self).__name__} is not fitted. Call {call('fit', 'study')} first."
            )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "encoder_")


def without_rows[L: Learner](learner: L) -> L:
    """A copy that knows the whole study again by its fingerprint, but no single row."""
    bare = copy.copy(learner)
    for name in _OF_ROWS:
        bare.__dict__.pop(name, None)
    if record := getattr(bare, "training_", None):
        bare.training_ = replace(record, keys=np.empty(0, np.uint64), cells=np.empty(0, np.int8))
    for name, attribute in vars(bare).items():
        if name == "pairs_":
            setattr(bare, name, [without_rows(pair) for pair in attribute])
        elif isinstance(attribute, Learner):
            setattr(bare, name, without_rows(attribute))
    return bare


def check_learner(learner: object, argument: str = "learner") -> Learner:
    if not isinstance(learner, Learner):
        raise InputError(
            f"{argument} must be a learner, such as {call('CausalForest')} or "
            f"{call('TLearner', 'estimator')}; found {described(learner)}.",
            argument=argument,
        )
    return learner
