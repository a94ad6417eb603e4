"""Each call alone, and beside another process that appends ten unrelated rows every 50 ms."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import count
from multiprocessing.connection import Connection

import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench import live_jobs
from bench.live_jobs import DEVICES, PARTS, Setting, readings
from bench.measure import Measurement, in_fresh_process
from bench.suite import Outcomes, Plan

_SHARED_JOBS = ["upsert", "update", "new-column", "optimize"]
_OWN_JOBS = [
    *("patch-upsert", "computed-column", "update-where", "delete", "overwrite", "retype"),
    *("fold", "tag", "expire", "maintain"),
]
TABLES, JOBS = ["live"], [*_SHARED_JOBS, *_OWN_JOBS, "corrected-backfill"]
ENGINES = ["intarsia", "lance", "delta-rs"]

_BACKFILL_SECONDS = 1.5


def run(plan: Plan) -> Outcomes:
    minutes = PARTS * max(1, round(2_000_000 * plan.scale / DEVICES / PARTS))
    for job in plan.wanted("live", [*_SHARED_JOBS, *_OWN_JOBS]):
        for engine in plan.turns(ENGINES if job in _SHARED_JOBS else ["intarsia"]):
            for has_writer in (False, True):
                with plan.folder() as folder:
                    setting = Setting(engine, folder / "table", minutes)
                    call, append = in_fresh_process(_measure, setting, job, has_writer)
                yield "live", f"{job}, {'beside a writer' if has_writer else 'alone'}", engine, call
                if has_writer:
                    yield "live", f"{job}, the writer's slowest append", engine, append
    for engine in plan.turns(["intarsia"]) if plan.wanted("live", ["corrected-backfill"]) else []:
        with plan.folder() as folder:
            setting = Setting(engine, folder / "table", minutes)
            yield "live", "corrected-backfill, passes", engine, in_fresh_process(_backfill, setting)


def _measure(setting: Setting, name: str, has_writer: bool) -> tuple[Measurement, Measurement]:
    """The second has the number of the writer's commits that failed."""
    setting.load()
    job = live_jobs.prepare(setting, name)
    outcomes: list[float | None] = []
    with _rival(partial(_appending, setting), 0.05, outcomes) if has_writer else nullcontext():
        start, gave_up = time.perf_counter(), False
        try:
            job.run()
        except Exception as error:  # Each engine has classes of its own for a conflict.
            print(f"{setting.engine} {name}: {error}", file=sys.stderr)
            gave_up = True
        seconds = time.perf_counter() - start
    if not gave_up and not setting.holds(job.column, job.value):
        raise RuntimeError(f"The {name} of {setting.engine} gave a wrong result.")
    slowest = max(filter(None, outcomes), default=0)
    return Measurement(seconds, gave_up=gave_up), Measurement(slowest, count=outcomes.count(None))


def _backfill(setting: Setting) -> Measurement:
    """A slow function fills a table of one file, in which one other cell is set each second."""
    rows = readings(0, setting.minutes)
    setting.open().load([rows])

    def slow(batch: pa.RecordBatch) -> object:
        time.sleep(_BACKFILL_SECONDS * len(batch) / len(rows))
        return pc.add(batch["value"], 1)

    with _rival(partial(_correcting, setting), 1, []):
        start = time.perf_counter()
        columns = pa.schema({"score": pa.float64()})
        report = intarsia.Table.open(setting.root).backfill(slow, reads=["value"], columns=columns)
        seconds = time.perf_counter() - start
    if not setting.holds("score", 2):
        raise RuntimeError("The backfill gave a wrong result.")
    return Measurement(seconds, count=-(-report.rows_computed // len(rows)))


def _appending(setting: Setting) -> Callable[[int], object]:
    engine = setting.open()
    return lambda number: engine.append(readings(1_000_000 + number, 1, devices=10))


def _correcting(setting: Setting) -> Callable[[int], object]:
    table = intarsia.Table.open(setting.root)
    return lambda number: table.upsert(
        readings(number % setting.minutes, 1, 1).drop_columns("value")
    )


@contextmanager
def _rival(
    start: Callable[[], Callable[[int], object]], period: float, outcomes: list[float | None]
) -> Iterator[None]:
    """Afterwards `outcomes` has the seconds of each of its commits, or None for one that failed."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_commit_steadily, args=(start, period, theirs))
    process.start()
    ours.recv()
    try:
        yield
    finally:
        ours.send("stop")
        outcomes += ours.recv()
        process.join()


def _commit_steadily(
    start: Callable[[], Callable[[int], object]], period: float, parent: Connection
) -> None:
    commit = start()
    commit(0)
    parent.send("ready")
    outcomes: list[float | None] = []
    for number in count(1):
        began = time.perf_counter()
        try:
            commit(number)
            outcomes.append(time.perf_counter() - began)
        except Exception:
            outcomes.append(None)
        if parent.poll(max(0, began + period - time.perf_counter())):
            break
    parent.send(outcomes)
