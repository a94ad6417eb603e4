"""Time-series queries on files that Spark wrote, and Spark on a table with a sequence column."""

import random

import pytest
from layouts import draw, least_memory, unruly_rows
from series import create_series
from series_judges import CHECKS

pytestmark = pytest.mark.spark

COLUMNS = "device string, ts timestamp, id bigint, x double, n bigint, odd double, s string"


def insert(spark, name, data):
    spark.view("arriving", data)
    # One file, so that the order of rows with one key is known.
    spark.run(f"INSERT INTO db.{name} SELECT /*+ COALESCE(1) */ * FROM arriving")


def check_all(layout, choose):
    for check in CHECKS:
        check(layout, choose)
    with least_memory():
        for check in CHECKS:
            check(layout, choose)


@pytest.mark.parametrize("partitions", ["", "PARTITIONED BY (days(ts))"], ids=["whole", "by_day"])
def test_the_judges_agree_on_sparks_files_and_deletes(spark, name, format_version, partitions):
    choose = random.Random(name)
    layout = draw(choose)
    choose.shuffle(layout.arrived)
    spark.run(
        f"""CREATE TABLE db.{name} ({COLUMNS}) USING iceberg {partitions} TBLPROPERTIES
            ('format-version' = '{format_version}', 'write.delete.mode' = 'merge-on-read')"""
    )
    insert(spark, name, layout.arrow(layout.arrived[:800]))
    insert(spark, name, layout.arrow(layout.arrived[800:]))
    layout.table = spark.catalog.load_table("db", name)
    layout.table.upgrade(index_column="ts", entity_columns=["device"], compact=False)
    if not partitions:
        insert(spark, name, layout.arrow(unruly := unruly_rows(choose, layout, 10_000)))
        layout.arrived += unruly
    spark.run(f"DELETE FROM db.{name} WHERE id % 7 = 0")
    layout.arrived = [row for row in layout.arrived if row["id"] % 7]
    layout.table.refresh()
    check_all(layout, choose)
    layout.table.optimize()
    check_all(layout, choose)


def test_spark_adds_to_a_table_with_a_sequence_column(spark, name):
    choose = random.Random(name)
    layout = draw(choose, has_sequence=True)
    choose.shuffle(layout.arrived)
    layout.table = create_series(
        spark.catalog.table_location("db", name),
        index_granularity=None,
        sequence_column="seq",
        schema=layout.schema,
    )
    layout.table.append(layout.arrow(layout.arrived[:800]))
    insert(spark, name, layout.arrow(layout.arrived[800:]))
    layout.table.refresh()
    check_all(layout, choose)
    spark.agrees(name, layout.arrow(layout.arrived))
