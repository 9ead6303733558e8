"""What a descriptor says of its stream: the fields, and where the records are kept."""

from rabbet.stream._core import Descriptor, Field, FieldType


def data_fields(descriptor: Descriptor) -> list[Field]:
    return [field for field in descriptor if field.type.value <= FieldType.STRING.value]


def is_array(field: Field) -> bool:
    return field.array_count > 1 and field.type is not FieldType.STRING


def setting(descriptor: Descriptor, kind: FieldType) -> Field | None:
    return {field.type: field for field in descriptor}.get(kind)


def is_on_disk(descriptor: Descriptor) -> bool:
    is_source = descriptor.storage_policy()[0] in ("TEXTSOURCE", "BINFILE", "DEVICE")
    return not is_source and setting(descriptor, FieldType.RETMEMORY) is None


def keeps_all(descriptor: Descriptor) -> bool:
    """Whether no record ever expires."""
    retention = setting(descriptor, FieldType.RETENTION)
    return is_on_disk(descriptor) and (retention is None or retention.length == 0)
