"""Writes the tables in tests/fixtures/format-X.Y, which every later release must open.

Usage: python tests/python/format_fixtures.py

Run it once for each table format, with the first release that writes it. A folder that exists is
never written again: its worth is that an older release made it.
"""

import json
import shutil
import sys
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pyarrow as pa
from sample_types import EVERY_TYPE

import intarsia

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Tables record their location, so they are made where that says nothing of anyone's machine.
NEUTRAL = Path("/tmp/intarsia-fixtures")


def plain(value):
    """The value as JSON, with nothing lost."""
    if isinstance(value, dict):
        return {name: plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.hex()
    is_finite = isinstance(value, float) and abs(value) < float("inf")
    return value if is_finite or value is None or isinstance(value, int) else str(value)


def listed(data: pa.Table) -> list[dict]:
    return sorted(map(plain, data.to_pylist()), key=json.dumps)


def observe(table: intarsia.Table) -> dict:
    """What a reader sees of a table."""
    tags = [name for name, ref in table.metadata()["refs"].items() if ref["type"] == "tag"]
    return {
        "version": table.version(),
        "schema": [f"{field.name}: {field.type}" for field in table.schema()],
        "index": table.index_spec(),
        "rows": listed(table.scan().to_arrow()),
        "tags": {
            name: listed(table.scan(tag=name).to_arrow())
            for name in tags
            if not name.startswith("intarsia-")
        },
    }


def readings(hours: range) -> pa.Table:
    start = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [
        {"station": station, "ts": start + timedelta(hours=at), "temp": at + shift, "count": at}
        for at in hours
        for station, shift in [("north", 0.25), ("south", 10.5)]
    ]
    return pa.Table.from_pylist(rows)


def series(root: Path, **options) -> intarsia.TimeSeriesTable:
    table = intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column="ts",
        index_type="timestamp",
        index_granularity="1h",
        entity_columns=["station"],
        **options,
    )
    table.append(readings(range(4)), batch_id="first", max_rows_per_row_group=3)
    return table


def patches(root: Path) -> intarsia.Table:
    """Pending patches that overlap, a tag on a patched state, and current indexes."""
    table = series(root)
    table.update_where("count >= 2", {"temp": -1.0}, mode="patch")
    table.tag("patched")
    table.update_where("station = 'north' AND count != 2", {"temp": None}, mode="patch")
    table.latest()
    return table


def deletes(root: Path, format_version: int = 2) -> intarsia.Table:
    """Position and equality deletes in a partitioned table."""
    table = series(root, partition_by=["station"], format_version=format_version)
    table.delete_where("station = 'north' AND count = 3", mode="merge-on-read")
    table.delete_by_equality(pa.table({"count": [1]}), ["count"])
    return table


def deletion_vectors(root: Path) -> intarsia.Table:
    return deletes(root, format_version=3)


def schema_changes(root: Path) -> intarsia.Table:
    """A spliced file, and columns that were renamed, widened, dropped and added."""
    table = intarsia.TimeSeriesTable.create(table_root=root, index_column="day", index_type="date")
    days = [date(2024, 1, day) for day in (1, 2, 3)]
    table.append(pa.table({"day": days, "n": pa.array([1, 2, 3], pa.int32()), "old": list("abc")}))
    table.tag("before")
    changes = table.update_schema().rename_column("n", "total").widen_column("total", pa.int64())
    changes.drop_column("old").add_column("old", pa.float64()).commit()
    table.update_where("total = 2", {"old": 2.5})
    return table


def every_type(root: Path) -> intarsia.Table:
    """A table with no index."""
    data = pa.table(EVERY_TYPE)
    table = intarsia.FilesystemCatalog(root.parents[1]).create_table(
        root.parent.name, root.name, data.schema
    )
    table.append(data)
    return table


def main() -> None:
    staging = NEUTRAL / "tables"
    staging.mkdir(parents=True)
    try:
        for make in [patches, deletes, deletion_vectors, schema_changes, every_type]:
            table = make(staging / make.__name__)
            expected = json.dumps(observe(table), indent=1, ensure_ascii=False)
            (staging / f"{make.__name__}.json").write_text(expected + "\n", encoding="utf-8")
        target = FIXTURES / f"format-{table.info().table_format.rpartition('.')[0]}"
        if target.exists():
            sys.exit(f"{target} exists, and must stay as the release that made it left it.")
        shutil.copytree(staging, target)
    finally:
        shutil.rmtree(NEUTRAL)


if __name__ == "__main__":
    main()
