"""Handles on tables."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._arguments import Cutoff, Filter, Location, PropertyValue, SchemaLike
from intarsia._engine import core
from intarsia._sources import Source, to_engine
from intarsia.builders import AppendTransaction, SchemaUpdate
from intarsia.reports import (
    AppendReport,
    ExpireReport,
    History,
    RetypeReport,
    SnapshotInfo,
    TableInfo,
    UpdateReport,
)
from intarsia.scan import Scan

_DELETE_MODES = {
    "copy-on-write": core.DeleteMode.COPY_ON_WRITE,
    "merge-on-read": core.DeleteMode.MERGE_ON_READ,
}


class Table:
    """A handle on an Iceberg table, made by `open` or by a catalog.

    A handle stays at one version. It moves on its own commits and on `refresh`, and never moves
    back; a failed call leaves it as it was. Threads may share it.

    Each call that changes the table is one commit, which adds 1 to the version. Unless it says
    otherwise, a call starts from the newest version, and retries for up to a minute after a race.
    """

    def __init__(self, table: core.Table) -> None:
        if not isinstance(table, core.Table):
            raise TypeError("Use Table.open(location) or TimeSeriesTable.create(...).")
        self._table = table

    @staticmethod
    def open(location: Location, *, storage_options: Mapping[str, str] | None = None) -> Table:
        """Opens a table folder, its `metadata` folder or a metadata file.

        Returns a `TimeSeriesTable` if the table has an index.
        """
        check.local_only(storage_options)
        return wrap_table(core.Table.open(check.location("location", location)))

    def version(self) -> int:
        """The version that the handle is at."""
        return self._table.version()

    def refresh(self) -> int:
        """Moves to the newest version, and returns it."""
        return self._table.refresh()

    def root(self) -> str:
        """The table's folder."""
        return self._table.root()

    def name(self) -> str:
        """The name of the table's folder."""
        return self._table.name()

    def _repr_html_(self) -> str:
        from intarsia._html import table_html

        return table_html(self)

    def schema(self) -> pa.Schema:
        """The columns. A time-series table made with no schema has none until its first append."""
        return self._table.schema()

    def properties(self) -> dict[str, str]:
        """The table properties."""
        return self._table.properties()

    def metadata(self) -> dict[str, Any]:
        """A copy of the Iceberg metadata, as its file has it."""
        metadata: dict[str, Any] = json.loads(self._table.metadata_json())
        return metadata

    def metadata_location(self) -> str:
        """The path of this version's metadata file."""
        return self._table.metadata_location()

    def index_spec(self) -> dict[str, Any] | None:
        """The arguments of `TimeSeriesTable.create` from `index_column` to `timezone`, if any."""
        return _index_arguments(self._table.index_spec())

    def info(self) -> TableInfo:
        """The schema, index, format and size."""
        info = self._table.info()
        return TableInfo._of(info | {"index": _index_arguments(info["index"])})

    def history(self) -> History:
        """The kept snapshots, oldest first."""
        return History(tuple(map(SnapshotInfo._of, self._table.history())))

    def scan(
        self,
        columns: Sequence[str] | None = None,
        filter: Filter | None = None,
        *,
        version: int | None = None,
        snapshot_id: int | None = None,
        tag: str | None = None,
        as_of: Cutoff | None = None,
        limit: int | None = None,
    ) -> Scan:
        """Prepares to read the handle's version, or an earlier state with the schema that it had.

        At most one of `version`, `snapshot_id`, `tag` and `as_of` may be given.

        Args:
            filter: SQL-like text, as in `"site = 'a' AND ts >= '2024-03-01'"`, or a
                `pyarrow.compute.Expression`.
        """
        scan = self._table.new_scan(
            check.optional_names("columns", columns),
            check.optional_filter(filter),
            check.optional_version(version),
            check.optional_integer("snapshot_id", snapshot_id, -check.INT64_MAX - 1),
            check.optional_text("tag", tag),
            check.optional_cutoff_ms("as_of", as_of),
            check.optional_integer("limit", limit, 0),
        )
        return Scan(scan)

    def append(
        self,
        source: Source,
        *,
        batch_id: str | None = None,
        compression: str | None = None,
        max_rows_per_row_group: int | None = None,
        max_bytes_per_row_group: int | None = None,
    ) -> AppendReport:
        """Adds rows, matched to the schema by name and converted where nothing is lost.

        Args:
            source: Any Arrow data. It is read once, and may be larger than memory.
            batch_id: If this id was already committed, the call does nothing.
            compression: `zstd`, `snappy`, `gzip`, `lz4`, `brotli` or `uncompressed`.

        Raises:
            SchemaMismatchError: A column or a value does not fit.
            DuplicateKeyError: In a time-series table, two rows fall in one bucket.
        """
        options = (
            check.optional_text("batch_id", batch_id),
            check.optional_text("compression", compression),
            check.optional_integer("max_rows_per_row_group", max_rows_per_row_group, 1),
            check.optional_integer("max_bytes_per_row_group", max_bytes_per_row_group, 1),
        )
        return AppendReport._of(self._table.append(self._source(source), *options))

    def new_append(self) -> AppendTransaction:
        """Begins an append of several sources and existing files."""
        return AppendTransaction(self._table.new_append(), self.root())

    def update_rows(
        self,
        source: Source,
        *,
        columns: Sequence[str],
        expected_version: int,
        mode: Literal["rewrite", "patch"] = "rewrite",
        on: Sequence[str] | None = None,
        match: Literal["one", "all"] = "one",
        on_conflict: Literal["fail", "rebase"] = "fail",
    ) -> UpdateReport:
        """Sets columns of existing rows, found by key. The other columns are never decoded.

        `mode`, `match` and `on_conflict` support only their defaults.

        Args:
            source: The key columns and exactly `columns`. A null clears a value.
            expected_version: The version that the values were computed from.
            on: The columns to match on. Default: the time-series key, else the identifier fields.

        Raises:
            ConflictError: The handle or the stored table is at another version. Nothing is retried.
            KeyMatchError: A source row does not meet exactly one table row.
        """
        options = (
            check.names("columns", columns),
            check.version("expected_version", expected_version),
            check.optional_names("on", on),
        )
        for name, value, default, other in [
            ("mode", mode, "rewrite", "patch"),
            ("match", match, "one", "all"),
            ("on_conflict", on_conflict, "fail", "rebase"),
        ]:
            if check.choice(name, value, [default, other]) != default:
                check.refuse_unsupported(f"{name}={other!r}; use {default!r}", self.root())
        return UpdateReport._of(self._table.update_rows(self._source(source), *options))

    def delete_where(
        self, filter: Filter, mode: Literal["copy-on-write", "merge-on-read"] | None = None
    ) -> int:
        """Deletes the matching rows, and returns their number.

        Args:
            mode: Default: the property `write.delete.mode`, else copy-on-write.
        """
        chosen = None if mode is None else _DELETE_MODES[check.choice("mode", mode, _DELETE_MODES)]
        return self._table.delete_where(check.row_filter(filter), chosen)

    def delete_by_equality(self, rows: Source, columns: Sequence[str]) -> int:
        """Deletes rows that equal one of `rows` in `columns`. Returns the delete rows written."""
        names = check.names("columns", columns)
        return self._table.delete_by_equality(self._source(rows), names)

    def overwrite(self, source: Source, filter: Filter | None = None) -> int:
        """Replaces the matching rows (by default all) with the source. Returns the rows added."""
        condition = check.optional_filter(filter)
        return self._table.overwrite(self._source(source), condition)

    def dynamic_partition_overwrite(self, source: Source) -> int:
        """Replaces the partitions that the source's rows fall in. Returns the rows added."""
        return self._table.dynamic_partition_overwrite(self._source(source))

    def add_columns(self, columns: SchemaLike) -> int:
        """Adds nullable columns at the end, touching no data file. Returns the new version.

        Raises:
            ConflictError: The handle is stale. Nothing is retried.
        """
        return self._table.add_columns(check.schema("columns", columns))

    def update_schema(self) -> SchemaUpdate:
        """Begins a set of schema changes."""
        return SchemaUpdate(self._table.update_schema())

    def retype_column(self, name: str, type: pa.DataType) -> RetypeReport:
        """Converts a column to any type that loses none of its values."""
        arguments = check.text("name", name), check.data_type("type", type)
        return RetypeReport._of(self._table.retype_column(*arguments))

    def set_properties(self, mapping: Mapping[str, PropertyValue | None]) -> int:
        """Sets table properties; `None` removes one. Returns the new version."""
        return self._table.set_properties(check.property_changes(mapping))

    def tag(self, name: str, *, version: int | None = None) -> int:
        """Names the handle's state, or that of `version`, and keeps it from expiry.

        Returns the new version.
        """
        return self._table.tag(check.text("name", name), check.optional_version(version))

    def drop_tag(self, name: str) -> int:
        """Removes a tag, and returns the new version."""
        return self._table.drop_tag(check.text("name", name))

    def commit_metadata(self, metadata: Mapping[str, Any]) -> int:
        """Checks a changed `metadata()` and commits it. Returns the new version.

        Raises:
            ConflictError: The handle is stale. Nothing is retried.
        """
        if not isinstance(metadata, Mapping):
            check.refuse_type("metadata", "a dict", metadata)
        return self._table.commit_metadata(json.dumps(dict(metadata), allow_nan=False))

    def relocate(self) -> int:
        """Makes a copied or moved folder a table of its own. Returns the new version."""
        return self._table.relocate()

    def expire_snapshots(
        self, older_than: Cutoff | None = None, keep_last: int | None = None, dry_run: bool = False
    ) -> ExpireReport:
        """Forgets old snapshots, then deletes the files that no kept one uses.

        Either limit works alone; with neither, the `history.expire.*` properties decide. Branches
        and tags are kept.
        """
        report = self._table.expire_snapshots(
            check.optional_cutoff_ms("older_than", older_than),
            check.optional_integer("keep_last", keep_last, 1),
            check.flag("dry_run", dry_run),
        )
        return ExpireReport._of(report)

    def _source(self, source: Source) -> core.Source:
        return to_engine(source, self.root())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.root()!r} at version {self.version()}>"


