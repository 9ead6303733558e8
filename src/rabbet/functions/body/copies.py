"""Deep copies, which share nothing with their source and only read it: not even a reference count changes."""

from numba.core import cgutils, types
from numba.cpython.listobj import ListInstance

from rabbet._core import Kind
from rabbet.functions.body import values
from rabbet.functions.body.rules import I64, Emitter, Value
from rabbet.functions.types import ForeignType, ValueType


def deep_copy(emitter: Emitter, type_: ValueType, value: Value) -> Value:
    if type_.is_fixed_width:
        return value
    if isinstance(type_, ForeignType):
        return type_.make(emitter, value)
    builder, body_type = emitter.builder, values.body_type(type_)
    if type_.optional:
        is_present, content = values.is_present(emitter, body_type, value)
        return values.optional_from(
            emitter,
            body_type.type,
            is_present,
            lambda: deep_copy(emitter, type_.with_optional(False), content),
        )
    if type_.kind is Kind.record:
        fields = cgutils.unpack_tuple(builder, value, len(type_.children))
        copied = [deep_copy(emitter, *pair) for pair in zip(type_.children, fields, strict=True)]
        return emitter.context.make_tuple(builder, body_type, copied)
    if type_.kind is Kind.text:
        return _copy_text(emitter, value)
    if isinstance(body_type, types.List):
        return _copy_list(emitter, type_, value)
    array = emitter.context.make_array(body_type)(emitter.context, builder, value)
    return values.copied_array(emitter, body_type, array.data, array.nitems)


def _copy_text(emitter: Emitter, value: Value) -> Value:
    context, builder = emitter.context, emitter.builder
    text = context.make_helper(builder, types.unicode_type, value)
    size = builder.mul(text.length, builder.zext(text.kind, I64))
    source, text.meminfo = text.data, context.nrt.meminfo_alloc(builder, size)
    text.data = context.nrt.meminfo_data(builder, text.meminfo)
    cgutils.raw_memcpy(builder, text.data, source, size, 1)
    return text._getvalue()


def _copy_list(emitter: Emitter, type_: ValueType, value: Value) -> Value:
    context, builder, list_type = emitter.context, emitter.builder, values.body_type(type_)
    source = ListInstance(context, builder, list_type, value)
    result, store = values.new_sequence(emitter, list_type, source.size)
    if type_.children[0].is_fixed_width:
        target = ListInstance(context, builder, list_type, result)
        width = context.get_abi_sizeof(context.get_data_type(list_type.dtype))
        cgutils.raw_memcpy(builder, target.data, source.data, source.size, width)
        return result
    with cgutils.for_range(builder, source.size) as loop:
        store(loop.index, deep_copy(emitter, type_.children[0], source.getitem(loop.index)))
    return result
