"""Seeded time series, laid out in files in every way that a query must not depend on."""

import math
import random
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property, partial
from pathlib import Path
from uuid import UUID

import pyarrow as pa
from other_engines import change_with_pyiceberg
from pyiceberg.catalog.sql import SqlCatalog
from series import TIMESTAMPTZ, patch

import intarsia

MINUTE = 60_000_000
# Rows lie on both sides of the epoch, where rounding down differs from rounding to zero.
FIRST, LAST = -2000 * MINUTE, 4000 * MINUTE
DEVICES = pa.table({"device": ["a", "b", "c", "d", "e"]})
VALUES = pa.schema(
    {"id": pa.int64(), "x": pa.float64(), "n": pa.int64(), "odd": pa.float64(), "s": pa.string()}
)


@dataclass
class Layout:
    """A table, and its rows in order of arrival, as dicts whose times are microseconds."""

    table: intarsia.TimeSeriesTable
    schema: pa.Schema
    entities: list[str]
    arrived: list[dict]

    @cached_property
    def key(self) -> list[str]:
        return [name for name in self.schema.names if name not in VALUES.names]

    def key_of(self, row: dict) -> tuple:
        return tuple(row[name] for name in self.key)

    def entity_of(self, row: dict) -> tuple:
        return tuple(row[name] for name in self.entities)

    @cached_property
    def ordered(self) -> list[dict]:
        """Nulls come first, and rows with one key stay in order of arrival."""
        return sorted(self.arrived, key=lambda row: [(v is not None, v) for v in self.key_of(row)])

    @cached_property
    def keyed(self) -> list[dict]:
        return [row for row in self.ordered if None not in self.key_of(row)]

    @cached_property
    def by_entity(self) -> dict[tuple, list[dict]]:
        groups = {}
        for row in self.keyed:
            groups.setdefault(self.entity_of(row), []).append(row)
        return groups

    def arrow(self, rows: list[dict], names: list[str] | None = None) -> pa.Table:
        fields = map(self.schema.field, names or self.schema.names)
        return pa.table({f.name: pa.array([row[f.name] for row in rows], f.type) for f in fields})


