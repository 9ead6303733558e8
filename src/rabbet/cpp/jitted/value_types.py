"""Numba's types for C++ objects and enumerations, and the shape that each of Numba's types passes as."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, errors, imputils, types
from numba.core.typeconv import Conversion
from numba.extending import NativeValue, box, lower_cast, models, register_model, unbox
from numba.np.numpy_support import as_dtype

from rabbet.cpp import expressions, objects, shapes
from rabbet.cpp.effects import CppValued
from rabbet.cpp.expressions import Expression
from rabbet.cpp.library import Library, Thunk, libraries
from rabbet.cpp.shapes import Kind, Shape
from rabbet.errors import CppCompileError
from rabbet.functions.body.rules import I8, I64, POINTER, Emitter, NumbaType, Policy, Value
from rabbet.functions.jitted import FunctionType, RabbetType

# Marks an error of C++ among Numba's, which passes on only the text.
FROM_CLANG = "C++: "

# Numba never unloads a function, so an object that one holds as a constant must stay.
_constants: list[object] = []


class Holding(RabbetType, CppValued):
    """Its values are a Reference (cpp/clang/wire.hpp) to an object of this shape."""

    is_portable = True
    mutable = True

    def __init__(self, shape: Shape, name: str) -> None:
        self.shape = shape
        types.Type.__init__(self, name)

    @property
    def key(self) -> object:
        return self.shape

    @property
    def mangling_args(self) -> tuple[str, object]:
        return type(self).__name__, (self.name, self.shape.type.library, self.shape.type.spelling)

    @property
    def library(self) -> Library:
        return libraries[self.shape.type.library]


class ObjectType(Holding, types.IterableType):  # type: ignore[misc]
    def __init__(self, shape: Shape) -> None:
        super().__init__(replace(shape, is_new=False), f"C++ {shape}")

    @property
    def iterator_type(self) -> CursorType:
        return CursorType(thunk_for(self.library, expressions.CURSOR, [self]).result)

    def can_convert_to(self, context: Any, other: NumbaType) -> Any:
        return Conversion.safe if other == ObjectType(replace(self.shape, is_const=True)) else None


class CursorType(Holding, types.IteratorType):  # type: ignore[misc]
    def __init__(self, shape: Shape) -> None:
        super().__init__(replace(shape, is_new=False), "C++ iterator")

    @property
    def yield_type(self) -> NumbaType:
        return numba_type(thunk_for(self.library, expressions.ITEM, [self]).result)


class EnumerationType(RabbetType, types.IntEnumMember):  # type: ignore[misc]
    is_portable = True

    def __init__(self, shape: Shape) -> None:
        assert shape.type.part is not None
        self.shape, self.dtype = shape, numba_type(shape.type.part)
        types.Type.__init__(self, f"C++ {shape}")

    @property
    def key(self) -> object:
        return self.shape

    def can_convert_to(self, context: Any, other: NumbaType) -> Any:
        conversion = context.can_convert(self.dtype, other)
        return conversion and max(conversion, Conversion.safe)


class ReferenceModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, type_: Holding) -> None:
        members = [("owner", types.MemInfoPointer(types.voidptr)), ("address", types.voidptr)]
        super().__init__(manager, type_, members)


register_model(ObjectType)(ReferenceModel)
register_model(CursorType)(ReferenceModel)
register_model(EnumerationType)(models.EnumModel)
lower_cast(ObjectType, ObjectType)(lambda context, builder, source, target, value: value)


def numba_type(shape: Shape) -> NumbaType:
    parts = list(map(numba_type, shape.parts))
    if shape.kind is Kind.array:
        return types.Array(parts[0], 1, "C", readonly=shape.is_const)
    if shape.kind is Kind.number:
        return numba.from_dtype(np.dtype(shape.dtype))
    makers: dict[Kind, Any] = {
        Kind.nothing: lambda: types.none,
        Kind.text: lambda: types.unicode_type,
        Kind.list: lambda: types.List(parts[0]),
        Kind.tuple: lambda: types.BaseTuple.from_types(parts),
        Kind.optional: lambda: types.Optional(parts[0]),
        Kind.object: lambda: ObjectType(shape),
        Kind.enumeration: lambda: EnumerationType(shape),
    }
    return makers[shape.kind]()


def shape_of(type_: NumbaType, is_nested: bool = False) -> Shape:
    """Raises TypingError."""
    type_ = types.unliteral(type_) if not isinstance(type_, types.LiteralList) else types.Tuple(type_.types)
    if isinstance(type_, ObjectType | CursorType | EnumerationType):
        return type_.shape
    if isinstance(type_, types.Number | types.Boolean | types.IntEnumMember):
        return shapes.number(as_dtype(getattr(type_, "dtype", type_)))
    if isinstance(type_, types.NoneType | types.UnicodeType | types.Bytes):
        return {types.none: shapes.NOTHING, types.unicode_type: shapes.TEXT}.get(type_, shapes.BYTES)
    if (
        isinstance(type_, types.Array)
        and type_.aligned
        and isinstance(type_.dtype, types.Number | types.Boolean)
    ):
        return shapes.array(as_dtype(type_.dtype), is_const=type_.layout != "C" or not type_.mutable)
    if isinstance(type_, types.BaseTuple):
        return Shape(Kind.tuple, tuple(shape_of(item, True) for item in type_))
    if isinstance(type_, types.Optional):
        return Shape(Kind.optional, (shape_of(type_.type, True),))
    if isinstance(type_, types.List | types.ListType) and not _needs_copy(type_.dtype):
        return Shape(Kind.list, (shape_of(type_.dtype, True),))
    if isinstance(type_, types.Dispatcher | FunctionType) and not is_nested:
        return Shape(Kind.callback, function=type_)
    raise errors.TypingError(f"C++ cannot take {type_}")


def _needs_copy(type_: NumbaType) -> bool:
    if isinstance(type_, types.BaseTuple | types.Optional):
        return any(map(_needs_copy, getattr(type_, "types", None) or [getattr(type_, "type", None)]))
    return isinstance(type_, types.List | types.ListType) or getattr(type_, "layout", "C") != "C"


def thunk_for(library: Library, expression: Expression, arguments: Any) -> Thunk:
    """Raises TypingError, since Numba may ask again with types that are more complete."""
    return in_typing(library.thunk)(expression, list(map(shape_of, arguments)))


def in_typing[T](function: Callable[..., T]) -> Callable[..., T]:
    @functools.wraps(function)
    def typing(*arguments: Any) -> T:
        try:
            return function(*arguments)
        except CppCompileError as error:
            raise errors.TypingError(f"{FROM_CLANG}{error}") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise errors.TypingError(str(error)) from None

    return typing


class _Class:
    """Numba pickles this into compiled code, which then finds the Python class by it."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape

    def __reduce__(self) -> tuple[Any, ...]:
        return objects.python_class, (self._shape,)


