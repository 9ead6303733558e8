"""Loops over tuples of numbers, such as a polynomial's coefficients, in a form that LLVM unrolls."""

from numba.core import cgutils, types

from rabbet.functions.body.rules import I64, Emitter, NumbaType, Operation, Policy, Value, rule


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
