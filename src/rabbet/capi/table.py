"""Reads the signature table, which tools/capi_table.py generates from DuckDB's header."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path

_TABLE = json.loads(Path(__file__).with_name("signatures.json").read_bytes())

CONSTANTS: dict[str, int] = _TABLE["constants"]
CONSTANTS["DUCKDB_TYPE_VARINT"] = CONSTANTS["DUCKDB_TYPE_BIGNUM"]  # numbduck has both names

SCALAR_SIZES = {
    **{f"{sign}int{bits}": bits // 8 for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "bool": 1,
    "float32": 4,
    "float64": 8,
    "intp": 8,
}


@dataclass(frozen=True)
class Layout:
    """A C type as its scalars, each with its offset. A nested struct's stand in its place; void has none."""

    scalars: tuple[str, ...]
    offsets: tuple[int, ...]
    size: int
    is_struct: bool

    @property
    def alignment(self) -> int:
        return max(SCALAR_SIZES[scalar] for scalar in self.scalars)

    @property
    def is_tuple(self) -> bool:
        return len(self.scalars) > 1


@dataclass(frozen=True)
class Shape:
    """All that a call's machine code depends on."""

    result: Layout
    parameters: tuple[Layout, ...]


@dataclass(frozen=True)
class Prototype:
    """A function as the header declares it."""

    name: str
    result: str
    parameters: dict[str, str]

    @functools.cached_property
    def shape(self) -> Shape:
        return Shape(layout(self.result), tuple(map(layout, self.parameters.values())))

    def __str__(self) -> str:
        parameters = ", ".join(f"{c_type} {name}" for name, c_type in self.parameters.items())
        return f"{self.result} {self.name}({parameters})".replace("* ", "*")


PROTOTYPES = {name: Prototype(name, *declared) for name, declared in _TABLE["functions"].items()}


@functools.cache
def layout(c_type: str) -> Layout:
    meaning = "intp" if c_type.endswith("*") else _TABLE["types"][c_type]
    if meaning == "void":
        return Layout((), (), 0, is_struct=False)
    if isinstance(meaning, str):
        return Layout((meaning,), (0,), SCALAR_SIZES[meaning], is_struct=False)
    fields = [layout(field) for field in meaning.values()]
    scalars: list[str] = []
    offsets: list[int] = []
    end = 0
    for field in fields:
        start = _aligned(end, field.alignment)
        scalars += field.scalars
        offsets += [start + offset for offset in field.offsets]
        end = start + field.size
    size = _aligned(end, max(field.alignment for field in fields))
    return Layout(tuple(scalars), tuple(offsets), size, is_struct=True)


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
