"""After a failed write or kill -9, a store opens and holds correct records."""

import errno
import random
import subprocess
import sys
import time

import numpy as np
import pytest

import rabbet.stream as rdb

PLAN = "DECLARE a INTEGER, b DOUBLE STREAM src, 1 TEXTFILE 'x.txt'\nSELECT * STREAM out FROM src "


@pytest.fixture
def values():
    """The source's records, with runs of NULLs of many lengths."""
    generator = np.random.default_rng(4)
    missing = np.repeat(generator.random((300, 2)) < 0.4, generator.geometric(0.1, 300), axis=0)
    table = np.where(missing, np.nan, generator.integers(1, 99, missing.shape))
    np.savetxt("x.txt", table, "%.0f")
    return table


def check_store(store, values):
    """Compares the newest records, and returns the number of all."""
    with rdb.Storage("out", "out", store) as storage:
        indices = np.arange(max(storage.retained_from, len(storage) - 2000), len(storage))
        found = np.array([list(storage[index]) for index in indices], float).reshape(-1, 2)
        np.testing.assert_array_equal(found, values[indices % len(values)])
        return len(storage)


@pytest.mark.parametrize(
    ("retention", "slots", "limit"),
    [("", 1, 5000), ("", 10**6, 400_001), ("RETENTION 50 3", 70, 3000), ("RETENTION 1000 2", 10, 5000)],
)
def test_a_write_that_fails(store, values, program, retention, slots, limit):
    printed = program(f"""
        import resource
        engine = rdb.Engine("store")
        engine.compile({PLAN + retention!r}, until_eof=False)
        resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
        for attempt in range(2):
            try:
                while True:
                    engine.run({slots})
            except rdb.IOError as error:
                print(error.errno)
        print(engine.failed, engine.record_count("out"), engine.record("out", -1).index + 1)
    """)
    count = check_store(store, values)
    assert count > 0
    assert printed.split() == [str(errno.EFBIG)] * 2 + ["True", str(count), str(count)]


def test_a_marker_that_cannot_be_written_is_removed(store, values, program):
    printed = program(f"""
        import resource
        engine = rdb.Engine("store")
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        try:
            engine.compile({PLAN!r})
        except rdb.IOError as error:
            print(error.errno)
    """)
    assert (printed, list(store.iterdir())) == (str(errno.EFBIG), [])


@pytest.mark.parametrize("retention", ["", "RETENTION 20 3"])
@pytest.mark.parametrize("slots", [1, 30_000])
def test_kill(store, values, retention, slots):
    source = f"""
import rabbet.stream as rdb
engine = rdb.Engine("store")
while True:
    engine.compile({PLAN + retention!r}, until_eof=False)
    print(flush=True)
    for _ in range(30 if {slots} > 1 else 2000):
        engine.run({slots})
"""
    delays = random.Random(slots)
    for _ in range(3):
        with subprocess.Popen([sys.executable, "-c", source], stdout=subprocess.PIPE) as writer:
            assert writer.stdout.readline() == b"\n"
            time.sleep(delays.uniform(0, 0.03))
            writer.kill()
        check_store(store, values)
