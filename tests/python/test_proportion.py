"""Work that follows the size of the job. These count; the benchmarks take the time."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from checks import counted, output_of, start_python
from series import create_numbered, create_series, keyed, patch, readings

import intarsia

SKEWED = """
    import contextlib, sys, numpy as np, pyarrow as pa, intarsia
    from bench.measure import _peak_memory, _reset_peak_memory
    from series import create_numbered, numbered
    intarsia.configure(memory_limit="32MiB", threads=2)
    table = create_numbered(sys.argv[1])
    table.append(numbered(x=[0]))
    def batches():
        for first in range(0, 6_000_000, 50_000):
            yield pa.record_batch({"id": np.full(50_000, 7), "x": first + np.arange(50_000)})
    source = pa.RecordBatchReader.from_batches(next(batches()).schema, batches())
    before = _reset_peak_memory()
    with contextlib.suppress(intarsia.DuplicateKeyError):
        table.append(source) if sys.argv[2] == "append" else table.upsert(source, duplicates="last")
    print((_peak_memory() - before) >> 20, table.scan().to_arrow()["x"].to_pylist()[-1])
"""


@pytest.mark.parametrize(("call", "last"), [("append", 0), ("upsert", 5_999_999)])
def test_rows_that_share_one_key_stay_near_the_memory_limit(root, call, last, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    growth_mib, value = map(int, output_of(start_python(SKEWED, root, call)).split())
    assert value == last and growth_mib < 4 * 32


def many_entities(root, count):
    table = create_numbered(root, entity_columns=["sensor"], index_granularity=1)
    sensors = np.repeat(np.arange(count), 3)
    table.append(pa.table({"sensor": sensors, "id": np.tile([0, 1, 3], count), "x": sensors}))
    return table


def test_coverage_of_one_entity_reads_no_other_row_group(root):
    table = many_entities(root, 200_000)
    assert pq.read_metadata(table.scan().files()[0].path).num_row_groups > 4
    with counted() as growth:
        [row] = table.coverage(entity=5).to_pylist()
    assert (row["filled"], row["expected"]) == (3, 4) and growth["column_chunks_decoded"] <= 4
    gaps = table.gaps()
    assert gaps["sensor"].to_pylist() == list(range(200_000))
    assert gaps["start"].unique().to_pylist() == [2]


@pytest.mark.disk
def test_a_small_append_leaves_a_large_index_to_the_next_reader(root):
    table = many_entities(root, 200_000)
    table.latest()
    index = Path(root, "_intarsia/last-values.parquet")
    before = index.read_bytes()
    table.append(pa.table({"sensor": [5], "id": [9], "x": [-1]}))
    assert index.read_bytes() == before
    with counted() as growth:
        latest = table.latest()
    assert growth["parquet_files_opened"] <= 2 and len(latest) == 200_000
    assert latest["x"][4:7].to_pylist() == [4, -1, 6]


def test_verify_opens_each_patch_once(root):
    table = create_series(root)
    table.append(readings(range(40)))
    for at in range(40):
        patch(table, keyed([("a", at)], temp=[-1.0]))
    with counted() as growth:
        assert table.verify().ok
    assert growth["parquet_files_opened"] <= 2 * 41


def test_schemas_that_no_state_needs_are_dropped(series, judges):
    series.tag("narrow")
    for number in range(30):
        series.add_columns(pa.schema({f"c{number}": pa.int64()}))
    assert len(series.metadata()["schemas"]) <= 4
    assert series.scan(tag="narrow").to_arrow().num_columns == 4
    assert series.scan(version=series.version() - 10).to_arrow().num_columns == 24
    nulls = dict.fromkeys(series.schema().names)
    judges.agree(series, [nulls | row for row in readings(range(4)).to_pylist()])


def test_a_file_with_too_many_columns_is_refused(tmp_path):
    lines = tmp_path / "keys.jsonl"
    lines.write_text("".join(json.dumps({f"k{n}": n}) + "\n" for n in range(50_001)))
    commas = tmp_path / "commas.csv"
    commas.write_text("," * (60 << 20))
    for path in (lines, commas):
        with pytest.raises(intarsia.IntarsiaError, match=f"{path.name}.*limit"):
            intarsia.read_file(path).read_all()
