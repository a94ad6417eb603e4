"""The benchmarks that need servers run, at a size too small to time."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.servers
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read peak memory from /proc")
@pytest.mark.parametrize(
    ("line", "row"),
    [
        ("bench.object_store --scale 0.001 --engines intarsia", "| intarsia |"),
        ("bench.cluster --files 3", "| backfill |"),
    ],
)
def test_benchmark_checks_and_reports(line, row):
    command = [sys.executable, "-m", *line.split()]
    assert row in subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