class TimeSeriesTable(Table):
    """A table with an index, which holds at most one row per entity and bucket."""

    @staticmethod
    def create(
        *,
        table_root: Location,
        index_column: str,
        index_type: Literal["int64", "uint64", "timestamp", "date"],
        index_granularity: int | str | None = None,
        entity_columns: Sequence[str] | None = None,
        timezone: str | None = None,
        schema: SchemaLike | None = None,
        partition_by: Sequence[str] | None = None,
        ingest_time: bool = False,
        retention: timedelta | str | None = None,
        properties: Mapping[str, PropertyValue] | None = None,
        format_version: int = 2,
        storage_options: Mapping[str, str] | None = None,
    ) -> TimeSeriesTable:
        """Creates a table at version 1. Its key is the entity columns plus the index column.

        `ingest_time`, `retention` and `storage_options` support only their defaults.

        Args:
            index_granularity: The size of a bucket: a positive integer, or for times a duration
                such as `"15m"` or `"1mo"`. Default: each index value is its own bucket.
            timezone: The calendar that days and months follow, as an IANA name.
            schema: Default: the first append sets it.
            partition_by: As in `["day(ts)", "bucket(16, id)", "site"]`.
            format_version: Iceberg's, 2 or 3.

        Raises:
            TableExistsError: There is a table already, also in a race.
        """
        root = check.location("table_root", table_root)
        check.local_only(storage_options)
        if check.flag("ingest_time", ingest_time):
            check.refuse_unsupported("ingest_time", root)
        if check.optional_cutoff_ms("retention", retention) is not None:
            check.refuse_unsupported("retention", root)
        if index_granularity is not None and not isinstance(index_granularity, str):
            index_granularity = str(check.integer("index_granularity", index_granularity, 1))
        table = core.Table.create_time_series(
            root,
            check.text("index_column", index_column),
            check.choice("index_type", index_type, ["int64", "uint64", "timestamp", "date"]),
            index_granularity,
            check.optional_names("entity_columns", entity_columns) or [],
            check.optional_text("timezone", timezone),
            None if schema is None else check.schema("schema", schema),
            check.optional_names("partition_by", partition_by) or [],
            check.new_properties(properties),
            check.integer("format_version", format_version, 1, check.INT32_MAX),
        )
        return TimeSeriesTable(table)

    @staticmethod
    def open(
        table_root: Location, *, storage_options: Mapping[str, str] | None = None
    ) -> TimeSeriesTable:
        """Opens a table that has an index.

        Raises:
            SchemaMismatchError: It has none.
        """
        check.local_only(storage_options)
        return TimeSeriesTable(
            core.Table.open_time_series(check.location("table_root", table_root))
        )


def wrap_table(table: core.Table) -> Table:
    return Table(table) if table.index_spec() is None else TimeSeriesTable(table)


def _index_arguments(index: dict[str, Any] | None) -> dict[str, Any] | None:
    # The engine keeps every granularity as text.
    if index is not None and (index["index_granularity"] or "").isdigit():
        return index | {"index_granularity": int(index["index_granularity"])}
    return index
