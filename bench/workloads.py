"""The tables: one row for each device and minute, in time order, one day for each append."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

KEY = ["device", "ts"]
VALUE = "value"
"""The double that every table has, which is summed and assigned."""

MINUTE_US = 60_000_000
DAY_US = 1440 * MINUTE_US
START_US = 19_723 * DAY_US  # 2024-01-01

RowNumbers = NDArray[np.int64]
Generate = Callable[[np.random.Generator, int], Any]


def seeded(*labels: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(labels).encode()))


@dataclass(frozen=True)
class Workload:
    """A table whose rows are numbered in time order. Any column can be generated on its own."""

    name: str
    devices: int
    minutes_per_day: int
    days: int
    payload: dict[str, Generate]

    @property
    def rows_per_day(self) -> int:
        return self.devices * self.minutes_per_day

    @property
    def rows(self) -> int:
        return self.rows_per_day * self.days

    def scaled(self, scale: float) -> Self:
        return replace(self, devices=max(2, round(self.devices * scale)))

    def keys(self, rows: RowNumbers) -> pa.Table:
        day, minute = np.divmod(rows // self.devices, self.minutes_per_day)
        times = START_US + day * DAY_US + minute * MINUTE_US
        devices = self._device_names().take(np.asarray(rows % self.devices, np.int64))
        return pa.table([devices, pa.array(times, pa.timestamp("us", "UTC"))], names=KEY)

    def row_numbers(self, keys: pa.Table) -> RowNumbers:
        """The inverse of `keys`."""
        day, rest = np.divmod(keys["ts"].cast(pa.int64()).to_numpy() - START_US, DAY_US)
        device = pc.index_in(keys["device"].cast(pa.string()), self._device_names()).to_numpy()
        return np.asarray((day * self.minutes_per_day + rest // MINUTE_US) * self.devices + device)

    def day(self, day: int, columns: Sequence[str] | None = None) -> pa.Table:
        keys = self.keys(np.arange(self.rows_per_day) + day * self.rows_per_day)
        payload = {
            name: self.payload[name](seeded(self.name, name, day), self.rows_per_day)
            for name in columns or self.payload
        }
        return pa.table({name: keys[name] for name in KEY} | payload)

    def whole(self, columns: Sequence[str]) -> pa.Table:
        return pa.concat_tables(self.day(day, columns) for day in range(self.days))

    def _device_names(self) -> pa.StringArray:
        return pa.array([f"device-{n:04}" for n in range(self.devices)], pa.string())


def _rounded(random: np.random.Generator, count: int) -> Any:
    return random.normal(20, 10, count).round(2)


def _double(random: np.random.Generator, count: int) -> Any:
    return random.random(count)


def _float32(random: np.random.Generator, count: int) -> Any:
    return random.random(count, np.float32)


def _integer(random: np.random.Generator, count: int) -> Any:
    return random.integers(0, 1000, count)


def _status(random: np.random.Generator, count: int) -> Any:
    return pa.array(["ok", "idle", "warning", "fault"]).take(random.integers(0, 4, count))


def _blob(random: np.random.Generator, count: int) -> Any:
    return pa.array([random.bytes(4096) for _ in range(count)])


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
FEATURES = Workload("features", 500, 8, 8, {VALUE: _rounded, **_columns("feature", 9997, _float32)})