def _python_class(shape: Shape, python: Any) -> Value:
    return python.unserialize(python.serialize_object(_Class(shape)))


@box(ObjectType)  # type: ignore[untyped-decorator]
def _box_object(type_: ObjectType, value: Value, boxing: Any) -> Value:
    emitter, cls = Emitter(boxing.context, boxing.builder, Policy()), _python_class(type_.shape, boxing.pyapi)
    owner, address = cgutils.unpack_tuple(boxing.builder, value, 2)
    made = emitter.call(
        "rabbet_cpp_new_instance", POINTER, cls, owner, address, I8(int(type_.shape.is_const))
    )
    boxing.pyapi.decref(cls)
    return made


@unbox(ObjectType)  # type: ignore[untyped-decorator]
def _unbox_object(type_: ObjectType, instance: Value, unboxing: Any) -> Any:
    """It reads cpp/python/cpp_values.hpp's Instance."""
    context, builder = unboxing.context, unboxing.builder
    place = builder.gep(builder.bitcast(instance, POINTER), [I64(object().__sizeof__())])
    value = builder.load(builder.bitcast(place, context.get_value_type(type_).as_pointer()))
    return NativeValue(Emitter(context, builder, Policy()).retain(type_, value))


@imputils.lower_constant(ObjectType)  # type: ignore[untyped-decorator]
def _constant_object(context: Any, builder: Any, type_: ObjectType, instance: Any) -> Value:
    _constants.append(instance)
    made = context.make_helper(builder, type_)
    made.address = context.add_dynamic_addr(builder, instance._address_, info=type_.name)
    return made._getvalue()


@box(EnumerationType)  # type: ignore[untyped-decorator]
def _box_enumerator(type_: EnumerationType, value: Value, boxing: Any) -> Value:
    python = boxing.pyapi
    cls, number = _python_class(type_.shape, python), boxing.box(type_.dtype, value)
    made = python.call_method(cls, "__new__", (cls, number))
    python.decref(cls)
    python.decref(number)
    return made


@unbox(EnumerationType)  # type: ignore[untyped-decorator]
def _unbox_enumerator(type_: EnumerationType, enumerator: Value, unboxing: Any) -> Any:
    return unboxing.unbox(type_.dtype, enumerator)


@imputils.lower_constant(EnumerationType)  # type: ignore[untyped-decorator]
def _constant_enumerator(context: Any, builder: Any, type_: EnumerationType, enumerator: int) -> Value:
    return ir.Constant(context.get_value_type(type_), int(enumerator))
