"""The fused and sliding kernels on long inputs, against NumPy, and on each instruction set."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

DTYPES = {"INTEGER": np.int32, "FLOAT": np.float32, "DOUBLE": np.float64}
SPLITS = [1, 1, 50, 3, 1500, 1, None]


def signal(type, count, peak=1000, nulls=0.0, seed=0):
    """As doubles, with NaN for NULL. NULLs come alone and in one long run."""
    random = np.random.default_rng(seed)
    values = random.uniform(-peak, peak, count).astype(DTYPES[type]).astype(float)
    if nulls:
        values[random.random(count) < nulls] = np.nan
        values[count // 2 : count // 2 + 400] = np.nan
    return values


def declare(name, type, values, interval=1, option=""):
    """Each row of `values` is a record."""
    size = f"[{values.shape[1]}]" if values.ndim > 1 else ""
    numbers = values.ravel().tolist()
    Path(name).write_text(" ".join("NULL" if math.isnan(x) else f"{x:.17g}" for x in numbers))
    return f"DECLARE v {type}{size} STREAM {name}, {interval} TEXTFILE '{name}' {option}\n"


def results(engine, plan):
    engine.compile("DEFAULT VOLATILE\n" + plan + " PERSISTENT")
    for slots in SPLITS:
        engine.run(slots)
    return engine.to_numpy("out")[:, 0]


def windows(values, step, length):
    """The records of values@(step,length)."""
    width = abs(length)
    oldest_first = sliding_window_view(values, width)[(1 - width) % step :: step]
    return oldest_first[:, ::-1] if length > 0 else oldest_first


def reduced(reducer, type, records):
    counts = np.sum(~np.isnan(records), axis=1)
    if reducer in ("MIN", "MAX"):
        return {"MIN": np.fmin, "MAX": np.fmax}[reducer].reduce(records, axis=1)
    exact = np.float32 if type == "FLOAT" else np.float64
    partial = np.cumsum(np.nan_to_num(records), axis=1, dtype=exact)
    is_null = counts == 0
    if type == "INTEGER":
        is_null |= (partial.min(axis=1) < -(2**31)) | (partial.max(axis=1) >= 2**31)
    totals = np.where(is_null, np.nan, partial[:, -1]).astype(exact)
    return totals if reducer == "SUMC" else totals / counts.astype(exact)


def assert_prefix(found, expected, tail=2):
    """A run ends with its input, before the records of its tail."""
    assert len(expected) - tail <= len(found) <= len(expected)
    np.testing.assert_array_equal(found, expected[: len(found)])


@pytest.mark.parametrize("exponent", [3, 4, 7, 30, 31, 32, 2**31 - 1])
def test_whole_powers(engine, exponent):
    bases = [0, 1, -1, 2, -2, 21, -22, 215, 216, 1290, -1291]
    plan = declare("a", "INTEGER", np.array(bases)) + f"SELECT v^{exponent} STREAM out FROM a"
    powers = [base ** min(exponent, 33) for base in bases]
    assert_prefix(results(engine, plan), [each if -(2**31) <= each < 2**31 else np.nan for each in powers])


@pytest.mark.parametrize("nulls", [0, 0.1])
def test_a_long_chain_of_streams_keeps_each_ones_latest_record(engine, nulls):
    """Its operations are fused, in trees and with shifts. Some overflow, at either end of the range."""
    stages = [signal("INTEGER", 6000, 2**31, nulls)]
    plan = "DEFAULT VOLATILE\n" + declare("s0", "INTEGER", stages[0])
    forms = [
        ("{0}+9999999", lambda x: x + 9999999),
        ("{0}/3*2-(0-{0})/7", lambda x: np.trunc(x / 3) * 2 + np.trunc(x / 7)),
        ("{0}-8888888", lambda x: x - 8888888),
        ("to_integer(to_double({0})*5/4)", lambda x: np.trunc(x * 5 / 4)),
        ("(0-1)*{0}", lambda x: -x),
    ]
    for i in range(70):
        text, compute = forms[i % len(forms)]
        plan += f"SELECT {text.format(f's{i}[0]')} STREAM s{i + 1} FROM s{i}{'>1' if i % 9 == 8 else ''}\n"
        values = compute(stages[-1])
        stages.append(np.where((values >= -(2**31)) & (values < 2**31), values, np.nan))
    engine.compile(plan + "SELECT * STREAM out FROM s70 PERSISTENT")
    for slots in [80, *SPLITS]:
        engine.run(slots)
        for i in range(1, 70):
            latest = engine.to_numpy(f"s{i}", first=engine.record_count(f"s{i}") - 1)[0, 0]
            np.testing.assert_array_equal(latest, stages[i][engine.record_count(f"s{i}") - 1])
    assert_prefix(engine.to_numpy("out")[:, 0], stages[-1], tail=7)
    assert 0.01 < np.isnan(stages[-1]).mean() < 0.5


@pytest.mark.parametrize("type", DTYPES)
@pytest.mark.parametrize("reducer", ["MIN", "MAX", "AVG", "SUMC"])
@pytest.mark.parametrize("nulls", [0, 0.1])
def test_reducers(engine, reducer, type, nulls):
    values = signal(type, 5000, nulls=nulls)
    source = declare("x", type, values)
    for step, length in [(1, 2), (1, -31), (1, 64), (1, 301), (3, 20), (50, -70), (100, 7)]:
        found = results(engine, f"{source}SELECT * STREAM out FROM {reducer}(x@({step},{length}))")
        assert_prefix(found, reduced(reducer, type, windows(values, step, length)))


@pytest.mark.parametrize(("peak", "length"), [(2**31, 3), (2**28, -200), (2**28, 200), (2**22, 900)])
def test_sliding_sums_overflow_at_any_step(engine, peak, length):
    values = signal("INTEGER", 5000, peak, nulls=0.01)
    values[3500:4400] = np.abs(values[3500:4400] // 2) + peak // 2 - 1
    expected = reduced("SUMC", "INTEGER", windows(values, 1, length))
    assert 0.01 < np.isnan(expected).mean() < 0.9
    found = results(
        engine, declare("x", "INTEGER", values) + f"SELECT * STREAM out FROM SUMC(x@(1,{length}))"
    )
    assert_prefix(found, expected)


@pytest.mark.parametrize("reducer", ["MIN", "MAX"])
def test_extremes_of_fractions(engine, reducer):
    values = signal("INTEGER", 5000, nulls=0.1)
    source = declare("x", "INTEGER", values) + "SELECT AVG(v:3) STREAM mean FROM x\n"
    means = reduced("AVG", "INTEGER", windows(values, 1, 3))
    for width in (2, 7, 64, 300):
        found = results(engine, f"{source}SELECT {reducer}(mean[0]:{width}) STREAM out FROM mean")
        assert_prefix(found, reduced(reducer, "DOUBLE", windows(means, 1, width)))


def test_wide_windows(engine):
    width = 30_000
    values = np.cumsum(np.random.default_rng(0).integers(-9, 10, 200_000)).astype(np.int32)
    values.tofile("x")
    items = ", ".join(f"{reducer}(v:{width})" for reducer in ("SUMC", "MIN", "MAX"))
    engine.compile(f"DECLARE v INTEGER STREAM x, 1 BINFILE 'x'\nSELECT {items} STREAM out FROM x")
    engine.run()
    found = engine.to_numpy("out", dtype="int64")
    totals = np.cumsum(np.insert(values, 0, 0))
    np.testing.assert_array_equal(found[:, 0], totals[width:] - totals[:-width])
    some = sliding_window_view(values, width)[::97]
    np.testing.assert_array_equal(found[::97, 1:], np.stack([some.min(axis=1), some.max(axis=1)], axis=1))


@pytest.mark.parametrize(
    ("type", "peak"), [("INTEGER", 1000), ("INTEGER", 2**25), ("FLOAT", 1), ("DOUBLE", 1)]
)
@pytest.mark.parametrize("nulls", [0, 0.1])
def test_filters(engine, type, peak, nulls):
    values = signal(type, 5000, peak, nulls)
    source = declare("x", type, values)
    # Coefficients that never change, that change now and then, and that change with each record.
    for sets, interval, step in [(1, 1, 1), (1, 100, 1), (1, 4, 4), (7, 200, 1), (7, 1, 1), (5, 3, 1)]:
        taps = signal(type, sets * 25, 100, seed=1).reshape(sets, 25)
        if sets > 1 and nulls:
            taps[2] = np.nan
        plan = f"SELECT x[_]*h[_] STREAM p FROM x@({step},25)+h\nSELECT * STREAM out FROM SUMC(p)"
        found = results(engine, source + declare("h", type, taps, interval, "REPEAT") + plan)
        samples = windows(values, step, 25)
        logical = np.arange(len(samples)) + -(-24 // step)
        products = samples * taps[logical * step // interval % sets]
        if type == "INTEGER":
            products[(products < -(2**31)) | (products >= 2**31)] = np.nan
        expected = reduced("SUMC", type, products.astype(np.float32) if type == "FLOAT" else products)
        assert_prefix(found, expected, tail=interval)
        np.testing.assert_array_equal(
            engine.to_numpy("p")[-1].astype(np.float32), products[len(found) - 1].astype(np.float32)
        )


@pytest.mark.parametrize("type", ["INTEGER", "DOUBLE"])
@pytest.mark.parametrize("columns", [2, 3, 4, 5])
def test_records_turn_into_columns_and_back(engine, type, columns):
    values = signal(type, 3001 * columns).astype(DTYPES[type]).reshape(-1, columns)
    values.tofile("x")
    items = ", ".join(f"v[{i}]" for i in reversed(range(columns)))
    results(engine, f"DECLARE v {type}[{columns}] STREAM x, 1 BINFILE 'x'\nSELECT {items} STREAM out FROM x")
    np.testing.assert_array_equal(engine.to_numpy("out"), values[:, ::-1])


@pytest.mark.parametrize("divisor", [1, -1, 3, -7, 49, 1024, 2**31 - 1, -(2**31)])
def test_division_by_a_constant(engine, divisor):
    multiples = np.linspace(-(2**31), 2**31, 500).astype(np.int64) // divisor * divisor
    values = np.clip(np.concatenate([multiples - 1, multiples, multiples + 1]), -(2**31), 2**31 - 1)
    quotients = np.sign(values) * np.sign(divisor) * (np.abs(values) // abs(divisor))
    found = results(engine, declare("x", "INTEGER", values) + f"SELECT v/{divisor} STREAM out FROM x")
    np.testing.assert_array_equal(found, np.where(quotients < 2**31, quotients, np.nan))


def test_squares_are_those_of_pow(engine):
    values = signal("DOUBLE", 20_000)
    found = results(engine, declare("x", "DOUBLE", values) + "SELECT v^2 STREAM out FROM x")
    assert found.tolist() == [value**2 for value in values.tolist()]


@pytest.mark.parametrize("threshold", [-1000, 900, 999])
def test_feedback_at_any_rate_of_change(engine, threshold):
    values = signal("INTEGER", 40_000)
    plan = f"""
        VAR last = 0
        SELECT v, v-?last STREAM gap FROM x
        RULE note ON gap WHEN gap[0] >= {threshold} DO SET ?last = gap[0]
        SELECT SUMC(gap[1]:50) STREAM out FROM gap"""
    last, gaps = 0, []
    for value in values:
        gaps.append(value - last)
        last = value if value >= threshold else last
    assert_prefix(results(engine, declare("x", "INTEGER", values) + plan), windows(gaps, 1, 50).sum(axis=1))


@pytest.mark.parametrize("rule_reads_window", [False, True])
def test_wide_window_after_a_var_that_always_changes(engine, rule_reads_window):
    """With the window in the loop, blocks take long enough to be left unfinished."""
    values, width = signal("INTEGER", 50_000), 20_000
    plan = f"""
        VAR last = 0
        VAR peak : RATIONAL = 0
        SELECT v, v-?last STREAM gap FROM x
        RULE note ON gap WHEN 1 DO SET ?last = gap[0]
        SELECT MAX(gap[1]:{width}), SUMC(gap[1]:{width}) STREAM wide FROM gap
        {"RULE top ON wide WHEN 1 DO SET ?peak = wide[0]" if rule_reads_window else ""}
        SELECT wide[1] STREAM out FROM wide"""
    found = results(engine, declare("x", "INTEGER", values) + plan)
    assert_prefix(found, values[width - 1 :] - np.append(0, values[:-width]))


def test_unread_field_of_a_decimated_stream_keeps_no_full_rate_history(engine):
    values = np.arange(2000.0).reshape(-1, 2)
    plan = "SELECT * STREAM slow FROM mic-1\nSELECT MAX(slow[0]:3600) STREAM out FROM slow"
    source = declare("mic", "DOUBLE", values, "1/48000", "REPEAT")
    engine.compile("DEFAULT VOLATILE\n" + source + plan, until_eof=False)
    engine.run(48000 * 10)
    slow = engine.to_numpy("slow")
    assert len(slow) >= 9
    assert slow.tolist() == [[0, 1]] * len(slow)


@pytest.mark.skipif("RABBET_STREAM_SIMD" in os.environ, reason="this run is for one instruction set")
@pytest.mark.parametrize("instruction_set", ["baseline", "avx2"])
def test_narrower_instruction_sets(instruction_set):
    names = ["reducers", "sliding_sums_overflow_at_any_step", "filters", "division_by_a_constant"]
    tests = [f"{__file__}::test_{name}" for name in names]
    tests.append(f"{Path(__file__).parent}/test_random_plans.py::test_random_plans")
    settings = {"RABBET_STREAM_SIMD": instruction_set, "RABBET_RANDOM_PLANS": "60"}
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout
