"""Removing rows for good."""

import shutil
import threading
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from checks import column, refused, rows, unchanged
from commands import on_terminal, report, run
from derived_tables import cells, derived_series, plus, stale
from other_engines import expire_all
from series import READINGS, create_series, hour, keyed, numbered, patch, readings, stream
from traces import traces

import intarsia

ANN = "device = 'zz-ann'"


@pytest.fixture
def table(root):
    """Ann's rows come with version 3."""
    table = create_series(root)
    table.append(readings([0]))
    table.append(readings([1, 2], ["a", "zz-ann"]))
    return table


OTHERS = readings([0]), readings([1, 2], "a")


def test_the_report_lists_what_went_and_earlier_states_stay(table, judges):
    table.tag("early", version=2)
    table.tag("training")
    early, holding = table.history()
    [file] = table.scan(filter=ANN).files()
    with unchanged(table):
        foreseen = table.erase(ANN, dry_run=True)
    done = table.erase(ANN)
    for each in (foreseen, done):
        assert (each.rows_erased, each.tags, each.no_op) == (2, ("training",), False)
        assert (each.snapshots, each.files) == ((holding.snapshot_id,), (file.path,))
        assert each.file_size_bytes == file.size_bytes
    assert (done.starting_version, done.committed_version) == (5, table.version())
    judges.agree(table, *OTHERS)
    assert rows(table.scan(tag="training")) == rows(*OTHERS)
    assert rows(table.scan(as_of=early.timestamp)) == rows(readings([0]))
    assert table.history()[0] == early and table.history()[-1].call == "erase"
    assert table.latest()["device"].to_pylist() == ["a", "b"]


def test_tags_and_the_current_state_share_one_new_file(table):
    table.tag("one")
    table.append(readings([3]))
    table.tag("two")
    table.erase(ANN)
    assert table.disk_usage().tag_bytes == {"one": 0, "two": 0}
    table.rollback(table.metadata()["refs"]["one"]["snapshot-id"])
    assert rows(table) == rows(*OTHERS)


@pytest.mark.parametrize("filter", ["device = 'nobody'", "temp > 99", "note IS NULL"])
def test_a_filter_that_matches_nothing_changes_nothing(table, filter):
    table.delete_where("device = 'b'")
    table.update_where("device = 'a'", {"note": None}, mode="patch")
    table.update_where("device = 'a'", {"note": "back"})
    table.tag("kept", version=5)
    with unchanged(table):
        done = table.erase(filter)
    assert done.no_op and "No row matches" in done.note


@pytest.mark.disk
@pytest.mark.parametrize("partitions", [[], ["device"]])
@pytest.mark.parametrize("how", ["copy-on-write", "merge-on-read", "equality"])
def test_rows_that_were_deleted_expired_and_vacuumed_are_still_found(root, how, partitions):
    table = create_series(root, schema=READINGS, partition_by=partitions)
    table.append(readings([0, 1], ["a", "zz-ann"]))
    table.latest()
    if how == "equality":
        table.delete_by_equality(pa.table({"device": ["zz-ann"]}), ["device"])
    else:
        table.delete_where(ANN, how)
    table.expire_snapshots(keep_last=1)
    table.vacuum("0s", apply=True)
    lingered = traces(root, "zz-ann")
    done = table.erase(ANN)
    assert (done.no_op, done.rows_erased, traces(root, "zz-ann")) == (not lingered, 0, [])
    assert rows(table) == rows(readings([0, 1], "a"))


PEOPLE = numbered(email=["a@x", "zz-ann@x", "b@x"], region=["eu", "eu", "us"])


def ids(table, tag=None) -> list:
    return sorted(table.scan(tag=tag).to_arrow()["id"].to_pylist())


@pytest.mark.disk
def test_the_bounds_of_a_file_go_with_it(table_of):
    table = table_of(PEOPLE, keys=["id"])
    table.delete_where("id = 1")
    table.expire_snapshots(keep_last=1)
    assert traces(table.root(), "zz-ann") == []


@pytest.mark.disk
def test_the_bounds_that_another_engine_kept_are_no_row(table_of, by_pyiceberg):
    table = table_of(numbered(given=["ann", "bob"], family=["smith", "jones"]), keys=["id"])
    by_pyiceberg(table, lambda theirs: theirs.delete("id >= 0"))
    table.expire_snapshots(keep_last=1)
    with unchanged(table):
        assert table.erase("given = 'ann' AND family = 'jones'").no_op
    assert not table.erase("family = 'smith'").no_op
    assert traces(table.root(), "smith") == []


