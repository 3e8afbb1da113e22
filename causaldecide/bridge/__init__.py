"""The way to grf. R starts on first use, and only this package imports rpy2."""

from causaldecide.bridge.calls import (
    GrfNotFoundError,
    RError,
    about,
    backend,
    call,
    r_source,
    started,
    why_unavailable,
)
from causaldecide.bridge.forest import Forest, GrfArguments

__all__ = [
    "Forest",
    "GrfArguments",
    "GrfNotFoundError",
    "RError",
    "about",
    "backend",
    "call",
    "r_source",
    "started",
    "why_unavailable",
]
