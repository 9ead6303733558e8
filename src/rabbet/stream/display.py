"""Descriptors, records, engines and stored streams in a notebook."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rabbet.stream._core import Descriptor, Field, FieldType, Record
from rabbet.stream.descriptors import data_fields, is_array, is_on_disk, setting
from rabbet.tabular import MAX_ROWS, counted, html_table

if TYPE_CHECKING:
    from rabbet.stream.engine import Engine
    from rabbet.stream.storage import Storage

_SHOWN_FIELDS = 12
_SHOWN_NUMBERS = 8
_SHOWN_RECORDS = 10


def type_text(field: Field) -> str:
    is_sized = field.array_count > 1 or field.type is FieldType.STRING
    return f"{field.type.name}[{field.array_count}]" if is_sized else field.type.name


def fields_text(descriptor: Descriptor) -> str:
    """All of a few fields, and the ends of many."""
    fields = data_fields(descriptor)
    if len(fields) <= 3:
        return ", ".join(f"{field.name} {type_text(field)}" for field in fields)
    types = set(map(type_text, fields))
    kind = types.pop() if len(types) == 1 else "fields"
    return f"{fields[0].name} .. {fields[-1].name} ({len(fields)} {kind})"


def kept_text(descriptor: Descriptor) -> str:
    """Where a stream's records are kept, and how many."""
    if memory := setting(descriptor, FieldType.RETMEMORY):
        return f"last {memory.length:,} in memory"
    if not is_on_disk(descriptor):
        return "source"
    if (retention := setting(descriptor, FieldType.RETENTION)) and retention.length:
        return f"disk, {counted(retention.length, 'segment')} of {retention.array_count:,}"
    return "disk"


def value_text(value: object) -> str:
    if isinstance(value, list):
        shown = ", ".join(map(value_text, value[:_SHOWN_NUMBERS]))
        return f"[{shown}{', ...' if len(value) > _SHOWN_NUMBERS else ''}]"
    if isinstance(value, str):
        return repr(value)
    return "NULL" if value is None else str(value)


def descriptor_html(descriptor: Descriptor) -> str:
    fields = data_fields(descriptor)
    offsets = itertools.accumulate((field.length * field.array_count for field in fields), initial=0)
    size = counted(descriptor.size_bytes, "byte")
    return html_table(
        f"Descriptor: {counted(len(fields), 'field')} in {size}; {kept_text(descriptor)}",
        ("field", "type", "byte offset"),
        [(field.name, type_text(field), offset) for field, offset in zip(fields, offsets, strict=False)],
    )


def record_html(record: Record) -> str:
    cells = zip(data_fields(record.descriptor), _cells(record), strict=True)
    rows = [(field.name, type_text(field), cell) for field, cell in cells]
    return html_table(f"Record {record.index}", ("field", "type", "value"), rows)


def storage_html(storage: Storage) -> str:
    if storage.closed:
        return html_table("Storage (closed)", (), [])
    retained = storage.record_count - storage.retained_from
    names = [field.name for field in data_fields(storage.descriptor)[:_SHOWN_FIELDS]]
    records = itertools.islice(storage, _SHOWN_RECORDS)
    rows = [(record.index, *itertools.islice(_cells(record), _SHOWN_FIELDS)) for record in records]
    title = f"Storage: {counted(storage.record_count, 'record')} of {fields_text(storage.descriptor)}"
    return html_table(title, ("", *names), rows, retained)


def engine_html(engine: Engine) -> str:
    if not engine.has_plan:
        return html_table("Engine (no plan)", (), [])
    streams = engine.streams()
    rows = [_stream_row(engine, stream) for stream in streams[:MAX_ROWS]]
    title = f"Engine: {counted(engine.slots_done, 'slot')}, {float(engine.time):g} s"
    if engine.failed or engine.end_of_input:
        title += "; failed" if engine.failed else "; the input has ended"
    return html_table(title, ("stream", "records", "fields", "kept"), rows, len(streams))


def _stream_row(engine: Engine, stream: str) -> tuple[str, ...]:
    descriptor = engine.schema(stream)
    return stream, f"{engine.record_count(stream):,}", fields_text(descriptor), kept_text(descriptor)


def _cells(record: Record) -> Iterator[str]:
    """One for each field."""
    values = iter(record)
    for field in data_fields(record.descriptor):
        elements = list(itertools.islice(values, field.array_count if is_array(field) else 1))
        yield value_text(elements if is_array(field) and elements[0] is not None else elements[0])
