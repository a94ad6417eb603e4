"""What a commit and a query cost as a table takes small appends, with regular upkeep."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median

import pyarrow as pa

import intarsia
from bench.measure import Measurement
from bench.suite import Outcomes, Plan
from bench.workloads import WORKLOADS

TABLES, JOBS, ENGINES = ["ageing"], ["upkeep"], ["intarsia"]

_CHECKPOINTS = [500, 5000]
_APPENDS_PER_UPKEEP = 50
_QUERIED_APPENDS = 60


def run(plan: Plan) -> Outcomes:
    # One run, since each figure is already a median.
    for engine in plan.turns(ENGINES)[:1] if plan.wanted("ageing", JOBS) else []:
        with plan.folder() as root:
            for job, measurement in _age(root, plan.scale):
                yield "ageing", job, engine, measurement


def _age(root: Path, scale: float) -> Iterator[tuple[str, Measurement]]:
    """Each figure is the median over the appends between the last two rounds of upkeep."""
    workload = replace(WORKLOADS["tall"], minutes_per_day=1)
    intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column="ts",
        index_type="timestamp",
        index_granularity="1d",
        entity_columns=["device"],
        properties={"history.expire.max-snapshot-age-ms": 0},
    )
    checkpoints = [max(2, round(count * scale)) for count in _CHECKPOINTS]
    seconds: dict[str, list[float]] = {}
    for count in range(1, checkpoints[-1] + 1):
        rows = workload.day(count)
        seconds.setdefault("commit", []).append(_timed(partial(_append, root, rows)))
        if any(0 <= checkpoint - count < _APPENDS_PER_UPKEEP for checkpoint in checkpoints):
            since = workload.day(max(1, count - _QUERIED_APPENDS + 1), ["value"])["ts"][0].as_py()
            for name, filter, expected in [
                (
                    "recent rows of a device",
                    f"AND ts >= '{since.isoformat()}'",
                    min(count, _QUERIED_APPENDS),
                ),
                ("all rows of a device", "", count),
            ]:
                seconds.setdefault(name, []).append(_timed(partial(_query, root, filter, expected)))
        if count in checkpoints:
            yield from (
                (f"{name} after {count:,}", Measurement(median(each)))
                for name, each in seconds.items()
            )
        if count % _APPENDS_PER_UPKEEP == 0:
            intarsia.Table.open(root).maintain()
            seconds.clear()


def _timed(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _append(root: Path, rows: pa.Table) -> None:
    intarsia.Table.open(root).append(rows)


def _query(root: Path, filter: str, expected_rows: int) -> None:
    found = intarsia.Table.open(root).scan(filter=f"device = 'device-0500' {filter}").to_arrow()
    if len(found) != expected_rows:
        raise RuntimeError("The query gave a wrong result.")
