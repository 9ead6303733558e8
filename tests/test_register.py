"""Names, redefinition, and what registering must leave alone."""

import gc
import threading

import duckdb
import pytest

import rabbet as rb


def constant(value, *parameters, name="f", **options):
    function = [lambda: value, lambda a: value, lambda a, b: value][len(parameters)]
    return rb.udf(function, name=name, signatures=[(parameters, type(value))], **options)


def one(con, sql):
    [(value,)] = con.execute(sql).fetchall()
    return value


def test_registering_again_replaces_the_function_whatever_its_types(con):
    rb.register(con, constant(1, int))
    assert one(con, "SELECT f(0)") == 1
    for value, parameter, name in [(2, int, "F"), ("three", int, "f"), (4.5, float, "f"), (5, int, "f")]:
        rb.register(con, constant(value, parameter, name=name))
        assert one(con, "SELECT F(0::BIGINT)") == value
    rb.register(con, constant(6, int, int))
    with pytest.raises(duckdb.BinderException, match="No function matches"):
        con.execute("SELECT f(0)")
    assert one(con, "SELECT count(*) FROM duckdb_functions() WHERE function_name = 'f'") == 1


@pytest.mark.parametrize("volatile", [False, True])
def test_a_prepared_statement_never_runs_the_old_body(con, volatile):
    rb.register(con, constant(1, int, volatile=volatile))
    con.execute("PREPARE p AS SELECT f(0) + f(range) FROM range(1)")
    assert one(con, "EXECUTE p") == 2
    rb.register(con, constant(10, int, volatile=volatile))
    assert one(con, "EXECUTE p") == 20
    rb.register(con, constant(100, float, volatile=volatile))
    if volatile:
        with pytest.raises(duckdb.Error, match="was registered again with other types"):
            con.execute("EXECUTE p").fetchall()
    else:
        assert one(con, "EXECUTE p") == 200


def test_globals_are_read_at_first_use_and_at_each_registration(con):
    rate = 2

    @rb.udf
    def scaled(x: int) -> int:
        return x * rate

    rate = 3
    assert scaled(1) == 3
    rate = 4
    assert scaled(1) == 3
    rb.register(con, scaled)
    rate = 5
    assert (scaled(1), one(con, "SELECT scaled(1)")) == (4, 4)


def test_a_builtin_name_needs_override(con):
    with pytest.raises(
        ValueError, match=r"DuckDB already has a function upper\. Pass name=, or override=True"
    ):
        rb.register(con, constant(1, str, name="other"), constant(1, str, name="UPPER"))
    assert one(con, "SELECT upper('a')") == "A"
    assert one(con, "SELECT count(*) FROM duckdb_functions() WHERE function_name = 'other'") == 0
    rb.register(con, constant(1, str, name="upper"), override=True)
    assert one(con, "SELECT upper('a')") == 1
    with duckdb.connect() as other:
        assert one(other, "SELECT upper('a')") == "A"


@pytest.mark.parametrize(
    ("name", "message"), [("sum", "built-in aggregate"), ("nullif", "built-in macro"), ("mine", "would hide")]
)
def test_names_that_cannot_be_taken(con, name, message):
    con.execute("CREATE MACRO mine(x) AS x")
    with pytest.raises(ValueError, match=message):
        rb.register(con, constant(1, int), name=name, override=True)


def test_the_name_of_a_table_function_is_free(con):
    try:
        rb.register(con, constant(1, int), name="read_csv")
    except ValueError as error:
        assert "Pass name=" in str(error)
        assert one(con, "SELECT count(*) > 0 FROM duckdb_functions() WHERE function_name = 'read_csv'")
    else:
        assert one(con, "SELECT read_csv(1)") == 1


def test_a_name_stays_text(con):
    name = "größe\"; DROP TABLE t; --'%s"
    con.execute("CREATE TABLE t AS SELECT 1")
    for value in (1, "x"):
        rb.register(con, constant(value, int), name=name)
    quoted = name.replace('"', '""')
    assert one(con, f'SELECT "{quoted}"(0) FROM t') == "x"


def test_an_open_result_keeps_its_rows(con):
    rb.register(con, constant(1, int))
    con.execute("SELECT range, f(range) FROM range(1000000)")
    assert con.fetchone() == (0, 1)
    rb.register(con, constant("x", int), constant(2, int, name="g"))
    rest = con.fetchall()
    assert (len(rest), rest[-1]) == (999_999, (999_999, 1))


