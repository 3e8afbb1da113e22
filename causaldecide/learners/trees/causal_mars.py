"""Bagged causal MARS: hinge functions and their products, chosen for how the arms differ."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from causaldecide.core import parallel
from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.core.errors import check_count
from causaldecide.core.seeds import derive_seeds
from causaldecide.data.encoding import Encoder
from causaldecide.data.pooling import pooled
from causaldecide.data.study import Study
from causaldecide.learners.common import spread, standardiser
from causaldecide.learners.meta.adjusted import EffectLearner, residuals
from causaldecide.nuisance.basis import Basis
from causaldecide.nuisance.response import Terms

# Limits on time: each step of a bag tries every knot of every column on every row.
_KNOTS, _MOST_COLUMNS, _MOST_ROWS_PER_BAG = 8, 30, 50_000
# A term is shrunk as if twenty more rows had shown no effect, so a few rows cannot make one.
_RIDGE = 20.0


@dataclass(eq=False, repr=False, kw_only=True)
class CausalMARS(EffectLearner):
    """Bagged multivariate adaptive regression splines for the effect (Powers et al., 2018).

    Each bootstrap sample adds, one at a time, the hinge or product of hinges that gains most from
    having a coefficient per arm, and its out-of-bag rows choose how many to keep. Outcome and
    treatment enter as residuals, which stands in for the paper's shared coefficients and
    propensity strata.

    Parameters
    ----------
    num_bags : int
    max_terms : int
        The most terms in one bag, beside the constant.
    max_degree : int
        The most hinges in one product; 1 gives an additive effect.
    outcome_model, propensity_model : scikit-learn estimators, optional
        Classifiers, except that the outcome model of an amount is a regressor.
    random_state : int, optional
    n_jobs : int, optional
        Worker processes for the bags. Results do not depend on it.

    Examples
    --------
    >>> import causaldecide as cd
    >>> sim = cd.datasets.simulate("smooth", 4000, n_covariates=5)
    >>> estimates = CausalMARS(random_state=1).fit(sim.study()).predict(sim.data)
    >>> bool(estimates["ite"].corr(sim.truth["ite"]) > 0.8)
    True
    """

    num_bags: int = 40
    max_terms: int = 15
    max_degree: int = 2

    def _fit_effect(self, study: Study, seed: int) -> Splines:
        seeds = derive_seeds(seed, check_count("num_bags", self.num_bags, 1, 10_000))
        most = check_count("max_terms", self.max_terms, 1, 200)
        degree = check_count("max_degree", self.max_degree, 1, 5)
        outcome, treatment = residuals(self._scores(study))
        basis, root = standardiser(study), np.sqrt(study.unit_weights)
        lines = basis.expand(study.encoder.fill(study.x), np.float32)
        units = np.arange(len(study)) if study.clusters is None else study.clusters
        data = _Data(lines, _candidates(lines), root * outcome, root * treatment, units)
        jobs = [partial(_one_bag, data, most, degree, bag_seed) for bag_seed in seeds]
        factors, coefficients = map(
            np.concatenate, zip(*spread(jobs, self.n_jobs, "Bags"), strict=True)
        )
        distinct, which = np.unique(np.sort(factors), axis=0, return_inverse=True)
        used, factors = np.unique(distinct, return_inverse=True)
        averaged = np.bincount(which, coefficients) / len(seeds)
        return Splines(study.encoder, basis, data.hinges[used], factors, averaged)


@dataclass(frozen=True)
class Splines:
    """Each row of ``factors`` picks the ``hinges`` whose product is one term."""

    encoder: Encoder
    basis: Basis
    hinges: Floats
    factors: Ints
    coefficients: Floats

    def predict(self, x: Floats) -> Floats:
        filled, effect = self.encoder.fill(x), np.empty(len(x))
        for rows in batches(len(x), 2048):
            values = _hinge_values(self.basis.expand(filled[rows]), self.hinges)
            effect[rows] = self.coefficients @ values[self.factors].prod(axis=1)
        return effect


def _candidates(lines: Terms) -> Floats:
    """Rows ``(column, knot, sign)``. The first is the constant, and pads short products."""
    hinges = [(0, 0.0, 1)]
    for j in range(1, lines.shape[1]):
        line = pooled(lines[:, j].astype(np.float64))
        knots = np.unique(np.quantile(line, np.linspace(0, 1, _KNOTS + 1), method="nearest"))
        hinges += [(j, knot, 1) for knot in knots[:-1]] + [(j, knot, -1) for knot in knots[1:]]
    return np.array(hinges, dtype=np.float64)


def _hinge_values(lines: Terms, hinges: Floats) -> Terms:
    """With axes (hinge, row)."""
    knot, sign = hinges.T[1:, :, None].astype(lines.dtype)
    values = np.ascontiguousarray(lines.T)[hinges[:, 0].astype(int)]
    values -= knot
    values *= sign
    return np.maximum(values, 0, out=values)


@dataclass(frozen=True)
class _Data:
    """``outcome`` and ``treatment`` are residuals, times the root of each row's weight."""

    lines: Terms
    hinges: Floats
    outcome: Floats
    treatment: Floats
    units: Ints

    def screen(self, rows: Ints) -> Ints:
        """In wide data, the hinges of those columns that alone say most about the effect."""
        column = self.hinges[:, 0].astype(int)
        if column.max() <= _MOST_COLUMNS:
            return np.arange(len(column))
        u, y, gains = self.treatment[rows], self.outcome[rows], np.zeros(column.max() + 1)
        score, size, lines = u * (y - u * (u @ y) / (u @ u)), u * u, self.lines[rows]
        for part in batches(len(column), 256):
            values = _hinge_values(lines[:, : column[part].max() + 1], self.hinges[part])
            variance = values**2 @ size - (values @ size) ** 2 / size.sum()
            np.maximum.at(gains, column[part], (values @ score) ** 2 / (variance + _RIDGE))
        return np.flatnonzero(np.isin(column, [0, *np.argsort(-gains)[:_MOST_COLUMNS]]))


