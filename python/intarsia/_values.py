"""Python's values as Arrow data: constants, what a backfill returns, and a writer's rows."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias
from uuid import UUID

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._leaves import with_leaves
from intarsia._pandas import exact_scalar, has_nanoseconds, require_order_of
from intarsia._sources import open_source
from intarsia.errors import IntarsiaError, SchemaMismatchError, _FunctionError

Constants: TypeAlias = "dict[str, pa.Scalar[Any]]"


def constants(values: object, schema: pa.Schema, table_root: str) -> Constants:
    if not isinstance(values, Mapping):
        check.refuse_type("values", "a mapping of column names to values", values)
    names = [check.text("A column's name", name) for name in values]
    return {name: _array(name, _one(values[name]), schema, table_root)[0] for name in names}


def returning_batches(
    compute: Callable[[pa.RecordBatch], object],
    names: list[str],
    schema: pa.Schema,
    table_root: str,
) -> Callable[[pa.RecordBatch], pa.RecordBatch]:
    def call(batch: pa.RecordBatch) -> pa.RecordBatch:
        try:
            result = compute(batch)
        except IntarsiaError as error:
            error.table_root = error.table_root or table_root
            raise
        except Exception as error:
            message = f"The function failed with {type(error).__name__}: {error}"
            raise _FunctionError(message) from error
        if len(names) == 1 and _is_column(result):
            result = {names[0]: result}
        for part in result.values() if isinstance(result, Mapping) else [result]:
            require_order_of(batch, part, table_root)
        try:
            if isinstance(result, Mapping):
                table = pa.table({k: _array(k, v, schema, table_root) for k, v in result.items()})
            else:
                table = open_source(result, table_root).read_all()
        except (TypeError, pa.ArrowInvalid) as error:
            message = (
                f"The function must return Arrow data or a dict with the columns {names}, "
                f"and its {type(result).__name__} is neither: {error}"
            )
            raise SchemaMismatchError(message, table_root=table_root) from error
        return pa.RecordBatch.from_arrays(
            [c.combine_chunks() for c in table.columns], table.column_names
        )

    return call


def cell(name: str, value: object, schema: pa.Schema) -> "pa.Scalar[Any] | None":
    """A field of a writer's row; None if Arrow cannot hold it, or not as its column does."""
    try:
        made: pa.Scalar[Any] = _array(name, _one(value), schema, "")[0]
    except SchemaMismatchError:
        return None
    return made


def given_rows(
    dicts: list[dict[str, Any]], batches: list[pa.RecordBatch]
) -> "list[dict[str, Any]] | pa.Table":
    """Refused rows in the form in which they came, or as dicts if that differs."""
    if batches and not dicts and all(batch.schema == batches[0].schema for batch in batches):
        return pa.Table.from_batches(batches)
    return dicts + [row for batch in batches for row in batch.to_pylist()]


def _one(value: object) -> object:
    if (scalar := exact_scalar(value)) is not None:
        value = scalar
    # pyarrow cannot make an array from a list that holds a null of a nested type.
    return (
        pa.nulls(1, value.type) if isinstance(value, pa.Scalar) and not value.is_valid else [value]
    )


def _is_column(value: object) -> bool:
    is_frame = isinstance(value, Mapping) or hasattr(value, "columns")
    return not is_frame and (isinstance(value, list | tuple) or hasattr(value, "__array__"))


def _array(name: str, values: Any, schema: pa.Schema, table_root: str) -> Any:
    """Keeps the values' own type where there is one, so that the engine judges the conversion."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    wanted = schema.field(name).type if name in schema.names else None
    try:
        if isinstance(values, str | bytes | Mapping):
            raise TypeError(f"they are one {type(values).__name__}, not a value for each row")
        if getattr(values, "ndim", 1) == 2:
            return pa.FixedSizeListArray.from_arrays(pa.array(values.reshape(-1)), values.shape[1])
        if isinstance(values, list | tuple) and _are_uuids(values):
            # pyarrow 21 takes only their bytes.
            return pa.array([value and value.bytes for value in values], pa.uuid())
        if not (
            isinstance(values, list | tuple) and wanted is not None and _has_no_python_form(wanted)
        ):
            return _of_own_type(values)
        # Given a type, pyarrow truncates, drops unknown fields and overflows without a word.
        array = pa.array(values, wanted)
        if not _is_kept(values, array.to_pylist()):
            raise ValueError(f"a value is too large, or would change, as a {wanted}")
        return array
    except (pa.ArrowException, OverflowError, TypeError, ValueError) as error:
        message = f"The values for the column {name!r} do not fit it: {error}"
        raise SchemaMismatchError(message, table_root=table_root) from error


def _of_own_type(values: Any) -> Any:
    array = pa.array(values)
    finer = with_leaves(array.type, _in_nanoseconds)
    return pa.array(values, finer) if finer != array.type and has_nanoseconds(values) else array


def _in_nanoseconds(kind: Any) -> Any:
    if pa.types.is_timestamp(kind):
        return pa.timestamp("ns", kind.tz)
    return pa.duration("ns") if pa.types.is_duration(kind) else kind


def _are_uuids(values: Sequence[object]) -> bool:
    return all(v is None or isinstance(v, UUID) for v in values) and any(values)


def _has_no_python_form(type: pa.DataType) -> bool:
    if type == pa.float32() or pa.types.is_map(type) or isinstance(type, pa.BaseExtensionType):
        return True
    return any(_has_no_python_form(type.field(i).type) for i in range(type.num_fields))


def _is_kept(given: Any, stored: Any) -> bool:
    """Allows nothing but the rounding of a float."""
    given = given.as_py() if isinstance(given, pa.Scalar) else given
    if isinstance(stored, float):
        return not math.isinf(stored) or math.isinf(given)
    if isinstance(stored, dict) and isinstance(given, Mapping):
        return all(key in stored and _is_kept(value, stored[key]) for key, value in given.items())
    if isinstance(stored, list | tuple):
        items = given.items() if isinstance(given, Mapping) else given
        return len(items) == len(stored) and all(map(_is_kept, items, stored))
    return bool(given == stored or (isinstance(stored, UUID) and given == stored.bytes))
