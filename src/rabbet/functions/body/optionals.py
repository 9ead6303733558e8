"""Truth, `is`, `==`, `in` and `isinstance` for values that may be None, where Numba raises or guesses."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numba.core import cgutils, types

from rabbet.functions.body import integers, values
from rabbet.functions.body.iterables import item_types, search
from rabbet.functions.body.rules import (
    I1,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    is_tuple,
    numba_operation,
    required,
    resolve,
    rule,
)


def _may_be_none(type_: NumbaType) -> bool:
    return type_ == types.none or isinstance(type_, types.Optional)


def _holds_none(type_: NumbaType) -> bool:
    return any(map(_holds_none, type_)) if is_tuple(type_) else _may_be_none(type_)


def _unwrapped(emitter: Emitter, type_: NumbaType, value: Value) -> tuple[Value, tuple[Value, NumbaType]]:
    """Whether a value is not None, and what it then is."""
    if not isinstance(type_, types.Optional):
        return I1(type_ != types.none), (value, type_)
    is_present, content = values.is_present(emitter, type_, value)
    return is_present, (content, type_.type)


def _ask(emitter: Emitter, function: Any, *arguments: tuple[Value, NumbaType]) -> Value:
    return emitter.cast(*emitter.apply(function, *arguments), types.boolean)


def _register_truth(function: Any, of_none: bool) -> None:
    @rule(function, sees_optional=True)
    def truth(policy: Policy, operand: NumbaType) -> Operation | None:
        def emit(emitter: Emitter, value: Value) -> Value:
            if operand == types.none:
                return I1(of_none)
            is_present, content = _unwrapped(emitter, operand, value)
            return emitter.choose(is_present, lambda: _ask(emitter, function, content), lambda: I1(of_none))

        return Operation(types.boolean, (operand,), emit) if _may_be_none(operand) else None


for _function in (bool, operator.truth, operator.not_):
    _register_truth(_function, _function(None))


def _register_sameness(same: Any, different: Any) -> None:
    def of_optionals(policy: Policy, left: NumbaType, right: NumbaType) -> Callable[..., Value] | None:
        has_none = types.none in (left, right)
        if not has_none and not isinstance(
            resolve(policy, same, [required(left), required(right)]).result, types.Boolean
        ):
            return None

        def emit(emitter: Emitter, a: Value, b: Value) -> Value:
            builder = emitter.builder
            (has_first, first), (has_second, second) = (
                _unwrapped(emitter, left, a),
                _unwrapped(emitter, right, b),
            )
            has_neither = builder.not_(builder.or_(has_first, has_second))
            if has_none:
                return has_neither
            has_both = builder.and_(has_first, has_second)
            return emitter.choose(has_both, lambda: _ask(emitter, same, first, second), lambda: has_neither)

        return emit

    def of_tuples(left: NumbaType, right: NumbaType) -> Callable[..., Value]:
        def emit(emitter: Emitter, a: Value, b: Value) -> Value:
            builder, is_equal = emitter.builder, I1(len(left) == len(right))
            for index, (x, y) in enumerate(zip(left, right, strict=False)):
                pair = (builder.extract_value(a, index), x), (builder.extract_value(b, index), y)
                is_equal = builder.and_(is_equal, _ask(emitter, same, *pair))
            return is_equal

        return emit

    def register(function: Any) -> None:
        @rule(function, sees_optional=True)
        def sameness(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
            emit = None
            if _may_be_none(left) or _may_be_none(right):
                emit = of_optionals(policy, left, right)
            elif same is operator.eq and is_tuple(left) and is_tuple(right):
                emit = of_tuples(left, right) if _holds_none(left) or _holds_none(right) else None
            if emit is None:
                return None
            answer = emit if function is same else lambda e, a, b: e.builder.not_(emit(e, a, b))
            return Operation(types.boolean, (left, right), answer)

    register(same)
    register(different)


_register_sameness(operator.eq, operator.ne)
_register_sameness(operator.is_, operator.is_not)


@rule(operator.contains, sees_optional=True)
def _contains(policy: Policy, container: NumbaType, item: NumbaType) -> Operation | None:
    """Numba would convert the item to the type of the elements."""
    container = required(container)
    if is_tuple(container) or isinstance(container, types.List):
        return Operation(
            types.boolean,
            (container, item),
            lambda e, items, value: search(e, (items, container), (value, item))[0],
        )
    if not isinstance(container, types.Set | types.DictType | types.RangeType | types.Array):
        return None

    def emit(emitter: Emitter, items: Value, value: Value) -> Value:
        if item == types.none:
            return I1(0)
        if isinstance(item, types.Optional):
            may_be, sought = _unwrapped(emitter, item, value)
        else:
            sought = _nearest(emitter, value, item, element), element
            may_be = _ask(emitter, operator.eq, sought, (value, item))
        return emitter.choose(
            may_be, lambda: _ask(emitter, operator.contains, (items, container), sought), lambda: I1(0)
        )

    (element,) = item_types(container) or [None]
    is_other_number = (
        isinstance(element, types.Integer)
        and isinstance(item, types.Integer | types.Float)
        and types.unliteral(item) != element
    )
    return (
        Operation(types.boolean, (container, item), emit) if _may_be_none(item) or is_other_number else None
    )


def _nearest(emitter: Emitter, value: Value, source: NumbaType, target: NumbaType) -> Value:
    """Some integer of the `target` type, which equals the number if any does."""
    if isinstance(source, types.Integer):
        return integers.fit(replace(emitter, policy=Policy(wrapping=True)), value, source, target, "")
    result = emitter.context.get_value_type(target)
    name = (
        f"llvm.fpto{'s' if target.signed else 'u'}i.sat.{result.intrinsic_name}.{value.type.intrinsic_name}"
    )
    return emitter.call(name, result, value)


def _is_instance(type_: NumbaType, classes: NumbaType) -> bool:
    """Numba answers from the types alone, but does not know that a bool is an int."""
    candidates = [type_, types.int64] if type_ == types.boolean else [type_]
    return any(numba_operation(isinstance, [each, classes]).result.literal_value for each in candidates)


@rule(isinstance, sees_optional=True)
def _instance_test(policy: Policy, operand: NumbaType, classes: NumbaType) -> Operation | None:
    if isinstance(operand, types.Boolean):
        answer = _is_instance(types.boolean, classes)
        return Operation(types.literal(answer), (operand, classes), lambda *_: I1(answer))
    if not isinstance(operand, types.Optional):
        return None
    if_present, if_none = (_is_instance(each, classes) for each in (operand.type, types.none))

    def emit(emitter: Emitter, value: Value, _: Value) -> Value:
        return emitter.builder.select(
            values.is_present(emitter, operand, value)[0], I1(if_present), I1(if_none)
        )

    return Operation(
        types.boolean if if_present or if_none else types.literal(False), (operand, classes), emit
    )


@rule(np.array, np.asarray)
def _array_of_optionals(policy: Policy, items: NumbaType) -> Operation | None:
    """A list keeps its type when `is not None` has filtered it. A None that is left raises TypeError."""
    if not isinstance(items, types.List) or not isinstance(items.dtype, types.Optional):
        return None
    if not isinstance(items.dtype.type, types.Number | types.Boolean | types.NPDatetime | types.NPTimedelta):
        return None
    result = types.Array(items.dtype.type, 1, "C")

    def emit(emitter: Emitter, given: Value) -> Value:
        length, _ = emitter.apply(len, (given, items))
        made, store = values.new_sequence(emitter, result, length)
        with cgutils.for_range(emitter.builder, length) as loop:
            item, _ = emitter.apply(operator.getitem, (given, items), (loop.index, types.intp))
            is_present, content = values.is_present(emitter, items.dtype, item)
            emitter.holding(result, made).fail_if(
                emitter.builder.not_(is_present), TypeError, "an array cannot hold None"
            )
            store(loop.index, content)
        return made

    return Operation(result, (items,), emit)