def _one_bag(data: _Data, most: int, degree: int, seed: int) -> tuple[Ints, Floats]:
    """The terms that one bootstrap sample of rows, or of clusters, keeps; and their weights."""
    rng, count = np.random.default_rng(seed), int(data.units.max()) + 1
    drawn = np.bincount(rng.integers(count, size=count), minlength=count)[data.units]
    bag, rest = (
        rng.permutation(np.flatnonzero(side))[:_MOST_ROWS_PER_BAG] for side in (drawn, drawn == 0)
    )
    with parallel.one_thread():
        offered, root = data.screen(bag), np.sqrt(drawn[bag])
        hinges = data.hinges[offered]
        values = _hinge_values(data.lines[bag], hinges)
        y, u = root * data.outcome[bag], root * data.treatment[bag]
        factors = _forward(values, hinges[:, 0], y, u, most, degree)
        design = values[factors].prod(axis=1) * u
        gram, moments = design @ design.T, design @ y
        gram += np.diag([0, *[_RIDGE * np.mean(u * u)] * (len(gram) - 1)])
        path = np.zeros((len(gram), len(gram)))
        for k in range(1, len(gram) + 1):
            path[k - 1, :k] = np.linalg.solve(gram[:k, :k], moments[:k])
        terms = _hinge_values(data.lines[rest], hinges[factors.ravel()])
        effects = path @ terms.reshape(*factors.shape, len(rest)).prod(axis=1)
        best = int(((data.outcome[rest] - data.treatment[rest] * effects) ** 2).sum(1).argmin())
    return offered[factors[: best + 1]], path[best, : best + 1]


def _forward(values: Terms, column: Floats, y: Terms, u: Terms, most: int, degree: int) -> Ints:
    """Greedy least squares of ``y`` on ``u`` times products of hinges.

    For every parent term and hinge it keeps the product's ``score`` against the residual, and the
    squared length that is ``free`` of the terms so far; each new direction updates both.
    """
    y, u = y.astype(np.float32), u.astype(np.float32)
    squares, ridge = values * values, _RIDGE * np.mean(u * u)
    factors, term = [(0,) * degree], u
    directions, parents = np.empty((2, 0, len(y)), dtype=np.float32)
    score: Terms
    free: Terms
    score, free = np.empty((2, 0, len(values)), dtype=np.float32)
    stems: list[tuple[int, ...]] = []
    while len(factors) <= most:
        direction = term - (directions @ term) @ directions
        direction /= np.linalg.norm(direction)
        directions, step = np.vstack([directions, direction]), direction @ y
        y = y - step * direction
        overlap = (parents * direction) @ values.T
        score, free = score - step * overlap, free - overlap**2
        if factors[-1][0] == 0:
            overlap, length = (np.vstack([y, directions]) * term) @ values.T, squares @ term**2
            unspanned = 0.9999 * length - (overlap[1:] ** 2).sum(axis=0)
            unspanned[np.isin(column, column[list(factors[-1])])] = 0
            score, free = np.vstack([score, overlap[0]]), np.vstack([free, unspanned])
            parents = np.vstack([parents, term])
            stems.append(factors[-1][1:])
        gains = (free > 1e-3) * score**2 / (np.abs(free) + ridge)
        parent, hinge = np.unravel_index(gains.argmax(), gains.shape)
        if gains[parent, hinge] <= 0:
            break
        factors.append((*stems[parent], int(hinge)))
        term = np.multiply(parents[parent], values[hinge])
    return np.array(factors)
