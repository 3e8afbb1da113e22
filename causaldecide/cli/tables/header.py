"""The header is the row that holds the columns that were named."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from causaldecide.core.types import ColumnName
from causaldecide.data.columns import label

# Far more than any title block takes, and quick to read.
SEARCHED_ROWS = 100


def _key(name: object) -> str:
    return re.sub(r"[\s_]", "", label(name))


@dataclass(frozen=True)
class Header:
    """A row's cells as names, its position, and how many of the wanted names it holds."""

    names: list[str]
    row: int
    matches: int

    @property
    def fit(self) -> tuple[int, int]:
        """Where no name matches, the fullest row is the one to show in the message."""
        return self.matches, 0 if self.matches else sum(map(bool, self.names))


def find_header(rows: Iterable[Sequence[object]], wanted: Collection[str]) -> Header:
    """The first of the rows that fit best."""
    keys, headers = set(map(_key, wanted)), []
    for row, cells in enumerate(rows):
        names = ["" if cell is None else str(cell).strip() for cell in cells]
        headers.append(Header(names, row, len(keys.intersection(map(_key, names)))))
        if keys and headers[-1].matches == len(keys):
            break
    return max(headers, key=lambda header: header.fit, default=Header([], 0, 0))


def respellings(names: Collection[ColumnName], wanted: Collection[str]) -> dict[ColumnName, str]:
    """The wanted name for each column that differs from it only in case and spacing."""
    renamed = {}
    for name in set(wanted).difference(names):
        alike = [written for written in names if _key(written) == _key(name)]
        if len(alike) == 1 and alike[0] not in wanted:
            renamed[alike[0]] = name
    return renamed
