"""Opening, closing and freeing. Each runs in a process of its own."""

import rabbet as rb


def test_files(script, tmp_path):
    printed = script(
        """
        import numba, os, threading
        path = os.environ["FILE"]
        @numba.njit(nogil=True)
        def count(path):
            return rb.connect(path).prepare("SELECT count(*) FROM t", int).one()
        def closed(function):
            try:
                function()
            except rb.SqlError as error:
                return str(error) == "the connection is closed"

        con = duckdb.connect(path)
        con.execute("CREATE TABLE t AS SELECT 1 AS a")
        print(count(path))  # the instance that Python has open

        db = rb.connect(con)
        cursor, q, out = db.cursor(), db.prepare("FROM range(1000000)", int), db.appender("t")
        rows = q.chunks()
        out.row(2)
        con.close()  # ends all that the handles hold, and writes the row
        print(os.path.exists(path + ".wal"), count(path))
        uses = [q.one, rows.__next__, out.flush, db.cursor, cursor.cursor, lambda: rb.connect(con)]
        print(all(map(closed, uses)))

        con = duckdb.connect(path)
        db = rb.connect(con)
        threading.Timer(0.02, con.close).start()
        while not closed(lambda: db.execute("SELECT sum(hash(i)) FROM range(3000000) AS t(i)")):
            pass
        try:
            count(path + "/no/such.db")
        except rb.SqlError as error:
            print(str(error)[:8])

        left_open = rb.connect(path).appender("t")
        left_open.row(3)
        def work_for_ever(db):
            while True:
                db.execute("SELECT 1")
        threading.Thread(target=work_for_ever, args=(rb.connect(),), daemon=True).start()
        threading.Thread(target=lambda kept: threading.Event().wait(), args=(left_open,), daemon=True).start()
        """,
        FILE=str(tmp_path / "a.duckdb"),
    )
    assert printed.splitlines() == ["1", "False 2", "True", "IO Error"]
    with rb.connect(tmp_path / "a.duckdb", read_only=True) as db:
        assert list(db.prepare("FROM t", int).rows()) == [1, 2, 3]


def test_exceptions_leak_nothing(script):
    printed = script(
        """
        import contextlib, gc, numba, sys
        from numba.core.runtime import rtsys
        @numba.njit
        def inspect(values, fails):
            if fails:
                raise ValueError("no")
            return values[0]
        @numba.njit
        def work(db, step):
            q = db.prepare("SELECT i, 'a rather long text ' || i FROM range($1) AS t(i)", (int, str))
            index = db.index("SELECT 'é', 1", str, int)
            for numbers, texts in q.chunks(5000):
                inspect(numbers, step == 0)
                index["é" if step != 1 else texts[0]]
                q.one(1 + (step == 2))
                db.execute("SELECT $1, $2" if step != 3 else "nonsense", numbers[::2], texts[0])
            return len(index)
        @numba.njit
        def catch(db, step):
            try:
                return work(db, step)
            except Exception:
                return 0
        con = duckdb.connect()
        references = sys.getrefcount(con)
        for step in range(5):
            print(catch(rb.connect(con), step))
            try:
                work(rb.connect(con), step)
            except (ValueError, KeyError, rb.SqlError) as error:
                print(type(error).__name__)
        statistics = rtsys.get_allocation_stats()
        print(statistics.alloc - statistics.free, sys.getrefcount(con) - references)

        miss, index = numba.njit(lambda index: index[0]), rb.connect().index("SELECT 1, 1", int, int)
        blocks = []
        for count in range(10_001):
            with contextlib.suppress(KeyError):
                miss(index)
            if count % 10_000 == 0:
                gc.collect()
                blocks.append(sys.getallocatedblocks())
        print(blocks[1] - blocks[0] < 5000)  # Python caches 4,096 names of attributes
        """,
        NUMBA_NRT_STATS="1",
    )
    assert printed.split("\n") == [
        "0",
        "ValueError",
        "0",
        "KeyError",
        "0",
        "SqlError",
        "0",
        "SqlError",
        "1",
        "0 0",
        "True",
    ]


CACHED = """
from typing import NamedTuple
import numba, rabbet as rb
class Row(NamedTuple):
    a: int
    b: str | None
TYPES = (int, float | None)
@numba.njit(cache=True, nogil=True)
def start():
    db = rb.connect()
    return db.prepare("SELECT 1, 'é'", Row), db.prepare("SELECT 1, NULL", TYPES).one()
@numba.njit(cache=True)
def finish(q):
    return q.one()
"""


def test_cached_functions(script, tmp_path):
    (tmp_path / "cached.py").write_text(CACHED)
    source = """
        from cached import start, finish
        q, pair = start()
        print(finish(q), pair, len(start.stats.cache_hits), len(finish.stats.cache_hits))
    """
    runs = [script(source, NUMBA_CACHE_DIR=str(tmp_path / "cache")) for _ in range(2)]
    assert runs == [f"Row(a=1, b='é') (1, None) {hits} {hits}" for hits in (0, 1)]
