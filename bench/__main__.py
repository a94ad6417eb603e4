"""Runs each job on each table and engine in a fresh process, and prints a Markdown table."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import (
    ageing,
    beside,
    chart,
    collecting,
    commits,
    derived,
    features,
    growth,
    jobs,
    planning,
    queries,
    series,
)
from bench.results import Results
from bench.servers import file_system
from bench.suite import Plan

SUITES = [
    jobs,
    commits,
    queries,
    series,
    derived,
    planning,
    features,
    growth,
    ageing,
    beside,
    collecting,
]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    for flag in ("tables", "jobs", "engines"):
        choices = list(dict.fromkeys(n for suite in SUITES for n in getattr(suite, flag.upper())))
        parser.add_argument(
            f"--{flag}", nargs="+", choices=choices, default=choices, help="default: all"
        )
    parser.add_argument("--repeat", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--limit", type=int, default=60, help="seconds that a peer's job may take")
    parser.add_argument("--scale", type=float, default=1, help="share of the full size, as in 0.02")
    parser.add_argument(
        "--folder", type=Path, help="where tables go; default: the temporary folder"
    )
    parser.add_argument("--xfs", action="store_true", help="on a new XFS in that folder; as root")
    parser.add_argument("--json", type=Path, help="also write every run to this file")
    parser.add_argument("--chart", type=Path, help="also draw the updates in this SVG file")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    with ExitStack() as stack:
        if options.xfs:
            scratch = Path(stack.enter_context(TemporaryDirectory(dir=options.folder)))
            options.folder = stack.enter_context(file_system("xfs", scratch, 40 << 30))
        run(options)


def run(options: argparse.Namespace) -> None:
    results = Results()
    plan = Plan(
        options.tables,
        options.jobs,
        options.engines,
        options.repeat,
        options.limit,
        options.scale,
        options.folder,
        results,
    )
    for suite in SUITES:
        for table, job, engine, measurement in suite.run(plan):
            print(f"{table} {job} {engine}: {measurement.describe_time()} s", file=sys.stderr)
            results.add(table, job, engine, measurement)
            if options.json:
                options.json.write_text(results.to_json())
    print(results.to_markdown())
    if options.chart:
        options.chart.write_text(chart.draw(results))


if __name__ == "__main__":
    main()
