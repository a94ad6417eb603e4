"""Work that is handed out in tasks: on Ray, and on an executor that needs no cluster."""

import os
import pickle
import re
import threading
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from catalog_story import create_in
from checks import advises, column, counted, refused, rows
from executors import InOrder
from series import READINGS, create_series, keyed, patch, readings, update

import intarsia
from bench.servers import local_ray
from intarsia._executors import Executor

DOUBLE = pa.schema([("double", pa.float64())])
needs_ray = pytest.mark.servers


@pytest.fixture(scope="module")
def cluster():
    """Two workers, which can import the modules of this folder."""
    with pytest.MonkeyPatch.context() as changes:
        here = Path(__file__).parent
        changes.setenv("PYTHONPATH", f"{here}{os.pathsep}{here.parents[1]}")
        with local_ray(workers=2):
            yield


@pytest.fixture(params=["in-order", pytest.param("ray", marks=needs_ray)])
def executor(request):
    if request.param == "in-order":
        return InOrder()
    request.getfixturevalue("cluster")
    return intarsia.ray.Executor()


@pytest.fixture(params=["disk", pytest.param("minio", marks=pytest.mark.servers)])
def table(request, root):
    return six_files(request, root)


def six_files(request, root, **options):
    if getattr(request, "param", None) == "minio":
        root = request.getfixturevalue("url")
        options["storage_options"] = request.getfixturevalue("minio").options
    table = create_series(root, **options)
    for at in range(6):
        table.append(readings([at]))
    return table


@pytest.fixture
def on_disk(request, root):
    return six_files(request, root)


def double(batch):
    return pc.multiply(batch["temp"], 2)


def fill(table, compute=double, **options):
    return table.backfill(compute, reads=["temp"], columns=DOUBLE, **options)


def assert_filled(table):
    data = table.scan().to_arrow()
    assert len(data) == 12 and data["double"] == pc.multiply(data["temp"], 2)
    assert table.verify(deep=True).ok


def data_files(table):
    return set(Path(table.root(), "data").rglob("*.parquet"))


