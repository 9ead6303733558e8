"""Generated code that calls cpp/duck/sql/entries.cpp: its arguments, its results and its failures."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, registry, types
from numba.np.numpy_support import as_dtype

from rabbet._core import Kind
from rabbet.errors import SqlError
from rabbet.functions.body import copies, values
from rabbet.functions.body.rules import I32, I64, POINTER, Emitter, NumbaType, Operation, Policy, Value
from rabbet.functions.jitted import raising
from rabbet.functions.machine.columns import Column
from rabbet.functions.resolution import kind_of_dtype
from rabbet.functions.types import ValueType
from rabbet.sql.jitted.handle_types import RowsType, object_of, row_value_type
from rabbet.sql.rows import NOTHING, RowType, describe

# The members of Failure, after `none`.
_EXCEPTIONS = (SqlError, KeyError, MemoryError, KeyboardInterrupt)


def lower(
    context: Any, builder: Any, operation: Operation, arguments: Sequence[Value], stand_in: Value = None
) -> Value:
    """See `raising.as_callee`."""
    result, status = raising.as_callee(context, builder, operation, arguments, stand_in)
    with (
        cgutils.if_unlikely(builder, status.is_error),
        builder.if_then(Emitter(context, builder, Policy()).test("rabbet_sql_was_interrupted")),
    ):
        builder.ret(status.code)  # Numba's `except Exception` would catch it
    return result


def check(emitter: Emitter, failure: Value) -> None:
    """Raises what an entry has reported."""
    with emitter.builder.if_then(cgutils.is_not_null(emitter.builder, failure), likely=False):
        raising.raise_by(emitter, "rabbet.sql.raise", _raise, failure, POINTER(None))


def _raise(emitter: Emitter, failure: Value, _: Value) -> None:
    builder = emitter.builder
    for code, exception in enumerate(_EXCEPTIONS, 1):
        with builder.if_then(builder.icmp_signed("==", failure, I32(code))):
            if exception in (MemoryError, KeyboardInterrupt):
                emitter.context.call_conv.return_user_exc(builder, exception)
                continue
            address = emitter.call("rabbet_sql_failure_message", POINTER)
            column = ResultColumn(emitter, address, ValueType(Kind.text), "the message")
            raising.return_message(emitter, exception, column.read(I64(0), copy=True, is_known_valid=True))


class ResultColumn(Column):
    """Its texts, too, are copied, since they outlive their chunk."""

    def _read(self, row: Value, copy: bool) -> Value:
        value = super()._read(row, copy)
        if self.type.kind is not Kind.text:
            return value
        text = self.emitter.context.make_helper(self.builder, types.unicode_type, value)
        return self.emitter.choose(
            cgutils.is_null(self.builder, text.meminfo),
            lambda: copies.deep_copy(self.emitter, ValueType(Kind.text), value),
            lambda: value,
        )


def result_columns(emitter: Emitter, row: RowType, addresses: Value, first: int = 0) -> list[Column]:
    """`addresses` is an array of `Column*`."""
    builder = emitter.builder
    addresses = builder.bitcast(addresses, POINTER.as_pointer())
    return [
        ResultColumn(
            emitter, builder.load(builder.gep(addresses, [I64(index)])), column, f"column {index + 1}"
        )
        for index, column in enumerate(row.columns, first)
    ]


def in_shape(emitter: Emitter, row: RowType, type_: NumbaType, items: list[Value]) -> Value:
    return items[0] if row.shape is None else emitter.context.make_tuple(emitter.builder, type_, items)


def read_row(emitter: Emitter, row: RowType, addresses: Value, position: Value, first: int = 0) -> Value:
    """C++ has checked the values."""
    columns = result_columns(emitter, row, addresses, first)
    items = [column.read(position, copy=True, is_known_valid=True) for column in columns]
    return in_shape(emitter, row, row_value_type(row), items)


def members(emitter: Emitter, address: Value, *member_types: Any) -> list[Value]:
    """The addresses of the first members of a C++ object."""
    struct = emitter.builder.bitcast(address, ir.LiteralStructType(member_types).as_pointer())
    return [cgutils.gep_inbounds(emitter.builder, struct, 0, index) for index in range(len(member_types))]


def signature(emitter: Emitter, description: str) -> Value:
    """A `Signature*`, or null without memory. It is found by its description, so the code can be cached."""
    module = emitter.builder.module
    place = ir.GlobalVariable(module, POINTER, module.get_unique_name("rabbet.sql.signature"))
    place.linkage, place.initializer = "internal", POINTER(None)
    text = emitter.context.insert_const_bytes(module, description.encode() + b"\0")
    return emitter.call("rabbet_sql_signature", POINTER, place, text)


def passed_type(type_: NumbaType, what: str) -> ValueType:
    """The type that a value passes to DuckDB as. Raises TypingError."""
    type_ = types.unliteral(type_)
    if type_ == types.none:
        return NOTHING
    if isinstance(type_, types.Optional):
        return passed_type(type_.type, what).with_optional(True)
    if isinstance(type_, types.UnicodeType | types.Bytes):
        return ValueType(Kind.bytes if isinstance(type_, types.Bytes) else Kind.text)
    if isinstance(type_, types.BaseNamedTuple):
        return ValueType(
            Kind.record, False, tuple(passed_type(each, what) for each in type_), type_.instance_class
        )
    if isinstance(type_, types.BaseTuple):
        items = [types.unliteral(each) for each in type_] or [types.none]
        item = registry.cpu_target.typing_context.unify_types(*items)
        if item is not None:
            return ValueType(Kind.list, children=(passed_type(item, what),))
    is_array = isinstance(type_, types.Array) and type_.ndim > 0
    if is_array or isinstance(type_, types.List | types.ListType | types.RangeType):
        return ValueType(Kind.list, children=(passed_type(type_.iterator_type.yield_type, what),))
    is_scalar = isinstance(
        type_, types.Integer | types.Float | types.Boolean | types.NPDatetime | types.NPTimedelta
    )
    if is_scalar and (kind := kind_of_dtype(as_dtype(type_))):
        return ValueType(kind)
    raise errors.TypingError(f"{what} has the unsupported type {type_}")


class Argument:
    """How one value goes into a frame. Raises TypingError unless a `source` can become a `target`."""

    def __init__(self, source: NumbaType, what: str, target: ValueType | None = None) -> None:
        self.type = target or passed_type(source, what)
        self._what, self._policy = what, Policy(exact_integers=target is None)
        self._convert = values.converter(source, self.type, what)

    def write(self, emitter: Emitter, address: Value, value: Value) -> Emitter:
        """The emitter that it returns holds what must stay until the call has ended."""
        builder, body_type = emitter.builder, values.body_type(self.type)
        value = self._convert(replace(emitter, policy=self._policy), value)
        emitter = emitter.holding(body_type, value)
        if self.type.is_number_list and not self.type.optional:
            array = emitter.context.make_array(body_type)(emitter.context, builder, value)
            emitter.call("rabbet_sql_lend", ir.VoidType(), address, array.data, array.nitems)
        else:
            Column(emitter, address, self.type, self._what).write(I64(0), value)
        return emitter


def with_frame(
    emitter: Emitter,
    arguments: Sequence[Argument],
    given: Sequence[Value],
    use: Callable[[Emitter, Value, list[Value]], Value],
) -> Value:
    """Calls `use` with a filled `Frame*`, and with its columns."""
    builder, held_before = emitter.builder, len(emitter.held)
    record = cgutils.alloca_once(builder, POINTER)
    described = signature(emitter, describe([each.type for each in arguments]))
    frame = emitter.call("rabbet_sql_blank_frame", POINTER, described, record)
    emitter.fail_if(cgutils.is_null(builder, frame), MemoryError, "no memory for the arguments")
    children = builder.load(members(emitter, builder.load(record), POINTER, POINTER, POINTER.as_pointer())[2])
    columns = [builder.load(builder.gep(children, [I64(index)])) for index in range(len(arguments))]
    for argument, column, value in zip(arguments, columns, given, strict=True):
        emitter = argument.write(emitter, column, value)
    result = use(emitter, frame, columns)
    for type_, value in emitter.held[held_before:]:
        emitter.release(type_, value)
    return result


def cursor_members(emitter: Emitter, type_: RowsType, cursor: Value) -> list[Value]:
    """The addresses of a CursorPlace's position, end and columns."""
    return members(emitter, object_of(emitter, type_, cursor), I64, I64, POINTER)
