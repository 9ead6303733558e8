"""Plans that are awkward for a columnar engine: odd rates, NULLs, exact fractions, text, and many streams."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.race import scaled
from benchmarks.report import Line
from benchmarks.streams.contest import Work, contest, workspace

SLOTS = 2_000_000
STREAMS = 100
TARGETS = {"RetractorDB": 50}
A = "DEFAULT VOLATILE\nDECLARE a INTEGER STREAM A, 1/147 BINFILE 'a'\n"
B = "DECLARE b INTEGER STREAM B, 1/160 BINFILE 'b'\n"


def _many_streams() -> str:
    chain = [f"SELECT s{i}[0]+{i} STREAM s{i + 1} FROM s{i}" for i in range(STREAMS - 2)]
    source = "DEFAULT VOLATILE\nDECLARE a INTEGER STREAM s0, 1/100 BINFILE 'a'"
    return "\n".join([source, *chain, f"SELECT * STREAM out FROM s{STREAMS - 2}"])


PLANS = {
    "interleave 147 Hz with 160 Hz": A + B + "SELECT * STREAM out FROM A#B",
    "de-interleave 147 Hz": A + "SELECT * STREAM out FROM A&1/37",
    "resample 147 Hz to 101 Hz": A + "SELECT * STREAM out FROM A-1/101",
    "10% NULLs, from text": (
        "DECLARE a INTEGER, b DOUBLE STREAM A, 1/100 TEXTFILE 'gaps'\nSELECT a*2, a+b STREAM out FROM A"
    ),
    "RATIONAL fields": A + "SELECT AVG(a : 7)*3/2+1 STREAM out FROM A",
    "STRING fields": (
        "DECLARE s STRING[8], n INTEGER STREAM A, 1/100 BINFILE 'words'\n"
        "SELECT s+'-'+to_string(n : 6), Length(s) STREAM out FROM A"
    ),
    f"{STREAMS} streams in a chain": _many_streams(),
}


def _write_inputs(count: int) -> None:
    random = np.random.default_rng(3)
    for name in "ab":
        random.integers(-(10**5), 10**5, count, np.int32).tofile(name)
    tokens = random.integers(-999, 999, 2 * count).astype("S4")
    tokens[random.random(2 * count) < 0.1] = "NULL"
    Path("gaps").write_bytes(b"\n".join(tokens.tolist()))
    words = np.empty(count, [("s", "S8"), ("n", "<i4")])
    words["s"] = random.choice([b"oak", b"larch", b"hornbeam", b"yew", b"willow"], count)
    words["n"] = random.integers(0, 10**5, count)
    words.tofile("words")


def run(scale: float) -> Iterator[Line]:
    slots = scaled(SLOTS, scale)
    with workspace():
        _write_inputs(slots)
        for title, rql in PLANS.items():
            peer_slots = 500 if rql.count("SELECT") > 1 else 10_000
            yield from contest(Work(title, rql + " {kept}", slots, peer_slots, TARGETS))