@pytest.mark.parametrize(
    "filter",
    ["region = 'eu' AND consent IS NULL", ~pc.field("consent").isin([True])],
    ids=["text", "expression"],
)
@pytest.mark.parametrize(("consenting", "left"), [([0, 2], [0, 2]), ([0, 1, 2], [0, 1, 2])])
def test_a_row_does_not_match_in_a_tag_for_lack_of_a_column(table_of, filter, consenting, left):
    table = table_of(PEOPLE, keys=["id"])
    table.tag("before")
    table.set_columns(pa.table({"id": consenting, "consent": [True] * len(consenting)}))
    assert table.erase(filter).no_op == (len(left) == 3)
    assert ids(table) == ids(table, "before") == left


def test_nor_does_a_row_that_was_deleted_before_the_column_came(table_of):
    table = table_of(PEOPLE, keys=["id"])
    table.tag("before")
    table.delete_where("id = 0")
    table.set_columns(pa.table({"id": [1, 2], "consent": [True, True]}))
    with unchanged(table):
        assert table.erase("consent IS NULL").no_op


def test_a_name_that_meant_another_column_is_refused(table_of):
    table = table_of(PEOPLE, keys=["id"])
    table.tag("before")
    table.update_schema().drop_column("email").commit()
    table.add_columns(pa.schema({"email": pa.string()}))
    with refused(table, intarsia.UnsupportedError, "'email' was dropped and added again.*the key"):
        table.erase("email = 'zz-ann@x'")
    table.erase("id = 1")
    assert ids(table, "before") == [0, 2]


@pytest.mark.parametrize(
    "key", [{"index_column": "k"}, {"index_column": "id", "sequence_column": "k"}], ids=str
)
def test_a_tag_may_be_older_than_a_key_column(table_of, key):
    table = table_of(PEOPLE)
    table.tag("before")
    table.set_columns(numbered(k=[1, 2, 3]), on=["id"])
    table.upgrade(**key, keep_snapshots="0s")
    table.erase("id = 1")
    assert ids(table) == ids(table, "before") == [0, 2]


def test_a_script_that_tags_can_be_run_again_afterwards(table):
    table.tag("training")
    table.erase(ANN)
    with unchanged(table):
        table.tag("training")


def test_changes_since_a_time_whose_state_was_erased_are_refused(table):
    time = table.history()[-1].timestamp
    while datetime.now(UTC) < time + timedelta(milliseconds=2):
        pass
    table.append(readings([3]))
    table.erase(ANN)
    with refused(table, intarsia.InputError, "No snapshot is kept from"):
        table.changes(since=time)


@pytest.mark.disk
def test_a_partitions_folder_goes_from_another_data_path(root, by_pyiceberg):
    properties = {"write.data.path": f"{root}/files"}
    table = create_series(root, schema=READINGS, partition_by=["device"], properties=properties)
    ann = readings([1], ["zz-ann"])
    by_pyiceberg(table, lambda theirs: theirs.append(ann.cast(theirs.schema().as_arrow())))
    table.erase(ANN)
    assert traces(root, "zz-ann") == []


@pytest.mark.disk
def test_a_lag_of_a_value_that_only_a_patch_held_is_reached(root, by_pyiceberg):
    table = derived_series(root, range(3), {"last": "lag(note)"})
    table.update_where("note = 'a1'", {"note": "a slander"}, mode="patch")
    current = table.metadata()["current-snapshot-id"]
    by_pyiceberg(table, lambda theirs: theirs.manage_snapshots().create_tag(current, "t").commit())
    table.update_where("note = 'a slander'", {"note": "a1"}, mode="patch")
    table.erase("note = 'a slander'")
    assert traces(root, "slander") == []


@pytest.mark.disk
def test_a_lag_that_was_dropped_is_reached(root):
    table = derived_series(root, range(2), {"last": "lag(note)"})
    table.update_where("note = 'a1'", {"note": "a slander"})
    table.append(readings([2], "a"))
    table.update_schema().drop_column("last").commit()
    table.erase("device = 'a' AND temp = 1")
    assert traces(root, "slander") == []


def test_a_row_goes_from_a_tag_that_lacks_the_filters_column(table):
    table.tag("before")
    table.set_columns(keyed([("zz-ann", 1), ("zz-ann", 2)], email=["ann@example.org"] * 2))
    table.erase("email = 'ann@example.org'")
    assert rows(table.scan(tag="before")) == rows(*OTHERS)


def test_a_row_goes_from_a_tag_in_which_the_column_had_another_type(table_of):
    table = table_of(numbered(customer=[7, 8]))
    table.tag("before")
    table.retype_column("customer", pa.float64())
    table.erase("customer = 7")
    assert table.scan(tag="before").to_arrow()["customer"].to_pylist() == [8]


