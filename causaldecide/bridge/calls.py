"""Guarded calls to the R functions of ``grf.R``, whichever language is the host."""

import threading
from importlib.resources import files
from typing import Any, Protocol

import numpy as np

from causaldecide.core.errors import InputError, warn

INSTALL_LINE = "conda install -c conda-forge r-grf rpy2"
# Before 2.4, results depend on the number of threads.
# Trees are read from private fields of grf's forests, which a new major version may change.
MINIMUM_GRF, TOO_NEW_GRF = (2, 4), (3, 0)


class GrfNotFoundError(InputError, ImportError):
    """R, rpy2 or a recent grf is missing."""


class RError(RuntimeError):
    """R stopped with an error."""


class Backend(Protocol):
    """What a host supplies."""

    def call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Apply the function of ``grf.R``, converting both ways."""

    def native(self, held: Any) -> Any:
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


def available() -> bool:
    """Whether forests can be fitted here."""
    return why_unavailable() is None


def why_unavailable() -> str | None:
    """What keeps forests from being fitted here, and how to mend it; or None if nothing does."""
    try:
        backend()
    except GrfNotFoundError as error:
        return str(error)
    return None


def call(name: str, /, **arguments: Any) -> Any:
    """Call one function of ``grf.R``. R's warnings, errors and interrupts become Python's."""
    return _unwrap(backend().call(name, arguments))


def about(host: Backend | None = None) -> dict[str, str]:
    """The versions and locations of R and grf."""
    found = _unwrap((host or backend()).call("about", {}))
    return {name: _text(value) for name, value in found.items()}


def _unwrap(result: dict[str, Any]) -> Any:
    for message in result["warnings"]:
        warn(f"R: {_text(message)}")
    if "interrupted" in result:
        raise KeyboardInterrupt
    if "error" in result:
        raise RError(_text(result["error"]))
    return result.get("value")


def _text(value: Any) -> str:
    return str(np.atleast_1d(value)[0])


def _not_found(cause: str) -> GrfNotFoundError:
    cause = " ".join(cause.split())
    return GrfNotFoundError(f"Forests need R's grf, but {cause}. Install it with: {INSTALL_LINE}")


def _check_grf(host: Backend) -> None:
    try:
        found = about(host)
    except RError as error:
        raise _not_found(f"R could not load it ({error})") from error
    version = tuple(int(part) for part in found["grf_version"].split(".")[:2])
    if not MINIMUM_GRF <= version < TOO_NEW_GRF:
        raise _not_found(
            f"the one at {found['grf_path']} is version {found['grf_version']}, and this package "
            "needs 2.4 or a later 2.x (check R_LIBS_USER)"
        )
