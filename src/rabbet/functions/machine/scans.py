"""The loops that make a table kernel (cpp/kernel/table.hpp) of a generator.

The state is the generator's own struct. Closing it frees the scan's whole heap, wherever it had stopped.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from numba.core import cgutils

from rabbet.functions.body.rules import I64, Emitter, Value
from rabbet.functions.declaration import Signature
from rabbet.functions.machine import steps
from rabbet.functions.machine.columns import Column
from rabbet.functions.machine.row import Row

_METHOD, _STATE, _ARGUMENTS, _PRODUCED = range(4)  # TableKernel::Call


class Generator(NamedTuple):
    """`start(state, *arguments)` fills the state. `resume(state)` gives `(row,)`, or None at the end."""

    start: Row
    resume: Row


def define(
    context: Any, module: Any, generator: Generator, names: Sequence[str], signature: Signature
) -> None:
    def open_scan(emitter: Emitter, call: Value, _: Value, __: Value) -> None:
        table = steps.word(emitter, call, _ARGUMENTS)
        inputs = steps.argument_columns(emitter, table, names, signature.parameters)
        given = [column.read(I64(0), copy=True, is_known_valid=True) for column in inputs]
        row = generator.start
        steps.call_row(emitter, row.name, row.signature, [steps.word(emitter, call, _STATE), *given])

    def next_rows(emitter: Emitter, call: Value, result: Value, count: Value) -> None:
        builder, row = emitter.builder, generator.resume
        state, produced = (
            steps.word(emitter, call, _STATE),
            steps.word(emitter, call, _PRODUCED, I64.as_pointer()),
        )
        output = Column(emitter, result, signature.result, "the row")
        with cgutils.for_range(builder, count) as loop:
            value = steps.call_row(emitter, row.name, row.signature, [state])
            yielded = emitter.context.make_helper(builder, row.signature.return_type, value)
            with builder.if_then(builder.not_(cgutils.as_bool_bit(builder, yielded.valid)), likely=False):
                loop.do_break()
            output.write(loop.index, builder.extract_value(yielded.data, 0))
            emitter.release(row.signature.return_type, value)
            builder.store(builder.add(loop.index, I64(1)), produced)

    emitter = steps.start_entry(context, module)
    builder = emitter.builder
    _, call, result, count = builder.function.args
    for number, emit in enumerate((open_scan, next_rows)):
        with builder.if_then(builder.icmp_signed("==", steps.word(emitter, call, _METHOD, I64), I64(number))):
            status = steps.call_step(emitter, steps.define_step(context, module, emit), call, result, count)
            steps.report_error(emitter, status, sweep=False)
            builder.ret(steps.OK)
    steps.leave_entry(emitter, steps.OK, sweep=True)
