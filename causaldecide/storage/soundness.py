"""The rules of `kinds` that take more than a line. Each may assume the steps before it."""

import json
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.base import Learner
from causaldecide.learners.forest.trees import Splits
from causaldecide.storage.records import Sizes

# A row's bin is kept in one byte.
_MOST_BINS = 256
# Such trees are walked by recursion. Ours have at most 256 leaves.
_DEEPEST = 256


def is_distribution(blank: float, shares: Floats) -> bool:
    return bool(0 <= blank <= 1 and (shares >= 0).all() and shares.sum() < 1 + 1e-6)


def are_trees(roots: Ints, left: Ints, right: Ints) -> bool:
    """Whether all paths end, and meet no more nodes than there are. Leaves have ``left <= 0``."""
    level, unseen = roots, len(left)
    for _ in range(_DEEPEST):
        if (unseen := unseen - len(level)) < 0:
            break
        if not len(parents := level[left[level] > 0]):
            return True
        level = np.concatenate([left[parents], right[parents]])
    return False


def are_sound_splits(splits: Splits, sizes: Sizes) -> bool:
    """Children come after their parent, and a leaf keeps every row."""
    node, left = np.arange(sizes["node"]), splits.left.astype(int)
    keeps = (left == node) & (splits.threshold == np.inf) & splits.missing_left
    passes_on = (left > node) & (left + 1 < len(node))
    return bool((keeps | passes_on).all() and sizes["tree"] and splits.depths.sum() <= len(node))


def are_sound_bins(bins: Bins, sizes: Sizes) -> bool:
    """Covariates follow each other, no row can fall past a last bin, and shares sum to 1."""
    width, start = bins.width.astype(int), bins.start.astype(int)
    counts = np.diff(start)
    return bool(
        np.array_equal(bins.first, width.cumsum() - width)
        and width.sum() <= sizes["Feature"]
        and (start[0], start[-1]) == (0, sizes["bin"])
        and np.all((width < counts) & (counts <= _MOST_BINS))
        and np.all(bins.upper[start[1:] - 1][width == 1] == np.inf)
        and np.all(bins.share >= 0)
        and np.allclose(np.add.reduceat(bins.share, start[:-1]), 1, rtol=0, atol=1e-4)
    )


def is_sound_regression(regression: Regression, sizes: Sizes) -> bool:
    """Each factor has a value for every bin of its covariate, and each term a line and factors."""
    counts = np.r_[0, 1, sizes["Counts"][regression.covariate[1:]]]
    bounds = [sizes["pattern"] * sizes["Draw"], *[sizes["factor"]] * 3]
    return bool(
        np.array_equal(regression.start, counts.cumsum())
        and min(sizes["pattern"], sizes["Draw"]) > 1
        and np.all((regression.terms >= 0) & (regression.terms < bounds))
        and np.all(np.diff(regression.forms.astype(int)) >= 0)
    )


_UNUSED_BY_US = ("has_rfx", "include_variance_forest", "internal_propensity_model")
_BY_NODE = (
    "left right parent split_index threshold node_type node_deleted leaf_value leaf_vector_begin "
    "leaf_vector_end category_list_begin category_list_end"
)
_OF_NODES = ("leaves", "internal_nodes", "leaf_parents", "deleted_nodes")


def are_sound_chains(learner: Learner, sizes: Sizes, forests: int, added: int) -> bool:
    """stochtree's JSON, whose reader trusts it, must hold plain trees on the model's columns."""
    width = max(sizes["Filled"], 2) + added
    for chain in map(json.loads, getattr(learner, "chains_", ())):
        columns = json.loads(chain["covariate_preprocessor"])
        if (
            any(chain.get(name) for name in _UNUSED_BY_US)
            or chain.get("propensity_covariate", "prognostic") != "prognostic"
            or columns["original_feature_types"] != ["float"] * columns["num_original_features"]
            or chain["num_forests"] != forests
        ):
            return False
        for k in range(forests):
            draws = chain["forests"][f"forest_{k}"]
            if not _are_sound_draws(draws, chain["num_samples"], k == 0, width):
                return False
    return True


def _are_sound_draws(draws: dict[str, Any], count: int, constant: bool, width: int) -> bool:
    header = {"output_dimension": 1, "is_leaf_constant": constant, "num_trees": draws["num_trees"]}
    forests = [draws[f"forest_{k}"] for k in range(draws["num_samples"])]
    trees = [forest[f"tree_{k}"] for forest in forests for k in range(draws["num_trees"])]
    if len(forests) != count or any(
        part[key] != value for part in (draws, *forests) for key, value in header.items()
    ):
        return False
    for tree in trees:
        nodes = tree["num_nodes"]
        if (
            any(len(tree[name]) != nodes for name in _BY_NODE.split())
            or any(node not in range(nodes) for name in _OF_NODES for node in tree[name])
            or (nodes < 1 or tree["output_dimension"] != 1 or tree["has_categorical_split"])
        ):
            return False
    counts = [tree["num_nodes"] for tree in trees]
    roots = np.cumsum(counts) - counts
    left, right, column, kind = (
        np.array([value for tree in trees for value in tree[name]])
        for name in ("left", "right", "split_index", "node_type")
    )
    first, size, inner = np.repeat(roots, counts), np.repeat(counts, counts), left != -1
    splits = (np.minimum(left, right) > 0) & (np.maximum(left, right) < size) & (kind == 1)
    sound = np.where(inner, splits & (column >= 0) & (column < width), kind == 0)
    return bool(sound.all()) and are_trees(roots, inner * (first + left), first + right)
