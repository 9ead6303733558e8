"""Texts on their way from plain Numba into a body, which needs each in its least form.

Numba's slice of a wide text stays wide, and so has another hash. Its `chr(233)` claims to be ASCII.
"""

from numba.core import cgutils
from numba.cpython.listobj import ListInstance

from rabbet._core import Kind
from rabbet.functions.body import values
from rabbet.functions.body.rules import Emitter, Value
from rabbet.functions.body.text.calls import STR, Text, make
from rabbet.functions.types import ValueType


def settled(emitter: Emitter, type_: ValueType, value: Value) -> Value:
    """Takes over `value`."""
    if not _has_text(type_):
        return value
    body_type = values.body_type(type_)
    result = _settled(emitter.holding(body_type, value), type_, value)
    emitter.release(body_type, value)
    return result


def _has_text(type_: ValueType) -> bool:
    return type_.kind is Kind.text or any(map(_has_text, type_.children))


def _settled(emitter: Emitter, type_: ValueType, value: Value) -> Value:
    context, builder, body_type = emitter.context, emitter.builder, values.body_type(type_)
    if not _has_text(type_):
        return emitter.retain(body_type, value)
    if type_.optional:
        is_present, content = values.is_present(emitter, body_type, value)
        inner = type_.with_optional(False)
        return values.optional_from(
            emitter, body_type.type, is_present, lambda: _settled(emitter, inner, content)
        )
    if type_.kind is Kind.record:
        fields = zip(type_.children, cgutils.unpack_tuple(builder, value, len(type_.children)), strict=True)
        return context.make_tuple(builder, body_type, [_settled(emitter, *field) for field in fields])
    if type_.kind is Kind.list:
        source = ListInstance(context, builder, body_type, value)
        result, store = values.new_sequence(emitter, body_type, source.size)
        with cgutils.for_range(builder, source.size) as loop:
            store(loop.index, _settled(emitter, type_.children[0], source.getitem(loop.index)))
        return result
    return make(emitter, "settled", STR, Text.of(emitter, STR, value))
