"""What `push` takes, and what it refuses."""

import array
import collections
import datetime
import math
import re
from decimal import Decimal
from fractions import Fraction
from random import Random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rabbet.stream as rdb

PAIR = "x INTEGER, y DOUBLE"
Swapped = collections.namedtuple("Swapped", "y x")


@pytest.fixture
def pushed(engine):
    """pushed(fields, data) gives the records."""

    def push(fields, data):
        engine.compile(
            f"DECLARE {fields} STREAM live, 1 PUSH\nSELECT * STREAM out FROM live RETENTION 99999 VOLATILE"
        )
        engine.push("live", data)
        engine.run()
        return [list(record) for record in engine.rows("out")]

    return push


class Tensor:
    """Has nothing but DLPack."""

    def __init__(self, values, device=1):
        self.__dlpack__ = values.__dlpack__
        self.__dlpack_device__ = lambda: (device, 0)


def unaligned(values):
    return np.frombuffer(b"?" + values.tobytes(), values.dtype, offset=1)


COLUMNS = {
    "list": lambda: [1, 2.0, np.int8(3)],
    "exact numbers": lambda: (True, Decimal("2.00"), Fraction(6, 2)),
    "range": lambda: range(1, 4),
    "deque": lambda: collections.deque([1, 2, 3]),
    "array.array": lambda: array.array("h", [1, 2, 3]),
    "rows of one": lambda: [[1], (2,), np.array([3])],
    "0-d arrays": lambda: [np.array(1), np.array(2.0), np.ma.array(3)],
    "2-D": lambda: np.array([[1], [2], [3]]),
    "strided": lambda: np.array([3, 0, 2, 0, 1])[::-2],
    "unaligned": lambda: unaligned(np.array([1.0, 2, 3])),
    "objects": lambda: np.array([1, 2, 3], object),
    "long double": lambda: np.array([1, 2, 3], np.longdouble),
    "DLPack": lambda: Tensor(np.array([1, 2, 3], np.float32)),
    "pandas": lambda: pd.Series([1, 2, 3], [7, 5, 6]),
    "pandas index": lambda: pd.Index([1, 2, 3]),
    "Polars": lambda: pl.Series([1, 2, 3]),
    "Arrow": lambda: pa.array([None, 1, 2, 3])[1:],
    "chunks": lambda: pa.chunked_array([[1], [], [2, 3]]),
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_one_column(pushed, make):
    assert pushed("x INTEGER", make()) == [[1], [2], [3]]
    assert pushed("x DOUBLE, y BYTE", {"X": make(), "y": [4, 5, 6]}) == [[1, 4], [2, 5], [3, 6]]


def masked_structure():
    data = np.array([(0.5, 1, "a"), (9, 2, "b"), (1.5, 9, "c")], [("Y", ">f4"), ("x", "i2"), ("z", "U1")])
    return np.ma.array(data, mask=[(0, 0, 0), (1, 0, 0), (0, 1, 0)])


NAMED = {"other": [datetime.date.min] * 3, "Y": [0.5, None, 1.5], "x": [1, 2, None]}
TABLES = {
    "rows": lambda: [(1, 0.5), [2, np.ma.masked], (pd.NA, 1.5)],
    "dicts": lambda: [{"x": 1, "y": 0.5, "other": 0}, {"y": None, "x": 2}, {"x": None, "y": 1.5}],
    "named tuples": lambda: [Swapped(0.5, 1), Swapped(None, 2), Swapped(1.5, None)],
    "dict": lambda: NAMED,
    "masked": lambda: np.ma.masked_invalid([[1, 0.5], [2, np.inf], [np.nan, 1.5]]),
    "by columns": lambda: np.ma.masked_invalid([[1, 2, np.nan], [0.5, np.inf, 1.5]]).T,
    "masked rows": lambda: list(np.ma.masked_invalid([[1, 0.5], [2, np.inf], [np.nan, 1.5]])),
    "structured": masked_structure,
    "pandas": lambda: pd.DataFrame(NAMED),
    "nullable pandas": lambda: pd.DataFrame(NAMED).convert_dtypes(),
    "pandas on Arrow": lambda: pd.DataFrame(NAMED).convert_dtypes(dtype_backend="pyarrow"),
    "categories": lambda: pd.DataFrame(NAMED).astype("category"),
    "Polars": lambda: pl.DataFrame(NAMED),
    "Arrow": lambda: pa.concat_tables([pa.table(NAMED)] * 2)[2:5].take([1, 2, 0]),
    "batches": lambda: pa.concat_tables([pa.table(NAMED)[:1], pa.table(NAMED)[1:]]).to_reader(),
    "DuckDB": lambda: duckdb.connect().sql("FROM (VALUES (0.5, 1), (NULL, 2), (1.5, NULL)) t(Y, x)"),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_tables(pushed, make):
    assert pushed(PAIR, make()) == [[1, 0.5], [2, None], [None, 1.5]]


@pytest.mark.parametrize(
    "record",
    [(1, 0.5), np.array([1, 0.5]), {"y": 0.5, "x": 1}, Swapped(0.5, 1), masked_structure().data[0]],
    ids=repr,
)
def test_one_record(pushed, record):
    assert pushed(PAIR, record) == [[1, 0.5]]


def test_a_pandas_row_is_one_record_and_a_labelled_column_is_not(pushed):
    frame = pd.DataFrame({"t": ["a", "b"], "Y": [0.5, None], "x": [1, 2]}).set_index("t", drop=False)
    assert [pushed(PAIR, row) for _, row in frame.iterrows()] == [[[1, 0.5]], [[2, None]]]
    assert pushed("x DOUBLE", frame[["Y", "x"]].iloc[0]) == [[1]]
    assert pushed("x DOUBLE", frame.x) == [[1], [2]]


def test_scalars(pushed):
    for value in (7, 7.0, np.float32(7), np.array(7), Decimal(7)):
        assert pushed("x UINT", value) == [[7]]
    assert pushed(PAIR, None) == pushed(PAIR, (None, None)) == [[None, None]]
    assert pushed("s STRING[4]", "żó") == pushed("s STRING[4]", "żó".encode()) == [["żó"]]
    assert pushed(PAIR, []) == pushed(PAIR, np.array([])) == pushed(PAIR, pa.table(NAMED)[:0]) == []


def test_nan_is_null_only_in_pandas(pushed):
    for values in ([math.nan], np.array([math.nan]), pl.Series([math.nan])):
        assert repr(pushed("x FLOAT", values)) == "[[nan]]"
    assert pushed("x FLOAT", pd.Series([math.nan])) == pushed("x FLOAT", pd.array([None], "Int8")) == [[None]]


LIMITS = {"BYTE": np.uint8, "INTEGER": np.int32, "UINT": np.uint32}


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_every_number_fits_or_is_refused(pushed, dtype):
    edges = [0, 1, -1, 0.5, 255, 256, 2**31 - 1, 2**31, -(2**31), -(2**31) - 1, 2**32 - 1, 2**32, 2**63 - 1]
    with np.errstate(all="ignore"):
        values = np.concatenate([np.array([edge]).astype(dtype) for edge in [*edges, 6e-8, math.inf]])
    for form in (np.array, pa.array, lambda each: each.astype(each.dtype.newbyteorder())):
        assert pushed("x DOUBLE", form(values)) == [[float(value)] for value in values]
        assert pushed("x FLOAT", form(values)) == [[float(value)] for value in values.astype("f4")]
        for name, whole in LIMITS.items():
            limits = np.iinfo(whole)
            fits = np.array(
                [limits.min <= value <= limits.max and value % 1 == 0 for value in values.tolist()]
            )
            assert pushed(f"x {name}", form(values[fits])) == [[int(value)] for value in values[fits]]
            for value in values[~fits]:
                with pytest.raises(rdb.PushError):
                    pushed(f"x {name}", form(np.array([value])))


def test_nulls_at_every_offset(pushed):
    random = Random(1)
    values = [random.choice([None, index]) for index in range(2100)]
    column = pa.array(values, pa.int16())
    for first in range(10):
        assert pushed("x INTEGER", column[first:]) == [[value] for value in values[first:]]
    masked = np.ma.masked_invalid(np.array(values, float).repeat(2))[::2]
    assert pushed("x INTEGER", masked) == [[value] for value in values]


WORDS = ["", None, "żółw", "more than twelve bytes", "żółw"]
TEXTS = {
    "list": lambda: WORDS,
    "NumPy": lambda: np.ma.masked_equal([str(word) for word in WORDS], "None"),
    "NumPy bytes": lambda: np.ma.masked_equal([str(word).encode() for word in WORDS], b"None"),
    "pandas": lambda: pd.Series(WORDS),
    "pandas objects": lambda: pd.Series(WORDS, dtype=object),
    "Polars": lambda: pl.Series(["x", *WORDS])[1:],
    "Polars categories": lambda: pl.Series(WORDS, dtype=pl.Categorical),
    "dictionary": lambda: pa.array(["unused, and too long for the field", *WORDS]).dictionary_encode()[1:],
    "null in a dictionary": lambda: pa.array(WORDS).dictionary_encode(null_encoding="encode"),
    **{
        str(kind): lambda kind=kind: pa.array(["x", *WORDS], kind)[1:]
        for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view())
    },
}


@pytest.mark.parametrize("make", TEXTS.values(), ids=TEXTS)
def test_text(pushed, make):
    assert pushed("s STRING[22]", make()) == [[word] for word in WORDS]


@pytest.mark.parametrize(
    "kind",
    [
        pa.decimal32(9, 3),
        pa.decimal64(18, 4),
        pa.decimal128(38, 9),
        pa.decimal128(38, 30),
        pa.decimal256(76, 20),
        pa.decimal128(9, -3),
    ],
    ids=str,
)
def test_decimals_round_once(pushed, kind):
    random = Random(2)
    digits = [random.randrange(10 ** random.randint(0, kind.precision)) for _ in range(300)]
    values = [Decimal(f"{random.choice('+-') if number else ''}{number}e{-kind.scale}") for number in digits]
    assert pushed("x DOUBLE", pa.array([*values, None], kind)) == [[float(value)] for value in values] + [
        [None]
    ]
    assert pushed("x INTEGER", pa.array([Decimal(-7000), Decimal(0)], kind)) == [[-7000], [0]]


LISTS = [[1, 2], None, [3, None]]
ARRAYS = {
    "by field": lambda: [(LISTS[0], 7), (None, 8), (LISTS[2], 9)],
    "by element": lambda: [(1, 2, 7), (None, None, 8), (3, None, 9)],
    "dicts": lambda: [{"h": h, "n": n} for h, n in zip(LISTS, [7, 8, 9], strict=True)],
    "2-D": lambda: {"h": np.ma.masked_equal([[1, 2], [0, 0], [3, 0]], 0), "n": [7, 8, 9]},
    "numbered": lambda: pl.DataFrame({"h_1": [2, 0, None], "H_0": [1, None, 3], "n": [7, 8, 9]}),
    "pandas": lambda: pd.DataFrame({"h": LISTS, "n": [7, 8, 9]}),
    "list": lambda: pa.table({"h": [[0], *LISTS], "n": [6, 7, 8, 9]})[1:],
    "fixed list": lambda: pa.table(
        {"h": pa.array([[0, 0], *LISTS], pa.list_(pa.int8(), 2))[1:], "n": [7, 8, 9]}
    ),
    "Polars": lambda: pl.DataFrame({"h": LISTS, "n": [7, 8, 9]}),
}


@pytest.mark.parametrize("make", ARRAYS.values(), ids=ARRAYS)
def test_one_null_makes_an_array_null(pushed, make):
    assert pushed("h INTEGER[2], n BYTE", make()) == [[1, 2, 7], [None, None, 8], [None, None, 9]]


@pytest.mark.parametrize("kind", [pa.list_(pa.int16(), 3), pa.list_(pa.float32()), pa.large_list(pa.int64())])
def test_many_lists(engine, pushed, kind):
    rows = np.arange(27_000).reshape(-1, 3).tolist()
    assert pushed("h UINT[3]", pa.array(rows, kind)[5:]) == rows[5:]
    rows[7000][1] = -1
    with pytest.raises(rdb.PushError, match=r"row 6995, column 'h' \(UINT\[3\]\): '-1' does not fit"):
        engine.push("live", pa.array(rows, kind)[5:])


def test_a_null_struct_is_a_null_record(pushed):
    structs = pa.StructArray.from_arrays(
        [pa.array([9, 1, 0.5]), pa.array([9, 2, 3])], ["x", "y"], mask=pa.array([False, False, True])
    )
    assert pushed(PAIR, structs[1:]) == [[1, 2], [None, None]]


def test_an_exact_name_wins(pushed):
    assert pushed("x INTEGER, X INTEGER", pa.table({"X": [1], "x": [2]})) == [[2, 1]]


def failing_reader():
    def batches():
        yield pa.record_batch({"x": [1], "y": [2]})
        raise OSError("the sensor is gone")

    return pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64(), "y": pa.int64()}), batches())


