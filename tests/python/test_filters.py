"""The filter language, against values worked out by hand and against a plain model."""

import operator
import random
from datetime import date, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from checks import column, refused
from sample_types import PRIMITIVES
from series import hour, numbered

import intarsia

SAMPLE = numbered(
    n=pa.array([1, 2, None, -4], pa.int32()),
    x=[0.5, float("nan"), None, -0.0],
    s=["it's", "a_c", None, "abc"],
    ts=[hour(0), hour(1), None, hour(24)],
    **{"two words": [True, False, None, True], 'say "hi"': [1, 2, 3, 4]},
)


@pytest.mark.parametrize(
    ("filter", "ids"),
    [
        ("TRUE", [0, 1, 2, 3]),
        ("not true", []),
        ("n != 1", [1, 3]),
        ("n <> 1", [1, 3]),
        ("NOT n = 1", [1, 3]),
        ("1 < n", [1]),
        ("n > 1.5", [1]),
        ("n = 1.5", []),
        ("n != 1.5", [0, 1, 3]),
        ("n < 99999999999", [0, 1, 3]),
        ("NOT n > 99999999999", [0, 1, 3]),
        ("n = NULL", []),
        ("NOT n = NULL", []),
        ("n IN (1, NULL)", [0]),
        ("n NOT IN (1, NULL)", []),
        ("n NOT IN (1, 2)", [3]),
        ("n BETWEEN -4 AND 1 AND id > 0", [3]),
        ("n NOT BETWEEN -4 AND 1", [1]),
        ("n = 1 OR n = 2 AND id = 3", [0]),
        ("(n = 1 OR n = 2) AND id = 1", [1]),
        ("n > 0 OR id = 2", [0, 1, 2]),
        ("NOT (n > 0 AND id = 0)", [1, 2, 3]),
        ("x IS NAN", [1]),
        ("x IS NOT NAN AND x IS NOT NULL", [0, 3]),
        ("x IS NULL", [2]),
        ("x = 0", [3]),
        ("x = 5e-1", [0]),
        ("x != 0.5", [1, 3]),
        ("s = 'it''s'", [0]),
        ("s LIKE 'a%'", [1, 3]),
        ("s LIKE '%c'", [1, 3]),
        ("s NOT LIKE 'ab%'", [0, 1]),
        ("ts = '2024-01-01 01:00:00'", [1]),
        ("ts = '2024-01-01T02:00:00+01:00'", [1]),
        ("ts >= '2024-01-02'", [3]),
        ('"two words" = TRUE', [0, 3]),
        ('"say ""hi""" = 2', [1]),
        (pc.field("n") != 1, [1, 3]),
        (pc.field("n").isin([1, -4]), [0, 3]),
        (~pc.field("n").isin([1]), [1, 2, 3]),
        (pc.field("x").is_nan() | pc.field("s").is_null(), [1, 2]),
        (pc.field("ts") > hour(0), [1, 3]),
        (pc.field("n") * 2 > pc.field("id") + 2, [1]),
        (pc.utf8_upper(pc.field("s")) == "ABC", [3]),
    ],
    ids=str,
)
def test_filter_selects_the_rows_worked_out_by_hand(table_of, filter, ids):
    # With a file for each row, a mistake in pruning loses a row.
    table = table_of(*(SAMPLE.slice(row, 1) for row in range(len(SAMPLE))))
    assert column(table, "id", filter) == ids
    table.overwrite(SAMPLE)
    assert column(table, "id", filter) == ids


@pytest.mark.parametrize(
    ("name", "literal"),
    [
        ("boolean", "FALSE"),
        ("int", "2147483647"),
        ("long", "9223372036854775807"),
        ("decimal_9", "9999999.99"),
        ("decimal_38", "0.0000000001"),
        ("date", "'9999-12-31'"),
        ("time", "'23:59:59.999999'"),
        ("timestamp", "'2300-01-01 00:00:00'"),
        ("timestamptz", "'2024-02-29T01:02:03.000004Z'"),
        ("string", "'größer als sechzehn Bytes 🌡'"),
        ("uuid", "'ffffffff-ffff-ffff-ffff-fffffffffffe'"),
    ],
)
def test_each_type_has_an_exact_literal(table_of, name, literal):
    table = table_of(numbered(x=PRIMITIVES[name]))
    assert column(table, "id", f"x = {literal}") == [1]
    assert column(table, "id", f"x != {literal}") == [0]


