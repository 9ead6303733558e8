"""Choosing among a function's signatures, for calls from Python and from `@njit`. SQL has its own rules."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rabbet._core import Kind
from rabbet.functions.declaration import Declaration, Signature
from rabbet.functions.sources import as_array
from rabbet.functions.types import NUMBER_DTYPES, PYTHON_KINDS, ValueType

# What is known of an argument: its kind, or None for nothing (as for None itself), and whether it has items.
Given = tuple[Kind | None, bool]

_IMPOSSIBLE = 10**6
_KINDS_BY_DTYPE = {dtype: kind for kind, dtype in NUMBER_DTYPES.items()}
_KINDS_BY_LETTER = {
    "f": Kind.float32,
    "U": Kind.text,
    "T": Kind.text,
    "S": Kind.bytes,
    "m": Kind.interval,
    "M": Kind.timestamp,
    "V": Kind.record,
}


def kind_of_dtype(dtype: np.dtype[Any]) -> Kind | None:
    if dtype.kind == "M" and np.datetime_data(dtype)[0] in ("Y", "M", "W", "D"):
        return Kind.date
    return _KINDS_BY_DTYPE.get(
        dtype.newbyteorder("=") if dtype.kind in "iuf" else dtype
    ) or _KINDS_BY_LETTER.get(dtype.kind)


def one_of_each_class(values: Sequence[Any]) -> Iterable[Any]:
    return dict(zip(map(type, values), values, strict=True)).values()


def type_of_value(value: Any) -> Given:
    if type(value) in PYTHON_KINDS:
        return PYTHON_KINDS[type(value)], False
    if isinstance(value, np.generic):
        return kind_of_dtype(value.dtype), False
    if isinstance(value, dict) or hasattr(value, "_fields"):
        return Kind.record, False
    if hasattr(value, "__array__"):
        value = as_array(value)
        if value.dtype != object:
            return kind_of_dtype(value.dtype), True
        value = value.ravel().tolist()
    if isinstance(value, list | tuple):
        # The widest kind decides, so that [1, 2.5] holds floats.
        samples = one_of_each_class(value)
        kinds = [kind for kind, _ in map(type_of_value, samples) if kind]
        return max(kinds, key=lambda kind: kind.value, default=None), True
    others = (kind for python_type, kind in PYTHON_KINDS.items() if isinstance(value, python_type))
    return next(others, Kind.float64 if hasattr(value, "__float__") else None), False


def choose(declaration: Declaration, given: tuple[Given, ...]) -> int:
    """The index of the signature that changes the arguments least; the first of equals."""
    index = _cheapest(declaration.signatures, given)
    if index is None:
        listed = " or ".join(f"({', '.join(map(str, each.parameters))})" for each in declaration.signatures)
        raise TypeError(f"{declaration.name}() takes {listed}, and these arguments fit none")
    return index


@functools.lru_cache(maxsize=256)
def _cheapest(signatures: tuple[Signature, ...], given: tuple[Given, ...]) -> int | None:
    costs = [sum(map(_cost, given, signature.parameters, strict=True)) for signature in signatures]
    return costs.index(min(costs)) if min(costs) < _IMPOSSIBLE else None


def _cost(given: Given, parameter: ValueType) -> int:
    kind, has_items = given
    if parameter.kind is Kind.list:
        return _cost(given, parameter.children[0]) if has_items or kind is None else _IMPOSSIBLE
    if kind is None or kind is parameter.kind:
        return 0
    if kind in NUMBER_DTYPES and parameter.kind in NUMBER_DTYPES and parameter.kind is not Kind.boolean:
        source, target = NUMBER_DTYPES[kind], NUMBER_DTYPES[parameter.kind]
        family_change = (source.kind == "f") != (target.kind == "f")
        if np.can_cast(source, target):
            return 10 * family_change + target.itemsize
        return 1000 if family_change else 100
    if parameter.kind is Kind.record and has_items:
        return 1000  # a plain tuple
    return 10 if {kind, parameter.kind} == {Kind.date, Kind.timestamp} else _IMPOSSIBLE
