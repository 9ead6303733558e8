"""An exception fails the one slot that asks for the call, and Ctrl-C fails none."""

import pytest
from plan_functions import label, numbers, out, records, run_in_pieces, share, source

import rabbet as rb
import rabbet.stream as rdb


@pytest.fixture(autouse=True)
def functions(engine):
    rb.register(engine, share)


def state(engine):
    return engine.slots_done, engine.time, {name: records(engine, name) for name in engine.streams()}


def test_the_message_and_what_stays(engine):
    engine.compile(source("A", [1, 2, 0, 4]) + "SELECT a, share(8, a) STREAM out FROM A")
    message = "line 2, column 11: share failed in record 2 of 'out': ZeroDivisionError: division by zero"
    for _ in range(2):
        with pytest.raises(rdb.FunctionError) as caught:
            engine.run()
        assert str(caught.value).startswith(message)
    assert (engine.failed, engine.slots_done, records(engine)) == (True, 2, [(1, 8), (2, 4)])


@pytest.mark.parametrize("run", [rdb.Engine.run, run_in_pieces])
@pytest.mark.parametrize(
    ("statements", "slots"),
    [
        ("SELECT share(9, a) STREAM out FROM A", 2 * 1500 + 1),
        ("SELECT share(9, a) STREAM out FROM A>4", 2 * 1504 + 1),
        ("SELECT share(9, A[2]) STREAM out FROM A@(1,3)", 2 * 1502 + 1),
        ("SELECT share(9, a) STREAM out FROM A-3", 2 * 1502 + 1),
        ("SELECT share(b, a) STREAM out FROM A+B", 2 * 1500 + 1),
        ("SELECT SUMC(share(9, a) : 1700) STREAM out FROM A", 2 * 1699 + 1),
        (
            "SELECT share(9, a) STREAM unread FROM A VOLATILE\nSELECT * STREAM out FROM unread-1000",
            2 * 1500 + 1,
        ),
        ("SELECT share(9, a) STREAM late FROM A>9\nSELECT share(9, a) STREAM out FROM A", 2 * 1500 + 1),
        (
            "VAR v = 1\nSELECT a*?v STREAM out FROM A\n"
            "RULE r ON out WHEN share(900, out[0]) > 9 DO SET ?v = 3-?v",
            2 * 1500 + 1,
        ),
    ],
)
def test_the_plan_stands_just_before_the_slot(engine, statements, slots, run):
    values = [value + 1 for value in numbers(2000)]
    values[1500] = 0
    rql = source("A", values) + source("B", numbers(4000), interval="1/2") + statements
    engine.compile(rql)
    assert engine.run(slots) == slots
    before = state(engine)
    with pytest.raises(rdb.FunctionError, match=r"of '(out|unread)': ZeroDivisionError"):
        engine.step()
    engine.compile(rql)
    with pytest.raises(rdb.FunctionError, match=r"of '(out|unread)': ZeroDivisionError"):
        run(engine)
    assert state(engine) == before


@pytest.mark.parametrize(
    ("values", "select", "expected"),
    [
        ([0, 0, 2, 4], "share(8, a), MAX(a : 3) STREAM out FROM A", [(4, 2), (2, 4)]),
        ([1, 0, 2, 0], "share(8, a) STREAM out FROM A@(2,1)", [8, 4]),
        ([1, 2, 4, 0], "share(8, a) STREAM out FROM A>1", [8, 4, 2]),
        ([1, 0, 1], "SUMC(share(8, a) : 5) STREAM out FROM A", []),
    ],
)
def test_records_that_the_plan_never_asks_for_do_not_fail(engine, values, select, expected):
    assert (
        out(engine, source("A", values) + "SELECT " + select.replace(", a) STREAM", ", A[0]) STREAM"))
        == expected
    )


@pytest.mark.parametrize(
    "rule",
    [
        "WHEN x != 0 DO SET ?v = share(8, x)",
        "WHEN x != 0 AND share(8, x) > 0 DO SET ?v = 8/x",
        "WHEN x > 9 OR x >= 0 AND NOT x = 0 AND share(8, share(x, 1)) DO SET ?v = 8/x",
        "WHEN x = 0 OR share(8, x) > 0 DO SET ?v = null2zero(8/x) + IsZero(x)*?v",
    ],
)
def test_a_rule_calls_only_what_it_needs(engine, rule):
    rql = (
        source("A", [2, 0, None, 4, 0])
        + f"VAR v = 0\nSELECT a AS x, ?v STREAM out FROM A\nRULE r ON out {rule}"
    )
    assert [v for _, v in out(engine, rql)] == [0, 4, 4, 4, 2]


