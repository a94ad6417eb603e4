"""The writer: rows as they arrive."""

import threading
import time
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import uuid4
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from checks import column, output_of, rows, start_python, wait_until
from sample_types import EVERY_TYPE
from series import READINGS, create_numbered, create_series, hour, numbered, readings

import intarsia


@pytest.fixture
def table(root):
    return create_series(root, schema=READINGS)


def reading(device, at, **fields):
    return {"device": device, "ts": hour(at), **fields}


def filled(row):
    return dict.fromkeys(READINGS.names) | row


def test_dicts_lists_and_sources_become_one_commit(table, judges):
    with table.writer(flush="1h") as writer:
        writer.write(reading("c", 0, temp=1))
        writer.write([reading("c", 1, note="only"), reading("c", 2, temp=2.5, note=None)])
        writer.write(readings([0]))
        writer.write(readings([1]).to_pandas())
        assert intarsia.Table.open(table.root()).version() == 1
        assert writer.flush() == writer.flush() == table.version() == 2
    given = [reading("c", 0, temp=1), reading("c", 1, note="only"), reading("c", 2, temp=2.5)]
    judges.agree(table, readings([0, 1]), list(map(filled, given)))
    assert writer.stats().to_dict() == dict(
        rows_written=7, rows_committed=7, rows_replaced=0, rows_dropped=0, rows_refused=0
    )
    with pytest.raises(intarsia.InputError, match="closed"):
        writer.write(reading("c", 3))


def test_flushes_by_itself_and_at_max_rows(table):
    with table.writer(flush="10ms") as writer:
        writer.write(reading("a", 0))
        wait_until(lambda: table.refresh() == 2)
    with table.writer(flush="1h", max_rows=2) as writer:
        for at in range(1, 6):
            writer.write(reading("a", at))
        assert table.refresh() == 4 and table.scan().count() == 5


def test_what_the_caller_changes_afterwards_is_not_stored(root):
    table = create_numbered(root, schema=pa.schema({"id": pa.int64(), "x": pa.float64()}))
    row, ids, values = {"id": 0, "x": 0.0}, np.array([0]), np.array([0.0])
    with table.writer(flush="1h") as writer:
        for number in (1, 2):
            row["id"] = row["x"] = number
            ids[0] = values[0] = number + 10
            writer.write(row)
            writer.write(pa.table({"id": ids, "x": values}))
    assert column(table, "x") == [1, 2, 11, 12]


def test_a_dict_holds_every_type(root):
    data = numbered(**EVERY_TYPE)
    table = create_numbered(root, schema=data.schema)
    with table.writer() as writer:
        for row in data.to_pylist():
            writer.write(row)
    assert rows(table) == rows(data)


@pytest.mark.parametrize(
    ("kind", "value", "stored"),
    [
        (pa.float32(), 0.1, float(np.float32(0.1))),
        (pa.int32(), 3.0, 3),
        (pa.int64(), np.int16(3), 3),
        (pa.bool_(), np.True_, True),
        (pa.float64(), pd.NA, None),
        (pa.date32(), date(1, 1, 1), date(1, 1, 1)),
        (pa.decimal128(9, 2), Decimal("1.5"), Decimal("1.50")),
        (pa.list_(pa.float32(), 2), np.array([1, 2], np.float32), [1, 2]),
        (
            pa.timestamp("us"),
            datetime(1969, 12, 31, 23, 0, 0, 5),
            datetime(1969, 12, 31, 23, 0, 0, 5),
        ),
        (pa.timestamp("us", "UTC"), hour(0).astimezone(timezone(-timedelta(hours=3.5))), hour(0)),
        (pa.timestamp("us", "UTC"), pd.Timestamp(hour(1)), hour(1)),
        (
            pa.timestamp("us", "UTC"),
            datetime(2024, 11, 3, 1, 30, fold=1, tzinfo=ZoneInfo("America/New_York")),
            datetime.fromisoformat("2024-11-03T06:30Z"),
        ),
    ],
)
def test_a_value_is_converted(root, kind, value, stored):
    table = create_numbered(root, schema=pa.schema({"id": pa.int64(), "x": kind}))
    with table.writer() as writer:
        writer.write({"id": 1, "x": value})
    assert table.scan().to_arrow()["x"].to_pylist() == [stored]


