"""What `Engine.explain` returns."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from rabbet.stream import _core
from rabbet.stream.display import fields_text, kept_text
from rabbet.tabular import printable, text_table

_MAX_FROM_TEXT = 60


@dataclass(frozen=True)
class PlannedStream:
    """One stream of a plan. Its record i belongs to the time `(origin + i) * interval`, in seconds."""

    name: str
    descriptor: _core.Descriptor
    hidden: bool
    line: int
    interval: Fraction
    origin: int
    delay: Fraction  # the seconds for which a record waits for its inputs, after its own interval
    operation: str  # a source's kind, or the operator with {0} and {1} for the operands
    operands: tuple[str, ...]
    made_from: str  # its FROM or its source, as RQL spells that; shortened if it is long
    path: str  # of a source
    repeats: bool
    disposable: bool
    kernels: tuple[str, ...]

    @property
    def is_source(self) -> bool:
        return not self.operands


class Explanation(str):
    """A plan as a table of text, which a notebook shows as a diagram.

    `streams` holds its `PlannedStream`s in the order of execution, `directory` the plan's STORAGE or "", and
    `warnings` its deprecations.
    """

    streams: tuple[PlannedStream, ...]
    directory: str
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, outlines: list[_core.StreamOutline], directory: str, warnings: list[str]) -> Self:
        streams: list[PlannedStream] = []
        for outline in outlines:
            streams.append(_planned(outline, [streams[place] for place in outline.operands]))
        header = ("stream", "from", "interval", "origin", "delay", "kernels", "kept", "fields")
        explanation = cls(text_table(header, map(_row, streams)))
        explanation.streams = tuple(streams)
        explanation.directory = directory
        explanation.warnings = tuple(warnings)
        return explanation

    def svg(self) -> str:
        """The diagram, as the content of an .svg file."""
        from rabbet.stream.diagram import draw

        return draw(self.streams)

    _repr_svg_ = svg

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the text travels."""
        return str, (str(self),)


def _planned(outline: _core.StreamOutline, operands: list[PlannedStream]) -> PlannedStream:
    interval = Fraction(*outline.interval)
    return PlannedStream(
        name=outline.name,
        descriptor=outline.descriptor,
        hidden=outline.hidden,
        line=outline.line,
        interval=interval,
        origin=outline.origin,
        delay=outline.tail * interval,
        operation=outline.operation,
        operands=tuple(operand.name for operand in operands),
        made_from=printable(_made_from(outline, operands), _MAX_FROM_TEXT),
        path=outline.path,
        repeats=outline.repeats,
        disposable=outline.disposable,
        kernels=tuple(outline.kernels),
    )


def _made_from(outline: _core.StreamOutline, operands: list[PlannedStream]) -> str:
    if not operands:
        path = f" '{outline.path}'" if outline.path else ""
        return outline.operation + path + (" REPEAT" if outline.repeats else "")
    terms = [each.made_from if each.hidden else each.name for each in operands]
    for side, operand in enumerate(operands):
        is_chain = side == 0 and operand.operation == outline.operation
        is_call = any(each.endswith("({0})") for each in (operand.operation, outline.operation))
        if operand.hidden and not is_chain and not is_call:
            terms[side] = f"({terms[side]})"
    return outline.operation.format(*terms)


def _row(stream: PlannedStream) -> tuple[object, ...]:
    return (
        stream.name,
        stream.made_from,
        f"{stream.interval} s",
        stream.origin,
        f"{stream.delay} s",
        ", ".join(stream.kernels),
        kept_text(stream.descriptor),
        fields_text(stream.descriptor),
    )
