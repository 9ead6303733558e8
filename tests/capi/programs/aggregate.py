"""An aggregate whose state is a structref. DuckDB's own bytes hold the address of its meminfo."""

import duckdb
import numpy as np
from memory import c_text, pointer, view
from numba import cfunc, njit, types
from numba.core import cgutils
from numba.experimental import structref
from numba.extending import intrinsic
from numbduck import ducklib
from numbduck.pybridge import extract_connection_ptr


@structref.register
class MeanType(types.StructRef):
    pass


MEAN = MeanType([("total", types.float64), ("count", types.int64)])
ADDRESS, INDEX = types.intp, types.uint64
alive = np.zeros(1, np.int64)
ALIVE = alive.ctypes.data


@intrinsic
def exported(typing_context, state):
    def lower(context, builder, signature, arguments):
        context.nrt.incref(builder, MEAN, arguments[0])
        return builder.ptrtoint(builder.extract_value(arguments[0], 0), cgutils.intp_t)

    return ADDRESS(MEAN), lower


@intrinsic
def borrowed(typing_context, meminfo):
    def lower(context, builder, signature, arguments):
        state = context.make_helper(builder, MEAN)
        state.meminfo = arguments[0]
        context.nrt.incref(builder, MEAN, state._getvalue())
        return state._getvalue()

    return MEAN(types.voidptr), lower


@intrinsic
def release(typing_context, state):
    def lower(context, builder, signature, arguments):
        context.nrt.decref(builder, MEAN, arguments[0])

    return types.void(MEAN), lower


@njit
def state_at(states, row):
    return borrowed(pointer(view(view(states, row + 1, np.intp)[row], 1, np.intp)[0]))


@cfunc(INDEX(ADDRESS))
def size(info):
    return 8


@cfunc(types.void(ADDRESS, ADDRESS))
def start(info, slot):
    state = structref.new(MEAN)
    state.total, state.count = 0.0, 0
    view(slot, 1, np.intp)[0] = exported(state)
    view(ALIVE, 1, np.int64)[0] += 1


@cfunc(types.void(ADDRESS, ADDRESS, ADDRESS))
def update(info, chunk, states):
    data = ducklib.duckdb_vector_get_data(ducklib.duckdb_data_chunk_get_vector(chunk, 0))
    for row, value in enumerate(view(data, ducklib.duckdb_data_chunk_get_size(chunk), np.float64)):
        state = state_at(states, row)
        state.total += value
        state.count += 1


@cfunc(types.void(ADDRESS, ADDRESS, ADDRESS, INDEX))
def combine(info, sources, targets, count):
    for row in range(np.intp(count)):
        source, target = state_at(sources, row), state_at(targets, row)
        target.total += source.total
        target.count += source.count


@cfunc(types.void(ADDRESS, ADDRESS, ADDRESS, INDEX, INDEX))
def finalize(info, states, output, count, offset):
    results = view(ducklib.duckdb_vector_get_data(output), offset + count, np.float64)
    for row in range(np.intp(count)):
        state = state_at(states, row)
        results[np.intp(offset) + row] = state.total / state.count


@cfunc(types.void(ADDRESS, INDEX))
def destroy(states, count):
    for row in range(np.intp(count)):
        release(state_at(states, row))
        view(ALIVE, 1, np.int64)[0] -= 1


con = duckdb.connect(config={"threads": 1})
mean = ducklib.duckdb_create_aggregate_function()
double = ducklib.duckdb_create_logical_type(ducklib.DUCKDB_TYPE_DOUBLE)
ducklib.duckdb_aggregate_function_set_name(mean, c_text("my_mean"))
ducklib.duckdb_aggregate_function_add_parameter(mean, double)
ducklib.duckdb_aggregate_function_set_return_type(mean, double)
steps = [step.address for step in (size, start, update, combine, finalize)]
ducklib.duckdb_aggregate_function_set_functions(mean, *steps)
ducklib.duckdb_aggregate_function_set_destructor(mean, destroy.address)
print(ducklib.duckdb_register_aggregate_function(extract_connection_ptr(con), mean))  # 0

print(con.execute("SELECT my_mean(i) FROM range(5000) t(i)").fetchall())  # [(2499.5,)]
grouped = "SELECT my_mean(i) FROM range(5000) t(i) GROUP BY i % 2 ORDER BY 1"
print(con.execute(grouped).fetchall())  # [(2499.0,), (2500.0,)]
con.close()
print(alive[0])  # 0
