"""Sampling a long file by row number alone, so that its parts give the whole's sample."""

import numpy as np

from causaldecide.core.arrays import Floats

_GOLDEN = (np.sqrt(5) - 1) / 2


def lots(start: int, count: int) -> Floats:
    """A number from 0 to 1 for each row. Those below any share are spread evenly over the file,
    and keep in step with no cycle in it."""
    turns = np.arange(start, start + count) * _GOLDEN
    return turns - np.floor(turns)
