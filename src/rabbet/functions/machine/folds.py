"""The loops that make an aggregate kernel (cpp/kernel/aggregate.hpp) of a class's methods.

Threads may read one state at once, and reference counts are not atomic. So `other` in combine and `self` in
finalize are deep copies, made without touching the original.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from numba.core import cgutils

from rabbet._core import Kind
from rabbet.functions.body import copies, values
from rabbet.functions.body.rules import I1, I64, POINTER, Emitter, Value
from rabbet.functions.body.state import State, StateType
from rabbet.functions.declaration import Signature
from rabbet.functions.machine import steps
from rabbet.functions.machine.blocks import BLOCK_ROWS, BlockLoop, column_on_stack
from rabbet.functions.machine.columns import Column
from rabbet.functions.machine.row import Row
from rabbet.functions.machine.vectorizing import Plan
from rabbet.functions.types import ValueType

_METHOD, _STATES, _SOURCES, _ARGUMENTS, _ACTIVE, _OWNER = range(6)  # CompiledAggregate::Call
_FEWEST_ROWS_FOR_LANES = 4 * BLOCK_ROWS  # fewer do not repay combining the lanes
_KINDS_OF_PARTS = {f"i{bits}": Kind[f"int{bits}"] for bits in (8, 16, 32, 64)} | {
    "float": Kind.float32,
    "double": Kind.float64,
}


class Methods(NamedTuple):
    update: Row
    combine: Row
    finalize: Row


class Folds:
    """Each of the kernel's methods is a step, which takes the Call, the result and a count."""

    def __init__(
        self, type_: StateType, methods: Methods, plan: Plan, names: Sequence[str], signature: Signature
    ) -> None:
        self._type, self._methods, self._plan = type_, methods, plan
        self._names, self._signature = names, signature

    def define(self, context: Any, module: Any) -> None:
        emitter = steps.start_entry(context, module)
        builder = emitter.builder
        _, call, result, count = builder.function.args
        in_order = (self._update_each, self._update_one, self._combine, self._finalize, self._destroy)
        for number, emit in enumerate(in_order):
            # States that own memory are built in a heap which outlives the call.
            sweep = emit == self._finalize or not self._type.owns_memory
            with builder.if_then(
                builder.icmp_signed("==", steps.word(emitter, call, _METHOD, I64), I64(number))
            ):
                status = steps.call_step(
                    emitter, steps.define_step(context, module, emit), call, result, count
                )
                steps.report_error(emitter, status, sweep=sweep)
                steps.leave_entry(emitter, steps.OK, sweep=sweep)
        builder.unreachable()

    def _state(self, emitter: Emitter, call: Value, member: int, index: int | Value) -> State:
        return State(emitter, self._type, steps.word(emitter, steps.word(emitter, call, member), index))

    def _start(self, state: State, call: Value) -> None:
        with state.emitter.builder.if_then(state.is_blank(), likely=False):
            state.initialize()
            state.set_owner(steps.word(state.emitter, call, _OWNER, I64))

    def _inputs(self, emitter: Emitter, table: Value) -> list[Column]:
        return steps.argument_columns(emitter, table, self._names, self._signature.parameters)

    def _add_row(self, state: State, row: Row, inputs: list[Column], index: Value) -> None:
        emitter, given = state.emitter, []
        for column in inputs:
            value = column.read(index, copy=row.may_write_arrays, is_known_valid=True)
            if self._type.may_hold_views:
                value, view = copies.deep_copy(emitter, column.type, value), value
                emitter.release(values.body_type(column.type), view)
            given.append(value)
        steps.call_row(emitter, row.name, row.signature, [state.address, *given])

    def _add_state(self, target: State, source: State, call: Value) -> None:
        emitter, row = target.emitter, self._methods.combine
        with emitter.builder.if_else(target.is_blank()) as (blank, started):
            with blank:
                target.copy_from(source)
                target.set_owner(steps.word(emitter, call, _OWNER, I64))
            with started:
                other = State(emitter, self._type)
                other.copy_from(source)
                steps.call_row(other.holding(), row.name, row.signature, [target.address, other.address])
                other.release()

    def _update_each(self, emitter: Emitter, call: Value, _: Value, count: Value) -> None:
        inputs = self._inputs(emitter, steps.word(emitter, call, _ARGUMENTS))
        with _active_rows(emitter, call, count) as index:
            state = self._state(emitter, call, _STATES, index)
            self._start(state, call)
            self._add_row(state, self._methods.update, inputs, index)

    def _update_one(self, emitter: Emitter, call: Value, _: Value, count: Value) -> None:
        builder, state = emitter.builder, self._state(emitter, call, _STATES, 0)
        inputs = self._inputs(emitter, steps.word(emitter, call, _ARGUMENTS))
        if self._plan.row is not None:
            with builder.if_then(builder.icmp_signed(">=", count, I64(_FEWEST_ROWS_FOR_LANES))):
                self._update_in_lanes(state, self._plan.row, call, inputs, count)
        # A copy stays in registers. One that owned memory would have to be stored back after an error too.
        working = state if self._type.owns_memory else State(emitter, self._type)
        working.assign(state)
        with _active_rows(emitter, call, count) as index:
            self._start(working, call)
            self._add_row(working, self._methods.update, inputs, index)
        state.assign(working)

    def _update_in_lanes(
        self, state: State, row: Row, call: Value, inputs: list[Column], count: Value
    ) -> None:
        """Gives each row of a block a state of its own, and combines those. Returns unless a row fails.

        The lanes' states are a column of records, with a field for each number in a state.
        """
        emitter, builder = state.emitter, state.emitter.builder
        lane = State(emitter, self._type)
        lane.initialize()
        kinds = [_KINDS_OF_PARTS[str(part.type.pointee)] for part in lane.parts()]
        lanes_type = ValueType(Kind.record, children=tuple(map(ValueType, kinds)))
        active = steps.word(emitter, call, _ACTIVE, I64.as_pointer())
        fields = [cgutils.alloca_once(builder, part.type.pointee, BLOCK_ROWS) for part in lane.parts()]
        with cgutils.for_range(builder, I64(BLOCK_ROWS)) as loop:
            _move_parts(lane, fields, loop.index, to_state=False)

        def emit(inner: Emitter, arguments: Value, result: Value, index: Value) -> None:
            lanes = Column(inner, result, lanes_type, "the lanes")
            with inner.builder.if_then(lanes.has_bit(index)):
                own, data = State(inner, self._type), [each.data for each in lanes.fields()]
                _move_parts(own, data, index, to_state=True)
                self._add_row(own, row, self._inputs(inner, arguments), index)
                _move_parts(own, data, index, to_state=False)

        step = steps.define_step(emitter.context, builder.module, emit)
        blocks = BlockLoop(emitter.context, step, [*self._signature.parameters, lanes_type], self._plan.lanes)
        supply = [
            (POINTER(None), active),
            *((builder.bitcast(f, POINTER), active.type(None)) for f in fields),
        ]
        lanes = Column(emitter, column_on_stack(builder, lanes_type, iter(supply)), lanes_type, "the lanes")
        replay = builder.append_basic_block()
        blocks.run(emitter, [*inputs, lanes], count, replay, folds=True)

        used = cgutils.alloca_once_value(builder, I64(0))
        with cgutils.for_range(builder, _word_count(builder, count)) as loop:
            builder.store(builder.or_(builder.load(used), steps.word(emitter, active, loop.index, I64)), used)
        total = State(emitter, self._type)
        total.assign(state)
        with _set_bits(emitter, builder.load(used)) as index:
            _move_parts(lane, fields, index, to_state=True)
            self._add_state(total, lane, call)
        state.assign(total)
        emitter.context.call_conv.return_native_none(builder)
        builder.position_at_end(replay)

    def _combine(self, emitter: Emitter, call: Value, _: Value, count: Value) -> None:
        builder = emitter.builder
        with cgutils.for_range(builder, count) as loop:
            source = self._state(emitter, call, _SOURCES, loop.index)
            with builder.if_then(builder.not_(source.is_blank())):
                self._add_state(self._state(emitter, call, _STATES, loop.index), source, call)

    def _finalize(self, emitter: Emitter, call: Value, result: Value, count: Value) -> None:
        builder, row = emitter.builder, self._methods.finalize
        output = Column(emitter, result, self._signature.result, "the result")
        with cgutils.for_range(builder, count) as loop:
            state, copy = self._state(emitter, call, _STATES, loop.index), State(emitter, self._type)
            with builder.if_else(state.is_blank()) as (blank, started):
                with blank:
                    copy.initialize()
                with started:
                    copy.copy_from(state)
            value = steps.call_row(emitter, row.name, row.signature, [copy.address])
            output.write(loop.index, value)
            emitter.release(row.signature.return_type, value)
            copy.release()

    def _destroy(self, emitter: Emitter, call: Value, _: Value, count: Value) -> None:
        builder = emitter.builder
        with cgutils.for_range(builder, count) as loop:
            state = self._state(emitter, call, _STATES, loop.index)
            with builder.if_then(builder.not_(state.is_blank())):
                state.set_owner(I64(0))
                state.release()


