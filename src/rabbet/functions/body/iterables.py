"""Built-in functions that go through a sequence: `sum`, `min`, `max`, `any`, `all`, `count` and `index`."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import cgutils, imputils, types

from rabbet.functions.body import integers, times
from rabbet.functions.body.rules import (
    DOUBLE,
    I1,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    as_number,
    is_tuple,
    required,
    rule,
)
from rabbet.functions.body.unification import unify

_MOST_UNROLLED = 32
_SEQUENCES = (types.Tuple, types.UniTuple, types.List, types.Array)

# Borrows an item of the given type.
Visitor = Callable[[Emitter, Value, NumbaType], object]


def item_types(items: NumbaType) -> list[NumbaType] | None:
    """None unless `for_each` can go through it."""
    if is_tuple(items):
        return list(dict.fromkeys(items))
    if isinstance(items, types.Literal) or not isinstance(items, types.IterableType):
        return None
    return [items.iterator_type.yield_type]


def for_each(emitter: Emitter, type_: NumbaType, items: Value, visit: Visitor, is_done: Value = None) -> None:
    """Stops early once the flag at `is_done` is set. Short tuples are unrolled, which keeps a body SIMD."""
    context, builder = emitter.context, emitter.builder

    def goes_on() -> Value:
        return I1(1) if is_done is None else builder.not_(builder.load(is_done))

    if is_tuple(type_) and (len(type_) <= _MOST_UNROLLED or len(set(type_)) > 1):
        for index, item_type in enumerate(type_):
            with builder.if_then(goes_on()):
                visit(emitter, builder.extract_value(items, index), item_type)
        return
    iterator_type, item_type = type_.iterator_type, type_.iterator_type.yield_type
    iterator = imputils.call_getiter(context, builder, type_, items)
    step, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(step)
    builder.position_at_end(step)
    following = imputils.call_iternext(context, builder, iterator_type, iterator)
    builder.cbranch(following.is_valid(), body, end)
    builder.position_at_end(body)
    item = following.yielded_value()
    visit(emitter.holding(iterator_type, iterator).holding(item_type, item), item, item_type)
    emitter.release(item_type, item)
    builder.cbranch(goes_on(), step, end)
    builder.position_at_end(end)
    emitter.release(iterator_type, iterator)


def _variable(emitter: Emitter, first: Value) -> Value:
    return cgutils.alloca_once_value(emitter.builder, first)


@rule(sum, udf_only=True, keywords=("iterable", "start"))
def _sum(policy: Policy, items: NumbaType, start: NumbaType = None) -> Operation | None:
    given = item_types(items)
    if given is None:
        return None
    starts = () if start is None else (start,)
    terms = [*(as_number(required(each)) for each in given), *starts]
    if integers.is_integer(*terms):
        result = integers.result_type(*terms)
    elif integers.is_real(*terms):
        result = types.float64
    elif starts and all(isinstance(each, types.NPTimedelta) and times.has_fixed_unit(each) for each in terms):
        result = times.finer(*terms)
    else:
        return None

    def emit(emitter: Emitter, values: Value, first: Value = None) -> Value:
        builder = emitter.builder
        total = _variable(emitter, emitter.context.get_constant(result, 0) if start is None else first)

        if result == types.float64:
            return _compensated_sum(emitter, items, values, total)

        def add(inner: Emitter, item: Value, type_: NumbaType) -> None:
            builder.store(inner.apply(operator.add, (builder.load(total), result), (item, type_))[0], total)

        for_each(emitter, items, values, add)
        return builder.load(total)

    return Operation(result, (items, *[result] * len(starts)), emit)


def _compensated_sum(emitter: Emitter, items: NumbaType, values: Value, total: Value) -> Value:
    """As Python does, this adds up what each addition rounds away (Neumaier's method)."""
    builder, lost = emitter.builder, _variable(emitter, DOUBLE(0.0))

    def size(value: Value) -> Value:
        return integers.rounded(emitter, value, "fabs")

    def add(inner: Emitter, item: Value, type_: NumbaType) -> None:
        item, before = inner.cast(item, type_, types.float64), builder.load(total)
        after = builder.fadd(before, item)
        is_smaller = builder.fcmp_ordered(">=", size(before), size(item))
        large, small = builder.select(is_smaller, before, item), builder.select(is_smaller, item, before)
        builder.store(builder.fadd(builder.load(lost), builder.fadd(builder.fsub(large, after), small)), lost)
        builder.store(after, total)

    for_each(emitter, items, values, add)
    rough, rest = builder.load(total), builder.load(lost)
    counts = builder.and_(
        builder.fcmp_ordered("!=", rest, DOUBLE(0.0)), builder.fcmp_ordered("<", size(rest), DOUBLE(math.inf))
    )
    return builder.select(counts, builder.fadd(rough, rest), rough)


def _register_extreme(function: Any, beats: Any) -> None:
    complaint = f"{function.__name__}() of an empty sequence"

    @rule(function)
    def extreme(policy: Policy, items: NumbaType) -> Operation | None:
        """Numba would raise StopIteration for an empty one."""
        given = item_types(items)
        result = unify(policy, *map(types.unliteral, given)) if given else None
        if result is None:
            return None

        def emit(emitter: Emitter, values: Value) -> Value:
            builder = emitter.builder
            best = _variable(emitter, emitter.context.get_constant_null(result))
            is_empty = _variable(emitter, I1(1))
            if isinstance(items, types.Array) and items.ndim == 1:  # so that the loop is a plain reduction
                length, _ = emitter.apply(len, (values, items))
                emitter.fail_if(builder.icmp_signed("==", length, I64(0)), ValueError, complaint)
                builder.store(emitter.apply(operator.getitem, (values, items), (I64(0), types.intp))[0], best)
                builder.store(I1(0), is_empty)

            def consider(inner: Emitter, item: Value, type_: NumbaType) -> None:
                old = builder.load(best)
                inner = inner.holding(result, old)
                item = inner.cast(item, type_, result)
                is_better = inner.choose(
                    builder.load(is_empty),
                    lambda: I1(1),
                    lambda: inner.apply(beats, (item, result), (old, result))[0],
                )
                with builder.if_then(is_better):
                    builder.store(inner.retain(result, item), best)
                    inner.release(result, old)
                builder.store(I1(0), is_empty)

            for_each(emitter, items, values, consider)
            emitter.fail_if(builder.load(is_empty), ValueError, complaint)
            return builder.load(best)

        return Operation(result, (items,), emit)


_register_extreme(min, operator.lt)
_register_extreme(max, operator.gt)


def _register_quantifier(function: Any, decides: Any) -> None:
    @rule(function)
    def quantifier(policy: Policy, items: NumbaType) -> Operation | None:
        def emit(emitter: Emitter, values: Value) -> Value:
            builder, is_decided = emitter.builder, _variable(emitter, I1(0))

            def consider(inner: Emitter, item: Value, type_: NumbaType) -> None:
                builder.store(inner.apply(decides, (item, type_))[0], is_decided)

            for_each(emitter, items, values, consider, is_decided)
            return builder.load(is_decided) if function is any else builder.not_(builder.load(is_decided))

        return None if item_types(items) is None else Operation(types.boolean, (items,), emit)


_register_quantifier(any, bool)
_register_quantifier(all, operator.not_)


def search(
    emitter: Emitter,
    items: tuple[Value, NumbaType],
    sought: tuple[Value, NumbaType],
    limits: Sequence[Value] = (),
) -> tuple[Value, Value]:
    """Whether an item equals `sought`, and the index of the first that does between `limits`."""
    builder = emitter.builder
    is_found, index = _variable(emitter, I1(0)), _variable(emitter, I64(-1))

    def consider(inner: Emitter, *item: Any) -> None:
        builder.store(builder.add(builder.load(index), I64(1)), index)
        is_match, _ = inner.apply(operator.eq, item, sought)
        for comparison, limit in zip((">=", "<"), limits, strict=False):
            is_match = builder.and_(is_match, builder.icmp_signed(comparison, builder.load(index), limit))
        builder.store(is_match, is_found)

    for_each(emitter, items[1], items[0], consider, is_found)
    return builder.load(is_found), builder.load(index)


@rule(*((each, "index") for each in _SEQUENCES), sees_optional=True)
def _index(policy: Policy, items: NumbaType, sought: NumbaType, *limits: NumbaType) -> Operation | None:
    def emit(emitter: Emitter, values: Value, value: Value, *given: Value) -> Value:
        builder = emitter.builder
        within = _limits(emitter, emitter.apply(len, (values, items))[0], *given)
        is_found, index = search(emitter, (values, items), (value, sought), within)
        emitter.fail_if(builder.not_(is_found), ValueError, "index(x): x is not in the sequence")
        return index

    is_valid = len(limits) <= 2 and integers.is_integer(*map(required, limits))
    return Operation(types.int64, (items, sought, *[types.int64] * len(limits)), emit) if is_valid else None


def _limits(emitter: Emitter, length: Value, *given: Value) -> list[Value]:
    """A negative start or stop counts from the end."""
    builder = emitter.builder
    return [
        builder.select(builder.icmp_signed("<", each, I64(0)), builder.add(each, length), each)
        for each in given
    ]


@rule(*((each, "count") for each in _SEQUENCES), sees_optional=True)
def _count(policy: Policy, items: NumbaType, sought: NumbaType) -> Operation:
    def emit(emitter: Emitter, values: Value, value: Value) -> Value:
        builder, count = emitter.builder, _variable(emitter, I64(0))

        def consider(inner: Emitter, *item: Any) -> None:
            is_equal, _ = inner.apply(operator.eq, item, (value, sought))
            builder.store(builder.add(builder.load(count), builder.zext(is_equal, I64)), count)

        for_each(emitter, items, values, consider)
        return builder.load(count)

    return Operation(types.int64, (items, sought), emit)
