"""Runs each job on each table and engine in a fresh process, and prints a Markdown table."""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import ageing, engines, features, floor, jobs, planning, queries
from bench.measure import Measurement, measure
from bench.results import Results
from bench.workloads import WORKLOADS

# A table, a job and an engine, and what was measured.
Outcomes = Iterator[tuple[str, str, str, Measurement]]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    for flag, choices in {
        "--tables": [*WORKLOADS, planning.TABLE, features.TABLE, ageing.TABLE],
        "--jobs": list(
            dict.fromkeys([*jobs.JOBS, planning.JOB, *queries.JOBS, *features.JOBS, ageing.JOB])
        ),
        "--engines": list(
            dict.fromkeys([*engines.MODULES, floor.NAME, *planning.ENGINES, *queries.ENGINES])
        ),
    }.items():
        parser.add_argument(flag, nargs="+", choices=choices, default=choices, help="default: all")
    parser.add_argument("--repeat", type=int, default=1, help="runs to take the median of")
    parser.add_argument("--scale", type=float, default=1, help="share of the full size, as in 0.02")
    parser.add_argument(
        "--folder", type=Path, help="where tables go; default: the temporary folder"
    )
    parser.add_argument("--json", type=Path, help="also write every run to this file")
    return parser.parse_args()


def run_table_jobs(table: str, engine: str, options: argparse.Namespace) -> Outcomes:
    suite = floor if engine == floor.NAME else jobs
    wanted = [job for job in suite.JOBS if job in options.jobs]
    if not wanted:
        return
    workload = WORKLOADS[table].scaled(options.scale)
    sequence = list(dict.fromkeys(["load", *wanted]))
    with TemporaryDirectory(dir=options.folder) as folder:
        for position, job in enumerate(sequence):
            task = jobs.Task(workload, engine, job, sequence[:position], Path(folder))
            measurement = measure(partial(suite.prepare, task), task.folder)
            if job in wanted:
                yield table, job, engine, measurement


def run_planning(options: argparse.Namespace) -> Outcomes:
    planners = [engine for engine in planning.ENGINES if engine in options.engines]
    if not (planners and planning.TABLE in options.tables and planning.JOB in options.jobs):
        return
    with TemporaryDirectory(dir=options.folder) as folder:
        root = Path(folder)
        planning.build(root, options.scale)
        for engine in planners * options.repeat:
            measurement = measure(partial(planning.prepare, engine, root), root)
            yield planning.TABLE, planning.JOB, engine, measurement


def run_queries(options: argparse.Namespace) -> Outcomes:
    chosen = [engine for engine in queries.ENGINES if engine in options.engines]
    cases = list(
        product([job for job in queries.JOBS if job in options.jobs], chosen * options.repeat)
    )
    if not (cases and queries.TABLE in options.tables):
        return
    with TemporaryDirectory(dir=options.folder) as folder:
        root = Path(folder)
        queries.build(root, options.scale)
        for job, engine in cases:
            yield (
                queries.TABLE,
                job,
                engine,
                measure(partial(queries.prepare, job, engine, root), root),
            )


def run_features(options: argparse.Namespace) -> Outcomes:
    wanted = features.TABLE in options.tables and set(features.JOBS) & set(options.jobs)
    for _ in range(options.repeat if wanted else 0):
        with TemporaryDirectory(dir=options.folder) as folder:
            root = Path(folder)
            for job in features.JOBS:
                yield (
                    features.TABLE,
                    job,
                    "intarsia",
                    measure(partial(features.prepare, job, options.scale, root), root),
                )


def run_ageing(options: argparse.Namespace) -> Outcomes:
    for _ in range(
        options.repeat if ageing.TABLE in options.tables and ageing.JOB in options.jobs else 0
    ):
        with TemporaryDirectory(dir=options.folder) as folder:
            for job, measurement in ageing.run(Path(folder), options.scale):
                yield ageing.TABLE, job, "intarsia", measurement


def run(options: argparse.Namespace) -> Outcomes:
    tables = [table for table in WORKLOADS if table in options.tables]
    chosen = [engine for engine in [*engines.MODULES, floor.NAME] if engine in options.engines]
    # Engines take turns, so that a slow spell of the machine does not fall on one alone.
    for table, engine in product(tables, chosen * options.repeat):
        yield from run_table_jobs(table, engine, options)
    for suite in (run_planning, run_queries, run_features, run_ageing):
        yield from suite(options)


def main() -> None:
    options = parse_options()
    results = Results()
    for table, job, engine, measurement in run(options):
        print(f"{table} {job} {engine}: {measurement.seconds:.3f} s", file=sys.stderr)
        results.add(table, job, engine, measurement)
    print(results.to_markdown())
    if options.json:
        options.json.write_text(results.to_json())


if __name__ == "__main__":
    main()
