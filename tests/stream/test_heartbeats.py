"""examples/heartbeats.py."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

wfdb = pytest.importorskip("wfdb")

ROOT = Path(__file__).parents[2]
RECORD_205 = ROOT.parent / "shared" / "ecg" / "205.hea"


@pytest.fixture
def scores(capsys):
    def run(record):
        runpy.run_path(str(ROOT / "examples" / "heartbeats.py"))["main"]([str(record)])
        assert Path("heartbeats.png").read_bytes().startswith(b"\x89PNG")
        return [float(share) for share in re.findall(r"([\d.]+)%", capsys.readouterr().out)]

    return run


def test_a_synthetic_record(scores):
    random, rate = np.random.default_rng(5), 250
    beats = np.cumsum(random.integers(120, 300, 50))
    seconds = np.arange(beats[-1] + 100) / rate
    signal = 0.5 * np.sin(2 * seconds) + random.normal(0, 0.01, len(seconds))
    for beat in beats / rate:
        signal += np.exp(-(((seconds - beat) / 0.015) ** 2)) + 0.3 * np.exp(
            -(((seconds - beat - 0.25) / 0.06) ** 2)
        )
    wfdb.write_signals(
        "made", signal[:, None], fs=rate, kind="physical", formats="16", channel_names=["II"], units=["mV"]
    )
    # Ten of the beats have no label.
    wfdb.write_annotations("made.atr", wfdb.Annotation("made", "atr", beats[10:], ["N"] * 40))
    assert scores("made") == [100, 80]


@pytest.mark.skipif(not RECORD_205.exists(), reason="needs record 205 of the MIT-BIH Arrhythmia Database")
def test_a_real_record(scores):
    sensitivity, precision = scores(RECORD_205)
    assert min(sensitivity, precision) > 99
