"""Guarded calls to the R functions of ``grf.R``, whichever language is the host."""

import threading
from importlib.resources import files
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from causaldecide.core.errors import InputError, warn

INSTALL_LINE = "conda install -c conda-forge r-grf rpy2"
# Before 2.4, results depend on the number of threads.
# Trees are read from private fields of grf's forests, which a new major version may change.
MINIMUM_GRF, TOO_NEW_GRF = (2, 4), (3, 0)

# An R object, as the host holds one: rpy2's or reticulate's.
RObject = object


class GrfNotFoundError(InputError, ImportError):
    """R, rpy2 or a recent grf is missing."""


class RError(RuntimeError):
    """R stopped with an error."""


class Backend(Protocol):
    """What a host supplies."""

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Apply the function of ``grf.R``, converting both ways."""

    def native(self, held: RObject) -> RObject:
        """The forest inside an environment, as the host's users know R objects."""


_backend: Backend | None = None
_starting = threading.Lock()


def r_source() -> str:
    return files(__package__).joinpath("grf.R").read_text(encoding="utf-8")


def use_backend(host: Backend) -> None:
    """Send all calls to ``host``. The R package does this, so that forests run in its session."""
    global _backend
    _check_grf(host)
    _backend = host


def backend() -> Backend:
    """The host's backend, or else an R embedded through rpy2, started now if need be."""
    with _starting:
        if _backend is None:
            try:
                from causaldecide.bridge.embedded import EmbeddedR

                host = EmbeddedR(r_source())
            except (ImportError, OSError, RuntimeError, ValueError) as error:
                raise _not_found(f"R could not be started through rpy2 ({error})") from error
            use_backend(host)
    assert _backend is not None
    return _backend


def started() -> bool:
    return _backend is not None


def why_unavailable() -> str | None:
    """What keeps forests from being fitted here, and how to mend it; or None if nothing does."""
    try:
        backend()
    except GrfNotFoundError as error:
        return str(error)
    return None


def call(name: str, /, **arguments: object) -> Any:
    """Call one function of ``grf.R``. R's warnings, errors and interrupts become Python's."""
    return _unwrap(backend().call(name, arguments))


def about(host: Backend | None = None) -> dict[str, str]:
    """The versions and locations of R and grf."""
    versions = _unwrap((host or backend()).call("about", {}))
    return {name: as_text(value) for name, value in versions.items()}


def _unwrap(answer: dict[str, Any]) -> Any:
    for message in answer["warnings"]:
        warn(f"R: {as_text(message)}")
    if "interrupted" in answer:
        raise KeyboardInterrupt
    if "error" in answer:
        raise RError(as_text(answer["error"]))
    return answer.get("value")


def as_text(value: ArrayLike) -> str:
    """R's one string, which one host gives bare and the other in a list."""
    return str(np.atleast_1d(value)[0])


def _not_found(cause: str) -> GrfNotFoundError:
    cause = " ".join(cause.split())
    return GrfNotFoundError(f"Forests need R's grf, but {cause}. Install it with: {INSTALL_LINE}")


def _check_grf(host: Backend) -> None:
    try:
        grf = about(host)
    except RError as error:
        raise _not_found(f"R could not load it ({error})") from error
    version = tuple(int(part) for part in grf["grf_version"].split(".")[:2])
    if not MINIMUM_GRF <= version < TOO_NEW_GRF:
        raise _not_found(
            f"the one at {grf['grf_path']} is version {grf['grf_version']}, and this package "
            "needs 2.4 or a later 2.x (check R_LIBS_USER)"
        )
