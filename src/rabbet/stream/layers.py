"""Places the boxes of an acyclic graph in rows, so that edges run down between them, and seldom cross."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field

_GAP = 24
_SWEEPS = 6


@dataclass(eq=False)
class Place:
    """Of a box, or of an edge in a row that it passes. `x` is its middle."""

    width: float
    row: int = 0
    x: float = 0
    above: list[Place] = field(default_factory=list)
    below: list[Place] = field(default_factory=list)


def arrange(
    widths: Sequence[float], inputs: Sequence[Sequence[int]]
) -> tuple[list[Place], list[list[Place]]]:
    """The boxes' places from x = 0 on, and the places along each edge. Inputs come before their readers."""
    boxes = [Place(width, row) for width, row in zip(widths, _rows(inputs), strict=True)]
    edges = [_route(boxes[each], box) for box, read in zip(boxes, inputs, strict=True) for each in read]
    places = [*boxes, *(place for edge in edges for place in edge[1:-1])]
    rows: list[list[Place]] = [[] for _ in range(1 + max(box.row for box in boxes))]
    for place in places:
        rows[place.row].append(place)
    for _ in range(_SWEEPS):
        for row in rows:
            _settle(row, [place.above for place in row])
        for row in reversed(rows):
            _settle(row, [place.below for place in row])
    for row in [*rows, *reversed(rows)] * _SWEEPS:
        _settle(row, [place.above + place.below for place in row], keep_order=True)
    for edge in edges:
        _straighten(edge[1:-1], rows)
    left = min(place.x - place.width / 2 for place in places)
    for place in places:
        place.x -= left
    return boxes, edges


def _rows(inputs: Sequence[Sequence[int]]) -> list[int]:
    """Each box lies just above its first reader, and one without readers just below its inputs."""
    rows: list[int] = []
    for read in inputs:
        rows.append(max((rows[each] + 1 for each in read), default=0))
    readers: list[list[int]] = [[] for _ in inputs]
    for box in reversed(range(len(inputs))):
        rows[box] = min((rows[each] - 1 for each in readers[box]), default=rows[box])
        for each in inputs[box]:
            readers[each].append(box)
    return rows


def _route(start: Place, end: Place) -> list[Place]:
    route = [start, *(Place(0, row) for row in range(start.row + 1, end.row)), end]
    for upper, lower in itertools.pairwise(route):
        upper.below.append(lower)
        lower.above.append(upper)
    return route


def _settle(row: list[Place], neighbours: list[list[Place]], keep_order: bool = False) -> None:
    """Moves each place as near to the middle of its neighbours as the others in its row allow."""
    wanted = {
        place: statistics.fmean([each.x for each in near or [place]])
        for place, near in zip(row, neighbours, strict=True)
    }
    if not keep_order:
        row.sort(key=wanted.__getitem__)
    steps = ((left.width + right.width) / 2 + _GAP for left, right in itertools.pairwise(row))
    offsets = list(itertools.accumulate(steps, initial=0.0))
    # Places that would overlap form a group, which shifts as one.
    groups: list[tuple[float, int]] = []
    for place, offset in zip(row, offsets, strict=True):
        shift, size = wanted[place] - offset, 1
        while groups and groups[-1][0] > shift:
            other_shift, other_size = groups.pop()
            shift = (shift * size + other_shift * other_size) / (size + other_size)
            size += other_size
        groups.append((shift, size))
    shifts = (shift for shift, size in groups for _ in range(size))
    for place, offset, shift in zip(row, offsets, shifts, strict=True):
        place.x = offset + shift


def _straighten(passage: list[Place], rows: list[list[Place]]) -> None:
    """Lines up as many of an edge's consecutive places as have room for that."""
    run: list[Place] = []
    low, high = -math.inf, math.inf
    for place in passage:
        left, right = _room(place, rows[place.row])
        if left > high or right < low:
            _line_up(run, low, high)
            run, low, high = [], left, right
        run.append(place)
        low, high = max(low, left), min(high, right)
    _line_up(run, low, high)


def _room(place: Place, row: list[Place]) -> tuple[float, float]:
    number = row.index(place)
    lefts = [each.x + (each.width + _GAP) / 2 for each in row[:number][-1:]]
    rights = [each.x - (each.width + _GAP) / 2 for each in row[number + 1 : number + 2]]
    return max(lefts, default=-math.inf), min(rights, default=math.inf)


def _line_up(run: list[Place], low: float, high: float) -> None:
    for place in reversed(run):
        place.x = min(max(run[-1].x, low), high)
