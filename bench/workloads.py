"""The tables: one row for each device and minute, in time order, one day for each append."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

VALUE = "value"
"""The double that every table has, which is summed and assigned."""

MINUTE_US = 60_000_000
DAY_US = 1440 * MINUTE_US
START_US = 19_723 * DAY_US  # 2024-01-01

RowNumbers = NDArray[np.int64]
Generate = Callable[[np.random.Generator, int], Any]


def seeded(*labels: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(labels).encode()))


def _double(random: np.random.Generator, count: int) -> Any:
    return random.random(count)


@dataclass(frozen=True)
class Workload:
    """A table whose rows are numbered in time order. Any column can be generated on its own."""

    name: str
    devices: int
    minutes_per_day: int
    days: int
    payload: dict[str, Generate]
    derived: Generate = _double
    """The column that a backfill adds."""
    entity: Literal["string", "integer", "none"] = "string"
    is_regular: bool = True
    """Otherwise each time lies anywhere in its minute."""
    is_from_spark: bool = False
    """Spark writes it, so it is a plain Iceberg table and its load is not timed."""

    @property
    def key(self) -> list[str]:
        return ["ts"] if self.entity == "none" else ["device", "ts"]

    @property
    def rows_per_day(self) -> int:
        return self.devices * self.minutes_per_day

    @property
    def rows(self) -> int:
        return self.rows_per_day * self.days

    def scaled(self, scale: float) -> Self:
        if self.entity == "none":
            return replace(self, minutes_per_day=max(100, round(self.minutes_per_day * scale)))
        return replace(self, devices=max(2, round(self.devices * scale)))

    def keys(self, rows: RowNumbers) -> pa.Table:
        day, minute = np.divmod(rows // self.devices, self.minutes_per_day)
        times = START_US + (day * self._day_minutes + minute) * MINUTE_US
        if not self.is_regular:
            times += rows * 2_654_435_761 % MINUTE_US
        devices = self._devices().take(np.asarray(rows % self.devices, np.int64))
        columns = {"device": devices, "ts": pa.array(times, pa.timestamp("us", "UTC"))}
        return pa.table(columns).select(self.key)

    def row_numbers(self, keys: pa.Table) -> RowNumbers:
        """The inverse of `keys`."""
        minutes = (keys["ts"].cast(pa.int64()).to_numpy() - START_US) // MINUTE_US
        day, minute = np.divmod(minutes, self._day_minutes)
        first = (day * self.minutes_per_day + minute) * self.devices
        if self.entity == "none":
            return np.asarray(first)
        devices = self._devices()
        return np.asarray(
            first + pc.index_in(keys["device"].cast(devices.type), devices).to_numpy()
        )

    def day(self, day: int, columns: Sequence[str] | None = None) -> pa.Table:
        keys = self.keys(np.arange(self.rows_per_day) + day * self.rows_per_day)
        payload = {
            name: self.payload[name](seeded(self.name, name, day), self.rows_per_day)
            for name in columns or self.payload
        }
        return pa.table({name: keys[name] for name in self.key} | payload)

    def all_days(self) -> list[pa.Table]:
        return [self.day(day) for day in range(self.days)]

    @property
    def _day_minutes(self) -> int:
        return max(1440, self.minutes_per_day)

    def _devices(self) -> pa.Array:
        if self.entity == "integer":
            return pa.array(np.arange(self.devices) * 7919)
        return pa.array([f"device-{n:04}" for n in range(self.devices)], pa.string())


def _rounded(random: np.random.Generator, count: int) -> Any:
    return random.normal(20, 10, count).round(2)


def _float32(random: np.random.Generator, count: int) -> Any:
    return random.random(count, np.float32)


def _integer(random: np.random.Generator, count: int) -> Any:
    return random.integers(0, 1000, count)


def _status(random: np.random.Generator, count: int) -> Any:
    return pa.array(["ok", "idle", "warning", "fault"]).take(random.integers(0, 4, count))


def _blob(random: np.random.Generator, count: int) -> Any:
    return pa.array([random.bytes(4096) for _ in range(count)])


def _text(random: np.random.Generator, count: int) -> Any:
    return pa.array(random.integers(0, 10**15, count)).cast(pa.string())


def _embedding(random: np.random.Generator, count: int) -> Any:
    offsets = np.arange(count + 1, dtype=np.int32) * 16
    return pa.ListArray.from_arrays(offsets, random.random(count * 16, np.float32))


def _columns(prefix: str, count: int, generate: Generate) -> dict[str, Generate]:
    return {f"{prefix}{n}": generate for n in range(count)}


_TALL = {
    VALUE: _rounded,
    **_columns("reading", 9, _rounded),
    **_columns("noise", 6, _double),
    "events": _integer,
    "status": _status,
}
WORKLOADS = {
    "tall": Workload("tall", 1000, 1000, 10, _TALL),
    "wide": Workload("wide", 500, 64, 4, {VALUE: _rounded, **_columns("feature", 2000, _float32)}),
    "blob": Workload("blob", 64, 1024, 4, {VALUE: _rounded, "image": _blob}),
}
# A fifth of tall, each with one thing changed.
_SHAPE = Workload("regular", 1000, 1000, 2, _TALL)
SHAPES = {
    shape.name: shape
    for shape in [
        _SHAPE,
        replace(_SHAPE, name="integer-entities", entity="integer"),
        replace(_SHAPE, name="no-entities", entity="none", devices=1, minutes_per_day=1_000_000),
        replace(_SHAPE, name="many-entities", devices=100_000, minutes_per_day=10),
        replace(_SHAPE, name="irregular", is_regular=False),
        replace(_SHAPE, name="strings", derived=_text),
        replace(_SHAPE, name="lists", derived=_embedding),
        replace(_SHAPE, name="spark", is_from_spark=True),
    ]
}
FEATURES = Workload("features", 500, 8, 8, {VALUE: _rounded, **_columns("feature", 9997, _float32)})
