"""RQL's rules, each on a small plan whose records can be checked by hand."""

import math
import struct
from fractions import Fraction
from pathlib import Path

import pytest

SOURCES = """
    DECLARE a INTEGER STREAM A, 1 TEXTFILE 'a.txt'
    DECLARE b INTEGER STREAM B, 2 TEXTFILE 'b.txt'
    DECLARE p INTEGER[2] STREAM P, 2 TEXTFILE 'p.txt'
"""


@pytest.fixture
def run(engine):
    """run(statements) gives the records of `out`; one with a single element stands as that."""
    Path("a.txt").write_text("1 2 3 4 5 6")
    Path("b.txt").write_text("70 80 90")
    Path("p.txt").write_text("1 2  3 4  5 6")

    def records(statements, sources=SOURCES, stream="out"):
        engine.compile(sources + statements)
        engine.run()
        return [tuple(row) if len(row) > 1 else row[0] for row in engine.rows(stream)]

    return records


def fields(engine, stream="out"):
    return [f"{field.name} {field.type.name}" for field in engine.schema(stream)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A+B", [(1, 70), (2, 70), (3, 80), (4, 80), (5, 90)]),
        ("A#B", [70, 1, 2, 80, 3, 4, 90]),
        ("(A#B)&2", [1, 2, 3, 4]),
        ("(A#B)%1", [70, 80, 90]),
        ("A-3/2", [1, 3, 4, 6]),
        ("A-1.5", [1, 3, 4, 6]),
        ("A>2", [1, 2, 3, 4]),
        ("A@(1,3)", [(3, 2, 1), (4, 3, 2), (5, 4, 3), (6, 5, 4)]),
        ("A@(2,-2)", [(2, 3), (4, 5)]),
        ("P@(1,1)", [1, 2, 3, 4, 5]),
        ("AVG(A@(1,2))", [1.5, 2.5, 3.5, 4.5, 5.5]),
        ("A#B>1", [1, 2, 70, 3, 4, 80]),
        # Equal shifts move outside the interleaving, which shortens its tail.
        ("(A>2)#(B>1)", [70, 1, 2, 80, 3, 4]),
        ("(A>2)#(A>2)", [1, 1, 2, 2, 3, 3, 4]),
    ],
)
def test_stream_operators(run, source, expected):
    assert run(f"SELECT * STREAM out FROM {source}") == expected


def test_shifts_that_something_else_reads_stay_inside(run, engine):
    plan = "SELECT * STREAM c FROM A\nSELECT * STREAM out FROM (A>1)#(c>1)"
    assert len(run(plan)) == 10
    assert "STREAM_TIMEMOVE_1_A" not in engine.streams()
    assert len(run(plan + "\nSELECT * STREAM other FROM (A>1)+B")) == 9


@pytest.mark.parametrize(
    ("items", "source", "first"),
    [
        ("a, b, A.a, B[0], out[1]", "A+B", (1, 70, 1, 70, 70)),
        ("p[1], P[0], p[_]*10", "P", (2, 1, 10, 20)),
        ("A[_]*P[_], 7", "A@(1,3)+P", (3 * 3, 2 * 4, 7)),
        ("A[0]", "A+(A>1)", 1),
        ("A[0]", "(A>1)+A", 1),
        ("A[0]", "(A>1)+(A>2)", 2),
        ("A[0]", "(A>2)+(A>1)", 1),
        ("A.a, p[0]", "A+B+P", (1, 1)),
        ("P[0]", "SUMC(P)", 3),
        ("B.*", "A+B", (1, 70)),
        ("out[0]", "A#B", 70),
        ("SUMC(a:3), MIN(a*2:2), a", "A", (6, 4, 3)),
    ],
)
def test_references(run, items, source, first):
    assert run(f"SELECT {items} STREAM out FROM {source}")[0] == first


