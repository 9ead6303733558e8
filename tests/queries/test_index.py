import datetime
import re

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rabbet as rb

SHARED = rb.connect()
NUMBERED = "SELECT unnest($1), generate_subscripts($1, 1) - 1"


def test_lookups(db, host):
    @host
    def look_up(db, key):
        sql = "SELECT 3 * i, i / 2, nullif('name ' || i, 'name 1') FROM range($1) AS t(i)"
        index = db.index(sql, key=int, returns=(float, str | None), parameters=(5000,))
        db.close()
        return index[key], index[3], len(index), 4 in index, 6 in index, index.get(4), index.get(None)

    assert look_up(db.cursor(), 14997) == ((2499.5, "name 4999"), (0.5, None), 5000, False, True, None, None)
    with pytest.raises(KeyError, match="15000"):
        look_up(db.cursor(), 15000)


@numba.njit
def positions(index, keys):
    return [index.get(key, -1) for key in keys]


@given(
    st.one_of(
        st.lists(st.integers(-(2**63), 2**63 - 1), unique=True),
        st.lists(st.integers(-20, 20), unique=True),
        st.builds(lambda start: list(range(start, start + 9)), st.integers(-20, 20)),
    )
)
def test_integer_keys_against_a_dict(keys):
    index = SHARED.index(NUMBERED, int, int, [np.array(keys, np.int64)])
    wanted = np.array([*keys, *range(-30, 30), -(2**63), 2**63 - 1])
    expected = {key: position for position, key in enumerate(keys)}
    assert positions(index, wanted) == [expected.get(key, -1) for key in wanted]


@pytest.mark.parametrize(
    ("annotation", "keys", "missing"),
    [
        (str, ["", "é", "a text of some length"], "e"),
        (float, [0.0, float("nan"), 1.5], 2.5),
        (np.uint64, [np.uint64(2**64 - 1), np.uint64(1)], np.uint64(2)),
        (
            datetime.date,
            [np.datetime64("1960-01-01"), np.datetime64("2024-01-01")],
            np.datetime64("2024-01-02"),
        ),
    ],
)
def test_other_keys(db, annotation, keys, missing):
    index = db.index(NUMBERED, annotation, int, [keys])
    expected = [*range(len(keys)), -1]
    assert [index.get(key, -1) for key in (*keys, missing)] == expected
    assert positions(index, (*keys, missing)) == expected


@pytest.mark.parametrize(
    ("annotation", "keys", "message"),
    [
        (int, [1, 2, 1], 'an index needs unique keys, and column "k" has a duplicate: 1'),
        (int, [2**60, 1, 2**60], f"has a duplicate: {2**60}"),
        (float, [0.0, -0.0], "has a duplicate"),
        (str, ["é", "é"], "has a duplicate: é"),
        (int, [1, None], 'column "k" has a NULL'),
    ],
)
def test_bad_keys(db, annotation, keys, message):
    with pytest.raises(rb.SqlError, match=re.escape(message)):
        db.index("SELECT unnest($1) AS k, 0", annotation, int, [keys])


def test_parallel_lookups(db):
    @numba.njit(parallel=True)
    def total(index, count):
        result = 0
        for key in numba.prange(count):
            result += index[key]
        return result

    index = db.index("SELECT i, 2 * i FROM range(100000) AS t(i)", int, int)
    assert total(index, 100_000) == 100_000 * 99_999
    with pytest.raises(KeyError, match="100000"):
        total(index, 100_001)


def test_a_function_can_hold_an_index(db, ask):
    names = db.index("SELECT i, 'name number ' || i FROM range(3) AS t(i)", int, str)

    @rb.udf
    def name_of(key: int) -> str | None:
        return names.get(key)

    assert ask("SELECT name_of(i) FROM range(2, 4) AS t(i)", name_of) == ["name number 2", None]
