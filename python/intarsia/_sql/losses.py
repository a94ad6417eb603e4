"""The values that DuckDB would change without a word."""

from collections.abc import Iterator
from typing import Any

import duckdb
import pyarrow as pa

from intarsia._leaves import with_leaves
from intarsia._remedies import Message, Remedy
from intarsia.errors import QueryError

HAS_ZONED_NANOSECONDS = not duckdb.__version__.startswith("1.")
TOO_FINE = "has a zone and nanoseconds, which this DuckDB would cut off. Install DuckDB 2.0."
_NO_INTERVAL = (
    "has a duration that DuckDB would change, since its intervals keep only microseconds and at "
    "most 292 years. Leave the column out of the query, or make it a count of the type long, as ",
    Remedy("retype_column"),
    " does.",
)


def may_lose(schema: pa.Schema) -> bool:
    return any(_stand_ins(kind) for kind in schema.types)


def refusing_loss(rows: pa.RecordBatchReader, refusals: list[QueryError]) -> pa.RecordBatchReader:
    """The same rows, which fail at the first such value. DuckDB keeps only an error's text."""
    if not may_lose(rows.schema):
        return rows
    checks = [
        (at, *check) for at, kind in enumerate(rows.schema.types) for check in _stand_ins(kind)
    ]

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows:
            for at, stand_in, why in checks:
                try:
                    batch.column(at).cast(stand_in)
                except pa.ArrowInvalid:
                    name = batch.schema.names[at]
                    refusals.append(QueryError(Message(f"The column {name!r} ", *why)))
                    raise refusals[-1] from None
            yield batch

    return pa.RecordBatchReader.from_batches(rows.schema, batches())


def _stand_ins(kind: pa.DataType) -> list[tuple[pa.DataType, tuple[str | Remedy, ...]]]:
    """The types that values pass through, each with what to say of a value that does not fit."""
    passed = [
        (with_leaves(kind, _zoned_time), (TOO_FINE,)),
        (with_leaves(kind, _interval), _NO_INTERVAL),
    ]
    return [(stand_in, why) for stand_in, why in passed if stand_in != kind]


def _zoned_time(kind: Any) -> Any:
    is_fine = pa.types.is_timestamp(kind) and kind.unit == "ns" and kind.tz is not None
    return pa.timestamp("us", kind.tz) if is_fine and not HAS_ZONED_NANOSECONDS else kind


def _interval(kind: Any) -> Any:
    """DuckDB takes durations in microseconds, and gives them back in nanoseconds."""
    if not pa.types.is_duration(kind):
        return kind
    return pa.duration("us" if kind.unit == "ns" else "ns")
