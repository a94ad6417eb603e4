"""What an as-of join computes: windows of time end at the label, and the rest is at its match."""

import math
import os
import random
from datetime import timedelta

import duckdb
import pyarrow as pa
import pytest
from layouts import FIRST, LAST, MINUTE, build, least_memory
from series import create_numbered, create_series, hour, keyed, readings, stream, update
from series_model import assert_same, records
from window_model import NANOS, Difference, History, Window, every_window, random_term, texts_of

import intarsia

KINDS = ["by_day", "patches", "deletion_vectors", "repeated_and_null_keys", "many_entities"]
KINDS += ["one_large_entity", "sequence", "sequence_alone", "text"]
SEEDS = range(int(os.environ.get("INTARSIA_SERIES_SEEDS", "1")))


def at(table, labels, text, **options) -> list:
    joined = table.join_asof(keyed(labels), [], compute={"value": text}, **options)
    return joined.to_arrow()["value"].to_pylist()


def test_a_window_of_time_ends_at_the_label_and_not_at_the_last_row(series):
    labels = [("a", time) for time in (-1, 0, 3, 3.5, 4, 4.5, 5, 100)]
    assert at(series, labels, "rolling_count(temp, '2h')") == [0, 1, 2, 2, 1, 1, 0, 0]
    assert at(series, labels, "rolling_sum(temp, '2h')") == [None, 0, 5, 5, 3, 3, None, None]
    assert at(series, labels, "fill_forward(note, '1h')")[2:5] == ["a3", "a3", None]


def test_an_unknown_entity_has_a_count_of_zero_and_no_other_figure(series):
    labels = [("", 2), ("aa", 2), ("b", 2), ("z", 2)]
    assert at(series, labels, "rolling_count(temp, '9h')") == [0, 0, 3, 0]
    assert at(series, labels, "rolling_max(temp, '9h')") == [None, None, 2, None]
    assert at(series, labels, "coalesce(rolling_sum(temp, '9h'), -1)") == [-1, -1, 3, -1]


def test_a_table_with_no_rows_has_counts_of_zero(series):
    series.delete_where("TRUE")
    assert at(series, [("a", 2), ("b", 9)], "rolling_count(temp, '9h')") == [0, 0]


def test_a_label_with_a_null_in_its_key_gets_nulls(series):
    labels = [(None, 2), ("a", 2), ("a", None)]
    assert at(series, labels, "rolling_count(temp, '9h')") == [None, 3, None]
    assert at(series, labels[:1], "rolling_count(temp, '9h')") == [None]
    assert at(series, [], "rolling_count(temp, '9h')") == []


def test_without_exact_matches_the_windows_leave_the_present_out(series):
    labels = [("a", time) for time in (0, 2, 3, 5, 5.5)]
    expected = [None, 1, 3, 3, None]
    assert at(series, labels, "rolling_sum(temp, '2h', 'left')") == expected
    assert at(series, labels, "rolling_sum(temp, '2h')", allow_exact_matches=False) == expected


def test_without_exact_matches_the_match_comes_before_all_rows_of_the_labels_time(root):
    table = create_series(root, index_granularity=None, sequence_column="seq")
    table.append(keyed([("a", 0), ("a", 1), ("a", 1)], seq=[1, 2, 3]))
    assert at(table, [("a", 1)], "seq + 0") == [3]
    assert at(table, [("a", 1)], "seq + 0", allow_exact_matches=False) == [1]


def test_columns_lags_and_windows_of_rows_are_taken_at_the_matched_row(series):
    labels = [("a", -1), ("a", 2), ("a", 100)]
    assert at(series, labels, "hour(ts) || note || device") == [None, "2a2a", "3a3a"]
    assert at(series, labels, "lag(temp)") == [None, 1, 2]
    assert at(series, labels, "rolling_sum(temp, 2 ROWS)") == [None, 3, 5]
    assert at(series, labels, "rolling_sum(temp, 2 ROWS)", allow_exact_matches=False) == [
        None,
        1,
        5,
    ]
    assert at(series, labels, "temp - rolling_count(temp, '2h')") == [None, 0, 3]


def test_an_inner_window_ends_at_its_own_row(series):
    labels, inner = [("a", 3.5), ("a", 100)], "rolling_sum(temp, '2h')"
    assert at(series, labels, f"rolling_max({inner}, '1h')") == [5, None]
    assert at(series, labels, f"rolling_max({inner}, '1h')", allow_exact_matches=False) == [5, None]
    assert at(series, labels, f"lag({inner})") == [3, 3]


