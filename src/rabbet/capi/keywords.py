"""Keyword arguments. A parameter goes by its name in DuckDB's header, and by its name in numbduck."""

import inspect
import re
from collections.abc import Iterable, Mapping, Sequence

from rabbet.capi.table import Prototype

# numbduck marks pointers with _p or _pp. Beyond that, its word on the left may stand for one on the right.
_SYNONYMS = {
    "aggregate_function": ["function"],
    "connection": ["con", "out_connection"],
    "data_chunk": ["chunk"],
    "database": ["out_database"],
    "idx": ["col_idx"],
    "init": ["state_init"],
    "input": ["val"],
    "logical_type": ["type"],
    "scalar_function": ["function"],
    "set": ["aggregate_function_set", "scalar_function_set"],
    "type_id": ["type"],
    "val": ["input", "value"],
}


def _stem(name: str) -> str:
    return re.sub(r"^duckdb_|_pp?$", "", name)


def python_signature(prototype: Prototype, keywords: Iterable[str]) -> inspect.Signature:
    """The function's signature, with each parameter named as in `keywords` where one of them means it."""
    names = {_stem(name): name for name in prototype.parameters}
    for keyword in keywords:
        meanings = [_stem(keyword), *_SYNONYMS.get(_stem(keyword), ())]
        if meaning := next((each for each in meanings if each in names), None):
            names[meaning] = keyword
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature([inspect.Parameter(name, kind) for name in names.values()])


def in_order[T](prototype: Prototype, arguments: Sequence[T], named: Mapping[str, T]) -> tuple[T, ...]:
    try:
        return python_signature(prototype, named).bind(*arguments, **named).args
    except TypeError as error:
        raise TypeError(f"{prototype.name}({', '.join(prototype.parameters)}): {error}") from None
