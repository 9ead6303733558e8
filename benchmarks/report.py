"""The Markdown table, and the description of the machine above it."""

import os
import platform
from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from importlib import metadata
from pathlib import Path

from benchmarks.race import REPEATS

PACKAGES = ("rabbet", "duckdb", "numba", "llvmlite", "numpy", "pyarrow", "numbduck", "retractordb", "cppyy")


@dataclass(frozen=True)
class Line:
    work: str
    contender: str
    measured: str
    ratio: str = ""
    target: str = ""
    met: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(astuple(self))} |"


def verdict(met: bool) -> str:
    return "yes" if met else "**no**"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def comparison(
    work: str, times: Mapping[str, float], unit: str, targets: Mapping[str, float]
) -> Iterator[Line]:
    """One line for each contender. A target is the least ratio of a contender's time to the first one's."""
    (subject, own_time), *peers = times.items()
    yield Line(work, subject, f"{figure(own_time)} {unit}")
    for name, time in peers:
        ratio = time / own_time
        judgement = (f"{targets[name]:g}x", verdict(ratio >= targets[name])) if name in targets else ()
        yield Line("", name, f"{figure(time)} {unit}", f"{figure(ratio)}x", *judgement)


def heading(scale: float) -> str:
    return f"""\
{_processor()}, {len(os.sched_getaffinity(0))} cores, {platform.system()} {platform.machine()}, \
{" ".join(platform.libc_ver())}.
Python {platform.python_version()}, {", ".join(map(_version, PACKAGES))}.

Scale {scale:g}; best of {REPEATS} runs. docs/benchmarks.md gives the method. A ratio is the contender's time
over the first line's, so above 1x the first line is quicker.

| work | contender | measured | ratio | target | met |
|---|---|--:|--:|--:|---|"""


def _processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    simd = [flag for flag in ("avx2", "avx512f") if flag in fields.get("flags", "").split()]
    return f"{fields.get('model name', 'Unknown processor')} ({', '.join(simd) or 'no AVX2'})"


def _version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"no {package}"
