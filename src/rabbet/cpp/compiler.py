"""Finds Clang, runs it, and shortens what it says."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rabbet import _core
from rabbet.errors import CppCompileError
from rabbet.functions.machine import target

INCLUDE = Path(_core.__file__).parent / "include"
GENERATED = "<stdin>"  # the file name of all source that rabbet writes
SOURCE = "<source>"  # of the user's. Clang gets it with a slash, or it would put the current folder before it

_OLDEST = 16
_MOST_DIAGNOSTICS = 16
_MISSING = (
    'rb.cpp needs Clang. Install rabbet with its cpp extra, as in `pip install ".[cpp]"`, or set RABBET_CXX '
    "to a clang++"
)
_DIAGNOSTIC = re.compile(r"^(?=\S.*?:\d+:\d+: (?:fatal error|error|warning|note): )", re.MULTILINE)


@dataclass(frozen=True)
class Compiler:
    command: tuple[str, ...]
    stamp: tuple[int, int]  # changes with the program's file

    def run(
        self, arguments: Sequence[str], source: str = "", folder: str | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        try:
            return subprocess.run(
                [*self.command, *arguments],
                input=source.encode(),
                capture_output=True,
                cwd=folder,
                check=False,
            )
        except OSError as error:
            raise CppCompileError(f"{self.command[0]} cannot be run: {error}") from None


def find() -> Compiler:
    """RABBET_CXX, or else the cpp extra's Clang, or else the system's."""
    chosen = os.environ.get("RABBET_CXX")
    zig = None if chosen else importlib.util.find_spec("ziglang")
    arguments: tuple[str, ...] = ()
    if zig is not None and zig.origin is not None:
        folder = Path(zig.origin).parent
        # Not `zig c++`, which has a standard library of its own: rabbet's runtime uses the system's.
        program, arguments = (
            shutil.which(folder / "zig"),
            ("clang", "-isystem", str(folder / "lib" / "include")),
        )
    else:
        program = shutil.which(chosen or "clang++")
    if program is None:
        raise CppCompileError(f"RABBET_CXX is {chosen!r}, which is not a program" if chosen else _MISSING)
    status = os.stat(program)
    return Compiler((os.path.abspath(program), *arguments), (status.st_size, status.st_mtime_ns))


@functools.cache
def version(compiler: Compiler) -> int:
    """Raises CppCompileError unless Numba's LLVM can take this compiler's output."""
    from llvmlite.binding import llvm_version_info

    match = re.search(rb"clang version (\d+)", compiler.run(["--version"]).stdout)
    if match is None or not _OLDEST <= int(match[1]) <= llvm_version_info[0]:
        found = f"Clang {int(match[1])}" if match else "not Clang"
        raise CppCompileError(
            f"{compiler.command[0]} is {found}. With this Numba, rb.cpp needs Clang {_OLDEST} to "
            f'{llvm_version_info[0]}, which `pip install ".[cpp]"` brings'
        )
    return int(match[1])


def describe() -> str:
    """Which compiler `rb.cpp` uses, or why there is none."""
    try:
        compiler = find()
        return f"Clang {version(compiler)} ({compiler.command[0]})"
    except CppCompileError as error:
        return str(error)


def target_options() -> list[str]:
    """For the processor that Numba compiles for."""
    triple, _, features = target.identity()
    enabled = [each for each in features.split(",") if each.startswith("+")]
    return [
        f"--target={triple}",
        *(word for each in enabled for word in ("-Xclang", "-target-feature", "-Xclang", each)),
    ]


def check_assembly(module: str) -> None:
    """Raises CppCompileError for LLVM IR with bad inline assembly, over which LLVM would end this process."""
    arguments = [*target_options(), "-w", "-c", "-o", os.devnull, "-x", "ir", "-"]
    report = find().run(arguments, module).stderr.decode(errors="replace")
    if re.search(r"inline asm|constraint", report):
        raise CppCompileError(f"the inline assembly does not compile:\n{report[:2000]}")


def error(summary: str, report: str) -> CppCompileError:
    """Keeps the first error, and those of its notes that are not about rabbet's own code."""
    report, kept = report.replace(f"/{SOURCE}", SOURCE), list[str]()
    for diagnostic in _DIAGNOSTIC.split(report):
        lines = [
            line
            for line in diagnostic.splitlines()
            if not re.match(r"In file included from |\d+ (?:errors?|warnings?)\b.* generated", line)
        ]
        if not lines or (not kept and " error: " not in lines[0]):
            continue
        if kept and re.match(r".*?:\d+:\d+: (?:fatal )?error: ", lines[0]):
            break
        if not lines[0].startswith((GENERATED, str(INCLUDE))):
            kept.append("\n".join(lines))
        elif message := re.search(r": ((?:fatal )?error: .*)", lines[0]):
            kept.append(message[1])
    if len(kept) > _MOST_DIAGNOSTICS:
        important = [each for each in kept[1:] if each.startswith(SOURCE)]
        kept = [*list(dict.fromkeys([kept[0], *important, *kept]))[:_MOST_DIAGNOSTICS], "(and more)"]
    made = CppCompileError("\n".join([summary, *kept]))
    made.details = report
    return made
