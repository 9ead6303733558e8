"""The loops that make a scalar kernel (cpp/kernel/scalar.hpp) of a row function.

The row loop computes each row in order and stops at the first error. Where the body has no effects, the block
loop goes first, and the row loop runs only after a failure, to find the error.
"""

from collections.abc import Sequence
from typing import Any

from numba.core import cgutils

from rabbet.functions.body import values
from rabbet.functions.body.rules import I64, Emitter, Value
from rabbet.functions.declaration import Signature
from rabbet.functions.machine import steps
from rabbet.functions.machine.blocks import BlockLoop
from rabbet.functions.machine.columns import Column
from rabbet.functions.machine.row import Row
from rabbet.functions.machine.vectorizing import Plan


def define(
    context: Any, module: Any, row: Row, plan: Plan, names: Sequence[str], signature: Signature
) -> None:
    def columns(emitter: Emitter, arguments: Value, result: Value) -> list[Column]:
        inputs = steps.argument_columns(emitter, arguments, names, signature.parameters)
        return [*inputs, Column(emitter, result, signature.result, "the result")]

    def step_of(called: Row) -> Any:
        def emit(emitter: Emitter, arguments: Value, result: Value, index: Value) -> None:
            *inputs, output = columns(emitter, arguments, result)
            with emitter.builder.if_then(output.has_bit(index)):
                given = [
                    each.read(index, copy=called.may_write_arrays, is_known_valid=True) for each in inputs
                ]
                value = steps.call_row(emitter, called.name, called.signature, given)
                output.write(index, value)
                emitter.release(values.body_type(signature.result), value)

        return steps.define_step(context, module, emit)

    step = step_of(row)
    emitter = steps.start_entry(context, module)
    builder = emitter.builder
    call_context, arguments, result, count = builder.function.args
    if plan.row is not None:
        lane_step = step if plan.row is row else step_of(plan.row)
        blocks = BlockLoop(context, lane_step, [*signature.parameters, signature.result], plan.lanes)
        with builder.if_then(builder.icmp_signed(">", count, I64(1))):
            replay = builder.append_basic_block()
            blocks.run(emitter, columns(emitter, arguments, result), count, replay, folds=False)
            builder.ret(steps.OK)
            builder.position_at_end(replay)
    with cgutils.for_range(builder, count) as loop:
        status = steps.call_step(emitter, step, arguments, result, loop.index)
        with cgutils.if_unlikely(builder, status.is_error):
            builder.store(loop.index, builder.bitcast(call_context, I64.as_pointer()))  # its failed_row
        steps.report_error(emitter, status, sweep=True)
    steps.leave_entry(emitter, steps.OK, sweep=True)
