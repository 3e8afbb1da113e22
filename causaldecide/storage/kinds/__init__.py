"""Every class that a file may hold: its tag, where it lives, and its stored fields. See `Kind`.

Tags and stored names are the format. A new class, or a new field with a default, may be added. Any
other change to what is stored needs a new format number and a migration. Whatever an export may
hold also needs its line in `storage.layouts`.
"""

from causaldecide.storage.kinds import analyses, forests, learners, marginals, studies, verdicts
from causaldecide.storage.records import Records

KINDS = [
    kind
    for part in (analyses, forests, learners, marginals, studies, verdicts)
    for kind in part.KINDS
]
RECORDS = Records(KINDS)