def test_a_tolerance_bounds_the_match_and_not_the_windows_of_time(series):
    labels = [("a", 4), ("a", 4.5)]
    assert at(series, labels, "temp * 2", tolerance="1h") == [6, None]
    assert at(series, labels, "lag(temp)", tolerance="1h") == [2, None]
    assert at(series, labels, "rolling_sum(temp, '9h')", tolerance="1h") == [6, 6]


def test_each_branch_of_a_case_has_its_own_labels(series):
    text = "CASE WHEN temp > 1 THEN rolling_count(temp, '2h') ELSE -rolling_count(temp, '9h') END"
    assert at(series, [("b", 4), ("a", 1), ("c", 1), ("a", 9), ("a", 2)], text) == [1, -2, 0, 0, 2]


def test_computed_columns_follow_the_joined_ones_and_take_no_prefix(series):
    labels = keyed([("b", 2.5)], y=[True]).rename_columns(["who", "when", "y"])
    compute = {"half": "total / 2", "total": "rolling_sum(temp, '2h')"}
    options = {"on": "when", "by": "who", "prefix": "last_", "matched": "seen", "compute": compute}
    (row,) = series.join_asof(labels, ["temp"], **options).to_arrow().to_pylist()
    added = [("last_temp", 2), ("seen", hour(2)), ("half", 1.5), ("total", 3)]
    assert list(row.items())[3:] == added


def test_labels_may_come_in_several_batches(series):
    labels = stream(keyed([("b", 3), ("a", 0)]), keyed([("a", 1), ("b", 3)]))
    joined = series.join_asof(labels, [], compute={"count": "rolling_count(temp, '3h')"})
    assert joined.to_arrow()["count"].to_pylist() == [3, 1, 2, 3]


def test_an_earlier_version_has_the_windows_of_its_time(series, mode):
    before = series.version()
    update(series, keyed([("a", 3)], temp=[30.0]), mode=mode)
    series.append(readings([4]))
    assert at(series, [("a", 4)], "rolling_sum(temp, '2h')") == [34]
    assert at(series, [("a", 4)], "rolling_sum(temp, '2h')", version=before) == [3]


def test_an_overflow_names_the_label_and_spares_the_labels_that_do_not_reach_it(root):
    table = create_series(root)
    table.append(keyed([("a", 0), ("a", 1), ("a", 5)], n=[1, 2**62, 3]))
    assert at(table, [("a", 0), ("a", 5)], "rolling_sum(n * 2, '2h')") == [2, 6]
    with pytest.raises(intarsia.SchemaMismatchError, match="label device='a', ts=2024-01-01 02:30"):
        at(table, [("a", 5), ("a", 2.5), ("a", 0)], "rolling_sum(n * 2, '2h')")


@pytest.mark.parametrize("taken", ["ts", "temp"])
def test_a_computed_name_that_the_result_already_has_is_refused(series, taken):
    with pytest.raises(intarsia.SchemaMismatchError, match=f"two columns named '{taken}'.*compute"):
        series.join_asof(keyed([("a", 1)]), compute={taken: "1"}).to_arrow()


def _labels(layout, choose, count):
    """At rows, beside them, and a span after them, in no order. Some have another's entity."""
    shifts = [0, 0, 0, 1, -1, MINUTE, 20 * MINUTE, 300 * MINUTE, LAST - FIRST]
    return [
        choose.choice([row, row, row, choose.choice(layout.keyed)])
        | {"ts": row["ts"] + choose.choice(shifts)}
        for row in choose.choices(layout.keyed, k=count)
    ]


@pytest.mark.parametrize(("exact", "after", "before"), [(True, ">", "<="), (False, ">=", "<")])
def test_windows_agree_with_a_range_join_in_duckdb(tmp_path, exact, after, before):
    layout = build("late_rows", 0, tmp_path)
    labels = layout.arrow(_labels(layout, random.Random(0), 300), ["device", "ts"])
    calls = {f"rolling_{name}": f"{name}(x)" for name in ("count", "sum", "mean", "min", "max")}
    calls |= {"rolling_std": "stddev_samp(x)", "fill_forward": "arg_max(x, s.ts)"}
    with duckdb.connect(config={"threads": 1}) as sql:
        sql.register("stored", layout.arrow(layout.arrived, ["device", "ts", "x"]))
        sql.register("labels", labels.append_column("place", pa.array(range(len(labels)))))
        expected = sql.sql(f"""
            SELECT {", ".join(f"{call} AS {name}" for name, call in calls.items())}
            FROM labels l LEFT JOIN stored s ON l.device = s.device AND s.ts {before} l.ts
              AND epoch_us(s.ts) {after} epoch_us(l.ts) - {300 * MINUTE}
            GROUP BY place ORDER BY place""").to_arrow_table()
    compute = {name: f"{name}(x, '5h')" for name in calls}
    joined = layout.table.join_asof(labels, [], compute=compute, allow_exact_matches=exact)
    assert_same(joined.to_arrow().select(list(calls)), records(expected))


