"""What a collector gets: rows a second, and commits and files that level off."""

import multiprocessing
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import mean
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench import simulated_day
from bench.live_jobs import readings
from bench.measure import Measurement, size_bytes
from bench.suite import Outcomes, Plan

TABLES, ENGINES = ["collected"], ["intarsia"]
JOBS = ["rows-in", "burst", "steady", "steady-patch", "day"]

_Figures = Iterator[tuple[str, Measurement]]
_FLUSH_ROWS = 200


def run(plan: Plan) -> Outcomes:
    for job in plan.wanted("collected", JOBS):
        # The long ones are means already.
        for engine in plan.turns(ENGINES)[: None if job == "rows-in" else 1]:
            with plan.folder() as folder:
                figures = {
                    "rows-in": _rows_in(folder, plan.scale),
                    "burst": _burst(folder, plan.scale),
                    "steady": _steady(folder, plan.scale, "rewrite"),
                    "steady-patch": _steady(folder, plan.scale, "patch"),
                    "day": _day(folder, plan.scale),
                }[job]
                for name, measurement in figures:
                    yield "collected", f"{job}, {name}", engine, measurement


def _create(root: Path) -> intarsia.TimeSeriesTable:
    return intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column="ts",
        index_type="timestamp",
        index_granularity="1m",
        entity_columns=["device"],
        schema=readings(0, 1).schema,
    )


def _require(is_right: bool) -> None:
    if not is_right:
        raise RuntimeError("The table has the wrong rows.")


def _rows_in(folder: Path, scale: float) -> _Figures:
    rows = readings(0, max(2, round(2000 * scale)))
    dicts = rows.slice(0, len(rows) // 4).to_pylist()
    for name, writes, count in [
        ("single dicts", dicts, len(dicts)),
        ("batches of 1,000", rows.to_batches(1000), len(rows)),
        ("one append", None, len(rows)),
    ]:
        table = _create(folder / name)
        start = time.perf_counter()
        if writes is None:
            table.append(rows)
        else:
            with table.writer() as writer:
                for each in writes:
                    writer.write(each)
        seconds = time.perf_counter() - start
        _require(table.scan().count() == count)
        yield f"rows a second from {name}", Measurement(seconds, count=round(count / seconds))


def _burst(root: Path, scale: float) -> _Figures:
    table, appends = _create(root), max(2, round(1500 * scale))
    start = time.perf_counter()
    for minute in range(appends):
        table.append(readings(minute, 1, devices=10))
    seconds = time.perf_counter() - start
    yield "metadata", Measurement(seconds, written_bytes=size_bytes(root / "metadata"))
    start = time.perf_counter()
    table.expire_snapshots(keep_last=1)
    table.maintain()
    seconds = time.perf_counter() - start
    _require(table.scan().count() == 10 * appends)
    yield "metadata after upkeep", Measurement(seconds, written_bytes=size_bytes(root / "metadata"))


def _steady(root: Path, scale: float, mode: Literal["rewrite", "patch"]) -> _Figures:
    """In each flush, one row is held back for up to a minute, and a recent one is repeated."""
    table, flushes = _create(root), max(20, round(6000 * scale))
    draw = np.random.default_rng(0)
    late: dict[int, list[pa.Table]] = {}
    seconds, most_files, largest = [], 0, 0
    context = multiprocessing.get_context("spawn")
    reader = context.Process(target=_read_until, args=(root, stop := context.Event()))
    reader.start()
    with table.writer(flush="1h", duplicates="last", mode=mode) as writer:
        start = time.perf_counter()
        for flush in range(flushes):
            rows = readings(flush, 1, _FLUSH_ROWS)
            late.setdefault(flush + int(draw.integers(1, 600)), []).append(rows.slice(0, 1))
            again = readings(max(0, flush - int(draw.integers(600))), 1, _FLUSH_ROWS)
            for part in [
                rows.slice(1),
                again.slice(int(draw.integers(1, _FLUSH_ROWS)), 1),
                *late.pop(flush, []),
            ]:
                writer.write(part)
            began = time.perf_counter()
            writer.flush()
            seconds.append(time.perf_counter() - began)
            largest = max(largest, Path(table.metadata_location()).stat().st_size)
            if flush % 7 == 0:
                most_files = max(most_files, len(table.scan().files()))
            time.sleep(max(0, start + (flush + 1) / 10 - time.perf_counter()))
    stop.set()
    reader.join()
    missing = sum(map(len, late.values()))
    _require(reader.exitcode == 0 and table.scan().count() == flushes * _FLUSH_ROWS - missing)
    yield "a flush in the first tenth", Measurement(mean(seconds[: flushes // 10]))
    yield "a flush in the last tenth", Measurement(mean(seconds[-(flushes // 10) :]))
    yield "the slowest flush", Measurement(max(seconds))
    yield "the largest metadata file, in KB", Measurement(0, count=largest // 1000)
    yield "the most live files", Measurement(0, count=most_files)


def _read_until(root: Path, stop: Event) -> None:
    table = intarsia.TimeSeriesTable.open(root)
    while not stop.wait(1):
        table.refresh()
        newest = pc.max(table.latest()["ts"]).as_py() or datetime.fromtimestamp(0, UTC)
        recent = table.scan(filter=pc.field("ts") > newest - timedelta(hours=10)).to_arrow()
        _require(len(recent.group_by(["device", "ts"]).aggregate([])) == len(recent))


def _day(root: Path, scale: float) -> _Figures:
    hours = simulated_day.write(root, min(600, max(1, round(1 / scale))), age_hours=6)
    for sizes in (hours[hour - 1] for hour in (2, 8, 14, 20, 23)):
        beyond = Measurement(
            0, written_bytes=sizes["folder_bytes"] - sizes["live_bytes"], count=sizes["files"]
        )
        yield f"files and bytes beyond the data after hour {sizes['hour']}", beyond
