"""The worlds in which verdicts are tested, and the true profit of any list in them."""

from functools import partial

import numpy as np
from scipy.special import expit

from benchmarks.worlds import random_world
from causaldecide.core.arrays import Floats
from causaldecide.datasets import WORLDS, World


def _same_for_all(effect: float, x: Floats) -> tuple[Floats, Floats, float]:
    p10 = 0.1 + 0.6 * expit(-0.7 + 0.9 * x[0] - 0.6 * x[1])
    return p10 + effect, p10, 0.5


def _uniform(effect: float, contact: float) -> World:
    costs = {"b11": 100, "b10": 100, "c11": contact, "c01": contact}
    return World(partial(_same_for_all, effect), costs)


UNIFORM: dict[str, World] = {
    "no effect": _uniform(0.0, 3),
    "harm": _uniform(-0.05, 1),
    "well above": _uniform(0.08, 2),
    "well below": _uniform(0.05, 11),
    "just above": _uniform(0.05, 4),
}
VARIED = WORLDS
NAMES = [*UNIFORM, *VARIED, "random"]


def world_of(name: str, seed: int) -> World:
    """``"random"`` is another world for every seed."""
    return random_world(seed) if name == "random" else (UNIFORM | VARIED)[name]


def true_profits(gain: Floats, listed: Floats) -> dict[str, float]:
    """From each row's true ``gain`` and whether the targeted list has it."""
    return {
        "target": float(np.mean(gain * listed)),
        "treat_all": float(gain.mean()),
        "treat_none": 0.0,
        "oracle": float(np.maximum(gain, 0).mean()),
    }
