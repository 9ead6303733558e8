"""`for` over `rows` and `chunks`. Rows are read in line; only a new chunk needs a call."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.extending import lower_builtin

from rabbet._core import Kind
from rabbet.functions.body import values
from rabbet.functions.body.rules import I8, I32, I64, Emitter, NumbaType, Operation, Policy, Value
from rabbet.functions.machine.columns import Column
from rabbet.sql.jitted import runtime
from rabbet.sql.jitted.handle_types import ChunkView, RowsType, chunk_type, new_handle, object_of


@lower_builtin("iternext", RowsType)  # type: ignore[untyped-decorator]
def _lower_next(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    (rows,) = signature.args
    step = types.Pair(rows.yield_type, types.boolean)
    # Numba looks for a failure inside a `try` only at the first instruction of the loop's body.
    # In a comprehension it looks only after the loop, which a second failure must therefore end.
    position, end, _ = runtime.cursor_members(Emitter(context, builder, Policy()), rows, arguments[0])
    stand_in = context.make_helper(builder, step)
    stand_in.second = builder.icmp_signed("<=", builder.load(position), builder.load(end))
    operation = Operation(step, (rows,), lambda emitter, cursor: _next(emitter, rows, step, cursor))
    result = runtime.lower(context, builder, operation, arguments, stand_in._getvalue())
    return imputils.impl_ret_new_ref(context, builder, step, result)


def _next(emitter: Emitter, rows: RowsType, step_type: NumbaType, cursor: Value) -> Value:
    builder = emitter.builder
    position, end, columns = runtime.cursor_members(emitter, rows, cursor)

    def has_rows() -> Value:
        return builder.icmp_signed("<", builder.load(position), builder.load(end))

    with builder.if_then(builder.not_(has_rows()), likely=False):
        failure = emitter.call("rabbet_sql_advance", I32, object_of(emitter, rows, cursor))
        with builder.if_then(cgutils.is_not_null(builder, failure), likely=False):
            builder.store(builder.add(builder.load(end), I64(1)), position)
        runtime.check(emitter, failure)
    step = emitter.context.make_helper(builder, step_type)
    with builder.if_then(has_rows(), likely=True):
        first = builder.load(position)
        following = builder.load(end) if rows.by_chunk else builder.add(first, I64(1))
        builder.store(following, position)
        if rows.by_chunk:
            items = [
                _chunk(column, object_of(emitter, rows, cursor), rows, first, builder.sub(following, first))
                for column in runtime.result_columns(emitter, rows.row, builder.load(columns))
            ]
            step.first = runtime.in_shape(emitter, rows.row, rows.yield_type, items)
        else:
            step.first = runtime.read_row(emitter, rows.row, builder.load(columns), first)
        step.second = cgutils.true_bit
    return step._getvalue()


def _chunk(column: Column, cursor: Value, rows: RowsType, first: Value, length: Value) -> Value:
    emitter, builder, type_ = column.emitter, column.builder, chunk_type(column.type)
    if isinstance(type_, ChunkView) and column.type.kind not in (Kind.date, Kind.interval):
        batch = new_handle(emitter, rows)
        emitter.call("rabbet_sql_share_batch", ir.VoidType(), cursor, batch.slot)
        data = builder.gep(
            builder.bitcast(column.data, I8.as_pointer()), [builder.mul(first, I64(column.type.kind.width))]
        )
        return values.array_view(emitter, type_, data, length, batch.owner)
    result, store = values.new_sequence(emitter, type_, length)
    with cgutils.for_range(builder, length) as loop:
        store(loop.index, column.read(builder.add(first, loop.index), copy=True, is_known_valid=True))
    return result
