"""Uses functions, queries and streams over and over, failures included, and fails if the process grows."""

import argparse
import contextlib
import ctypes
import gc
import math
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
from numba import njit

import rabbet as rb
import rabbet.stream as rdb
from benchmarks.resident import FLAT, MIB, resident

ROWS = 5000
SAMPLES = 10
LIVE_PLAN = """
    DECLARE x DOUBLE STREAM live, 1/360 PUSH
    SELECT wave(x) AS y, middle(x : 9) STREAM recent FROM live RETENTION 4096 VOLATILE
    SELECT MAX(x : 30) STREAM stored FROM live RETENTION 20000 2
"""
FILE_PLAN = """
    DECLARE x INTEGER STREAM a, 1 TABLEFILE 'a.csv'
    DECLARE y INTEGER STREAM b, 2 TEXTFILE 'b.txt'
    SELECT x*y STREAM out FROM a+b
"""


@rb.udf
def wave(x: float) -> float:
    return math.sin(x) * math.exp(-x / ROWS)


@rb.udf
def words(text: str, most: int) -> list[str]:
    found = text.upper().split()
    if len(found) > most:
        raise ValueError(f"{text} is too long")
    return found


@rb.aggregate
def middle(x: list[float]) -> float | None:
    return np.median(x) if len(x) else None


@rb.aggregate
class Longest:
    text: str = ""

    def update(self, text: str) -> None:
        self.text = text if len(text) > len(self.text) else self.text

    def combine(self, other) -> None:
        self.update(other.text)

    def finalize(self) -> str:
        return self.text


@rb.table_function
def lines(start: str) -> Iterator[str]:
    number = 0
    while True:
        number += 1
        yield f"{start} größer als zwölf {number}"


@njit(nogil=True)
def copy_and_find(db, key):
    out = db.appender("copies")
    for (ids,) in db.prepare("SELECT i FROM range($1) AS t(i)", (int,)).chunks(ROWS):
        out.columns(ids)
    out.close()
    return db.index("SELECT i, i || ' is a long text' FROM copies", int, str)[key]


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise SystemExit(f"got {found!r} in place of {wanted!r}")


@contextlib.contextmanager
def failing(kind: type[Exception]) -> Iterator[None]:
    with contextlib.suppress(kind):
        yield
        raise SystemExit(f"no {kind.__name__}")


def use_functions(con: duckdb.DuckDBPyConnection) -> None:
    rb.register(con, wave, words, middle, Longest, lines)
    texts = f"(SELECT row_number() OVER () AS i, lines AS s FROM (FROM lines('x') LIMIT {ROWS}))"
    expect(con.sql(f"SELECT sum(len(words(s, 5))) FROM {texts}").fetchall(), [(5 * ROWS,)])
    expect(len(con.sql(f"SELECT longest(s), middle(wave(i)) FROM {texts} GROUP BY i LIMIT 5").fetchall()), 5)
    con.cursor().execute(f"SELECT longest(s) OVER (ORDER BY i ROWS 5 PRECEDING) FROM {texts}").fetchone()
    with failing(duckdb.Error):
        con.sql(f"SELECT longest(words(s, {ROWS} - i)[1]) FROM {texts} GROUP BY i % 99").fetchall()
    expect((middle(wave(np.zeros(ROWS))), words(["a b"] * 99, 2)[98]), (0, ["A", "B"]))
    with failing(ValueError):
        words("a b c", 2)


def use_queries(db: rb.Connection) -> None:
    db.execute("CREATE OR REPLACE TABLE copies (i BIGINT)")
    expect(copy_and_find(db, 7), "7 is a long text")
    with failing(rb.SqlError):
        copy_and_find(db, 7)  # its keys are no longer unique
    expect(next(db.prepare("FROM lines('y')", str).rows()), "y größer als zwölf 1")


def use_live_plan(engine: rdb.Engine, con: duckdb.DuckDBPyConnection) -> None:
    engine.push("live", np.arange(float(ROWS)))
    with failing(rdb.PushError):
        engine.push("live", ["text"])
    expect(engine.run(), ROWS)
    expect(engine.record("stored", -1)[0], ROWS - 1)
    expect(len(engine.window("recent", fields=["y"], size=96, stride=100)), 41)
    expect(con.sql("SELECT count(y) FROM live('recent')").fetchall(), [(4096,)])


def use_new_objects() -> None:
    with rb.connect() as db, rdb.Engine() as engine:
        rb.register(db, wave)
        expect(db.prepare("SELECT wave($1)", float).one(0.0), 0)
        with failing(rdb.CompileError):
            engine.compile(FILE_PLAN.replace("a+b", "a+c"))
        engine.compile(FILE_PLAN)
        engine.run()
        engine.close()
        expect(rdb.Storage("out", "out", engine.storage_dir).to_arrow()[0][0].as_py(), 10)


def repeat(work: Callable[[], None], seconds: float, cores: float) -> int:
    """Returns how often. It rests in between, so that it uses no more than so many cores."""
    start, used, count = time.monotonic(), time.process_time(), 0
    while time.monotonic() - start < seconds:
        work()
        count += 1
        time.sleep(max(0, (time.process_time() - used) / cores - (time.monotonic() - start)))
    return count


def holdings() -> tuple[int, int, int]:
    """Resident bytes, open files and threads."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return resident(), len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))


def soak(minutes: float, cores: float) -> None:
    Path("a.csv").write_text("x\n1\n2\n3\n4\n")
    Path("b.txt").write_text("10 20")
    con, engine = duckdb.connect(), rdb.Engine()
    db = rb.connect(con.cursor())
    rb.register(engine, wave, middle)
    engine.compile(LIVE_PLAN)
    rb.register(con, engine, name="live")

    def work() -> None:
        use_functions(con)
        use_queries(db)
        use_live_plan(engine, con)
        use_new_objects()

    work()
    samples, rounds = [], 0
    print("minutes  rounds    MiB  files  threads")
    for number in range(1, SAMPLES + 1):
        rounds += repeat(work, 60 * minutes / SAMPLES, cores)
        samples.append(holdings())
        size, files, threads = samples[-1]
        print(
            f"{minutes * number / SAMPLES:7.1f} {rounds:7} {size / MIB:6.1f} {files:6} {threads:8}",
            flush=True,
        )
    # Pools fill at first. A leak then raises even the least of the later samples.
    early, late = np.max(samples[1:3], axis=0), np.min(samples[-3:], axis=0)
    if any(late - early > (FLAT, 0, 0)):
        raise SystemExit("the process has grown")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--cores", type=float, default=math.inf, help="the most to use on average")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        soak(options.minutes, options.cores)
