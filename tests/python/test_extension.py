"""Files that are extended, on file systems that share blocks and inside an object store."""

import os
import shutil
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from extended_tables import extended_three_times, noise, noisy_table
from judges import read_with_pyiceberg
from proxy import DROP_REPLY, FAIL
from series import numbered
from stores import bucket_of, key_of, objects
from test_executors import cluster, executor  # noqa: F401
from test_object_store import read_with_pyiceberg as read_from_minio
from test_object_store_faults import upload_step

import intarsia
from bench import servers

ROWS = 100_000
# A store copies no part under 5 MiB. So many rows make two.
STORED_ROWS = 400_000
NEW = pa.schema({"new": pa.float64()})


@pytest.fixture(scope="module", params=["xfs", "btrfs"])
def mounted(request, tmp_path_factory):
    if not servers.can_mount(request.param):
        pytest.skip(f"mounting {request.param} takes root, and its mkfs")
    with servers.file_system(request.param, tmp_path_factory.mktemp("image"), 1 << 30) as root:
        yield root


@pytest.fixture
def shared(mounted, name):
    """A place for a table, on a file system that shares blocks."""
    yield mounted / name
    shutil.rmtree(mounted / name, ignore_errors=True)


def used_bytes(root):
    os.sync()
    return shutil.disk_usage(root).used


def only_file(table):
    [file] = table.scan().files()
    return file


def assert_same(found, expected):
    assert found.sort_by("id").cast(expected.schema) == expected


def copy_c0(batch):
    return {"new": batch["c0"]}


def by_update(table, data):
    version = table.add_columns(NEW)
    table.update_rows(numbered(new=data["c0"]), columns=["new"], expected_version=version)


def by_fold(table, data):
    table.set_columns(numbered(new=data["c0"]), mode="patch")
    table.fold()


CALLS = {
    "set_columns": lambda table, data: table.set_columns(numbered(new=data["c0"])),
    "update_rows": by_update,
    "backfill": lambda table, _: table.backfill(copy_c0, reads=["c0"], columns=NEW),
    "derive": lambda table, _: table.derive({"new": "c0"}),
    "fold": by_fold,
}


@pytest.mark.parametrize("call", CALLS)
def test_the_disk_grows_by_the_new_column(shared, call):
    table, data = noisy_table(shared, ROWS)
    old, before = Path(only_file(table).path).read_bytes(), used_bytes(shared)
    CALLS[call](table, data)
    patch_bytes = sum(path.stat().st_size for path in shared.rglob("*-patch.parquet"))
    assert used_bytes(shared) - before - patch_bytes < len(old) / 3
    assert Path(only_file(table).path).read_bytes().startswith(old[: 48 * ROWS])
    assert_same(read_with_pyiceberg(table), data.append_column("new", data["c0"]))


def test_every_engine_reads_a_file_that_was_extended_three_times(shared, judges):
    table, data = extended_three_times(shared, 20_000)
    path = only_file(table).path
    for found in [
        table.scan().to_arrow(),
        read_with_pyiceberg(table),
        judges.duckdb.read(table),
        pq.read_table(path),
        pl.read_parquet(path).to_arrow(),
        duckdb.read_parquet(path).to_arrow_table(),
    ]:
        assert_same(found, data)
    assert_same(judges.duckdb.read(table, "c2 < 0.01"), data.filter(pc.field("c2") < 0.01))
    assert table.verify(deep=True).ok


@pytest.mark.spark
@pytest.mark.parametrize("vectorized", ["true", "false"])
def test_spark_loses_no_row_with_small_splits(shared, spark, name, vectorized):
    properties = {
        "read.split.target-size": str(256 << 10),
        "read.split.open-file-cost": "0",
        "read.parquet.vectorization.enabled": vectorized,
    }
    _, data = extended_three_times(shared, 20_000, properties=properties)
    shutil.copytree(shared, spark.catalog.table_location("db", name))
    table = spark.catalog.load_table("db", name)
    table.relocate()
    found = spark.query(f"SELECT *, _pos FROM db.{name}")
    assert found["_pos"] == found["id"]
    assert_same(found.drop_columns("_pos"), data)
    spark.run("SET spark.sql.files.maxPartitionBytes = 262144")
    assert_same(spark.query(f"SELECT * FROM parquet.`{only_file(table).path}`"), data)
    spark.run("RESET spark.sql.files.maxPartitionBytes")


