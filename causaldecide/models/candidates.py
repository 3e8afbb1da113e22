"""Every picture in every view, and the evidence for each, found at once from sums by cell."""

from typing import Any

import numpy as np
from scipy.special import logsumexp

from causaldecide.arrays import Floats, Ints
from causaldecide.models import cells, pictures

MAX_COLUMNS, MAX_PAIRED = 60, 12
# The prior standard deviation of a shape, in units of one row's noise.
_SHAPE_SD = 0.06
_PAIR_CHANCE = 0.55


class Candidates:
    """Numbered in one sequence: the pictures of each single column, then those of each pair.

    In wide data, only the columns with the most evidence of their own take part.
    """

    def __init__(
        self, two: pictures.Gallery, ranks: Any, information: Floats, score: Floats
    ) -> None:
        self.columns = columns = _screen(ranks, information, score)
        pairs = columns[np.column_stack(np.triu_indices(min(len(columns), MAX_PAIRED), 1))]
        self.views = np.vstack([cells.alone(columns), pairs])
        one = pictures.of_one()
        self.pictures = one.pictures, two.pictures
        # Columns that were screened out still count against the odds of those kept.
        alone = np.tile(one.prior, len(columns)) * (1 - _PAIR_CHANCE) / len(ranks)
        paired = np.tile(two.prior, len(pairs)) * 2 * _PAIR_CHANCE / len(ranks) ** 2
        self.log_prior = np.log(np.r_[alone, paired])

    def totals(self, sums: Floats, squared: bool = False) -> Any:
        """Each candidate's inner product with sums that have axes (view, cell)."""
        parts = np.split(sums.astype(np.float32), [len(self.columns)])
        drawn = [own * own if squared else own for own in self.pictures]
        return np.concatenate([(s @ own.T).ravel() for s, own in zip(parts, drawn, strict=True)])

    def term(self, number: int) -> tuple[int, Any]:
        """A candidate's view and picture."""
        (one, two), singles = self.pictures, len(self.columns)
        if number < singles * len(one):
            return number // len(one), one[number % len(one)]
        view, picture = divmod(number - singles * len(one), len(two))
        return singles + view, two[picture]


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
    if len(columns) <= MAX_PAIRED:
        return columns
    sizes, scores = cells.sums_by_cell(ranks, cells.alone(columns), information, score)
    drawn = gallery.pictures.T
    mean = sizes @ drawn / information.sum()
    precision = (sizes @ drawn**2 - information.sum() * mean**2).clip(0) + _SHAPE_SD**-2
    evidence = (scores @ drawn - score.sum() * mean) ** 2 / precision - np.log(precision)
    return np.argsort(-logsumexp(evidence / 2, 1, gallery.prior), kind="stable")[:MAX_COLUMNS]
