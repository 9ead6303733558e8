"""Ctrl-C, closing, exit and memory. Each runs in a process of its own."""

import pytest

SLOW = """
    import math, os, signal, threading, time
    from process import interrupt_soon, rest

    @rb.udf
    def quick(n: int) -> float:
        return math.sin(n)

    @rb.udf
    def endless(n: int) -> float:
        x = 0.0
        while n >= 0:
            x = math.cos(x)
        return x

    @rb.udf
    def storing(n: int) -> float:
        xs = np.zeros(2)
        for i in range(n):
            xs[i % 2] = math.cos(xs[0])
        return xs[1]

    count_a = rb.udf(lambda s: s.count("a") < 0, signatures=[((str,), bool)])
    con = duckdb.connect(config={"threads": 3})
    con.execute("SET enable_progress_bar = false")
    con.execute("CREATE TABLE t AS FROM range(1000000) r(n)")
    rb.register(con, quick, endless, storing)
"""


@pytest.mark.parametrize(
    "work",
    [
        "con.execute('SELECT sum(quick(a.n + b.n)) FROM t a, t b').fetchall()",
        "con.execute('SELECT sum(endless(n)) FROM t').fetchall()",
        "con.sql('SELECT endless(1)').fetchall()",
        "endless(1)",
        "storing(2**62)",
        "endless(np.arange(9))",
        "count_a(np.broadcast_to(np.array('ab' * 10**5, object), 10**7))",
    ],
)
def test_ctrl_c_stops_the_work_and_all_stays_usable(script, work):
    source = f"""{SLOW}
    count_a(np.array(["a"], object)), endless(np.array([-1])), endless(-1), storing(0)
    for _ in range(2):
        signal.signal(signal.SIGINT, signal.default_int_handler)  # as a notebook does for each cell
        time.sleep(0.02)
        interrupt_soon()
        started = time.process_time()
        try:
            try:
                {work}
            finally:
                time.sleep(0)
        except (KeyboardInterrupt, RuntimeError, duckdb.InterruptException):
            print(con.execute("SELECT quick(0) + endless(-1)").fetchall(), time.process_time() - started < 20)
    con.close()
    """
    assert script(source) == "[(0.0,)] True\n[(0.0,)] True"


def test_ctrl_c_spares_other_threads_waiting_results_and_programs_that_handle_it(script):
    source = f"""{SLOW}
    query = "SELECT count(quick(a.n + b.n)) FROM t a, (FROM t LIMIT 300) b"
    waiting = con.cursor().execute("SELECT quick(n) FROM t")
    waiting.fetchone()
    rest(1.1)
    other = threading.Thread(target=lambda: print(con.cursor().execute(query).fetchall()))
    other.start()
    try:
        time.sleep(0.1)
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        other.join()
    print(len(waiting.fetchall()))

    signal.signal(signal.SIGINT, lambda *_: None)
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    print(con.execute(query).fetchall())
    """
    assert script(source) == "[(300000000,)]\n999999\n[(300000000,)]"


def test_closing_with_an_open_result_and_during_registration(script):
    source = f"""{SLOW}
    def replace():
        try:
            rb.register(con, endless, name="quick")
        except duckdb.ConnectionException:
            pass

    for turn in range(30):
        con = duckdb.connect()
        rb.register(con, quick)
        cursor = con.cursor()
        cursor.execute("SELECT quick(range) FROM range(10000000)").fetchone()
        thread = threading.Thread(target=replace)
        thread.start()
        time.sleep(turn * 0.0001)
        con.close()
        thread.join()
    print("done")
    """
    assert script(source) == "done"


def test_exit_with_an_open_result_and_a_registered_default_connection(script):
    source = f"""{SLOW}
    rb.register(duckdb.default_connection(), quick)
    con.execute("SELECT quick(a.n + b.n) FROM t a, t b")
    print(len(con.fetchone()))
    """
    assert script(source) == "1"


MEMORY = """
    import gc, itertools
    from process import is_flat

    def is_flat_over(work, repeats, megabytes):
        turns = itertools.count()
        work(next(turns))
        gc.freeze()  # keeps later collections short
        return is_flat(lambda: [work(next(turns)) for _ in range(repeats)], megabytes)

    con = duckdb.connect(config={"threads": 2})
"""


def test_memory_is_flat_over_rows_and_failures(script):
    source = f"""{MEMORY}
    @rb.udf
    def busy(s: str, n: int) -> list[str]:
        big, table, words = np.ones(20000 if n < 0 else 1), {{s: s}}, [s * 3, s + "é"]
        for i in range(2000 if n < 0 else 0):
            table[str(i)] = s
        if n < 0:
            raise ValueError(s * 9000)
        try:
            words.append(s * (1 // (n % 2)))
        except Exception:
            pass
        return words + [table[s] * int(big[0])]

    rb.register(con, busy)

    def rows(_):
        con.execute("SELECT sum(len(busy('größe ' || range, range))) FROM range(100000)").fetchall()

    def failure(_):
        try:
            con.execute("SELECT busy('größe', -range - 1) FROM range(2)").fetchall()
        except duckdb.Error:
            pass

    print(is_flat_over(rows, 15, megabytes=15), is_flat_over(failure, 500, megabytes=15))
    """
    assert script(source) == "True True"


def test_replaced_functions_are_unloaded(script):
    source = f"""{MEMORY}
    def redefine(n):
        table = np.full(1_000_000, n)
        rb.register(con, rb.udf(lambda i: table[i], name="f", signatures=[((int,), int)]))
        assert con.sql("SELECT f(0)").fetchall() == [(n,)]
        gc.collect()

    print(is_flat_over(redefine, 25, megabytes=60))
    """
    assert script(source) == "True"


def test_running_out_of_memory_is_an_error(script):
    source = """
        @rb.udf
        def huge(n: int) -> int:
            return len(np.zeros(n)) + len("ab" * n)

        con = duckdb.connect()
        rb.register(con, huge)
        try:
            con.sql("SELECT huge(100000000000000000)").fetchall()
        except duckdb.Error as error:
            print("huge raised MemoryError" in str(error), con.sql("SELECT huge(1)").fetchall())
    """
    assert script(source) == "True [(3,)]"
