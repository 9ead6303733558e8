"""rabbet.dask, on Dask's threads and on a cluster of worker processes."""

import datetime
from pathlib import Path

import dask
import dask.dataframe as dd
import duckdb
import pandas as pd
import pytest

import rabbet as rb
import rabbet.dask
import rabbet.stream as rdb

PLAN = """
    # '{recording}' is not DISPOSABLE
    DECLARE x INTEGER STREAM src, 1/2 TEXTFILE '{recording}'
    SELECT share(12, x) AS y, AVG(x : 2) AS mean STREAM out FROM src
"""


@rb.udf
def share(total: int, parts: int) -> int:
    return total // parts


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rows(frame):
    computed = frame.compute()
    assert computed.dtypes.equals(frame.dtypes)
    return [
        tuple(None if each is pd.NA else each for each in row) for row in computed.itertuples(index=False)
    ]


def parquet(path, select):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(select).write_parquet(path)


def test_a_query_sees_one_partition_at_a_time():
    data = pd.DataFrame({"x": pd.array([2**60 + 1, None, 4, 6], "Int64"), "tag": list("aabb")})
    frame = dd.from_pandas(data.rename_axis("id"), npartitions=2)
    query = """SELECT id, tag, share(x, $parts) AS y, count(*) OVER () AS n
        FROM t WHERE id <> $left_out ORDER BY id;"""
    result = rabbet.dask.query(query, frame, share, table="t", parameters={"parts": 1, "left_out": 2})
    assert rows(result) == [(0, "a", 2**60 + 1, 2), (1, "a", None, 2), (3, "b", 6, 1)]
    assert not result.known_divisions
    assert rows(rabbet.dask.query("SELECT y FROM part WHERE y = 6", result)) == [(6,)]
    assert result.y.min().compute() == 6


def test_a_column_of_objects_takes_its_type_from_the_first_partition():
    day = datetime.date(2020, 2, 29)
    with dask.config.set({"dataframe.convert-string": False}):
        frame = dd.from_pandas(pd.DataFrame({"day": [day, None]}), npartitions=2)
        assert rows(rabbet.dask.query("FROM part", frame)) == [(day,), (None,)]


def test_parquet_files():
    parquet("data/year=1/it's [a]*.parquet", "SELECT 4 AS x, 1 AS z")
    parquet("data/year=1/it's a.parquet", "SELECT 2 AS z, 6 AS x")
    parquet("data/year=2/b.parquet", "SELECT 1 AS x, 3 AS z WHERE false")
    for source in ("data", "data/*/*.parquet", sorted(Path("data").rglob("*.parquet"))):
        result = rabbet.dask.query("SELECT *, share(12, x) AS y FROM part", source, share)
        assert (result.npartitions, rows(result)) == (3, [(4, 1, 1, 3), (6, 2, 1, 2)])
    assert rows(result[["y"]]) == [(3,), (2,)]


def test_errors_name_the_file():
    parquet("a.parquet", "SELECT 1 AS x")
    parquet("b.parquet", "SELECT 0::BIGINT AS x")
    with pytest.raises(duckdb.Error, match=r"(?s)share.*ZeroDivisionError.*b\.parquet"):
        rabbet.dask.query("SELECT share(1, x) FROM part", "*.parquet", share).compute()
    with pytest.raises(ValueError, match=r"(?s)\(x int64\), and the first one's has \(x int32\).*b\.parquet"):
        rabbet.dask.query("FROM part", "*.parquet").compute()


def test_globals_are_read_for_each_query():
    step = [1]
    plus = rb.udf(lambda x: x + step[0], name="plus", signatures=[((int,), int)])
    frame = dd.from_dict({"x": [1]}, npartitions=1)
    assert rows(rabbet.dask.query("SELECT plus(x) FROM part", frame, plus)) == [(2,)]
    step[0] = 5
    assert rows(rabbet.dask.query("SELECT plus(x) FROM part", frame, plus)) == [(6,)]


@pytest.mark.parametrize(
    ("sql", "source", "error", "message"),
    [
        ("SELECT shaer(x, 1) FROM part", "a.parquet", duckdb.CatalogException, "share"),
        ("SELECT x, x FROM part", "a.parquet", ValueError, "two columns of the result have one name"),
        ("CREATE TABLE t AS FROM part", "a.parquet", ValueError, "one SELECT statement"),
        ("FROM part", "*.pq", FileNotFoundError, r"no file matches '\*\.pq'"),
        ("FROM part", [], ValueError, "the list of files is empty"),
        ("FROM part", pd.DataFrame({"x": [1]}), TypeError, "not DataFrame. Use dask.dataframe.from_pandas"),
    ],
)
def test_a_bad_query_is_refused_before_any_task(sql, source, error, message):
    parquet("a.parquet", "SELECT 1 AS x")
    with pytest.raises(error, match=message):
        rabbet.dask.query(sql, source, share)


def test_a_plan_over_recordings():
    first, second = Path("O'Brien\n' HOLD.txt").resolve(), Path("b.txt").resolve()
    first.write_text("1 2 NULL")
    second.write_text("3 4")
    assert rows(rabbet.dask.run(PLAN, "*.txt", share, stream="out")) == [
        (str(first), 0, 0.5, 6, 1.5),
        (str(first), 1, 1.0, None, 2.0),
        (str(second), 0, 0.5, 3, 3.5),
    ]
    assert len(rabbet.dask.run(PLAN, [first], share, stream="out", slots=2)) == 1
    second.write_text("3 0")
    with pytest.raises(rdb.FunctionError, match=r"(?s)ZeroDivisionError.*b\.txt"):
        rabbet.dask.run(PLAN, "*.txt", share, stream="out").compute()


