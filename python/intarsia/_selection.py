"""The entities, the range and the state that a call on a time series reads."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any, TypeAlias

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._engine import core
from intarsia._sources import open_source
from intarsia._values import constants
from intarsia.errors import SchemaMismatchError

IndexValue: TypeAlias = int | datetime | date | str


def state(version: object, tag: object) -> dict[str, object]:
    return dict(version=check.optional_version(version), tag=check.optional_text("tag", tag))


def rows(table: core.Table, entity: object, start: object, end: object) -> dict[str, object]:
    # As text, a date also serves an index of timestamps.
    ends = {
        name: value.isoformat() if type(value) is date else value
        for name, value in {"start": start, "end": end}.items()
        if value is not None
    }
    return dict(constants(ends, pa.schema([]), table.root()), entities=entities(table, entity))


def entities(table: core.Table, entity: Any) -> list[dict[str, Any]] | None:
    if entity is None:
        return None
    names = (core.TimeSeriesTable(table).index_spec() or {})["entity_columns"]
    if (
        hasattr(entity, "columns")
        or hasattr(entity, "to_reader")
        or isinstance(entity, pa.RecordBatchReader)
    ):
        frame = open_source(entity, table.root()).read_all()
        rows = zip(*frame.columns, strict=True)
        return [dict(zip(frame.column_names, row, strict=True)) for row in rows]
    if hasattr(entity, "__array__") and getattr(entity, "ndim", 1) > 0:
        is_typed = isinstance(entity, pa.Array | pa.ChunkedArray)
        entity = list(entity if is_typed or len(names) > 1 else pa.array(entity))
    # With several entity columns, a list of plain values can only be one entity.
    is_several = isinstance(entity, list) and (
        len(names) == 1 or all(isinstance(e, Mapping | tuple | list) for e in entity)
    )
    chosen = []
    schema, root = table.schema(), table.root()
    for one in entity if is_several else [entity]:
        if not isinstance(one, Mapping):
            values = one if isinstance(one, tuple | list) else [one]
            if len(values) != len(names):
                message = f"entity must give a value for each entity column, {names}, or be a dict."
                raise SchemaMismatchError(message, table_root=root)
            one = dict(zip(names, values, strict=True))
        chosen.append(constants(one, schema, root))
    return chosen
