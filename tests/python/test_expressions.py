"""Expressions of one row mean what they mean to DuckDB, but for the stated exceptions."""

import math
import os
import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from expression_judge import EDGES, Judge, comparison, edge_rows, quotient, remainder
from series import numbered

NUMBERS = ["int", "long", "float", "double", "price", "wide"]
MIXES = ["int long", "int float", "long double", "float double", "price int", "long price"]
MIXES += ["price double", "price wide"]
PAIRS = [(f"{kind}1", f"{kind}2") for kind in NUMBERS]
PAIRS += [(f"{a}1", f"{b}2") for a, b in map(str.split, MIXES)]
PAIRS += [("int1", "2"), ("long1", "0.5"), ("3000000000", "int2"), ("price1", "1.5")]
COMPARISONS = ["=", "!=", "<", "<=", ">", ">="]
PARTS = ["year", "month", "day", "hour", "minute", "dayofweek", "dayofyear"]
ZONES = [None, "America/New_York", "Australia/Lord_Howe"]


@pytest.fixture(scope="module")
def judge_in(tmp_path_factory):
    judges = {zone: Judge(tmp_path_factory.mktemp("t") / "t", edge_rows(), zone) for zone in ZONES}
    yield judges
    for judge in judges.values():
        judge.sql.close()


@pytest.fixture
def judge(judge_in):
    return judge_in[None]


@pytest.mark.parametrize(("a", "b"), PAIRS)
@pytest.mark.parametrize("symbol", "+-*")
def test_sums_and_products_are_right_or_fail_by_the_key(judge, a, symbol, b):
    # DuckDB keeps a product of small decimals to 18 digits, and fails where we have the answer.
    widened = "price1::DECIMAL(19, 2)" if a == "price1" else a
    judge.check(f"{a} {symbol} {b}", f"{widened} {symbol} {b}")


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_a_quotient_is_a_float_and_null_for_a_zero(judge, a, b):
    judge.check(f"{a} / {b}", quotient(a, b))


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_a_remainder_has_the_sign_of_the_dividend_and_is_null_for_a_zero(judge, a, b):
    judge.check(f"{a} % {b}", remainder(a, b))


@pytest.mark.parametrize(("a", "b"), PAIRS)
def test_numbers_compare_and_nan_differs_from_everything(judge, a, b):
    for symbol in COMPARISONS:
        judge.check(f"{a} {symbol} {b}", comparison(a, symbol, b))


@pytest.mark.parametrize("zone", ZONES)
def test_a_difference_of_timestamps_counts_the_time_that_has_passed(judge_in, zone):
    for a, b, common in [
        ("naive1", "naive2", "TIMESTAMP"),
        ("naive1", "date2", "TIMESTAMP"),
        ("zoned1", "zoned2", "TIMESTAMPTZ"),
        ("naive1", "zoned2", "TIMESTAMPTZ"),
        ("zoned1", "'2024-03-10 01:00'", "TIMESTAMPTZ"),
    ]:
        judge_in[zone].check(f"{a} - {b}", f"epoch_us({a}::{common}) - epoch_us({b}::{common})")
    judge_in[zone].check("nanos1 - naive2", "(epoch_ns(nanos1) - epoch_ns(naive2)) / 1000")


@pytest.mark.parametrize("kind", [kind for kind in EDGES if kind not in NUMBERS])
def test_values_of_other_types_compare(judge, kind):
    for symbol in COMPARISONS:
        judge.check(f"{kind}1 {symbol} {kind}2")


@pytest.mark.parametrize("kind", NUMBERS)
@pytest.mark.parametrize(
    "form",
    [
        *["-{}", "+{}", "abs({})", "floor({})", "ceil({})"],
        *["round({})", "round({}, 1)", "round({}, 2)", "round({}, -1)", "round({}, 30)"],
        *["sqrt({})", "exp({})", "ln({})", "log10({})", "sin({})", "cos({})"],
        *["pow({}, double2)", "pow({}, int2)"],
    ],
)
def test_functions_of_numbers_agree_and_are_null_outside_their_domain(judge, form, kind):
    judge.check(form.format(f"{kind}1"))


