import copy
import doctest
import inspect
import json
import pickle
import subprocess
import sys
import threading
from collections import namedtuple
from ctypes import string_at
from pathlib import Path

import duckdb
import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError
from programs.memory import c_text

from rabbet import capi
from rabbet.capi import table

VERSION = tuple(map(int, duckdb.__version__.split(".")[:2]))
NEWEST = "duckdb_get_timestamp_tz_ns"
Hugeint = namedtuple("Hugeint", ["lower", "upper"])


def test_the_table_covers_the_loaded_duckdb():
    least = {(1, 2): 408, (1, 3): 428, (1, 4): 459, (1, 5): 545, (2, 0): 548}[VERSION]
    assert sum(hasattr(capi.duckdb_lib, name) for name in table.PROTOTYPES) >= least


def test_names_are_listed_and_documented():
    assert {*table.PROTOTYPES, "DuckDBError", "DUCKDB_TYPE_VARINT", "DUCKDB_CAST_TRY"} <= set(capi.__all__)
    assert (capi.DuckDBSuccess, capi.DUCKDB_TYPE_BIGNUM, capi.DUCKDB_ERROR_CATALOG) == (0, 35, 13)
    assert capi.duckdb_open.__doc__ == (
        "duckdb_state duckdb_open(const char *path, duckdb_database *out_database)\n\n"
        "https://duckdb.org/docs/2.0/clients/c/api.html#duckdb_open"
    )
    assert str(inspect.signature(capi.duckdb_open)) == "(path, out_database)"
    assert doctest.testmod(capi) == (0, 5)


def test_a_binding_pickles_by_name():
    assert pickle.loads(pickle.dumps(capi.duckdb_open)) is copy.deepcopy(capi.duckdb_open) is capi.duckdb_open


def structs():
    stamp = capi.duckdb_from_timestamp(1_709_210_096_000_007)
    return (
        stamp,
        capi.duckdb_to_timestamp(stamp),
        capi.duckdb_from_date(-1),
        capi.duckdb_to_date((1970, 2, 1)),
        capi.duckdb_from_time_tz(capi.duckdb_create_time_tz(3_723_000_004, -3600)),
        capi.duckdb_double_to_hugeint(-1.0),
        capi.duckdb_hugeint_to_double(Hugeint(0, 1)),
        capi.duckdb_double_to_decimal(1.25, scale=2, width=9),
        capi.duckdb_decimal_to_double(val=(9, 2, 125, 0)),
        capi.duckdb_query_progress(0),
        capi.duckdb_string_t_length((13, 0)),
        capi.duckdb_string_is_inlined((12, 0)),
        capi.duckdb_is_finite_date(2**31 - 1),
    )


@pytest.mark.parametrize("mode", [lambda function: function, njit], ids=["python", "njit"])
def test_structs_by_value(mode):
    assert mode(structs)() == (
        (2024, 2, 29, 12, 34, 56, 7),
        1_709_210_096_000_007,
        (1969, 12, 31),
        31,
        (1, 2, 3, 4, -3600),
        (2**64 - 1, -1),
        2.0**64,
        (9, 2, 125, 0),
        1.25,
        (-1.0, 0, 0),
        13,
        1,
        0,
    )


def test_a_loop_of_struct_calls_does_not_grow_the_stack():
    @njit
    def total(count):
        result = 0.0
        for i in range(count):
            result += capi.duckdb_decimal_to_double((9, 0, i % 2, 0))
        return result

    assert total(1_000_000) == 500_000


def test_a_bignum_passes_by_value():
    value = capi.duckdb_create_bignum((c_text("a"), 1, True))
    data, size, is_negative = capi.duckdb_get_bignum(value)
    assert (string_at(data, size), is_negative) == (b"a", 1)


def test_buffers_are_zeroed_words():
    def buffers():
        return capi.create_duckdb_result(), capi.create_duckdb_vector(), capi.allocate_buffer(3)

    for made in buffers(), njit(buffers)():
        assert [(each.dtype, each.tolist()) for each in made] == [(np.int64, [0] * n) for n in (6, 1, 3)]


def test_compiled_code_takes_pointers_optionals_and_bindings():
    @njit
    def run(create, number):
        value = capi.create_duckdb_value()
        value[0] = create(number if number > 0 else None)
        answer = capi.duckdb_get_int64(val_p=value[0])
        capi.duckdb_destroy_value(value.ctypes)
        return answer, value[0]

    assert run(capi.duckdb_create_int64, 7) == (7, 0)
    with pytest.raises(TypeError, match="expected int64, got None"):
        run(capi.duckdb_create_int64, 0)


