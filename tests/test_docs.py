"""The manual's examples run, and print what their comments say."""

import doctest
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {
    path: re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL)
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize(
    "path", [path for path, blocks in PAGES.items() if blocks], ids=lambda path: path.name
)
def test_page(path, capsys, tmp_path, monkeypatch):
    if any("rb.cpp(" in block for block in PAGES[path]):
        pytest.importorskip("ziglang")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "manual"}
    exec("import math\nimport rabbet as rb", names)
    for block in PAGES[path]:
        exec(block, names)
        promised = re.findall(r"^ *print\(.*\)  # (.*)$", block, re.MULTILINE)
        assert capsys.readouterr().out.splitlines() == promised


@pytest.mark.parametrize(
    "name",
    [
        "rabbet",
        "rabbet.dask",
        "rabbet.functions.function",
        "rabbet.functions.compiled",
        "rabbet.functions.aggregate",
        "rabbet.functions.table_function",
        "rabbet.sql.connection",
        "rabbet.sql.handles",
        "rabbet.hosts",
        "rabbet.stream",
    ],
)
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