@pytest.mark.parametrize("kind", [kind for kind in EDGES if kind != "uuid"])
def test_values_of_any_type_are_chosen_between(judge, kind):
    a, b = f"{kind}1", f"{kind}2"
    judge.check(f"coalesce({a}, NULL, {b})")
    plus_zero = " + 0" if kind in ("float", "double") else ""  # Either zero may be picked.
    judge.check(f"least({a}, {b}){plus_zero}")
    judge.check(f"greatest({a}, {b}, NULL){plus_zero}")
    judge.check(f"CASE WHEN truth1 THEN {b} WHEN NOT truth2 THEN {a} END")
    judge.check(f"{a} IS NULL OR {b} IS NOT NULL")
    is_equal = comparison(a, "=", b) if kind in NUMBERS else f"{a} = {b}"
    judge.check(f"nullif({a}, {b})", f"CASE WHEN {is_equal} THEN NULL ELSE {a} END")


@pytest.mark.parametrize(
    "text",
    [
        "truth1 AND truth2",
        "truth1 OR truth2",
        "NOT truth1",
        "NOT truth1 AND truth2 OR truth1 AND NULL",
        "NOT int1 = int2",
        "truth1 IS TRUE",
        "truth1 IS NOT TRUE",
        "truth1 IS FALSE",
        "truth1 IS NOT FALSE",
        "int1 <> int2 AND int1 == 1",
        "int1 IN (1, -3, long2)",
        "int1 NOT IN (1, NULL)",
        "text1 IN ('', 'a', text2)",
        "date1 IN ('2024-02-29', DATE '1970-01-01')",
        "uuid1 = '80000000-0000-0000-0000-000000000000'",
        "int1 BETWEEN -1 AND long2",
        "price1 NOT BETWEEN int2 AND 2 AND truth1",
        "text1 BETWEEN 'A' AND text2",
        "text1 LIKE 'a%'",
        "text1 NOT LIKE '%a%'",
        "text1 LIKE '_a_'",
        "text1 LIKE ''",
        "text1 LIKE '%\\'",
        "text1 LIKE 'a%\\%'",
        "CASE int1 WHEN 1 THEN 'one' WHEN int2 THEN text2 ELSE 'other' END",
        "CASE WHEN truth1 THEN int2 WHEN truth2 THEN price1 ELSE 0.5 END",
        "CASE WHEN int1 BETWEEN -100 AND 100 THEN int1 * 1000 END",
        "coalesce(int1, long2 * long2)",
        "coalesce(date1, naive2)",
        "least(int1, long2, price1)",
        "greatest(text1, 'a', text2)",
        "nullif(long1, int2)",
    ],
)
def test_conditions_follow_the_null_logic_of_sql(judge, text):
    judge.check(text)


def test_nan_is_in_no_list_and_no_range(judge):
    low, high = comparison("double1", ">=", "0"), comparison("double1", "<=", "double2")
    judge.check("double1 BETWEEN 0 AND double2", f"{low} AND {high}")
    judge.check(
        "double1 IN (1, double2)", f"double1 = 1 OR {comparison('double1', '=', 'double2')}"
    )
    judge.check("double1 IS NAN", "coalesce(isnan(double1), FALSE)")
    judge.check("float1 IS NOT NAN", "NOT coalesce(isnan(float1), FALSE)")


@pytest.mark.parametrize(
    "filter",
    [
        *["double1 > 0", "NOT double1 > 0", "double1 != 1", "double1 = 0", "double1 IN (0, 1)"],
        *["double1 NOT IN (0, 1)", "double1 NOT BETWEEN 0 AND 1", "double1 IS NOT NAN"],
        *["price1 = 0.01", "int1 < 1.5", "long1 = 9007199254740993", "text1 LIKE 'a%'"],
        *["zoned1 >= '2024-03-10 03:00'", "zoned1 = '2024-11-03T01:30:00-05:00'", "bytes1 = X'ff'"],
    ],
)
def test_a_filter_is_true_as_an_expression_for_the_rows_that_it_selects(judge_in, filter):
    table = judge_in["America/New_York"].table
    rows = table.scan(["id"], order="key", compute={"holds": filter}).to_arrow()
    assert rows.filter(rows["holds"])["id"] == table.scan(["id"], filter).to_arrow()["id"]


