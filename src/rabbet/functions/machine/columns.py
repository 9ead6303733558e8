"""Code that reads one row of a column as a body's value, and writes one. Mirrors cpp/kernel/column.hpp."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.listobj import ListInstance

from rabbet._core import Kind
from rabbet.functions.body import times, values
from rabbet.functions.body.rules import I8, I32, I64, MALFORMED, NO_MEMORY, POINTER, Emitter, Value
from rabbet.functions.types import MICROSECONDS_PER_DAY, NUMBER_DTYPES, ValueType

COLUMN = ir.LiteralStructType([POINTER, I64.as_pointer(), POINTER.as_pointer()])
_PAIR = ir.LiteralStructType([I64, I64])  # a ListEntry, or the room of a Text
_INTERVAL = ir.LiteralStructType([I32, I32, I64])


class Column:
    """A `Column*` in generated code. Members are loaded at each use, since writing a list moves them."""

    def __init__(self, emitter: Emitter, address: Value, type_: ValueType, what: str) -> None:
        self.emitter, self.builder = emitter, emitter.builder
        self.address = self.builder.bitcast(address, COLUMN.as_pointer())
        self.type = type_
        self.what = what

    @property
    def _body_type(self) -> Any:
        return values.body_type(self.type.with_optional(False))

    def _member(self, index: int) -> Value:
        return self.builder.load(cgutils.gep_inbounds(self.builder, self.address, 0, index))

    @property
    def data(self) -> Value:
        return self._member(0)

    @property
    def validity(self) -> Value:
        return self._member(1)

    def child(self, index: int) -> Column:
        address = self.builder.load(self.builder.gep(self._member(2), [I64(index)]))
        names = self.type.field_names
        part = f"field '{names[index]}'" if names else "an element"
        return type(self)(self.emitter, address, self.type.children[index], f"{part} of {self.what}")

    def fields(self) -> list[Column]:
        return [self.child(index) for index in range(len(self.type.children))]

    def _entry(self, row: Value, entry_type: Any) -> Value:
        return self.builder.gep(
            self.builder.bitcast(self.data, entry_type.as_pointer()), [row], inbounds=True
        )

    def _bit(self, row: Value) -> tuple[Value, Value]:
        """The address of a row's validity word, and its bit in there."""
        builder = self.builder
        return builder.gep(self.validity, [builder.lshr(row, I64(6))]), builder.shl(
            I64(1), builder.and_(row, I64(63))
        )

    def has_bit(self, row: Value) -> Value:
        word, bit = self._bit(row)
        return self.builder.icmp_unsigned("!=", self.builder.and_(self.builder.load(word), bit), I64(0))

    def is_valid(self, row: Value) -> Value:
        has_words = cgutils.is_not_null(self.builder, self.validity)
        return self.emitter.choose(has_words, lambda: self.has_bit(row), lambda: cgutils.true_bit)

    def read(self, row: Value, *, copy: bool, is_known_valid: bool = False) -> Value:
        """An owned value. With `copy`, arrays and bytes do not point into the column."""
        if self.type.optional:
            return values.optional_from(
                self.emitter, self._body_type, self.is_valid(row), lambda: self._read(row, copy)
            )
        if not is_known_valid:
            self._refuse_null(self.builder.not_(self.is_valid(row)))
        return self._read(row, copy)

    def _refuse_null(self, is_null: Value) -> None:
        self.emitter.fail_if(
            is_null, ValueError, f"{self.what} is NULL. To accept that, annotate it as {self.type} | None"
        )

    def _read(self, row: Value, copy: bool) -> Value:
        emitter, builder, kind = self.emitter, self.builder, self.type.kind
        if kind is Kind.boolean:
            return builder.icmp_unsigned("!=", builder.load(self._entry(row, I8)), I8(0))
        if kind in NUMBER_DTYPES:
            return builder.load(self._entry(row, emitter.context.get_data_type(self._body_type)))
        if kind in (Kind.date, Kind.timestamp):
            value = builder.load(self._entry(row, ir.IntType(8 * kind.width)))
            times.fail_beyond(emitter, value, _largest_finite(kind), ValueError, f"{self.what} is infinite")
            return builder.sext(value, I64)
        if kind is Kind.interval:
            return self._read_interval(row)
        if kind is Kind.text:
            text = cgutils.alloca_once(builder, emitter.context.get_value_type(types.unicode_type))
            status = emitter.call("rabbet_read_str", I32, self._entry(row, _PAIR), text, emitter.allocator())
            self._check_text(status, f"{self.what} is not valid UTF-8")
            return builder.load(text)
        if kind is Kind.bytes:
            size = cgutils.alloca_once(builder, I64)
            data = emitter.call("rabbet_read_bytes", POINTER, self._entry(row, _PAIR), size)
            return self._array(data, builder.load(size), copy)
        if kind is Kind.record:
            fields = [field.read(row, copy=copy) for field in self.fields()]
            return emitter.context.make_tuple(builder, self._body_type, fields)
        return self._read_list(row, copy)

    def _read_interval(self, row: Value) -> Value:
        emitter, builder, entry = self.emitter, self.builder, self._entry(row, _INTERVAL)
        months, days, rest = (
            builder.load(cgutils.gep_inbounds(builder, entry, 0, index)) for index in range(3)
        )
        message = f"{self.what} is an interval with months, whose length varies"
        emitter.fail_if(builder.icmp_signed("!=", months, I32(0)), ValueError, message)
        whole = times.change_unit(emitter, builder.sext(days, I64), "D", "us", self.what)
        total = builder.add(whole, rest)
        wrapped = builder.icmp_signed(
            "<", builder.and_(builder.xor(whole, total), builder.xor(rest, total)), I64(0)
        )
        is_outside = builder.or_(wrapped, builder.icmp_signed("==", total, times.NOT_A_TIME))
        emitter.fail_if(is_outside, OverflowError, f"{self.what} is out of range")
        return total

    def _read_list(self, row: Value, copy: bool) -> Value:
        emitter, builder, elements = self.emitter, self.builder, self.child(0)
        first, length = cgutils.unpack_tuple(builder, builder.load(self._entry(row, _PAIR)), 2)
        if self.type.is_number_list:
            with builder.if_then(cgutils.is_not_null(builder, elements.validity)):
                elements._refuse_null(
                    builder.not_(emitter.test("rabbet_has_no_null", elements.address, first, length))
                )
            width = elements.type.kind.width
            return self._array(elements._entry(first, ir.ArrayType(I8, width)), length, copy)
        result, store = values.new_sequence(emitter, self._body_type, length)
        with cgutils.for_range(builder, length) as loop:
            store(loop.index, elements.read(builder.add(first, loop.index), copy=True))
        return result

    def _array(self, data: Value, length: Value, copy: bool) -> Value:
        return (values.copied_array if copy else values.array_view)(
            self.emitter, self._body_type, data, length
        )

    def _as_array(self, value: Value) -> Any:
        return self.emitter.context.make_array(self._body_type)(self.emitter.context, self.builder, value)

    def _check_text(self, status: Value, malformed: str) -> None:
        self._check_memory(self.builder.icmp_signed("==", status, NO_MEMORY))
        self.emitter.fail_if(self.builder.icmp_signed("==", status, MALFORMED), UnicodeError, malformed)

    def _check_memory(self, has_failed: Value) -> None:
        self.emitter.fail_if(has_failed, MemoryError, f"{self.what} is too large")

    def write(self, row: Value, value: Value) -> None:
        """Borrows the value."""
        if not self.type.optional:
            self._write(row, value)
            return
        builder = self.builder
        is_present, content = values.is_present(self.emitter, types.Optional(self._body_type), value)
        with builder.if_else(is_present) as (present, absent):
            with present:
                self._write(row, content)
            with absent:
                word, bit = self._bit(row)
                builder.store(builder.and_(builder.load(word), builder.not_(bit)), word)

    def _write(self, row: Value, value: Value) -> None:
        emitter, builder, kind = self.emitter, self.builder, self.type.kind
        if kind in NUMBER_DTYPES:
            value = builder.zext(value, I8) if kind is Kind.boolean else value
            builder.store(value, self._entry(row, value.type))
        elif self.type.dtype is not None:
            self._write_time(row, value)
        elif kind is Kind.text:
            status = emitter.call(
                "rabbet_write_str", I32, self.address, row, cgutils.alloca_once_value(builder, value)
            )
            self._check_text(status, f"{self.what} holds a lone surrogate, which UTF-8 cannot express")
        elif kind is Kind.bytes:
            array = self._as_array(value)
            self._check_memory(
                builder.not_(emitter.test("rabbet_write_bytes", self.address, row, array.data, array.nitems))
            )
        elif kind is Kind.record:
            for index, field in enumerate(self.fields()):
                field.write(row, builder.extract_value(value, index))
        else:
            self._write_list(row, value)

    def _write_time(self, row: Value, value: Value) -> None:
        emitter, builder, kind = self.emitter, self.builder, self.type.kind
        times.refuse_nat(emitter, value, self.what)
        if kind is Kind.interval:
            day, entry = I64(MICROSECONDS_PER_DAY), self._entry(row, _INTERVAL)
            for index, part in enumerate(
                (I32(0), builder.trunc(builder.sdiv(value, day), I32), builder.srem(value, day))
            ):
                builder.store(part, cgutils.gep_inbounds(builder, entry, 0, index))
            return
        times.fail_beyond(
            emitter, value, _largest_finite(kind), OverflowError, f"{self.what} is out of range"
        )
        value = builder.trunc(value, ir.IntType(8 * kind.width))
        builder.store(value, self._entry(row, value.type))

    def _write_list(self, row: Value, value: Value) -> None:
        emitter, builder = self.emitter, self.builder
        is_array = self.type.is_number_list
        items = (
            self._as_array(value)
            if is_array
            else ListInstance(emitter.context, builder, self._body_type, value)
        )
        length = items.nitems if is_array else items.size
        first = emitter.call("rabbet_append_list", I64, self.address, row, length)
        self._check_memory(builder.icmp_signed("<", first, I64(0)))
        elements = self.child(0)
        if is_array:
            width = elements.type.kind.width
            cgutils.raw_memcpy(
                builder, elements._entry(first, ir.ArrayType(I8, width)), items.data, length, width
            )
            return
        with cgutils.for_range(builder, length) as loop:
            elements.write(builder.add(first, loop.index), items.getitem(loop.index))


def _largest_finite(kind: Kind) -> int:
    return int(2 ** (8 * kind.width - 1) - 2)
