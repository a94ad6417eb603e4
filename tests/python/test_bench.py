"""The benchmark runs, at a size too small to time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads peak memory from /proc")


def bench(options, *more):
    command = [sys.executable, "-m", "bench", "--repeat", "1", *options.split(), *more]
    return subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)


def test_benchmark_checks_and_reports_each_job(tmp_path):
    output, chart = tmp_path / "results.json", tmp_path / "chart.svg"
    options = "--scale 0.001 --tables tall files --engines intarsia copy --jobs backfill plan"
    printed = bench(options, "--json", output, "--chart", chart)
    cases = [
        (each["table"], each["job"], each["engine"]) for each in json.loads(output.read_text())
    ]
    assert cases == [
        ("tall", "backfill", "intarsia"),
        ("tall", "backfill", "copy"),
        ("files", "plan", "intarsia"),
    ]
    assert all(f"| {' | '.join(case)} |" in printed for case in cases)
    assert chart.read_text().count("<rect x=") == 2


def test_benchmarks_of_live_tables():
    options = "--scale 0.004 --tables live collected --engines intarsia"
    printed = bench(options, "--jobs", "new-column", "rows-in", "burst", "steady-patch")
    jobs = ["new-column, beside a writer", "single dicts", "after upkeep", "most live files"]
    assert all(job in printed for job in jobs) and "fails" not in printed


def test_benchmark_of_queries_commits_and_ageing():
    options = "--scale 0.002 --tables tall ageing --engines intarsia --jobs latest commits upkeep"
    printed = bench(options)
    assert all(job in printed for job in ("latest", "commit, last tenth", "commit after 10"))


def test_benchmark_of_a_time_series_has_every_engine_agree():
    printed = bench("--scale 0.002 --tables tall --jobs hourly asof")
    engines = ["intarsia", "sql", "duckdb", "polars"]
    assert all(f"| {job} | {name} |" in printed for job in ("hourly", "asof") for name in engines)


def test_benchmark_of_derived_columns():
    jobs = ["derive", "derived-point", "derived-stale"]
    printed = bench("--scale 0.002 --tables tall --engines intarsia --jobs", *jobs)
    assert all(f"| {job} | intarsia |" in printed for job in jobs)
