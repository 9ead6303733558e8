"""Iterators that outlast a `yield`. Some of Numba's keep their position on the stack, and so cannot."""

from collections.abc import Iterable

from numba.core import imputils, types

from rabbet.functions.body.diagnosis import cannot
from rabbet.functions.body.rules import Emitter, NumbaType, Operation, Policy, Value, resolve, rule

_OF_DICTS = (
    types.DictType,
    types.DictKeysIterableType,
    types.DictValuesIterableType,
    types.DictItemsIterableType,
)


@rule("getiter")
def _over_a_copy(policy: Policy, items: NumbaType) -> Operation | None:
    if not policy.is_generator or not isinstance(items, _OF_DICTS):
        return None
    as_list = resolve(policy, list, [items])

    def emit(emitter: Emitter, value: Value) -> Value:
        copy = as_list.emit(emitter, value)
        iterator = imputils.call_getiter(emitter.context, emitter.builder, as_list.result, copy)
        emitter.release(as_list.result, copy)
        return iterator

    return Operation(as_list.result.iterator_type, (items,), emit)


def check_saved(saved: Iterable[NumbaType]) -> None:
    """Raises unless variables of these types survive a `yield`."""
    for type_ in saved:
        if isinstance(type_, (*_OF_DICTS[1:], types.DictIteratorType, types.NumpyNdIterType)):
            raise cannot(
                "this view or iterator does not survive a yield", "Make a list of it first, with list()"
            )
        if isinstance(type_, types.EnumerateType | types.Optional):
            check_saved([type_.source_type if isinstance(type_, types.EnumerateType) else type_.type])
        elif isinstance(type_, types.ZipType | types.BaseTuple):
            check_saved(type_.source_types if isinstance(type_, types.ZipType) else type_)
