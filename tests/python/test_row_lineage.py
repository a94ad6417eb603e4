"""In format 3 a row keeps its id for life, and records the commit that last changed it."""

import pyarrow as pa
import pytest
from series import numbered, update

import intarsia


def lineage(table):
    scan = table.scan(["id", "_row_id", "_last_updated_sequence_number"])
    return {key: tuple(rest) for key, *rest in map(dict.values, scan.to_arrow().to_pylist())}


@pytest.fixture
def table(table_of):
    parts = numbered(x=[0, 1, 2]), numbered(3, x=[3])
    return table_of(*parts, keys=["id"], format_version=3)


def test_appended_rows_are_numbered_in_order(table):
    assert lineage(table) == {0: (0, 1), 1: (1, 1), 2: (2, 1), 3: (3, 2)}
    assert table.metadata()["next-row-id"] == 4


def test_update_keeps_row_ids_and_stamps_only_assigned_rows(table):
    assert update(table, numbered(1, x=[10])).bytes_copied > 0
    update(table, numbered(2, x=[20]))
    assert lineage(table) == {0: (0, 1), 1: (1, 3), 2: (2, 4), 3: (3, 2)}


def test_delete_leaves_the_lineage_of_other_rows(table, delete_mode):
    table.delete_where("id = 0", delete_mode)
    assert lineage(table) == {1: (1, 1), 2: (2, 1), 3: (3, 2)}


def test_rows_added_after_a_rewrite_get_unused_ids(table):
    update(table, numbered(x=[10]))
    table.append(numbered(4, x=[4, 5]))
    assert len({row_id for row_id, _ in lineage(table).values()}) == 6


def test_row_that_moves_to_another_partition_keeps_its_id(table_of):
    table = table_of(
        numbered(site=["x", "x"]), keys=["id"], partition_by=["site"], format_version=3
    )
    update(table, numbered(1, site=["y"]))
    assert lineage(table) == {0: (0, 1), 1: (1, 2)}


def test_retype_keeps_row_ids(table):
    table.retype_column("x", pa.float64())
    assert {key: row_id for key, (row_id, _) in lineage(table).items()} == {n: n for n in range(4)}


def test_table_upgraded_to_format_3_numbers_its_old_rows_at_the_next_commit(table_of):
    table = table_of(numbered(x=[0, 1, 2]))
    table.delete_where("id = 0", "merge-on-read")
    table.commit_metadata(table.metadata() | {"format-version": 3, "next-row-id": 0})
    table.delete_where("id = 1", "merge-on-read")
    assert lineage(table) == {2: (2, 1)}


def test_format_2_has_no_row_ids(series):
    with pytest.raises(intarsia.IntarsiaError, match="_row_id"):
        series.scan(["_row_id"]).to_arrow()
