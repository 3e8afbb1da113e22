"""Trees evaluated outside R, against grf's own `predict`. These tests also pin the private fields
of grf's forests from which the trees are read."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from causaldecide.bridge import Forest
from causaldecide.learners.forest.trees import Trees

KINDS = {0: "regression_forest", 1: "causal_forest"}


def grow(rng, treatments, missing=False, weighted=False, **options):
    x, w = rng.normal(size=(700, 3)).round(1), rng.integers(treatments + 1, size=400)
    absent = rng.random(x.shape) < 0.2 * missing
    y = x[:400, 0] * (1 + w) + 3 * absent[:400, 1] * (1 + w) + rng.normal(size=400)
    x[absent] = np.nan
    given = {
        "X": x[:400],
        "Y": y,
        "sample_weights": rng.exponential(size=400) if weighted else None,
    }
    if treatments:
        chance = 0.5 if treatments == 1 else np.full(treatments + 1, 1 / (treatments + 1))
        given |= {"W": w, "Y_hat": 0.3, "W_hat": chance}
    kind = KINDS.get(treatments, "multi_arm_causal_forest")
    return Forest.fit(kind, list("abc"), seed=1, num_threads=1, **given | options), x[400:]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.integers(0, 99),
    st.integers(0, 4),
    st.booleans(),
    st.booleans(),
    st.booleans(),
    st.integers(2, 3),
)
def test_estimates_and_variances_equal_grfs(seed, treatments, missing, weighted, prune, group):
    options = {"honesty_prune_leaves": prune, "ci_group_size": group, "num_trees": 120}
    forest, new = grow(np.random.default_rng(seed), treatments, missing, weighted, **options)
    new[::9, 2] = np.nan
    for ours, grfs in zip(Trees.of(forest).predict(new), forest.predict(new, 1), strict=True):
        np.testing.assert_allclose(ours.ravel(), grfs.ravel(), rtol=1e-10, atol=1e-10)


def test_rows_that_reach_only_empty_leaves_get_no_estimate(rng):
    options = {"honesty_prune_leaves": False, "min_node_size": 1, "ci_group_size": 1}
    forest, new = grow(rng, 0, num_trees=2, **options)
    ours = Trees.of(forest).predict(new, variance=False)[0].ravel()
    assert 0 < np.isnan(ours).sum() < len(new)
    np.testing.assert_allclose(ours, forest.predict(new, 1, variance=False)[0].ravel(), atol=1e-10)


@pytest.mark.parametrize("leaf", [5, 400])
def test_batches_change_nothing(rng, leaf):
    forest, new = grow(rng, 1, num_trees=200, min_node_size=leaf)
    trees = Trees.of(forest)
    whole = np.array(trees.predict(np.tile(new, (10, 1))))
    np.testing.assert_array_equal(whole, np.tile(trees.predict(new), 10))
    np.testing.assert_allclose(whole[..., :1], trees.predict(new[:1]), rtol=1e-12)
