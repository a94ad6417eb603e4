"""Each way out that a refusal of a call names is followed, and the call then does its job."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from checks import advises, column, rows
from documents import commit_by_hand
from series import (
    READINGS,
    create_numbered,
    create_series,
    hour,
    keyed,
    numbered,
    patch,
    readings,
    update,
)

import intarsia

NEW = pa.schema({"x": pa.int64()})


@pytest.fixture
def plain(table_of):
    """It has no key."""
    return table_of(numbered(v=[0, 1]))


@pytest.mark.parametrize(
    ("option", "bad", "advice", "good"),
    [
        ("index_granularity", "hourly", "such as 100ms, 30s, 15m, 1h, 2d, 1w or 1mo", "100ms"),
        ("retention", "long", "a duration, such as 90d", "9999d"),
        ("retention", "999m", "Write 999min or 999mo", "999mo"),
        ("timezone", "Paris", "such as Europe/Paris", "Europe/Paris"),
        ("partition_by", ["week(ts)"], "day(c)", ["day(ts)"]),
        ("partition_by", ["day(ts)", "day(ts)"], "Keep one of them", ["day(ts)"]),
        ("format_version", 1, "2", 2),
    ],
)
def test_a_setting_of_a_new_table(root, option, bad, advice, good):
    with advises(advice):
        create_series(root, schema=READINGS, **{option: bad})
    assert (
        create_series(root, schema=READINGS, **{option: good}).append(readings([0])).row_count == 2
    )


def test_a_cutoff_of_months_is_given_in_days(series):
    with advises("Give it in days, such as 30d"):
        series.vacuum("1mo")
    assert not series.vacuum("30d").files


def test_a_size(small_memory):
    with advises("Write it as 512MiB, 2GB or in bytes"):
        intarsia.configure(memory_limit="lots")
    for size in ("512MiB", "2GB", 10**9):
        intarsia.configure(memory_limit=size)


def test_a_compression(series):
    with advises("Use zstd, snappy, gzip, lz4, brotli or uncompressed"):
        series.append(readings([4]), compression="zip")
    for at, name in enumerate(["zstd", "snappy", "gzip", "lz4", "brotli", "uncompressed"]):
        series.append(readings([4 + at]), compression=name)
    assert rows(series) == rows(readings(range(10)))


def test_what_is_no_table(series, catalog, tmp_path):
    with advises("Give a table's folder, or its metadata file"):
        intarsia.Table.open(series.scan().files()[0]["path"])
    with advises("Use Table.open(location)"):
        intarsia.Table(series.root())
    with advises("Open it, or choose another place"):
        create_series(series.root())
    assert create_series(tmp_path / "another").version() == 1
    for location in (series.root(), series.metadata_location()):
        assert rows(intarsia.Table.open(location)) == rows(series)
    with advises("create the table"):
        catalog.load_table("db", "t")
    catalog.create_table("db", "t", NEW)
    assert catalog.load_table("db", "t").schema() == NEW


def test_a_link_out_of_the_warehouse(series, tmp_path):
    (tmp_path / "lake/db").mkdir(parents=True)
    (tmp_path / "lake/db/t").symlink_to(series.root())
    with advises("Open the table by its location"):
        intarsia.FilesystemCatalog(tmp_path / "lake").load_table("db", "t")
    assert rows(intarsia.Table.open(series.root())) == rows(series)


def test_a_plain_table_becomes_a_time_series(plain):
    with advises("Read it with Table.open(); upgrade(index_column=...)"):
        intarsia.TimeSeriesTable.open(plain.root())
    intarsia.Table.open(plain.root()).upgrade(index_column="id")
    assert intarsia.TimeSeriesTable.open(plain.root()).latest()["id"].to_pylist() == [1]


def test_what_is_no_source(plain, tmp_path):
    (path := tmp_path / "in.csv").write_text("id,v\n2,2\n")
    with advises("use intarsia.read_file(path)"):
        plain.append(path)
    plain.append(intarsia.read_file(path))
    with advises("use pyarrow.table(columns)"):
        plain.append({"id": [3], "v": [3]})
    plain.append(pa.table({"id": [3], "v": [3]}))
    assert column(plain, "v") == [0, 1, 2, 3]


def test_a_stale_handle_is_refreshed(series):
    intarsia.Table.open(series.root()).append(readings([4]))
    for call in (lambda: series.add_columns(NEW), lambda: series.scan(version=3)):
        with advises("refresh()"):
            call()
    series.refresh()
    assert series.scan(version=3).count() == 10
    assert series.add_columns(NEW) == 4


def test_a_handle_whose_snapshot_expired_is_refreshed(series):
    rival = intarsia.Table.open(series.root())
    rival.overwrite(readings([9]))
    rival.expire_snapshots(keep_last=1)
    with advises("start again from refresh()"):
        series.scan().to_arrow()
    series.refresh()
    assert rows(series) == rows(readings([9]))


def test_a_table_that_was_replaced_is_opened_again(plain, catalog):
    catalog.drop_table("db", "t")
    catalog.create_table("db", "t", plain.schema())
    with advises("Open it again"):
        plain.append(numbered(v=[5]))
    assert intarsia.Table.open(plain.root()).append(numbered(v=[5])).row_count == 1


def test_metadata_is_taken_anew(series):
    old = series.metadata()
    series.append(readings([4]))
    with advises("Start again from metadata()"):
        series.commit_metadata(old)
    edited = series.metadata()
    edited["schemas"][-1]["fields"][-1]["name"] = "remark"
    with advises("add a new one instead"):
        series.commit_metadata(edited)
    fresh = series.metadata()
    fresh["schemas"].append(edited["schemas"][-1] | {"schema-id": 9})
    series.commit_metadata(fresh | {"current-schema-id": 9})
    assert series.schema().names[-1] == "remark"


def test_history_lists_what_can_be_read(series):
    series.tag("kept")
    for at in (4, 5):
        series.append(readings([at]))
    patch(series, keyed([("a", 0)], temp=[9.0]))
    series.expire_snapshots(keep_last=1)
    patches = series.metadata()["refs"]["intarsia-patches"]["snapshot-id"]
    for call in (
        lambda: series.scan(version=4),
        lambda: series.scan(snapshot_id=1),
        lambda: series.scan(snapshot_id=patches),
        lambda: series.scan(tag="other"),
        lambda: series.scan(as_of="1d"),
        lambda: series.drop_tag("other"),
        series.rollback,
    ):
        with advises("history() lists"):
            call()
    with advises("Give only one"):
        series.scan(version=2, tag="kept")
    first, last = series.history()
    assert series.scan(tag=first.refs[0]).count() == series.scan(version=first.version).count() == 8
    assert series.scan(snapshot_id=last.snapshot_id).count() == 12
    series.rollback(first.snapshot_id)
    assert rows(series) == rows(readings(range(4)))


def test_a_tags_name_is_freed(series):
    series.tag("t")
    series.append(readings([4]))
    with advises("Drop it first"):
        series.tag("t")
    series.drop_tag("t")
    series.tag("t")
    assert series.scan(tag="t").count() == 10


def test_a_rollback_needs_a_later_column_to_be_optional(plain):
    plain.overwrite(numbered(v=[5]))
    plain.add_columns(NEW)
    plain.update_where("TRUE", {"x": 1})
    metadata = plain.metadata()
    schema = metadata["schemas"][-1]
    fields = [field | {"required": field["name"] == "x"} for field in schema["fields"]]
    metadata["schemas"].append(schema | {"schema-id": 9, "fields": fields})
    commit_by_hand(plain, lambda stored: stored.update(metadata | {"current-schema-id": 9}))
    with advises("Make it optional first"):
        plain.rollback(version=2)
    plain.update_schema().make_optional("x").commit()
    plain.rollback(version=2)
    assert rows(plain) == rows(numbered(v=[0, 1], x=[None, None]))


def test_new_columns(series):
    for name, advice in [
        (" ", "Give it one"),
        ("temp", "Choose another"),
        ("TEMP", "Choose another"),
    ]:
        with advises(advice):
            series.add_columns(pa.schema({name: pa.int64()}))
    for columns, advice in [
        (pa.schema([]), "Give at least one"),
        (pa.schema({"x": pa.binary(2**28)}), "Use the type binary"),
        (pa.schema({"x": pa.sparse_union([pa.field("a", pa.int8())])}), "Cast it to another type"),
        (pa.schema({f"c{i}": pa.int8() for i in range(50_000)}), "keep features in a list column"),
    ]:
        with advises(advice):
            series.add_columns(columns)
    series.add_columns(pa.schema({"bytes": pa.binary(), "features": pa.list_(pa.int8(), 50_000)}))
    with advises("schema.remove_metadata()"):
        series.add_columns(noted := NEW.with_metadata({"a": "b"}))
    series.add_columns(noted.remove_metadata())
    with advises("field.remove_metadata()"):
        series.add_columns(pa.schema([field := pa.field("y", pa.int8(), metadata={"a": "b"})]))
    series.add_columns(pa.schema([field.remove_metadata()]))
    assert series.schema().names[4:] == ["bytes", "features", "x", "y"]


def test_a_table_gets_its_schema_from_its_first_rows(root, tmp_path):
    table = create_numbered(root)
    pq.write_table(numbered(1, v=[1]), path := tmp_path / "more.parquet")
    session = intarsia.Session()
    with advises("Append rows first"):
        table.update_schema().add_column("x", pa.int64()).commit()
    with advises("Append a source before adding files"):
        table.new_append().add_data_file(path)
    with advises("Append to it first. A Session must then register it again"):
        session.register_tstable("t", table)
        session.sql("FROM t")
    table.append(numbered(v=[0]))
    table.new_append().add_data_file(path).commit()
    table.update_schema().add_column("x", pa.int64()).commit()
    session.register_tstable("t", table)
    assert rows(session.sql("FROM t")) == rows(numbered(v=[0, 1], x=[None, None]))


def test_changes_of_schema(table_of):
    table = table_of(readings([0]).append_column("n", pa.array([1, 2])), partition_by=["day(ts)"])
    with advises("Choose another"):
        table.update_schema().rename_column("note", "ts_day").commit()
    with advises("Give exactly one of first=True"):
        table.update_schema().move_column("note")
    table.update_schema().rename_column("note", "day").move_column("day", first=True).commit()
    with advises("retype_column() does other conversions"):
        table.update_schema().widen_column("n", pa.float64()).commit()
    table.retype_column("n", pa.float64())
    assert table.schema().names[0] == "day"
    assert table.schema().field("n").type == pa.float64()


def test_an_unknown_column_is_added_first(series):
    more = readings([4]).append_column("x", pa.array([1, 2]))
    with advises("add_columns() adds others"):
        series.append(more)
    series.add_columns(NEW)
    assert series.append(more).row_count == 2


def test_times_are_made_to_fit(table_of, tmp_path):
    naive = pa.array([datetime(2024, 1, 1)], pa.timestamp("us"))
    zoned = pc.assume_timezone(naive, "UTC")
    table = table_of(pa.table({"naive": naive, "zoned": zoned}))
    with advises("as pyarrow.compute.assume_timezone does"):
        table.append(pa.table({"naive": naive, "zoned": naive}))
    with advises("Remove the zone first"):
        table.append(pa.table({"naive": zoned, "zoned": zoned}))
    table.append(pa.table({"naive": pc.local_timestamp(zoned), "zoned": zoned}))
    assert column(table, "zoned") == [hour(0)] * 2

    fine = pa.table({"device": ["a"], "ts": pa.array([1], pa.timestamp("ns", "UTC"))})
    with advises("Round it, or load a new table of format_version=3"):
        (second := create_series(tmp_path / "v2")).append(fine)
    second.append(fine.set_column(1, "ts", pc.round_temporal(fine["ts"], unit="microsecond")))
    (third := create_series(tmp_path / "v3", format_version=3)).append(fine)
    assert third.scan().to_arrow()["ts"] == fine["ts"]

    local = create_series(tmp_path / "local", timezone="Asia/Tokyo")
    with advises("Say which zone the times are in"):
        local.append(pa.table({"device": ["a"], "ts": naive}))
    local.append(pa.table({"device": ["a"], "ts": pc.assume_timezone(naive, "Asia/Tokyo")}))
    assert column(local, "ts") == [hour(-9)]


def test_taken_buckets(series, tmp_path):
    with advises("or upsert them instead"):
        series.append(again := readings([3, 4]))
    assert series.upsert(again).rows_inserted == 2
    with advises('upsert them with duplicates="last"'):
        series.append(twice := readings([5, 5]))
    with advises('Keep one row for each key, or pass duplicates="last"'):
        series.upsert(twice)
    assert series.upsert(twice, duplicates="last").rows_inserted == 2
    with advises("drop the repeated rows", "create the table with a finer granularity"):
        series.append(close := readings([6, 6.5]))
    assert series.append(close[:2]).row_count == 2
    assert create_series(tmp_path / "finer", index_granularity="30m").append(close).row_count == 4


def test_a_key_that_the_rows_break(table_of):
    table = table_of(readings([0, 0.5]))
    index = {"index_column": "ts", "index_granularity": "1h"}
    with advises("name more entity columns or a finer granularity"):
        table.upgrade(**index)
    patch(table, keyed([("b", 0)], note=["x"]), on=["device", "ts"])
    with advises("only once they are folded"):
        table.upgrade(**index, entity_columns=["note"])
    table.fold()
    table.upgrade(**index, entity_columns=["note"])
    assert len(table.latest()) == 4


def test_sources_of_updates(series):
    good = [("a", 0)]
    with advises("Remove such rows from the source"):
        update(series, keyed([*good, (None, 1)], temp=[8.0, 9.0]))
    with advises("Keep one row for each key"):
        update(series, keyed(good * 2, temp=[8.0, 9.0]))
    source = keyed(good, temp=[8.0])
    for columns, advice in [([], "at least one"), (["temp", "temp"], "Name it once")]:
        with advises(advice):
            series.update_rows(source, columns=columns, expected_version=2)
    update(series, source)
    with advises("upsert() adds the rows that are missing"):
        update(series, missing := readings([4]))
    series.upsert(missing)
    assert column(series, "temp", "device = 'a'") == [1, 2, 3, 4, 8]


def test_an_upsert_changes_a_key_only_after_a_delete(series):
    moved = keyed([("a", 9)], temp=[0.0], note=["a0"])
    with advises("To change a key, delete the row first"):
        series.upsert(moved, on=["note"])
    series.delete_where("note = 'a0'")
    series.upsert(moved, on=["note"])
    assert column(series, "ts", "note = 'a0'") == [hour(9)]


def test_rows_are_named_by_columns(table_of):
    table = table_of(pa.table({"id": [0, 0], "part": [0, 1], "tags": [[0], [1]], "v": [0, 0]}))
    source = pa.table({"id": [0], "part": [1], "tags": [[1]], "v": [7]})
    with advises("Name the columns to match on with on=[...]"):
        update(table, source.select(["id", "v"]))
    with advises("Name primitive columns with on=[...]"):
        update(table, source.select(["tags", "v"]), on=["tags"])
    with advises("Match on more columns with on=[...]"):
        update(table, source.select(["id", "v"]), on=["id"])
    update(table, source.drop_columns("tags"), on=["id", "part"])
    with advises("Use delete_where()"):
        table.delete_by_equality(source.select(["tags"]), ["tags"])
    assert table.delete_where("part = 0") == 1
    with advises("Name one with on=[...]"):
        table.changes(2).read_all()
    changes = table.changes(2, on=["part"]).read_all()
    assert sorted(changes["change"].to_pylist()) == ["delete", "update"]


def test_what_a_patch_cannot_do_a_rewrite_can(catalog):
    twice = pa.table({"id": [0, 0], "site": ["a", "a"], "v": [0, 1]})
    keyless = catalog.create_table("db", "keyless", twice.schema)
    keyed_table = catalog.create_table(
        "db", "keyed", twice.schema, keys=["id"], partition_by=["site"]
    )
    for table in (keyless, keyed_table):
        table.append(twice)
    assert "Delete the repeated rows" in keyed_table.verify(deep=True).problems[0].message
    for table, values in [
        (keyless, {"v": 5}),
        (keyed_table, {"v": 5}),
        (keyed_table, {"site": "b"}),
    ]:
        with advises('Use mode="rewrite"'):
            table.update_where("v = 0 OR v = 5", values, mode="patch")
        assert table.update_where("v = 0 OR v = 5", values, mode="rewrite").rows_updated == 1
    keyed_table.delete_where("v = 1")
    assert keyed_table.verify(deep=True).ok
    assert keyed_table.update_where("TRUE", {"v": 6}, mode="patch").rows_updated == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda table: table.update_where("id = 0", {"id": 7}),
        lambda table: patch(table, pa.table({"v": [5], "w": [1]}), on=["v"]),
        lambda table: table.update_schema().drop_column("id").commit(),
    ],
)
def test_what_a_pending_patch_forbids_works_after_a_fold(table_of, call):
    table = table_of(numbered(v=[0, 1], w=[0, 0]))
    patch(table, numbered(v=[5]), on=["id"])
    with advises("fold()"):
        call(table)
    folded = table.fold().committed_version
    call(table)
    assert table.version() == folded + 1


def test_a_backfill_keeps_a_columns_type_by_its_name(series):
    def ones(batch):
        return pa.repeat(1, len(batch))

    with advises("Give its name alone"):
        series.backfill(ones, reads=["ts"], columns=pa.schema({"temp": pa.int64()}))
    series.backfill(ones, reads=["ts"], columns=["temp"])
    assert column(series, "temp") == [1] * 8


def test_a_backfill_whose_records_were_removed_runs_again(series):
    series.append(readings([4]))

    def compute(batch):
        if sabotage:
            for record in Path(series.root()).glob("_intarsia/resume/job/*"):
                record.unlink()
        return pa.repeat(1, len(batch))

    sabotage = True
    with advises("Run the backfill again"):
        series.backfill(compute, reads=["ts"], columns=NEW, resume="job")
    sabotage = False
    assert series.backfill(compute, reads=["ts"], columns=NEW, resume="job").rows_updated == 10


def test_everything_is_replaced_by_overwrite(plain):
    with advises("call overwrite()"):
        plain.dynamic_partition_overwrite(numbered(v=[5]))
    plain.overwrite(numbered(v=[5]))
    assert column(plain, "v") == [5]


def test_appends_of_files(plain, tmp_path):
    pq.write_table(numbered(2, v=[2]), path := tmp_path / "more.parquet")
    append = plain.new_append().add_data_file(path)
    plain.add_columns(NEW)
    plain.update_schema().rename_column("x", "y").commit()
    with advises("Add the file again"):
        append.commit()
    (append := plain.new_append()).add_data_file(path).commit()
    with advises("Start another with new_append()"):
        append.commit()
    plain.new_append().add(numbered(3, v=[3])).commit()
    assert column(plain, "v") == [0, 1, 2, 3]


def test_a_list_of_values_takes_the_place_of_a_deep_filter(plain):
    deep = pc.field("id") == 1
    for number in range(2, 3000):
        deep |= pc.field("id") == number
    with advises("Use isin() for a list of values, or give the filter as text"):
        plain.scan(filter=deep)
    assert plain.scan(filter=pc.field("id").isin(range(1, 3000))).count() == 1
    assert plain.scan(filter=" OR ".join(f"id = {n}" for n in range(1, 3000))).count() == 1


def test_coverage_is_given_its_range_and_its_step(root, tmp_path):
    table = create_numbered(root)
    table.append(pa.table({"id": [-(2**63), 5, 2**63 - 1]}))
    with advises("Give a start and an end that are closer together"):
        table.coverage()
    assert table.coverage(0, 10)["filled"].to_pylist() == [1]
    with advises("Give an end"):
        table.last_full_window(1)
    assert table.last_full_window(1, end=10)["start"].to_pylist() == [5]
    free = create_series(tmp_path / "free", index_granularity=None)
    free.append(readings([0, 2], "a"))
    with advises('every="1h"'):
        free.gaps()
    assert free.gaps(every="1h")["start"].to_pylist() == [hour(1)]


def test_a_shared_table_is_cleaned_up_without_the_property(plain, catalog):
    plain.overwrite(numbered(v=[5]))
    plain.set_properties({"gc.enabled": False})
    calls = (lambda: plain.expire_snapshots(keep_last=1), lambda: catalog.drop_table("db", "t"))
    for call in calls:
        with advises("remove that property"):
            call()
    plain.set_properties({"gc.enabled": None})
    for call in calls:
        call()
    assert not catalog.table_exists("db", "t")


@pytest.mark.disk
def test_a_table_inside_another_is_moved_out(plain, catalog, tmp_path):
    inner = create_series(Path(plain.root(), "data/inner"))
    calls = (lambda: plain.vacuum("0s", apply=True), lambda: catalog.drop_table("db", "t"))
    for call in calls:
        with advises("Another table lies inside", "Move"):
            call()
    shutil.move(inner.root(), tmp_path / "out")
    for call in calls:
        call()
    assert not catalog.table_exists("db", "t")


@pytest.mark.disk
def test_a_copy_is_relocated(series, tmp_path):
    copy = intarsia.Table.open(shutil.copytree(series.root(), tmp_path / "copy"))
    calls = (lambda: copy.append(readings([4])), lambda: copy.vacuum("0s", apply=True))
    for call in calls:
        with advises("un relocate()"):
            call()
    copy.relocate()
    for call in calls:
        call()
    assert rows(copy) == rows(readings(range(5)))


def test_sql(series):
    session = intarsia.Session()
    session.register_tstable("t", series)
    with advises("Give one SQL statement at a time"):
        session.sql("FROM t; FROM t")
    with advises("Change a table with backfill(), upsert() or delete_where()"):
        session.sql("DELETE FROM t WHERE temp > 0")
    series.delete_where("temp > 0")
    series.add_columns(NEW)
    with advises("Register it again"):
        session.sql("FROM t")
    session.register_tstable("t", series)
    assert session.sql("FROM t").shape == (2, 5)


def test_retention_is_applied_by_maintain(root):
    table = create_series(root, retention=timedelta(1))
    with pytest.warns(intarsia.IntarsiaWarning, match=r"maintain\(\) will delete them"):
        table.append(readings([0]))
    table.maintain()
    assert table.scan().count() == 0


def test_a_row_of_pandas_is_written_as_a_frame_or_a_dict(series):
    frame = readings([8, 9], "c").to_pandas()
    with series.writer() as writer:
        with advises("frame.iloc[[0]]", "series.to_dict()"):
            writer.write(frame.iloc[0])
        writer.write(frame.iloc[[0]])
        writer.write(frame.iloc[1].to_dict())
    assert column(series, "ts", "device = 'c'") == [hour(8), hour(9)]
