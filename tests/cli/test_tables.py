import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import causaldecide as cd
from causaldecide.cli.reading import Layout, read_table, with_names, with_numbers
from causaldecide.cli.writing import check_size, write_table
from causaldecide.data.columns import read_numbers

IDS = ["007", "12345678901234567890123", "1e5", "NA", "+44 (20) 7946", "-x_9", "東京", 'a,"b"\nc']
FORMULAS = ["=1+1", "@SUM(A1)", "-2+cmd|' /C calc'!A0", "+HYPERLINK (A1)"]


@pytest.fixture
def read(tmp_path):
    def build(content, name="in.csv", **layout):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, Layout(**layout))

    return build


@pytest.mark.parametrize("ending", ["csv", "tsv", "CSV.GZ", "parquet", "xlsx"])
def test_ids_pass_through_unchanged(tmp_path, ending):
    table, path = pd.DataFrame({"id": IDS, "<b> $x$": IDS[::-1]}), tmp_path / f"out.{ending}"
    write_table(table, path, Layout())
    assert read_table(path, Layout()).to_dict("list") == table.to_dict("list")


def test_long_whole_numbers_with_gaps_stay_exact(tmp_path):
    long = 2**62 + 1
    pd.DataFrame({"id": pd.array([long, None]), "x": 1}).to_parquet(tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet", Layout())
    for name, expected in (("a.csv", str(long)), ("a.xlsx", str(long)), ("a.parquet", long)):
        write_table(table, tmp_path / name, Layout())
        assert read_table(tmp_path / name, Layout())["id"][0] == expected


def test_formulas_stay_text(tmp_path):
    table = pd.DataFrame({"=A1": FORMULAS, "ecp": -1.5})
    write_table(table, tmp_path / "out.xlsx", Layout())
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in cells] == [(t, "s") for t in ["=A1", *FORMULAS]]
    with pytest.warns(UserWarning, match="5 cells would run as formulas"):
        write_table(table, tmp_path / "out.csv", Layout())
    expected = {"'=A1": [f"'{text}" for text in FORMULAS], "ecp": [-1.5] * 4}
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == expected
    write_table(table, tmp_path / "out.csv", Layout(), verbatim=True)
    assert pd.read_csv(tmp_path / "out.csv").equals(table)


def test_what_excel_cannot_hold_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(cd.InputError, match="Excel cannot hold"):
        write_table(pd.DataFrame({"id": ["a\x01"]}), tmp_path / "out.xlsx", Layout())
    with pytest.raises(cd.InputError, match="Excel holds 1,048,575 rows"):
        check_size(tmp_path / "out.xlsx", 2_000_000)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\ufefftown , net_worth\r\nKöln, 1.5\r\n\r\n   \r\nBonn,2\r\n,\r\n", {}),
        ("TOWN,Net Worth,\nKöln,1.5,\nBonn,2,", {}),
        (
            "town;net_worth\nKöln;1,5\nBonn;2\n".encode("cp1252"),
            {"separator": ";", "decimal": ",", "encoding": "cp1252"},
        ),
        (
            "town\tnet_worth\nKöln\t1.5\nBonn\t2\n".encode("utf-16"),
            {"separator": "tab", "encoding": "utf-16"},
        ),
        ("Report\ntown,net_worth\nKöln,1.5\nBonn,2\n", {"skip_rows": 1}),
        (gzip.compress("town,net_worth\nKöln,1.5\nBonn,2\n".encode()), {"name": "in.csv.gz"}),
    ],
)
def test_files_as_people_save_them_read_alike(read, content, options):
    names = ["town", "net_worth"]
    frame = with_numbers(with_names(read(content, **options), names), names, options.get("decimal"))
    assert frame.to_dict("list") == {"town": ["Köln", "Bonn"], "net_worth": [1.5, 2]}


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("a;b\n1;2\n", "in.csv", "--separator ';'"),
        ("a;b\n1,5;2\n", "in.csv", "--separator"),
        ("Report,,\na,b,c\n1,2,3\n", "in.csv", "--skip-rows"),
        ("a,b\n1,2\n3\n", "in.csv", "Expected 2 columns, got 1"),
        ('a,b\n1,"x\n2,y\n', "in.csv", "before 'x' is never closed"),
        ("a,b\nKöln,1\n".encode("cp1252"), "in.csv", "--encoding"),
        ("a,b\nx,1\n".encode("utf-16"), "in.csv", "--encoding"),
        (gzip.compress(b"a,b\n1,2\n" * 99)[:-12], "in.csv.gz", "file is complete"),
        ("id,zip,x\n1,a,2\nTotal,,2\n", "in.csv", "row of totals"),
        ("", "in.csv", "Empty"),
        ("a,b\n", "in.xlsx", "of the kind that its name says"),
        ("a,b\n", "in.parquet", "of the kind that its name says"),
        ("a,b\n", "in.xls", "must end in one of"),
    ],
)
def test_a_file_that_cannot_be_read_safely_names_the_cause(read, content, name, cause):
    with pytest.raises(cd.InputError, match=cause):
        read(content, name)


def test_a_thousands_point_is_not_read_as_a_fraction(read):
    frame = with_numbers(read("x;y\n1.234;1\n2,5;1\n", separator=";"), ["x"], ",")
    with pytest.raises(cd.InputError, match="plain numbers"):
        read_numbers(frame["x"])


cells = st.floats(allow_infinity=False).map(repr) | st.sampled_from(
    [" 1 ", "+2", "3.", ".5", "1E3", "N/A", None]
)


@given(st.lists(cells, min_size=1))
def test_quick_conversion_agrees_with_the_studys_own(texts):
    frame = pd.DataFrame({"x": pd.array(texts, dtype="string")})
    found = with_numbers(frame, ["x"], ".")["x"]
    np.testing.assert_array_equal(read_numbers(found), read_numbers(frame["x"]))


def test_codes_with_leading_zeros_stay_text(read):
    assert with_numbers(read("zip,y\n01234,1\n98765,1\n"), ["zip"], ".")["zip"][0] == "01234"
