"""A stream plan over each of many recordings."""

import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import pyarrow as pa

from rabbet.dask.job import Job, Paths, blaming, listed, registering, to_frame
from rabbet.functions.compiled import Compiled
from rabbet.hosts import register
from rabbet.stream import Engine, FieldType

_PLACEHOLDER = "{recording}"
# A comment, a string or a word of RQL.
_TOKEN = re.compile(r"^[ \t]*#.*|//.*|/\*.*?\*/|(?:'[^'\n]*')+|[\w$]+", re.MULTILINE)


def run(
    rql: str,
    recordings: Paths,
    *functions: Compiled,
    stream: str,
    slots: int | None = None,
    override: bool = False,
) -> dd.DataFrame:
    """Run a plan on each recording by itself. Each gives one partition of a new dataframe.

    Its columns are `recording`, `record_index`, `record_time`, and the fields of `stream`.

    rql: a plan in whose paths `{recording}` stands for a recording, as in `TEXTFILE '{recording}'`.
    recordings: files or folders, as a list or a glob pattern.
    functions: what the plan calls. Each worker compiles them once.
    slots: the most slots to run for one recording.
    override: as for `rb.register`.
    """
    tokens = _TOKEN.findall(rql)
    if not any(map(_names_recording, tokens)):
        raise ValueError(f"the plan must say where it reads a recording, as in TEXTFILE '{_PLACEHOLDER}'")
    if {"DISPOSABLE", "disposable"} & set(tokens):
        raise ValueError("no source can be DISPOSABLE here, since Dask may run a recording more than once")
    paths = listed(recordings)
    job = _Plan(rql, functions, override, stream)
    schema = job.table(paths[0], 0).schema
    meta = to_frame(schema.empty_table(), schema)
    return dd.from_map(job, paths, args=[slots], meta=meta, label="plan")  # type: ignore[no-any-return, no-untyped-call]


@dataclass(frozen=True)
class _Plan(Job):
    stream: str = field(compare=False)

    def __call__(self, recording: str, slots: int | None) -> Any:
        table = self.table(recording, slots)
        return to_frame(table, table.schema)

    def table(self, recording: str, slots: int | None) -> pa.Table:
        with blaming(recording), tempfile.TemporaryDirectory() as links, Engine() as engine:
            with registering:
                register(engine, *self.functions, override=self.override)
            engine.compile(_TOKEN.sub(lambda token: _filled(token[0], recording, links), self.text))
            engine.run(slots)
            names = [
                each.name for each in engine.schema(self.stream) if each.type.value <= FieldType.STRING.value
            ]
            table = engine.to_arrow(
                self.stream, fields=["record_index", "record_time", *names], rational="double"
            )
        return table.add_column(0, "recording", pa.repeat(recording, len(table)))


def _names_recording(token: str) -> bool:
    return token.startswith("'") and _PLACEHOLDER in token


def _filled(token: str, recording: str, links: str) -> str:
    """RQL's strings have no escapes, so a path that one cannot hold is reached through a link."""
    if not _names_recording(token):
        return token
    path = token[1:-1].replace(_PLACEHOLDER, recording)
    if re.search("['\r\n]", recording):
        link = Path(tempfile.mkdtemp(dir=links), re.sub("['\r\n]", "_", os.path.basename(path)))
        link.symlink_to(path)
        path = str(link)
    return f"'{path}'"
