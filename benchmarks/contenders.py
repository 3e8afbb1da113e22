"""Fit one method on a saved problem and save its predictions, time and peak memory.

Usage: ``python contenders.py METHOD PROBLEM.npz RESULT.npz``. Each method imports its own
libraries, so this file runs both in the project's environment and in the peers'. Imports and the
start of R are outside the clock for everyone; fitting and predicting with intervals are inside.
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

Arrays = dict[str, Any]
Job = Callable[[Arrays], Arrays]

PLAIN_GRF = """
function(X, Y, W, clusters, new, seed) {
  if (length(clusters) == 0) clusters <- NULL
  effect <- grf::causal_forest(X, Y, W, clusters = clusters, seed = seed)
  treated <- grf::regression_forest(X[W == 1, ], Y[W == 1], clusters = clusters[W == 1],
                                    seed = seed + 100000)
  cbind(as.matrix(predict(effect, new, estimate.variance = TRUE)[, 1:2]),
        as.matrix(predict(treated, new, estimate.variance = TRUE)[, 1:2]))
}
"""


def plain_grf() -> Job:
    os.environ.setdefault("R_HOME", str(Path(sys.prefix, "lib", "R")))
    from rpy2 import robjects as ro

    ro.r("loadNamespace('grf')")
    recipe = ro.r(PLAIN_GRF)

    def matrix(x: Any) -> Any:
        return ro.r.matrix(ro.FloatVector(x.ravel(order="F")), nrow=len(x))

    def job(d: Arrays) -> Arrays:
        vectors = [ro.FloatVector(d[name].astype(float)) for name in ("y", "w", "cluster")]
        out = np.array(recipe(matrix(d["x"]), *vectors, matrix(d["new"]), 1))
        ite, ite_variance, p11, p11_variance = out.T
        return {"ite": ite, "p11": p11, "ite_se": ite_variance**0.5, "p11_se": p11_variance**0.5}

    return job


def econml() -> Job:
    from econml.dml import CausalForestDML
    from sklearn.ensemble import HistGradientBoostingClassifier

    def job(d: Arrays) -> Arrays:
        # Its defaults (a search for nuisance models, then 100 trees) are slower and noisier.
        model = HistGradientBoostingClassifier(max_depth=3, early_stopping=True, random_state=1)
        forest = CausalForestDML(
            model_y=model,
            model_t=model,
            discrete_treatment=True,
            discrete_outcome=True,
            n_estimators=400,
            random_state=1,
        )
        forest.fit(d["y"], d["w"], X=d["x"], groups=d["cluster"] if len(d["cluster"]) else None)
        effect = forest.effect_inference(d["new"])
        # EconML gives no P11, so a user would add a classifier on the treated rows.
        treated = d["w"] == 1
        p11 = model.fit(d["x"][treated], d["y"][treated]).predict_proba(d["new"])[:, 1]
        return {"ite": effect.point_estimate.ravel(), "ite_se": effect.stderr.ravel(), "p11": p11}

    return job


def causalml() -> Job:
    from causalml.inference.meta import BaseXClassifier
    from xgboost import XGBClassifier, XGBRegressor

    def job(d: Arrays) -> Arrays:
        # XGBoost's own defaults (depth 6, rate 0.3) overfit badly here; these are kinder to it.
        shallow = {"max_depth": 3, "learning_rate": 0.05, "n_estimators": 100, "random_state": 1}
        learner = BaseXClassifier(
            outcome_learner=XGBClassifier(**shallow), effect_learner=XGBRegressor(**shallow)
        )
        learner.fit(d["x"], treatment=d["w"], y=d["y"])
        p11 = learner.models_mu_t[1].predict_proba(d["new"])[:, 1]
        return {"ite": learner.predict(d["new"]).ravel(), "p11": p11}

    return job


def logit() -> Job:
    import statsmodels.api as sm

    def job(d: Arrays) -> Arrays:
        fits = []
        for rows in (d["w"] == 1, d["w"] == 0):
            options = {}
            if len(d["cluster"]):
                options = {"cov_type": "cluster", "cov_kwds": {"groups": d["cluster"][rows]}}
            model = sm.Logit(d["y"][rows], sm.add_constant(d["x"][rows])).fit(disp=0, **options)
            fits.append(model.get_prediction(sm.add_constant(d["new"])))
        treated, control = fits
        return {
            "ite": treated.predicted - control.predicted,
            "p11": treated.predicted,
            "ite_se": np.hypot(treated.se, control.se),
            "p11_se": treated.se,
            "ite_p11_cov": treated.se**2,
        }

    return job


def ours(name: str) -> Job:
    import pandas as pd
    import sklearn.ensemble  # noqa: F401  (imports stay outside the clock)

    import causaldecide as cd
    from causaldecide import bridge

    bridge.backend()
    learner = getattr(cd, name)(random_state=1)

    def job(d: Arrays) -> Arrays:
        names = [f"x{j}" for j in range(d["x"].shape[1])]
        frame = pd.DataFrame(d["x"], columns=names).assign(y=d["y"], w=d["w"])
        cluster = "cluster" if len(d["cluster"]) else None
        if cluster:
            frame[cluster] = d["cluster"]
        study = cd.Study(frame, outcome="y", treatment="w", covariates=names, cluster=cluster)
        table = learner.fit(study).predict(pd.DataFrame(d["new"], columns=names))
        return {c: table[c].to_numpy() for c in ("ite", "p11", "ite_se", "p11_se", "ite_p11_cov")}

    return job


METHODS: dict[str, Callable[[], Job]] = {
    "CausalForest": partial(ours, "CausalForest"),
    "Stack": partial(ours, "Stack"),
    "plain grf": plain_grf,
    "EconML": econml,
    "CausalML": causalml,
    "logit": logit,
}


def peak_gigabytes() -> float:
    """This process's peak resident memory. ``getrusage`` would count the parent's too."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


if __name__ == "__main__":
    method, problem, result = sys.argv[1:]
    run, arrays = METHODS[method](), dict(np.load(problem))
    start = time.perf_counter()
    predictions = run(arrays)
    np.savez(result, seconds=time.perf_counter() - start, gb=peak_gigabytes(), **predictions)
