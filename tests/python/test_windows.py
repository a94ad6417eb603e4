"""The windows of a scan hold each entity's rows in key order, whatever the scan selects."""

import math
import os
import random
import statistics
from datetime import UTC, datetime
from decimal import Decimal
from fractions import Fraction
from itertools import groupby

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from layouts import MINUTE, build, least_memory
from series import (
    TIMESTAMPTZ,
    create_numbered,
    create_series,
    hour,
    keyed,
    numbered,
    readings,
    update,
)
from series_judges import FILTERS
from series_model import assert_same, records
from window_model import SPANNED, History, Window, every_window, random_term, texts_of

import intarsia

KINDS = ["late_rows", "by_day", "patches", "position_deletes", "equality_deletes"]
KINDS += ["repeated_and_null_keys", "many_entities", "no_entity", "sequence", "several_columns"]
SEEDS = range(int(os.environ.get("INTARSIA_SERIES_SEEDS", "1")))


def computed(table, text, **options) -> list:
    return table.scan([], compute={"value": text}, **options).to_arrow()["value"].to_pylist()


def modelled(rows: list[dict], terms: list, unit: str = "us") -> list[dict]:
    history = History(rows, unit)
    columns = [history.at_rows(term) for term in terms]
    return [
        dict(zip(map("={}".format, terms), row, strict=True)) for row in zip(*columns, strict=True)
    ]


def holding(root, values) -> intarsia.TimeSeriesTable:
    table = create_numbered(root)
    table.append(numbered(x=values))
    return table


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build("late_rows", 0, tmp_path_factory.mktemp("layout"))


@pytest.mark.parametrize(
    ("span", "frame"),
    [
        ("'1h'", f"RANGE BETWEEN {60 * MINUTE - 1} PRECEDING AND CURRENT ROW"),
        ("'1h', 'left'", f"RANGE BETWEEN {60 * MINUTE} PRECEDING AND 1 PRECEDING"),
        ("'2d'", f"RANGE BETWEEN {2880 * MINUTE - 1} PRECEDING AND CURRENT ROW"),
        ("1 ROWS", "ROWS CURRENT ROW"),
        ("24 rows", "ROWS 23 PRECEDING"),
        ("24 ROWS, 'left'", "ROWS BETWEEN 24 PRECEDING AND 1 PRECEDING"),
    ],
)
def test_every_window_agrees_with_duckdb(plain, span, frame):
    theirs = ["count({})", "sum({})", "avg({})", "min({})", "max({})", "stddev_samp({})"]
    theirs += ["last_value({} IGNORE NULLS)"]
    calls = {
        f"{ours}({name}, {span})": call.format(name)
        for ours, call in zip(SPANNED, theirs, strict=True)
        for name in "xn"
    }
    calls |= {f"rolling_{name}(odd, {span})": f"{name}(odd)" for name in ("sum", "min", "max")}
    calls |= {"lag(x)": "lag(x)", "lag(n, 7)": "lag(n, 7)", "lag(x, 0)": "lag(x, 0)"}
    with duckdb.connect(config={"threads": 1}) as sql:
        sql.register("stored", plain.arrow(plain.arrived, ["device", "ts", "x", "n", "odd"]))
        expected = sql.sql(f"""
            SELECT {", ".join(f'({call} OVER w)::DOUBLE AS "{n}"' for n, call in calls.items())}
            FROM stored WINDOW w AS (PARTITION BY device ORDER BY epoch_us(ts) {frame})
            ORDER BY device, ts""").to_arrow_table()
    found = plain.table.scan([], order="key", compute={text: text for text in calls})
    assert_same(found, records(expected))


@pytest.fixture(
    scope="module",
    params=[(kind, seed) for seed in SEEDS for kind in KINDS],
    ids=lambda case: f"{case[0]}-{case[1]}",
)
def case(request, tmp_path_factory):
    """A layout, some windows, and their values for each row, by its id."""
    layout = build(*request.param, tmp_path_factory.mktemp("layout"))
    choose = random.Random(str(request.param))
    terms = [*dict.fromkeys(random_term(choose, depth) for depth in (1, 1, 1, 2, 2, 3))]
    # A row with no time comes first in key order, as if it were older than all others.
    ordered = [row | {"ts": -(2**63)} if row["ts"] is None else row for row in layout.ordered]
    answers = {
        row["id"]: values
        for rows in (list(rows) for _, rows in groupby(ordered, layout.entity_of))
        for row, values in zip(rows, modelled(rows, terms), strict=True)
    }
    return layout, terms, answers


