"""Streams as Arrow tables, and as the tables that `rb.register` hands to DuckDB."""

import importlib.util
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from rabbet.stream import _core
from rabbet.stream.arguments import field_names, int64

if TYPE_CHECKING:
    import pyarrow

Rational = Literal["exact", "double"]


@dataclass(frozen=True)
class _Batch:
    capsules: tuple[object, object]

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.capsules


def arrow_table(
    results: _core.Results,
    stream: str,
    fields: Iterable[str] | None,
    first: int | None,
    count: int | None,
    rational: Rational,
) -> pyarrow.Table:
    if rational not in ("exact", "double"):
        raise ValueError(f"rational must be 'exact' or 'double', not {rational!r}")
    if importlib.util.find_spec("pyarrow") is None:
        raise ImportError("to_arrow needs pyarrow: pip install pyarrow")
    import pyarrow

    batches = results.batches(
        stream,
        None if fields is None else field_names(fields),
        _core.Rationals[rational],
        None if first is None else int64(first),
        None if count is None else int64(count),
    )
    return pyarrow.Table.from_batches([pyarrow.record_batch(_Batch(each)) for each in batches])
