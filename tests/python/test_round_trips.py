"""Data that has passed through pandas, and sources that are given twice."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import IS_DUCKDB_1, column, refused, rows
from sample_types import EVERY_TYPE
from series import keyed, numbered, readings

import intarsia

LARGE = 1577134800018226901


def test_a_frame_holds_every_value_and_can_be_written_back(table_of):
    data = numbered(
        **EVERY_TYPE,
        large=[LARGE, None, 0],
        nan=[float("nan"), None, 1.0],
        lists=[[LARGE, None], None, []],
        inside=[{"n": LARGE}, {"n": None}, None],
        far=pa.array([-(10**6), 10**7, None], pa.int32()).cast(pa.date32()),
    )
    table = table_of(data, keys=["id"])
    before = table.scan().to_arrow()
    frame = table.scan().to_pandas()
    assert frame["large"][0] == LARGE and frame["id"].dtype == "int64"
    table.upsert(frame)
    assert table.changes(2).read_all().num_rows == 0
    assert rows(table.scan().to_arrow().drop_columns("far")) == rows(before.drop_columns("far"))


@pytest.mark.parametrize("wrap", [lambda s: s, lambda s: {"y": s}, lambda s: s.to_frame("y")])
def test_a_series_in_another_order_is_refused(table_of, wrap):
    table = table_of(numbered(x=[3, 1, 2], y=[0, 0, 0]))

    def fill(series_of):
        compute = lambda batch: wrap(series_of(batch.to_pandas()))  # noqa: E731
        table.backfill(compute, reads=["id", "x"], columns=["y"])

    with refused(table, intarsia.SchemaMismatchError, r"as sort_index\(\) does"):
        fill(lambda frame: frame["x"].sort_values())
    fill(lambda frame: frame["x"].sort_values().sort_index())
    assert column(table, "id", "y = 3") == [0]


def test_a_series_may_be_indexed_by_the_batchs_own_column(table_of):
    table = table_of(numbered(5, x=[3, 1], y=[0, 0]))
    table.backfill(lambda b: b.to_pandas().set_index("id")["x"], reads=["id", "x"], columns=["y"])
    assert column(table, "id", "y = 3") == [5]


class Wrapper:
    """A stream of another library, which gives its rows once."""

    def __init__(self, data):
        self._batches, self._schema = iter(data.to_batches()), data.schema

    def __arrow_c_stream__(self, requested_schema=None):
        batches = (batch for batch in self._batches)
        return pa.RecordBatchReader.from_batches(self._schema, batches).__arrow_c_stream__()


@pytest.mark.parametrize("kind", ["file", "reader", "query", "wrapper", "polars"])
def test_a_source_that_was_read_from_does_not_pass_for_empty(series, tmp_path, kind):
    data = readings([0, 0, 1])
    data.to_pandas().to_csv(tmp_path / "day.csv", index=False)
    session = intarsia.Session()
    session.register_arrow("day", data)
    make = {
        "file": lambda: intarsia.read_file(tmp_path / "day.csv"),
        "reader": data.to_reader,
        "query": lambda: session.sql_reader("FROM day"),
        "wrapper": lambda: Wrapper(data),
        "polars": lambda: pl.DataFrame(data).lazy().collect_batches(),
    }[kind]
    day = make()
    with refused(series, intarsia.KeyMatchError):
        series.upsert(day, delete_missing="TRUE")
    for call in (
        lambda: series.upsert(day, delete_missing="TRUE", duplicates="last"),
        lambda: series.overwrite(day),
    ):
        with refused(series, intarsia.InputError, "read from before.*Make it anew"):
            call()
    series.upsert(make(), delete_missing="TRUE", duplicates="last")
    assert rows(series) == rows(readings([0, 1]))


@pytest.mark.parametrize("read", ["read_all", "read_next_batch"])
def test_our_reader_that_the_user_has_read_is_refused_and_an_unread_one_is_not(series, read):
    reader = series.scan().to_reader()
    getattr(reader, read)()
    with refused(series, intarsia.InputError, "read from before"):
        series.overwrite(reader)
    reader = keyed([("a", 0)], temp=[9.0]).to_reader()
    with refused(series, intarsia.QueryError):
        series.upsert(reader, delete_missing="nonsense")
    assert series.upsert(reader).rows_updated == 1


def test_a_typed_null_clears_a_nested_column(table_of):
    table = table_of(numbered(items=EVERY_TYPE["list"], pairs=EVERY_TYPE["map"]))
    nulls = {name: pa.scalar(None, table.schema().field(name).type) for name in ("items", "pairs")}
    table.update_where("TRUE", nulls)
    assert table.scan(filter="items IS NULL AND pairs IS NULL").count() == 3


def test_a_fixed_type_past_the_limit_is_refused(series):
    with refused(series, intarsia.SchemaMismatchError, "128 MiB. Use the type binary"):
        series.add_columns(pa.schema({"blob": pa.binary(2**27 + 1)}))
    series.add_columns(pa.schema({"blob": pa.binary()}))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_parameter_keeps_its_nanoseconds(table_of, zone):
    times = pa.array([LARGE, LARGE + 1], pa.timestamp("ns", zone))
    session = intarsia.Session()
    session.register_tstable("t", table_of(numbered(ts=times), format_version=3))
    time = pd.Timestamp(LARGE, tz=zone)
    if zone and IS_DUCKDB_1:
        for query, params in [("SELECT $1", [time]), ("SELECT ts FROM t", None)]:
            with pytest.raises(intarsia.QueryError, match="Install DuckDB 2"):
                session.sql(query, params=params)
        return
    assert session.sql("SELECT id FROM t WHERE ts = $1", params=[time])["id"].to_pylist() == [0]
    assert session.sql("SELECT id FROM t WHERE ts > $t", params={"t": time})["id"].to_pylist() == [
        1
    ]
