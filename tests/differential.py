"""Compares expressions and bodies with CPython. One function holds many, so that it compiles once."""

import itertools
import math
import textwrap

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import rabbet as rb


class Expressions:
    """`sources` may use s, t and u, of type `kind`, and the integers i and j."""

    def __init__(self, kind, result, sources):
        self.sources = sources
        self.kind = kind
        branches = "".join(f"    if which == {n}:\n        return {each}\n" for n, each in enumerate(sources))
        scope = {"K": kind, "R": result}
        exec(
            f"def pick(which: int, s: K, t: K, u: K, i: int, j: int) -> R:\n{branches}    raise KeyError",
            scope,
        )
        self.function = rb.udf(scope["pick"])

    def check(self, arguments, compiled=None, plain=None):
        for which, source in enumerate(self.sources):
            expected = outcome(plain or self.function.__wrapped__, which, *arguments)
            assert outcome(compiled or self.function, which, *arguments) == expected, source

    def check_in_sql(self, rows):
        """All rows that raise nothing, in one query."""
        plain = self.function.__wrapped__
        calls = [(which, *row) for which, row in itertools.product(range(len(self.sources)), rows)]
        calls = [call for call in calls if not isinstance(outcome(plain, *call), type)]
        with duckdb.connect() as con:
            rb.register(con, self.function)
            con.register("calls", pa.table(list(zip(*calls, strict=True)), names=list("wstuij")))
            found = con.sql("SELECT pick(w, s, t, u, i, j) FROM calls").fetchall()
        assert [row[0] for row in found] == [plain(*call) for call in calls]


def outcome(function, *arguments):
    """The result, or the class of the exception."""
    try:
        return function(*arguments)
    except UnicodeError:
        return UnicodeError
    except (ValueError, TypeError, LookupError, ArithmeticError, NameError, MemoryError) as error:
        return type(error)


def define(head, body, **names):
    """A plain function from its `head`, such as "(x: int) -> int". The last line of `body` is returned."""
    scope = {"np": np, "math": math, **names}
    exec(f"def body{head}:\n{textwrap.indent(_returning(body), '    ')}", scope)
    return scope["body"]


def _returning(body):
    *statements, last = body.splitlines()
    return "\n".join([*statements, last if last.startswith(" ") else f"return {last}"])


def define_branches(parameters, result, bodies, **names):
    """One function, whose first parameter says which body runs."""
    branches = [f"if which == {n}:\n{textwrap.indent(_returning(b), '    ')}" for n, b in enumerate(bodies)]
    return define(f"(which: int, {parameters}) -> {result}", "\n".join(branches), **names)


def check_bodies(parameters, result, bodies, rows, **names):
    """Each body gives what CPython does for each row, or OverflowError for an integer beyond int64."""
    plain = define_branches(parameters, result, bodies, **names)
    compiled = rb.udf(plain)
    for (which, body), row in itertools.product(enumerate(bodies), rows):
        expected = outcome(plain, which, *row)
        if isinstance(expected, int) and not -(2**63) <= expected < 2**63:
            expected = OverflowError
        found = outcome(compiled, which, *row)
        assert found == expected, (body, row, found, expected)


def refusal(head, body, **names):
    """The message of the CompileError."""
    with pytest.raises(rb.CompileError) as caught:
        rb.udf(define(head, body, **names)).explain()
    return str(caught.value)


def is_vectorized(head, body, **names):
    return ": vectorized" in rb.udf(define(head, body, **names)).explain()


def assert_refused(expression, message):
    scope = {}
    exec(f"def body(s: str, b: bytes, x: float) -> int:\n    return len({expression})", scope)
    with pytest.raises(rb.CompileError) as caught:
        rb.udf(scope["body"])("", b"", 0.0)
    assert message in str(caught.value)


def cases(text):
    return [each.strip() for each in text.replace("\n", ";").split(";") if each.strip()]


# What str and bytes have in common, by the type of the result.
TEXTS = cases("""
    s + t; s + t + u + s; s * (i % 5 - 1); 2 * s; s[i:j]; s[i:]; s[:2]; s[-3:]; s[::-1]; s[i:j:2]; s[j::i]
    s.lower(); s.upper(); s.capitalize(); s.title(); s.swapcase(); (s * 40).upper()
    s.strip(); s.lstrip(); s.rstrip(None); s.strip(t); s.lstrip(t); s.rstrip(t)
    s.removeprefix(t); s.removesuffix(t); s.replace(t, u); s.replace(t, u, i); s.replace(t[:1], u[:1])
    s.ljust(i % 20); s.rjust(i % 20, t); s.center(i % 20, t[:1]); s.zfill(i % 20)
    s.expandtabs(); s.expandtabs(tabsize=i % 9 - 2); t.join((s, u, s)); t.join(s.split()); t.join([s, u])
    s.partition(t)[0]; s.partition(t)[1]; s.partition(t)[2]
    s.rpartition(t)[0]; s.rpartition(t)[1]; s.rpartition(t)[2]
""")
NUMBERS = cases("""
    len(s); ord(t); bool(s); not s; s == t; s != t; s < t; s <= t; s > t; s >= t;
    s[:1] == t[:1]; s[:1] < t[:1]
    t in s; t not in s; t in (s, u); t in [s, u]; t in s.split(); (s * 60).find(t + u); s.find(t, None, j)
    s.find(t); s.find(t, i); s.find(t, i, j); s.rfind(t); s.rfind(t, i, j); s.index(t); s.rindex(t, i)
    s.count(t); s.count(t, i, j); s.startswith(t); s.startswith(t, i, j); s.startswith((t, u))
    s.endswith(t); s.endswith(t, i, j); s.endswith((t, u), i)
    s.isalpha(); s.isalnum(); s.isdigit(); s.isspace(); s.islower(); s.isupper(); s.istitle(); s.isascii()
    t.isalpha(); t.isalnum(); t.isdigit(); t.isspace(); t.islower(); t.isupper(); t.istitle(); t.isascii()
""")
LISTS = cases("""
    s.split(); s.split(t); s.split(t, i); s.split(None, i); s.split(maxsplit=i); s.split(maxsplit=1, sep=t)
    s.rsplit(); s.rsplit(t); s.rsplit(t, i); s.rsplit(maxsplit=i); (s * 9).split(t); (s * 9).rsplit()
    s.splitlines(); s.splitlines(keepends=True)
""")


def sample_rows(alphabet, draw, count):
    """Arguments for Expressions, in which t often occurs in s. `alphabet` is a list of str or of bytes."""

    def text(letters, longest):
        return alphabet[0][:0].join(draw.choices(letters, k=draw.randint(0, longest)))

    def number():
        return draw.choice([-(2**63), 2**63 - 1]) if draw.random() < 0.05 else draw.randint(-8, 12)

    for _ in range(count):
        letters = draw.sample(alphabet[: draw.choice([16, len(alphabet)])], draw.randint(1, 6))
        yield text(letters, draw.choice([4, 20])), text(letters, 2), text(alphabet, 2), number(), number()
