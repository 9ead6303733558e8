"""to_numpy and window, against NumPy's own conversions."""

import gc
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import rabbet.stream as rdb

DTYPES = ["float32", "float64", "int32", "int64"]
RECORDS = 20_000  # several chunks of reading


def load(engine, fields, text, select="*"):
    Path("x.txt").write_text(text)
    engine.compile(f"DECLARE {fields} STREAM src, 1 TEXTFILE 'x.txt'\nSELECT {select} STREAM out FROM src")
    engine.run()


@pytest.fixture(params=["", f"RETENTION {RECORDS - 777} VOLATILE", "RETENTION 3000 5"])
def table(request, engine):
    """The retained records of the stream `out`, which has a field of each declarable type."""
    random = np.random.default_rng(1)
    records = np.empty(RECORDS, [("b", "u1"), ("i", "<i4"), ("u", "<u4"), ("f", "<f4"), ("d", "<f8")])
    for name in records.dtype.names:
        records[name] = random.uniform(0, 255 if name == "b" else 2e9, RECORDS)
    records["d"] *= -1
    records.tofile("x.bin")
    engine.compile(
        "DECLARE b BYTE, i INTEGER, u UINT, f FLOAT, d DOUBLE STREAM src, 1 BINFILE 'x.bin'\n"
        f"SELECT * STREAM out FROM src {request.param}"
    )
    engine.run()
    return np.column_stack([records[name] for name in records.dtype.names])[engine.retained_from("out") :]


def test_to_numpy(engine, table):
    names = [field.name for field in engine.schema("out")]
    for dtype in DTYPES:
        np.testing.assert_array_equal(engine.to_numpy("out", dtype=dtype), table.astype(dtype), strict=True)
    chosen = engine.to_numpy("out", fields=[names[4], names[0], names[4]], first=RECORDS - 9000, count=8000)
    np.testing.assert_array_equal(chosen, table[-9000:-1000, [4, 0, 4]])
    assert engine.to_numpy("out", first=RECORDS).shape == (0, 5)


def test_windows(engine, table):
    names = [engine.schema("out")[index].name for index in (1, 4)]
    for size, stride in [
        (1, 1),
        (7, 1),
        (7, 3),
        (7, 7),
        (7, 10),
        (9000, 500),
        (2, 9000),
        (len(table), 10**30),
    ]:
        expected = sliding_window_view(table[:, [1, 4]], size, axis=0)[::stride].transpose(0, 2, 1)
        window = engine.window("out", fields=names, size=size, stride=stride)
        assert np.array_equal(window, expected.astype("float32"))
    assert engine.window("out", fields=names, size=RECORDS + 1).shape == (0, RECORDS + 1, 2)


def test_null_is_nan_and_never_an_integer(engine):
    load(engine, "a INTEGER, b INTEGER", "1 2 NULL 4 5 6", "a, b")
    np.testing.assert_array_equal(engine.to_numpy("out"), [[1, 2], [np.nan, 4], [5, 6]])
    with pytest.raises(ValueError, match="field 'out_0' holds NULL, which int64 cannot represent"):
        engine.to_numpy("out", dtype="int64")
    assert engine.to_numpy("out", fields=["out_1"], dtype=np.int32).tolist() == [[2], [4], [6]]
    assert engine.to_numpy("out", dtype="int32", first=2).tolist() == [[5, 6]]


@pytest.mark.parametrize(
    ("kind", "token", "dtype", "expected"),
    [
        ("DOUBLE", "-2147483648.9", "int32", -(2**31)),
        ("DOUBLE", "2147483647.9", "int32", 2**31 - 1),
        ("DOUBLE", "-2147483649", "int32", None),
        ("FLOAT", "2147483648", "int32", None),
        ("DOUBLE", str(-(2**63)), "int64", -(2**63)),
        ("DOUBLE", str(2**63), "int64", None),
        ("UINT", "2147483648", "int32", None),
        ("UINT", "4294967295", "int64", 2**32 - 1),
    ],
)
def test_the_edges_of_integers(engine, kind, token, dtype, expected):
    load(engine, f"a {kind}", token)
    if expected is None:
        with pytest.raises(ValueError, match="NaN, infinity or a value out of range"):
            engine.to_numpy("out", dtype=dtype)
    else:
        assert engine.to_numpy("out", dtype=dtype).item() == expected


