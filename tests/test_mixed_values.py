"""Values that change their form on the way: integers among floats, scaled durations, Numba's texts."""

import datetime
import itertools
from typing import NamedTuple

import numba
import pytest
from differential import cases, check_bodies, define, define_branches, is_vectorized

import rabbet as rb


class Tagged(NamedTuple):
    tags: list[str | None]
    n: int


def test_an_integer_among_floats_is_never_rounded():
    bodies = [
        *cases("[n, 0.5][0]; (n, 0.5)[which * 0]; max({n, 0.5})"),
        "x = 0.5\nfor _ in range(3):\n    x = n\nx",
        "a = [0.5]\na.append(n)\na[1]",
        "b = [0.5]\nb.extend([n])\nb[1]",
        "c = [0.5]\nc[0] = n\nc[0]",
    ]
    function = rb.udf(define_branches("n: int", "int", [*bodies, "int(n * 1.0)"]))
    for which in range(len(bodies)):
        assert function(which, 2**60) == 2**60
        with pytest.raises(ValueError, match="no float equals it"):
            function(which, 2**53 + 1)
    assert function(len(bodies), 2**53 + 1) == 2**53
    assert is_vectorized("(n: int) -> float", "(n if n > 0 else 0.5) + 1")


def test_durations_scale_as_in_python():
    bodies = cases(
        "(b - a) / n; (b - a) // n; (b - a) * (n / 8); t / n; t // n; n / 4 * t; t / (n / 4); t * n"
    )
    first = datetime.date(2024, 1, 1)
    rows = [
        (first, first + datetime.timedelta(count), datetime.timedelta(microseconds=count), n)
        for count, n in itertools.product(range(-7, 8), (-4, -2, 0, 1, 2, 3))
    ]
    check_bodies(
        "a: date, b: date, t: span, n: int", "span", bodies, rows, date=datetime.date, span=datetime.timedelta
    )


def test_numbas_slice_of_wide_text_is_found_in_a_dict():
    @rb.udf
    def find(text: str, more: Tagged) -> int:
        known = {"ab": 1, "é": 2}
        return known.get(text, 0) + 10 * known.get(more.tags[0] or "", 0)

    assert numba.njit(lambda s: find(s[1:3], Tagged([s[3:]], 0)))("Жabé") == 21
    upper = rb.udf(define("(s: str) -> str", "(s + s).upper()"))
    assert numba.njit(lambda point: upper(chr(point)))(233) == "ÉÉ"


def test_text_of_each_length_around_one_word_of_positions():
    bodies = ["s.split()", "s.split(' ')", "s.split('Ж', 2)", "[s.lower(), s.upper(), str(s.find('é'))]"]
    texts = ["A\tb \x1c\x08\x0e!\x1b  z\r", "éZ a", "Ж aé", "😀Ж Bé"]
    rows = [((text * 70)[at:][:length],) for text in texts for length in range(68) for at in (0, 1)]
    check_bodies("s: str", "list[str]", bodies, rows)
