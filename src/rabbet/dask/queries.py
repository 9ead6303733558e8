"""A query over each partition of a dataframe, or each Parquet file."""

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

from rabbet.dask.job import Job, Paths, listed, registering, to_frame
from rabbet.functions.compiled import Compiled
from rabbet.hosts import register

Parameters = Sequence[Any] | Mapping[str, Any] | None


def query(
    sql: str,
    source: "dd.DataFrame | Paths",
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
        with self._cursor(partition) as cursor:
            result = cursor.execute(self.text, self.parameters).to_arrow_table()
        names = result.rename_columns(schema.names) if len(schema) == result.num_columns else result
        return to_frame(names, schema, repr(partition) if isinstance(partition, str) else "a partition")

    def schema(self, partition: Any) -> pa.Schema:
        with self._cursor(partition) as cursor:
            return cursor.sql(self.text, params=self.parameters).limit(0).to_arrow_table().schema

    def _cursor(self, partition: Any) -> duckdb.DuckDBPyConnection:
        with registering:
            cursor = _database(self).cursor()
        if isinstance(partition, str):
            cursor.register(self.table, cursor.read_parquet(glob.escape(partition)))
        else:
            keeps_index = any(name is not None for name in partition.index.names)
            cursor.register(
                self.table, pa.Table.from_pandas(partition, preserve_index=keeps_index, nthreads=1)
            )
        return cursor


@functools.lru_cache(maxsize=8)
def _database(job: _Query) -> duckdb.DuckDBPyConnection:
    """Dask spreads the work over the cores, so a query stays on the thread of its task."""
    connection = duckdb.connect(config={"threads": 1, "python_enable_replacements": False})
    register(connection, *job.functions, override=job.override)
    return connection


def _meta(schema: pa.Schema) -> Any:
    return to_frame(schema.empty_table(), schema, "no rows")


def _sample(frame: Any) -> Any:
    """Something with the types of a partition. Only its values tell those of a column of objects."""
    has_objects = any(dtype == "object" for dtype in frame.dtypes)
    return frame.partitions[0].compute() if has_objects else frame._meta


def _parquet_files(source: Paths) -> list[str]:
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        source = os.path.join(glob.escape(os.fsdecode(source)), "**", "*.parquet")
    return listed(source)
