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


def in_r(name: str, size: int) -> Job:
    """A peer of ``peers.R``, with this many trees or sweeps."""
    os.environ.setdefault("R_HOME", str(Path(sys.prefix, "lib", "R")))
    from rpy2 import robjects as ro

    ro.r("loadNamespace('grf')")
    peer = ro.r(Path(__file__).with_name("peers.R").read_text()).rx2(name)

    def matrix(x: Any) -> Any:
        labels = ro.r.list(ro.NULL, ro.StrVector([f"x{j}" for j in range(x.shape[1])]))
        return ro.r.matrix(ro.FloatVector(x.ravel(order="F")), nrow=len(x), dimnames=labels)

    def job(d: Arrays) -> Arrays:
        vectors = [ro.FloatVector(d[name].astype(float)) for name in ("y", "w", "cluster")]
        found = peer(matrix(d["x"]), *vectors, matrix(d["new"]), size)
        return {name: np.array(values).T for name, values in found.items() if len(values)}

    return job


def _is_binary(d: Arrays) -> bool:
    return bool(np.isin(d["y"], (0, 1)).all())


def _mean(model: Any, x: Any) -> Any:
    return model.predict_proba(x)[:, 1] if hasattr(model, "predict_proba") else model.predict(x)


def econml() -> Job:
    from econml.dml import CausalForestDML
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    def job(d: Arrays) -> Arrays:
        # Its defaults (a search for nuisance models, then 100 trees) are slower and noisier.
        shallow = {"max_depth": 3, "early_stopping": True, "random_state": 1}
        kind = HistGradientBoostingClassifier if _is_binary(d) else HistGradientBoostingRegressor
        forest = CausalForestDML(
            model_y=kind(**shallow),
            model_t=HistGradientBoostingClassifier(**shallow),
            discrete_treatment=True,
            discrete_outcome=_is_binary(d),
            n_estimators=400,
            random_state=1,
        )
        forest.fit(d["y"], d["w"], X=d["x"], groups=d["cluster"] if len(d["cluster"]) else None)
        effect = forest.const_marginal_effect_inference(d["new"])
        ite, se = (v.reshape(len(d["new"]), -1).T for v in (effect.point_estimate, effect.stderr))
        # EconML gives no treated mean, so a user would add a model of the treated rows.
        treated = d["w"] == 1
        first = _mean(kind(**shallow).fit(d["x"][treated], d["y"][treated]), d["new"])
        return {"ite": ite, "ite_se": se, "p11": first + ite - ite[0]}

    return job


def causalml() -> Job:
    from causalml.inference.meta import BaseXClassifier, BaseXRegressor
    from xgboost import XGBClassifier, XGBRegressor

    def job(d: Arrays) -> Arrays:
        # XGBoost's own defaults (depth 6, rate 0.3) overfit badly here; these are kinder to it.
        shallow = {"max_depth": 3, "learning_rate": 0.05, "n_estimators": 100, "random_state": 1}
        if _is_binary(d):
            learner = BaseXClassifier(
                outcome_learner=XGBClassifier(**shallow), effect_learner=XGBRegressor(**shallow)
            )
        else:
            learner = BaseXRegressor(learner=XGBRegressor(**shallow))
        learner.fit(d["x"], treatment=d["w"], y=d["y"])
        p11 = [_mean(learner.models_mu_t[arm], d["new"]) for arm in learner.t_groups]
        return {"ite": learner.predict(d["new"]).T, "p11": np.array(p11)}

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


def ours() -> Job:
    import pandas as pd

    import causaldecide as cd

    def job(d: Arrays) -> Arrays:
        names = [f"x{j}" for j in range(d["x"].shape[1])]
        frame = pd.DataFrame(d["x"], columns=names).assign(y=d["y"], w=d["w"])
        cluster = "cluster" if len(d["cluster"]) else None
        if cluster:
            frame[cluster] = d["cluster"]
        roles = {"outcome": "y", "treatment": "w", "control": 0, "cluster": cluster}
        learner = cd.CausalForest(random_state=1).fit(cd.Study(frame, covariates=names, **roles))
        table = learner.predict(pd.DataFrame(d["new"], columns=names))
        return {c: table[c].to_numpy().reshape(len(d["new"]), -1).T for c in ("ite", "ite_se")}

    # A small fit starts R and loads the compiled code, which count as imports.
    cd.CausalForest().fit(cd.datasets.simulate("step", 300, n_covariates=5).study())
    return job


METHODS: dict[str, Callable[[], Job]] = {
    "CausalForest": ours,
    "plain grf": partial(in_r, "grf", 2000),
    "grf, 500 trees": partial(in_r, "grf", 500),
    "BART": partial(in_r, "bart", 900),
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
    predictions = {name: np.squeeze(values) for name, values in run(arrays).items()}
    np.savez(result, seconds=time.perf_counter() - start, gb=peak_gigabytes(), **predictions)