BAD_ROWS = [
    (reading("a", 9, temp="hot"), "temp"),
    (reading("a", 9, temp=True), "temp"),
    (reading("a", 9, temp=2**53 + 1), "exactly"),
    (reading("a", 9, temp=2**70), "no type that fits"),
    (reading("a", 9, temp=object()), "no type that fits"),
    (reading("a", 9, note="\ud800"), "no type that fits"),
    (reading("a", 9, wind=1), 'new_columns="add"'),
    (reading(None, 9), "device"),
    ({"device": "a"}, "'ts' is part of the key"),
    ({"device": "a", "ts": datetime(2024, 1, 1)}, "Give the time a tzinfo"),
    ({"device": "a", "ts": "2024-01-01T00:00Z"}, "fromisoformat"),
    (reading("a", 9) | {None: ["surplus"]}, "name that is not text"),
    ({"device": "a", "ts": pd.Timestamp(1, tz="UTC")}, "finer than a microsecond"),
    ({}, "no fields"),
]


@pytest.mark.parametrize(("row", "words"), BAD_ROWS)
def test_a_bad_row_is_refused_at_once(table, row, words):
    given = [reading("a", 0), row, reading("a", 1)]
    with table.writer() as writer:
        with pytest.raises(intarsia.SchemaMismatchError, match=words) as caught:
            writer.write(given)
        with pytest.raises(intarsia.SchemaMismatchError, match=words):
            writer.write(row)
    assert caught.value.rows == given and table.version() == 1

    refusals = []
    with table.writer(on_error=lambda rows, error: refusals.append((rows, error))) as writer:
        writer.write(given)
        [(refused, error)] = refusals
    assert refused == error.rows == [row] and words in str(error)
    assert table.scan().count() == 2 and error.table_root == table.root()


@pytest.mark.parametrize("other", [None, 1, "text", ("a", hour(9))])
def test_what_is_no_dict_in_a_list_is_refused_like_any_bad_row(table, other):
    given, refused = [reading("a", 0), other, reading("a", 1)], []
    with table.writer() as writer, pytest.raises(intarsia.SchemaMismatchError) as caught:
        writer.write(given)
    assert "as in a dict" in str(caught.value) and caught.value.rows == given
    with table.writer(on_error=lambda rows, _: refused.extend(rows)) as writer:
        writer.write(given)
        writer.write([other])
    assert refused == [other, other] and column(table, "ts") == [hour(0), hour(1)]


def test_the_bad_rows_of_a_source_are_found_and_come_back_as_a_table(table):
    data = readings(range(50), "a").drop_columns("temp")
    data = data.append_column("temp", [[2**53 + 1 if n in (7, 31) else n for n in range(50)]])
    refused = []
    with table.writer(on_error=lambda rows, _: refused.append(rows)) as writer:
        writer.write(data)
        writer.write(data.set_column(3, "temp", [["x"] * 50]))
    assert refused[:2] == [data.slice(7, 1), data.slice(31, 1)] and len(refused[2]) == 50
    assert table.scan().count() == 48 and writer.stats().rows_refused == 52


@pytest.mark.parametrize("given", ["path", 3])
def test_other_things_are_no_rows(table, given):
    with table.writer() as writer, pytest.raises(TypeError):
        writer.write(given)


@pytest.mark.parametrize(
    "options",
    [
        dict(flush="0s"),
        dict(max_rows=0),
        dict(duplicates="all"),
        dict(on_error=1),
        dict(maintain=1),
    ],
)
def test_bad_options_are_refused(table, options):
    with pytest.raises((intarsia.InputError, TypeError, ValueError), match=next(iter(options))):
        table.writer(**options)


REPEATS = [reading("a", 1.5, temp=-1), reading("a", 9, temp=9), reading("a", 9.5, temp=-9)]


def test_repeated_buckets_are_refused_and_the_others_stored(series, judges):
    writer = series.writer(flush="1h")
    writer.write(REPEATS)
    with pytest.raises(intarsia.DuplicateKeyError, match='duplicates="first"') as caught:
        writer.flush()
    writer.close()
    assert caught.value.rows == [REPEATS[0], REPEATS[2]] and caught.value.conflict_count == 2
    judges.agree(series, readings(range(4)), [filled(REPEATS[1])])


