"""Many processes and threads on one table, kills, a full disk, and the order of system calls."""

import os
import random
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from checks import column, folder_contents, output_of, rows, start_python
from series import create_numbered, numbered

import intarsia

# Each writer has ids of its own. It prints what it is about to do, and then that it is done.
WRITER = """
    import random, sys, intarsia
    from datetime import timedelta
    from series import numbered
    table = intarsia.Table.open(sys.argv[1])
    first, rounds = int(sys.argv[2]), int(sys.argv[3])
    choose = random.Random(first)
    def upkeep():
        step = choose.choice([
            table.fold, table.optimize, table.maintain, table.latest,
            lambda: table.expire_snapshots(keep_last=2),
            lambda: table.vacuum(timedelta(minutes=1), apply=True),
        ])
        try:
            step()
        except intarsia.CorruptTableError as error:
            # A read of a state that has expired meanwhile.
            assert step == table.latest and "refresh()" in str(error), error
    for n in range(first, first + rounds):
        print(n, 0, flush=True)
        table.append(numbered(n, x=[0]))
        print("done", flush=True)
        target = choose.randint(first, n)
        print(target, n, flush=True)
        table.update_where(f"id = {target}", {"x": n}, mode=choose.choice(["rewrite", "patch"]))
        print("done", flush=True)
        upkeep()
"""


def values(root):
    data = intarsia.Table.open(root).scan().to_arrow()
    found = dict(zip(data["id"].to_pylist(), data["x"].to_pylist(), strict=True))
    assert len(found) == len(data)
    return found


def replay(output, acknowledged):
    """Applies the acknowledged changes, and returns the one that was under way, if any."""
    under_way = None
    for line in output.split("\n")[:-1]:
        if line == "done":
            acknowledged.update(under_way)
        under_way = None if line == "done" else [tuple(map(int, line.split()))]
    return under_way


def require_sound(root, judges):
    table = intarsia.Table.open(root)
    table.vacuum(timedelta(0), apply=True)
    assert table.verify(deep=True).problems == ()
    table.fold()
    judges.agree(table, table.scan().to_arrow())


@pytest.fixture
def started(root):
    table = create_numbered(root)
    table.append(numbered(x=[0]))
    return table


def test_eight_processes_append_update_and_maintain_and_lose_nothing(started, root, judges):
    writers = [start_python(WRITER, root, 1000 * (n + 1), 12) for n in range(8)]
    acknowledged = {0: 0}
    for writer in writers:
        assert replay(output_of(writer) + "\n", acknowledged) is None
    assert len(acknowledged) == 1 + 8 * 12
    assert values(root) == acknowledged
    require_sound(root, judges)


def test_writers_killed_at_random_lose_nothing_and_block_nobody(started, root, judges):
    choose = random.Random(8)
    acknowledged = {0: 0}
    for wave in range(int(os.environ.get("INTARSIA_KILL_WAVES", "8"))):
        writers = [start_python(WRITER, root, 1000 * (3 * wave + n + 1), 999) for n in range(3)]
        # Each gets one commit through, whatever the last wave left.
        begun = [writer.stdout.readline() + writer.stdout.readline() for writer in writers]
        for writer in writers:
            time.sleep(choose.uniform(0, 0.1))
            assert writer.poll() is None
            writer.kill()
            writer.wait()
        found = values(root)
        for writer, head in zip(writers, begun, strict=True):
            with writer:
                under_way = replay(head + writer.stdout.read(), acknowledged) or []
            acknowledged.update(item for item in under_way if found.get(item[0]) == item[1])
        assert found == acknowledged
    require_sound(root, judges)


def test_vacuum_of_everything_never_takes_a_file_that_gets_committed(started, root, judges):
    script = """
        import sys, intarsia
        from datetime import timedelta
        table = intarsia.Table.open(sys.argv[1])
        print("ready", flush=True)
        while "stop" not in table.properties():
            table.vacuum(timedelta(0), apply=True)
            table.refresh()
        print("stopped")
    """
    vacuum = start_python(script, root)
    assert vacuum.stdout.readline() == "ready\n"
    kept, refusals = [0], 0
    for n in range(1, 61):
        append = started.new_append().add(numbered(n, x=[n]))
        # The last ones wait until the vacuum has certainly been by.
        while n > 57 and len(list(root.glob("data/*"))) > len(kept):
            time.sleep(0.01)
        try:
            append.commit()
            kept.append(n)
        except intarsia.StorageError as error:
            assert "vacuum" in str(error)
            refusals += 1
    started.set_properties({"stop": "now"})
    assert output_of(vacuum) == "stopped"
    assert refusals >= 3 and column(started, "id") == kept
    require_sound(root, judges)


