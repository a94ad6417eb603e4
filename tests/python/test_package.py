"""What the Python layer adds to the engine: argument types, settings, reports and warnings."""

import json
import pickle
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from checks import refused, rows
from series import create_numbered, create_series, hour, keyed, numbered, readings, stream

import intarsia


def test_every_public_name_exists_and_is_documented():
    for name in intarsia.__all__:
        exported = getattr(intarsia, name)
        methods = [n for n in vars(exported) if isinstance(exported, type) and n[0] != "_"]
        callables = [m for n in methods if callable(m := getattr(exported, n))]
        assert all(thing.__doc__ for thing in [exported, *callables]), name
    assert not hasattr(intarsia, "absent")


def test_package_and_library_share_one_version():
    written = (Path(__file__).parents[2] / "VERSION").read_text().strip()
    assert intarsia.__version__ == intarsia._core.library_version() == written


def assign(table, **options):
    defaults = {"columns": ["temp"], "expected_version": 2}
    return table.update_rows(keyed([("a", 0)], temp=[9.0]), **defaults | options)


@pytest.mark.parametrize(
    ("call", "error", "names"),
    [
        (lambda t: t.scan("temp"), TypeError, "columns"),
        (lambda t: t.scan([1]), TypeError, "columns"),
        (lambda t: t.scan(filter=True), TypeError, "filter"),
        (lambda t: t.scan(version=True), TypeError, "version"),
        (lambda t: t.scan(version=0), ValueError, "version"),
        (lambda t: t.scan(limit=-1), ValueError, "limit"),
        (lambda t: t.scan(snapshot_id=2**63), ValueError, "snapshot_id"),
        (lambda t: t.scan(as_of=datetime(2024, 1, 1)), ValueError, "time zone"),
        (lambda t: t.scan(as_of=17), TypeError, "as_of"),
        (lambda t: t.append(readings([9]), batch_id=7), TypeError, "batch_id"),
        (lambda t: t.append(readings([9]), max_rows_per_row_group=0), ValueError, "max_rows"),
        (lambda t: t.append("rows.csv"), TypeError, "read_file"),
        (lambda t: t.add_columns([("x", pa.int64())]), TypeError, "Schema"),
        (lambda t: t.retype_column("temp", "string"), TypeError, "DataType"),
        (lambda t: t.delete_where(None), TypeError, "filter"),
        (lambda t: t.delete_where("TRUE", mode="fast"), ValueError, "merge-on-read"),
        (lambda t: t.set_properties({"a": [1]}), TypeError, "'a'"),
        (lambda t: t.tag("\ud800"), ValueError, "surrogate"),
        (lambda t: t.commit_metadata("{}"), TypeError, "metadata"),
        (lambda t: t.expire_snapshots("soon"), ValueError, "older_than"),
        (lambda t: t.expire_snapshots(timedelta(days=-1)), ValueError, "negative"),
        (lambda t: t.expire_snapshots(dry_run="no"), TypeError, "dry_run"),
        (lambda t: t.update_schema().move_column("temp"), ValueError, "exactly one"),
        (lambda t: t.update_schema().drop_column(()), ValueError, "empty"),
        (lambda t: setattr(t.new_append(), "retries", -1), ValueError, "retries"),
        (lambda t: assign(t, mode="fast"), ValueError, "mode"),
        (lambda t: assign(t, match=None), TypeError, "match"),
        (lambda t: assign(t, on_conflict="ignore"), ValueError, "rebase"),
        (lambda t: t.update_where("TRUE", [1]), TypeError, "values"),
        (lambda t: t.fold(executor=object()), TypeError, "executor"),
        (lambda t: t.maintain(expiry=1), TypeError, "expiry"),
        (lambda t: t.maintain(derive=1), TypeError, "derive"),
        (lambda t: t.derive("temp + 1"), TypeError, "columns"),
        (lambda t: t.derive({"x": 1}), TypeError, "definition of 'x'"),
        (lambda t: t.derive(mode="fast"), ValueError, "mode"),
        (lambda t: t.scan(compute=["temp + 1"]), TypeError, "compute"),
        (lambda t: t.last_full_window(None), TypeError, "length"),
        (lambda t: t.vacuum(None), TypeError, "older_than"),
        (lambda t: t.start_maintenance(idle=5), TypeError, "idle"),
        (lambda t: intarsia.Table(t.root()), TypeError, "Table.open"),
        (lambda t: intarsia.Table.open(t.root() + "\0"), ValueError, "location"),
    ],
)
def test_bad_argument_is_refused_by_name(series, call, error, names):
    with refused(series, error, names):
        call(series)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"ingest_time": "yes"}, TypeError),
        ({"storage_options": "moon"}, TypeError),
        ({"retention": "long"}, intarsia.InputError),
        ({"index_type": "float"}, ValueError),
        ({"index_granularity": 1.5}, TypeError),
        ({"entity_columns": "device"}, TypeError),
    ],
)
def test_create_refuses_an_option_before_it_writes(root, options, error):
    with pytest.raises(error, match=next(iter(options))):
        create_series(root, **options)
    assert not root.exists()


