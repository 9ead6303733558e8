"""An engine's life, its records and descriptors, its errors and its log."""

import errno
import gc
import logging
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import rabbet.stream as rdb

DOUBLED = [2, 4, None, 8, 10, None, None, 16]


def column(records):
    return [record[0] for record in records]


def state(engine):
    return engine.has_plan, engine.failed, engine.end_of_input, engine.slots_done, engine.time


def test_a_run_from_start_to_close(engine, doubling):
    assert state(engine) == (False, False, False, 0, 0)
    engine.compile(doubling)
    assert state(engine) == (True, False, False, 0, 0)
    assert (engine.step(), engine.step(), engine.run(0), engine.run(3)) == (0, 1, 0, 3)
    assert state(engine) == (True, False, False, 5, Fraction(5, 2))
    assert (engine.run(10**30), engine.run(), engine.step()) == (3, 0, None)
    assert state(engine) == (True, False, True, 8, 4)
    assert engine.streams() == ["src", "out"]
    assert [engine.is_declared(name) for name in engine.streams()] == [True, False]
    assert [engine.record_count(name) for name in engine.streams()] == [9, 8]
    assert [engine.retained_from(name) for name in engine.streams()] == [8, 0]
    assert column(engine.rows("out")) == DOUBLED
    assert repr(engine) == "<Engine slots_done=8>"
    engine.close()
    engine.close()
    assert state(engine) == (False, False, False, 0, 0)
    engine.compile(doubling)
    assert engine.record_count("out") == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda engine: engine.step(),
        lambda engine: engine.run(0),
        lambda engine: engine.streams(),
        lambda engine: engine.record("out", 0),
        lambda engine: list(engine.rows("out")),
        lambda engine: engine.to_numpy("out"),
    ],
)
def test_without_a_plan(engine, call):
    with pytest.raises(rdb.ConfigError, match=r"there is no plan; call compile\(\) first"):
        call(engine)


def test_bad_arguments_raise_plain_exceptions(engine, doubling):
    engine.compile(doubling)
    engine.run()
    for kind, call in [
        (KeyError, lambda: engine.schema("nowhere")),
        (IndexError, lambda: engine.record("out", 8)),
        (IndexError, lambda: engine.record("out", -9)),
        (IndexError, lambda: engine.record("out", 10**30)),
        (IndexError, lambda: engine.record("src", 0)),
        (IndexError, lambda: list(engine.rows("src", first=0))),
        (ValueError, lambda: engine.run(-1)),
        (TypeError, lambda: engine.run(1.5)),
        (TypeError, lambda: engine.compile(Path("plan.rql"))),
        (ValueError, lambda: engine.compile(doubling, bad_tokens="skip")),
        (ValueError, lambda: rdb.Engine("a\0b")),
    ]:
        with pytest.raises(kind) as caught:
            call()
        assert caught.type is kind
    assert engine.record_count("out") == 8


@pytest.mark.parametrize("kind", ["", "RETENTION 8 VOLATILE", "RETENTION 3 0"])
def test_rows(engine, doubling, kind):
    engine.compile(f"{doubling} {kind}")
    engine.run(4)
    started = engine.rows("out", count=100)
    assert next(started).index == 0
    engine.run()
    assert column(started) == DOUBLED[1:4]
    assert column(engine.rows("out", first=2, count=5)) == DOUBLED[2:7]
    assert column(engine.rows("out", first=-2)) == DOUBLED[-2:]
    assert column(engine.rows("out", first=99)) == column(engine.rows("out", count=0)) == []


def test_rows_never_go_on_in_another_plan(engine, doubling):
    engine.compile(doubling, until_eof=False)
    engine.run(1000)
    started = engine.rows("out")
    next(started)
    engine.compile(doubling, until_eof=False)
    engine.run(1000)
    with pytest.raises(rdb.ConfigError, match="the plan was closed"):
        list(started)


@pytest.mark.parametrize("pieces", [[23], [1] * 23, [3, 9, 11]])
def test_a_ring_keeps_the_newest_records(engine, doubling, pieces):
    engine.compile(f"{doubling} RETENTION 5 VOLATILE", until_eof=False)
    for slots in pieces:
        engine.run(slots)
    assert (engine.retained_from("out"), engine.record_count("out")) == (18, 23)
    assert column(engine.rows("out")) == (DOUBLED * 3)[18:23]
    assert engine.schema("out").storage_policy() == ("MEMORY", 5)


