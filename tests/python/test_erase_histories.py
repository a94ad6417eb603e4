"""Random histories, after which an erase must leave no trace and lose nothing else."""

import os
import random
import uuid
from contextlib import suppress
from functools import partial
from pathlib import Path

import pyarrow as pa
import pytest
from checks import rows
from derived_tables import appending
from other_engines import change_with_pyiceberg
from pyiceberg.table import StaticTable
from series import READINGS, create_series, hour
from test_extension import mounted, shared  # noqa: F401
from traces import traces

import intarsia

SEEDS = range(int(os.environ.get("INTARSIA_MODEL_SEEDS", 12)))
VICTIM = "zz-victim"
DEVICES = ["a", "b", VICTIM]


class History:
    """The secret rows are those of one device, or else some rows of every device."""

    def __init__(self, root, seed, by_pyiceberg, padding=0):
        self.choose = choose = random.Random(seed)
        self.is_whole_entity = seed % 2 == 0
        self.version = choose.choice([2, 2, 3])
        self.padding = padding
        self.table = create_series(
            root,
            schema=READINGS.append(pa.field("extra", pa.float64())).append(
                pa.field("pad", pa.binary())
            ),
            partition_by=choose.choice([[], ["device"], ["day(ts)"]][: 1 if padding else 3]),
            format_version=self.version,
            properties={"write.parquet.row-group-limit": "5"},
        )
        self.by_pyiceberg = partial(by_pyiceberg, self.table)
        self.secrets, self.secret_keys, self.tags = ["secret"], set(), []
        self.free = [(device, at) for device in DEVICES for at in range(100)]
        choose.shuffle(self.free)
        if self.is_whole_entity:
            self.secrets.append(VICTIM)
        self.table.append(self.new_rows())
        self.table.derive({"before": "lag(temp)"})

    @property
    def filter(self):
        return f"device = '{VICTIM}'" if self.is_whole_entity else "note = 'secret'"

    def value(self, key):
        value = self.choose.random()
        if key in self.secret_keys:
            self.secrets.append(value)
        return value

    def new_rows(self):
        made = []
        for device, at in (self.free.pop() for _ in range(self.choose.randint(2, 8))):
            key = device, hour(at)
            if device == VICTIM if self.is_whole_entity else self.choose.random() < 0.3:
                self.secret_keys.add(key)
            note = "secret" if key in self.secret_keys else "plain"
            values = {"temp": self.value(key), "note": note, "extra": self.value(key)}
            made.append({"device": device, "ts": key[1], "pad": os.urandom(self.padding)} | values)
        return pa.Table.from_pylist(made).select(
            [name for name in self.table.schema().names if name != "before"]
        )

    def some_keys(self):
        keys = self.table.scan(["device", "ts"]).to_arrow()
        return keys.take(self.choose.sample(range(len(keys)), min(len(keys), 3)))

    def correct(self):
        keys = self.some_keys()
        temps = [self.value((row["device"], row["ts"])) for row in keys.to_pylist()]
        source = keys.append_column("temp", pa.array(temps, pa.float64()))
        self.table.set_columns(source, mode=self.choose.choice(["rewrite", "patch"]))

    def delete(self):
        keys = self.some_keys()[:1]
        if self.choose.random() < 0.4:
            self.table.delete_by_equality(keys, ["device", "ts"])
            return
        for row in keys.to_pylist():
            where = f"device = '{row['device']}' AND ts = '{row['ts']}'"
            self.table.delete_where(where, self.choose.choice(["copy-on-write", "merge-on-read"]))

    def flush(self):
        with self.table.writer(maintain=False) as writer:
            writer.write(self.new_rows())

    def tag(self):
        self.tags.append(f"tag{len(self.tags)}")
        self.table.tag(self.tags[-1], version=self.choose.choice(self.table.history()).version)

    def abandon_a_backfill(self):
        calls = []

        def copy(batch):
            calls.append(batch)
            return {"copy": batch["temp"]} if len(calls) == 1 else 1 / 0

        with suppress(intarsia.InputError):
            columns = pa.schema({"copy": pa.float64()})
            self.table.backfill(copy, reads=["temp"], columns=columns, resume="job")
            self.table.update_schema().drop_column("copy").commit()

    def kill_a_writer(self):
        for file in self.table.scan().files()[:3]:
            for path in map(Path, [file.path, *file.patch_files, *file.delete_files]):
                content = path.read_bytes()[: self.choose.choice([None, -30])]
                ending = "-deletes" * ("-deletes" in path.name) + path.suffix
                path.with_name(f"{uuid.uuid4()}-0{ending}").write_bytes(content)

    def drop_a_column(self):
        if "extra" in self.table.schema().names:
            self.table.update_schema().drop_column("extra").commit()

    def append_with_pyiceberg(self):
        if self.version == 2:
            self.by_pyiceberg(appending(self.new_rows()))
            self.table.derive()

    def roll_back(self):
        self.table.rollback(self.choose.choice(self.table.history()).snapshot_id)
        self.table.derive()

    def run(self):
        table = self.table
        steps = [
            *[lambda: table.append(self.new_rows()), self.correct, self.correct] * 2,
            *(self.delete, self.delete, self.flush, self.tag, self.tag, self.roll_back),
            *(self.abandon_a_backfill, self.kill_a_writer, self.drop_a_column),
            *(self.append_with_pyiceberg, table.fold, table.optimize, table.latest),
            lambda: table.expire_snapshots(keep_last=3),
        ]
        for _ in range(25):
            self.choose.choice(steps)()
        while not table.scan(filter=self.filter).count():
            table.append(self.new_rows())

    def without_secrets(self, tag):
        """Lags that were stale stay so, unless they follow an erased row."""
        kept, last, follows_gap = [], {}, set()
        for row in self.table.scan(tag=tag, order="key").to_arrow().to_pylist():
            if row["note"] == "secret":
                follows_gap.add(row["device"])
                continue
            if "before" in row and row["device"] in follows_gap:
                row["before"] = last.get(row["device"])
            follows_gap.discard(row["device"])
            last[row["device"]] = row["temp"]
            kept.append(row)
        return rows(kept)

    def erase(self):
        """Returns the rows that the current state and each tag must have."""
        table = self.table
        expected = {tag: self.without_secrets(tag) for tag in [None, *self.tags]}
        assert traces(table.root(), *self.secrets)
        foreseen, count = (
            table.erase(self.filter, dry_run=True),
            table.scan(filter=self.filter).count(),
        )
        report = table.erase(self.filter)
        assert traces(table.root(), *self.secrets) == []
        assert (report.rows_erased, report.tags, report.snapshots) == (
            count,
            foreseen.tags,
            foreseen.snapshots,
        )
        assert foreseen.rows_erased == count and set(foreseen.files) <= set(report.files)
        assert {tag: rows(table.scan(tag=tag)) for tag in expected} == expected
        assert table.verify(deep=True).problems == () and table.erase(self.filter).no_op
        usage = table.disk_usage()
        sizes = [path.stat().st_size for path in Path(table.root()).rglob("*") if path.is_file()]
        parts = [usage[name] for name in usage.to_dict() if name.endswith("_bytes")][1:]
        parts = [sum(part.values()) if isinstance(part, dict) else part for part in parts]
        assert sum(parts) == usage.total_bytes == sum(sizes)
        table.fold()
        return expected