@pytest.mark.parametrize(
    "text",
    [
        "1 + 2 * 3 - 4 - 5",
        "7 / 2 * 2",
        "17 % 5 * 2",
        "- - int1",
        "2 - -3",
        "-int1::BIGINT",
        "-2147483648 + int1",
        "-9223372036854775808 + long1",
        "0.1 + 0.2",
        "1e3 + .5e0",
        "'it''s' || 1 + 2",
        "'a' || text1 = 'aa'",
        'ABS("int1") + Int2',
        "int1 + NULL",
    ],
)
def test_constants_names_and_precedence_are_those_of_sql(judge, text):
    judge.check(text)


@pytest.mark.parametrize(
    "text",
    [
        *["lower(text1)", "upper(text1)", "length(text1)", "trim(text1)", "trim(text1, 'a😀 ')"],
        *["trim(text1, '')", "text1 || text2", "text1 || '-' || int2 || truth1 || date2"],
    ],
)
def test_functions_of_text_count_characters(judge, text):
    judge.check(text)


@pytest.mark.parametrize("length", ["", ", 0", ", 1", ", 3", ", -1", ", -3", ", int1 % 4"])
def test_substr_counts_from_one_or_from_the_end(judge, length):
    judge.check(f"substr(text1, int2 % 9{length})")


