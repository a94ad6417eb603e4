"""Tables of 1,000 and 10,000 small files: planning, a whole scan, and a point update."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

import intarsia
from bench.engines import open_engine
from bench.measure import Trial, measure
from bench.suite import Outcomes, Plan
from bench.workloads import VALUE, WORKLOADS, Workload, seeded

_DAYS = {"files-tenth": 10, "files": 100}
TABLES, JOBS = list(_DAYS), ["plan", "scan", "point"]
ENGINES = ["intarsia", "pyiceberg"]


def run(plan: Plan) -> Outcomes:
    for table, days in _DAYS.items():
        cases = list(product(plan.wanted(table, JOBS), plan.turns(ENGINES)))
        cases = [(job, engine) for job, engine in cases if job == "plan" or engine == "intarsia"]
        if not cases:
            continue
        workload = Workload(table, 100, 2, days, WORKLOADS["tall"].payload).scaled(plan.scale)
        with plan.folder() as root:
            build(root, workload)
            for job, engine in cases:
                trial = partial(_prepare, job, engine, workload, root)
                yield table, job, engine, measure(trial, root)


def build(root: Path, workload: Workload) -> None:
    """Every commit has a file for each device, so partitions rule out no manifest."""
    table = intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column="ts",
        index_type="timestamp",
        entity_columns=["device"],
        partition_by=["device"],
    )
    for day in range(workload.days):
        table.append(workload.day(day))


def _prepare(job: str, name: str, workload: Workload, root: Path) -> Trial:
    engine = open_engine("intarsia", root)
    if job == "scan":
        total = sum(day["events"].to_numpy().sum() for day in workload.all_days())
        return Trial(lambda: engine.total("events"), lambda found: found == total)
    if job == "point":
        value = seeded(intarsia.Table.open(root).version()).random()
        source = workload.keys(np.array([1])).append_column(VALUE, pa.array([value]))
        changed = partial(_rows_with, root, value, source.column_names)
        return Trial(lambda: engine.assign(source, VALUE), lambda _: changed() == source)
    matching_days = workload.days // 2
    since = workload.day(matching_days, [VALUE])["ts"][0].as_py().isoformat()
    plan = _planner(name, root, f"device = 'device-0001' AND ts >= '{since}'")
    return Trial(plan, lambda paths: len(set(paths)) == len(paths) == matching_days)


def _rows_with(root: Path, value: float, columns: list[str]) -> pa.Table:
    found = intarsia.Table.open(root).scan(columns, f"{VALUE} = {value!r}").to_arrow()
    return pa.table(found.columns, columns)


def _planner(engine: str, root: Path, filter: str) -> Callable[[], list[str]]:
    if engine == "intarsia":
        return lambda: [file.path for file in intarsia.Table.open(root).scan(None, filter).files()]

    import pyiceberg.io.pyarrow  # noqa: F401 (it is imported on first use)
    from pyiceberg.table import StaticTable

    return lambda: [
        task.file.file_path
        for task in StaticTable.from_metadata(str(root)).scan(filter).plan_files()
    ]
