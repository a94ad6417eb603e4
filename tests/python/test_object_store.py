"""Tables on MinIO. `--on-minio` runs the behaviour tests there too; these are about the store."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from checks import column, output_of, rows, start_python
from commands import KEY, json_rows, report, run
from pyiceberg.table import StaticTable
from series import READINGS, create_numbered, create_series, keyed, numbered, patch, readings
from stores import bucket_of, key_of, new_folder, objects

import intarsia

pytestmark = pytest.mark.servers


def read_with_pyiceberg(minio, table, filter="true"):
    static = StaticTable.from_metadata(table.root(), minio.pyiceberg_properties)
    return static.scan(row_filter=filter).to_arrow()


@pytest.fixture
def stored(minio, url):
    table = create_series(url, storage_options=minio.options)
    for day in range(6):
        table.append(readings(range(4 * day, 4 * day + 4)))
    return table


def test_main_job_with_explicit_options_is_read_by_pyiceberg(minio, url, stored, mode):
    stored.add_columns(pa.schema([("double", pa.float64())]))
    session = intarsia.Session()
    session.register_tstable("t", url, storage_options=minio.options)
    values = session.sql_reader("SELECT device, ts, 2 * temp AS double FROM t")
    done = stored.update_rows(values, columns=["double"], expected_version=8, mode=mode)
    assert done.rows_updated == 48 and (done.bytes_copied > 0) == (mode == "rewrite")
    stored.fold()
    expected = [row | {"double": 2 * row["temp"]} for row in readings(range(24)).to_pylist()]
    assert rows(read_with_pyiceberg(minio, stored)) == rows(expected)
    assert rows(intarsia.Table.open(url, storage_options=minio.options)) == rows(expected)


def test_escaped_partition_folders_are_found_by_pyiceberg_and_by_cleanup(minio, url):
    table = create_series(url, partition_by=["device"], storage_options=minio.options)
    data = readings([0], ["a b", "my+str", "da#a?", "50%", "é/ü"])
    table.append(data)
    assert rows(read_with_pyiceberg(minio, table)) == rows(data)
    assert table.vacuum("0s", apply=True).files == ()
    table.delete_where("TRUE")
    table.expire_snapshots(keep_last=1)
    assert not [name for name in objects(minio, url) if name.startswith("data/")]


def test_large_file_is_uploaded_in_parts_and_spliced(minio, proxy, url):
    random = np.random.default_rng(0)
    data = numbered(x=random.random(1_500_000), y=random.random(1_500_000))
    table = create_numbered(url, storage_options=proxy.options)
    table.append(data)
    assert sum("partNumber" in request.target for request in proxy.requests) >= 3
    done = table.backfill(lambda batch: batch["x"], reads=["x"], columns=pa.schema({"z": "double"}))
    assert done.bytes_copied > 20_000_000
    assert read_with_pyiceberg(minio, table).columns == [*data.columns, data["x"]]


def test_listings_are_followed_past_the_first_page(minio, url, stored):
    bucket, key = bucket_of(minio), key_of(url)
    # These sort before our files, in both of the listings that opening makes.
    litter = [f"{key}/metadata/{start}{n}.avro" for start in ["0-", "v0-"] for n in range(1005)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: bucket.put(path, b"x"), litter))
    bucket.delete(f"{key}/metadata/version-hint.text")
    table = intarsia.Table.open(url, storage_options=minio.options)
    assert table.version() == 7
    assert {key_of(file.path) for file in table.vacuum("0s", apply=True).files} == set(litter)
    assert len(objects(minio, url)) < 50 and table.verify(deep=True).ok


def test_fork_and_stale_hint_are_seen(minio, url, stored):
    bucket, folder = bucket_of(minio), f"{key_of(url)}/metadata"
    bucket.put(f"{folder}/version-hint.text", b"2")
    assert intarsia.Table.open(url, storage_options=minio.options).version() == 7
    assert intarsia.metadata.read_version_hint(url, storage_options=minio.options) == 2
    stored.append(readings([99]))
    assert intarsia.metadata.read_version_hint(url, storage_options=minio.options) == 8
    bucket.copy(f"{folder}/v8.metadata.json", f"{folder}/00007-{'0' * 36}.metadata.json")
    with pytest.raises(intarsia.CorruptTableError, match="forked"):
        intarsia.Table.open(url, storage_options=minio.options)


def test_copied_table_is_read_then_relocated(minio, url, stored):
    bucket, copy, before = bucket_of(minio), new_folder(), objects(minio, url)
    for name in before:
        bucket.copy(f"{key_of(url)}/{name}", f"{key_of(copy)}/{name}")
    table = intarsia.Table.open(copy, storage_options=minio.options)
    with pytest.raises(intarsia.UnsupportedError, match="relocate"):
        table.append(readings([99]))
    table.relocate()
    table.append(readings([99]))
    assert rows(read_with_pyiceberg(minio, table)) == rows(readings([*range(24), 99]))
    assert objects(minio, url) == before


def test_hadoops_scheme_names_the_same_table(minio, url, stored):
    table = intarsia.Table.open(url.replace("s3:", "s3a:"), storage_options=minio.options)
    table.append(readings([99]))
    assert table.vacuum("0s", apply=True).files == ()
    assert stored.refresh() == 8 and stored.verify().ok


def test_parquet_file_in_the_bucket_is_added_and_a_local_one_refused(minio, url, tmp_path):
    import pyarrow.parquet as pq

    pq.write_table(readings([1]), tmp_path / "one.parquet")
    bucket_of(minio).put(f"{key_of(url)}/one.parquet", tmp_path / "one.parquet")
    table = create_series(url, schema=READINGS, storage_options=minio.options)
    with pytest.raises(intarsia.UnsupportedError, match="local file"):
        table.new_append().add_data_file(tmp_path / "one.parquet")
    assert table.new_append().add_data_file(f"{url}/one.parquet").commit() == 2
    assert rows(table) == rows(readings([1]))


def test_damage_is_named(minio, url, stored):
    first, second, *_ = (file.path for file in stored.scan().files())
    bucket_of(minio).delete(key_of(first))
    bucket_of(minio).put(key_of(second), b"")
    assert {problem.path for problem in stored.verify().problems} == {first, second}
    with pytest.raises(intarsia.CorruptTableError, match="is missing"):
        intarsia.Table.open(url, storage_options=minio.options).scan().to_arrow()


def test_warehouse_lists_queries_and_drops(minio):
    folder = new_folder()
    catalog = intarsia.FilesystemCatalog(folder, storage_options=minio.options)
    for name in ["a", "ab"]:
        catalog.create_table("db", name, READINGS).append(readings([1]))
    assert (catalog.list_namespaces(), catalog.list_tables("db")) == (["db"], ["a", "ab"])
    session = intarsia.Session()
    session.register_catalog(catalog)
    catalog.drop_table("db", "a")
    assert {name.split("/")[1] for name in objects(minio, folder)} == {"ab"}
    catalog.create_table("db", "a", READINGS).append(readings([1, 2]))
    query = "SELECT count(*) AS n FROM (FROM db.a UNION ALL FROM db.ab)"
    assert session.sql(query)["n"].to_pylist() == [6]


def test_command_on_a_warehouse_in_a_bucket(minio, exports, minio_in_environment, monkeypatch):
    folder = new_folder()
    monkeypatch.setenv("INTARSIA_WAREHOUSE", folder)
    run("import air.weather january.csv --index at --every 1h", status=1)
    assert objects(minio, folder) == {}
    run(f"import air.weather january.csv {KEY}")
    run("alter air.weather --retype temp=double")
    run(f"append {folder}/air/weather february.csv")
    run('backfill air.weather --set "warm = temp > 40" --mode patch')
    run("create air.sites --column code=string --key code")
    assert [table["table"] for table in report("ls")] == ["air.sites", "air.weather"]
    assert json_rows('sql "SELECT count(*) AS n FROM air.weather WHERE warm"') == [{"n": 2}]
    assert "fold" in report("maintain air.weather")["steps"]
    assert len(json_rows("latest air.weather")) == 2
    assert "403" in run("info air.weather --storage-option aws_secret_access_key=wrong", status=1)
    run("drop air.weather --yes")
    assert {name.split("/")[1] for name in objects(minio, folder)} == {"sites"}


def test_racing_processes_lose_no_commit(minio, url, minio_in_environment):
    create_numbered(url).append(numbered(0, writer=[-1]))
    script = """
        import sys, intarsia, series
        table, writer = intarsia.Table.open(sys.argv[1]), int(sys.argv[2])
        for n in range(12):
            row = series.numbered(1 + 3 * n + writer, writer=[writer])
            print(table.append(row).committed_version)
    """
    writers = [start_python(script, url, writer) for writer in range(3)]
    versions = sorted(int(line) for writer in writers for line in output_of(writer).split())
    table = intarsia.Table.open(url)
    assert versions == list(range(3, 39)) and column(table, "id") == list(range(37))
    assert rows(read_with_pyiceberg(minio, table)) == rows(table)
    assert table.vacuum("0s").files == ()


def test_one_of_several_creators_and_of_several_inserters_wins(minio, url):
    def attempt(call, error):
        try:
            return call()
        except error:
            return None

    def race(call, error):
        with ThreadPoolExecutor(6) as pool:
            return sum(won is not None for won in pool.map(attempt, [call] * 6, [error] * 6))

    options = {"storage_options": minio.options}
    assert race(lambda: create_series(url, **options), intarsia.TableExistsError) == 1

    def insert():
        return intarsia.Table.open(url, **options).append(readings([1]))

    assert race(insert, intarsia.DuplicateKeyError) == 1


def test_consumer_that_keeps_the_gil_reads_a_scan(stored):
    assert pl.DataFrame(stored.scan()).height == 48


def test_background_maintenance(stored):
    patch(stored, keyed([("a", 1)], temp=[9.5]))
    with stored.start_maintenance(idle="10ms") as worker:
        while worker.rounds == 0 and not worker.errors:
            os.sched_yield()
    assert worker.errors == [] and (stored.info().files, stored.info().pending_patches) == (1, 0)


@pytest.mark.parametrize(
    "last_words",
    [
        "reader = table.scan().to_reader(); reader.read_next_batch()",
        "reader = session.sql_reader('FROM t'); reader.read_next_batch()",
        "pending = table.new_append().add(series.readings([99]))",
        "table.start_maintenance(idle='1ms'); time.sleep(0.05)",
        "threading.Thread(target=scan_forever, daemon=True).start(); time.sleep(0.3)",
    ],
)
def test_interpreter_exits_with_work_open(url, stored, minio_in_environment, last_words):
    script = f"""
        import signal, sys, threading, time, intarsia, series
        signal.alarm(100)
        table, session = intarsia.Table.open(sys.argv[1]), intarsia.Session()
        session.register_tstable("t", table)

        def scan_forever():
            while True:
                intarsia.Table.open(sys.argv[1]).scan().to_arrow()

        {last_words}
        print("done")
    """
    assert output_of(start_python(script, url)) == "done"


def test_forked_child_is_refused_and_its_parent_goes_on(url, stored, minio_in_environment):
    script = """
        import os, signal, sys, intarsia
        signal.alarm(100)
        table = intarsia.Table.open(sys.argv[1])
        if os.fork() == 0:
            signal.alarm(100)
            try:
                table.refresh()
            except intarsia.UnsupportedError as error:
                print("spawn" in str(error))
            sys.exit()
        print(os.wait()[1], len(table.scan().to_arrow()))
    """
    assert output_of(start_python(script, url)).split() == ["True", "0", "48"]


def test_child_forked_while_the_first_client_is_made_does_not_hang(url, minio_in_environment):
    script = """
        import os, signal, sys, intarsia
        from intarsia._cloud import clients
        clients._lock.acquire()
        if os.fork() == 0:
            signal.alarm(100)
            try:
                intarsia.Table.open(sys.argv[1])
            except intarsia.UnsupportedError as error:
                print("spawn" in str(error))
            sys.exit()
        print(os.wait()[1])
    """
    assert output_of(start_python(script, url)).split() == ["True", "0"]


def test_interrupt_commits_nothing(minio, proxy, url, stored):
    table, before = intarsia.Table.open(url, storage_options=proxy.options), objects(minio, url)
    signals = [signal.SIGINT]

    def interrupt(request):
        if request.method == "PUT" and request.path.endswith(".parquet") and signals:
            os.kill(os.getpid(), signals.pop())

    proxy.spoil = interrupt
    with pytest.raises(KeyboardInterrupt):
        table.update_where("TRUE", {"temp": 0.5})
    assert objects(minio, url) == before
