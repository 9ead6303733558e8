"""Lists of str or bytes on their way to and from C++, which knows only arrays of `Unicode`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import cgutils, types
from numba.cpython.listobj import ListInstance

from rabbet.functions.body import values
from rabbet.functions.body.rules import I64, Emitter, NumbaType, Value
from rabbet.functions.body.text.calls import BYTES, STR, Text, kind_of, slot

_UNICODES = types.List(STR)
_FIRST_ROOM = 6


def is_iterable_of(kind: NumbaType, type_: NumbaType) -> bool:
    if isinstance(type_, types.BaseTuple):
        return all(kind_of(each) == kind for each in type_)
    plain = types.unliteral(type_)
    return isinstance(plain, types.IterableType) and kind_of(plain.iterator_type.yield_type) == kind


def _converted(
    emitter: Emitter, source: NumbaType, value: Value, target: NumbaType, convert: Callable[[Value], Value]
) -> Value:
    """Takes over the list `value`. `convert` keeps an item's owner."""
    items = ListInstance(emitter.context, emitter.builder, source, value)
    result, store = values.new_sequence(emitter, target, items.size)
    with cgutils.for_range(emitter.builder, items.size) as loop:
        store(loop.index, emitter.retain(target.dtype, convert(items.getitem(loop.index))))
    emitter.release(source, value)
    return result


def filled(emitter: Emitter, kind: NumbaType, fill: Callable[[Value, Value], Value]) -> Value:
    """A new list. `fill(items, room)` stores as many items as fit, and gives the number of all."""
    context, builder = emitter.context, emitter.builder
    wanted = slot(emitter, I64)
    builder.store(I64(_FIRST_ROOM), wanted)
    again = builder.append_basic_block()
    builder.branch(again)
    builder.position_at_end(again)
    room = builder.load(wanted)
    items = ListInstance.allocate(context, builder, _UNICODES, room)
    count = fill(items.data, room)
    items.size = emitter.call("llvm.smin.i64", I64, count, room)
    with builder.if_then(builder.icmp_signed(">", count, room), likely=False):
        emitter.release(_UNICODES, items.value)
        builder.store(count, wanted)
        builder.branch(again)
    result = items.value
    if kind == STR:
        return result
    return _converted(
        emitter,
        _UNICODES,
        result,
        types.List(BYTES),
        lambda item: Text.unpacked(emitter, BYTES, item).value(),
    )


@contextmanager
def borrowed(emitter: Emitter, kind: NumbaType, type_: NumbaType, value: Value) -> Iterator[list[Value]]:
    """The address and the number of an iterable's items."""
    builder = emitter.builder
    if isinstance(type_, types.BaseTuple):
        packed = [each.packed() for each in members(emitter, kind, type_, value)]
        array = cgutils.pack_array(builder, packed, emitter.context.get_value_type(STR))
        yield [cgutils.alloca_once_value(builder, array), I64(len(packed))]
        return
    if isinstance(type_, types.List):
        emitter.retain(type_, value)
    else:
        value, type_ = emitter.apply(list, (value, type_))
    if kind == BYTES:
        value = _converted(
            emitter, type_, value, _UNICODES, lambda item: Text.of(emitter, BYTES, item).packed()
        )
    items = ListInstance(emitter.context, builder, _UNICODES, value)
    yield [items.data, items.size]
    emitter.release(_UNICODES, value)


def members(emitter: Emitter, kind: NumbaType, type_: NumbaType, value: Value) -> list[Text]:
    """The items of a tuple."""
    builder = emitter.builder
    return [
        Text.of(emitter, kind, emitter.context.cast(builder, builder.extract_value(value, index), each, kind))
        for index, each in enumerate(type_)
    ]
