"""Spark and we take turns on the same tables, in formats 2 and 3."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import column, refused, rows
from manifests import POSITION_DELETES, live_files
from sample_types import EVERY_TYPE
from series import create_series, keyed, numbered, readings, update, updated

import intarsia

pytestmark = pytest.mark.spark

LINEAGE = ["id", "_row_id", "_last_updated_sequence_number"]


def create_in_spark(spark, name, columns, format_version, partition_by="", **properties):
    properties["format-version"] = format_version
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    layout = partition_by and f"PARTITIONED BY ({partition_by})"
    spark.run(f"CREATE TABLE db.{name} ({columns}) USING iceberg {layout} TBLPROPERTIES ({listed})")


def lineage_in_spark(spark, name):
    return spark.query(f"SELECT {', '.join(LINEAGE)} FROM db.{name} ORDER BY id")


def test_we_read_and_update_what_spark_wrote_deleted_merged_and_evolved(
    spark, name, format_version, delete_mode
):
    modes = {f"write.{verb}.mode": delete_mode for verb in ("delete", "update", "merge")}
    columns = "id bigint, n int, s struct<a: int, c: string>, ts timestamp"
    create_in_spark(spark, name, columns, format_version, "bucket(2, id)", **modes)
    spark.run(
        f"""INSERT INTO db.{name} SELECT id, id - 10, named_struct('a', id, 'c', string(id)),
            timestamp_seconds(id * 40000 - 100000) FROM range(20)""",
        f"DELETE FROM db.{name} WHERE id IN (3, 4)",
        f"""MERGE INTO db.{name} t USING (SELECT id FROM range(18, 22)) u ON t.id = u.id
            WHEN MATCHED THEN UPDATE SET n = 0
            WHEN NOT MATCHED THEN INSERT (id, n, s, ts) VALUES (u.id, 1, NULL, NULL)""",
    )
    spark.agrees(name)
    spark.run(
        f"ALTER TABLE db.{name} ALTER COLUMN n TYPE bigint",
        f"ALTER TABLE db.{name} ADD COLUMN s.b double AFTER a",
        f"ALTER TABLE db.{name} RENAME COLUMN s TO t",
        f"ALTER TABLE db.{name} ADD PARTITION FIELD days(ts)",
        f"ALTER TABLE db.{name} DROP PARTITION FIELD bucket(2, id)",
        f"INSERT INTO db.{name} VALUES (22, 5000000000, NULL, timestamp'1969-12-31 23:59:59')",
    )
    spark.agrees(name)

    table = spark.catalog.load_table("db", name)
    assert column(table, "id", "n < -5 OR ts < '1970-01-01'") == [0, 1, 2, 22]
    source = pa.table({"id": [22, 5, 19, 0], "n": [1, 2**40, None, 4]})
    expected = updated(table.scan().to_arrow(), source, ["id"])
    assert update(table, source, on=["id"]).bytes_copied > 0
    spark.agrees(name, expected)
    spark.run(f"DELETE FROM db.{name} WHERE n > 1000000")
    spark.agrees(name, [row for row in expected if row["id"] != 5])


def test_spark_reads_each_of_our_operations_and_writes_on_top(spark, name, format_version):
    location = spark.catalog.table_location("db", name)
    table = create_series(location, partition_by=["day(ts)"], format_version=format_version)
    spark.agrees(name, [])
    table.append(readings([0, 1, 2, 3, 24, 25, 26, 48]), max_rows_per_row_group=3)
    spark.agrees(name, readings([0, 1, 2, 3, 24, 25, 26, 48]))
    steps = [
        lambda: table.add_columns(pa.schema([("extra", pa.int64())])),
        lambda: update(table, keyed([("a", 1), ("b", 25)], extra=[1, 2], temp=[None, 0.5])),
        lambda: table.delete_where("temp = 0", "merge-on-read"),
        lambda: table.delete_where("temp = 2", "merge-on-read"),
        lambda: table.delete_where("temp = 24", "copy-on-write"),
        lambda: table.delete_by_equality(pa.table({"note": ["a3", "b26"]}), ["note"]),
        lambda: table.overwrite(readings([27]), "temp = 26"),
        lambda: table.dynamic_partition_overwrite(readings([49, 50])),
        lambda: table.retype_column("extra", pa.float64()),
        lambda: table.update_schema().rename_column("note", "remark").commit(),
        lambda: table.expire_snapshots(keep_last=1),
    ]
    for step in steps:
        step()
        spark.agrees(name)
    kept = ["a1", "a25", "a27", "a49", "a50", "b1", "b25", "b27", "b3", "b49", "b50"]
    assert column(table, "remark") == kept

    spark.run(
        f"INSERT INTO db.{name} VALUES ('c', timestamp'2024-01-01 00:30:00', 1, 'c0', NULL)",
        f"UPDATE db.{name} SET extra = 9 WHERE remark = 'b3'",
        f"CALL system.rewrite_data_files('db.{name}', options => map('rewrite-all', 'true'))",
        f"CALL system.rewrite_manifests('db.{name}')",
    )
    table.refresh()
    with refused(table, intarsia.DuplicateKeyError):
        table.append(keyed([("c", 0)], temp=[0.0]))
    update(table, keyed([("c", 0.5)], extra=[8]))
    assert column(table, "extra", "extra IS NOT NULL") == [1, 2, 8, 9]
    spark.agrees(name)


def test_spark_reads_and_rewrites_every_type(spark, name, format_version):
    # Spark has no type for a time of day.
    data = numbered(x=[1, 2, 3], **EVERY_TYPE).drop_columns("time")
    table = spark.catalog.create_table("db", name, data.schema, format_version=format_version)
    table.append(data)
    spark.agrees(name, data)
    spark.run(f"UPDATE db.{name} SET x = 7 WHERE id = 0")
    table.refresh()
    assert update(table, numbered(1, x=[8]), on=["id"]).bytes_copied > 0
    spark.agrees(name, updated(data, numbered(x=[7, 8]), ["id"]))


def test_spark_filters_and_splits_a_spliced_file_with_bloom_filters(spark, name):
    properties = {
        "write.parquet.bloom-filter-enabled.column.s": "true",
        "write.parquet.bloom-filter-enabled.column.x": "true",
        "write.parquet.bloom-filter-max-bytes": 1024,
        "write.parquet.row-group-size-bytes": 10_000,
        "write.parquet.page-row-limit": 100,
        "read.split.target-size": 5000,
        "read.split.open-file-cost": 0,
    }
    create_in_spark(spark, name, "id bigint, x bigint, s string", 2, **properties)
    spark.run(f"INSERT INTO db.{name} SELECT id, id, md5(string(id)) FROM range(3000)")
    table = spark.catalog.load_table("db", name)
    assert update(table, numbered(1500, x=[-1]), on=["id"]).bytes_copied > 0
    (file,) = table.scan().files()
    assert pq.read_metadata(file.path).num_row_groups > 2
    spark.agrees(name)
    for filter, found in [("x = -1", 1500), ("s = md5('1500')", 1500), ("x = 2999", 2999)]:
        assert spark.query(f"SELECT id FROM db.{name} WHERE {filter}")["id"].to_pylist() == [found]


def test_null_in_an_equality_delete_matches_only_null(spark, name):
    # Spark is the only judge of this: DuckDB also drops rows that merely hold a null.
    data = numbered(a=[1, 1, None, None], b=["x", None, "x", None])
    table = spark.catalog.create_table("db", name, data.schema)
    table.append(data)
    table.delete_by_equality(pa.table({"a": [1, None], "b": ["x", "x"]}), ["a", "b"])
    spark.agrees(name, data.take([1, 3]))


def test_row_lineage_is_the_same_for_both(spark, name):
    modes = {"write.update.mode": "merge-on-read"}
    create_in_spark(spark, name, "id bigint, x bigint", 3, **modes)
    spark.run(
        f"INSERT INTO db.{name} SELECT id, id FROM range(6)",
        f"UPDATE db.{name} SET x = 10 WHERE id = 1",
    )
    table = spark.catalog.load_table("db", name)
    assert rows(table.scan(LINEAGE)) == rows(lineage_in_spark(spark, name))

    update(table, numbered(2, x=[20]), on=["id"])
    table.delete_where("id = 3", "copy-on-write")
    table.append(numbered(6, x=[6]))
    spark.run(f"UPDATE db.{name} SET x = 40 WHERE id = 4")
    table.refresh()
    theirs = lineage_in_spark(spark, name)
    assert rows(table.scan(LINEAGE)) == rows(theirs)
    *row_ids, newest = theirs["_row_id"].to_pylist()
    assert row_ids == [0, 1, 2, 4, 5] and newest > 5
    assert theirs["_last_updated_sequence_number"].to_pylist() == [1, 2, 3, 6, 1, 5]


def test_position_deletes_of_an_upgraded_table_merge_into_one_vector(spark, name):
    create_in_spark(spark, name, "id bigint", 2, **{"write.delete.mode": "merge-on-read"})
    spark.run(
        f"INSERT INTO db.{name} SELECT id FROM range(5)",
        f"DELETE FROM db.{name} WHERE id = 1",
        f"ALTER TABLE db.{name} SET TBLPROPERTIES ('format-version' = '3')",
    )
    table = spark.catalog.load_table("db", name)
    table.delete_where("id = 2")
    spark.run(f"DELETE FROM db.{name} WHERE id = 3")
    spark.agrees(name, [{"id": 0}, {"id": 4}])
    table.refresh()
    vectors = [f for f in live_files(table, POSITION_DELETES) if f["file_format"] == "PUFFIN"]
    assert [vector["record_count"] for vector in vectors] == [3]


def test_format_1_table_with_gzipped_metadata_and_a_void_transform_is_read(spark, name):
    gzipped = {"write.metadata.compression-codec": "gzip"}
    create_in_spark(spark, name, "id bigint, site string", 1, "site", **gzipped)
    spark.run(
        f"INSERT INTO db.{name} VALUES (0, 'x'), (1, NULL)",
        f"ALTER TABLE db.{name} DROP PARTITION FIELD site",
        f"INSERT INTO db.{name} VALUES (2, 'x')",
    )
    spark.agrees(name, numbered(site=["x", None, "x"]))
    assert column(spark.catalog.load_table("db", name), "id", "site = 'x'") == [0, 2]


def test_spark_reads_odd_partition_names_a_tag_and_a_relocated_copy(spark, name, catalog):
    data = numbered(**{"9 a#b": ["my+str", "a b", "a b", None]})
    original = catalog.create_table("db", "t", data.schema, partition_by=['"9 a#b"'])
    original.append(data)
    original.tag("whole")
    original.delete_where("id = 1", "merge-on-read")
    moved = shutil.move(original.root(), spark.catalog.table_location("db", name))
    intarsia.Table.open(moved).relocate()
    spark.agrees(name, data.take([0, 2, 3]))
    assert rows(spark.query(f"SELECT * FROM db.{name} VERSION AS OF 'whole'")) == rows(data)
