"""One plan, raced from its input files to its stored result."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import rabbet.stream as rdb
from benchmarks.race import Contender, check_agreement, race
from benchmarks.report import Line, comparison


@dataclass(frozen=True)
class Work:
    title: str
    # The stream `out` is the result, and "{kept}" stands for its storage clause. Sources wrap.
    rql: str
    slots: int
    peer_slots: int
    targets: Mapping[str, float]
    # Each reads the input files and returns the records of `out`, or more.
    rivals: Mapping[str, Callable[[], np.ndarray]] = field(default_factory=dict)


def peer() -> ModuleType:
    import retractordb

    return retractordb


def workspace() -> contextlib.ExitStack:
    """An empty working directory, until the end of the `with` block."""
    stack = contextlib.ExitStack()
    stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
    return stack


def records_of(engine: Any) -> list[list[Any]]:
    return [list(record) for record in engine.rows("out")]


def contest(work: Work) -> Iterator[Line]:
    for place in ("disk", "VOLATILE"):
        yield from _contest(work, place)


def _contest(work: Work, place: str) -> Iterator[Line]:
    def run(engine: Any, slots: int) -> Any:
        kept = "PERSISTENT" if place == "disk" else f"RETENTION {slots} VOLATILE"
        hidden = "" if place == "disk" else "SUBSTRAT 'memory'\n"
        engine.compile(hidden + work.rql.replace("{kept}", kept), until_eof=False)
        engine.run(slots)
        return engine

    def run_and_close(engine: Any, slots: int) -> None:
        run(engine, slots).close()

    def run_rival(compute: Callable[[], np.ndarray]) -> None:
        result = compute()
        if place == "disk":
            Path("result").unlink(missing_ok=True)
            result.tofile("result")

    ours, theirs = rdb.Engine(), peer().Engine()
    if records_of(run(ours, work.peer_slots)) != records_of(run(theirs, work.peer_slots)):
        raise AssertionError(f"{work.title}: rabbet and RetractorDB give different records")
    for name, compute in work.rivals.items():
        result = run(ours, work.slots).to_numpy("out")
        rival = compute()[: len(result)].reshape(result.shape)
        check_agreement({"rabbet": np.ma.masked_invalid(result), name: np.ma.masked_invalid(rival)})

    contenders = {
        "rabbet": Contender(partial(run_and_close, ours, work.slots), work.slots, checked=False),
        "RetractorDB": Contender(
            partial(run_and_close, theirs, work.peer_slots), work.peer_slots, checked=False
        ),
    }
    for name, compute in work.rivals.items():
        contenders[name] = Contender(partial(run_rival, compute), work.slots, checked=False)
    title = f"{work.title}, {place}, {work.slots:,} slots"
    yield from comparison(title, race(contenders), "ns/slot", work.targets)
