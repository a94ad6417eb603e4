"""Three values of every type that a table stores, in the Arrow type that reads return."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
from series import TIMESTAMPTZ


def list_of(item: pa.DataType, size: int = -1) -> pa.DataType:
    return pa.list_(pa.field("element", item), size)


PRIMITIVES = {
    "boolean": pa.array([True, False, None]),
    "int": pa.array([-(2**31), 2**31 - 1, None], pa.int32()),
    "long": pa.array([-(2**63), 2**63 - 1, None]),
    "float": pa.array([-1.5, float("inf"), None], pa.float32()),
    "double": pa.array([float("nan"), 1e-300, None]),
    "decimal_9": pa.array([Decimal("-1.28"), Decimal("9999999.99"), None], pa.decimal128(9, 2)),
    "decimal_18": pa.array([Decimal("-0.001"), Decimal(10**14), None], pa.decimal128(18, 3)),
    "decimal_38": pa.array([Decimal(1 - 10**28), Decimal("1e-10"), None], pa.decimal128(38, 10)),
    "date": pa.array([date(1969, 12, 31), date(9999, 12, 31), None]),
    "time": pa.array([time(0), time(23, 59, 59, 999999), None]),
    "timestamp": pa.array([datetime(1969, 12, 31, 23, 59, 59, 999999), datetime(2300, 1, 1), None]),
    "timestamptz": pa.array(
        [datetime(1900, 1, 1, tzinfo=UTC), datetime(2024, 2, 29, 1, 2, 3, 4, UTC), None],
        TIMESTAMPTZ,
    ),
    "string": pa.array(["", "größer als sechzehn Bytes 🌡", None]),
    "uuid": pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2**128 - 2).bytes, None], pa.uuid()),
    "fixed": pa.array([b"\0\0\0", b"\xff\1\2", None], pa.binary(3)),
    "binary": pa.array([b"", b"\xff" * 20, None]),
}

_POINT = pa.struct([("x", pa.int32()), ("tags", list_of(pa.string()))])
NESTED = {
    "struct": pa.array([{"x": 1, "tags": ["a", None]}, {"x": None, "tags": None}, None], _POINT),
    "list": pa.array([[1.5, None], [], None], list_of(pa.float64())),
    "map": pa.array([[("a", 1), ("b", None)], [], None], pa.map_(pa.string(), pa.int64())),
    # No null here, because PyIceberg turns a null list of structs into an empty one.
    "list_of_structs": pa.array([[{"x": 1, "tags": []}, None], [], [None]], list_of(_POINT)),
    "map_of_lists": pa.array(
        [[(1, [True]), (2, None)], [(3, [])], None], pa.map_(pa.int32(), list_of(pa.bool_()))
    ),
    "embedding": pa.array([[1, 2], [3, None], None], list_of(pa.float32(), 2)),
}

EVERY_TYPE = PRIMITIVES | NESTED