@pytest.mark.parametrize("kept", ["VOLATILE", "RETENTION 1 1"])
def test_a_stream_that_keeps_little_comes_whole(kept):
    Path("a.txt").write_text("1 2 oops 4")
    plan = PLAN.replace("FROM src", f"FROM src {kept}")
    result = rabbet.dask.run(plan, "a.txt", share, stream="out", bad_tokens="null")
    assert [row[1:] for row in rows(result)] == [(0, 0.5, 6, 1.5), (1, 1.0, None, 2.0), (2, 1.5, 3, 4.0)]
    assert list(result.columns[3:]) == ["y", "mean"]
    assert result.groupby("recording", observed=True).y.sum().compute().tolist() == [9]


def test_a_store_is_replaced_only_when_its_recording_runs():
    Path("a.txt").write_text("1 2 3")
    Path("a.txt.out").mkdir()
    plan = "STORAGE '{recording}.out'" + PLAN
    rabbet.dask.run(plan, "a.txt", share, stream="src").compute()
    rabbet.dask.run(plan, "a.txt", share, stream="out")
    with rdb.Storage("out", "out", "a.txt.out") as stored:
        assert len(stored) == 2
    assert {path.stem for path in Path("a.txt.out").glob("*.desc")} == {"src", "out"}


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("TEXTFILE '{recording}'", "TEXTFILE 'a.txt'", ValueError, "must say where it reads a recording"),
        ("TEXTFILE '{recording}'", "TEXTFILE '{recording}' disposable", ValueError, "can be DISPOSABLE"),
        ("TEXTFILE '{recording}'", "TEXTFILE '{recording}' REPEAT", ValueError, "it needs slots="),
        ("DECLARE", "DECLARE y BYTE STREAM live, 1 PUSH\nDECLARE", ValueError, "nothing would feed a PUSH"),
        ("DECLARE", "STORAGE 'all'\nDECLARE", ValueError, "each recording needs a store of its own"),
        ("AS y", "AS record_time", ValueError, "has its own column 'record_time'"),
        ("share(", "shaer(", rdb.CompileError, "did you mean 'share'"),
        ("STREAM out", "STREAM other", KeyError, "out"),
    ],
)
def test_a_bad_plan_is_refused_before_any_task(old, new, error, message):
    Path("a.txt").write_text("1 2")
    with pytest.raises(error, match=message):
        rabbet.dask.run(PLAN.replace(old, new), ["a.txt"], share, stream="out")
    assert Path("a.txt").exists()


def test_a_cluster_that_loses_a_worker(script):
    """The functions live in `__main__`. No worker shares a disk cache, and each counts what it compiles."""
    printed = script(
        """
        import logging, os, pathlib, signal
        import dask.dataframe as dd, distributed, numba, rabbet.dask, rabbet.stream

        def count_compilations():
            from rabbet.functions import compiler
            original, compiler.names = compiler.compile_overload, []
            def counted(declaration, *more):
                compiler.names.append(declaration.name)
                return original(declaration, *more)
            compiler.compile_overload = counted

        def compilations():
            from rabbet.functions import compiler
            return sorted(compiler.names)

        def kill_one_worker(partition):
            if partition.x.iloc[0] == 700 and not os.path.exists("killed"):
                pathlib.Path("killed").write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            return partition

        if __name__ == "__main__":
            OFFSET = 7

            @numba.njit
            def callee(x):
                return x + OFFSET

            @rb.udf
            def shifted(x: int) -> int:
                if x < 0:
                    raise ValueError("below zero")
                return callee(x)

            @rb.aggregate
            def most(x: list[int]) -> int:
                return x.max()

            logging.disable()
            options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
            with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
                client = distributed.Client(cluster)
                client.register_worker_callbacks(count_compilations)
                frame = dd.from_dict({"x": range(1200)}, npartitions=12)
                frame = frame.map_partitions(kill_one_worker, meta=frame)
                result = rabbet.dask.query("SELECT most(shifted(x)) AS y FROM part", frame, shifted, most)
                print(result.compute().y.tolist() == list(range(106, 1207, 100)))
                print(int(pathlib.Path("killed").read_text()) != os.getpid())

                for i in range(6):
                    pathlib.Path(f"{i}.txt").write_text(f"{i} 0 {10 * i}")
                plan = "DECLARE x INTEGER STREAM s, 1 TEXTFILE '{recording}'\\n"
                plan += "SELECT most(shifted(x) : 3) AS y STREAM out FROM s"
                result = rabbet.dask.run(plan, "*.txt", shifted, most, stream="out")
                print(result.compute().y.tolist())
                print({tuple(names) for names in client.run(compilations).values() if names})

                pathlib.Path("5.txt").write_text("1 2 -3")
                try:
                    result.compute()
                except rabbet.stream.FunctionError as error:
                    print(str(error).endswith("below zero"), "5.txt" in error.__notes__[0])
                client.close()
        """,
        RABBET_CACHE="0",
    )
    assert printed.splitlines() == [
        "True",
        "True",
        "[7, 17, 27, 37, 47, 57]",
        "{('most', 'shifted')}",
        "True True",
    ]
