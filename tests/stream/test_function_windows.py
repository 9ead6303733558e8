"""Registered aggregates over record windows and @ windows, against a plain fold."""

import numpy as np
import pytest
from plan_functions import digest, digest_of, numbers, out, records, source
from process import is_flat

import rabbet as rb
import rabbet.stream as rdb


@rb.aggregate
def digest_column(x: list[int]) -> int:
    result = 0
    for value in x:
        if value == 666:
            raise ValueError("not that one")
        result = (result * 31 + value) % 1_000_003
    x[:] = 0  # must not reach the next window
    return result


@rb.aggregate
class digest_kept:
    values: list[int]

    def update(self, x: int) -> None:
        self.values.append(x)

    def combine(self, other) -> None:
        self.values.extend(other.values)

    def finalize(self) -> int:
        result = 0
        for value in self.values:
            if value == 666:
                raise ValueError("not that one")
            result = (result * 31 + value) % 1_000_003
        return result


@rb.aggregate
def route(stops: list[str], marks: list[int | None]) -> str | None:
    parts = [stop + ("?" if mark is None else "") for stop, mark in zip(stops, marks)]  # noqa: B905
    return ">".join(parts) if parts else None


@rb.aggregate(commutative=True)
class mean:
    total: float = 0.0
    n: int = 0

    def update(self, x: float | None, missing: float = 0.0) -> None:
        self.total += missing if x is None else x
        self.n += 1

    def combine(self, other) -> None:
        self.total += other.total
        self.n += other.n

    def finalize(self) -> float:
        return self.total / self.n


@pytest.fixture(params=[digest, digest_column, digest_kept], ids=lambda each: each.name)
def f(request, engine):
    rb.register(engine, request.param, name="f")


@pytest.mark.parametrize("nulls", [0, 0.3])
@pytest.mark.parametrize("width", [1, 2, 7, 64, 1500])
def test_record_windows(engine, f, width, nulls):
    values = numbers(width + (1200 if width < 100 else 60), nulls)
    expected = [digest_of(values[n - width : n]) for n in range(width, len(values) + 1)]
    assert out(engine, source("A", values) + f"SELECT f(a : {width}) STREAM out FROM A") == expected


@pytest.mark.parametrize(
    ("step", "length"), [(1, 5), (1, -5), (2, 9), (3, -40), (4, 4), (9, 2), (300, 1300), (1100, 4500)]
)
def test_at_windows_are_seen_oldest_first(engine, f, step, length):
    rql = source("A", numbers(abs(length) + 1500 + 5 * step, 0.1)) + "SUBSTRAT 'memory'\n"
    windows = out(engine, rql + f"SELECT * STREAM out FROM A@({step},{-abs(length)})")
    assert out(engine, rql + f"SELECT * STREAM out FROM f(A@({step},{length}))") == list(
        map(digest_of, windows)
    )
    assert engine.schema("out")[0].name == "f"


@pytest.mark.parametrize(
    ("operand", "oldest_first"),
    [
        ("A", "A"),
        ("A+B", "A+B"),
        ("named", "A@(2,-5)"),
        ("(named>3)-6", "(A@(2,-5)>3)-6"),
        ("(A+B)@(3,20)", "(A+B)@(3,-20)"),
        ("(A#B)@(1,4)", "(A#B)@(1,-4)"),
        ("((A>7)-5/2)@(1,6)", "((A>7)-5/2)@(1,-6)"),
    ],
)
def test_other_operands(engine, f, operand, oldest_first):
    rql = source("A", numbers(1500, 0.1)) + source("B", numbers(800, seed=2), "UINT", "2")
    rql += "SELECT * STREAM named FROM A@(2,5) VOLATILE\n"
    windows = out(engine, rql + f"SELECT * STREAM out FROM {oldest_first}")
    expected = [digest_of(each if isinstance(each, tuple) else [each]) for each in windows]
    assert out(engine, rql + f"SELECT * STREAM out FROM f({operand})") == expected


