"""Seeded runs of every operation in any order, against a list of rows and the judges."""

import random

import pyarrow as pa
import pytest
from checks import rows
from series import create_numbered, update

import intarsia

SITES = ["north", "south", None]
SCHEMA = pa.schema({"id": pa.int64(), "site": pa.string(), "c0": pa.int32()})


class History:
    """Applies each step both to the table and to `model`, which maps an id to its row."""

    def __init__(self, table, generator):
        self.table, self.random, self.model = table, generator, {}
        self.names_used = 1
        self.has_equality_deletes = False

    def payload(self):
        return self.random.choice([name for name in self.table.schema().names if name[0] == "c"])

    def value_for(self, name):
        return self.random.choice(SITES if name == "site" else [None, *range(-3, 4)])

    def some_ids(self, ids):
        return self.random.sample(sorted(ids), min(len(ids), self.random.randint(1, 25)))

    def new_rows(self):
        schema = self.table.schema()
        ids = self.some_ids(set(range(200)) - self.model.keys())
        added = {n: {name: self.value_for(name) for name in schema.names} | {"id": n} for n in ids}
        self.model |= added
        return pa.Table.from_pylist(list(added.values()), schema)

    def forget(self, name, value):
        self.model = {n: row for n, row in self.model.items() if row[name] != value}

    def new_name(self):
        self.names_used += 1
        return f"c{self.names_used}"

    def append(self):
        self.table.append(self.new_rows(), max_rows_per_row_group=self.random.randint(2, 9))

    def assign(self):
        name, ids = self.random.choice(["site", self.payload()]), self.some_ids(self.model)
        for n in ids:
            self.model[n] = self.model[n] | {name: self.value_for(name)}
        source = pa.Table.from_pylist([self.model[n] for n in ids], self.table.schema())
        update(self.table, source.select(["id", name]))

    def delete(self):
        name, value = self.payload(), self.random.randint(-3, 3)
        self.forget(name, value)
        mode = self.random.choice(["copy-on-write", "merge-on-read"])
        self.table.delete_where(f"{name} = {value}", mode)

    def delete_by_equality(self):
        ids = self.some_ids(range(200))
        self.model = {n: row for n, row in self.model.items() if n not in ids}
        self.table.delete_by_equality(pa.table({"id": ids}), ["id"])
        self.has_equality_deletes = True

    def overwrite(self):
        self.forget("site", "north")
        self.table.overwrite(self.new_rows(), "site = 'north'")

    def add_column(self):
        name = self.new_name()
        self.model = {n: row | {name: None} for n, row in self.model.items()}
        self.table.update_schema().add_column(name, pa.int32()).move_column(
            name, first=True
        ).commit()

    def replace_column(self):
        """Renames a column, or drops it for a new one."""
        old, new, keep = self.payload(), self.new_name(), self.random.random() < 0.5
        self.model = {
            n: {k: v for k, v in row.items() if k != old} | {new: row[old] if keep else None}
            for n, row in self.model.items()
        }
        changes = self.table.update_schema()
        changes.rename_column(old, new) if keep else changes.drop_column(old).add_column(
            new, pa.int32()
        )
        changes.commit()

    def change_type(self):
        name = self.payload()
        if self.table.schema().field(name).type == pa.int32():
            self.table.update_schema().widen_column(name, pa.int64()).commit()
        else:
            self.table.retype_column(name, pa.int32())

    def expire(self):
        self.table.expire_snapshots(keep_last=2)

    def step(self):
        common = [self.append, self.assign, self.delete] * 4
        rare = [self.delete_by_equality, self.overwrite, self.expire]
        self.random.choice(
            [*common, *rare, self.add_column, self.replace_column, self.change_type]
        )()


@pytest.mark.parametrize("partition_by", [[], ["site"], ["bucket(2, id)"]], ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_table_follows_the_model(root, judges, format_version, partition_by, seed):
    table = create_numbered(
        root,
        schema=SCHEMA,
        partition_by=partition_by,
        format_version=format_version,
        properties={"commit.manifest.min-count-to-merge": "5"},
    )
    history = History(table, random.Random(f"{seed}{format_version}{partition_by}"))
    for step in range(60):
        history.step()
        expected, reopened = list(history.model.values()), intarsia.Table.open(root)
        assert (rows(reopened), reopened.scan().count()) == (rows(expected), len(expected))
        # PyIceberg reads no equality deletes.
        if step % 15 == 14 and history.has_equality_deletes:
            assert rows(judges.duckdb.read(table)) == rows(expected)
        elif step % 15 == 14:
            judges.agree(table, expected)
