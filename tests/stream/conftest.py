import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import rabbet.stream as rdb


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    """Plans name their sources relative to it. Temporary directories and service locks lie in it too."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))


@pytest.fixture
def engine():
    with rdb.Engine() as opened:
        yield opened


@pytest.fixture
def store():
    """An empty storage directory."""
    path = Path("store").resolve()
    path.mkdir()
    return path


@pytest.fixture
def doubling():
    """A plan whose stream `out` holds 2, 4, NULL, 8, 10, NULL, NULL, 16."""
    Path("x.txt").write_text("1 2 NULL 4 5 NULL NULL 8\n")
    return "DECLARE x INTEGER STREAM src, 1/2 TEXTFILE 'x.txt'\nSELECT x*2 STREAM out FROM src"


@pytest.fixture
def peer():
    return pytest.importorskip("retractordb")


@pytest.fixture
def program():
    """program(source) runs in a process of its own, with `rdb` imported, and returns what it prints."""

    def run(source):
        source = "import rabbet.stream as rdb\n" + textwrap.dedent(source)
        done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True, timeout=300)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run