def test_threads_share_a_handle_and_a_session_with_the_worker(started, root, judges):
    session = intarsia.Session()
    session.register_tstable("t", started)

    def work(n):
        started.append(numbered(n, x=[0]))
        started.update_where(f"id = {n}", {"x": n}, mode=["rewrite", "patch"][n % 2])
        assert column(started, "x", f"id = {n}") == [n]
        assert session.sql(f"SELECT x FROM t WHERE id = {n}")["x"].to_pylist() == [n]
        assert started.latest()["id"][0].as_py() >= n

    with started.start_maintenance(idle="1ms") as worker, ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(1, 49)))
    assert worker.errors == []
    assert values(root) == {n: n for n in range(49)}
    require_sound(root, judges)


def test_children_forked_from_a_busy_process_use_its_handle(started, root):
    script = """
        import os, signal, sys, threading, warnings, intarsia
        from series import numbered
        warnings.simplefilter("ignore", DeprecationWarning)
        table = intarsia.Table.open(sys.argv[1])
        table.update_where("id = 0", {"x": 7}, mode="patch")
        reader = table.scan().to_reader()
        pending = table.new_append().add(numbered(100, x=[100]))
        stop = threading.Event()
        def read():
            while not stop.is_set():
                table.refresh()
                table.scan().to_arrow()
        thread = threading.Thread(target=read)
        thread.start()
        children = []
        for n in range(1, 21):
            if child := os.fork():
                children.append(child)
                continue
            signal.alarm(120)
            table.append(numbered(n, x=[n]))
            assert table.scan(filter=f"id = {n}").count() == 1
            # An orderly exit, which destroys the child's copy of the pending append.
            del pending
            sys.exit(0)
        statuses = {os.waitpid(child, 0)[1] for child in children}
        stop.set()
        thread.join()
        print(statuses, pending.commit(), reader.read_all()["x"].to_pylist())
    """
    assert output_of(start_python(script, root)) == "{0} 1 [7]"
    assert values(root) == {0: 7, 100: 100} | {n: n for n in range(1, 21)}


def test_interpreter_exits_with_a_reader_and_the_worker_open(started, root):
    script = """
        import sys, time, intarsia
        from series import numbered
        table, session = intarsia.Table.open(sys.argv[1]), intarsia.Session()
        for n in range(int(sys.argv[2]), int(sys.argv[2]) + 5):
            table.append(numbered(n, x=[n]))
        session.register_tstable("t", table)
        readers = [table.scan().to_reader(), session.sql_reader("FROM t")]
        [next(reader) for reader in readers]
        table.start_maintenance(idle="1ms")
        time.sleep(float(sys.argv[3]))
    """
    for turn, pause in enumerate([0, 0.007, 0.015]):
        output_of(start_python(script, root, 1 + 5 * turn, pause))
    assert values(root) == {n: n for n in range(16)}
    assert intarsia.Table.open(root).verify(deep=True).ok


FULL_DISK = """
import os, sys, intarsia
from datetime import timedelta
from checks import folder_contents, rows
from series import create_numbered, numbered
disk = sys.argv[1]
table = create_numbered(disk + "/table")
noise = lambda count: [os.urandom(500) for _ in range(count)]
table.append(numbered(x=noise(40)))
table.append(numbered(40, x=noise(40)))
calls = [
    lambda: table.append(numbered(100, x=noise(40))),
    lambda: table.update_where("id < 50", {"x": b"1"}, mode="patch"),
    table.fold,
    lambda: table.upsert(numbered(130, x=noise(20))),
    lambda: table.delete_where("id = 60"),
    table.optimize,
    lambda: table.expire_snapshots(keep_last=1),
]
failures = []
for call in calls:
    before = rows(table), table.version(), folder_contents(table.root())
    with open(disk + "/ballast", "wb", buffering=0) as ballast:
        ballast.write(bytes(os.statvfs(disk).f_bavail * os.statvfs(disk).f_frsize))
        failures.append(0)
        while True:
            try:
                call()
                break
            except intarsia.StorageError as error:
                assert "No space left" in str(error), error
            failures[-1] += 1
            reopened = intarsia.Table.open(table.root())
            assert (rows(reopened), reopened.version(), folder_contents(table.root())) == before
            ballast.truncate(os.fstat(ballast.fileno()).st_size - 4096)
    assert intarsia.Table.open(table.root()).version() == before[1] + 1
    assert table.verify(deep=True).ok
print(min(failures) > 0, table.scan().count())
"""


