"""Writes the tables that the client's tests read, and the engine's answers to queries on them.

Usage: python tables.py NEW_FOLDER

Its cases.json lists, for each table, calls and what they must give. Values that JSON lacks are
objects of one member, such as {"$long": "1"}; cases.ts has the other half of that encoding.
"""

import json
import math
import os
import random
import shutil
import struct
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import intarsia

PROJECT = Path(__file__).parents[3]
sys.path[:0] = [str(PROJECT / "tests/python"), str(PROJECT)]

from documents import commit_by_hand, current_fields  # noqa: E402
from extended_tables import extended_three_times  # noqa: E402
from sample_types import EVERY_TYPE, PRIMITIVES, list_of  # noqa: E402
from series import READINGS, create_numbered, create_series, hour, numbered, readings, update  # noqa: E402

from bench import simulated_day  # noqa: E402
from bench.servers import can_mount, file_system  # noqa: E402

FOLDER = Path(sys.argv[1]).resolve()
CASES: dict[str, list[dict]] = {}


def encode(scalar: pa.Scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_timestamp(kind):
        nanos = scalar.value * (1 if kind.unit == "ns" else 1000)
        return {"$instant" if kind.tz else "$clock": str(nanos)}
    if pa.types.is_map(kind):
        return {"$map": [[encode(entry[0]), encode(entry[1])] for entry in scalar.values]}
    if pa.types.is_struct(kind):
        return {name: encode(scalar[name]) for name in scalar}
    if pa.types.is_nested(kind):
        return [encode(item) for item in scalar.values]
    value = scalar.as_py()
    if kind == pa.int64():
        return {"$long": str(value)}
    if isinstance(value, float):
        return {"$float": "NaN" if math.isnan(value) else struct.pack(">d", value).hex()}
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, Decimal):
        return f"{value:.{kind.scale}f}"
    return value if isinstance(value, int) else str(value)


