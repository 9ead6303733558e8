"""Stored streams, read without a plan."""

import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Self

from rabbet.stream import _core, errors
from rabbet.stream.arguments import StrPath, int64, path_bytes, service_locks
from rabbet.stream.display import storage_html
from rabbet.stream.results import Rational, arrow_table

if TYPE_CHECKING:
    import pyarrow

_GUESS = (
    "no service lock directory was given, so the check for a running xretractor service looked in the "
    "temporary directory as a guess; pass lock_dir= or config="
)


class Storage:
    """The stream that `<qry_id>.desc` describes and `file_name` holds, in the directory `storage_param`.

    It never writes. Until it is closed, it locks a directory that an engine has marked.

        with Storage("beats", "beats", "results") as beats:
            print(len(beats), beats[-1])
    """

    def __init__(
        self,
        qry_id: str,
        file_name: str,
        storage_param: StrPath = "",
        storage_type: str = "DEFAULT",
        lock_dir: StrPath = "",
        config: StrPath = "",
    ) -> None:
        locks, guessed = service_locks(lock_dir, config)
        storage = _core.Storage(
            path_bytes(qry_id), path_bytes(file_name), path_bytes(storage_param), storage_type, locks
        )
        if guessed and not storage.is_marked():
            _core.log(logging.INFO, _GUESS)
            warnings.warn(_GUESS, UserWarning, stacklevel=2)
        self._storage = storage
        self._stream = os.fsdecode(qry_id)

    @property
    def descriptor(self) -> _core.Descriptor:
        """The stream's fields."""
        return self._storage.descriptor()

    @property
    def record_count(self) -> int:
        """The number of records that the stream has produced, expired ones included."""
        return self._storage.record_count()

    @property
    def retained_from(self) -> int:
        """The index of the oldest record that can still be read."""
        return self._storage.retained_from()

    @property
    def is_declared(self) -> bool:
        """Whether the stream is a source, which stores no records."""
        return self._storage.is_declared()

    @property
    def closed(self) -> bool:
        """Whether `close` was called."""
        return self._storage.closed()

    def read(self, index: int) -> _core.Record:
        """A copy of one record. A negative index counts from the end."""
        return self._storage.records(int64(index), 1)[0]

    __getitem__ = read

    def to_arrow(
        self,
        *,
        fields: Iterable[str] | None = None,
        first: int | None = None,
        count: int | None = None,
        rational: Rational = "exact",
    ) -> pyarrow.Table:
        """A new table of its records, as `Engine.to_arrow` makes one."""
        results = _core.Results.of_storage(self._storage)
        return arrow_table(results, self._stream, fields, first, count, rational)

    def close(self) -> None:
        """Close the files and unlock the directory."""
        self._storage.close()

    def __len__(self) -> int:
        return self.record_count

    def __iter__(self) -> Iterator[_core.Record]:
        """The retained records."""
        start, end = self.retained_from, self.record_count
        while start < end:
            records = self._storage.records(start, end - start)
            start += len(records)
            yield from records

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    _repr_html_ = storage_html

    def __repr__(self) -> str:
        return "<Storage (closed)>" if self.closed else f"<Storage records={self.record_count}>"


def load_descriptor(path: StrPath) -> _core.Descriptor:
    """Read a .desc file, as in `load_descriptor("results/beats.desc")`."""
    try:
        return _core.load_descriptor(path_bytes(path))
    except errors.IOError as error:
        error.filename = os.fspath(path)
        raise
