"""`to_arrow`, against the records that `rows` gives."""

import os
import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import rabbet.stream as rdb

RATIONAL = pa.struct([("numerator", pa.int32()), ("denominator", pa.int32())])
SOURCE = "DECLARE s STRING[14], b BYTE, u UINT, f FLOAT, i INTEGER, d DOUBLE STREAM src, 1/360 TEXTFILE 'x'\n"
EVERY_TYPE = "SELECT s, b, u, f, i, d, MAX(i : 1)/6, i/2, i/3, s+s STREAM out FROM src "


def write_random_records(count):
    random = np.random.default_rng(7)
    columns = [
        random.choice(['""', "oak", "Zürich", "aaaaaaaaaaaaaż", "日本語のテキスト"], count),
        random.integers(0, 256, count),
        random.integers(0, 2**32, count),
        random.standard_normal(count),
        random.integers(-(2**31), 2**31, count),
        random.standard_normal(count),
    ]
    tokens = np.column_stack([column.astype(str) for column in columns])
    tokens[(random.random(tokens.shape) < 0.2) & (np.arange(count)[:, None] > count // 3)] = "NULL"
    Path("x").write_text(" ".join(tokens.ravel()))


def values_of(table):
    table.validate(full=True)
    columns = [
        [Fraction(**value) if isinstance(value, dict) else value for value in column.to_pylist()]
        for column in table.columns
    ]
    return [list(row) for row in zip(*columns, strict=True)]


def open_written(store, descriptor, content):
    (store / "s.desc").write_text(descriptor)
    (store / "s").write_bytes(content)
    return rdb.Storage("s", "s", store, lock_dir=os.environ["TMPDIR"])


@pytest.mark.parametrize(
    "kept", ["", "RETENTION 37 0", "RETENTION 500 3", "RETENTION 777 VOLATILE", "VOLATILE"]
)
def test_every_type_and_every_store(engine, kept):
    write_random_records(5003)
    engine.compile(SOURCE + EVERY_TYPE + kept)
    assert engine.to_arrow("out").num_rows == 0
    engine.run()
    table = engine.to_arrow("out")
    numbers = [pa.uint8(), pa.uint32(), pa.float32(), pa.int32(), pa.float64(), RATIONAL]
    assert table.schema.types == [pa.string(), *numbers, pa.int32(), pa.int32(), pa.string()]
    assert table.column_names == [f"out_{i}" for i in range(10)]
    expected = [list(record) for record in engine.rows("out")]
    engine.close()
    assert values_of(table) == expected


def test_fields_ranges_and_times(engine, doubling):
    engine.compile(doubling + "\nSELECT AVG(x : 3) AS mean, x AS x STREAM smooth FROM src")
    engine.run()
    table = engine.to_arrow(
        "smooth", fields=["record_time", "mean", "record_index"], first=1, count=2, rational="double"
    )
    assert table.to_pydict() == {"record_time": [1.5, 2.0], "mean": [3.0, 4.5], "record_index": [1, 2]}
    assert engine.to_arrow("smooth", fields="x", first=6).to_pydict() == {"x": []}
    for kind, options in [
        (KeyError, {"fields": ["y"]}),
        (ValueError, {"fields": []}),
        (ValueError, {"rational": "text"}),
        (IndexError, {"first": 7}),
        (IndexError, {"first": -1}),
        (IndexError, {"count": 2**70}),
    ]:
        with pytest.raises(kind):
            engine.to_arrow("smooth", **options)
    with pytest.raises(KeyError):
        engine.to_arrow("rough")
    engine.close()
    with pytest.raises(rdb.ConfigError, match="there is no plan"):
        engine.to_arrow("smooth")


def test_an_array_is_a_list_that_is_null_as_a_whole(engine):
    Path("x").write_text("1 2 3 4 NULL 6 7 8 9")
    engine.compile("DECLARE v INTEGER[3] STREAM src, 1 TEXTFILE 'x'\nSELECT * STREAM late FROM src>2")
    engine.run(2)
    table = engine.to_arrow("src", first=1)
    assert table.schema.types == [pa.list_(pa.int32(), 3)]
    assert values_of(table) == [[None], [[7, 8, 9]]]


def test_stored_rationals(store):
    with open_written(store, "{ BYTE b RATIONAL r[2] }", struct.pack("<B4i", 9, 1, 2, -3, 4)) as storage:
        halves = [{"numerator": 1, "denominator": 2}, {"numerator": -3, "denominator": 4}]
        assert storage.to_arrow().to_pydict() == {"b": [9], "r": [halves]}
        assert storage.to_arrow(fields=["r", "record_time"], rational="double").to_pylist() == [
            {"r": [0.5, -0.75], "record_time": None}
        ]
    with pytest.raises(rdb.StorageError, match="closed"):
        storage.to_arrow()
    with (
        open_written(store, "{ RATIONAL r }", struct.pack("<2i", 1, 0)) as storage,
        pytest.raises(rdb.StorageError, match="denominator below 1"),
    ):
        storage.to_arrow()


def test_bytes_that_are_not_utf8_read_as_in_python(store):
    edges = [
        0,
        0x41,
        0x7F,
        0x80,
        0x8F,
        0x90,
        0x9F,
        0xA0,
        0xBF,
        0xC1,
        0xC2,
        0xDF,
        0xE0,
        0xED,
        0xF0,
        0xF4,
        0xF5,
    ]
    texts = np.random.default_rng(1).choice(edges, (40_000, 5)).astype(np.uint8)
    with open_written(store, "{ STRING s[5] }", texts.tobytes()) as storage:
        expected = [[bytes(text).partition(b"\0")[0].decode(errors="replace")] for text in texts]
        assert values_of(storage.to_arrow()) == expected
