"""Every picture in every view, and the evidence for each, found at once from sums by cell."""

from bisect import bisect
from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np
from scipy.special import logsumexp

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor import cells, pictures

MAX_COLUMNS, MAX_COMBINED = 60, 12
# The prior standard deviation of a shape, in units of one row's noise.
_SHAPE_SD = 0.06
# The prior chance that a shape involves one, two and three covariates.
_CHANCES = (0.42, 0.46, 0.12)


class Candidates:
    """Numbered by gallery, then view, then picture. ``galleries`` are of one covariate, of two, ...

    In wide data, only the columns with the most evidence of their own take part.
    """

    def __init__(
        self, galleries: Sequence[pictures.Gallery], ranks: Any, information: Floats, score: Floats
    ) -> None:
        self.columns = columns = _screen(ranks, information, score)
        views, priors = [], []
        for size, (gallery, chance) in enumerate(zip(galleries, _CHANCES, strict=False), 1):
            views.append(cells.views_of(columns if size == 1 else columns[:MAX_COMBINED], size))
            # Columns that were screened out still count against the odds of those kept.
            each = chance / max(comb(len(ranks), size), 1)
            priors.append(np.tile(each * gallery.prior, len(views[-1])))
        self.pictures = [gallery.pictures for gallery in galleries]
        self.views, self.log_prior = np.vstack(views), np.log(np.concatenate(priors))
        self.first_view = np.cumsum([0, *map(len, views[:-1])])
        self.first_number = np.cumsum([0, *map(len, priors[:-1])]).tolist()

    def totals(self, sums: Floats, squared: bool = False) -> Any:
        """Each candidate's inner product with sums that have axes (view, cell)."""
        parts = np.split(sums.astype(np.float32), self.first_view[1:])
        return np.concatenate(
            [
                (part[:, : own.shape[1]] @ (own * own if squared else own).T).ravel()
                for part, own in zip(parts, self.pictures, strict=True)
            ]
        )

    def term(self, number: int) -> tuple[int, Any]:
        """A candidate's view, and its picture filled up to all cells."""
        k = bisect(self.first_number, number) - 1
        view, picture = divmod(number - self.first_number[k], len(self.pictures[k]))
        return self.first_view[k] + view, np.resize(self.pictures[k][picture], cells.CELLS)


class Evidence:
    """The centred candidates as regressors. ``information`` and ``score`` are sums by cell."""

    def __init__(self, candidates: Candidates, information: Floats, score: Floats) -> None:
        self.candidates, self.score, total = candidates, score, float(information[0].sum())
        self.mean = candidates.totals(information) / total
        variance = (candidates.totals(information, squared=True) / total - self.mean**2).clip(0)
        # The floor keeps a picture that few rows reach from having a huge prior size.
        self.prior_variance = _SHAPE_SD**2 / (variance + 0.1)
        self.precision = total * variance + 1 / self.prior_variance
        occam = np.log(self.precision * self.prior_variance) / 2
        self.log_weight = (candidates.log_prior - occam).astype(np.float32)

    def weigh(self, explained: Floats) -> tuple[Any, Any, float]:
        """For one more shape: each candidate's score and relative chance, and the log Bayes factor.

        ``explained`` is the part of ``score`` that the other terms account for.
        """
        left = self.score - explained
        score = self.candidates.totals(left) - float(left[0].sum()) * self.mean
        log_chance = score * score / (2 * self.precision) + self.log_weight
        top = log_chance.max()
        # Clipped, since arithmetic on denormal numbers is very slow.
        chance = np.exp(np.maximum(log_chance - top, -60))
        return score, chance, float(top + np.log(chance.sum()))


def _screen(ranks: Any, information: Floats, score: Floats) -> Ints:
    columns, gallery = np.arange(len(ranks)), pictures.of_one()
    if len(columns) <= MAX_COMBINED:
        return columns
    sizes, scores = cells.sums_by_cell(ranks, cells.views_of(columns, 1), information, score)
    drawn = gallery.pictures.T
    mean = sizes @ drawn / information.sum()
    precision = (sizes @ drawn**2 - information.sum() * mean**2).clip(0) + _SHAPE_SD**-2
    evidence = (scores @ drawn - score.sum() * mean) ** 2 / precision - np.log(precision)
    return np.argsort(-logsumexp(evidence / 2, 1, gallery.prior), kind="stable")[:MAX_COLUMNS]
