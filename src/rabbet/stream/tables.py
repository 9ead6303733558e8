"""The query with which DuckDB reads a TABLEFILE. Only a plan that has one imports this module, and DuckDB."""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import rabbet._core as duck
from rabbet import duckdb_library
from rabbet.stream import _core
from rabbet.stream.csv_layout import Layout, find_layout
from rabbet.stream.errors import DataError, logger

_NUMBERS = frozenset(
    ["BOOLEAN", "FLOAT", "DOUBLE"]
    + [sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")]
)
_MOST_SEARCHED = 2 << 30  # bytes; more would hold up `compile` for seconds
_LONGEST_LINE = 2 << 20  # bytes; DuckDB's own buffers are 16 times as large


class Scan(NamedTuple):
    """The extension's TableScan. The rows are Arrow streams with a column for each element."""

    rows: object
    quick_rows: object = None
    decimal_mark: str = "."


def scan(path: str, descriptor: _core.Descriptor) -> Scan:
    """The extension calls this."""
    duckdb_library.load()
    with open(path, "rb") as file:
        try:
            if file.read(4) == b"PAR1":
                return Scan(duck.scan_file(_parquet_query(file, descriptor), file.fileno()))
            return _scan_csv(file, find_layout(file, descriptor))
        except (ValueError, duck.ScanError) as cause:
            error = DataError(f"'{path}': {cause}")
    logger.error("%s", error)
    raise error


def _scan_csv(file: BinaryIO, layout: Layout) -> Scan:
    """Cells stay text, as DuckDB's casts would round 1.5 to an integer. Only the quick scan parses floats."""
    wanted = ", ".join(_cell(layout, column, kind) for column, kind in layout.columns)
    if layout.needs_check:
        _check_header(file, layout)
    limit = f"LIMIT {_count_rows(file, layout)}" if layout.ends_in_empty_row else ""
    rows = duck.scan_file(f"SELECT {wanted} FROM {_csv_reader(layout)} {limit}", file.fileno())

    floats = {column: kind.name for column, kind in layout.columns if kind.name in ("FLOAT", "DOUBLE")}
    shares_columns = len(dict(layout.columns)) < len(layout.columns)
    quick_rows = None
    if floats and layout.decimal_mark == "." and not shares_columns and not _may_mislead(file, layout):
        unusual = " OR ".join(f"NOT isfinite(c{column})" for column in floats)
        query = f"""SELECT {wanted} FROM {_csv_reader(layout, floats)}
            WHERE CASE WHEN {unusual} THEN error('not finite') ELSE true END {limit}"""
        with contextlib.suppress(duck.ScanError):
            quick_rows = duck.scan_file(query, file.fileno())
    return Scan(rows, quick_rows, layout.decimal_mark)


def _cell(layout: Layout, column: int, kind: _core.FieldType) -> str:
    """A header such as `x, y` shows that the space belongs to the separator."""
    is_spaced = kind is _core.FieldType.STRING and layout.names[column].startswith(" ")
    return f"nullif(ltrim(c{column}, ' '), '')" if is_spaced else f"c{column}"


def _check_header(file: BinaryIO, layout: Layout) -> None:
    """Where DuckDB cannot follow the quotes in the rows that it skips, it gives no rows and no error."""
    cells = ", ".join(f"trim(c{column}, ' ')" for column, _ in layout.columns)
    found = duck.query_file(
        f"SELECT {cells} FROM {_csv_reader(layout, with_header=True)} LIMIT 1", file.fileno()
    )
    if found != [[layout.names[column].strip(" ") for column, _ in layout.columns]]:
        raise ValueError("the lines down to its header have a stray quote, or mix kinds of line endings")


def _may_mislead(file: BinaryIO, layout: Layout) -> bool:
    """DuckDB parses the floats 12_1 as 121, and +-9 as -9. Any text like that rules out the quick scan."""
    if file.seek(0, os.SEEK_END) > _MOST_SEARCHED:
        return True
    file.seek(layout.body_start)
    last = b""
    while piece := file.read(1 << 18):
        for text in (last + piece[:1], piece):
            if (b"_" in text and re.search(rb"_\d", text)) or (b"+" in text and b"+-" in text):
                return True
        last = piece[-1:]
    return False


def _csv_reader(layout: Layout, types: dict[int, str] | None = None, with_header: bool = False) -> str:
    columns = (f"c{index}: '{(types or {}).get(index, 'VARCHAR')}'" for index in range(len(layout.names)))
    return f"""read_csv($1, auto_detect = false, columns = {{{", ".join(columns)}}},
        header = false, skip = {layout.header_row + (0 if with_header else 1)},
        delim = '{layout.delimiter}', new_line = '{layout.line_end.encode("unicode_escape").decode()}',
        quote = '"', escape = '"', compression = 'none', hive_partitioning = false,
        max_line_size = {_LONGEST_LINE}, buffer_size = {_LONGEST_LINE})"""


def _count_rows(file: BinaryIO, layout: Layout) -> int:
    """Down to the last that has anything in it."""
    cells = ", ".join(f"c{index}" for index in range(len(layout.names)))
    numbered = f"SELECT row_number() OVER () AS n, coalesce({cells}) AS content FROM {_csv_reader(layout)}"
    query = f"SELECT coalesce(max(n), 0)::VARCHAR FROM ({numbered}) WHERE content IS NOT NULL"
    return int(str(duck.query_file(query, file.fileno())[0][0]))


def parquet_rows(file: BinaryIO) -> int:
    duckdb_library.load()
    query = "SELECT num_rows::VARCHAR FROM parquet_file_metadata($1)"
    return int(str(duck.query_file(query, file.fileno())[0][0]))


def _parquet_query(file: BinaryIO, descriptor: _core.Descriptor) -> str:
    reader = "read_parquet($1, hive_partitioning = false)"
    types = duck.query_file(f"SELECT column_type FROM (DESCRIBE FROM {reader})", file.fileno())
    elements = []
    for column, field, width in _core.ColumnNames(list(_parquet_names(file))).shares(descriptor):
        elements += _elements(f"#{column + 1}", str(types[column][0]), field, width)
    return f"SELECT {', '.join(elements)} FROM {reader}"


def _parquet_names(file: BinaryIO) -> Iterator[str]:
    """As the file has them. DuckDB's reader renames those that differ only in case."""
    query = "SELECT name, coalesce(num_children, 0)::VARCHAR FROM parquet_schema($1)"
    nested = 0
    for name, children in duck.query_file(query, file.fileno())[1:]:
        if nested == 0:
            yield str(name)
        nested = max(nested - 1, 0) + int(str(children))


def _elements(column: str, sql_type: str, field: _core.Field, width: int) -> list[str]:
    """A field's name is only letters, digits, _ and $."""
    if sql_type.endswith("[]") and field.type is not _core.FieldType.STRING:
        misfit = f"error('column ''{field.name}'' has a list of ' || len({column}) || ' values, not {width}')"
        values = [f"{column}[{index + 1}]" for index in range(width)]
        values[0] = f"CASE WHEN len({column}) != {width} THEN {misfit} ELSE {values[0]} END"
        return [_element(value, sql_type.removesuffix("[]"), field) for value in values]
    if width > 1:
        raise ValueError(f"column '{field.name}' must hold lists of {width} values, not {sql_type}")
    return [_element(column, sql_type, field)]


def _element(value: str, sql_type: str, field: _core.Field) -> str:
    """No cast here can round."""
    if sql_type == "BLOB" and field.type is _core.FieldType.STRING:
        return value
    if field.type is _core.FieldType.STRING or sql_type in ("VARCHAR", "HUGEINT", "UHUGEINT", '"NULL"'):
        return f"({value})::VARCHAR"
    if sql_type in _NUMBERS:
        return value
    if sql_type.startswith("DECIMAL(") and sql_type.endswith(")"):
        digits, scale = map(int, sql_type.removeprefix("DECIMAL(").removesuffix(")").split(","))
        return f"({value})::DECIMAL({max(digits, 9)}, {scale})"
    raise ValueError(f"column '{field.name}' holds {sql_type}, which is not a number")