def check_selections(layout, terms, answers, choose):
    sparse = {row["id"] for row in choose.sample(layout.keyed, 6)}
    tests = FILTERS | {f"id IN {tuple(sparse)}": lambda row: row["id"] in sparse}
    for filter, holds in tests.items():
        # With many windows, the one that reaches furthest hides what the others lack.
        texts = texts_of(terms if filter is None else choose.sample(terms, choose.randint(1, 2)))
        rows, options = [row for row in layout.ordered if holds(row)], {}
        if filter and choose.random() < 0.5:
            start, end = sorted(row["ts"] for row in choose.sample(layout.keyed, 2))
            rows = [row for row in rows if row["ts"] is not None and start <= row["ts"] < end]
            bounds = pa.array([start, end], TIMESTAMPTZ).to_pylist()
            options = dict(zip(["start", "end"], bounds, strict=True))
        # The wide column fills a small memory limit.
        scan = layout.table.scan(["id", "s"], filter, order="key", compute=texts, **options)
        expected = [{"id": row["id"]} | {n: answers[row["id"]][n] for n in texts} for row in rows]
        assert_same(scan.to_arrow().drop_columns("s"), expected, (filter, options))


@pytest.mark.disk
def test_nested_windows_see_all_rows_in_any_layout(case, name):
    check_selections(*case, random.Random(name))


@pytest.mark.disk
def test_nested_windows_see_all_rows_in_little_memory(case, name):
    with least_memory():
        check_selections(*case, random.Random(name))


_LIMITS = [-(2**63), -(2**63) + 1, -5, -1, 0, 1, 2, 4, 9, 2**63 - 2, 2**63 - 1]
_STEPS = [-1001, -1000, -3, -1, 0, 1, 2, 4, 5, 9, 999, 1000, 1001, 2000]


@pytest.mark.parametrize(
    ("index_type", "type", "unit", "times", "spans"),
    [
        ("int64", pa.int64(), "", _LIMITS, [(1, ""), (3, ""), (2**63 - 1, "")]),
        ("date", pa.date32(), "d", _STEPS, [(1, "d"), (3, "d"), (12, "h"), (36, "h")]),
        ("timestamp", pa.timestamp("ns"), "ns", _STEPS, [(1, "ns"), (3, "ns"), (1, "us")]),
        ("timestamp", pa.timestamp("us"), "us", _STEPS, [(1, "ns"), (1500, "ns"), (2, "us")]),
    ],
    ids=["integer", "date", "nanoseconds", "microseconds"],
)
def test_a_span_has_exact_edges_on_any_index(root, index_type, type, unit, times, spans):
    rows = [{"ts": time, "x": 2**place} for place, time in enumerate(times)]
    data = pa.Table.from_pylist(rows, pa.schema({"ts": type, "x": pa.int64()}))
    table = create_numbered(root, index_column="ts", index_type=index_type, format_version=3)
    table.append(data)
    for span in spans:
        terms = every_window("x", *span)
        expected = modelled(rows, terms, unit)
        assert_same(table.scan([], compute=texts_of(terms)), expected)
        for place in (1, 7, len(rows) - 1):
            found = table.scan([], f"x = {2**place}", compute=texts_of(terms))
            assert_same(found, [expected[place]])


def test_rows_of_one_time_see_only_those_before_them_in_the_sequence(root):
    table = create_series(root, index_granularity=None, sequence_column="seq")
    table.append(keyed([("a", 0), ("a", 1), ("a", 1), ("a", 1)], seq=[9, 3, 1, 2], x=[1, 8, 2, 4]))
    assert computed(table, "rolling_sum(x, '2h')") == [1, 3, 7, 15]
    assert computed(table, "rolling_sum(x, '1h')") == [1, 2, 6, 14]
    assert computed(table, "rolling_sum(x, '1h', 'left')") == [None, 1, 1, 1]
    assert computed(table, "rolling_sum(x, 2 ROWS, 'left')") == [None, 1, 3, 6]
    assert computed(table, "lag(x)", filter="seq = 3") == [4]


