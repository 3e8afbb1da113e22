"""The functions of one covariate from which terms are multiplied together, and their priors.

A *factor* is one such function: a line, power, step, hinge, curve or indicator. It is held as its
value in each of the covariate's bins. Indicators run from 0 to 1, and the rest are scaled to match.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri

from causaldecide.core.arrays import Floats, Ints
from causaldecide.learners.anchor.bins import Bins
from causaldecide.learners.anchor.state import Reals

# Factors of one shape: their prior weight in all or one for each, and values (factor, bin).
# The weights were chosen as the constants of `prior` were.
Shape = tuple[float | Reals, Reals]
# In normal scores, so that they span the middle 90% of the rows.
_KNOTS = np.linspace(-1.6, 1.6, 9)[:, None]


class Dictionary(NamedTuple):
    """Covariate ``j`` has the factors ``first[j]:first[j + 1]``, of which the first is its line.

    Their values are at ``start[j]:start[j + 1]`` in ``values``, with axes (bin, factor). ``prior``
    adds up to 1 within a covariate, and ``covariate`` says whose each factor is.
    """

    values: Reals
    start: Ints
    first: Ints
    prior: Floats
    covariate: Ints

    @classmethod
    def of(cls, bins: Bins, bin_means: Floats) -> Dictionary:
        tables, priors = [], []
        for j, width in enumerate(bins.width):
            share, means = bins.share[bins.of(j)], bin_means[bins.of(j)]
            prior, table = _of_category(share) if width != 1 else _of_number(share, means)
            tables.append(table.T.ravel())
            priors.append(prior / prior.sum())
        counts = [len(prior) for prior in priors]
        start, first = np.cumsum([0, *map(len, tables)]), np.cumsum([0, *counts])
        covariate = np.repeat(np.arange(len(counts)), counts)
        return cls(np.concatenate(tables), start, first, np.concatenate(priors), covariate)

    def tables(self, covariate: int) -> Reals:
        """The values of one covariate's factors, with axes (bin, factor)."""
        count = self.first[covariate + 1] - self.first[covariate]
        return self.values[self.start[covariate] : self.start[covariate + 1]].reshape(-1, count)

    def table(self, factor: int) -> Reals:
        """One factor's value in each bin of its covariate."""
        j = self.covariate[factor]
        return self.tables(j)[:, factor - self.first[j]]


def _join(shapes: list[Shape]) -> tuple[Reals, Reals]:
    """All the factors' prior weights, and their values."""
    priors = [np.full(len(f), w / len(f)) if isinstance(w, float) else w for w, f in shapes]
    return np.concatenate(priors), np.concatenate([table for _, table in shapes], dtype=np.float32)


def _of_category(share: Reals) -> tuple[Reals, Reals]:
    """Each level, and all but that level. Common levels are likelier to matter."""
    levels, weight = np.eye(len(share))[:-1], np.sqrt(share[:-1]) + 1e-3
    return _join([(weight, levels), (weight / 2, 1 - levels)])


def _of_number(share: Reals, means: Floats) -> tuple[Reals, Reals]:
    """A missing value counts as the median, and has indicators of its own."""
    known = (share[:-1] + 1e-9) / (share[:-1] + 1e-9).sum()
    shapes = _on_values(means[:-1], known)
    if len(known) > 1:
        shapes.append(_on_ranks(known.astype(np.float64).tobytes()))
    prior, table = _join(shapes)
    table = np.column_stack([table, table[:, np.searchsorted(known.cumsum(), 0.5)]])
    if share[-1] == 0:
        return prior, table
    missing = np.arange(len(share)) == len(known)
    return _join([(prior, table), (0.15, np.array([missing, ~missing]))])


def _scaled(values: Reals, share: Reals, centre: bool = True) -> Reals:
    """With the standard deviation of an indicator that holds for half of the rows."""
    centred = values - (values @ share)[:, None]
    return (centred if centre else values) / (2 * np.sqrt(centred**2 @ share)[:, None] + 1e-12)


def _on_values(means: Floats, share: Reals) -> list[Shape]:
    """Lines, powers and hinges in the covariate's units."""
    unit = (means - means[0]) / (np.ptp(means) or 1)
    if len(means) <= 2:
        return [(0.1, (unit - unit @ share)[None])]
    u = _scaled(unit[None], share)[0]
    curves = _scaled(np.array([u, u**2, u**3]), share)
    shapes: list[Shape] = [(0.15, u.clip(-2, 2)[None]), (np.array([0.07, 0.06, 0.02]), curves)]
    knots = np.unique(u[np.searchsorted(share.cumsum(), np.linspace(0.001, 0.999, 11))])[:, None]
    if len(knots) > 1:
        hinges = np.vstack([u - knots[:-1], knots[1:] - u]).clip(0)
        shapes.append((0.12, _scaled(hinges, share, centre=False)))
    return shapes


@lru_cache(maxsize=8)
def _on_ranks(shares: bytes) -> Shape:
    """Steps, and curves in the normal score. Covariates without ties have these in common."""
    share = np.frombuffer(shares)
    above = np.triu(np.ones((len(share) - 1, len(share))), 1)
    nearby = (share[1:] + share[:-1]) / (share[1:] + share[:-1]).sum()
    shapes: list[Shape] = [(0.13 * nearby, above), (0.13 * nearby, 1 - above)]
    if len(share) > 4:
        t = ndtri((share.cumsum() - share / 2).clip(1e-3, 1 - 1e-3))
        rising, phases = expit(3 * (t - _KNOTS[1:-1])), np.arange(4)[:, None] * np.pi / 4
        shapes += [
            (0.06, _scaled(t[None], share)),
            (0.1, np.vstack([rising, 1 - rising])),
            (0.08, np.vstack([np.exp(-((t - _KNOTS) ** 2) / width) for width in (0.7, 2)])),
            (0.03, _scaled(np.abs(t - _KNOTS[2:-2]), share, centre=False)),
            (0.05, 0.7 * np.vstack([np.sin(pace * t + phases) for pace in (1.1, 1.6, 2.3)])),
        ]
    return _join(shapes)
