"""Python's connections, and the choice of library."""

import subprocess
from unittest import mock

import duckdb
import pytest
from programs.memory import c_text

import rabbet as rb
from rabbet import capi

IS_VERSION_1 = duckdb.__version__.startswith("1.")


def run(con, sql):
    result = capi.create_duckdb_result()
    state = capi.duckdb_query(capi.extract_connection_ptr(con), c_text(sql), result.ctypes.data)
    capi.duckdb_destroy_result(result.ctypes.data)
    return state


def test_the_handle_is_the_connection_itself(con):
    assert run(con, "CREATE TEMP TABLE t AS SELECT 7") == capi.DuckDBSuccess
    assert run(con.cursor(), "FROM t") == capi.DuckDBError
    assert con.execute("FROM t").fetchall() == [(7,)]


def test_extracting_leaves_an_open_result_alone(con):
    con.execute("FROM range(100000)").fetchone()
    capi.extract_connection_ptr(con)
    assert len(con.fetchall()) == 99_999


def test_complete_open_result_makes_way_for_a_c_query(con):
    con.execute("FROM range(10000000)").fetchone()
    assert IS_VERSION_1 or run(con, "SELECT 1") == capi.DuckDBError
    capi.complete_open_result(con)
    assert run(con, "SELECT 1") == capi.DuckDBSuccess


@pytest.mark.parametrize("function", [capi.extract_connection_ptr, capi.complete_open_result])
@pytest.mark.parametrize(
    "other", [None, duckdb, mock.Mock(spec=duckdb.DuckDBPyConnection)], ids=["none", "module", "mock"]
)
def test_another_type_is_refused(function, other):
    with pytest.raises(TypeError, match=r"expected a connection from duckdb.connect\(\), not"):
        function(other)


def test_a_closed_connection_is_refused(con):
    cursor = con.cursor()
    con.close()
    for closed in con, cursor:
        with pytest.raises(RuntimeError, match="needs an open connection, and this one is closed"):
            capi.extract_connection_ptr(closed)


@pytest.mark.parametrize(
    ("version", "reason"),
    [
        ("1.3.2", "DuckDB 1.3.2 is not supported"),
        ("2.1.0", "DuckDB 2.1.0 is not supported"),
        ("2.0.9" if IS_VERSION_1 else "1.4.9", "has an unknown layout"),
    ],
)
def test_a_connection_that_cannot_be_verified_is_refused(con, monkeypatch, version, reason):
    monkeypatch.setattr(duckdb, "__version__", version)
    with pytest.raises(RuntimeError, match=reason):
        capi.extract_connection_ptr(con)


@pytest.mark.skipif(duckdb.__version__ >= "1.5", reason="rb.register works here")
def test_register_is_refused_before_1_5(con):
    with pytest.raises(RuntimeError, match=f"DuckDB {duckdb.__version__} is not supported"):
        rb.register(con, rb.udf(lambda: 1, signatures=[((), int)]))


def test_the_library_in_use_is_the_wheels():
    assert (capi.loaded_library_version(), capi.libraries_coordinated()) == (duckdb.__version__, True)
    assert capi.load_duckdb()._name == capi.find_duckdb_shared_lib()


def test_a_stand_in_serves_only_a_wheel_that_hides_its_c_api(script, tmp_path):
    for name, version in ("same", duckdb.__version__), ("other", "1.1.3"):
        source = f"""extern "C" const char* duckdb_library_version() {{ return "v{version}"; }}
                     extern "C" long duckdb_vector_size() {{ return 123; }}"""
        command = ["g++", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / f"{name}.so"]
        subprocess.run(command, input=source.encode(), check=True)
    output = script(f"""
        import os, sys
        from rabbet import duckdb_library

        os.chdir({str(tmp_path)!r})
        os.environ["RABBET_LIBDUCKDB"] = "./other.so"
        wheel = sys.modules[duckdb.DuckDBPyConnection.__module__]
        print(duckdb_library.load_c_api() == wheel.__file__)

        wheel.__file__ = np._core._multiarray_umath.__file__
        for path in "", "./absent.so", wheel.__file__, "./other.so", "./same.so":
            os.environ["RABBET_LIBDUCKDB"] = path
            try:
                duckdb_library.load_c_api()
            except RuntimeError as error:
                print(error)

        from rabbet import capi
        print(capi.duckdb_vector_size(), capi.find_duckdb_shared_lib())
    """)
    ignored, unset, absent, foreign, other, same = output.splitlines()
    assert (ignored, same) == ("True", "123 ./same.so")
    assert f"RABBET_LIBDUCKDB is not set to the path of libduckdb {duckdb.__version__}" in unset
    assert absent.startswith("RABBET_LIBDUCKDB: ./absent.so: cannot open")
    assert "which is not DuckDB" in foreign
    assert other == (
        f"RABBET_LIBDUCKDB names ./other.so, which is DuckDB v1.1.3. "
        f"It must be DuckDB v{duckdb.__version__}, as in Python's duckdb package"
    )
