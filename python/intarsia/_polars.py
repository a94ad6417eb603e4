"""Between Polars' lazy queries and Arrow streams. Polars is imported only by those who use it."""

from __future__ import annotations

import json
import operator
import sys
from collections.abc import Callable, Iterator
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from intarsia._leaves import with_leaves
from intarsia.errors import UnsupportedError

if TYPE_CHECKING:
    import polars as pl
    import pyarrow.compute as pc

Read: TypeAlias = "Callable[[list[str], pc.Expression | None], pa.RecordBatchReader]"
"""Gives these columns of the rows that meet the filter."""

_COMPARISONS = {
    **{"Eq": operator.eq, "NotEq": operator.ne, "Lt": operator.lt, "LtEq": operator.le},
    **{"Gt": operator.gt, "GtEq": operator.ge},
}


def is_lazy(value: object) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, polars.LazyFrame)


def from_lazy(query: pl.LazyFrame) -> pa.RecordBatchReader:
    import polars as pl

    schema = pl.DataFrame(schema=query.collect_schema()).to_arrow().schema

    def batches() -> Iterator[pa.RecordBatch]:
        for frame in query.collect_batches():
            yield from frame.to_arrow().to_batches()

    return pa.RecordBatchReader.from_batches(schema, batches())


def to_frame(table: pa.Table) -> pl.DataFrame:
    import polars as pl

    # Polars has no seconds, and its own conversion of them wraps around.
    for field, column in zip(table.schema, table.columns, strict=True):
        if (kind := with_leaves(field.type, _without_seconds)) == field.type:
            continue
        try:
            column.cast(kind)
        except pa.ArrowInvalid:
            raise UnsupportedError(
                f"The column {field.name!r} has a duration that is too long for Polars. Leave the "
                "column out, or use to_arrow."
            ) from None
    return pl.DataFrame(table)


def _without_seconds(kind: pa.DataType) -> pa.DataType:
    return pa.duration("ms") if kind == pa.duration("s") else kind


def to_lazy(schema: pa.Schema, read: Read) -> pl.LazyFrame:
    import polars as pl
    from polars.io.plugins import register_io_source

    columns = pl.DataFrame(schema.empty_table()).schema

    def frames(
        wanted: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        names = schema.names if wanted is None else wanted
        tested = [] if predicate is None else predicate.meta.root_names()
        # Polars means a limit to count the rows before the predicate.
        pushed = None if predicate is None or limit is not None else _implied(predicate, columns)
        # A frame takes its height from a column.
        for batch in read(list(dict.fromkeys([*names, *tested])) or schema.names[:1], pushed):
            frame = to_frame(pa.Table.from_batches([batch]))
            if limit is not None:
                frame, limit = frame.head(limit), limit - len(frame)
            if predicate is not None:
                frame = frame.filter(predicate)
            yield frame[:, names] if names else frame.drop(pl.selectors.all())
            if limit is not None and limit <= 0:
                return

    return register_io_source(frames, schema=columns)


def _implied(predicate: pl.Expr, columns: pl.Schema) -> pc.Expression | None:
    """A filter that every row meets which meets the predicate. Polars applies that itself too.

    The form in which Polars describes an expression may change. What is not known gives None.
    """
    import polars as pl
    import pyarrow.compute as pc

    try:
        node = json.loads(predicate.meta.serialize(format="json"))
    except pl.exceptions.PolarsError:
        return None
    parts = predicate.meta.pop()[::-1]
    kind = node.get("BinaryExpr", {}).get("op") or _boolean_function(node)
    if kind in ("And", "Or"):
        known = [e for part in parts if (e := _implied(part, columns)) is not None]
        is_enough = known if kind == "And" else len(known) == len(parts)
        return (
            reduce(operator.and_ if kind == "And" else operator.or_, known) if is_enough else None
        )
    if not parts or not parts[0].meta.is_column():
        return None
    name = parts[0].meta.output_name()
    field, constants = pc.field(name), [_constants(part, columns[name]) for part in parts[1:]]
    values = [constant for constant in constants if constant is not None]
    if len(values) < len(constants):
        return None
    if kind in ("IsNull", "IsNotNull"):
        is_null = field.is_null()
        return is_null if kind == "IsNull" else ~is_null
    if kind == "IsIn":
        condition = field.isin(values[0])
    elif kind == "IsBetween" and len(values[0]) == len(values[1]) == 1:
        condition = (field >= values[0][0]) & (field <= values[1][0])
    elif kind in _COMPARISONS and len(values[0]) == 1:
        condition = _COMPARISONS[kind](field, values[0][0])
    else:
        return None
    if not columns[name].is_float():
        return condition
    # To Polars, NaN is the largest number, and the two zeros are one.
    return None if kind == "IsIn" else condition | field.is_nan()


def _boolean_function(node: dict[str, Any]) -> str | None:
    function = node.get("Function", {}).get("function")
    test = function.get("Boolean") if isinstance(function, dict) else None
    return next(iter(test)) if isinstance(test, dict) else test


def _constants(part: pl.Expr, kind: pl.DataType) -> pa.Array[Any] | None:
    """The values of a part that reads no column, if they have the column's very type."""
    import polars as pl

    is_plain = kind.is_numeric() or kind in (pl.String, pl.Boolean, pl.Date, pl.Datetime)
    if not is_plain or not (part.meta.is_literal() or _is_time(part)):
        return None
    values = pl.select(part).to_series()
    if isinstance(values.dtype, pl.List) and len(values) == 1:
        values = values[0]
    if values is None or values.dtype != kind or values.has_nulls():
        return None
    return None if kind.is_float() and values.is_nan().any() else values.to_arrow()


def _is_time(part: pl.Expr) -> bool:
    """Whether it is such as `pl.datetime(2024, 1, 1)`."""
    node = json.loads(part.meta.serialize(format="json")).get("Function", {})
    return "DatetimeFunction" in str(node.get("function")) and all(
        argument.meta.is_literal() for argument in part.meta.pop()
    )