def test_the_first_column_never_moves_behind_the_others(shared):
    data = pa.table({"lead": noise(ROWS, 9)} | {f"c{n}": noise(ROWS, n) for n in range(8)})
    data = data.append_column("id", pa.array(range(ROWS)))
    table = intarsia.FilesystemCatalog(shared).create_table("db", "t", data.schema)
    table.append(data, max_rows_per_row_group=ROWS // 5)
    table.set_columns(numbered(lead=noise(ROWS, 10)), on=["id"])
    footer = pq.read_metadata(only_file(table).path)
    offsets = [footer.row_group(g).column(c).data_page_offset for g in range(5) for c in range(10)]
    assert offsets == sorted(offsets)


def test_dead_bytes_are_bounded_and_counted_and_optimize_removes_them(shared):
    table, _ = noisy_table(shared, ROWS)
    size, shares = only_file(table).size_bytes, []
    for seed in range(1, 4):
        table.set_columns(numbered(**{f"c{seed}": noise(ROWS, 20 + seed)}))
        assert table.disk_usage().dead_bytes == pytest.approx(
            only_file(table).size_bytes - size, abs=size / 100
        )
        shares.append(table.disk_usage().dead_bytes / only_file(table).size_bytes)
    assert min(shares) == 0 and 0.1 < max(shares) <= 0.25
    assert shares[-1] > 0
    assert "optimize" not in table.maintain().steps
    table.optimize()
    assert table.disk_usage().dead_bytes == 0 and only_file(table).size_bytes < 1.01 * size


@pytest.mark.parametrize("change", ["rows", "column"])
def test_what_was_dropped_is_never_carried_along(shared, change):
    table, data = noisy_table(shared, ROWS)
    if change == "rows":
        table.delete_where("id = 7", mode="merge-on-read")
    else:
        table.update_schema().drop_column("c3").commit()
    table.set_columns(numbered(8, new=[1.0]))
    assert data["c3"].to_numpy()[7].tobytes() not in Path(only_file(table).path).read_bytes()


def test_erase_reaches_the_dead_bytes_of_a_row_that_stays(shared):
    table, data = noisy_table(shared, ROWS)
    secret = data["c1"].to_numpy()[7]
    table.set_columns(numbered(7, c1=[0.5]))
    assert secret.tobytes() in Path(only_file(table).path).read_bytes()
    assert table.erase(pc.field("c1") == secret).rows_erased == 0
    assert not any(secret.tobytes() in path.read_bytes() for path in shared.rglob("*.parquet"))
    assert table.scan().count() == ROWS


@pytest.mark.parametrize("damage", [os.remove, lambda path: os.truncate(path, 1 << 20)])
def test_a_file_that_goes_or_changes_during_the_call_is_not_extended(shared, damage):
    table, _ = noisy_table(shared, ROWS)
    path = only_file(table).path

    def compute(batch):
        if batch["id"][-1].as_py() == ROWS - 1:
            damage(path)
        return {"new": batch["id"]}

    with pytest.raises((intarsia.CorruptTableError, intarsia.StorageError), match=Path(path).name):
        table.backfill(compute, reads=["id"], columns=NEW)
    assert table.refresh() == 2
    assert {str(file) for file in shared.rglob("data/*")} <= {path}


@pytest.fixture
def stored(proxy, url):
    table, data = noisy_table(url, STORED_ROWS, storage_options=proxy.options | {"max_retries": 1})
    proxy.requests.clear()
    return table, data


def is_copy(request):
    return "x-amz-copy-source" in request.headers


def traffic(proxy):
    requests = [request for request in proxy.requests if "/data/" in request.path]
    sent = sum(int(request.headers.get("content-length", 0)) for request in requests)
    return sent, sum(len(request.span or "") for request in requests)


def open_uploads(minio):
    import botocore.session

    client = botocore.session.Session().create_client(
        "s3",
        "us-east-1",
        endpoint_url=minio.endpoint,
        aws_access_key_id=minio.key,
        aws_secret_access_key=minio.secret,
    )
    return client.list_multipart_uploads(Bucket=servers.BUCKET).get("Uploads", [])


def set_new(table, data):
    table.set_columns(numbered(new=data["c0"]))


def assert_has_new(minio, table, data):
    assert_same(read_from_minio(minio, table), data.append_column("new", data["c0"]))
    assert open_uploads(minio) == []


@pytest.mark.servers
@pytest.mark.parametrize("call", CALLS)
def test_only_the_new_column_travels_to_a_store(minio, proxy, stored, call):
    table, data = stored
    key_bytes = 8 * STORED_ROWS
    CALLS[call](table, data)
    sent, fetched = traffic(proxy)
    patch_bytes = 16 * STORED_ROWS if call == "fold" else 0
    assert sent < 1.1 * 8 * STORED_ROWS + patch_bytes
    assert fetched < 2 * key_bytes + 8 * STORED_ROWS + patch_bytes
    assert sum(map(is_copy, proxy.requests)) == 2
    assert_has_new(minio, table, data)


@pytest.mark.servers
def test_workers_extend_too(minio, proxy, stored, executor):  # noqa: F811
    table, data = stored
    table.backfill(lambda b: {"new": b["c0"]}, reads=["c0"], columns=NEW, executor=executor)
    assert traffic(proxy)[0] < 3 * 8 * STORED_ROWS and any(map(is_copy, proxy.requests))
    assert_has_new(minio, table, data)


@pytest.mark.servers
def test_a_store_extends_a_file_three_times(minio, url):
    table, data = extended_three_times(url, 150_000, storage_options=minio.options)
    assert_same(read_from_minio(minio, table), data)
    assert_same(table.scan().to_arrow(), data)


def ignore_range(request):
    """The request is signed, so a store that ignores the range is stood in for by its listing."""
    is_listing = request.method == "GET" and "uploadId" in request.target
    part = b"<Part><PartNumber>1</PartNumber><Size>1</Size></Part>"
    return (200, b"<ListPartsResult>" + part * 2 + b"</ListPartsResult>") if is_listing else None


@pytest.mark.servers
@pytest.mark.parametrize(
    ("spoil", "tries_again"),
    [
        (lambda r: (501, b"") if is_copy(r) else None, False),
        (lambda r: (403, b"") if is_copy(r) else None, False),
        (lambda r: (200, b"") if is_copy(r) else None, True),
        (lambda r: FAIL if is_copy(r) and upload_step(r) == 2 else None, True),
        (ignore_range, False),
    ],
    ids=["unknown", "forbidden", "taken-for-an-upload", "halfway", "wrong-size"],
)
def test_a_store_that_does_not_copy_gets_the_whole_file(minio, proxy, stored, spoil, tries_again):
    table, data = stored
    proxy.spoil = spoil
    set_new(table, data)
    assert traffic(proxy)[0] > 56 * STORED_ROWS
    assert_has_new(minio, table, data)
    proxy.spoil = lambda _: None
    proxy.requests.clear()
    table.set_columns(numbered(other=data["c1"]))
    assert any(map(is_copy, proxy.requests)) == tries_again


@pytest.mark.servers
@pytest.mark.parametrize("step", [3, "complete"])
def test_a_failure_after_the_copy_changes_nothing(minio, proxy, url, stored, step):
    before = objects(minio, url)
    proxy.spoil = lambda request: FAIL if upload_step(request) == step else None
    with pytest.raises(intarsia.StorageError, match="Cannot write.*503"):
        set_new(*stored)
    assert objects(minio, url) == before and open_uploads(minio) == []


@pytest.mark.servers
def test_an_upload_that_was_completed_counts_although_its_reply_is_lost(minio, proxy, stored):
    fates = [DROP_REPLY]
    proxy.spoil = lambda r: fates.pop() if fates and upload_step(r) == "complete" else None
    set_new(*stored)
    assert not fates
    assert_has_new(minio, *stored)


@pytest.mark.servers
@pytest.mark.parametrize("is_deleted", [True, False])
def test_an_object_that_goes_or_changes_is_not_extended(minio, proxy, stored, is_deleted):
    table, data = stored
    bucket, key = bucket_of(minio), key_of(only_file(table).path)
    changed = bytes(only_file(table).size_bytes)

    def damage(request):
        if request.target.endswith("?uploads"):
            bucket.delete(key) if is_deleted else bucket.put(key, changed, use_multipart=False)

    proxy.spoil = damage
    with pytest.raises((intarsia.CorruptTableError, intarsia.StorageError), match=Path(key).name):
        set_new(table, data)
    assert table.refresh() == 2 and open_uploads(minio) == []


@pytest.mark.servers
def test_copies_use_the_given_identity_and_no_profile(minio, proxy, url, monkeypatch, tmp_path):
    (tmp_path / "credentials").write_text("[other]\naws_access_key_id=a\naws_secret_access_key=b")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_PROFILE", "absent")
    keys = {"access_key_id": minio.key, "secret_access_key": minio.secret}
    options = {
        "aws_endpoint_url": proxy.endpoint,
        "credential_provider": lambda: keys | {"token": None, "expires_at": None},
    }
    set_new(*noisy_table(url, STORED_ROWS, storage_options=options))
    assert [request.status for request in proxy.requests if is_copy(request)] == [200, 200]


@pytest.mark.servers
def test_an_option_that_copies_would_lose_rules_them_out(minio, proxy, url):
    options = proxy.options | {"default_headers": {"x-team": "weather"}}
    table, data = noisy_table(url, STORED_ROWS, storage_options=options)
    set_new(table, data)
    assert all(request.headers["x-team"] == "weather" for request in proxy.requests)
    assert_has_new(minio, table, data)
