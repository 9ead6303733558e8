"""A str or a bytes in generated code, and calls that hand it to cpp/numba/operations.hpp."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from llvmlite import ir
from numba.core import cgutils, errors, types

from rabbet.functions.body import integers, values
from rabbet.functions.body.rules import I8, I32, I64, MALFORMED, NO_MEMORY, POINTER, Emitter, NumbaType, Value

STR, BYTES = types.unicode_type, values.BYTES
END = 2**63 - 1  # a stop beyond any text

_HOLDS_BYTES = I32(2)


def kind_of(type_: NumbaType) -> NumbaType:
    """STR or BYTES, and None for any other type."""
    plain = types.unliteral(type_)
    return plain if plain in (STR, BYTES) else None


def refusal(what: str, wanted: str, given: NumbaType) -> Exception:
    error: Exception = errors.TypingError(f"{what} must be {wanted}, not {name_of(given)}")
    return error


def name_of(type_: NumbaType) -> str:
    return {STR: "str", BYTES: "bytes", types.none: "None"}.get(kind_of(type_) or type_) or str(
        types.unliteral(type_)
    )


def as_index(emitter: Emitter, type_: NumbaType, value: Value) -> Value:
    """Any integer as an int64. No text is so long that a larger one would mean something else."""
    if type_ == types.uint64:
        return emitter.call("llvm.umin.i64", I64, value, I64(END))
    return integers.fit(emitter, value, type_, types.int64, "the number")


def slot(emitter: Emitter, type_: Any) -> Value:
    """Stack memory. Numba's `alloca_once` would clear it for every row."""
    with emitter.builder.goto_entry_block():
        return emitter.builder.alloca(type_)


@dataclass(frozen=True)
class Text:
    """The members of a `Unicode`, as which C++ takes a bytes too. It holds no reference of its own."""

    emitter: Emitter
    kind: NumbaType
    data: Value
    length: Value
    width: Value
    is_ascii: Value
    owner: Value

    @classmethod
    def of(cls, emitter: Emitter, kind: NumbaType, value: Value) -> Self:
        if kind == STR:
            return cls.unpacked(emitter, kind, value)
        array = emitter.context.make_array(kind)(emitter.context, emitter.builder, value)
        return cls.of_bytes(emitter, array.data, array.nitems, array.meminfo)

    @classmethod
    def of_bytes(cls, emitter: Emitter, data: Value, length: Value, owner: Value) -> Self:
        return cls(emitter, BYTES, data, length, I32(1), _HOLDS_BYTES, owner)

    @classmethod
    def constant(cls, emitter: Emitter, content: str) -> Self:
        return cls.of(emitter, STR, emitter.context.get_constant_generic(emitter.builder, STR, content))

    @classmethod
    def unpacked(cls, emitter: Emitter, kind: NumbaType, unicode: Value) -> Self:
        data, length, width, is_ascii, _, owner, _ = cgutils.unpack_tuple(emitter.builder, unicode, 7)
        return cls(emitter, kind, data, length, width, is_ascii, owner)

    def packed(self) -> Value:
        members = [self.data, self.length, self.width, self.is_ascii, I64(-1), self.owner, POINTER(None)]
        return cgutils.pack_struct(self.emitter.builder, members)

    def value(self) -> Value:
        """As a body holds it."""
        if self.kind == STR:
            return self.packed()
        return values.array_view(self.emitter, BYTES, self.data, self.length, self.owner)

    def retained(self) -> Value:
        return self.emitter.retain(self.kind, self.value())

    def address(self) -> Value:
        packed = self.packed()
        place = slot(self.emitter, packed.type)
        self.emitter.builder.store(packed, place)
        return place

    def has_length(self, length: int) -> Value:
        return self.emitter.builder.icmp_signed("==", self.length, I64(length))

    def window(self, start: Value, length: Value) -> Self:
        """A part in the same width, which need not be its least."""
        builder = self.emitter.builder
        data = builder.gep(self.data, [builder.mul(start, builder.zext(self.width, I64))])
        return replace(self, data=data, length=length)

    def point(self, index: Value) -> Value:
        """A code point, as I32."""
        emitter, builder = self.emitter, self.emitter.builder

        def load(unit: Any) -> Value:
            address = builder.gep(builder.bitcast(self.data, unit.as_pointer()), [index])
            return builder.zext(builder.load(address), I32)

        def has_width(width: int) -> Value:
            return builder.icmp_signed("==", self.width, I32(width))

        return emitter.choose(
            has_width(1),
            lambda: load(I8),
            lambda: emitter.choose(has_width(2), lambda: load(ir.IntType(16)), lambda: load(I32)),
        )


def _passed(arguments: tuple[Text | Value, ...]) -> list[Value]:
    return [each.address() if isinstance(each, Text) else each for each in arguments]


def ask(emitter: Emitter, name: str, result: Any, *arguments: Text | Value) -> Value:
    """Call an operation that cannot fail."""
    return emitter.call(f"rabbet_text_{name}", result, *_passed(arguments))


def holds(emitter: Emitter, name: str, *arguments: Text | Value) -> Value:
    return emitter.test(f"rabbet_text_{name}", *_passed(arguments))


# Raises, given whether C++ refused the arguments.
Complaint = Callable[[Emitter, Value], None]


def complaint(exception: type[Exception], message: str) -> Complaint:
    return lambda emitter, is_refused: emitter.fail_if(is_refused, exception, message)


def attempt(
    emitter: Emitter, name: str, result: Any, *arguments: Text | Value, complain: Complaint | None = None
) -> Value:
    """Call a `fallible` operation, whose result has the LLVM type `result`."""
    builder, place = emitter.builder, slot(emitter, result)
    status = emitter.call(f"rabbet_text_{name}", I32, place, emitter.allocator(), *_passed(arguments))
    if complain is not None:
        complain(emitter, builder.icmp_signed("==", status, MALFORMED))
    emitter.fail_if(builder.icmp_signed("==", status, NO_MEMORY), MemoryError, "the text is too large")
    return load_members(builder, place)


def load_members(builder: Any, place: Value) -> Value:
    """What C++ has just stored. LLVM would merge plain loads, and one that spans two stores stalls."""
    type_ = place.type.pointee
    if not isinstance(type_, ir.Aggregate):
        return builder.load_atomic(place, "unordered", 4 if type_ == I32 else 8)
    members = [cgutils.gep_inbounds(builder, place, 0, index) for index in range(len(type_))]
    whole = type_(ir.Undefined)
    for index, member in enumerate(members):
        whole = builder.insert_value(whole, load_members(builder, member), index)
    return whole


def make(
    emitter: Emitter, name: str, kind: NumbaType, *arguments: Text | Value, complain: Complaint | None = None
) -> Value:
    """Call a `fallible` operation that gives a str or a bytes."""
    unicode = attempt(emitter, name, emitter.context.get_value_type(STR), *arguments, complain=complain)
    return unicode if kind == STR else Text.unpacked(emitter, kind, unicode).value()
