"""bytes in a body gives what CPython gives."""

import functools
import itertools
import random

import numba
import pytest
from differential import LISTS, NUMBERS, TEXTS, Expressions, assert_refused, cases, outcome, sample_rows
from hypothesis import given
from hypothesis import strategies as st

import rabbet as rb

ALPHABET = [bytes([each]) for each in b"abAZ  09\t\n\r-+_'\0\"\\\x0b\x1c\x7f\x80\x85\xa0\xc1\xc9\xe1\xe9\xff"]
ROWS = list(sample_rows(ALPHABET, random.Random(0), 800))
GROUPS = {
    "texts": (
        bytes,
        TEXTS
        + cases(r"""
            b""; b"\0\xff" + s; s.replace(b"\0", b"\xe9!"); b"a\0b\xff"[i:]; repr(s).encode(); f"{s}".encode()
            s.hex().encode()
        """),
    ),
    "numbers": (
        int,
        NUMBERS
        + cases(r"""
            s[i]; s[0] - 300; i in s; s.find(j); s.count(0); s == b"\0"; sum([c for c in s]); int(s[:9])
            s.startswith((b"a", b"\xff")); t in (b"a", b"\0")
        """),
    ),
    "lists": (list[bytes], LISTS),
}


@functools.cache
def group(name):
    return Expressions(bytes, *GROUPS[name])


@pytest.mark.parametrize("name", GROUPS)
def test_operations_from_python_and_sql(name):
    for row in ROWS:
        group(name).check(row)
    group(name).check_in_sql(ROWS[:200])


@pytest.mark.parametrize("name", GROUPS)
@given(st.tuples(st.binary(), st.binary(max_size=2), st.binary(max_size=3), *[st.integers(-9, 9)] * 2))
def test_operations_on_any_bytes(name, row):
    group(name).check(row)


def test_an_njit_caller():
    @rb.udf
    def shout(s: bytes, t: bytes) -> bytes:
        kept = t.join(s[1:].upper().split())
        for i in range(len(s)):
            kept += s[i : i + 1]
        return kept + b"\0"

    caller = numba.njit(lambda s, t: shout(s, t))
    for s, t, *_ in ROWS[:200]:
        assert caller(s, t) == shout(s, t) == shout.__wrapped__(s, t)


def test_decoding_is_strict():
    @rb.udf
    def decode(data: bytes) -> str:
        return data.decode()

    edges = b"\x00\x7f\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xc4\xe0\xed\xef\xf0\xf4\xf5"
    for size in range(5):
        for data in map(bytes, itertools.product(edges, repeat=size)):
            assert outcome(decode, data) == outcome(bytes.decode, data), data


def test_a_lone_surrogate_cannot_be_encoded():
    @rb.udf
    def encode(point: int) -> bytes:
        return chr(point).encode(encoding="utf-8")

    for point in (0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xD800, 0xDFFF, 0xFFFF, 0x10000, 0x10FFFF):
        assert outcome(encode, point) == outcome(encode.__wrapped__, point)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("b.split(',')", "argument 'sep' of split() must be bytes, not str"),
        ("b + s", "the other operand of '+' must be bytes, not str"),
        ("b.decode('utf-8', 'ignore')", 'decode() takes no argument but the constant "utf-8"'),
    ],
)
def test_refusals(expression, message):
    assert_refused(expression, message)
