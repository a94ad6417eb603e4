"""The jobs on one table, and the model that checks what each leaves behind."""

import math
import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench import engines, floors
from bench.flights import FLIGHTS
from bench.measure import Trial, in_fresh_process, measure
from bench.suite import Outcomes, Plan
from bench.workloads import SHAPES, VALUE, WORKLOADS, RowNumbers, Workload, seeded

_WORKLOADS = WORKLOADS | {FLIGHTS.name: FLIGHTS} | SHAPES
TABLES = list(_WORKLOADS)
JOBS = ["load", "scan", "patched-scan", "point", "scatter", "backfill"]
ENGINES = [*engines.MODULES, *floors.JOBS]

_DERIVED = "derived"
_PATCH_COMMITS = 10


@dataclass(frozen=True)
class Task:
    workload: Workload
    engine: str
    job: str
    earlier_jobs: list[str]
    """Those that have run on this table."""
    folder: Path
    days_file: Path
    """The rows to load, which are generated only once."""

    @property
    def root(self) -> Path:
        return self.folder / "table"


def run(plan: Plan) -> Outcomes:
    for table, workload in _WORKLOADS.items():
        if not plan.wanted(table, JOBS) or not plan.turns(ENGINES):
            continue
        with plan.folder() as inputs:
            workload = workload.scaled(plan.scale)
            _write_days(workload, inputs / "days.arrow")
            if workload.is_from_spark:
                in_fresh_process(_write_with_spark, inputs / "days.arrow")
            for engine in plan.turns(ENGINES):
                yield from _run_engine(plan, workload, engine, inputs / "days.arrow")


def _run_engine(plan: Plan, workload: Workload, engine: str, days_file: Path) -> Outcomes:
    table, is_ours = workload.name, engine.startswith("intarsia")
    if table in SHAPES and not is_ours and engine not in floors.JOBS:
        return
    wanted = [
        job
        for job in plan.wanted(table, floors.JOBS.get(engine) or engines.jobs_of(engine))
        if not plan.results.is_far_behind(table, job, engine)
        and not (job == "load" and workload.is_from_spark)
    ]
    done: list[str] = []
    with plan.folder() as folder:
        for job in dict.fromkeys(["load", *wanted] if wanted else []):
            task = Task(workload, engine, job, list(done), folder, days_file)
            # A table that was not loaded has nothing else to measure.
            limit_seconds = 0 if is_ours or job == "load" else plan.limit_seconds
            measurement = measure(partial(prepare, task), folder, limit_seconds)
            done += [] if measurement.timed_out else [job]
            if job in wanted:
                yield table, job, engine, measurement


def prepare(task: Task) -> Trial:
    workload = task.workload
    if task.job == "load" and workload.is_from_spark:
        shutil.copytree(task.days_file.with_name("spark"), task.root)
        return Trial(lambda: intarsia.Table.open(task.root).relocate(), lambda _: True)
    if task.engine in floors.JOBS:
        return _prepare_floor(task)
    engine = engines.open_engine(task.engine, task.root, workload.key)
    if task.job == "load":
        days = _read_days(task.days_file)
        return Trial(lambda: engine.load(days), lambda _: _holds_model(engine, task))
    if task.job == "patched-scan":
        source = _source(workload, task.job)
        size = math.ceil(len(source) / _PATCH_COMMITS)
        for first in range(0, len(source), size):
            engine.assign(source.slice(first, size), VALUE)
    if task.job.endswith("scan"):
        return Trial(lambda: engine.total(VALUE), partial(_is_total, task))

    source = _source(workload, task.job)

    def update() -> None:
        if task.job == "backfill":
            engine.add_column(source.field(-1))
        engine.assign(source, source.column_names[-1])

    return Trial(update, lambda _: _holds_model(engine, task))


def _prepare_floor(task: Task) -> Trial:
    workload = task.workload
    if task.job == "load":
        days = _read_days(task.days_file)
        engines.open_engine("intarsia", task.root, workload.key).load(days)
        if task.engine == "parquet":
            return floors.write_parquet(days, task.folder / "files")
        return Trial(lambda: None, lambda _: True)
    if task.job == "scan":
        return Trial(floors.summing(task.root, VALUE), partial(_is_total, task))
    times = _source(workload, task.job)["ts"] if task.job == "point" else None
    return floors.copy(task.root, times, task.folder / "copy")


def _write_days(workload: Workload, path: Path) -> None:
    days = workload.all_days()
    with pa.ipc.new_file(path, days[0].schema) as file:
        for day in days:
            file.write_table(day.combine_chunks())


def _write_with_spark(days_file: Path) -> None:
    from bench import spark

    spark.write_table(_read_days(days_file), days_file.parent).rename(days_file.with_name("spark"))


def _read_days(path: Path, *, in_memory: bool = True) -> list[pa.Table]:
    file = pa.ipc.open_file(pa.OSFile(str(path)) if in_memory else pa.memory_map(str(path)))
    return [pa.table(file.get_batch(day)) for day in range(file.num_record_batches)]


def _assigned(workload: Workload, job: str) -> tuple[RowNumbers, pa.Array]:
    """The rows that an update sets, in random order, and their values."""
    random = seeded(workload.name, job)
    if job == "backfill":
        return random.permutation(workload.rows), pa.array(workload.derived(random, workload.rows))
    if job == "point":
        first_of_day = workload.days // 2 * workload.rows_per_day
        rows = first_of_day + random.choice(workload.rows_per_day, 100, replace=False)
    else:
        share = 0.001 if job == "scatter" else 0.01
        rows = random.choice(workload.rows, math.ceil(workload.rows * share), replace=False)
    return rows, pa.array(random.random(len(rows)))


def _source(workload: Workload, job: str) -> pa.Table:
    rows, values = _assigned(workload, job)
    return workload.keys(rows).append_column(_DERIVED if job == "backfill" else VALUE, values)


def _model(task: Task) -> pa.Table:
    """The key, the assigned columns and one that no job touches, as the task should leave them."""
    loaded = pa.concat_tables(_read_days(task.days_file, in_memory=False))
    model = {name: loaded[name] for name in [*task.workload.key, loaded.column_names[-1]]}
    value = loaded[VALUE].to_numpy().copy()
    for job in [*task.earlier_jobs, task.job]:
        if job in ("load", "scan"):
            continue
        rows, values = _assigned(task.workload, job)
        if job == "backfill":
            model[_DERIVED] = values.take(_inverse(rows))
        else:
            value[rows] = values.to_numpy()
    return pa.table(model | {VALUE: pa.array(value, mask=np.isnan(value))})


def _inverse(permutation: RowNumbers) -> RowNumbers:
    inverse = np.zeros(len(permutation), np.int64)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


def _is_total(task: Task, found: float) -> bool:
    return math.isclose(found, pc.sum(_model(task)[VALUE]).as_py())


def _holds_model(engine: engines.Engine, task: Task) -> bool:
    model = _model(task)
    found = engine.read(model.column_names).cast(model.schema)
    return bool(found.take(_inverse(task.workload.row_numbers(found))) == model)