def test_a_day_is_24_hours_also_when_the_clocks_change(root):
    table = create_series(root, timezone="America/New_York")
    change = (datetime(2024, 3, 10, 7, tzinfo=UTC) - hour(0)).total_seconds() / 3600
    table.append(readings([change + step for step in range(-30, 30)], "a"))
    assert computed(table, "rolling_count(temp, '1d')") == [*range(1, 24), *[24] * 37]


def _exact(function: str, values: list[float]) -> float:
    of = {"sum": sum, "mean": statistics.mean, "std": statistics.stdev, "min": min, "max": max}
    return float(of[function](list(map(Fraction, values))))


@pytest.mark.parametrize("span", ["4", "4 ROWS"])
@pytest.mark.parametrize("intruder", [1e18, -1.7e308, math.nan, math.inf, -math.inf])
def test_a_value_leaves_no_trace_once_it_is_out_of_the_window(root, intruder, span):
    values = [intruder if place % 11 == 5 else 0.1 * (place % 7) for place in range(60)]
    table = holding(root, values)
    clean = [end for end in range(3, 60) if not 5 <= end % 11 <= 8]
    for function in ("sum", "mean", "std", "min", "max"):
        found = computed(table, f"rolling_{function}(x, {span})")
        expected = [_exact(function, values[end - 3 : end + 1]) for end in clean]
        assert [found[end] for end in clean] == pytest.approx(expected, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1e-9), (0, 1e-150), (0, 1e150), (1e9, 1e-3), (-1e15, 1)]
)
def test_figures_are_right_for_tiny_values_and_for_tiny_differences(root, offset, scale):
    choose = random.Random(0)
    values = [offset + scale * choose.uniform(1, 9) for _ in range(40)]
    table = holding(root, values)
    for function in ("sum", "mean", "std"):
        expected = [_exact(function, values[end - 6 : end + 1]) for end in range(6, 40)]
        found = computed(table, f"rolling_{function}(x, 7)")
        assert found[6:] == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize("value", [0.1, 1e-300, 1e9 + 0.1, -1e300])
def test_equal_values_have_no_spread_at_all(root, value):
    table = holding(root, [7.0, -1e12] + [value] * 30)
    assert computed(table, "rolling_std(x, 5)")[6:] == [0.0] * 26
    assert computed(table, "rolling_mean(x, 5)")[6:] == pytest.approx([value] * 26, 1e-15, abs=0)


def test_a_sum_keeps_what_is_left_when_large_values_cancel(root):
    table = holding(root, [1e17, 1.0, -1e17] * 5)
    assert computed(table, "rolling_sum(x, 3)")[2:] == [1.0] * 13


@pytest.mark.parametrize("intruder", [math.nan, math.inf])
def test_the_spread_of_a_window_with_a_nan_or_an_infinity_is_nan(root, intruder):
    table = holding(root, [intruder if place % 4 == 0 else float(place) for place in range(16)])
    assert list(map(str, computed(table, "rolling_std(x, 4)")[1:])) == ["nan"] * 15
    assert str(computed(table, "rolling_std(x, 4)", filter="id = 8")) == "[nan]"


def test_whole_numbers_and_decimals_are_summed_exactly(root):
    table = create_numbered(root)
    small = pa.array([2**31 - 1] * 3, pa.int32())
    price = pa.array(map(Decimal, ["9.99", "9.99", "0.01"]), pa.decimal128(3, 2))
    table.append(numbered(small=small, large=[2**62 + 1, -(2**62), 2**63 - 1], price=price))
    assert computed(table, "rolling_sum(small, 2)") == [2**31 - 1, 2**32 - 2, 2**32 - 2]
    assert computed(table, "rolling_sum(large, 2)") == [2**62 + 1, 1, 2**62 - 1]
    assert computed(table, "rolling_mean(large, 2)")[1] == 0.5
    assert computed(table, "rolling_sum(price, 2)") == [*map(Decimal, ["9.99", "19.98", "10"])]
    assert computed(table, "rolling_mean(price, 2)") == pytest.approx([9.99, 9.99, 5])
    assert computed(table, "rolling_sum(large > 0, 3)") == [1, 1, 2]


