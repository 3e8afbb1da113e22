"""Shapley values of any function of a row, against independent draws of its columns.

Each background point is walked to the row one column at a time, in some order and in its reverse,
which is exact for interactions of two columns. The points come from a Sobol sequence, so that a few
of them stand for every column's distribution and for every pair's.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import qmc

from causaldecide.core.arrays import Floats, Ints, batches

Function = Callable[[Floats], Floats]
# Eight megabytes of mixed rows at a time.
_BATCH_CELLS = 1_000_000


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

    def _turns(self) -> Ints:
        """When each player changes over, with axes (point, direction, player)."""
        forward = even_places(len(self.background), self.players, 1).T.argsort().argsort()
        return np.stack([forward, self.players - 1 - forward], axis=1)

    def values(self, function: Function, x: Floats) -> Floats:
        """With axes (output, row, player). ``function`` gives axes (output, row).

        A row's values add up to its function less the background's mean.
        """
        turns, start = self._turns(), function(self.background)
        steps = np.arange(1, self.players)[:, None]
        changed = turns[:, :, None, self.player] < steps
        shapley = np.empty((len(start), len(x), self.players))
        for rows in batches(len(x), max(_BATCH_CELLS // max(changed.size, x.shape[1]), 1)):
            batch = x[rows]
            path = np.empty((len(start), len(batch), *turns.shape[:2], self.players + 1))
            path[..., 0], path[..., -1] = start[:, None, :, None], function(batch)[:, :, None, None]
            if changed.size:
                mixed = np.where(
                    changed, batch[:, None, None, None], self.background[:, None, None]
                )
                between = path[..., 1:-1]
                between[:] = function(mixed.reshape(-1, x.shape[1])).reshape(between.shape)
            moves = np.take_along_axis(np.diff(path), turns[None, None], axis=-1)
            shapley[:, rows] = moves.mean(axis=(2, 3))
        return shapley
