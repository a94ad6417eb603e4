"""500 appends of 1,000 tall rows, each on a newly opened table, with no upkeep."""

import time
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np

from bench import engines
from bench.measure import Measurement, in_fresh_process
from bench.suite import Outcomes, Plan
from bench.workloads import WORKLOADS

TABLES, JOBS = ["tall"], ["commits"]
ENGINES = [engine for engine in engines.MODULES if engine != "intarsia-patch"]

_FIRST, _LAST = "commit, first tenth", "commit, last tenth"


def run(plan: Plan) -> Outcomes:
    for engine in plan.turns(ENGINES) if plan.wanted("tall", JOBS) else []:
        if plan.results.is_far_behind("tall", _LAST, engine):
            continue
        count = max(10, round(500 * plan.scale))
        with plan.folder() as folder:
            seconds = in_fresh_process(_append, engine, folder / "table", count, plan.limit_seconds)
        tenth = count // 10
        yield "tall", _FIRST, engine, Measurement(mean(seconds[:tenth]))
        last = Measurement(mean(seconds[-tenth:]), timed_out=len(seconds) < count)
        yield "tall", _LAST, engine, last


def _append(name: str, root: Path, count: int, limit_seconds: int) -> list[float]:
    """The time of each append that began within the limit."""
    workload = replace(WORKLOADS["tall"], minutes_per_day=count + 1, days=1)
    day, size = workload.day(0), workload.devices
    engine = engines.open_engine(name, root)
    engine.load([day.slice(0, size)])
    seconds: list[float] = []
    while len(seconds) < count and sum(seconds) < limit_seconds:
        rows = day.take(np.arange(size) + size * (len(seconds) + 1))
        start = time.perf_counter()
        engine.append(rows)
        seconds.append(time.perf_counter() - start)
    expected = day.select(["device", "ts"]).slice(0, size * (len(seconds) + 1))
    found = engine.read(expected.column_names).cast(expected.schema)
    if not np.array_equal(np.sort(workload.row_numbers(found)), np.arange(len(expected))):
        raise RuntimeError("The appends gave a wrong result.")
    return seconds
