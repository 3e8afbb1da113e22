"""The anchor in a large study: its sums, its moves among a pool, and what it learns."""

from itertools import combinations

import numpy as np
import pytest

import causaldecide as cd
from causaldecide.learners.anchor import misfit, prior, selection, urns
from causaldecide.learners.anchor.candidates import padded
from causaldecide.learners.anchor.posterior import Posterior
from causaldecide.learners.anchor.state import Draw, Terms
from causaldecide.learners.anchor.sums import Columns
from causaldecide.learners.anchor.training import Training


def training(world, n, **options):
    study = cd.datasets.simulate(world, n, n_covariates=5).study(propensity="randomized", **options)
    chances = np.broadcast_to(study.known_propensities, (study.n_arms, n))
    return Training.of(study, chances).take(np.arange(n))


def test_sums_equal_those_of_whole_columns(rng):
    rows = training("offers", 20_000)
    dictionary, located = rows.x.dictionary, rows.x.located
    products = [tuple(rng.integers(len(dictionary.prior), size=k % 4)) for k in range(12)]
    centre, part = rng.normal(size=12), rng.integers(2, size=12)
    weight = rng.normal(size=(12, rows.n_arms)) * (rng.random((12, rows.n_arms)) < 0.7)
    slopes, response = np.split(rng.normal(size=(3, len(rows))).astype(np.float32), [2])
    whole = np.ones((12, len(rows)))
    for column, factors in zip(whole, products, strict=True):
        for f in factors:
            column *= dictionary.table(f)[located[dictionary.covariate[f]]]
    whole = (whole - centre[:, None]) * weight[:, rows.arm] * slopes[part]

    columns = Columns(rows, padded(products), centre, weight, part)
    gram, score = columns.inner_products(slopes, response[0])
    np.testing.assert_allclose(gram, whole @ whole.T, rtol=1e-4, atol=0.05)
    np.testing.assert_allclose(score, whole @ response[0], rtol=1e-4, atol=0.05)

    everywhere = Columns(rows, padded(products), centre, 0 * weight + 1, part)
    whole = np.array(everywhere.combine(np.eye(12)) * slopes[part], float)
    by_bin = everywhere.by_bin(slopes, response[0], np.array([3, 1]))
    inside = (rows.arm == 2) & (located[1] == 20)
    expected = [whole[:, inside] @ response[0, inside], (whole[:, inside] ** 2).sum(axis=1)]
    np.testing.assert_allclose(by_bin[2, 1, 20], expected, rtol=1e-4, atol=1e-3)


def test_moves_within_a_pool_have_the_enumerated_posterior(rng):
    """The urns are made so large that each term has prior odds of its own."""
    posterior = Posterior(training("step", 500), (1.0, 0.0, 0.0), 0)
    chosen = posterior.prior._replace(
        shape=(1e9, 1e9), decay=1e-9, new_covariate=1e9, new_factor=1e9
    )
    x = rng.normal(size=(5, 60)) + rng.normal(size=60)
    y, variances = 0.35 * x[1] + 0.3 * x[3] + rng.normal(size=60), np.full(5, 0.3)
    terms, stands_for = Terms.empty(5, 0), np.array([1.0, 20, 40, 10, 30])
    terms.gram[:], terms.score[:], terms.active[0] = x @ x.T, x @ y, True
    terms.factors[1:, 0] = posterior.dictionary.first[:4]
    given = posterior.dictionary, chosen, posterior.counts
    by_covariate = urns.covariate_chances(*given[1:])
    odds = stands_for * [urns.term_chance(*given, by_covariate, f) for f in terms.factors]

    exact, total = np.zeros(5), 0.0
    for free in (list(free) for size in range(5) for free in combinations(range(1, 5), size)):
        covariance = np.eye(60) + 0.3 * x[[0, *free]].T @ x[[0, *free]]
        deviance = np.linalg.slogdet(covariance)[1] + y @ np.linalg.solve(covariance, y)
        total += (weight := np.exp(-deviance / 2) * odds[free].prod())
        exact[[0, *free]] += weight
    seen = np.zeros(5)
    for _ in range(6000):
        selection.select(*given, terms, 1, 6, variances, stands_for, rng)
        seen += terms.active
    assert np.ptp(exact[1:] / total) > 0.2
    np.testing.assert_allclose(seen / 6000, exact / total, atol=0.03)


