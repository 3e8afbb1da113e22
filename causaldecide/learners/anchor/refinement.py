"""Carrying a posterior from a sample of the rows to all of them.

A chain passes over its rows at every move, which a large study cannot afford. So a chain sees a
sample, and its draws are refined in rounds, on more rows each time. A round makes a pool
of the terms in use and of new candidates, takes their sums in one pass, and samples among them.
"""

import math
from collections import Counter

import numpy as np

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor import columns, misfit, prior, selection, urns
from causaldecide.learners.anchor.candidates import Scan, Term, padded, terms_of, variants
from causaldecide.learners.anchor.link import Forms, Link
from causaldecide.learners.anchor.posterior import Posterior
from causaldecide.learners.anchor.state import Draw, Reals, Terms
from causaldecide.learners.anchor.sums import Columns, predictors
from causaldecide.learners.anchor.training import Training
from causaldecide.learners.anchor.working import Working

# A round's time grows with the square of its pool.
_MOST_KEPT, _NEW_TERMS, _VARIANTS = 140, 100, 40
# The rows grow by this factor from round to round. 2 took a third longer for 3% less error.
_GROWTH = 3
# A term stays in the pool if this share of the last round's draws hold it.
_KEPT_SHARE = 0.2
# A step takes a millisecond or two. With 4 to warm up, the tuning worlds lost a third more profit.
_WARM_UP, _DRAWS = 12, 8
# A round is one step of Newton's method. It has settled if it moves the mean by less than this on
# the scale of the link, as it soon does unless the sample held next to no event.
_SETTLED, _MOST_ROUNDS = 0.2, 30
# Rounds on more rows than this keep the form that the earlier ones drew.
_FORM_IS_KNOWN = 300_000
# About the information in 20,000 rows of a common binary outcome. See `_spread`.
_USUAL_INFORMATION = 5000


