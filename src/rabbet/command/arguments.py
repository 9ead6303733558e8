"""The command line."""

import argparse
from collections.abc import Sequence
from typing import Any

_EXAMPLES = """\
examples:
  rabbet check plan.rql
  rabbet run plan.rql --functions filters.py -o beats.parquet
  rabbet run plan.rql --storage results
  rabbet show results
  rabbet plot results beats -o beats.png

exit status: 0 success, 1 an error, 2 wrong arguments, 130 interrupted"""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata

        print("rabbet", metadata.version("rabbet"))
        parser.exit()


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    """In the result, `command` names a function and `module` its home."""
    parser = argparse.ArgumentParser(
        prog="rabbet",
        description="Run and examine stream plans in RQL, and their stored results.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show rabbet's version and exit")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")

    def command(name: str, module: str, summary: str, details: str = "") -> argparse.ArgumentParser:
        description = f"{summary[0].upper()}{summary[1:]}. {details}"
        added = commands.add_parser(name, help=summary, description=description)
        added.set_defaults(module=module)
        return added

    _add_run(
        command(
            "run",
            "run",
            "run a plan, and write its results as CSV or Parquet",
            "Without -o the result goes to standard output, unless the plan has a directory to store it in. "
            "Sources are found from the working directory.",
        )
    )
    _add_plan(command("check", "plans", "check a plan and that its sources exist", "It writes nothing."))
    explain = command("explain", "plans", "list a plan's streams, intervals, delays and kernels")
    _add_plan(explain)
    explain.add_argument("-o", "--output", metavar="FILE.svg", help="draw a diagram into this file instead")
    _add_show(command("show", "stores", "list the streams of a store, or the records of one"))
    _add_plot(command("plot", "plot", "draw a stored stream", "It needs matplotlib."))
    command("info", "info", "show the versions, SIMD level, compiler and cache in use")
    return parser.parse_args(arguments)


def _add_plan(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plan", help="an RQL file, or - for standard input")
    parser.add_argument(
        "--functions",
        action="append",
        default=[],
        metavar="FILE.py",
        help="run this Python file, and give the plan its functions and aggregates (may be repeated)",
    )


def _add_run(parser: argparse.ArgumentParser) -> None:
    _add_plan(parser)
    parser.add_argument("--slots", type=_count, metavar="N", help="stop after N slots")
    parser.add_argument(
        "--wrap", action="store_true", help="sources start again at their end (needs --slots)"
    )
    parser.add_argument(
        "--bad-tokens",
        choices=("error", "null"),
        default="error",
        help="what a malformed token or cell of a source gives (default: error)",
    )
    parser.add_argument("--storage", metavar="DIR", help="keep the stored streams in this directory")
    parser.add_argument(
        "--stream",
        action="append",
        default=[],
        metavar="NAME",
        help="the stream to write (default: the plan's last); repeat it, each time with its own -o",
    )
    parser.add_argument(
        "-o",
        "--output",
        action="append",
        default=[],
        metavar="FILE",
        help="a .csv, .tsv or .parquet file, or - for standard output",
    )
    _add_format(parser)
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress and no summary")


def _add_show(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", help="a storage directory")
    parser.add_argument("stream", nargs="?", help="a stream in it, to show its records")
    _add_range(parser)
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="a .csv, .tsv or .parquet file")
    _add_format(parser)


def _add_plot(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", help="a storage directory")
    parser.add_argument("stream", help="a stream in it")
    parser.add_argument("--fields", metavar="A,B", help="the fields to draw (default: the first 8 numbers)")
    _add_range(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a .png, .svg or .pdf file (default: STREAM.png)"
    )


def _add_range(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--first", type=int, metavar="I", help="start at record I; -10 is the tenth last")
    parser.add_argument("--count", type=_count, metavar="N", help="take at most N records")


def _add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=("csv", "tsv", "parquet", "table"),
        help="default: by the file's suffix; a short table on a terminal, and csv in a pipe",
    )
    parser.add_argument("--times", action="store_true", help="add the columns record_index and record_time")
    parser.add_argument(
        "--rational",
        choices=("exact", "double"),
        help="write a RATIONAL as numerator and denominator, or as their quotient "
        "(default: double in csv and tsv, else exact)",
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 up, not {text!r}")
    return int(text)
