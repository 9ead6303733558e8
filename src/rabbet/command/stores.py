"""`rabbet show`."""

import argparse
import os
from fractions import Fraction
from typing import TYPE_CHECKING

from rabbet.command.files import Output
from rabbet.command.messages import Failure, UsageError
from rabbet.stream import CorruptDescriptor, StorageError, _core, load_descriptor
from rabbet.stream.catalogs import results_in
from rabbet.stream.descriptors import is_on_disk
from rabbet.stream.display import fields_text, kept_text
from rabbet.tabular import printable, text_table

if TYPE_CHECKING:
    import duckdb


def show(options: argparse.Namespace) -> None:
    if options.stream is not None:
        _show_records(options)
        return
    if options.output != "-" or options.format or options.first is not None or options.count is not None:
        raise UsageError("name the stream whose records to show")
    results = _open(options.store)
    rows = [_row(results, options.store, stream) for stream in results.streams()]
    rows.sort(key=lambda row: not row[1])  # those with records first
    print(text_table(("stream", "records", "interval", "kept", "fields"), rows))


def chosen_records(options: argparse.Namespace) -> tuple[duckdb.DuckDBPyRelation, range]:
    """Those that the options' store, stream, first and count name, and their indices."""
    from rabbet.command.export import records_of

    results = _open(options.store)
    if options.stream not in (streams := results.streams()):
        raise Failure(
            f"the store has no stream '{options.stream}'; it has {printable(', '.join(streams), 300)}"
        )
    oldest, total, _ = results.summary(options.stream)
    first = oldest if options.first is None else max(oldest, range(total)[options.first :].start)
    indices = range(first, total)[: options.count]
    return records_of(options.store, options.stream).limit(len(indices), first - oldest), indices


def _open(store: str) -> _core.Results:
    results = results_in(store)
    if not results.streams():
        raise Failure(f"'{store}' is no store: it holds no .desc file")
    return results


def _show_records(options: argparse.Namespace) -> None:
    from rabbet.command.export import TABLE_ROWS, export

    output = Output(options.output, [], options.store)
    records, indices = chosen_records(options)
    export(records, output, options, table_rows=TABLE_ROWS if options.count is None else len(indices))


def _row(results: _core.Results, store: str, stream: str) -> tuple[str, ...]:
    """One damaged stream does not hide the others."""
    try:
        descriptor = load_descriptor(os.path.join(store, f"{stream}.desc"))
        kept, fields = kept_text(descriptor), fields_text(descriptor)
        if not is_on_disk(descriptor):
            return stream, "", "", kept, fields
        oldest, total, interval = results.summary(stream)
    except (CorruptDescriptor, StorageError) as error:
        return stream, "", "", "unreadable", str(error)
    records = f"{total - oldest:,} of {total:,}" if oldest else f"{total:,}"
    return stream, records, f"{Fraction(*interval)} s" if interval else "", kept, fields
