"""TABLEFILE. It depends on DuckDB's version, unlike the rest of the stream engine."""

import datetime
import gzip
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path
from random import Random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rabbet.stream as rdb

PAIR = "x INTEGER, y DOUBLE"
CLEAN = [[1, 2.5], [None, -0.125], [30, None]]


@pytest.fixture
def engine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with rdb.Engine() as opened:
        yield opened


@pytest.fixture
def read(engine):
    """read(fields, content) gives the records. A dict or an Arrow table is saved as Parquet."""

    def run(fields, content, slots=None, path="table", option="", **options):
        if isinstance(content, str | bytes):
            Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
        else:
            pq.write_table(pa.table(content), path)
        rql = f"DECLARE {fields} STREAM src, 1 TABLEFILE '{path}' {option}\nSELECT * STREAM out FROM src"
        engine.compile(rql, **options)
        engine.run(slots)
        return [list(record) for record in engine.rows("out")]

    return run


@pytest.mark.parametrize(
    "content",
    [
        "x,y\n1,2.5\n,-0.125\n30,\n",
        "x,y\r1,2.5\r,-0.125\r30,",
        '\ufeff"X","Y"\r\n"1","2.5"\r\n"","-0.125"\r\n"30",""\r\n',
        "y\tnote\tx\n2.5\ta, b\t1\n-0.125\t\t\n\t#\t30\n",
        "x|y\n1|2.5\nNULL|-.125\n30|NA\n",
        " x , y \n 1 , 2.5 \n  , -0.125 \n+30 , nan \n",
        "x;y\n1;2,5\n;-0,125\n30;\n",
        "sep=;\nx;y\n1;2.5\n;-0.125\n30;\n",
        'x,y\n1,"2,5"\n,"-0,125"\n30,\n',
        "x,y\n1.0,25E-1\n,-1.25e-1\n3e1,\n",
        "Run 7,\n,\n\nx,y\n1,2.5\n\n,-0.125\n30,\n,\n\n,\n",
        "Y,\r\nx,y\r\n1,2.5\r\n,-0.125\r\n30,\r\n,\r\n",
        '"Run\n7"\r\nx,y,"long\nname"\r\n1,2.5,"a\nb"\r\n,-0.125,\r\n30,,\r\n',
        ",x,y,,\n0,1,2.5,,\n1,,-0.125,,\n2,30,,,\n",
        b"x,y,caf\xe9\n1,2.5,\xe9\n,-0.125,\n30,,\n",
        {"Y": [2.5, -0.125, None], "x": [1, None, 30], "when": [datetime.date.min] * 3},
        {
            "nested": [{"x": 0, "y": [0]}] * 3,
            "x": [1.0, None, 30.0],
            "y": pa.array([2.5, -0.125, None], "f4"),
        },
        {"x": [Decimal("1.0"), None, Decimal(30)], "y": [Decimal("2.5"), Decimal("-0.125"), None]},
        {
            "x": ["1", None, "30"],
            "y": pa.array([Decimal("2.5"), Decimal("-0.125"), None], pa.decimal128(38, 20)),
        },
    ],
    ids=lambda content: repr(content)[:40],
)
def test_spellings_of_one_table(read, content):
    assert read(PAIR, content) == CLEAN


def test_an_empty_row_keeps_its_place_except_at_the_end(read):
    assert read(PAIR, "x,y\n,\n1,2\n,\n3,4\n,\n") == [[None, None], [1, 2], [None, None], [3, 4]]
    assert read("x INTEGER", "t,x\n0,1\n1,\n,\n") == [[1], [None]]
    assert read("x DOUBLE", "x\n1,5\n\n3\n\n\n") == [[1.5], [None], [3]]
    assert read("x DOUBLE", 'x\n1\n""\n') == [[1], [None]]


def test_a_title_may_be_a_fields_name(read):
    assert read("level INTEGER", "Level\n\ntime,level\n0,7\n") == [[7]]
    assert read("name STRING[4]", ",name\n0,name\n") == [["name"]]


def test_headings_that_are_no_names(read):
    text = 'Flow rate (m³/s),Temp [°C],"Accel-X\nraw",max,h[0],h[1],x (mm),X\n1,2,3,4,5,6,7,8\n'
    fields = "flow_rate_m_s BYTE, Temp_C BYTE, accel_x_raw BYTE, max_ BYTE, h BYTE[2], x_mm BYTE, x BYTE"
    assert read(fields, text) == [[1, 2, 3, 4, 5, 6, 7, 8]]
    assert read(PAIR, "# x,y\n1,2\n") == read(PAIR, {"x (%)": [1], "Y:": [2]}) == [[1, 2]]


