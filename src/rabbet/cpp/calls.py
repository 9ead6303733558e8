"""Calls from plain Python: finds the shapes of the arguments, and loads the thunk that takes them."""

import functools
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NoReturn

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from rabbet import _core
from rabbet.cpp import forms, shapes
from rabbet.cpp.expressions import Expression
from rabbet.cpp.library import FAILURES, Library, Thunk
from rabbet.cpp.shapes import Kind, Shape
from rabbet.functions import cache
from rabbet.functions.machine import target
from rabbet.functions.snapshot import Declared

_INTEGER, _FLOAT = shapes.number(np.int64), shapes.number(np.float64)


def operation(library: Library, expression: Expression) -> _core.CppOperation:
    return _core.CppOperation(resolver(library, expression))


def resolver(library: Library, expression: Expression) -> Callable[..., tuple[Any, ...]]:
    def resolve(*arguments: Any) -> tuple[Any, ...]:
        with global_compiler_lock:
            thunk = library.thunk(expression, [shape_of(each) for each in arguments])
            return (
                _load(thunk),
                thunk.result.may_borrow or thunk.needs_heap,
                functools.partial(_fail, thunk),
                _described(thunk.result),
                list(map(_described, thunk.arguments, arguments, strict=False)),
            )

    return resolve


def shape_of(value: Any, depth: int = 0) -> Shape:
    """Raises TypeError, or OverflowError. cpp/python/cpp_values.cpp checks a value against its shape."""
    if depth > shapes.MAX_DEPTH:
        raise TypeError(f"an argument nests lists and tuples more than {shapes.MAX_DEPTH} deep")
    name = getattr(type(value), "_cpp_", None)
    if getattr(name, "shape", None) is not None:
        return replace(name.shape, is_const=getattr(value, "_is_const_", False))  # type: ignore[no-any-return,union-attr]
    if value is None or isinstance(value, str | bytes):
        return shapes.NOTHING if value is None else shapes.TEXT if isinstance(value, str) else shapes.BYTES
    if isinstance(value, int) and not isinstance(value, bool):
        if not -(2**63) <= value < 2**64:
            raise OverflowError("an integer of more than 64 bits does not fit any C++ type")
        return shapes.number(np.int64 if value < 2**63 else np.uint64)
    if isinstance(value, np.generic | bool | float | complex):
        plain = next((each for each in (bool, float, complex) if isinstance(value, each)), None)
        return shapes.number(plain or value.dtype)  # type: ignore[union-attr]
    if isinstance(value, np.ndarray):
        if hasattr(value, "mask"):
            raise TypeError(
                "C++ would not see the mask of a masked array. Pass its .filled() or .compressed()"
            )
        return shapes.array(value.dtype, is_const=not (value.flags.carray and value.dtype.isnative))
    if isinstance(value, tuple):
        return Shape(Kind.tuple, tuple(shape_of(item, depth + 1) for item in value))
    if isinstance(value, list):
        items = dict.fromkeys(shape_of(item, depth + 1) for item in value)
        return Shape(Kind.list, (functools.reduce(_common, items) if items else shapes.NOTHING,))
    if depth == 0 and isinstance(value, Dispatcher | Declared):
        from rabbet.cpp import jitted  # noqa: F401

        return Shape(Kind.callback, function=numba.typeof(value))
    advice = ". Decorate it with @numba.njit or @rb.udf" if callable(value) and name is None else ""
    raise TypeError(f"C++ cannot take {value!r:.80}{advice}")


def _common(first: Shape, second: Shape) -> Shape:
    """The shape of a list's items."""
    if first == second:
        return first
    if {first, second} == {_INTEGER, _FLOAT}:
        return _FLOAT
    if {first.kind, second.kind} & {Kind.nothing, Kind.optional}:
        values = [each.parts[0] if each.kind is Kind.optional else each for each in (first, second)]
        return Shape(
            Kind.optional, (functools.reduce(_common, (each for each in values if each != shapes.NOTHING)),)
        )
    if first.kind is second.kind is Kind.list and shapes.NOTHING in (*first.parts, *second.parts):
        return second if shapes.NOTHING in first.parts else first
    if first.kind is second.kind in (Kind.list, Kind.tuple) and len(first.parts) == len(second.parts):
        return Shape(first.kind, tuple(map(_common, first.parts, second.parts, strict=False)))
    raise TypeError(f"a list's items must have one type for C++, but this has {first} and {second}")


def _described(shape: Shape, value: Any = None) -> tuple[Any, ...]:
    """For cpp/python/cpp_values.hpp's Shape."""
    from rabbet.cpp.objects import python_class

    parts: Sequence[Any] = [shape.type.part] if shape.kind is Kind.enumeration else shape.parts
    return (
        shape.kind.value,
        np.dtype(shape.dtype).num if shape.dtype else -1,
        shape.is_const,
        python_class(shape) if shape.cpp_type else value if shape.kind is Kind.callback else None,
        shape.words,
        list(map(_described, parts)),
    )


@functools.cache
def _load(thunk: Thunk) -> int:
    unit = thunk.unit
    if thunk.callbacks:
        from rabbet.cpp.jitted.callbacks import load

        return load(thunk)
    key = cache.key(hashlib.sha256(unit.bitcode).digest())
    object_code: bytes | None = cache.read(key)
    if object_code is None:
        module = llvm.parse_bitcode(unit.bitcode)
        target.optimize(module, is_final=True)
        object_code = target.machine().emit_object(module)
        cache.write(key, object_code)
    address: int = thunk.library.linker.load(object_code, unit.imports, [forms.ENTRY])[forms.ENTRY]
    return address


def _fail(thunk: Thunk, status: int, detail: str | int | None) -> NoReturn:
    if isinstance(detail, int):
        from rabbet.cpp.jitted.callbacks import raise_again

        raise_again(detail)
    exception, message = thunk.unfit.get(status) or (FAILURES[status], detail)
    raise exception(message)