def test_a_repeat_is_found_far_from_its_twin_in_a_large_flush(table):
    data = readings(range(20_000), "a")
    late = readings([19_999], "a").set_column(1, "ts", pa.array([hour(0.5)], data["ts"].type))
    refused = []
    with table.writer(flush="1h", on_error=lambda rows, _: refused.append(rows)) as writer:
        for batch in data.to_batches(1000):
            writer.write(batch)
        writer.write(late)
    assert refused == [late] and rows(table) == rows(data)


def test_a_buffered_batch_is_fitted_again_if_its_column_changes(root):
    data = numbered(x=[1, 2**40, 3])
    table, refused = create_numbered(root, schema=data.schema), []
    with table.writer(flush="1h", on_error=lambda rows, _: refused.append(rows)) as writer:
        writer.write(data)
        intarsia.Table.open(table.root()).retype_column("x", pa.int32())
    assert refused == [data.slice(1, 1)] and column(table, "x") == [1, 3]


def test_a_refusal_in_the_background_reaches_the_next_call_whose_rows_are_kept(series):
    with series.writer(flush="5ms") as writer:
        writer.write(readings([0], "a"))
        wait_until(lambda: writer.stats().rows_refused == 1)
        with pytest.raises(intarsia.DuplicateKeyError, match="this call are buffered") as caught:
            writer.write(reading("a", 9))
    assert caught.value.rows == readings([0], "a") and series.scan().count() == 9


def test_on_error_may_write_and_its_failure_loses_no_row(series):
    def move_or_fail(refused, _):
        if refused[0]["device"] == "b":
            raise ValueError("no")
        writer.write(refused[0] | {"device": "moved"})

    with series.writer(flush="1h", on_error=move_or_fail) as writer:
        writer.write(reading("b", 0))
        with pytest.raises(intarsia.DuplicateKeyError, match="ValueError") as caught:
            writer.flush()
        writer.write(reading("a", 0))
    assert caught.value.rows == [reading("b", 0)] and column(series, "device")[-1] == "moved"


def test_first_drops_the_later_rows(series, judges):
    with series.writer(duplicates="first") as writer:
        writer.write(REPEATS)
    assert writer.stats().rows_dropped == 2
    judges.agree(series, readings(range(4)), [filled(REPEATS[1])])


def test_last_merges_at_the_same_key_and_replaces_elsewhere_in_the_bucket(series, judges, mode):
    with series.writer(flush="1h", duplicates="last", mode=mode) as writer:
        writer.write(
            [reading("a", 0, temp=10), reading("a", 1, note=None), reading("a", 2.5, temp=12)]
        )
        writer.write([reading("a", 9, temp=1, note="x"), reading("a", 9, temp=2)])
        writer.write([reading("a", 3.5, note="gone"), reading("a", 3, temp=13)])
    assert series.version() == 3 and writer.stats().rows_replaced == 6
    expected = [
        *(reading("a", 0, temp=10, note="a0"), reading("a", 1, temp=1), reading("a", 2.5, temp=12)),
        *(reading("a", 3, temp=13), reading("a", 9, temp=2, note="x")),
    ]
    assert rows(series) == rows(readings(range(4), "b"), list(map(filled, expected)))
    series.fold()
    judges.agree(series, series)


def test_a_repeat_is_a_patch_if_the_mode_says_so_and_no_partition_forbids(root, series, table_of):
    with series.writer(duplicates="last", mode="patch") as writer:
        writer.write([reading("a", 0, temp=10), reading("a", 9)])
    assert series.info().pending_patches == 1
    parted = table_of(numbered(site=["x"]), keys=["id"], partition_by=["site"])
    with parted.writer(duplicates="last", mode="patch") as writer:
        writer.write({"id": 0, "site": "y"})
    assert column(parted, "site") == ["y"]


