"""From the start of a process to its first result, with the compilers' caches empty and full."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from benchmarks.race import check_agreement
from benchmarks.report import Line, comparison

TARGETS = {"empty": 5, "full": 1}


def _first_result(program: str, name: str, cache: Path) -> tuple[float, float]:
    """The seconds until a new process prints its result, and that result."""
    # With NUMBA_CACHE_DIR set, Numba reads nothing from the __pycache__ folders beside the sources.
    folders = {key: str(cache / key) for key in ("RABBET_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    command = [sys.executable, "-m", *f"benchmarks.first_result.{program.format(name)}".split()]
    environment = {**os.environ, **folders, "RABBET_CACHE": "1"}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        printed = process.stdout.readline()
        seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return seconds, float(printed)


def _files(cache: Path) -> dict[Path, int]:
    """Each file with its inode. Both caches write by renaming a new file, which changes the inode."""
    return {path: path.stat().st_ino for path in cache.rglob("*") if path.is_file()}


def _empty_then_full(program: str, name: str) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder)
        empty = _first_result(program, name, cache)
        filled = _files(cache)
        if not filled:
            raise RuntimeError(f"{name} wrote nothing to its private cache, so it may have read another")
        full = min(_first_result(program, name, cache) for _ in range(2))
        if _files(cache) != filled:
            raise RuntimeError(f"{name} wrote to its cache again, so the cache was not full")
    return {"empty": empty, "full": full}


def run(scale: float) -> Iterator[Line]:
    """There is nothing to scale. Empty caches are timed once, since numbduck takes long to fill its own."""
    return _compare("with_{}", "first result")


def first_query(scale: float) -> Iterator[Line]:
    return _compare("query {}", "first jitted query through the C API")


def _compare(program: str, goal: str) -> Iterator[Line]:
    """`program` is a module of first_result and its arguments, with a gap for the contender's name."""
    names = ["rabbet", "numbduck"] if find_spec("numbduck") else ["rabbet"]
    results = {name: _empty_then_full(program, name) for name in names}
    for state, target in TARGETS.items():
        check_agreement({name: results[name][state][1] for name in names})
        times = {name: results[name][state][0] for name in names}
        yield from comparison(f"process start to {goal}, caches {state}", times, "s", {"numbduck": target})
