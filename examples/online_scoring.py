"""Score a stream of payments: one lookup of the customer and one score for each, inside compiled code.

It compares three ways to look up: a live query for each event, one query for each batch, and an index.
An event's latency runs from the start of its lookup to its score; in a batch, from the start of the batch.

    python examples/online_scoring.py
"""

import ctypes
import math
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import njit

import rabbet as rb

BATCH = 1000


class Customer(NamedTuple):
    usual_amount: float
    spread: float
    disputes: int


@rb.udf
def risk(amount: float, customer: Customer) -> float:
    surprise = (amount - customer.usual_amount) / customer.spread
    return 1 / (1 + math.exp(3 - surprise - 0.5 * customer.disputes))


clock_gettime = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_void_p)(
    ("clock_gettime", ctypes.CDLL(None))
)


@njit(nogil=True)
def now(room):
    """Nanoseconds. `room` holds two integers."""
    clock_gettime(time.CLOCK_MONOTONIC, room.ctypes.data)
    return room[0] * 1_000_000_000 + room[1]


@njit(nogil=True)
def score_live(db, ids, amounts, scores, latencies):
    """Always current, and bound by DuckDB, which plans each query anew."""
    q = db.prepare("SELECT usual_amount, spread, disputes FROM customers WHERE id = $1", Customer)
    room = np.empty(2, np.int64)
    for event in range(len(ids)):
        start = now(room)
        scores[event] = risk(amounts[event], q.one(ids[event]))
        latencies[event] = now(room) - start


@njit(nogil=True)
def score_batches(db, ids, amounts, scores, latencies):
    """As current, for events that can wait for each other."""
    q = db.prepare(
        "SELECT event, {usual_amount: usual_amount, spread: spread, disputes: disputes} "
        "FROM (SELECT unnest($1) AS id, unnest(range($2, $2 + len($1))) AS event) JOIN customers USING (id)",
        (int, Customer),
    )
    room = np.empty(2, np.int64)
    for first in range(0, len(ids), BATCH):
        start = now(room)
        for event, customer in q.rows(ids[first : first + BATCH], first):
            scores[event] = risk(amounts[event], customer)
            latencies[event] = now(room) - start


@njit(nogil=True)
def score_indexed(index, ids, amounts, scores, latencies):
    """From a snapshot, which all threads share."""
    room = np.empty(2, np.int64)
    for event in range(len(ids)):
        start = now(room)
        scores[event] = risk(amounts[event], index[ids[event]])
        latencies[event] = now(room) - start


def measure(score, sources, ids, amounts):
    """Splits the events among one thread for each source. Returns scores, latencies and events a second."""
    scores, latencies = np.full(len(ids), np.nan), np.zeros(len(ids), np.int64)
    columns = ids, amounts, scores, latencies
    score(sources[0], *(column[:1] for column in columns))  # compiles it
    with ThreadPoolExecutor(len(sources)) as pool:
        start = time.perf_counter()
        list(pool.map(score, sources, *(np.array_split(column, len(sources)) for column in columns)))
        return scores, latencies, len(ids) / (time.perf_counter() - start)


def main(customers=100_000, events=2_000_000):
    db = rb.connect()
    db.execute("SET threads = 1")  # the events are spread over threads, and each query is small
    db.execute(
        "CREATE TABLE customers (id BIGINT PRIMARY KEY, usual_amount DOUBLE, spread DOUBLE, disputes INT)"
    )
    random = np.random.default_rng(0)
    known = np.sort(random.choice(10**9, customers, replace=False))
    with db.appender("customers") as out:
        usual = random.lognormal(4, 1, customers)
        out.columns(known, usual, 1 + usual / 2, random.poisson(0.2, customers))
    ids, amounts = random.choice(known, events), random.lognormal(4, 1, events)

    start = time.perf_counter()
    index = db.index("FROM customers", key=int, returns=Customer)
    print(
        f"An index of {len(index):,} customers took {1000 * (time.perf_counter() - start):.1f} ms to build.\n"
    )

    expected = measure(score_indexed, [index], ids, amounts)[0]
    cores = len(os.sched_getaffinity(0))
    print(f"{'lookup':<8}{'threads':>8}{'events/s':>13}{'p50 µs':>10}{'p99 µs':>10}{'p99.9 µs':>10}")
    for name, score, source, count in [
        ("live", score_live, db.cursor, events // 400),
        ("batches", score_batches, db.cursor, events // 10),
        ("index", score_indexed, lambda: index, events),
    ]:
        for threads in (each for each in (1, 2, 4, 8) if each <= cores):
            sources = [source() for _ in range(threads)]
            scores, latencies, rate = measure(score, sources, ids[:count], amounts[:count])
            if not np.array_equal(scores, expected[:count]):
                raise SystemExit(f"Mismatch: {name} on {threads} threads gives other scores than the index")
            percentiles = "".join(
                f"{each / 1000:>10.2f}" for each in np.percentile(latencies, [50, 99, 99.9])
            )
            print(f"{name:<8}{threads:>8}{rate:>13,.0f}{percentiles}")


if __name__ == "__main__":
    main()