@pytest.fixture
def history_at(pyiceberg_catalog):
    def make(root, seed, **options):
        history = History(root, seed, partial(change_with_pyiceberg, pyiceberg_catalog), **options)
        history.run()
        return history

    return make


def assert_pyiceberg_reads(table, expected):
    theirs = StaticTable.from_metadata(table.metadata_location())
    for tag, wanted in expected.items():
        scan = theirs.scan(snapshot_id=theirs.refs()[tag].snapshot_id if tag else None)
        assert rows(scan.to_arrow()) == wanted


@pytest.mark.parametrize("seed", SEEDS)
def test_no_file_keeps_a_trace_and_every_tag_keeps_the_rest(history_at, root, seed):
    history = history_at(root, seed)
    assert_pyiceberg_reads(history.table, history.erase())
    # The table goes on as any other.
    history.run()
    assert_pyiceberg_reads(history.table, history.erase())


@pytest.mark.parametrize("seed", range(4))
def test_with_extended_files(history_at, shared, seed):  # noqa: F811
    history = history_at(shared, seed, padding=40_000)
    history.table.set_columns(history.some_keys().append_column("temp", [[0.5] * 3]))
    assert any(shared.rglob("*-amended.parquet"))
    assert_pyiceberg_reads(history.table, history.erase())


@pytest.mark.spark
@pytest.mark.parametrize("seed", range(4))
def test_spark_reads_the_tags_and_may_expire_them(history_at, spark, name, seed):
    history = history_at(spark.catalog.table_location("db", name), seed)
    history.tag()
    expected = history.erase()
    for tag, wanted in expected.items():
        state = f"VERSION AS OF '{tag}'" if tag else ""
        assert rows(spark.query(f"SELECT * FROM db.{name} {state}")) == wanted
    spark.run(*(f"ALTER TABLE db.{name} DROP TAG {tag}" for tag in history.tags))
    spark.run(f"CALL system.expire_snapshots('db.{name}', TIMESTAMP '2100-01-01')")
    assert rows(spark.query(f"SELECT * FROM db.{name}")) == expected[None]
    assert rows(spark.catalog.load_table("db", name)) == expected[None]