def _stretches(choose: random.Random, count: int) -> list[bool]:
    """Whether each row has a value. Some stretches without one outlast several parts."""
    present, has_value = [], choose.random() < 0.5
    while len(present) < count:
        present += [has_value] * choose.choice([1, 1, 2, 5, 30, 1 + count // 4])
        has_value = not has_value
    return present


def _history(choose: random.Random, count: int, has_sequence: bool):
    first = choose.randrange(FIRST, FIRST + 500 * MINUTE, MINUTE)
    minutes = range(first, LAST - choose.randrange(500) * MINUTE, MINUTE)
    silence = choose.randrange(len(minutes))
    minutes = [*minutes[:silence], *minutes[silence + 700 :]]
    if has_sequence:
        times = choose.choices(choose.sample(minutes, 1 + count // 8), k=count)
    else:
        times = choose.sample(minutes, count)
    numbers = choose.sample(range(-count, count), count)
    has_x, has_n, counter = _stretches(choose, count), _stretches(choose, count), 0
    for i, (time, number) in enumerate(sorted(zip(times, numbers, strict=True))):
        counter = choose.randrange(9) + (0 if choose.random() < 0.05 else counter)
        yield {
            "ts": time,
            **({"seq": number} if has_sequence else {}),
            "x": choose.randrange(-400, 400) / 4 if has_x[i] else None,
            "n": counter if has_n[i] else None,
            "odd": choose.choices([math.nan, math.inf, None, i / 2], [1, 1, 20, 20])[0],
            # Wide, so that few rows fill a small memory limit.
            "s": None if choose.random() < 0.1 else f"{choose.randrange(999):03}" * 400,
        }


def draw(choose, entities=DEVICES, counts=None, has_sequence=False) -> Layout:
    """The rows of a layout, in time order, with no table yet."""
    counts = counts or [1500 // max(1, len(entities))] * max(1, len(entities))
    rows = [
        entity | row
        for entity, count in zip(entities.to_pylist() or [{}], counts, strict=True)
        for row in _history(choose, count, has_sequence)
    ]
    rows.sort(key=lambda row: row["ts"])
    rows = [row | {"id": number} for number, row in enumerate(rows)]
    sequence = [("seq", pa.int32())] if has_sequence else []
    schema = pa.schema([*entities.schema, ("ts", TIMESTAMPTZ), *sequence, *VALUES])
    return Layout(None, schema, entities.column_names, rows)


def ours(folder, choose, *, files=4, late=True, group_rows=None, drawn=None, **options) -> Layout:
    layout = draw(choose, **drawn or {})
    layout.table = intarsia.TimeSeriesTable.create(
        table_root=folder / "table",
        index_column="ts",
        index_type="timestamp",
        entity_columns=layout.entities,
        sequence_column="seq" if "seq" in layout.key else None,
        schema=layout.schema,
        **options,
    )
    if late:
        choose.shuffle(layout.arrived)
    data, size = layout.arrow(layout.arrived), math.ceil(len(layout.arrived) / files)
    for first in range(0, len(data), size):
        layout.table.append(data.slice(first, size), max_rows_per_row_group=group_rows)
    return layout


def patched(folder, choose, **options) -> Layout:
    layout = ours(folder, choose, group_rows=100, **options)
    for name in ("x", "n", "x"):
        changed = choose.sample(layout.arrived, 150)
        for row in changed:
            row[name] = choose.choice([None, choose.randrange(900)])
        patch(layout.table, layout.arrow(changed, [*layout.key, name]), layout.key)
    return layout


def with_deletes(folder, choose, *, by_equality=False, **options) -> Layout:
    """Scattered rows go, and each entity's newest, and all of one entity."""
    layout = ours(folder, choose, group_rows=100, **options)
    gone = {row["id"] for row in choose.sample(layout.arrived, 200)}
    gone |= {row["id"] for row in layout.arrived if row["id"] > 1400 or row["device"] == "b"}
    if by_equality:
        layout.table.delete_by_equality(pa.table({"id": sorted(gone)}), ["id"])
    else:
        layout.table.delete_where(f"id IN {tuple(gone)}", "merge-on-read")
    layout.arrived = [row for row in layout.arrived if row["id"] not in gone]
    return layout


def unruly_rows(choose, layout: Layout, first_id: int) -> list[dict]:
    """Rows that repeat keys, of the table and of each other, or that have a null in theirs."""
    repeated = choose.choices(layout.arrived[:100], k=150)
    repeated += [max(layout.arrived, key=lambda row: row["ts"] or 0)]
    broken = [row | {choose.choice(layout.key): None} for row in choose.sample(repeated, 20)]
    rows = choose.sample(repeated + broken, len(repeated + broken))
    return [row | {"id": first_id + i, "x": float(i)} for i, row in enumerate(rows)]


def by_pyiceberg(folder, choose, *, is_unruly=False, **options) -> Layout:
    layout = draw(choose)
    choose.shuffle(layout.arrived)
    catalog = intarsia.FilesystemCatalog(folder / "ours")
    properties = {"write.parquet.row-group-limit": 200}
    layout.table = catalog.create_table("db", "t", layout.schema, properties=properties, **options)
    with SqlCatalog("theirs", uri=f"sqlite:///{folder}/db", warehouse=f"file://{folder}") as other:
        other.create_namespace("db")

        def append(rows):
            data = layout.arrow(rows)
            change_with_pyiceberg(other, layout.table, lambda theirs: theirs.append(data))

        append(layout.arrived[:900])
        append(layout.arrived[900:])
        layout.table.upgrade(index_column="ts", entity_columns=["device"], compact=False)
        for first_id in (10_000, 20_000) if is_unruly else ():
            append(rows := unruly_rows(choose, layout, first_id))
            layout.arrived += rows
    return layout


def spliced(folder, choose) -> Layout:
    """The file with the earlier of two rows of one key is rewritten, and so becomes the newer."""
    layout = by_pyiceberg(folder, choose, is_unruly=True)
    layout.table.update_where("id < 10000 AND x > 0", {"n": 5})
    for row in layout.arrived:
        row["n"] = 5 if row["id"] < 10_000 and (row["x"] or 0) > 0 else row["n"]
    return layout


def _of(counts=None, **entities):
    return partial(ours, group_rows=120, drawn={"entities": pa.table(entities), "counts": counts})


_UUIDS = [UUID(int=number).bytes for number in (0, 255, 2**127 - 1, 2**127, 2**128 - 1)]
_LONG = "a name that outlasts the bounds of a manifest "
LAYOUTS = {
    "tidy": partial(ours, late=False, index_granularity="1m"),
    "late_rows": ours,
    "by_day": partial(ours, partition_by=["day(ts)"]),
    "by_bucket": partial(ours, partition_by=["bucket(3, device)"]),
    "by_identity": partial(ours, partition_by=["device"]),
    "patches": patched,
    "position_deletes": with_deletes,
    "deletion_vectors": partial(with_deletes, format_version=3),
    "equality_deletes": partial(with_deletes, by_equality=True),
    "unsorted": by_pyiceberg,
    "repeated_and_null_keys": partial(by_pyiceberg, is_unruly=True),
    "repeated_keys_spliced": spliced,
    "repeated_keys_by_day": partial(by_pyiceberg, is_unruly=True, partition_by=["day(ts)"]),
    "small_files": partial(ours, files=40),
    "small_row_groups": partial(ours, files=2, group_rows=11),
    "many_entities": _of([1, 2, 3] * 250, device=[f"d{number}" for number in range(750)]),
    "one_large_entity": _of([3, 1500, 1, 20], device=list("abcd")),
    "no_entity": _of(),
    "sequence": partial(patched, drawn={"has_sequence": True}),
    "sequence_alone": partial(ours, drawn={"entities": pa.table({}), "has_sequence": True}),
    "integers": _of(device=[-(2**63), -1, 0, 256, 2**63 - 1]),
    "text": _of(device=["", "\0", "a", "a\0", "a\0b", "a\1", "é", "😀", _LONG + "1", _LONG + "2"]),
    "floats": _of(device=[-math.inf, -1.5, 0.0, 1e-300, 2.0, math.inf]),
    "uuids": _of(device=pa.array(_UUIDS, pa.uuid())),
    "several_columns": _of(
        on=[False, False, False, True, True, True],
        price=[Decimal(text) for text in ("-1.50", "-1.50", "2.56", "-9.00", "0.00", "0.00")],
        day=[date(year, 1, 1) for year in (1960, 2024, 1950, 2030, 1970, 1970)],
        device=["b", "a", "", "z", "a", "a\0"],
    ),
}


def build(name: str, seed: int, folder: Path) -> Layout:
    return LAYOUTS[name](folder, random.Random(f"{name} {seed}"))


@contextmanager
def least_memory():
    """The lowest limit, under which a layout is read in hundreds of parts, and most spill."""
    intarsia.configure(memory_limit="1MiB")
    try:
        yield
    finally:
        intarsia.configure(memory_limit=None)
