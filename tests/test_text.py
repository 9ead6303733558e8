"""str in a body gives what CPython gives."""

import datetime
import functools
import inspect
import itertools
import random
import struct
import sys

import duckdb
import numba
import numpy as np
import pytest
from differential import LISTS, NUMBERS, TEXTS, Expressions, assert_refused, cases, outcome, sample_rows
from hypothesis import example, given, settings
from hypothesis import strategies as st
from process import is_flat

import rabbet as rb

ALPHABET = list(
    "abAZ  09\t\n\r-+_'\0" + '"\\\x1c\x7f\x85\xa0éÉßÿµ²½ŁİıǅΣσς·\u0301ŉﬃ٣美\u2028\u3000😀𐐀𐐨\U000e0001'
)
ROWS = list(sample_rows(ALPHABET, random.Random(0), 1500))
GROUPS = {
    "texts": (
        str,
        TEXTS
        + cases("""
            s[i]; s[0]; s[-1]; s.casefold(); repr(s); str(s); f"<{s}|{i}|{s == t}>"; chr(i % 300 * 4000)
            t.join(s); "".join(reversed(s)); ", ".join(()); s.encode().decode("UTF8")
            "".join([c.upper() for c in s if c not in "aé美"]); "".join([a + b for a, b in zip(s, t)])
            "".join([c * n for n, c in enumerate(s)])
        """),
    ),
    "numbers": (
        int,
        NUMBERS
        + cases("""
            s.isdecimal(); t.isnumeric(); s.isprintable(); t.isprintable(); s.isidentifier(); t in "ab美"
            t in ("a", "é", ""); "a" in s; t == "a"; "0" <= t <= "9"; s == s.encode()
            hash(s[i:j])
        """),
    ),
    "lists": (list[str], [*LISTS, "list(s)"]),
}


@functools.cache
def group(name):
    return Expressions(str, *GROUPS[name])


@pytest.mark.parametrize("name", GROUPS)
def test_operations_from_python(name):
    for row in ROWS:
        group(name).check(row)


@pytest.mark.parametrize("name", GROUPS)
@given(st.tuples(st.text(), st.text(max_size=2), st.text(max_size=3), *[st.integers(-9, 9)] * 2))
def test_operations_on_any_text(name, row):
    group(name).check(row)


@pytest.mark.parametrize("name", GROUPS)
def test_operations_in_sql(name):
    group(name).check_in_sql(ROWS[:300])


def test_lengths_around_the_size_of_a_register():
    rows = [
        (("Ab " * 30)[:before] + odd + tail, " ", "_", 1, -1)
        for odd in "\0ÉŁ美😀"
        for before in (*range(13, 18), *range(29, 34), *range(59, 66))
        for tail in ("", "z")
    ]
    for name in GROUPS:
        group(name).check_in_sql(rows)


def test_decoding_refuses_what_python_refuses():
    decode = rb.udf(lambda b: b.decode(), signatures=[((bytes,), str)])
    edges = b"\x00\x7f\x80\x9f\xa0\xbf\xc0\xc2\xdf\xe0\xed\xef\xf0\xf4\xff"
    for before in (b"", "美".encode() * 20 + b"a"):
        for data in (before + bytes(each) for each in itertools.product(edges, repeat=3)):
            assert outcome(decode, data) == outcome(bytes.decode, data)


def test_short_texts_without_avx512(script):
    source = """
        def body(s: str) -> str:
            return "-".join(s.lower().split(" ")).replace("a", "b") + s[1:].upper() + str(s.find("é"))

        texts = [a + b + c for a in ("", "Aa a" * 3) for b in ("", "É é", "Ł", "😀 ") for c in ("", "z")]
        print(rb.udf(body)(texts).tolist() == list(map(body, texts)))
    """
    assert script(source, NUMBA_CPU_NAME="generic") == "True"


def test_results_hash_as_python_s_do_in_an_njit_caller():
    pick = group("texts").function

    def describe(function, which, s, t, u, i, j):
        text = function(which, s, t, u, i, j)
        return text, hash(text), text.isascii()

    compiled, plain = (
        functools.partial(numba.njit(describe), pick),
        functools.partial(describe, pick.__wrapped__),
    )
    for row in ROWS[:300]:
        group("texts").check(row, compiled, plain)


