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
from causaldecide.learners.anchor.link import ADDED, LINKED, Forms, Link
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
# A round has settled if the working likelihood's error is within this chi-squared, or this small
# on the scale of the link. Else it is made again, each row's mean moving so far at the most.
_SETTLED, _SLIGHT, _LONGEST_STEP, _MOST_STEPS = 10.0, 0.02, 1.5, 8
# Terms are born in spare places. Their number does not change the prior.
_SPARE_PLACES = 16
# Rounds on more rows than this keep the form that the earlier ones drew.
_FORM_IS_KNOWN = 300_000
# See `_spread`. With about the information in 20,000 rows of a common binary outcome, this share
# more variance makes intervals as long as those of chains on all rows.
_USUAL_INFORMATION, _LEFT_OUT = 5000, 0.7


class Refinement(Posterior):
    """Terms are centred and scaled on the rows of the ``sample``."""

    def __init__(
        self, rows: Training, sample: Training, link: Link, forms: Forms, seed: int
    ) -> None:
        super().__init__(rows, forms, seed)
        self.sample, self.link, self.terms = sample, link, Terms.empty(0, 0)
        self.terms.part_variance[:] = prior.TERM_SD**2
        self.room = 0
        self.always = terms_of(self.fixed_terms[:, 1], self.fixed_terms[:, :1])
        self._standardised: dict[tuple[int, ...], tuple[float, float]] = {(): (0.0, 1.0)}

    def refine(self, draws: list[Draw], rounds: int, count: int) -> list[Draw]:
        """``count`` draws from the later half of so many ``rounds`` on all rows."""
        self.form, people = draws[-1].form, self.rows.headcount
        draws = [draw for draw in draws if draw.form == self.form]
        for power in range(int(math.log(people / self.sample.headcount, _GROWTH)), 0, -1):
            draws = self._settle(self.rows.thinned(people / _GROWTH**power, self.rng), draws)[0]
        for _ in range(rounds // 2):
            draws = self._settle(self.rows, draws)[0]
        kept: list[Draw] = []
        while len(kept) < count:
            draws, residual = self._settle(self.rows, draws, -(-count // (rounds - rounds // 2)))
            kept += draws
        variances = misfit.variances(self.rows, kept, self.slopes[1], residual)
        return misfit.added(kept[:count], variances, self.balanced_noise(count))

    def _settle(
        self, rows: Training, draws: list[Draw], count: int = 0
    ) -> tuple[list[Draw], Reals]:
        """A round's draws, and their residual. Given a ``count``, they are draws to keep.

        A round is one step of Newton's method. It is made again if it went so far that the working
        likelihood no longer holds, as when the smaller sample had next to no event.
        """
        centre, last = predictors(rows, self.loadings, draws)
        for step in range(_MOST_STEPS):
            self._renew(rows, draws, self._working(rows, centre, last - centre), step == 0)
            new = self._draws(count or _DRAWS, self._spread if count else 1.0)
            mean, newest = predictors(rows, self.loadings, new)
            residual = self.response - (self.slopes * mean).sum(axis=0)
            error = residual - self.root * (self.y - self.link.combine(self.form, *mean))
            if np.sum(np.square(error, dtype=float)) < _SETTLED + _SLIGHT**2 * self._information:
                break
            if self.form == ADDED and step > 0:
                # Where chances lie near a bound, an added effect never settles.
                self.form = LINKED
            moved = np.clip(mean - centre, -_LONGEST_STEP, _LONGEST_STEP)
            centre, last, draws = centre + moved, centre + moved + newest - mean, new
        return new, residual

    @property
    def _information(self) -> float:
        """On the intercept. It grows with the rows, and with the events among them."""
        return float(self.terms.gram[0, 0])

    @property
    def _spread(self) -> float:
        """What the coefficients' errors are multiplied by.

        A pool holds few of the terms that are too small to find. With many rows those add up to as
        much as the posterior's own error, and each tenfold of information adds that once more.
        """
        tenfolds = max(np.log10(self._information / _USUAL_INFORMATION), 0)
        return float(np.sqrt(1 + _LEFT_OUT + tenfolds))

    def _draws(self, count: int, spread: float = 1.0) -> list[Draw]:
        draws = []
        for noise in self.balanced_noise(count):
            self._step()
            draws.append(self.draw(spread * noise))
        return draws

    def _step(self, lines: bool = True) -> None:
        terms, variances = self.terms, self.variances(np.arange(self.fixed, self.slots))
        self.room = max(self.room, len(self.active) - self.fixed + _SPARE_PLACES)
        given = self.dictionary, self.prior, self.counts, terms, self.fixed, self.room
        selection.select(*given, variances, self.stands_for, self.rng)
        terms.covariance[:], terms.mean[:] = 0, 0
        self.solve()
        self.draw_scales(lines)

    def _renew(self, rows: Training, draws: list[Draw], working: Working, new_form: bool) -> None:
        """Make the pool, take its sums, and warm up."""
        by_draw = [terms_of(draw.patterns, draw.factors) for draw in draws]
        tally = Counter(term for terms in by_draw for term in dict.fromkeys(terms))
        inclusion, last = {t: n / len(draws) for t, n in tally.most_common()}, set(by_draw[-1])
        kept = [term for term in inclusion if term in last or inclusion[term] > _KEPT_SHARE]
        kept = [term for term in kept if term not in self.always][:_MOST_KEPT]
        self._fill(dict.fromkeys(kept, 1.0), last)
        self.y, self.root = working.y, (root := working.root_precision(self.form))
        if new_form and np.count_nonzero(self.forms) > 1 and len(rows) < _FORM_IS_KNOWN:
            self.form = self._draw_form(rows, working, root)
        (self.response, _), self.slopes = working.linearise(self.form, root)
        residual = root * (working.y - working.recent[0, 0])

        new = Scan(self, rows, inclusion, self.slopes, residual).sample(_NEW_TERMS)
        near = variants(self, [term for term in kept if inclusion[term] > 0.5], _VARIANTS)
        self._fill(new | dict.fromkeys([*near, *kept], 1.0), last)
        terms, pool = self.terms, self._columns(rows, np.arange(self.slots))
        terms.gram[:], terms.score[:] = pool.inner_products(self.slopes, self.response)
        # The lines enter before the free terms move, or those would take their place.
        self.solve()
        self.draw_scales()
        for step in range(_WARM_UP):
            self._step(lines=step % 3 == 2)

    def _working(self, rows: Training, centre: Reals, deviation: Reals) -> Working:
        """Near this baseline and effect, give or take one draw's ``deviation``."""
        working = Working(rows, self.link)
        for (baseline, effect), pace in ((centre + deviation, 1.0), (centre - deviation, 0.5)):
            working.follow(self.form, baseline, effect, pace)
        working.learn_variance()
        return working

    def _draw_form(self, rows: Training, working: Working, root: Reals) -> int:
        active, chances = self._columns(rows, self.active), {}
        for form in np.flatnonzero(self.forms).tolist():
            (_, tangent), slopes = working.linearise(form, root)
            sums = active.inner_products(slopes, tangent)
            chances[form] = self.noisy_log_chance(form, *sums, tangent)
        return int(max(chances, key=chances.__getitem__))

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
