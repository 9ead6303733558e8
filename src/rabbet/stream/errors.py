"""The stream engine's exceptions and its logger. The names are RetractorDB's, so that its programs port."""

import logging

logger = logging.getLogger("retractordb")
# Each error is both logged and raised; without a handler, logging would print it a second time.
logger.addHandler(logging.NullHandler())


class RetractorDBError(Exception):
    """The base of the stream engine's own exceptions."""


class ConfigError(RetractorDBError, ValueError):
    """A request was refused, and nothing changed."""


class PlanError(ConfigError):
    """A plan or descriptor is wrong. `line` and `column` count from 1, where there is a place to blame."""

    line: int | None = None
    column: int | None = None


class RQLSyntaxError(PlanError):
    """A statement cannot be read."""


class CompileError(PlanError):
    """The statements do not make a plan that can run, or its files would lie in the wrong place."""


class CorruptDescriptor(PlanError):
    """A .desc file is empty or malformed."""


class DataError(RetractorDBError):
    """A source holds something that its fields cannot."""


class PushError(DataError, ConfigError):
    """The data of a push does not fit the stream's fields, and none of it was taken."""


class FunctionError(RetractorDBError):
    """A registered function has raised an exception, or a value does not fit it."""


class IOError(RetractorDBError, OSError):
    """A file cannot be read or written. `errno` says why."""


class InternalError(RetractorDBError):
    """Something that no input should cause, or a lack of memory. Other engines are not affected."""


class NoSuchStream(RetractorDBError):
    """A stored stream has no descriptor."""


class StorageError(RetractorDBError):
    """A Storage is closed, holds no records of its own, or is damaged."""
