"""A corrected anchor as the mean of many small ones, each with a few of its draws and trees.

Explanations evaluate a model hundreds of times for each row, and need only the mean of the results.
"""

from dataclasses import dataclass, replace

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.forest.anchored import AnchoredForests
from causaldecide.learners.forest.corrections import Correction

# The draws in a member. A linear anchor is there only for the forests to read, so a few serve.
# Otherwise, with fewer than this, the draws' noise outweighs the error of the walks.
_LINEAR_DRAWS, _DRAWS = 6, 24


@dataclass(frozen=True)
class Member:
    """The members' mean differs a little from the model's, since links and trees are not linear."""

    anchor: AnchorModel
    forests: list[Correction]

    @classmethod
    def of(cls, model: AnchoredForests, number: int, count: int) -> Member:
        forests = [_some_trees(forest, number, count) for forest in model.corrections.values()]
        return cls(_one_draw(model.anchor, number, count), forests)

    def means(self, x: Floats, arms: Ints) -> tuple[Floats, Floats]:
        """The anchor's means of these ``arms``, and the corrected ones, with axes (arm, row)."""
        anchor = self.anchor.means(self.anchor.bins.locate(x))
        means = anchor[arms]
        for forest in self.forests:
            values, mixing = forest.values.take(arms, axis=1), forest.mixing[arms]
            means += replace(forest, values=values, mixing=mixing).predict(x, anchor)
        return anchor[arms], means


def is_linear(anchor: AnchorModel) -> bool:
    """Whether its means are plain sums of terms, whose Shapley values are exact."""
    return anchor.mean.link.name == "identity"


def _some_trees(forest: Correction, number: int, count: int) -> Correction:
    splits = forest.splits
    # With more members than trees, some trees serve twice.
    trees = np.arange(number, max(len(splits.roots), count), count) % len(splits.roots)
    return replace(
        forest,
        splits=replace(splits, roots=splits.roots[trees], depths=splits.depths[trees]),
        values=forest.values * (len(splits.roots) / len(trees)),
    )


def _one_draw(anchor: AnchorModel, number: int, count: int) -> AnchorModel:
    """The mean of some neighbouring draws, which passes through the link only once."""
    total, wanted = len(anchor.mean.forms), _LINEAR_DRAWS if is_linear(anchor) else _DRAWS
    draws = (number * total // count + np.arange(min(wanted, total))) % total

    def mean(by_draw: Floats | None) -> Floats | None:
        return None if by_draw is None else by_draw[:, draws].mean(axis=1, keepdims=True)

    return replace(
        anchor,
        mean=_mean_of(anchor.mean, draws),
        size=anchor.size and _mean_of(anchor.size, draws),
        refunds=anchor.refunds and _mean_of(anchor.refunds, draws),
        smearing=mean(anchor.smearing),
        arm_errors=mean(anchor.arm_errors),
    )


def _mean_of(regression: Regression, draws: Ints) -> Regression:
    """Coefficients of different forms cannot be averaged, so the middle draw's form stands."""
    form = regression.forms[draws[len(draws) // 2]]
    draws = draws[regression.forms[draws] == form]
    pattern, draw = np.divmod(regression.terms[:, 0].astype(int), len(regression.forms))
    kept = np.isin(draw, draws)
    used, factors = np.unique(np.append(0, regression.terms[kept, 1:]), return_inverse=True)
    lines = np.column_stack([pattern[kept], factors[1:].reshape(-1, 3)])
    terms, same = np.unique(lines, axis=0, return_inverse=True)
    tables = list(map(regression.table, used))
    return replace(
        regression,
        forms=np.array([form]),
        values=np.concatenate(tables, dtype=np.float32),
        start=np.cumsum([0, *map(len, tables)]),
        covariate=regression.covariate[used],
        terms=terms.astype(regression.terms.dtype),
        coefficients=np.bincount(same, regression.coefficients[kept] / len(draws)).astype(
            np.float32
        ),
    )
