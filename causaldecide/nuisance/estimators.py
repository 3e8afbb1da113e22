"""Fitting the user's own scikit-learn estimators and pipelines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError
from causaldecide.data.encoding import Encoder
from causaldecide.data.study import Study


def check_estimator(estimator: Any, argument: str, method: str = "predict_proba") -> None:
    if isinstance(estimator, type) or not all(
        hasattr(estimator, name) for name in ("fit", "get_params", method)
    ):
        raise InputError(
            f"{argument} must be a scikit-learn estimator (an instance) with {method}; "
            f"found {estimator!r}."
        )


def check_outcome_model(estimator: Any, study: Study, argument: str) -> None:
    """A binary outcome needs a classifier, and an amount a regressor."""
    check_estimator(estimator, argument, "predict_proba" if study.family.bounded else "predict")
    if not study.family.bounded and classifies(estimator):
        raise InputError(
            f"The outcome {study.outcome!r} is an amount, so {argument} must be a regressor; found "
            f"the classifier {type(estimator).__name__}.",
            argument=argument,
        )


def classifies(estimator: Any) -> bool:
    kinds = [getattr(part, "_estimator_type", None) for part in (estimator, final_step(estimator))]
    return hasattr(estimator, "predict_proba") or "classifier" in kinds


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def _parts(estimator: Any) -> list[Any]:
    return [estimator, *estimator.get_params().values()]


def is_linear(estimator: Any) -> bool:
    """Whether it is, or wraps, one of scikit-learn's linear models."""
    modules = ("sklearn.linear_model", "sklearn.discriminant_analysis", "sklearn.naive_bayes")
    return any(type(part).__module__.startswith(modules) for part in _parts(estimator))


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted copy of an estimator, which takes the study's encoded rows.

    A pipeline with a ``ColumnTransformer`` gets a frame with the covariates under their own
    names; any other estimator gets a complete numeric matrix. ``extra`` columns come last.
    """

    estimator: Any
    encoder: Encoder
    constant: float | None = None

    @classmethod
    def fit(
        cls,
        estimator: Any,
        study: Study,
        target: Floats,
        *,
        seed: int,
        rows: Any = slice(None),
        weights: Floats | None = None,
        classify: bool | None = None,
        extra: dict[Any, Any] | None = None,
        n_jobs: int | None = None,
    ) -> "FittedEstimator":
        """Fit on ``rows``. ``target``, ``weights`` and ``extra`` cover the whole study, whose own
        weights multiply ``weights``."""
        target = target[rows]
        classify = hasattr(estimator, "predict_proba") if classify is None else classify
        if classify and np.ptp(target) == 0:
            # Classifiers refuse a single class; half an event keeps the rate off 0 and 1.
            return cls(None, study.encoder, (target.sum() + 0.5) / (len(target) + 1))
        own = clone(estimator)
        defaults = {"random_state": seed, "n_jobs": n_jobs}
        for name, value in own.get_params().items():
            if value is None and (default := defaults.get(name.rpartition("__")[2])) is not None:
                own.set_params(**{name: default})
        options = {}
        if weights is not None or study.row_weights is not None:
            combined = study.unit_weights * (1 if weights is None else weights)
            options[_weight_argument(own)] = combined[rows] / combined[rows].mean()
        fitted = cls(own, study.encoder)
        inputs = fitted._inputs(study.x[rows], {k: v[rows] for k, v in (extra or {}).items()})
        own.fit(inputs, target.astype(int) if classify else target, **options)
        return fitted

    def _inputs(self, x: Floats, extra: dict[Any, Any] | None) -> Any:
        if any(isinstance(part, ColumnTransformer) for part in _parts(self.estimator)):
            frame = self.encoder.decode(x)
            return pd.concat([frame, pd.DataFrame(extra, index=frame.index)], axis=1)
        more = [np.broadcast_to(values, len(x)) for values in (extra or {}).values()]
        return np.column_stack([self.encoder.fill(x), *more])

    def probability(self, x: Floats, extra: dict[Any, Any] | None = None) -> Floats:
        if self.constant is not None:
            return np.full(len(x), self.constant)
        return np.asarray(self.estimator.predict_proba(self._inputs(x, extra))[:, 1], np.float64)

    def mean(self, x: Floats, extra: dict[Any, Any] | None = None) -> Floats:
        """A classifier's chance of a 1, or a regressor's prediction."""
        if self.constant is not None or hasattr(self.estimator, "predict_proba"):
            return self.probability(x, extra)
        return self.predict(x, extra)

    def predict(self, x: Floats, extra: dict[Any, Any] | None = None) -> Floats:
        return np.asarray(self.estimator.predict(self._inputs(x, extra)), np.float64).ravel()


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return f"{name}__{_weight_argument(last)}"
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return _weight_argument(estimator.estimator)
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f"This fit needs weights, which {type(estimator).__name__} does not take. "
            "Choose an estimator whose fit accepts sample_weight."
        )
    return "sample_weight"