def test_every_character_has_python_s_case_and_class():
    def describe(s: str) -> list[str]:
        classes = [
            chr(64 + c.isalpha() + 2 * c.isalnum() + 4 * c.isdecimal() + 8 * c.isdigit() + 16 * c.isnumeric())
            + chr(
                64 + c.isspace() + 2 * c.islower() + 4 * c.isupper() + 8 * c.istitle() + 16 * c.isidentifier()
            )
            for c in s
        ]
        cased = [s.lower(), s.upper(), s.title(), s.casefold(), s.swapcase(), ("Σ A".join(s) + "Σ").lower()]
        return cased + [repr(s), "".join(classes)] + s.splitlines()  # noqa: RUF005

    points = [*range(0xD800), *range(0xE000, 0x20100), *range(0xE0000, 0xE0200), sys.maxunicode]
    text = "".join(map(chr, points))
    assert rb.udf(describe)(text) == describe(text)


def test_a_part_of_wide_text_is_found_in_a_dict():
    @rb.udf
    def score(s: str) -> int:
        points = {"ab": 1, "é": 10, "美": 100}
        return sum([points.get(word, 0) for word in s.split()]) + points[s[:2]]

    assert score("ab é 美 😀") == 112


def test_appending_leaves_other_texts_alone():
    def grow(s: str) -> list[str]:
        kept, steps = "", [s]
        for c in s:
            earlier = kept
            kept += c
            earlier += "?"
            steps += [earlier, earlier + "!", kept, kept[1:] + c, kept + kept]
        return steps

    def gather(s: str) -> str:
        kept = ""
        for c in s:
            kept += c
        return kept + str(kept.isascii())

    assert all(rb.udf(gather)(s) == gather(s) for s in ("abc" * 100, "a" * 50 + "é" * 50 + "美a"))
    compiled = rb.udf(grow)
    caller = numba.njit(lambda s: compiled(s))
    for text in ("abc" * 30, "aé" * 20 + "美b" * 20 + "😀c"):
        assert compiled(text) == caller(text) == grow(text)


def test_none_compares_and_shows_as_in_python():
    def describe(s: str | None, t: str | None, x: float | None) -> str:
        return f"{s} {x} {None} {s == t} {s != 'a'} {not s} {1 if t else 0} {s in ('a', None)} " + repr(t)

    compiled = rb.udf(describe)
    for row in [(s, t, x) for s in (None, "", "a") for t in (None, "", "a") for x in (None, 1.5)]:
        assert compiled(*row) == describe(*row)


@rb.udf
def show(x: float, n: int, large: np.uint64, single: np.float32) -> str:
    return f"{x} {n} {large} {single}"


@settings(max_examples=300)
@given(st.floats(), st.integers(-(2**63), 2**63 - 1), st.integers(0, 2**64 - 1))
@example(1e16, -(2**63), 2**64 - 1)
@example(9999999999999998.0, 10**18 - 1, 10**19 - 1)
@example(-0.0, 0, 0)
@example(1e-4, 0, 0)
@example(1.5e-5, 0, 0)
@example(1200.0, 0, 0)
def test_numbers_show_as_in_python(x, n, large):
    assert show(x, n, large, np.float32(0.1)) == f"{x} {n} {large} 0.1"


def test_times_show_as_in_numpy():
    @rb.udf
    def moment(n: int) -> str:
        day, second, fine = np.datetime64(n >> 30, "D"), np.datetime64(n >> 20, "s"), np.datetime64(n, "us")
        return f"{day} {second} {fine} {np.datetime64(n, 'ns')}"

    draw = random.Random(0)
    days = [day << 30 for day in (*range(10_950, 11_030), *range(-25_510, -25_500), -719_529, -719_528)]
    for n in [*days, *(draw.randint(-(2**bits), 2**bits) for bits in range(63) for _ in range(20))]:
        assert moment(n) == moment.__wrapped__(n)

    @rb.udf
    def label(day: datetime.date) -> str:
        return f"on {day}"

    assert label(datetime.date(2024, 2, 29)) == "on 2024-02-29"


@rb.udf
def to_int(s: str, base: int) -> int:
    return int(s) if base == 10 else int(s, base=base)