def test_a_guess_at_a_var_fails_nothing(engine):
    """With the VAR's earlier value the divisor would be 0, just after each change."""
    values = ([5] * 300 + [7, 1] + [5] * 300 + [9, 2]) * 3
    rql = source("A", values) + (
        "VAR v = 1\nSELECT a AS x, share(12, a-?v) AS y STREAM out FROM A\n"
        "RULE up ON out WHEN y < 99 AND x = 7 DO SET ?v = 2\nRULE down ON out WHEN x = 9 DO SET ?v = 1"
    )
    assert [y for _, y in out(engine, rql)] == ([3] * 300 + [2, -12] + [4] * 300 + [1, 12]) * 3


def test_a_volatile_function_is_not_run_again_to_find_its_failure(engine, capfd):
    @rb.udf(volatile=True)
    def noisy(x: int) -> int | None:
        print("at", x)
        return None if x == 5 else x**3 // (x - 2500)

    rb.register(engine, noisy)
    for last, error in [(2500, "ZeroDivisionError"), (2499, "OverflowError: the result -15606257499 does")]:
        values = [*range(1500), last, 2500]
        engine.compile(source("A", values) + "SELECT noisy(a) STREAM out FROM A")
        with pytest.raises(rdb.FunctionError, match=f"record 1500 of 'out': {error}"):
            engine.run()
        assert records(engine) == [None if x == 5 else x**3 // (x - 2500) for x in range(1500)]
        assert capfd.readouterr().out.splitlines()[:1501] == [f"at {x}" for x in values[:1501]]


def test_text_that_a_field_cannot_hold_or_that_is_broken(engine):
    rb.register(engine, label, rb.udf(lambda code: chr(code), name="letter", signatures=[((int,), str)]))
    engine.compile(source("A", [65, 0]) + "SELECT to_string(letter(a)) STREAM out FROM A")
    with pytest.raises(rdb.FunctionError, match="record 1 of 'out': ValueError: the result holds a zero"):
        engine.run()
    engine.compile(source("S", ["ab", "aé"], "STRING[2]") + "SELECT to_string(label(s, 1)) STREAM out FROM S")
    with pytest.raises(rdb.FunctionError, match=r"record 1 of 'out': .*UTF-8"):
        engine.run()


def test_endless_bodies(script):
    """The body spins while a byte of this process is set, so that the same plan can go on after Ctrl-C."""
    printed = script(
        """
        import faulthandler, numba, rabbet.stream as rdb
        from numba.extending import intrinsic
        from process import interrupt_soon

        faulthandler.dump_traceback_later(120, exit=True)
        stuck_at = np.zeros(1, np.int64)

        @intrinsic
        def read(typing, address):
            def emit(context, builder, signature, arguments):
                pointer = builder.inttoptr(arguments[0], arguments[0].type.as_pointer())
                return builder.load_atomic(pointer, "acquire", 8)
            return numba.int64(numba.int64), emit

        ADDRESS = stuck_at.ctypes.data

        @rb.udf
        def spin(x: int, key: int) -> int:
            while key == read(ADDRESS):
                pass
            return x

        @rb.aggregate
        class last:
            x: int = 0
            def update(self, x: int, key: int) -> None:
                self.x = spin(x, key)
            def combine(self, other) -> None:
                self.x = other.x
            def finalize(self) -> int:
                return self.x

        np.arange(1, 40001, dtype=np.int32).tofile("a")
        RQL = '''DECLARE a INTEGER STREAM A, 1 BINFILE 'a'
            VAR v = 0
            SELECT spin(a, a) AS free, a*2 AS after STREAM B FROM A
            SELECT free AS a, spin(after+?v, free+100000) AS looped STREAM C FROM B
            RULE r ON C WHEN looped > 0 AND a/700*700 = a DO SET ?v = a
            SELECT last(looped, a+200000 : 3), a+looped STREAM out FROM C'''
        engine = rdb.Engine()
        rb.register(engine, spin, last)
        engine.compile(RQL)
        engine.run()
        expected = engine.to_numpy("out")

        engine.compile(RQL)
        def interrupted(key, slots=None):
            stuck_at[0] = key
            interrupt_soon()
            try:
                engine.run(slots)
            except KeyboardInterrupt:
                print(engine.failed, engine.record_count("B") == engine.slots_done < key % 100000)
            stuck_at[0] = 0

        interrupted(15000)
        interrupted(200000 + engine.slots_done + 3, slots=5)  # within the block that is unfinished
        engine.step()
        interrupted(125000)
        engine.step()
        interrupted(235000)
        engine.run()
        print(np.array_equal(engine.to_numpy("out"), expected))

        # Had the plan guessed that the VAR keeps its value, the body would never end.
        stuck_at[0] = 501
        engine.compile('''DECLARE a INTEGER STREAM A, 1 BINFILE 'a'
            VAR v = 0
            SELECT spin(a, a+?v) STREAM out FROM A
            RULE r ON out WHEN out[0] = 500 DO SET ?v = 9''')
        print(engine.run())
        """
    )
    assert printed.splitlines() == ["False True"] * 4 + ["True", "40000"]
