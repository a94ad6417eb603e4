"""Sources beyond the memory limit, very large inputs and a full disk."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import counted, output_of, refused, start_python, unchanged
from series import create_numbered, numbered, stream, update

import intarsia

COUNT = 400_000


@pytest.fixture
def scratch(tmp_path):
    """The scratch folder, while the memory limit is 2 MiB."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    intarsia.configure(memory_limit=2 << 20, scratch_dir=folder)
    yield folder
    intarsia.configure(memory_limit=None, scratch_dir=None)


def shuffled(count=COUNT, seed=0):
    """Rows of 100 sensors in random order. `x` numbers them in the order of their keys."""
    x = np.random.default_rng(seed).permutation(count)
    sensor = pa.array(100 + x // (count // 100)).cast(pa.string())
    return pa.table({"sensor": sensor, "id": x % (count // 100), "x": x})


def in_batches(data):
    return data.to_reader(max_chunksize=10_000)


def assign_x(table, source):
    return table.update_rows(in_batches(source), columns=["x"], expected_version=table.version())


def by_key(data):
    return data.sort_by([("sensor", "ascending"), ("id", "ascending")])


@pytest.fixture
def sensors(root):
    table = create_numbered(root, entity_columns=["sensor"])
    table.append(shuffled(), max_rows_per_row_group=50_000)
    return table


def test_append_beyond_the_memory_limit_is_one_commit(root, scratch):
    table = create_numbered(root, entity_columns=["sensor"])
    assert table.append(in_batches(shuffled())).committed_version == 2
    assert by_key(table.scan().to_arrow()).columns == by_key(shuffled()).columns
    assert not list(scratch.iterdir())


def test_duplicates_far_apart_in_a_spilled_append_are_found(root, scratch):
    table = create_numbered(root, entity_columns=["sensor"])
    with refused(table, intarsia.DuplicateKeyError) as caught:
        table.append(in_batches(pa.concat_tables([shuffled(), shuffled().slice(0, 3)])))
    assert caught.value.conflict_count == 3


def test_update_beyond_the_memory_limit_spills(sensors, scratch):
    source = shuffled(seed=1)
    source = source.set_column(2, "x", pc.negate(source["x"]))
    with counted() as growth:
        report = assign_x(sensors, source)
    assert (report.rows_updated, sensors.version()) == (COUNT, 3)
    assert growth["bytes_spilled"] > 0 and report.bytes_copied > 0
    assert by_key(sensors.scan().to_arrow()).columns == by_key(source).columns
    assert not list(scratch.iterdir())


def test_update_within_the_memory_limit_does_not_spill(sensors):
    with counted() as growth:
        assign_x(sensors, shuffled(seed=1))
    assert growth["bytes_spilled"] == 0


@pytest.mark.parametrize(
    ("sensor", "reason"), [("100", "duplicate_source_key"), ("1000", "unmatched_source_key")]
)
def test_bad_key_at_the_end_of_a_spilled_update_is_found(sensors, scratch, sensor, reason):
    last = pa.table({"sensor": [sensor], "id": [5], "x": [0]})
    with refused(sensors, intarsia.KeyMatchError) as caught:
        assign_x(sensors, pa.concat_tables([shuffled(), last]))
    assert (caught.value.reason, caught.value.example_key) == (reason, {"sensor": sensor, "id": 5})
    assert not list(scratch.iterdir())


def test_spilled_update_carries_nested_values(root, scratch):
    ids = np.random.default_rng(0).permutation(50_000).tolist()
    values = [None if n % 7 == 0 else {"tags": [f"{n:040}"] * (n % 3)} for n in ids]
    source = pa.table({"id": ids, "x": values})
    table = create_numbered(root)
    table.append(numbered(x=pa.nulls(len(ids), source["x"].type)))
    with counted() as growth:
        assign_x(table, source)
    assert growth["bytes_spilled"] > 0
    assert table.scan().to_arrow().sort_by("id").to_pylist() == source.sort_by("id").to_pylist()


def test_a_million_rows_with_a_two_column_key(table_of):
    table = table_of(shuffled(1_000_000))
    source = shuffled(1_000_000, seed=1)
    source = source.set_column(2, "x", pc.add(source["x"], 1))
    update(table, source, on=["sensor", "id"])
    assert by_key(table.scan().to_arrow()).columns == by_key(source).columns


def test_more_than_2_gib_of_strings_in_one_append(root):
    # Each batch shares one 64 MiB buffer, so only the engine ever holds the whole.
    text = pa.array([f"{n:04}".ljust(1 << 16, "x") for n in range(1024)])
    table = create_numbered(root)
    table.append(stream(*(numbered(1024 * n, text=text) for n in range(33))))
    found = 0
    for batch in table.scan().to_reader():
        assert batch["text"] == text.take(pc.bit_wise_and(batch["id"], 1023))
        found += len(batch)
    assert found == 33 * 1024


FULL_DISK = """
    import os, resource, signal, sys, intarsia
    from series import numbered, update
    table = intarsia.Table.open(sys.argv[1])
    noise = [os.urandom(1000) for _ in range(200)]
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[3]), resource.RLIM_INFINITY))
    try:
        eval(sys.argv[2])
    except intarsia.StorageError as error:
        print(table.version(), error.path.startswith(table.root()), table.root() in str(error))
"""


@pytest.mark.parametrize(
    ("call", "limit_bytes"),
    [
        pytest.param("table.append(numbered(200, x=noise))", 50_000, id="data file"),
        pytest.param("update(table, numbered(x=noise))", 50_000, id="spliced file"),
        pytest.param("table.delete_where('id = 1')", 100, id="rewritten file"),
        pytest.param("table.append(numbered(200, x=[b'']))", 2_000, id="manifest"),
        pytest.param("table.append(numbered(200, x=[b'']))", 20_000, id="metadata file"),
    ],
)
def test_full_disk_is_a_storage_error_that_leaves_nothing(root, call, limit_bytes):
    table = create_numbered(root, properties={"padding": "x" * 30_000})
    table.append(numbered(x=[b""] * 200))
    with unchanged(table):
        assert output_of(start_python(FULL_DISK, root, call, limit_bytes)) == "2 True True"
