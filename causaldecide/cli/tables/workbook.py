"""Reading the sheet of a workbook that holds the named columns."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, time
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from causaldecide.cli.tables.header import SEARCHED_ROWS, Header, find_header
from causaldecide.cli.tables.layout import Layout
from causaldecide.core.errors import InputError, listing


def read_workbook(path: Path, layout: Layout, wanted: Collection[str]) -> pd.DataFrame:
    with CalamineWorkbook.from_path(path) as book:
        name, header = _find_sheet(book, layout, wanted)
        first = layout.skip_rows + header.row + 1
        frame = pd.DataFrame(_rows(book, name)[first:], columns=header.names, dtype=object)
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        for place in _never_calculated(path, name):
            row, column = xl_cell_to_rowcol(place)
            if row >= first and column < len(header.names) and header.names[column]:
                raise InputError(
                    f"Cell {place} of {str(path)!r}, in column {header.names[column]!r}, is a "
                    "formula that was never calculated. Open the workbook in a spreadsheet "
                    "program, recalculate it and save it."
                )
    return frame


def _find_sheet(
    book: CalamineWorkbook, layout: Layout, wanted: Collection[str]
) -> tuple[str, Header]:
    names = [tab.name for tab in book.sheets_metadata if tab.typ == SheetTypeEnum.WorkSheet]
    if layout.sheet is not None and layout.sheet not in names:
        raise InputError(f"There is no sheet {layout.sheet!r}. Choose from {listing(names)}.")
    headers = {}
    for name in names if layout.sheet is None else [layout.sheet]:
        top = _rows(book, name, layout.skip_rows + SEARCHED_ROWS)
        headers[name] = find_header(top[layout.skip_rows :], wanted)
        if name == names[0] and headers[name].matches == len(wanted):
            break
    best = max(header.fit for header in headers.values())
    fitting = [name for name, header in headers.items() if header.fit == best]
    if len(fitting) > 1 and headers[fitting[0]].matches == len(wanted):
        raise InputError(f"The sheets {listing(fitting)} all have the columns. Pass --sheet.")
    return fitting[0], headers[fitting[0]]


def _rows(book: CalamineWorkbook, name: str, count: int | None = None) -> list[list[object]]:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
    return [[_value(cell) for cell in row] for row in rows]


def _value(cell: object) -> object:
    """A workbook stores 12 as 12.0, and calamine gives midnight as a date without a time."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)
    if type(cell) is date:
        return datetime.combine(cell, time())
    if isinstance(cell, CellError):
        return cell.value
    return None if cell == "" else cell


def _never_calculated(path: Path, sheet: str) -> Iterator[str]:
    """The places of formulas with no result, which calamine gives as empty cells."""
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
            for _, row in ElementTree.iterparse(stream):
                if row.tag.endswith("}row"):
                    yield from (cell.attrib["r"] for cell in row if _lacks_result(cell, pending))
                    row.clear()


def _lacks_result(cell: ElementTree.Element, pending: bool) -> bool:
    space = cell.tag.removesuffix("c")
    if cell.find(f"{space}f") is None:
        return False
    value = cell.findtext(f"{space}v")
    empty_text = cell.get("t") == "str" and value is not None
    return not (value or empty_text) or (pending and value == "0")