def test_only_a_new_row_needs_the_required_columns(root):
    fields = [pa.field("id", pa.int64()), pa.field("a", pa.int64(), False), ("b", pa.int64())]
    table, refused = create_numbered(root, schema=pa.schema(fields), ingest_time=True), []
    with table.writer(
        flush="1h", duplicates="last", on_error=lambda r, _: refused.extend(r)
    ) as writer:
        writer.write({"id": 1, "a": 1})
        writer.flush()
        arrived = column(table, "_ingest_ts")
        writer.write([{"id": 1, "b": 2}, {"id": 2, "b": 2}])
    assert refused == [{"id": 2, "b": 2}]
    assert rows(table) == rows([{"id": 1, "a": 1, "b": 2, "_ingest_ts": arrived[0]}])


def test_a_table_with_no_key_takes_every_row(table_of):
    table = table_of(numbered(a=[1]))
    with table.writer() as writer:
        writer.write([{"id": 0, "a": 1}] * 2)
    assert table.scan().count() == 3
    with pytest.raises(intarsia.SchemaMismatchError, match="no key"):
        table.writer(duplicates="last")


def test_new_columns_come_in_the_same_commit(series, judges):
    key = uuid4()
    with series.writer(flush="1h", new_columns="add") as writer:
        writer.write(reading("c", 0, wind=20, big=2**60 + 1, later=None, xs=[1], key=key))
        writer.write(reading("c", 1, wind=20.5, later="now", xs=[1.5]))
        writer.write(readings([2], "c").append_column("small", pa.array([1], pa.int32())))
        with pytest.raises(intarsia.SchemaMismatchError, match="wind"):
            writer.write(reading("c", 3, wind="calm"))
        with pytest.raises(intarsia.SchemaMismatchError, match="Wind"):
            writer.write(reading("c", 3, Wind=1))
    added = dict(zip(series.schema().names[4:], series.schema().types[4:], strict=True))
    assert added.pop("xs").value_type == added.pop("wind") == pa.float64()
    assert added == dict(big=pa.int64(), key=pa.uuid(), later=pa.string(), small=pa.int32())
    assert series.version() == 3 and column(series, "wind")[:2] == [20, 20.5]
    judges.agree(series, series)


def test_the_first_write_gives_a_table_its_schema(root, judges):
    table = create_series(root)
    with table.writer(flush="1h") as writer:
        writer.write({"device": 7, "ts": hour(0), "temp": 20, "note": None})
        writer.flush()
        writer.write({"device": 7, "ts": hour(1), "temp": 20.5, "note": "late"})
        with pytest.raises(intarsia.SchemaMismatchError, match="tmep"):
            writer.write({"device": 7, "ts": hour(2), "tmep": 1})
    assert table.schema().types == [
        pa.int64(),
        pa.timestamp("us", "UTC"),
        pa.float64(),
        pa.string(),
    ]
    judges.agree(table, table)


def test_a_column_that_another_handle_adds_can_be_written(series):
    with series.writer(flush="1h") as writer:
        writer.write(reading("c", 0))
        intarsia.Table.open(series.root()).add_columns(pa.schema({"x": pa.int64()}))
        writer.write(reading("c", 1, x=1))
    assert column(series, "x")[0] == 1


def test_threads_share_a_writer_whose_buffer_fills(table, small_memory):
    def write(device):
        for at in range(1500):
            writer.write(reading(device, at, temp=at))

    with table.writer(flush="20ms") as writer:
        threads = [threading.Thread(target=write, args=[device]) for device in "abcd"]
        for thread in threads:
            thread.start()
        writer.write(readings(range(20_000), "e"))
        for thread in threads:
            thread.join()
    assert table.scan().count() == writer.stats().rows_committed == 26_000
    assert table.verify(deep=True).ok


def test_it_keeps_files_and_history_short_unless_told_not_to(root):
    table = create_numbered(root)
    with table.writer(flush="1h", maintain=False) as writer:
        for number in range(160):
            writer.write({"id": number})
            writer.flush()
    assert table.info().files == len(table.history()) == 160
    table.writer().close()
    assert table.info().files == 1 and len(table.history()) <= 101
    assert column(table, "id") == list(range(160))


