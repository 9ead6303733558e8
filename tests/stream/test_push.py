"""PUSH sources: when slots run, the end of the input, threads and memory."""

import re
import threading
from pathlib import Path
from random import Random

import numpy as np
import pytest
from model import streams
from model.plans import RandomPlan, same

import rabbet.stream as rdb

DOUBLING = "DECLARE x INTEGER STREAM live, 1/2 PUSH\nSELECT x*2 STREAM out FROM live"
TWO_RATES = """
    DECLARE a INTEGER STREAM A, 1 PUSH {}
    DECLARE b INTEGER STREAM B, 2 PUSH
    SELECT a, b STREAM out FROM A+B
"""


def rows(engine, stream="out"):
    return [list(record) for record in engine.rows(stream)]


def test_a_result_is_there_after_the_next_run(engine):
    engine.compile(DOUBLING)
    assert (engine.run(), engine.step(), engine.record_count("live"), engine.end_of_input) == (
        0,
        None,
        0,
        False,
    )
    for count in range(1, 4):
        engine.push("live", count)
        assert (engine.pending("live"), engine.record_count("out")) == (1, count - 1)
        assert (engine.run(), engine.pending("live")) == (1, 0)
        assert (engine.record("out", -1)[0], engine.record("live", -1)[0]) == (2 * count, count)
    assert not engine.end_of_input
    engine.end("live")
    assert (engine.end_of_input, engine.run(), engine.record_count("live")) == (True, 0, 3)
    assert rows(engine) == [[2], [4], [6]]


def test_the_end_comes_with_the_last_record(engine):
    engine.compile(DOUBLING)
    engine.push("live", [1, None, 3])
    engine.end("live")
    engine.end("live")
    assert [(engine.step(), engine.end_of_input) for _ in range(4)] == [
        (0, False),
        (1, False),
        (2, True),
        (None, True),
    ]
    assert rows(engine) == [[2], [None], [6]]


@pytest.mark.parametrize("until_eof", [True, False])
def test_an_empty_source_ends_without_a_record(engine, until_eof):
    engine.compile(DOUBLING, until_eof)
    engine.push("live", [])
    engine.end("live")
    assert (engine.run(), engine.end_of_input, rows(engine)) == (0, True, [])


def test_the_slowest_source_sets_the_pace(engine):
    engine.compile(TWO_RATES.format(""))
    engine.push("A", range(9))
    assert engine.run() == 0
    engine.push("B", [10, 20])
    assert (engine.run(), engine.pending("A"), rows(engine)) == (4, 5, [[0, 10], [1, 10], [2, 20]])


def test_the_rest_of_a_longer_source_is_not_kept(engine):
    engine.compile(TWO_RATES.format(""))
    engine.push("A", [1, 2])
    engine.end("A")
    engine.push("B", [10, 20, 30])
    engine.run()
    engine.push("B", [40])
    assert (engine.end_of_input, engine.pending("B"), engine.run(), rows(engine)) == (True, 0, 0, [[1, 10]])


def test_nulls_follow_a_oneshot_source(engine):
    engine.compile(TWO_RATES.format("ONESHOT"), until_eof=False)
    engine.push("A", [1])
    engine.end("A")
    engine.push("B", [10, 20])
    assert (engine.run(), engine.end_of_input) == (4, False)
    assert rows(engine) == [[1, 10], [None, 10], [None, 20]]


def test_who_cannot_be_pushed_to(engine):
    with pytest.raises(rdb.ConfigError, match="there is no plan"):
        engine.push("live", 1)
    engine.compile(DOUBLING)
    with pytest.raises(KeyError, match="Live"):
        engine.push("Live", 1)
    with pytest.raises(rdb.ConfigError, match="stream 'out' is not declared with PUSH"):
        engine.end("out")
    engine.end("live")
    with pytest.raises(rdb.ConfigError, match="stream 'live' has ended"):
        engine.push("live", 1)
    engine.compile(DOUBLING)
    engine.push("live", 1)
    engine.close()
    with pytest.raises(rdb.ConfigError, match="there is no plan"):
        engine.push("live", 1)


def test_a_failed_plan_takes_no_more(engine):
    Path("b.txt").write_text("1 oops")
    engine.compile(TWO_RATES.format("").replace("2 PUSH", "2 TEXTFILE 'b.txt'"))
    engine.push("A", range(9))
    for action in (engine.run, lambda: engine.push("A", 1)):
        with pytest.raises(rdb.DataError, match="oops"):
            action()


def test_the_new_keywords_are_still_names(engine):
    engine.compile(
        "declare push Integer, TABLEFILE Integer stream PUSH, 1 push\n"
        "SELECT push+TABLEFILE STREAM out FROM PUSH"
    )
    engine.push("PUSH", (1, 2))
    assert (engine.run(), rows(engine)) == (1, [[3]])


@pytest.mark.parametrize("option", ["REPEAT", "HOLD", "DISPOSABLE"])
def test_options_of_files_are_refused(engine, option):
    with pytest.raises(rdb.RQLSyntaxError, match="apply only to a file, not to PUSH"):
        engine.compile(TWO_RATES.format(option))


def test_the_peer_opens_the_store(store, peer):
    with rdb.Engine(store) as engine:
        engine.compile(DOUBLING)
        engine.push("live", [1, None])
        engine.run()
    for module in (rdb, peer):
        with module.Storage("out", "out", str(store), lock_dir=str(store)) as stored:
            assert [stored[index][0] for index in range(2)] == [2, None]
        assert module.load_descriptor(str(store / "live.desc")).storage_policy()[0] == "DEVICE"
    with rdb.Storage("live", "live", store) as stored:
        assert stored.is_declared


