"""The Gibbs sampler behind `Shapes`.

Every row's residual from a first guess counts. The guess itself and the model's terms are summed
over a subsample, whose error is then in proportion to their difference, and small beside the noise.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from causaldecide.core.arrays import Floats
from causaldecide.learners.anchor import cells
from causaldecide.learners.anchor.candidates import Candidates, Evidence
from causaldecide.learners.anchor.cells import CELLS
from causaldecide.learners.anchor.pictures import Gallery

_LOG_ODDS_OF_A_SHAPE = -0.7
_SCALE_CHANCES = (0.4, 0.6)
# Prior standard deviations, in units of one row's noise: of the constant on the other scale and on
# the model's own, and of the lines, which all share one.
_CONSTANT_SDS = (0.01, 0.1)
_LINE_SDS = np.array([0.0015, 0.005, 0.01, 0.02, 0.035])
_LINE_CHANCES = np.array([0.5, 0.15, 0.15, 0.15, 0.05])


@dataclass(frozen=True)
class State:
    """Scale 0 is the probability, and 1 the log odds. ``shapes`` are candidates' numbers.

    ``drawn`` and its conditional ``mean`` run: the two constants, the lines, the shapes.
    """

    scale: int
    shapes: list[int]
    mean: Floats
    drawn: Floats


@dataclass(frozen=True)
class Problem:
    """A regression of ``target``, whose noise has variance ``1 / precision``, on ranked columns.

    A change in log odds moves a row's target in proportion to ``slope``, which averages about 1.
    """

    ranks: Any
    quantiles: Floats
    target: Floats
    guess: Floats
    precision: Floats
    slope: Floats
    independent_rows: float

    @property
    def noise(self) -> float:
        """That of a typical independent row."""
        return float(np.sqrt(self.independent_rows / self.precision.sum()))


class Sampler:
    """Coefficients are in units of the problem's ``noise``."""

    def __init__(self, problem: Problem, galleries: Sequence[Gallery], seed: int) -> None:
        self.rng, ranks, slope = np.random.default_rng(seed), problem.ranks, problem.slope
        weights = problem.precision * problem.noise**2
        some = self.rng.permutation(len(slope))[: np.clip(len(slope) // 6, 2500, 40_000)]
        self.weights = weights[some] * weights.sum() / weights[some].sum()
        score = weights * (problem.target - problem.guess) / problem.noise
        score[some] += self.weights * problem.guess[some] / problem.noise
        sloped = weights * slope**2, slope * score
        self.candidates = candidates = Candidates(galleries, ranks, *sloped)
        views = candidates.views
        sums = cells.sums_by_cell(ranks, views, weights, score, *sloped)
        self.evidence = [Evidence(candidates, *own) for own in (sums[:2], sums[2:])]
        self.factors = np.array([np.ones(len(some)), slope[some]])
        self.cells = cells.locate(ranks[:, some], views)
        places = (self.cells.T + CELLS * np.arange(len(views), dtype=np.int32)).ravel()
        starts = np.arange(len(some) + 1, dtype=np.int32) * len(views)
        self.by_cell = sparse.csc_array(
            (np.ones(len(places), np.float32), places, starts), (CELLS * len(views), len(some))
        )
        self.lines = [(v, _line(problem.quantiles[j])) for v, j in enumerate(candidates.columns)]
        # The constants and lines are in every model, so their sums are worked out once.
        lines = [picture[self.cells[view]] for view, picture in self.lines]
        self.fixed = [
            np.vstack([self.factors[1 - scale], factor, factor * np.array(lines)])
            for scale, factor in enumerate(self.factors)
        ]
        self.fixed_grams = [(own * self.weights) @ own.T for own in self.fixed]
        self.fixed_scores = [
            [other.score[0].sum(), own.score[0].sum(), *(p @ own.score[v] for v, p in self.lines)]
            for own, other in (self.evidence, self.evidence[::-1])
        ]

    def chain(self, slots: int) -> Iterator[State]:
        """An endless chain with room for this many shapes, starting from none."""
        shapes: list[int] = []
        while True:
            state, fit = self._draw_sizes(shapes)
            yield state
            shapes = self._draw_shapes(state, fit, slots)

    def _values(self, number: int, scale: int) -> Floats:
        view, picture = self.candidates.term(number)
        centred = picture - self.evidence[scale].mean[number]
        return self.factors[scale] * centred.take(self.cells[view])

    def _draw_shapes(self, state: State, fit: Floats, slots: int) -> list[int]:
        """Redraw each slot's shape and size, or empty it, given all the others."""
        scale, evidence = state.scale, self.evidence[state.scale]
        sizes, shapes, unchanged = state.drawn[len(self.fixed[0]) :], [], False
        for k in range(slots):
            if k < len(sizes):
                fit, unchanged = fit - sizes[k] * self._values(state.shapes[k], scale), False
            if not unchanged:
                weighted = (self.weights * self.factors[scale] * fit).astype(np.float32)
                score, chance, odds = evidence.weigh((self.by_cell @ weighted).reshape(-1, CELLS))
            unchanged = odds + _LOG_ODDS_OF_A_SHAPE < self.rng.logistic()
            if not unchanged:
                shapes.append(number := _pick(chance, self.rng))
                precision = float(evidence.precision[number])
                size = self.rng.normal(score[number] / precision, precision**-0.5)
                fit = fit + size * self._values(number, scale)
        return shapes

    def _draw_sizes(self, shapes: list[int]) -> tuple[State, Floats]:
        """Given the shapes, draw the scale, the lines' prior and every coefficient."""
        options, log_chances = [], []
        for scale, evidence in enumerate(self.evidence):
            fixed = self.fixed[scale]
            values = np.array([self._values(n, scale) for n in shapes]).reshape(-1, fixed.shape[1])
            weighted = values * self.weights
            across = weighted @ fixed.T
            gram = np.block([[self.fixed_grams[scale], across.T], [across, weighted @ values.T]])
            terms = zip(map(self.candidates.term, shapes), evidence.mean[shapes], strict=True)
            score = [
                *self.fixed_scores[scale],
                *((p - m) @ evidence.score[v] for (v, p), m in terms),
            ]
            prior = np.r_[np.square(_CONSTANT_SDS), fixed[2:, 0], evidence.prior_variance[shapes]]
            for sd, chance in zip(_LINE_SDS, _LINE_CHANCES * _SCALE_CHANCES[scale], strict=True):
                prior[2 : len(fixed)] = sd**2
                root = np.linalg.cholesky(gram + np.diag(1 / prior))
                half = lapack.dtrtrs(root, score, lower=1)[0]
                occam = np.log(root.diagonal() ** 2 * prior).sum()
                log_chances.append((half @ half - occam) / 2 + np.log(chance))
                options.append((scale, values, root, half))
        chosen = np.argmax(log_chances + self.rng.gumbel(size=len(options)))
        scale, values, root, half = options[chosen]
        both = np.column_stack([half, half + self.rng.standard_normal(len(half))])
        mean, drawn = lapack.dtrtrs(root, both, lower=1, trans=1)[0].T
        on_fixed, on_shapes = np.split(drawn, [len(self.fixed[scale])])
        return State(scale, shapes, mean, drawn), on_fixed @ self.fixed[scale] + on_shapes @ values


def _pick(chance: Any, rng: np.random.Generator) -> int:
    likely = np.flatnonzero(chance > 1e-7)
    running = np.cumsum(chance[likely], dtype=np.float64)
    return int(likely[np.searchsorted(running, rng.random() * running[-1])])


def _line(quantiles: Floats) -> Floats:
    """The covariate itself, standardised. A rare flag is not stretched without limit."""
    line = np.clip(quantiles, quantiles[1], quantiles[-2])
    line = line - line.mean()
    return line / max(line.std(), np.ptp(line) / 8) if np.ptp(line) else 0 * line
