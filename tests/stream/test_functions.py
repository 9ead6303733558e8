"""Registered scalar functions in plans: names, types and NULLs."""

import datetime
import gc
import re
from collections.abc import Iterator

import numpy as np
import pytest
from plan_functions import digest, label, numbers, out, records, share, source, wave

import rabbet as rb
import rabbet.stream as rdb


@pytest.fixture(autouse=True)
def functions(engine):
    rb.register(engine, wave, share, label, digest)


def same(parameter, result, name="same"):
    return rb.udf(lambda x: x, name=name, signatures=[((parameter,), result)])


def test_the_bits_are_those_of_sql_and_arrays(engine, con):
    values = np.random.default_rng(0).normal(0, 100, 3001)
    in_plan = out(engine, source("X", values.tolist(), "DOUBLE") + "SELECT wave(x, 0.1) STREAM out FROM X")
    rb.register(con, wave)
    in_sql = con.execute("SELECT wave(unnest(?), 0.1)", [values.tolist()]).fetchall()
    assert in_plan == wave(values, 0.1).tolist() == [row[0] for row in in_sql]


def test_nulls(engine):
    a, b = numbers(3000, 0.2), [None if value is None else value + 1 for value in numbers(3000, 0.2, seed=2)]
    rql = source("A", a) + source("B", b) + "SELECT share(a, b), null2zero(wave(a, b)) STREAM out FROM A+B"
    assert out(engine, rql) == [
        (None, 0) if None in (x, y) else (x // y, wave(x, y)) for x, y in zip(a, b, strict=True)
    ]


def test_text(engine):
    rql = source("S", ["ab", "é", "none", None, "ab"], "STRING[4]") + source("N", [2, 9, 1, 1, None])
    rql += "SELECT to_string(label(s, n) : 5), to_string(label('<'+s, 1))+'>' STREAM out FROM S+N"
    assert out(engine, rql) == [
        ("abab", "<ab>"),
        ("éé", "<é>"),
        (None, "<none>"),
        (None, None),
        ("ab", "<ab>"),
    ]


def test_an_argument_is_not_cut_to_the_width_of_the_field(engine):
    rb.register(engine, rb.udf(lambda text: len(text), name="size", signatures=[((bytes,), int)]))
    rql = source("S", ["abcdefgh"], "STRING[8]") + "SELECT to_string(size(s+s+s) : 2) STREAM out FROM S"
    assert out(engine, rql) == ["24"]


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("0.1", 0.1),
        ("(-0.1)", -0.1),
        ("?plain", 0.1),
        ("?single", float(np.float32(0.1))),
        ("0.1*1", float(np.float32(0.1))),
        ("16777217", 16777217),
        ("?third", 1 / 3),
    ],
)
def test_literals(engine, argument, value):
    rb.register(engine, same(float, float))
    lets = "LET plain = 0.1\nLET single : FLOAT = 0.1\nLET third : RATIONAL = 1/3\n"
    assert out(engine, lets + source("A", [1]) + f"SELECT same({argument}) STREAM out FROM A") == [value]


@pytest.mark.parametrize(
    ("declared", "value", "parameter", "result", "stored", "expected"),
    [
        ("BYTE", 200, np.uint8, np.uint8, "BYTE", 200),
        ("UINT", 4_000_000_000, int, np.uint32, "UINT", 4_000_000_000),
        ("INTEGER", 7, np.uint64, np.uint64, "UINT", 7),
        ("INTEGER", -300, np.int16, np.int16, "INTEGER", -300),
        ("INTEGER", 256, bool, bool, "INTEGER", 1),
        ("DOUBLE", 0.1, np.float32, np.float32, "FLOAT", float(np.float32(0.1))),
    ],
)
def test_types(engine, declared, value, parameter, result, stored, expected):
    rb.register(engine, same(parameter, result))
    rql = source("A", [value, None], declared) + "SELECT same(a) AS y STREAM out FROM A"
    assert out(engine, rql) == [expected, None]
    assert engine.schema("out").field_type_name("y") == stored


