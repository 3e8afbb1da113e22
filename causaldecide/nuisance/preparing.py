"""Making a copy of a user's estimator fit for estimating a mean, with or without row weights."""

import inspect
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingClassifier, StackingRegressor, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import InputError

type Estimator = BaseEstimator

# Settings that shift a classifier's probabilities, in scikit-learn, XGBoost, LightGBM and CatBoost,
# each with the value that does not.
_NEUTRAL: dict[str, int | None] = {
    "class_weight": None,
    "class_weights": None,
    "auto_class_weights": None,
    "scale_pos_weight": 1,
    "is_unbalance": False,
    "pos_bagging_fraction": 1,
    "neg_bagging_fraction": 1,
    "priors": None,
    "class_prior": None,
    "fit_prior": True,
}
_OTHER_LOSSES = ("absolute", "quantile", "huber", "epsilon", "squaredlog", "mae", "mape", "l1")
_OTHER_REGRESSORS = (
    "HuberRegressor",
    "QuantileRegressor",
    "RANSACRegressor",
    "TheilSenRegressor",
    "SVR",
)


def parts(value: object, stop: type | tuple[()] = ()) -> Iterator[Estimator]:
    """An estimator and all those inside it, also among a search's candidates.

    Parts of the kinds in ``stop`` are left out with all that they hold, and so are frozen ones,
    which a copy shares with the user's own.
    """
    if isinstance(value, (type, FrozenEstimator, stop)):
        return
    if hasattr(value, "get_params"):
        yield value
        value = value.get_params(deep=False)
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner, stop)


def prepared(estimator: Estimator) -> tuple[Estimator, list[str]]:
    """A copy that estimates probabilities, and the reweighting settings that it goes without.

    Beneath a ``CalibratedClassifierCV`` those do no harm, and are kept.
    """
    copy, dropped = clone(estimator), []
    for part in parts(copy):
        # These two hide their methods until they have the final step, whose default this is.
        if isinstance(part, StackingClassifier | StackingRegressor):
            default = LogisticRegression() if isinstance(part, StackingClassifier) else RidgeCV()
            part.final_estimator = default if part.final_estimator is None else part.final_estimator
        if isinstance(part, VotingClassifier):
            part.voting = "soft"
    for part in parts(copy, CalibratedClassifierCV):
        _refuse_resampling(part)
        settings = part.get_params(deep=False)
        for name in _NEUTRAL.keys() & settings.keys():
            if _shifts(name, settings[name]):
                part.set_params(**{name: _NEUTRAL[name]})
                dropped.append(name)
        for grid in _grids(settings):
            for key, values in grid.items():
                name = key.rpartition("__")[2]
                if name in _NEUTRAL and _shifts(name, values):
                    grid[key] = [_NEUTRAL[name]]
                    dropped.append(name)
    return copy, sorted(set(dropped))


def fill_unset[E: Estimator](estimator: E, **defaults: int | None) -> E:
    """Set those of these parameters that the estimator has and leaves as None."""
    settings = estimator.get_params(deep=False)
    unset = {k: v for k, v in defaults.items() if settings.get(k, 0) is None and v is not None}
    if unset:
        estimator.set_params(**unset)
    return estimator


def _shifts(name: str, value: object) -> bool:
    return value is not None and not np.array_equal(np.array(value), np.array(_NEUTRAL[name]))


def _grids(settings: dict[str, Any]) -> list[dict[str, Any]]:
    grids = settings.get("param_grid") or settings.get("param_distributions") or []
    return [grids] if isinstance(grids, dict) else list(grids)


def _refuse_resampling(part: Estimator) -> None:
    if hasattr(part, "fit_resample") or hasattr(part, "sampling_strategy"):
        raise InputError(
            f"{type(part).__name__} resamples the classes, so the estimator's probabilities would "
            "not be the study's, and nor would its effects. Leave it out, or wrap the whole "
            "estimator in CalibratedClassifierCV."
        )


def misses_the_mean(regressor: Estimator, target: Floats) -> bool:
    """Whether a fitted regressor aims at something else, such as a median or a mean logarithm."""
    regressor = getattr(regressor, "best_estimator_", regressor)
    if isinstance(regressor, Pipeline):
        return misses_the_mean(regressor[-1], target)
    if isinstance(regressor, TransformedTargetRegressor) and np.ptp(target) > 0:
        grid = np.linspace(target.min(), target.max(), 5)
        steps = np.diff(np.ravel(regressor.transformer_.transform(grid[:, None])))
        if not np.allclose(steps, steps[0], atol=0):
            return True
    losses = [
        str(getattr(part, name, "")).lower()
        for part in parts(regressor)
        for name in ("loss", "criterion", "objective")
    ]
    names = [type(part).__name__ for part in parts(regressor)]
    return any(name.endswith(_OTHER_REGRESSORS) for name in names) or any(
        word in loss for loss in losses for word in _OTHER_LOSSES
    )


class WeightedPipeline(Pipeline):
    """A pipeline that hands ``sample_weight`` to its last step, as a search or a stack expects."""

    def fit(
        self,
        x: Floats | pd.DataFrame,
        y: Floats | None = None,
        sample_weight: Floats | None = None,
        **options: Any,
    ) -> Self:
        if sample_weight is not None:
            options[f"{self.steps[-1][0]}__sample_weight"] = sample_weight
        super().fit(x, y, **options)
        return self


def without_weights(estimator: Estimator) -> Estimator | None:
    """The first part on the way to the predictions that takes no weights, or None."""
    if isinstance(estimator, Pipeline):
        return without_weights(estimator.steps[-1][1])
    arguments = inspect.signature(estimator.fit).parameters.values()
    if any(argument.name == "sample_weight" for argument in arguments):
        return None
    if not any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
        return estimator
    settings = estimator.get_params(deep=False)
    inner = [settings.get(name) for name in ("estimator", "regressor", "final_estimator")]
    inner += [member for _, member in settings.get("estimators", [])]
    lacking = (without_weights(member) for member in inner if hasattr(member, "fit"))
    return next((part for part in lacking if part is not None), None)


def weight_argument(copy: Estimator) -> str:
    """The argument of ``fit`` by which a `prepared` copy takes weights, once this has let every
    pipeline inside it pass them on."""
    if isinstance(copy, Pipeline):
        name, last = copy.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if (part := without_weights(copy)) is not None:
        raise InputError(
            f"This fit needs weights, which {type(part).__name__} does not take. "
            "Choose an estimator whose fit accepts sample_weight."
        )
    for part in parts(copy):
        if type(part) is Pipeline and hasattr(part, "predict"):
            part.__class__ = WeightedPipeline
    return "sample_weight"
