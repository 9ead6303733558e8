"""`rabbet run`."""

import argparse
import contextlib
import logging
import os
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

from rabbet.command.files import Output
from rabbet.command.messages import Failure, UsageError, report
from rabbet.command.plans import PlanFile
from rabbet.command.progress import duration_of, run_with_bar
from rabbet.stream import Engine, errors
from rabbet.stream.explanation import PlannedStream
from rabbet.stream.whole import WholeStreams, column_names
from rabbet.tabular import counted, printable


def run(options: argparse.Namespace) -> None:
    if options.wrap and options.slots is None:
        raise UsageError("with --wrap the input never ends, so it needs --slots")
    engine = Engine(options.storage or "")
    plan = PlanFile(options, engine)
    _check_can_end(plan, options)
    store = _store_of(plan, options)
    streams = _chosen_streams(plan, options, store)
    names = options.output or ["-"] * len(streams)
    outputs = _outputs(names, plan, options, store)

    whole = WholeStreams(streams)
    if options.storage:
        os.makedirs(options.storage, exist_ok=True)
    with engine:
        with plan.blamed(), _remarks_reported():
            engine.compile(
                whole.added_to(plan.text), until_eof=not options.wrap, bad_tokens=options.bad_tokens
            )
        try:
            summary = _run(engine, plan, options)
            for stream, output in zip(streams, _outputs(names, plan, options, store), strict=True):
                _write(engine, stream, whole.holder_of(stream), output, options)
        except BaseException:
            _spare_sources(plan)
            raise
        finally:
            whole.remove_copies(engine.storage_dir)
    if not outputs and not options.quiet:
        print(f"{summary}; the results are in {printable(store)}")
    elif _is_watched(options):
        report(summary)


def _is_watched(options: argparse.Namespace) -> bool:
    return sys.stderr.isatty() and not options.quiet


def _spare_sources(plan: PlanFile) -> None:
    """Closing a plan deletes a DISPOSABLE source unless that has changed, and here its results are lost."""
    for stream in plan.explanation.streams:
        if stream.disposable:
            with contextlib.suppress(OSError):
                status = os.stat(stream.path)
                os.utime(stream.path, ns=(status.st_atime_ns, status.st_mtime_ns + 10**9))


def _check_can_end(plan: PlanFile, options: argparse.Namespace) -> None:
    sources = [stream for stream in plan.explanation.streams if stream.is_source]
    for source in sources:
        if not source.path:
            raise Failure(
                f"{plan.name}:{source.line}: only a program can feed the PUSH source '{source.name}'"
            )
    if options.slots is None and all(source.repeats for source in sources):
        raise UsageError("every source of this plan repeats, so it needs --slots")


def _store_of(plan: PlanFile, options: argparse.Namespace) -> str:
    named = plan.explanation.directory
    if named and options.storage and os.path.realpath(named) != os.path.realpath(options.storage):
        raise UsageError(f"the plan has its own STORAGE '{named}', so leave out --storage")
    store: str = named or options.storage or ""
    for path in [options.plan, *options.functions] if store else []:
        if os.path.isfile(path) and Path(path).resolve().is_relative_to(Path(store).resolve()):
            raise Failure(f"'{path}' lies in the storage directory, where results could replace it")
    return store


def _chosen_streams(plan: PlanFile, options: argparse.Namespace, store: str) -> list[PlannedStream]:
    if max(len(options.stream), 1) != max(len(options.output), 1):
        raise UsageError("to write several streams, give one -o for each --stream")
    named = {stream.name: stream for stream in plan.explanation.streams if not stream.hidden}
    for name in options.stream:
        if name not in named:
            raise Failure(f"the plan has no stream '{name}'; it has {printable(', '.join(named), 300)}")
    if options.stream or (store and not options.output):
        return [named[name] for name in options.stream]
    last = max(named.values(), key=lambda stream: (not stream.is_source, stream.line))
    if sum(stream.line == last.line for stream in named.values()) > 1:
        raise UsageError(f"the plan ends with a family; choose a member, as in --stream '{last.name}'")
    return [last]


def _outputs(names: list[str], plan: PlanFile, options: argparse.Namespace, store: str) -> list[Output]:
    """Checked before the run, and again once the store has its files."""
    if not names:
        return []
    from rabbet.command.export import format_of

    for name in names:
        format_of(name, options)
    outputs = [Output(name, plan.inputs, store) for name in names]
    if len({output.path for output in outputs}) < len(outputs):
        raise UsageError("two streams cannot go to the same file")
    return outputs


def _run(engine: Engine, plan: PlanFile, options: argparse.Namespace) -> str:
    started = time.monotonic()
    with contextlib.redirect_stdout(sys.stderr):  # what a function prints
        if _is_watched(options):
            run_with_bar(
                engine, options.slots, None if options.wrap else duration_of(plan.explanation.streams)
            )
        else:
            engine.run(options.slots)
    slots = counted(engine.slots_done, "slot")
    return f"ran {slots}, {float(engine.time):g} s of signal, in {time.monotonic() - started:.2f} s"


def _write(
    engine: Engine, stream: PlannedStream, holder: str, output: Output, options: argparse.Namespace
) -> None:
    from rabbet.command.export import export, records_of

    if output.name != "-" and _is_watched(options):
        report(f"writing {output.name}")
    export(records_of(engine, holder), output, options, column_names(stream))


class _RemarkHandler(logging.Handler):
    """Errors are logged too, but they end the command and are reported then."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.WARNING:
            report(f"warning: {record.getMessage()}")


@contextlib.contextmanager
def _remarks_reported() -> Iterator[None]:
    """But no deprecations, which checking the plan has reported."""
    handler = _RemarkHandler()
    errors.logger.addHandler(handler)
    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            yield
    finally:
        errors.logger.removeHandler(handler)
