"""Each refusal of a time-series query names its cause, and the way out that it names works."""

from datetime import date, datetime

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import advises, rows
from series import create_numbered, create_series, hour, keyed, numbered, readings, stream

import intarsia

LABEL = keyed([("a", 1.5)])
COUNT = {"n": "count()"}


def temps(result):
    return pa.table(result)["temp"].to_pylist()


@pytest.mark.parametrize(
    ("left", "bad", "advice", "good"),
    [
        (LABEL.rename_columns(["device", "t"]), {}, ["no column 'ts'", "on="], {"on": "t"}),
        (LABEL.rename_columns(["d", "ts"]), {}, ["no column 'device'", "by="], {"by": "d"}),
        (LABEL, {"by": ["device", "ts"]}, ["each entity column", "device"], {"by": ["device"]}),
        (LABEL, {"on": "device"}, ["'device'", "string", "on="], {"on": "ts"}),
        (LABEL, {"columns": ["tmp"]}, ["tmp", "temp"], {"columns": ["temp"]}),
        (LABEL, {"matched": "ts"}, ["two columns named 'ts'", "matched"], {"matched": "at"}),
        (LABEL, {"tolerance": "1mo"}, ["1mo", "such as 30d"], {"tolerance": "30d"}),
        (LABEL, {"tolerance": "soon"}, ["soon", "15m"], {"tolerance": "45m"}),
        (LABEL, {"tolerance": "-1h"}, ["-1h"], {"tolerance": "1h"}),
        (LABEL, {"tolerance": 3600}, ["3600"], {"tolerance": "3600s"}),
        (LABEL, {"version": 9}, ["9"], {"version": 2}),
        (LABEL, {"tag": "nope"}, ["nope"], {}),
        (LABEL, {"version": 2, "tag": "t"}, ["version", "tag"], {"version": 2}),
    ],
)
def test_an_option_of_a_join(series, left, bad, advice, good):
    with advises(*advice):
        series.join_asof(left, **bad)
    assert temps(series.join_asof(left, **good)) == [1]


def test_a_name_on_both_sides(series):
    left = LABEL.append_column("temp", [[7]])
    with advises("two columns named 'temp'", "prefix="):
        series.join_asof(left)
    assert series.join_asof(left, prefix="t_").to_arrow()["t_temp"].to_pylist() == [1]


def test_a_column_that_left_repeats(series):
    with advises("repeats the column 'ts'", "Keep one"):
        series.join_asof(LABEL.append_column("ts", LABEL["ts"]))
    assert temps(series.join_asof(LABEL)) == [1]


@pytest.mark.parametrize("time", [datetime(2024, 1, 1), date(2024, 1, 1)], ids=str)
def test_naive_labels_against_a_zoned_index(series, time):
    left = pa.table({"device": ["a"], "ts": [time]})
    with advises("have no time zone", "Say which zone"):
        series.join_asof(left)
    zoned = pc.assume_timezone(left["ts"].cast(pa.timestamp("us")), "Atlantic/Azores")
    assert temps(series.join_asof(left.set_column(1, "ts", zoned))) == [1]


def test_zones_against_a_naive_index(root):
    table = create_series(root)
    table.append(pa.table({"device": ["a"], "ts": [datetime(2024, 1, 1)], "temp": [5]}))
    with advises("have a time zone", "local times"):
        table.join_asof(LABEL)
    assert temps(table.join_asof(LABEL.set_column(1, "ts", pc.local_timestamp(LABEL["ts"])))) == [5]
    with advises("no time zone", "Leave timezone"):
        table.resample("1d", COUNT, timezone="Asia/Tokyo")
    assert table.resample("1d", COUNT).to_arrow()["n"].to_pylist() == [1]


@pytest.mark.parametrize("call", ["join_asof", "get"])
@pytest.mark.parametrize(("bad", "cause"), [("7", "string"), (2**40, str(2**40)), (7.5, "")])
def test_an_entity_that_the_tables_type_cannot_hold(root, call, bad, cause):
    table = create_numbered(root, entity_columns=["e"])
    table.append(numbered(e=pa.array([7], pa.int32()), temp=[5]))
    with advises("'e'", cause):
        rows(getattr(table, call)(numbered(e=[bad])))
    assert temps(getattr(table, call)(numbered(e=[7]))) == [5]


@pytest.mark.parametrize("bad", ["1h", -1])
def test_a_length_on_an_integer_index(root, bad):
    table = create_numbered(root)
    table.append(numbered(temp=[5]))
    with advises("tolerance", str(bad)):
        table.join_asof(pa.table({"id": [1]}), tolerance=bad)
    assert temps(table.join_asof(pa.table({"id": [1]}), tolerance=1)) == [5]
    with advises("between 1" if bad == -1 else "positive integer", str(bad)):
        table.resample(bad, COUNT)
    assert temps(table.resample(1, {"temp": "max(temp)"})) == [5]


@pytest.mark.parametrize(
    ("bad", "advice", "good"),
    [
        ({"r": "avg(temp)"}, ["no function 'avg'", "mean"], {"r": "mean(temp)"}),
        ({"r": "max"}, ["as in max(price)"], {"r": "max(temp)"}),
        ({"r": "sum()"}, ["sum needs a column"], {"r": "sum(temp)"}),
        ({"r": "max(tmp)"}, ["tmp", "temp"], {"r": "max(temp)"}),
        ({"r": "sum(note)"}, ["sum does not take", "string", "'note'"], {"r": "max(note)"}),
        ({"ts": "count()"}, ["two columns named 'ts'", "another name"], COUNT),
        ({}, ["aggregates is empty", "count()"], COUNT),
        (["max(temp)"], ["aggregates"], {"r": "max(temp)"}),
    ],
)
def test_an_aggregate(series, bad, advice, good):
    with advises(*advice):
        series.resample("1d", bad)
    assert series.resample("1d", good).to_arrow().num_rows == 2


