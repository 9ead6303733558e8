"""One row type that holds every kind of value, and a table of such rows."""

import datetime as dt
from typing import NamedTuple

import numpy as np


class Point(NamedTuple):
    x: float
    y: int | None


class Everything(NamedTuple):
    flag: bool
    tiny: np.int8
    huge: np.uint64
    single: np.float32
    number: float | None
    text: str
    blob: bytes
    day: dt.date
    moment: dt.datetime
    span: dt.timedelta
    numbers: list[float]
    points: list[Point | None]
    words: list[list[str]] | None


TABLE = """
    CREATE TABLE t AS SELECT i, i % 5 AS k, {
        flag: i % 2 = 0, tiny: (i % 100)::TINYINT, huge: hash(i), single: (i / 8)::FLOAT,
        number: nullif(i % 4, 0)::DOUBLE, text: repeat('aé😀'[1 + i % 3], i % 20),
        blob: encode(repeat('b', i % 20)), day: DATE '2000-01-01' + i::INT,
        moment: TIMESTAMP '2000-01-01' + to_microseconds(i), span: to_hours(i % 20),
        numbers: range(i % 4)::DOUBLE[], points: [{x: i::DOUBLE, y: nullif(i % 2, 0)}, NULL][:i % 3],
        words: CASE WHEN i % 3 > 0 THEN [['a word that is long ' || i], []] END
    } AS e
    FROM range(3000) r(i)
"""