@rb.udf
def to_float(s: str) -> float:
    return float(s)


def numerals():
    parts = [*"0011789__..eE+- \x1c\0\xa0٣²xbofz()", "0x", "0b", "inf", "inity", "NaN", "e400", "e-400"]
    draw = random.Random(0)
    yield from ("".join(draw.choices(parts, k=draw.randint(0, 5))) for _ in range(20_000))
    yield from (str(sign * (2**bits + step)) for sign in (1, -1) for bits in (63, 64) for step in (-1, 0, 1))
    yield from (repr(struct.unpack("d", draw.randbytes(8))[0]) for _ in range(500))
    yield from ["5e-324", "2e-324", "3e-324", "1.8e308", "9" * 400, "0." + "0" * 400 + "1", "1e" + "9" * 30]
    yield from ["nan(1)", "-Infinity", "0x_f", "0_0", "0" * 30 + "7", "1_000.000_1e1_0"]


def test_parsing_follows_python_s_grammar():
    for text in numerals():
        assert repr(outcome(to_float, text)) == repr(outcome(float, text)), text
        for base in (10, 0, 2, 16, 36, 1):
            expected = outcome(int, text, base)
            if isinstance(expected, int) and not -(2**63) <= expected < 2**63:
                expected = OverflowError
            assert outcome(to_int, text, base) == expected, (text, base)


def test_a_failed_parse_names_the_text_and_can_be_caught(ask):
    with pytest.raises(duckdb.Error, match=r"ValueError: invalid literal for int\(\) with base 10: '1é'"):
        ask("SELECT to_int('1é', 10)", to_int)
    with pytest.raises(ValueError, match="could not convert string to float: 'x'"):
        numba.njit(lambda: to_float("x"))()

    @rb.udf
    def lenient(s: str) -> int:
        try:
            return int(s)
        except Exception:
            return -1

    assert ask("SELECT lenient(unnest(['7', 'x']))", lenient) == [7, -1]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("str((1, 2))", "argument 'object' of str() must be a number, str, bytes or None, or a date, not"),
        ("f'{[x]}'", "argument 'object' of str() must be"),
        ("s + b", "the other operand of '+' must be str, not bytes"),
        ("str(s is s)", "'is' cannot compare str or bytes. Use '=='"),
        ("str(b == 1)", "what is compared with a bytes must be bytes, not int64"),
        ("s.split(1)", "argument 'sep' of split() must be str, not int64"),
        ("s.join([x])", "argument 'iterable' of join() must be a list or a tuple of str"),
        ("s.replace(s)", "replace() takes (old, new, count)"),
        ("s.encode('latin-1')", 'encode() takes no argument but the constant "utf-8"'),
    ],
)
def test_refusals(expression, message):
    assert_refused(expression, message)


def churn(s: str) -> str:
    words = (s * 3).title().split()
    kept = ""
    for n, c in enumerate(s[1:]):
        kept += c.upper() + str(n)
    blob = b"-".join(s.encode().split()).decode()
    return kept[::-1].join(words).replace("1", "美").partition(" ")[0] + blob + "+".join(s)


def test_no_object_outlives_an_njit_call(script):
    program = f"""{inspect.getsource(churn)}
import numba
from numba.core.runtime import rtsys
compiled = rb.udf(churn)
caller = numba.njit(lambda s: compiled(s))
assert all(caller(s) == churn(s) for s in ("", "a b c", "é a", "美 é a 😀"))
counts = rtsys.get_allocation_stats()
print(counts.mi_alloc > 20, counts.mi_alloc - counts.mi_free)
"""
    assert script(program, NUMBA_NRT_STATS="1") == "True 0"


def test_memory_is_flat_over_rows_and_errors(con):
    @rb.udf
    def fussy(s: str) -> int:
        return int((s * 20_000).upper())

    def work():
        con.sql("SELECT max(length(churn('é 美 a ' || i))) FROM range(100000) t(i)").fetchall()
        for _ in range(200):
            with pytest.raises(duckdb.Error, match="ValueError"):
                con.sql("SELECT fussy('é美')").fetchall()

    rb.register(con, rb.udf(churn), fussy)
    work()
    assert is_flat(work, megabytes=4)
