"""Draws the summary of docs/benchmarks.md as docs/ratios.svg."""

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

DOCS = Path(__file__).parent.parent / "docs"


def main() -> None:
    summary = (DOCS / "benchmarks.md").read_text().partition("## Summary")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.+) \| (.+) \| ([\d,.]+)x \|$", summary.replace("`", ""), re.MULTILINE)[::-1]
    figure = Figure(figsize=(8, 0.7 + 0.28 * len(rows)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="the peer's time over rabbet's")
    lengths = [float(ratio.replace(",", "")) - 1 for _, _, ratio in rows]
    bars = axes.barh([f"{work}, over {peer}" for work, peer, _ in rows], lengths, left=1, color="#2a6f97")
    axes.bar_label(bars, [f"{ratio}x" for _, _, ratio in rows], padding=3)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}x"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0.15, y=0.01)
    with matplotlib.rc_context({"svg.hashsalt": "rabbet", "svg.fonttype": "none"}):
        figure.savefig(DOCS / "ratios.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
