"""Record how Clang declares DuckDB's functions on each target, for the tests of `rabbet.capi.abi`.

    python tools/capi_clang.py path/to/duckdb.h clang

The words after the header are the command that runs Clang. Run this after tools/capi_table.py.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

from rabbet.capi.table import PROTOTYPES

RECORD = Path(__file__).parent.parent / "tests/capi/clang_declarations.json"
TRIPLES = ["x86_64-linux-gnu", "x86_64-pc-windows-msvc", "aarch64-linux-gnu", "arm64-apple-macosx"]


def samples() -> list[str]:
    """One function of each shape that has a struct or a narrow integer. All targets agree on the others."""
    names = {}
    for name, prototype in PROTOTYPES.items():
        layouts = [prototype.shape.result, *prototype.shape.parameters]
        if any(layout.is_struct or layout.size in (1, 2) for layout in layouts):
            names.setdefault(prototype.shape, name)
    return list(names.values())


def declarations(clang: list[str], header: Path, triple: str) -> dict[str, str]:
    source = f"void *used[] = {{{', '.join(samples())}}};"
    options = ["-x", "c", "-ffreestanding", "-w", "-DDUCKDB_STATIC_BUILD", "-S", "-emit-llvm", "-o", "-"]
    command = [*clang, f"--target={triple}", "-include", str(header), *options, "-"]
    text = subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True).stdout
    found = re.findall(r"^declare (.*) @(\w+)(\(.*\))", text, re.MULTILINE)
    return {
        name: re.sub(r"dso_local | (noundef|dead_on_unwind|writable|align \d+)", "", result + rest)
        for result, name, rest in found
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("header", type=Path)
    parser.add_argument("clang", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    version = subprocess.run([*options.clang, "--version"], stdout=subprocess.PIPE, text=True, check=True)
    record = {
        "clang": re.search(r"version (\S+)", version.stdout)[1],
        "targets": {triple: declarations(options.clang, options.header, triple) for triple in TRIPLES},
    }
    RECORD.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
