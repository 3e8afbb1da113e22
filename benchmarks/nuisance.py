"""The default outcome and propensity models, against simpler ones and against the anchor.

Usage: ``python -m benchmarks.nuisance``. It reads ACIC's tuning settings from the public data.
"""

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV, RidgeCV

import causaldecide as cd
from benchmarks import acic
from benchmarks.tables import markdown
from causaldecide.core.arrays import Floats
from causaldecide.nuisance import cross_fitting, models, search
from causaldecide.nuisance.additive import Additive
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.response import Response, Terms
from causaldecide.nuisance.scores import Scores

WORLDS = "smooth step confounded interaction dense wave retail bank measurement"
NO_STEPS, NO_PAIRS = np.zeros((0, 3)), np.zeros((0, 2), dtype=int)


def tuned_ridge(basis: Basis, terms: Terms, grids: object, response: Response) -> Additive:
    """The same curves under one penalty that scikit-learn chooses, with bends shrunk more."""
    rows, contrasts = response.weights > 0, response.contrasts
    scales = np.outer([1, 0.6][: len(contrasts)], np.where(basis.is_bend, 0.4, 1))
    x = np.hstack([terms[rows] * c[response.arm[rows], None] for c in contrasts]) * scales.ravel()
    model = RidgeCV([3, 30, 300, 3000])
    if response.link == "logit":
        options = {"scoring": "neg_log_loss", "solver": "newton-cholesky", "l1_ratios": [0]}
        model = LogisticRegressionCV(
            Cs=[0.003, 0.02, 0.15], cv=3, use_legacy_attributes=False, **options
        )
    model.fit(x, response.y[rows], sample_weight=response.weights[rows])
    by_arm = (model.coef_.reshape(scales.shape) * scales).T @ contrasts
    by_arm[0] += np.ravel(model.intercept_)[0]
    return Additive(NO_STEPS, NO_PAIRS, by_arm, response.link)


def anchor_means(study: cd.Study, outcome: object, treatment: Floats) -> Floats:
    """The light anchor's held-out means, as in a trial, so that it fits no propensity."""
    roles = {"outcome": "_y", "treatment": "_w", "covariates": study.covariates}
    frame = study.data[study.covariates].assign(_y=study.data[outcome], _w=treatment)
    plain = cd.Study(frame, **roles, propensity="randomized", accept=["assignment", "overlap"])
    table = cd.cross_predict(cd.Anchor(effort="light", n_jobs=1), plain, scheme="kfold")
    return table[[plain.family.control, plain.family.treated]].to_numpy().T


def fit(name: str, study: cd.Study) -> tuple[Floats, Floats]:
    """Held-out means and chances."""
    if name == "Anchor":
        coin = np.arange(len(study)) % 2 * 1.0
        treated = anchor_means(study, study.treatment, coin).mean(axis=0).clip(0.002, 0.998)
        return anchor_means(study, study.outcome, study.w), np.array([1 - treated, treated])
    return cross_fitting.outcome_fit(study).held_out, cross_fitting.propensities(study)


def variants() -> dict[str, AbstractContextManager]:
    return {
        "Default": nullcontext(),
        "Without steps": patch.object(search, "promising_steps", lambda *_: NO_STEPS),
        "Without products": patch.object(search, "promising_pairs", lambda *_: NO_PAIRS),
        "One tuned penalty": patch.object(models, "fit_additive", tuned_ridge),
        "Anchor": nullcontext(),
    }


def studies() -> Iterator[tuple[str, cd.Study, Floats]]:
    """With the true means."""
    for world in WORLDS.split():
        for seed in range(2):
            sim = cd.datasets.simulate(world, 5000, random_state=seed)
            family = (study := sim.study()).family
            yield "worlds", study, sim.truth[[family.control, family.treated]].to_numpy().T
    folder = Path(os.environ.get("SHARED", "../shared")) / "data"
    for number in acic.TUNING:
        setting = acic.load(folder, number, "y")
        roles = {"outcome": "y", "treatment": "w", "covariates": setting.covariates}
        yield "ACIC", cd.Study(setting.data, **roles, accept="overlap"), setting.means


def judge(name: str, study: cd.Study, truth: Floats) -> dict[str, float]:
    """The bias is what these fits leave in the average effect, in its standard errors."""
    start = time.process_time()
    expected, chances = fit(name, study)
    seconds = time.process_time() - start
    variance = Scores(study.y, study.arm, expected, chances).effect().var()
    noiseless = Scores(np.choose(study.arm, truth), study.arm, expected, chances).effect()
    bias = (noiseless - truth[1] + truth[0]).mean() / np.sqrt(variance / len(study))
    figures = {"variance": variance, "bias": abs(bias)}
    if name not in ("Anchor", "One tuned penalty"):
        effect = cd.RLearner(random_state=0).fit(study).predict(study)["ite"]
        figures["RLearner's error"] = np.sqrt(np.mean((effect - truth[1] + truth[0]) ** 2))
    return figures | {"seconds": seconds}


def main() -> None:
    # The anchor's compilation stays outside the clock.
    fit("Anchor", cd.datasets.simulate("measurement", 300).study())
    tables = {}
    for name, variant in variants().items():
        with variant:
            runs = [{"data": data} | judge(name, study, truth) for data, study, truth in studies()]
        tables[name] = pd.DataFrame(runs).set_index("data", append=True)
    table = pd.concat(tables, names=["model", "run", "data"])
    for ratio in ("variance", "RLearner's error"):
        table[ratio] /= np.tile(tables["Default"][ratio], len(tables))
    groups = table.groupby(["data", "model"], sort=False)
    summary = groups.mean().assign(**{"worst variance": groups["variance"].max()})
    print(markdown(summary.sort_index(level="data", sort_remaining=False), "{:.3f}"))


if __name__ == "__main__":
    main()
