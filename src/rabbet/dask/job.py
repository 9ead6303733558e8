"""What queries and plans share: a task that Dask can ship, its inputs, and its results as pandas frames."""

import contextlib
import glob
import os
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from rabbet.functions.compiled import Compiled

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]

# A worker's threads take turns, so that only the first compiles.
registering = threading.Lock()


@dataclass(frozen=True)
class Job:
    """Called once for each partition. Its copies in other processes are equal to it."""

    text: str = field(compare=False)
    functions: Sequence[Compiled] = field(compare=False)
    override: bool = field(compare=False)
    token: str = field(default_factory=lambda: uuid.uuid4().hex, kw_only=True)

    def __dask_tokenize__(self) -> str:
        """A new one for each call of `query` or `run`, since files and globals may have changed."""
        return self.token


@contextlib.contextmanager
def blaming(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"while working on {path!r}")
        raise


def to_frame(table: pa.Table, schema: pa.Schema) -> Any:
    """With Arrow's types, which hold NULL, and so are the same for every partition."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        wanted = schema.field(name).type if name in schema.names else None
        if column.type == wanted:
            columns[name] = column
        elif wanted is not None and column.null_count == len(column):  # its type is only a guess
            columns[name] = pa.nulls(len(column), wanted)
    if not len(columns) == table.num_columns == len(schema):
        raise ValueError(
            f"one partition's result has the columns ({_columns(table.schema)}), and the first one's has "
            f"({_columns(schema)}). Name the columns in the SELECT list, with a CAST where they differ"
        )
    return pa.table(columns).select(schema.names).to_pandas(types_mapper=pd.ArrowDtype)


def _columns(schema: pa.Schema) -> str:
    return ", ".join(f"{each.name} {each.type}" for each in schema)


def listed(paths: Paths) -> list[str]:
    """One path may be a glob pattern. They become absolute, since a worker may stand in another folder."""
    if not isinstance(paths, str | os.PathLike):
        found = list(map(os.fsdecode, paths))
        if not found:
            raise ValueError("the list of files is empty")
    elif os.path.exists(paths):
        found = [os.fsdecode(paths)]
    elif not (found := sorted(glob.glob(os.fsdecode(paths), recursive=True))):
        raise FileNotFoundError(f"no file matches {os.fsdecode(paths)!r}")
    return list(map(os.path.abspath, found))