@pytest.mark.parametrize(
    ("seconds", "text"), [(172_800, "2d"), (129_600, "36h"), (300, "5m"), (1.5, "1500ms")]
)
def test_timedelta_is_stored_as_a_person_would_write_it(root, seconds, text):
    table = create_series(root, index_granularity=timedelta(seconds=seconds))
    assert table.index_spec()["index_granularity"] == text


def test_numbers_and_bools_are_properties_in_icebergs_spelling(series):
    series.set_properties({"gc.enabled": False, "answer": 42})
    assert (series.properties()["gc.enabled"], series.properties()["answer"]) == ("false", "42")


@pytest.mark.parametrize(
    ("cutoff", "expired"),
    [
        ("1h", 0),
        (timedelta(hours=1), 0),
        (datetime(2000, 1, 1, tzinfo=UTC), 0),
        (datetime(9000, 1, 1, tzinfo=UTC), 1),
    ],
)
def test_cutoff_is_a_time_or_how_long_ago(series, cutoff, expired):
    series.append(readings([4]))
    assert len(series.expire_snapshots(cutoff, dry_run=True).snapshots) == expired


def test_failed_source_is_an_input_error_with_its_cause(series):
    cause = ZeroDivisionError("the sensor fell off")
    with refused(series, intarsia.InputError, "ZeroDivisionError: the sensor fell off") as caught:
        series.append(stream(readings([4]), cause))
    assert caught.value.__cause__ is cause


def test_batch_that_belies_the_schema_of_its_source_is_refused(series):
    wrong = readings([5]).set_column(2, "temp", pa.array(["warm", "cold"]))
    with refused(series, intarsia.InputError, "batch|schema"):
        series.append(stream(readings([4]), wrong))


def test_data_that_arrow_cannot_take_is_an_input_error(series):
    with refused(series, intarsia.InputError, "temp"):
        series.append(pd.DataFrame({"temp": [1.5, "warm"]}))
    with refused(series, intarsia.InputError, "struct"):
        series.append(pa.array([1, 2]))


def test_pandas_index_is_a_column_only_where_it_is_named(root):
    index = pd.MultiIndex.from_arrays([[7, 8], ["p", "q"]], names=["id", None])
    table = create_numbered(root)
    table.append(pd.DataFrame({"x": [1, 2]}, index))
    table.append(pd.DataFrame({"x": [3]}, pd.RangeIndex(9, 10, name="id")))
    assert rows(table) == rows(numbered(7, x=[1, 2, 3]))


def test_deepest_schema_crosses_in_both_directions(root, tmp_path):
    kind, value = pa.int64(), 1
    for _ in range(63):
        kind, value = pa.struct([("a", kind)]), {"a": value}
    table, copy = create_numbered(root), create_numbered(tmp_path / "copy")
    table.append(numbered(x=pa.array([value], kind)))
    copy.append(table.scan())
    assert copy.scan().to_reader().read_all()["x"].to_pylist() == [value]


