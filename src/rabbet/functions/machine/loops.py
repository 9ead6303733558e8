"""The loops that make a scalar kernel (cpp/kernel/scalar.hpp) of a row function.

`step` computes one row. The row loop calls it in order and stops at the first error. Where the body has no
effects, the block loop goes first: it takes 64 rows under one validity word, notes only that something
failed, and so has the shape that LLVM vectorizes. After a failure the row loop finds the error.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import callconv, cgutils, imputils, types, typing

from rabbet.functions.body import values
from rabbet.functions.body.rules import I1, I32, I64, POINTER, Emitter, Policy, Value
from rabbet.functions.declaration import Signature
from rabbet.functions.machine import prefetch
from rabbet.functions.machine.artifact import ENTRY
from rabbet.functions.machine.columns import COLUMN, Column
from rabbet.functions.machine.row import Row
from rabbet.functions.types import ValueType

BLOCK = "rabbet.block"
REPORT = "rabbet.report"  # void (Context*, ExceptionInfo*), defined once the exceptions are known
_BLOCK_ROWS = 64
_STEP_TYPES = (types.voidptr, types.voidptr, types.int64)


def declare_row(context: Any, module: Any, name: str, signature: Signature) -> Any:
    parameters = [values.body_type(each) for each in signature.parameters]
    function_type = context.call_conv.get_function_type(values.body_type(signature.result), parameters)
    return cgutils.get_or_insert_function(module, function_type, name)


def call_row(emitter: Emitter, name: str, signature: Signature, arguments: Sequence[Value]) -> Value:
    """Takes over the arguments, and passes an exception on."""
    context, builder = emitter.context, emitter.builder
    parameters = [values.body_type(each) for each in signature.parameters]
    function = declare_row(context, builder.module, name, signature)
    status, result = context.call_conv.call_function(
        builder, function, values.body_type(signature.result), parameters, arguments
    )
    for type_, argument in zip(parameters, arguments, strict=True):
        emitter.release(type_, argument)
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    returning = typing.signature(values.body_type(signature.result))
    return imputils.fix_returning_optional(context, builder, returning, status, result)


class Loops:
    """`lane_row` is the form of `row` for the block loop, if there is to be one.

    `lanes` is the vector width to ask of LLVM, or 0 for its own choice.
    """

    def __init__(
        self,
        context: Any,
        row: Row,
        lane_row: Row | None,
        names: Sequence[str],
        signature: Signature,
        lanes: int,
    ) -> None:
        self.module = context.create_module("rabbet kernel")
        self._context = context
        self._marks_prefetches = lanes > 0
        self._types = [*signature.parameters, signature.result]
        step = self._define_step(row, names, signature)
        block = None
        if lane_row is not None:
            block = self._define_block(
                step if lane_row is row else self._define_step(lane_row, names, signature), lanes
            )
        self._define_entry(step, block)

    def _start(self, name: str, function_type: Any) -> Emitter:
        function = ir.Function(self.module, function_type, name)
        return Emitter(self._context, ir.IRBuilder(function.append_basic_block()), Policy())

    def _roots(
        self, emitter: Emitter, arguments: Value, result: Value, names: Sequence[str] = ()
    ) -> list[Column]:
        builder = emitter.builder
        table = builder.bitcast(arguments, POINTER.as_pointer())
        addresses = [builder.load(builder.gep(table, [I64(index)])) for index in range(len(self._types) - 1)]
        places = [*(f"argument '{name}'" for name in names or addresses), "the result"]
        return [
            Column(emitter, *each) for each in zip([*addresses, result], self._types, places, strict=True)
        ]

    def _define_step(self, row: Row, names: Sequence[str], signature: Signature) -> Any:
        convention = self._context.call_conv
        emitter = self._start(f"{row.name}.step", convention.get_function_type(types.none, _STEP_TYPES))
        builder = emitter.builder
        builder.function.attributes.add("alwaysinline")
        arguments, result, index = convention.get_arguments(builder.function)
        *inputs, output = self._roots(emitter, arguments, result, names)
        with builder.if_then(output.has_bit(index)):
            given = [column.read(index, copy=row.may_write_arrays, is_known_valid=True) for column in inputs]
            value = call_row(emitter, row.name, signature, given)
            output.write(index, value)
            emitter.release(values.body_type(signature.result), value)
        convention.return_native_none(builder)
        return builder.function

    def _call_step(self, builder: Any, step: Any, arguments: Value, result: Value, index: Value) -> Any:
        given = [builder.bitcast(arguments, POINTER), builder.bitcast(result, POINTER), index]
        return self._context.call_conv.call_function(builder, step, types.none, _STEP_TYPES, given)[0]

    def _define_block(self, step: Any, lanes: int) -> Any:
        """i1 (i64* words, i8* data...), with a word and a pointer for each column, fields included.

        It describes them to `step` as Columns on its stack, which the optimizer dissolves.
        """
        nodes = [node for root in self._types for node in _flattened(root)]
        first_result = len(nodes) - len(list(_flattened(self._types[-1])))
        emitter = self._start(BLOCK, ir.FunctionType(I1, [I64.as_pointer(), *[POINTER] * len(nodes)]))
        builder, function = emitter.builder, emitter.builder.function
        function.attributes.add("noinline")  # inlining would lose what the attributes say
        words, *pointers = function.args
        for pointer, node in zip(pointers, nodes, strict=True):
            pointer.add_attribute("noalias")
            pointer.attributes.align = min(node.kind.width, 8)
            pointer.attributes.dereferenceable = node.kind.width * _BLOCK_ROWS
        given_words = [builder.load(builder.gep(words, [I64(i)])) for i in range(len(nodes))]
        local_words = [cgutils.alloca_once(builder, I64) for _ in nodes]
        supply = zip(pointers, local_words, strict=True)

        def table(columns: Sequence[ValueType]) -> Value:
            addresses = [builder.bitcast(describe(column), POINTER) for column in columns]
            packed = cgutils.pack_array(builder, addresses, POINTER)
            return builder.bitcast(cgutils.alloca_once_value(builder, packed), POINTER.as_pointer())

        def describe(type_: ValueType) -> Value:
            members = [*next(supply), table(type_.children)]
            return cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, members, COLUMN))

        arguments, result = table(self._types[:-1]), describe(self._types[-1])
        before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        index, failed, *kept = (builder.phi(type_) for type_ in (I64, I1, *[I64] * len(nodes)))
        # Each row clears bits in fresh words, which are then ANDed: that is a reduction which LLVM knows.
        for word, local in zip(given_words, local_words, strict=True):
            builder.store(word, local)
        status = self._call_step(builder, step, arguments, result, builder.and_(index, I64(_BLOCK_ROWS - 1)))
        if self._marks_prefetches:
            for pointer, node in zip(pointers[:first_result], nodes, strict=False):
                prefetch.mark(emitter, pointer, node.kind.width, index)
        next_index, next_failed = builder.add(index, I64(1)), builder.or_(failed, status.is_error)
        next_kept = [
            builder.and_(word, builder.load(local)) for word, local in zip(kept, local_words, strict=True)
        ]
        carried = zip(
            [index, failed, *kept],
            [I64(0), I1(0), *given_words],
            [next_index, next_failed, *next_kept],
            strict=True,
        )
        for phi, first, following in carried:
            phi.add_incoming(first, before)
            phi.add_incoming(following, builder.block)
        back = builder.cbranch(builder.icmp_unsigned("<", next_index, I64(_BLOCK_ROWS)), loop, after)
        back.set_metadata("llvm.loop", self._loop_hints(lanes))
        builder.position_at_end(after)
        for position in range(first_result, len(nodes)):
            if nodes[position].optional:
                builder.store(next_kept[position], builder.gep(words, [I64(position)]))
        builder.ret(next_failed)
        return function

    def _loop_hints(self, lanes: int) -> Any:
        hints = [["llvm.loop.unroll.disable"]]
        if lanes:
            hints += [["llvm.loop.vectorize.width", I32(lanes)], ["llvm.loop.interleave.count", I32(2)]]
        node = self.module.add_metadata([self.module.add_metadata(hint) for hint in hints])
        node.operands = (node, *node.operands)  # a loop's node starts with itself
        return node

    def _define_entry(self, step: Any, block: Any) -> None:
        emitter = self._start(ENTRY, ir.FunctionType(I32, [POINTER, POINTER, POINTER, I64]))
        builder = emitter.builder
        context, arguments, result, count = builder.function.args
        if block is not None:
            with builder.if_then(builder.icmp_signed(">", count, I64(1))):
                self._run_blocks(emitter, block, self._roots(emitter, arguments, result), count)
        with cgutils.for_range(builder, count) as loop:
            status = self._call_step(builder, step, arguments, result, loop.index)
            with cgutils.if_unlikely(builder, status.is_error):
                raised = builder.select(status.is_user_exc, status.excinfoptr, callconv.excinfo_ptr_t(None))
                emitter.call(REPORT, ir.VoidType(), context, raised)
                emitter.call("rabbet_sweep_heap", ir.VoidType())
                builder.ret(I32(1))
        emitter.call("rabbet_sweep_heap", ir.VoidType())
        builder.ret(I32(0))

    def _run_blocks(self, emitter: Emitter, block: Any, roots: list[Column], count: Value) -> None:
        """Returns from the kernel unless a row fails. A last, partial block runs in padded copies."""
        builder = emitter.builder
        columns = [column for root in roots for column in _flattened_columns(root)]
        first_result = len(columns) - len(list(_flattened(roots[-1].type)))
        widths = [I64(column.type.kind.width) for column in columns]
        data, validity = [column.data for column in columns], [column.validity for column in columns]
        padded = [
            cgutils.alloca_once(builder, I64, column.type.kind.width * _BLOCK_ROWS // 8 or 1)
            for column in columns
        ]
        padded = [builder.bitcast(each, POINTER) for each in padded]
        words = cgutils.alloca_once(builder, I64, len(columns))
        replay = builder.append_basic_block()

        with cgutils.for_range_slice(builder, I64(0), count, I64(_BLOCK_ROWS)) as (start, number):
            rows = builder.sub(count, start)
            is_partial = builder.icmp_signed("<", rows, I64(_BLOCK_ROWS))
            unused = builder.select(is_partial, builder.shl(I64(-1), rows), I64(0))
            pieces = [
                builder.gep(each, [builder.mul(start, width)])
                for each, width in zip(data, widths, strict=True)
            ]
            for position, source in enumerate(validity):
                word = emitter.choose(
                    cgutils.is_null(builder, source),
                    lambda: I64(-1),
                    lambda: builder.load(builder.gep(source, [number])),  # noqa: B023 (called at once)
                )
                word = builder.and_(word, builder.not_(unused)) if position == first_result else word
                builder.store(word, builder.gep(words, [I64(position)]))
            with builder.if_then(is_partial, likely=False):
                for position in range(first_result):
                    cgutils.raw_memcpy(builder, padded[position], pieces[position], rows, widths[position])
            if not self._marks_prefetches:
                for piece, column in zip(pieces[:first_result], columns, strict=False):
                    prefetch.burst(emitter, piece, column.type.kind.width, _BLOCK_ROWS)
            pointers = [builder.select(is_partial, *pair) for pair in zip(padded, pieces, strict=True)]
            with builder.if_then(builder.call(block, [words, *pointers]), likely=False):
                builder.branch(replay)
            for position in range(first_result, len(columns)):
                if columns[position].type.optional:
                    word = builder.or_(builder.load(builder.gep(words, [I64(position)])), unused)
                    builder.store(word, builder.gep(validity[position], [number]))
            with builder.if_then(is_partial, likely=False):
                for position in range(first_result, len(columns)):
                    cgutils.raw_memcpy(builder, pieces[position], padded[position], rows, widths[position])
        builder.ret(I32(0))
        builder.position_at_end(replay)


def _flattened(type_: ValueType) -> Iterator[ValueType]:
    yield type_
    for child in type_.children:
        yield from _flattened(child)


def _flattened_columns(column: Column) -> Iterator[Column]:
    yield column
    for index in range(len(column.type.children)):
        yield from _flattened_columns(column.child(index))