@pytest.fixture(
    scope="module",
    params=[(kind, seed) for seed in SEEDS for kind in KINDS],
    ids=lambda case: f"{case[0]}-{case[1]}",
)
def layout(request, tmp_path_factory):
    return build(*request.param, tmp_path_factory.mktemp("layout"))


def check_labels(layout, labels, terms, exact, minutes=None):
    histories = {entity: History(rows) for entity, rows in layout.by_entity.items()}
    age = math.inf if minutes is None else minutes * NANOS["m"]
    expected = [
        {
            f"={term}": histories[layout.entity_of(row)].at_label(
                term, row["ts"] * 1000, exact, age
            )
            for term in terms
        }
        for row in labels
    ]
    joined = layout.table.join_asof(
        layout.arrow(labels, [*layout.entities, "ts"]),
        [],
        compute=texts_of(terms),
        allow_exact_matches=exact,
        tolerance=None if minutes is None else timedelta(minutes=minutes),
    )
    assert_same(joined.to_arrow().select(list(texts_of(terms))), expected, (exact, minutes))


def check_random_terms(layout, choose):
    for count, exact in [(3, True), (3, False), (300, True), (300, False)]:
        # The wide column fills a small memory limit.
        terms = [random_term(choose, choose.randint(1, 2)), Window("rolling_count", "s", 1, "m")]
        terms += choose.choice([[], [Difference("x", random_term(choose, 1))]])
        minutes = choose.choice([None, None, 0, 20])
        check_labels(layout, _labels(layout, choose, count), terms, exact, minutes)


@pytest.mark.disk
def test_the_model_agrees_in_any_layout(layout, name):
    check_random_terms(layout, random.Random(name))


@pytest.mark.disk
def test_the_model_agrees_in_little_memory(layout, name):
    with least_memory():
        check_random_terms(layout, random.Random(name))


@pytest.mark.disk
def test_without_exact_matches_a_label_at_each_row_finds_the_time_before(layout):
    with least_memory():
        check_labels(
            layout, layout.keyed, ["id", Window("rolling_count", "s", 1, "m")], exact=False
        )


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("index_type", "stored", "asked", "spans"),
    [
        ("int64", "", "", [(1, ""), (3, ""), (2**63 - 1, "")]),
        ("date", "d", "d", [(1, "d"), (36, "h")]),
        ("date", "d", "us", [(1, "d"), (12, "h"), (36, "h")]),
        ("timestamp", "us", "ns", [(1, "ns"), (1500, "ns"), (2, "us")]),
        ("timestamp", "ns", "us", [(1, "ns"), (999, "ns"), (1, "us")]),
    ],
)
def test_a_label_may_be_finer_or_coarser_than_the_index(
    root, index_type, stored, asked, spans, exact
):
    types = {"": pa.int64(), "d": pa.date32(), "us": pa.timestamp("us"), "ns": pa.timestamp("ns")}
    times = [-1000, -3, -1, 0, 1, 2, 5, 1000]
    rows = [{"ts": time, "x": 2**place} for place, time in enumerate(times)]
    table = create_numbered(root, index_column="ts", index_type=index_type, format_version=3)
    table.append(pa.Table.from_pylist(rows, pa.schema({"ts": types[stored], "x": pa.int64()})))
    half_step = max(1, NANOS[stored] // NANOS[asked] // 2)
    labels = [half * half_step + nudge for half in range(-7, 15) for nudge in (-1, 0, 1)]
    history = History(rows, stored)
    for span in spans:
        terms = [*every_window("x", *span)[:4], "x"]
        for some in (labels, labels[31:32], labels[43:44]):
            left = pa.table({"ts": pa.array(some, types[asked])})
            joined = table.join_asof(left, [], compute=texts_of(terms), allow_exact_matches=exact)
            expected = [
                {f"={term}": history.at_label(term, time * NANOS[asked], exact) for term in terms}
                for time in some
            ]
            assert_same(joined.to_arrow().drop_columns("ts"), expected)


def test_a_computed_column_hides_the_stored_one_except_from_itself(series):
    features = {"recent": "rolling_count(temp, '2h')", "is_active": "recent > 0"}
    series.derive(features)
    joined = series.join_asof(keyed([("a", 100)]), [], compute={"temp": "temp + 1"})
    [row] = series.join_asof(keyed([("a", 100)]), [], compute=features).to_arrow().to_pylist()
    assert (row["recent"], row["is_active"]) == (0, False)
    assert joined.to_arrow()["temp"].to_pylist() == [4]
