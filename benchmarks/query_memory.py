"""Resident memory of the safe API, over many queries and over one long result."""

import contextlib
from collections.abc import Iterator

from numba import njit

import rabbet as rb
from benchmarks.race import check_agreement, scaled
from benchmarks.report import Line, verdict
from benchmarks.resident import FLAT, MIB, in_new_process, resident
from benchmarks.safe_api import ROWS, SCAN, database

QUERIES = 200_000


@njit(nogil=True)
def query(db, q, number):
    """Every tenth fails: in turn for bad SQL, and for a NULL that it does not expect."""
    if number % 20 == 0:
        return len(db.prepare("SELECT missing", str).one())
    return len(q.one(None if number % 10 == 0 else f"customer number {number}"))


def run(scale: float) -> Iterator[Line]:
    queries, rows = scaled(QUERIES, scale), scaled(ROWS, scale)
    for work, measure, count in [
        (f"{queries:,} queries from `@njit`, a tenth of them failing", _over_queries, queries),
        (f"reading {rows:,} rows with `chunks`", _over_chunks, rows),
    ]:
        growth = in_new_process(measure, count)
        target = f"flat (within {FLAT // MIB} MiB)"
        yield Line(work, "RSS growth", f"{growth / MIB:+.1f} MiB", target=target, met=verdict(growth <= FLAT))


def _over_queries(count: int) -> int:
    db = rb.connect(database(0))
    q = db.prepare("SELECT $1::VARCHAR", str)

    def successes(count: int) -> int:
        done = 0
        for number in range(count):
            with contextlib.suppress(rb.SqlError):
                done += query(db, q, number) > 0
        return done

    successes(1000)
    before = resident()
    check_agreement({"arithmetic": count - len(range(0, count, 10)), "rabbet": successes(count)})
    return resident() - before


def _over_chunks(rows: int) -> int:
    q = rb.connect(database(rows)).prepare(SCAN, (float, float))
    before = resident()
    return max(resident() for _ in q.chunks()) - before
