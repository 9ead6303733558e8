"""Putting values into lists, sets, dicts and arrays, and taking them out, without loss.

A list or a set widens to take what is added to it. Numba does that too, but its type for a method such as
`append` remembers the first list that it was made for, in any function.
"""

import operator
from typing import Any

from llvmlite import ir
from numba.core import types, typing

from rabbet.functions.body import integers
from rabbet.functions.body.casts import no_room
from rabbet.functions.body.iterables import for_each, item_types
from rabbet.functions.body.rules import (
    I1,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    is_tuple,
    numba_operation,
    required,
    rule,
)
from rabbet.functions.body.unification import unify
from rabbet.functions.body.values import WritableList

_ADDERS = {types.List: "list.append", types.Set: "set.add"}


def _widened(policy: Policy, container: NumbaType, *items: NumbaType) -> NumbaType:
    dtype = container.dtype
    for item in items:
        wider = unify(policy, dtype, types.unliteral(item))
        if wider is None:
            raise no_room(type(container).__name__.lower(), dtype, item)
        dtype = wider
    return container.copy(dtype=dtype)


def _numba_method(name: str, *parameters: NumbaType) -> Operation:
    signature = typing.signature(types.none, *parameters)
    return Operation(
        types.none, parameters, lambda e, *given: e.context.get_function(name, signature)(e.builder, given)
    )


@rule((types.List, "append"), (types.Set, "add"), sees_optional=True)
def _add(policy: Policy, container: NumbaType, item: NumbaType) -> Operation:
    wide = _widened(policy, container, item)
    return _numba_method(_ADDERS[type(wide)], wide, wide.dtype)


@rule((types.List, "insert"), sees_optional=True)
def _insert(policy: Policy, container: NumbaType, index: NumbaType, item: NumbaType) -> Operation | None:
    if not integers.is_integer(required(index)):
        return None
    wide = _widened(policy, container, item)
    return _numba_method("list.insert", wide, types.intp, wide.dtype)


@rule((types.List, "extend"), (types.Set, "update"))
def _add_all(policy: Policy, container: NumbaType, items: NumbaType) -> Operation | None:
    given = item_types(items)
    return None if given is None else _adding_all(_widened(policy, container, *given), items)


def _adding_all(container: NumbaType, items: NumbaType) -> Operation:
    if isinstance(container, types.List) and isinstance(items, types.List) and items.dtype == container.dtype:
        return _numba_method("list.extend", container, items)  # they may be one list
    add = _numba_method(_ADDERS[type(container)], container, container.dtype)

    def emit(emitter: Emitter, target: Value, source: Value) -> Value:
        def visit(inner: Emitter, item: Value, type_: NumbaType) -> None:
            add.emit(inner, target, inner.cast(item, type_, container.dtype))

        for_each(emitter, items, source, visit)
        return emitter.context.get_dummy_value()

    return Operation(types.none, (container, items), emit)


@rule(operator.iadd)
def _add_in_place(policy: Policy, container: NumbaType, items: NumbaType) -> Operation | None:
    given = item_types(items) if isinstance(container, types.List) else None
    if given is None:
        return None
    for item in given:
        _require_room("list", container.dtype, item)

    def emit(emitter: Emitter, target: Value, source: Value) -> Value:
        _adding_all(container, items).emit(emitter, target, source)
        return emitter.retain(container, target)

    return Operation(container, (container, items), emit)


def _register_repetition(function: Any) -> None:
    @rule(function)
    def repeat(policy: Policy, left: NumbaType, right: NumbaType) -> Operation | None:
        """Numba lets the new length wrap."""
        items, count = (left, right) if isinstance(left, types.List) else (right, left)
        if not isinstance(items, types.List) or not isinstance(count, types.Integer):
            return None
        plain = numba_operation(function, [items, types.intp])

        def emit(emitter: Emitter, *given: Value) -> Value:
            builder = emitter.builder
            sequence, times = given if items is left else reversed(given)
            length, _ = emitter.apply(len, (sequence, items))
            product = emitter.call(
                "llvm.smul.with.overflow.i64", ir.LiteralStructType([I64, I1]), length, times
            )
            is_huge = builder.and_(builder.extract_value(product, 1), builder.icmp_signed(">", times, I64(0)))
            emitter.fail_if(is_huge, MemoryError, "cannot allocate list")
            return plain.emit(emitter, sequence, times)

        return Operation(plain.result, (items, types.intp) if items is left else (types.intp, items), emit)


_register_repetition(operator.mul)
_register_repetition(operator.imul)


def _require_room(container: str, held: NumbaType, given: NumbaType) -> None:
    """For a store that cannot widen its container. What depends on the value is checked when it runs."""
    if not _has_room(held, given):
        raise no_room(container, held, given)