def test_a_transaction_is_undisturbed_and_its_rollback_keeps_the_function(con):
    rb.register(con, constant(1, int))
    con.execute("CREATE TABLE t (x INT); BEGIN; INSERT INTO t SELECT f(0)")
    rb.register(con, constant(2, int), constant(3, int, name="g"))
    with pytest.raises(ValueError, match="already has"):
        rb.register(con, constant(1, int, name="abs"))
    con.execute("INSERT INTO t SELECT f(0)")
    assert one(con, "SELECT sum(x) FROM t") == 3
    con.execute("ROLLBACK")
    assert one(con, "SELECT [count(*), f(0), g(0)] FROM t") == [0, 2, 3]


def test_a_function_lives_as_long_as_its_database(con):
    cursor = con.cursor()
    rb.register(cursor, constant(7, int))
    cursor.close()
    gc.collect()
    constant(8, int)(0)  # loading code frees whatever is retired
    assert one(con.cursor(), "SELECT f(0)") == 7


def test_databases_are_independent_and_files_are_released(tmp_path):
    for value in range(3):
        with duckdb.connect(tmp_path / "a.duckdb") as a, duckdb.connect() as b:
            with pytest.raises(duckdb.CatalogException):
                a.execute("SELECT f(0)")
            rb.register(a, constant(value, int))
            rb.register(b, constant("b", int))
            assert (one(a, "SELECT f(0)"), one(b, "SELECT f(0)")) == (value, "b")
    with duckdb.connect(tmp_path / "a.duckdb", read_only=True) as a:
        rb.register(a, constant(1, int))
        rb.register(a, constant(1.5, int))
        assert one(a, "SELECT f(0)") == 1.5


def test_a_function_never_vanishes_while_it_is_replaced(con):
    versions = [constant(1, int), constant(2, int, volatile=True), constant(3.0, int)]
    rb.register(con, versions[0])
    seen, errors, done = set(), [], threading.Event()

    def query(cursor):
        while not done.is_set():
            try:
                seen.add(one(cursor, "SELECT max(f(range)) FROM range(3000)"))
            except duckdb.Error as error:
                errors.append(str(error))

    thread = threading.Thread(target=query, args=(con.cursor(),))
    thread.start()
    try:
        for turn in range(100_000):
            rb.register(con, versions[turn % 3])
            if turn >= 300 and len(seen) > 1:
                break
    finally:
        done.set()
        thread.join()
    assert seen <= {1, 2, 3} and len(seen) > 1
    assert [error for error in errors if "was registered again" not in error] == []


def test_a_closed_connection_is_refused():
    con = duckdb.connect()
    con.close()
    with pytest.raises(duckdb.ConnectionException, match="register needs an open connection"):
        rb.register(con, constant(1))


def test_wrong_arguments(con):
    with pytest.raises(
        TypeError, match=r"takes a connection from duckdb.connect\(\) or a stream engine first"
    ):
        rb.register("file.duckdb", constant(1))
    with pytest.raises(TypeError, match=r"takes what @rb.udf, @rb.aggregate or"):
        rb.register(con, len)
    with pytest.raises(ValueError, match="name= goes with exactly one function, not 2"):
        rb.register(con, constant(1), constant(2), name="g")
    with pytest.raises(ValueError, match="two of these functions are named f"):
        rb.register(con, constant(1), constant(2, name="F"))
    with pytest.raises(ValueError, match="printable characters"):
        rb.register(con, constant(1), name="a\0b")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("duckdb.__version__ = '2.1.0'", "DuckDB 2.1.0 is not supported"),
        ("duckdb.__version__ = '1.5.9' if duckdb.__version__ > '2' else '2.0.9'", "has an unknown layout"),
        (
            "import _duckdb; _duckdb.__file__ = np._core._multiarray_umath.__file__",
            "does not export its C API",
        ),
    ],
)
def test_a_duckdb_that_cannot_work_is_refused(script, change, reason):
    message = script(f"""
        {change}
        try:
            rb.register(duckdb.connect(), rb.udf(lambda: 1, signatures=[((), int)]))
        except RuntimeError as error:
            print(error)
    """)
    assert reason in message
    assert "DuckDB 1.5.x and 2.0.x" in message
