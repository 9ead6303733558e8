"""Find the heartbeats in an ECG with a stream plan, plot them, and score them against the record's labels.

It needs the `ecg` extra, and a WFDB record with beat labels, as in the MIT-BIH Arrhythmia Database:

    python examples/heartbeats.py mitdb/205 --plot beats.png
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

import numpy as np
import wfdb
from matplotlib.figure import Figure
from wfdb.processing import compare_annotations

import rabbet.stream as rdb

# A beat is where the energy in the QRS band is the highest nearby, and a fair share of the recent peaks'.
PLAN = """
DEFAULT VOLATILE
DECLARE millivolts DOUBLE STREAM lead, {interval} BINFILE 'lead.bin'
DECLARE weight DOUBLE[{taps}] STREAM kernel, {interval} BINFILE 'kernel.bin' REPEAT

SELECT lead[_]*kernel[_] STREAM terms FROM lead@(1,{taps})+kernel
SELECT Abs(terms[0]) STREAM steepness FROM SUMC(terms)
SELECT AVG(steepness[0] : {smoothing}) STREAM energy FROM steepness

SELECT MAX(energy[0] : {neighbourhood}) STREAM highest FROM energy
SELECT MAX(energy[0] : {memory}) STREAM peaks FROM energy
SELECT * STREAM candidate FROM energy>{refractory}

# Both margins are at least 0 at a beat, and only there.
SELECT candidate[0]-highest[0], candidate[0]-0.3*peaks[0]-0.01 STREAM margins FROM candidate+highest+peaks
SELECT margins[0] AS margin STREAM beats FROM MIN(margins) PERSISTENT
"""

BEAT_LABELS = set("NLRBAaJSVrFejnE/fQ?")
TOLERANCE = 0.15  # seconds between a beat and its label


def detect(signal: np.ndarray, rate: float) -> np.ndarray:
    """The sample number of each beat."""
    half, smoothing, refractory, memory = (round(seconds * rate) for seconds in (0.06, 0.05, 0.2, 2))
    offsets = np.arange(-half, half + 1) / half
    # The slope of a bell curve passes about 8 to 25 Hz, and neither drift nor hum.
    kernel = offsets * np.exp(-((3 * offsets) ** 2))
    plan = PLAN.format(
        interval=f"1/{round(rate)}",
        taps=len(kernel),
        smoothing=2 * smoothing + 1,
        neighbourhood=2 * refractory + 1,
        refractory=refractory,
        memory=memory,
    )
    # The plan sees each sample `delay` samples late, and says nothing until its windows are full.
    delay = half + smoothing + refractory
    padded = np.pad(signal, (delay + memory, delay), mode="edge")

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), rdb.Engine() as engine:
        padded.tofile("lead.bin")
        (kernel / np.abs(kernel).sum()).tofile("kernel.bin")
        engine.compile(plan)
        engine.run()
        margins = engine.to_numpy("beats", fields=["margin"])[-len(signal) :, 0]
    beats = np.flatnonzero(margins >= 0)
    return beats[np.diff(beats, prepend=-np.inf) > refractory]  # a flat peak counts once


def plot(signal: np.ndarray, rate: float, beats: np.ndarray, labels: np.ndarray, start: float) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    detail, overview = figure.subplots(2)
    shown = np.arange(len(signal))[round(start * rate) : round((start + 10) * rate)]
    found, labelled = np.intersect1d(beats, shown), np.intersect1d(labels, shown)
    detail.plot(shown / rate, signal[shown], linewidth=0.8)
    detail.plot(labelled / rate, signal[labelled], "o", fillstyle="none", markersize=11, label="labelled")
    detail.plot(found / rate, signal[found], "x", label="detected")
    detail.set(xlabel="seconds", ylabel="mV")
    detail.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    overview.plot(beats[1:] / rate / 60, 60 * rate / np.diff(beats), ".", markersize=2)
    overview.set(xlabel="minutes", ylabel="beats a minute")
    return figure


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("record", type=Path, help="the record's path, with or without .hea")
    parser.add_argument("--channel", type=int, default=0, help="the lead to use (default: 0)")
    parser.add_argument("--labels", default="atr", help="the extension of the label file (default: atr)")
    parser.add_argument("--plot", type=Path, default="heartbeats.png", help="default: heartbeats.png")
    parser.add_argument("--start", type=float, default=0, help="the first of the ten seconds plotted")
    options = parser.parse_args(arguments)

    path = options.record.absolute()
    name = str(path.with_suffix("") if path.suffix in (".hea", ".dat", ".atr") else path)
    try:
        record = wfdb.read_record(name, layout="uniform", channels=[options.channel])
        notes = wfdb.read_annotations(name, annotator=options.labels)
    except (OSError, ValueError) as error:
        parser.error(f"cannot read the record {options.record}: {error}")
    signal, rate = record.signals.values[:, 0], record.metadata.fs
    labels = notes.sample[[symbol in BEAT_LABELS for symbol in notes.symbol]]

    started = time.perf_counter()
    beats = detect(signal, rate)
    print(f"{len(beats):,} beats in {len(signal):,} samples, found in {time.perf_counter() - started:.3f} s")
    matched = compare_annotations(labels, beats, round(TOLERANCE * rate)).tp if len(beats) else 0
    print(f"sensitivity {matched / max(len(labels), 1):.2%} ({matched:,} of {len(labels):,} labelled beats)")
    print(f"precision {matched / max(len(beats), 1):.2%} ({matched:,} of {len(beats):,} detected beats)")
    plot(signal, rate, beats, labels, options.start).savefig(options.plot)
    print(f"plotted in {options.plot}")


if __name__ == "__main__":
    main()
