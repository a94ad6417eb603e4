"""Aggregates and fills, by hand. test_series_layouts.py judges them on random tables."""

import math
import random
import statistics
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pytest
from checks import rows
from layouts import least_memory
from sample_types import EVERY_TYPE
from series import READINGS, create_numbered, create_series, hour, numbered
from series_model import assert_same, resampled, steps_of

LOWEST, HIGHEST = -(2**63), 2**63 - 1


@pytest.fixture
def holding(root):
    """Makes a table with no entity from {index: value}."""

    def create(values, type=None):
        table = create_numbered(root)
        table.append(pa.table({"id": list(values), "v": pa.array(values.values(), type)}))
        return table

    return create


def results(table, function, every=10, **options):
    found = table.resample(every, {"r": f"{function}(v)"}, **options).to_arrow()
    return dict(zip(found["id"].to_pylist(), found["r"].to_pylist(), strict=True))


def test_a_value_holds_across_edges_and_the_last_to_the_end_of_its_bucket(holding):
    table = holding({4: 1.0, 7: 3.0, 15: None, 32: 8.0, 45: None})
    assert results(table, "time_weighted_mean") == {0: 2, 10: 3, 30: 7, 40: None}
    assert results(table, "time_weighted_mean", fill="null")[20] == 3
    assert results(table, "time_weighted_mean", start=10, end=20) == {10: 3}
    assert results(table, "time_weighted_mean", start=20, end=30, fill="null") == {20: 3}


def test_the_last_value_holds_to_the_end_of_a_bucket_that_the_range_cuts(holding):
    table = holding({2: 5.0, 7: None})
    assert results(table, "time_weighted_mean") == {0: 5}
    assert results(table, "time_weighted_mean", start=4) == {0: 5}


def test_a_fall_is_a_reset_and_a_step_counts_in_its_later_bucket(holding):
    table = holding({0: 100, 12: 103, 13: None, 14: 2, 25: None, 31: 2, 47: 9})
    assert results(table, "increase") == {0: 0, 10: 5, 20: None, 30: 0, 40: 7}
    assert results(table, "increase", start=40) == {40: 7}


@pytest.mark.parametrize(
    ("fill", "expected"),
    [
        ("null", [None, 1, None, None, 7, None]),
        ("previous", [None, 1, 1, 1, 7, 7]),
        ("linear", [None, 1, 3, 5, 7, None]),
    ],
)
def test_a_fill_uses_only_results_in_the_range(holding, fill, expected):
    table = holding({-5: 50, 10: 1, 20: None, 49: 7, 60: 50})
    options = {"start": 0, "end": 60, "fill": fill}
    assert list(results(table, "max", **options).values()) == expected
    assert list(results(table, "count", **options).values()) == [0, 1, 0, 0, 1, 0]


def test_a_line_runs_through_the_starts_of_months_of_unequal_length(root):
    table = create_numbered(root, index_type="date")
    table.append(pa.table({"id": [date(2023, 1, 20), date(2023, 3, 2)], "v": [0, 59]}))
    assert list(results(table, "sum", "1mo", fill="linear").values()) == pytest.approx([0, 31, 59])


def test_a_named_entity_without_rows_is_filled_only_between_two_ends(series):
    def counts(**bounds):
        found = series.resample("2h", {"n": "count()"}, entity=["z", "a"], fill="null", **bounds)
        return [(row["device"], row["n"]) for row in found.to_arrow().to_pylist()]

    assert counts(start=hour(2), end=hour(5)) == [("a", 2), ("a", 0), ("z", 0), ("z", 0)]
    assert counts(start=hour(2)) == [("a", 2)]
    assert counts(start=hour(2.5), end=hour(2.5)) == []


@pytest.mark.parametrize("fill", [None, "null", "previous", "linear"])
def test_an_empty_table_has_columns_and_no_bucket(root, fill):
    table = create_series(root, schema=READINGS)
    found = table.resample("1h", {"n": "count()", "m": "time_weighted_mean(temp)"}, fill=fill)
    assert (found.to_arrow().column_names, len(found.to_arrow())) == (["device", "ts", "n", "m"], 0)


def test_sums_of_integers_and_decimals_are_exact(root):
    table = create_numbered(root)
    cents = pa.array([Decimal("99999999999999999.99")] * 3, pa.decimal128(19, 2))
    table.append(numbered(n=[HIGHEST, HIGHEST, -HIGHEST], d=cents, b=[True, False, True]))
    aggregates = {"n": "sum(n)", "d": "sum(d)", "b": "sum(b)", "share": "mean(b)", "m": "mean(d)"}
    expected = {"n": HIGHEST, "d": Decimal("299999999999999999.97"), "b": 2, "share": 2 / 3}
    assert_same(table.resample(10, aggregates), [{"id": 0, "m": 1e17} | expected])


def test_a_small_spread_of_large_numbers_is_kept(holding):
    values = [1e9 + number / 8 for number in range(10)]
    found = results(holding(dict(enumerate(values))), "std")
    assert found == {0: pytest.approx(statistics.stdev(values), rel=1e-9)}


