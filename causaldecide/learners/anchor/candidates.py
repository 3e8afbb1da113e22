"""New terms for a pool: a weighted sample of all that are one factor away from the present ones.

A *parent* is a product of up to two factors in use. Sums by bin give a rough Bayes factor for each
parent times each factor, under each arm pattern. One factor is drawn for every parent, covariate
and pattern, and the most promising of those are kept. A term that had a small chance of being drawn
stands for the many like it that were not, so the pool's posterior resembles that over all terms.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor import urns
from causaldecide.learners.anchor.columns import VARIANCE_FLOOR
from causaldecide.learners.anchor.posterior import Posterior
from causaldecide.learners.anchor.state import MAX_FACTORS, NONE, Reals
from causaldecide.learners.anchor.sums import Columns
from causaldecide.learners.anchor.training import Training

# A term: its arm pattern, and its factors in order.
type Term = tuple[int, tuple[int, ...]]
# Limits on time, which grows with their product.
_PARENTS, _COVARIATES = 64, 24
# A variant of a term in use can take its place, and so need not overcome the odds against one more.
_VARIANT_LOG_ODDS = 6.0


def terms_of(patterns: Ints, factors: Ints) -> list[Term]:
    products = (tuple(sorted(f for f in places if f != NONE)) for places in factors.tolist())
    return list(zip(patterns.tolist(), products, strict=True))


def padded(products: Sequence[tuple[int, ...]]) -> Ints:
    """With axes (term, place)."""
    return np.array([[*factors, *[NONE] * (MAX_FACTORS - len(factors))] for factors in products])


def variants(posterior: Posterior, terms: list[Term], count: int) -> list[Term]:
    """Some of these terms with a factor less, with a factor's neighbour, or for other arms.

    They overlap with the terms so much that a rough Bayes factor would miss them.
    """
    rng, covariate, near = posterior.rng, posterior.dictionary.covariate, []
    for pattern, factors in terms:
        others = rng.permutation(len(posterior.loadings))[:3].tolist()
        near += [(other, factors) for other in others if other != pattern]
        for k, f in enumerate(factors):
            parent = factors[:k] + factors[k + 1 :]
            near += [(pattern, parent)] * bool(parent)
            if 0 <= (g := f + int(rng.choice([-1, 1]))) < len(covariate):
                near += [(pattern, tuple(sorted([*parent, g])))] * int(covariate[g] == covariate[f])
    return [near[k] for k in rng.permutation(len(near))[:count]]


@dataclass(frozen=True)
class Scan:
    """``inclusion`` is the share of recent draws that hold each term. ``residual`` and ``slopes``
    are the working likelihood's."""

    posterior: Posterior
    rows: Training
    inclusion: dict[Term, float]
    slopes: Reals
    residual: Reals

    def sample(self, count: int) -> dict[Term, float]:
        """New terms, each with the number that it stands for."""
        covariates = np.arange(len(self.rows.x.bins))
        if len(covariates) > _COVARIATES:
            promise = self._draws([()], covariates)[1].max(axis=(1, 2))
            promise[self.posterior.counts.covariate > 0] += _VARIANT_LOG_ODDS
            covariates = np.argsort(-promise)[:_COVARIATES]
        parents = self._parents(covariates)
        factors, log_odds, chances = self._draws(parents, covariates)
        # Priority sampling (Duffield, Lund and Thorup, 2007).
        priority = (log_odds + self.posterior.rng.exponential(size=log_odds.shape)).ravel()
        *best, last = np.argsort(-priority)[: count + 1]
        chances *= np.exp(np.clip(log_odds - priority[last], -50, 0))
        drawn: dict[Term, float] = defaultdict(float)
        for cell in zip(*np.unravel_index(best, log_odds.shape), strict=True):
            product = tuple(sorted([*parents[cell[2]], int(factors[cell])]))
            drawn[int(cell[1]), product] += chances[cell]
        return {term: 1 / min(chance, 1) for term, chance in drawn.items()}

    def _parents(self, covariates: Ints) -> list[tuple[int, ...]]:
        """Those most in use, and each covariate's line, whose products need no other sign."""
        lines = self.posterior.dictionary.first[covariates]
        use: dict[tuple[int, ...], float] = defaultdict(float, {(f,): 0.5 for f in lines.tolist()})
        for (_, factors), share in self.inclusion.items():
            for parent in (*combinations(factors, 1), *combinations(factors, 2)):
                use[parent] += share
        return [(), *sorted(use, key=use.__getitem__, reverse=True)[: _PARENTS - 1]]

    def _draws(
        self, parents: list[tuple[int, ...]], covariates: Ints
    ) -> tuple[Ints, Floats, Floats]:
        """With axes (covariate, pattern, parent): a factor, the log of the rough posterior odds of
        all the covariate's factors together, and the chance with which that one was drawn."""
        posterior, count = self.posterior, len(parents)
        dictionary, loadings = posterior.dictionary, posterior.loadings.astype(np.float32)
        given = dictionary, posterior.prior, posterior.counts
        weight, part = np.ones((count, self.rows.n_arms)), np.ones(count, np.int64)
        columns = Columns(self.rows, padded(parents), np.zeros(count), weight, part)
        sums = columns.by_bin(self.slopes, self.residual, covariates)
        by_covariate = urns.covariate_chances(*given[1:])
        of_parent = [_parent_chance(posterior, by_covariate, parent) for parent in parents]
        prior_odds = np.outer(urns.pattern_weights(*given[1:]), of_parent)
        variance = posterior.terms.part_variance[np.minimum(np.arange(len(loadings)), 1)]
        in_use, has_parent = self._in_use(parents)
        results = []
        for k, j in enumerate(covariates):
            table = dictionary.tables(j)
            of_bins = sums[:, k, : len(table)].transpose(2, 0, 3, 1)
            score = np.tensordot(loadings, of_bins[0], 1)
            information = np.tensordot(loadings**2, of_bins[1], 1)
            log_bayes = _log_bayes_factors(
                score, information, table, has_parent, in_use[j], variance.astype(np.float32)
            )
            top = log_bayes.max(axis=2, keepdims=True)
            weights = np.exp((log_bayes - top).clip(-60))
            weights *= urns.factor_chances(*given, j).astype(np.float32)
            running = weights.cumsum(axis=2)
            totals = running[..., -1:]
            chosen = (running < totals * posterior.rng.random(totals.shape)).sum(2, keepdims=True)
            log_odds = (top + np.log(totals))[..., 0] + np.log(prior_odds * by_covariate[j])
            for cell in in_use[j]:
                log_odds[cell] += _VARIANT_LOG_ODDS
            chance = np.take_along_axis(weights, chosen, 2) / totals
            results.append((dictionary.first[j] + chosen[..., 0], log_odds, chance[..., 0]))
        factors, log_odds, chances = map(np.array, zip(*results, strict=True))
        return factors, log_odds, chances.astype(float)

    def _in_use(
        self, parents: list[tuple[int, ...]]
    ) -> tuple[dict[int, dict[tuple[int, int], list[int]]], Reals]:
        """By covariate and then by pattern and parent, the factors that make a term in use. And
        with axes (pattern, parent), whether the parent is such a term itself."""
        dictionary, place = self.posterior.dictionary, {p: q for q, p in enumerate(parents)}
        in_use: dict[int, dict[tuple[int, int], list[int]]] = defaultdict(dict)
        has_parent = np.zeros((len(self.posterior.loadings), len(parents)), np.float32)
        has_parent[:, 0] = 1
        for pattern, factors in (term for term, share in self.inclusion.items() if share > 0.5):
            if factors in place:
                has_parent[pattern, place[factors]] = 1
            for k, f in enumerate(factors):
                if (parent := factors[:k] + factors[k + 1 :]) in place:
                    j = dictionary.covariate[f]
                    cell = in_use[j].setdefault((pattern, place[parent]), [])
                    cell.append(f - dictionary.first[j])
        return in_use, has_parent


