"""A global dict as a constant: arrays of its keys and values in the code, searched by bisection."""

import operator
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, imputils, types
from numba.extending import lower_builtin, models, register_model

from rabbet.functions.body import values
from rabbet.functions.body.rules import (
    I1,
    I64,
    Emitter,
    NumbaType,
    Operation,
    Policy,
    Value,
    required,
    resolve,
    rule,
)
from rabbet.functions.body.unification import unify

_TEXT = types.unicode_type


class _Column:
    """Numbers, times, texts, or tuples of those. Raises ValueError for any others, and for a mix."""

    type: NumbaType

    def __init__(self, items: Sequence[Any]) -> None:
        self._parts: list[_Column] = []
        self._text: str | None = None
        kinds = set(map(type, items))
        if all(issubclass(each, tuple) for each in kinds) and len(kinds) == 1 and items[0]:
            self._parts = list(map(_Column, zip(*items, strict=True)))
            self.type = types.BaseTuple.from_types([part.type for part in self._parts], *kinds)
        elif kinds == {str}:
            self.type, self._text = _TEXT, "".join(items)
            self._array = np.cumsum([0, *map(len, items)])
        else:
            self._array = np.array(items)
            is_rounded = self._array.dtype.kind == "f" and any(
                isinstance(item, int) and item != kept
                for item, kept in zip(items, self._array.tolist(), strict=True)
            )
            if self._array.ndim != 1 or self._array.dtype.kind not in "biufmM" or is_rounded:
                raise ValueError
            self.type = numba.from_dtype(self._array.dtype)
            if self._array.dtype.kind in "mM":  # Numba cannot make a constant of those
                self._array = self._array.view(np.int64)

    def at(self, emitter: Emitter, index: Value) -> Value:
        """Owned."""
        context, builder = emitter.context, emitter.builder
        if self._parts:
            return context.make_tuple(builder, self.type, [part.at(emitter, index) for part in self._parts])
        kind = numba.typeof(self._array)
        data = context.make_array(kind)(
            context, builder, context.make_constant_array(builder, kind, self._array)
        ).data
        first = context.unpack_value(builder, kind.dtype, builder.gep(data, [index]))
        if self._text is None:
            return first
        last = builder.load(builder.gep(data, [builder.add(index, I64(1))]))
        part = emitter.apply(slice, (first, types.int64), (last, types.int64))
        return emitter.apply(
            operator.getitem, (context.get_constant_generic(builder, _TEXT, self._text), _TEXT), part
        )[0]


class ConstantDictType(types.Dummy, types.IterableType):  # type: ignore[misc]
    def __init__(self, entries: dict[Any, Any]) -> None:
        keys = list(entries)
        self.size, self.keys, self.values = len(keys), _Column(keys), _Column(list(entries.values()))
        if any(each != each for each in keys):
            raise ValueError
        self.order = _Column(sorted(range(len(keys)), key=keys.__getitem__))
        self._identity = uuid.uuid4().hex
        super().__init__("constant dict")

    @property
    def key(self) -> object:
        return self._identity

    @property
    def mangling_args(self) -> tuple[str, object]:
        return "dict", (self._identity,)

    @property
    def iterator_type(self) -> NumbaType:
        return types.List(self.keys.type).iterator_type


register_model(ConstantDictType)(models.OpaqueModel)


class ConstantDict(dict[Any, Any]):
    _numba_type_: ConstantDictType


def constant(entries: dict[Any, Any]) -> ConstantDict | None:
    """None if its keys or its values are not of one type that a constant can have."""
    made = ConstantDict(entries)
    try:
        made._numba_type_ = ConstantDictType(entries)
    except ValueError:
        return None
    return made if entries else None


def _search(emitter: Emitter, table: ConstantDictType, key: Value, kind: NumbaType) -> tuple[Value, Value]:
    """Whether the key is there, and its index if so."""
    builder = emitter.builder
    if isinstance(kind, types.Optional):
        is_present, content = values.is_present(emitter, kind, key)
        both = emitter.choose(
            is_present,
            lambda: cgutils.pack_struct(builder, _search(emitter, table, content, kind.type)),
            lambda: cgutils.pack_struct(builder, [I1(0), I64(0)]),
        )
        return builder.extract_value(both, 0), builder.extract_value(both, 1)

    def holds(comparison: Any, rank: Value) -> Value:
        candidate = table.keys.at(emitter, table.order.at(emitter, rank))
        answer, _ = emitter.apply(comparison, (candidate, table.keys.type), (key, kind))
        emitter.release(table.keys.type, candidate)
        return answer

    # The last key that is not greater, bit by bit.
    steps, rank = (table.size - 1).bit_length(), cgutils.alloca_once_value(builder, I64(0))
    with cgutils.for_range(builder, I64(steps)) as loop:
        known = builder.load(rank)
        further = builder.add(known, builder.lshr(I64(1 << steps >> 1), loop.index))
        further = emitter.call("llvm.umin.i64", I64, further, I64(table.size - 1))
        builder.store(builder.select(holds(operator.le, further), further, known), rank)
    return holds(operator.eq, builder.load(rank)), table.order.at(emitter, builder.load(rank))


