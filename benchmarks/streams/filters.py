"""Arithmetic on one signal: doubling, an FIR filter, and heartbeat detection."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numba
import numpy as np

from benchmarks.race import scaled
from benchmarks.report import Line
from benchmarks.streams.contest import Work, contest, workspace

SAMPLES = 10_000_000
TAPS = 25
# Holds qrs.rql, its coefficient files, and record 205 of the MIT-BIH Arrhythmia Database.
ECG = Path(os.environ.get("RABBET_BENCH_ECG", Path(__file__).parents[3] / "shared" / "ecg"))


def _double(values: np.ndarray) -> np.ndarray:
    values *= 2
    return values


@numba.njit
def _double_loop(values: np.ndarray) -> np.ndarray:
    for i in range(len(values)):
        values[i] *= 2
    return values


@numba.njit
def _fir_loop(values: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Goes tap by tap over blocks that fit the cache, so that it vectorizes with the sums in order."""
    result = np.zeros(len(values) - len(taps) + 1, values.dtype)
    for start in range(0, len(result), 1024):
        block = result[start : start + 1024]
        for k, tap in enumerate(taps):
            shifted = values[start + len(taps) - 1 - k :]
            for i in range(len(block)):
                block[i] += shifted[i] * tap
    return result


def doubling(scale: float) -> Iterator[Line]:
    for kind, count, separator, load in [
        ("BINFILE", scaled(SAMPLES, scale), "", lambda: np.fromfile("input", np.int32)),
        ("TEXTFILE", scaled(SAMPLES // 5, scale), "\n", lambda: np.loadtxt("input", np.int32)),
    ]:
        with workspace():
            np.random.default_rng(1).integers(-(10**6), 10**6, count, np.int32).tofile("input", separator)
            rql = f"""
                DECLARE a INTEGER STREAM src, 1/1000 {kind} 'input'
                SELECT a*2 STREAM out FROM src {{kept}}
            """
            rivals = {
                "NumPy": lambda load=load: _double(load()),
                "Numba": lambda load=load: _double_loop(load()),
            }
            yield from contest(Work(f"`a*2` over {kind}", rql, count, 20_000, {"RetractorDB": 100}, rivals))


def fir(scale: float) -> Iterator[Line]:
    count = scaled(SAMPLES, scale) + TAPS
    rql = f"""
        DEFAULT VOLATILE
        DECLARE x DOUBLE STREAM src, 1/1000 BINFILE 'input'
        DECLARE h DOUBLE[{TAPS}] STREAM taps, 1/1000 BINFILE 'taps'
        SELECT src[_]*taps[_] STREAM terms FROM src@(1,{TAPS})+taps
        SELECT * STREAM out FROM SUMC(terms) {{kept}}
    """
    rivals = {
        "NumPy": lambda: np.convolve(np.fromfile("input"), np.fromfile("taps"), "valid"),
        "Numba": lambda: _fir_loop(np.fromfile("input"), np.fromfile("taps")),
    }
    with workspace():
        random = np.random.default_rng(2)
        random.normal(size=count).tofile("input")
        random.normal(size=TAPS).tofile("taps")
        yield from contest(
            Work(f"{TAPS}-tap FIR", rql, count, 4000, {"RetractorDB": 300, "NumPy": 2}, rivals)
        )


def _moving_mean(values: np.ndarray, width: int) -> np.ndarray:
    sums = np.concatenate([[0], np.cumsum(values)])
    return (sums[width:] - sums[:-width]) // width


def _load_ecg() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    trace = np.fromfile("ecg.bin", np.int32)[::2] - 1024
    return trace, *(np.fromfile(name, np.int32, sep=" ") for name in ("bandpass.txt", "derivative.txt"))


def _beats(trace: np.ndarray, envelope: np.ndarray, background: np.ndarray) -> np.ndarray:
    trace, envelope = trace[-len(background) :], envelope[-len(background) :]
    return np.stack([trace, envelope, envelope - 2 * background], axis=1, dtype=np.int32)


def _qrs_in_numpy() -> np.ndarray:
    trace, band_taps, slope_taps = _load_ecg()
    # NumPy convolves floats several times as fast as integers, and these sums are exact in them.
    band = np.trunc(np.convolve(trace.astype(float), band_taps.astype(float), "valid") / 1024)
    slope = np.convolve(band, slope_taps.astype(float), "valid").astype(np.int32)
    envelope = _moving_mean(slope * slope // 64, 30)
    return _beats(trace, envelope, _moving_mean(envelope, 180))


@numba.njit
def _envelopes(
    trace: np.ndarray, band_taps: np.ndarray, slope_taps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    band = _fir_loop(trace, band_taps)
    for i, value in enumerate(band):
        band[i] = int(value / 1024)
    energy = _fir_loop(band, slope_taps)
    envelope, background = np.empty_like(energy), np.empty_like(energy)
    short = long = 0
    for i in range(len(energy)):
        energy[i] = energy[i] * energy[i] // 64
        short += energy[i] - (energy[i - 30] if i >= 30 else 0)
        envelope[i] = short // 30
        long += envelope[i] - (envelope[i - 180] if i >= 180 else 0)
        background[i] = long // 180
    return envelope, background[29 + 179 :]


def _qrs_in_numba() -> np.ndarray:
    trace, *taps = _load_ecg()
    return _beats(trace, *_envelopes(trace, *taps))


def qrs(scale: float) -> Iterator[Line]:
    title = "QRS detection on MIT-BIH record 205"
    if not (ECG / "qrs.rql").exists():
        yield Line(title, "not run: RABBET_BENCH_ECG names no folder with qrs.rql", "")
        return
    import wfdb

    samples = np.asarray(
        wfdb.read_record(ECG / "205", layout="uniform", kind="digital").signals.values, np.int32
    )
    rql = (ECG / "qrs.rql").read_text().rstrip().replace("STREAM beats", "STREAM out") + " {kept}"
    rivals = {"NumPy": _qrs_in_numpy, "Numba": _qrs_in_numba}
    with workspace():
        samples.tofile("ecg.bin")
        for name in ("bandpass.txt", "derivative.txt"):
            shutil.copy(ECG / name, name)
        targets = {"RetractorDB": 1000, "NumPy": 2}
        yield from contest(Work(title, rql, len(samples) + 359, 2000, targets, rivals))
