"""One function as rabbet, DuckDB's own UDFs, numbduck and plain SQL run it, raced over one table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import duckdb
import pyarrow as pa

import rabbet as rb
from benchmarks.race import Contender, check_agreement, race
from benchmarks.report import Line, comparison

SQL_TYPES = {float: "DOUBLE", int: "BIGINT", str: "VARCHAR", list[float]: "DOUBLE[]"}
# The table `sample` holds one row for this many rows of `data`. DuckDB's slow UDFs are timed on it.
ROWS_PER_SAMPLE = 20


@dataclass(frozen=True)
class Case:
    """A function to race. Its parameters name the columns that it reads."""

    title: str
    body: Callable[..., Any]
    targets: Mapping[str, float]
    sql: str | None = None
    # Contenders by name, each a function from Arrow arrays to an Arrow array.
    arrow: Mapping[str, Callable[..., Any]] = field(default_factory=dict)
    numbduck: bool = False


def database(columns: Mapping[str, Any], threads: int = 1) -> duckdb.DuckDBPyConnection:
    """A new database with the columns as the table `data`, and their first rows as `sample`."""
    con = duckdb.connect(config={"threads": threads})
    con.execute("SET enable_progress_bar = false")
    table = pa.table(dict(columns))
    con.from_arrow(table).create("data")
    con.from_arrow(table.slice(0, max(1, len(table) // ROWS_PER_SAMPLE))).create("sample")
    return con


def call(name: str, body: Callable[..., Any]) -> str:
    return f"{name}({', '.join(_parameters(body))})"


def scan(con: duckdb.DuckDBPyConnection, query: str, table: str = "data", checked: bool = True) -> Contender:
    """A contender that sums `value`, the one column of the query, which reads from `{table}`."""
    values = con.sql(query.format(table=table))
    total = "sum(strlen(value))" if values.types == ["VARCHAR"] else "sum(value)"
    statement = f"SELECT {total} FROM ({query.format(table=table)})"
    [(rows,)] = con.execute(f"SELECT count(*) FROM {table}").fetchall()
    return Contender(lambda: con.execute(statement).fetchall(), rows, checked)


def select(expression: str) -> str:
    return f"SELECT {expression} AS value FROM {{table}}"


def compare(case: Case, columns: Mapping[str, Any]) -> Iterator[Line]:
    """Check the contenders row by row on the sample, then time them."""
    with database({name: columns[name] for name in _parameters(case.body)}) as con:
        queries = _register(con, case)
        samples = {name: con.sql(query.format(table="sample")) for name, query in queries.items()}
        check_agreement({name: sample.fetchnumpy()["value"] for name, sample in samples.items()})

        contenders = {
            name: scan(con, query, "sample" if " UDF" in name else "data") for name, query in queries.items()
        }
        rb.register(con, _empty(case.body), name="empty_udf")
        contenders["empty rabbet function"] = scan(con, select(call("empty_udf", case.body)), checked=False)
        work = f"{case.title}, {contenders['rabbet'].rows:,} rows"
        yield from comparison(work, race(contenders), "ns/row", case.targets)


def _parameters(body: Callable[..., Any]) -> list[str]:
    return [name for name in body.__annotations__ if name != "return"]


def _empty(body: Callable[..., Any]) -> rb.Function:
    """Takes the same columns and returns a constant, to show what the scan, the call and the sum cost."""
    *parameters, result = body.__annotations__.values()
    function = eval(f"lambda {', '.join(_parameters(body))}: {result()!r}", {})
    return rb.udf(function, name="empty", signatures=[(parameters, result)])


def _register(con: duckdb.DuckDBPyConnection, case: Case) -> dict[str, str]:
    """Register every contender, and return their queries."""
    *parameters, result = (con.sqltype(SQL_TYPES[kind]) for kind in case.body.__annotations__.values())

    rb.register(con, rb.udf(case.body), name="rabbet_udf")
    queries = {"rabbet": select(call("rabbet_udf", case.body))}
    if case.numbduck and find_spec("numbduck"):
        from benchmarks import numbduck_callbacks

        queries |= numbduck_callbacks.register_all(con, case.body)
    if case.sql:
        queries["SQL"] = select(case.sql)
    for index, (name, function) in enumerate(case.arrow.items()):
        con.create_function(f"arrow_udf_{index}", function, parameters, result, type="arrow")
        queries[name] = select(call(f"arrow_udf_{index}", case.body))
    con.create_function("python_udf", case.body, parameters, result)
    queries["Python UDF"] = select(call("python_udf", case.body))
    return queries
