"""The benchmark runs, at a size too small to time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads peak memory from /proc")
def test_benchmark_checks_and_reports_each_job(tmp_path):
    output = tmp_path / "results.json"
    options = "--scale 0.001 --tables tall files --engines intarsia copy --jobs point backfill plan"
    command = [sys.executable, "-m", "bench", *options.split(), "--json", output]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    cases = [
        (each["table"], each["job"], each["engine"]) for each in json.loads(output.read_text())
    ]
    assert cases == [
        *(
            ("tall", job, engine)
            for job in ("point", "backfill")
            for engine in ("intarsia", "copy")
        ),
        ("files", "plan", "intarsia"),
    ]
    assert all(f"| {' | '.join(case)} |" in printed for case in cases)


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads peak memory from /proc")
def test_benchmark_of_queries_and_ageing():
    options = "--scale 0.002 --tables tall ageing --engines intarsia --jobs latest coverage upkeep"
    command = [sys.executable, "-m", "bench", *options.split()]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    assert all(job in printed for job in ("latest", "coverage", "commit after 10"))
