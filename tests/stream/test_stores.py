"""The disk format: stores of this version, of RetractorDB, and damaged ones."""

import errno
import json
import os
import shutil
import struct
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import rabbet.stream as rdb

SHARED = Path(__file__).parents[3] / "shared" / "rql" / "stores"
VERSION_1 = Path(__file__).parent / "data" / "version-1"

# This plan, run over this text, wrote VERSION_1.
READINGS = """
    "red fir" 255 4000000000 1.5 -1
    oak 0 7 NULL 2
    NULL 9 NULL NULL NULL
    "" 1 2 0.25 4
    hornbeam 3 4 -8 5
"""
PLAN = """
    DECLARE name STRING[6], b BYTE, u UINT, f FLOAT, i INTEGER STREAM src, 1 TEXTFILE 'readings.txt'
    SELECT name, b, u, f, i, to_double(f), MAX(i : 1)/2, i+1, i+2 STREAM wide FROM src
    SELECT i STREAM recent FROM src FILE 'ring' RETENTION 2 2
"""
WIDE = [
    ["red fi", 255, 4000000000, 1.5, -1, 1.5, Fraction(-1, 2), 0, 1],
    ["oak", 0, 7, None, 2, None, 1, 3, 4],
    [None, 9, None, None, None, None, None, None, None],
    ["", 1, 2, 0.25, 4, 0.25, 2, 5, 6],
    ["hornbe", 3, 4, -8, 5, -8, Fraction(5, 2), 6, 7],
]


def stored(directory, stream, file=None, module=rdb, first=0, **options):
    lock_dir = os.environ["TMPDIR"]
    with module.Storage(stream, file or stream, str(directory), lock_dir=lock_dir, **options) as storage:
        return [list(storage[index]) for index in range(first, len(storage))]


def write(directory, rql, module=rdb):
    Path("readings.txt").write_text(READINGS)
    with module.Engine(str(directory)) as engine:
        engine.compile(rql)
        engine.run()


def contents(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir()}


def run_of(count, mask, gap=0, flags=1):
    return struct.pack("<BQQB", gap, count, flags, mask)


@pytest.fixture
def numbers(store):
    """A store whose stream `s` holds 10 to 14."""
    (store / "s.desc").write_text("{ INTEGER a }")
    np.arange(10, 15, dtype="<i4").tofile(store / "s")
    return store


def test_version_1_opens():
    assert stored(VERSION_1, "wide") == WIDE
    assert stored(VERSION_1, "recent", "ring", first=2) == [[None], [4], [5]]


def test_version_1_is_what_the_engine_writes(store):
    write(store, PLAN)
    marker = {".retractordb-embedded": b"retractordb embedded storage v1\n"}
    assert contents(store) == contents(VERSION_1) | marker


@pytest.mark.skipif(not SHARED.exists(), reason="needs RetractorDB's stores")
@pytest.mark.parametrize("name", ["nulls", "retention", "types"])
def test_reference_stores(name):
    before = contents(shutil.copytree(SHARED / name, name))
    for stream, expected in json.loads(before["expected.json"])["streams"].items():
        with rdb.Storage(stream, stream, name, lock_dir=os.environ["TMPDIR"]) as storage:
            fields = [[field.name, field.type.name, field.array_count] for field in storage.descriptor]
            rows = [
                [f"{x.numerator}/{x.denominator}" if isinstance(x, Fraction) else x for x in record]
                for record in storage
            ]
            assert fields[: len(expected["fields"])] == expected["fields"]
            assert (len(storage), storage.retained_from) == (
                expected["record_count"],
                expected["retained_from"],
            )
            assert rows == expected["rows"]
    assert contents(name) == before


@pytest.mark.parametrize("kind", ["DEFAULT", "DIRECT", "POSIX", "POSIXSHD", "GENERIC"])
def test_each_engine_opens_what_the_other_wrote(peer, kind):
    rql = PLAN.replace("STREAM wide FROM src", f"STREAM wide FROM src STORAGE {kind}")
    for writer in (rdb, peer):
        Path(writer.__name__).mkdir()
        write(writer.__name__, rql, writer)
    assert contents("rabbet.stream") == contents("retractordb")
    for writer, reader in [(rdb, peer), (peer, rdb)]:
        assert stored(writer.__name__, "wide", module=reader, storage_type=kind) == WIDE
        assert stored(writer.__name__, "recent", "ring", reader, first=2) == [[None], [4], [5]]
        write(writer.__name__, rql, reader)


