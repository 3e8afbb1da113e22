"""The anchor's sampler and its Shapley values, against brute force."""

from collections import Counter
from itertools import permutations, product
from math import prod

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from causaldecide.data.family import Family
from causaldecide.learners.anchor import columns, moves, prior
from causaldecide.learners.anchor.chain import Chain
from causaldecide.learners.anchor.fitting import fit_anchor
from causaldecide.learners.anchor.link import Link
from causaldecide.learners.anchor.sampler import LIGHT
from causaldecide.learners.anchor.state import NONE
from causaldecide.learners.anchor.training import Binned, Training


def training(x, y, arm):
    binned = Binned.of(x, np.ones(x.shape[1], int))
    return Training(binned, y, arm, arm.max() + 1, Family.of(y), np.ones(len(y)))


def small_chain(rows=40):
    """Two flags, so that every term can be listed."""
    rng = np.random.default_rng(3)
    x, arm = 1.0 * (rng.random((rows, 2)) < 0.5), np.arange(rows) % 2
    y = 1.8 * arm * x[:, 0] * x[:, 1] + rng.normal(size=rows)
    link = Link.of("identity", y, np.ones(rows))
    chain = Chain(training(x, y, arm).take(np.arange(rows)), link, link.form_priors, seed=1)
    chain.terms.part_variance[:] = 0.3, 0.8
    chain._relinearise(choose_form=False)
    chain.solve()
    return chain


def sweeps(chain, slots, count):
    given = chain.dictionary, chain.prior, chain.counts, chain.design, chain.terms
    for _ in range(count):
        moves.sweep(*given, chain.fixed, chain.fixed + slots, chain.rng)
        yield chain.terms


def chance_of(factors, dictionary, settings):
    """Of drawing these factors in turn from the urns."""
    chance = settings.degree[len(factors)]
    for k, f in enumerate(factors):
        same = sum(dictionary.covariate[g] == dictionary.covariate[f] for g in factors[:k])
        chance *= (same + settings.new_covariate / 2) / (k + settings.new_covariate)
        balls = factors[:k].count(f) + settings.new_factor * dictionary.prior[f]
        chance *= balls / (same + settings.new_factor)
    return chance


def test_one_slot_is_visited_as_often_as_its_exact_posterior_says():
    chain = small_chain()
    dictionary, design, settings, slot = chain.dictionary, chain.design, chain.prior, chain.fixed
    fixed = chain.terms.columns[:slot].astype(float)
    noise = np.eye(fixed.shape[1]) + fixed.T * chain.fixed_variance @ fixed
    exact = Counter({None: multivariate_normal(cov=noise).pdf(design.response)})
    for degree, pattern in product((1, 2, 3), range(len(settings.patterns))):
        for factors in product(range(len(dictionary.prior)), repeat=degree):
            term = prod(
                dictionary.table(f)[design.located[dictionary.covariate[f]]] for f in factors
            )
            column = (term - term.mean()) / np.sqrt(term.var() + columns.VARIANCE_FLOOR)
            column, part = column * design.multiplier[pattern], min(pattern, 1)
            added = chain.terms.part_variance[part] * np.outer(column, column)
            odds = settings.decay * settings.shape[part] * settings.patterns[pattern]
            likelihood = multivariate_normal(cov=noise + added).pdf(design.response)
            used = frozenset(dictionary.covariate[list(factors)])
            exact[pattern, degree, used] += (
                odds * chance_of(factors, dictionary, settings) * likelihood
            )

    seen = Counter()
    for terms in sweeps(chain, slots=1, count=20_000):
        factors = terms.factors[slot][terms.factors[slot] != NONE]
        kind = terms.pattern[slot], len(factors), frozenset(dictionary.covariate[factors])
        seen[kind if terms.active[slot] else None] += 1
    distance = sum(abs(seen[k] / seen.total() - exact[k] / exact.total()) for k in exact) / 2
    assert max(exact.values()) < 0.5 * exact.total()
    assert distance < 0.03


def test_without_information_the_terms_follow_their_prior():
    chain = small_chain()
    chain.prior = chain.prior._replace(decay=0.5)
    chain.design.multiplier[:] = 0
    counts, degrees = [], Counter()
    for terms in sweeps(chain, slots=24, count=3000):
        free = np.flatnonzero(terms.active)[chain.fixed :]
        counts.append(np.bincount(terms.parts(free), minlength=2))
        degrees.update((terms.factors[free] != NONE).sum(axis=1).tolist())
    assert np.mean(counts, axis=0) == pytest.approx(chain.prior.shape, rel=0.12)
    shares = [degrees[k] / degrees.total() for k in range(4)]
    assert shares == pytest.approx(chain.prior.degree, abs=0.02)


def test_rank_one_updates_keep_the_exact_posterior():
    chain = small_chain(400)
    chain.warm_up(6, 1)
    chain.solve()
    *_, terms = sweeps(chain, chain.slots - chain.fixed, 20)
    on = 0.3**2
    columns.switch_lines(
        terms,
        chain.slots,
        2,
        chain.fixed_variance,
        prior.SPIKE_SD**2,
        on,
        (1.0, 1.0),
        np.full(2, -1e9),
    )
    active = np.flatnonzero(terms.active)
    x, free = terms.columns[active].astype(float), active[chain.fixed :]
    variances = np.append(
        chain.fixed_variance, terms.part_variance[terms.parts(free)] * terms.spread[free]
    )
    covariance = np.linalg.inv(x @ x.T + np.diag(1 / variances))
    assert len(free) > 2
    assert terms.mean[active] == pytest.approx(covariance @ x @ chain.design.response, abs=2e-3)
    assert terms.covariance[np.ix_(active, active)] == pytest.approx(covariance, abs=2e-3)


@pytest.mark.parametrize(
    ("outcome", "error"), [("binary", 0.06), ("measurement", 0.02), ("spend", 0.15)]
)
def test_contributions_add_up_and_are_near_enumerated_shapley_values(outcome, error):
    rng, n = np.random.default_rng(1), 4000
    grid = np.array(list(product(range(4), repeat=3)), dtype=float)
    x, arm = np.tile(grid, (n // len(grid) + 1, 1))[:n], rng.integers(3, size=n)
    index = 0.4 * x[:, 0] - 1.5 + (arm > 0) * (x[:, 1] > 1) * (0.5 * x[:, 2] - 0.2 * arm)
    bought = 1.0 * (rng.logistic(size=n) < index - (outcome == "spend"))
    y = {
        "binary": bought,
        "measurement": index + rng.normal(size=n),
        "spend": bought * rng.lognormal(3 + 0.2 * x[:, 2], 0.5),
    }[outcome]
    model = fit_anchor(training(x, y, arm), 1, LIGHT)
    base, parts = model.contributions(grid)
    means = model.predict(grid).matrix
    assert base[:, None] + parts.sum(axis=1) == pytest.approx(means, abs=1e-10)

    cube, exact = means.reshape(3, 4, 4, 4), np.zeros((3, 3, 4, 4, 4))
    for order in permutations(range(3)):
        known = cube
        for j in order:
            unknown = known.mean(axis=j + 1, keepdims=True)
            exact[:, j] += (known - unknown) / 6
            known = unknown
    assert np.std(parts - exact.reshape(parts.shape)) < error * exact.std()
