"""A query over each partition of a dataframe, or each Parquet file."""

import contextlib
import functools
import glob
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import dask.dataframe as dd
import duckdb
import pandas as pd
import pyarrow as pa

from rabbet.dask.job import Job, Paths, blaming, listed, registering, to_frame
from rabbet.functions.compiled import Compiled
from rabbet.hosts import register

Parameters = Sequence[Any] | Mapping[str, Any] | None


def query(
    sql: str,
    source: dd.DataFrame | Paths,
    *functions: Compiled,
    table: str = "part",
    parameters: Parameters = None,
    override: bool = False,
) -> dd.DataFrame:
    """Run a SELECT on each partition by itself. The results are the partitions of a new dataframe.

    The query sees one partition at a time: its aggregates, windows, ORDER BY and LIMIT stop at the borders.

    source: a Dask dataframe, or Parquet files as a list, a folder or a glob pattern.
    functions: what the query calls. Each worker compiles them once.
    table: the partition's name in the query.
    parameters: the values of `?` or `$name` in the query.
    override: as for `rb.register`.
    """
    if [each.type for each in duckdb.extract_statements(sql)] != [duckdb.StatementType.SELECT]:
        raise ValueError(
            "rabbet.dask.query takes one SELECT statement, whose columns do not depend on the data"
        )
    if isinstance(source, pd.DataFrame | pd.Series | dd.Series):
        raise TypeError(
            f"source must be a Dask dataframe or Parquet files, not {type(source).__name__}. "
            "Use dask.dataframe.from_pandas, or to_frame for a series"
        )
    job = _Query(sql, functions, override, table, parameters)
    if isinstance(source, dd.DataFrame):
        schema = job.schema(_sample(source))
        return source.map_partitions(  # type: ignore[no-any-return, no-untyped-call]
            job, schema, meta=_meta(schema), enforce_metadata=False, clear_divisions=True
        )
    paths = _parquet_files(source)
    schema = job.schema(paths[0])
    return dd.from_map(job, paths, args=[schema], meta=_meta(schema), label="query")  # type: ignore[no-any-return, no-untyped-call]


@dataclass(frozen=True)
class _Query(Job):
    table: str = field(compare=False)
    parameters: Parameters = field(compare=False)

    def __call__(self, partition: Any, schema: pa.Schema) -> Any:
        is_file = isinstance(partition, str)
        with blaming(partition) if is_file else contextlib.nullcontext(), self._cursor() as cursor:
            cursor.register(self.table, _rows(cursor, partition))
            return to_frame(cursor.sql(self.text, params=self.parameters).to_arrow_table(), schema)

    def schema(self, partition: Any) -> pa.Schema:
        with self._cursor() as cursor:
            cursor.register(self.table, _rows(cursor, partition).limit(0))
            result = cursor.sql(self.text, params=self.parameters)
            if len({name.lower() for name in result.columns}) < len(result.columns):
                raise ValueError(f"two columns of the result have one name: {result.columns}. Use AS")
            return result.limit(0).to_arrow_table().schema

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        with registering:
            return _database(self).cursor()


def _rows(cursor: duckdb.DuckDBPyConnection, partition: Any) -> duckdb.DuckDBPyRelation:
    if isinstance(partition, str):
        return cursor.table_function("read_parquet", [glob.escape(partition)])
    keeps_index = any(name is not None for name in partition.index.names)
    return cursor.from_arrow(pa.Table.from_pandas(partition, preserve_index=keeps_index, nthreads=1))


@functools.lru_cache(maxsize=8)
def _database(job: _Query) -> duckdb.DuckDBPyConnection:
    """Dask spreads the work over the cores, so a query stays on the thread of its task."""
    connection = duckdb.connect(config={"threads": 1, "python_enable_replacements": False})
    register(connection, *job.functions, override=job.override)
    return connection


def _meta(schema: pa.Schema) -> Any:
    return to_frame(schema.empty_table(), schema)


def _sample(frame: Any) -> Any:
    """Something with the types of a partition. Only its values tell those of a column of objects."""
    has_objects = any(dtype == "object" for dtype in frame.dtypes)
    return frame.partitions[0].compute() if has_objects else frame._meta


def _parquet_files(source: Paths) -> list[str]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        source = os.path.join(glob.escape(os.fsdecode(source)), "**", "*.parquet")
    return listed(source)
