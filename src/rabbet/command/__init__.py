"""The `rabbet` command. Each subcommand imports only what it needs, so that it starts at once."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from rabbet.command.arguments import parse
from rabbet.command.messages import Failure, UsageError, report
from rabbet.errors import CompileError
from rabbet.stream.errors import RetractorDBError

# A shell reports a process that a signal ended as 128 plus the signal's number.
_SIGNALLED = 128


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    options = parse(arguments)
    outer_handler = signal.signal(signal.SIGTERM, _terminate)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: report(f"warning: {message}")
            getattr(import_module(f"{__name__}.{options.module}"), options.command)(options)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        return _status_after(error)
    finally:
        signal.signal(signal.SIGTERM, outer_handler)
    return 0


class _Terminated(KeyboardInterrupt):
    """Unwinds as Ctrl-C does, which removes unfinished files."""


def _terminate(*_: object) -> None:
    raise _Terminated


def _status_after(error: BaseException) -> int:
    # DuckDB wraps an interruption in an error of its own.
    for cause in (error, error.__cause__, error.__context__):
        if isinstance(cause, KeyboardInterrupt):
            report("interrupted")
            return _SIGNALLED + (signal.SIGTERM if isinstance(cause, _Terminated) else signal.SIGINT)
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again at its exit
    if isinstance(error, BrokenPipeError):
        return _SIGNALLED + signal.SIGPIPE
    report(f"error: {_explained(error)}")
    return 2 if isinstance(error, UsageError) else 1


def _explained(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, Failure | RetractorDBError | CompileError):
        return str(error)
    return f"{type(error).__name__}: {error}"
