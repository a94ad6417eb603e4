"""Seeded histories of definitions, calls and rivals, in which DuckDB computes each cell anew.

INTARSIA_DERIVED_SEEDS=100 runs that many seeds of each, and 100:200 runs those between.
"""

import itertools
import os
import random

import pyarrow as pa
import pytest
from checks import rows
from derived_model import DerivedHistory, create_table
from judges import read_with_pyiceberg
from other_engines import expire_all

pytestmark = pytest.mark.filterwarnings("ignore::intarsia.IntarsiaWarning")

LAYOUTS = list(itertools.product([[], ["day(ts)"], ["device"]], [False, True]))


def seeds(usual):
    return range(*map(int, os.environ.get("INTARSIA_DERIVED_SEEDS", str(usual)).split(":")))


def history_of(root, seed, format_version, other_engine=None, **properties):
    partition_by, has_sequence = LAYOUTS[seed % len(LAYOUTS)]
    if (seed // 2 + format_version) % 2:
        properties["intarsia.repair-mode"] = "patch"
    options = {"partition_by": partition_by, "format_version": format_version}
    table = create_table(root, has_sequence, properties=properties, **options)
    return DerivedHistory(table, f"{seed} {format_version}", has_sequence, other_engine)


@pytest.mark.parametrize("seed", seeds(6))
def test_no_commit_of_ours_leaves_a_wrong_cell(root, judges, format_version, seed):
    history = history_of(root, seed, format_version)
    history.run(steps=25)
    assert rows(judges.duckdb.read(history.table)) == rows(history.table)


class PyIceberg:
    reads_equality_deletes = False

    def __init__(self, change):
        self.change = change

    def append(self, table, data):
        def change(theirs):
            theirs.append(pa.Table.from_pylist(data.to_pylist(), theirs.schema().as_arrow()))

        self.change(table, change)

    def delete(self, table, filter):
        self.change(table, lambda theirs: theirs.delete(filter))

    def update(self, table, filter, column, value):
        def change(theirs):
            changed = [row | {column: value} for row in theirs.scan(filter).to_arrow().to_pylist()]
            theirs.overwrite(pa.Table.from_pylist(changed, theirs.schema().as_arrow()), filter)

        self.change(table, change)

    def tidy(self, table):
        """Writes all rows again, and forgets the history, which patches would not survive."""

        def change(theirs):
            same = theirs.scan().to_arrow().to_pylist()
            theirs.overwrite(pa.Table.from_pylist(same, theirs.schema().as_arrow()))
            expire_all(theirs)

        table.fold()
        self.change(table, change)


@pytest.mark.disk
@pytest.mark.parametrize("seed", seeds(4))
def test_what_pyiceberg_makes_stale_is_counted_and_repaired(root, by_pyiceberg, seed):
    history = history_of(root, seed, 2, PyIceberg(by_pyiceberg))
    history.run(steps=20)
    assert rows(read_with_pyiceberg(history.table)) == rows(history.table)


class Spark:
    reads_equality_deletes = True

    def __init__(self, spark, name):
        self.spark, self.name, self.random = spark, f"db.{name}", random.Random(name)

    def run(self, table, statement):
        self.spark.run(f"REFRESH TABLE {self.name}", statement)
        table.refresh()

    def append(self, table, data):
        self.spark.view("arriving", data)
        absent = [name for name in table.schema().names if name not in data.column_names]
        values = [
            "CAST(NULL AS DOUBLE)" if name in absent else f"u.{name}"
            for name in table.schema().names
        ]
        self.run(
            table,
            f"""MERGE INTO {self.name} t USING arriving u
                ON t.device = u.device AND t.slot = u.slot AND t.seq = u.seq
                WHEN NOT MATCHED THEN INSERT ({", ".join(table.schema().names)})
                VALUES ({", ".join(values)})""",
        )

    def delete(self, table, filter):
        self.run(table, f"DELETE FROM {self.name} WHERE {filter}")

    def update(self, table, filter, column, value):
        update = f"UPDATE {self.name} SET {column} = {value}D WHERE {filter}"
        merge = f"""MERGE INTO {self.name} t
                    USING (SELECT device, slot, seq FROM {self.name} WHERE {filter}) u
                    ON t.device = u.device AND t.slot = u.slot AND t.seq = u.seq
                    WHEN MATCHED THEN UPDATE SET t.{column} = {value}D"""
        self.run(table, self.random.choice([update, merge]))

    def tidy(self, table):
        options = "options => map('rewrite-all', 'true')"
        self.run(table, f"CALL system.rewrite_data_files(table => '{self.name}', {options})")


@pytest.mark.spark
@pytest.mark.parametrize("seed", seeds(2))
def test_what_spark_makes_stale_is_counted_and_repaired(
    spark, name, format_version, delete_mode, seed
):
    modes = {f"write.{verb}.mode": delete_mode for verb in ("delete", "update", "merge")}
    root = spark.catalog.table_location("db", name)
    seed = 3 * seed + (delete_mode == "merge-on-read")
    history = history_of(root, seed, format_version, Spark(spark, name), **modes)
    history.run(steps=25)
    history.step(history.they_tidy)
    history.step(history.derive)
    history.step(history.fold)
    spark.run(f"REFRESH TABLE db.{name}")
    spark.agrees(name)
