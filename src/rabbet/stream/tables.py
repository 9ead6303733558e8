"""The query with which DuckDB reads a TABLEFILE. Only a plan that has one imports this module, and DuckDB."""

from collections.abc import Iterator
from typing import BinaryIO

import rabbet._core as duck
from rabbet.sql import library
from rabbet.stream import _core
from rabbet.stream.csv_layout import Layout, ends_in_empty_row, find_layout
from rabbet.stream.errors import DataError, logger

_NUMBERS = frozenset(
    ["BOOLEAN", "FLOAT", "DOUBLE"]
    + [sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")]
)
_LONGEST_LINE = 2 << 20  # bytes; DuckDB's own buffers are 16 times as large


def scan(path: str, descriptor: _core.Descriptor) -> tuple[object, str]:
    """For the extension: an Arrow stream with a column for each element, and the file's decimal mark."""
    library.load()
    with open(path, "rb") as file:
        try:
            if file.read(4) == b"PAR1":
                return duck.scan_file(_parquet_query(file, descriptor), file.fileno()), "."
            layout = find_layout(file, descriptor)
            return duck.scan_file(_csv_query(file, layout), file.fileno()), layout.decimal_mark
        except (ValueError, duck.ScanError) as cause:
            error = DataError(f"'{path}': {cause}")
    logger.error("%s", error)
    raise error


def _csv_query(file: BinaryIO, layout: Layout) -> str:
    """Each cell stays text: DuckDB's casts would round 1.5 to an integer."""
    everything = [f"c{index}" for index in range(len(layout.names))]
    wanted = ", ".join(everything[column] for column in layout.columns)
    types = ", ".join(f"{name}: 'VARCHAR'" for name in everything)

    def reader(skipped: int) -> str:
        return f"""read_csv($1, auto_detect = false, header = false, skip = {skipped}, columns = {{{types}}},
            delim = '{layout.delimiter}', new_line = '{layout.line_end.encode("unicode_escape").decode()}',
            quote = '"', escape = '"', compression = 'none', hive_partitioning = false,
            max_line_size = {_LONGEST_LINE}, buffer_size = {_LONGEST_LINE})"""

    # Where DuckDB cannot follow the quotes in the rows that it skips, it gives no rows and no error.
    if layout.needs_check:
        header = duck.query_file(f"SELECT {wanted} FROM {reader(layout.header_row)} LIMIT 1", file.fileno())
        if header != [[layout.names[column] for column in layout.columns]]:
            raise ValueError("the lines down to its header have a stray quote, or mix kinds of line endings")

    rows = reader(layout.header_row + 1)
    if not ends_in_empty_row(file, layout):
        return f"SELECT {wanted} FROM {rows}"
    numbered = f"SELECT row_number() OVER () AS n, coalesce({', '.join(everything)}) AS content FROM {rows}"
    [[count]] = duck.query_file(
        f"SELECT coalesce(max(n), 0)::VARCHAR FROM ({numbered}) WHERE content IS NOT NULL", file.fileno()
    )
    return f"SELECT {wanted} FROM {rows} LIMIT {count}"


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