@pytest.mark.parametrize(
    ("declared", "value", "parameter", "result", "message"),
    [
        ("INTEGER", 40000, np.int16, np.int16, "the argument 40000 does not fit np.int16"),
        ("INTEGER", -1, np.uint64, np.uint64, "the argument -1 does not fit np.uint64"),
        ("DOUBLE", 1e300, np.float32, np.float32, "the argument 1e+300 does not fit np.float32"),
        ("UINT", 2**31, int, int, "the result 2147483648 does not fit INTEGER"),
    ],
)
def test_a_value_that_does_not_fit_fails_its_slot(engine, declared, value, parameter, result, message):
    rb.register(engine, same(parameter, result))
    engine.compile(source("A", [1] * 100 + [value, 1], declared) + "SELECT same(a) STREAM out FROM A")
    with pytest.raises(rdb.FunctionError, match=re.escape(f"record 100 of 'out': OverflowError: {message}")):
        engine.run()
    assert records(engine) == [1] * 100


def test_overloads(engine):
    kinds = [((np.float32,), np.float32), ((float,), float), ((int,), int)]
    rb.register(engine, rb.udf(lambda x: x + x, name="twice", signatures=kinds))
    items = "twice(a), twice(to_float(a)), twice(0.1), twice(AVG(a : 2))"
    assert out(engine, source("A", [1, 2]) + f"SELECT {items} STREAM out FROM A") == [(4, 4, 0.2, 3)]
    assert [field.type.name for field in list(engine.schema("out"))[:4]] == [
        "INTEGER",
        "FLOAT",
        "DOUBLE",
        "DOUBLE",
    ]


def test_a_volatile_function_runs_once_for_each_call_and_record(engine, capfd):
    @rb.udf(volatile=True)
    def noisy() -> float:
        print("called")
        return np.random.random()

    rb.register(engine, noisy)
    engine.compile(
        source("A", range(50))
        + """VAR last : DOUBLE = 0
        SELECT noisy(), noisy() STREAM unread FROM A VOLATILE
        SELECT ?last, SUMC(unread[0] : 1) STREAM out FROM unread
        RULE sometimes ON out WHEN out[1] > 0.9 DO SET ?last = noisy()"""
    )
    engine.run()
    values = [value for _, value in records(engine)]
    assert len({*values, records(engine, "unread")[-1][1]}) == 51
    assert capfd.readouterr().out.count("called") == 100 + sum(value > np.float32(0.9) for value in values)


