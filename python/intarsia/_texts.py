"""Arrow values as text and as JSON, for the command and for notebooks."""

import json
import math
from datetime import timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa

_FRACTION_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def texts(column: "pa.Array[Any]") -> list[str | None]:
    values = json_values(column)
    return [
        v if v is None or isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values
    ]


def json_values(column: "pa.Array[Any]") -> list[Any]:
    """The column as values that JSON has."""
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        # Arrow prints nanoseconds and far years, which `datetime` cannot hold.
        texts = column.cast(pa.string()).to_pylist()
        return [
            t and t.replace(".000000000", "").replace(".000000Z", "Z").removesuffix(".000000")
            for t in texts
        ]
    if pa.types.is_duration(column.type):
        # From the counts, since `timedelta` has neither nanoseconds nor their range.
        digits = _FRACTION_DIGITS[column.type.unit]
        counts = column.cast(pa.int64()).to_pylist()
        return [None if n is None else _seconds(Decimal(n).scaleb(-digits)) for n in counts]
    if column.type == pa.float32():
        # By way of text, or 0.1 would print as 0.10000000149011612.
        column = column.cast(pa.string()).cast(pa.float64())
    return [_json_value(value) for value in column.to_pylist()]


def _seconds(count: Decimal) -> str:
    return f"PT{count.normalize():f}S"


def _json_value(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pa.MonthDayNano):
        return f"P{value.months}M{value.days}DT{value.nanoseconds / 1e9:.15g}S"
    if isinstance(value, timedelta):
        return _seconds(Decimal(value // timedelta(microseconds=1)).scaleb(-6))
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    return value.hex() if isinstance(value, bytes) else str(value)
