"""A table of edge values, on which DuckDB judges expressions of one row."""

import math
import re
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow as pa
import pytest
from series import START, TIMESTAMPTZ, create_series, numbered
from series_model import records

import intarsia

_NOT_FINITE = [math.nan, math.inf, -math.inf]
_TEXTS = ["", " ", "a", "A", "ab", " a b ", "\ta\n", "\u00a0é\u3000", "Straße", "İǅς", "😀a😀"]
# Around the changes of the clocks in New York and on Lord Howe Island, and the epoch.
_TIMES = [
    *["2024-03-10 06:59:59.999999", "2024-03-10 07:00", "2024-11-03 05:30", "2024-11-03 06:30"],
    *["2024-04-06 14:45", "2024-04-06 15:15", "2024-10-05 15:30", "2025-01-01 03:00:00.120"],
    *["1969-12-31 23:59:59.999999", "1970-01-01", "2024-02-29 23:59", "2100-07-01 03:30"],
]
_DAYS = ["1970-01-01", "1969-12-31", "2024-02-29", "2024-03-10", "2024-12-31", "1900-03-01"]
# Each has two columns, such as `int1` and `int2`. The rows pair any first value with any second.
EDGES = {
    "int": pa.array([0, 1, -1, 2, -3, 7, 15, -25, 46341, 2**31 - 1, -(2**31)], pa.int32()),
    "long": pa.array([0, 1, -1, 2, -7, 150, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]),
    "float": pa.array([0, -0.0, 1, 0.1, -1.5, 2.5, 2**24, 3e38, 1e-40, *_NOT_FINITE], pa.float32()),
    "double": pa.array(
        [0, -0.0, 1, -1, 0.5, -2.5, 2.675, 1e15 + 0.5, 2.0**63, 1.7e308, 5e-324, *_NOT_FINITE]
    ),
    "price": pa.array(
        map(Decimal, ["0", "0.01", "-0.5", "1", "2.5", "-1.25", "9999999.99", "-9999999.99"]),
        pa.decimal128(9, 2),
    ),
    "wide": pa.array(
        map(Decimal, ["0", "1e-10", "-1", "2.5", "-0.125", "9" * 28 + "." + "9" * 10, "-1e27"]),
        pa.decimal128(38, 10),
    ),
    "truth": pa.array([True, False]),
    "text": pa.array([*_TEXTS, "e\u0301", "a%_\\", "a\0b"]),
    "date": pa.array(map(date.fromisoformat, _DAYS)),
    "clock": pa.array([time(0), time(12, 30, 0, 500_000), time(23, 59, 59, 999_999)]),
    "naive": pa.array(map(datetime.fromisoformat, _TIMES), pa.timestamp("us")),
    "zoned": pa.array(map(datetime.fromisoformat, _TIMES), TIMESTAMPTZ),
    "nanos": pa.array([0, -1000, 1, 1_710_054_000_123_456_789], pa.timestamp("ns")),
    "bytes": pa.array([b"", b"\0", b"a", b"\xff"]),
    "uuid": pa.array([UUID(int=n).bytes for n in (0, 2**127 - 1, 2**127)], pa.uuid()),
}

# The contract's exceptions, for DuckDB, which raises an error or gives NaN in these cases.
_DOMAINS = {
    "sqrt(x)": "x < 0",
    "ln(x)": "x <= 0",
    "log10(x)": "x <= 0",
    "sin(x)": "isinf(x)",
    "cos(x)": "isinf(x)",
    "pow(x, y)": "x = 0 AND y < 0 OR x < 0 AND isfinite(x) AND y::DOUBLE != floor(y::DOUBLE)",
}


def in_duckdb(text: str) -> str:
    """Makes a number with a point a double, and has functions give null outside their domain."""
    text = re.sub(r"'[^']*'|\b(\d+\.\d+)\b(?!e)", lambda m: m[0] + ("e0" if m[1] else ""), text)
    return re.sub(r"\b(sqrt|ln|log10|sin|cos|pow)\(", r"guarded_\1(", text)


def quotient(a: str, b: str) -> str:
    return f"({a} / nullif({b}, 0))"


def remainder(a: str, b: str) -> str:
    return f"(CASE WHEN NOT isinf({a}::DOUBLE) THEN {a} % nullif({b}, 0) END)"


