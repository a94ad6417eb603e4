"""Column types as the command reads and prints them."""

import re
from collections.abc import Mapping

import click
import pyarrow as pa

# The first name of a type is the one that is printed.
_NAMES: list[tuple[str, pa.DataType]] = [
    ("string text varchar", pa.string()),
    ("long int64 bigint", pa.int64()),
    ("int int32 integer", pa.int32()),
    ("uint64", pa.uint64()),
    ("double float64", pa.float64()),
    ("float float32", pa.float32()),
    ("boolean bool", pa.bool_()),
    ("date", pa.date32()),
    ("time", pa.time64("us")),
    ("timestamp", pa.timestamp("us")),
    ("timestamptz", pa.timestamp("us", "UTC")),
    ("timestamp_ns", pa.timestamp("ns")),
    ("timestamptz_ns", pa.timestamp("ns", "UTC")),
    ("duration[s]", pa.duration("s")),
    ("duration[ms]", pa.duration("ms")),
    ("duration[us] duration", pa.duration("us")),
    ("duration[ns]", pa.duration("ns")),
    ("binary", pa.binary()),
    ("uuid", pa.uuid()),
]
_TYPES = {name: kind for names, kind in _NAMES for name in names.split()}


def type_name(kind: pa.DataType) -> str:
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision},{kind.scale})"
    if pa.types.is_list(kind):
        return f"list<{type_name(kind.value_type)}>"
    return next((name for name, known in _TYPES.items() if known == kind), str(kind))


def parse_type(text: str) -> pa.DataType:
    name = text.lower().replace(" ", "")
    if (digits := re.fullmatch(r"decimal\((\d+),(\d+)\)", name)) and 0 < int(digits[1]) <= 38:
        return pa.decimal128(int(digits[1]), int(digits[2]))
    if element := re.fullmatch(r"list<(.+)>", name):
        return pa.list_(parse_type(element[1]))
    if name not in _TYPES:
        known = ", ".join(dict.fromkeys(map(type_name, _TYPES.values())))
        raise click.UsageError(f"{text!r} is not a type. Use {known}, decimal(P,S) or list<TYPE>.")
    return _TYPES[name]


def parse_columns(types: Mapping[str, str]) -> pa.Schema:
    return pa.schema([(name, parse_type(kind)) for name, kind in types.items()])