def test_records_and_descriptors_outlive_their_engine():
    Path("x.txt").write_text('200 -7 4000000000 1.5 0.1 0.2 "żółw"')
    engine = rdb.Engine()
    engine.compile(
        "DECLARE b BYTE, i INTEGER, u UINT, f FLOAT, d DOUBLE[2], s STRING[5] "
        "STREAM src, 1 TEXTFILE 'x.txt'\n"
        "SELECT AVG(src[1] : 1)/2 STREAM half FROM src",
        until_eof=False,
    )
    engine.step()
    record = engine.record("src", -1)
    half = engine.record("half", 0)
    del engine
    gc.collect()

    assert list(record) == [200, -7, 4000000000, 1.5, 0.1, 0.2, "żó\ufffd"]
    assert (len(record), record.index, record[-2], record[1:3]) == (7, 1, 0.2, [-7, 4000000000])
    assert repr(half) == "<Record 0: [Fraction(-7, 2)]>"
    with pytest.raises(IndexError):
        record[7]

    descriptor = record.descriptor
    assert [(field.name, field.type.name, field.length, field.array_count) for field in descriptor[4:]] == [
        ("d", "DOUBLE", 8, 2),
        ("s", "STRING", 1, 5),
        ("x.txt", "REF", 0, 0),
        ("TEXTSOURCE", "TYPE", 0, 0),
    ]
    assert (len(descriptor), descriptor.size_bytes, descriptor.flat_element_count) == (8, 34, 7)
    assert (descriptor.field_index("s"), descriptor.byte_offset("s")) == (5, 29)
    assert (descriptor.has_field("u"), descriptor.has_field("U")) == (True, False)
    assert (descriptor.field_type_name("u"), descriptor.storage_policy()) == ("UINT", ("TEXTSOURCE", 0))
    assert repr(half.descriptor) == "{ RATIONAL half_0 }"
    with pytest.raises(KeyError, match="nothing"):
        descriptor.byte_offset("nothing")


def test_field_type_numbers():
    names = (
        "BYTE INTEGER UINT RATIONAL FLOAT DOUBLE INTPAIR IDXPAIR STRING NULLTYPE TYPE REF RETENTION RETMEMORY"
    )
    assert [(kind.value, kind.name) for kind in rdb.FieldType] == list(enumerate(names.split()))


def test_the_exception_tree_is_the_peers(peer):
    def ancestors(kind):
        return [ancestor.__name__ for ancestor in kind.__mro__]

    for name in set(rdb.__all__) & set(peer.__all__):
        if name.endswith("Error") or name in ("CorruptDescriptor", "NoSuchStream"):
            assert ancestors(getattr(rdb, name)) == ancestors(getattr(peer, name))
    assert issubclass(rdb.DataError, rdb.RetractorDBError)


def test_a_refused_plan_has_a_location_and_closes_the_old_one(engine, doubling):
    engine.compile(doubling)
    with pytest.raises(rdb.CompileError, match="line 2, column 8: ") as caught:
        engine.compile(doubling.replace("x*2", "y*2"))
    assert (caught.value.line, caught.value.column, engine.has_plan) == (2, 8, False)


@pytest.mark.parametrize(("path", "code"), [("missing.txt", errno.ENOENT), ("x.txt/below", errno.ENOTDIR)])
def test_a_missing_source(engine, doubling, path, code):
    with pytest.raises(rdb.IOError, match=f"stream 'src' cannot read '{path}'") as caught:
        engine.compile(doubling.replace("x.txt", path))
    assert caught.value.errno == code


def test_each_deprecated_form_warns(engine, doubling):
    with pytest.warns(DeprecationWarning) as caught:
        engine.compile(doubling.replace("TEXTFILE", "FILE") + "\nSELECT * STREAM top FROM src.max")
    assert [warning.filename for warning in caught] == [__file__] * 2
    with pytest.raises(DeprecationWarning):
        engine.compile(doubling.replace("TEXTFILE", "FILE"))
    assert not engine.has_plan


def test_errors_and_remarks_are_logged(engine, caplog):
    Path("x.bin").write_bytes(bytes(9))
    engine.compile("DECLARE x INTEGER STREAM src, 1 BINFILE 'x.bin'")
    with pytest.raises(rdb.RQLSyntaxError) as caught:
        engine.compile("SELECT 100%s")
    remark = "stream 'src': the size of 'x.bin' is no multiple of its records' 4 bytes; the rest is ignored"
    assert caplog.record_tuples == [
        ("retractordb", logging.WARNING, remark),
        ("retractordb", logging.ERROR, str(caught.value)),
    ]


def test_a_failing_log_handler_does_not_replace_the_error(engine, doubling, monkeypatch):
    class Failing(logging.Handler):
        def emit(self, record):
            raise RuntimeError("the handler failed")

    unraisable = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: unraisable.append(str(report.exc_value)))
    monkeypatch.setattr(logging.getLogger("retractordb"), "handlers", [Failing()])
    with pytest.raises(rdb.RQLSyntaxError):
        engine.compile("SELECT")
    assert unraisable == ["the handler failed"]
    engine.compile(doubling)
    assert engine.run() == 8


def test_nothing_heavy_loads_before_it_is_used(program):
    printed = program("""
        import sys
        heavy = ["rabbet.stream._core", "numpy", "rabbet._core", "numba", "duckdb", "torch"]
        print([name for name in heavy if name in sys.modules])
        rdb.Engine()
        print([name for name in heavy if name in sys.modules])
    """)
    assert printed.splitlines() == ["[]", "['rabbet.stream._core', 'numpy']"]