@pytest.mark.parametrize(
    "values",
    [
        pa.array(["", "é"]),
        pa.array([b"a", b"\xff"]),
        pa.array([False, True]),
        pa.array([-1, 2], pa.int32()),
        pa.array([-1.5, 0.1], pa.float32()),
        pa.array([Decimal("-1.5"), Decimal("0.1")]),
        pa.array([-1, 1], pa.date32()),
        pa.array([0, 1], pa.time64("us")),
        pa.array([-1, 1], TIMESTAMPTZ),
        pa.array([b"\x7f" * 16, b"\x80" * 16], pa.uuid()),
    ],
    ids=lambda values: str(values.type),
)
def test_windows_that_pick_a_value_keep_its_type(root, values):
    table = holding(root, values.take([1, 0, None, None, 1]))
    picks = {
        "lag(x)": [None, 1, 0, None, None],
        "fill_forward(x, 2)": [1, 0, 0, None, 1],
        "rolling_min(x, 2)": [1, 0, 0, None, 1],
        "rolling_max(x, 2)": [1, 1, 0, None, 1],
    }
    found = table.scan([], compute={text: text for text in picks}).to_arrow()
    assert found == pa.table({text: values.take(places) for text, places in picks.items()})


@pytest.mark.parametrize("value", [[1, None], {"a": 1}])
def test_nested_values_are_lagged_filled_and_counted(root, value):
    table = holding(root, [value, None, None])
    assert computed(table, "lag(x)") == [None, value, None]
    assert computed(table, "fill_forward(x, 2)") == [value, value, None]
    assert computed(table, "rolling_count(x, 2)") == [1, 1, 0]


def test_a_sum_that_overflows_fails_by_the_key_of_its_row(root):
    table = holding(root, [1, 2**62, 2**62, -(2**62), 1])
    with pytest.raises(intarsia.SchemaMismatchError, match="the row id=2: a sum is too large"):
        computed(table, "rolling_sum(x, 2)")
    assert computed(table, "rolling_sum(x, 2)", filter="id != 2") == [1, 2**62 + 1, 0, 1 - 2**62]


def test_a_window_in_one_branch_of_a_case_sees_the_rows_of_the_other(root):
    table = holding(root, [1, 2, None, 8, None])
    assert computed(table, "CASE WHEN id % 2 = 1 THEN rolling_sum(x, 2) END")[1::2] == [3, 8]
    assert computed(table, "coalesce(x, lag(x) * 10)") == [1, 2, 20, 8, 80]


def test_a_window_may_be_over_another_computed_column(series):
    compute = {"twice": "rolling_sum(rise, 2 ROWS)", "rise": "square - lag(square)"}
    scan = series.scan(["twice"], entity="b", compute=compute | {"square": "temp * temp"})
    assert scan.to_arrow()["twice"].to_pylist() == [None, 1, 4, 8]


def test_a_limit_and_a_choice_of_entities_leave_the_windows_whole(series):
    text = "rolling_sum(temp, '3h')"
    assert computed(series, text, order="key", filter="temp >= 2", limit=3) == [3, 6, 3]
    assert computed(series, text, entity="b", start=hour(3)) == [6]
    assert computed(series, text, filter=pc.field("note") == "b3") == [6]
    assert computed(series, text, limit=0) == computed(series, text, entity="nobody") == []
    assert series.scan(filter="temp >= 2", compute={"sum": text}).count() == 4


def test_an_earlier_version_has_the_windows_of_its_time(series, mode):
    before = series.version()
    update(series, keyed([("a", 1)], temp=[10.0]), mode=mode)
    series.delete_where("temp = 2")
    series.append(readings([-1]))
    text = "rolling_sum(temp, '5h')"
    assert computed(series, text, entity="a") == [-1, -1, 9, 12]
    assert computed(series, text, entity="a", version=before) == [0, 1, 3, 6]


def test_a_table_with_no_rows_still_gives_the_columns_their_types(series):
    series.delete_where("TRUE")
    terms = [Window("rolling_count", "note", 1, "h"), Window("lag", "note", 1)]
    found = series.scan([], compute=texts_of(terms)).to_arrow()
    assert (len(found), found.schema.types) == (0, [pa.int64(), pa.string()])