def _has_room(held: NumbaType, given: NumbaType) -> bool:
    held, given = required(held), types.unliteral(required(given))
    if is_tuple(held) and is_tuple(given):
        return all(map(_has_room, held, given, strict=False))
    if isinstance(held, types.Boolean):
        return not isinstance(given, types.Number)
    if isinstance(given, types.Float) and isinstance(held, types.Integer | types.Float):
        return isinstance(held, types.Float) and held.bitwidth >= given.bitwidth
    return True


def check_store(target: NumbaType, index: NumbaType, value: NumbaType) -> None:
    if isinstance(target, types.DictType):
        _check_entry(target, index, value)
    elif isinstance(target, types.List):
        for item in (item_types(value) or ()) if isinstance(index, types.SliceType) else [value]:
            _require_room("list", target.dtype, item)


def check_lookup(key: object, arguments: list[NumbaType]) -> None:
    """Numba converts a key to the type of those that the dict has. `key` is that of a rule."""
    if len(arguments) > 1 and isinstance(required(arguments[0]), types.DictType):
        if key in (operator.getitem, (types.DictType, "get"), (types.DictType, "pop")):
            _check_entry(required(arguments[0]), arguments[1])
        elif key == (types.DictType, "setdefault"):
            _check_entry(required(arguments[0]), *arguments[1:3])


def _check_entry(target: NumbaType, key: NumbaType, value: NumbaType = types.none) -> None:
    _require_room("dict with keys", target.key_type, key)
    _require_room("dict", target.value_type, value)


def checks_elements(policy: Policy, target: NumbaType) -> bool:
    return policy.is_udf and isinstance(target, types.Array) and isinstance(target.dtype, types.Integer)


def as_elements(
    emitter: Emitter, value: Value, type_: NumbaType, dtype: NumbaType
) -> tuple[Value, NumbaType]:
    """What to store among integers. As in NumPy, a float loses its fraction, and each number must fit."""
    if isinstance(required(type_), types.Integer | types.Float):
        return emitter.apply(dtype, (value, type_))
    if isinstance(type_, types.List | types.UniTuple):
        for_each(emitter, type_, value, lambda inner, item, kind: as_elements(inner, item, kind, dtype))
    return value, type_


@rule((types.Array, "fill"))
def _fill(policy: Policy, array: NumbaType, item: NumbaType) -> Operation:
    is_checked = checks_elements(policy, array)
    store = numba_operation(operator.setitem, [array, types.ellipsis, array.dtype if is_checked else item])

    def emit(emitter: Emitter, target: Value, value: Value) -> Value:
        value, type_ = as_elements(emitter, value, item, array.dtype) if is_checked else (value, item)
        nothing = emitter.context.get_dummy_value()
        store.emit(emitter, target, nothing, emitter.cast(value, type_, store.parameters[2]))
        return nothing

    return Operation(types.none, (array, item), emit)


def check_index(emitter: Emitter, index: Value, type_: NumbaType) -> None:
    """Numba would take a uint64 from 2**63 on for a negative index."""
    if is_tuple(type_):
        for_each(emitter, type_, index, check_index)
    elif required(type_) == types.uint64:
        is_huge = emitter.builder.icmp_signed("<", emitter.cast(index, type_, types.uint64), I64(0))
        emitter.fail_if(is_huge, IndexError, "index is out of bounds")


@rule(slice)
def _slice(policy: Policy, *bounds: NumbaType) -> Operation | None:
    """No sequence is so long that a bound beyond int64 would mean something else than the largest."""
    if types.uint64 not in bounds:
        return None
    plain = numba_operation(slice, [types.intp if integers.is_integer(each) else each for each in bounds])
    parameters = [
        given if given == types.uint64 else wanted
        for given, wanted in zip(bounds, plain.parameters, strict=True)
    ]

    def emit(emitter: Emitter, *given: Value) -> Value:
        clamped = [
            emitter.call("llvm.umin.i64", I64, value, I64(2**63 - 1)) if type_ == types.uint64 else value
            for value, type_ in zip(given, bounds, strict=True)
        ]
        return plain.emit(emitter, *clamped)

    return Operation(plain.result, parameters, emit)


def _register_truth(function: Any, comparison: str) -> None:
    @rule(function)
    def truth(policy: Policy, items: NumbaType) -> Operation | None:
        """A list of numbers arrives as a read-only array, and is true when it is not empty."""
        is_view = isinstance(items, types.Array) and not items.mutable and items.ndim == 1
        if not is_view and not isinstance(items, WritableList):
            return None
        return Operation(
            types.boolean,
            (items,),
            lambda e, value: e.builder.icmp_signed(comparison, e.apply(len, (value, items))[0], I64(0)),
        )


for _function, _comparison in {bool: "!=", operator.truth: "!=", operator.not_: "=="}.items():
    _register_truth(_function, _comparison)
