"""The true response surfaces of the simulated worlds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from causaldecide.core.arrays import Floats

type Surface = Callable[[Floats], tuple[Floats, Floats, Floats | float]]


@dataclass(frozen=True)
class World:
    """``surface`` maps covariates, one per row of its argument, to ``(p11, p10, propensity)``."""

    surface: Surface
    costs: Mapping[str, float] = field(
        default_factory=lambda: {"b11": 120, "b10": 100, "c11": 12, "c01": 12}
    )
    covariates: Callable[[Floats], Floats] = lambda normal: normal
    cluster_size: int = 1


def _campaign(value: float, contact: float, incentive: float = 0) -> dict[str, float]:
    return {"b11": value, "b10": value, "c11": contact + incentive, "c01": contact}


def _smooth(x: Floats) -> tuple[Floats, Floats, float]:
    base = -0.8 + 0.6 * x[0] - 0.4 * x[1] + 0.3 * x[2]
    return expit(base + 0.25 + 0.5 * x[1] + 0.3 * x[3]), expit(base), 0.5


def _step(x: Floats) -> tuple[Floats, Floats, float]:
    p10 = 0.2 + 0.2 * (x[0] > 0) + 0.1 * (x[2] > 0.5)
    return p10 - 0.06 + 0.2 * (x[1] > 0.3) + 0.1 * (x[3] < -0.5), p10, 0.5


def _rare(x: Floats) -> tuple[Floats, Floats, float]:
    base = -3.4 + 0.7 * x[0] + 0.3 * x[2]
    return expit(base + 0.35 + 0.45 * x[1]), expit(base), 0.85


def _confounded(x: Floats) -> tuple[Floats, Floats, Floats]:
    base = -0.6 + 0.9 * x[0] + 0.5 * np.tanh(2 * x[2])
    propensity = 0.08 + 0.84 * expit(1.2 * x[0] + 0.6 * x[2])
    return expit(base + 0.2 + 0.5 * x[1] - 0.2 * x[0]), expit(base), propensity


def _constant(x: Floats) -> tuple[Floats, Floats, float]:
    p10 = 0.05 + 0.7 * expit(-0.7 + 0.9 * x[0] - 0.6 * x[1])
    return p10 + 0.05, p10, 0.5


def _interaction(x: Floats) -> tuple[Floats, Floats, float]:
    base = -0.7 + 0.5 * x[0] * x[2] + 0.5 * np.abs(x[3]) - 0.3 * x[4]
    lift = -0.2 + 1.1 * ((x[0] > -0.3) & (x[1] > 0)) + 0.25 * x[2] * x[4]
    return expit(base + lift), expit(base), 0.5


def _dense(x: Floats) -> tuple[Floats, Floats, float]:
    signs = np.where(np.arange(len(x)) % 3 == 0, -1.0, 1.0)
    base = -0.9 + 0.8 * x.sum(axis=0) / np.sqrt(len(x))
    return expit(base + 0.25 + 0.5 * (signs @ x) / np.sqrt(len(x))), expit(base), 0.5


def _pocket(x: Floats) -> tuple[Floats, Floats, float]:
    p10 = 0.1 + 0.3 * expit(1.5 * x[2])
    return p10 + 0.3 * np.exp(-((x[0] - 0.7) ** 2 + (x[1] + 0.5) ** 2) / 0.9), p10, 0.5


def _wave(x: Floats) -> tuple[Floats, Floats, float]:
    base = -0.4 + 0.6 * np.cos(2 * x[2]) + 0.4 * x[3]
    return expit(base + 0.2 + 0.6 * np.sin(1.5 * x[0] + x[1])), expit(base), 0.35


def _retail_covariates(normal: Floats) -> Floats:
    x = normal.copy()
    x[0] = np.round(100 * np.exp(normal[0]), 2)
    x[1] = normal[1] + 0.4 * normal[0] > 0
    x[2] = np.ceil(12 * expit(1.7 * normal[2]))
    x[3] = normal[3] > 0.8
    return x


def _retail(x: Floats) -> tuple[Floats, Floats, float]:
    base = -1.9 + 0.3 * np.log(x[0] / 100) - 0.08 * (x[2] - 6) - 0.6 * x[3]
    return expit(base + 0.05 + 0.7 * x[1] * (x[2] <= 8) + 0.3 * x[3]), expit(base), 0.5


def _bank(x: Floats) -> tuple[Floats, Floats, Floats]:
    loyal = 0.9 * x[0] + 0.6 * x[1] - 0.3 * x[2] ** 2
    propensity = 0.05 + 0.9 * expit(-0.2 + 1.1 * loyal)
    lift = 0.3 + 0.4 * x[3] - 0.3 * (x[0] > 0.5)
    return expit(1.9 + loyal + lift), expit(1.9 + loyal), propensity


WORLDS: dict[str, World] = {
    "smooth": World(_smooth),
    "step": World(_step, _campaign(100, 4, 5)),
    "rare": World(_rare, _campaign(100, 1.5)),
    "confounded": World(_confounded),
    "constant": World(_constant),
    "clustered": World(_smooth, cluster_size=10),
    "interaction": World(_interaction, _campaign(100, 4)),
    "dense": World(_dense, _campaign(100, 2, 10)),
    "pocket": World(_pocket, _campaign(100, 7)),
    "wave": World(_wave),
    "retail": World(_retail, _campaign(100, 3, 5), _retail_covariates),
    "bank": World(_bank, _campaign(100, 3)),
}