@pytest.mark.disk
@pytest.mark.parametrize(
    "ending",
    [
        "write()",
        "threading.Thread(target=write).start()",
        "write(); os.fork() or sys.exit(); os.wait()",
        "p = multiprocessing.get_context('fork').Process(target=write); p.start(); p.join()",
    ],
    ids=["plain", "thread", "fork", "multiprocessing"],
)
def test_a_normal_exit_flushes_once(table_of, ending):
    table = table_of(numbered(a=[1]))
    script = f"""
        import multiprocessing, os, sys, threading, intarsia
        def write():
            intarsia.Table.open(sys.argv[1]).writer(flush="1h").write(dict(id=1))
        {ending}
    """
    output_of(start_python(script, table.root()))
    assert table.refresh() == 3 and column(table, "id") == [0, 1]


def test_commits_through_a_catalog_and_is_thinned_there(pyiceberg_catalog):
    theirs = pyiceberg_catalog.create_table("db.t", pa.schema({"id": pa.int64()}))
    table = intarsia.Table.from_pyiceberg(theirs)
    with table.writer(flush="1h", new_columns="add", maintain=False) as writer:
        for number in range(112):
            writer.write({"id": number, "x": 1})
            writer.flush()
            if number == 3:
                table.delete_where("id = 0")
    table.maintain()
    assert len(table.history()) in (102, 103)
    assert sorted(theirs.refresh().scan().to_arrow()["id"].to_pylist()) == list(range(1, 112))
    assert table.scan(as_of=table.history()[0].timestamp).count() in (4, 3)


def test_a_new_decimal_column_has_room(table):
    with table.writer(new_columns="add") as writer:
        writer.write(reading("a", 0, price=Decimal("1.1")))
        writer.flush()
        writer.write(reading("a", 1, price=Decimal("21.55")))
    assert column(table, "price") == [Decimal("1.1"), Decimal("21.55")]


def test_a_flush_in_the_background_hides_no_correction_from_set_columns(table):
    table.append(readings([0], "a"))
    with table.writer(flush="1ms") as writer:
        values = table.scan(["device", "ts", "temp"]).to_arrow()
        intarsia.Table.open(table.root()).update_where("device = 'a'", {"temp": 99})
        writer.write(reading("b", 0))
        wait_until(lambda: writer.stats().rows_committed == 1)
        with pytest.raises(intarsia.ConflictError, match="temp"):
            table.set_columns(values)
    assert column(table, "temp") == [99, None]


def test_write_does_not_wait_for_an_on_error_that_waits_for_its_caller(table):
    lock, has_begun, refused = threading.Lock(), threading.Event(), []

    def on_error(given, error):
        has_begun.set()
        with lock:
            refused.extend(given)

    with table.writer(flush="1ms", on_error=on_error) as writer, lock:
        writer.write([reading("a", 0)] * 2)
        has_begun.wait()
        writer.write([reading("a", 1), reading("a", 2)])
    assert refused == [reading("a", 0)] and table.scan().count() == 3


def test_close_waits_for_an_on_error_that_uses_the_writer(table):
    has_flushed, has_ended = threading.Event(), threading.Event()

    def on_error(given, error):
        writer.write([row | {"device": "again"} for row in given])
        writer.flush()
        has_flushed.set()
        time.sleep(0.1)
        has_ended.set()

    with table.writer(flush="1ms", on_error=on_error) as writer:
        writer.write([reading("a", 0)] * 2)
        has_flushed.wait()
    assert has_ended.is_set() and column(table, "device") == ["a", "again"]


def test_the_newest_rows_stay_in_small_files_and_the_old_ones_are_merged(root):
    table, draw = create_numbered(root), np.random.default_rng(0)
    for begin in range(0, 1_000_000, 250_000):
        with table.writer(flush="1h") as writer:
            for first in range(begin, begin + 250_000, 5000):
                writer.write(pa.table({"id": range(first, first + 5000), "x": draw.random(5000)}))
                writer.flush()
        # A round that close() had no time for is made up.
        with table.start_maintenance(idle="1ms") as worker:
            wait_until(lambda: worker.rounds > 0)
    sizes = [file.row_count for file in table.scan().files()]
    [newest] = table.scan(filter="id = 999999").files()
    assert newest.row_count <= 100_000 < max(sizes) and len(sizes) < 20
