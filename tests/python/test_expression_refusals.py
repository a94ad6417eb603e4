"""An expression that cannot be computed is refused, with the cause and its place."""

import re

import pyarrow as pa
import pytest
from series import create_numbered, create_series, keyed, numbered, readings

import intarsia


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    table = create_series(tmp_path_factory.mktemp("refusals") / "table")
    table.append(readings([1], "a").append_column("tags", pa.array([["new"]])))
    return table


def value_of(table, **compute):
    return table.scan([], compute=compute).to_arrow()["value"][0].as_py()


def assert_refused(table, text: str, cause: str):
    """A `^` in the text marks the character that the error must point at."""
    place = f".*at character {text.index('^') + 1}\\)" if "^" in text else ""
    with pytest.raises(intarsia.QueryError, match=f"'value'.*{re.escape(cause)}{place}"):
        table.scan(compute={"value": text.replace("^", "")})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1 + ^tmep", "no column 'tmep'. Its columns are"),
        ('lag(^"no such")', "no column 'no such'"),
        ("^temp.low", "no column 'temp.low'"),
        ("1 + ^median(temp)", "no function 'median'; there are lag, rolling_count"),
        ("abs(^rolling_median(temp, '1h'))", "no function 'rolling_median'"),
        ("'é😀' || ^nite", "no column 'nite'"),
    ],
)
def test_an_unknown_name_is_refused_with_its_position(table, text, cause):
    assert_refused(table, text, cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("^", "expected a column, a constant or a function"),
        ("temp +^", "expected a column, a constant or a function"),
        ("(temp^", "expected ')'"),
        ("temp ^temp", "expected an operator or the end"),
        ("note || ^'open", "a quote is not closed"),
        ("CASE WHEN TRUE THEN 1^", "expected 'end'"),
        ("temp IS ^5", "expected NULL, NAN, TRUE or FALSE"),
        ("temp --1", "comments are not supported"),
        ("CAST(temp AS ^MONEY)", "expected BOOLEAN, INTEGER"),
        ("temp::DECIMAL(^39, 0)", "the precision"),
        ("^1e999", "no number that a type can hold"),
        ("^abs()", "abs takes 1 argument, not 0"),
        ("^round(temp, 1, 2)", "round takes 1 or 2 arguments, not 3"),
        ("^coalesce()", "coalesce takes 1 or more arguments"),
    ],
)
def test_text_that_is_no_expression_is_refused_with_its_position(table, text, cause):
    assert_refused(table, text, cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("temp ^+ note", "expected a number, and found a value of the type string"),
        ("ts ^+ 1", "expected a number"),
        ("^-note", "expected a number"),
        ("temp ^> note", "do not go together"),
        ("temp ^> 'warm'", "'warm' is no value of the type double"),
        ("^temp AND TRUE", "expected true or false"),
        ("^CASE WHEN temp THEN 1 END", "expected true or false"),
        ("^CASE WHEN TRUE THEN temp ELSE note END", "do not go together"),
        ("^coalesce(ts, temp)", "do not go together"),
        ("^upper(temp)", "expected text"),
        ("^substr(note, 1.5)", "expected a whole number"),
        ("^hour(temp)", "expected a date or a timestamp"),
        ("temp ^LIKE '1%'", "expected text"),
        ("note ^IS NAN", "expected a float or a double"),
        ("^CAST(ts AS DOUBLE)", "cannot be cast to double"),
        ("ts ^- 1", "a timestamp takes only another timestamp"),
        ("ts ^- device", "do not go together"),
        ("ts::DATE ^* 2", "a date takes only a number of days"),
        ("tags ^= tags", "cannot be compared"),
        ("^rolling_max(tags, '1h')", "cannot be compared"),
        ("^rolling_sum(note, '1h')", "expected a number"),
    ],
)
def test_types_that_do_not_fit_are_refused(table, text, cause):
    assert_refused(table, text, cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("rolling_sum(temp^)", "expected a comma and a span"),
        ("rolling_sum(temp, ^24)", "expected a span, such as '24h' in single quotes or 24 ROWS"),
        ("rolling_count(^*, '1h')", "to count rows, give ts"),
        ("lag(temp) ^OVER (ORDER BY ts)", "leave out OVER"),
        ("rolling_sum(temp, ^0 ROWS)", "a whole number from 1"),
        ("rolling_sum(temp, ^'1mo')", "a month has no fixed length"),
        ("rolling_sum(temp, ^'soon')", "soon"),
        ("rolling_sum(temp, ^'0h')", "0h"),
        ("rolling_sum(temp, ^'-1h')", "-1h"),
        ("rolling_sum(temp, ^'999999d')", "999999d"),
        ("rolling_sum(temp, '1h', ^'right')", "expected 'left'"),
        ("lag(temp, ^-1)", "a whole number from 0"),
        ("lag(temp, ^temp)", "a whole number from 0"),
    ],
)
def test_a_span_that_is_not_a_length_into_the_past_is_refused(table, text, cause):
    assert_refused(table, text, cause)


