"""Ordered scans, `get` and `latest`, and what every time-series query has in common."""

from datetime import date

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import counted, rows
from series import (
    READINGS,
    create_numbered,
    create_series,
    hour,
    keyed,
    numbered,
    patch,
    readings,
    stream,
)

import intarsia

LOWEST, HIGHEST = -(2**63), 2**63 - 1
RESULTS = {
    "scan": lambda table: table.scan(["device", "ts", "temp"], order="key"),
    "join": lambda table: table.join_asof(
        keyed([(device, at) for device in "ab" for at in range(4)]), ["temp"]
    ),
    "resample": lambda table: table.resample("1h", {"temp": "max(temp)"}),
}


@pytest.mark.parametrize("call", RESULTS)
def test_a_result_stays_at_its_version_for_every_reader(series, call):
    result = RESULTS[call](series)
    expected = readings(range(4)).drop_columns("note").sort_by("device").to_pylist()
    series.append(readings([-1, 4]))
    patch(series, keyed([("a", 0)], temp=[9.0]))
    unfinished = result.to_reader()
    assert result.to_arrow().to_pylist() == result.to_arrow().to_pylist() == expected
    assert result.to_pandas().to_dict("records") == expected
    assert result.to_polars().to_dicts() == pl.DataFrame(result).to_dicts() == expected
    assert pa.table(result).schema == result.schema()
    with duckdb.connect() as sql:
        assert sql.sql("FROM result").to_arrow_table().to_pylist() == expected
    assert unfinished.read_all().to_pylist() == expected


@pytest.mark.parametrize("state", [{"version": 3}, {"tag": "then"}], ids=str)
def test_an_earlier_state_answers_with_its_own_names_and_patches(series, state):
    patch(series, keyed([("a", 3)], temp=[9.0]))
    series.tag("then")
    change = series.update_schema().rename_column("device", "unit").rename_column("ts", "at")
    change.rename_column("temp", "heat").drop_column("note").commit()
    series.append(pa.table({"unit": ["a"], "at": [hour(4)], "heat": [4.0]}))
    key, then = keyed([("a", 3)]), {"device": "a", "ts": hour(3), "temp": 9, "note": "a3"}

    assert series.get(key, **state).to_pylist() == [then]
    assert series.latest(entity={"device": "a"}, **state).to_pylist() == [then]
    assert rows(series.scan(order="key", entity="a", start=hour(3), **state)) == rows([then])
    joined = series.join_asof(keyed([("a", 5)]), skip_nulls=True, **state)
    assert rows(joined) == rows([then | {"ts": hour(5)}])
    rise = series.resample("1h", {"r": "increase(temp)"}, entity="a", start=hour(3), **state)
    assert rows(rise) == rows([{"device": "a", "ts": hour(3), "r": 7}])
    now = series.join_asof(keyed([("a", 5)]).rename_columns(["unit", "at"]))
    assert now.to_arrow()["heat"].to_pylist() == [4]
    assert series.latest()["heat"].to_pylist() == [4, 3]


@pytest.mark.parametrize(
    ("entity", "expected"),
    [
        ("b", "b"),
        (["c", "a", "c", "z"], "ac"),
        ([], ""),
        (np.array(["c", "a"]), "ac"),
        (pa.chunked_array([["c"], ["a"]]), "ac"),
        (pa.array(["c", "a"]).dictionary_encode(), "ac"),
        (pd.Series(["c", "a"]), "ac"),
        (pl.Series(["c", "a"]), "ac"),
        (pd.DataFrame({"device": ["c", "a"]}), "ac"),
        (pl.DataFrame({"device": ["c", "a"]}), "ac"),
        (pa.array([], pa.string()), ""),
    ],
)
def test_entities_may_be_named_in_many_ways(root, entity, expected):
    table = create_series(root)
    table.append(readings([0], "cba"))
    for found in (
        table.latest(entity=entity),
        table.scan(order="key", entity=entity).to_arrow(),
        table.scan(entity=entity).to_arrow().sort_by("device"),
        table.resample("1h", {"n": "count()"}, entity=entity).to_arrow(),
    ):
        assert found["device"].to_pylist() == list(expected)