@pytest.mark.parametrize(
    ("bad", "advice", "good"),
    [
        ({"every": "daily"}, ["daily", "2d"], {"every": "2d"}),
        ({"every": "0h"}, ["0h"], {}),
        ({"every": "1ns"}, ["1ns", "microseconds"], {}),
        ({"fill": "ffill"}, ["ffill", "previous"], {"fill": "previous"}),
        ({"fill": "linear"}, ["'r'", "interpolated", "previous"], {"fill": "previous"}),
        ({"timezone": "Paris"}, ["such as Europe/Paris"], {"timezone": "Europe/Paris"}),
        ({"start": hour(2), "end": hour(1)}, ["start lies after end"], {"start": hour(1)}),
        ({"start": "noon"}, ["noon"], {"start": "2024-01-01"}),
        ({"entity": {"unit": "a"}}, ["unit", "device"], {"entity": ["a", "b"]}),
        ({"entity": 5}, ["device"], {"entity": ["a", "b"]}),
        ({"filter": "tmp > 0"}, ["tmp"], {"filter": "temp > 0"}),
    ],
)
def test_an_option_of_resample(series, bad, advice, good):
    options = {"every": "1d", "aggregates": {"r": "last(note)"}}
    with advises(*advice):
        series.resample(**options | bad)
    assert series.resample(**options | good).to_arrow()["r"].to_pylist() == ["a3", "b3"]


@pytest.mark.parametrize(
    ("remedy", "count"), [({"every": "1h"}, 8), ({"end": hour(1 / 3.6e6)}, 20), ({"fill": None}, 8)]
)
def test_a_fill_beyond_the_limit(series, remedy, count):
    options = {"every": "100us", "aggregates": COUNT, "fill": "null"}
    with advises("216000002 buckets", "longer every", "shorter range", "leave fill"):
        series.resample(**options)
    assert series.resample(**options | remedy).to_arrow().num_rows == count


@pytest.mark.parametrize(
    ("large", "type"), [(2**62, pa.int64()), (10**38 - 1, pa.decimal128(38, 0))], ids=str
)
def test_a_sum_that_is_too_large(root, large, type):
    table = create_numbered(root)
    table.append(numbered(v=pa.array([large] * 4, type)))
    with advises("'temp' is too large", "smaller buckets", "the mean and the count"):
        table.resample(10, {"temp": "sum(v)"}).to_arrow()
    assert temps(table.resample(1, {"temp": "sum(v)"})) == [large] * 4
    assert temps(table.resample(10, {"temp": "mean(v)"})) == [pytest.approx(float(large))]


def test_a_reader_that_was_joined_before(series):
    result = series.join_asof(stream(LABEL))
    assert temps(result) == [1]
    with advises("read from before", "read_all()"):
        result.to_arrow()
    result = series.join_asof(stream(LABEL).read_all())
    assert temps(result) == temps(result) == [1]


def test_the_order_of_a_plain_table(table_of):
    table = table_of(pa.table({"id": [2, 1], "temp": [2, 1]}))
    with advises("has no index", "upgrade(index_column="):
        table.scan(order="key").to_arrow()
    table.upgrade(index_column="id", compact=False)
    assert temps(table.scan(order="key")) == [1, 2]


@pytest.mark.parametrize(
    "call",
    [
        lambda table: table.get(LABEL),
        lambda table: table.join_asof(LABEL),
        lambda table: table.resample("1d", COUNT, entity="a"),
    ],
)
def test_a_table_with_no_columns_yet(root, call):
    table = create_series(root)
    with advises("no columns yet", "Append"):
        call(table)
    table.append(readings([0]))
    assert pa.table(call(table)).num_rows == 1


def test_an_unknown_order(series):
    with advises("order", "key"):
        series.scan(order="ts")
    assert temps(series.scan(order="key")) == [0, 1, 2, 3] * 2


def test_keys_that_lack_a_column(series):
    with advises("no column 'ts'", "The table's key is"):
        series.get(LABEL.select(["device"]))
    assert temps(series.get(keyed([("a", 1)]))) == [1]


@pytest.mark.parametrize(("keys", "cause"), [(None, "no key"), (["id"], "have the key id=0")])
def test_get_of_a_plain_table_without_a_unique_key(table_of, keys, cause):
    table = table_of(numbered(temp=[1]), numbered(temp=[2]), keys=keys)
    with advises(cause, "scan", "filter"):
        table.get(pa.table({"id": [0]}))
    assert sorted(temps(table.scan(filter="id = 0"))) == [1, 2]


def test_a_repeated_key_of_a_plain_table_stops_only_those_who_ask_for_it(table_of):
    table = table_of(pa.table({"id": [1, 1, 3], "temp": [1, 2, 3]}), keys=["id"])
    assert temps(table.get(pa.table({"id": [2, 3]}))) == [None, 3]
    with pytest.raises(intarsia.KeyMatchError):
        table.get(pa.table({"id": [1]}))


def test_rows_that_share_a_time(tables_folder):
    ticks = keyed([("a", 0), ("a", 0)], number=[1, 2])
    with advises("sequence_column="):
        create_series(tables_folder / "plain", index_granularity=None).append(ticks)
    with advises("sequence_column", "granularity"):
        create_series(tables_folder / "ticks", sequence_column="number")
    table = create_series(tables_folder / "ticks", sequence_column="number", index_granularity=None)
    table.append(ticks)
    assert rows(table) == rows(ticks)
