"""Writes the tables behind characters.hpp. The build runs it: `python characters.py <output file>`.

Every entry comes from asking this interpreter, so compiled code has its version of Unicode.
"""

import sys
import unicodedata
from pathlib import Path

BLOCK = 256
NOTHING = "{0, -1, {}}"


def record(traits: list[bool], decimal: int, point: int, cases: list[list[int]]) -> str:
    """A Character. `traits` and `cases` follow the order of the enums Trait and Case."""
    bits = sum(trait << bit for bit, trait in enumerate(traits))
    mappings = ", ".join(f"{{{first - point}, {{{', '.join(map(str, rest))}}}}}" for first, *rest in cases)
    return f"{{{bits}, {decimal}, {{{mappings}}}}}"


def shared_traits(c: str | bytes) -> list[bool]:
    is_title = c.istitle() and not c.isupper()
    return [c.isalpha(), c.isdigit(), c.isspace(), c.islower(), c.isupper(), is_title, c.splitlines() != [c]]


def of_character(point: int) -> str:
    c = chr(point)
    if unicodedata.category(c) in ("Cn", "Co", "Cs"):
        return NOTHING
    # Python shows this property only in how it lowers a final sigma.
    is_case_ignorable = f"A{c}Σ".lower()[-1] == "ς" and f"{c}Σ".lower()[-1] != "ς"
    traits = [c.isprintable(), c.isdecimal(), c.isnumeric(), c.isidentifier(), f"a{c}".isidentifier()]
    cases = [list(map(ord, each)) for each in (c.lower(), c.upper(), c.title(), c.casefold())]
    return record([*shared_traits(c), *traits, is_case_ignorable], unicodedata.decimal(c, -1), point, cases)


def of_byte(point: int) -> str:
    c = bytes([point])
    cases = [list(each) for each in (c.lower(), c.upper(), c.title(), c.lower())]
    return record([*shared_traits(c), b" " <= c <= b"~"], -1, point, cases)


def tables() -> str:
    records: dict[str, int] = {}
    blocks: dict[tuple[int, ...], int] = {}

    def block(entries: list[str]) -> int:
        return blocks.setdefault(tuple(records.setdefault(e, len(records)) for e in entries), len(blocks))

    block([of_byte(point) for point in range(BLOCK)])
    starts = range(0, sys.maxunicode + 1, BLOCK)
    block_of = [block([of_character(start + offset) for offset in range(BLOCK)]) for start in starts]
    arrays = {
        "Character character_records": records,
        "std::uint16_t character_blocks": [entry for entries in blocks for entry in entries],
        "std::uint16_t character_block_of": block_of,
    }
    return "".join(f"const {name}[] = {{{', '.join(map(str, items))}}};\n" for name, items in arrays.items())


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(
        f'#include "numba/characters.hpp"\nnamespace rabbet::numba {{\n{tables()}}}\n', encoding="ascii"
    )
