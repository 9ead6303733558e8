"""The engine that compiles and runs plans."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy.typing as npt

from rabbet.stream import _core, inputs
from rabbet.stream.arguments import (
    LARGEST,
    StrPath,
    dense_type,
    field_names,
    int64,
    path_bytes,
    service_locks,
)
from rabbet.stream.display import engine_html
from rabbet.stream.explanation import Explanation
from rabbet.stream.results import Rational, arrow_table
from rabbet.stream.window import Window

if TYPE_CHECKING:
    import pyarrow

_BATCH = 256  # records that `rows` fetches at once


class Engine:
    """Runs one plan at a time. Any thread may call any method, and separate engines run in parallel.

    Results go to `storage_dir`, which must be empty or hold an engine's results. By default they go to a
    temporary directory that is removed with the engine. `lock_dir`, or `paths.lock_dir` in the TOML file
    `config`, says where a RetractorDB service would keep its lock.

        with Engine() as engine:
            engine.compile(rql)
            engine.run()
            values = engine.to_numpy("doubled")
    """

    def __init__(self, storage_dir: StrPath = "", lock_dir: StrPath = "", config: StrPath = "") -> None:
        locks, _ = service_locks(lock_dir, config)
        self._engine = _core.Engine(path_bytes(storage_dir), locks)
        self._functions = _core.Functions()  # what rb.register has added

    def compile(
        self, rql: str, until_eof: bool = True, *, bad_tokens: Literal["error", "null"] = "error"
    ) -> None:
        """Close the current plan, and start this one at time 0 with empty outputs.

        With `until_eof=False` sources wrap around, and the input never ends. With `bad_tokens="null"` a
        malformed token of a TEXTFILE, or cell of a TABLEFILE, is NULL instead of a DataError.
        """
        text = _plan_bytes(rql)
        if bad_tokens not in ("error", "null"):
            raise ValueError(f"bad_tokens must be 'error' or 'null', not {bad_tokens!r}")
        self._engine.compile(text, bool(until_eof), _core.BadTokens[bad_tokens], self._functions, _notify)
        _core.log(logging.DEBUG, f"compiled a plan that stores in {self.storage_dir}")

    def push(self, stream: str, data: object) -> None:
        """Copy records to a PUSH source, for the next `run` or `step`. If any does not fit, none is taken.

        `data` is a scalar, a list, a dict of columns, a NumPy array, a DLPack tensor, or a table such as a
        pandas or Polars frame or a DuckDB relation. Named columns are matched by name, in any case.

            engine.compile("DECLARE x DOUBLE STREAM live, 1/360 PUSH \\n SELECT x*2 STREAM out FROM live")
            engine.push("live", [0.5, None, 2.0])
            engine.run()
        """
        inputs.push(self._engine, stream, data)

    def end(self, stream: str) -> None:
        """Say that a PUSH source gets no more data. Like a file, it ends the run with its last record."""
        self._engine.end(stream)

    def pending(self, stream: str) -> int:
        """The number of records that were pushed to this source, and that the plan has not read yet."""
        return self._engine.pending(stream)

    def step(self) -> int | None:
        """Run one slot and return its index, or None if the input has ended or more must be pushed."""
        return self._engine.step()

    def run(self, slots: int | None = None) -> int:
        """Run as far as the input allows, or for at most `slots` slots, and return how many ran.

        After Ctrl-C the engine stands between two slots, and can go on.
        """
        return self._engine.run(LARGEST if slots is None else int64(slots))

    def close(self) -> None:
        """Drop the plan and unlock its directory. The engine can compile again."""
        self._engine.close()

    @property
    def has_plan(self) -> bool:
        """Whether a plan is compiled and not closed."""
        return self._engine.status().has_plan

    @property
    def failed(self) -> bool:
        """Whether a slot raised an error. Each later step raises it again, until the next compile."""
        return self._engine.status().failed

    @property
    def end_of_input(self) -> bool:
        """Whether a source is exhausted, which ends the run."""
        return self._engine.status().end_of_input

    @property
    def slots_done(self) -> int:
        """The number of slots since the plan was compiled."""
        return self._engine.status().slots_done

    @property
    def time(self) -> Fraction:
        """The logical time of the last slot, in seconds."""
        return Fraction(*self._engine.status().time)

    @property
    def storage_dir(self) -> str:
        """The plan's directory; without a plan, the default one."""
        return self._engine.storage_dir()

    def streams(self) -> list[str]:
        """The names of all streams, in the order in which they run."""
        return self._engine.streams()

    def schema(self, stream: str) -> _core.Descriptor:
        """The stream's fields."""
        return self._engine.stream_status(stream).descriptor

    def is_declared(self, stream: str) -> bool:
        """Whether the stream is a source."""
        return self._engine.stream_status(stream).declared

    def record_count(self, stream: str) -> int:
        """The number of records that the stream has produced, expired ones included."""
        return self._engine.stream_status(stream).record_count

    def retained_from(self, stream: str) -> int:
        """The index of the oldest record that can still be read."""
        return self._engine.stream_status(stream).retained_from

    def record(self, stream: str, index: int) -> _core.Record:
        """A copy of one record. A negative index counts from the end."""
        return self._engine.records(stream, int64(index), 1)[0]

    def rows(
        self, stream: str, *, first: int | None = None, count: int | None = None
    ) -> Iterator[_core.Record]:
        """At most `count` records from `first` on, of those present when the iteration starts.

        By default all retained records. A negative `first` counts from the end.
        """
        status = self._engine.stream_status(stream)
        start = status.retained_from if first is None else int64(first)
        if start < -status.record_count:
            raise IndexError(f"record {start} is out of range: there are {status.record_count}")
        if start < 0:
            start += status.record_count
        end = status.record_count if count is None else min(status.record_count, start + int64(count))
        while start < end:
            records = self._engine.records(stream, start, min(end - start, _BATCH), status.plan)
            start += len(records)
            yield from records

    def to_numpy(
        self,
        stream: str,
        *,
        fields: Iterable[str] | None = None,
        dtype: npt.DTypeLike = "float64",
        first: int | None = None,
        count: int | None = None,
    ) -> npt.NDArray[Any]:
        """A new (records, values) array; by default of all fields and all retained records.

        `dtype` is float32, float64, int32 or int64. Floats show NULL as NaN. Integers are truncated toward
        zero, and a NULL or a value that they cannot hold is a ValueError.
        """
        return self._engine.dense(
            stream,
            None if fields is None else field_names(fields),
            dense_type(dtype),
            None if first is None else int64(first),
            None if count is None else int64(count),
        )

    def to_arrow(
        self,
        stream: str,
        *,
        fields: Iterable[str] | None = None,
        first: int | None = None,
        count: int | None = None,
        rational: Rational = "exact",
    ) -> pyarrow.Table:
        """A new table with exact values, NULLs and strings; by default of all fields and retained records.

        `fields` may also name record_index and record_time. A RATIONAL is a struct of its numerator and
        denominator, or with `rational="double"` their quotient.
        """
        return arrow_table(_core.Results.of_engine(self._engine), stream, fields, first, count, rational)

    def explain(self, rql: str | None = None) -> Explanation:
        """The plan's streams, intervals, delays and kernels: a table when printed, a diagram in a notebook.

        Given `rql`, it checks and explains that plan instead, and touches neither the engine nor any file.
        """
        if rql is None:
            return Explanation.of(*_core.outline_engine(self._engine))
        return Explanation.of(*_core.outline_text(_plan_bytes(rql), self._functions))

    def window(
        self,
        stream: str,
        *,
        fields: Iterable[str],
        size: int,
        stride: int = 1,
        dtype: npt.DTypeLike = "float32",
    ) -> Window:
        """A copy of the retained records as windows of `size` records, one every `stride` records."""
        names = field_names(fields)
        array = self._engine.windows(stream, names, dense_type(dtype), int64(size), int64(stride))
        return Window(array, stream, names, stride)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    _repr_html_ = engine_html

    def __repr__(self) -> str:
        status = self._engine.status()
        return f"<Engine slots_done={status.slots_done}>" if status.has_plan else "<Engine (no plan)>"


def _plan_bytes(rql: str) -> bytes:
    if not isinstance(rql, str):
        raise TypeError(f"rql must be the text of a plan, not {type(rql).__name__}")
    return rql.encode(errors="surrogateescape")


def _notify(notice: _core.Notice, message: str) -> None:
    if notice is _core.Notice.deprecation:
        warnings.warn(message, DeprecationWarning, stacklevel=3)
    else:
        _core.log(logging.WARNING, message)