def _lookup(
    policy: Policy,
    table: NumbaType,
    key: NumbaType,
    result: NumbaType,
    answer: Callable[..., Value],
    *others: NumbaType,
) -> Operation:
    """`answer(emitter, is_found, index, *others)` gives the result."""
    key = types.unliteral(key)
    resolve(policy, operator.le, [table.keys.type, required(key)])
    return Operation(
        result,
        (table, key, *others),
        lambda e, _, value, *rest: answer(e, *_search(e, table, value, key), *rest),
    )


@rule(operator.contains, sees_optional=True)
def _contains(policy: Policy, table: NumbaType, key: NumbaType) -> Operation | None:
    if not isinstance(table, ConstantDictType):
        return None
    return _lookup(policy, table, key, types.boolean, lambda emitter, is_found, index: is_found)


@rule(operator.getitem, sees_optional=True)
def _item(policy: Policy, table: NumbaType, key: NumbaType) -> Operation | None:
    def answer(emitter: Emitter, is_found: Value, index: Value) -> Value:
        emitter.fail_if(emitter.builder.not_(is_found), KeyError, "the key is not in the dict")
        return table.values.at(emitter, index)

    return (
        _lookup(policy, table, key, table.values.type, answer)
        if isinstance(table, ConstantDictType)
        else None
    )


@rule((ConstantDictType, "get"), sees_optional=True)
def _get(policy: Policy, table: NumbaType, key: NumbaType, default: NumbaType = None) -> Operation | None:
    other = types.unliteral(default or types.none)
    result = unify(policy, table.values.type, other)

    def answer(emitter: Emitter, is_found: Value, index: Value, given: Value = None) -> Value:
        given = emitter.context.get_dummy_value() if default is None else given
        return emitter.choose(
            is_found,
            lambda: emitter.cast(table.values.at(emitter, index), table.values.type, result),
            lambda: emitter.retain(result, emitter.cast(given, other, result)),
        )

    return result and _lookup(policy, table, key, result, answer, *[other] * (default is not None))


@rule(len)
def _length(policy: Policy, table: NumbaType) -> Operation | None:
    return (
        Operation(types.int64, (table,), lambda *_: I64(table.size))
        if isinstance(table, ConstantDictType)
        else None
    )


def _listed(emitter: Emitter, table: ConstantDictType, result: NumbaType, *columns: _Column) -> Value:
    made, store = values.new_sequence(emitter, result, I64(table.size))
    with cgutils.for_range(emitter.builder, I64(table.size)) as loop:
        items = [column.at(emitter, loop.index) for column in columns]
        store(
            loop.index,
            emitter.context.make_tuple(emitter.builder, result.dtype, items) if items[1:] else items[0],
        )
    return made


def _register_view(method: str, *names: str) -> None:
    @rule((ConstantDictType, method))
    def view(policy: Policy, table: NumbaType) -> Operation:
        columns = [getattr(table, name) for name in names]
        kinds = [column.type for column in columns]
        result = types.List(types.BaseTuple.from_types(kinds) if kinds[1:] else kinds[0])
        return Operation(result, (table,), lambda emitter, _: _listed(emitter, table, result, *columns))


_register_view("keys", "keys")
_register_view("values", "values")
_register_view("items", "keys", "values")


@lower_builtin("getiter", ConstantDictType)  # type: ignore[untyped-decorator]
def _over_keys(context: Any, builder: Any, signature: Any, arguments: Any) -> Value:
    emitter, (table,) = Emitter(context, builder, Policy()), signature.args
    kind = types.List(table.keys.type)
    keys = _listed(emitter, table, kind, table.keys)
    iterator = imputils.call_getiter(context, builder, kind, keys)
    emitter.release(kind, keys)
    return iterator
