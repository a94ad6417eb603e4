"""Tables with an index, and the queries that only they answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Literal, TypeAlias

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._arguments import Location, PropertyValue, SchemaLike
from intarsia._engine import core
from intarsia._storage import StorageOptions, located
from intarsia._values import constants
from intarsia.errors import SchemaMismatchError
from intarsia.table import Table

IndexValue: TypeAlias = int | datetime | date | str
Length: TypeAlias = int | timedelta | str


class TimeSeriesTable(Table):
    """A table with an index, which holds at most one row per entity and bucket."""

    @staticmethod
    def create(
        *,
        table_root: Location,
        index_column: str,
        index_type: Literal["int64", "uint64", "timestamp", "date"],
        index_granularity: Length | None = None,
        entity_columns: Sequence[str] | None = None,
        timezone: str | None = None,
        schema: SchemaLike | None = None,
        partition_by: Sequence[str] | None = None,
        ingest_time: bool = False,
        retention: timedelta | str | None = None,
        properties: Mapping[str, PropertyValue] | None = None,
        format_version: int = 2,
        storage_options: StorageOptions | None = None,
    ) -> TimeSeriesTable:
        """Creates a table at version 1. Its key is the entity columns plus the index column.

        Args:
            index_granularity: The size of a bucket: a positive integer, or for times a duration
                such as `"15m"` or `"1mo"`. Default: each index value is its own bucket.
            timezone: The calendar that days and months follow, as an IANA name.
            schema: Default: the first append sets it.
            partition_by: As in `["day(ts)", "bucket(16, id)", "site"]`.
            ingest_time: Adds `_ingest_ts`: when the row arrived, unless the source says.
            retention: `maintain` deletes the rows whose index is older than this, as in `"90d"`.
            format_version: Iceberg's, 2 or 3.
            storage_options: As for `Table.open`.

        Raises:
            TableExistsError: There is a table already, also in a race.
        """
        table = core.Table.create_time_series(
            *located("table_root", table_root, storage_options),
            check.text("index_column", index_column),
            check.choice("index_type", index_type, ["int64", "uint64", "timestamp", "date"]),
            check.optional_length("index_granularity", index_granularity),
            check.optional_names("entity_columns", entity_columns) or [],
            check.optional_text("timezone", timezone),
            None if schema is None else check.schema("schema", schema),
            check.optional_names("partition_by", partition_by) or [],
            check.new_properties(properties),
            check.integer("format_version", format_version, 1, check.INT32_MAX),
            check.flag("ingest_time", ingest_time),
            check.optional_length("retention", retention),
        )
        return TimeSeriesTable(table)

    @staticmethod
    def open(
        table_root: Location, *, storage_options: StorageOptions | None = None
    ) -> TimeSeriesTable:
        """Opens a table that has an index.

        Raises:
            SchemaMismatchError: It has none.
        """
        return TimeSeriesTable(
            core.Table.open_time_series(*located("table_root", table_root, storage_options))
        )

    def latest(self, columns: Sequence[str] | None = None, *, entity: object = None) -> pa.Table:
        """Each entity's newest row: the key and `columns` (by default all), in schema order.

        Args:
            entity: Its value; a tuple or a dict if there are several entity columns; or a list of
                entities.
        """
        return self._table.latest(check.optional_names("columns", columns), self._entities(entity))

    def coverage(
        self,
        start: IndexValue | None = None,
        end: IndexValue | None = None,
        *,
        entity: object = None,
        every: Length | None = None,
        column: str | None = None,
    ) -> pa.Table:
        """For each entity: `filled` and `expected` buckets, their `ratio`, and the `longest_gap`.

        Every bucket that [start, end) touches counts. The default range is the table's first
        bucket to its last.

        Args:
            entity: As for `latest`.
            every: The size of a bucket. Default: the granularity.
            column: A null in it counts as a missing row.
        """
        return self._table.coverage(self._survey(start, end, entity, every, column))

    def gaps(
        self,
        start: IndexValue | None = None,
        end: IndexValue | None = None,
        *,
        entity: object = None,
        every: Length | None = None,
        column: str | None = None,
    ) -> pa.Table:
        """Each gap's entity, `start`, `end` and `buckets`. The arguments are as for `coverage`."""
        return self._table.gaps(self._survey(start, end, entity, every, column))

    def last_full_window(
        self,
        length: Length,
        *,
        end: IndexValue | None = None,
        entity: object = None,
        every: Length | None = None,
        column: str | None = None,
    ) -> pa.Table:
        """For each entity that has one, `start` and `end` of its last such span with no gap.

        Args:
            length: In index units. For an index of times it is a duration, or a number of buckets.
        """
        text = check.length("length", length)
        return self._table.last_full_window(text, self._survey(None, end, entity, every, column))

    def _survey(
        self, start: object, end: object, entity: object, every: object, column: object
    ) -> core.CoverageOptions:
        # As text, a date also serves an index of timestamps.
        ends = {
            k: v.isoformat() if type(v) is date else v
            for k, v in {"start": start, "end": end}.items()
            if v is not None
        }
        return core.CoverageOptions(
            constants(ends, pa.schema([]), self.root()),
            self._entities(entity),
            check.optional_length("every", every),
            check.optional_text("column", column),
        )

    def _entities(self, entity: object) -> list[pa.RecordBatch] | None:
        if entity is None:
            return None
        names = (self.index_spec() or {})["entity_columns"]
        # With several entity columns, a list of plain values can only be one entity.
        is_several = isinstance(entity, list) and (
            len(names) == 1 or all(isinstance(e, Mapping | tuple | list) for e in entity)
        )
        rows = []
        for one in entity if isinstance(entity, list) and is_several else [entity]:
            if not isinstance(one, Mapping):
                values = one if isinstance(one, tuple | list) else [one]
                if len(values) != len(names):
                    message = (
                        f"entity must give a value for each entity column, {names}, or be a dict."
                    )
                    raise SchemaMismatchError(message, table_root=self.root())
                one = dict(zip(names, values, strict=True))
            rows.append(constants(one, self.schema(), self.root()))
        return rows
