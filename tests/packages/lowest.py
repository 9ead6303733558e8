"""rabbet builds and works with the lowest Python and libraries that it declares: `make test-lowest`."""

import os
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
# Those that lean most on DuckDB's layouts, Arrow, pandas and Dask.
TESTS = "test_dask test_stream_tables test_subqueries queries/test_ownership stream/test_arrow_tables"
# The lowest Dask uses what NumPy 2.5 deprecates.
QUIET = ("-W", "ignore::DeprecationWarning")


def lowest(requirements):
    return [re.sub(r">=([^,]+).*", r"==\1", each) for each in requirements]


@pytest.fixture(scope="module")
def user(environment):
    extras = PROJECT["project"]["optional-dependencies"]
    wanted = [*PROJECT["project"]["dependencies"], *PROJECT["dependency-groups"]["build"]]
    wanted += [each for name in extras.keys() - {"torch"} for each in extras[name]]
    made = environment(os.environ["OLD_PYTHON"])
    made.install(*lowest(wanted), "pytest", "hypothesis", "polars")
    made.install("--no-build-isolation", "--no-deps", "--config-settings=build-dir=build/lowest", ROOT)
    return made


def test_the_lowest_duckdb_has_the_c_api_alone(user):
    user.install(*lowest(PROJECT["project"]["dependencies"]))
    user.do("capi_alone")


def test_all_else_from_duckdb_1_5(user, monkeypatch):
    # The lowest PyArrow logs a warning about the alignment of frames that came from another worker.
    monkeypatch.setenv("ACERO_ALIGNMENT_HANDLING", "ignore")
    user.install("duckdb==1.5.0")
    user.do("main", "arrow", "cpp", "dask", "plot", options=QUIET)
    tests = [ROOT / f"tests/{name}.py" for name in TESTS.split()]
    user.run(user.python, "-m", "pytest", "-q", *QUIET, *tests)
