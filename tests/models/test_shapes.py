from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.learners.anchor import cells, pictures
from causaldecide.learners.anchor.blend import fit_anchor
from causaldecide.learners.anchor.sampler import Problem
from causaldecide.learners.anchor.shapes import Shapes


def pose(x, target):
    quantiles, ones = cells.learn_quantiles(x), np.ones(len(x))
    return Problem(cells.rank(quantiles, x), quantiles, target, 0 * ones, ones, ones, len(x))


@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=600))
def test_cells_keep_the_order_of_values_seen_and_unseen(values):
    quantiles = cells.learn_quantiles(np.array(values)[:, None])
    ranks = cells.rank(quantiles, np.sort([*values, -1e9, 0.5, 1e9])[:, None])[0]
    assert (np.diff(ranks.astype(int)) >= 0).all()
    assert (ranks[0] < ranks[-1]) == (np.ptp(quantiles) > 0)


@pytest.mark.parametrize("columns", [4, 80])
@pytest.mark.parametrize(
    "surface",
    [
        lambda x: 1.0 * (x[-1] > 0.4),
        lambda x: 1.0 * (x[-1] > 0) * (x[1] < 0.3),
        lambda x: np.exp(-((x[-1] - 0.5) ** 2) - (x[1] + 0.4) ** 2),
        lambda x: 1.0 * (x[-1] > 0) * (x[0] < 0.5) * (x[2] > 0),
        lambda x: np.maximum(x[-1] - x[1], 0),
    ],
)
def test_a_shape_is_found_among_noise_columns(rng, surface, columns):
    x = rng.normal(size=(5000, columns))
    truth = 0.25 * surface(x.T) / surface(x.T).std()
    problem = pose(x, truth + rng.normal(size=5000))
    shapes = Shapes.fit(problem, pictures.whole(), chains=2, seed=0)
    mean, variance = shapes.predict(problem.ranks, problem.slope)
    error = np.sqrt(np.mean((mean - truth) ** 2))
    assert error < 0.45 * truth.std()
    assert 0.3 < np.sqrt(variance.mean()) / error < 3


def test_the_scale_of_the_effect_is_learned(rng):
    x, slope = rng.normal(size=(8000, 3)), rng.uniform(0.1, 1.9, 8000)
    for scale, factor in enumerate((1, slope)):
        problem = replace(pose(x, 0.3 * factor * x[:, 0] + rng.normal(size=8000)), slope=slope)
        shapes = Shapes.fit(problem, pictures.whole(), chains=1, seed=0)
        sizes = np.abs(shapes.coefficients[:, 0, 1:]).sum(axis=1)
        assert sizes[scale] > 10 * sizes[1 - scale]


@pytest.mark.parametrize("copies", [1, 4])
def test_left_out_estimates_owe_nothing_to_their_own_noise(rng, copies):
    optimism = []
    for seed in range(12):
        x, noise = (
            rng.normal(size=(1500, 4)).repeat(copies, 0),
            rng.normal(size=1500).repeat(copies),
        )
        truth = 0.2 * np.abs(x[:, 0]) + 0.1 * x[:, 1]
        problem = pose(x, truth + noise)
        problem = replace(problem, precision=problem.precision / copies, independent_rows=1500)
        shapes = Shapes.fit(problem, pictures.whole(), chains=2, seed=seed)
        clusters = np.arange(1500).repeat(copies) if copies > 1 else None
        both = shapes.predict(problem.ranks, problem.slope)[0], shapes.left_out(problem, clusters)
        optimism.append([noise @ (one - truth - np.mean(one - truth)) / copies for one in both])
    # In units of fitted parameters.
    fitted, left_out = np.mean(optimism, axis=0)
    assert fitted > 3
    assert abs(left_out) < 0.4 * fitted


def test_the_anchor_trusts_whichever_model_fits():
    def logistic(x):
        return 1 / (1 + np.exp(-1 - 1.5 * x[0] - x[1] * x[2])), 1 / (1 + np.exp(1 - x[1])), 0.5

    trust = []
    for world in (cd.datasets.World(logistic), "pocket"):
        study = cd.datasets.simulate(world, 10_000, n_covariates=5).study()
        trust.append(fit_anchor(study, np.full(10_000, 0.5), 0)[0].effect_trust)
    assert trust[0] < 0.3 < 0.7 < trust[1]
