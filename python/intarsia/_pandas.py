"""Between pandas and Arrow, without changing a value or its row."""

import sys
from collections.abc import Mapping
from datetime import date
from typing import Any

import pyarrow as pa

from intarsia.errors import SchemaMismatchError


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def is_series(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.Series)


def exact_scalar(value: Any) -> "pa.Scalar[Any] | None":
    """For the values of pandas that pyarrow would round or refuse; None for any other."""
    pandas = sys.modules.get("pandas")
    if pandas is None:
        return None
    if value is pandas.NA or value is pandas.NaT:
        return pa.nulls(1)[0]
    if isinstance(value, pandas.Timestamp) and value.nanosecond:
        return pa.array([value.value], pa.timestamp("ns", "UTC" if value.tzinfo else None))[0]
    if isinstance(value, pandas.Timedelta) and value.nanoseconds:
        return pa.array([value.value], pa.duration("ns"))[0]
    return None


def has_nanoseconds(value: object) -> bool:
    """Whether it holds, at any depth, a time or a duration of pandas that pyarrow would round."""
    if isinstance(value, Mapping):
        return any(map(has_nanoseconds, value.values()))
    if isinstance(value, list | tuple):
        return any(map(has_nanoseconds, value))
    scalar = exact_scalar(value)
    return scalar is not None and scalar.is_valid


def from_frame(frame: Any) -> pa.Table:
    """Keeps the named levels of the index as columns, unless they are columns already."""
    named = [n for n in frame.index.names if n is not None and n not in frame.columns]
    return pa.Table.from_pandas(frame.reset_index(named) if named else frame, preserve_index=False)


def to_frame(table: pa.Table, **options: Any) -> Any:
    """A column stays in Arrow's form if NumPy's would round it, or confuse NaN with null."""
    import pandas

    if options.get("types_mapper"):
        return table.to_pandas(**options)
    exact = {at: column for at, column in enumerate(table.columns) if not _fits_numpy(column)}
    plain = table.select([at for at in range(table.num_columns) if at not in exact])
    frame = plain.to_pandas(**options)
    for at, column in exact.items():
        frame.insert(at, table.field(at).name, _exact_array(pandas, column))
    return frame


def require_order_of(batch: pa.RecordBatch, result: Any, table_root: str) -> None:
    """A backfill stores by position, while pandas means the rows that the index names."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(result, pandas.Series | pandas.DataFrame):
        return
    index = result.index
    if len(index) != len(batch) or index.equals(pandas.RangeIndex(len(batch))):
        return
    if set(index.names) <= set(batch.schema.names):
        keys = batch.select(index.names).to_pandas()
        if index.equals(keys.set_index(index.names).index):
            return
    raise SchemaMismatchError(
        f"The function returned a {type(result).__name__} whose index is not in the order of the "
        "batch. Nothing was changed. Put it back in order, as sort_index() does. If the values "
        "are in order already, return them with reset_index(drop=True).",
        table_root=table_root,
    )


def _exact_array(pandas: Any, column: "pa.ChunkedArray[Any]") -> Any:
    if pa.types.is_integer(column.type):
        return pandas.api.types.pandas_dtype(f"Int{column.type.bit_width}").__from_arrow__(column)
    return pandas.arrays.ArrowExtensionArray(column)


def _fits_numpy(values: Any) -> bool:
    import pyarrow.compute as pc

    kind = values.type
    if pa.types.is_integer(kind):
        return bool(values.null_count == 0)
    if pa.types.is_floating(kind):
        return not pc.any(pc.is_nan(values)).as_py()
    if pa.types.is_date(kind):
        numbers = values.cast(pa.int32())
        days = [pc.min(numbers).as_py(), pc.max(numbers).as_py()]
        epoch = date(1970, 1, 1).toordinal()
        return all(day is None or 1 <= epoch + day <= date.max.toordinal() for day in days)
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        items = pc.list_flatten(values)
        is_simple = pa.types.is_string(items.type) or pa.types.is_boolean(items.type)
        is_number = pa.types.is_integer(items.type) or pa.types.is_floating(items.type)
        return items.null_count == 0 and (is_simple or (is_number and _fits_numpy(items)))
    return not pa.types.is_nested(kind) and not isinstance(kind, pa.BaseExtensionType)
