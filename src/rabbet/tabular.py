"""Small tables for people to read, as text and as HTML. Whatever a cell holds stays text."""

import html
from collections.abc import Iterable, Sequence

Row = Sequence[object]

MAX_ROWS = 50  # of a table in HTML
_LEFT = ' style="text-align:left"'


def printable(value: object, limit: int | None = None) -> str:
    """Spells out what a terminal would act on or XML cannot hold, and shortens to `limit` characters."""
    text = str(value)
    if not text.isprintable():
        text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return text if limit is None or len(text) <= limit else text[: limit - 3] + "..."


def escaped(value: object, limit: int | None = None) -> str:
    """For HTML and SVG."""
    return html.escape(printable(value, limit))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def text_table(header: Row, rows: Iterable[Row]) -> str:
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in cells)


def html_table(title: str, header: Row, rows: Sequence[Row], total: int | None = None) -> str:
    """`total` is the number of rows, where `rows` holds only the first."""

    def line(tag: str, row: Row) -> str:
        return f"<tr>{''.join(f'<{tag}{_LEFT}>{_in_notebook(cell)}</{tag}>' for cell in row)}</tr>"

    lines = [line("td", row) for row in rows[:MAX_ROWS]]
    hidden = (len(rows) if total is None else total) - len(lines)
    table = f"<table><thead>{line('th', header)}</thead><tbody>{''.join(lines)}</tbody></table>"
    note = f"<div>and {hidden:,} more</div>" if hidden else ""
    return f"<div><div><b>{_in_notebook(title)}</b></div>{table if rows else ''}{note}</div>"


def _in_notebook(value: object) -> str:
    """A notebook takes the text between two dollar signs in one element for a formula."""
    return escaped(value, 200).replace("$", "<span>$</span>")
