"""Which names in a DuckDB database a function may take."""

import re
import string

import duckdb

from rabbet._core import Form

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TABLE_TYPES = ("table", "table_macro")
_REPLACEABLE_BY = {
    Form.scalar: ("scalar",),
    Form.aggregate: ("scalar", "aggregate"),
    Form.collector: ("scalar", "aggregate"),
    Form.table: ("table",),
}

# Checked against the source of DuckDB 1.5.6 and 2.0.1. The parser takes the first names for syntax. The
# planner calls the others, or rewrites calls to them, and relies on what they do.
_SYNTAX = re.compile(r"coalesce|columns|extract|grouping(_id)?|if|ifnull|time|try|unlist|unnest")
_PLANNED_AGGREGATES = re.compile(
    r"any_value|approx_(count_distinct|quantile)|arbitrary|arg_(min|max)\w*|array_agg|avg|count(_star)?"
    r"|decimal_average|first|last|list|max|min|mode|product|quantile_(cont|disc)|stddev|sum(_no_overflow)?"
)
_PLANNED_TABLES = re.compile(r"\w+_scan|\w*checkpoint|duckdb_\w+|generate_series|read_\w+|unnest")


def key_of(name: str) -> str:
    """The name as DuckDB compares it."""
    return name.translate(_ASCII_LOWER)


class BuiltIns:
    """The functions in a database that rabbet did not put there."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, override: bool) -> None:
        self._connection, self._override = connection, override
        self._rows: list[tuple[str, str, str, str]] = []

    def replaced_type(self, name: str, form: Form) -> str | None:
        """The type of the function that a new one would replace. Raises ValueError if it must not."""
        key, is_table = key_of(name), form is Form.table
        if _SYNTAX.fullmatch(key) and not is_table:
            raise ValueError(f"{name} is part of SQL's syntax, so no function can have that name. Pass name=")
        replaced = None
        for found, type_, database, schema in self._listed():
            if (
                key_of(found) != key
                or (type_ in _TABLE_TYPES) != is_table
                or (database != "system" and schema != "main")
            ):
                continue
            if database != "system":
                raise ValueError(
                    f"the {type_} {database}.{found} would hide this function. Drop it, or pass name="
                )
            is_planned = (_PLANNED_TABLES if is_table else _PLANNED_AGGREGATES).fullmatch(key)
            if type_ not in _REPLACEABLE_BY[form] or schema != "main" or is_planned:
                raise ValueError(f"{found} is a built-in {type_}, which cannot be replaced. Pass name=")
            if not self._override:
                raise ValueError(
                    f"DuckDB already has a function {found}. Pass name=, or override=True to replace it"
                )
            replaced = type_
        return replaced

    def _listed(self) -> list[tuple[str, str, str, str]]:
        self._rows = (
            self._rows
            or self._connection.execute(
                "SELECT DISTINCT function_name, function_type, database_name, schema_name "
                "FROM system.main.duckdb_functions() WHERE function_type <> 'pragma'"
            ).fetchall()
        )
        return self._rows
