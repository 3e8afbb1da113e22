"""Fit one library's X-, R- and DR-learners on given base models; save effects and CPU seconds.

Usage: ``python meta_contenders.py LIBRARY PROBLEM.npz RESULT.npz``. Each library is imported only
when asked for, so this file runs both in the project's environment and in the peers'.
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

# A job returns the effects, and the seconds that it spent on P11 after it had them.
Job = Callable[[dict[str, Any], Any, Any, int], Any]
SEEDS = (1, 2, 3)
_SHALLOW = {"max_depth": 3, "max_iter": 40, "early_stopping": False, "min_samples_leaf": 100}
BASES = {
    "linear": (LogisticRegression(), LinearRegression()),
    "boosting": (
        HistGradientBoostingClassifier(**_SHALLOW),
        HistGradientBoostingRegressor(**_SHALLOW),
    ),
}


class Probabilities(BaseEstimator):
    """A classifier whose ``predict`` gives probabilities, as EconML's X-learner needs."""

    def __init__(self, classifier: Any) -> None:
        self.classifier = classifier

    def fit(self, x: Any, y: Any) -> Probabilities:
        self.fitted_ = clone(self.classifier).fit(x, y)
        return self

    def predict(self, x: Any) -> Any:
        return self.fitted_.predict_proba(x)[:, 1]


def econml() -> dict[str, Job]:
    from econml.dml import NonParamDML
    from econml.dr import DRLearner
    from econml.metalearners import XLearner

    def job(make: Callable[..., Any]) -> Job:
        def run(d: dict[str, Any], classifier: Any, regressor: Any, seed: int) -> Any:
            model = make(classifier, regressor, seed).fit(d["y"], d["w"], X=d["x"])
            ite, treated = model.effect(d["new"]), d["w"] == 1
            start = time.process_time()
            # A decision needs P11 too. Only the X-learner has a model of it already.
            if isinstance(model, XLearner):
                model.models[1].predict(d["new"])
            else:
                Probabilities(classifier).fit(d["x"][treated], d["y"][treated]).predict(d["new"])
            return ite, time.process_time() - start

        return run

    def x(classifier: Any, regressor: Any, seed: int) -> Any:
        outcome = Probabilities(classifier)
        return XLearner(models=outcome, cate_models=regressor, propensity_model=classifier)

    def r(classifier: Any, regressor: Any, seed: int) -> Any:
        models = {"model_y": classifier, "model_t": classifier, "model_final": regressor}
        discrete = {"discrete_treatment": True, "discrete_outcome": True}
        return NonParamDML(**models, **discrete, cv=5, random_state=seed)

    def dr(classifier: Any, regressor: Any, seed: int) -> Any:
        models = {"model_regression": classifier, "model_propensity": classifier}
        options = {"discrete_outcome": True, "cv": 5, "random_state": seed}
        return DRLearner(**models, model_final=regressor, **options)

    return {"XLearner": job(x), "RLearner": job(r), "DRLearner": job(dr)}


def causaldecide() -> dict[str, Job]:
    import pandas as pd

    import causaldecide as cd

    def job(kind: Any) -> Job:
        def run(d: dict[str, Any], classifier: Any, regressor: Any, seed: int) -> Any:
            frame = pd.DataFrame(d["x"]).assign(y=d["y"], w=d["w"])
            study = cd.Study(frame, outcome="y", treatment="w", covariates=list(frame)[:-2])
            models = {"outcome_model": classifier, "propensity_model": classifier}
            learner = kind(regressor, **models, random_state=seed).fit(study)
            return learner.predict(pd.DataFrame(d["new"]))["ite"].to_numpy(), 0.0

        return run

    return {name: job(getattr(cd, name)) for name in ("XLearner", "RLearner", "DRLearner")}


if __name__ == "__main__":
    library, problem, result = sys.argv[1:]
    jobs, data = {"econml": econml, "causaldecide": causaldecide}[library](), dict(np.load(problem))
    results = {}
    for name, run in jobs.items():
        for base, models in BASES.items():
            effects, seconds = [], []
            for seed in SEEDS:
                start = time.process_time()
                ite, extra = run(data, *map(clone, models), seed)
                total = time.process_time() - start
                effects.append(np.ravel(ite))
                seconds.append((total, total - extra))
            results[f"{name} {base}"], results[f"{name} {base} seconds"] = effects, min(seconds)
    np.savez(result, **results)
