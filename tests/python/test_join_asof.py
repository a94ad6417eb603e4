"""The options and sources of `join_asof`. test_series_layouts.py judges it on random tables."""

import random
from datetime import date, timedelta

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import rows
from layouts import least_memory
from series import (
    READINGS,
    create_numbered,
    create_series,
    hour,
    keyed,
    numbered,
    readings,
    stream,
)

LOWEST, HIGHEST = -(2**63), 2**63 - 1
LABELS = keyed([("b", 2.5), ("z", 1), ("a", -1), ("a", 9), (None, 1), ("a", None), ("b", 2.5)])
TEMPS = [2, None, None, 3, None, None, 2]


def joined(table, left, name="temp", **options):
    return table.join_asof(left, [name], **options).to_arrow()[name].to_pylist()


def test_left_comes_back_whole_and_then_the_tables_columns(series):
    left = LABELS.append_column("tags", pa.array([[n] for n in range(7)], pa.list_(pa.uint8(), 1)))
    result = series.join_asof(left)
    assert result.schema().names == ["device", "ts", "tags", "temp", "note"]
    assert result.to_arrow().select(left.column_names) == left
    assert result.to_arrow()["temp"].to_pylist() == TEMPS


def test_columns_may_be_renamed_reordered_or_none(series):
    left = LABELS.rename_columns(["who", "when"])
    options = {"on": "when", "by": "who", "prefix": "t_", "matched": "at"}
    found = series.join_asof(left, ["note", "ts"], **options).to_arrow()
    assert found.to_pylist()[0] == {
        "who": "b",
        "when": hour(2.5),
        "t_note": "b2",
        "t_ts": hour(2),
        "at": hour(2),
    }
    assert series.join_asof(LABELS, []).to_arrow() == LABELS


def test_by_pairs_its_names_with_the_entity_columns_in_order(root):
    table = create_numbered(root, entity_columns=["p", "q"])
    table.append(numbered(p=[1, 2], q=[2, 1], v=["12", "21"]))
    left = pa.table({"id": [5], "p": [1], "q": [2]})
    assert joined(table, left, "v", by=["q", "p"]) == ["21"]


@pytest.mark.parametrize(
    ("tolerance", "expected"),
    [
        ("30m", [1, 1, None, None]),
        (timedelta(minutes=30, microseconds=-1), [1, None, None, None]),
        ("0s", [1, None, None, None]),
        ("1d", [1, 1, 3, None]),
    ],
)
def test_a_match_may_be_as_old_as_the_tolerance(series, tolerance, expected):
    left = keyed([("a", 1), ("a", 1.5), ("a", 27), ("a", 27.001)])
    assert joined(series, left, tolerance=tolerance) == expected


def test_skip_nulls_keeps_nan_and_the_time_of_the_newest_row(root):
    table = create_numbered(root)
    table.append(numbered(p=[1.0, float("nan"), None], q=[[1], None, None], r=[5, 6, 7]))
    left = pa.table({"id": [3]})
    for tolerance, q in [(None, [1]), (3, [1]), (2, None)]:
        found = table.join_asof(left, skip_nulls=True, matched="at", tolerance=tolerance)
        assert rows(found) == rows([{"id": 3, "p": float("nan"), "q": q, "r": 7, "at": 2}])


@pytest.mark.parametrize(
    "shape",
    [
        lambda data: data.to_pandas(),
        pl.from_arrow,
        lambda data: stream(data.slice(0, 2), data.slice(2, 0), data.slice(2)),
        lambda data: pa.concat_tables(data.slice(row, 1) for row in range(len(data))),
        lambda data: data.set_column(0, "device", data["device"].dictionary_encode()),
        lambda data: data.set_column(0, "device", data["device"].cast(pa.string_view())),
        lambda data: data.set_column(1, "ts", data["ts"].dictionary_encode()),
        lambda data: data.set_column(1, "ts", data["ts"].cast(pa.timestamp("s", "Asia/Tokyo"))),
        lambda data: duckdb.connect().from_arrow(data),
    ],
)
def test_left_may_be_any_source(series, shape):
    assert joined(series, shape(LABELS)) == TEMPS


def test_a_left_beyond_the_memory_limit_keeps_its_order(root):
    choose = random.Random(0)
    stored = pd.DataFrame({"id": range(0, 30_000, 3), "e": choose.choices(range(9), k=10_000)})
    stored["v"] = [choose.choice([None, float(at)]) for at in stored["id"]]
    table = create_numbered(root, entity_columns=["e"])
    table.append(stored, max_rows_per_row_group=500)
    left = pd.DataFrame({"id": choose.choices(range(31_000), k=20_000)})
    left["e"] = choose.choices(range(10), k=len(left))
    in_time = left.reset_index().sort_values("id")
    expected = pd.merge_asof(in_time, stored.dropna(), on="id", by="e", tolerance=90)
    with least_memory():
        reader = pa.Table.from_pandas(left).to_reader(777)
        found = table.join_asof(reader, skip_nulls=True, tolerance=90).to_pandas()
    pd.testing.assert_frame_equal(
        found, expected.set_index("index").sort_index(), check_names=False
    )