def _parent_chance(posterior: Posterior, by_covariate: Floats, parent: tuple[int, ...]) -> float:
    """The prior chance of a term with one more factor, summed over what that factor is."""
    prior, degree = posterior.prior, len(parent)
    if not parent:
        return float(prior.degree[1])
    given = posterior.dictionary, prior, posterior.counts, by_covariate, np.array(parent)
    return urns.term_chance(*given) * (degree + 1) * prior.degree[degree + 1] / prior.degree[degree]


def _log_bayes_factors(
    score: Reals,
    information: Reals,
    table: Reals,
    has_parent: Reals,
    in_use: dict[tuple[int, int], list[int]],
    variance: Reals,
) -> Reals:
    """From sums with axes (pattern, parent, bin), for each factor of a ``table`` (bin, factor).

    They allow for a term's overlap with those in use that have its parent and covariate, and
    ignore its overlap with the rest.
    """
    total = information.sum(axis=2, keepdims=True) + 1e-9
    scores, firsts, seconds = score @ table, information @ table, information @ table**2
    # A term is scaled by its spread over all rows, which is what the empty parent covers.
    prior_variance = variance[:, None, None] / (seconds / total[:, :1] + VARIANCE_FLOOR)
    centres = firsts / total * has_parent[..., None]
    scores -= centres * score.sum(axis=2, keepdims=True)
    left = seconds - centres * firsts
    for cell, factors in in_use.items():
        others = table[:, factors] - centres[cell][factors]
        weighted = others.T * information[cell]
        overlap, gram = weighted @ table, weighted @ others
        slopes = np.linalg.solve(gram + np.diag(1 + 1e-4 * gram.diagonal()), overlap)
        left[cell] -= (slopes * overlap).sum(axis=0)
        scores[cell] -= scores[cell][factors] @ slopes
    stretch = 1 + np.maximum(left, 1e-4 * seconds) * prior_variance
    log_bayes = (scores**2 * prior_variance / stretch - np.log(stretch)) / 2
    for cell, factors in in_use.items():
        log_bayes[cell][factors] = -1e3
    return log_bayes
