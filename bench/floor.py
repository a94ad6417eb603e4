"""The floor for a rewrite: `cp -r` of Intarsia's table, or of a point update's files."""

import shutil
import subprocess
from pathlib import Path

import pyarrow.compute as pc

import intarsia
from bench import jobs
from bench.engines import open_engine
from bench.measure import Trial, size_bytes

NAME = "copy"
JOBS = ["load", "point", "scatter", "backfill"]


def prepare(task: jobs.Task) -> Trial:
    if task.job == "load":
        workload = task.workload
        days = [workload.day(day) for day in range(workload.days)]
        open_engine("intarsia", task.root).load(days)
    target = task.folder / "copy"
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    if task.job == "point":
        sources = _files_met(task)
        expected_bytes = sum(path.stat().st_size for path in sources)
    else:
        sources, expected_bytes = [task.root], size_bytes(task.root)
    return Trial(
        lambda: subprocess.run(["cp", "-r", *sources, target], check=True),
        lambda _: size_bytes(target) == expected_bytes,
    )


def _files_met(task: jobs.Task) -> list[Path]:
    keys = task.workload.keys(jobs.assigned_rows(task.workload, task.job))
    scan = intarsia.Table.open(task.root).scan(filter=pc.field("ts").isin(keys["ts"].unique()))
    return [Path(file.path) for file in scan.files()]