def test_rationals_and_what_is_not_finite(engine):
    load(engine, "a INTEGER, d DOUBLE", "-7 1e308", "MAX(a : 1)/2, d*d, d*d-d*d")
    np.testing.assert_array_equal(engine.to_numpy("out"), [[-3.5, np.inf, np.nan]])
    assert engine.to_numpy("out", fields="out_0", dtype="int32").item() == -3
    for field in ["out_1", "out_2"]:
        with pytest.raises(ValueError, match=f"field '{field}' holds NaN"):
            engine.to_numpy("out", fields=[field], dtype="int64")


def test_arrays_are_flattened(engine):
    Path("x.txt").write_text("0 0 0 1 2 3 NULL 5 6")
    engine.compile("DECLARE v INTEGER[2], w DOUBLE STREAM src, 1 TEXTFILE 'x.txt'")
    engine.step()
    assert engine.to_numpy("src", fields=["w", "v"]).tolist() == [[3, 1, 2]]
    engine.step()
    np.testing.assert_array_equal(engine.to_numpy("src"), [[np.nan, np.nan, 6]])


def test_refusals(engine):
    load(engine, "a INTEGER, s STRING[3]", "1 one 2 two", "a, s")
    for kind, options in [
        (ValueError, {}),
        (ValueError, {"fields": []}),
        (ValueError, {"fields": ["out_0"], "dtype": "int16"}),
        (ValueError, {"fields": ["out_0"], "dtype": ">f8"}),
        (ValueError, {"fields": ["out_0"], "dtype": "nonsense"}),
        (KeyError, {"fields": ["a"]}),
        (IndexError, {"fields": ["out_0"], "first": -1}),
        (IndexError, {"fields": ["out_0"], "first": 3}),
        (IndexError, {"fields": ["out_0"], "count": -1}),
        (IndexError, {"fields": ["out_0"], "first": 1, "count": 2}),
    ]:
        with pytest.raises(kind):
            engine.to_numpy("out", **options)
    for size, stride in [(0, 1), (1, 0), (10**30, 1)]:
        with pytest.raises(ValueError, match=r"at least 1|too large"):
            engine.window("out", fields=["out_0"], size=size, stride=stride)


def test_a_window_shares_its_array_and_outlives_the_engine():
    engine = rdb.Engine()
    load(engine, "a INTEGER", "1 2 3 4 5", "a")
    window = engine.window("out", fields=["out_0"], size=3, stride=2)
    window.to_numpy()[0, 0, 0] = 9
    assert engine.record("out", 0)[0] == 1
    del engine
    gc.collect()

    assert repr(window) == "<Window out fields=['out_0'] shape=(2, 3, 1) stride=2 dtype=float32>"
    assert (window.fields, window.size, len(window), window[1].tolist()) == (
        ("out_0",),
        3,
        2,
        [[3], [4], [5]],
    )
    assert window.__dlpack_device__() == (1, 0)
    assert window.to_numpy().flags.c_contiguous
    for view in [np.asarray(window), np.from_dlpack(window)]:
        assert np.shares_memory(view, window.to_numpy())
    assert not np.shares_memory(np.array(window), window.to_numpy())
    with pytest.raises(ValueError, match="copy"):
        np.asarray(window, dtype="float64", copy=False)


def test_an_unknown_field_lists_the_others(engine, doubling):
    engine.compile(doubling)
    with pytest.raises(KeyError, match=r"'x'\nThe fields are out_0. In a plan, `SELECT x AS x` keeps a name"):
        engine.to_numpy("out", fields=["x"])
