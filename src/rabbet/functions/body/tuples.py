"""Making a NamedTuple, reading tuples such as (1, 2.5), and loops over numbers that LLVM can unroll."""

import inspect
import operator
from collections.abc import Mapping, Sequence

import numba
from numba.core import cgutils, imputils, types

from rabbet.functions.body.diagnosis import cannot, shown
from rabbet.functions.body.rules import (
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    is_tuple,
    numba_operation,
    rule,
)
from rabbet.functions.body.unification import unify


def construction(
    record_class: type, arguments: Sequence[NumbaType], keywords: Mapping[str, NumbaType]
) -> tuple[Operation, inspect.Signature]:
    """Numba would leave out the fields that take their defaults."""
    python = inspect.signature(record_class)
    try:
        given = python.bind(*arguments, **keywords).arguments
    except TypeError as error:
        advice = f"Its fields are {', '.join(python.parameters)}"
        raise cannot(f"{record_class.__name__}() {error}", advice) from None
    fields = []
    for name, parameter in python.parameters.items():
        try:
            fields.append(given[name] if name in given else numba.typeof(parameter.default))
        except ValueError, TypeError:
            reason = f"the default of {record_class.__name__}.{name} cannot be a constant"
            raise cannot(reason, "Give that field a value") from None
    result = types.BaseTuple.from_types([types.unliteral(each) for each in fields], record_class)

    def emit(emitter: Emitter, *values: Value) -> Value:
        return emitter.retain(result, emitter.context.make_tuple(emitter.builder, result, values))

    return Operation(result, list(result), emit), python


def _uniform(policy: Policy, items: NumbaType) -> NumbaType:
    """The type of a tuple of mixed types once they are all one; None for anything else."""
    kinds = list(dict.fromkeys(map(types.unliteral, items))) if is_tuple(items) else []
    if len(kinds) < 2:
        return None
    common = unify(policy, *kinds)
    if common is None:
        raise cannot(
            f"a tuple or a global list that mixes {' and '.join(map(shown, kinds))} has no one type of item",
            "Index it by a constant, unpack it, or keep each type in a list of its own",
        )
    return types.UniTuple(common, len(items))


@rule(operator.getitem)
def _mixed_item(policy: Policy, items: NumbaType, index: NumbaType) -> Operation | None:
    uniform = _uniform(policy, items) if type(index) is types.Integer else None
    return None if uniform is None else numba_operation(operator.getitem, [uniform, types.intp])


@rule("getiter")
def _mixed_items(policy: Policy, items: NumbaType) -> Operation | None:
    uniform = _uniform(policy, items)
    if uniform is None:
        return None
    return Operation(
        uniform.iterator_type,
        (uniform,),
        lambda e, value: imputils.call_getiter(e.context, e.builder, uniform, value),
    )


@rule("iternext")
def _next_number(policy: Policy, iterator: NumbaType) -> Operation | None:
    """Numba picks the item with a switch, which hides the loop's length."""
    if not isinstance(iterator, types.UniTupleIter) or not isinstance(iterator.yield_type, types.Number):
        return None
    result = types.Pair(iterator.yield_type, types.boolean)

    def emit(emitter: Emitter, value: Value) -> Value:
        builder = emitter.builder
        state = emitter.context.make_helper(builder, iterator, value)
        pair = emitter.context.make_helper(builder, result)
        index = builder.load(state.index)
        pair.second = has_more = builder.icmp_unsigned("<", index, I64(len(iterator.container)))
        with builder.if_then(has_more):
            items = cgutils.alloca_once_value(builder, state.tuple)
            pair.first = builder.load(builder.gep(items, [I64(0), index]))
            builder.store(builder.add(index, I64(1)), state.index)
        return pair._getvalue()

    return Operation(result, (iterator,), emit)