def test_calls_in_windows_generators_and_other_rates(engine):
    a, b = numbers(600), numbers(200, seed=2)
    rql = source("A", a) + source("B", b, interval="3")
    windowed = out(
        engine, rql + "SELECT SUMC(share(a, 3) : 4), MAX(share(share(a, 2), 2) : 2) STREAM out FROM A"
    )
    assert windowed == [
        (sum(x // 3 for x in a[n - 3 : n + 1]), max(a[n - 1 : n + 1]) // 4)
        for n in range(3, len(windowed) + 3)
    ]
    rql += "SELECT share(A[_], b+$+1) STREAM g[2] FROM A@(1,2)+B\nSELECT * STREAM out FROM g[1]"
    joined = out(engine, rql)
    assert len(joined) > 590
    assert joined == [
        (a[n] // (b[n // 3] + 2), a[n - 1] // (b[n // 3] + 2)) for n in range(1, len(joined) + 1)
    ]


def test_a_plan_keeps_its_kernels_and_the_next_takes_the_new_ones():
    def adding(step):
        return rb.udf(lambda x: x + step, name="Plus", signatures=[((int,), int)])

    engine, rql = rdb.Engine(), source("A", [1, 2]) + "SELECT PLUS(a) STREAM out FROM A"
    rb.register(engine, adding(10))
    engine.compile(rql)
    engine.step()
    for step in (20, 30):  # loading a kernel unloads those that nothing uses
        rb.register(engine, adding(step), name="plus")
        gc.collect()
    engine.run()
    assert records(engine) == [11, 12]
    assert out(engine, rql) == [31, 32]
    with pytest.raises(rdb.CompileError, match="there is no function 'PLUS'"):
        rdb.Engine().compile(rql)


def test_one_of_rqls_functions_is_replaced_only_on_request(engine):
    with pytest.raises(ValueError, match=r"RQL already has a function abs\. Pass name=, or override=True"):
        rb.register(engine, wave, name="abs")
    rb.register(engine, share, name="abs", override=True)
    rb.register(engine, wave, name="ABS")
    assert out(engine, source("A", [-1]) + "SELECT Abs(a) STREAM out FROM A") == [wave(-1)]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Max", "Max is part of RQL's syntax"),
        ("to_string", "to_string is part of RQL's syntax"),
        ("_hidden", "'_hidden' is no name in RQL"),
        ("größe", "'größe' is no name in RQL"),
    ],
)
def test_names_that_cannot_be_had(engine, name, message):
    with pytest.raises(ValueError, match=message):
        rb.register(engine, wave, name=name, override=True)


def test_a_refused_registration_adds_nothing(engine):
    @rb.table_function
    def count(n: int) -> Iterator[int]:
        yield n

    fresh = same(float, float)
    with pytest.raises(ValueError, match="two of these functions are named SAME"):
        rb.register(engine, fresh, same(float, float, "SAME"))
    with pytest.raises(
        TypeError, match=r"takes what @rb.udf or @rb.aggregate made, not <rabbet table function"
    ):
        rb.register(engine, fresh, count)
    with pytest.raises(ValueError, match="name= goes with exactly one function, not 2"):
        rb.register(engine, fresh, wave, name="f")
    with pytest.raises(rdb.CompileError, match="there is no function 'same'"):
        engine.compile(source("A", [1]) + "SELECT same(a) STREAM out FROM A")


@pytest.mark.parametrize(
    ("items", "from_", "message"),
    [
        ("wvae(a)", "A", "line 3, column 8: there is no function 'wvae'; did you mean 'wave'?"),
        ("*", "digets(A@(1,3))", "line 3, column 26: there is no function 'digets'; did you mean 'digest'?"),
        ("wave()", "A", "'wave' takes (float, float) or (float), not ()"),
        ("wave('x')", "A", "not (STRING); convert with to_integer, to_double or to_string"),
        ("share(a, 0.5)", "A", "'share' takes (int, int), not (INTEGER, FLOAT); convert with to_integer"),
        ("share(AVG(a : 2), 1)", "A", "not (RATIONAL, INTEGER)"),
        ("label('x', 1)", "A", "'label' returns text, which needs a width: write to_string(label(...) : N)"),
        ("year(a)", "A", "'year' takes (date), not (INTEGER); RQL has no value of the type date"),
        ("listed(a)", "A", "'listed' returns list[int], but a field holds a number or a str"),
        ("wave(a : 3)", "A", "'wave' is no aggregate, so it takes no width"),
        ("digest(a)", "A", "'digest' is an aggregate, so it needs a window"),
        ("*", "wave(A@(1,3))", "'wave' is no aggregate, so it stands in the SELECT list, not in FROM"),
        ("*", "to_string(digest(A@(1,3)) : 9)", "'digest' returns no text"),
        ("digest(a : 3)", "A>1", "a record window needs a FROM that is one plain stream"),
        ("digest(digest(a : 2) : 3)", "A", "a record window cannot hold another"),
        ("MAX(digest(a : 2) : 3)", "A", "a record window cannot hold another"),
        ("digest(1 : 3)", "A", "a record window must read a field"),
        ("digest(a, ?v : 3)", "A", "a VAR cannot stand in a record window"),
    ],
)
def test_compile_errors(engine, items, from_, message):
    if items.startswith("year"):
        rb.register(engine, rb.udf(lambda day: 0, name="year", signatures=[((datetime.date,), int)]))
    if items.startswith("listed"):
        rb.register(engine, rb.udf(lambda x: [x], name="listed", signatures=[((int,), list[int])]))
    with pytest.raises(rdb.CompileError, match=re.escape(message)):
        engine.compile(source("A", [1]) + f"VAR v = 0\nSELECT {items} STREAM out FROM {from_}")


@pytest.mark.parametrize(
    ("items", "from_", "message"),
    [
        ("sin(a, a)", "A", "'sin' takes one argument, not 2"),
        ("digest(A@(1,3))", "A", "an aggregate over an @ window stands in FROM"),
        ("*", "digest(A@(1,3), A@(1,3))", "for several columns write a record window"),
    ],
)
def test_syntax_errors(engine, items, from_, message):
    with pytest.raises(rdb.RQLSyntaxError, match=message):
        engine.compile(source("A", [1]) + f"SELECT {items} STREAM out FROM {from_}")
