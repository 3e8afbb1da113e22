"""Finding a stray quotation mark, which makes one cell of all the lines up to the next.

The result may be valid CSV, so no parser objects. It is told from a cell with line breaks, such as
an address, by the lines being rows of the table.
"""

import csv
import re
from collections.abc import Iterable
from itertools import chain, islice

from causaldecide.cli.tables.header import SEARCHED_ROWS
from causaldecide.data.columns import BLANKS, label

_DIGIT, _BLANK = re.compile(r"\d"), BLANKS | {""}


def first_stray(lines: Iterable[str], separator: str, width: int) -> int | None:
    """The first line that has one, counting from 0. The table has ``width`` columns."""
    reader = csv.reader(lines, delimiter=separator)
    rows = ((row, reader.line_num) for row in reader)
    top = list(islice(rows, SEARCHED_ROWS))
    by_column = zip(*(row for row, _ in top if len(row) == width), strict=True)
    without_digit = [{cell for cell in cells if not _DIGIT.search(cell)} for cells in by_column]
    # The columns of numbers, dates or ids, each with the blanks that it is seen to have.
    numeric = {j: cells for j, cells in enumerate(without_digit) if {*map(label, cells)} <= _BLANK}
    start = 0
    for row, end in chain(top, rows):
        if end > start + 1 and (len(row) != width or _holds_rows(row, separator, numeric)):
            return start
        start = end
    return None


def _holds_rows(row: list[str], separator: str, numeric: dict[int, set[str]]) -> bool:
    """Whether a cell's first line would complete this row, and later lines would be others."""

    def alike(cells: list[str], start: int = 0) -> bool:
        checked = ((k, c) for k, c in enumerate(cells, start) if k in numeric and k != j)
        return all(_DIGIT.search(c) or c in numeric[k] for k, c in checked)

    for j, cell in enumerate(row):
        first, *later = (line.split(separator) for line in re.split(r"[\r\n]+", cell))
        # A mark within the text was doubled, as only a program that quotes on purpose does.
        if not later or j + len(first) != len(row) or any('"' in c and c != '"' for c in first):
            continue
        whole = any(len(cells) == len(row) and alike(cells) for cells in later)
        if whole or (len(later[-1]) == j + 1 and alike(later[-1]) and alike(first, j)):
            return True
    return False
