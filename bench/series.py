"""Reading a time series in order, beside DuckDB and Polars on the same files."""

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from bench import series_queries
from bench.engines import open_engine
from bench.measure import Trial, in_fresh_process, measure
from bench.series_queries import Query, Reading
from bench.suite import Outcomes, Plan
from bench.workloads import MINUTE_US, SHAPES, VALUE, WORKLOADS, Workload, seeded

_COLUMNS = [VALUE, "reading0", "noise0", "events"]
_TALL = WORKLOADS["tall"]
_WORKLOADS = [
    _TALL,
    # Its other columns would never be read.
    replace(_TALL, name="tall-10x", days=100, payload={n: _TALL.payload[n] for n in _COLUMNS}),
    *(SHAPES[name] for name in ("no-entities", "many-entities", "irregular")),
]
_LABELS = {"asof": 1_000_000, "asof-few": 1000, "label-sum": 1_000_000, "get": 1000, "get-one": 1}

TABLES = [workload.name for workload in _WORKLOADS]
JOBS = ["ordered", "hourly", "rolling", *_LABELS]
ENGINES = list(series_queries.ENGINES)


def run(plan: Plan) -> Outcomes:
    for workload in _WORKLOADS:
        jobs = plan.wanted(workload.name, JOBS)
        # The peers would need tens of gigabytes.
        engines = plan.turns(["intarsia"] if workload.name == "tall-10x" else ENGINES)
        if not jobs or not engines:
            continue
        with plan.folder() as root:
            in_fresh_process(_load, workload.scaled(plan.scale), root)
            for job in jobs:
                reading = partial(_reading, job, workload.scaled(plan.scale), plan.scale, root)
                expected = in_fresh_process(_judge, reading)
                for engine in engines:
                    trial = partial(_prepare, engine, reading, expected)
                    yield workload.name, job, engine, measure(trial, root)


def _load(workload: Workload, root: Path) -> None:
    open_engine("intarsia", root, workload.key).load(workload.all_days())


def _reading(job: str, workload: Workload, scale: float, root: Path) -> Reading:
    random = seeded(job)
    count = math.ceil(_LABELS.get(job, 1) * scale)
    labels = workload.keys(random.choice(workload.rows, count, replace=False))
    if job.startswith(("asof", "label")):
        later = labels["ts"].cast(pa.int64()).to_numpy() + random.integers(0, MINUTE_US, count)
        labels = labels.drop_columns("ts").append_column("ts", pa.array(later, labels["ts"].type))
    return Reading(job, root, workload.key[:-1], _COLUMNS, labels)


def _judge(reading: "partial[Reading]") -> Counter[str]:
    return _digest(series_queries.by_duckdb(reading()), is_ordered=False)


def _digest(query: Query, is_ordered: bool) -> Counter[str]:
    """The number of rows, and the sum of each column of values."""
    result = query()
    digest: Counter[str] = Counter()
    last = None
    for batch in result.to_arrow().to_batches() if isinstance(result, pl.DataFrame) else result:
        digest["rows"] += len(batch)
        for name in set(batch.schema.names) - {"device", "ts", "hour"}:
            digest[name] += pc.sum(batch[name]).as_py() or 0
        if is_ordered:
            keys = pl.DataFrame(batch).drop(VALUE)
            keys = keys if last is None else pl.concat([last, keys])
            digest["disorder"] += not keys.equals(keys.sort(keys.columns))
            last = keys.tail(1)
    return digest


def _prepare(engine: str, reading: "partial[Reading]", expected: Counter[str]) -> Trial:
    given = reading()
    query = series_queries.ENGINES[engine](given)

    def count_rows() -> int:
        result = query()
        return len(result) if isinstance(result, pl.DataFrame) else sum(map(len, result))

    def is_right(rows: int) -> bool:
        found = _digest(query, given.kind == "ordered")
        return rows == expected["rows"] and all(
            math.isclose(found[name], expected[name]) for name in {*found, *expected}
        )

    return Trial(count_rows, is_right)
