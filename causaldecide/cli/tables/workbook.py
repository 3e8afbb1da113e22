"""Reading the sheet of a workbook that holds the named columns."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from causaldecide.cli.tables.header import SEARCHED_ROWS, Header, find_header
from causaldecide.cli.tables.layout import Layout
from causaldecide.core.errors import InputError, listing


def read_workbook(path: Path, layout: Layout, wanted: Collection[str]) -> pd.DataFrame:
    with CalamineWorkbook.from_path(path) as book:
        name, header = _find_sheet(book, layout, wanted)
        rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
    first = layout.skip_rows + header.row + 1
    cells = [[_value(cell) for cell in row] for row in rows[first:]]
    frame = pd.DataFrame(cells, columns=header.names, dtype=object)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        for place, error in _cells_without_values(path, name):
            row, column = xl_cell_to_rowcol(place)
            if row < first or column >= len(header.names) or not header.names[column]:
                continue
            if error is None:
                raise InputError(
                    f"Cell {place} of {str(path)!r}, in column {header.names[column]!r}, is a "
                    "formula that was never calculated. Open the workbook in a spreadsheet "
                    "program, recalculate it and save it."
                )
            frame.iat[row - first, column] = error
    return frame


def _find_sheet(
    book: CalamineWorkbook, layout: Layout, wanted: Collection[str]
) -> tuple[str, Header]:
    names = [tab.name for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
    if layout.sheet is not None and layout.sheet not in names:
        raise InputError(f"There is no sheet {layout.sheet!r}. Choose from {listing(names)}.")
    headers = {}
    for name in names if layout.sheet is None else [layout.sheet]:
        top = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            False, layout.skip_rows + SEARCHED_ROWS
        )
        rows = ([_value(cell) for cell in row] for row in top[layout.skip_rows :])
        headers[name] = find_header(rows, wanted)
        if name == names[0] and headers[name].matches == len(wanted):
            break
    best = max(header.fit for header in headers.values())
    fitting = [name for name, header in headers.items() if header.fit == best]
    if len(fitting) > 1 and headers[fitting[0]].matches == len(wanted):
        raise InputError(f"The sheets {listing(fitting)} all have the columns. Pass --sheet.")
    return fitting[0], headers[fitting[0]]


def _value(cell: object) -> object:
    """A workbook stores 12 as 12.0, and calamine gives midnight as a date without a time."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)
    if type(cell) is date:
        return datetime.combine(cell, time())
    return None if cell == "" else cell


def _cells_without_values(path: Path, sheet: str) -> Iterator[tuple[str, str | None]]:
    """Errors such as #DIV/0!, and formulas with no result (None). calamine gives both as empty."""
    with ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        entry = next(tab for tab in book.iterfind(".//{*}sheet") if tab.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        target = {part.get("Id"): part.attrib["Target"] for part in links}[link]
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        # Programs that write formulas but cannot calculate ask for this, and some store a 0.
        pending = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        with archive.open(member) as stream:
            for _, element in ElementTree.iterparse(stream):
                if element.tag.endswith("}row"):
                    yield from _in_row(element, pending)
                    element.clear()


def _in_row(row: ElementTree.Element, pending: bool) -> Iterator[tuple[str, str | None]]:
    space = row.tag.removesuffix("row")
    for cell in row:
        kind, value = cell.get("t"), cell.findtext(f"{space}v")
        if kind == "e" and value:
            yield cell.attrib["r"], value
        elif cell.find(f"{space}f") is not None:
            empty_text = kind == "str" and value is not None
            if not (value or empty_text) or (pending and value == "0"):
                yield cell.attrib["r"], None