@pytest.mark.parametrize(
    ("items", "source", "expected"),
    [
        ("*", "A", ["A_0 INTEGER"]),
        ("*", "A+P", ["A_0 INTEGER", "P_1 INTEGER", "P_2 INTEGER"]),
        ("*", "P>1", ["p_0 INTEGER", "p_1 INTEGER"]),
        ("*", "B#A", ["b INTEGER"]),
        ("*", "A@(1,2)", ["A_0 INTEGER", "A_1 INTEGER"]),
        ("*", "SUMC(P)", ["sum RATIONAL"]),
        ("*", "(A>1)+B", ["STREAM_TIMEMOVE_1_A_0 INTEGER", "B_1 INTEGER"]),
        ("P[_], 0.5 AS half", "P", ["out_0 INTEGER", "out_1 INTEGER", "half FLOAT"]),
        ("1, P[_] as twin", "P", ["out_0 INTEGER", "twin_0 INTEGER", "twin_1 INTEGER"]),
    ],
)
def test_field_names(run, engine, items, source, expected):
    run(f"SELECT {items} STREAM out FROM {source}")
    assert fields(engine) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("-2^2", 4),
        ("-i^2", -9),
        ("-i+1", -2),
        ("2^3^2", 512),
        ("12/-i*2", -2),
        ("2^-1", 0),
        ("0^0", 1),
        ("-2^31", -(2**31)),
        ("2^31", None),
        ("1/4", 0),
        ("-7/2", -3),
        ("i/0", None),
        ("1.0/0", None),
        ("(top+1)-1", None),
        ("(-top-1)/-1", None),
        ("Abs(-top-1)", None),
        ("u+-2", 8),
        ("u-11", None),
        ("-1/u", 0),
        ("-u", 2**32 - 11),
        ("~b", 55),
        ("b*b", 40000),
        ("0.1", 0.10000000149011612),
        ("d^2", 6.25),
        ("Sqrt(10)", 3),
        ("Sqrt(-4)", None),
        ("Sqrt(-4.0)", math.nan),
        ("round(d)", -3.0),
        ("round(0.49999997)", 0.0),
        ("exp(1000)", None),
        ("SIN(0)", 0.0),
        ("AVG(i:1)/2", Fraction(3, 2)),
        ("(AVG(i:1)/2)^-2", Fraction(4, 9)),
        ("AVG(top:1)/7*(AVG(top:1)/5)", None),
        ("AVG(top:1)/(top-1)*((top-1)/AVG(top:1))", Fraction(1)),
        ("MAX(u*400000000:1)", None),
        ("to_integer(d)", -2),
        ("to_integer('12x')", 12),
        ("to_integer('2e1')", 2),
        ("to_double('2e1')", 20.0),
        ("to_double('x')", None),
        ("to_string(d)", "-2.500000"),
        ("to_string(SUMC(i:1))", "3/1"),
        ("to_string(Sqrt(-4.0))", "nan"),
        ("to_string(1234:2)+'x'", "123"),
        ("Length(to_string(1234:2))", 4),
        ("s+i", "oak3"),
        ("'it''s'", "it''s"),
        ("isnull(i/0)", 1),
        ("null2zero(i/0)", 0),
        ("null2zero(to_string(i/0))", "0"),
    ],
)
def test_expressions(run, expression, expected):
    Path("x.txt").write_text("3 2147483647 10 200 -2.5 oak")
    source = (
        "DECLARE i INTEGER, top INTEGER, u UINT, b BYTE, d DOUBLE, s STRING[4] STREAM x, 1 TEXTFILE 'x.txt'\n"
    )
    assert repr(run(f"SELECT {expression} STREAM out FROM x", source)) == repr([expected])


def test_float_extremes_leave_out_nan(run):
    Path("x.bin").write_bytes(struct.pack("6d", math.nan, 1, math.nan, math.nan, math.inf, math.inf))
    source = "DECLARE v DOUBLE[2] STREAM x, 1 BINFILE 'x.bin'\n"
    assert repr(run("SELECT * STREAM out FROM MIN(x)", source)) == "[1.0, nan, inf]"


def test_a_sum_overflows_in_its_order(run):
    Path("x.txt").write_text("2147483647 1 -5")
    source = "DECLARE v INTEGER STREAM x, 1 TEXTFILE 'x.txt'\n"
    assert run("SELECT * STREAM out FROM SUMC(x@(1,3))", source) == [2147483643]
    assert run("SELECT * STREAM out FROM SUMC(x@(1,-3))", source) == [None]


