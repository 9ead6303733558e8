import gc
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import duckdb
import pytest
from hypothesis import HealthCheck, settings

import rabbet as rb

# A shell starts background jobs with SIGINT ignored, and the programs that test Ctrl-C would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Numba keeps millions of objects alive, and searching them for garbage would take a seventh of the time.
GC_THRESHOLDS = (5000, 10, 1000)
gc.set_threshold(*GC_THRESHOLDS)

PRELUDE = f"import gc; gc.set_threshold{GC_THRESHOLDS}; import duckdb, numpy as np, rabbet as rb\n"
SCRIPT_ENVIRONMENT = {
    "MALLOC_PERTURB_": "165",
    "PYTHONDONTWRITEBYTECODE": "1",  # a module that a test rewrites at once would pass for unchanged
    "PYTHONPATH": str(Path(__file__).parent),
}


def pytest_collection_finish():
    gc.freeze()


def pytest_unconfigure():
    gc.unfreeze()  # DuckDB 1.5 aborts at exit if frozen garbage keeps its module alive


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory, request):
    base = tmp_path_factory.getbasetemp()
    of_all_workers = base.parent if hasattr(request.config, "workerinput") else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RABBET_CACHE_DIR", str(of_all_workers / "kernels"))
        patch.delenv("RABBET_CACHE", raising=False)
        yield


@pytest.fixture
def extended_attributes(tmp_path):
    try:
        os.setxattr(tmp_path, "user.probe", b"1")
    except OSError:
        pytest.skip("needs a file system with extended attributes")


@pytest.fixture
def con():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def ask(con):
    """ask(sql, *functions) registers the functions and returns the query's first column."""

    def run(sql, *functions, parameters=None):
        rb.register(con, *functions)
        return [row[0] for row in con.execute(sql, parameters).fetchall()]

    return run


@pytest.fixture
def script(tmp_path):
    """script(source, **environment) runs a program in a process of its own and returns what it prints."""

    def run(source, prelude=PRELUDE, **environment):
        path = tmp_path / "program.py"
        path.write_text(prelude + textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", path],
            env=os.environ | SCRIPT_ENVIRONMENT | environment,
            capture_output=True,
            text=True,
            timeout=400,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
