"""scikit-learn's regression trees on binned covariates, for the causal tree and causal boosting.

With target ``outcome / treatment`` and weight ``treatment ** 2``, both as residuals, a leaf's mean
is its estimated effect, and least squares maximises the sum of ``size * effect ** 2`` over leaves.
That is the causal tree's criterion (Athey and Imbens, 2016).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.tree._tree import Tree

from causaldecide.core.arrays import Floats
from causaldecide.core.errors import check_count
from causaldecide.data.encoding import Encoder
from causaldecide.data.study import Study
from causaldecide.nuisance.boosting import BoostedTrees, bin_edges
from causaldecide.nuisance.models import information_weights, pooled_covariates


@dataclass(frozen=True)
class Bins:
    """A value is at most ``edges[j][k]`` exactly where its code is at most ``k``.

    Codes sort faster than values, and survive the single precision of scikit-learn's trees.
    """

    edges: list[Floats]
    codes: NDArray[np.float32]

    @classmethod
    def of(cls, study: Study) -> Bins:
        filled = study.encoder.fill(study.x)
        edges = list(map(bin_edges, pooled_covariates(study).T))
        codes = np.empty(filled.shape, dtype=np.float32)
        for j, cuts in enumerate(edges):
            codes[:, j] = np.searchsorted(cuts, filled[:, j])
        return cls(edges, codes)

    def threshold(self, tree: Tree, node: int) -> float:
        return float(self.edges[tree.feature[node]][int(tree.threshold[node])])

    def plain(self, base: float, grown: list[tuple[Tree, Floats]]) -> BoostedTrees:
        """Sum trees, each with a value per node. The first nodes with a value are the leaves:
        NaN means to split further."""
        roots, nodes = [], [(0, 0.0, 0, 0, 0.0)]
        for tree, values in grown:
            roots.append(root := len(nodes))
            for node, value in enumerate(values):
                if np.isnan(value) and tree.children_left[node] > 0:
                    sides = root + tree.children_left[node], root + tree.children_right[node]
                    nodes.append((tree.feature[node], self.threshold(tree, node), *sides, 0.0))
                else:
                    nodes.append((0, 0.0, 0, 0, np.nan_to_num(value)))
        return BoostedTrees(
            base, np.array(roots, dtype=int), *map(np.array, zip(*nodes, strict=True))
        )


@dataclass(frozen=True)
class TreeEffect:
    encoder: Encoder
    trees: BoostedTrees

    def predict(self, x: Floats) -> Floats:
        return self.trees.predict(self.encoder.fill(x))


def leaf_rows(study: Study, min_node_size: int) -> int:
    """The rows that a leaf needs to hold ``min_node_size`` independent ones of the smaller arm."""
    share, size = study.w.mean(), check_count("min_node_size", min_node_size, 1, 1e9)
    echo = 1.0
    if study.clusters is not None:
        x = study.encoder.fill(study.x)
        echo = len(study) / information_weights(study, x - x.mean(axis=0), study.y, True).sum()
    return round(size * echo / min(share, 1 - share))
