"""Checks the types of arguments and puts them in the engine's terms. The engine judges values."""

import operator
import os
import re
import time
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NoReturn, Protocol, TypeAlias

import pyarrow as pa

from intarsia._engine import core
from intarsia.errors import InputError, QueryError


class SchemaExporter(Protocol):
    def __arrow_c_schema__(self) -> object: ...


Location: TypeAlias = str | os.PathLike[str]
Cutoff: TypeAlias = datetime | timedelta | str
"""An aware datetime, or how long ago: a timedelta or text such as `"7d"`."""
Filter: TypeAlias = "str | pa.compute.Expression"
SchemaLike: TypeAlias = pa.Schema | SchemaExporter
PropertyValue: TypeAlias = str | int | float | bool

INT32_MAX = 2**31 - 1
INT64_MAX = 2**63 - 1
_MICROS_IN = {
    "d": 86_400_000_000,
    "h": 3_600_000_000,
    "m": 60_000_000,
    "s": 1_000_000,
    "ms": 1000,
    "us": 1,
}


def refuse_type(name: str, expected: str, value: object) -> NoReturn:
    raise TypeError(f"{name} must be {expected}, not {type(value).__name__}.")


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        refuse_type(name, "a str", value)
    value.encode()  # A lone surrogate is a ValueError here, rather than a riddle later.
    return value


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if (chosen := text(name, value)) not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return chosen


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        refuse_type(name, "a bool", value)
    return value


def integer(name: str, value: Any, low: int, high: int = INT64_MAX) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        refuse_type(name, "an int", value)
    if not low <= (number := operator.index(value)) <= high:
        raise ValueError(f"{name} must be between {low} and {high}, not {number}.")
    return number


def optional_integer(name: str, value: object, low: int, high: int = INT64_MAX) -> int | None:
    return None if value is None else integer(name, value, low, high)


def version(name: str, value: object) -> int:
    return integer(name, value, 1, 2**64 - 1)


def optional_version(value: object) -> int | None:
    return None if value is None else version("version", value)


def optional_snapshot_id(value: object) -> int | None:
    return optional_integer("snapshot_id", value, -INT64_MAX - 1)


def names(name: str, value: object) -> list[str]:
    if isinstance(value, str | bytes) or not isinstance(value, Sequence):
        refuse_type(name, "a sequence of str, such as a list", value)
    return [text(f"Each item of {name}", item) for item in value]


def optional_names(name: str, value: object) -> list[str] | None:
    return None if value is None else names(name, value)


def named_texts(name: str, value: object) -> list[tuple[str, str]]:
    if not isinstance(value, Mapping):
        refuse_type(name, "a mapping of names to text", value)
    return [(text(f"A name in {name}", k), text(f"{name}[{k!r}]", v)) for k, v in value.items()]


def location(name: str, value: object) -> str:
    if not isinstance(value, str | os.PathLike):
        refuse_type(name, "a str or a Path", value)
    path = text(name, os.fspath(value))
    if not isinstance(value, str) and re.match(r"(s3[an]?|gs|gcs|az|abfss?|https?):/", path):
        raise ValueError(f"{name} is a URL, which a Path damages. Give it as a str.")
    if not path or "\0" in path:
        raise ValueError(f"{name} must be a path, not {path!r}.")
    return path


def schema(name: str, value: Any) -> pa.Schema:
    if isinstance(value, pa.Field | pa.DataType) or not hasattr(value, "__arrow_c_schema__"):
        refuse_type(name, "a pyarrow.Schema", value)
    result = value if isinstance(value, pa.Schema) else pa.schema(value)
    core.check_schema(result)
    return result


def data_type(name: str, value: object) -> pa.DataType:
    if not isinstance(value, pa.DataType):
        refuse_type(name, "a pyarrow.DataType, such as pa.float64()", value)
    core.check_schema(pa.schema({name: value}))
    return value


def property_changes(value: object) -> dict[str, str | None]:
    if not isinstance(value, Mapping):
        refuse_type("properties", "a mapping", value)
    return {text("A property's name", k): _property_text(k, v) for k, v in value.items()}


def new_properties(value: object) -> dict[str, str]:
    changes = {} if value is None else property_changes(value)
    return {key: setting for key, setting in changes.items() if setting is not None}


def _property_text(key: str, value: object) -> str | None:
    if isinstance(value, int | float):
        return str(value).lower()
    return optional_text(f"The property {key!r}", value)


def optional_filter(value: object) -> "str | core.Expression | None":
    return None if value is None else row_filter(value)


def row_filter(value: object) -> "str | core.Expression":
    if isinstance(value, str):
        return text("filter", value)
    from pyarrow.compute import Expression  # Slow to import, and text needs none of it.

    if not isinstance(value, Expression):
        refuse_type("filter", "a str or a pyarrow.compute.Expression", value)
    try:
        # Pickling is pyarrow's one way to hand out Arrow's serialized form.
        pickled: Any = value.__reduce__()
    except pa.ArrowException as error:
        raise QueryError(f"Cannot use {value} as a filter: {error}") from error
    return core.Expression(pickled[1][0].to_pybytes())


def optional_cutoff_ms(name: str, value: object) -> int | None:
    """The cutoff in milliseconds since the epoch."""
    if value is None:
        return None
    if isinstance(value, datetime):
        if value.utcoffset() is None:
            raise ValueError(f"{name} must have a time zone, as datetime.now(UTC) has.")
        return (value - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)
    if not isinstance(value, timedelta | str):
        refuse_type(name, "an aware datetime, a timedelta or a duration such as '7d'", value)
    return (time.time_ns() // 1000 - duration_micros(name, value)) // 1000


def duration_micros(name: str, value: object) -> int:
    if isinstance(value, timedelta):
        if value < timedelta(0):
            raise ValueError(f"{name} is a length of time, so it cannot be negative.")
        return value // timedelta(microseconds=1)
    if not isinstance(value, str):
        refuse_type(name, "a timedelta or a duration such as '7d'", value)
    try:
        return core.parse_duration_micros(value)
    except InputError as error:
        raise ValueError(f"{name}: {error}") from None


def length(name: str, value: object, low: int = 1) -> str:
    """A duration or a count, as the text that the engine reads and the table shows."""
    if isinstance(value, str):
        return text(name, value)
    if not isinstance(value, timedelta):
        if not hasattr(value, "__index__"):
            refuse_type(name, "an int, a timedelta or a duration such as '1h'", value)
        return str(integer(name, value, low))
    micros = duration_micros(name, value)
    if nanos := getattr(value, "nanoseconds", 0):  # Of pandas.
        return f"{micros * 1000 + nanos}ns"
    unit = next(unit for unit, scale in _MICROS_IN.items() if micros % scale == 0)
    return f"{micros // _MICROS_IN[unit]}{unit}"


def optional_length(name: str, value: object, low: int = 1) -> str | None:
    return None if value is None else length(name, value, low)
