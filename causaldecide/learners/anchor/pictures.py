"""The shapes that an effect may take in one, two or three covariates, drawn on their cells.

Smooth shapes are drawn on normal scores, so that units and skew do not matter.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np
from scipy.special import ndtri

from causaldecide.core.arrays import Floats
from causaldecide.learners.anchor.cells import CELLS, COARSE_CUTS, SIDE


@dataclass(frozen=True)
class Gallery:
    """Pictures of mean 0 and variance 1 (axes: picture, cell), and each one's prior chance."""

    pictures: Any
    prior: Floats

    @classmethod
    def of(cls, *families: tuple[float, list[Any]]) -> "Gallery":
        """A family's weight is shared among its pictures."""
        drawn = np.array([np.ravel(one) for _, own in families for one in own], dtype=np.float64)
        prior = np.concatenate([np.full(len(own), weight / len(own)) for weight, own in families])
        drawn = (drawn - drawn.mean(axis=1, keepdims=True)) / drawn.std(axis=1, keepdims=True)
        return cls(drawn.astype(np.float32), prior / prior.sum())


def _scores(count: int) -> Floats:
    return ndtri((np.arange(count) + 0.5) / count)


def _curves(t: Floats, places: int, frequencies: list[float]) -> list[list[Floats]]:
    """Sigmoids, hinges, valleys and waves."""
    at = np.linspace(-1.4, 1.4, places)
    phases = np.linspace(0, np.pi, places - 1, endpoint=False)
    return [
        [np.tanh(1.5 * (t - a)) for a in at],
        [np.maximum(sign * (t - a), 0) for a, sign in product(at, (1, -1))],
        [np.abs(t - a) ** power for a, power in product(at[1:-1], (1, 2))],
        [np.sin(frequency * t + phase) for frequency, phase in product(frequencies, phases)],
    ]


@cache
def of_one() -> Gallery:
    t = _scores(CELLS)
    steps = [t > edge for edge in t[2:-3]]
    return Gallery.of((4, [t]), (2, steps), *((1, own) for own in _curves(t, 9, [1.2, 1.7, 2.4])))


@cache
def of_two() -> Gallery:
    t = _scores(SIDE)
    a, b = np.meshgrid(t, t, indexing="ij")
    places = np.linspace(-1.2, 1.2, 5)
    cuts = ndtri(np.arange(1, 8) / 8)
    sides = [[sign * (v - cut) > 0 for cut, sign in product(cuts, (1, -1))] for v in (a, b)]
    ridges = [
        curve
        for angle in np.radians([30, 45, 60, 120, 135, 150])
        for family in _curves(np.cos(angle) * a + np.sin(angle) * b, 5, [1.2, 1.9])
        for curve in family
    ]
    boxes = [first & second for first, second in product(*sides)]
    products = [(a - p) * (b - q) for p, q in product(places, places)]
    gated_lines = [
        gate * (other - p)
        for own, other in zip(sides, (b, a), strict=True)
        for gate, p in product(own, (-1, 0, 1))
    ]
    bumps = [
        np.exp(-((a - p) ** 2 + (b - q) ** 2) / width)
        for p, q, width in product(places, places, (1, 2.5))
    ]
    maxima = [np.maximum(s * a, r * b) for s, r in product((1, -1), repeat=2)]
    return Gallery.of(
        (2, ridges), (2, boxes), (1, products), (1, gated_lines), (1, bumps), (0.3, maxima)
    )


@cache
def of_three() -> Gallery:
    cuts = range(len(COARSE_CUTS))
    above = [[axis > cut for cut in cuts] for axis in np.indices((len(cuts) + 1,) * 3)]
    boxes = [a & b & c for a, b, c in product(*(own + [~one for one in own] for own in above))]
    return Gallery.of((2, boxes), (1, [a ^ b ^ c for a, b, c in product(*above)]))


def whole() -> list[Gallery]:
    return [of_one(), of_two(), of_three()]


@cache
def beyond_additive() -> list[Gallery]:
    """What an additive model leaves of each picture, for fitting that model's residuals."""
    galleries = [of_one()]
    for size, gallery in enumerate(whole()[1:], 2):
        side, axes = round(gallery.pictures.shape[1] ** (1 / size)), range(1, size + 1)
        left = gallery.pictures.reshape(-1, *[side] * size)
        for others in combinations(axes, size - 1):
            left = left - left.mean(axis=others, keepdims=True)
        kept = left.std(axis=tuple(axes)) > 0.1
        families = zip(gallery.prior[kept], left[kept], strict=True)
        galleries.append(Gallery.of(*((chance, [own]) for chance, own in families)))
    return galleries
