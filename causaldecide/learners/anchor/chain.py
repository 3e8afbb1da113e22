"""One Markov chain: sweeps over the terms, with the priors' scales and the form drawn between."""

from operator import itemgetter

import numpy as np

from causaldecide.core.arrays import Floats, Ints, batches
from causaldecide.learners.anchor import columns, moves, prior, proposals
from causaldecide.learners.anchor.link import Forms, Link
from causaldecide.learners.anchor.posterior import Posterior
from causaldecide.learners.anchor.state import NONE, Design, Draw, Reals, Terms
from causaldecide.learners.anchor.training import Training
from causaldecide.learners.anchor.working import Working

# Each slot holds a column, so their number bounds the memory. Terms are born in the spare ones.
_MOST_FREE, _SPARE_SLOTS = 160, 16
# Up to so many covariates, a sweep tries each several times, and they need no screening.
_FEW_COVARIATES = 16


class Chain(Posterior):
    """It holds every term's value in every row, and can move to any term."""

    def __init__(self, rows: Training, link: Link, forms: Forms, seed: int) -> None:
        super().__init__(rows, forms, seed)
        bins, loadings = rows.x.bins, self.loadings
        self.working = Working(rows, link)
        self.by_row = loadings.astype(np.float32).take(rows.arm, axis=1)
        ends = np.searchsorted(rows.arm, np.arange(rows.n_arms + 1))
        spans = np.array([ends[np.add(np.flatnonzero(arms)[[0, -1]], [0, 1])] for arms in loadings])
        self.inclusion, proposal = np.zeros(len(bins)), np.full(len(bins), 1 / len(bins))
        self.design = Design(rows.x.located, self.working.y, self.by_row.copy(), spans, proposal)
        self.slopes = np.ones((2, len(rows)), np.float32)
        self.terms = self._start_with(self.fixed_terms)

    def _start_with(self, fixed: Ints) -> Terms:
        terms, located = Terms.empty(len(fixed) + _MOST_FREE, len(self.rows)), self.design.located
        terms.part_variance[:] = prior.TERM_SD**2
        for slot, (factor, pattern) in enumerate(fixed):
            terms.active[slot], terms.factors[slot, 0], terms.pattern[slot] = True, factor, pattern
            column, loading = terms.columns[slot], self.by_row[pattern]
            if factor == NONE:
                column[:] = loading
            else:
                bound = columns.multiply(self.dictionary, located, terms.factors[slot], column)
                terms.centre[slot], terms.scale[slot] = columns.standardise(column, bound, loading)
        return terms

    def warm_up(self, steps: int, sweeps: int) -> None:
        """Find the posterior, and meanwhile tune the proposals and learn the variance function."""
        for _ in range(3):
            self._relinearise(choose_form=False)
            self._follow(self.draw_coefficients(), 1.0)
        for step in range(steps):
            if step in (0, steps // 2, steps - 1):
                self.working.learn_variance()
            self._relinearise(choose_form=step % 3 == 2)
            self._make_room()
            if step % 3 == 0 and len(self.inclusion) > _FEW_COVARIATES:
                self._screen()
            # The lines wait, or they would hide steps and curves from the proposals.
            self._step(sweeps, 0.6 if step < steps - 3 else 0.3, lines=step >= steps // 3)

    def sample(self, steps: int, sweeps: int) -> list[Draw]:
        """One draw a step."""
        draws = []
        for step, noise in enumerate(self.balanced_noise(steps)):
            if step % 3 == 0:
                self._relinearise(choose_form=True)
            self._step(sweeps, pace=0.25)
            draws.append(self.draw(noise))
        return draws

    def _step(self, sweeps: int, pace: float, lines: bool = True) -> None:
        """Update everything once."""
        self.solve()
        given = self.dictionary, self.prior, self.counts, self.design, self.terms
        for _ in range(sweeps):
            moves.sweep(*given, self.fixed, self.slots, self.rng)
        self._follow(self.draw_scales(lines), pace)

    def _make_room(self) -> None:
        """The number of slots does not change the prior."""
        spare = _SPARE_SLOTS + 3 * (self.rows.n_arms - 2)
        wanted = self.fixed + int(1.4 * self.counts.pattern.sum()) + spare
        self.slots = min(max(self.slots, wanted), len(self.terms.active))

    def _follow(self, betas: Floats, pace: float) -> None:
        active = self.active
        by_part = np.zeros((2, active[-1] + 1), np.float32)
        by_part[self.terms.parts(active), active] = betas
        baseline, effect = (part @ self.terms.columns[: len(part)] for part in by_part)
        self.working.follow(self.form, baseline / self.slopes[0], effect / self.slopes[1], pace)

    def _relinearise(self, choose_form: bool) -> None:
        """Renew the working likelihood, and if asked draw the form of the mean given the terms."""
        terms, active, chances = self.terms, self.active, self.forms
        root, options = self.working.root_precision(self.form), []
        for form in np.flatnonzero(chances).tolist() if choose_form else [self.form]:
            responses, slopes = self.working.linearise(form, root)
            gram, scores = self._inner_products(responses, slopes / self.slopes)
            log_chance = self.noisy_log_chance(form, gram, scores[1], responses[1])
            options.append((log_chance, form, responses[0], slopes, gram, scores[0]))
        _, self.form, response, slopes, gram, score = max(options, key=itemgetter(0))
        terms.gram[np.ix_(active, active)], terms.score[active] = gram, score
        ratios, self.slopes = slopes / self.slopes, slopes
        for slot, part in zip(active, terms.parts(active), strict=True):
            terms.columns[slot] *= ratios[part]
        np.multiply(self.by_row, slopes[1], out=self.design.multiplier)
        self.design.multiplier[prior.BASELINE] = slopes[0]
        self.design = self.design._replace(response=response)

    def _inner_products(self, responses: Reals, ratios: Reals) -> tuple[Floats, Floats]:
        """The Gram matrix and scores that the columns would have, times their part's ratios."""
        active = self.active
        gram, scores = np.zeros((len(active), len(active))), np.zeros((2, len(active)))
        for rows in batches(len(self.rows), 2048):
            x = self.terms.columns[active, rows]
            x *= ratios[self.terms.parts(active), rows]
            gram += x @ x.T
            scores += [x @ response[rows] for response in responses]
        return gram, scores

    def _screen(self) -> None:
        """Among many covariates, try more often those that could explain what is left."""
        design, count = self.design, len(self.inclusion)
        residual = np.empty_like(design.response)
        self.solve()
        columns.residuals(design, self.terms, self.slots, residual)
        for pattern in (prior.BASELINE, prior.TREATED):
            odds = proposals.screen(self.dictionary, design, design.multiplier[pattern], residual)
            self.inclusion = np.maximum(self.inclusion, odds / (odds + count))
        design.proposal[:] = 0.3 / count + 0.7 * self.inclusion / self.inclusion.sum()
