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
_SAMPLE_BYTES = 1 << 20
_ERASE_LINE = "\r\x1b[K"


def duration_of(streams: tuple[PlannedStream, ...]) -> Fraction | None:
    """About the logical time at which a plan ends."""
    files = (stream for stream in streams if stream.path and not stream.repeats)
    return min((_records_in(stream) * stream.interval for stream in files), default=None)


def _records_in(source: PlannedStream) -> int:
    """Text is taken to go on as it begins."""
    size = os.path.getsize(source.path)
    if source.operation == "BINFILE":
        return size // source.descriptor.size_bytes
    with open(source.path, "rb") as file:
        head = file.read(_SAMPLE_BYTES)
        if source.operation == "TEXTFILE":
            return len(head.split()) * size // max(len(head), 1) // source.descriptor.flat_element_count
        if not head.startswith(b"PAR1"):
            return len(head.splitlines()) * size // max(len(head), 1)
        from rabbet.stream.tables import parquet_rows

        return parquet_rows(file)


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
            _draw(_line(min(float(max(shares)), 0.99), engine.slots_done, now - started))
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
