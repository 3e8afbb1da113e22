"""`Finding`: something that the audit saw in a study, and what became of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """``name`` is what ``accept=`` calls it. ``status`` is ``"corrected"``, ``"accepted"`` (the
    user overruled it) or ``"noted"`` (the intervals allow for it)."""

    name: str
    message: str
    status: str