def test_every_amount_of_free_space_gives_a_whole_commit_or_none(tmp_path):
    """On a small file system in memory, which only the test's own process can see."""
    private = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=2m small "$0"'
    if not shutil.which("unshare") or subprocess.call([*private, mount, tmp_path]) != 0:
        pytest.skip("this system lets no process mount a file system of its own")
    command = [*private, mount + ' && exec "$1" -c "$2" "$0"', tmp_path, sys.executable, FULL_DISK]
    assert subprocess.check_output(command, cwd=Path(__file__).parent, text=True) == "True 129\n"


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_failed_sync_in_the_middle_of_a_large_file_fails_the_append(root, tmp_path):
    """Only that file's first sync fails, since the system reports a lost write once."""
    script = """if True:
        import os, sys, intarsia
        from series import numbered
        try:
            intarsia.Table.open(sys.argv[1]).append(numbered(x=[os.urandom(9 << 20)]))
        except intarsia.StorageError as error:
            print(error)
    """
    create_numbered(root).append(numbered(1, x=[b""]))
    before = folder_contents(root)
    strace = ["strace", "-f", "-o", tmp_path / "trace", "-e", "inject=fdatasync:error=EIO"]
    command = [*strace, "-e", "fdatasync", sys.executable, "-c", script, root]
    printed = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    assert re.fullmatch(r"Cannot sync \S+\.parquet: Input/output error\.\n", printed)
    assert folder_contents(root) == before


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_system_calls_sync_all_that_a_commit_names_before_it_and_its_folder_after(tmp_path):
    script = """if True:
        import os, sys
        from series import create_numbered, numbered
        def returned(_=None): os.write(1, b"returned")
        table = create_numbered(sys.argv[1], partition_by=["truncate(2, id)"])
        returned()
        returned(table.append(numbered(x=[1, 2, 3])))
        returned(table.update_where("id = 1", {"x": 0}))
        returned(table.update_where("id = 2", {"x": 0}, mode="patch"))
        returned(table.delete_where("id = 0", mode="merge-on-read"))
        returned(table.fold())
    """
    lake, trace = tmp_path.resolve() / "lake", tmp_path / "trace"
    calls = "openat,mkdir,mkdirat,write,pwrite64,copy_file_range,fsync,fdatasync,link,linkat"
    strace = ["strace", "-f", "-y", "-z", "-s0", "--seccomp-bpf", "-e", calls, "-o", trace]
    command = [*strace, sys.executable, "-c", script, lake / "db/t"]
    subprocess.run(command, cwd=Path(__file__).parent, check=True, stdout=subprocess.DEVNULL)

    unsynced, commits, returns = set(), 0, 0
    for call, arguments in re.findall(r"^\d+ +(\w+)\((.*)", trace.read_text(), re.MULTILINE):
        paths = re.findall(rf'[<"]({tmp_path.resolve()}[^">]*)', arguments)
        if call == "write" and arguments.startswith("1<"):
            returns += 1
            assert (returns, [path for path in unsynced if "/." not in path]) == (commits, [])
        # Indexes are disposable.
        if not paths or "_intarsia" in paths[-1]:
            continue
        path = paths[-1]
        if call.startswith("link"):
            commits += 1
            assert unsynced == set()
        if call.startswith(("link", "mkdir")) or ("O_CREAT" in arguments and "/." not in path):
            unsynced.add(str(Path(path).parent))
        if call in ("pwrite64", "copy_file_range"):
            unsynced.add(path)
        if call.endswith("sync"):
            unsynced.discard(path)
    assert commits == returns == 6
    assert rows(intarsia.Table.open(lake / "db/t")) == rows(numbered(1, x=[0, 0]))