@pytest.mark.disk
def test_a_row_that_no_longer_matches_stays_and_its_old_value_goes(table, mode):
    table.update_where("temp = 1 AND device = 'a'", {"note": "a slander"})
    table.tag("then")
    table.update_where("temp = 1 AND device = 'a'", {"note": "a1"}, mode=mode)
    assert table.erase("note = 'a slander'").rows_erased == 0
    assert traces(table.root(), "slander") == []
    assert (table.scan().count(), table.scan(tag="then").count()) == (6, 5)


def test_windows_are_computed_again_by_the_definitions_of_each_tags_time(root):
    table = derived_series(root, range(4), {"last": "lag(temp)", "score": plus(1, "last")})
    table.tag("by-one")
    table.derive({"last": "lag(temp, 2)"})
    table.tag("by-two")
    table.derive({"last": None, "score": None})
    table.erase("device = 'a' AND temp = 1")

    def column_of(tag, name):
        return table.scan(entity="a", tag=tag, order="key").to_arrow()[name].to_pylist()

    assert column_of("by-one", "last") == [None, 0, 2]
    assert column_of("by-one", "score") == [None, 1, 3]
    assert column_of("by-two", "last") == [None, None, 0]


def test_derived_columns_stay_right_and_do_not_count_as_stale(root):
    table = derived_series(root, range(4), {"last": "lag(temp)"})
    table.erase(f"ts = '{hour(1)}'")
    assert (cells(table, "last"), stale(table)) == ([None, 0, 2], {"last": 0})


@pytest.mark.disk
def test_a_lag_of_a_row_that_another_engine_deleted_is_reached(root, by_pyiceberg):
    table = derived_series(root, range(3), {"last": "lag(note)"})
    by_pyiceberg(table, lambda theirs: theirs.delete("note = 'a1'"))
    table.tag("stale")
    table.erase("note = 'a1'")
    assert cells(table, "last") == [None, "a0"]
    assert "a1" not in table.scan(tag="stale").to_arrow()["last"].to_pylist()


def test_an_earlier_state_keeps_its_patches_through_later_upkeep(root):
    table = create_series(root)
    table.append(readings([0]))
    patch(table, keyed([("a", 0)], temp=[9.0]))
    table.append(readings([1], ["zz-ann"]))
    patch(table, keyed([("zz-ann", 1), ("b", 0)], temp=[7.0, 8.0]))
    table.erase(ANN)
    assert table.info().pending_patches
    table.maintain()
    assert sorted(table.scan(version=3).to_arrow()["temp"].to_pylist()) == [0, 9]
    table.expire_snapshots(keep_last=1)
    assert column(table, "temp") == [8, 9] and list(table.metadata()["refs"]) == ["main"]


def test_a_batch_id_is_still_known(table):
    table.append(readings([5], ["a", "zz-ann"]), batch_id="five")
    table.erase(ANN)
    assert table.append(readings([5], ["a", "zz-ann"]), batch_id="five").duplicate


@pytest.mark.disk
def test_files_that_another_engines_expiry_left_are_deleted(table, by_pyiceberg):
    by_pyiceberg(table, lambda theirs: theirs.delete("device = 'a'"))
    by_pyiceberg(table, lambda theirs: theirs.delete(ANN))
    by_pyiceberg(table, expire_all)
    table.erase(ANN)
    assert traces(table.root(), "zz-ann") == []


@pytest.mark.disk
def test_an_append_that_is_under_way_is_kept(table):
    other = intarsia.Table.open(table.root())
    append = other.new_append().add(readings([7], ["a", "zz-ann"]))
    other.append(stream(readings([8]), lambda: table.erase(ANN), readings([9])))
    append.commit()
    assert rows(other) == rows(*OTHERS, readings([7], ["a", "zz-ann"]), readings([8, 9]))


@pytest.mark.disk
def test_it_finishes_beside_a_steady_writer_and_loses_none_of_its_rows(table):
    stop, count = threading.Event(), 0

    def write():
        nonlocal count
        with intarsia.Table.open(table.root()).writer() as writer:
            while not stop.is_set() or count < 20:
                writer.write(readings([10 + count]))
                writer.flush()
                count += 1

    table.tag("training")
    thread = threading.Thread(target=write)
    thread.start()
    try:
        while count < 5 and thread.is_alive():
            stop.wait(0.01)
        table.erase(ANN)
    finally:
        stop.set()
        thread.join()
    table.refresh()
    assert count >= 20 and rows(table) == rows(*OTHERS, readings(range(10, 10 + count)))
    assert traces(table.root(), "zz-ann") == []