def test_entities_are_picked_as_pairs_or_by_one_column(root):
    table = create_numbered(root, entity_columns=["p", "q"])
    table.append(numbered(p=[1, 1, 2, 2], q=list("xyxy")))
    for entity, expected in [([(1, "y"), (2, "x")], [1, 2]), ({"q": "y"}, [1, 3])]:
        assert table.scan(order="key", entity=entity).to_arrow()["id"].to_pylist() == expected
        assert table.scan(entity=entity).count() == 2
        filled = table.resample(9, {"n": "count()"}, entity=entity, start=0, end=9, fill="null")
        assert filled.to_arrow()["n"].to_pylist() == [1, 1]


@pytest.mark.parametrize("order", [None, "key"])
@pytest.mark.parametrize("end", [date(2024, 1, 1), "2024-01-01", "2024-01-01T05:00Z", hour(5)])
def test_a_range_is_half_open_and_in_the_tables_zone(root, order, end):
    table = create_series(root, timezone="America/New_York")
    table.append(readings(range(8)))
    scan = table.scan(order=order, entity="a", start="2023-12-31T22:00", end=end)
    assert rows(scan) == rows(readings([3, 4], "a"))
    assert scan.count() == 2


@pytest.mark.parametrize("spell", [pd.Timestamp, lambda nanos: pd.Timestamp(nanos).isoformat()])
def test_a_range_of_nanoseconds_is_exact(root, spell):
    data = pa.table({"id": pa.array([1000, 1001, 1002, 1003], pa.timestamp("ns")), "v": range(4)})
    table = create_numbered(root, index_type="timestamp", schema=data.schema, format_version=3)
    table.append(data)
    bounds = {"start": spell(1001), "end": spell(1003)}
    assert table.scan(order="key", **bounds).to_arrow()["v"].to_pylist() == [1, 2]
    assert table.resample("1ns", {"v": "sum(v)"}, **bounds).to_arrow()["v"].to_pylist() == [1, 2]
    assert table.get(data.slice(1, 1))["v"].to_pylist() == [1]


def test_a_bound_that_is_finer_than_the_index_is_not_rounded_down(series):
    start, end = (pd.Timestamp(hour(at)) + pd.Timedelta(1, "ns") for at in (1, 2))
    assert rows(series.scan(start=start, end=end)) == rows(readings([2]))


def test_the_ends_of_the_range_are_keys_like_any_other(root):
    table = create_numbered(root)
    for index in (HIGHEST, LOWEST, 0):
        table.append(pa.table({"id": [index], "v": [str(index)]}))

    def scanned(**bounds):
        return table.scan(order="key", **bounds).to_arrow()["id"].to_pylist()

    assert scanned() == [LOWEST, 0, HIGHEST]
    assert (scanned(start=HIGHEST), scanned(end=LOWEST)) == ([HIGHEST], [])
    found = table.get(pa.table({"id": [HIGHEST, LOWEST + 1, LOWEST]}))
    assert found["v"].to_pylist() == [str(HIGHEST), None, str(LOWEST)]


def test_an_empty_table_gives_no_rows_but_one_for_each_key(root):
    table = create_series(root)
    assert table.scan(order="key").to_arrow().num_rows == table.latest().num_rows == 0
    table.append(readings([0]))
    table.delete_where("true")
    assert table.scan(order="key").to_arrow().num_rows == table.latest().num_rows == 0
    assert table.get(keyed([("a", 0)]))["temp"].to_pylist() == [None]
    assert table.get(keyed([])).column_names == READINGS.names


def test_get_wants_the_exact_key_and_ignores_other_columns(series):
    keys = keyed([("b", 1), ("b", 1.5), ("b", 1)], note=[1, 2, 3]).select(["note", "ts", "device"])
    found = series.get(stream(keys.slice(0, 1), keys.slice(1)), ["note", "ts"])
    assert found.column_names == ["device", "ts", "note"]
    assert found["note"].to_pylist() == ["b1", None, "b1"]
    assert series.get(keys, []).column_names == ["device", "ts"]


