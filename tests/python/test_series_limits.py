"""Reading a time series with very many entities or files, with large values, and far away."""

import numpy as np
import pyarrow as pa
import pytest
from catalog_story import create_in
from checks import counted
from layouts import least_memory
from series import create_numbered, create_series, keyed, patch, readings

import intarsia


def grid(entities, times):
    e, t = np.tile(np.arange(entities), len(times)), np.repeat(times, entities)
    return pa.table({"e": e, "id": t, "v": e * 10 + t})


@pytest.mark.disk
@pytest.mark.parametrize(("entities", "partitions"), [(1_000_000, None), (5000, ["e"])])
def test_a_million_entities_or_10000_files(root, entities, partitions):
    table = create_numbered(root, entity_columns=["e"], partition_by=partitions)
    table.append(grid(entities, [1, 5]))
    table.append(grid(entities, [3]))
    assert not partitions or table.info().files == 10_000
    tens = np.arange(entities) * 10
    ordered = table.scan(["v"], order="key").to_arrow()["v"]
    assert np.array_equal(ordered, (tens[:, None] + [1, 3, 5]).ravel())
    joined = table.join_asof(grid(entities, [4]).select(["e", "id"])).to_arrow()["v"]
    assert np.array_equal(joined, tens + 3)
    sums = table.resample(4, {"sum": "sum(v)"}).to_arrow()["sum"]
    assert np.array_equal(sums, np.stack([2 * tens + 4, tens + 5], axis=1).ravel())


def test_one_large_value_that_is_repeated_comes_in_small_batches(root):
    table = create_numbered(root)
    table.append(pa.table({"id": [0, *range(200, 400)], "s": ["x" * 20_000, *["y"] * 200]}))
    with least_memory():
        filled = table.resample(1, {"s": "last(s)"}, fill="previous").to_reader()
        joined = table.join_asof(pa.table({"id": range(400)})).to_reader()
        for batches in (list(filled), list(joined)):
            assert sum(map(len, batches)) == 400
            assert max(batch.nbytes for batch in batches) < 100_000


def test_the_zone_of_a_resample_is_also_that_of_its_filter(series):
    found = series.resample(
        "1d", {"n": "count()"}, filter="ts <= '2024-01-01 05:30'", timezone="Asia/Kolkata"
    )
    assert found.to_arrow()["n"].to_pylist() == [1, 1]


def test_a_result_can_name_the_entities(series):
    newest = series.latest(entity=series.scan(["device"], "device = 'b'"))
    assert pa.table(newest)["device"].to_pylist() == ["b"]


def check_reads(table):
    table.append(readings([0, 2, 4]))
    table.append(readings([1, 3]))
    patch(table, keyed([("b", 3)], temp=[30.0]))
    table.derive({"rise": "temp - lag(temp)"})
    table.update_where("temp = 1", {"temp": -1.0})
    with counted() as work:
        ordered = table.scan(["rise"], order="key").to_arrow()["rise"].to_pylist()
    assert work["parquet_files_opened"] > 1
    assert ordered == [None, -1, 3, 1, 1, None, -1, 3, 28, -26]
    assert table.get(keyed([("b", 3), ("a", 2)]), ["temp"])["temp"].to_pylist() == [30, 2]
    joined = table.join_asof(keyed([("b", 3.5), ("a", 9)]), ["temp"])
    assert joined.to_arrow()["temp"].to_pylist() == [30, 4]
    assert table.resample("1d", {"s": "sum(temp)"}).to_arrow()["s"].to_pylist() == [8, 35]


@pytest.mark.servers
def test_on_an_object_store(minio, url):
    check_reads(create_series(url, storage_options=minio.options))


def test_through_a_catalog(pyiceberg_catalog):
    table = create_in(pyiceberg_catalog)
    table.delete_where("TRUE")
    table.upgrade(index_column="ts", entity_columns=["device"])
    check_reads(table)


def test_upgrade_adopts_a_table_with_equal_times(tmp_path):
    ticks = pa.table({"t": [2, 1, 1], "n": pa.array([0, 1, 0], pa.int32()), "p": [3.0, 2, 1]})
    table = intarsia.FilesystemCatalog(tmp_path).create_table("db", "t", ticks.schema)
    table.append(ticks)
    with pytest.raises(intarsia.DuplicateKeyError, match="sequence_column"):
        table.upgrade(index_column="t")
    with pytest.raises(intarsia.SchemaMismatchError, match="'p' has the type double"):
        table.upgrade(index_column="t", sequence_column="p")
    table.upgrade(index_column="t", sequence_column="n")
    assert table.scan(order="key").to_arrow()["p"].to_pylist() == [1, 2, 3]
    with pytest.raises(intarsia.DuplicateKeyError):
        table.append(ticks.slice(1, 1))