def comparison(a: str, symbol: str, b: str) -> str:
    """Of two numbers. NaN differs from everything, and is neither above nor below anything."""
    numbers = f"NOT (isnan({a}::DOUBLE) OR isnan({b}::DOUBLE))"
    if_nan = "TRUE" if symbol in ("!=", "<>") else "FALSE"
    nulls = f"{a} IS NULL OR {b} IS NULL"
    return f"(CASE WHEN {nulls} THEN NULL WHEN {numbers} THEN {a} {symbol} {b} ELSE {if_nan} END)"


def edge_rows() -> pa.Table:
    side = 1 + max(map(len, EDGES.values()))
    columns = {}
    for name, values in EDGES.items():
        places = [None, *range(len(values))]
        columns[f"{name}1"] = values.take([places[n // side % len(places)] for n in range(side**2)])
        columns[f"{name}2"] = values.take([places[n % side % len(places)] for n in range(side**2)])
    return numbered(**columns)


def _is_same(ours, theirs, tolerance: float) -> bool:
    if not (isinstance(ours, float) and isinstance(theirs, float)):
        return ours == theirs
    if ours == theirs == 0 or not math.isfinite(theirs):
        return repr(ours) == repr(theirs)
    return math.isclose(ours, theirs, rel_tol=tolerance)


def _comparable(values: pa.ChunkedArray) -> list:
    if pa.types.is_date(values.type):
        return values.cast(pa.int32()).to_pylist()  # Python's dates end in the year 9999.
    return [row["value"] for row in records(pa.table({"value": values}))]


def _kind(type: pa.DataType) -> str:
    """The precision of a decimal is ours to choose."""
    return "timestamptz" if getattr(type, "tz", None) else str(type).partition("(")[0]


class Judge:
    """The same rows in one of our tables and in DuckDB."""

    def __init__(self, root, rows: pa.Table, zone: str | None = None):
        self.rows = rows
        self.table = create_series(root, entity_columns=["id"], format_version=3, timezone=zone)
        self.table.append(rows.append_column("ts", pa.repeat(START, len(rows))))
        self.sql = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self.sql.execute(f"SET TimeZone = '{zone or 'UTC'}'")
        self.sql.from_arrow(rows).create("edges")
        # It would rearrange expressions, and so hide some of their overflows.
        self.sql.execute("PRAGMA disable_optimizer")
        for call, outside in _DOMAINS.items():
            self.sql.execute(
                f"CREATE MACRO guarded_{call} AS CASE WHEN {outside} THEN NULL ELSE {call} END"
            )

    def _ours(self, text: str, filter: str | None) -> pa.Table:
        return self.table.scan(["id"], filter, order="key", compute={"value": text}).to_arrow()

    def check(self, text: str, theirs: str | None = None, where: str = "TRUE") -> None:
        """The type and the values agree, and a row that DuckDB fails on fails by its key."""
        lists = self.sql.sql(
            f"SELECT id, TRY([{in_duckdb(theirs or text)}]) AS list FROM edges WHERE {where}"
        )
        failing = [id for (id,) in lists.filter("list IS NULL").select("id").fetchall()]
        expected = lists.filter("list IS NOT NULL").select("id, list[1] AS value").to_arrow_table()
        ids = expected["id"].to_pylist()
        found = self._ours(text, None if len(ids) == len(self.rows) else f"id IN {(-1, -2, *ids)}")
        assert found["id"].to_pylist() == ids
        assert _kind(found["value"].type) == _kind(expected["value"].type), text

        tolerance = 2e-7 if found["value"].type == pa.float32() else 1e-14
        pairs = zip(ids, _comparable(found["value"]), _comparable(expected["value"]), strict=True)
        wrong = {
            f"{self._inputs(text, id)} gives {ours!r}, not {right!r}"
            for id, ours, right in pairs
            if not _is_same(ours, right, tolerance)
        }
        assert not wrong, f"{text}: {sorted(wrong)[:4]}"
        for id in failing[:: 1 + len(failing) // 3]:
            with pytest.raises(intarsia.SchemaMismatchError, match=f"'value' .* the row id={id},"):
                found = self._ours(text, f"id = {id}")
                pytest.fail(f"{text}: {self._inputs(text, id)} gives {found['value'][0]}")

    def _inputs(self, text: str, id: int) -> dict:
        names = set(re.findall(r"\w+", text)) & set(self.rows.column_names)
        return {name: str(self.rows[name][id]) for name in sorted(names)}
