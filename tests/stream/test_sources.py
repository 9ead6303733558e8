"""TEXTFILE and BINFILE."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

import rabbet.stream as rdb


@pytest.fixture
def read(engine):
    """read(fields, content) gives a source's records up to the end of the input, or `slots` of them."""

    def run(fields, content, slots=None, kind="TEXTFILE 'x'", **options):
        Path("x").write_bytes(content.encode() if isinstance(content, str) else content)
        rql = f"DECLARE {fields} STREAM src, 1 {kind}\nSELECT * STREAM out FROM src"
        engine.compile(rql, until_eof=slots is None, **options)
        engine.run(slots)
        return [list(record) for record in engine.rows("out")]

    return run


@pytest.mark.parametrize(
    "content",
    [
        "1 2.5\n-3 40\n",
        "1 2.5 -3 40",
        "1\t2.5\r\n\t\r\n-3 \t 40\r\n",
        "1\t\n2.5\t\t-3\n40\n",
        "\ufeff1 2.5\r\n-3 40\r\n",
        "\n\n 1\t2.5\r\r-3\n\n40 \n\n",
        "+1 +.25e1 -003 4E+1",
    ],
)
def test_spellings_of_one_file(read, content):
    assert read("a INTEGER, b DOUBLE", content) == [[1, 2.5], [-3, 40]]


def test_missing_numbers(read):
    assert read("a FLOAT", "NULL null nUlL NA na NaN nan -nan 1") == [[None]] * 8 + [[1]]
    assert read("v INTEGER[2], b BYTE", "1 NA 3 4 5 NULL") == [[None, None, 3], [4, 5, None]]


def test_floats_round_once_and_may_underflow(read):
    assert read("a FLOAT", "1.0000000596046447754 1e-50 1e-45") == [[1 + 2**-23], [0], [2**-149]]
    assert repr(read("a DOUBLE", "-1e-400 4e-324")) == "[[-0.0], [5e-324]]"


def test_numbers_of_every_length(read):
    generator = random.Random(6)

    def digits(most):
        return "".join(generator.choices("0123456789", k=generator.randint(1, most)))

    tokens = [generator.choice(["", "-"]) + digits(9) for _ in range(3000)]
    assert read("a INTEGER", " ".join(tokens)) == [[int(token)] for token in tokens]
    tokens += ["-0", "7."] + [f"{token}.{digits(9)}" for token in tokens]
    assert repr(read("a DOUBLE", " ".join(tokens))) == repr([[float(token)] for token in tokens])
    assert read("a FLOAT", " ".join(tokens)) == [[np.float32(token)] for token in tokens]


def test_strings(read):
    values = read("s STRING[4]", 'NULL "NULL" NA "" "a b" abcdefg a"b "x"y "1\n2" a\0b')
    assert [value for (value,) in values] == [
        None,
        "NULL",
        "NA",
        "",
        "a b",
        "abcd",
        'a"b',
        "x",
        "y",
        "1\n2",
        "a",
    ]


@pytest.mark.parametrize(
    ("kind", "content", "line", "message"),
    [
        ("DOUBLE", "volts\n1\n", 1, "'volts' does not fit field 'a' (DOUBLE). It looks like a header"),
        ("DOUBLE", "# made today\n1\n", 1, "comment"),
        ("DOUBLE", "1\n2,5\n", 2, "For a decimal comma write a point"),
        ("DOUBLE", "1\r\n\r\n1.5,2.5\r\n", 3, "not by commas"),
        ("DOUBLE", "1\r2\r3;4\r", 3, "not by semicolons"),
        ("DOUBLE", '"1"', 1, "must not be quoted"),
        ("DOUBLE", "−1", 1, "typographic minus"),
        ("DOUBLE", "1\ninf", 2, "infinite"),
        ("FLOAT", "1e39", 1, "too large"),
        ("DOUBLE", "1\nn/a", 2, "Write NULL for a missing value"),
        ("DOUBLE", "1\n#DIV/0!", 2, "a spreadsheet's error"),
        ("INTEGER", "12mV", 1, "without a unit"),
        ("INTEGER", "+-1", 1, "'+-1' does not fit"),
        ("INTEGER", "1\n1.5", 2, "declare it FLOAT or DOUBLE"),
        ("INTEGER", "2147483648", 1, "-2147483648 to 2147483647"),
        ("UINT", "-5", 1, "0 to 4294967295"),
        ("BYTE", "300", 1, "0 to 255"),
        ("INTEGER", b"\1\0\0\0\xff", 1, "declare a binary file as BINFILE"),
        ("STRING[4]", "one".encode("utf-16"), 1, "the file is UTF-16; save it as UTF-8"),
        ("STRING[4]", 'a\n"b c\nd', 2, "no closing quote"),
        pytest.param("DOUBLE", "1\n" + "1," * 2_000_000, 2, "longer than 1 MiB", id="one long line"),
    ],
)
def test_malformed_tokens(read, kind, content, line, message):
    with pytest.raises(rdb.DataError, match=rf"/x', line {line}: .*{re.escape(message)}"):
        read(f"a {kind}", content)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("1\t2\n3\t\n5\t6\n", 2),
        ("\t2\r\n3\t4\r\n", 1),
        ("1\t2\n\n3\t4\n5\t", 4),
        ("1\t2\t\n3\t\t\n5\t6\t\n", 2),
        ("1\t2\n3\n5\t6\n", 2),
    ],
)
def test_an_empty_cell_does_not_move_later_values(read, content, line):
    with pytest.raises(rdb.DataError, match=f"line {line}: a value is missing in a tab-separated table"):
        read("a INTEGER, b INTEGER", content)


