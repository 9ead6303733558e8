"""Threads, Ctrl-C and shutdown. Timers count the time that the process works, which no load stretches."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import rabbet.stream as rdb

CYCLE = np.array([2, 4, np.nan, 8, 10, np.nan, np.nan, 16])


def test_threads_share_one_engine(engine, doubling):
    engine.compile(doubling, until_eof=False)

    def work(_):
        indices = []
        for _ in range(200):
            indices.append(engine.step())
            engine.run(7)
            values = engine.to_numpy("out")[:, 0]
            assert np.array_equal(values, np.resize(CYCLE, len(values)), equal_nan=True)
        return indices

    with ThreadPoolExecutor(4) as pool:
        indices = [index for part in pool.map(work, range(4)) for index in part]
    assert (len(set(indices)), engine.slots_done, engine.record_count("out")) == (800, 6400, 6400)


@pytest.mark.parametrize("recompile", [False, True])
def test_an_endless_run_can_be_read_and_ended_by_another_thread(engine, doubling, recompile):
    rql = f"{doubling} RETENTION 64 VOLATILE"
    engine.compile(rql, until_eof=False)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(engine.run)
        try:
            while engine.slots_done < 100:
                time.sleep(0.001)
            assert np.nansum(engine.to_numpy("out")) == 8 * np.nansum(CYCLE)
        finally:
            if recompile:
                engine.compile(rql, until_eof=False)
            else:
                engine.close()
        with pytest.raises(rdb.ConfigError, match="the plan was closed while it was in use"):
            running.result()
    assert engine.slots_done == 0


def test_engines_do_not_meet(doubling):
    def work(factor):
        with rdb.Engine() as engine:
            engine.compile(doubling.replace("x*2", f"x*{2 * factor}"), until_eof=False)
            engine.run(80_000)
            return np.nansum(engine.to_numpy("out"))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [400_000 * factor for factor in range(8)]


@pytest.mark.parametrize("retention", ["RETENTION 1000 2", "RETENTION 1 0"])
def test_ctrl_c_stops_a_run_between_slots(program, doubling, retention):
    printed = program(f"""
        import signal
        engine = rdb.Engine()
        engine.compile({doubling + " " + retention!r}, until_eof=False)
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_PROF, 0.1)
        try:
            engine.run()
        except KeyboardInterrupt:
            done = engine.slots_done
        print(done > 0, engine.failed, engine.record_count("out") - done, engine.step() - done)
    """)
    assert printed == "True False 0 0"


def test_ctrl_c_stops_a_slow_feedback_loop_within_a_block(program):
    """The window makes a block 120,000 slots long, and each slot reads all of it."""
    np.arange(1000.0).tofile("x")
    plan = """DEFAULT VOLATILE
        VAR mean : DOUBLE = 0
        VAR peak : DOUBLE = 0
        DECLARE v DOUBLE STREAM x, 1 BINFILE 'x' REPEAT
        SELECT (v+?mean)/2 STREAM smooth FROM x
        RULE follow ON smooth WHEN 1 DO SET ?mean = smooth[0]
        SELECT MAX(smooth[0]:60000) STREAM out FROM smooth
        RULE note ON out WHEN 1 DO SET ?peak = out[0]"""
    printed = program(f"""
        import signal
        engine = rdb.Engine()
        engine.compile({plan!r}, until_eof=False)
        engine.run(60_000)
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_PROF, 0.01)
        try:
            engine.run()
        except KeyboardInterrupt:
            print(engine.slots_done < 120_000)
    """)
    assert printed == "True"


def test_python_may_exit_while_a_daemon_thread_runs(program, doubling):
    printed = program(f"""
        import threading, time

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)

        engine = rdb.Engine()
        engine.compile({doubling + " VOLATILE"!r}, until_eof=False)
        threading.Thread(target=engine.run, daemon=True).start()
        while engine.slots_done == 0:
            time.sleep(0.001)
        rdb.during_shutdown = Slow()
        print("done")
    """)
    assert printed == "done"
