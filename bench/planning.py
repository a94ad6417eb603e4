"""Planning a filtered scan over many files, from a newly opened table that Intarsia wrote."""

from collections.abc import Callable
from pathlib import Path

import intarsia
from bench.measure import Trial
from bench.workloads import WORKLOADS, Workload

TABLE, JOB = "files", "plan"
ENGINES = ["intarsia", "pyiceberg"]

# Every commit has a file for each device, so partitions rule out no manifest.
_FILTER = "device = 'device-0001' AND ts >= '2024-02-20T00:00:00+00:00'"
_DAYS, _MATCHING_DAYS = 100, 50


def build(root: Path, scale: float) -> None:
    """Writes 10,000 small files with the columns of the tall table."""
    workload = Workload(TABLE, 100, 2, _DAYS, WORKLOADS["tall"].payload).scaled(scale)
    table = intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column="ts",
        index_type="timestamp",
        entity_columns=["device"],
        partition_by=["device"],
    )
    for day in range(workload.days):
        table.append(workload.day(day))


def prepare(engine: str, root: Path) -> Trial:
    plan = _planner(engine, root)
    return Trial(plan, lambda paths: len(set(paths)) == len(paths) == _MATCHING_DAYS)


def _planner(engine: str, root: Path) -> Callable[[], list[str]]:
    if engine == "intarsia":
        open_table = intarsia.Table.open  # It loads the extension, which should not be timed.
        return lambda: [file.path for file in open_table(root).scan(None, _FILTER).files()]

    # PyIceberg imports its file reader on first use, which should not be timed.
    import pyiceberg.io.pyarrow  # noqa: F401
    from pyiceberg.table import StaticTable

    return lambda: [
        task.file.file_path
        for task in StaticTable.from_metadata(str(root)).scan(_FILTER).plan_files()
    ]