@pytest.mark.parametrize("keys", [["name"], ["id"], ["name", "id"], ["id", "name"]], ids=str)
def test_get_works_on_a_plain_table_with_a_key(table_of, keys):
    stored = pa.table({"id": [5, -1, 3, 9], "name": ["x", "", "x\0", "b"], "v": [0, 1, 2, 3]})
    table = table_of(stored.slice(0, 2), stored.slice(2), keys=keys)
    patch(table, stored.slice(2, 1).select(keys).append_column("v", [[7]]), keys)
    table.delete_where("v = 3", "merge-on-read")
    asked = pa.table({"id": [3, 4, 9, -1, None], "name": ["x\0", "y", "b", "", None]})
    assert table.get(asked, ["v"])["v"].to_pylist() == [7, None, None, 1, None]


@pytest.fixture
def hundred_groups(root):
    """Ten files of 100 hours each, in which each of ten devices has a row group."""
    table = create_series(root)
    for first in range(0, 1000, 100):
        table.append(readings(range(first, first + 100), "abcdefghij"), max_rows_per_row_group=100)
    return intarsia.TimeSeriesTable.open(root)


def _join(table, labels, **options):
    return table.join_asof(keyed(labels), ["temp"], **options)


def _resample(table, text, **options):
    return table.resample("1h", {"temp": text}, entity="c", **options)


ONE_HOUR = {"start": hour(550), "end": hour(551)}
# The call, the temperatures that it gives, and how many row groups it needs.
NEEDS = {
    "one_key": (lambda t: t.get(keyed([("c", 550)]), ["temp"]), [550], 1),
    "no_such_entity": (lambda t: t.get(keyed([("z", 550)]), ["temp"]), [None], 0),
    "one_entity": (lambda t: t.scan(["temp"], order="key", entity="c"), range(1000), 10),
    "one_hour": (lambda t: t.scan(["temp"], order="key", entity="c", **ONE_HOUR), [550], 1),
    "one_label": (lambda t: _join(t, [("c", 550.5)]), [550], 1),
    "far_labels": (lambda t: _join(t, [("c", 950), ("c", 50)]), [950, 50], 2),
    "newest_labels": (lambda t: _join(t, [(d, 2000) for d in "abcdefghij"]), [999] * 10, 10),
    "beyond_tolerance": (lambda t: _join(t, [("c", 2000)], tolerance="1d"), [None], 0),
    "no_null_to_skip": (lambda t: _join(t, [("c", 550)], skip_nulls=True), [550], 1),
    "one_bucket": (lambda t: _resample(t, "max(temp)", **ONE_HOUR), [550], 1),
    "neighbours": (lambda t: _resample(t, "time_weighted_mean(temp)", **ONE_HOUR), [550], 4),
}


def test_a_query_decodes_only_the_row_groups_and_columns_that_it_needs(hundred_groups):
    for name, (call, temperatures, groups) in NEEDS.items():
        with counted() as work:
            assert pa.table(call(hundred_groups))["temp"].to_pylist() == list(temperatures), name
        assert work["column_chunks_decoded"] <= 3 * groups, name
        assert work["parquet_files_opened"] <= 2 * groups, name


def test_the_first_rows_in_order_do_not_cost_the_whole_table(hundred_groups):
    with counted() as work:
        first = hundred_groups.scan(["temp"], order="key", limit=3).to_arrow()
    assert first["temp"].to_pylist() == [0, 1, 2]
    assert work["column_chunks_decoded"] <= 30


def test_rows_that_are_in_order_are_never_spilled(root, small_memory):
    table = create_numbered(root)
    for first in range(0, 600_000, 100_000):
        table.append(numbered(first, v=np.arange(100_000)), max_rows_per_row_group=5000)
    with counted() as work:
        found = table.scan(order="key").to_arrow()
        sums = table.resample(100_000, {"n": "sum(v)"}).to_arrow()
    assert np.array_equal(found["id"], np.arange(600_000))
    assert sums["n"].to_pylist() == [sum(range(100_000))] * 6
    assert work["bytes_spilled"] == 0
