import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.tables.numbers import NumberReader
from causaldecide.cli.tables.reading import Table
from causaldecide.data.columns import read_numbers

CLEAN = {"town": ["Köln", "Bonn"], "net_worth": [1045.5, 2]}
ROWS = [["town", "net_worth"], ["Köln", 1045.5], ["Bonn", 2]]


@pytest.fixture
def saved(tmp_path):
    def build(content, name="in.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return build


def read(path, names=tuple(CLEAN), **layout):
    return Table(path, Layout(**layout), numeric=names).whole().to_dict("list")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufefftown , net_worth\r\nKöln, 1045.5\r\n\r\n   \r\nBonn,2\n,\r\n", {}),
        ("TOWN,Net Worth,\rKöln,1045.5,\rBonn,2,", {}),
        ("town;net_worth\nKöln;1.045,5\nBonn;2,0\n", {}),
        ("town;net_worth\nKöln;1\xa0045,50 €\nBonn;2 €\n".encode("cp1252"), {"encoding": "cp1252"}),
        ('town,net_worth\nKöln,"$1,045.50"\nBonn,$2\n', {}),
        ('town,net_worth\nKöln,"1045,5"\nBonn,2\n', {"decimal": ","}),
        ("town\tnet_worth\nKöln\t1045.5\nBonn\t2\n".encode("utf-16"), {}),
        ("sep=|\ntown|net_worth\nKöln|1045.5\nBonn|2\n", {}),
        ("town:net_worth\nKöln:1045.5\nBonn:2\n", {"separator": ":"}),
        ('"Sales,\nNorth", by, town\n\n# town;\ntown;net_worth\nKöln;1045.5\nBonn;2\n', {}),
        ("town,net_worth\ntown,net_worth\nKöln,1045.5\nBonn,2\n", {"skip_rows": 1}),
    ],
)
def test_text_as_people_save_it_reads_alike(saved, content, options):
    assert read(saved(content, "in.txt"), **options) == CLEAN
    packed = gzip.compress(saved(content).read_bytes())
    assert read(saved(packed, "in [1]*.CSV.GZ"), **options) == CLEAN


@pytest.mark.parametrize("ending", ["xlsx", "xlsm"])
def test_the_sheet_and_the_header_are_those_with_the_named_columns(tmp_path, ending):
    shifted = [["Report"], [], *([None, *row] for row in ROWS)]
    assert read(workbook(tmp_path / f"in.{ending}", cover=[["town"]], data=shifted)) == CLEAN


def test_two_sheets_that_fit_are_asked_about(tmp_path):
    path = workbook(tmp_path / "in.xlsx", cover=[["Notes"]], may=ROWS[:2], june=ROWS)
    with pytest.raises(cd.InputError, match="'may', 'june' all have the columns. Pass --sheet"):
        read(path)
    assert read(path, sheet="june") == CLEAN


def test_a_formula_without_a_result_is_not_a_missing_value(tmp_path):
    rows = [*ROWS[:2], ["Bonn", "=1+1"]]
    with pytest.raises(cd.InputError, match="B3 .* 'net_worth', is a formula that was never"):
        read(workbook(tmp_path / "in.xlsx", cover=[["=1"]], data=rows))
    for name, result in (("zero.xlsx", 0), ("two.xlsx", 2), ("error.xlsx", "#DIV/0!")):
        with xlsxwriter.Workbook(tmp_path / name) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(ROWS):
                sheet.write_row(number, 0, row)
            sheet.write_formula("B3", "=1+1", None, result)
    with pytest.raises(cd.InputError, match="never calculated"):
        read(tmp_path / "zero.xlsx")
    assert read(tmp_path / "two.xlsx") == CLEAN
    assert read(tmp_path / "error.xlsx")["net_worth"] == [1045.5, "#DIV/0!"]
    # A spreadsheet program drops the request to recalculate, and then a 0 is a result.
    with zipfile.ZipFile(tmp_path / "zero.xlsx") as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(tmp_path / "calculated.xlsx", "w") as new:
        for name, content in members.items():
            new.writestr(name, content.replace(b' fullCalcOnLoad="1"', b""))
    assert read(tmp_path / "calculated.xlsx")["net_worth"] == [1045.5, 0]


@pytest.mark.parametrize("kind", ["dta", "sav", "xport"])
def test_files_of_statistical_programs_read_alike(tmp_path, kind):
    path, frame = tmp_path / f"in.{kind.replace('xport', 'xpt')}", pd.DataFrame(CLEAN)
    labels = {}
    if kind != "xport":
        frame["town"] = [1, 2]
        labels["variable_value_labels"] = {"town": {1: "Köln", 2: "Bonn"}, "net_worth": {2: "low"}}
    getattr(pyreadstat, f"write_{kind}")(frame, str(path), **labels)
    assert read(path) == CLEAN


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("a,b\n1,2\n3\n", "in.csv", "Row #3: Expected 2 columns, got 1"),
        ('a,b\n1,"x\n2,y\n', "in.csv", "Line 2 .* opens a quotation mark"),
        ("a,b\nKöln,1,2\n".encode("cp1252"), "in.csv", "--encoding cp1252"),
        ("a,b\nx,1\n".encode("utf-16-le"), "in.csv", "--encoding"),
        ("a;b\n0.5;804\n0.7;1.234\n", "in.csv", "'b' holds numbers such as '1.234'.* --decimal"),
        ("a\tb\n1\t804\n2\t1.234\n", "in.tsv", "--decimal"),
        ('a,b\n1,"$1,200"\n', "in.csv", "--decimal"),
        ('a,b\n1,2\n1,"12,5"\n', "in.csv", "such as '12,5'.* --decimal"),
        ("a,b\n1,01/01/2024\n1,01/02/2024\n", "in.csv", "'01/02/2024', which may have the day"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "in.csv.gz", "file is complete"),
        ("a,b,x\n1,a,2\nTotal,,2\n", "in.csv", "row of totals"),
        ("a,b,x\n,-,-\n1,a,2\n", "in.csv", "row under the header"),
        ("", "in.csv", "is empty"),
        ("a,b\n", "in.xls", "of the kind that its name says"),
        ("a,b\n", "in.dta", "of the kind that its name says"),
        ("a,b\n", "in.parquet", "of the kind that its name says"),
        ("a,b\n", "in.doc", "must end in one of"),
    ],
)
def test_a_file_that_cannot_be_read_safely_names_the_cause(saved, content, name, cause):
    with pytest.raises(cd.InputError, match=cause):
        read(saved(content, name), ["a", "b"])


