import io
import signal
import subprocess
import sys
import tracemalloc
from datetime import date
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import causaldecide as cd
from causaldecide.cli.tables.layout import Layout
from causaldecide.cli.tables.reading import Table
from causaldecide.cli.tables.writing import write_table
from causaldecide.cli.tables.xlsx import check_rows

IDS = ["007", "12345678901234567890123", "-1e5", "NA", "+44 (20) 7946", "x_9", "東京", 'a,"b"\nc']
FORMULAS = ["=1+1", "@SUM(A1)", "-2+cmd|' /C calc'!A0", "+A1", "-A2&B2", "\t=A1", "-2*3"]


def read(path, *wanted):
    return Table(path, Layout(), wanted).whole()


@pytest.mark.parametrize("ending", ["csv", "tsv", "CSV.GZ", "parquet", "xlsx"])
def test_ids_pass_through_unchanged(tmp_path, ending):
    table, path = pd.DataFrame({"id": IDS, "<b> $x$": IDS[::-1]}), tmp_path / f"out.{ending}"
    write_table([table[:3], table[3:]], path, Layout())
    assert read(path, "id").to_dict("list") == table.to_dict("list")


@pytest.mark.parametrize("ending", ["csv", "parquet", "xlsx"])
def test_parquets_types_pass_through_whichever_part_has_the_gaps(tmp_path, monkeypatch, ending):
    monkeypatch.setattr("causaldecide.cli.tables.typed.PART_CELLS", 1)
    long, path = 2**62 + 1, tmp_path / f"out.{ending}"
    cells = {"id": long, "on": True, "day": date(2024, 1, 31), "sum": Decimal("1.50"), "l": [1, 2]}
    source = pa.table({"x": [0.5, 1.0]} | {name: [None, cell] for name, cell in cells.items()})
    parquet.write_table(source, tmp_path / "in.parquet")
    write_table(Table(tmp_path / "in.parquet", Layout()).parts(), path, Layout())
    if ending == "parquet":
        assert parquet.read_table(path).equals(source)
    else:
        back = read(path, "id").astype(str).iloc[1]
        assert (back["id"], back["on"], back["day"][:10]) == (str(long), "True", "2024-01-31")
        assert float(back["sum"]) == 1.5


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.text('a ,;"\r\né', min_size=1), st.floats(), st.booleans()), min_size=1),
    st.sampled_from([",.", ";,", ",,", "\t."]),
)
def test_pandas_reads_back_the_text_that_is_written(tmp_path_factory, rows, marks):
    table, path = pd.DataFrame(rows, columns=list("abc")), tmp_path_factory.mktemp("t") / "o.csv"
    write_table([table], path, Layout(*marks))
    stream = io.BytesIO(path.read_bytes())
    back = pd.read_csv(stream, sep=marks[0], decimal=marks[1])
    pd.testing.assert_frame_equal(back, table, check_exact=True)


def test_formulas_stay_text(tmp_path):
    table = pd.DataFrame({"=A1": FORMULAS, "ecp": -1.5})
    with pytest.warns(UserWarning, match="8 cells would run as formulas"):
        write_table([table], tmp_path / "out.csv", Layout())
    expected = {"'=A1": [f"'{text}" for text in FORMULAS], "ecp": [-1.5] * 7}
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == expected
    write_table([table], tmp_path / "out.csv", Layout(), verbatim=True)
    assert pd.read_csv(tmp_path / "out.csv").equals(table)


def test_a_workbooks_text_stays_text(tmp_path):
    texts = [*FORMULAS, "{=A1}", "http://example.com", "<r></r></is><f>1</f><is><r></r>"]
    write_table([pd.DataFrame({"=A1": texts})], tmp_path / "out.xlsx", Layout())
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [(c.value, c.data_type) for c in cells] == [(t, "s") for t in ["=A1", *texts]]


def test_a_workbooks_memory_does_not_grow_with_its_rows(tmp_path):
    part = pd.DataFrame({"id": "a", "x": np.arange(500.0)})

    def peak(parts):
        tracemalloc.start()
        write_table([part] * parts, tmp_path / "out.xlsx", Layout())
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(10) - peak(2) < 4000 * 50


def test_what_excel_cannot_hold_is_refused_and_leaves_no_file(tmp_path):
    with pytest.raises(cd.InputError, match="Excel cannot hold"):
        write_table([pd.DataFrame({"id": ["a" * 40_000]})], tmp_path / "out.xlsx", Layout())
    with pytest.raises(cd.InputError, match="Excel holds 1,048,575 rows"):
        check_rows(2_000_000)
    assert list(tmp_path.iterdir()) == []


def test_a_gzip_header_holds_no_name_and_no_time(tmp_path):
    write_table([pd.DataFrame({"x": [1]})], tmp_path / "out.csv.gz", Layout())
    assert (tmp_path / "out.csv.gz").read_bytes()[3:8] == bytes(5)


TROUBLE = """
import os, resource, signal, sys, tempfile, pathlib, pandas
from causaldecide.cli import app, main
from causaldecide.cli.tables import layout, writing

def parts():
    yield pandas.DataFrame({"x": [0.5]})
    %s

@app.app.command()
def write():
    writing.write_table(parts(), pathlib.Path(tempfile.tempdir, "out.xlsx"), layout.Layout())

tempfile.tempdir = sys.argv[1]
main(["write"])
"""


@pytest.mark.parametrize(
    ("trouble", "status", "lines"),
    [
        ("os.kill(os.getpid(), signal.SIGTERM)", 128 + signal.SIGTERM, 0),
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))", 1, 1),
    ],
)
def test_a_stopped_write_leaves_no_file_and_no_traceback(tmp_path, trouble, status, lines):
    command = [sys.executable, "-B", "-c", TROUBLE % trouble, tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (status, lines), done.stderr
    assert list(tmp_path.iterdir()) == []