def test_a_total_may_be_data(read):
    assert read("x INTEGER", "kind,x\ntotal,1\npart,2\ntotal,3\n") == [[1], [2], [3]]
    assert read("total INTEGER", "total\n") == []


def test_a_space_after_each_separator_is_no_text(read):
    assert read("n BYTE, s STRING[3]", "n, s\n1, a b\n2, \n") == [[1, "a b"], [2, None]]


def test_numbers_that_could_be_grouped(read):
    assert read(PAIR, "x,y\n1,1.234\n") == read(PAIR, "x;y\n1;1,234\n") == [[1, 1.234]]
    assert read("y DOUBLE", "x\ty\n1\t1,234\n1\t0,5\n") == [[1.234], [0.5]]
    assert read("y DOUBLE", "x;y\n1;1.234\n1;0.5\n") == [[1.234], [0.5]]


def test_values_are_not_changed(read):
    assert read("x FLOAT", "x\n1.0000000596046447754\n1e-50\n-inf\n") == [[1 + 2**-23], [0], [-np.inf]]
    assert read("x UINT, b BYTE", "x,b\n4294967295,TRUE\n0,false\n") == [[2**32 - 1, 1], [0, 0]]
    words = ["007", " a ", "NULL", 'say "more than twelve"', "żółw"]
    text = "n,s\n" + "".join('0,"' + word.replace('"', '""') + '"\n' for word in words) + "0,\n"
    expected = [[word] for word in [*words, None]]
    assert read("s STRING[22]", text) == read("s STRING[22]", {"s": [*words, None]}) == expected
    assert read("s STRING[10], b BYTE", {"s": [datetime.date(2024, 2, 1)], "b": [True]}) == [
        ["2024-02-01", 1]
    ]
    assert read("x BYTE, X BYTE", {"X": [1], "x": [2]}) == read("x BYTE, X BYTE", "X,x\n1,2") == [[2, 1]]


def test_arrays(read):
    expected = [[1, 2], [None, None], [None, None]]
    assert read("h INTEGER[2]", "h_1,H_0\n2,1\n,3\n4,\n") == expected
    assert read("h INTEGER[2]", {"h": [[1, 2], None, [3, None]]}) == expected


REFUSALS = [
    (
        "x,y\n1,2\n1.5,2\n",
        "data row 2, column 'x' (INTEGER): '1.5' does not fit. The field holds whole numbers",
    ),
    ({"x": [1, 1.5], "y": [2, 2]}, "data row 2, column 'x' (INTEGER): '1.5' does not fit"),
    ({"x": [Decimal("2.5")], "y": [2]}, "'2.5' does not fit. The field holds whole numbers"),
    ({"x": [2**31], "y": [2]}, "outside the range"),
    ("x,y\n1.00000000000000000001,2\n", "The field holds whole numbers"),
    ("x,y\n2147483648,2\n", "outside the range"),
    ("x,y\n1,1e999\n", "too large for the type"),
    ("x,y\n0x10,1\n", "Write a plain number"),
    ("x,y\n1,12_1\n", "'12_1' does not fit"),
    ("x,y\n1,+-9\n", "'+-9' does not fit"),
    ('x,y\n1,"1,234"\n', "'1,234' does not fit. Its mark may be a decimal one, or may group thousands"),
    ("x;y\n1.000;2\n", "'1.000' does not fit. Its mark may be a decimal one"),
    ("x;y\n1;0,5\n1;1.234\n", "'1.234' does not fit. Its mark may be a decimal one"),
    ("x;y\n1;1.234,5\n", "grouped digits"),
    ("x,y\n1,5%\n", "without a unit"),
    ("x,y\n1,#DIV/0!\n", "a spreadsheet's error"),
    ("x,y\ns,mV\n1,2\n", "data row 1, column 'x' (INTEGER): 's' does not fit. It is not a number"),
    ("x,y\n1,2,5\n", "Line: 2 | Original Line: 1,2,5 | Expected Number of Columns: 2 Found: 3"),
    ("title\nx,y\n1,2\n3\n", "Line: 4 | Original Line: 3 | Expected Number of Columns: 2 Found: 1"),
    ('x,y\n1,"2\n3,4\n', "unterminated quote"),
    ("x,y\n1,2\r\n3,4\n", "mixes kinds of line endings"),
    ('"a" title\nx,y\n1,2\n', "quote"),
    ("title\r\nx,y\n1,2\n", "line endings"),
    (b"x,y\n1,\xe9\n", "not utf-8"),
    ("t,x,y\n0,1,2\n1,3,4\nTotal,4,6\n,,\n", "its last row starts with 'Total', and seems to be a summary"),
    ("x,z\n1,2\n", "there is no column 'y' among 'x', 'z'"),
    ("1,2\n3,4\n", "there is no column 'x' among '1', '2'. The table seems to have no header"),
    ("x,Y (mV)\n1,2\n", "there is no column 'y' among 'x', 'Y (mV)' (declare 'y_mv')"),
    ("x,-y,y²,Δy,|y|,y%\n", "there is no column 'y' among 'x', '-y', 'y²', 'Δy', '|y|', 'y%'"),
    ("x,y (%),y (°)\n", "there is more than one column 'y'"),
    ("x,y,y\n1,2,3\n", "there is more than one column 'y'"),
    (pa.table([[1], [2], [3]], ["x", "y", "y"]), "there is more than one column 'y'"),
    ({"x": [1], "y": [datetime.date.min]}, "column 'y' holds DATE, which is not a number"),
    ({"x": [1], "y": [[1, 2]]}, "column 'y' has a list of 2 values, not 1"),
    ("", "the file is empty"),
    ("x,y\n1,2\n".encode("utf-16"), "the file is UTF-16"),
    (gzip.compress(b"x,y\n1,2\n", mtime=0), "the file is compressed"),
    (b"PK\x03\x04", "workbook"),
    (b"PAR1 and no more than that", "magic bytes"),
]


