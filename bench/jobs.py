"""The jobs on one table, and the model that checks what each leaves behind."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.engines import Engine, open_engine
from bench.measure import Trial
from bench.workloads import VALUE, RowNumbers, Workload, seeded

JOBS = ["load", "scan", "point", "scatter", "backfill"]
_ASSIGNED_COLUMN = {"point": VALUE, "scatter": VALUE, "backfill": "derived"}


@dataclass(frozen=True)
class Task:
    workload: Workload
    engine: str
    job: str
    earlier_jobs: list[str]
    """Those that have run on this table."""
    folder: Path

    @property
    def root(self) -> Path:
        return self.folder / "table"


def prepare(task: Task) -> Trial:
    workload, engine = task.workload, open_engine(task.engine, task.root)
    if task.job == "scan":
        total = _model(task)[VALUE].to_numpy().sum()
        return Trial(lambda: engine.total(VALUE), lambda found: math.isclose(found, total))
    if task.job == "load":
        days = [workload.day(day) for day in range(workload.days)]
        return Trial(lambda: engine.load(days), lambda _: _holds_model(engine, task))

    column = _ASSIGNED_COLUMN[task.job]
    rows = assigned_rows(workload, task.job)
    source = workload.keys(rows).append_column(column, pa.array(_new_values(task.job, rows)))

    def update() -> None:
        if column not in workload.payload:
            engine.add_column(column)
        engine.assign(source, column)

    return Trial(update, lambda _: _holds_model(engine, task))


def assigned_rows(workload: Workload, job: str) -> RowNumbers:
    """The rows that an update sets, in random order."""
    random = seeded(workload.name, job)
    if job == "point":
        first_of_day = workload.days // 2 * workload.rows_per_day
        return first_of_day + random.choice(workload.rows_per_day, 100, replace=False)
    count = workload.rows if job == "backfill" else math.ceil(workload.rows / 1000)
    return random.choice(workload.rows, count, replace=False)


def _new_values(job: str, rows: RowNumbers) -> np.ndarray:
    return seeded(job).random(len(rows))


def _model(task: Task) -> pa.Table:
    """The key, the assigned columns and one that no job touches, as the task should leave them."""
    workload = task.workload
    loaded = workload.whole([VALUE, list(workload.payload)[-1]])
    assigned = {VALUE: loaded[VALUE].to_numpy().copy()}
    for job in [*task.earlier_jobs, task.job]:
        if column := _ASSIGNED_COLUMN.get(job):
            rows = assigned_rows(workload, job)
            assigned.setdefault(column, np.empty(workload.rows))[rows] = _new_values(job, rows)
    return pa.table({name: loaded[name] for name in loaded.column_names} | assigned)


def _holds_model(engine: Engine, task: Task) -> bool:
    model = _model(task)
    found = engine.read(model.column_names).cast(model.schema)
    return found.take(np.argsort(task.workload.row_numbers(found))) == model