def test_a_join_is_the_left_of_another_and_a_source_of_an_append(series, tables_folder):
    result = series.join_asof(series.join_asof(LABELS, ["temp"]), ["temp"], prefix="old_")
    assert result.to_arrow()["old_temp"].to_pylist() == TEMPS
    shifted = series.join_asof(series.scan(["device", "ts"]), ["temp"], allow_exact_matches=False)
    copy = create_series(tables_folder / "copy")
    copy.append(shifted)
    keys = [(device, at) for device in "ab" for at in range(4)]
    assert rows(copy) == rows(keyed(keys, temp=[None, 0.0, 1.0, 2.0] * 2))


def test_a_reader_is_not_used_up_by_asking_for_the_schema(series):
    result = series.join_asof(stream(LABELS))
    assert "temp" in result.schema().names
    assert result.to_arrow()["temp"].to_pylist() == TEMPS


def test_the_failure_of_left_reaches_the_caller(series):
    with pytest.raises(Exception, match="no more labels"):
        series.join_asof(stream(LABELS, KeyError("no more labels"))).to_arrow()


def test_an_empty_side_keeps_the_columns(series, tables_folder):
    assert series.join_asof(LABELS.slice(0, 0)).to_arrow() == READINGS.empty_table()
    empty = create_series(tables_folder / "empty", schema=READINGS)
    assert joined(empty, LABELS, skip_nulls=True, matched="at") == [None] * 7
    assert joined(series, pa.table({"device": pa.nulls(2), "ts": pa.nulls(2)})) == [None] * 2


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("tolerance", [None, "1ns", "1500ns", "1s"])
@pytest.mark.parametrize(("stored", "asked"), [("us", "ns"), ("ns", "us"), ("ns", "s")])
def test_times_in_other_units_are_compared_exactly(root, stored, asked, tolerance, exact):
    nanos = {"ns": 1, "us": 1000, "s": 10**9}
    times = [-1000, -2, -1, 0, 1, 999, 1001]
    labels = [-1001, -1000, -999, -1, 0, 1, 2, 999, 1000, 1001, 2500, 2501]
    schema = pa.schema({"id": pa.timestamp(stored), "v": pa.int64()})
    table = create_numbered(root, index_type="timestamp", schema=schema, format_version=3)
    table.append(pa.table({"id": times, "v": times}, schema))

    def newest(label):
        oldest = pd.Timedelta(tolerance).value if tolerance else HIGHEST
        ages = {time: label * nanos[asked] - time * nanos[stored] for time in times}
        return max((t for t, age in ages.items() if 1 - exact <= age <= oldest), default=None)

    left = pa.table({"id": pa.array(labels, pa.timestamp(asked))})
    found = joined(table, left, "v", tolerance=tolerance, allow_exact_matches=exact)
    assert found == list(map(newest, labels))


def test_a_date_is_midnight(root):
    table = create_numbered(root, index_type="date")
    table.append(pa.table({"id": [date(1969, 12, 31), date(1970, 1, 2)], "v": [1, 2]}))
    left = pa.table({"id": pa.array([-86_401, -1, 86_399, 86_400, 86_401], pa.timestamp("s"))})
    assert joined(table, left, "v") == [None, 1, 1, 2, 2]
    assert joined(table, left, "v", allow_exact_matches=False) == [None, 1, 1, 1, 2]
    assert joined(table, left, "v", tolerance="1s") == [None, None, None, 2, 2]
    assert joined(table, pa.table({"id": [date(1970, 1, 1)]}), "v", tolerance="1d") == [1]


def test_labels_and_ages_at_the_ends_of_the_range_do_not_wrap(root):
    table = create_numbered(root)
    table.append(pa.table({"id": [LOWEST, HIGHEST], "v": [1, 2]}))
    left = pa.table({"id": [LOWEST, -1, 0, HIGHEST]})
    assert joined(table, left, "v") == [1, 1, 1, 2]
    assert joined(table, left, "v", allow_exact_matches=False) == [None, 1, 1, 1]
    assert joined(table, left, "v", tolerance=HIGHEST) == [1, 1, None, 2]
    beyond = pa.table({"id": pa.array([2**63, 2**64 - 1], pa.uint64())})
    assert joined(table, beyond, "v", allow_exact_matches=False) == [2, 2]
    assert joined(table, beyond, "v", tolerance=1) == [2, None]


@pytest.mark.parametrize("type", [pa.uint64(), pa.int8(), pa.uint32()], ids=str)
def test_an_unsigned_index_takes_labels_of_any_integer_type(root, type):
    table = create_numbered(root, index_type="uint64")
    table.append(pa.table({"id": pa.array([1, 9], pa.uint64()), "v": [1, 2]}))
    assert joined(table, pa.table({"id": pa.array([0, 8, 9], type)}), "v") == [None, 1, 2]


def test_both_zeros_are_one_entity_and_so_is_nan(root):
    table = create_numbered(root, entity_columns=["e"])
    table.append(numbered(e=[0.0, -0.0, float("nan")], v=[1, 2, 3]))
    left = numbered(e=[-0.0, 0.0, float("nan")])
    assert joined(table, left, "v") == [1, 2, 3]


def test_a_column_that_old_files_lack_is_null_there(series):
    series.add_columns(pa.schema({"wind": pa.int64()}))
    series.append(readings([4], "a").append_column("wind", [[7]]))
    series.append(readings([5], "a"))
    left = keyed([("a", 3), ("a", 5), ("b", 5)])
    assert joined(series, left, "wind") == [None] * 3
    assert joined(series, left, "wind", skip_nulls=True) == [None, 7, None]
