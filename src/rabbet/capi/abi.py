"""Calls a C function from LLVM IR, where the caller must pass structs as the target's ABI requires.

This knows System V on x86-64, Windows x64 and ARM64, as far as DuckDB's functions need them: no struct that
could go in registers holds a float, or comes when the registers have run out. The tests compare each kind of
declaration with Clang's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from rabbet.capi.table import SCALAR_SIZES, Layout, Shape

Value = Any
WORD = ir.IntType(64)
_BYTE = ir.IntType(8)
_FLOATS = {"float32": ir.FloatType(), "float64": ir.DoubleType()}


def scalar_type(scalar: str) -> Any:
    """A bool is a byte here, and a pointer a word."""
    return _FLOATS.get(scalar) or ir.IntType(8 * SCALAR_SIZES[scalar])


@dataclass(frozen=True)
class Passing:
    """The LLVM parameters that carry one C value. With `is_address`, the only one points to a copy."""

    types: tuple[Any, ...]
    attributes: tuple[str, ...] = ()
    is_address: bool = False


def _copy_type(struct: Layout) -> Any:
    return ir.ArrayType(WORD, (struct.size + 7) // 8)


def _by_address(struct: Layout, *attributes: str) -> Passing:
    return Passing((_copy_type(struct).as_pointer(),), attributes, is_address=True)


def _system_v(struct: Layout, is_result: bool) -> Passing:
    """Up to two words go in registers; anything else is copied to the stack."""
    words = [ir.IntType(8 * min(8, struct.size - start)) for start in range(0, struct.size, 8)]
    return Passing(tuple(words)) if len(words) <= 2 else _by_address(struct, "byval")


def _windows(struct: Layout, is_result: bool) -> Passing:
    """Only the size of an integer goes in a register."""
    return Passing((ir.IntType(8 * struct.size),)) if struct.size in (1, 2, 4, 8) else _by_address(struct)


def _arm64(struct: Layout, is_result: bool) -> Passing:
    """Up to two words go by value; as an array, LLVM keeps them together."""
    if struct.size > 16:
        return _by_address(struct)
    if struct.size > 8:
        return Passing((_copy_type(struct),))
    return Passing((ir.IntType(8 * struct.size) if is_result else WORD,))


def _struct_rule(triple: str) -> Callable[[Layout, bool], Passing]:
    if triple.startswith(("aarch64", "arm64")):
        return _arm64
    if triple.startswith("x86_64"):
        return _windows if "windows" in triple else _system_v
    raise NotImplementedError(f"rabbet.capi works on x86-64 and ARM64, not on {triple}")


def _scalar_passing(scalar: str) -> Passing:
    """System V and Apple's ARM64 have the caller widen an integer. Elsewhere that is harmless."""
    if scalar == "bool":
        return Passing((ir.IntType(1),), ("zeroext",))
    if SCALAR_SIZES[scalar] < 4:
        return Passing((scalar_type(scalar),), ("zeroext" if scalar.startswith("u") else "signext",))
    return Passing((scalar_type(scalar),))


class Call:
    """How functions of one shape are called on the target `triple`."""

    def __init__(self, shape: Shape, triple: str) -> None:
        self._shape = shape
        rule = _struct_rule(triple)

        def passing(layout: Layout, is_result: bool = False) -> Passing:
            return rule(layout, is_result) if layout.is_struct else _scalar_passing(layout.scalars[0])

        self._result = passing(shape.result, is_result=True) if shape.result.scalars else Passing(())
        self._parameters = [passing(layout) for layout in shape.parameters]
        hidden = [_by_address(shape.result, "sret")] if self._result.is_address else []
        pieces = [(type_, each.attributes) for each in hidden + self._parameters for type_ in each.types]
        self.function_type = ir.FunctionType(self._return_type(), [type_ for type_, _ in pieces])
        self.attributes = {index: attributes for index, (_, attributes) in enumerate(pieces) if attributes}

    def _return_type(self) -> Any:
        pieces = self._result.types
        if self._result.is_address or not pieces:
            return ir.VoidType()
        return pieces[0] if len(pieces) == 1 else ir.LiteralStructType(pieces)

    def declare(self, module: Any, symbol: str) -> Any:
        function = cgutils.get_or_insert_function(module, self.function_type, symbol)
        for index, attributes in self.attributes.items():
            for attribute in attributes:
                function.args[index].add_attribute(attribute)
        return function

    def emit(self, builder: Any, function: Value, arguments: Sequence[Sequence[Value]]) -> list[Value]:
        """Each argument is a list of scalars, and so is the result."""
        result = self._shape.result
        copy = _new_copy(builder, result) if result.is_struct else None
        pieces = [copy] if self._result.is_address else []
        for layout, passing, scalars in zip(self._shape.parameters, self._parameters, arguments, strict=True):
            pieces += _pieces(builder, layout, passing, scalars)
        returned = builder.call(function, pieces, arg_attrs=self.attributes)

        if copy is None:
            return [builder.zext(returned, scalar_type(scalar)) for scalar in result.scalars]
        if not self._result.is_address:
            builder.store(returned, _at(builder, copy, 0, returned.type))
        fields = zip(result.scalars, result.offsets, strict=True)
        return [builder.load(_at(builder, copy, offset, scalar_type(scalar))) for scalar, offset in fields]


def _pieces(builder: Any, layout: Layout, passing: Passing, scalars: Sequence[Value]) -> list[Value]:
    values = [
        cgutils.is_not_null(builder, value) if scalar == "bool" else value
        for scalar, value in zip(layout.scalars, scalars, strict=True)
    ]
    if not layout.is_struct:
        return values
    copy = _new_copy(builder, layout)
    for scalar, offset, value in zip(layout.scalars, layout.offsets, values, strict=True):
        stored = builder.zext(value, scalar_type(scalar))
        builder.store(stored, _at(builder, copy, offset, stored.type))
    if passing.is_address:
        return [copy]
    return [builder.load(_at(builder, copy, 8 * index, type_)) for index, type_ in enumerate(passing.types)]


def _new_copy(builder: Any, struct: Layout) -> Value:
    """Zeroed, so that padding is defined, and in the entry block, so that a loop does not grow the stack."""
    return cgutils.alloca_once(builder, _copy_type(struct), zfill=True)


def _at(builder: Any, copy: Value, offset: int, type_: Any) -> Value:
    address = builder.gep(builder.bitcast(copy, _BYTE.as_pointer()), [WORD(offset)])
    return builder.bitcast(address, type_.as_pointer())
