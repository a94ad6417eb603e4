"""New values that are too large for the row groups that they go into."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.table import StaticTable

import intarsia

ROWS, WIDTH = 12_000, 1024


def embeddings(ids):
    values = (ids[:, None] + np.arange(WIDTH)).astype(np.float32).ravel()
    return pa.ListArray.from_arrays(np.arange(len(ids) + 1, dtype=np.int32) * WIDTH, values)


@pytest.fixture(params=["16MiB", "256MiB"])
def limited(request):
    """The source spills under the first limit, and stays in memory under the second."""
    intarsia.configure(memory_limit=request.param)
    yield
    intarsia.configure(memory_limit=None)


def test_row_groups_are_split_and_keep_their_deletes_patches_and_lineage(catalog, limited):
    schema = pa.schema({"id": pa.int64(), "label": pa.string()})
    table = catalog.create_table("db", "t", schema, keys=["id"], format_version=3)
    table.append(pa.table({"id": np.arange(ROWS), "label": ["old"] * ROWS}))
    table.delete_where("id IN (5, 9000)", mode="merge-on-read")
    table.update_where("id = 7000", {"label": "patched"}, mode="patch")
    version = table.add_columns(pa.schema({"vector": pa.list_(pa.float32())}))
    ids = np.random.default_rng(1).permutation(np.setdiff1d(np.arange(ROWS), [5, 6, 7000, 9000]))
    source = pa.table({"id": ids, "vector": embeddings(ids)})

    report = table.update_rows(source, columns=["vector"], expected_version=version)

    assert report.rows_updated == ROWS - 4
    groups = sum(pq.read_metadata(file.path).num_row_groups for file in table.scan().files())
    assert groups >= 3
    found = StaticTable.from_metadata(table.metadata_location()).scan().to_arrow().sort_by("id")
    filled = found.filter(pc.is_valid(found["vector"]))
    assert filled["id"].to_pylist() == sorted(ids) and len(found) == ROWS - 2
    assert pc.list_flatten(filled["vector"]) == pa.chunked_array([embeddings(np.sort(ids)).values])
    assert found.filter(pc.field("label") != "old")["id"].to_pylist() == [7000]
    lineage = table.scan(["id", "_row_id", "_last_updated_sequence_number"]).to_arrow()
    assert lineage["id"] == lineage["_row_id"]
    assert lineage.filter(pc.field("_last_updated_sequence_number") == 1)["id"].to_pylist() == [6]


def test_a_patch_takes_them_whole(catalog, limited):
    schema = pa.schema({"id": pa.int64(), "vector": pa.list_(pa.float32())})
    table = catalog.create_table("db", "t", schema, keys=["id"])
    table.append(pa.table({"id": np.arange(ROWS)}))
    ids = np.arange(ROWS)[::-1]
    source = pa.table({"id": ids, "vector": embeddings(ids)})
    table.update_rows(source, columns=["vector"], expected_version=2, mode="patch")
    found = table.scan().to_arrow()["vector"]
    assert pc.list_flatten(found) == pa.chunked_array([embeddings(np.arange(ROWS)).values])
