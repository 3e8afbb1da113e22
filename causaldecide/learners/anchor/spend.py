"""Amounts that are often zero or have a long tail: the regression of their positive values."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from causaldecide.core.arrays import Floats, effective_size, group_sums
from causaldecide.learners.anchor import prior
from causaldecide.learners.anchor.link import LINKED, ONLY_LINKED, Link
from causaldecide.learners.anchor.noise import relative_variance
from causaldecide.learners.anchor.regression import Regression
from causaldecide.learners.anchor.training import Training, of_arm


def fit_size(
    regress: Callable[..., Regression], rows: Training, seed: int
) -> tuple[Regression, Floats] | None:
    """A log-linear regression, and the factors (arm, draw) that turn it into the mean size.

    None for an outcome that one regression serves better, such as a small count or a measurement.
    """
    sizes = rows.y[rows.y != 0]
    if len(sizes) < 10 or not 0 < sizes.min() < sizes.max():
        return None
    often_zero, long_tailed = len(sizes) <= 0.7 * len(rows), sizes.std() > 1.5 * sizes.mean()
    if not (often_zero or long_tailed) or (np.all(sizes % 1 == 0) and np.median(sizes) <= 5):
        return None
    buyers = rows.take(np.flatnonzero(rows.y))
    lognormal = _fit_logarithm(regress, buyers, seed)
    if lognormal is None and often_zero:
        size = regress(buyers, "log", seed, ONLY_LINKED)
        return size, np.ones((rows.n_arms, len(size.forms)))
    return lognormal


def _fit_logarithm(
    regress: Callable[..., Regression], buyers: Training, seed: int
) -> tuple[Regression, Floats] | None:
    """This is far steadier under a long tail, but needs noise that is alike in all rows."""
    logged = replace(buyers, y=np.log(buyers.y))
    size = regress(logged, "identity", seed)
    fitted = of_arm(size.means(buyers.x.located), buyers.arm)
    residual = logged.y - fitted - np.average(logged.y - fitted, weights=buyers.weights)
    if np.ptp(relative_variance(logged, fitted - fitted.max(), residual)) > 0:
        return None
    centre = float(np.exp(size.link.centre))
    link = Link("log", centre, centre * size.link.slope, float(buyers.y.max()))
    smearing = _smearing(residual, buyers, len(size.forms), np.random.default_rng(seed))
    return replace(size, link=link, forms=np.full_like(size.forms, LINKED)), smearing


def _smearing(residual: Floats, buyers: Training, count: int, rng: np.random.Generator) -> Floats:
    """Draws of Duan's (1983) factor for each arm, shrunk towards that of all arms."""
    pooled = np.average(np.exp(residual), weights=buyers.weights)
    # A row's pull on the logarithm of the factor, beyond its pull on the regression.
    pull = np.exp(residual) / pooled - 1 - residual
    noise = np.average(pull**2, weights=buyers.weights) / effective_size(buyers.weights) + 1e-12
    shares = buyers.shares[:, None]
    variance = 1 / (shares / noise + prior.SMEARING_SD**-2)
    sums = group_sums(buyers.arm, buyers.weights * pull, buyers.n_arms) / buyers.weights.sum()
    by_arm = rng.normal(variance * sums[:, None] / noise, np.sqrt(variance), (len(shares), count))
    return pooled * np.exp(by_arm - shares.T @ by_arm + rng.normal(0, np.sqrt(noise), count))
