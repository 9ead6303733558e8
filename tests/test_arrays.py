"""Calls from Python: single values, and arrays with broadcasting."""

import datetime as dt
import decimal
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

import rabbet as rb


class Point(NamedTuple):
    x: float
    y: int | None


@rb.udf
def ratio(a: float, b: int) -> float:
    return a / b


@rb.udf
def fill(a: float | None, b: float) -> float | None:
    if b < 0:
        return None
    return b if a is None else a


@rb.udf
def norm(values: list[float], scale: float = 1.0) -> float:
    return np.sqrt((values * values).sum()) * scale


def identity(annotation):
    return rb.udf(lambda value: value, name="f", signatures=[((annotation,), annotation)])


@given(numpy_st.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=40, max_dims=3), st.data())
def test_broadcasting_agrees_with_numpy(shapes, data):
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    arrays = []
    for shape in shapes.input_shapes:
        array = random.integers(1, 100, shape).astype(
            data.draw(st.sampled_from(["i1", "u2", ">i4", "i8", "u8", "f2", "f4", "f8", "O"]))
        )
        array = np.asarray(array, order=data.draw(st.sampled_from("CF")))
        array = array[::-1] if array.ndim and data.draw(st.booleans()) else array
        arrays.append(
            np.ma.MaskedArray(array, random.random(shape) < 0.3) if data.draw(st.booleans()) else array
        )
    result = ratio(*arrays)
    expected_mask = np.ma.getmaskarray(arrays[0]) | np.ma.getmaskarray(arrays[1])
    expected = np.ma.getdata(arrays[0]).astype(float) / np.ma.getdata(arrays[1]).astype(float)
    assert np.shape(result) == shapes.result_shape
    assert (np.ma.getmaskarray(result) == expected_mask).all()
    assert (np.ma.filled(result, 0) == np.where(expected_mask, 0, expected)).all()


def test_a_masked_row_has_no_errors():
    masked = np.ma.MaskedArray([1.0, 2.0, 3.0], [0, 1, 1])
    assert ratio(masked, [2, 0, 1.5]).tolist() == [0.5, None, None]
    assert ratio(masked, np.array([2, 0, np.nan])).tolist() == [0.5, None, None]
    assert ratio(None, np.zeros(2)).tolist() == [None, None]
    assert ratio(None, 0) is None
    assert ratio(np.ma.masked, 0) is None


def test_an_optional_result_is_a_masked_array():
    result = fill(np.ma.MaskedArray([1, 2, 3], [0, 1, 0]), np.array([5, 6, -1]))
    assert (result.tolist(), result.data[2]) == ([1, 6, None], 0)
    assert np.ma.isMaskedArray(fill(np.ones(2), 1))
    assert fill([None, 2], 7).tolist() == [7, 2]


@pytest.mark.parametrize(
    ("annotation", "value", "error"),
    [
        (int, 1.5, ValueError),
        (int, float("nan"), ValueError),
        (int, 2**63, OverflowError),
        (int, 1e30, OverflowError),
        (int, "1", TypeError),
        (np.uint8, -1, OverflowError),
        (np.float32, 1e300, OverflowError),
        (float, 1j, TypeError),
        (float, np.timedelta64(1, "s"), TypeError),
        (bool, 1, TypeError),
        (str, b"a", TypeError),
        (bytes, "a", TypeError),
        (dt.date, dt.datetime(2020, 1, 1, 12), ValueError),
        (dt.date, np.datetime64("2020-01-01T12"), ValueError),
        (dt.datetime, dt.datetime(2020, 1, 1, tzinfo=dt.UTC), TypeError),
        (dt.datetime, np.datetime64(1, "ns"), ValueError),
        (dt.timedelta, np.timedelta64(1, "M"), TypeError),
        (dt.timedelta, 5, TypeError),
    ],
)
def test_an_argument_that_would_change_is_an_error(annotation, value, error):
    function = identity(annotation)
    for argument in (value, np.array([value]), [value]):
        with pytest.raises(error, match=r"^f\(\): argument 'value' must be "):
            function(argument)


def test_arguments_that_convert():
    assert (
        ratio(decimal.Decimal("1.5"), 3.0) == ratio(np.float32(1.5), np.uint8(3)) == ratio(b=3, a=1.5) == 0.5
    )
    assert ratio(range(3), True).tolist() == [0, 1, 2]
    assert type(ratio(np.array(1), np.array(2))) is np.float64
    with pytest.raises(TypeError, match=r"ratio\(\): missing a required argument: 'b'"):
        ratio(1)
    with pytest.raises(ValueError, match="broadcast"):
        ratio(np.ones(2), np.ones(3, int))


def test_pandas_columns():
    frame = pd.DataFrame({"a": [1.0, 2.0], "b": pd.array([2, None], "Int64"), "s": ["x", None]})
    assert ratio(frame.a, frame.b).tolist() == [0.5, None]
    assert identity(str)(frame.s).tolist() == ["x", None]
    times = pd.Series(pd.to_datetime(["2020-01-02 03:04", None]))
    assert identity(dt.datetime)(times).tolist() == [dt.datetime(2020, 1, 2, 3, 4), None]
    assert identity(dt.datetime)(pd.NaT) is None
    with pytest.raises(TypeError):
        identity(dt.datetime)(times.dt.tz_localize("UTC"))


