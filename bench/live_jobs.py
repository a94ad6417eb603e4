"""The jobs that run beside a writer, as each engine does them, and what each must leave."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench import engines

KEY = ["device", "ts"]
DEVICES = 1000
PARTS = 4
_MINUTE_US = 60_000_000


def readings(first_minute: int, minutes: int, devices: int = DEVICES, value: float = 1) -> pa.Table:
    names = pa.array([f"device-{number:04}" for number in range(devices)])
    times = np.repeat(np.arange(first_minute, first_minute + minutes) * _MINUTE_US, devices)
    return pa.table(
        {
            "device": names.take(np.tile(np.arange(devices), minutes)),
            "ts": pa.array(times, pa.timestamp("us", "UTC")),
            "value": np.full(len(times), float(value)),
            "other": np.random.default_rng(first_minute).random(len(times)),
        }
    )


@dataclass(frozen=True)
class Setting:
    engine: str
    root: Path
    minutes: int
    """Of readings in the table. The writer's rows come long after them."""

    def load(self) -> None:
        each = self.minutes // PARTS
        self.open().load([readings(part * each, each) for part in range(PARTS)])

    def open(self) -> Any:
        return engines.open_engine(self.engine, self.root, KEY)

    def source(self, name: str) -> pa.Table:
        rows = readings(0, self.minutes, value=2).select([*KEY, "value"])
        return rows.rename_columns([*KEY, name])

    def holds(self, column: str, value: float) -> bool:
        found = self.open().read(["ts", column])
        old = found.filter(pc.less(found["ts"].cast(pa.int64()), self.minutes * _MINUTE_US))
        return bool(pc.sum(old[column], min_count=0).as_py() == value * self.minutes * DEVICES)


@dataclass(frozen=True)
class Job:
    run: Callable[[], object]
    column: str = "value"
    value: float = 2
    """What the column then holds in the rows that were loaded."""


def prepare(setting: Setting, job: str) -> Job:
    return {"intarsia": _ours, "lance": _lance, "delta-rs": _delta}[setting.engine](setting, job)


def _ours(setting: Setting, job: str) -> Job:
    table = intarsia.Table.open(setting.root)
    values, scores = setting.source("value"), setting.source("score")
    old = f"ts < '{np.datetime64(setting.minutes, 'm')}:00Z'"
    if job in ("fold", "tag", "maintain"):
        table.update_where(old, {"value": 2}, mode="patch")
    field = pa.schema({"score": pa.float64()})

    def rebase() -> None:
        table.update_rows(
            values, columns=["value"], expected_version=table.version(), on_conflict="rebase"
        )

    def backfill() -> None:
        table.backfill(lambda batch: pc.add(batch["value"], 1), reads=["value"], columns=field)

    whole = readings(0, setting.minutes, value=2)
    return {
        "upsert": Job(lambda: table.upsert(values)),
        "patch-upsert": Job(lambda: table.upsert(values, mode="patch")),
        "update": Job(rebase),
        "new-column": Job(lambda: table.set_columns(scores), "score"),
        "computed-column": Job(backfill, "score"),
        "update-where": Job(lambda: table.update_where(old, {"value": 2})),
        "delete": Job(lambda: table.delete_where(f"{old} AND device >= 'device-0500'"), value=0.5),
        "overwrite": Job(lambda: table.overwrite(whole, old)),
        "retype": Job(lambda: table.retype_column("value", pa.float32()), value=1),
        "optimize": Job(table.optimize, value=1),
        "fold": Job(table.fold),
        "tag": Job(lambda: table.tag("then")),
        "expire": Job(lambda: table.expire_snapshots(keep_last=1), value=1),
        "maintain": Job(table.maintain),
    }[job]


def _lance(setting: Setting, job: str) -> Job:
    import lance

    engine, whole = setting.open(), readings(0, setting.minutes, value=2)

    def upsert() -> None:
        merge = lance.dataset(setting.root).merge_insert(KEY).when_matched_update_all()
        merge.when_not_matched_insert_all().execute(whole)

    def optimize() -> None:
        lance.dataset(setting.root).optimize.compact_files()

    return _of_peer(setting, engine, upsert, optimize)[job]


def _delta(setting: Setting, job: str) -> Job:
    from deltalake import DeltaTable

    engine, whole = setting.open(), readings(0, setting.minutes, value=2)

    def upsert() -> None:
        same_key = " AND ".join(f"t.{name} = s.{name}" for name in KEY)
        merge = DeltaTable(setting.root).merge(
            whole, same_key, source_alias="s", target_alias="t", streamed_exec=False
        )
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    return _of_peer(setting, engine, upsert, lambda: DeltaTable(setting.root).optimize.compact())[
        job
    ]


def _of_peer(
    setting: Setting, engine: Any, upsert: Callable[[], object], optimize: Callable[[], object]
) -> dict[str, Job]:
    values, scores = setting.source("value"), setting.source("score")

    def new_column() -> None:
        engine.add_column(scores.field("score"))
        engine.assign(scores, "score")

    return {
        "upsert": Job(upsert),
        "update": Job(lambda: engine.assign(values, "value")),
        "new-column": Job(new_column, "score"),
        "optimize": Job(optimize, value=1),
    }
