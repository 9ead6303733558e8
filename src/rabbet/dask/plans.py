"""A stream plan over each of many recordings."""

import os
import re
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from rabbet.dask.job import Job, Paths, blaming, listed, registering, to_frame
from rabbet.functions.compiled import Compiled
from rabbet.hosts import register
from rabbet.stream import Engine
from rabbet.stream.descriptors import data_fields
from rabbet.stream.explanation import Explanation
from rabbet.stream.whole import WholeStreams, column_names

_PLACEHOLDER = "{recording}"
_ENDS_TEXT = re.compile(r"['\r\n]|\*/")  # a string or a comment of RQL
_PLACE = ["record_index", "record_time"]


def run(
    rql: str,
    recordings: Paths,
    *functions: Compiled,
    stream: str,
    slots: int | None = None,
    bad_tokens: Literal["error", "null"] = "error",
    override: bool = False,
) -> dd.DataFrame:
    """Run a plan on each recording by itself. Each gives one partition of a new dataframe.

    Its columns are `recording`, `record_index`, `record_time`, and the fields of `stream`.

    rql: a plan in whose paths `{recording}` stands for a recording, as in `TEXTFILE '{recording}'`.
    recordings: files or folders, as a list or a glob pattern.
    functions: what the plan calls. Each worker compiles them once.
    slots: the most slots to run for one recording.
    bad_tokens: as for `Engine.compile`.
    override: as for `rb.register`.
    """
    paths = listed(recordings)
    job = _Plan(rql, functions, override, stream, bad_tokens, pd.CategoricalDtype(list(dict.fromkeys(paths))))
    _check(job.engine().explain(rql), slots)
    with tempfile.TemporaryDirectory() as store:  # the results of an earlier run stay until this one starts
        meta = job(paths[0], 0, store)
    return dd.from_map(job, paths, args=[slots], meta=meta, label="plan")  # type: ignore[no-any-return, no-untyped-call]


def _check(plan: Explanation, slots: int | None) -> None:
    sources = [stream for stream in plan.streams if stream.is_source]
    if not any(_PLACEHOLDER in source.path for source in sources):
        raise ValueError(f"the plan must say where it reads a recording, as in TEXTFILE '{_PLACEHOLDER}'")
    if any(source.disposable for source in sources):
        raise ValueError("no source can be DISPOSABLE here, since Dask may run a recording more than once")
    if not all(source.path for source in sources):
        raise ValueError("nothing would feed a PUSH source here")
    if slots is None and all(source.repeats for source in sources):
        raise ValueError("every source of this plan repeats, so it needs slots=")
    if plan.directory and _PLACEHOLDER not in plan.directory:
        raise ValueError(f"each recording needs a store of its own, as in STORAGE '{_PLACEHOLDER}.out'")


@dataclass(frozen=True)
class _Plan(Job):
    stream: str = field(compare=False)
    bad_tokens: Literal["error", "null"] = field(compare=False)
    recordings: pd.CategoricalDtype = field(compare=False)

    def __call__(self, recording: str, slots: int | None, store: str | None = None) -> Any:
        """`store` takes the place of the plan's STORAGE."""
        table = self._table(recording, slots, store)
        frame = to_frame(table, table.schema)
        frame.insert(0, "recording", pd.Categorical([recording], dtype=self.recordings).repeat(len(frame)))
        return frame

    def engine(self) -> Engine:
        engine = Engine()
        with registering:
            register(engine, *self.functions, override=self.override)
        return engine

    def _table(self, recording: str, slots: int | None, store: str | None) -> pa.Table:
        with blaming(recording), tempfile.TemporaryDirectory() as links, self.engine() as engine:
            plan = engine.explain(self.text)
            stream = {each.name: each for each in plan.streams}[self.stream]
            if taken := {"recording", *_PLACE}.intersection(column_names(stream)):
                raise ValueError(f"the result has its own column '{taken.pop()}'; rename the field with AS")
            paths = [plan.directory, *(each.path for each in plan.streams)]
            filled = {path: _filled(path, recording, links) for path in paths if _PLACEHOLDER in path}
            if store and plan.directory:
                filled[plan.directory] = store
            pattern = f"(?<=')({'|'.join(map(re.escape, filled))})(?=')"
            text = re.sub(pattern, lambda path: filled[path[0]], self.text)
            whole = WholeStreams([stream])
            engine.compile(whole.added_to(text), bad_tokens=self.bad_tokens)
            try:
                engine.run(slots)
                holder = whole.holder_of(stream)
                fields = [each.name for each in data_fields(engine.schema(holder))]
                table = engine.to_arrow(holder, fields=[*_PLACE, *fields], rational="double")
            finally:
                whole.remove_copies(engine.storage_dir)
        return table.rename_columns([*_PLACE, *column_names(stream)])


def _filled(path: str, recording: str, links: str) -> str:
    """RQL's strings have no escapes, so a path that one cannot hold is reached through a link."""
    path = path.replace(_PLACEHOLDER, recording)
    if not _ENDS_TEXT.search(path):
        return path
    link = Path(tempfile.mkdtemp(dir=links), _ENDS_TEXT.sub("_", os.path.basename(path)))
    link.symlink_to(path)
    return str(link)
