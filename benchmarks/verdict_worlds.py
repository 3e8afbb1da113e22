"""The worlds in which verdicts are tested, each with two arms or with four.

Of every ten studies, four have one effect for all, in two the effect differs faintly, and in four
it differs enough to matter. Half of those that are not faint are drawn afresh for each study.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

import causaldecide as cd
from benchmarks.worlds import random_world
from causaldecide.core.arrays import Floats
from causaldecide.datasets.arm_worlds import ARM_WORLDS, ArmWorld
from causaldecide.datasets.simulate import Simulation
from causaldecide.datasets.worlds import WORLDS, World

UNIFORM, FAINT, VARIED = "one effect for all", "faint differences", "real differences"
_KINDS = [UNIFORM, VARIED, FAINT, UNIFORM, VARIED] * 2
# The effect's standard deviation between rows, as a share of the outcome's.
_SPREADS = {UNIFORM: (0.0, 0.0), FAINT: (0.02, 0.1), VARIED: (0.13, 0.26)}
_OFFERS = ["text", "letter", "call"]


def _shifted(effects: list[float], x: Floats) -> list[Floats]:
    control = 0.1 + 0.6 * expit(-0.7 + 0.9 * x[0] - 0.6 * x[1])
    return [control, *(control + effect for effect in effects)]


def _uniform(effects: list[float], contacts: list[float]) -> ArmWorld:
    return ArmWorld(partial(_shifted, effects), 100, dict(zip(_OFFERS, contacts, strict=False)))


_NAMED: dict[tuple[str, int], dict[str, World | ArmWorld]] = {
    (UNIFORM, 2): {
        "no effect": _uniform([0.0], [3]),
        "harm": _uniform([-0.05], [1]),
        "well above": _uniform([0.08], [2]),
        "well below": _uniform([0.05], [11]),
        "just above": _uniform([0.05], [4]),
    },
    (UNIFORM, 4): {
        "no effect": _uniform([0.0, 0.0, 0.0], [1, 2, 3]),
        "equal offers": ARM_WORLDS["equal_offers"],
        "one good offer": _uniform([0.0, 0.08, 0.02], [2, 2, 2]),
        "dearer is better": _uniform([0.03, 0.06, 0.09], [2, 4, 8]),
    },
    # In "constant" the effect is the same for all, but its costs make the profit differ.
    (VARIED, 2): {name: world for name, world in WORLDS.items() if name != "constant"}
    | {name: ARM_WORLDS[name] for name in ("spend", "measurement", "counts")},
    (VARIED, 4): {name: ARM_WORLDS[name] for name in ("offers", "chosen_offers")},
}


def _drawn_world(kind: str, arms: int, seed: int) -> ArmWorld:
    """The baseline and the shapes of the effects are those of `random_world`."""
    rng = np.random.default_rng([seed, arms])
    sources = [random_world(int(k)) for k in rng.integers(10**6, 10**7, arms + 1)]
    probe = rng.standard_normal((12, 5000))

    def control(x: Floats) -> Floats:
        return 0.03 + 0.8 * sources[0].surface(x)[1]

    def shapes(x: Floats) -> Floats:
        return np.array([np.subtract(*source.surface(x)[:2]) for source in sources[1:]])

    rate, seen = control(probe).mean(), shapes(probe)
    noise, common = np.sqrt(rate * (1 - rate)), rng.choice([0.0, 0.5, 0.9])
    mixing = np.column_stack([np.full(arms - 1, common), np.eye(arms - 1) * np.sqrt(1 - common**2)])
    mixing *= noise * rng.uniform(*_SPREADS[kind]) / seen.std(axis=1)
    apart = rng.choice([0.0, 0.04]) * rng.standard_normal(arms - 1)
    effects = noise * np.maximum(rng.choice([0.0, 0.06, 0.12, 0.2]) + apart, -0.04)
    profits = noise * (rng.normal(0, 0.06) + rng.choice([0.0, 0.04]) * rng.normal(size=arms - 1))

    def surface(x: Floats) -> list[Floats]:
        lifts = effects[:, None] + mixing @ (shapes(x) - seen.mean(axis=1, keepdims=True))
        return [control(x), *np.clip(control(x) + lifts, 0.005, 0.995)]

    contacts = np.maximum(100 * (effects - profits), 0.5).tolist()
    return ArmWorld(surface, 100, dict(zip(_OFFERS, contacts, strict=False)))


@dataclass(frozen=True)
class Trial:
    """One simulated study. Its ``number`` decides its world and its seed."""

    rows: int
    arms: int
    number: int

    @property
    def kind(self) -> str:
        return _KINDS[self.number % 10]

    @property
    def name(self) -> str:
        """Of its world."""
        names = list(_NAMED.get((self.kind, self.arms), ()))
        if not names or self.number % 10 >= 5:
            return "drawn"
        return names[(2 * (self.number // 10) + self.number % 10 // 3) % len(names)]

    def simulate(self, rows: int | None = None) -> Simulation:
        """The study or, given ``rows``, so many new rows of its world."""
        if self.name == "drawn":
            world: World | ArmWorld = _drawn_world(self.kind, self.arms, self.number + self.rows)
        else:
            world = _NAMED[self.kind, self.arms][self.name]
        seed = np.random.default_rng([self.rows, self.arms, self.number, rows or 0]).integers(2**31)
        return cd.datasets.simulate(world, rows or self.rows, random_state=int(seed))


def study_of(simulation: Simulation) -> cd.Study:
    randomized = np.ptp(simulation.truth["propensity"]) == 0
    return simulation.study(propensity="randomized" if randomized else None)
