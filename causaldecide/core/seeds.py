"""Turning a user's ``random_state`` into seeds."""

import numpy as np

from causaldecide.core.errors import check_count
from causaldecide.core.types import RandomState


def as_seed(random_state: RandomState) -> int:
    """One plain integer. A generator gives its next draw, and ``None`` a fresh one.

    >>> as_seed(np.int64(1))
    1
    """
    if random_state is None:
        random_state = np.random.default_rng()
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * 2**32)
    check_count("random_state", random_state)
    return int(random_state)


def derive_seeds(random_state: RandomState, count: int) -> list[int]:
    """Unrelated seeds below 2**30. grf adds each tree's number to its seed, so 1, 2, 3 won't do."""
    words = np.random.SeedSequence(as_seed(random_state)).generate_state(count)
    return [int(word >> 2) for word in words]
