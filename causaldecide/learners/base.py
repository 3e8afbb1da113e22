"""What every learner shares: checks, encoding, batches, clipping and the estimates table."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, batches
from causaldecide.core.errors import InputError, check_level
from causaldecide.data.frames import as_frame
from causaldecide.data.provenance import TrainingRecord
from causaldecide.data.study import Study, check_study
from causaldecide.decision.estimates import estimate_columns, estimates_table
from causaldecide.decision.means import Means
from causaldecide.nuisance import cross_fitting

_BATCH_ROWS = 100_000
_BATCH_CELLS = 10_000_000


class UnfittedError(InputError, NotFittedError):
    """A learner was used before `Learner.fit`."""


class Learner(BaseEstimator):
    """A subclass stores its parameters in ``__init__``, and writes `_fit` and `_estimate`."""

    training_: TrainingRecord

    def _fit(self, study: Study) -> None:
        raise NotImplementedError

    def _estimate(self, x: Floats, level: float) -> Means:
        """Estimates for one batch of encoded rows, which may hold NaN (see `Encoder.fill`)."""
        raise NotImplementedError

    def fit(self, study: Study) -> Self:
        """Fit on all rows of the study."""
        self._require_overlap(check_study(study))
        # A failed refit must not leave new parts beside old ones.
        self.__dict__.pop("training_", None)
        self._train(study).training_ = TrainingRecord.of(study)
        return self

    def _require_overlap(self, study: Study) -> None:
        # A learner with a propensity model of its own checks overlap when it fits that.
        if getattr(self, "propensity_model", None) is None:
            cross_fitting.require_overlap(study, getattr(self, "random_state", 0))

    def _train(self, study: Study) -> Self:
        self.encoder_, self.family_, self.labels_ = study.encoder, study.family, study.labels
        self._fit(study)
        return self

    def predict(self, frame: Any, level: float = 0.95) -> pd.DataFrame:
        """Return the estimates table for a frame (or `Study`) that has the covariates.

        Columns are ``ite``, ``p11`` and ``p10``; standard errors, intervals at ``level`` and
        ``ite_p11_cov`` if the learner has them; ``clipped``; and the mark ``origin``, ``row_key``.
        """
        self._check_fitted()
        rows = frame.data if isinstance(frame, Study) else as_frame(frame, "frame")
        columns = self._columns(rows, check_level(level))
        columns |= self.training_.mark(self.encoder_, rows)
        return estimates_table(columns, rows.index, self.labels_)

    def _columns(self, rows: pd.DataFrame, level: float) -> dict[str, Any]:
        """The table's columns, with axes (treated arm, row)."""
        n, width = len(rows), len(self.encoder_.features)
        if n == 0:
            example = estimate_columns(
                self._estimate(np.zeros((1, width)), level), self.family_, level
            )
            return {name: values[:, :0] for name, values in example.items()}
        compact = self.encoder_.read(rows)
        parts = list(batches(n, min(_BATCH_ROWS, _BATCH_CELLS // width)))
        columns: dict[str, Any] = {}
        for part in parallel.progress(parts, len(parts), "Predicting"):
            means = self._estimate(self.encoder_.expand(compact, part), level)
            found = estimate_columns(means, self.family_, level)
            for name, values in found.items():
                columns.setdefault(name, np.empty((len(values), n), dtype=values.dtype))[
                    :, part
                ] = values
        return columns

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise UnfittedError(f"This {type(self).__name__} is not fitted. Call fit(study) first.")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "training_")


def check_learner(learner: Any, argument: str = "learner") -> Learner:
    if not isinstance(learner, Learner):
        raise InputError(
            f"{argument} must be a learner, such as CausalForest() or TLearner(classifier); "
            f"found {learner!r}."
        )
    return learner
