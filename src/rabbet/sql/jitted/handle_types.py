"""Numba's types for the handles, and their way into and out of compiled code.

A handle is a counted Numba object that holds one `std::shared_ptr` to the C++ object.
"""

import importlib
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, errors, imputils, types
from numba.extending import NativeValue, box, models, register_model, unbox

from rabbet import _core
from rabbet.functions.body import values
from rabbet.functions.body.rules import I64, POINTER, Emitter, NumbaType, Policy, Value
from rabbet.functions.jitted import RabbetType
from rabbet.functions.types import ValueType
from rabbet.sql.rows import RowType

_SHARED_POINTER = ir.LiteralStructType([POINTER, POINTER])

# Numba never unloads a function, so an index that one holds as a constant must stay.
_constants: list[object] = []


class HandleType(RabbetType):
    """`details` are the arguments of the Python class, after the handle itself."""

    python_class: str
    noun: str  # in the names of its entries in cpp/duck/sql/entries.cpp
    is_portable = True

    def __init__(self, *details: Any) -> None:
        self.details = details
        shown = ", ".join(map(str, details))
        types.Type.__init__(self, f"rabbet.{self.python_class}" + (f"[{shown}]" if details else ""))

    @property
    def key(self) -> object:
        return self.details


class ConnectionType(HandleType):
    python_class, noun = "Connection", "connection"


class StatementType(HandleType):
    python_class, noun = "Statement", "statement"

    def __init__(self, row: RowType | None) -> None:
        super().__init__(row)
        self.row = row


class AppenderType(HandleType):
    python_class, noun = "Appender", "appender"


class IndexType(HandleType):
    python_class, noun = "Index", "index"

    def __init__(self, key: ValueType, row: RowType) -> None:
        super().__init__(key, row)
        self.key_type, self.row = key, row


class RowsType(HandleType, types.IteratorType):  # type: ignore[misc]
    python_class, noun = "Rows", "cursor"

    def __init__(self, row: RowType, by_chunk: bool) -> None:
        super().__init__(row, by_chunk)
        self.row, self.by_chunk = row, by_chunk

    @property
    def yield_type(self) -> NumbaType:
        return shaped(
            self.row, list(map(chunk_type if self.by_chunk else values.body_type, self.row.columns))
        )


class ChunkView(RabbetType, types.Array):  # type: ignore[misc]
    """A read-only array. Its own type makes a callee let go of it when an exception passes."""

    is_portable = True

    def __init__(self, dtype: NumbaType) -> None:
        types.Array.__init__(self, dtype, 1, "C", readonly=True, name=f"chunk view({dtype})")


register_model(ChunkView)(models.ArrayModel)


@imputils.lower_cast(ChunkView, types.Array)  # type: ignore[untyped-decorator]
@imputils.lower_cast(types.Array, ChunkView)  # type: ignore[untyped-decorator]
def _cast_view(context: Any, builder: Any, source: NumbaType, target: NumbaType, value: Value) -> Value:
    return value


def chunk_type(column: ValueType) -> NumbaType:
    if column.optional or column.dtype is None:
        return types.List(values.body_type(column))
    return ChunkView(numba.from_dtype(column.dtype))


def shaped(row: RowType, items: list[NumbaType]) -> NumbaType:
    if row.shape is None:
        return items[0]
    return types.BaseTuple.from_types(items, None if row.shape is tuple else row.shape)


def row_value_type(row: RowType) -> NumbaType:
    return shaped(row, list(map(values.body_type, row.columns)))


class _HandleModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, type_: HandleType) -> None:
        super().__init__(
            manager, type_, [("owner", types.MemInfoPointer(types.voidptr)), ("slot", types.voidptr)]
        )


for _each in (ConnectionType, StatementType, AppenderType, IndexType, RowsType):
    register_model(_each)(_HandleModel)


def new_handle(emitter: Emitter, type_: HandleType) -> Any:
    """An empty one, whose `slot` C++ can fill."""
    context, builder = emitter.context, emitter.builder
    destructor = ir.FunctionType(ir.VoidType(), [POINTER, I64, POINTER])
    release = cgutils.get_or_insert_function(builder.module, destructor, "rabbet_sql_release")
    handle = context.make_helper(builder, type_)
    size = I64(context.get_abi_sizeof(_SHARED_POINTER))
    handle.owner = context.nrt.meminfo_alloc_dtor_unchecked(builder, size, release)
    emitter.fail_if(cgutils.is_null(builder, handle.owner), MemoryError, "no memory for a handle")
    handle.slot = context.nrt.meminfo_data(builder, handle.owner)
    builder.store(_SHARED_POINTER(None), builder.bitcast(handle.slot, _SHARED_POINTER.as_pointer()))
    return handle


def object_of(emitter: Emitter, type_: HandleType, value: Value) -> Value:
    """The address of the C++ object."""
    slot = emitter.context.make_helper(emitter.builder, type_, value).slot
    return emitter.builder.load(emitter.builder.bitcast(slot, POINTER.as_pointer()))


class _Unboxing(Emitter):
    """For Numba's wrapper, which returns a Python object."""

    def fail_if(self, condition: Value, exception: type[BaseException], message: str) -> None:
        with self.builder.if_then(condition, likely=False):
            self.context.get_python_api(self.builder).err_set_string(f"PyExc_{exception.__name__}", message)
            self.builder.ret(POINTER(None))


@unbox(HandleType)  # type: ignore[untyped-decorator]
def _unbox(type_: HandleType, value: Value, unboxing: Any) -> Any:
    emitter = _Unboxing(unboxing.context, unboxing.builder, Policy())
    handle = new_handle(emitter, type_)
    has_failed = emitter.builder.not_(emitter.test("rabbet_sql_unbox", value, handle.slot))
    return NativeValue(handle._getvalue(), is_error=has_failed)


def _boxed(address: int, type_: HandleType) -> object:
    python_class = getattr(importlib.import_module("rabbet"), type_.python_class)
    return python_class(_core.Handle.at(address), *type_.details)


@box(HandleType)  # type: ignore[untyped-decorator]
def _box(type_: HandleType, value: Value, boxing: Any) -> Value:
    context, builder, python = boxing.context, boxing.builder, boxing.pyapi
    slot = context.make_helper(builder, type_, value).slot
    function, python_type = (python.unserialize(python.serialize_object(each)) for each in (_boxed, type_))
    address = python.long_from_ulonglong(builder.ptrtoint(slot, I64))
    result = python.call_function_objargs(function, [address, python_type])
    for each in (function, python_type, address):
        python.decref(each)
    context.nrt.decref(builder, type_, value)
    return result


@imputils.lower_constant(HandleType)  # type: ignore[untyped-decorator]
def _lower_constant(context: Any, builder: Any, type_: HandleType, value: Any) -> Value:
    if not isinstance(type_, IndexType):
        raise errors.TypingError(
            f"compiled code cannot use a global {type_.python_class}, which it would keep open for ever. "
            "Pass it as an argument"
        )
    _constants.append(value)
    handle = context.make_helper(builder, type_)
    handle.slot = context.add_dynamic_addr(builder, value._slot(), type_.name)
    return handle._getvalue()