@pytest.mark.parametrize(
    "column",
    [
        pa.array,
        lambda values: pa.chunked_array([values[:1], values[1:]], pa.array(values).type),
        lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
        lambda values: pytest.importorskip("polars").Series(values),
    ],
)
def test_nulls_of_arrow_columns(column):
    for kind, values in [
        (int, [2**60 + 1, None]),
        (float | None, [1.5, None]),
        (bool, [True, None]),
        (str, ["x", None]),
        (dt.date, [dt.date(2020, 1, 2), None]),
    ]:
        assert identity(kind)(column(values)).tolist() == values
    assert np.isnan(identity(float)(column([np.nan, None]))[0])
    nulls = rb.udf(lambda xs: xs.count(None), signatures=[((list[int | None],), int)])
    assert nulls(column([1, None, None])) == 2
    assert nulls(column([[1, None], None, []])).tolist() == [1, None, 0]


def test_times():
    days = np.array(["1969-12-31", "NaT", "2024-02-29"], "M8[D]")
    assert identity(dt.date)(days).tolist() == days.tolist()
    assert identity(dt.datetime)(days[::2]).dtype == "M8[us]"
    spans = np.array([-90000, 1], "m8[s]")
    assert identity(dt.timedelta)(spans).tolist() == spans.tolist()
    assert identity(dt.timedelta)(spans[0]) == dt.timedelta(hours=-25)
    assert identity(dt.datetime)(np.datetime64("1960-01-01T01:02:03.000004")) == dt.datetime(
        1960, 1, 1, 1, 2, 3, 4
    )
    with pytest.raises(OverflowError, match="years 1 to 9999"):
        identity(dt.date)(np.datetime64("12000-01-01"))


def test_text():
    words = np.array([["a", "größer"], ["😀" * 20, ""]])
    for array in (words, words.astype(object), words.astype("T")):
        assert identity(str)(array).tolist() == words.tolist()
    assert identity(bytes)([b"a\0", bytearray(b"b")]).tolist() == [b"a\0", b"b"]


def test_the_last_axis_is_the_list():
    table = np.arange(24).reshape(2, 3, 4)
    np.testing.assert_allclose(norm(table, np.ones(3)), np.linalg.norm(table, axis=-1))
    np.testing.assert_allclose(norm(table.T), np.linalg.norm(table.T, axis=-1))
    np.testing.assert_allclose(norm(table.astype(object)), np.linalg.norm(table, axis=-1))
    assert norm([3, 4]) == norm(np.array([3, 0, 4])[::2]) == norm((3.0, 4)) == norm(pd.Series([3, 4])) == 5
    assert norm([3, 4], np.arange(2)).tolist() == norm(np.array([3, 4]), np.arange(2)).tolist() == [0, 5]
    assert norm(np.array([[3, 4], None, []], object)).tolist() == [5, None, 0]
    assert norm(np.empty((2, 0))).tolist() == [0, 0]
    with pytest.raises(ValueError, match="an element of argument 'values' is NULL"):
        norm(np.ma.MaskedArray([[1, 2]], [[0, 1]]))
    assert identity(list[str])(np.array([["a", "b"]])).tolist() == [["a", "b"]]
    assert identity(list[str])(np.array(["a", "b"], object)) == ["a", "b"]
    assert identity(list[list[int]])(np.eye(2)) == [[1, 0], [0, 1]]


def test_records():
    function = identity(Point)
    assert function({"y": 2, "x": 1}) == function((1, 2)) == Point(1, 2)
    result = function(np.array([(2, 1.5, 0)], [("Y", "i4"), ("x", "f8"), ("extra", "i1")]))
    assert (result.dtype.names, result.tolist()) == (("x", "y"), [(1.5, 2)])
    assert function([Point(1, None), None, (3, 4)]).tolist() == [(1, None), (None, None), (3, 4)]
    assert function(function([Point(1, None)])).tolist() == [(1, None)]
    with pytest.raises(TypeError, match="has no field 'y'"):
        function(np.zeros(1, [("x", "f8")]))
    with pytest.raises(TypeError, match="field 'x', must be float"):
        function(("a", 1))


def test_small_arrays_in_any_layout_agree_with_numpy():
    function = rb.udf(lambda a, b: a * 3 // b, signatures=[((int, int), int)])
    table = np.arange(1, 25).reshape(4, 6)
    layouts = [
        table,
        table[:0],
        table.T,
        table[:, ::2],
        table.astype(">i8"),
        table.astype("i4"),
        table[0, :1],
    ]
    for a in layouts:
        b = np.full(a.shape, 2)
        np.testing.assert_array_equal(function(a, b), a * 3 // b, strict=True)
        assert function(np.ma.masked_all(3, int), 1).count() == 0  # leaves NULLs in the reused columns
    np.testing.assert_array_equal(function(table, table[0]), table * 3 // table[0])
    with pytest.raises(ZeroDivisionError):
        function(table, table - 24)
    assert function(6, 2) == 9
    assert table[0, 0] == 1


def test_threads_share_a_function():
    function = rb.udf(lambda s, n: s * n, signatures=[((str, int), str)])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: function(np.array(["é"] * 3000), n).tolist(), range(16)))
    assert results == [["é" * n] * 3000 for n in range(16)]