@pytest.mark.parametrize("retention", ["", "RETENTION 1000 0", "RETENTION 7 3", "RETENTION 5 1"])
def test_null_flags_after_any_split(store, retention):
    random = np.random.default_rng(3)
    values = random.integers(0, 99, (12_000, 2)).astype(float)
    values[np.repeat(random.random((4000, 2)) < 0.3, 3, axis=0)] = np.nan
    np.savetxt("x.txt", values, "%.0f")
    with rdb.Engine(store) as engine:
        engine.compile(
            "DECLARE a INTEGER, b DOUBLE STREAM src, 1 TEXTFILE 'x.txt'\n"
            f"SELECT * STREAM s FROM src {retention}"
        )
        while engine.run(1 if engine.slots_done < 3000 else random.integers(1, 900)):
            last = engine.slots_done - 1
            assert np.array_equal(engine.to_numpy("s", first=last)[0], values[last], equal_nan=True)
        first = engine.retained_from("s")
        np.testing.assert_array_equal(engine.to_numpy("s"), values[first:])
    assert first == {"RETENTION 7 3": 11_984, "RETENTION 5 1": 11_995}.get(retention, 0)
    with rdb.Storage("s", "s", store) as storage:
        assert (storage.retained_from, len(storage)) == (first, len(values))
        indices = random.integers(first, len(values), 300)
        np.testing.assert_array_equal(np.array([list(storage[i]) for i in indices], float), values[indices])


@pytest.mark.parametrize(
    ("meta", "expected"),
    [
        (b"", [10, 11, 12, 13, 14]),
        (b"20260801" + run_of(1, 1) + run_of(1, 1), [None, None, 12, 13, 14]),
        (bytes(8) + run_of(1, 0) + run_of(9, 1, gap=1) + run_of(1, 1), [10, None, 12, 13, 14]),
        (bytes(8) + run_of(4, 0) + run_of(2**63 - 1, 1), [10, 11, 12, 13, None]),
        (bytes(8) + run_of(1, 1) + run_of(4, 1)[:-1], [None, 11, 12, 13, 14]),
    ],
)
def test_runs(numbers, meta, expected):
    (numbers / "s.meta").write_bytes(meta)
    assert stored(numbers, "s") == [[value] for value in expected]


def test_shadows_override_records_and_flags(numbers):
    (numbers / "s.meta").write_bytes(bytes(8) + run_of(2, 1))
    (numbers / "s.shadow").write_bytes(struct.pack("<QiQiQi", 4, 77, 16, 88, 4, 99) + b"cut")
    (numbers / "s.meta.shadow").write_bytes(run_of(1, 1) + run_of(3, 1) + run_of(1, 0))
    assert stored(numbers, "s") == [[None], [99], [12], [None], [88]]
    assert stored(numbers, "s", storage_type="POSIX") == [[None], [None], [12], [13], [14]]


def test_a_closed_store_takes_no_more_space_than_its_records(store, doubling):
    with rdb.Engine(store) as engine:
        engine.compile(doubling.replace("x*2", "null2zero(x)"), until_eof=False)
        engine.run(300_000)
    status = (store / "out").stat()
    assert (status.st_size, status.st_blocks * 512 < 1_500_000) == (1_200_000, True)


def test_the_highest_unbroken_run_of_segments_counts(store):
    (store / "s.desc").write_text("{ BYTE a RETENTION 2 0 }")
    for segment, content in [("0", b"ab"), ("2", b"ef"), ("3", b"g"), ("04", b"no"), ("x", b"no")]:
        (store / f"s_segment_{segment}").write_bytes(content)
    (store / "s_segment_3.shadow").write_bytes(bytes(8) + b"G")
    assert stored(store, "s", first=4) == [[value] for value in b"efG"]
    with pytest.raises(IndexError, match="record 3 is no longer retained: the oldest is 4"):
        stored(store, "s", first=3)
    (store / "s_segment_2").write_bytes(b"e")
    with pytest.raises(rdb.StorageError, match="s_segment_2' is cut short"):
        stored(store, "s", first=4)


