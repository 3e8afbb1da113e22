"""A Bayesian regression on a line in every covariate, plus a few shapes in up to three.

The terms act either on the probability or, through a per-row ``slope``, on the log odds. The
posterior averages over which shapes, which covariates and which scale, so its spread includes
doubt about the form of the function.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches, group_sums
from causaldecide.learners.anchor import cells
from causaldecide.learners.anchor.pictures import Gallery
from causaldecide.learners.anchor.sampler import Problem, Sampler, State

_WARM_UP, _DRAWS = 6, 16


@dataclass(frozen=True)
class Shapes:
    """Term ``t`` is ``pictures[t]``, seen through ``views[t]``.

    ``coefficients`` has axes (scale, draw, term). Draw 0 is the posterior mean, and the others are
    differences from it.
    """

    views: Ints
    pictures: Any
    coefficients: Floats

    @classmethod
    def fit(
        cls, problem: Problem, galleries: Sequence[Gallery], chains: int, seed: int
    ) -> "Shapes":
        sampler = Sampler(problem, galleries, seed)
        slots = max(round(5 * (problem.independent_rows / 10_000) ** 0.25), 5)
        states = [
            state
            for _ in range(chains)
            for state in islice(sampler.chain(slots), _WARM_UP, _WARM_UP + _DRAWS)
        ]
        used = sorted({number for state in states for number in state.shapes})
        terms = [(0, np.ones(cells.CELLS)), *sampler.lines, *map(sampler.candidates.term, used)]
        both = np.array([_coefficients(sampler, state, used) for state in states])
        mean = both[:, 0].mean(axis=0, keepdims=True)
        coefficients = problem.noise * np.vstack([mean, both[:, 1] - mean]).transpose(1, 0, 2)
        views = sampler.candidates.views[[view for view, _ in terms]]
        return cls(views, np.array([drawn for _, drawn in terms], np.float32), coefficients)

    def _draws(self, ranks: Any, slope: Floats) -> Iterator[tuple[slice, Floats]]:
        views, view_of = np.unique(self.views, axis=0, return_inverse=True)
        pictures = self.pictures.astype(np.float64)
        for rows in batches(len(slope), 2048):
            cell = cells.locate(ranks[:, rows], views).astype(np.intp)
            terms = np.array([own[cell[v]] for own, v in zip(pictures, view_of, strict=True)])
            plain, sloped = self.coefficients @ terms
            yield rows, plain + slope[rows] * sloped

    def predict(self, ranks: Any, slope: Floats) -> tuple[Floats, Floats]:
        """The posterior mean and variance."""
        mean, variance = np.empty((2, len(slope)))
        for rows, draws in self._draws(ranks, slope):
            mean[rows], variance[rows] = draws[0], (draws[1:] ** 2).mean(axis=0)
        return mean, variance

    def left_out(self, problem: Problem, clusters: Ints | None) -> Floats:
        """For each training row, the posterior mean without that row or its cluster.

        To first order, a row pulls the mean by the posterior covariance times its score (Giordano,
        Broderick and Jordan, 2018). Its pull on the overall mean is left in: taking that out would
        set every estimate against its own outcome.
        """
        target, precision = problem.target, problem.precision
        draws = np.empty((self.coefficients.shape[1], len(target)), np.float32)
        for rows, own in self._draws(problem.ranks, problem.slope):
            draws[:, rows] = own
        score, pull = precision * (target - draws[0]), np.zeros(len(target))
        for difference in draws[1:]:
            centred = difference - np.average(difference, weights=precision)
            moved = centred * score
            pull += centred * (moved if clusters is None else group_sums(clusters, moved)[clusters])
        return draws[0] - pull / (len(draws) - 1)


def _coefficients(sampler: Sampler, state: State, used: list[int]) -> Floats:
    """A state's mean and draw for the uncentred pictures, with axes (which, scale, term)."""
    fixed, scale = 1 + len(sampler.lines), state.scale
    found = np.zeros((2, 2, fixed + len(used)))
    places = [*range(fixed), *(fixed + used.index(number) for number in state.shapes)]
    for own, values in zip(found, (state.mean, state.drawn), strict=True):
        own[1 - scale, 0] = values[0]
        own[scale] = np.bincount(places, values[1:], own.shape[1])
        own[scale, 0] -= values[1 + fixed :] @ sampler.evidence[scale].mean[state.shapes]
    return found
