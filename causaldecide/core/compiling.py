"""Compiling loops with numba. Importing numba is slow, so import this late."""

from collections.abc import Callable
from typing import Any

import numba


def compiled[**P, R](function: Callable[P, R], **options: Any) -> Callable[P, R]:
    """Compile on first use, to run without the GIL. The result is kept on disk if it can be."""
    try:
        return numba.njit(function, cache=True, nogil=True, **options)
    except RuntimeError:
        # numba can write neither beside the source nor in the user's home.
        return numba.njit(function, nogil=True, **options)
