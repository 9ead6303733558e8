"""Output files, which never replace an input, and get their name only when they are whole."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from rabbet.command.messages import Failure


class Output:
    """A file to be written, or "-" for standard output. Making one checks it, before any work is done."""

    def __init__(self, name: str, inputs: Iterable[str], store: str = "") -> None:
        self.name = name
        self.path = Path(os.path.realpath(name))
        # Renaming a file onto a pipe or a device would put an end to that.
        self._is_stream = name == "-" or (os.path.exists(name) and not os.path.isfile(name))
        if name == "-":
            return
        if os.path.isdir(name):
            raise Failure(f"cannot write '{name}': it is a directory")
        if self._is_stream:
            return
        for each in inputs:
            if os.path.exists(name) and os.path.exists(each) and os.path.samefile(name, each):
                raise Failure(f"cannot write '{name}': it would overwrite the input '{each}'")
        if store and _belongs_to(store, self.path):
            raise Failure(f"cannot write '{name}': it could overwrite a file of the store '{store}'")
        if not self.path.parent.is_dir():
            raise Failure(f"cannot write '{name}': there is no directory '{self.path.parent}'")
        if not all(os.access(each, os.W_OK) for each in (self.path.parent, self.path) if each.exists()):
            raise Failure(f"cannot write '{name}': permission denied")

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A path to write to, whose file becomes the output if all goes well."""
        beside = None if self._is_stream else self.path.parent
        with tempfile.TemporaryDirectory(prefix=".rabbet-", dir=beside) as folder:
            draft = Path(folder, "draft")
            yield draft
            if self._is_stream:
                self._pour(draft)
                return
            if self.path.exists():
                shutil.copymode(self.path, draft)
            draft.replace(self.path)

    def _pour(self, draft: Path) -> None:
        with contextlib.ExitStack() as stack:
            target = sys.stdout.buffer if self.name == "-" else stack.enter_context(open(self.name, "wb"))
            shutil.copyfileobj(stack.enter_context(draft.open("rb")), target)
            target.flush()


def _belongs_to(store: str, path: Path) -> bool:
    """A plan can give its data files any name, and each has a .meta beside it."""
    if not path.is_relative_to(os.path.realpath(store)):
        return False
    is_part = path.suffix in (".desc", ".meta", ".shadow") or "_segment_" in path.name
    return is_part or path.name.startswith(".") or path.with_name(path.name + ".meta").exists()
