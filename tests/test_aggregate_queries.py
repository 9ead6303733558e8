"""Aggregates in every shape of query, and their memory. Each runs in a process of its own."""

import pytest
from aggregate_shapes import ORDERED, UNORDERED
from aggregates import PAIRS

PRELUDE = """
    import os, resource, time
    from aggregates import *
    from process import interrupt_soon, is_flat

    con = duckdb.connect(config={"threads": 3})
    con.execute("SET enable_progress_bar = false")
    rb.register(con, total, middle, highest, kept, joined)
"""


@pytest.mark.parametrize(
    "settings", [["threads = 1"], ["threads = 4", "disabled_optimizers = 'window_self_join'"]], ids=str
)
def test_each_shape_matches_a_built_in(script, settings):
    printed = script(f"import aggregate_shapes; aggregate_shapes.compare({settings})")
    assert printed == f"{len(PAIRS) * len(ORDERED + UNORDERED)} compared"


def test_aggregation_that_spills(script, tmp_path):
    source = f"""{PRELUDE}
    con.execute("SET temp_directory = '{tmp_path / "spill"}'; SET threads = 2; SET memory_limit = '120MB'")
    print(con.execute('''
        SELECT count(*), bool_and(a = 2 * k + 1200000 AND b = a / 2 AND c = s)
        FROM (
            SELECT k, total(range) a, middle(range) b, highest(k::VARCHAR) c, k::VARCHAR s
            FROM (SELECT range, range % 1200000 AS k FROM range(2400000)) GROUP BY k
        )''').fetchall(), os.path.isdir('{tmp_path / "spill"}'))
    """
    assert script(source) == "[(1200000, True)] True"


def test_no_growth_over_queries_that_fail_or_leave_states_behind(script):
    source = f"""{PRELUDE}
    @rb.aggregate
    class failing:
        texts: list[str]

        def update(self, text: str, stage: int):
            self.texts.append(text * 100)
            if stage == 0 and len(self.texts) == 20:
                raise ValueError("update of " + text)

        def combine(self, other):
            self.texts += other.texts
            raise ValueError("combine of " + self.texts[0])

        def finalize(self) -> int:
            raise ValueError("finalize of " + self.texts[0])

    rb.register(con, failing)
    con.execute("CREATE TABLE t AS SELECT range AS i, 'a text that is long ' || i AS s FROM range(3000)")
    queries = [
        "SELECT kept(i), joined(s), highest(s) FROM t GROUP BY s LIMIT 5",
        "SELECT middle(i) OVER (ROWS 40 PRECEDING EXCLUDE CURRENT ROW) FROM t LIMIT 300",
        "SELECT failing(s, 0) FROM t GROUP BY i % 100",
        "SELECT failing(s, 1) OVER (ROWS 40 PRECEDING) FROM t WHERE i < 300",
        "SELECT failing(s, 1) FROM t GROUP BY i",
    ]

    def work():
        failures = 0
        for query in queries * 30:
            try:
                con.execute(query).fetchall()
            except duckdb.InvalidInputException:
                failures += 1
        print(failures)

    work()
    assert is_flat(work, megabytes=6)
    """
    assert set(script(source).split()) == {"90"}


def test_running_out_of_memory_is_a_query_error(script):
    source = f"""{PRELUDE}
    con.execute("SET threads = 1")
    size = int(open("/proc/self/statm").read().split()[0]) * 4096
    resource.setrlimit(resource.RLIMIT_AS, (size + (150 << 20), resource.RLIM_INFINITY))
    for call in ("middle(range)", "kept(range)", "joined(repeat('a', 1000) || range)"):
        try:
            con.execute(f"SELECT {{call}} FROM range(10000000000)").fetchall()
        except duckdb.Error as error:
            print("MemoryError" in str(error) or "Out of Memory" in str(error))
    print(con.execute("SELECT middle(range) FROM range(1000001)").fetchall())
    """
    assert script(source, MALLOC_PERTURB_="0") == "True\nTrue\nTrue\n[(500000.0,)]"


def test_ctrl_c_and_exit_with_states_alive(script):
    source = f"""{PRELUDE}
    @rb.aggregate
    def endless(x: list[float]) -> float:
        while len(x):
            x[0] = np.cos(x[0])
        return 0.0

    rb.register(con, endless)
    endless(np.zeros(0))
    con.execute("CREATE TABLE t AS FROM range(1000000) r(n)")
    for work in (
        lambda: con.execute("SELECT highest((a.n + b.n)::VARCHAR) FROM t a, t b").fetchall(),
        lambda: con.execute("SELECT endless(n) FROM t GROUP BY n").fetchall(),
        lambda: endless([1.0]),
    ):
        interrupt_soon()
        try:
            try:
                work()
            finally:
                time.sleep(0)
        except (KeyboardInterrupt, RuntimeError, duckdb.InterruptException):
            print(con.execute("SELECT middle(2)").fetchall())
    con.execute("SELECT kept(n) FROM t GROUP BY n").fetchone()
    """
    assert script(source) == "[(2.0,)]\n" * 2 + "[(2.0,)]"


def test_an_exception_neither_hangs_a_window_nor_waits_for_endless_input(script):
    source = f"""{PRELUDE}
    @rb.aggregate
    class picky:
        seen: list[int]

        def update(self, x: int):
            if x == 150_000:
                raise ValueError("bad row")
            self.seen = [x]

        def combine(self, other):
            self.seen = other.seen

        def finalize(self) -> int:
            return len(self.seen)

    rb.register(con, picky)
    con.execute("SET threads = 4; CREATE TABLE t AS FROM range(200000) r(i)")
    for query in (
        "SELECT picky(i) OVER (ORDER BY i ROWS 100 PRECEDING) FROM t",
        "SELECT picky(DISTINCT i) OVER (ORDER BY i ROWS 100 PRECEDING) FROM t",
        "SELECT picky(i) OVER () FROM t",
        "SELECT picky(i ORDER BY i) FROM t",
        "SELECT list_aggregate([i + 149995, 1, 2, 3], 'picky') FROM t",
        "SELECT picky(range) FROM range(1000000000000000)",
        "SELECT picky(range) FROM range(1000000000000000) GROUP BY range % 7",
        "SELECT picky(range) FROM range(1000000000000000) GROUP BY (range % 7)::VARCHAR",
    ):
        try:
            con.execute(query).fetchall()
        except duckdb.Error as error:
            print(error)
    """
    assert script(source).splitlines() == ["Invalid Input Error: picky raised ValueError: bad row"] * 8


def test_distinct_over_a_moving_frame_takes_little_memory(script):
    """A state for each prefix of these rows, in full, would take gigabytes."""
    source = f"""{PRELUDE}
    con.execute("CREATE TABLE t AS SELECT range AS i, (hash(range) % 25000)::BIGINT AS x FROM range(30000)")
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(con.execute('''
        SELECT bool_and(is_same) FROM (
            SELECT middle(DISTINCT x) OVER w = list_median(list_distinct(list(x) OVER w))
               AND list_sum(kept(DISTINCT x) OVER w) = sum(DISTINCT x) OVER w
               AND highest(DISTINCT x::VARCHAR) OVER wide = max(x::VARCHAR) OVER wide AS is_same
            FROM t WINDOW w AS (ORDER BY i ROWS 150 PRECEDING), wide AS (ORDER BY i ROWS 20000 PRECEDING)
        )''').fetchall(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 500_000)
    """
    assert script(source) == "[(True,)] True"
