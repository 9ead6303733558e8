"""Text-to-text functions inside DuckDB, over ASCII and over partly non-ASCII data."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.queries import Case, compare
from benchmarks.race import scaled
from benchmarks.report import Line

ROWS = 500_000
ASCII_NAMES = ["Ada", "Grace", "Alan", "Barbara", "Edsger", "Margaret", "O'Neill", "Smith-Jones", "Hopper"]
OTHER_NAMES = ["Zoë", "Łukasz", "Мария", "美咲"]
DATA = {"ASCII": ASCII_NAMES, "partly non-ASCII": ASCII_NAMES * 2 + OTHER_NAMES}


def normalize(padded: str) -> str:
    return padded.strip().lower().replace(" ", "_")


def digits(contact: str) -> str:
    kept = ""
    for character in contact:
        if character.isdigit():
            kept += character
    return kept


def citation(name: str) -> str:
    words = name.split(" ")
    return words[-1] + ", " + words[0][:1] + "."


def _normalize_arrow(padded):
    return pc.replace_substring(pc.utf8_lower(pc.utf8_trim_whitespace(padded)), " ", "_")


def _digits_arrow(contact):
    return pc.replace_substring_regex(contact, r"\D+", "")


def _citation_arrow(name):
    words = pc.split_pattern(name.combine_chunks(), " ")
    last = words.values.take(pc.subtract(words.offsets[1:], 1))
    return pc.binary_join_element_wise(last, ", ", pc.utf8_slice_codeunits(name, 0, 1), ".", "")


def _case(title: str, body: Callable[[str], str], compute: Callable[..., pa.Array], sql: str) -> Case:
    # Either form of Arrow UDF can be the quicker one, so the target holds against both.
    arrow = {
        "Arrow UDF, pyarrow.compute": compute,
        "Arrow UDF, Python loop": lambda texts: pa.array(list(map(body, texts.to_pylist())), pa.string()),
    }
    return Case(title, body, {"Python UDF": 10, **dict.fromkeys(arrow, 2)}, sql, arrow)


CASES = [
    _case("strip, lower, replace", normalize, _normalize_arrow, "replace(lower(trim(padded)), ' ', '_')"),
    _case("loop over characters", digits, _digits_arrow, r"regexp_replace(contact, '\D+', '', 'g')"),
    _case("split and slice", citation, _citation_arrow, "split(name, ' ')[-1] || ', ' || name[:1] || '.'"),
]


def _columns(words: list[str], rows: int) -> dict[str, pa.Array]:
    draw = random.Random(0)
    names = [" ".join(draw.choices(words, k=draw.randint(2, 4))) for _ in range(rows)]
    return {
        "name": pa.array(names),
        "padded": pa.array([f"{' ' * draw.randrange(3)}{name}{' ' * draw.randrange(3)}" for name in names]),
        "contact": pa.array(
            [
                f"{draw.choice(words)} ({draw.randint(200, 999)}) 555-{draw.randrange(10_000):04}"
                for _ in names
            ]
        ),
    }


def run(scale: float) -> Iterator[Line]:
    for alphabet, words in DATA.items():
        columns = _columns(words, scaled(ROWS, scale))
        for case in CASES:
            yield from compare(replace(case, title=f"{case.title}, {alphabet}"), columns)
