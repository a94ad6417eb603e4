"""Ten times the rows, and a source far beyond the memory limit. Input is made as it is read."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import intarsia
from bench.engines import open_engine
from bench.measure import Trial, measure
from bench.suite import Outcomes, Plan
from bench.workloads import VALUE, WORKLOADS, RowNumbers, Workload, seeded

_TALL = WORKLOADS["tall"]
_NARROW = replace(_TALL, name="narrow", payload={n: _TALL.payload[n] for n in (VALUE, "noise0")})
_WORKLOADS = [
    _NARROW,
    replace(_NARROW, name="narrow-10x", days=100),
    replace(_NARROW, name="narrow-10x-roomy", days=100),
    replace(_NARROW, name="spill", days=1),
]
TABLES = [workload.name for workload in _WORKLOADS]
JOBS = ["load", "scan", "point", "scatter", "backfill"]
ENGINES = ["intarsia"]

# These tables run the backfill alone.
_MEMORY_LIMITS = {"narrow-10x-roomy": "8GiB", "spill": "256MiB"}
_SPILL_VALUE_BYTES = 4096


def run(plan: Plan) -> Outcomes:
    for workload in _WORKLOADS:
        wanted = plan.wanted(
            workload.name, ["backfill"] if workload.name in _MEMORY_LIMITS else JOBS
        )
        for engine in plan.turns(ENGINES) if wanted else []:
            with plan.folder() as folder:
                for job in dict.fromkeys(["load", *wanted]):
                    trial = partial(_prepare, job, workload.scaled(plan.scale), folder / "table")
                    measurement = measure(trial, folder)
                    if job in wanted:
                        yield workload.name, job, engine, measurement


def _prepare(job: str, workload: Workload, root: Path) -> Trial:
    engine = open_engine("intarsia", root)
    if job == "load":
        days = workload.all_days()
        return Trial(lambda: engine.load(days), lambda _: _count(root, "true") == workload.rows)
    if job == "scan":
        total = sum(day[VALUE].to_numpy().sum() for day in workload.all_days())
        return Trial(lambda: engine.total(VALUE), partial(math.isclose, total))
    if job == "backfill":
        return _prepare_backfill(workload, root)
    among, count = (workload.rows_per_day, 100) if job == "point" else (workload.rows, None)
    rows = seeded(job).choice(among, count or math.ceil(among / 1000), replace=False)
    mark = -1000.0 - len(job)
    source = workload.keys(rows).append_column(VALUE, pa.array(np.full(len(rows), mark)))

    def is_right(_: None) -> bool:
        found = intarsia.Table.open(root).scan(workload.key, f"{VALUE} = {mark}").to_arrow()
        return np.array_equal(np.sort(workload.row_numbers(found)), np.sort(rows))

    return Trial(lambda: engine.assign(source, VALUE), is_right)


def _prepare_backfill(workload: Workload, root: Path) -> Trial:
    spills = workload.name == "spill"
    intarsia.configure(memory_limit=_MEMORY_LIMITS.get(workload.name))
    noise = seeded("spill").integers(0, 2**63, _SPILL_VALUE_BYTES // 8)
    order = seeded("backfill").permutation(workload.rows)

    def values(rows: RowNumbers) -> pa.Array:
        if not spills:
            return pa.array(np.sqrt(rows))
        data = pa.py_buffer((rows[:, None] + 1) * noise)
        type_ = pa.binary(_SPILL_VALUE_BYTES)
        return pa.Array.from_buffers(type_, len(rows), [None, data]).cast(pa.binary())

    def batches() -> Iterator[pa.RecordBatch]:
        for rows in np.array_split(order, math.ceil(len(order) / (2000 if spills else 1_000_000))):
            yield from workload.keys(rows).append_column("derived", values(rows)).to_batches()

    # Only the source of 4 GB is made while it is timed, since it must not lie in memory.
    source = batches() if spills else list(batches())
    schema = next(batches()).schema
    engine = open_engine("intarsia", root)

    def backfill() -> None:
        engine.add_column(schema.field("derived"))
        engine.assign(pa.RecordBatchReader.from_batches(schema, source), "derived")

    def is_right(_: None) -> bool:
        reader = intarsia.Table.open(root).scan(schema.names).to_reader()
        right = (b for b in reader if b["derived"] == values(workload.row_numbers(pa.table(b))))
        return sum(map(len, right)) == workload.rows

    return Trial(backfill, is_right)


def _count(root: Path, filter: str) -> int:
    return intarsia.Table.open(root).scan(filter=filter).count()
