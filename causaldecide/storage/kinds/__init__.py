"""Every class that a file may hold: its tag, where it lives, and its stored fields. See `Kind`.

Tags and stored names are the format. A new class, or a new field with a default, may be added. Any
other change to what is stored needs a new format number and a migration.

Every array that an export may hold needs a spec; `storage.shapes` gives the notation. ``Arm``
counts the control. ``Feature`` is the width of `Encoder.encode`, and ``Filled`` of `Encoder.fill`.
"""

from typing import Any

from causaldecide.core.errors import InputError
from causaldecide.storage.kinds import analyses, forests, learners, studies, verdicts
from causaldecide.storage.records import Fields, Kind

KINDS = {
    kind.tag: kind
    for part in (analyses, forests, learners, studies, verdicts)
    for kind in part.KINDS
}
_BY_PLACE = {kind.place: kind for kind in KINDS.values()}


def kind_of(value: object) -> Kind | None:
    return _BY_PLACE.get(f"{type(value).__module__}.{type(value).__qualname__}")


def build(tag: str, stored: Fields) -> Any:
    if tag not in KINDS:
        raise InputError(f"It holds a {tag!r}, which this version lacks. Upgrade causaldecide.")
    return KINDS[tag].put_together(stored)
