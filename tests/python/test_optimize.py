import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import counted, rows, unchanged
from manifests import EQUALITY_DELETES, POSITION_DELETES, live_files
from series import create_numbered, create_series, keyed, numbered, patch, readings

import intarsia


def files(table):
    return [file.path for file in table.scan().files()]


def is_sorted(path, *keys):
    data = pq.ParquetFile(path).read(list(keys))
    return data == data.sort_by([(key, "ascending") for key in keys])


def noise(ids):
    return pa.table({"id": ids, "v": np.random.default_rng(abs(ids[0])).random(len(ids))})


def test_small_files_become_one_sorted_file_in_each_partition(root, format_version, judges):
    table = create_series(root, format_version=format_version, partition_by=["day(ts)"])
    for at in (5, 30, 1, 3, 26):
        table.append(readings([at]))
    report = table.optimize()
    assert (report.files_removed, report.files_added, report.rows) == (5, 2, 10)
    assert report.source_file_bytes > report.replacement_file_bytes > 0
    assert table.history()[-1].operation == "replace"
    assert all(is_sorted(path, "device", "ts") for path in files(table))
    judges.agree(table, readings([1, 3, 5, 26, 30]))
    with unchanged(table):
        assert table.optimize().files_removed == 0


def test_it_applies_deletes_and_folds_patches(root, format_version, judges):
    table = create_series(root, format_version=format_version)
    table.append(readings(range(3)))
    table.append(readings(range(3, 6)))
    patch(table, keyed([("a", 4)], temp=[-1.0]))
    table.delete_where("temp = 1", "merge-on-read")
    table.delete_by_equality(pa.table({"note": ["b5"]}), ["note"])
    expected = table.scan().to_arrow()
    report = table.optimize()
    assert (report.delete_files_removed, report.patches_folded) == (2, 1)
    assert table.history()[-1].operation == "overwrite"
    assert live_files(table, POSITION_DELETES) == live_files(table, EQUALITY_DELETES) == []
    judges.agree(table, expected)


def test_rows_keep_their_lineage(root):
    table = create_numbered(root, format_version=3)
    for first in (4, 2, 0):
        table.append(numbered(first, v=[1, 2]))
    lineage = ["id", "_row_id", "_last_updated_sequence_number"]
    before = rows(table.scan(lineage))
    table.optimize()
    assert rows(table.scan(lineage)) == before and len(files(table)) == 1


@pytest.mark.disk
def test_an_unsorted_file_is_sorted(table_of, tmp_path):
    table = table_of(numbered(v=[0]).slice(0, 0), sort_by=["v desc"])
    pq.write_table(numbered(v=[1, 3, 2]), tmp_path / "theirs.parquet")
    append = table.new_append()
    append.add_data_file(tmp_path / "theirs.parquet")
    append.commit()
    assert table.optimize().files_added == 1
    assert table.scan().to_arrow()["v"].to_pylist() == [3, 2, 1]


def test_large_files_are_sorted_together_only_if_they_overlap(root):
    table = create_numbered(
        root,
        properties={"write.target-file-size-bytes": 200_000, "write.parquet.row-group-limit": 2000},
    )
    table.append(noise(np.arange(-15_000, 0)))
    (apart,) = files(table)
    for start in range(3):
        table.append(noise(np.arange(start, 45_000, 3)))
    assert table.optimize().files_removed == 3
    assert apart in files(table)
    assert table.scan(["id"]).to_arrow()["id"].to_pylist() == list(range(-15_000, 45_000))
    assert len(table.scan(filter="id = 20000").files()) == 1
    with unchanged(table):
        table.optimize()


def test_rows_are_not_rewritten_again_and_again(root):
    table = create_numbered(root)
    rewritten = 0
    for first in range(0, 100_000, 1000):
        table.append(noise(np.arange(first, first + 1000)))
        rewritten += table.optimize().rows
        assert len(files(table)) <= 6
    # Merging everything each time would rewrite each row 50 times.
    assert rewritten < 10 * 100_000


def test_it_sorts_more_than_fits_in_memory(root, small_memory):
    table = create_series(root, index_column="id", index_type="int64", index_granularity=None)
    order = np.random.default_rng(1).permutation(400_000)
    source = noise(order).append_column("device", pa.array(order % 7).cast(pa.string()))
    table.append(source)
    with counted() as work:
        assert table.optimize().files_removed > 3
    assert work["bytes_spilled"] > 0
    (path,) = files(table)
    expected = source.sort_by([("device", "ascending"), ("id", "ascending")])
    assert pq.read_table(path).cast(source.schema) == expected
    assert table.verify(deep=True).ok


def test_an_empty_table_needs_nothing(root):
    table = create_series(root)
    assert table.optimize().committed_version == table.maintain().committed_version == 1
    assert intarsia.Table.open(root).verify(deep=True).ok
