"""DuckDB 1.5 cuts the nanoseconds off a time that has a zone, without a word."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from intarsia.errors import QueryError

HAS_ZONED_NANOSECONDS = not duckdb.__version__.startswith("1.")
TOO_FINE = "has a zone and nanoseconds, which this DuckDB would cut off. Install DuckDB 2.0."


def refusing_loss(rows: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """The same rows, which fail at the first time that DuckDB would change."""
    fine = [field.name for field in rows.schema if _may_be_cut(field.type)]

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows:
            for name in fine:
                try:
                    batch[name].cast(pa.timestamp("us", "UTC"))
                except pa.ArrowInvalid:
                    raise QueryError(f"The column {name!r} {TOO_FINE}") from None
            yield batch

    return pa.RecordBatchReader.from_batches(rows.schema, batches()) if fine else rows


def _may_be_cut(kind: pa.DataType) -> bool:
    is_fine = pa.types.is_timestamp(kind) and kind.unit == "ns" and kind.tz is not None
    return is_fine and not HAS_ZONED_NANOSECONDS