REFUSALS = [
    (
        PAIR,
        [(1, 2), (1.5, 2)],
        "row 1, column 'x' (INTEGER): '1.5' does not fit. The field holds whole numbers",
    ),
    (PAIR, np.array([[1, 2], [np.nan, 2]]), "row 1, column 'x' (INTEGER): 'nan' does not fit"),
    (PAIR, pa.concat_tables([pa.table({"x": [n], "y": [0]}) for n in (1, 2, 2**31)]), "row 2, column 'x'"),
    (PAIR, (1, "2"), "row 0, column 'y' (DOUBLE): the text '2' is not a number"),
    (PAIR, (1, 10**400), "column 'y' (DOUBLE): the integer is too large"),
    (PAIR, (1, Decimal("1e400")), "column 'y' (DOUBLE): '1E+400' does not fit"),
    (PAIR, (Decimal("1.00000000000000000001"), 1), "The field holds whole numbers"),
    (PAIR, (1, 2j), "column 'y' (DOUBLE): it is a complex, not a number or text"),
    (PAIR, (1, np.timedelta64(1, "ns")), "column 'y' (DOUBLE): it is a date, a time or a duration"),
    (PAIR, [1, 2, 3], "row 0, columns 'x', 'y': a row must have 2 values, not 3"),
    (PAIR, [(1, 2), (3,)], "row 1, columns 'x', 'y': a row must have 2 values, not 1"),
    (PAIR, [(1, 2), Swapped(1, 2)], "it is a tuple, not a number"),
    (PAIR, np.zeros(4), "columns 'x', 'y': the shape must be (rows, 2) or (2,), not (4,)"),
    (PAIR, np.zeros((2, 3)), "not (2, 3)"),
    (PAIR, np.zeros((1, 1, 2)), "not (1, 1, 2)"),
    (PAIR, pd.Series([1, 2]), "not (2, 1)"),
    (PAIR, iter([(1, 2)]), "it is a list_iterator"),
    (PAIR, pl.DataFrame({"x": [1], "z": [2]}), "there is no column 'y' among 'x', 'z'"),
    (PAIR, pd.DataFrame([[1, 2, 3]], columns=["x", "y", "y"]), "there is more than one column 'y'"),
    (PAIR, {"x": [1, 2], "y": [1]}, "column 'y' has the length 1, and column 'x' 2"),
    (PAIR, [{"x": 1, "y": 2}, {"x": 1}], "row 1, column 'y' (DOUBLE): the row has no value of that name"),
    (PAIR, {"x": [1], "y": np.array([1], "M8[ns]")}, "column 'y' (DOUBLE): an array of datetime64[ns] holds"),
    (PAIR, pa.table({"x": [1], "y": [datetime.date.min]}), "column 'y' (DOUBLE) is given dates"),
    (PAIR, failing_reader(), "the sensor is gone"),
    ("x FLOAT", np.array([1, 1e39]), "row 1, column 'x' (FLOAT): '1e+39' does not fit"),
    ("x BYTE", np.array([1, -1]), "'-1' does not fit. It is outside the range of 0 to 255"),
    ("x INTEGER", pa.array([Decimal("-1.50")]), "'-1.50' does not fit. The field holds whole numbers"),
    ("x FLOAT", Tensor(np.zeros(1), device=2), "column 'x' (FLOAT): the tensor is not in the CPU's memory"),
    ("s STRING[3]", ["abc", "żó"], "row 1, column 's' (STRING[3]): 'żó' takes 4 bytes"),
    ("s STRING[3]", ["a\0"], "holds a zero byte"),
    ("s STRING[3]", ["\ud800"], "cannot be encoded as UTF-8"),
    ("s STRING[3]", np.array([12]), "'12' does not fit. It is a number, not text"),
    ("h BYTE[2]", pa.table({"h": [[1, 2], [3]]}), "row 1, column 'h' (BYTE[2]): the row has 1 values, not 2"),
    ("h BYTE[2]", pa.table({"h": [1, 2]}), "column 'h' (BYTE[2]): each row must have 2 values, not 1"),
    ("h BYTE[2]", {"h_0": [1]}, "there is no column 'h_1'"),
]


