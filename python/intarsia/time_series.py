"""The queries that only a table with an index answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import TypeAlias

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._engine import core
from intarsia._values import Constants, constants
from intarsia.errors import SchemaMismatchError

IndexValue: TypeAlias = int | datetime | date | str
Length: TypeAlias = int | timedelta | str


class SeriesQueries:
    """A part of `TimeSeriesTable`."""

    _table: core.Table

    def latest(self, columns: Sequence[str] | None = None, *, entity: object = None) -> pa.Table:
        """Each entity's newest row: the key and `columns` (by default all), in schema order.

        Args:
            entity: Its value; a tuple or a dict if there are several entity columns; or a list of
                entities.
        """
        options = dict(
            columns=check.optional_names("columns", columns), entities=self._entities(entity)
        )
        return self._series().latest(options)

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
        return self._series().coverage(self._survey(start, end, entity, every, column))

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
        return self._series().gaps(self._survey(start, end, entity, every, column))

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
        return self._series().last_full_window(text, self._survey(None, end, entity, every, column))

    def _series(self) -> core.TimeSeriesTable:
        return core.TimeSeriesTable(self._table)

    def _survey(
        self, start: object, end: object, entity: object, every: object, column: object
    ) -> dict[str, object]:
        # As text, a date also serves an index of timestamps.
        ends = {
            k: v.isoformat() if type(v) is date else v
            for k, v in {"start": start, "end": end}.items()
            if v is not None
        }
        return dict(
            constants(ends, pa.schema([]), self._table.root()),
            entities=self._entities(entity),
            every=check.optional_length("every", every),
            column=check.optional_text("column", column),
        )

    def _entities(self, entity: object) -> list[Constants] | None:
        if entity is None:
            return None
        names = (self._table.index_spec() or {})["entity_columns"]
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
                    raise SchemaMismatchError(message, table_root=self._table.root())
                one = dict(zip(names, values, strict=True))
            rows.append(constants(one, self._table.schema(), self._table.root()))
        return rows
