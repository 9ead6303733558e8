"""Runs an engine in portions, with a progress bar on standard error."""

import math
import os
import sys
import time
from fractions import Fraction

from rabbet.stream import Engine
from rabbet.stream.explanation import PlannedStream

_PERIOD = 0.1  # seconds
_BAR_WIDTH = 24
_ERASE_LINE = "\r\x1b[K"


def duration_of(streams: tuple[PlannedStream, ...]) -> Fraction | None:
    """The logical time at which a plan ends at the latest. Only a binary file tells its length unread."""
    ends = [
        os.path.getsize(stream.path) // stream.descriptor.size_bytes * stream.interval
        for stream in streams
        if stream.operation == "BINFILE" and not stream.repeats
    ]
    return min(ends, default=None)


def run_with_bar(engine: Engine, slots: int | None, duration: Fraction | None) -> None:
    started = time.monotonic()
    portion = 1
    try:
        while not engine.end_of_input and engine.slots_done != slots:
            before = time.monotonic()
            engine.run(portion if slots is None else min(portion, slots - engine.slots_done))
            now = time.monotonic()
            portion = max(1, min(4 * portion, int(portion * _PERIOD / max(now - before, 1e-9))))
            shares = [engine.slots_done / slots if slots else -1, engine.time / duration if duration else -1]
            _draw(_line(float(max(shares)), engine.slots_done, now - started))
    finally:
        _draw("")


def _line(share: float, slots: int, elapsed: float) -> str:
    """A negative share is unknown."""
    counts = f"{slots:,} slots, {elapsed:.0f} s"
    if share < 0:
        return counts
    bar = ("#" * int(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
    left = f", {math.ceil(elapsed / share - elapsed)} s left" if share > 0 and elapsed > 1 else ""
    return f"[{bar}] {share:4.0%}  {counts}{left}"


def _draw(line: str) -> None:
    columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    print(_ERASE_LINE + line[: columns - 1], end="", file=sys.stderr, flush=True)