@pytest.mark.parametrize("kind", [*NUMBERS, "truth"])
@pytest.mark.parametrize(
    "type",
    ["BOOLEAN", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL(4, 1)", "DECIMAL(18, 2)", "TEXT"],
)
def test_a_number_is_cast_or_fails_by_the_key(judge, kind, type):
    has_lost_digits = (kind, type) == ("double", "DECIMAL(18, 2)")  # See the next test.
    where = "double1 NOT IN (2.675e0, 1e15 + 0.5) OR double1 IS NULL" if has_lost_digits else "TRUE"
    judge.check(f"CAST({kind}1 AS {type})", where=where)


def test_values_are_exact_where_duckdb_loses_digits_on_the_way(table_of):
    table = table_of(pa.table({"nanos": pa.array([-1], pa.timestamp("ns"))}), format_version=3)
    expected = {
        "CAST(1e15 + 0.5 AS DECIMAL(18, 2))": Decimal("1000000000000000.50"),
        "CAST(2.675 AS DECIMAL(18, 2))": Decimal("2.67"),  # The double lies just below 2.675.
        "year(nanos)": 1969,
        "nanos::DATE": date(1969, 12, 31),
    }
    found = table.scan([], compute={text: text for text in expected}).to_arrow()
    assert found.to_pylist() == [expected]


@pytest.mark.parametrize(
    ("kind", "type"),
    [
        *[("int", "INT"), ("long", "BIGINT"), ("float", "FLOAT"), ("double", "DOUBLE")],
        *[("price", "DECIMAL(9, 2)"), ("truth", "BOOL"), ("date", "DATE"), ("clock", "TIME")],
        *[("naive", "TIMESTAMP"), ("zoned", "TIMESTAMPTZ")],
    ],
)
def test_a_value_comes_back_from_its_text(judge_in, kind, type):
    judge_in["America/New_York"].check(f"{kind}1::VARCHAR::{type}")


@pytest.mark.parametrize(
    ("type", "texts"),
    [
        pytest.param("INTEGER", [" 12 ", "+7", "-0", "1e3", "", "x", "2147483648"], id="whole"),
        pytest.param("INTEGER", ["1.5", "2.5", "-0.4"], id="rounded to a whole"),
        pytest.param("DECIMAL(4, 2)", ["1.005", "-1.004", "99.995"], id="rounded to a decimal"),
        pytest.param("DOUBLE", ["1.5", ".5", "1e-3", "inf", "-Infinity", "1,5"], id="double"),
        pytest.param("BOOLEAN", ["true", "FALSE", "", "maybe"], id="truth"),
        pytest.param("BOOLEAN", ["t", "F", "1", "0", "yes", "no"], id="short truth"),
        pytest.param("DATE", ["2024-02-29", "2023-02-29", "soon"], id="date"),
        pytest.param("DATE", ["2024-02-29 10:30:00"], id="date of a time"),
        pytest.param("TIMESTAMP", ["2024-02-29", "2024-02-29T10:30:00.5"], id="timestamp"),
        pytest.param("TIMESTAMPTZ", ["2024-02-29 10:30:00+05:30", "2024-02-29"], id="zoned"),
    ],
)
def test_text_is_cast_or_fails_by_the_key(tmp_path, type, texts):
    Judge(tmp_path / "t", numbered(given=texts)).check(f"CAST(given AS {type})")


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("kind", ["date", "naive", "zoned", "nanos"])
def test_the_parts_of_a_time_are_those_on_the_clocks_of_the_tables_zone(judge_in, zone, kind):
    for part in PARTS:
        judge_in[zone].check(f"{part}({kind}1)")


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize(
    "text",
    [
        *["zoned1::DATE", "zoned1::TIMESTAMP", "zoned1::TEXT", "naive1::TIMESTAMPTZ"],
        *["date1::TIMESTAMPTZ", "zoned1 < naive2", "zoned1 >= date2"],
        "zoned1 >= '2024-03-10 03:00:00'",
        "zoned1 < TIMESTAMPTZ '2024-11-03 01:45:00-04:00'",
    ],
)
def test_times_with_and_without_a_zone_meet_in_the_tables_zone(judge_in, zone, text):
    judge_in[zone].check(text)


@pytest.mark.parametrize("time", ["2024-03-10 02:30", "2024-11-03 01:30"], ids=["skipped", "twice"])
def test_a_time_that_the_clocks_skip_or_repeat_is_cast_as_in_duckdb(tmp_path, time):
    rows = numbered(naive=[datetime.fromisoformat(time)])
    Judge(tmp_path / "t", rows, "America/New_York").check("naive::TIMESTAMPTZ")


@pytest.mark.parametrize(
    "text",
    [
        *["date1 - date2", "date1 + int2 % 50000", "int2 % 50000 + date1", "date1 - 1"],
        *["date1 + 2147483000", "date1 <= naive2", "date1::TIMESTAMP", "naive1::DATE"],
        *["nanos1::DATE", "naive1::TEXT", "nanos1::TEXT", "date1::TEXT", "clock1::TEXT"],
        *["uuid1::TEXT", "clock1 < TIME '12:30:00.6'", "naive1::TIME"],
    ],
)
def test_dates_and_times_are_shifted_and_cast(judge, text):
    judge.check(text)


def test_the_stated_exceptions_give_these_values(table_of):
    table = table_of(pa.table({"zero": [0], "nan": [math.nan], "price": [Decimal("1.50")]}))
    nulls = ["1 / zero", "1.5 / -0.0", "1 % zero", "price % zero", "sqrt(-1)", "ln(zero)"]
    nulls += ["log10(-1)", "pow(-8, 0.5)", "pow(zero, -1)"]
    expected = dict.fromkeys(nulls) | {"0.1 + 0.2": 0.30000000000000004, "price * 0.5": 0.75}
    expected |= {"nan = nan": False, "nan != nan": True, "nan > 0": False, "nan <= 0": False}
    found = table.scan([], compute={text: text for text in expected}).to_arrow()
    assert found.to_pylist() == [expected]


def test_a_row_that_the_filter_leaves_out_cannot_fail(table_of):
    table = table_of(pa.table({"n": [2**63 - 1, 1, 2, 3]}))
    scan = table.scan([], "n < 9", limit=2, compute={"next": "n + 1"})
    assert scan.to_arrow()["next"].to_pylist() == [2, 3]


def test_an_earlier_version_is_computed_from_its_own_rows(series):
    before = series.version()
    series.update_where("temp = 3", {"temp": 9.0})
    for version, expected in [(before, 6), (None, 18)]:
        scan = series.scan([], "note = 'a3'", version=version, compute={"twice": "temp * 2"})
        assert scan.to_arrow().to_pylist() == [{"twice": expected}]


def test_fields_of_structs_and_quoted_names_are_inputs(table_of):
    table = table_of(pa.table({"s": [{"a": 1}, {"a": None}, None], "s.a": [10, 20, 30]}))
    found = table.scan([], compute={"sum": 'coalesce(s.a, 0) + "s.a"'}).to_arrow()
    assert found["sum"].to_pylist() == [11, 20, 30]


def test_an_expression_may_name_another_in_any_order(table_of):
    table = table_of(pa.table({"born": [date(2024, 2, 28)]}))
    found = table.scan(compute={"month": "month(later)", "later": "born + 2"}).to_arrow()
    assert found.column_names == ["born", "month", "later"]
    assert found.select([1, 2]).to_pylist() == [{"month": 3, "later": date(2024, 3, 1)}]


def _compared(symbol):
    return f"({{}} {symbol} {{}})", lambda a, b: comparison(a, symbol, b)


# For each type: the types of the arguments, our text, and how to write DuckDB's if it differs.
FORMS = {
    "long": [
        *[("long long", f"({{}} {symbol} {{}})") for symbol in "+-*"],
        *[("long long", f"{name}({{}}, {{}})") for name in ("least", "greatest", "nullif")],
        ("long long", "({} % {})", remainder),
        ("long", "abs({})"),
        ("text", "length({})"),
        ("truth", "CAST({} AS BIGINT)"),
    ],
    "double": [
        *[("double double", f"({{}} {symbol} {{}})") for symbol in "+-*"],
        *[("double", f"{name}({{}})") for name in ("abs", "floor", "ceil", "round", "exp", "-")],
        *[("double", f"{name}({{}})") for name in ("sqrt", "ln", "log10", "sin", "cos")],
        ("double double", "({} / {})", quotient),
        ("long long", "({} / {})", quotient),
        ("long double", "({} * {})"),
        ("double long", "pow({}, {})"),
    ],
    "truth": [
        *[("double double", *_compared(symbol)) for symbol in COMPARISONS],
        *[("truth truth", f"({{}} {word} {{}})") for word in ("AND", "OR")],
        ("truth", "(NOT {})"),
        ("text text", "({} < {})"),
        ("double", "({} IS NULL)"),
        ("long long long", "({} BETWEEN {} AND {})"),
        ("long long long", "({} IN ({}, {}))"),
    ],
    "text": [
        *[("text", f"{name}({{}})") for name in ("lower", "upper", "trim")],
        ("text text", "({} || {})"),
        ("text long", "({} || {})"),
        ("text long", "substr({}, {} % 5, 2)"),
    ],
}
LEAVES = {
    "long": ["(long1 % 1000)", "(long2 % 10)", "int1::BIGINT", "hour(zoned1)", "3::BIGINT"],
    "double": ["double1", "double2", "float1::DOUBLE", "price2::DOUBLE", "0.25"],
    "truth": ["truth1", "truth2"],
    "text": ["text1", "text2", "'é '"],
}


def _random_expression(choose: random.Random, type: str, depth: int) -> tuple[str, str]:
    """Our text and DuckDB's."""
    if depth == 0 or choose.random() < 0.1:
        return (choose.choice(LEAVES[type]),) * 2
    choices = [
        (f"truth {type} {type}", "(CASE WHEN {} THEN {} ELSE {} END)"),
        (f"{type} {type}", "coalesce({}, {})"),
    ]
    types, form, *translation = choose.choice(FORMS[type] + choices)
    parts = [_random_expression(choose, each, depth - 1) for each in types.split()]
    ours, theirs = zip(*parts, strict=True)
    return form.format(*ours), (translation or [form.format])[0](*theirs)


@pytest.mark.parametrize("seed", range(int(os.environ.get("INTARSIA_EXPRESSION_SEEDS", "25"))))
def test_random_expressions_agree(judge_in, seed):
    choose = random.Random(seed)
    for type in FORMS:
        judge_in["America/New_York"].check(*_random_expression(choose, type, depth=3))
