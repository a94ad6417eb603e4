"""Five derived columns: defining them, and what they add to a load, a commit and a correction."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from bench.engines import open_engine
from bench.measure import Trial, in_fresh_process, measure
from bench.suite import Outcomes, Plan
from bench.workloads import VALUE, WORKLOADS, Workload, seeded
from intarsia import Table  # Imported now, so that no trial times it.

_DEFINITIONS = {
    "celsius": f"({VALUE} - 32) / 1.8",
    "gap": "abs(reading0 - reading1)",
    "rise": f"{VALUE} - lag({VALUE})",
    "hour_mean": "rolling_mean(celsius, '1h')",
    "hour_max": "rolling_max(reading0, '1h')",
}
_INPUTS = [VALUE, "reading0", "reading1"]
_TALL = WORKLOADS["tall"]
_WORKLOADS = [
    _TALL,
    replace(_TALL, name="tall-10x", days=100, payload={n: _TALL.payload[n] for n in _INPUTS}),
]
_COMMITS = 50

TABLES = [workload.name for workload in _WORKLOADS]
JOBS = ["derive", "derived-load", "derived-commits", "derived-point", "derived-stale"]
ENGINES = ["intarsia", "plain", "lance"]
"""`plain` is Intarsia with no derived columns. For `lance`, Polars computes them."""


def run(plan: Plan) -> Outcomes:
    for full in _WORKLOADS:
        jobs = plan.wanted(full.name, JOBS if full is _TALL else ["derived-point"])
        if not jobs:
            continue
        workload = full.scaled(plan.scale)
        with plan.folder() as folder:
            for job in jobs:
                peers = {"derive": ["lance"], "derived-stale": []}.get(job, ["plain"])
                for engine in plan.turns(["intarsia", *peers]):
                    kind = "plain" if (job, engine) == ("derive", "intarsia") else engine
                    root = folder / kind
                    if not root.exists():
                        in_fresh_process(_load, kind, workload, root)
                    with _restoring(root):
                        trial = partial(_TRIALS[job], engine, workload, root)
                        yield workload.name, job, engine, measure(trial, root)


@contextmanager
def _restoring(root: Path) -> Iterator[None]:
    """Puts a table back as it was. Its files never change, so links to them are a copy."""
    copy = root.with_suffix(".copy")
    shutil.copytree(root, copy, copy_function=os.link)
    yield
    shutil.rmtree(root)
    copy.rename(root)


def _load(kind: str, workload: Workload, root: Path) -> None:
    engine = open_engine("lance" if kind == "lance" else "intarsia", root, workload.key)
    engine.load([workload.day(0)])
    if kind == "intarsia":
        Table.open(root).derive(_DEFINITIONS)
    for day in range(1, workload.days):
        engine.append(workload.day(day))


def _by_polars(rows: pl.DataFrame) -> pl.DataFrame:
    """Each device's rows must be in time order."""
    value, celsius = pl.col(VALUE), (pl.col(VALUE) - 32) / 1.8
    return rows.select(
        celsius=celsius,
        gap=(pl.col("reading0") - pl.col("reading1")).abs(),
        rise=value - value.shift().over("device"),
        hour_mean=celsius.rolling_mean_by("ts", "1h").over("device"),
        hour_max=pl.col("reading0").rolling_max_by("ts", "1h").over("device"),
    )


def _is_right(engine: str, root: Path, key: pa.Table) -> bool:
    """For the device of that row."""
    if engine != "intarsia":
        return True
    scan = Table.open(root).scan(entity=key["device"][0].as_py(), order="key")
    rows = pl.DataFrame(scan.to_arrow())
    expected = _by_polars(rows).to_numpy()
    return bool(np.allclose(rows.select(*_DEFINITIONS).to_numpy(), expected, equal_nan=True))


def _derive(engine: str, workload: Workload, root: Path) -> Trial:
    first = workload.keys(np.arange(1))
    if engine == "intarsia":
        return Trial(
            lambda: Table.open(root).derive(_DEFINITIONS),
            lambda _: _is_right(engine, root, first),
        )
    import lance

    def store() -> None:
        dataset = lance.dataset(root)
        rows = pl.DataFrame(dataset.to_table([*workload.key, *_INPUTS]))
        dataset.add_columns(_by_polars(rows).to_arrow().to_reader())

    return Trial(store, lambda _: "hour_max" in lance.dataset(root).schema.names)


def _appends(engine: str, root: Path, parts: list[pa.Table]) -> Trial:
    def append() -> None:
        for part in parts:
            Table.open(root).append(part)

    return Trial(append, lambda _: _is_right(engine, root, parts[0]))


def _day(engine: str, workload: Workload, root: Path) -> Trial:
    return _appends(engine, root, [workload.day(workload.days)])


def _commits(engine: str, workload: Workload, root: Path) -> Trial:
    day, rows = workload.day(workload.days), workload.devices
    return _appends(engine, root, [day.slice(n * rows, rows) for n in range(_COMMITS)])


def _point(engine: str, workload: Workload, root: Path) -> Trial:
    random = seeded("point")
    rows = random.choice(workload.rows_per_day, 100, replace=False) + 5 * workload.rows_per_day
    source = workload.keys(rows).append_column(VALUE, pa.array(random.random(100)))

    def correct() -> None:
        Table.open(root).set_columns(source, mode="patch")

    return Trial(correct, lambda _: _is_right(engine, root, source))


def _stale(_: str, workload: Workload, root: Path) -> Trial:
    from pyiceberg.catalog.sql import SqlCatalog

    # A minute of rows, through a catalog whose newest metadata file is then given the next number.
    table = Table.open(root)
    catalog = SqlCatalog("bench", uri="sqlite:///:memory:", warehouse=str(root))
    catalog.create_namespace("bench")
    theirs = catalog.register_table("bench.t", table.metadata_location())
    rows = workload.day(workload.days).slice(0, workload.devices)
    theirs.append(rows.cast(pa.schema(map(table.schema().field, rows.column_names))))
    Path(theirs.metadata_location).rename(root / f"metadata/v{table.version() + 1}.metadata.json")
    return Trial(
        lambda: Table.open(root).derived(),
        lambda found: found["stale_rows"][0].as_py() == workload.devices,
    )


_TRIALS: dict[str, Callable[[str, Workload, Path], Trial]] = dict(
    zip(JOBS, [_derive, _day, _commits, _point, _stale], strict=True)
)
