"""Every learner against known effects."""

from functools import cache

import numpy as np
import pytest
from scipy.special import expit
from sklearn.dummy import DummyClassifier

import causaldecide as cd
from causaldecide.datasets.worlds import World


def confounded(shape):
    """The arms' raw rates differ by 0.15 more than the effect, which follows ``x2``."""

    def surface(x):
        p10 = 0.25 + 0.3 * expit(3 * x[0])
        return p10 + 0.08 + 0.25 * shape(x[1]), p10, 0.1 + 0.8 * expit(3 * x[0])

    return World(surface)


WORLDS = {"slope": confounded(lambda x: np.tanh(x / 1.5)), "step": confounded(np.sign)}


@cache
def draw(world, n, seed=0):
    sim = cd.datasets.simulate(WORLDS[world], n, n_covariates=5, random_state=seed)
    return sim, sim.study()


def errors(learner, name, n):
    world = "step" if name.startswith("CausalTree") else "slope"
    new = draw(world, 1000, seed=1)[0]
    estimates = learner.fit(draw(world, n)[1]).predict(new.data)
    return (estimates[["ite", "p11"]] - new.truth[["ite", "p11"]]).to_numpy().T, new.truth.ite.std()


def size(error):
    return np.sqrt(np.mean(error**2))


def test_the_world_is_confounded():
    sim, study = draw("slope", 10_000)
    naive = study.y[study.w == 1].mean() - study.y[study.w == 0].mean()
    assert naive - sim.truth.ite.mean() > 0.1


def test_error_falls_as_rows_grow_under_confounding(name, build):
    (small, _), _ = errors(build(name), name, 500)
    (large, p11), spread = errors(build(name), name, 10_000)
    assert size(large) < 0.75 * size(small)
    assert size(large) < 0.45 * spread
    assert abs(large.mean()) < 0.035
    assert size(p11) < 0.06


@pytest.mark.parametrize(
    "name",
    [
        "RLearner",
        "DRLearner",
        "TransformedOutcome",
        "ModifiedCovariate",
        "EffectProjection",
        "CausalTree",
        "CausalTree-transformed",
        "CausalBoosting",
        "CausalMARS",
    ],
)
def test_the_propensity_alone_removes_confounding(name, build):
    (ite, _), spread = errors(build(name, outcome_model=DummyClassifier()), name, 10_000)
    assert abs(ite.mean()) < 0.035
    assert size(ite) < 0.5 * spread


@pytest.mark.parametrize("name", ["DRLearner", "XLearner"])
def test_the_outcome_model_alone_removes_confounding(name, build):
    (ite, _), _ = errors(build(name, propensity_model=DummyClassifier()), name, 10_000)
    assert abs(ite.mean()) < 0.035
