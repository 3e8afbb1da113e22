"""Worlds for the benchmarks, beyond those of ``causaldecide.datasets``.

`PUBLISHED` puts published designs on a binary outcome. No default may be tuned on `HELD_OUT`.
`random_world` draws as many worlds as tuning needs. Its shapes are close to the anchor's own, so
these worlds are no outside test of it.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, ndtr

from causaldecide.core.arrays import Floats
from causaldecide.datasets import World

Probabilities = tuple[Floats, Floats, Floats | float]


def _contact(cost: float, incentive: float = 0) -> dict[str, float]:
    return {"b11": 100, "b10": 100, "c11": cost + incentive, "c01": cost}


def _friedman(x: Floats) -> Probabilities:
    """Nie and Wager (2021), set-up A."""
    bend = np.sin(np.pi * x[0] * x[1])
    base = bend + 2 * (x[2] - 0.5) ** 2 + x[3] + 0.5 * x[4] - 2.2
    return expit(base + (x[0] + x[1]) / 2), expit(base), bend.clip(0.1, 0.9)


def _softplus(x: Floats) -> Probabilities:
    """Nie and Wager (2021), set-up B."""
    base = (np.maximum(x[0] + x[1], x[2]).clip(0) + (x[3] + x[4]).clip(0)) / 2 - 1.7
    return expit(base + 0.35 * (x[0] + np.logaddexp(0, x[1]))), expit(base), 0.5


def _hinges(x: Floats) -> Probabilities:
    """Nie and Wager (2021), set-up D."""
    first, second = (x[0] + x[1] + x[2]).clip(0), (x[3] + x[4]).clip(0)
    base = (first + second) / 2 - 1.4
    propensity = 1 / (1 + np.exp(-x[0]) + np.exp(-x[1]))
    return expit(base + 0.2 + 0.35 * (first - second)), expit(base), propensity.clip(0.05, 0.95)


def _corner(x: Floats) -> Probabilities:
    """Wager and Athey (2018), equation 28."""
    rise = 1 + expit(20 * (x[:2] - 1 / 3))
    p10 = np.full(x.shape[1], 0.3)
    return p10 + 0.07 * (rise[0] * rise[1] - 2), p10, 0.5


def _three_flags(normal: Floats) -> Floats:
    return np.where((np.arange(len(normal)) % 2 == 1)[:, None], normal > 0, normal)


def _cells(x: Floats) -> Probabilities:
    """After Powers and others (2018): the effect has a level for each cell of three splits."""
    base = -0.9 + 0.4 * (x[0] + x[2] + x[4] + x[1] - x[3])
    level = np.array([-3, 0, 1, -2, 4, -1, 2, 6])[(4 * x[1] + 2 * x[3] + (x[0] > 0)).astype(int)]
    return expit(base + 0.13 * level), expit(base), 0.5


def _targeted(x: Floats) -> Probabilities:
    """After Hahn, Murray and Carvalho (2020): treatment follows the expected outcome."""
    prognosis = 0.9 * np.abs(x[2] - 1) - 1 + 0.5 * (2 * x[3] - 1)
    propensity = 0.1 + 0.8 * ndtr(prognosis - 0.5 * x[0])
    return expit(prognosis - 0.5 + 0.3 + 0.6 * x[4] * x[1]), expit(prognosis - 0.5), propensity


PUBLISHED: dict[str, World] = {
    "friedman": World(_friedman, _contact(10), ndtr),
    "softplus": World(_softplus, _contact(3, 8)),
    "hinges": World(_hinges, _contact(5)),
    "corner": World(_corner, _contact(5), ndtr),
    "cells": World(_cells, _contact(3), _three_flags),
    "targeted": World(_targeted, _contact(4, 5), _three_flags),
}
HELD_OUT = [name for name in PUBLISHED if name != "cells"]


def _on_a_slope(effect: Callable[[Floats], Floats], cost: float) -> World:
    def surface(x: Floats) -> Probabilities:
        p10 = expit(-0.7 + 0.5 * x[5])
        return (p10 + effect(x)).clip(0.01, 0.99), p10, 0.5

    return World(surface, _contact(cost))


def _branches(x: Floats) -> Floats:
    right = np.where(x[1] > 0.3, 0.4 * (x[2] > 0) - 0.1, (x[3] > -0.3) * (0.35 * (x[4] > 0) - 0.1))
    left = np.where(x[4] > 0.5, -0.15, np.where(x[1] > 0, 0.3 * (x[3] > 0), -0.05))
    return np.where(x[0] > 0, right, left)


# Effects that need four or more covariates at once. The first three shaped the forests' defaults.
DEEP: dict[str, World] = {
    "five conditions": _on_a_slope(lambda x: 0.45 * (x[:5] > -0.5).all(axis=0) - 0.05, 10),
    "branches": _on_a_slope(_branches, 10),
    "ball": _on_a_slope(lambda x: 0.3 * ((x[:4] ** 2).sum(axis=0) < 3) - 0.1, 5),
    "majority": _on_a_slope(lambda x: 0.25 * ((x[:5] > 0.2).sum(axis=0) >= 3), 12),
    "weakest link": _on_a_slope(lambda x: 0.35 * expit(4 * x[:4].min(axis=0) + 3), 12),
    "either rule": _on_a_slope(
        lambda x: 0.3 * ((x[:3] > -0.2).all(axis=0) | (x[2:5] < 0.1).all(axis=0)), 15
    ),
}
HELD_OUT += ["majority", "weakest link", "either rule"]

ONE_STEP = World(lambda x: (0.3 + 0.25 * (x[1] > 0), np.full(x.shape[1], 0.3), 0.5), _contact(12))

# Each takes shuffled covariates and three random shifts.
_SHAPES: list[Callable[[Floats, Floats], Floats]] = [
    lambda x, c: x[0],
    lambda x, c: x[0] + (0.6 + c[0] / 2) * x[1],
    lambda x, c: x[:8].sum(axis=0),
    lambda x, c: 1.0 * (x[0] > c[0]),
    lambda x, c: 1.0 * (x[0] > c[0] - 0.2) * (x[1] > c[1] - 0.2),
    lambda x, c: 1.0 * (x[:3] > c[:, None] / 2 - 0.4).all(axis=0),
    lambda x, c: (x[0] + c[0]) * (x[1] + c[1]),
    lambda x, c: x[0] * (x[1] > c[0]),
    lambda x, c: np.abs(x[0] - c[0]),
    lambda x, c: np.tanh(2 * (x[0] - c[0])),
    lambda x, c: np.sin((1.5 + c[0]) * x[0] + 3 * c[1]),
    lambda x, c: np.sin((1 + c[0] / 2) * (x[0] + 0.7 * x[1]) + 3 * c[1]),
    lambda x, c: np.exp(-((x[0] - c[0]) ** 2 + (x[1] - c[1]) ** 2) / (1.4 + c[2])),
    lambda x, c: np.maximum(x[0] + x[1], c[0]),
    lambda x, c: np.maximum(x[0], x[1]),
]


def random_world(seed: int) -> World:
    """Sums of a few random shapes in twelve covariates, with a cost that splits the rows."""
    rng = np.random.default_rng([seed, 2027])
    correlation, flags = rng.choice([0, 0, 0.3]), rng.random(12) < rng.choice([0, 0, 0.3])

    def covariates(normal: Floats) -> Floats:
        x = np.sqrt(1 - correlation) * normal + np.sqrt(correlation / 12) * normal.sum(axis=0)
        return np.where(flags[:, None], np.sign(x), x)

    sample = covariates(rng.standard_normal((12, 5000)))

    def standard_sum(shapes: list[Callable[[Floats, Floats], Floats]]) -> Callable[..., Floats]:
        def term(shape: Callable[[Floats, Floats], Floats]) -> Callable[[Floats], Floats]:
            order = np.r_[rng.permutation(6), 6:12]
            shift, size = rng.uniform(-0.7, 0.7, 3), rng.choice([-1, 1]) * rng.uniform(0.5, 1)
            seen = shape(sample[order], shift)
            return lambda x: size * (shape(x[order], shift) - seen.mean()) / max(seen.std(), 0.1)

        terms = [term(shape) for shape in shapes]
        spread = max(np.std(sum(one(sample) for one in terms)), 0.1)
        return lambda x: sum(one(x) for one in terms) / spread

    def some(count: int) -> list[Callable[[Floats, Floats], Floats]]:
        return [_SHAPES[k] for k in rng.integers(len(_SHAPES), size=count)]

    base, lift = standard_sum([_SHAPES[1], *some(2)]), standard_sum(some(rng.choice([1, 1, 2, 3])))
    rate, share = rng.choice([0.06, 0.15, 0.3, 0.3, 0.5, 0.8]), rng.choice([0.5, 0.5, 0.3, 0.75])
    selection, additive = rng.choice([0, 0, 0, 0.8]), rng.random() < 0.5
    spread, noise = rng.uniform(0.4, 0.9), np.sqrt(rate * (1 - rate))
    size = rng.uniform(0.13, 0.26) * noise

    def surface(x: Floats) -> Probabilities:
        index, effect = base(x), size * (0.6 + lift(x))
        p10 = expit(logit(rate) + spread * index)
        p11 = p10 + effect if additive else expit(logit(p10) + effect / noise**2)
        return p11.clip(0.005, 0.995), p10, expit(logit(share) + selection * index).clip(0.07, 0.93)

    p11, p10, _ = surface(sample)
    cost = np.mean(p11 - p10) + rng.uniform(-0.3, 0.3) * np.std(p11 - p10)
    return World(surface, _contact(max(100 * float(cost), 0.1)), covariates)