class Refinement(Posterior):
    """Terms are centred and scaled on the rows of the ``sample``."""

    def __init__(
        self, rows: Training, sample: Training, link: Link, forms: Forms, seed: int
    ) -> None:
        super().__init__(rows, forms, seed)
        self.sample, self.link, self.terms = sample, link, Terms.empty(0, 0)
        self.terms.part_variance[:] = prior.TERM_SD**2
        self.always = terms_of(self.fixed_terms[:, 1], self.fixed_terms[:, :1])
        self._standardised: dict[tuple[int, ...], tuple[float, float]] = {(): (0.0, 1.0)}

    def refine(self, draws: list[Draw], rounds: int, count: int) -> list[Draw]:
        """``count`` draws from the later half of so many ``rounds`` on all rows."""
        self.form = draws[-1].form
        for power in range(int(math.log(len(self.rows) / len(self.sample), _GROWTH)), 0, -1):
            self._renew(self.rows.thinned(len(self.rows) / _GROWTH**power, self.rng), draws)
            draws = self._draws(_DRAWS)
        kept: list[Draw] = []
        for round_ in range(_MOST_ROUNDS):
            moved = self._renew(self.rows, draws)
            if round_ >= rounds // 2 and (moved < _SETTLED or round_ >= _MOST_ROUNDS - rounds):
                kept += self._draws(-(-count // (rounds - rounds // 2)), self._spread)
            if len(kept) >= count:
                break
            draws = self._draws(_DRAWS)
        fitted = predictors(self.rows, self.loadings, [d for d in kept if d.form == self.form])[0]
        residual = self.response - (self.slopes * fitted).sum(axis=0)
        variances = misfit.variances(self.rows, kept, self.slopes[1], residual)
        return misfit.added(kept[:count], variances, self.balanced_noise(count))

    @property
    def _spread(self) -> float:
        """What the coefficients' errors are multiplied by.

        The prior expects no tiny terms, but with many rows those that are too small to find add up
        to as much as the posterior's own error. Each tenfold of information adds that once more.
        """
        return float(np.sqrt(1 + max(np.log10(self.terms.gram[0, 0] / _USUAL_INFORMATION), 0)))

    def _draws(self, count: int, spread: float = 1.0) -> list[Draw]:
        draws = []
        for noise in self.balanced_noise(count):
            self._step()
            draws.append(self.draw(spread * noise))
        return draws

    def _step(self) -> None:
        terms, variances = self.terms, self.variances(np.arange(self.fixed, self.slots))
        given = self.dictionary, self.prior, self.counts, terms, self.fixed
        selection.select(*given, variances, self.stands_for, self.rng)
        terms.covariance[:], terms.mean[:] = 0, 0
        self.solve()
        self.draw_scales()

    def _renew(self, rows: Training, draws: list[Draw]) -> float:
        """One round, up to its draws. Returns how far it moved the mean."""
        by_draw = [terms_of(draw.patterns, draw.factors) for draw in draws]
        tally = Counter(term for terms in by_draw for term in dict.fromkeys(terms))
        inclusion, last = {t: n / len(draws) for t, n in tally.most_common()}, set(by_draw[-1])
        kept = [term for term in inclusion if term in last or inclusion[term] > _KEPT_SHARE]
        kept = [term for term in kept if term not in self.always][:_MOST_KEPT]
        self._fill(dict.fromkeys(kept, 1.0), last)
        residual = self._linearise(rows, draws)

        new = Scan(self, rows, inclusion, self.slopes, residual).sample(_NEW_TERMS)
        near = variants(self, [term for term in kept if inclusion[term] > 0.5], _VARIANTS)
        self._fill(new | dict.fromkeys([*near, *kept], 1.0), last)
        terms, pool = self.terms, self._columns(rows, np.arange(self.slots))
        terms.gram[:], terms.score[:] = pool.inner_products(self.slopes, self.response)
        # The lines enter before the free terms move, or those would take their place.
        self.solve()
        self.draw_scales()
        for _ in range(_WARM_UP):
            self._step()
        before, after = (np.sum(np.square(v, dtype=float)) for v in (residual, self.response))
        after += terms.mean @ (terms.gram @ terms.mean - 2 * terms.score)
        return float(np.sqrt(abs(before - after) / terms.gram[0, 0]))

    def _linearise(self, rows: Training, draws: list[Draw]) -> Reals:
        """Draw the form, and renew the working likelihood. Returns the ``draws``' residual."""
        working = Working(rows, self.link)
        mean, last = predictors(rows, self.loadings, [d for d in draws if d.form == self.form])
        # A draw and its mirror image have the posterior's mean, and about its spread.
        for (baseline, effect), pace in ((last, 1.0), (2 * mean - last, 0.5)):
            working.follow(self.form, baseline, effect, pace)
        working.learn_variance()
        root, forms = working.root_precision(self.form), np.flatnonzero(self.forms).tolist()
        if len(forms) > 1 and len(rows) < _FORM_IS_KNOWN:
            active, chances = self._columns(rows, self.active), []
            for form in forms:
                (_, tangent), slopes = working.linearise(form, root)
                sums = active.inner_products(slopes, tangent)
                chances.append(self.noisy_log_chance(form, *sums, tangent))
            self.form = forms[np.argmax(chances)]
        (self.response, _), self.slopes = working.linearise(self.form, root)
        return root * (working.y - working.recent[0, 0])

    def _fill(self, free: dict[Term, float], active: set[Term]) -> None:
        """Make a slot for each fixed term, and for each ``free`` one with what it stands for."""
        pool = dict.fromkeys(self.always, 1.0) | free
        self.slots, self.stands_for = len(pool), np.array(list(pool.values()))
        self.terms = Terms.empty(self.slots, 0)._replace(part_variance=self.terms.part_variance)
        terms, (patterns, products) = self.terms, zip(*pool, strict=True)
        terms.pattern[:], terms.factors[:] = patterns, padded(products)
        terms.centre[:], terms.scale[:] = np.transpose(list(map(self._standardise, products)))
        terms.active[:] = [k < self.fixed or term in active for k, term in enumerate(pool)]
        for counts in self.counts:
            counts[:] = 0
        for slot in self.active[self.fixed :]:
            self.counts.pattern[patterns[slot]] += 1
            urns.count(self.dictionary, self.counts, terms.factors[slot], 1.0)

    def _standardise(self, factors: tuple[int, ...]) -> tuple[float, float]:
        if factors not in self._standardised:
            product, ones = np.ones((2, len(self.sample)), np.float32)
            located = self.sample.x.located
            bound = columns.multiply(self.dictionary, located, padded([factors])[0], product)
            self._standardised[factors] = columns.standardise(product, bound, ones)
        return self._standardised[factors]

    def _columns(self, rows: Training, slots: Ints) -> Columns:
        terms = self.terms
        weight: Floats = terms.scale[slots, None] * self.loadings[terms.pattern[slots]]
        return Columns(rows, terms.factors[slots], terms.centre[slots], weight, terms.parts(slots))