def pushed_plan(plan, random):
    """The plan's text with PUSH for some of its files, and the records of those."""
    text, waiting = plan.text, {}
    for source in plan.named:
        is_plain = isinstance(source, streams.Source) and source.data and not (source.wraps or source.is_held)
        if is_plain and random.random() < 0.8:
            text = re.sub(rf"\w+FILE '{source.text}'", "PUSH", text)
            waiting[source.text] = list(source.data)
    return text, waiting


def check_pushes(engine, seed):
    plan, random = RandomPlan(seed), Random(seed)
    text, waiting = pushed_plan(plan, random)
    results = [stream for stream in plan.named if not isinstance(stream, streams.Source)]
    if not waiting or not plan.until_eof:
        return False
    model = plan.model()
    engine.compile(text)
    while not engine.end_of_input:
        if waiting:
            name = random.choice(sorted(waiting))
            if not waiting[name]:
                engine.end(name)
                del waiting[name]
                continue
            count = random.choice([0, 1, 1, 1, 2, 3, 11, 100])
            engine.push(name, waiting[name][:count])
            del waiting[name][:count]
        model.run(engine.run(random.choice([0, 1, 5, None, None])))
        assert engine.time == model.time
        for stream in results:
            assert engine.record_count(stream.text) == len(stream.records), stream.text
            first = max(engine.retained_from(stream.text), len(stream.records) - 120)
            assert same(engine.rows(stream.text, first=first), stream.records[first:]), stream.text
    assert model.end_of_input
    return True


@pytest.mark.parametrize("group", range(4))
def test_any_pushes_give_the_records_of_files(engine, group):
    checked = 0
    for seed in range(group, 240, 4):
        try:
            checked += check_pushes(engine, seed)
        except Exception as error:
            error.add_note(f"seed {seed}:\n{RandomPlan(seed).text}")
            raise
    assert checked > 10


FILTERED = """VAR level = 0
    DECLARE a INTEGER STREAM A, 1/3 {a}
    DECLARE b INTEGER STREAM B, 1/2 {b}
    DECLARE h INTEGER[3] STREAM taps, 1 TEXTFILE 'h.txt' REPEAT
    SELECT A[_]*taps[_] STREAM terms FROM A@(1,3)+taps VOLATILE
    SELECT * STREAM smooth FROM SUMC(terms)
    SELECT MAX(a : 500) STREAM highest FROM A
    SELECT highest[0] + b + ?level STREAM peaks FROM highest+B
    SELECT * STREAM mixed FROM A#B
    RULE follow ON mixed WHEN mixed[0] > 90 DO SET ?level = mixed[0]
"""


def test_threads_push_while_another_runs(engine):
    values = {
        name: np.random.default_rng(n).integers(-99, 99, n, np.int32)
        for name, n in [("A", 90_000), ("B", 70_000)]
    }
    Path("h.txt").write_text("1 2 3")
    for name, array in values.items():
        array.tofile(name)

    def results():
        return [engine.to_numpy(stream).tolist() for stream in ("smooth", "peaks", "mixed")]

    def produce(name):
        cuts = np.cumsum(Random(name).choices([1, 2, 7, 300, 20_000], [50, 20, 20, 9, 1], k=400))
        for piece in np.split(values[name], cuts):
            engine.push(name, piece)
        engine.end(name)

    engine.compile(FILTERED.format(a="BINFILE 'A'", b="BINFILE 'B'"))
    engine.run()
    expected = results()
    engine.compile(FILTERED.format(a="PUSH", b="PUSH"))
    producers = [threading.Thread(target=produce, args=[name]) for name in values]
    for producer in producers:
        producer.start()
    while any(producer.is_alive() for producer in producers):
        engine.run()
    engine.run()
    assert engine.end_of_input and results() == expected


def test_pushes_of_several_threads_stay_whole(engine):
    engine.compile(DOUBLING)
    pushers = [
        threading.Thread(target=lambda n=n: [engine.push("live", np.full(70_000, n)) for _ in range(4)])
        for n in range(3)
    ]
    for action in (threading.Thread.start, threading.Thread.join):
        for pusher in pushers:
            action(pusher)
    engine.run()
    pieces = engine.to_numpy("out").reshape(12, -1)
    assert (pieces == pieces[:, :1]).all() and sorted(pieces[:, 0]) == [0] * 4 + [2] * 4 + [4] * 4


def test_a_plan_may_close_during_a_push(engine):
    class Number:
        ndim = 0

        def item(self):
            engine.compile(DOUBLING)
            return 2

    engine.compile(DOUBLING)
    with pytest.raises(rdb.ConfigError, match="the plan was closed"):
        engine.push("live", [1, Number()])
    assert engine.pending("live") == 0


def test_consumed_input_is_released(program):
    growth = program(f"""
        import resource, numpy as np
        engine = rdb.Engine()
        engine.compile({DOUBLING + " VOLATILE"!r})
        def peak_after(pushes):
            for _ in range(pushes):
                engine.push("live", np.ones(4096, np.int32))
                engine.run()
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        before = peak_after(100)
        print(peak_after(20_000) - before)
    """)
    assert int(growth) < 8