@pytest.mark.parametrize("slots", [None, 100])
def test_a_malformed_token_fails_the_slot_that_reads_it(engine, read, slots):
    with pytest.raises(rdb.DataError, match="'four'"):
        read("a INTEGER", "1 2 3 four 5", slots)
    assert (engine.failed, engine.slots_done) == (True, 2)
    assert engine.to_numpy("out").tolist() == [[1], [2], [3]]
    with pytest.raises(rdb.DataError, match="'four'"):
        engine.step()
    assert read("a INTEGER", "1 2 3 four 5", bad_tokens="null") == [[1], [2], [3], [None], [5]]


def test_the_end_of_a_text_file(engine, read):
    assert read("a INTEGER, b INTEGER", "1 2 3") == [[1, 2]]
    assert list(engine.record("src", -1)) == [3, None]
    assert read("a INTEGER, b INTEGER", "1 2 3", 4) == [[1, 2], [3, 1], [2, 3], [1, 2]]
    assert read("a INTEGER, b INTEGER", "1 2 3", 3, "TEXTFILE 'x' ONESHOT") == [
        [1, 2],
        [3, None],
        [None, None],
    ]
    assert read("a INTEGER", " \n") == [[None]]
    assert read("a INTEGER", "", 2) == [[None], [None]]


def test_the_end_of_a_binary_file(read):
    binary = "BINFILE 'x'"
    assert read("a BYTE, b BYTE", b"\1\2\3\4\5", kind=binary) == [[1, 2], [3, 4]]
    assert read("a BYTE, b BYTE", b"\1\2\3\4\5", 3, binary) == [[1, 2], [3, 4], [1, 2]]
    assert read("a BYTE, b BYTE", b"\1\2\3", 2, f"{binary} ONESHOT") == [[1, 2], [None, None]]
    assert read("a INTEGER", b"\1\2\3", 2, binary) == [[None], [None]]


def test_repeat_never_ends_the_run(engine):
    Path("x.txt").write_text("1 2 3 4 5")
    Path("h.txt").write_text("10 NULL")
    engine.compile("""
        DECLARE x INTEGER STREAM src, 1 TEXTFILE 'x.txt'
        DECLARE h INTEGER STREAM taps, 1 TEXTFILE 'h.txt' REPEAT
        SELECT x*h STREAM out FROM src+taps
    """)
    assert engine.run() == 5
    assert [record[0] for record in engine.rows("out")] == [10, None, 30, None, 50]


@pytest.mark.parametrize("size", [1, 7, 1000, 40_001])
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("kind", ["TEXTFILE", "BINFILE"])
def test_wrapping_at_any_size(engine, kind, width, size):
    values = np.random.default_rng(size).integers(-(2**31), 2**31, (size, width), np.int32)
    values.tofile("x", sep=" " if kind == "TEXTFILE" else "")
    rql = f"DECLARE v INTEGER[{width}] STREAM src, 1 {kind} 'x'\nSELECT * STREAM out FROM src"
    engine.compile(rql, until_eof=False)
    total = sum(engine.run(slots) for slots in [1, 5, 30_000, 2, 60_000])
    assert np.array_equal(engine.to_numpy("out", dtype="int32"), np.resize(values, (total, width)))


def test_strings_across_the_edges_of_the_buffer(read):
    generator = random.Random(2)
    texts = ["".join(generator.choices("ab \n", k=generator.randrange(300))) for _ in range(2000)]
    texts[1000] = "x " * 100_000
    content = "".join(f'"{text}" {index}\n' for index, text in enumerate(texts))
    assert read("s STRING[300], i INTEGER", content) == [
        [text[:300], index] for index, text in enumerate(texts)
    ]


def test_a_disposable_source_goes_when_its_plan_closes(engine, read):
    read("a INTEGER", "1", kind="TEXTFILE 'x' DISPOSABLE")
    descriptor = Path(engine.storage_dir, "src.desc")
    assert (Path("x").exists(), descriptor.exists()) == (True, True)
    engine.close()
    assert (Path("x").exists(), descriptor.exists()) == (False, False)


def test_a_disposable_source_stays_if_its_plan_fails(engine, read):
    with pytest.raises(rdb.DataError):
        read("a INTEGER", "1 two 3", kind="TEXTFILE 'x' DISPOSABLE")
    engine.close()
    assert Path("x").exists()


def test_a_file_that_replaced_a_disposable_one_stays(read):
    read("a INTEGER", "1", kind="TEXTFILE 'x' DISPOSABLE")
    assert read("a INTEGER", "2 3", kind="TEXTFILE 'x' DISPOSABLE") == [[2], [3]]


def test_a_repeat_file_must_hold_whole_records(read):
    with pytest.raises(rdb.DataError, match="must hold whole records, and its last has 3 of 4 values"):
        read("h DOUBLE[4]", "1 2 3", slots=2, kind="TEXTFILE 'x' REPEAT")


def test_a_npy_file_is_no_binfile(read):
    np.save("saved.npy", np.arange(3.0))
    with pytest.raises(rdb.DataError, match=r"is a \.npy file"):
        read("a DOUBLE", Path("saved.npy").read_bytes(), kind="BINFILE 'x'")
