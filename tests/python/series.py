"""A small time series that many tests start from: devices, hours and a temperature."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa

import intarsia

TIMESTAMPTZ = pa.timestamp("us", "UTC")
START = datetime(2024, 1, 1, tzinfo=UTC)
READINGS = pa.schema(
    [("device", pa.string()), ("ts", TIMESTAMPTZ), ("temp", pa.float64()), ("note", pa.string())]
)


def hour(number: float) -> datetime:
    return START + timedelta(hours=number)


def readings(hours: Iterable[float], devices: Sequence[str] = "ab") -> pa.Table:
    """One row for each hour and device. The temperature is the number of the hour."""
    rows = [
        {"device": device, "ts": hour(at), "temp": float(at), "note": f"{device}{at}"}
        for at in hours
        for device in devices
    ]
    return pa.Table.from_pylist(rows, READINGS)


def keyed(keys: Sequence[tuple[str | None, float | None]], **columns) -> pa.Table:
    """The source of an update: (device, hour) keys and the columns to assign."""
    devices = pa.array([device for device, _ in keys], pa.string())
    times = pa.array([None if at is None else hour(at) for _, at in keys], TIMESTAMPTZ)
    return pa.table({"device": devices, "ts": times, **columns})


def create_series(root: Path | str, **options) -> intarsia.TimeSeriesTable:
    """An empty table that takes `readings`, unless `options` say otherwise."""
    index = {
        "index_column": "ts",
        "index_type": "timestamp",
        "index_granularity": "1h",
        "entity_columns": ["device"],
    }
    return intarsia.TimeSeriesTable.create(table_root=root, **index | options)


def create_numbered(root: Path | str, **options) -> intarsia.TimeSeriesTable:
    """An empty table whose whole key is the integer `id`."""
    index = {"index_column": "id", "index_type": "int64"}
    return intarsia.TimeSeriesTable.create(table_root=root, **index | options)


def numbered(first: int = 0, **columns) -> pa.Table:
    """The columns, after an `id` that counts up from `first`."""
    data = pa.table(columns)
    return data.add_column(0, "id", pa.array(range(first, first + len(data)), pa.int64()))


def update(table: intarsia.Table, source: pa.Table, on: list[str] | None = None, **options):
    """Assigns every column of `source` that is not a key, at the handle's version."""
    keys = on or ["device", "ts", "id"]
    columns = [name for name in source.column_names if name not in keys]
    options = {"expected_version": table.version()} | options
    return table.update_rows(source, columns=columns, on=on, **options)


def patch(table: intarsia.Table, source: pa.Table, on: list[str] | None = None, **options):
    return update(table, source, on, mode="patch", **options)


def updated(before: pa.Table, source: pa.Table, on: Sequence[str] = ("device", "ts")) -> list[dict]:
    """The model of an update: the rows of `before`, with those of `source` laid over them."""
    changes = {tuple(row[name] for name in on): row for row in source.to_pylist()}
    unassigned = dict.fromkeys(source.column_names)
    return [
        unassigned | row | changes.get(tuple(row[name] for name in on), {})
        for row in before.to_pylist()
    ]


def stream(*steps: pa.Table | BaseException | object) -> pa.RecordBatchReader:
    """A source that, step by step, yields a table, raises an exception or calls a function."""

    def batches():
        for step in steps:
            if isinstance(step, pa.Table):
                yield from step.to_batches()
            elif isinstance(step, BaseException):
                raise step
            else:
                step()

    schema = next(step.schema for step in steps if isinstance(step, pa.Table))
    return pa.RecordBatchReader.from_batches(schema, batches())