@pytest.mark.parametrize(
    ("content", "decimal", "expected"),
    [
        ("a;b\n0,5;804\n0,7;1.234\n", None, [804, 1234]),
        ("a;b\n1;804\n2;1.234\n", ",", [804, 1234]),
        ("a;b\n1;804\n2;1.234\n", ".", [804, 1.234]),
        ("a,b\n1,804\n2,1.234\n", None, [804, 1.234]),
        ('a,b\n0.5,804\n2,"1,234"\n', None, [804, 1234]),
        ("a,b\n1,9%\n2,12.5%\n", None, [0.09, 0.125]),
        ("a,b\n1,01234\n2,98765\n", None, ["01234", "98765"]),
        ("a,b\n1,1/2/2024\n2,1/31/2024\n", None, list(pd.to_datetime(["20240102", "20240131"]))),
    ],
)
def test_a_column_is_read_where_the_file_leaves_one_reading(saved, content, decimal, expected):
    assert read(saved(content), ["a", "b"], decimal=decimal)["b"] == expected


def test_parts_are_read_as_the_whole_is(saved, monkeypatch):
    monkeypatch.setattr("causaldecide.cli.tables.text.PART_BYTES", 64)
    head = 'id;x\n"a\nb";2,5\n' + "c;1.234\n;\n" * 40
    table = Table(saved(head), Layout(), ["id"], ["x"])
    parts = [table.understood(part) for part in table.parts()]
    assert len(parts) > 5 and pd.concat(parts).equals(table.whole())
    assert pd.concat(parts)["x"].to_dict() == dict(enumerate([2.5] + [1234] * 40))
    table = Table(saved(head + "c;1\n" * 40 + "c;0.5\n"), Layout(), ["id"], ["x"])
    with pytest.raises(cd.InputError, match="does not have ',' as its decimal mark in every row"):
        [table.understood(part) for part in table.parts()]


cells = st.floats(allow_infinity=False).map(repr) | st.sampled_from(
    [" 1 ", "+2", "3.", ".5", "1E3", "N/A", "unknown", None]
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(cells, min_size=1))
def test_quick_conversion_agrees_with_the_study(texts):
    frame = pd.DataFrame({"x": pd.array(texts, dtype="string")})
    converted = NumberReader(None, ",", ["Unknown"]).convert(frame, ["x"])["x"]
    np.testing.assert_array_equal(converted, read_numbers(frame["x"], ["unknown"]))


def people(width, notes):
    """1,000 rows of an id, a note and an age, of which ``width`` keeps some columns."""
    rows = [[str(i), notes.get(i, "plain"), str(20 + i % 50)] for i in range(1, 1001)]
    return "Title\n" + "".join(",".join(row[width]) + "\n" for row in [["a", "b", "c"], *rows])


@pytest.mark.parametrize("width", [slice(3), slice(2), slice(1, 3)])
@pytest.mark.parametrize(
    "notes",
    [
        {10: '"Big Al', 600: 'TV 55"'}, {10: '"Big Al', 11: 'TV 55"'}, {10: '"Big Al'},
        {10: '"', 600: '"'}, {10: '"Big Al', 600: '"quoted"'}, {10: '"Big Al', 600: '"a, b"'},
        {900: '"Big Al', 990: 'TV 55"'},
    ],
)  # fmt: skip
def test_a_stray_quotation_mark_names_its_line(saved, monkeypatch, width, notes):
    monkeypatch.setattr("causaldecide.cli.tables.text.PART_BYTES", 2000)
    for ending in ("\n", "\r\n"):
        with pytest.raises(cd.InputError, match=f"Line {min(notes) + 2} .* opens a quotation"):
            Table(saved(people(width, notes).replace("\n", ending)), Layout(), ["b"]).whole()


@pytest.mark.parametrize("width", [slice(3), slice(2), slice(1, 3)])
def test_cells_with_line_breaks_are_not_stray(saved, width):
    notes = [
        "1 High St\nLeeds",
        "Hall, Main St\nLeeds, UK",
        "Dear Al,\n\nthanks,\nJo\n",
        'a "b"\nc',
    ]
    quoted = {i: '"' + note.replace('"', '""') + '"' for i, note in enumerate(notes, 1)}
    table = Table(saved(people(width, quoted | {600: 'TV 55"'})), Layout(), ["b"]).whole()
    assert table["b"].tolist() == [*notes, *["plain"] * 595, 'TV 55"', *["plain"] * 400]


def test_columns_that_were_not_named_get_types_where_nothing_is_lost(saved):
    head = "a,week,share,day,long,zip,doubt,twice,twice\n"
    rows = f"1,3,0.5,2024-01-31,{2**60},007,01/02/2024,1,1\n2,4,,,{2**60 + 1},8,02/02/2024,2,2\n"
    frame = Table(saved(head + rows), Layout(), ["a"]).whole_with_types()
    assert "".join(kind.kind for kind in frame.dtypes) == "OifMOOOOO"
