"""The block loop, which has the shape that LLVM vectorizes.

It runs a step on 64 rows under one validity word, and notes only that something failed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from rabbet.functions.body.rules import I1, I32, I64, POINTER, Emitter, Value
from rabbet.functions.machine import prefetch, steps
from rabbet.functions.machine.columns import COLUMN, Column
from rabbet.functions.types import ValueType

BLOCK = "rabbet.block"
BLOCK_ROWS = 64


class BlockLoop:
    """`step` takes the table of arguments, the result and a row. `column_types` end with the result's.

    `lanes` is the vector width to ask of LLVM, or 0 for its own choice.
    """

    def __init__(self, context: Any, step: Any, column_types: Sequence[ValueType], lanes: int) -> None:
        self._module = step.module
        self._types = column_types
        self._lanes = lanes
        self._nodes = [node for root in column_types for node in _flattened(root)]
        self._first_result = len(self._nodes) - len(list(_flattened(column_types[-1])))
        self._function = self._define(context, step)

    def _define(self, context: Any, step: Any) -> Any:
        """i1 (i64* words, i8* data...), with a word and a pointer for each column, fields included.

        It describes them to `step` as Columns on its stack, which the optimizer dissolves.
        """
        nodes = self._nodes
        function_type = ir.FunctionType(I1, [I64.as_pointer(), *[POINTER] * len(nodes)])
        emitter = steps.start_function(context, self._module, BLOCK, function_type)
        builder, function = emitter.builder, emitter.builder.function
        function.attributes.add("noinline")  # inlining would lose what the attributes say
        words, *pointers = function.args
        for pointer, node in zip(pointers, nodes, strict=True):
            pointer.add_attribute("noalias")
            pointer.attributes.align = min(node.kind.width, 8)
            pointer.attributes.dereferenceable = node.kind.width * BLOCK_ROWS
        given_words = [builder.load(builder.gep(words, [I64(i)])) for i in range(len(nodes))]
        local_words = [cgutils.alloca_once(builder, I64) for _ in nodes]
        supply = zip(pointers, local_words, strict=True)
        arguments = _table_on_stack(builder, self._types[:-1], supply)
        result = column_on_stack(builder, self._types[-1], supply)

        before, loop, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(loop)
        builder.position_at_end(loop)
        index, failed, *kept = (builder.phi(type_) for type_ in (I64, I1, *[I64] * len(nodes)))
        # Each row clears bits in fresh words, which are then ANDed: that is a reduction which LLVM knows.
        for word, local in zip(given_words, local_words, strict=True):
            builder.store(word, local)
        status = steps.call_step(emitter, step, arguments, result, builder.and_(index, I64(BLOCK_ROWS - 1)))
        if self._lanes:
            for pointer, node in zip(pointers[: self._first_result], nodes, strict=False):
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
        back = builder.cbranch(builder.icmp_unsigned("<", next_index, I64(BLOCK_ROWS)), loop, after)
        back.set_metadata("llvm.loop", self._loop_hints())
        builder.position_at_end(after)
        for position in range(self._first_result, len(nodes)):
            if nodes[position].optional:
                builder.store(next_kept[position], builder.gep(words, [I64(position)]))
        builder.ret(next_failed)
        return function

    def _loop_hints(self) -> Any:
        hints = [["llvm.loop.unroll.disable"]]
        if self._lanes:
            hints += [["llvm.loop.vectorize.width", I32(self._lanes)], ["llvm.loop.interleave.count", I32(2)]]
        node = self._module.add_metadata([self._module.add_metadata(hint) for hint in hints])
        node.operands = (node, *node.operands)  # a loop's node starts with itself
        return node

    def run(
        self, emitter: Emitter, roots: list[Column], count: Value, on_failure: Any, *, folds: bool
    ) -> None:
        """Branches to `on_failure` if a row fails. A last, partial block runs in padded copies.

        With `folds`, the result has only 64 rows of data, which every block works on.
        """
        builder, first_result = emitter.builder, self._first_result
        columns = [column for root in roots for column in _flattened_columns(root)]
        moving = columns[:first_result] if folds else columns
        widths = [column.type.kind.width for column in moving]
        data, validity = [column.data for column in columns], [column.validity for column in columns]
        padded = [cgutils.alloca_once(builder, I64, width * BLOCK_ROWS // 8 or 1) for width in widths]
        padded = [builder.bitcast(each, POINTER) for each in padded]
        words = cgutils.alloca_once(builder, I64, len(columns))

        with cgutils.for_range_slice(builder, I64(0), count, I64(BLOCK_ROWS)) as (start, number):
            rows = builder.sub(count, start)
            is_partial = builder.icmp_signed("<", rows, I64(BLOCK_ROWS))
            unused = builder.select(is_partial, builder.shl(I64(-1), rows), I64(0))
            pieces = [
                builder.gep(each, [builder.mul(start, I64(width))])
                for each, width in zip(data, widths, strict=False)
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
            if not self._lanes:
                for piece, width in zip(pieces[:first_result], widths, strict=False):
                    prefetch.burst(emitter, piece, width, BLOCK_ROWS)
            pointers = [builder.select(is_partial, *pair) for pair in zip(padded, pieces, strict=True)]
            has_failed = builder.call(self._function, [words, *pointers, *data[len(moving) :]])
            with builder.if_then(has_failed, likely=False):
                builder.branch(on_failure)
            for position in range(first_result, len(moving)):
                if columns[position].type.optional:
                    word = builder.or_(builder.load(builder.gep(words, [I64(position)])), unused)
                    builder.store(word, builder.gep(validity[position], [number]))
            with builder.if_then(is_partial, likely=False):
                for position in range(first_result, len(moving)):
                    cgutils.raw_memcpy(builder, pieces[position], padded[position], rows, widths[position])


def column_on_stack(builder: Any, type_: ValueType, supply: Iterator[tuple[Value, Value]]) -> Value:
    """`supply` gives the data and the validity of the column, and then of those below it."""
    members = [*next(supply), _table_on_stack(builder, type_.children, supply)]
    return cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, members, COLUMN))


def _table_on_stack(builder: Any, types: Sequence[ValueType], supply: Iterator[tuple[Value, Value]]) -> Value:
    addresses = [builder.bitcast(column_on_stack(builder, each, supply), POINTER) for each in types]
    packed = cgutils.pack_array(builder, addresses, POINTER)
    return builder.bitcast(cgutils.alloca_once_value(builder, packed), POINTER.as_pointer())


def _flattened(type_: ValueType) -> Iterator[ValueType]:
    yield type_
    for child in type_.children:
        yield from _flattened(child)


def _flattened_columns(column: Column) -> Iterator[Column]:
    yield column
    for field in column.fields():
        yield from _flattened_columns(field)
