"""The worlds in which verdicts are tested, and the true profit of any list in them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.worlds import random_world
from causaldecide.core.arrays import Floats
from causaldecide.datasets import WORLDS, World
from causaldecide.decision.costs import compile_payoff
from causaldecide.decision.estimates import Estimates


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
ARMS_AND_AMOUNTS = ["offers", "equal_offers", "spend", "offers_spend"]
NAMES = [*UNIFORM, *VARIED, "random", *ARMS_AND_AMOUNTS]


def world_of(name: str, seed: int) -> World | str:
    """``"random"`` is another world for every seed."""
    return random_world(seed) if name == "random" else UNIFORM.get(name, name)


def true_profits(sim: Any, estimates: pd.DataFrame) -> dict[str, Any]:
    """Of each action on the simulated rows. ``"treat_all"`` has one for each arm."""
    true, believed = (Estimates.read(own) for own in (sim.truth, estimates))
    payoff = compile_payoff(sim.costs, true.labels)
    gain, predicted = payoff.ecp(true.means), payoff.ecp(believed.means)
    chosen = gain[predicted.argmax(axis=0), np.arange(gain.shape[1])]
    return {
        "target": float(np.mean(chosen * (predicted.max(axis=0) > 0))),
        "treat_all": gain.mean(axis=1),
        "treat_none": 0.0,
        "oracle": float(np.maximum(gain.max(axis=0), 0).mean()),
    }
