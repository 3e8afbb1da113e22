"""Fitting the user's own scikit-learn estimators and pipelines."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LinearRegression

from causaldecide.core.arrays import Bools, Floats, Ints
from causaldecide.core.errors import InputError, warn
from causaldecide.core.spelling import kind_of
from causaldecide.core.types import ColumnName
from causaldecide.data.encoding import Encoder
from causaldecide.data.study import Study
from causaldecide.nuisance.preparing import (
    Estimator,
    fill_unset,
    misses_the_mean,
    parts,
    prepared,
    weight_argument,
    without_weights,
)


def described(value: object) -> str:
    """For a message about a wrong argument, which is often a class in place of an instance."""
    return f"the class {value.__name__}" if isinstance(value, type) else kind_of(value)


def check_estimator(estimator: object, argument: str, method: str = "predict_proba") -> None:
    """``method`` is ``"predict_proba"`` where a classifier is needed, or else ``"predict"``."""
    usable = not isinstance(estimator, type) and all(
        hasattr(estimator, name) for name in ("fit", "get_params")
    )
    copy, dropped = prepared(estimator) if usable else (None, [])
    if not hasattr(copy, method):
        kind = "classifier" if method == "predict_proba" else "regressor"
        raise InputError(
            f"{argument} must be a scikit-learn {kind} (an instance) with {method}; found "
            f"{described(estimator)}.",
            argument=argument,
        )
    if dropped and method == "predict_proba":
        warn(
            f"{argument} is fitted without its {' and '.join(dropped)}. Reweighted classes distort "
            "the probabilities, and with them every effect. Remove the setting to silence this."
        )


def check_outcome_model(estimator: Estimator, study: Study, argument: str) -> None:
    """A binary outcome needs a classifier, and an amount a regressor."""
    check_estimator(estimator, argument, study.family.estimator_method)
    if not study.family.binary and classifies(estimator):
        raise InputError(
            f"The outcome {study.outcome!r} is an amount, so {argument} must be a regressor; found "
            f"the classifier {type(estimator).__name__}.",
            argument=argument,
        )


def classifies(estimator: Estimator) -> bool:
    tagged = hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)
    return tagged or hasattr(estimator, "predict_proba")


def is_linear(estimator: Estimator) -> bool:
    """Whether it is, or wraps, one of scikit-learn's linear models."""
    modules = ("sklearn.linear_model", "sklearn.discriminant_analysis", "sklearn.naive_bayes")
    return any(type(part).__module__.startswith(modules) for part in parts(estimator))


@dataclass(frozen=True)
class FittedEstimator:
    """A fitted copy of an estimator, which takes the study's encoded rows.

    A pipeline with a ``ColumnTransformer`` gets a frame with the covariates under their own
    names; any other estimator gets a complete numeric matrix. ``extra`` columns come last.
    ``intercept`` and ``slope`` take a regressor that aims at something else back to the mean.
    """

    estimator: Estimator
    encoder: Encoder
    constant: float | None = None
    intercept: float = 0.0
    slope: float = 1.0

    @classmethod
    def fit(
        cls,
        estimator: Estimator,
        study: Study,
        target: Floats,
        *,
        seed: int,
        rows: Bools | Ints | slice = slice(None),
        weights: Floats | None = None,
        classify: bool | None = None,
        extra: dict[ColumnName, Floats] | None = None,
        n_jobs: int | None = None,
    ) -> FittedEstimator:
        """Fit on ``rows``. ``target``, ``weights`` and ``extra`` cover the whole study, whose own
        weights multiply ``weights``."""
        copy, weighted = prepared(estimator)[0], study.row_weights is not None
        if weighted and study.weights is None and without_weights(copy) is not None:
            # These weights only balance the arms, and the user never asked for them.
            rows, weighted = _resampled(study, rows), False
        target = target[rows]
        classify = classifies(copy) if classify is None else classify
        if classify and np.ptp(target) == 0:
            # Classifiers refuse a single class; half an event keeps the rate off 0 and 1.
            return cls(None, study.encoder, (target.sum() + 0.5) / (len(target) + 1))
        for part in parts(copy):
            fill_unset(part, random_state=seed, n_jobs=n_jobs)
        options = {}
        if weights is not None or weighted:
            weights = (study.unit_weights * (1 if weights is None else weights))[rows]
            options[weight_argument(copy)] = weights / weights.mean()
        fitted = cls(copy, study.encoder)
        inputs = fitted._inputs(study.x[rows], {k: v[rows] for k, v in (extra or {}).items()})
        # With routing on, every part would have to ask for the weights by name.
        with sklearn.config_context(enable_metadata_routing=False):
            copy.fit(inputs, target.astype(int) if classify else target, **options)
        if classify or not misses_the_mean(copy, target):
            return fitted
        return fitted._aimed_at_the_mean(inputs, target, weights)

    def _aimed_at_the_mean(
        self, inputs: Floats | pd.DataFrame, target: Floats, weights: Floats | None
    ) -> FittedEstimator:
        warn(
            f"{type(self.estimator).__name__} as given does not estimate a mean, which effects and "
            "profit need. Its predictions are put on the mean's scale by a straight line. A "
            "squared-error or Poisson loss on the outcome itself is safer."
        )
        predicted = np.reshape(self.estimator.predict(inputs), (-1, 1)).astype(np.float64)
        line = LinearRegression(positive=True).fit(predicted, target, weights)
        return replace(self, intercept=float(line.intercept_), slope=float(line.coef_[0]))

    def _inputs(self, x: Floats, extra: dict[ColumnName, Floats] | None) -> Floats | pd.DataFrame:
        if any(isinstance(part, ColumnTransformer) for part in parts(self.estimator)):
            frame = self.encoder.decode(x)
            return pd.concat([frame, pd.DataFrame(extra, index=frame.index)], axis=1)
        return np.column_stack([self.encoder.fill(x), *(extra or {}).values()])

    def predict(self, x: Floats, extra: dict[ColumnName, Floats] | None = None) -> Floats:
        """A classifier's chance of a 1, or a regressor's prediction."""
        if self.constant is not None:
            return np.full(len(x), self.constant)
        inputs = self._inputs(x, extra)
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(inputs)[:, 1], np.float64)
        predicted = np.asarray(self.estimator.predict(inputs), np.float64).ravel()
        return self.intercept + self.slope * predicted


def _resampled(study: Study, rows: Bools | Ints | slice) -> Ints:
    """As many rows again, each as often as its weight says (systematic resampling)."""
    places = np.arange(len(study))[rows]
    running = np.cumsum(study.unit_weights[places])
    steps = (np.arange(len(places)) + 0.5) / len(places)
    return places[np.searchsorted(running, steps * running[-1])]
