"""An aggregate's list fields. What goes into one converts to its declared type, as a result does."""

import operator
from typing import Any

from numba.core import types, typing

from rabbet.functions.body import integers, values
from rabbet.functions.body.rules import Emitter, NumbaType, Operation, Policy, Value, required, rule
from rabbet.functions.body.values import GrowingList
from rabbet.functions.types import ValueType


def _converting(
    method: Any, receivers: tuple[NumbaType, ...], source: NumbaType, target: ValueType
) -> Operation:
    """Numba's `method`, with its last argument converted."""
    convert, wanted = values.converter(source, target, "a list field's new content"), values.body_type(target)
    signature = typing.signature(types.none, *receivers, wanted)

    def emit(emitter: Emitter, *given: Value) -> Value:
        value = convert(emitter, given[-1])
        emitter.context.get_function(method, signature)(emitter.builder, [*given[:-1], value])
        emitter.release(wanted, value)
        return emitter.context.get_dummy_value()

    return Operation(types.none, (*receivers, source), emit)


@rule((GrowingList, "append"), sees_optional=True)
def _append(policy: Policy, items: NumbaType, item: NumbaType) -> Operation:
    return _converting("list.append", (items,), item, items.declared.children[0])


@rule((GrowingList, "insert"), sees_optional=True)
def _insert(policy: Policy, items: NumbaType, index: NumbaType, item: NumbaType) -> Operation | None:
    if not integers.is_integer(required(index)):
        return None
    return _converting("list.insert", (items, types.intp), item, items.declared.children[0])


@rule((GrowingList, "extend"))
def _extend(policy: Policy, items: NumbaType, more: NumbaType) -> Operation:
    return _converting("list.extend", (items,), more, items.declared)


@rule(operator.iadd, sees_optional=True)
def _add_in_place(policy: Policy, items: NumbaType, more: NumbaType) -> Operation | None:
    if not isinstance(required(items), GrowingList):
        return None
    extend = _converting("list.extend", (required(items),), required(more), required(items).declared)

    def emit(emitter: Emitter, target: Value, source: Value) -> Value:
        extend.emit(emitter, target, source)
        return emitter.retain(extend.parameters[0], target)

    return Operation(extend.parameters[0], extend.parameters, emit)
