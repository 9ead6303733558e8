"""What the command says on standard error."""

import sys

from rabbet.tabular import printable


class Failure(Exception):
    """Ends the command with its message, and the status 1."""


class UsageError(Failure):
    """Arguments that do not go together. The status is 2."""


def report(message: str) -> None:
    print("rabbet: " + "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
