"""Streams that build one record at a time, and the schedule that runs them slot by slot."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from math import ceil, floor

from . import scalars


@dataclass(eq=False)
class Stream:
    text: str  # how a FROM names it
    interval: Fraction
    types: list
    reads: Callable = None  # n -> the (stream, index) of each record that record n is made of
    build: Callable = None  # n -> record n
    operands: tuple = ()
    origin: int = 0
    tail: int = 0
    shift: int | None = None  # the k of a hidden `>k`
    records: list = field(default_factory=list)

    def __getitem__(self, n):
        assert self.origin <= n < self.origin + len(self.records), f"{self.text}[{n}] does not exist yet"
        return self.records[n - self.origin]


@dataclass(eq=False)
class Source(Stream):
    data: list = field(default_factory=list)
    wraps: bool = False
    is_held: bool = False
    position: int = 0

    def __getitem__(self, n):
        self.is_held = False
        return super().__getitem__(n)

    def read(self):
        if self.is_held:
            self.records.append([scalars.store("" if type.width else 0, type) for type in self.types])
            return
        has_data = self.data and (self.wraps or self.position < len(self.data))
        self.records.append(
            self.data[self.position % len(self.data)] if has_data else [None] * len(self.types)
        )
        self.position += 1

    @property
    def is_exhausted(self):
        return not self.wraps and self.position > len(self.data)


def derive(text, interval, types, operands, reads, combine, exists=None):
    """Finds the origin and the tail by trying. `combine` makes a record of n and the records read."""
    exists = exists or (lambda n: all(index >= stream.origin for stream, index in reads(n)))
    origin = next(n for n in itertools.count() if exists(n))
    period = max((interval / stream.interval).denominator for stream in operands)
    tail = max(
        ceil((index + 1 + stream.tail) * stream.interval / interval) - n - 1
        for n in range(origin, origin + period)
        for stream, index in reads(n)
    )

    def build(n):
        record = combine(n, *(stream[index] for stream, index in reads(n)))
        return [scalars.store(value, type) for value, type in zip(record, types, strict=True)]

    return Stream(text, interval, types, reads, build, tuple(operands), origin, max(tail, 0))


def pick(text, interval, a, index):
    return derive(text, interval, a.types, [a], lambda n: [(a, index(n))], lambda n, record: record)


def shift(a, k, text=None):
    stream = pick(text or f"({a.text}>{k})", a.interval, a, lambda n: n - k)
    stream.shift = k
    return stream


def resample(a, r):
    return pick(f"({a.text}-{r})", r, a, lambda n: ceil(n * r / a.interval))


def first_part(a, r):
    d = a.interval * r / (r - a.interval)
    return pick(f"({a.text}&{r})", d, a, lambda n: n + ceil((n + 1) * d / r))


def second_part(a, r):
    d = a.interval * r / (r - a.interval)
    return pick(f"({a.text}%{r})", d, a, lambda n: n + floor(n * d / r))


def join(a, b):
    d = min(a.interval, b.interval)

    def reads(n):
        return [(stream, floor(n * d / stream.interval)) for stream in (a, b)]

    return derive(f"({a.text}+{b.text})", d, a.types + b.types, [a, b], reads, lambda n, x, y: x + y)


def interleaved_type(*types):
    type = scalars.highest(*types)
    sizes = [each.width or {"BYTE": 1, "RATIONAL": 8, "DOUBLE": 8}.get(each.name, 4) for each in types]
    return type._replace(width=max(sizes)) if type.width else type


def interleave(a, b):
    text = f"({a.text}#{b.text})"
    if a is not b and None not in (a.shift, b.shift) and a.shift * a.interval == b.shift * b.interval:
        return shift(interleave(a.operands[0], b.operands[0]), a.shift + b.shift, text)
    z = b.interval / (a.interval + b.interval)

    def reads(n):
        m = floor(n * z)
        return [(b, n - m) if floor((n + 1) * z) == m else (a, m)]

    def exists(n):
        return floor(n * z) >= a.origin and n - floor(n * z) >= b.origin

    types = [interleaved_type(*pair) for pair in zip(a.types, b.types, strict=True)]
    return derive(text, a.interval * z, types, [a, b], reads, lambda n, record: record, exists)


def window(a, k, length):
    width = len(a.types)

    def positions(n):
        return range(n * k - abs(length) + 1, n * k + 1)[:: -1 if length > 0 else 1]

    return derive(
        f"({a.text}@({k},{length}))",
        a.interval * k / width,
        [scalars.highest(*a.types)] * abs(length),
        [a],
        lambda n: [(a, position // width) for position in positions(n)],
        lambda n, *records: [record[p % width] for record, p in zip(records, positions(n), strict=True)],
    )


def reduce(reducer, a):
    type = scalars.reduced_type(scalars.highest(*a.types))
    return derive(
        f"{reducer}({a.text})",
        a.interval,
        [type],
        [a],
        lambda n: [(a, n)],
        lambda n, record: [scalars.reduce(reducer, type.name, record)],
    )


def select(name, source, items, lookback):
    """Each item's `evaluate` takes the FROM records, newest first."""
    return derive(
        name,
        source.interval,
        [item.type for item in items] or source.types,
        [source],
        lambda n: [(source, n - age) for age in range(lookback + 1)],
        lambda n, *records: [item.evaluate(records) for item in items] or records[0],
    )


class Run:
    """Of the given streams and all that they read. A rule is (stream, condition, variable, value)."""

    def __init__(self, named, rules, variables, until_eof):
        self.streams = []
        for stream in named:
            self.add(stream)
        self.sources = [stream for stream in self.streams if isinstance(stream, Source)]
        self.rules, self.variables, self.until_eof = rules, variables, until_eof
        self.time, self.slots_done, self.end_of_input = Fraction(0), 0, False
        for source in self.sources:
            source.read()

    def add(self, stream):
        if stream not in self.streams:
            for operand in stream.operands:
                self.add(operand)
            self.streams.append(stream)

    def step(self):
        self.time = min((self.time // s.interval + 1) * s.interval for s in self.streams)
        due = [stream for stream in self.streams if self.time % stream.interval == 0]
        emitting = [s for s in due if s.build and self.time / s.interval > s.origin + s.tail]
        for stream in emitting:
            stream.records.append(stream.build(stream.origin + len(stream.records)))
        self.variables.update(
            [
                (variable, value.evaluate(stream.records[-1:]))
                for stream, condition, variable, value in self.rules
                if stream in emitting and condition.evaluate(stream.records[-1:])
            ]
        )
        for source in self.sources:
            if source in due:
                source.read()
        self.slots_done += 1
        self.end_of_input = self.until_eof and any(source.is_exhausted for source in self.sources)

    def run(self, slots):
        goal = self.slots_done + slots
        while self.slots_done < goal and not self.end_of_input:
            self.step()
