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


def _first_result(name: str, cache: Path) -> tuple[float, float]:
    """The seconds until a new process prints its result, and that result."""
    # With NUMBA_CACHE_DIR set, Numba reads nothing from the __pycache__ folders beside the sources.
    folders = {key: str(cache / key) for key in ("RABBET_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    command = [sys.executable, "-m", f"benchmarks.first_result.with_{name}"]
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


def _empty_then_full(name: str) -> dict[str, tuple[float, float]]:
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder)
        empty = _first_result(name, cache)
        filled = _files(cache)
        if not filled:
            raise RuntimeError(f"{name} wrote nothing to its private cache, so it may have read another")
        full = min(_first_result(name, cache) for _ in range(2))
        if _files(cache) != filled:
            raise RuntimeError(f"{name} wrote to its cache again, so the cache was not full")
    return {"empty": empty, "full": full}


def run(scale: float) -> Iterator[Line]:
    """There is nothing to scale. Empty caches are timed once, since numbduck takes long to fill its own."""
    names = ["rabbet", "numbduck"] if find_spec("numbduck") else ["rabbet"]
    results = {name: _empty_then_full(name) for name in names}
    for state, target in TARGETS.items():
        check_agreement({name: results[name][state][1] for name in names})
        times = {name: results[name][state][0] for name in names}
        yield from comparison(
            f"process start to first result, caches {state}", times, "s", {"numbduck": target}
        )