def encode_rows(data: pa.Table) -> list:
    """Each row is a list of [name, value], so that the order of the columns counts."""
    columns = [[encode(cell) for cell in column] for column in data.columns]
    return [list(zip(data.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def argument(value):
    if isinstance(value, dict):
        return {name: argument(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [argument(item) for item in value]
    return encode(value if isinstance(value, pa.Scalar) else pa.scalar(value))


def as_index_spec(index: dict) -> dict:
    return {
        "indexColumn": index["index_column"],
        "indexType": index["index_type"],
        "indexGranularity": index["index_granularity"] and str(index["index_granularity"]),
        "entityColumns": index["entity_columns"],
        "timezone": index["timezone"],
        "sequenceColumn": index.get("sequence_column"),
    }


class Queries:
    """Records the engine's answers for a copy of the table as it is now."""

    def __init__(self, table: intarsia.Table, name: str | None = None) -> None:
        source = Path(table.root())
        if name:
            shutil.copytree(source, FOLDER / name)
        self.cases = CASES.setdefault(name or source.name, [])
        # The engine's latest() repairs the index, so it gets a copy of its own.
        shutil.copytree(source, judge := FOLDER / "judges" / str(len(CASES)))
        self.table = intarsia.Table.open(judge)
        index = self.table.index_spec()
        self.key = [*index["entity_columns"], index["index_column"]] if index else []
        if index and "sequence_column" in index:
            self.key.append(index["sequence_column"])
        info = self.table.info()
        facts = {
            "version": info.version,
            "snapshotId": info.snapshot_id and {"$long": str(info.snapshot_id)},
            "formatVersion": info.format_version,
            "tableFormat": info.table_format,
            "readerFeatures": list(info.reader_features),
            "index": index and as_index_spec(index),
            "rows": None if info.delete_files else info.rows,
            "files": info.files,
            "deleteFiles": info.delete_files,
            "pendingPatches": info.pending_patches,
        } | ({} if info.delete_files else {"sizeBytes": info.size_bytes})
        self.cases.append({"call": "info", "facts": facts})

    def record(self, call: str, options: dict, **outcome) -> "Queries":
        given = {name: value for name, value in options.items() if value is not None}
        given = {k: v if k == "limit" else argument(v) for k, v in given.items()}
        self.cases.append({"call": call, "options": given, **outcome})
        return self

    def latest(self, entity=None, columns=None) -> "Queries":
        plain = entity.as_py() if isinstance(entity, pa.Scalar) else entity
        rows = encode_rows(self.table.latest(columns, entity=plain))
        return self.record("latest", {"entity": entity, "columns": columns}, rows=rows)

    def range(self, where=None, *, entity=None, span=(None, None), columns=None, limit=None):
        """`where` says to the engine what `entity` and `span` say to the client."""
        names = self.table.schema().names
        names = [name for name in names if columns is None or name in [*self.key, *columns]]
        data = self.table.scan(names, where).to_arrow()
        keys = [c.cast(getattr(c.type, "storage_type", c.type)) for c in data.select(self.key)]
        order = pc.sort_indices(pa.table(keys, self.key), [(k, "ascending") for k in self.key])
        options = {"entity": entity, "from": span[0], "to": span[1], "columns": columns}
        rows = encode_rows(data.take(order[:limit]))
        return self.record("range", options | {"limit": limit}, rows=rows)

    def everything(self) -> "Queries":
        return self.latest().range()

    def refuses(self, call: str, error: str, words: str, **options) -> "Queries":
        return self.record(call, options, error=error, words=words)


def refuses_to_open(name: str, error: str, words: str) -> None:
    CASES[name] = [{"call": "open", "error": error, "words": words}]


def every_type() -> None:
    more = {
        "zeros": pa.array([-0.0, 0.0, -math.inf]),
        "odd_longs": pa.array([2**53 + 1, -(2**53) - 1, 0]),
        "unsigned": pa.array([2**64 - 1, 0, None], pa.uint64()),
        "nanos": pa.array([2**63 - 1, -1, None], pa.timestamp("ns")),
        "zoned_nanos": pa.array([1_700_000_000_123_456_789, 1, None], pa.timestamp("ns", "UTC")),
        "a.b": pa.array(["\ufeffmark", "dot", None]),
        "a": pa.array([{"b": 1, "__proto__": 2}, {"b": None}, None]),
        "__proto__": pa.array([[[1], None, []], [[None]], None]),
    }
    table = create_numbered(FOLDER / "types", format_version=3)
    table.append(numbered(**EVERY_TYPE | more))
    Queries(table, "types-as-appended").everything()
    reversed_values = {name: values[::-1] for name, values in (EVERY_TYPE | more).items()}
    update(table, numbered(**reversed_values).take([0, 2]), mode="patch")
    Queries(table, "types-patched").everything()
    table.latest()
    Queries(table, "types-in-last-values").latest().latest(columns=["decimal_38", "map"])


def codecs_and_pages() -> None:
    table = create_numbered(FOLDER / "codecs", properties={"write.parquet.page-row-limit": "64"})
    draw = random.Random(1)
    for i, codec in enumerate(["zstd", "snappy", "gzip", "lz4", "brotli", "uncompressed"]):
        values = {
            "x": [draw.random() if n % 7 else None for n in range(300)],
            "word": [f"w{draw.randrange(9)}" for _ in range(300)],
            "items": [[n] * (n % 4) if n % 5 else None for n in range(300)],
        }
        table.append(numbered(300 * i, **values), compression=codec)
    Queries(table).everything()


def long_columns() -> None:
    """Pages that are all null, dictionaries that overflow, and patches of many scattered rows."""
    draw, count = random.Random(4), 50_000
    settings = {"write.parquet.dict-size-bytes": 4096, "write.parquet.page-row-limit": 5000}
    table = create_numbered(FOLDER / "long", properties=settings)
    values = {
        "word": [f"word {n // 20}" if n % 3 else None for n in range(count)],
        "late": [n % 2 == 0 if n > 30_000 else None for n in range(count)],
        "same": [-(2**62)] * count,
        "pair": [{"a": [n] * (n % 3), "b": None} if n > 12_000 else None for n in range(count)],
    }
    kind = pa.struct([("a", list_of(pa.int32())), ("b", pa.string())])
    table.append(numbered(**values | {"pair": pa.array(values["pair"], kind)}))
    for size in (20_000, 300):
        ids = draw.sample(range(count), size)
        changes = {"id": ids, "same": [draw.getrandbits(63) for _ in ids]}
        update(table, pa.table(changes), mode="patch")
    queries = Queries(table)
    for start in (11_800, 29_900, count - 300):
        queries.range(f"id >= {start}", span=(start, None), limit=400)


def entity_types() -> None:
    extras = {
        "string": pa.array(["\uffff", "\U0001f321", "a", "", "é" * 40]),
        "double": pa.array([math.nan, -1.5, 0.0, math.inf]),
    }
    for name, values in ({n: v[:2] for n, v in PRIMITIVES.items()} | extras).items():
        table = create_numbered(FOLDER / f"entity-{name}", entity_columns=["e"])
        for first in (0, 10):
            table.append(numbered(first, e=values, n=range(len(values))), max_rows_per_row_group=2)
        table.update_where("n = 1", {"n": -1})
        queries = Queries(table).everything()
        for i in range(len(values)):
            queries.latest(values[i]).range(f"id IN ({i}, {i + 10})", entity=values[i])


def index_types() -> None:
    edges = [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]
    table = create_numbered(FOLDER / "index-int64")
    table.append(pa.table({"id": edges, "n": range(6)}), max_rows_per_row_group=2)
    queries = Queries(table).everything().range(f"id > {2**53}", span=(2**53 + 1, None))
    queries.range(f"id >= -1 AND id <= {2**53}", span=(-1.0, 2**53 + 1)).range(limit=0)
    queries.refuses("range", "SchemaMismatchError", "bigint", to=2.0**53 + 2)
    queries.refuses("range", "SchemaMismatchError", "has none", entity="a")

    table = create_numbered(FOLDER / "index-uint64", index_type="uint64", index_granularity=10)
    table.append(pa.table({"id": pa.array([5, 15, 2**63 - 1], pa.uint64())}))
    Queries(table).everything().range("id >= 15", span=(15, None))

    table = create_series(FOLDER / "index-date", index_type="date", index_granularity="1d")
    days = [date(1969, 12, 30) + timedelta(n) for n in range(6)]
    table.append(pa.table({"device": ["a"] * 6, "ts": days}), max_rows_per_row_group=2)
    queries = Queries(table).everything()
    queries.range("ts >= '1969-12-31' AND ts < '1970-01-03'", span=(days[1], days[4]))
    queries.refuses("range", "SchemaMismatchError", "2024-01-31", to="2023-02-30")

    for unit, zone in [("us", "UTC"), ("ns", "UTC"), ("us", None)]:
        root = FOLDER / f"index-{unit}-{zone}"
        table = create_series(root, index_granularity=None, format_version=3)
        times = pa.array([-1, 0, 1, 2, 1_700_000_000_000_001], pa.timestamp(unit, zone))
        table.append(pa.table({"device": ["a"] * 5, "ts": times, "n": range(5)}))
        queries = Queries(table).everything().range("n IN (1, 2)", span=(times[1], times[3]))
        queries.range("n < 2", span=(None, "1970-01-01 00:00:00.000000001"))
    queries.refuses("range", "SchemaMismatchError", "no zone", to="2024-01-01T00:00Z")

    table = create_series(FOLDER / "index-zoned", timezone="America/New_York")
    changes = [datetime(2024, 3, 10, tzinfo=UTC), datetime(2024, 11, 3, tzinfo=UTC)]
    times = [day + timedelta(hours=n) for day in changes for n in range(10)]
    table.append(pa.table({"device": ["a"] * 20, "ts": times}))
    queries = Queries(table)
    for local, utc in [
        ("2024-03-10", "2024-03-10T05:00Z"),
        ("2024-03-10T02:30", "2024-03-10T07:00Z"),  # The clocks skip it.
        ("2024-11-03T01:00", "2024-11-03T05:00Z"),  # They show it twice.
        ("2024-11-03T08:00+01:00", "2024-11-03T07:00Z"),
    ]:
        queries.range(f"ts >= '{utc}'", span=(local, None))


def two_entity_columns() -> None:
    table = create_series(FOLDER / "two", entity_columns=["site", "device"])
    for hours, site in [(range(3), 10), (range(5), 9), (range(3, 4), 10)]:
        rows = readings(hours, "abc")
        table.append(rows.append_column("site", pa.array([site] * len(rows), pa.int32())))
    for name in ["two-indexed", "two-searched"]:
        queries = Queries(table, name).everything().range("FALSE", entity=[]).latest([])
        for entity, where in [
            ((9, "b"), "site = 9 AND device = 'b'"),
            ({"device": "c"}, "device = 'c'"),
            ([(10, "a"), {"site": 9}], "site = 9 OR device = 'a'"),
            ((11, "a"), "FALSE"),
        ]:
            queries.latest(entity, ["temp"]).range(where, entity=entity, columns=[], limit=7)
        table.update_where("temp >= 3", {"note": "late"})
    queries.refuses("latest", "SchemaMismatchError", "each entity column", entity="a")
    queries.refuses("latest", "SchemaMismatchError", "no entity column", entity={"temp": 1})
    queries.refuses("range", "SchemaMismatchError", "no column 'Temp'", columns=["Temp"])


def schema_changes() -> None:
    table = create_series(FOLDER / "evolved", format_version=3, entity_columns=["e"])
    point = pa.struct([("x", pa.int32()), ("y", pa.string())])
    old = {
        "e": pa.array([1, 2], pa.int32()),
        "ts": [hour(0), hour(1)],
        "f": pa.array([0.1, None], pa.float32()),
        "d": pa.array([Decimal("-1.25"), None], pa.decimal128(5, 2)),
        "day": [date(2024, 2, 29), None],
        "gone": ["x", "y"],
        "left": [1, 2],
        "right": [3, 4],
        "points": pa.array([[{"x": 1, "y": "a"}, None], None], list_of(point)),
    }
    table.append(pa.table(old))
    table.update_where("e = 2", {"f": 0.5, "gone": "z", "left": 7}, mode="patch")
    edit = table.update_schema().rename_column("ts", "time").drop_column("gone")
    edit.add_column("gone", pa.string()).move_column("right", first=True)
    edit.rename_column("left", "t").rename_column("right", "left").rename_column("t", "right")
    wider = {"e": pa.int64(), "f": pa.float64(), "d": pa.decimal128(30, 2)}
    for name, kind in (wider | {"day": pa.timestamp("us")}).items():
        edit.widen_column(name, kind)
    inner = ("points", "element")
    edit.widen_column((*inner, "x"), pa.int64()).rename_column((*inner, "x"), "across")
    edit.drop_column((*inner, "y")).add_column((*inner, "y"), pa.float64()).commit()
    Queries(table, "evolved-metadata").everything().range("e = 2", entity=2)
    table.append(pa.table({"e": [2**40], "time": [hour(2)], "gone": ["new"]}))
    table.update_where("e = 1", {"gone": "spliced"})
    table.retype_column("left", pa.float64())
    Queries(table, "evolved-spliced").everything()

    def add_defaults(metadata: dict) -> None:
        for kind, value in [("string", "none"), ("date", "2020-02-02"), ("long", 2**60 + 1)]:
            number = metadata["last-column-id"] = metadata["last-column-id"] + 1
            field = {"id": number, "name": f"new_{kind}", "type": kind, "required": False}
            current_fields(metadata).append(field | {"initial-default": value})

    commit_by_hand(table, add_defaults)
    table.refresh()
    table.maintain(indexes=False, optimize=False)
    queries = Queries(table, "evolved-defaults").range(columns=["new_string", "new_date"])
    queries.refuses("range", "UnsupportedError", "default of the column 'new_long'")


def random_patches() -> None:
    """Queries of every shape, on files that overlap and have patches that overlap."""
    draw = random.Random(2)
    table = create_series(FOLDER / "patched")
    hours = draw.sample(range(60), 60)
    for i in range(4):
        table.append(readings(hours[i::4], "abcd"[: i + 1]), max_rows_per_row_group=7)
    for step in range(6):
        rows = table.scan(["device", "ts"]).to_arrow()
        rows = rows.take(draw.sample(range(len(rows)), len(rows) if step == 2 else 25))
        if step != 3:
            temps = [draw.choice([None, math.nan, draw.random()]) for _ in range(len(rows))]
            rows = rows.append_column("temp", pa.array(temps, pa.float64()))
        if step % 2:
            rows = rows.append_column("note", pa.array([f"step {step}"] * len(rows)))
        update(table, rows, mode="patch")
    queries = Queries(table, "patched-often").everything()
    for _ in range(25):
        devices = draw.sample("abcde", draw.randint(1, 3))
        start, end = (hour(at) for at in sorted(draw.sample(range(-5, 65), 2)))
        columns = draw.choice([None, [], ["temp"], ["note", "temp"]])
        where = pc.field("device").isin(devices) & (pc.field("ts") >= start)
        options = {"entity": devices, "columns": columns, "limit": draw.choice([None, 1, 9, 30])}
        queries.range(where & (pc.field("ts") < end), span=(start, end), **options)
        queries.latest(devices, columns)
    table.latest()
    table.rollback(version=table.version() - 2)
    Queries(table, "patched-rolled-back").everything()
    table.delete_where("device = 'd' OR ts > '2024-01-03'")
    table.fold()
    Queries(table, "patched-folded").everything()


def partitions_and_foreign_files() -> None:
    table = create_series(FOLDER / "partitioned", partition_by=["device", "day(ts)"])
    table.append(readings([0, 1, 30, 50], ["a b", "c/d+e%20", "ü?#"]))
    table.update_where("temp = 30", {"note": "patched"}, mode="patch")
    Queries(table).everything().range("device = 'ü?#'", entity="ü?#")

    table = create_series(FOLDER / "foreign")
    kinds = {"n": pa.int64(), "tags": list_of(pa.string()), "price": pa.decimal128(9, 2)}
    table.append(readings([0]))
    table.add_columns(pa.schema(kinds))
    for at, options in enumerate(
        [{"data_page_version": "2.0"}, {"use_deprecated_int96_timestamps": True}], start=1
    ):
        columns = {
            "ts": pa.array([hour(at)] * 2, pa.timestamp("us", "UTC")),
            "device": ["b", "a"],
            "n": pa.array([-(2**31), None], pa.int32()),
            "tags": [["x", None], []],
            "price": pa.array([Decimal("-1.50"), None], pa.decimal128(5, 2)),
        }
        pq.write_table(pa.table(columns), path := FOLDER / f"foreign/data/{at}.parquet", **options)
        table.new_append().add_data_file(path).commit()
    Queries(table, "foreign-files").everything().range("temp IS NULL", span=(hour(1), None))
    pq.write_table(readings([9]), path := FOLDER / "outside.parquet")
    table.new_append().add_data_file(path).commit()


def null_partition() -> None:
    """A file that lacks its partition's column reads the partition's null, not the default."""
    schema = READINGS.append(pa.field("site", pa.string()))
    table = create_series(
        FOLDER / "null-partition", schema=schema, partition_by=["site"], format_version=3
    )
    table.append(readings([0]).append_column("site", [["north", None]]))
    pq.write_table(readings([1]), path := Path(table.root(), "data/no-site.parquet"))
    table.new_append().add_data_file(path).commit()
    commit_by_hand(table, lambda m: current_fields(m)[-1].update({"initial-default": "south"}))
    table.maintain(optimize=False, indexes=False)
    files = json.loads(Path(table.root(), "_intarsia/head.json").read_text())["files"]
    assert [list(f["constants"].values()) for f in files if "no-site" in f["path"]] == [[None]]
    assert table.scan(filter="site IS NULL").count() == 3
    Queries(table).everything()


def repeated_keys() -> None:
    """Of the rows that another writer gave one key, the latest is the last of the newest commit."""
    table = create_series(FOLDER / "repeated")
    table.append(readings(range(4)))
    key = {"intarsia.key-field-ids": table.properties()["intarsia.key-field-ids"]}
    commit_by_hand(table, lambda m: m["properties"].pop(*key))
    plain = intarsia.Table.open(table.root())
    for first, hours in [(0, [3, 9]), (10, [3, 3])]:
        notes = [str(first + number) for number in range(4)]
        rows = readings(hours).set_column(3, "note", [notes])
        plain.append(rows.filter(pc.field("ts") == hour(3)), max_rows_per_row_group=1)
    commit_by_hand(plain, lambda m: m["properties"].update(key))
    table.maintain(optimize=False, indexes=False)
    assert Queries(table).latest().latest("a").table.latest()["note"].to_pylist() == ["12", "13"]


def sequence_columns() -> None:
    """Many rows share each time, in files that overlap. Sequences do not rise with the time."""
    draw = random.Random(5)
    ticks = {"index_granularity": None, "sequence_column": "n"}
    table = create_series(FOLDER / "ticks", **ticks)
    table.maintain()
    Queries(table, "ticks-pending").record("latest", {}, rows=[])
    rows = readings([at for at in range(6) for _ in range(8)], "abc")
    numbers = [2**53 + n if n % 2 else -n for n in draw.sample(range(len(rows)), len(rows))]
    rows = rows.add_column(0, "n", [numbers]).take(draw.sample(range(len(rows)), len(rows)))
    for first in range(0, len(rows), 36):
        table.append(rows.slice(first, 36), max_rows_per_row_group=5)
    for name in ["ticks-indexed", "ticks-searched"]:
        queries = Queries(table, name).everything().latest(columns=[])
        for _ in range(12):
            devices = draw.sample("abcd", draw.randint(1, 2))
            start, end = (hour(at) for at in sorted(draw.sample(range(-1, 8), 2)))
            where = pc.field("device").isin(devices) & (pc.field("ts") >= start)
            options = {"entity": devices, "columns": ["temp"], "limit": draw.choice([None, 3, 11])}
            queries.range(where & (pc.field("ts") < end), span=(start, end), **options)
            queries.latest(devices, ["note"])
        table.update_where("n < 0", {"note": "patched"}, mode="patch")
    queries.refuses("latest", "SchemaMismatchError", "no entity column", entity={"n": 1})

    # The highest sequence came in the oldest commit, and the table has no entity.
    table = create_numbered(FOLDER / "ticks-alone", sequence_column="n")
    for ids, sequences in [([7, 7], [9, 1]), ([7], [5]), ([6, 7], [99, 2])]:
        table.append(pa.table({"id": ids, "n": pa.array(sequences, pa.int32()), "x": ids}))
    table.update_schema().rename_column("n", "number").commit()
    table.update_where("id = 6", {"x": 0})
    queries = Queries(table).everything().range("id >= 7", span=(7, None), limit=2)
    assert queries.table.latest()["number"].to_pylist() == [9]


def clock_buckets() -> None:
    """The client cannot read the file with deletes, so only its key summary lets `latest` pass."""
    for name, options in [
        ("clock-hours", {"timezone": "Asia/Kolkata"}),
        ("clock-weeks", {"index_granularity": "1w"}),
    ]:
        table = create_series(FOLDER / name, **options)
        table.append(readings([0, 200], "ac"))
        assert "clock-buckets" in table.info().reader_features
        Queries(table, f"{name}-appended").everything()
        table.append(readings([400], "ac"))
        table.delete_where("temp = 0", mode="merge-on-read")
        Path(table.root(), "_intarsia/last-values.parquet").unlink()
        Queries(table).latest().refuses("range", "UnsupportedError", "intarsia optimize")


def derived_columns() -> None:
    """Their cells are stored, so the client reads them without knowing the definitions."""
    table = create_series(FOLDER / "derived", properties={"intarsia.repair-mode": "patch"})
    table.append(readings([0, 1, 3, 4]))
    double = intarsia.Function(
        lambda batch: pc.multiply(batch["sum"], 2), reads=["sum"], type=pa.float64(), version="1"
    )
    table.derive({"sum": "rolling_sum(temp, '3h')", "before": "lag(note)", "double": double})
    assert "derived-columns" in table.info().reader_features
    Queries(table, "derived-defined").everything()

    table.append(readings([2], "a"))
    table.update_where("device = 'b' AND temp = 3", {"temp": 30}, mode="patch")
    table.derive({"warm": "sum > 5"}, mode="patch")
    assert table.info().pending_patches
    assert table.scan(order="key").to_arrow()["sum"].to_pylist() == [0, 1, 3, 6, 9, 0, 1, 31, 34]
    queries = Queries(table, "derived-patched").everything().latest("a", ["double"])
    queries.range("device = 'b'", entity="b", columns=["sum", "warm"])
    table.fold()
    Queries(table).everything()


def extended_files() -> None:
    """Only a file system that shares blocks gives them, and only root can mount one."""
    if not can_mount("xfs"):
        print("Extended files are left out: XFS cannot be mounted.", file=sys.stderr)
        return
    with TemporaryDirectory() as scratch, file_system("xfs", Path(scratch), 1 << 29) as root:
        table, _ = extended_three_times(root / "table", rows=20_000)
        queries = Queries(table, "extended").latest()
        queries.range("id >= 9990 AND id < 10020", span=(9990, 10_020))


def times_as_entities() -> None:
    """Like an index, they are in the table's zone."""
    table = create_series(FOLDER / "local-entity", entity_columns=["run"], timezone="Asia/Tokyo")
    table.append(pa.table({"run": [hour(0), hour(9)], "ts": [hour(1)] * 2}))
    first = encode_rows(table.latest()[:1])
    Queries(table).record("latest", {"entity": "2024-01-01T09:00"}, rows=first)


def tables_with_little() -> None:
    table = create_series(FOLDER / "pending")
    table.maintain()
    Queries(table).record("latest", {}, rows=[]).record("range", {"entity": "a"}, rows=[])
    table = create_series(FOLDER / "emptied")
    table.append(readings([0]))
    table.delete_where("TRUE")
    Queries(table).everything()
    table = intarsia.FilesystemCatalog(FOLDER).create_table("db", "plain", readings([0]).schema)
    table.append(readings([0]))
    Queries(table, "no-index").refuses("latest", "SchemaMismatchError", "intarsia upgrade")


def delete_files() -> None:
    for name, version in [("positions", 2), ("vectors", 3), ("equality", 2)]:
        table = create_series(FOLDER / f"deletes-{name}", format_version=version)
        table.append(readings(range(4)))
        if name == "equality":
            table.delete_by_equality(pa.table({"ts": [hour(3)]}), ["ts"])
        else:
            table.delete_where("temp = 3", mode="merge-on-read")
        table.append(readings([5], "a"))
        queries = Queries(table, f"{name}-pending").latest("a")
        queries.range("temp = 5", span=(hour(4), None))
        for call in ["range", "latest"]:
            queries.refuses(call, "UnsupportedError", "intarsia optimize")
        table.latest()
        Queries(table, f"{name}-indexed").latest()
        table.optimize()
        Queries(table, f"{name}-applied").everything()


def heads() -> None:
    def fresh(name: str) -> intarsia.Table:
        table = create_series(FOLDER / name)
        table.append(readings(range(3)))
        return table

    table = fresh("live")
    shutil.copytree(FOLDER / "live", FOLDER / "live-before")
    table.append(readings([3]))
    Queries(table).everything()

    shutil.copytree(FOLDER / "live", FOLDER / "copied")
    os.utime(FOLDER / "copied/metadata/v3.metadata.json", (0, 0))
    CASES["copied"] = CASES["live"]
    table = fresh("original")
    Queries(table).everything()
    (FOLDER / "original").rename(FOLDER / "moved")
    CASES["moved"] = CASES.pop("original")
    for expectation in (PROJECT / "tests/fixtures").glob("format-*/[ps]*.json"):
        table = intarsia.Table.open(expectation.with_suffix(""))
        Queries(table, f"{expectation.parent.name}-{expectation.stem}").everything()

    for name in ["stale", "stale-hint"]:
        commit_by_hand(fresh(name), lambda metadata: None)
        refuses_to_open(name, "HeadError", "is stale")
    (FOLDER / "stale-hint/metadata/version-hint.text").write_text("2")
    commit_by_hand(table := fresh("stale-cured"), lambda metadata: None)
    table.maintain()
    Queries(table).everything()

    # Another table's head, of the same version.
    fresh("replaced")
    shutil.copy(FOLDER / "moved/_intarsia/head.json", FOLDER / "replaced/_intarsia")
    os.utime(FOLDER / "replaced/metadata/v2.metadata.json", (0, 0))
    refuses_to_open("replaced", "HeadError", "intarsia maintain")
    shutil.rmtree(Path(fresh("headless").root(), "_intarsia"))
    refuses_to_open("headless", "HeadError", "is missing")
    refuses_to_open("nothing", "TableNotFoundError", "no Intarsia table")

    def edit_head(name: str, old: str, new: str) -> None:
        head = Path(fresh(name).root(), "_intarsia/head.json")
        assert old in head.read_text()
        head.write_text(head.read_text().replace(old, new))

    edit_head("altered", '"rows":6', '"rows":7')
    refuses_to_open("altered", "HeadError", "is damaged")
    edit_head("torn", '"}\n', "")
    refuses_to_open("torn", "HeadError", "is damaged")
    edit_head("newer-iceberg", '"format-version":2', '"format-version":4')
    refuses_to_open("newer-iceberg", "UnsupportedError", "upgrade the Intarsia client")


def day_of_flushes() -> None:
    simulated_day.write(FOLDER / "thinned", seconds_between_flushes=300, age_hours=6)
    Queries(intarsia.Table.open(FOLDER / "thinned")).everything()


def large() -> None:
    """For counting requests and bytes: 8 files, each with a row group for each of 4 devices."""
    draw = random.Random(3)
    table = create_series(FOLDER / "large-patched")
    for first in range(0, 40_000, 5000):
        times = pa.array([hour(first + n) for n in range(5000)] * 4)
        values = {f"v{i}": pc.random(20_000, initializer=draw.randrange(99)) for i in range(6)}
        devices = [device for device in "abcd" for _ in range(5000)]
        rows = pa.table({"device": devices, "ts": times, **values})
        table.append(rows, max_rows_per_row_group=5000)
    Queries(table, "large").latest().range(
        pc.field("device").isin(["b"]) & (pc.field("ts") >= hour(39_990)),
        entity="b",
        span=(hour(39_990), None),
    )
    table.update_where("device = 'a'", {"v5": 1.0}, mode="patch")
    Queries(table).latest()


FOLDER.mkdir(parents=True)
for make in [
    every_type,
    codecs_and_pages,
    long_columns,
    entity_types,
    index_types,
    two_entity_columns,
    schema_changes,
    random_patches,
    partitions_and_foreign_files,
    null_partition,
    repeated_keys,
    sequence_columns,
    clock_buckets,
    derived_columns,
    extended_files,
    times_as_entities,
    tables_with_little,
    delete_files,
    heads,
    day_of_flushes,
    large,
]:
    make()
shutil.rmtree(FOLDER / "judges")
(FOLDER / "cases.json").write_text(json.dumps(CASES))