def test_errors_keep_their_class_through_a_reader(series, tmp_path):
    reader, source = series.scan().to_reader(), series.scan()
    [file] = series.scan().files()
    Path(file.path).unlink()
    for read in (reader.read_all, lambda: create_series(tmp_path / "copy").append(source)):
        with pytest.raises(intarsia.CorruptTableError) as caught:
            read()
        assert (caught.value.path, caught.value.table_root) == (file.path, series.root())
    with pytest.raises(OSError, match=file.path):
        pa.table(source)


def test_errors_pickle_with_all_their_attributes(series):
    stale = intarsia.Table.open(series.root())
    series.append(readings([4]))
    with pytest.raises(intarsia.ConflictError) as conflict:
        assign(stale)
    with pytest.raises(intarsia.DuplicateKeyError) as duplicate:
        series.append(readings([4.5], "a"))
    conflict, duplicate = pickle.loads(pickle.dumps([conflict.value, duplicate.value]))
    assert (conflict.expected, conflict.found, conflict.table_root) == (2, 3, series.root())
    assert (duplicate.conflict_count, duplicate.example_key) == (1, {"device": "a", "ts": hour(4)})


def test_key_beyond_datetime_still_gives_its_error(series):
    far = pa.array([2**62], pa.timestamp("us", "UTC"))
    source = pa.table({"device": ["a"], "ts": far, "temp": [0.0]})
    with pytest.raises(intarsia.KeyMatchError) as caught:
        series.update_rows(source, columns=["temp"], expected_version=2)
    assert caught.value.example_key["ts"] == far[0]


def test_reports_print_aligned_and_become_json(series):
    report = series.append(readings(range(4, 1004)))
    assert "  row_count          2,000" in str(report).split("\n")
    assert isinstance(report.files, tuple) and pickle.loads(pickle.dumps(report)) == report
    info = json.loads(json.dumps(series.info().to_dict()))
    assert info["schema"][0] == {"name": "device", "type": "string", "nullable": False}
    assert "device: string, ts: timestamp" in str(series.info())


def test_history_is_a_report_and_a_sequence(series):
    series.append(readings([4]))
    history = series.history()
    assert (len(history), [s.version for s in history], history[-1].added_rows) == (2, [2, 3], 2)
    assert history["snapshots"] == history.snapshots == history[:] and history[0] in history
    assert history.to_dict()["snapshots"][0]["operation"] == "append"
    assert str(history[1].snapshot_id) in str(history).split("\n")[2]


@pytest.fixture
def settings():
    """Reads the engine's settings, and restores the defaults afterwards."""
    core = intarsia._core
    yield lambda: (core.memory_limit(), core.threads(), core.scratch_dir())
    intarsia.configure(memory_limit=None, threads=None, scratch_dir=None, progress=None)


def test_configure_changes_what_is_given_and_none_restores_it(settings, tmp_path):
    intarsia.configure(memory_limit=None, threads=None, scratch_dir=None)
    default = settings()
    intarsia.configure(memory_limit="64MiB", scratch_dir=tmp_path)
    intarsia.configure(threads=3)
    assert settings() == (64 << 20, 3, str(tmp_path))
    intarsia.configure(memory_limit=None, scratch_dir=None)
    assert settings() == (default[0], 3, default[2])


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"memory_limit": "plenty"}, ValueError),
        ({"memory_limit": 1000}, ValueError),
        ({"memory_limit": 0}, ValueError),
        ({"memory_limit": 1e9}, TypeError),
        ({"threads": 0}, ValueError),
        ({"scratch_dir": "no/such/folder"}, ValueError),
        ({"progress": "yes"}, TypeError),
    ],
)
def test_bad_setting_changes_none(settings, options, error):
    before = settings()
    with pytest.raises(error):
        intarsia.configure(**{"threads": 7} | options)
    assert settings() == before


def test_engine_warning_points_at_the_caller_and_can_be_an_error(root):
    table = create_series(root, retention="1d")
    with warnings.catch_warnings(action="error"), pytest.raises(intarsia.IntarsiaWarning):
        table.append(readings([0]))
    assert table.refresh() == 1
    with pytest.warns(intarsia.IntarsiaWarning, match="retention") as caught:
        table.append(readings([0]))
    assert caught[0].filename == __file__