def test_a_partial_record_is_ignored_and_a_reference_is_followed(numbers):
    os.truncate(numbers / "s", 11)
    (numbers / "t.desc").write_text('{ INTEGER a REF "store/s" }')
    assert stored(numbers, "s") == stored(numbers, "t") == [[10], [11]]
    (numbers / "t.desc").write_text('{ INTEGER a REF "s" }')
    with pytest.raises(rdb.CompileError, match="leads outside the storage directory"):
        stored(numbers, "t")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("s.meta", bytes(8) + run_of(5, 1, flags=3)),
        ("s.meta", bytes(8) + run_of(5, 1, gap=7)),
        ("s.meta.shadow", run_of(2**64 - 1, 1)),
        ("s.shadow", struct.pack("<Qi", 3, 0)),
    ],
)
def test_damage_is_an_error(numbers, name, content):
    (numbers / name).write_bytes(content)
    with pytest.raises(rdb.StorageError, match=f"{name}'.* damaged"):
        stored(numbers, "s")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("{ TYPE MEMORY }", "no data field"),
        ("{\n INTEGER a\n WORD b }", "line 3: 'WORD' is not a type"),
        ("{ INTEGER a", "expected a type or '}'"),
        ("{ INTEGER a[0] }", "a number from 1 to 65536"),
        ("{ INTEGER a RETENTION 0 1 }", "a number from 1 to"),
        ("{ DOUBLE a[65536] DOUBLE b[65536] BYTE c }", "larger than 1 MiB"),
        ('{ INTEGER a REF "x }', "no closing quote"),
        ("{ INTEGER a } more", "nothing after"),
        ("{ BYTE a" + " TYPE b" * 65, "more than 64 entries are not fields"),
    ],
)
def test_corrupt_descriptors(text, message):
    Path("s.desc").write_text(text)
    with pytest.raises(rdb.CorruptDescriptor, match=message):
        rdb.load_descriptor("s.desc")


def test_loading_a_descriptor():
    Path("s.desc").write_text(
        '\ufeff{STRING s[3] # why\r\nDOUBLE v [ 2 ]\tREF "a b"\nRETMEMORY 4 TYPE MEMORY}\n'
    )
    descriptor = rdb.load_descriptor(Path("s.desc"))
    assert repr(descriptor) == '{ STRING s[3] DOUBLE v[2] REF "a b" RETMEMORY 4 TYPE MEMORY }'
    with pytest.raises(rdb.NoSuchStream):
        rdb.load_descriptor("t.desc")
    Path("link.desc").symlink_to("s.desc")
    os.mkfifo("pipe.desc")
    for path, code in [("link.desc", errno.ELOOP), ("tmp", errno.EISDIR), ("pipe.desc", errno.EINVAL)]:
        with pytest.raises(rdb.IOError) as caught:
            rdb.load_descriptor(path)
        assert (caught.value.errno, caught.value.filename) == (code, path)


def test_storage_refusals(store):
    write(store, PLAN)
    for kind, arguments in [
        (ValueError, ("", "wide", store)),
        (ValueError, ("wide", "", store)),
        (rdb.NoSuchStream, ("wide", "wide", "nowhere")),
        (rdb.NoSuchStream, ("narrow", "narrow", store)),
        (rdb.ConfigError, ("wide", "wide", store, "TAPE")),
        (rdb.ConfigError, ("wide", "../readings.txt", store)),
    ]:
        with pytest.raises(kind):
            rdb.Storage(*arguments)
    with rdb.Storage("src", "src", store) as source:
        assert (source.is_declared, source.closed, len(source)) == (True, False, 0)
        with pytest.raises(rdb.StorageError, match="a declared stream stores no records"):
            source.read(0)
    source.close()
    assert source.closed
    with pytest.raises(rdb.StorageError, match="closed"):
        len(source)


@pytest.mark.usefixtures("extended_attributes")
@pytest.mark.parametrize(
    ("earlier", "later", "file"),
    [
        ("i STREAM s FROM src FILE 'old'", "f STREAM s FROM src FILE 'new'", "old"),
        ("i STREAM s FROM src", "f STREAM s FROM src FILE 'new'", "s"),
        ("i STREAM s FROM src FILE 'same'", "f STREAM t FROM src FILE 'same'", "same"),
        ("i STREAM s FROM src FILE 'old' RETENTION 2 0", "i STREAM s FROM src RETENTION 3 0", "old"),
        ("i STREAM s FROM src FILE 'old' RETENTION 2 0", "i STREAM s FROM src", "old"),
        ("i AS x, i+1 AS y STREAM s FROM src FILE 'old'", "i+1 AS y, i AS x STREAM s FROM src", "old"),
    ],
)
def test_records_are_not_read_by_another_plans_descriptor(store, earlier, later, file):
    for query in (earlier, later):
        write(store, f"{PLAN.splitlines()[1]}\nSELECT {query}")
    for directory in (store, shutil.copytree(store, "copy")):
        with pytest.raises(rdb.StorageError, match=r"was not written with the descriptor '.*s\.desc'"):
            stored(directory, "s", file)


def test_an_earlier_plans_records_open_while_the_descriptor_fits(store):
    for query in ("b STREAM s FROM src FILE 'old'", "~b STREAM s FROM src FILE 'new'"):
        write(store, f"{PLAN.splitlines()[1]}\nSELECT {query}")
    assert stored(store, "s", "old") == [[255], [0], [9], [1], [3]]
    assert stored(store, "s", "new") == [[0], [255], [246], [254], [252]]
