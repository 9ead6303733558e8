"""Plans that are awkward for a columnar engine: odd rates, NULLs, exact fractions, text, and many streams."""

from collections.abc import Iterator
from functools import partial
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
GAPS = "DECLARE a INTEGER, b DOUBLE STREAM A, 1/100 TEXTFILE 'gaps'\n"
WORDS = "DECLARE s STRING[8], n INTEGER STREAM A, 1/100 BINFILE 'words'\n"


def _many_streams() -> str:
    chain = [f"SELECT s{i}[0]+{i} STREAM s{i + 1} FROM s{i}" for i in range(STREAMS - 2)]
    source = "DEFAULT VOLATILE\nDECLARE a INTEGER STREAM s0, 1/100 BINFILE 'a'"
    return "\n".join([source, *chain, f"SELECT * STREAM out FROM s{STREAMS - 2}"])


def _read(name: str, count: int) -> np.ndarray:
    return np.fromfile(name, np.int32, count + 2)


# Each of these knows how many records its plan makes in a second, and how many slots a second has.
def _interleave(slots: int) -> np.ndarray:
    count = slots * 307 // 612 + 1
    from_a = np.resize(np.diff(np.arange(308) * 147 // 307) > 0, count)
    result, taken = np.empty(count, np.int32), np.count_nonzero(from_a)
    result[from_a] = _read("a", taken)[:taken]
    result[~from_a] = _read("b", count - taken)[: count - taken]
    return result


def _deinterleave(slots: int) -> np.ndarray:
    seconds, n = slots // 256 + 1, np.arange(110)
    return _read("a", 147 * seconds)[1:-1].reshape(-1, 147).take(n - (-(n + 1) * 37 // 110) - 1, 1).ravel()


def _resample(slots: int) -> np.ndarray:
    seconds, n = slots // 247 + 1, np.arange(101)
    return _read("a", 147 * seconds)[:-2].reshape(-1, 147).take(-(-n * 147 // 101), 1).ravel()


def _chain(slots: int) -> np.ndarray:
    values = _read("a", slots)
    for i in range(STREAMS - 2):
        values += i
    return values


PLANS = [
    ("interleave 147 Hz with 160 Hz", A + B + "SELECT * STREAM out FROM A#B", _interleave),
    ("de-interleave 147 Hz", A + "SELECT * STREAM out FROM A&1/37", _deinterleave),
    ("resample 147 Hz to 101 Hz", A + "SELECT * STREAM out FROM A-1/101", _resample),
    ("10% NULLs, from text", GAPS + "SELECT a*2, a+b STREAM out FROM A", None),
    ("RATIONAL fields", A + "SELECT AVG(a : 7)*3/2+1 STREAM out FROM A", None),
    ("STRING fields", WORDS + "SELECT s+'-'+to_string(n : 6), Length(s) STREAM out FROM A", None),
    (f"{STREAMS} streams in a chain", _many_streams(), _chain),
]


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
        _write_inputs(slots + 1000)
        for title, rql, in_numpy in PLANS:
            peer_slots = 500 if rql.count("SELECT") > 1 else 10_000
            rivals = {"NumPy": partial(in_numpy, slots)} if in_numpy else {}
            yield from contest(Work(title, rql + " {kept}", slots, peer_slots, TARGETS, rivals))
