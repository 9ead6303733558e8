"""Writes a stream as CSV, TSV, Parquet or a table to read. DuckDB streams the files."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import duckdb

import rabbet as rb
from rabbet.command.files import Output
from rabbet.command.messages import UsageError
from rabbet.tabular import counted, text_table

TABLE_ROWS = 20
_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def records_of(host: object, stream: str) -> duckdb.DuckDBPyRelation:
    """The fields of a stream of an engine or a store, then its index and time."""
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    rb.register(connection, host, name="streams")
    return connection.table_function("streams", [stream])


def format_of(name: str, options: argparse.Namespace) -> str:
    is_terminal = name == "-" and sys.stdout.isatty()
    if is_terminal and options.format == "parquet":
        raise UsageError("Parquet is not for a terminal; name a file with -o")
    if options.format is not None:
        return str(options.format)
    if name == "-":
        return "table" if is_terminal else "csv"
    if (suffix := Path(name).suffix.lower()) not in _SUFFIXES:
        raise UsageError(f"'{name}' does not end in .csv, .tsv or .parquet; say which it is with --format")
    return _SUFFIXES[suffix]


def export(
    records: duckdb.DuckDBPyRelation,
    output: Output,
    options: argparse.Namespace,
    names: Sequence[str] = (),
    table_rows: int = TABLE_ROWS,
) -> None:
    """`names` stand for those of the fields."""
    format_ = format_of(output.name, options)
    *fields, index, time = records.columns
    is_exact = options.rational == "exact" or (options.rational is None and format_ not in ("csv", "tsv"))
    columns = [
        f"{_value(quoted(field), type_.id == 'struct', is_exact, format_)} AS {quoted(name)}"
        for field, type_, name in zip(fields, records.types, names or fields, strict=False)
    ]
    if options.times:
        columns += [quoted(index), quoted(time)]
    elif format_ == "table":
        columns.insert(0, quoted(index))
    chosen = records.project(", ".join(columns))
    with output.draft() as draft:
        if format_ == "parquet":
            chosen.write_parquet(str(draft))
        elif format_ == "table":
            draft.write_text(_table(chosen, table_rows), encoding="utf-8")
        else:
            chosen.write_csv(str(draft), sep="," if format_ == "csv" else "\t", header=True)


def _value(column: str, is_rational: bool, is_exact: bool, format_: str) -> str:
    numerator, denominator = f"({column}).numerator", f"({column}).denominator"
    if not is_rational or (is_exact and format_ == "parquet"):
        return column
    if not is_exact:
        return f"{numerator} / {denominator}"
    return f"{numerator} || CASE WHEN {denominator} = 1 THEN '' ELSE '/' || {denominator} END"


def _table(records: duckdb.DuckDBPyRelation, limit: int) -> str:
    rows = records.limit(limit).project("coalesce(COLUMNS(*)::VARCHAR, 'NULL')").fetchall()
    more = len(records) - len(rows)
    return (
        text_table(records.columns, rows) + "\n" + (f"and {counted(more, 'more record')}\n" if more else "")
    )
