"""All records of streams, also of those that keep only their latest. These get a copy on disk."""

from collections.abc import Iterable
from pathlib import Path

from rabbet.stream.descriptors import data_fields, is_array, keeps_all
from rabbet.stream.explanation import PlannedStream


class WholeStreams:
    def __init__(self, streams: Iterable[PlannedStream]) -> None:
        partial = (stream.name for stream in streams if not keeps_all(stream.descriptor))
        self._copies = {name: f"rabbet_whole_stream_{number}" for number, name in enumerate(partial)}

    def added_to(self, rql: str) -> str:
        copies = self._copies.items()
        return rql + "".join(f"\nSELECT * STREAM {copy} FROM {name} PERSISTENT" for name, copy in copies)

    def holder_of(self, stream: PlannedStream) -> str:
        """The stream to read. Its fields may have other names than `column_names` gives."""
        return self._copies.get(stream.name, stream.name)

    def remove_copies(self, directory: str) -> None:
        for copy in self._copies.values():
            for suffix in ("", ".shadow", ".meta", ".desc"):
                Path(directory, copy + suffix).unlink(missing_ok=True)


def column_names(stream: PlannedStream) -> list[str]:
    """Only a source has arrays, and its copy has a field for each of their elements."""
    names = []
    for field in data_fields(stream.descriptor):
        names += [f"{field.name}_{i}" for i in range(field.array_count)] if is_array(field) else [field.name]
    return names
