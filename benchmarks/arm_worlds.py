"""Worlds with several arms, and worlds whose outcome is an amount.

`OFFERS` have three offers, a control and a binary outcome. `AMOUNTS` have counts, measurements and
spend. No default may be tuned on `HELD_OUT`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

from causaldecide.core.arrays import Floats

Noise = Callable[[np.random.Generator, Floats, Floats], Floats]


def _bernoulli(rng: np.random.Generator, mean: Floats, x: Floats) -> Floats:
    return 1.0 * (rng.random(len(mean)) < mean)


@dataclass(frozen=True)
class ArmWorld:
    """``means`` and ``propensity`` map covariates (column, row) to arrays (arm, row).

    ``costs`` are those of the treated arms, in units of the outcome.
    """

    means: Callable[[Floats], Floats]
    costs: tuple[float, ...]
    noise: Noise = _bernoulli
    propensity: Callable[[Floats], Floats] | None = None
    covariates: Callable[[Floats], Floats] = lambda normal: normal


@dataclass(frozen=True)
class Sample:
    """``data`` has the covariates, ``arm`` (0 is the control) and ``y``."""

    data: pd.DataFrame
    covariates: list[str]
    means: Floats
    costs: Floats

    def score(self, effect: Floats, se: Floats | None = None) -> dict[str, float]:
        """Judge effects with axes (treated arm, row), when each row gets its best-looking arm.

        ``lost`` is a share of the oracle's profit. ``lost of targeting`` is a share of what the
        oracle gains over giving every row the best single arm.
        """
        truth = self.means[1:] - self.means[0]
        profit, believed = (
            np.pad(own - self.costs[:, None], ((1, 0), (0, 0))) for own in (truth, effect)
        )
        oracle, error = profit.max(axis=0).mean(), effect - truth
        regret = oracle - np.take_along_axis(profit, believed.argmax(axis=0)[None], 0).mean()
        found = {
            "lost": regret / oracle,
            "lost of targeting": regret / (oracle - profit.mean(axis=1).max()),
            "RMSE": np.sqrt(np.mean(error**2)),
        }
        if se is not None:
            found |= {"coverage": np.mean(np.abs(error) <= 1.96 * se), "width": 3.92 * se.mean()}
        return found


def simulate(world: ArmWorld, rows: int, seed: int, columns: int = 12) -> Sample:
    rng = np.random.default_rng([seed, rows])
    x = world.covariates(rng.standard_normal((columns, rows)))
    means = world.means(x)
    chances = world.propensity(x) if world.propensity else np.full(means.shape, 1 / len(means))
    arm = (rng.random(rows) > chances.cumsum(axis=0)[:-1]).sum(axis=0)
    names = [f"x{j}" for j in range(columns)]
    y = world.noise(rng, means[arm, np.arange(rows)], x)
    data = pd.DataFrame(x.T, columns=names).assign(arm=arm, y=y)
    return Sample(data, names, means, np.array(world.costs))


def _added(base: Floats, *lifts: Floats | float) -> Floats:
    return np.array([base, *(base + lift for lift in lifts)])


def _own_lines(x: Floats) -> Floats:
    base = -0.8 + 0.6 * x[0] - 0.4 * x[1] + 0.3 * x[2]
    return expit(_added(base, 0.2 + 0.4 * x[1], 0.3 + 0.4 * x[3], 0.25 - 0.3 * x[0] + 0.25 * x[4]))


def _doses(x: Floats) -> Floats:
    """Three sizes of one discount."""
    base, response = -1 + 0.5 * x[0] + 0.4 * np.abs(x[2]), 0.5 + 0.6 * np.tanh(x[1]) + 0.3 * x[3]
    return expit(_added(base, 0.5 * response, 0.85 * response, 1.1 * response))


def _segments(x: Floats) -> Floats:
    base = 0.2 + 0.15 * (x[0] > 0) + 0.1 * (x[2] > 0.5)
    first, second = 0.16 * (x[1] > 0.4), 0.2 * (x[1] < 0) * (x[3] > -0.3)
    return _added(base, first, second - 0.02, 0.03 + 0.12 * (x[4] < -0.6))


def _one_useful(x: Floats) -> Floats:
    base = -0.6 + 0.5 * x[0] * x[2] + 0.5 * x[3]
    return expit(_added(base, 0, 0.2 + 0.7 * np.sin(1.3 * x[1]) + 0.2 * x[0], 0.05))


def _steered(x: Floats) -> Floats:
    base = -0.5 + 0.8 * x[0] + 0.5 * np.tanh(2 * x[2])
    shared = 0.25 + 0.35 * x[1]
    return expit(_added(base, shared, shared + 0.4 * x[3].clip(0) - 0.1, shared - 0.35 * x[0]))


def _steering(x: Floats) -> Floats:
    return 0.04 + 0.84 * softmax([0 * x[0], 0.8 * x[0], 0.6 * x[2] - 0.4 * x[0], 0.5 * x[1]], 0)


def _customers(normal: Floats) -> Floats:
    x = normal.copy()
    x[0] = np.round(80 * np.exp(normal[0]))
    x[1], x[2] = normal[1] > 0, normal[2] - 0.7 * normal[1] > 0
    x[3] = np.ceil(12 * ndtr(normal[3]))
    return x


def _catalogues(x: Floats) -> Floats:
    base = -2.1 + 0.3 * np.log1p(x[0] / 40) - 0.07 * x[3]
    return expit(_added(base, 0.1 + 0.7 * x[1], 0.1 + 0.7 * x[2], 0.9 - 0.09 * x[3]))


def _ridges(x: Floats) -> Floats:
    base = -0.7 + 0.4 * (x[0] + x[1]).clip(0) - 0.3 * x[5]
    first, second = 0.45 * np.maximum(x[2], x[3]), 0.8 * expit(2 * (x[0] - x[4])) - 0.1
    return expit(_added(base, first, second, 0.25 + 0.3 * x[1] * x[2]))


def _many_small(x: Floats) -> Floats:
    slopes = np.cos(np.outer([1, 2, 3, 5], np.arange(1, 13))) @ x[:12]
    return expit(_added(-0.7 + 0.3 * slopes[0], *(0.25 + 0.1 * slopes[0] + 0.15 * slopes[1:])))


def _peaks(x: Floats) -> Floats:
    base = 0.12 + 0.35 * x[2] * x[3] + 0.1 * x[4]
    peaks = [0.22 * np.exp(-((x[0] - at) ** 2) / 0.05) * (0.4 + x[1]) for at in (0.15, 0.5, 0.85)]
    return _added(base, *peaks)


OFFERS = {
    "own lines": ArmWorld(_own_lines, (0.04, 0.06, 0.05)),
    "doses": ArmWorld(_doses, (0.03, 0.07, 0.11)),
    "segments": ArmWorld(_segments, (0.05, 0.05, 0.05)),
    "one useful": ArmWorld(_one_useful, (0.02, 0.04, 0.03)),
    "steered": ArmWorld(_steered, (0.04, 0.05, 0.05), propensity=_steering),
    "catalogues": ArmWorld(_catalogues, (0.04, 0.04, 0.04), covariates=_customers),
    "ridges": ArmWorld(_ridges, (0.06, 0.06, 0.05)),
    "many small": ArmWorld(_many_small, (0.05, 0.05, 0.05)),
    "peaks": ArmWorld(_peaks, (0.08, 0.08, 0.08), covariates=ndtr),
}


def _measurement(x: Floats) -> Floats:
    base = 2 * np.sin(x[0]) + x[1] * x[2] + np.abs(x[3])
    return _added(base, 0.3 + 0.5 * x[1] + 0.8 * (x[4] > 0.5))


def _uneven(rng: np.random.Generator, mean: Floats, x: Floats) -> Floats:
    return mean + 2 * np.exp(0.5 * x[5]) * rng.standard_t(5, len(mean))


def _visits(x: Floats) -> Floats:
    base = 0.2 + 0.5 * x[0] - 0.3 * (x[1] > 0) + 0.2 * x[2]
    return np.exp(_added(base, 0.1 + 0.2 * x[3], 0.3 * (x[1] > 0)))


def _overdispersed(rng: np.random.Generator, mean: Floats, x: Floats) -> Floats:
    return 1.0 * rng.poisson(mean * rng.gamma(2, 1 / 2, len(mean)))


def _basket(x: Floats) -> Floats:
    return 60 * np.exp(0.3 * x[2])


def _spend(log_odds: float) -> Callable[[Floats], Floats]:
    def means(x: Floats) -> Floats:
        chance = expit(_added(log_odds + 0.6 * x[0], 0.3 + 0.5 * x[1], 0.7 * (x[3] > 0)))
        return chance * _basket(x)

    return means


def _baskets(rng: np.random.Generator, mean: Floats, x: Floats) -> Floats:
    size = _basket(x)
    return _bernoulli(rng, mean / size, x) * size * rng.lognormal(-0.5, 1, len(mean))


def _revenue(x: Floats) -> Floats:
    base = 100 * np.exp(0.4 * x[0] + 0.2 * np.abs(x[1]))
    return _added(base, base * 0.2 * expit(2 * x[2]) + 15 * (x[3] > 0.3))


def _skewed(rng: np.random.Generator, mean: Floats, x: Floats) -> Floats:
    return mean * rng.lognormal(-0.32, 0.8, len(mean))


def _balance(x: Floats) -> Floats:
    base = 3 * x[0] - (x[1] + x[2]).clip(0) ** 2
    return _added(base, 1.5 * np.tanh(x[0] + x[3]), 1 - np.abs(x[4]))


AMOUNTS = {
    "uneven noise": ArmWorld(_measurement, (0.5,), _uneven),
    "visits": ArmWorld(_visits, (0.15, 0.2), _overdispersed),
    "10% buyers": ArmWorld(_spend(-2.6), (2.5, 2.5), _baskets),
    "1% buyers": ArmWorld(_spend(-5.1), (0.25, 0.25), _baskets),
    "revenue": ArmWorld(_revenue, (18,), _skewed),
    "balance": ArmWorld(_balance, (0.3, 0.2), lambda rng, mean, x: rng.normal(mean, 4)),
}
HELD_OUT = ["ridges", "many small", "peaks", "revenue", "balance"]
