"""What `rb.cpp` is given, and compiling code that follows that source.

The source is precompiled on top of rabbet's prelude. Whatever Clang answers is kept in the disk cache, under
a key that covers the source, every header that it reads, the options and the compiler.
"""

import atexit
import functools
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from rabbet.cpp import compiler
from rabbet.errors import CppCompileError
from rabbet.functions import cache

_PRELUDE = compiler.INCLUDE / "clang" / "prelude" / "prelude.hpp"
_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS")
# Floats round as Python's do. The user's flags come between these two.
_DEFAULTS = ("-std=c++20", "-fno-math-errno", "-ffp-contract=off")
# rabbet optimizes the code itself, once it knows where that goes, and reads range checks from the warnings.
_OPTIONS = (
    *("-O2", "-g0", "-fPIC", "-fexceptions", "-fparse-all-comments", "-Qunused-arguments"),
    *("-fno-color-diagnostics", "-fdiagnostics-format=clang", "-fmessage-length=0", "-fshow-column"),
    *("-fdiagnostics-show-option", "-Wno-error", "-Wno-everything"),
    *(
        f"-Werror={each}"
        for each in ("return-type", "c++11-narrowing", "return-stack-address", "non-pod-varargs")
    ),
    *("-Xclang", "-disable-llvm-passes", "-Xclang", "-mno-constructor-aliases"),
    *("-Xclang", "-fno-validate-pch", "-Xclang", "-no-emit-llvm-uselists"),
)
_IGNORED_FLAG = re.compile(r"-w|--no-warnings|-std=(c|gnu)\+\+(98|0.|1.)")
# With the headers' text inside, one that is edited afterwards does not matter.
_PRECOMPILE = ("-fpch-instantiate-templates", "-Xclang", "-fmodules-embed-all-files", "-x", "c++-header")
# A thunk then holds only the functions that it uses, as available_externally. Clang would leave out the body
# of one that is noinline, so it is not shown that attribute.
_ON_DEMAND = ("-fpch-codegen", "-Dnoinline=rabbet_ignored", "-D__noinline__=rabbet_ignored")


@dataclass(frozen=True)
class Source:
    text: str
    include_dirs: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    library_dirs: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    @classmethod
    def checked(cls, text: Any, include_dirs: Any, libraries: Any, library_dirs: Any, flags: Any) -> Source:
        if not isinstance(text, str):
            raise TypeError(f"rb.cpp takes C++ source as a str, not {text!r:.80}. For a file, #include it")
        files = (os.path.abspath(each) if os.sep in each else each for each in _texts("libraries", libraries))
        return cls(
            text.removeprefix("\ufeff"),
            tuple(map(os.path.abspath, _texts("include_dirs", include_dirs))),
            tuple(files),
            tuple(map(os.path.abspath, _texts("library_dirs", library_dirs))),
            tuple(each for each in _texts("flags", flags) if not _IGNORED_FLAG.fullmatch(each)),
        )


def _texts(name: str, given: Any) -> list[str]:
    is_list = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    items: list[Any] = list(given) if is_list else [None]
    if not all(isinstance(each, str | os.PathLike) for each in items):
        raise TypeError(f"{name} must be a list of strings or paths, not {given!r:.80}")
    return list(map(os.fspath, items))