def test_further_arguments_and_hidden_streams(engine):
    values = numbers(2000)
    rb.register(engine, digest)
    rql = source("A", values)
    expected = [[digest_of(values[n - 3 : n], offset) for offset in (1, 2)] for n in range(3, 2001)]
    assert out(engine, rql + "SELECT digest(a, 1 : 3), digest(2, a : 3) STREAM out FROM A") == [
        tuple(each) for each in expected
    ]
    joined = "SELECT digest-out[1] STREAM out FROM digest(A@(1,3), 1)+digest(A@(1,3), 2)"
    assert out(engine, rql + joined) == [first - second for first, second in expected]


def test_a_window_with_a_var_upstream(engine, f):
    values = numbers(1500)
    rql = source("A", values) + (
        "VAR v = 0\nSELECT a+1000*?v AS b STREAM B FROM A\nSELECT f(b : 9) STREAM out FROM B\n"
        "RULE r ON out WHEN out[0] < 100000 DO SET ?v = out[0]/1000"
    )
    shifted, expected, v = [], [], 0
    for value in values:
        shifted.append(value + 1000 * v)
        if len(shifted) >= 9:
            expected.append(digest_of(shifted[-9:]))
            v = expected[-1] // 1000 if expected[-1] < 100000 else v
    assert out(engine, rql) == expected


@pytest.mark.parametrize(
    ("select", "place", "good_records"),
    [
        ("f(a : 30) STREAM out FROM A", 1200, 1171),
        ("f(a : 30) STREAM out FROM A", 3, 0),
        ("* STREAM out FROM f(A@(4,30))", 1201, 293),
        ("* STREAM out FROM f(A@(10,3))", 1199, 119),
    ],
)
def test_the_first_window_with_a_bad_value_fails(engine, f, select, place, good_records):
    values = numbers(2000)
    clean = out(engine, source("A", values) + f"SELECT {select}")
    values[place] = 666
    engine.compile(source("A", values) + f"SELECT {select}")
    with pytest.raises(
        rdb.FunctionError, match=f"f failed in record {good_records} of 'out': ValueError: not that"
    ):
        engine.run()
    assert records(engine) == clean[:good_records]


def test_a_value_between_two_windows_is_not_seen(engine, f):
    assert out(engine, source("A", [1, 666, 666, 2, 666, 666]) + "SELECT * STREAM out FROM f(A@(3,1))") == [
        1,
        2,
    ]


def test_text_and_optional_values(engine):
    rb.register(engine, route)
    rql = source("S", ["a", None, None, "b", "c"], "STRING[3]") + source("N", [1, 1, 1, None, 1])
    both = (
        "SELECT s AS s, n AS n STREAM both FROM S+N\nSELECT to_string(route(s, n : 2)) STREAM out FROM both"
    )
    assert out(engine, rql + both) == ["a", None, "b?", "b?>c"]
    assert out(engine, rql + "SELECT * STREAM out FROM to_string(route(S@(1,5), 0) : 4)") == ["a>b>"]


def test_floats(engine):
    values = np.random.default_rng(0).normal(5, 1, 3000)
    rb.register(engine, mean)
    rql = source("X", [None, *values[1:].tolist()], "DOUBLE")
    values[0] = 0.1
    expected = np.lib.stride_tricks.sliding_window_view(values, 300).mean(axis=1)
    np.testing.assert_allclose(
        out(engine, rql + "SELECT mean(x, 0.1 : 300) STREAM out FROM X"), expected, 1e-13
    )
    tumbling = out(engine, rql + "SELECT * STREAM out FROM mean(X@(299,300), 0.1)")
    np.testing.assert_allclose(tumbling, expected[::299][:9], 1e-13)


def test_a_huge_value_leaves_no_trace_after_its_window(engine):
    rb.register(engine, mean)
    rql = source("X", [1e308, 1e308, *[1] * 20], "DOUBLE") + "SELECT mean(x : 5) STREAM out FROM X"
    assert out(engine, rql)[2:] == [1] * 16


def test_states_are_freed(engine):
    rb.register(engine, digest_kept)
    rql = source("A", numbers(100)) + "SELECT digest_kept(a : 200) STREAM out FROM A VOLATILE"
    engine.compile(rql, until_eof=False)
    assert is_flat(lambda: engine.run(20_000), megabytes=8)
