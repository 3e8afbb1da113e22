"""`Moves`: the choices that are still open once most rows' arms are plain, as a small program.

At good prices, few options come near their row's best. Prices and whole rows are both found among
those alone. Rows with the same choices are one kind, so ties do not make the program larger.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from causaldecide.core.arrays import Bools, Floats, Ints, group_sums
from causaldecide.data.encoding import Hashes, mix
from causaldecide.decision.resources import Prices, Resource, Resources, policy_of
from causaldecide.decision.solver import Search, Solution, maximise
from causaldecide.decision.steps import best_arm

# Differences that agree to this share of the largest are the same but for rounding.
_ALIKE = 1e-12


def regrets(value: Floats, resources: Resources, prices: Prices) -> tuple[Floats, Floats]:
    """What each option gives up against its row's best at these prices, and what that best nets.

    Options have axes (arm, row), the control first. One of no value has an infinite regret.
    """
    net = resources.net_values(value, prices)
    np.copyto(net[1:], -np.inf, where=value <= 0)
    top = net.max(axis=0)
    return np.subtract(top, net, out=net), top


@dataclass(frozen=True)
class Moves:
    """Every row starts at the arm ``base``, which leaves ``room`` of each resource.

    The ``rows`` that have a choice are each of a ``kind``, whose rows total ``size``. Move ``m``
    takes a row of ``of_kind[m]`` to ``arm[m]``, for ``gain[m]`` more and ``use[:, m]`` more of the
    resources. A kind's moves are consecutive.
    """

    base: Ints
    room: Floats
    rows: Ints
    kind: Ints
    size: Floats
    of_kind: Ints
    arm: Ints
    gain: Floats
    use: Floats

    @classmethod
    def among(
        cls,
        options: Bools,
        value: Floats,
        resources: Resources,
        size: Floats,
        rows: Ints | None = None,
    ) -> Moves:
        """Each row's base is the first of its ``options``, which are as in `regrets`.

        Given ``rows``, only they may move, and each must have a choice.
        """
        base = best_arm(options)
        rows = np.flatnonzero(options.sum(axis=0) > 1) if rows is None else rows
        at, arm = np.nonzero(options[:, rows].T & (np.arange(len(options)) != base[rows, None]))
        row, profit = rows[at], Resource("profit", value)

        def more(resource: Resource, moves: Ints | slice = slice(None)) -> Floats:
            moved = row[moves]
            return resource.of_list(arm[moves], moved) - resource.of_list(base[moved], moved)

        by_row = (more(resource) for resource in (profit, *resources) if resource.by_row)
        keys = np.zeros(len(rows), dtype=np.uint64)
        np.add.at(keys, at, hashes([arm, base[row], *map(_rounded, by_row)]))
        # Numbered by their keys, so that the rows' order decides nothing.
        _, examples, kind = np.unique(keys, return_index=True, return_inverse=True)
        moves = np.flatnonzero(examples[kind[at]] == at)
        moves = moves[np.argsort(kind[at[moves]], kind="stable")]
        return cls(
            base, resources.bounds - resources.used_by(policy_of(base, len(value)), size),
            rows, kind, group_sums(kind, size[rows]),
            kind[at[moves]], arm[moves], more(profit, moves),
            np.array([more(resource, moves) for resource in resources]),
        )  # fmt: skip

    def __len__(self) -> int:
        return len(self.arm)

    def best_shares(self) -> Solution | None:
        """The share of its kind's rows that makes each move, if any shares fit the room."""
        return self._best(self.size[self.of_kind], np.ones(len(self.size)), self.room)

    def best_counts(self, room: Floats, search: Search) -> Solution | None:
        """How many whole rows make each move."""
        return self._best(np.ones(len(self)), self.size, room, search)

    def _best(
        self, unit: Floats, most: Floats, room: Floats, search: Search | None = None
    ) -> Solution | None:
        count = len(self)
        members = (np.ones(count), (self.of_kind, np.arange(count)))
        uses = sparse.csr_array(self.use * unit), sparse.csr_array(members, (len(most), count))
        bounds = np.r_[room, most]
        return maximise(self.gain * unit, most[self.of_kind], sparse.vstack(uses), bounds, search)

    def counts(self, arm: Ints) -> Floats:
        """How many rows make each move in a list, which has every row's arm."""
        table = np.zeros((max(arm.max(), self.arm.max(initial=0)) + 1, len(self.size)))
        np.add.at(table, (arm[self.rows], self.kind), 1)
        return table[self.arm, self.of_kind]

    def by_row(self, amounts: Floats, arms: int) -> Floats:
        """An amount for each move, as a table of (treated arm, row with a choice)."""
        table = np.zeros((arms, len(self.size)))
        table[self.arm - 1, self.of_kind] = amounts
        return table[:, self.kind]


def hashes(lines: list[Ints] | Ints) -> Hashes:
    """One for each column, equal only where the columns are."""
    hashed = np.zeros(len(lines[0]), dtype=np.uint64)
    for line in lines:
        hashed = mix(mix(hashed, line.astype(np.uint64)), np.zeros_like(hashed))
    return hashed


def _rounded(differences: Floats) -> Ints:
    unit = _ALIKE * np.abs(differences).max(initial=0) or 1.0
    return np.rint(differences / unit).astype(np.int64)
