"""Finds the header of a CSV or TSV file by the names of a stream's fields, and so needs to guess little."""

import contextlib
import csv
import io
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from rabbet.stream import _core
from rabbet.stream.descriptors import data_fields

_HEAD_BYTES = 1 << 20
_HEAD_ROWS = 200
_TAIL_BYTES = 1 << 16
_DELIMITERS = ";,\t|"  # a single column goes with the first, which leaves its decimal commas alone
_OTHER_FORMATS = {
    (b"\xff\xfe", b"\xfe\xff"): "the file is UTF-16; save it as CSV UTF-8",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "the file is a workbook or an archive; save the sheet as CSV UTF-8",
    (b"\x1f\x8b", b"\x28\xb5\x2f\xfd"): "the file is compressed; unpack it first",
}
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|mean):?", re.IGNORECASE)
_MARKED = re.compile(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass
class Layout:
    delimiter: str
    line_end: str
    header_row: int  # how many rows come before it
    body_start: int  # no later than the first byte after it
    names: list[str]
    columns: list[tuple[int, _core.FieldType]]  # for each element of the stream
    decimal_mark: str  # for numbers such as 1,234, which could also be grouped
    needs_check: bool  # the header is not the first line, or has quotes
    ends_in_empty_row: bool


@dataclass
class _Row:
    delimiter: str
    index: int
    cells: list[str]
    end: int  # in the text


def find_layout(file: BinaryIO, descriptor: _core.Descriptor) -> Layout:
    """Raises ValueError."""
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    for marks, problem in _OTHER_FORMATS.items():
        if head.startswith(marks):
            raise ValueError(problem)
    text = head.decode("utf-8-sig", errors="replace")
    header = _header(text, descriptor)
    shares = _core.ColumnNames(header.cells).shares(descriptor)
    for _, field, width in shares:
        if width > 1:
            raise ValueError(
                f"the array '{field.name}' needs the columns {field.name}_0 to {field.name}_{width - 1}"
            )
    numeric = [column for column, field, _ in shares if field.type is not _core.FieldType.STRING]
    above = text[: header.end]
    last_line, empty_lines = _last_rows(file, header.delimiter)
    _check_not_summary(last_line, header.delimiter, text[header.end :])
    return Layout(
        delimiter=header.delimiter,
        line_end="\r\n" if above.endswith("\r\n") else "\r" if above.endswith("\r") else "\n",
        header_row=header.index,
        body_start=header.end,
        names=header.cells,
        columns=[(column, field.type) for column, field, _ in shares],
        decimal_mark=_decimal_mark(text, header, numeric),
        needs_check=header.index > 0 or '"' in above,
        # DuckDB skips blank lines by itself, unless there is only one column.
        ends_in_empty_row=any(empty_lines) if len(header.cells) > 1 else bool(empty_lines),
    )


def _last_rows(file: BinaryIO, delimiter: str) -> tuple[str, list[str]]:
    """The last line with anything in it, if it is near the end, and the empty ones after it."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(size - _TAIL_BYTES, 0))
    tail = file.read().decode("latin-1")
    content = tail.rstrip(delimiter + "\r\n")
    last_start = max(content.rfind("\n"), content.rfind("\r")) + 1
    return content[last_start:], tail[len(content) :].splitlines()[1:]


def _check_not_summary(line: str, delimiter: str, body: str) -> None:
    """A spreadsheet's totals would pass for one more record. A label that other rows have too is data."""
    label = line.lstrip(delimiter).partition(delimiter)[0].strip('" ')
    others = body.rstrip(delimiter + "\r\n").removesuffix(line)
    if _SUMMARY.fullmatch(label) and others.strip() and label not in others:
        raise ValueError(f"its last row starts with {label!r}, and seems to be a summary; remove that row")


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    lines = io.StringIO(text, newline="")
    with contextlib.suppress(csv.Error):  # as where a quote is never closed, with the wrong delimiter
        for index, cells in enumerate(itertools.islice(csv.reader(lines, delimiter=delimiter), _HEAD_ROWS)):
            yield _Row(delimiter, index, cells, lines.tell())


def _header(text: str, descriptor: _core.Descriptor) -> _Row:
    """The first row that names all fields, or else the most. One with a single name may be a title."""
    fields = data_fields(descriptor)
    may_be_data = all(field.type is _core.FieldType.STRING for field in fields)
    best, best_rank = None, (0, 0)
    for rows in itertools.zip_longest(*(_rows(text, delimiter) for delimiter in _DELIMITERS)):
        for row in filter(None, rows):
            mentioned = _core.ColumnNames(row.cells).count_mentioned(descriptor)
            rank = (mentioned, min(sum(map(bool, row.cells)), 2))
            if rank > best_rank:
                best, best_rank = row, rank
        if best and best_rank[0] == len(fields) and (best_rank[1] > 1 or may_be_data):
            break
    if best is None:
        raise ValueError("the file is empty, and has no header")
    return best


def _decimal_mark(text: str, header: _Row, columns: list[int]) -> str:
    """That of the first number that leaves no doubt. Failing that, a comma goes with semicolons."""
    for row in itertools.islice(_rows(text, header.delimiter), header.index + 1, None):
        for cell in (row.cells[column].strip() for column in columns if column < len(row.cells)):
            if (number := _MARKED.fullmatch(cell)) and not _GROUPED.fullmatch(cell):
                return number[1]
    return "," if header.delimiter == ";" and len(header.cells) > 1 else "."