@pytest.mark.parametrize(("in_baseline", "in_effect"), [(0, 0), (0.3, 0), (0, 0.3)])
def test_misfit_is_measured_where_it_lies(rng, in_baseline, in_effect):
    rows = training("smooth", 60_000)
    first, second = (np.where(bins > np.median(bins), 1, -1) for bins in rows.x.located[:2])
    missed = first * second * (in_baseline + in_effect * rows.arm)
    lines = padded([(f,) for f in rows.x.dictionary.first[[0, 1, 0, 1]]])
    draw = Draw(0, lines, np.repeat([prior.BASELINE, prior.TREATED], 2), np.zeros(4), np.ones(4))
    variances = misfit.variances(rows, [draw], np.ones(60_000), missed + rng.normal(size=60_000))
    np.testing.assert_allclose(variances / 2, [in_baseline**2, in_effect**2], atol=0.015)


def test_a_clusters_own_level_is_not_misfit(rng):
    rows = training("clustered", 60_000)
    rows.x.located[:] = rows.x.located[:, rows.clusters]
    residual = rng.normal(size=60_000)[rows.clusters] + rng.normal(size=60_000)
    draw = Draw(0, padded([(0,), (0,)]), np.arange(2), np.zeros(2), np.ones(2))
    assert misfit.variances(rows, [draw], np.ones(60_000), residual).max() == 0


def test_all_rows_are_used_to_find_what_a_sample_misses():
    """An effect of 0.05 in a sixth of the rows is two standard errors in 8,000 of them."""

    def surface(x):
        base = 0.3 + 0.1 * (x[2] > 0)
        return base + 0.05 * (x[0] > 0.3) * (x[1] > 0.2), base, 0.5

    sim = cd.datasets.simulate(cd.datasets.World(surface), 400_000, n_covariates=5)
    new, truth = sim.data.head(20_000), sim.truth["ite"].head(20_000)
    study = sim.study(propensity="randomized")
    estimates = cd.Anchor(random_state=1).fit(study).predict(new)
    assert np.sqrt(np.mean((estimates["ite"] - truth) ** 2)) < 0.45 * truth.std()
    assert truth.between(estimates["ite_low"], estimates["ite_high"]).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_events_so_rare_that_a_sample_has_none(seed):
    world = cd.datasets.World(lambda x: (np.full(x.shape[1], 3e-4), np.full(x.shape[1], 2e-4), 0.5))
    sim = cd.datasets.simulate(world, 100_000, n_covariates=5, random_state=seed)
    study = sim.study(propensity="randomized")
    estimates = cd.Anchor(effort="light", random_state=seed).fit(study).predict(sim.data)
    fitted = np.where(study.arm, estimates["p11"], estimates["p10"])
    assert fitted.mean() == pytest.approx(study.y.mean(), rel=0.3)


def test_a_small_group_with_most_of_the_events():
    """One step of Newton's method from the overall rate would give it a chance near 1."""
    world = cd.datasets.World(lambda x: (*[np.where(x[0] > 2.3, 0.1, 0.0005)] * 2, 0.5))
    sim = cd.datasets.simulate(world, 100_000, n_covariates=5)
    anchor = cd.Anchor(effort="light", random_state=0).fit(sim.study(propensity="randomized"))
    chances = anchor.predict(sim.data)["p11"].groupby(sim.data["x1"] > 2.3).mean()
    np.testing.assert_allclose(chances, [0.0005, 0.1], rtol=0.5)


def test_half_of_the_rows_never_have_the_outcome():
    world = cd.datasets.World(lambda x: (*[0.3 * (x[0] > 0)] * 2, 0.5))
    sim = cd.datasets.simulate(world, 100_000, n_covariates=5)
    anchor = cd.Anchor(effort="light", random_state=0).fit(sim.study(propensity="randomized"))
    chances = anchor.predict(sim.data)["p11"].groupby(sim.data["x1"] > 0).mean()
    np.testing.assert_allclose(chances, [0, 0.3], atol=0.008)