@pytest.mark.parametrize(
    "filter",
    [
        "n =",
        "n = 1 AND",
        "(n = 1",
        "n = 1 n",
        "n IN ()",
        "s = 'open",
        "n = 'one'",
        "ts > 'yesterday'",
        "absent = 1",
        pytest.param("(" * 100_000 + "n = 1", id="very deep"),
        pc.field("absent") == 1,
        pc.field("n") + 1,
    ],
    ids=str,
)
def test_bad_filter_is_a_query_error(table_of, filter):
    table = table_of(SAMPLE)
    with refused(table, intarsia.QueryError):
        table.scan(filter=filter).to_arrow()
    with refused(table, intarsia.QueryError):
        table.delete_where(filter)


def test_long_filters_work(table_of):
    table = table_of(numbered(x=range(10)))
    odd = range(1, 4000, 2)
    assert column(table, "id", f"x IN {tuple(odd)}") == [1, 3, 5, 7, 9]
    assert column(table, "id", " OR ".join(f"x = {n}" for n in odd)) == [1, 3, 5, 7, 9]


DOMAINS = {
    "n": list(range(-6, 7)),
    "x": [-2.5, -1.0, 0.0, 0.25, 3.0],
    "s": ["", "a", "ab", "abc", "b", "é", "a" * 20, "a" * 20 + "b"],
    "d": [date(1970, 1, 1) + timedelta(days) for days in (-366, -32, -1, 0, 1, 31, 365)],
    "ts": [hour(at) for at in (-25, -24, -0.5, 0, 0.5, 1, 23.5, 24)],
}
COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# With these as the truth values, SQL's AND is min, OR is max and NOT is 1 - x.
FALSE, UNKNOWN, TRUE = 0, 0.5, 1


def literal(value):
    return str(value) if isinstance(value, int | float) else f"'{value}'"


def random_condition(generator):
    """Text, and the function that gives its truth for a row."""
    name = generator.choice(list(DOMAINS))
    a, b = generator.choices(DOMAINS[name], k=2)
    if generator.random() < 0.1:
        return f"{name} IS NULL", lambda row: row[name] is None
    sign, compare = generator.choice(list(COMPARISONS.items()))
    choices = [(f"{sign} {literal(a)}", lambda value: compare(value, a))] * 3 + [
        (f"IN ({literal(a)}, {literal(b)})", lambda value: value in (a, b)),
        (f"BETWEEN {literal(a)} AND {literal(b)}", lambda value: a <= value <= b),
    ]
    if name == "s":
        choices.append((f"LIKE '{a}%'", lambda value: value.startswith(a)))
    text, holds = generator.choice(choices)
    return f"{name} {text}", lambda row: UNKNOWN if row[name] is None else holds(row[name])


def random_filter(generator, depth=3):
    if depth == 0 or generator.random() < 0.3:
        return random_condition(generator)
    left_text, left = random_filter(generator, depth - 1)
    if generator.random() < 0.3:
        return f"NOT ({left_text})", lambda row: TRUE - left(row)
    right_text, right = random_filter(generator, depth - 1)
    word, combine = generator.choice([("AND", min), ("OR", max)])
    return f"({left_text}) {word} ({right_text})", lambda row: combine(left(row), right(row))


def random_rows(generator, count=60):
    return numbered(
        **{name: generator.choices([*values, None], k=count) for name, values in DOMAINS.items()}
    )


LAYOUTS = [
    [],
    ["n"],
    ["bucket(3, n)", "truncate(2, s)"],
    ["truncate(4, n)", "year(d)"],
    ["month(d)", "day(ts)"],
    ["hour(ts)", "bucket(2, s)"],
]


@pytest.mark.parametrize("partition_by", LAYOUTS, ids=str)
def test_random_filters_select_what_a_model_selects(catalog, partition_by):
    generator = random.Random(str(partition_by))
    data = random_rows(generator)
    table = catalog.create_table("db", "t", data.schema, partition_by=partition_by)
    for start in range(0, len(data), 12):
        table.append(data.sort_by("x").slice(start, 12), max_rows_per_row_group=3)
    model = data.to_pylist()
    for _ in range(100):
        text, truth = random_filter(generator)
        expected = [row["id"] for row in model if truth(row) == TRUE]
        assert column(table, "id", text) == expected, text
        assert table.scan(filter=text).count() == len(expected), text


@pytest.mark.parametrize("partition_by", LAYOUTS[::2], ids=str)
def test_random_deletes_remove_what_a_model_removes(table_of, partition_by, format_version):
    generator = random.Random(f"{partition_by}{format_version}")
    data = random_rows(generator)
    table = table_of(data, partition_by=partition_by, format_version=format_version)
    model = data.to_pylist()
    for _ in range(60):
        text, truth = random_filter(generator)
        kept = [row for row in model if truth(row) != TRUE]
        if len(model) - len(kept) > 8:
            continue
        mode = generator.choice(["copy-on-write", "merge-on-read"])
        assert table.delete_where(text, mode) == len(model) - len(kept), text
        assert column(table, "id") == [row["id"] for row in kept], text
        model = kept
