"""Amounts that are often zero or have a long tail: the size of a sale, and refunds."""

from dataclasses import replace

import numpy as np

from causaldecide.core.arrays import Floats, effective_size, group_sums
from causaldecide.data.pooling import FEWEST_ROWS
from causaldecide.learners.anchor import prior
from causaldecide.learners.anchor.link import LINKED, ONLY_LINKED, Link, bounds
from causaldecide.learners.anchor.noise import relative_variance
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.sampler import Sampler
from causaldecide.learners.anchor.training import Training, of_arm

# Fewer sizes cannot show their own noise.
_FEWEST_SIZES = 10
# A bias of this many standard errors takes a 95% interval's coverage to 94.9%.
_NEGLIGIBLE = 0.1


def fit_size(sampler: Sampler, rows: Training, seed: int) -> tuple[Regression, Floats] | None:
    """A log-linear regression, and the factors (arm, draw) that turn it into the mean size.

    None for an outcome that one regression serves better, such as a small count or a measurement.
    """
    sizes, spend = rows.y[rows.y > 0], rows.family.spend
    if not rows.family.two_part or len(sizes) < _FEWEST_SIZES or np.ptp(sizes) == 0:
        return None
    # An arm may change who buys, so among buyers it is not confounding that sets the arms apart.
    buyers = replace(rows, adjusted=None if spend else rows.adjusted)
    buyers = buyers.take(np.flatnonzero(rows.y > 0))
    lognormal = _fit_logarithm(sampler, buyers, seed)
    if lognormal is None and spend:
        size = sampler.regress(buyers, "log", seed, ONLY_LINKED)
        return size, np.ones((rows.n_arms, len(size.forms)))
    return lognormal


def fit_refunds(sampler: Sampler, rows: Training, seed: int) -> tuple[Regression | None, float]:
    """The mean refund, which an arm may change too, as a chance times a size.

    In units of their size-biased mean, rare refunds have the variance of a chance, so they can be
    regressed as one. There is no regression if they are few, or hardly move the mean.
    """
    refunds, standard_error = np.maximum(-rows.y, 0), rows.y.std() / np.sqrt(len(rows))
    if np.count_nonzero(refunds) < FEWEST_ROWS or refunds.mean() <= _NEGLIGIBLE * standard_error:
        return None, 0.0
    size = float(np.average(refunds, weights=rows.weights * refunds))
    return sampler.regress(replace(rows, y=refunds / size, adjusted=None), "logit", seed), size


def _fit_logarithm(
    sampler: Sampler, buyers: Training, seed: int
) -> tuple[Regression, Floats] | None:
    """This is far steadier under a long tail, but needs noise that is alike in all rows."""
    logged = replace(buyers, y=np.log(buyers.y))
    size = sampler.regress(logged, "identity", seed)
    fitted = of_arm(size.means(buyers.x.located), buyers.arm)
    residual = logged.y - fitted - np.average(logged.y - fitted, weights=buyers.weights)
    if np.ptp(relative_variance(logged, fitted, residual, positive=False)) > 0:
        return None
    centre = float(np.exp(size.link.centre))
    link = Link("log", centre, centre * size.link.slope, *bounds(buyers.y, centre))
    smearing = _smearing(residual, buyers, len(size.forms), np.random.default_rng(seed))
    return replace(size, link=link, forms=np.full_like(size.forms, LINKED)), smearing


def _smearing(residual: Floats, buyers: Training, count: int, rng: np.random.Generator) -> Floats:
    """Draws of Duan's (1983) factor for each arm, shrunk towards that of all arms."""
    pooled = np.average(np.exp(residual), weights=buyers.weights)
    # A row's pull on the logarithm of the factor, beyond its pull on the regression.
    pull = np.exp(residual) / pooled - 1 - residual
    noise = (
        np.average(pull**2, weights=buyers.weights)
        / effective_size(buyers.weights, buyers.row_people)
        + 1e-12
    )
    shares = buyers.shares[:, None]
    variance = 1 / (shares / noise + prior.SMEARING_SD**-2)
    sums = group_sums(buyers.arm, buyers.weights * pull, buyers.n_arms) / buyers.weights.sum()
    by_arm = rng.normal(variance * sums[:, None] / noise, np.sqrt(variance), (len(shares), count))
    return pooled * np.exp(by_arm - shares.T @ by_arm + rng.normal(0, np.sqrt(noise), count))
