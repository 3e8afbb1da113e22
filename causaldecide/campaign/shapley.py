"""Shapley values of any function of a row, against independent draws of its columns.

Each background point is walked to the row one column at a time, in some order and in its reverse,
which is exact for interactions of two columns. The points come from a Sobol sequence, so that a few
of them stand for every column's distribution and for every pair's.

Shapley values are linear. So where the function is a mean of members, such as posterior draws or
trees, each member needs only its share of the points.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from causaldecide.core.arrays import Floats, Ints, batches

Function = Callable[[Floats], Floats]
# So many mixed rows at a time make a call's own cost small, and mostly stay in the cache.
_BATCH_ROWS = 4096


def even_places(count: int, players: int, seed: int) -> Floats:
    """With axes (player, point). Each player has the middle of each of ``count`` strata."""
    points = qmc.Sobol(players, seed=seed).random(count).T
    return (np.floor(points * count) + 0.5) / count


@dataclass(frozen=True)
class Walks:
    """``background`` has axes (point, feature), and ``player`` says whose each feature is."""

    background: Floats
    player: Ints
    players: int

    def values(self, members: Sequence[Function], x: Floats) -> Floats:
        """With axes (output, player, row). Each member gives axes (output, row).

        A row's values add up to the members' mean for it, less their mean for their points.
        """
        forward = even_places(len(self.background), self.players, 1).T.argsort().argsort()
        turns = np.stack([forward, self.players - 1 - forward], axis=1)
        shares = (np.split(whole, len(members)) for whole in (self.background, turns))
        total = np.zeros(())
        for member, points, own_turns in zip(members, *shares, strict=True):
            total = total + self._walk(member, points, own_turns, x)
        return total / len(members)

    def _walk(self, function: Function, points: Floats, turns: Ints, x: Floats) -> Floats:
        """``turns`` says when each player changes over, with axes (point, direction, player)."""
        steps = np.arange(self.players + 1)[:, None]
        # A player gains the value just after its turn, and loses that just before.
        signs = (turns[:, :, None] + 1 == steps) * 1.0 - (turns[:, :, None] == steps)
        signs /= 2 * len(points)
        start = function(points) @ signs[:, :, 0].sum(axis=1)
        # Every walk ends at the row itself, which is the last of its mixtures.
        between, end = signs[:, :, 1:-1].reshape(-1, self.players), signs[:, :, -1].sum(axis=(0, 1))
        weights = np.vstack([between, end]).T
        changed = (turns[:, :, None, self.player] < steps[1:-1]).reshape(-1, x.shape[1])
        changed = np.vstack([changed, np.ones(x.shape[1], dtype=bool)])
        origins = np.vstack([points.repeat(2 * (self.players - 1), axis=0), points[:1]])
        shapley = np.empty((len(start), self.players, len(x)))
        for rows in batches(len(x), max(_BATCH_ROWS // len(changed), 1)):
            # Laid out column by column, which is how models read them.
            mixed = np.where(changed.T[:, :, None], x[rows].T[:, None], origins.T[:, :, None])
            path = function(mixed.reshape(x.shape[1], -1).T).reshape(len(start), len(changed), -1)
            shapley[:, :, rows] = weights @ path + start[:, :, None]
        return shapley