class Logged:
    """Logs each batch's first value, and stops at the values that `folder` has a file for."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, batch):
        value = int(batch["temp"][0].as_py())
        if (self.folder / f"fail-{value}").exists():
            raise ArithmeticError(f"no model for {value}")
        if (self.folder / f"die-{value}").exists():
            (self.folder / f"die-{value}").unlink()
            os.kill(os.getpid(), 9)
        with (self.folder / "log").open("a") as log:
            print(value, file=log)
        return double(batch)

    def seen(self):
        return Counter(map(int, (self.folder / "log").read_text().split()))


def test_backfill_fold_and_optimize_are_one_commit_each(table, executor, mode):
    done = fill(table, mode=mode, executor=executor)
    assert (done.rows_updated, done.committed_version) == (12, 8)
    assert (done.segments_rewritten, done.patch_files) == ((6, 0) if mode == "rewrite" else (0, 6))
    assert_filled(table)
    patch(table, keyed([("a", 1)], note=["patched"]))
    table.delete_where("temp = 5 AND device = 'a'", mode="merge-on-read")
    before = rows(table)
    folded = table.fold(executor=executor)
    assert folded.segments_rewritten == (1 if mode == "rewrite" else 6) and folded.bytes_copied > 0
    assert table.optimize(executor=executor).committed_version == 12
    assert rows(table) == before and (table.info().files, table.info().pending_patches) == (1, 0)
    assert table.vacuum("0s").files == ()


@pytest.mark.parametrize(
    "filter", ["temp >= 4 AND device = 'a'", pc.field("note").isin(["a4", "a5"])]
)
def test_filter_partitions_and_row_lineage_reach_the_workers(request, root, executor, filter):
    table = six_files(request, root, partition_by=["device", "day(ts)"], format_version=3)
    ids = rows(table.scan(["note", "_row_id"]))
    assert fill(table, filter=filter, executor=executor).segments_rewritten == 2
    assert column(table, "double", "double > 0 AND device = 'a'") == [8, 10]
    assert rows(table.scan(["note", "_row_id"])) == ids


def test_catalogs_table_with_a_patch_that_another_engine_moved(pyiceberg_catalog, executor):
    table = create_in(pyiceberg_catalog)
    patch(table, keyed([("a", 1)], temp=[10.5]))
    pyiceberg_catalog.load_table("db.t").delete("temp = 0")
    fill(table, executor=executor)
    found = pyiceberg_catalog.load_table("db.t").scan().to_arrow()
    assert sorted(found["double"].to_pylist()) == [2, 4, 4, 6, 6, 21]


@pytest.mark.parametrize("resume", [None, "job"])
def test_task_that_runs_twice_does_no_harm(on_disk, mode, resume):
    twice = InOrder(times=2)
    assert fill(on_disk, mode=mode, executor=twice, resume=resume).rows_updated == 12
    on_disk.fold(executor=twice)
    on_disk.optimize(executor=twice)
    assert_filled(on_disk)
    assert on_disk.vacuum("0s").files == ()


def test_failed_job_commits_nothing_and_resumes(table, executor, tmp_path):
    compute = Logged(tmp_path)
    (tmp_path / "fail-5").touch()
    with pytest.raises(intarsia.InputError, match="no model for 5") as caught:
        fill(table, compute, executor=executor, resume="job")
    assert caught.value.table_root == table.root()
    assert table.refresh() == 7 and "double" not in table.schema().names
    (tmp_path / "fail-5").unlink()
    fill(table, compute, executor=executor, resume="job")
    assert_filled(table)
    # On two workers, the failure may have cut one task short.
    assert set(compute.seen()) == set(range(6)) and compute.seen().total() <= 7


def test_failed_job_with_no_resume_name_leaves_no_files(on_disk, tmp_path):
    (tmp_path / "fail-5").touch()
    with refused(on_disk, intarsia.InputError, "no model"):
        fill(on_disk, Logged(tmp_path), executor=InOrder())


@pytest.mark.parametrize("call", ["fold", "optimize"])
def test_fold_and_optimize_resume_by_themselves(request, root, call):
    table = six_files(request, root, partition_by=["device"])
    table.update_where("TRUE", {"note": "patched"}, mode="patch")
    before = data_files(table)
    with pytest.raises(intarsia.InputError, match="executor failed"):
        getattr(table, call)(executor=InOrder(lambda index: 1 / (index - 1)))
    finished = data_files(table) - before
    getattr(table, call)(executor=InOrder())
    assert len(finished) == 1 and finished < {Path(file.path) for file in table.scan().files()}
    assert column(table, "note") == ["patched"] * 12 and table.vacuum("0s").files == ()


def test_resumed_job_writes_again_what_was_removed_or_damaged(on_disk):
    before = data_files(on_disk)
    with pytest.raises(intarsia.InputError):
        fill(on_disk, executor=InOrder(lambda index: 1 / (index - 4)), resume="job")
    min(data_files(on_disk) - before).unlink()
    records = Path(on_disk.root(), "_intarsia/resume/job").iterdir()
    min(record for record in records if b".parquet" in record.read_bytes()).write_bytes(b"torn")
    fill(on_disk, executor=InOrder(), resume="job")
    assert_filled(on_disk)


@pytest.mark.parametrize("is_new", [True, False])
def test_only_the_file_that_a_rival_changed_is_done_again(on_disk, is_new):
    if not is_new:
        on_disk.add_columns(DOUBLE)
    rival = intarsia.Table.open(on_disk.root())

    def interfere(index):
        if executor.tasks == 3:
            update(rival, keyed([("a", 0)], temp=[50.0]))
            rival.append(readings([9], "a"))

    executor = InOrder(interfere)
    fill(on_disk, executor=executor)
    assert executor.tasks == 7
    assert column(on_disk, "double")[-3:] == [10, 100, None]
    assert on_disk.vacuum("0s").files == ()


def test_rivals_change_to_an_assigned_cell_stays(on_disk):
    on_disk.add_columns(DOUBLE)
    rival = intarsia.Table.open(on_disk.root())
    executor = InOrder(lambda index: index == 3 and update(rival, keyed([("a", 0)], double=[0.5])))
    fill(on_disk, executor=executor)
    assert column(on_disk, "double", "device = 'a'")[:2] == [0.5, 2]
    assert on_disk.vacuum("0s").files == ()


def test_executor_that_loses_or_mixes_up_results_commits_nothing(on_disk):
    class Careless(Executor):
        def __init__(self, deliver):
            self.deliver = deliver

        def _run(self, job, count, task, finish):
            self.deliver(finish, pickle.loads(pickle.dumps(job)).start()(task(0)))

    for deliver, message in [
        (lambda finish, result: finish(0, result), "without a result"),
        (lambda finish, result: finish(1, result), "result of another"),
        (lambda finish, result: finish(0, result[1:]), "damaged"),
    ]:
        with pytest.raises(intarsia.InputError, match=message):
            fill(on_disk, executor=Careless(deliver))
        assert on_disk.refresh() == 7


@needs_ray
def test_no_table_data_passes_through_the_driver(cluster, table):
    executor = intarsia.ray.Executor(max_pending=2)
    with counted() as growth:
        fill(table, mode="patch", executor=executor)
        table.fold(executor=executor)
        table.optimize(executor=executor)
    assert (growth["parquet_files_opened"], growth["column_chunks_decoded"]) == (0, 0)
    assert_filled(table)


def with_keys(catalog, *batches):
    table = catalog.create_table("db", "t", READINGS, keys=["device", "ts"])
    for batch in batches:
        table.append(readings(batch))
    return table


@needs_ray
def test_a_worker_checks_that_the_keys_of_patches_are_unique(cluster, catalog):
    table = with_keys(catalog, range(3), range(3, 6))
    executor = intarsia.ray.Executor()
    with counted() as growth:
        fill(table, mode="patch", executor=executor)
        table.append(readings([4]))
        with pytest.raises(intarsia.KeyMatchError, match="needs a key that is unique") as caught:
            fill(table, mode="patch", executor=executor)
    assert growth["column_chunks_decoded"] == 0 and caught.value.reason == "ambiguous_target_key"
    assert column(table, "double").count(None) == 2 and table.vacuum("0s").files == ()


@needs_ray
@pytest.mark.parametrize("changed", ["temp", "double"])
def test_a_worker_compares_the_cells_that_a_rival_may_have_changed(cluster, on_disk, changed):
    class Overtaken(intarsia.ray.Executor):
        rounds = 0

        def _run(self, *job):
            super()._run(*job)
            self.rounds += 1
            if self.rounds == 1:
                with counted() as own:
                    update(rival, keyed([("a", 0)], **{changed: [50.0]}))
                self.rivals_chunks = own["column_chunks_decoded"]

    on_disk.add_columns(DOUBLE)
    rival, executor = intarsia.Table.open(on_disk.root()), Overtaken()
    with counted() as growth:
        fill(on_disk, executor=executor)
    assert growth["column_chunks_decoded"] == executor.rivals_chunks
    assert column(on_disk, "double")[-1] == (100 if changed == "temp" else 50)


@needs_ray
@pytest.mark.parametrize("call", ["backfill", "fold", "optimize"])
def test_a_worker_finds_patched_rows_that_were_moved(cluster, pyiceberg_catalog, call):
    table = create_in(pyiceberg_catalog)
    table.append(readings([8, 9]))
    patch(table, keyed([("a", 1), ("a", 9)], temp=[10.5, 90.5]))
    pyiceberg_catalog.load_table("db.t").delete("temp = 0 OR temp = 8")
    executor = intarsia.ray.Executor()
    with counted() as growth:
        if call == "backfill":
            fill(table, filter="temp > 50", executor=executor)
        else:
            getattr(table, call)(executor=executor)
    assert growth["column_chunks_decoded"] == 0
    assert column(table, "temp", "temp > 9") == [10.5, 90.5] and table.verify(deep=True).ok
    assert table.info().pending_patches == (call == "backfill")
    assert table.vacuum("0s").files == ()


@needs_ray
def test_killed_workers_task_is_retried(cluster, table, tmp_path):
    (tmp_path / "die-2").touch()
    fill(table, Logged(tmp_path), executor=intarsia.ray.Executor())
    assert not (tmp_path / "die-2").exists()
    assert_filled(table)


@needs_ray
def test_worker_that_dies_too_often_fails_the_job(cluster, on_disk, tmp_path):
    (tmp_path / "die-2").touch()
    with pytest.raises(intarsia.IntarsiaError, match="WorkerCrashedError") as caught:
        fill(on_disk, Logged(tmp_path), executor=intarsia.ray.Executor(max_retries=0))
    assert on_disk.refresh() == 7 and caught.value.table_root == on_disk.root()


@pytest.mark.parametrize("executor", [None, pytest.param("ray", marks=needs_ray)])
def test_model_is_loaded_once_in_each_process(request, on_disk, executor, tmp_path):
    class Model:
        def __init__(self):
            with (tmp_path / "loads").open("a") as log:
                print(os.getpid(), file=log)

        def __call__(self, batch):
            return double(batch)

    if executor:
        request.getfixturevalue("cluster")
    fill(on_disk, Model, executor=executor and intarsia.ray.Executor())
    loads = (tmp_path / "loads").read_text().split()
    assert len(loads) == len(set(loads)) <= 2 and (str(os.getpid()) in loads) == (not executor)
    assert_filled(on_disk)


@needs_ray
def test_ray_manual(cluster, tmp_path, monkeypatch):
    project = Path(__file__).parents[2]
    monkeypatch.chdir(tmp_path)
    table = create_series("lake/air/weather", index_column="time_hour", entity_columns=["origin"])
    table.append(intarsia.read_file(project / "examples/weather.csv"))
    [code] = re.findall(r"```python\n(.*?)```", (project / "docs/ray.md").read_text(), re.DOTALL)
    exec(code, {"__name__": "__main__"})
    table.refresh()
    assert column(table, "celsius", "temp = 50") == [10]


@needs_ray
def test_a_task_that_always_dies_is_tried_a_bounded_number_of_times(cluster, on_disk, tmp_path):
    def die(batch):
        if batch["temp"][0].as_py() == 0:
            with (tmp_path / "tries").open("a") as tries:
                tries.write("x")
            os.kill(os.getpid(), 9)
        return double(batch)

    with refused(on_disk, intarsia.IntarsiaError, "Nothing was committed"):
        fill(on_disk, die, executor=intarsia.ray.Executor(max_retries=2, max_pending=1))
    assert (tmp_path / "tries").read_text() == "xxx"


@needs_ray
def test_a_credential_provider_that_cannot_be_sent_is_named(cluster, minio, url):
    options = dict(minio.options)
    keys = {
        "access_key_id": options.pop("aws_access_key_id"),
        "secret_access_key": options.pop("aws_secret_access_key"),
        "token": None,
        "expires_at": None,
    }
    lock = threading.Lock()
    table = create_series(
        url, storage_options=options | {"credential_provider": lambda: lock and keys}
    )
    table.append(readings(range(6)))
    with advises("credential_provider", "Give a function that makes its own client"):
        fill(table, executor=intarsia.ray.Executor())
    table = intarsia.Table.open(
        url, storage_options=options | {"credential_provider": lambda: keys}
    )
    fill(table, executor=intarsia.ray.Executor())
    assert_filled(table)