@pytest.mark.parametrize(("fields", "data", "message"), REFUSALS, ids=[case[2][-40:] for case in REFUSALS])
def test_a_refused_push_takes_nothing(engine, pushed, fields, data, message):
    with pytest.raises(rdb.PushError, match=f"^cannot push to 'live': .*{re.escape(message)}") as refusal:
        pushed(fields, data)
    assert isinstance(refusal.value, rdb.DataError) and isinstance(refusal.value, ValueError)
    assert (engine.pending("live"), engine.run(), engine.failed) == (0, 0, False)
    engine.push("live", None)
    assert engine.run() == 1


def test_a_refused_relation_leaves_its_connection_usable(pushed):
    con = duckdb.connect()
    con.create_function("halve", lambda x: x / 2, ["BIGINT"], "DOUBLE")
    with pytest.raises(rdb.PushError, match="row 1, column 'x'"):
        pushed("x INTEGER", con.sql("SELECT halve(range) AS x FROM range(5000)"))
    assert pushed("x FLOAT", con.sql("SELECT halve(3) AS x")) == [[1.5]]


def test_the_data_is_copied(engine):
    values = np.array([1, 2], np.int32)
    engine.compile("DECLARE x INTEGER STREAM live, 1 PUSH\nSELECT x STREAM out FROM live")
    engine.push("live", values)
    values[:] = 0
    engine.run()
    assert engine.to_numpy("out").tolist() == [[1], [2]]


def test_frames_and_relations_need_no_pyarrow(program):
    printed = program("""
        import sys
        sys.modules["pyarrow"] = None
        import duckdb, pandas, polars
        engine = rdb.Engine()
        engine.compile("DECLARE x INTEGER, s STRING[1] STREAM live, 1 PUSH \\n SELECT * STREAM out FROM live")
        engine.push("live", pandas.DataFrame({"x": [1, None], "s": [None, "a"]}))
        engine.push("live", polars.DataFrame({"x": [2], "s": ["b"]}))
        engine.push("live", duckdb.sql("SELECT 3 AS x, 'c' AS s"))
        engine.run()
        print([list(record) for record in engine.rows("out")])
    """)
    assert printed == "[[1, None], [None, 'a'], [2, 'b'], [3, 'c']]"
