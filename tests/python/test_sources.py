"""Any Arrow data is a source. It is read once, and may fail."""

from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest
from checks import refused, rows
from series import create_series, keyed, readings, stream, updated

import intarsia


class OnlyStream:
    def __init__(self, data):
        self.__arrow_c_stream__ = data.__arrow_c_stream__


class OnlyArray:
    def __init__(self, data):
        self.__arrow_c_array__ = data.to_batches()[0].__arrow_c_array__


SOURCES = {
    "batch": lambda data: data.to_batches()[0],
    "reader": lambda data: data.to_reader(max_chunksize=1),
    "empty batches": lambda data: pa.RecordBatchReader.from_batches(
        data.schema, [data.to_batches()[0][:0], *data.to_batches()]
    ),
    "stream capsule": OnlyStream,
    "array capsule": OnlyArray,
    "polars": pl.from_arrow,
    "pandas": lambda data: data.to_pandas(),
    "pandas with an unnamed index": lambda data: data.to_pandas().set_axis([9, 3, 4]),
    "pandas with a named index": lambda data: data.to_pandas().set_index("ts"),
    "duckdb": lambda data: duckdb.connect().from_arrow(data),
}

# Every call that takes a source.
WRITES = {
    "append": lambda table, source: table.append(source),
    "new_append": lambda table, source: table.new_append().add(source),
    "overwrite": lambda table, source: table.overwrite(source),
    "dynamic_overwrite": lambda table, source: table.dynamic_partition_overwrite(source),
    "delete_by_equality": lambda table, source: table.delete_by_equality(source, ["note"]),
    "update_rows": lambda table, source: table.update_rows(
        source, columns=["temp", "note"], expected_version=table.version()
    ),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_any_arrow_data_can_be_appended_and_assigned(series, kind):
    series.append(SOURCES[kind](readings([4], "abc")))
    before = pa.concat_tables([readings(range(4)), readings([4], "abc")])
    source = keyed([("c", 4), ("a", 0), ("b", 2)], temp=[7.5, None, 9.0])
    series.update_rows(SOURCES[kind](source), columns=["temp"], expected_version=3)
    assert rows(series) == rows(updated(before, source))


@pytest.mark.parametrize("call", WRITES)
def test_path_list_dict_or_function_is_a_type_error(series, call):
    data = readings([0])
    for source in ("rows.csv", Path("rows.csv"), data.to_pylist(), data.to_pydict(), lambda: data):
        with refused(series, TypeError):
            WRITES[call](series, source)


@pytest.mark.parametrize("call", WRITES)
def test_source_that_raises_halfway_comes_back_with_its_message(table_of, call):
    table = table_of(readings([0]), keys=["device", "ts"], partition_by=["device"])
    first = readings([0]).select(["note"]) if call == "delete_by_equality" else readings([0])
    with refused(table, intarsia.InputError, "the sensor fell off"):
        WRITES[call](table, stream(first, RuntimeError("the sensor fell off")))


def test_interrupted_source_commits_nothing(series):
    with refused(series, KeyboardInterrupt):
        series.append(stream(readings([4]), KeyboardInterrupt()))


def test_scan_of_one_table_is_a_source_for_another(series, tmp_path):
    copy = create_series(tmp_path / "copy")
    copy.append(series.scan())
    assert rows(copy) == rows(readings(range(4)))


def test_source_may_stream_from_the_table_that_it_updates(series):
    scan = series.scan(["device", "ts", "temp"], "temp > 1")
    report = series.update_rows(scan.to_reader(), columns=["temp"], expected_version=2)
    assert (report.rows_updated, rows(series)) == (4, rows(readings(range(4))))
