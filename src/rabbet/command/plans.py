"""Reading a plan with its functions; `rabbet check` and `rabbet explain`."""

import argparse
import contextlib
import os
import re
import sys
import traceback
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path

import rabbet as rb
from rabbet.command.files import Output
from rabbet.command.messages import Failure, UsageError, report
from rabbet.stream import Engine, PlanError
from rabbet.stream.explanation import Explanation
from rabbet.tabular import counted, printable

_CONTEXT = 60  # characters shown on each side of an error
_MOST_BYTES_READ = 17 << 20  # more than a plan may have, so the parser refuses what is cut


class PlanFile:
    """A checked plan, whose functions `engine` has. Making one writes nothing."""

    def __init__(self, options: argparse.Namespace, engine: Engine) -> None:
        is_piped = options.plan == "-"
        self.name = "<stdin>" if is_piped else options.plan
        with contextlib.nullcontext(sys.stdin.buffer) if is_piped else open(options.plan, "rb") as file:
            content = file.read(_MOST_BYTES_READ)
        self.text = content.decode("utf-8-sig", "surrogateescape")
        for path in options.functions:
            _register_functions(engine, path)
        with self.blamed():
            self.explanation: Explanation = engine.explain(self.text)
        for warning in self.explanation.warnings:
            report(f"warning: {self.name}: {warning}")
        sources = [stream.path for stream in self.explanation.streams if stream.path]
        self.inputs: list[str] = ["/dev/stdin" if is_piped else options.plan, *options.functions, *sources]

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Shows where in the plan an error lies."""
        try:
            yield
        except PlanError as error:
            if error.line is None or error.column is None:
                raise Failure(f"{self.name}: {error}") from None
            message = str(error).removeprefix(f"line {error.line}, column {error.column}: ")
            excerpt = _excerpt(self.text, error.line, error.column)
            raise Failure(f"{self.name}:{error.line}:{error.column}: {message}{excerpt}") from None


def check(options: argparse.Namespace) -> None:
    plan = PlanFile(options, Engine())
    streams = plan.explanation.streams
    for source in (stream for stream in streams if stream.path):
        if not (os.path.isfile(source.path) and os.access(source.path, os.R_OK)):
            problem = "is not a readable file" if os.path.exists(source.path) else "does not exist"
            raise Failure(
                f"{plan.name}:{source.line}: the source '{source.path}' of '{source.name}' {problem}"
            )
    print(f"{printable(plan.name)}: ok, {counted(sum(not stream.hidden for stream in streams), 'stream')}")


def explain(options: argparse.Namespace) -> None:
    if options.output is not None and not options.output.lower().endswith(".svg"):
        raise UsageError(f"a diagram is SVG, so '{options.output}' should end in .svg")
    plan = PlanFile(options, Engine())
    if options.output is None:
        print(plan.explanation)
        return
    with Output(options.output, plan.inputs).draft() as draft:
        draft.write_text(plan.explanation.svg(), encoding="utf-8")


def _excerpt(text: str, line: int, column: int) -> str:
    shown = "".join(re.split(r"\r\n?|\n", text)[line - 1 : line]).rstrip().replace("\t", " ")
    before = printable(shown[: column - 1][-_CONTEXT:])
    return f"\n  {before}{printable(shown[column - 1 :], _CONTEXT)}\n  {' ' * len(before)}^"


def _register_functions(engine: Engine, path: str) -> None:
    """The file runs as a module that can import its neighbours. What it prints is no part of a result."""
    source = Path(path).read_bytes()
    name = f"rabbet_functions_{Path(path).stem}"
    module = module_from_spec(ModuleSpec(name, SourceFileLoader(name, path), origin=path))
    module.__file__ = path
    sys.modules[module.__name__] = module
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    try:
        with contextlib.redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
        found = {
            id(each): each for each in vars(module).values() if isinstance(each, rb.Function | rb.Aggregate)
        }
        rb.register(engine, *found.values())
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ]
        place = f"{path}:{lines[-1]}" if lines else path
        raise Failure(f"{place}: {type(error).__name__}: {error}") from None
    if not found:
        raise Failure(f"{path} defines no function with @rb.udf or @rb.aggregate")
