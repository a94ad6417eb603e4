"""The queries that only a table with an index answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal, TypeAlias

import pyarrow as pa

from intarsia import _arguments as check
from intarsia import _selection
from intarsia._arguments import Filter
from intarsia._engine import core
from intarsia._selection import IndexValue
from intarsia._sources import Source, repeatably
from intarsia.result import ComputedResult, Result

Length: TypeAlias = int | timedelta | str


class SeriesQueries:
    """A part of `TimeSeriesTable`."""

    _table: core.Table

    def latest(
        self,
        columns: Sequence[str] | None = None,
        *,
        entity: object = None,
        version: int | None = None,
        tag: str | None = None,
    ) -> pa.Table:
        """Each entity's newest row: the key and `columns` (by default all), in schema order.

        Args:
            entity: Its value; a tuple or a dict if there are several entity columns; or a list,
                an array or a frame of entities.
        """
        options = dict(
            _selection.state(version, tag),
            entities=_selection.entities(self._table, entity),
            columns=check.optional_names("columns", columns),
        )
        return self._series().latest(options)

    def join_asof(
        self,
        left: Source,
        columns: Sequence[str] | None = None,
        *,
        on: str | None = None,
        by: str | Sequence[str] | None = None,
        tolerance: Length | None = None,
        allow_exact_matches: bool = True,
        skip_nulls: bool = False,
        prefix: str = "",
        matched: str | None = None,
        compute: Mapping[str, str] | None = None,
        version: int | None = None,
        tag: str | None = None,
    ) -> Result:
        """Every row of `left`, in its order, with its entity's newest row at or before its time.

        A row with no match, or with a null in its time or entity, gets nulls.

        Args:
            left: Any source, in any order. It may be larger than memory.
            columns: Default: all but the entity and the index.
            on: The time column of `left`. Default: the one with the index's name.
            by: Its entity columns, likewise.
            tolerance: The greatest age of a match.
            skip_nulls: Each column comes from the newest row in which it is not null.
            prefix: For the names of the table's columns.
            matched: Adds a column of this name, with the time of the matched row.
            compute: Adds columns from expressions, as in `scan`. Each outermost window of time ends
                at the time in `left`, and all else is taken at the matched row.

        Raises:
            SchemaMismatchError: Both sides have a name, only one has times with a zone, or the
                entities have other types.
        """
        options = dict(
            _selection.state(version, tag),
            columns=check.optional_names("columns", columns),
            on=check.optional_text("on", on),
            by=check.optional_names("by", [by] if isinstance(by, str) else by),
            tolerance=check.optional_length("tolerance", tolerance, low=0),
            allow_exact_matches=check.flag("allow_exact_matches", allow_exact_matches),
            skip_nulls=check.flag("skip_nulls", skip_nulls),
            prefix=check.text("prefix", prefix),
            matched=check.optional_text("matched", matched),
            compute=None if compute is None else check.named_texts("compute", compute),
        )
        series, labels = self._pinned(), repeatably(left, self._table.root())
        return ComputedResult(lambda: series.join_asof(labels(), options))

    def resample(
        self,
        every: Length,
        aggregates: Mapping[str, str],
        *,
        start: IndexValue | None = None,
        end: IndexValue | None = None,
        entity: object = None,
        filter: Filter | None = None,
        fill: Literal["null", "previous", "linear"] | None = None,
        timezone: str | None = None,
        version: int | None = None,
        tag: str | None = None,
    ) -> Result:
        """In key order: the entity, each bucket's start under the index's name, and the aggregates.

        Args:
            every: The size of a bucket, as in `"15m"`, `"1w"` or `"1mo"`.
            aggregates: Names and their text, as in `{"high": "max(price)", "n": "count()"}`. The
                functions are `count`, `sum`, `mean`, `min`, `max`, `std`, `first`, `last`,
                `time_weighted_mean` and `increase`. They skip nulls.
            start: With `end`, `entity` and `filter`, it chooses rows as in `scan`.
            fill: Gives the buckets that have no row too, and says what stands for a missing value.
            timezone: Buckets follow its clock and calendar. Default: the table's.
        """
        options = dict(
            _selection.rows(self._table, entity, start, end) | _selection.state(version, tag),
            every=check.length("every", every),
            aggregates=check.named_texts("aggregates", aggregates),
            filter=check.optional_filter(filter),
            fill=None
            if fill is None
            else check.choice("fill", fill, ["null", "previous", "linear"]),
            timezone=check.optional_text("timezone", timezone),
        )
        series = self._pinned()
        return ComputedResult(lambda: series.resample(options))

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

    def _pinned(self) -> core.TimeSeriesTable:
        """A result stays at its version when the handle moves on."""
        return core.TimeSeriesTable(self._table.clone())

    def _survey(
        self, start: object, end: object, entity: object, every: object, column: object
    ) -> dict[str, object]:
        return dict(
            _selection.rows(self._table, entity, start, end),
            every=check.optional_length("every", every),
            column=check.optional_text("column", column),
        )
