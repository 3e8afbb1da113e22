import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor

import causaldecide as cd
from causaldecide.nuisance import cross_fitting
from causaldecide.nuisance.boosting import BoostedTrees, fit_boosting


def test_copied_trees_predict_as_scikit_learn_does(rng):
    x = rng.normal(size=(2000, 4))
    model = HistGradientBoostingRegressor(max_iter=20).fit(x, x[:, 0] * x[:, 1] + x[:, 2])
    np.testing.assert_allclose(
        BoostedTrees.from_sklearn(model, 20).predict(x), model.predict(x), atol=1e-12
    )


def test_boosting_puts_its_splits_on_the_original_scale(rng):
    x = np.column_stack([rng.choice([10, 500, 9000], 3000), rng.normal(50, 5, 3000)])
    target = 1.0 * (x[:, 0] == 500)
    trees, z = fit_boosting(
        x, target, np.ones(3000), rng.random(3000) < 0.2, rate=0.5, leaves=4, leaf=20
    )
    np.testing.assert_allclose(trees.predict(x), target, atol=0.01)
    assert z > 5


@pytest.mark.parametrize(
    ("surface", "tolerance"),
    [
        (lambda x: 0 * x[0], 0.01),
        (lambda x: np.cos(2 * x[0]), 0.03),
        (lambda x: 2 * (x[0] > 0.4) - 1, 0.03),
        (lambda x: x[0] * x[1], 0.03),
        (lambda x: 3 * ((x[0] > 0) & (x[1] > 0) & (x[2] > 0)) - 1, 0.04),
    ],
)
def test_the_default_model_finds_each_kind_of_shape(make_study, rng, surface, tolerance):
    x = rng.normal(size=(6, 12_000))
    chance = expit(surface(x))
    frame = pd.DataFrame(x.T).assign(w=rng.random(12_000) < chance, y=np.arange(12_000) % 2)
    estimated = cross_fitting.propensities(make_study(frame))[1]
    assert np.abs(estimated - chance).mean() < tolerance


def test_a_rows_outcome_never_reaches_its_own_score_models():
    sim = cd.datasets.simulate("confounded", 1000, n_covariates=5)
    fold = np.arange(1000) % 5
    before = cd.outcome_scores(sim.study(), folds=fold)
    sim.data.loc[3, "outcome"] ^= 1
    moved = (cd.outcome_scores(sim.study(), folds=fold)["mu11"] - before["mu11"]).abs()
    assert moved[fold == 3].max() == 0
    assert moved.max() > 0
