"""A plan as an SVG diagram."""

import collections
import itertools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from rabbet.stream.descriptors import is_on_disk
from rabbet.stream.explanation import PlannedStream
from rabbet.stream.layers import Place, arrange
from rabbet.tabular import counted, escaped, printable

MAX_BOXES = 100
_SMALL_FAMILY = 4
_MAX_CHARACTERS = 56

# In pixels.
_FONT_SIZE = 12
_CHARACTER = 7.3  # of a monospace font
_LINE = 15
_PADDING = 8
_HEIGHT = 3 * _LINE + 12
_ROW = _HEIGHT + 28
_MARGIN = 12
_ARROW = 7

_EDGE_COLOUR = "#57606a"
_STYLES = {
    "source": 'fill="#dff3e4" stroke="#2d7a46"',
    "on disk": 'fill="#dcebfc" stroke="#1f5fb0"',
    "in memory": 'fill="#f6f8fa" stroke="#6e7781"',
    "hidden": 'fill="#ffffff" stroke="#6e7781" stroke-dasharray="4 3"',
}


@dataclass
class _Box:
    """One stream, or like members of a large family."""

    inputs: list[int]
    streams: list[PlannedStream] = field(default_factory=list)

    @property
    def kind(self) -> str:
        stream = self.streams[0]
        if stream.is_source or stream.hidden:
            return "source" if stream.is_source else "hidden"
        return "on disk" if is_on_disk(stream.descriptor) else "in memory"


def draw(streams: Sequence[PlannedStream]) -> str:
    boxes = _boxes(streams)
    left_out = sum(len(box.streams) for box in boxes[MAX_BOXES:])
    boxes = boxes[:MAX_BOXES]
    labels = [_label(box) for box in boxes]
    widths = [max(map(_width, lines)) + 2 * _PADDING for lines in labels]
    places, edges = arrange(widths, [box.inputs for box in boxes])

    bottom = max(place.row for place in places) * _ROW + _HEIGHT
    note = f"and {counted(left_out, 'more stream')}, which the text lists" if left_out else ""
    legend, legend_width = _legend({box.kind for box in boxes}, note, bottom + 2 * _LINE)
    right = max(place.x + place.width / 2 for place in itertools.chain(places, *edges))
    width, height = max(right, legend_width) + 2 * _MARGIN, bottom + 2 * _LINE + 2 * _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        f'viewBox="0 0 {width:.0f} {height}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" '
        f'font-size="{_FONT_SIZE}">',
        '<rect width="100%" height="100%" fill="#ffffff"/>',
        f'<g transform="translate({_MARGIN} {_MARGIN})" fill="#1f2328">',
        *map(_edge, edges),
        *map(_box, boxes, labels, places, strict=True),
        legend,
        "</g></svg>",
    ]
    return "\n".join(parts)


def _boxes(streams: Sequence[PlannedStream]) -> list[_Box]:
    families = collections.Counter(map(_family, streams))
    boxes: list[_Box] = []
    numbers: dict[object, int] = {}
    box_of: dict[str, int] = {}
    for stream in streams:
        inputs = sorted({box_of[name] for name in stream.operands})
        key: object = stream.name
        if not stream.is_source and families[_family(stream)] > _SMALL_FAMILY:
            key = (_family(stream), stream.operation, stream.interval, stream.origin, stream.delay, *inputs)
        if key not in numbers:
            numbers[key] = len(boxes)
            boxes.append(_Box(inputs))
        box_of[stream.name] = numbers[key]
        boxes[numbers[key]].streams.append(stream)
    return boxes


def _family(stream: PlannedStream) -> object:
    """Equal for the streams that one generator makes."""
    return (stream.line, stream.hidden) if "$" in stream.name else stream.name


def _label(box: _Box) -> list[str]:
    """A title and two lines. The generated name of a hidden stream says nothing that the picture does not."""
    first = box.streams[0]
    name = first.name + (f" and {len(box.streams) - 1:,} like it" if len(box.streams) > 1 else "")
    title = (
        first.made_from if first.hidden else f"{name} {'' if first.is_source else 'FROM '}{first.made_from}"
    )
    timing = [f"every {first.interval} s"]
    if first.origin:
        timing.append(f"origin {first.origin}")
    if first.delay:
        timing.append(f"delay {first.delay} s")
    work = (
        counted(first.descriptor.flat_element_count, "value") if first.is_source else ", ".join(first.kernels)
    )
    return [printable(line, _MAX_CHARACTERS) for line in (title, ", ".join(timing), work)]


def _width(text: str) -> float:
    return _CHARACTER * sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _box(box: _Box, lines: list[str], place: Place) -> str:
    left, top = place.x - place.width / 2, place.row * _ROW
    looks = ('font-weight="bold"', 'fill="#424a53"', 'fill="#8a4600"')
    texts = (
        f'<text x="{left + _PADDING:.1f}" y="{top + 2 + number * _LINE}" {look}>{escaped(line)}</text>'
        for number, (line, look) in enumerate(zip(lines, looks, strict=True), 1)
    )
    return (
        f"<g><title>{escaped(box.streams[0].name)}</title>"
        f'<rect x="{left:.1f}" y="{top}" width="{place.width:.1f}" height="{_HEIGHT}" rx="6" '
        f"{_STYLES[box.kind]}/>{''.join(texts)}</g>"
    )


def _edge(route: list[Place]) -> str:
    """Curves between the rows, and runs straight down past them."""
    xs = [_port(route[0], route[1], route[0].below), *(place.x for place in route[1:-1])]
    xs.append(_port(route[-1], route[-2], route[-1].above))
    path = f"M{xs[0]:.1f} {route[0].row * _ROW + _HEIGHT}"
    for place, (start, end) in zip(route[1:], itertools.pairwise(xs), strict=True):
        top = place.row * _ROW - (_ARROW if place is route[-1] else 0)
        middle = (top + (place.row - 1) * _ROW + _HEIGHT) / 2
        path += f"C{start:.1f} {middle} {end:.1f} {middle} {end:.1f} {top}"
        path += "" if place is route[-1] else f"v{_HEIGHT}"
    return (
        f'<path d="{path}" fill="none" stroke="{_EDGE_COLOUR}" stroke-width="1.3"/>'
        f'<path d="M{xs[-1]:.1f} {route[-1].row * _ROW}l-4 -{_ARROW}h8z" fill="{_EDGE_COLOUR}"/>'
    )


def _port(box: Place, other: Place, neighbours: list[Place]) -> float:
    """Where on its side a box's edge to `other` ends: as straight as may be, and apart from its others."""
    rank = sorted(neighbours, key=lambda each: each.x).index(other)
    reach = box.width / 2 - 2 * _PADDING
    step = min(2 * _PADDING, reach / len(neighbours))
    leftmost = box.x - reach + rank * step
    rightmost = box.x + reach - (len(neighbours) - 1 - rank) * step
    return min(max((box.x + other.x) / 2 if other.width else other.x, leftmost), rightmost)


def _legend(kinds: set[str], note: str, baseline: float) -> tuple[str, float]:
    entries = [(kind, style) for kind, style in _STYLES.items() if kind in kinds]
    if note:
        entries.append((note, 'fill="none"'))
    parts, left = [], 0.0
    for text, style in entries:
        parts.append(f'<rect x="{left:.1f}" y="{baseline - 10}" width="12" height="12" rx="3" {style}/>')
        parts.append(f'<text x="{left + 18:.1f}" y="{baseline}" fill="#424a53">{text}</text>')
        left += _width(text) + 34
    return "".join(parts), left