def _move_parts(state: State, columns: Sequence[Value], index: Value, *, to_state: bool) -> None:
    builder = state.emitter.builder
    for part, column in zip(state.parts(), columns, strict=True):
        cell = builder.gep(builder.bitcast(column, part.type), [index], inbounds=True)
        source, target = (cell, part) if to_state else (part, cell)
        builder.store(builder.load(source), target)


def _word_count(builder: Any, rows: Value) -> Value:
    return builder.lshr(builder.add(rows, I64(63)), I64(6))


@contextmanager
def _set_bits(emitter: Emitter, bits: Value) -> Iterator[Value]:
    """A loop over their positions."""
    builder = emitter.builder
    remaining = cgutils.alloca_once_value(builder, bits)
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    bits = builder.load(remaining)
    builder.cbranch(builder.icmp_unsigned("!=", bits, I64(0)), body, end)
    builder.position_at_end(body)
    builder.store(builder.and_(bits, builder.sub(bits, I64(1))), remaining)
    yield builder.cttz(bits, I1(1))
    builder.branch(test)
    builder.position_at_end(end)


@contextmanager
def _active_rows(emitter: Emitter, call: Value, count: Value) -> Iterator[Value]:
    builder, active = emitter.builder, steps.word(emitter, call, _ACTIVE)
    with (
        cgutils.for_range(builder, _word_count(builder, count)) as loop,
        _set_bits(emitter, steps.word(emitter, active, loop.index, I64)) as bit,
    ):
        yield builder.add(builder.shl(loop.index, I64(6)), bit)
