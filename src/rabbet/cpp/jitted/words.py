"""Between Numba's values and a thunk's words (cpp/clang/wire.hpp). Once it is inlined, no word is left."""

from typing import Any

import numpy as np
from numba.core import cgutils, imputils, types

from rabbet.cpp.jitted.value_types import numba_type
from rabbet.cpp.shapes import Kind, Shape
from rabbet.functions.body import values
from rabbet.functions.body.rules import I64, POINTER, Emitter, NumbaType, Value

Held = list[tuple[NumbaType, Value]]
_OWNER = types.MemInfoPointer(types.voidptr)


def room(emitter: Emitter, count: int) -> Value:
    with emitter.builder.goto_entry_block():
        return emitter.builder.alloca(I64, max(count, 1))


def _at(emitter: Emitter, words: Value, offset: int | Value, type_: Any = I64) -> Value:
    address = emitter.builder.gep(words, [I64(offset) if isinstance(offset, int) else offset], inbounds=True)
    return emitter.builder.bitcast(address, type_.as_pointer())


def _store_run(emitter: Emitter, words: Value, owner: Value, data: Value, count: Value) -> None:
    builder = emitter.builder
    for offset, member in enumerate((builder.bitcast(owner, POINTER), builder.bitcast(data, POINTER), count)):
        builder.store(member, _at(emitter, words, offset, member.type))


def pack(emitter: Emitter, shape: Shape, type_: NumbaType, value: Value, words: Value) -> Held:
    """Borrows the value. Returns the copies that must last for as long as the words are used."""
    context, builder = emitter.context, emitter.builder
    if shape.kind is Kind.tuple:
        held, offset = [], 0
        for index, (part, item) in enumerate(zip(shape.parts, type_.types, strict=True)):
            held += pack(
                emitter, part, item, builder.extract_value(value, index), _at(emitter, words, offset)
            )
            offset += part.words
        return held
    if shape.kind is Kind.optional:
        return _pack_optional(emitter, shape, type_, value, words)
    if shape.kind is Kind.list:
        return _pack_list(emitter, shape.parts[0], type_, value, words)
    if shape.kind in (Kind.array, Kind.bytes):
        held = []
        if type_.layout != "C":
            value, type_ = emitter.apply(np.ascontiguousarray, (value, type_))
            held = [(type_, value)]
        array = context.make_array(type_)(context, builder, value)
        _store_run(emitter, words, array.meminfo, array.data, array.nitems)
        return held
    if shape.words:
        plain = types.unliteral(type_)
        place = _at(emitter, words, 0, context.get_data_type(plain))
        context.pack_value(builder, plain, emitter.cast(value, type_, plain), place)
    return []


def _pack_optional(emitter: Emitter, shape: Shape, type_: NumbaType, value: Value, words: Value) -> Held:
    builder = emitter.builder
    is_present, content = values.is_present(emitter, type_, value)
    cgutils.memset(builder, words, I64(8 * shape.words), 0)
    before = builder.block
    with builder.if_then(is_present):
        builder.store(I64(1), words)
        held = pack(emitter, shape.parts[0], type_.type, content, _at(emitter, words, 1))
        present = builder.block
    merged = []
    for each, made in held:
        merged.append((each, builder.phi(made.type)))
        merged[-1][1].add_incoming(made, present)
        merged[-1][1].add_incoming(made.type(None), before)
    return merged


def _pack_list(emitter: Emitter, item: Shape, type_: NumbaType, value: Value, words: Value) -> Held:
    context, builder, iterator_type = emitter.context, emitter.builder, type_.iterator_type
    count, _ = emitter.apply(len, (value, type_))
    owner = context.nrt.meminfo_alloc(builder, builder.mul(count, I64(8 * item.words)))
    data = builder.bitcast(context.nrt.meminfo_data(builder, owner), I64.as_pointer())
    iterator = imputils.call_getiter(context, builder, type_, value)
    with cgutils.for_range(builder, count) as loop:
        each = imputils.call_iternext(context, builder, iterator_type, iterator).yielded_value()
        pack(emitter, item, type_.dtype, each, _at(emitter, data, builder.mul(loop.index, I64(item.words))))
        emitter.release(type_.dtype, each)
    emitter.release(iterator_type, iterator)
    _store_run(emitter, words, owner, data, count)
    return [(_OWNER, owner)]


def unpack(emitter: Emitter, shape: Shape, words: Value) -> Value:
    """Takes over the references in the words."""
    context, builder, type_ = emitter.context, emitter.builder, numba_type(shape)
    if shape.kind is Kind.nothing:
        return context.get_dummy_value()
    if shape.kind is Kind.tuple:
        offsets = [sum(part.words for part in shape.parts[:index]) for index in range(len(shape.parts))]
        items = [
            unpack(emitter, part, _at(emitter, words, at))
            for part, at in zip(shape.parts, offsets, strict=True)
        ]
        return context.make_tuple(builder, type_, items)
    if shape.kind is Kind.optional:
        content, is_present = shape.parts[0], cgutils.is_not_null(builder, builder.load(words))
        return emitter.choose(
            is_present,
            lambda: emitter.cast(
                unpack(emitter, content, _at(emitter, words, 1)), numba_type(content), type_
            ),
            lambda: context.make_optional_none(builder, type_.type),
        )
    if shape.kind not in (Kind.array, Kind.list):
        return context.unpack_value(builder, type_, _at(emitter, words, 0, context.get_data_type(type_)))
    owner, data, count = (
        builder.load(_at(emitter, words, *each)) for each in enumerate((POINTER, POINTER, I64))
    )
    if shape.kind is Kind.array:
        return values.array_view(emitter, type_, data, count, owner)
    made, store = values.new_sequence(emitter, type_, count)
    with cgutils.for_range(builder, count) as loop:
        start = builder.mul(loop.index, I64(shape.parts[0].words))
        store(
            loop.index,
            unpack(emitter, shape.parts[0], _at(emitter, builder.bitcast(data, words.type), start)),
        )
    emitter.release(_OWNER, owner)
    return made