class Precompiled:
    """Raises CppCompileError for bad source."""

    def __init__(self, source: Source) -> None:
        self._source, self._compiler, self._folder = source, compiler.find(), os.getcwd()
        variables = [os.environ.get(name) for name in _VARIABLES]
        self._toolchain = cache.key(self._compiler, variables, source.flags, _digests([_PRELUDE]))
        self._file: Path | None = None
        listing = cache.key(self._toolchain, source.text, source.include_dirs)
        self._headers: tuple[str, ...]
        self._state: object
        self._headers, self._state = cache.read(listing) or ((), None)
        if self._state != self._state_of(self._headers):
            self._file, self._headers = self._precompile()
            self._state = self._state_of(self._headers)
            cache.write(listing, (self._headers, self._state))
        self.key = cache.key(listing, self._state)

    def compile[T](
        self, arguments: Sequence[str], code: str, read: Callable[[CompletedProcess[bytes]], T]
    ) -> T:
        """What `read` makes of Clang's output for code that follows the source."""
        key = cache.key(self.key, arguments, code)
        found: tuple[T] | None = cache.read(key)
        if found is None:
            done = self._run(["-include-pch", str(self._precompiled()), *arguments, "-x", "c++", "-"], code)
            found = (read(done),)
            cache.write(key, found)
        return found[0]

    def _precompiled(self) -> Path:
        if self._file is None or not self._file.exists():
            file, headers = self._precompile()
            if self._state_of(headers) != self._state:
                raise CppCompileError("a header has changed since rb.cpp was called. Call it again")
            self._file = file
        return self._file

    def _run(self, arguments: Sequence[str], code: str = "") -> CompletedProcess[bytes]:
        options = [
            *compiler.target_options(),
            f"-I{compiler.INCLUDE}",
            *_DEFAULTS,
            *self._source.flags,
            *_OPTIONS,
        ]
        if compiler.version(self._compiler) >= 17:  # each thunk has its own copy of a class's vtable
            options.append("-fno-assume-unique-vtables")
        folder = self._folder if os.path.isdir(self._folder) else None
        done = self._compiler.run([*options, *arguments], code, folder)
        if done.returncode != 0 and not re.search(rb":\d+:\d+: (?:fatal )?error: ", done.stderr):
            report = done.stderr.decode(errors="replace")
            raise CppCompileError(f"Clang failed with status {done.returncode}:\n{report[:2000]}")
        return done

    def _precompile(self) -> tuple[Path, tuple[str, ...]]:
        file = Path(tempfile.mkdtemp(dir=_scratch())) / "source"
        file.write_text(f'#line 1 "/{compiler.SOURCE}"\n{self._source.text}\n', encoding="utf-8")
        prelude, own_headers = self._prelude()
        folders = [each for folder in self._source.include_dirs for each in ("-I", folder)]
        made, headers = self._precompile_file(
            file, ["-include-pch", str(prelude), *_ON_DEMAND, "-iquote", ".", *folders]
        )
        return made, tuple(sorted({*own_headers, *headers} - {str(file), str(prelude)}))

    def _prelude(self) -> tuple[Path, tuple[str, ...]]:
        """Each state of its headers has a file of its own, since precompiled sources refer to that."""
        stored = cache.read(self._toolchain)
        headers, state, content = stored or _preludes.get(self._toolchain, ((), None, b""))
        if state != _digests(headers):
            made, headers = self._precompile_file(_PRELUDE, [])
            state, content, stored = _digests(headers), made.read_bytes(), None
            made.unlink()
        if stored is None:
            _preludes[self._toolchain] = headers, state, content
            cache.write(self._toolchain, _preludes[self._toolchain])
        file = Path(_scratch()) / f"{cache.key(self._toolchain, state)}.pch"
        if not file.exists():
            file.write_bytes(content)
        return file, headers

    def _precompile_file(self, file: Path, arguments: Sequence[str]) -> tuple[Path, tuple[str, ...]]:
        made = Path(tempfile.mkdtemp(dir=_scratch())) / "precompiled"
        done = self._run(
            [*arguments, *_PRECOMPILE, str(file), "-o", str(made), "-MD", "-MF", "-", "-MT", "it"]
        )
        if done.returncode != 0:
            raise compiler.error("the C++ source does not compile:", done.stderr.decode(errors="replace"))
        rule = os.fsdecode(done.stdout).replace("\\\n", " ").removeprefix("it:")
        names = re.findall(r"(?:\\[ #]|\S)+", rule)
        return made, tuple(re.sub(r"\\([ #])|\$(\$)", r"\1\2", name) for name in names)

    def _state_of(self, headers: Sequence[str]) -> tuple[object, ...]:
        """Their content, and the files that would now be found in place of one of them."""
        flagged = (flag[2:] for flag in self._source.flags if flag.startswith("-I"))
        folders = [os.path.join(self._folder, each) for each in ("", *self._source.include_dirs, *flagged)]
        tails = {"/".join(name.split("/")[-depth:]) for name in headers for depth in (1, 2, 3)}
        rivals = [
            (index, tail)
            for index, folder in enumerate(folders)
            for tail in sorted(tails)
            if os.path.isfile(os.path.join(folder, tail))
        ]
        return _digests(os.path.join(self._folder, name) for name in headers), rivals


_preludes: dict[str, tuple[tuple[str, ...], str, bytes]] = {}  # for when there is no disk cache


def _digests(files: Iterable[str | Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        try:
            with open(file, "rb") as opened:
                content = opened.read()
        except OSError:
            content = b"\0absent"
        digest.update(b"%d %b" % (len(content), content))
    return digest.hexdigest()


def _scratch() -> str:
    """A folder that goes with this process. It is made again if something has removed it."""
    name = _scratch_of(os.getpid())
    os.makedirs(name, mode=0o700, exist_ok=True)
    return name


@functools.cache
def _scratch_of(process: int) -> str:
    name = tempfile.mkdtemp(prefix="rabbet-cpp-")

    @atexit.register
    def remove() -> None:
        if os.getpid() == process:  # a forked child inherits this
            shutil.rmtree(name, ignore_errors=True)

    return name