def test_lexical_forms(run):
    plan = (
        "  # a comment\r\n"
        "// another /* \r\n"
        "/* and /* one */ more */\r\n"
        "declare REPEAT Integer, AS Char STREAM Select, .5 textfile 'p.txt' // names\r\n"
        "select REPEAT+AS /* inline */ \\\r\n"
        "  stream out from Select"
    )
    assert run(plan, "\ufeff") == [3, 7, 11]


def test_generators(run, engine):
    plan = """
        LET n = 2
        SELECT P[1-$]*10+$ STREAM g[?n] FROM P
        SELECT * STREAM h[2] FROM g[(1-$)*1]
        SELECT g$0[0], h$0[0] STREAM out FROM g[0]+h$0
    """
    assert run(plan) == [(20, 11), (40, 31), (60, 51)]
    assert fields(engine, "g$1") == ["g$1_0 INTEGER"]


def test_constants(run):
    plan = """
        LET step = 2
        LET back = -2
        LET tenth : DOUBLE = 0.1
        LET eighth : RATIONAL = 0.125
        LET big : UINT = 4000000000
        SELECT A[_], -?step^2, ?tenth, ?eighth, ?big STREAM out FROM A@(?step,?back)
    """
    assert run(plan)[0] == (2, 3, 4, 0.1, Fraction(1, 8), 4000000000)


def test_variables_change_after_the_slot(run):
    plan = """
        VAR total = 0
        VAR seen : DOUBLE = 0
        SELECT a+?total AS sum STREAM out FROM A
        SELECT ?total, ?seen STREAM watch FROM A
        RULE keep ON out WHEN 1 DO SET ?total = sum
        RULE reset ON out WHEN out[0] >= 6 AND NOT out.sum = 9 DO SET ?total = 0
        RULE note ON watch WHEN watch[0] = 3 OR 1/0 DO SET ?seen = 0.1
    """
    assert run(plan) == [1, 3, 6, 4, 9, 15]
    assert run(plan, stream="watch") == [(0, 0), (1, 0), (3, 0), (0, 0.1), (4, 0.1), (9, 0.1)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("H", [0, 1, 2, 3, 4, 5]),
        ("H>2", [0, 0, 0, 1]),
        ("MAX(H@(1,2))", [0, 1, 2, 3, 4]),
        ("H#A", [1, 0, 2, 0, 3, 1, 4, 2, 5, 3, 6]),
    ],
)
def test_hold_gives_zeros_until_the_first_read(run, source, expected):
    assert (
        run(f"DECLARE h INTEGER STREAM H, 1 TEXTFILE 'a.txt' HOLD\nSELECT * STREAM out FROM {source}")
        == expected
    )


def test_streams_are_in_execution_order(run, engine):
    run("SELECT * STREAM out FROM late\nSELECT * STREAM late FROM (A>1)+A\nSELECT * STREAM fast FROM B#A")
    assert engine.streams() == ["B", "A", "fast", "STREAM_TIMEMOVE_1_A", "late", "out", "P"]
    assert (engine.slots_done, engine.time) == (12, 6)


def test_hidden_names(run, engine):
    run(
        "SELECT * STREAM out FROM SUMC((A-3/2)@(2,-2))+(A&2)\nSELECT * STREAM long FROM " + "+".join("A" * 20)
    )
    names = engine.streams()
    assert {"STREAM_SUM_STREAM_AGSE_2_N2_STREAM_SUBTRACT_3_2_A", "STREAM_DEHASH_DIV_A_2_1"} < set(names)
    assert max(map(len, names)) <= 200


def test_intervals_without_a_common_unit(engine):
    Path("a.txt").write_text("1")
    primes = [2147483647, 2147483629, 2147483587, 2147483579]
    plan = [f"DECLARE a INTEGER STREAM s{p}, {p - 1}/{p} TEXTFILE 'a.txt'" for p in primes]
    engine.compile("\n".join(plan), until_eof=False)
    assert engine.run(400_001) == 400_001
    assert engine.time == 100_001 * Fraction(primes[3] - 1, primes[3])
