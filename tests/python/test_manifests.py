"""What we write into manifests, as fastavro reads it."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import column, output_of, rows, start_python
from documents import current_fields
from manifests import (
    ADDED,
    DELETED,
    EXISTING,
    current_snapshot,
    data_paths,
    entries,
    live_files,
    manifest_list,
    read_avro,
    rewrite_avro,
    snapshot_id,
)
from series import create_series, hour, keyed, numbered, readings, update, updated

import intarsia


def avro_nodes(node):
    """Every JSON object in an Avro schema."""
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from avro_nodes(child)


def schema_nodes(location):
    return list(avro_nodes(json.loads(read_avro(location)[0]["avro.schema"])))


def partitions(table):
    return [tuple(file["partition"].values()) for file in live_files(table)]


def test_avro_schemas_have_ids_and_the_record_names_of_java(table_of, format_version):
    table = table_of(readings([0]), partition_by=["day(ts)"], format_version=format_version)
    manifest = manifest_list(table)[0]["manifest_path"]
    nodes = schema_nodes(manifest) + schema_nodes(current_snapshot(table)["manifest-list"])
    records = [node for node in nodes if node.get("type") == "record"]
    lists = [node for node in nodes if node.get("type") == "array" and "logicalType" not in node]
    assert {"manifest_entry", "r2", "r102", "manifest_file", "r508"} <= {r["name"] for r in records}
    assert all("field-id" in field for record in records for field in record["fields"])
    assert lists and all("element-id" in node for node in lists)
    header, _ = read_avro(manifest)
    assert json.loads(header["schema"])["fields"] == current_fields(table.metadata())
    assert (header["format-version"], header["content"]) == (str(format_version), "data")


def test_manifest_list_fields_are_matched_by_id(series, root):
    def use_older_names(header, records):
        for kind in ("added", "existing", "deleted"):
            new, old = f"{kind}_files_count", f"{kind}_data_files_count"
            assert new in header["avro.schema"]
            header["avro.schema"] = header["avro.schema"].replace(new, old)
            for record in records:
                record[old] = record.pop(new)

    rewrite_avro(current_snapshot(series)["manifest-list"], use_older_names)
    table = intarsia.Table.open(root)
    table.append(readings([4]))
    assert rows(table) == rows(readings(range(5)))
    assert sum(manifest["added_files_count"] for manifest in manifest_list(table)) == 2


@pytest.mark.parametrize("name", ["a.b", "9col", "da#a"])
def test_odd_partition_names_and_values_are_escaped_and_cleaned_up(table_of, judges, name):
    data = numbered(**{name: ["my+str", "a b", "../up", "50%", "x" * 300]})
    table = table_of(data, partition_by=[f'"{name}"'])
    paths = data_paths(table)
    assert {str(path.resolve().parents[2]) for path in paths} == {table.root()}
    assert all(key.isidentifier() for key in live_files(table)[0]["partition"])
    judges.agree(table, data)
    table.delete_where("TRUE")
    table.expire_snapshots(keep_last=1)
    assert not any(path.exists() for path in paths)


def test_identity_partitions_on_fixed_and_decimal_are_avro_fixed(table_of, judges):
    data = numbered(
        f=pa.array([b"abc"], pa.binary(3)), d=pa.array([Decimal("-1.28")], pa.decimal128(9, 2))
    )
    table = table_of(data, partition_by=["f", "d"])
    nodes = schema_nodes(manifest_list(table)[0]["manifest_path"])
    assert [node["size"] for node in nodes if node.get("type") == "fixed"] == [3, 4]
    assert partitions(table) == [(b"abc", Decimal("-1.28"))]
    judges.agree(table, data)


def test_each_entry_keeps_its_own_partition_after_a_null(table_of, judges):
    table = table_of(numbered(site=[None, "x", "y", "z"]), partition_by=["site"])
    table.delete_where("site = 'z'")
    assert set(partitions(table)) == {(None,), ("x",), ("y",)}
    judges.agree(table, numbered(1, site=["x"]), filter="site = 'x'")
    assert column(table, "id", "site IS NULL") == [0]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_last_instant_before_the_epoch_is_in_period_minus_one(catalog, monkeypatch, zone):
    script = """
        import sys, intarsia, pyarrow as pa
        table = intarsia.Table.open(sys.argv[1])
        table.append(pa.table([[-1]] * 4, schema=table.schema()))
    """
    periods = ["hour", "day", "month", "year"]
    schema = pa.schema(dict.fromkeys("abcd", pa.timestamp("us", "UTC")))
    transforms = [f"{period}({name})" for period, name in zip(periods, "abcd", strict=True)]
    table = catalog.create_table("db", "t", schema, partition_by=transforms)
    monkeypatch.setenv("TZ", zone)
    output_of(start_python(script, table.root()))
    table.refresh()
    assert partitions(table) == [(-1, date(1969, 12, 31), -1, -1)]
    assert column(table, "a", "a < '1970-01-01'") == [
        datetime(1969, 12, 31, 23, 59, 59, 999999, UTC)
    ]


def test_decimal_bucket_hashes_the_shortest_twos_complement(table_of):
    data = pa.table({"d": pa.array([Decimal("-1.28")], pa.decimal128(5, 2))})
    assert partitions(table_of(data, partition_by=["bucket(16, d)"])) == [(13,)]


def test_deleted_entry_names_the_deleting_snapshot_and_existing_keeps_its_own(table_of):
    table = table_of(numbered(site=["x", "y"]), partition_by=["site"])
    adder = snapshot_id(table)
    table.overwrite(numbered(site=["z"]), "site = 'x'")
    found = {
        entry["data_file"]["partition"]["site"]: (
            entry["status"],
            entry["snapshot_id"],
            entry["sequence_number"],
        )
        for entry in entries(table)
    }
    assert found == {
        "x": (DELETED, snapshot_id(table), 1),
        "y": (EXISTING, adder, 1),
        "z": (ADDED, snapshot_id(table), 2),
    }


def test_row_survives_an_equality_delete_of_the_same_commit(table_of):
    def stamp_with_the_deletes_number(_, records):
        (newest,) = [each for each in records if each["sequence_number"] == 3]
        newest["sequence_number"] = newest["min_sequence_number"] = 2

    table = table_of(numbered(x=["old"]))
    table.delete_by_equality(pa.table({"id": [0]}), ["id"])
    table.append(numbered(x=["new"]))
    rewrite_avro(current_snapshot(table)["manifest-list"], stamp_with_the_deletes_number)
    table = intarsia.Table.open(table.root())
    assert [entry["sequence_number"] for entry in entries(table)].count(2) == 2
    assert column(table, "x") == ["new"]


def test_an_update_writes_again_only_the_manifest_of_its_file(root, judges):
    table = create_series(root, partition_by=["hour(ts)"])
    data, change = readings(range(1001), "a"), keyed([("a", 600)], temp=[-1.0])
    table.append(data)
    before = {each["manifest_path"]: each["added_files_count"] for each in manifest_list(table)}
    assert sorted(before.values()) == [1, 500, 500]
    update(table, change)
    assert len(before.keys() - {each["manifest_path"] for each in manifest_list(table)}) == 1
    judges.agree(table, pa.Table.from_pylist(updated(data, change), data.schema))


def test_index_bounds_come_back_after_another_writer_has_written_the_list(series):
    def location():
        return current_snapshot(series)["manifest-list"]

    def bounds():
        items = read_avro(location())[0]["intarsia.index-bounds"].split(",")
        return [[bytes.fromhex(bound) for bound in item.split(":")[1:]] for item in items]

    def span(*hours):
        return [int(hour(at).timestamp() * 1e6).to_bytes(8, "little") for at in hours]

    series.append(readings([9]))
    assert bounds() == [span(9, 9), span(0, 3)]
    # The header stays, and now fits neither entry.
    rewrite_avro(location(), lambda _, records: records.reverse())
    series = intarsia.Table.open(series.root())
    assert column(series, "temp", f"ts = '{hour(9).isoformat()}'") == [9, 9]
    series.append(readings([12]))
    assert bounds() == [span(12, 12), span(0, 3), span(9, 9)]