@pytest.mark.parametrize(("content", "message"), REFUSALS, ids=[message[-30:] for _, message in REFUSALS])
def test_the_cause_is_named(read, content, message):
    with pytest.raises(rdb.DataError, match=f"(?s)^'/.*/table'.*{re.escape(message)}") as error:
        read(PAIR, content)
    assert not re.search("/proc/|Possible|_mode", str(error.value))


def test_the_results_before_a_bad_cell_stay(engine, read):
    text = "x,y\n" + "1,2\n" * 5000 + "1,oops\n0.5,2\n"
    with pytest.raises(rdb.DataError, match="data row 5001, column 'y'"):
        read(PAIR, text)
    assert engine.to_numpy("out").tolist() == [[1, 2]] * 5000
    assert read(PAIR, text, bad_tokens="null")[4999:] == [[1, 2], [1, None], [None, 2]]


@pytest.mark.parametrize(("cell", "value"), [("NA", None), ("nan", None), ("inf", np.inf), ('"0,5"', 0.5)])
def test_an_unusual_cell_anywhere(engine, read, cell, value):
    for place in (0, 2047, 2048, 9000):
        cells = [f"{n}.5" for n in range(10_000)]
        records = [[float(each)] for each in cells]
        cells[place], records[place] = cell, [value]
        text = "n,x\n" + "".join(f"0,{each}\n" for each in cells)
        assert read("x DOUBLE", text, 20_000, option="REPEAT") == records * 2


