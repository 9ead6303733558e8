import os
import subprocess
import sys
from pathlib import Path

import pytest


class Environment:
    """A new virtual environment, outside the checkout."""

    def __init__(self, folder, python):
        self.folder, self.python = folder, folder / "bin" / "python"
        subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)

    def run(self, *command):
        path = f"{self.python.parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(command, cwd=self.folder, env=os.environ | {"PATH": path}, check=True)

    def install(self, *arguments):
        self.run(sys.executable, "-m", "pip", "--python", self.python, "install", "-q", *arguments)

    def do(self, *jobs, options=()):
        self.run(self.python, "-W", "error", *options, Path(__file__).with_name("jobs.py"), *jobs)


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    return lambda python=sys.executable: Environment(tmp_path_factory.mktemp("environment"), python)
