"""Measure rabbet beside its peers, and print a Markdown table.

Contenders that give different answers fail the run. A missed target is only reported.
"""

import argparse
import os
import tempfile

from benchmarks import (
    aggregates,
    arrays,
    calls,
    capi,
    cluster,
    lists,
    memory,
    numeric,
    query_memory,
    report,
    safe_api,
    startup,
    state_memory,
    text,
)
from benchmarks.cpp import suites as cpp
from benchmarks.streams import costs, filters, functions, inputs, results, shapes

SUITES = {
    "haversine": numeric.haversine,
    "formulas": numeric.formulas,
    "fraud": numeric.fraud,
    "integers": numeric.integers,
    "text": text.run,
    "lists": lists.run,
    "arrays": arrays.run,
    "calls": calls.run,
    "threads": numeric.threads,
    "startup": startup.run,
    "capi-startup": startup.first_query,
    "capi-calls": capi.calls,
    "memory": memory.text_results,
    "redefinitions": memory.redefinitions,
    "median": aggregates.median,
    "variance": aggregates.variance,
    "returns": aggregates.rate_of_return,
    "frames": aggregates.frames,
    "generator": aggregates.generator,
    "states": state_memory.run,
    "stream-doubling": filters.doubling,
    "stream-fir": filters.fir,
    "stream-qrs": filters.qrs,
    "stream-shapes": shapes.run,
    "stream-steps": costs.steps,
    "stream-exports": costs.exports,
    "stream-sql": results.sql,
    "stream-widths": costs.widths,
    "stream-memory": costs.memory,
    "stream-pushes": inputs.pushes,
    "stream-latency": inputs.latency,
    "stream-tables": inputs.tables,
    "stream-input-memory": inputs.memory,
    "stream-functions": functions.scalars,
    "stream-aggregates": functions.aggregates,
    "dask": cluster.workers,
    "lookups": safe_api.lookups,
    "lookup-threads": safe_api.lookup_threads,
    "reading": safe_api.reading,
    "appending": safe_api.appending,
    "query-memory": query_memory.run,
    "cpp-paper": cpp.paper,
    "cpp-libraries": cpp.libraries,
    "cpp-sql": cpp.sql,
    "cpp-calls": cpp.python_calls,
    "cpp-instantiation": cpp.instantiation,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="name", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size (default: 1)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in SUITES]:
        parser.error(f"no benchmark is named {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    if options.scale <= 0:
        parser.error("--scale must be positive")

    print(report.heading(options.scale), flush=True)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["RABBET_CACHE_DIR"] = cache
        for name in options.names or SUITES:
            for line in SUITES[name](options.scale):
                print(line, flush=True)


if __name__ == "__main__":
    main()
