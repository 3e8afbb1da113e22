"""Simulated worlds with several arms, or with an amount as the outcome."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from causaldecide.core.arrays import Floats

type Surface = Callable[[Floats], list[Floats]]
type Draw = Callable[[Floats, np.random.Generator], Floats]

BASKET = 120.0


def _flip(mean: Floats, rng: np.random.Generator) -> Floats:
    return (rng.random(len(mean)) < mean).astype(np.int8)


def _measure(mean: Floats, rng: np.random.Generator) -> Floats:
    return rng.normal(mean, 10)


def _count(mean: Floats, rng: np.random.Generator) -> Floats:
    return rng.negative_binomial(3, 3 / (3 + mean)).astype(float)


def _buy(mean: Floats, rng: np.random.Generator) -> Floats:
    """Few buy, and their baskets are lognormal with a mean of `BASKET`."""
    return _flip(mean / BASKET, rng) * BASKET * rng.lognormal(-0.5, 1, len(mean))


@dataclass(frozen=True)
class ArmWorld:
    """``surface`` maps covariates, one per row of its argument, to each arm's mean outcome.

    The control comes first. ``contacts`` has each treated arm's label and cost, and a unit of
    outcome is worth ``value``. Arms are equally likely, unless ``assignment`` gives their log odds.
    """

    surface: Surface
    value: float
    contacts: Mapping[str, float]
    draw: Draw = _flip
    assignment: Surface | None = None

    @property
    def binary(self) -> bool:
        return self.draw is _flip

    def propensities(self, x: Floats) -> Floats:
        """With axes (arm, row)."""
        if self.assignment is None:
            return np.full((len(self.contacts) + 1, x.shape[1]), 1 / (len(self.contacts) + 1))
        return 0.2 / (len(self.contacts) + 1) + 0.8 * softmax(self.assignment(x), axis=0)


def _offers(x: Floats) -> list[Floats]:
    base, shared = -1.0 + 0.6 * x[0] - 0.3 * x[2], 0.2 * x[1]
    lifts = [0.15 + 0.4 * x[3], 0.1 + 0.7 * (x[4] > 0.3), 0.6 - 0.4 * x[3]]
    return [expit(base), *(expit(base + shared + lift) for lift in lifts)]


def _equal_offers(x: Floats) -> list[Floats]:
    control = 0.1 + 0.5 * expit(-0.5 + 0.8 * x[0])
    return [control, *[control + 0.05] * 3]


def _chosen(x: Floats) -> list[Floats]:
    return [0 * x[0], 0.8 * x[0], -0.6 * x[2], 0.5 * x[0] + 0.5 * x[3]]


def _spend(x: Floats) -> list[Floats]:
    base = -5.1 + 0.6 * x[0]
    return [BASKET * expit(base), BASKET * expit(base + 0.4 + 0.5 * x[1])]


def _offers_spend(x: Floats) -> list[Floats]:
    return [*_spend(x), BASKET * expit(-4.7 + 0.6 * x[0] - 0.5 * x[1])]


def _measurement(x: Floats) -> list[Floats]:
    control = 8 * x[0] + 5 * np.sin(2 * x[2])
    return [control, control + 2 + 3 * x[1] + 4 * (x[3] > 0.5)]


def _counts(x: Floats) -> list[Floats]:
    base = 0.3 + 0.4 * x[0]
    return [np.exp(base), np.exp(base + 0.15 + 0.25 * np.tanh(1.5 * x[1]))]


_CONTACTS = {"text": 2.0, "letter": 4.0, "call": 9.0}

ARM_WORLDS: dict[str, ArmWorld] = {
    "offers": ArmWorld(_offers, 100, _CONTACTS),
    "equal_offers": ArmWorld(_equal_offers, 100, dict.fromkeys(_CONTACTS, 3.0)),
    "chosen_offers": ArmWorld(_offers, 100, _CONTACTS, assignment=_chosen),
    "spend": ArmWorld(_spend, 0.4, {"email": 0.15}, _buy),
    "offers_spend": ArmWorld(_offers_spend, 0.4, {"email": 0.15, "letter": 0.2}, _buy),
    "measurement": ArmWorld(_measurement, 1, {"drug": 3.0}, _measure),
    "counts": ArmWorld(_counts, 10, {"coupon": 2.5}, _count),
}