def test_a_span_of_time_is_refused_on_an_integer_index(root):
    table = create_numbered(root)
    table.append(numbered(x=[1]))
    assert_refused(table, "rolling_sum(x, ^'1h')", "a span of the integer index")


@pytest.mark.parametrize("text", ["1 + ^lag(x)", "^rolling_sum(x, 2 ROWS)"])
def test_a_window_is_refused_on_a_table_that_is_no_time_series(table_of, text):
    assert_refused(table_of(pa.table({"x": [1]})), text, "the table is no time series")


def test_the_name_of_a_stored_column_is_refused(table):
    with pytest.raises(intarsia.SchemaMismatchError, match="has a column 'temp' already"):
        table.scan(compute={"temp": "temp + 1"})


def test_a_join_refuses_what_a_scan_does(table):
    with pytest.raises(intarsia.QueryError, match="no column 'y'.*at character 8"):
        table.join_asof(keyed([("a", 1)], y=[1]), compute={"value": "temp - y"}).to_arrow()


@pytest.mark.parametrize(
    ("compute", "cycle"),
    [
        ({"a": "a + 1"}, "'a' needs 'a'"),
        ({"a": "lag(a)"}, "'a' needs 'a'"),
        ({"z": "a", "a": "b", "b": "temp + c", "c": "a"}, "'a' needs 'b' needs 'c' needs 'a'"),
    ],
)
def test_a_cycle_is_refused_with_its_members(table, compute, cycle):
    with pytest.raises(intarsia.QueryError, match=f"form a cycle: {cycle}\\."):
        table.scan(compute=compute)


@pytest.mark.parametrize(("opening", "closing"), [("(", ")"), ("abs(", ")"), ("lag(", ", 0)")])
def test_an_expression_nests_50_levels_deep_and_no_deeper(table, opening, closing):
    assert value_of(table, value=opening * 49 + "temp" + closing * 49) == 1
    for levels in (50, 10_000):
        assert_refused(table, opening * levels + "temp" + closing * levels, "more than 50 levels")


def test_500_operations_may_lie_on_each_other_and_no_more(table):
    assert value_of(table, value="+".join(["temp"] * 500)) == 500
    assert_refused(table, "+".join(["temp"] * 501), "over 500 operations")


@pytest.mark.parametrize("arranged", [list, reversed])
def test_a_chain_may_have_32_definitions_and_no_more(table, arranged):
    def chain(length):
        names = ["temp", *(f"c{number}" for number in range(1, length)), "value"]
        return {names[n + 1]: f"{names[n]} + 1" for n in arranged(range(length))}

    assert value_of(table, **chain(32)) == 33
    with pytest.raises(intarsia.QueryError, match="a chain of over 32 definitions"):
        table.scan(compute=chain(33))


def test_definitions_that_double_at_each_step_are_refused(table):
    compute = {"c0": "temp"} | {f"c{n + 1}": f"c{n} + c{n}" for n in range(30)}
    with pytest.raises(intarsia.QueryError, match="over 50000 parts"):
        table.scan(compute=compute)


@pytest.mark.parametrize("compute", ["temp + 1", ["temp"], {"value": 1}, {1: "temp"}])
def test_compute_must_map_names_to_text(table, compute):
    with pytest.raises(TypeError, match="compute"):
        table.scan(compute=compute)


@pytest.mark.parametrize("order", [None, "key"])
@pytest.mark.parametrize("text", ["n + 1", "lag(n, 0) + 1"])
def test_an_overflow_names_the_column_and_the_key(root, text, order):
    table = create_series(root)
    table.append(keyed([("a", 0), ("b", 0), ("b", 1), ("c", 0)], n=[1, 2, 2**63 - 1, 4]))
    message = "'next' .* the row device='b', ts=2024-01-01 01:00:00Z: overflow"
    with pytest.raises(intarsia.SchemaMismatchError, match=message):
        table.scan([], order=order, compute={"next": text}).to_arrow()


def test_an_overflow_is_an_error_also_in_a_table_with_no_key(table_of):
    with pytest.raises(intarsia.SchemaMismatchError, match="'value' .* overflow"):
        value_of(table_of(pa.table({"n": [1, -(2**63)]})), value="abs(n)")


def test_a_table_with_no_columns_yet_has_nothing_to_derive(root):
    table = create_series(root)
    assert table.derive().committed_version == 1
    with pytest.raises(intarsia.SchemaMismatchError, match="Append rows first"):
        table.derive({"one": "1"})
