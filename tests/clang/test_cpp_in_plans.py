"""C++ functions and aggregates in stream plans, through the command, and on Dask's workers."""

from pathlib import Path

import numpy as np
import pytest

import rabbet as rb
import rabbet.stream as rdb
from rabbet.command import main

FUNCTIONS = '''
import rabbet as rb

lib = rb.cpp("""
    double wave(double x) { return std::sin(x); }
    std::optional<int> half(int x) {
        if (x < 0) throw std::domain_error("below zero");
        return x % 2 ? std::nullopt : std::optional(x / 2);
    }
    struct Drift {
        double first = 0, last = 0;
        bool is_empty = true;
        void update(double x) { first = is_empty ? x : first; last = x; is_empty = false; }
        void combine(const Drift& later) { if (!later.is_empty) update(later.first), update(later.last); }
        double finalize() const { return last - first; }
    };
    struct Digits {
        std::string text;
        void update(int x) { text += std::to_string(x); }
        void combine(const Digits& later) { text += later.text; }
        std::string finalize() const { return text; }
    };
""")
wave, half = rb.udf(lib.wave), rb.udf(lib.half)
drift, digits = rb.aggregate(lib.Drift), rb.aggregate(lib.Digits)
'''


@pytest.fixture(scope="module")
def functions():
    names = {}
    exec(FUNCTIONS, names)
    return {name: names[name] for name in ("wave", "half", "drift", "digits")}


@pytest.fixture
def out(functions):
    """out(select, values) gives the records of the stream `out`."""

    def run(select, values):
        engine.compile(f"DECLARE x INTEGER STREAM s, 1 PUSH\nSELECT {select}")
        engine.push("s", values)
        engine.run()
        return [tuple(record) for record in engine.rows("out")]

    with rdb.Engine() as engine:
        rb.register(engine, *functions.values())
        yield run


def test_the_bits_are_those_of_sql_and_arrays(out, ask, functions):
    in_a_plan = [value for (value,) in out("wave(x) STREAM out FROM s", np.arange(3000))]
    assert in_a_plan == functions["wave"](np.arange(3000.0)).tolist()
    assert in_a_plan == ask("SELECT wave(range) FROM range(3000)", functions["wave"])


def test_nulls_and_exceptions(out):
    assert out("half(x) STREAM out FROM s", [4, None, 3]) == [(2,), (None,), (None,)]
    with pytest.raises(rdb.FunctionError, match=r"half failed in record 1 of 'out': .*below zero"):
        out("half(x) STREAM out FROM s", [4, -2])


def test_windows_are_seen_oldest_first(out):
    values = [1, 2, None, 4, 8, 9]
    both = "drift(x : 3), to_string(digits(x : 3) : 3) STREAM out FROM s"
    assert out(both, values) == [(1, "12"), (2, "24"), (4, "48"), (5, "489")]
    assert out("* STREAM out FROM to_string(digits(s@(2,3)) : 3)", values) == [("12",), ("48",)]


def test_the_command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("f.py").write_text(
        "import rabbet as rb\nf = rb.udf(rb.cpp('int twice(int x) { return 2*x; }').twice)"
    )
    Path("x.txt").write_text("3 4")
    Path("plan.rql").write_text(
        "DECLARE x INTEGER STREAM s, 1 TEXTFILE 'x.txt'\nSELECT twice(x) AS y STREAM out FROM s"
    )
    assert (main(["run", "plan.rql", "--functions", "f.py"]), main(["info"])) == (0, 0)
    printed = capfd.readouterr().out
    assert printed.startswith("y\n6\n8\n") and "compiler    Clang " in printed


def test_a_worker_builds_the_library_once(script, tmp_path):
    (tmp_path / "x.txt").write_text("2 4 8")
    printed = script(
        f"""
        import logging
        import dask.dataframe as dd, distributed, rabbet.dask

        def count_libraries():
            from rabbet.cpp.library import libraries
            return len(libraries)

        if __name__ == "__main__":
            exec({FUNCTIONS!r})
            options = dict(host="127.0.0.1", dashboard_address=None, silence_logs=logging.CRITICAL)
            with (
                distributed.LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
                distributed.Client(cluster) as client,
            ):
                frame = dd.from_dict(dict(x=range(12)), npartitions=3)
                query = "SELECT digits(half(x::INTEGER)) AS y FROM part"
                print(rabbet.dask.query(query, frame, half, digits).compute().y.tolist())
                plan = "DECLARE x INTEGER STREAM s, 1 TEXTFILE '{{recording}}'\\n"
                plan += "SELECT drift(half(x) : 2) AS y STREAM out FROM s"
                result = rabbet.dask.run(plan, {str(tmp_path / "x.txt")!r}, half, drift, stream="out")
                print(result.compute().y.tolist(), client.submit(lambda: lib.half(6)).result())
                print(*client.run(count_libraries).values())
        """
    )
    assert printed.splitlines() == ["['01', '23', '45']", "[1.0, 2.0] 3", "1"]