def test_both_parsers_of_floats_agree(read):
    """DuckDB's reads a file until it fails, as at NA."""
    random = Random(3)
    parts = ["0", "1", "12", "99999999", "39", "400", ".", ".", "e", "E", "-", "+", " ", "x", "f", "inf"]
    cells = sorted({"".join(random.choices(parts, k=random.randint(1, 6))) for _ in range(20_000)})
    Path("cells").write_text("".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    for kind in ("FLOAT", "DOUBLE"):
        options = f"auto_detect = false, ignore_errors = true, columns = {{n: 'INT', x: '{kind}'}}"
        taken = (
            duckdb.connect().sql(f"SELECT n FROM read_csv('cells', {options}) WHERE isfinite(x)").fetchall()
        )
        body = "".join(f"0,{cells[n]}\n" for (n,) in taken if "+-" not in cells[n])
        quick, careful = (read(f"x {kind}", f"n,x\n0,{first}\n{body}") for first in ("", "NA"))
        assert len(quick) > 500 and repr(quick) == repr(careful)


def test_a_late_malformed_line_is_no_quiet_end(read):
    with pytest.raises(rdb.DataError, match="Line: 600002"):
        read(PAIR, "x,y\n" + "1,2\n" * 600_000 + "1\n1,2\n")


@pytest.mark.parametrize("count", [1, 3, 2048, 20_000])
@pytest.mark.parametrize("is_csv", [True, False])
def test_the_end_of_the_file(engine, read, count, is_csv):
    content = "x\n" + "".join(f"{n}\n" for n in range(count)) if is_csv else {"x": range(count)}
    records = [[n] for n in range(count)]
    assert read("x INTEGER", content) == records
    assert (engine.end_of_input, engine.record_count("src")) == (True, count + 1)
    assert read("x INTEGER", content, 2 * count + 1, option="REPEAT") == records * 2 + [[0]]
    assert read("x INTEGER", content, count + 2, option="ONESHOT", until_eof=False) == records + [[None]] * 2


def test_a_table_without_rows_gives_no_record(engine, read):
    assert read(PAIR, "x,y") == read("x BYTE", {"x": pa.array([], "i1")}) == []
    assert (engine.end_of_input, engine.slots_done, engine.step()) == (True, 0, None)
    assert read(PAIR, "x,y\n,\n", 2, option="REPEAT") == [[None, None]] * 2


@pytest.mark.parametrize(
    "path", ["*.csv", "[a].csv", "a\\b?.gz", "x=9/a.csv", "~/a.csv", "s3://a.csv", '"; -- $1']
)
@pytest.mark.parametrize("content", ["x\n1\n", {"x": [1]}], ids=["CSV", "Parquet"])
def test_a_path_is_a_local_file(engine, path, content):
    Path("a.csv").write_text("x\n2\n")
    Path(path).parent.mkdir(exist_ok=True)
    with Path(path).open("wb") as file:
        file.write(content.encode()) if isinstance(content, str) else pq.write_table(pa.table(content), file)
    engine.compile(f"DECLARE x INTEGER STREAM src, 1 TABLEFILE '{path}'\nSELECT x STREAM out FROM src")
    engine.run()
    assert engine.to_numpy("out").tolist() == [[1]]


def test_a_pattern_matches_nothing(engine):
    Path("a.csv").write_text("x\n2\n")
    with pytest.raises(rdb.IOError, match=r"cannot read '\*.csv'"):
        engine.compile("DECLARE x INTEGER STREAM src, 1 TABLEFILE '*.csv'\nSELECT x STREAM out FROM src")


def test_names_of_columns_stay_text(read):
    odd = "'\"); SELECT error('x') --"
    assert (
        read("select$ BYTE", {odd: [0], "select$": [1]})
        == read("select$ BYTE", f"{odd},select$\n0,1")
        == [[1]]
    )


def test_disposable(engine, read):
    assert read("x BYTE", "x\n1", option="DISPOSABLE") == [[1]]
    engine.close()
    assert not Path("table").exists()


@pytest.mark.parametrize("text", ["x,y\n1,2\n", "1;2\n", "x\ty\n1\t2\n", "PAR1\x15\x04"])
def test_a_text_file_points_here(engine, text):
    Path("x").write_text(text)
    engine.compile(f"DECLARE {PAIR} STREAM src, 1 TEXTFILE 'x'\nSELECT * STREAM out FROM src")
    with pytest.raises(rdb.DataError, match="TABLEFILE"):
        engine.run()


def test_engines_read_in_parallel_and_close_their_files(engine):
    duckdb.connect().sql("COPY (SELECT range AS x FROM range(300000)) TO 'a.parquet'")
    duckdb.connect().sql("COPY (FROM 'a.parquet') TO 'a.csv'")

    def differences(_):
        with rdb.Engine() as own:
            own.compile("""
                DECLARE x INTEGER STREAM A, 1 TABLEFILE 'a.csv'
                DECLARE x DOUBLE STREAM B, 1 TABLEFILE 'a.parquet'
                SELECT A[0]-B[0] STREAM out FROM A+B""")
            own.run(250_000)
            return own.record_count("out"), own.to_numpy("out").any()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(differences, range(3))) == {(250_000, False)}
    assert not [link for link in Path("/proc/self/fd").iterdir() if link.resolve().stem == "a"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet"])
def test_a_file_is_streamed_without_numba_or_pyarrow(engine, name):
    duckdb.connect().sql(f"COPY (SELECT hash(range) AS x FROM range(4000000)) TO '{name}'")
    source = f"""if True:
        import re, sys, rabbet.stream as rdb
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
        engine = rdb.Engine()
        engine.compile("DECLARE x DOUBLE STREAM s, 1 TABLEFILE '{name}'\\nSELECT x STREAM t FROM s VOLATILE")
        engine.run(500_000)
        before = peak()
        print(engine.run(3_400_000), peak() - before < 12, "numba" in sys.modules, "pyarrow" in sys.modules)
    """
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr, done.stdout) == (0, "", "3400000 True False False\n")
