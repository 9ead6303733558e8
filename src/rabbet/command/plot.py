"""`rabbet plot`."""

import argparse
import importlib.util
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import numpy.typing as npt

from rabbet.command.export import quoted
from rabbet.command.files import Output
from rabbet.command.messages import Failure, UsageError, report
from rabbet.command.stores import chosen_records
from rabbet.tabular import counted, printable

_FORMATS = ("png", "svg", "pdf")
_DEFAULT_FIELDS = 8
_MAX_FIELDS = 32
_MAX_POINTS = 2400  # about twice the pixels across
_FEW_POINTS = 100

Values = npt.NDArray[np.float64]


def plot(options: argparse.Namespace) -> None:
    name = options.output or f"{options.stream}.png"
    format_ = Path(name).suffix[1:].lower()
    if format_ not in _FORMATS:
        raise UsageError(f"'{name}' does not end in .png, .svg or .pdf")
    if importlib.util.find_spec("matplotlib") is None:
        raise Failure("plot needs matplotlib: pip install matplotlib")
    records, indices = chosen_records(options)
    output = Output(name, [], options.store)
    if not indices:
        raise Failure(f"there are no records of '{options.stream}' to draw")
    fields = _fields(records, options)
    step = -(-len(indices) // _MAX_POINTS)
    positions, times, *extremes = _extremes(records, fields, indices.start, step)

    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False, "text.usetex": False}), output.draft() as draft:
        figure = Figure(figsize=(11, 1.4 + 1.6 * len(fields)), dpi=110, layout="constrained")
        panels = figure.subplots(len(fields), sharex=True, squeeze=False)[:, 0]
        has_times = not np.isnan(times[0])
        for number, (panel, field) in enumerate(zip(panels, fields, strict=True)):
            low, high = extremes[2 * number : 2 * number + 2]
            _draw(panel, times if has_times else positions, low, high, f"C{number}")
            panel.set_title(printable(field, 80), loc="left", fontsize=10)
        panels[-1].set_xlabel("time, s" if has_times else "record")
        figure.suptitle(f"{printable(options.stream, 80)}: {counted(len(indices), 'record')}")
        figure.savefig(draft, format=format_)
    if options.output is None:
        print(printable(name))


def _fields(records: duckdb.DuckDBPyRelation, options: argparse.Namespace) -> dict[str, str]:
    """The SQL of each one's value, by its name."""
    numbers = {}
    for name, type_ in zip(records.columns[:-2], records.types, strict=False):
        column = quoted(name)
        if type_.id == "struct":
            numbers[name] = f"({column}).numerator / ({column}).denominator"
        elif type_.id not in ("varchar", "list"):
            numbers[name] = f"CASE WHEN isfinite({column}::DOUBLE) THEN {column}::DOUBLE END"
    if not numbers:
        raise Failure(f"'{options.stream}' has no field of single numbers")
    if options.fields is None:
        if len(numbers) > _DEFAULT_FIELDS:
            report(f"warning: drawing {_DEFAULT_FIELDS} of {len(numbers)} fields; choose with --fields")
        return dict(list(numbers.items())[:_DEFAULT_FIELDS])
    chosen = [name.strip() for name in options.fields.split(",")]
    if len(chosen) > _MAX_FIELDS:
        raise UsageError(f"a plot has room for {_MAX_FIELDS} fields")
    for name in chosen:
        if name not in numbers:
            raise Failure(f"'{name}' is not among the numeric fields: {printable(', '.join(numbers), 300)}")
    return {name: numbers[name] for name in chosen}


def _extremes(
    records: duckdb.DuckDBPyRelation, fields: dict[str, str], first: int, step: int
) -> list[Values]:
    """Of each `step` records: the index, the time, and each field's least and greatest value. NULL is NaN."""
    index, time = map(quoted, records.columns[-2:])
    values = [f"min({index})", f"min({time})"]
    values += [f"{extreme}({value})" for value in fields.values() for extreme in ("min", "max")]
    named = ", ".join(f"{value} AS v{number}" for number, value in enumerate(values))
    rows = records.aggregate(named, f"({index} - {first}) // {step}")
    table = np.array(rows.fetchall(), np.float64)
    return list(table[table[:, 0].argsort()].T)


def _draw(panel: Any, x: Values, low: Values, high: Values, colour: str) -> None:
    """A line through each point's two extremes keeps every peak. A value between two gaps needs a dot."""
    panel.plot(np.repeat(x, 2), np.column_stack([low, high]).ravel(), color=colour, linewidth=0.8)
    is_gap = np.pad(np.isnan(low), 1, constant_values=True)
    has_dot = (is_gap[:-2] & is_gap[2:]) | (len(x) <= _FEW_POINTS)
    panel.plot(x[has_dot], low[has_dot], ".", color=colour, markersize=5)
    panel.grid(alpha=0.3)
    panel.margins(x=0.01)
    panel.ticklabel_format(useOffset=False)
    panel.spines[["top", "right"]].set_visible(False)
