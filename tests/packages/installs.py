"""Each way to install rabbet gives one that works: `make test-packages`."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# nanobind's functions have no signatures to compare, and its classes a metaclass of their own.
OF_NANOBIND = re.compile(
    r"is not a function|metaclass differs|is a disjoint base|\*args parameter"
    r"|stub is a staticmethod|__nb_enum__"
)


def tool(*arguments, check=True, **options):
    return subprocess.run([sys.executable, "-m", *arguments], check=check, text=True, **options)


@pytest.fixture(scope="module")
def wheel_of_sdist(tmp_path_factory):
    """Built as `pip install` builds it, but kept."""
    folder = tmp_path_factory.mktemp("sdist")
    tool("build", "--sdist", "--outdir", folder, ROOT)
    tool("pip", "wheel", "-q", "--no-deps", "--wheel-dir", folder, *folder.glob("*.tar.gz"))
    return next(folder.glob("*.whl"))


def test_sdist(environment, wheel_of_sdist):
    user = environment()
    user.install(wheel_of_sdist)
    user.do("main", "without_extras")
    user.install(f"{wheel_of_sdist}[cpp]")
    user.do("main", "cpp")


def test_repaired_wheel(environment, wheel_of_sdist, tmp_path):
    tool("auditwheel", "repair", "--wheel-dir", tmp_path, wheel_of_sdist)
    [wheel] = tmp_path.glob("*manylinux*.whl")
    with zipfile.ZipFile(wheel) as archive:
        binaries = [name.split(".")[0] for name in archive.namelist() if ".so" in Path(name).suffixes]
    assert sorted(binaries) == ["rabbet/_core", "rabbet/stream/_core"]
    user = environment()
    user.install(wheel)
    user.do("main", "without_extras")
    user.install(f"{wheel}[arrow,cpp,dask,plot]")
    user.do("main", "arrow", "cpp", "dask", "plot")

    # Type checkers see the installed package's types.
    program = "import rabbet.stream as rdb\nrdb.Engine().run() + ''"
    typed = tool(
        *("mypy", "--python-executable", user.python, "-c", program),
        cwd=tmp_path,
        check=False,
        stdout=subprocess.PIPE,
    )
    assert 'Unsupported operand types for + ("int" and "str")' in typed.stdout
    assert "Found 1 error" in typed.stdout


def test_git_url(environment):
    """This installs the last commit."""
    user = environment()
    user.install("nanobind<3")  # the build must not take it for its own
    user.install(f"git+{ROOT.as_uri()}")
    user.do("main", "without_extras")
    user.install("rabbet[cpp]")  # the one that is installed
    user.do("main", "cpp")


def test_stubs_match_the_extensions():
    options = ("--concise", "--mypy-config-file", "pyproject.toml", "rabbet._core", "rabbet.stream._core")
    report = tool("mypy.stubtest", *options, cwd=ROOT, check=False, stdout=subprocess.PIPE).stdout
    assert OF_NANOBIND.search(report), report
    assert [line for line in report.splitlines() if not OF_NANOBIND.search(line)] == []