def test_through_a_catalog(pyiceberg_catalog):
    theirs = pyiceberg_catalog.create_table("db.t", READINGS)
    theirs.append(readings([0], ["a", "zz-ann"]))
    table = intarsia.Table.from_pyiceberg(theirs)
    table.tag("first")
    table.append(readings([1], ["a", "zz-ann"]))
    assert table.erase(ANN).tags == ("first",)
    theirs.refresh()
    assert rows(theirs.scan().to_arrow()) == rows(readings([0, 1], "a"))
    assert rows(theirs.scan().use_ref("first").to_arrow()) == rows(readings([0], "a"))
    assert traces(table.root(), "zz-ann") == []


@pytest.mark.disk
def test_another_branch_is_refused_until_it_is_dropped(table, by_pyiceberg):
    head = table.info().snapshot_id
    by_pyiceberg(table, lambda t: t.manage_snapshots().create_branch(head, "audit").commit())
    with refused(table, intarsia.UnsupportedError, "branch 'audit'"):
        table.erase(ANN)
    by_pyiceberg(table, lambda t: t.manage_snapshots().remove_branch("audit").commit())
    assert table.erase(ANN).rows_erased == 2


@pytest.mark.parametrize(
    ("key", "value"), [("intarsia.keep-snapshots-until", "2999-01-01"), ("gc.enabled", "false")]
)
def test_a_hold_is_refused_until_it_is_lifted(table, key, value):
    table.set_properties({key: value})
    with refused(table, intarsia.UnsupportedError, key):
        table.erase(ANN)
    table.set_properties({key: None})
    assert table.erase(ANN).rows_erased == 2


@pytest.mark.disk
def test_a_file_outside_the_folder_is_refused_only_if_it_holds_the_rows(table, tmp_path):
    pq.write_table(readings([5], ["bob"]), path := tmp_path / "outside.parquet")
    table.new_append().add_data_file(path).commit()
    with refused(table, intarsia.UnsupportedError, "outside.parquet.*outside the table"):
        table.erase("device = 'bob'")
    table.erase(ANN)
    assert rows(table) == rows(*OTHERS, readings([5], ["bob"]))


def test_a_tag_whose_rows_cannot_be_told_is_refused(table_of):
    table = table_of(numbered(x=[1, 2]))
    table.tag("before")
    table.set_columns(numbered(email=["ann", "bob"]), on=["id"])
    with refused(table, intarsia.UnsupportedError, "'before'.*drop_tag"):
        table.erase("email = 'ann'")
    assert table.erase("id = 0").tags == ("before",)


@pytest.mark.disk
def test_a_file_that_another_engine_may_yet_commit_is_refused_until_a_vacuum(table):
    [file] = table.scan(filter=ANN).files()
    shutil.copy(file.path, Path(file.path).with_name(f"00000-0-{uuid.uuid4()}.parquet"))
    with refused(table, intarsia.UnsupportedError, r"about to commit.*vacuum\(apply=True\)"):
        table.erase(ANN)
    table.vacuum("0s", apply=True)
    table.erase(ANN)
    assert traces(table.root(), "zz-ann") == []


@pytest.mark.disk
def test_a_bad_filter_and_a_copied_table_are_refused(table, tmp_path):
    with refused(table, intarsia.QueryError, "absent"):
        table.erase("absent = 1")
    with refused(table, TypeError):
        table.erase(None)
    copy = intarsia.Table.open(shutil.copytree(table.root(), tmp_path / "copy"))
    with unchanged(table), refused(copy, intarsia.UnsupportedError, "relocate"):
        copy.erase(ANN)


def test_more_keys_than_memory_holds_are_refused_with_a_way_out(root, small_memory):
    table = create_series(root)
    table.append(readings(range(60_000)))
    with refused(table, intarsia.InputError, "filter on 'device', 'ts' alone"):
        table.erase("temp >= 0")
    assert table.erase("ts >= '2024-01-01'").rows_erased == 120_000


def test_the_command_shows_what_will_go_and_asks(weather):
    weather.tag("training")
    line = """erase air.weather --where "site = 'b'" """
    with unchanged(weather):
        assert "Would erase 1 current row" in run(line, "--dry-run")
        refusal = run(line, status=2)
        assert "Would move 1 tag: training" in refusal and "--yes" in refusal
        assert "[y/N]" in on_terminal(line, typed=b"n\n", status=1)
    assert "Erased 1 current row" in on_terminal(line, typed=b"y\n")
    assert "No row matches" in run(line)
    assert report("erase air.weather --where 'wind > 1000' --yes")["rows_erased"] == 1
