"""The life of a table of 10,000 columns, with its input made as it is read."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench.measure import Trial, measure
from bench.suite import Outcomes, Plan
from bench.workloads import FEATURES, VALUE, Workload

TABLES, JOBS = [FEATURES.name], ["load", "open", "add-column", "patch", "read", "fold"]
ENGINES = ["intarsia", "pyiceberg"]


def run(plan: Plan) -> Outcomes:
    """Each job needs those before it, so all of them run."""
    for _ in plan.turns(["intarsia"]) if plan.wanted(FEATURES.name, JOBS) else []:
        with plan.folder() as root:
            for job in JOBS:
                measurement = measure(partial(prepare, job, plan.scale, root), root)
                yield FEATURES.name, job, "intarsia", measurement
                if job == "open" and "pyiceberg" in plan.engines:
                    measurement = measure(partial(_prepare_pyiceberg, root), root)
                    yield FEATURES.name, job, "pyiceberg", measurement


def _prepare_pyiceberg(root: Path) -> Trial:
    import pyiceberg.io.pyarrow  # noqa: F401 (it is imported on first use)
    from pyiceberg.table import StaticTable

    return Trial(
        lambda: StaticTable.from_metadata(str(root)), lambda t: len(t.schema().fields) == 10_000
    )


def prepare(job: str, scale: float, root: Path) -> Trial:
    workload = FEATURES.scaled(scale)
    open_table = intarsia.Table.open  # It loads the extension, which should not be timed.
    if job == "open":
        return Trial(lambda: open_table(root), lambda table: len(table.schema()) == 10_000)
    if job == "add-column":
        added = pa.schema({"note": pa.string()})
        return Trial(lambda: open_table(root).add_columns(added), lambda version: version == 3)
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