def test_a_generator_may_hold_an_address_across_a_yield():
    @njit
    def bits(words):
        address = words.ctypes.data
        for row in range(2):
            yield capi.duckdb_validity_row_is_valid(address, row)
            yield capi.duckdb_validity_row_is_valid(capi.create_duckdb_value().ctypes.data, row)

    words = np.array([2])
    assert list(bits(words)) == [0, 0, 1, 0]


def test_as_func_is_a_first_class_function():
    assert njit(lambda function: function(1_000_002))(capi.duckdb_from_time.as_func) == (0, 0, 1, 2)


@pytest.mark.parametrize(
    ("call", "in_python", "in_njit"),
    [
        (
            lambda: capi.duckdb_create_varchar("a"),
            "text must be a number, not 'a'",
            "text must be an address",
        ),
        (lambda: capi.duckdb_to_date((1, 2)), "date must be a tuple of 3 numbers", r"must be Tuple\(int32, "),
        (lambda: capi.duckdb_to_date((1, 2, "3")), "date must be a tuple of 3", r"must be Tuple\(int32, "),
        (lambda: capi.duckdb_open(0), *[r"duckdb_open\(path, out_database\): missing a required"] * 2),
        (lambda: capi.duckdb_free(0, 0), *["too many positional arguments"] * 2),
        (lambda: capi.duckdb_free(0, size=0), *["unexpected keyword argument 'size'"] * 2),
    ],
)
def test_wrong_arguments_are_named(call, in_python, in_njit):
    with pytest.raises(TypeError, match=in_python):
        call()
    with pytest.raises(TypingError, match=in_njit):
        njit(call)()


def test_python_integers_beyond_a_word_are_refused():
    for function, number in (capi.duckdb_create_int64, 2**63), (capi.duckdb_create_uint64, -1):
        with pytest.raises(OverflowError):
            function(number)


@pytest.mark.skipif(VERSION >= (2, 0), reason="this DuckDB has every function")
def test_a_missing_function_says_so():
    message = f"{NEWEST} needs a newer DuckDB than {duckdb.__version__}"
    with pytest.raises(NotImplementedError, match=message):
        capi.duckdb_get_timestamp_tz_ns(0)
    with pytest.raises(TypingError, match=message):
        njit(lambda: capi.duckdb_get_timestamp_tz_ns(0))()


@pytest.mark.skipif(VERSION >= (2, 0), reason="this DuckDB catches the exception itself")
def test_a_cpp_exception_from_duckdb_reaches_python():
    with pytest.raises(RuntimeError, match="Date out of range: 2024-13-1"):
        capi.duckdb_to_date((2024, 13, 1))


def test_calls_from_python_release_the_gil(script):
    """Only another Python thread can end this query."""
    output = script("""
        import threading
        from rabbet import capi

        con, done = duckdb.connect(), threading.Event()
        handle = capi.extract_connection_ptr(con)

        def interrupt():
            while not done.wait(0.05):
                capi.duckdb_interrupt(handle)

        threading.Thread(target=interrupt).start()
        sql = np.frombuffer(b"SELECT sum(i) FROM range(1000000000000000) t(i)\\0", np.uint8)
        result = capi.create_duckdb_result()
        capi.duckdb_query(handle, sql.ctypes.data, result.ctypes.data)
        done.set()
        print(capi.duckdb_result_error_type(result.ctypes.data) == capi.DUCKDB_ERROR_INTERRUPT)
    """)
    assert output == "True"


def test_threads_may_share_a_first_call():
    barrier, answers = threading.Barrier(4), []

    def call():
        barrier.wait()
        answers.append(capi.duckdb_to_time((0, 0, 1, 2)))

    threads = [threading.Thread(target=call) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert answers == [1_000_002] * 4


def test_the_tool_makes_a_table_of_a_header(tmp_path):
    (tmp_path / "duckdb.h").write_text(
        """
        #include <stdint.h>
        typedef enum duckdb_state { DuckDBSuccess = 0, DuckDBError } duckdb_state;
        typedef struct duckdb_date duckdb_date;
        struct duckdb_date { int32_t days; };
        typedef struct _duckdb_value { void *internal_ptr; } * duckdb_value;
        duckdb_date duckdb_today(void);
        duckdb_state duckdb_parse(const char **texts, duckdb_value value);
    """.replace("        ", "")
    )
    tool = Path(__file__).parents[2] / "tools/capi_table.py"
    subprocess.run([sys.executable, tool, "duckdb.h", "--output", "table.json"], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "table.json").read_text()) == {
        "types": {
            "int32_t": "int32",
            "duckdb_date": {"days": "int32_t"},
            "duckdb_state": "int32",
            "duckdb_value": "intp",
        },
        "constants": {"DuckDBSuccess": 0, "DuckDBError": 1},
        "functions": {
            "duckdb_today": ["duckdb_date", {}],
            "duckdb_parse": ["duckdb_state", {"texts": "const char **", "value": "duckdb_value"}],
        },
    }
