"""Runs the programs in programs/. They are written for numbduck, and say in comments what they print."""

import os
import re
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(__file__).with_name("programs")
WITHOUT_NUMBOX = ["queries", "values", "scalars", "aggregate"]


def ported(source):
    """Changes the import lines, as docs/numbduck.md says to."""

    def as_modules(match):
        return "from rabbet import " + ", ".join(f"capi as {name}" for name in match[1].split(", "))

    source = re.sub(r"^from numbduck import (.*)", as_modules, source, flags=re.MULTILINE)
    return re.sub(r"^from numbduck\.\w+ import", "from rabbet.capi import", source, flags=re.MULTILINE)


def source_of(name):
    return (PROGRAMS / f"{name}.py").read_text()


def promised(name):
    return re.findall(r"^ *print\(.*\)  # (.*)$", source_of(name), re.MULTILINE)


def printed(names, folder, change=str, **environment):
    """The lines of each program. All run in one new process, since starting it takes the longest."""
    for name in names:
        (folder / f"{name}.py").write_text(change(source_of(name)))
    command = [
        sys.executable,
        "-X",
        "faulthandler",
        "-c",
        "".join(f"import {n}; print('--');" for n in names),
    ]
    environment = os.environ | {"PYTHONPATH": str(PROGRAMS), "PYTHONUTF8": "1"} | environment
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return {name: part.splitlines() for name, part in zip(names, done.stdout.split("--\n"), strict=False)}
