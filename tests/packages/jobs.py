"""What a user does with an installed rabbet: `python jobs.py main cpp`. It needs no test tools."""

import math
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numba
import numpy as np

import rabbet as rb
import rabbet.stream as rdb

PLAN = "DECLARE x DOUBLE STREAM samples, 1/10 TEXTFILE 'x.txt'\nSELECT x*2 AS y STREAM doubled FROM samples"


@rb.udf
def angle(x: float) -> float:
    return math.degrees(math.atan(x))


@rb.aggregate
def middle(x: list[float]) -> float | None:
    return np.median(x) if len(x) else None


def command(*arguments):
    program = Path(sys.executable).with_name("rabbet")
    return subprocess.run([program, *arguments], capture_output=True, text=True, check=False)


def doubled(read):
    with rdb.Engine() as engine:
        engine.compile(PLAN)
        engine.run()
        return read(engine, "doubled")


def plot_doubled():
    Path("plan.rql").write_text(PLAN)
    ran = command("run", "plan.rql", "--storage", store := tempfile.mkdtemp(dir="."))
    assert ran.returncode == 0, ran.stderr
    return command("plot", store, "doubled", "-o", "doubled.png")


def complaint(kind, work):
    try:
        work()
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind.__name__}")


def main():
    """One function in SQL, over an array, in a query from a loop, and in a plan."""
    con = duckdb.connect()
    rb.register(con, angle, middle)
    assert con.sql("SELECT round(middle(angle(range))) FROM range(3)").fetchall() == [(45.0,)]
    xs = np.linspace(-9, 9, 1000)
    assert np.allclose(angle(xs), np.degrees(np.arctan(xs)))

    @numba.njit
    def from_loop(db):
        return angle(db.prepare("SELECT $1::DOUBLE", (float,)).one(1.0)[0])

    assert from_loop(rb.connect(con)) == angle(1.0)
    with rdb.Engine() as engine:
        rb.register(engine, angle)
        engine.compile("DECLARE x DOUBLE STREAM live, 1/100 PUSH\nSELECT angle(x) STREAM angles FROM live")
        engine.push("live", xs)
        engine.run()
        assert np.array_equal(engine.to_numpy("angles").ravel(), angle(xs))
    assert rb.capi.duckdb_vector_size() == 2048


def without_extras():
    assert "pip install pyarrow" in complaint(ImportError, lambda: doubled(rdb.Engine.to_arrow))
    assert ".[dask]" in complaint(ImportError, lambda: __import__("rabbet.dask"))
    assert "pip install torch" in complaint(ImportError, lambda: __import__("rabbet.stream.torch"))
    assert "pip install matplotlib" in plot_doubled().stderr
    os.environ["PATH"] = ""  # the system may have a Clang
    assert ".[cpp]" in complaint(rb.CppCompileError, lambda: rb.cpp("int one() { return 1; }").one())


def capi_alone():
    assert rb.capi.duckdb_vector_size() == 2048
    assert "DuckDB 1.5.x and 2.0.x" in complaint(RuntimeError, lambda: rb.register(duckdb.connect(), angle))


def cpp():
    """An exception crosses from the user's code into rabbet's, so both must have one C++ runtime."""
    lib = rb.cpp("""
        #include <stdexcept>
        double half(double x) { if (x < 0) throw std::domain_error("negative"); return x / 2; }
    """)
    con = duckdb.connect()
    rb.register(con, rb.udf(lib.half))
    assert con.sql("SELECT half(3)").fetchall() == [(1.5,)]
    assert "negative" in complaint(rb.CppError, lambda: lib.half(-1.0))


def arrow():
    assert doubled(rdb.Engine.to_arrow)["y"].to_pylist() == [2.0, 4.0, 6.0]


def dask():
    import dask.dataframe as dd

    import rabbet.dask

    frame = dd.from_dict({"x": [1, 2, 9, 5, 6, 7]}, npartitions=2)
    assert list(rabbet.dask.query("SELECT middle(x) AS m FROM part", frame, middle).compute().m) == [2.0, 6.0]


def plot():
    assert plot_doubled().stderr == ""
    assert Path("doubled.png").read_bytes().startswith(b"\x89PNG")


def check_libraries():
    """A repaired wheel could bring second copies of these."""
    loaded = set(re.findall(r"/\S+", Path("/proc/self/maps").read_text()))
    for name in ("libstdc++", "libgcc_s", "libmvec"):
        copies = [path for path in loaded if Path(path).name.startswith(name)]
        assert len(copies) <= 1, copies


if __name__ == "__main__":
    assert Path(rb.__file__).is_relative_to(sys.prefix), f"{rb.__file__} is not installed"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("x.txt").write_text("1 2 3")
        for job in sys.argv[1:]:
            globals()[job]()
        check_libraries()
