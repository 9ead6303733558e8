"""numbduck's contenders among the aggregates. The columns are DOUBLE and hold no NULL.

numbduck's own form keeps a structref for each group. A state of plain numbers can also lie in DuckDB's own
bytes, so the variance has that as a second contender.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numba import carray, cfunc, njit, types
from numba.experimental import structref
from numbduck import ducklib
from numbduck.pybridge import extract_connection_ptr
from numbox.utils.meminfo import borrow_structref, export_meminfo, release_meminfo

from benchmarks import aggregate_bodies
from benchmarks.numbduck_host import column, pointer, values

inlined = njit(inline="always", error_model="numpy")
# DuckDB holds only the addresses of these.
_callbacks = []


class Form(NamedTuple):
    """Jitted functions. All but `start` and `release` take what `fetch` makes of a state's address."""

    size: int
    start: Callable[..., None]
    fetch: Callable[..., Any]
    release: Callable[..., None] | None
    update: Callable[..., None]
    combine: Callable[..., None]
    finalize: Callable[..., float]


@structref.register
class _StateType(types.StructRef):
    pass


def _structref_form(fields, fill, update, combine, finalize) -> Form:
    state_type = _StateType(fields)

    @inlined
    def start(address):
        state = structref.new(state_type)
        fill(state)
        carray(pointer(address), 1, np.intp)[0] = export_meminfo(state)

    @inlined
    def fetch(address):
        return borrow_structref(state_type, carray(pointer(address), 1, np.intp)[0])

    @inlined
    def release(address):
        release_meminfo(carray(pointer(address), 1, np.intp)[0])

    return Form(8, start, fetch, release, update, combine, finalize)


def _collecting(finish: Callable[..., float], has_two_columns: bool) -> Form:
    """Keeps the rows in one array that doubles, which is quicker than a typed list."""

    @inlined
    def fill(state):
        state.rows, state.count = np.empty(8), 0

    @inlined
    def append(state, value):
        if state.count == len(state.rows):
            state.rows = np.concatenate((state.rows, state.rows))
        state.rows[state.count] = value
        state.count += 1

    @inlined
    def update(state, x, y):
        append(state, x)
        if has_two_columns:
            append(state, y)

    @inlined
    def combine(state, other):
        state.rows = np.concatenate((state.rows[: state.count], other.rows))
        state.count += other.count

    @inlined
    def finalize(state):
        return finish(state.rows[: state.count])

    return _structref_form(
        [("rows", types.float64[::1]), ("count", types.intp)], fill, update, combine, finalize
    )


def median() -> Form:
    return _collecting(njit(lambda rows: np.median(rows)), has_two_columns=False)


def rate_of_return() -> Form:
    solve = njit(aggregate_bodies.rate_of_return, error_model="numpy")
    return _collecting(njit(lambda rows: solve(rows[0::2].copy(), rows[1::2].copy())), has_two_columns=True)


def _variance_methods():
    variance = aggregate_bodies.Variance
    update, combine, finalize = map(inlined, (variance.update, variance.combine, variance.finalize))

    @inlined
    def fill(state):
        state.n, state.mean, state.m2 = 0, 0.0, 0.0

    return fill, inlined(lambda state, x, _: update(state, x)), combine, finalize


def variance() -> Form:
    return _structref_form(
        [("n", types.int64), ("mean", types.float64), ("m2", types.float64)], *_variance_methods()
    )


def variance_in_place() -> Form:
    layout = np.dtype([("n", "i8"), ("mean", "f8"), ("m2", "f8")])
    fill, *methods = _variance_methods()
    fetch = inlined(lambda address: carray(pointer(address), 1, layout)[0])
    return Form(layout.itemsize, inlined(lambda address: fill(fetch(address))), fetch, None, *methods)


def _compiled(form: Form, arity: int) -> list[Any]:
    size, start, fetch, release, update, combine, finalize = form
    word = types.intp

    def update_rows(info, chunk, states):
        rows = ducklib.duckdb_data_chunk_get_size(chunk)
        x, y = column(chunk, 0, rows, np.float64), column(chunk, arity - 1, rows, np.float64)
        for row, address in enumerate(carray(pointer(states), rows, np.intp)):
            update(fetch(address), x[row], y[row])

    def combine_states(info, sources, targets, count):
        others = carray(pointer(sources), count, np.intp)
        for index, address in enumerate(carray(pointer(targets), count, np.intp)):
            combine(fetch(address), fetch(others[index]))

    def finalize_states(info, states, result, count, offset):
        out = values(result, offset + count, np.float64)
        for index, address in enumerate(carray(pointer(states), count, np.intp)):
            out[offset + index] = finalize(fetch(address))

    def destroy_states(states, count):
        for address in carray(pointer(states), count, np.intp):
            release(address)

    signatures = {
        (lambda info: size): word(word),
        (lambda info, address: start(address)): types.void(word, word),
        update_rows: types.void(*[word] * 3),
        combine_states: types.void(*[word] * 4),
        finalize_states: types.void(*[word] * 5),
    } | ({destroy_states: types.void(word, word)} if release else {})
    return [cfunc(signature, error_model="numpy")(callback) for callback, signature in signatures.items()]


def register(con: duckdb.DuckDBPyConnection, name: str, form: Form, arity: int) -> None:
    callbacks = _compiled(form, arity)
    _callbacks.append(callbacks)
    function, double = (
        ducklib.duckdb_create_aggregate_function(),
        ducklib.duckdb_create_logical_type(ducklib.DUCKDB_TYPE_DOUBLE),
    )
    text = np.frombuffer(name.encode() + b"\0", np.uint8)
    ducklib.duckdb_aggregate_function_set_name(function, text.ctypes.data)
    for _ in range(arity):
        ducklib.duckdb_aggregate_function_add_parameter(function, double)
    ducklib.duckdb_aggregate_function_set_return_type(function, double)
    ducklib.duckdb_aggregate_function_set_functions(function, *(each.address for each in callbacks[:5]))
    if form.release:
        ducklib.duckdb_aggregate_function_set_destructor(function, callbacks[5].address)
    state = ducklib.duckdb_register_aggregate_function(extract_connection_ptr(con), function)

    handles = np.array([function, double], np.intp)
    ducklib.duckdb_destroy_aggregate_function(handles.ctypes.data)
    ducklib.duckdb_destroy_logical_type(handles[1:].ctypes.data)
    if state != ducklib.DuckDBSuccess:
        raise RuntimeError(f"numbduck could not register {name}")
