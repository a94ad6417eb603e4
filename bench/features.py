"""The life of a table of 10,000 columns, with its input made as it is read."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench.measure import Trial
from bench.workloads import FEATURES, VALUE, Workload

TABLE, JOBS = FEATURES.name, ["load", "patch", "read", "fold"]


def prepare(job: str, scale: float, root: Path) -> Trial:
    workload = FEATURES.scaled(scale)
    return Trial(lambda: _run(job, workload, root), lambda rows: rows == workload.rows)


def _run(job: str, workload: Workload, root: Path) -> int:
    """Returns the rows that it dealt with."""
    if job == "load":
        table = intarsia.TimeSeriesTable.create(
            table_root=root,
            index_column="ts",
            index_type="timestamp",
            index_granularity="1m",
            entity_columns=["device"],
        )
        return table.append(
            pa.RecordBatchReader.from_batches(workload.day(0).schema, _batches(workload))
        ).row_count
    table = intarsia.TimeSeriesTable.open(root)
    if job == "patch":
        return table.backfill(
            _plus_one, reads=[VALUE], columns=pa.schema({"derived": pa.float64()}), mode="patch"
        ).rows_updated
    if job == "fold":
        return table.fold().rows
    return sum(
        len(batch) for batch in table.scan().to_reader() if batch["derived"] == _plus_one(batch)
    )


def _batches(workload: Workload) -> Iterator[pa.RecordBatch]:
    for day in range(workload.days):
        yield from workload.day(day).to_batches()


def _plus_one(batch: pa.RecordBatch) -> object:
    return pc.add(batch[VALUE], 1)