def test_nan_is_a_value_above_every_number(holding):
    table = holding({0: math.nan, 1: math.inf, 2: 1.0, 10: math.nan, 20: 2.0})
    aggregates = {function: f"{function}(v)" for function in ("min", "max", "count", "mean")}
    expected = [
        {"id": 0, "min": 1, "max": math.nan, "count": 3, "mean": math.nan},
        {"id": 10, "min": math.nan, "max": math.nan, "count": 1, "mean": math.nan},
        {"id": 20, "min": 2, "max": 2, "count": 1, "mean": 2},
    ]
    assert_same(table.resample(10, aggregates), expected)
    # It holds for no time in the next bucket.
    assert results(table, "time_weighted_mean")[20] == 2


def test_values_of_every_type_are_picked_and_carried(root):
    table = create_numbered(root)
    table.append(stored := numbered(**EVERY_TYPE))
    for name in EVERY_TYPE:
        values = [value for value in stored[name].to_pylist() if value is not None]
        functions = {"first": values[0], "last": values[-1]}
        if not pa.types.is_nested(stored[name].type):
            functions["min"] = min(values, key=lambda value: (value != value, value))
            functions["max"] = max(values, key=lambda value: (value != value, value))
        aggregates = {function: f'{function}("{name}")' for function in functions}
        found = table.resample(100, aggregates, start=0, end=200, fill="previous").to_arrow()
        assert rows(found.drop_columns("id")) == rows([functions] * 2), name


def test_an_aggregate_may_have_spaces_capitals_and_quotes(root):
    table = create_numbered(root)
    table.append(numbered(**{'a "b" (c)': [1, 2]}))
    aggregates = {"p": ' MAX ( "a ""b"" (c)" ) ', "q": "count(*)", "r": "max(id)"}
    assert_same(table.resample(5, aggregates), [{"id": 0, "p": 2, "q": 2, "r": 1}])


@pytest.mark.parametrize("every", [1, 2, 10, 2**62, HIGHEST])
def test_buckets_reach_the_ends_of_the_range(holding, every):
    values = {LOWEST: 1, LOWEST + 1: 2, -1: 4, HIGHEST - 1: 8, HIGHEST: 16}
    table, sums = holding(values), {}
    for index, value in values.items():
        start = max(LOWEST, index - index % every)
        sums.setdefault(start, []).append(value)
    found = table.resample(every, {"r": "sum(v)", "rise": "increase(v)"}).to_arrow()
    assert sum(found["r"].to_pylist()) == 31 and sum(found["rise"].to_pylist()) == 15
    assert results(table, "sum", every) == {start: sum(each) for start, each in sums.items()}


def test_a_fill_reaches_the_ends_of_the_range(holding):
    table = holding({LOWEST + 1: 1, HIGHEST - 2: 2, HIGHEST: 4})
    low = results(table, "time_weighted_mean", 1, start=LOWEST, end=LOWEST + 3, fill="null")
    assert list(low.values()) == [None, 1, 1]
    assert list(results(table, "sum", 1, start=HIGHEST - 2, fill="linear").values()) == [2, 3, 4]
    high = results(table, "time_weighted_mean", 1, start=HIGHEST - 3, end=HIGHEST, fill="null")
    assert list(high.values()) == [1, 2, 2]


def test_a_gap_may_be_longer_than_a_batch(root):
    table = create_numbered(root, entity_columns=["e"])
    table.append(pa.table({"e": [1, 1, 2], "id": [0, 70_000, 5], "v": [0, 70_000, 1]}))
    found = table.resample(1, {"r": "sum(v)"}, end=140_000, fill="linear").to_arrow()
    assert found["id"].to_pylist() == [*range(140_000), *range(5, 140_000)]
    assert found["r"].drop_null().to_pylist() == pytest.approx([*range(70_001), 1])


@pytest.mark.parametrize("fill", [None, "previous", "linear"])
@pytest.mark.parametrize("every", [3, 700])
def test_rare_values_are_carried_through_many_parts(root, every, fill):
    choose = random.Random(f"{every} {fill}")
    stored = [
        {"e": entity, "ts": at} | {name: None for name in "pq"}
        for entity in range(2)
        for at in sorted(choose.sample(range(6000), 3000))
    ]
    for name, count in [("p", 6), ("q", 40)]:
        for row in choose.sample(stored, count):
            row[name] = choose.randrange(100)
    table = create_numbered(root, index_column="ts", entity_columns=["e"])
    table.append(pa.Table.from_pylist(stored), max_rows_per_row_group=50)
    for texts in (["time_weighted_mean(p)", "std(q)"], ["increase(p)", "time_weighted_mean(q)"]):
        aggregates = {text: text for text in texts}
        expected = [
            {"e": entity} | bucket
            for entity, rows in enumerate([stored[:3000], stored[3000:]])
            for bucket in resampled(rows, steps_of(every), aggregates, 500, 5500, fill)
        ]
        with least_memory():
            found = table.resample(every, aggregates, start=500, end=5500, fill=fill)
            assert_same(found, expected)
