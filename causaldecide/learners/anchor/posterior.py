"""The coefficients and the priors' scales, given the terms and their sums over the rows."""

import numpy as np
from scipy.linalg import lapack

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor import prior, scales
from causaldecide.learners.anchor.link import Forms
from causaldecide.learners.anchor.state import NONE, Counts, Draw, Reals, Terms
from causaldecide.learners.anchor.training import Training


class Posterior:
    """The first ``fixed`` slots hold the intercepts and lines. Those up to ``slots`` are free.

    A subclass says how the free terms change, and keeps the sums in ``terms``.
    """

    terms: Terms

    def __init__(self, rows: Training, forms: Forms, seed: int) -> None:
        bins, self.dictionary = rows.x.bins, rows.x.dictionary
        self.rows, self.rng = rows, np.random.default_rng(seed)
        self.forms, self.form = forms, int(np.argmax(forms))
        self.loadings, chances = prior.arm_patterns(rows.shares)
        self.prior = prior.Prior(chances, prior.term_count_shape(len(bins)))
        sizes = len(self.dictionary.prior), len(bins), len(chances)
        self.counts = Counts(*(np.zeros(n) for n in sizes))
        self.fixed_terms, self.groups = scales.fixed_terms(bins, self.dictionary, len(chances))
        self.fixed = self.slots = len(self.fixed_terms)
        is_intercept = self.fixed_terms[:, 0] == NONE
        self.fixed_variance = np.where(is_intercept, prior.ARM_SD**2, prior.SPIKE_SD**2)
        self.fixed_variance[:2] = prior.INTERCEPT_SD**2

    @property
    def active(self) -> Ints:
        return np.flatnonzero(self.terms.active)

    def variances(self, free: Ints) -> Floats:
        """The prior's, for the fixed terms and then for these free ones."""
        terms = self.terms
        of_free = terms.spread[free] * terms.part_variance[terms.parts(free)]
        return np.append(self.fixed_variance, of_free)

    def _factorise(self, gram: Floats) -> tuple[float, Floats]:
        """Of the posterior precision: half the log determinant, and the inverse Cholesky factor."""
        # The last part is of the size of single precision's error in the inner products.
        diagonal = 1 / self.variances(self.active[self.fixed :]) + 1e-5 * gram.diagonal()
        root = np.linalg.cholesky(gram + np.diag(diagonal))
        return np.log(root.diagonal()).sum(), lapack.dtrtri(root, lower=1)[0]

    def solve(self) -> None:
        terms, active = self.terms, self.active
        _, inverse_root = self._factorise(terms.gram[np.ix_(active, active)])
        terms.covariance[np.ix_(active, active)] = covariance = inverse_root.T @ inverse_root
        terms.mean[active] = covariance @ terms.score[active]

    def draw_coefficients(self, noise: Floats | None = None) -> Floats:
        active = self.active
        _, inverse_root = self._factorise(self.terms.gram[np.ix_(active, active)])
        half = inverse_root @ self.terms.score[active]
        noise = self.rng.standard_normal(len(half)) if noise is None else noise
        return (half + noise) @ inverse_root

    def draw_scales(self, lines: bool = True) -> Floats:
        """Draw the priors' variances. Returns the coefficients that were drawn on the way."""
        terms, rng = self.terms, self.rng
        for group in self.groups if lines else []:
            scales.draw_group_variances(terms, self.slots, group, self.fixed_variance, rng)
        betas = self.draw_coefficients()
        scales.draw_term_variances(terms, self.active[self.fixed :], betas[self.fixed :], rng)
        return betas

    def balanced_noise(self, draws: int) -> Floats:
        """Each slot's noise has mean 0 over the draws, and so mostly cancels in their average."""
        noise = self.rng.standard_normal((draws, self.slots))
        return (noise - noise.mean(axis=0)) / noise.std(axis=0)

    def draw(self, noise: Floats) -> Draw:
        """The present terms, with coefficients made from a line of `balanced_noise`."""
        betas, terms = self.draw_coefficients(noise[self.active]), self.terms
        off = np.flatnonzero(self.fixed_variance == prior.SPIKE_SD**2)
        betas, at = np.delete(betas, off), np.delete(self.active, off)
        chosen = terms.factors[at], terms.pattern[at], terms.centre[at]
        return Draw(self.form, *chosen, betas * terms.scale[at])

    def noisy_log_chance(self, form: int, gram: Floats, score: Floats, response: Reals) -> float:
        """Of a form of the mean, given the active terms. The largest of these is a draw."""
        log_root, inverse_root = self._factorise(gram)
        fit = np.sum((inverse_root @ score) ** 2) - np.sum(response.astype(float) ** 2)
        return float(fit / 2 - log_root + np.log(self.forms[form]) + self.rng.gumbel())
