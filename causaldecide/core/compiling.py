"""Compiling loops with numba. Importing numba is slow, so import this late."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function, **options: object) -> Function:
    """Compile on first use, to run without the GIL. The result is kept on disk if it can be."""
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, **options))
    except RuntimeError:
        # numba can write neither beside the source nor in the user's home.
        return cast(Function, numba.njit(function, nogil=True, **options))
