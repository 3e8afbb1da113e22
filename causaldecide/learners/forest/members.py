"""A corrected anchor as the mean of many small models, each with a few of its trees.

Explanations evaluate a model hundreds of times for each row, and need only the mean of the results.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, group_sums
from causaldecide.learners.anchor.model import AnchorModel
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.shapley import synthetic_rows
from causaldecide.learners.anchor.state import Located
from causaldecide.learners.forest.anchored import AnchoredForests
from causaldecide.learners.forest.corrections import Correction

# The draws have thousands of terms between them, but most are in one draw and hardly move the mean.
# With fewer than this, the forests misread the anchor enough to show in an explanation.
_TERMS = 1000


@dataclass(frozen=True)
class Member:
    """Its ``anchor`` has a single draw, which is near the mean of the model's draws of one form."""

    anchor: AnchorModel
    forests: list[Correction]

    def means(self, x: Floats, arms: Ints) -> tuple[Floats, Floats]:
        """The anchor's means of these ``arms``, and the corrected ones, with axes (arm, row)."""
        anchor = self.anchor.means(self.anchor.bins.locate(x))
        means = anchor[arms]
        for forest in self.forests:
            values, mixing = forest.values.take(arms, axis=1), forest.mixing[arms]
            means += replace(forest, values=values, mixing=mixing).predict(x, anchor)
        return anchor[arms], means


def split_into_members(model: AnchoredForests, count: int) -> list[Member]:
    """Each form of the anchor gets about its share of them."""
    anchor, rows = model.anchor, synthetic_rows(model.anchor.bins)

    @cache
    def mean_of(part: str, form: int) -> Regression:
        return _mean_draw(getattr(anchor, part), form, rows)

    def member(number: int) -> Member:
        draw = int((number + 0.5) / count * len(anchor.mean.forms))
        parts: dict[str, Any] = {
            part: mean_of(part, regression.forms[draw])
            for part in ("mean", "size", "refunds")
            if (regression := getattr(anchor, part)) is not None
        } | {
            part: by_draw.mean(axis=1, keepdims=True)
            for part in ("smearing", "arm_errors")
            if (by_draw := getattr(anchor, part)) is not None
        }
        forests = [_some_trees(forest, number, count) for forest in model.corrections.values()]
        return Member(replace(anchor, **parts), forests)

    return list(map(member, range(count)))


def _some_trees(forest: Correction, number: int, count: int) -> Correction:
    splits = forest.splits
    # With more members than trees, some trees serve twice.
    trees = np.arange(number, max(len(splits.roots), count), count) % len(splits.roots)
    return replace(
        forest,
        splits=replace(splits, roots=splits.roots[trees], depths=splits.depths[trees]),
        values=forest.values * (len(splits.roots) / len(trees)),
    )


def _mean_draw(regression: Regression, form: int, rows: Located) -> Regression:
    """The mean of the draws of one form. Terms that vary least over ``rows`` become constants."""
    pattern, draw = np.divmod(regression.terms[:, 0].astype(int), len(regression.forms))
    of_form = regression.forms[draw] == form
    lines = np.column_stack([pattern, regression.terms[:, 1:]])[of_form]
    terms, same = np.unique(lines, axis=0, return_inverse=True)
    betas = group_sums(same, regression.coefficients[of_form]) / np.sum(regression.forms == form)

    factors = regression.values[regression.start[:-1, None] + rows[regression.covariate]]
    factors[0] = 1
    products = factors[terms[:, 1]] * factors[terms[:, 2]] * factors[terms[:, 3]]
    loading = np.sqrt(np.mean(regression.loadings**2, axis=1))[terms[:, 0]]
    slight = np.argsort(-np.abs(betas) * products.std(axis=1) * loading)[_TERMS:]
    betas[slight] *= products[slight].mean(axis=1)
    terms[slight, 1:] = 0
    terms, same = np.unique(terms, axis=0, return_inverse=True)

    used, numbers = np.unique(np.append(0, terms[:, 1:]), return_inverse=True)
    terms[:, 1:], tables = numbers[1:].reshape(-1, 3), list(map(regression.table, used))
    return replace(
        regression,
        forms=np.array([form]),
        values=np.concatenate(tables, dtype=np.float32),
        start=np.cumsum([0, *map(len, tables)]),
        covariate=regression.covariate[used],
        terms=terms.astype(regression.terms.dtype),
        coefficients=group_sums(same, betas).astype(np.float32),
    )
