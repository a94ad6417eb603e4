"""Handles on tables."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

import pyarrow as pa

from intarsia import _arguments as check
from intarsia import _extras, _selection
from intarsia._arguments import Cutoff, Filter, Location, PropertyValue, SchemaLike
from intarsia._engine import core
from intarsia._executors import Computation, Executor, to_engine_executor
from intarsia._pickling import TableAddress
from intarsia._selection import IndexValue
from intarsia._sources import Source, to_engine, to_pyarrow
from intarsia._storage import StorageOptions, located
from intarsia._values import constants
from intarsia.builders import AppendTransaction, SchemaUpdate
from intarsia.function import Function, to_engine_columns
from intarsia.maintenance import Maintenance
from intarsia.reports import (
    AppendReport,
    BackfillReport,
    DeriveReport,
    DiskUsage,
    EraseReport,
    ExpireReport,
    FoldReport,
    History,
    MaintainReport,
    OptimizeReport,
    RetypeReport,
    RollbackReport,
    SetColumnsReport,
    TableInfo,
    UpdateReport,
    UpgradeReport,
    UpsertReport,
    VacuumReport,
    VerifyReport,
)
from intarsia.scan import Scan
from intarsia.time_series import Length, SeriesQueries
from intarsia.writer import OnError, Writer


class Table:
    """A handle on an Iceberg table, made by `open` or by a catalog.

    A handle stays at one version. It moves on its own commits and on `refresh`, and never moves
    back; a failed call leaves it as it was. Threads may share it, and it can be pickled.

    Each call that changes the table is one commit, which adds 1 to the version. Unless it says
    otherwise, a call starts from the newest version, and retries for up to a minute after a race.
    """

    def __init__(self, table: core.Table) -> None:
        if not isinstance(table, core.Table):
            raise TypeError("Use Table.open(location) or TimeSeriesTable.create(...).")
        self._table = table

    @staticmethod
    def open(location: Location, *, storage_options: StorageOptions | None = None) -> Table:
        """Opens a table folder, its `metadata` folder or a metadata file.

        Returns a `TimeSeriesTable` if the table has an index.

        Args:
            location: A local path, or one that begins with `s3://`, `gs://`, `az://` or, for
                reading, `https://`.
            storage_options: Endpoint, credentials and the like, as Polars and delta-rs name them.
        """
        return Table._of(core.Table.open(*located("location", location, storage_options)))

    @staticmethod
    def from_pyiceberg(table: object, *, storage_options: StorageOptions | None = None) -> Table:
        """Opens a PyIceberg table's newest version. Every commit goes through its catalog.

        Args:
            storage_options: In place of the table's own storage settings.
        """
        _extras.require("catalog")
        from intarsia._cloud.catalog_client import open_table

        return Table._of(open_table(table, storage_options))

    def version(self) -> int:
        """The version that the handle is at."""
        return self._table.version()

    def refresh(self) -> int:
        """Moves to the newest version, and returns it."""
        version = self._table.refresh()
        self._follow_index()
        return version

    def root(self) -> str:
        """The table's folder."""
        return self._table.root()

    def name(self) -> str:
        """The name of the table's folder."""
        return self._table.name()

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
        """The arguments of `TimeSeriesTable.create` from `index_column` to `timezone`, if any.

        It has `sequence_column` only if the table does.
        """
        return _index_arguments(self._table.index_spec())

    def info(self) -> TableInfo:
        """The schema, index, format and size."""
        info = self._table.info()
        return TableInfo._of(info | {"index": _index_arguments(info["index"])})

    def history(self) -> History:
        """The kept snapshots and the rollbacks, oldest first, with the call behind each."""
        return History._of({"snapshots": self._table.history()})

    def disk_usage(self) -> DiskUsage:
        """What the bytes in the table's folder are used for now, and which call frees each part."""
        return DiskUsage._of(self._table.disk_usage())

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
        order: Literal["key"] | None = None,
        entity: object = None,
        start: IndexValue | None = None,
        end: IndexValue | None = None,
        compute: Mapping[str, str] | None = None,
    ) -> Scan:
        """Prepares to read the handle's version, or an earlier state with the schema that it had.

        At most one of `version`, `snapshot_id`, `tag` and `as_of` may be given.

        Args:
            filter: SQL-like text, as in `"site = 'a' AND ts >= '2024-03-01'"`, or a
                `pyarrow.compute.Expression`. A time with no offset is in the table's zone.
            order: With `key`, the rows of a time series come by entity, then by index.
            entity: Only the rows of these entities, as for `latest`.
            start: With `end`, only the rows whose index lies in [start, end).
            compute: Adds columns from expressions, as in `derive`, without storing them. Their
                windows see all rows, whatever the filter.
        """
        options = dict(
            _selection.rows(self._table, entity, start, end) | _selection.state(version, tag),
            columns=check.optional_names("columns", columns),
            filter=filter,
            snapshot_id=check.optional_snapshot_id(snapshot_id),
            order=None if order is None else check.choice("order", order, ["key"]),
            compute=None if compute is None else check.named_texts("compute", compute),
            as_of_ms=check.optional_cutoff_ms("as_of", as_of),
            limit=check.optional_integer("limit", limit, 0),
        )
        return Scan(self._table.clone(), options)

    def get(
        self,
        keys: Source,
        columns: Sequence[str] | None = None,
        *,
        version: int | None = None,
        tag: str | None = None,
    ) -> pa.Table:
        """One row for each row of `keys`, in its order: the key, then `columns` (by default all).

        They are null where the table has no such row. Other columns of `keys` are ignored.
        """
        options = dict(
            _selection.state(version, tag), columns=check.optional_names("columns", columns)
        )
        return self._table.get(self._source(keys), options)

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
            batch_id: If this id was already committed, the call does nothing. If it came with
                other rows then, that is an `InputError`.
            compression: `zstd`, `snappy`, `gzip`, `lz4`, `brotli` or `uncompressed`.

        Raises:
            SchemaMismatchError: A column or a value does not fit.
            DuplicateKeyError: In a time-series table, two rows fall in one bucket.
        """
        options = dict(
            batch_id=check.optional_text("batch_id", batch_id),
            compression=check.optional_text("compression", compression),
            max_rows_per_row_group=check.optional_integer(
                "max_rows_per_row_group", max_rows_per_row_group, 1
            ),
            max_bytes_per_row_group=check.optional_integer(
                "max_bytes_per_row_group", max_bytes_per_row_group, 1
            ),
        )
        return AppendReport._of(self._table.append(self._source(source), options))

    def new_append(self) -> AppendTransaction:
        """Begins an append of several sources and existing files."""
        return AppendTransaction(self._table.new_append(), self.root())

    def writer(
        self,
        *,
        flush: timedelta | str = "1s",
        max_rows: int | None = None,
        duplicates: Literal["error", "first", "last"] = "error",
        new_columns: Literal["error", "add"] = "error",
        mode: Literal["rewrite", "patch"] = "rewrite",
        on_error: OnError | None = None,
        maintain: bool = True,
    ) -> Writer:
        """Returns a `Writer`, for rows that keep arriving. `flush` and `close` move this handle.

        Args:
            flush: How often all that is buffered becomes a commit.
            max_rows: So many buffered rows start a flush too.
            duplicates: For a row whose bucket is taken, in the buffer or the table. `first` drops
                it. With `last` it replaces the other; at the very same key, only the fields that
                it gives do.
            new_columns: With `add`, an unknown field becomes a column, and a number a double.
            mode: How the cells that `last` replaces are stored.
            on_error: Is called with the rows that are refused, as they were given, and the error.
                Without it, the writer's next call raises, and the error has those `rows`.
            maintain: The writer does the table's upkeep between its flushes.
        """
        if on_error is not None and not callable(on_error):
            check.refuse_type("on_error", "a function", on_error)
        options = dict(
            flush_ms=check.duration_micros("flush", flush) // 1000,
            max_rows=check.optional_integer("max_rows", max_rows, 1),
            duplicates=check.choice("duplicates", duplicates, ["error", "first", "last"]),
            new_columns=check.choice("new_columns", new_columns, ["error", "add"]),
            mode=_update_mode(mode),
            on_error=on_error,
            maintain=check.flag("maintain", maintain),
        )
        return Writer(self._table.new_writer(options), self._table)

    def set_columns(
        self,
        source: Source,
        *,
        on: Sequence[str] | None = None,
        mode: Literal["rewrite", "patch"] = "rewrite",
        expected_version: int | None = None,
    ) -> SetColumnsReport:
        """Sets the source's columns in existing rows, and adds those that the table lacks.

        It is one commit, which goes on beside other writers. The other columns are never decoded.

        Args:
            source: The key columns, and those to set. A null clears a value.
            on: The columns to match on. Default: the time-series key, else the identifier fields.
            mode: `patch` writes only the changed cells. Other engines see the old values until
                `fold`.
            expected_version: The version that the values were computed from. Default: the handle's.

        Raises:
            ConflictError: Since that version, another commit has deleted one of the rows or set
                one of the cells.
            KeyMatchError: A source row does not meet exactly one table row.
        """
        if expected_version is not None:
            expected_version = check.version("expected_version", expected_version)
        options = dict(
            on=check.optional_names("on", on),
            mode=_update_mode(mode),
            expected_version=expected_version,
        )
        return SetColumnsReport._of(self._table.set_columns(self._source(source), options))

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

        Args:
            source: The key columns and exactly `columns`. A null clears a value.
            expected_version: The version that the values were computed from.
            mode: `patch` writes only the changed cells. Other engines see the old values until
                `fold`.
            on: The columns to match on. Default: the time-series key, else the identifier fields.
            match: With `all`, a source row updates every row that it meets.
            on_conflict: `rebase` goes on over later commits, unless they removed an addressed row
                or changed one of its assigned cells.

        Raises:
            ConflictError: The handle or the stored table is at another version.
            KeyMatchError: A source row does not meet exactly one table row.
        """
        options = dict(
            columns=check.names("columns", columns),
            expected_version=check.version("expected_version", expected_version),
            on=check.optional_names("on", on),
            mode=_update_mode(mode),
            match=check.choice("match", match, ["one", "all"]),
            on_conflict=check.choice("on_conflict", on_conflict, ["fail", "rebase"]),
        )
        return UpdateReport._of(self._table.update_rows(self._source(source), options))

    def update_where(
        self,
        filter: Filter,
        values: Mapping[str, Any],
        *,
        mode: Literal["rewrite", "patch"] = "rewrite",
    ) -> UpdateReport:
        """Sets columns of the matching rows to constants; `None` clears one."""
        row = constants(values, self.schema(), self.root())
        return UpdateReport._of(
            self._table.update_where(check.row_filter(filter), row, _update_mode(mode))
        )

    def backfill(
        self,
        compute: Callable[[pa.RecordBatch], object] | type,
        *,
        reads: Sequence[str],
        columns: Sequence[str] | SchemaLike,
        filter: Filter | None = None,
        mode: Literal["rewrite", "patch"] = "rewrite",
        executor: Executor | None = None,
        resume: str | None = None,
        batch_size: int | None = None,
        on_error: Literal["raise", "null"] = "raise",
    ) -> BackfillReport:
        """Stores what `compute` makes of each row, by position and with no join.

        Batches have no promised order or grouping. On a table with a key, it fills the rows that
        were there when it began, and a value that another writer sets meanwhile stays.

        Args:
            compute: Takes a batch of the `reads` columns, and returns `columns` for the same rows:
                as Arrow data, a dict of arrays or, for one column, an array. A class is called
                once in each process, to load a model, and its object takes the batches.
            columns: Names, or a schema whose new fields are added in the same commit.
            executor: An `intarsia.ray.Executor`, to work on each file in a task of its own.
            resume: A rerun with the same name skips what was already computed.
            batch_size: The most rows that `compute` is given at once.
            on_error: With `null`, a batch that fails is halved until the failing rows are found.
                They are left null, and counted in the report.

        Raises:
            ConflictError: The table has no key, and another writer may have set one of the cells.
        """
        if not callable(compute):
            check.refuse_type("compute", "a function", compute)
        fields = (
            check.schema("columns", columns) if hasattr(columns, "__arrow_c_schema__") else None
        )
        names = check.names("columns", columns) if fields is None else fields.names
        schema = self.schema() if fields is None else fields
        computation = Computation(compute, names, schema, self.root())
        options = dict(
            reads=check.names("reads", reads),
            columns=names if fields is None else [],
            fields=fields,
            filter=check.optional_filter(filter),
            mode=_update_mode(mode),
            resume=check.optional_text("resume", resume),
            executor=to_engine_executor(executor, self._table, computation),
            batch_size=check.optional_integer("batch_size", batch_size, 1),
            on_error=check.choice("on_error", on_error, ["raise", "null"]),
        )
        return BackfillReport._of(self._table.backfill(computation.start(), options))

    def derive(
        self,
        columns: Mapping[str, str | Function | None] | None = None,
        *,
        mode: Literal["rewrite", "patch"] = "rewrite",
        replace: bool = False,
        executor: Executor | None = None,
        dry_run: bool = False,
    ) -> DeriveReport:
        """Defines columns that every later write keeps right, and computes all that is stale.

        It is one commit, or none if nothing differs. This handle keeps the functions that it is
        given, and its writes and writers compute them.

        Args:
            columns: For each name an expression, such as `"rolling_mean(temp, '24h')"`, or a
                `Function`. `None` forgets the definition, and keeps the values.
            replace: A plain column of that name is taken over, and its values are replaced.
            executor: An `intarsia.ray.Executor`, for the functions that this call is given.
            dry_run: Only counts the rows to compute. No function is called.
        """
        options = dict(
            columns=to_engine_columns({} if columns is None else columns, self._table, executor),
            mode=_update_mode(mode),
            replace=check.flag("replace", replace),
            dry_run=check.flag("dry_run", dry_run),
        )
        return DeriveReport._of(self._table.derive(options))

    def derived(self) -> pa.Table:
        """The derived columns: their `name`, `definition`, `inputs` and `stale_rows`."""
        return self._table.derived()

    def upsert(
        self,
        source: Source,
        *,
        on: Sequence[str] | None = None,
        duplicates: Literal["error", "last"] = "error",
        delete_missing: Filter | None = None,
        batch_id: str | None = None,
        mode: Literal["rewrite", "patch"] = "rewrite",
        nulls: Literal["clear", "keep"] = "clear",
    ) -> UpsertReport:
        """Sets the source's columns where its key exists, and inserts its other rows.

        Args:
            duplicates: With `last`, the last of several source rows for a key wins.
            delete_missing: Rows that match this filter and are not in the source are deleted.
            batch_id: As for `append`.
            mode: With `patch`, the rows that exist are patched, and the others appended.
            nulls: With `keep`, a null in the source leaves the stored value.
        """
        options = dict(
            on=check.optional_names("on", on),
            last_wins=check.choice("duplicates", duplicates, ["error", "last"]) == "last",
            delete_missing=check.optional_filter(delete_missing),
            batch_id=check.optional_text("batch_id", batch_id),
            mode=_update_mode(mode),
            nulls=check.choice("nulls", nulls, ["clear", "keep"]),
        )
        return UpsertReport._of(self._table.upsert(self._source(source), options))

    def fold(self, *, executor: Executor | None = None) -> FoldReport:
        """Merges all pending patches into data files, where other engines see them.

        With an `executor`, a call after one that failed skips the files that were finished.
        """
        return FoldReport._of(self._table.fold(to_engine_executor(executor, self._table)))

    def changes(
        self,
        from_version: int | None = None,
        to_version: int | None = None,
        *,
        from_tag: str | None = None,
        since: Cutoff | None = None,
        on: Sequence[str] | None = None,
    ) -> pa.RecordBatchReader:
        """Streams the rows that differ between two states, reading only the files that do.

        The columns are the key, `change` (`insert`, `delete` or `update`), and `old_x` and `new_x`
        for each column `x` that changed. `to_version` defaults to the handle's.

        Args:
            from_tag: In place of `from_version`.
            since: Likewise: a time, or an age such as `"1d"`. It starts from the last kept state
                that is no younger.
        """
        return self._changes(from_version, to_version, from_tag, since, on, summary=False)

    def _changes(
        self,
        from_version: int | None,
        to_version: int | None,
        from_tag: str | None,
        since: Cutoff | None,
        on: Sequence[str] | None,
        *,
        summary: bool,
    ) -> pa.RecordBatchReader:
        if from_version is not None:
            from_version = check.version("from_version", from_version)
        options = dict(
            from_version=from_version,
            to_version=None if to_version is None else check.version("to_version", to_version),
            from_tag=check.optional_text("from_tag", from_tag),
            since_ms=check.optional_cutoff_ms("since", since),
            on=check.optional_names("on", on),
            summary=summary,
        )
        return to_pyarrow(self._table.changes(options))

    def delete_where(
        self, filter: Filter, mode: Literal["copy-on-write", "merge-on-read"] | None = None
    ) -> int:
        """Deletes the matching rows, and returns their number.

        Args:
            mode: Default: the property `write.delete.mode`, else copy-on-write.
        """
        if mode is not None:
            check.choice("mode", mode, ["copy-on-write", "merge-on-read"])
        return self._table.delete_where(check.row_filter(filter), mode)

    def delete_by_equality(self, rows: Source, columns: Sequence[str]) -> int:
        """Deletes rows that equal one of `rows` in `columns`. Returns the delete rows written."""
        names = check.names("columns", columns)
        return self._table.delete_by_equality(self._source(rows), names)

    def erase(self, filter: Filter, *, dry_run: bool = False) -> EraseReport:
        """Removes the matching rows for good, from every state and every file of the table.

        Tags move to copies without the rows, and other snapshots expire from the first that holds
        them. It takes two commits. After a failure, the same call finishes the work.

        Raises:
            UnsupportedError: Some trace could not be removed. Nothing was changed.
        """
        condition = check.row_filter(filter)
        return EraseReport._of(self._table.erase(condition, check.flag("dry_run", dry_run)))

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
        """Converts a column as input is converted, if no value is lost: long to double, say."""
        arguments = check.text("name", name), check.data_type("type", type)
        return RetypeReport._of(self._table.retype_column(*arguments))

    def set_properties(self, mapping: Mapping[str, PropertyValue | None]) -> int:
        """Sets table properties; `None` removes one. Returns the new version."""
        return self._table.set_properties(check.property_changes(mapping))

    def tag(self, name: str, *, version: int | None = None) -> int:
        """Names the handle's state, or that of `version`, and keeps it from expiry.

        Its patches are folded, so that every engine reads the tag alike; those of an earlier state
        are folded into a copy. If the tag names that state already, nothing is committed. Returns
        the version that the table is then at.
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

        Either limit works alone. With neither, the `history.expire.*` properties decide, and age
        counts from when a snapshot stopped being current. Branches and tags are kept.
        """
        options = dict(
            older_than_ms=check.optional_cutoff_ms("older_than", older_than),
            keep_last=check.optional_integer("keep_last", keep_last, 1),
            dry_run=check.flag("dry_run", dry_run),
        )
        return ExpireReport._of(self._table.expire_snapshots(options))

    def optimize(self, *, executor: Executor | None = None) -> OptimizeReport:
        """Merges small, unsorted and overlapping files into sorted ones, and applies deletes.

        It also removes dead bytes, such as those of dropped columns.

        With an `executor`, a call after one that failed skips the merges that were finished.
        """
        return OptimizeReport._of(self._table.optimize(to_engine_executor(executor, self._table)))

    def vacuum(self, older_than: Cutoff, *, apply: bool = False) -> VacuumReport:
        """Finds files that no kept snapshot uses, and deletes them if `apply`. Nothing expires.

        Args:
            older_than: Newer files are spared. Make it longer than your longest write.
        """
        cutoff_ms = check.optional_cutoff_ms("older_than", older_than)
        if cutoff_ms is None:
            check.refuse_type("older_than", "an aware datetime or a duration", older_than)
        return VacuumReport._of(self._table.vacuum(cutoff_ms, check.flag("apply", apply)))

    def maintain(
        self,
        *,
        retention: bool = True,
        derive: bool = True,
        fold: bool = True,
        optimize: bool = True,
        expiry: bool = True,
        indexes: bool = True,
        head: bool = True,
    ) -> MaintainReport:
        """Does the upkeep that is due, each step as a commit of its own.

        Snapshots expire by the table's `history.expire.*` properties: by default after five days.
        """
        switches = _switches(
            retention=retention,
            derive=derive,
            fold=fold,
            optimize=optimize,
            expiry=expiry,
            indexes=indexes,
            head=head,
        )
        return MaintainReport._of(self._table.maintain(switches))

    def start_maintenance(
        self,
        idle: timedelta | str = "10s",
        *,
        retention: bool = True,
        derive: bool = True,
        fold: bool = True,
        optimize: bool = True,
        expiry: bool = True,
        indexes: bool = True,
        head: bool = True,
    ) -> Maintenance:
        """Runs `maintain` on a background thread whenever the table has been idle that long.

        It waits for this process's calls on the table, and gives way to its writes, until 50
        commits have piled up. Its commits move this handle.
        """
        switches = _switches(
            retention=retention,
            derive=derive,
            fold=fold,
            optimize=optimize,
            expiry=expiry,
            indexes=indexes,
            head=head,
        )
        return Maintenance(
            self._table.start_maintenance(check.duration_micros("idle", idle) // 1000, switches)
        )

    def verify(self, *, deep: bool = False) -> VerifyReport:
        """Checks every kept snapshot's files, and the indexes. Problems are reported, not raised.

        Args:
            deep: Also decodes the data, and checks keys and bounds.
        """
        return VerifyReport._of(self._table.verify(check.flag("deep", deep)))

    def upgrade(
        self,
        *,
        dry_run: bool = False,
        compact: bool = True,
        keep_snapshots: timedelta | str = "7d",
        index_column: str | None = None,
        entity_columns: Sequence[str] | None = None,
        index_granularity: int | timedelta | str | None = None,
        sequence_column: str | None = None,
    ) -> UpgradeReport:
        """Brings a plain or older table to this release's format. Upgrade its readers first.

        Args:
            keep_snapshots: For this long nothing expires, so that `rollback` can undo it.
            index_column: Makes the table, and this handle, a `TimeSeriesTable`.

        Raises:
            DuplicateKeyError: Two rows share an entity and bucket of that index.
        """
        options = dict(
            dry_run=check.flag("dry_run", dry_run),
            compact=check.flag("compact", compact),
            keep_snapshots_ms=check.duration_micros("keep_snapshots", keep_snapshots) // 1000,
            index_column=check.optional_text("index_column", index_column),
            entity_columns=check.optional_names("entity_columns", entity_columns),
            index_granularity=check.optional_length("index_granularity", index_granularity),
            sequence_column=check.optional_text("sequence_column", sequence_column),
        )
        report = self._table.upgrade(options)
        self._follow_index()
        return UpgradeReport._of(report)

    def rollback(
        self, snapshot_id: int | None = None, *, version: int | None = None
    ) -> RollbackReport:
        """Makes a kept snapshot's rows current. The schema and the later snapshots stay.

        A column that was retyped since gets its old values, converted.
        """
        options = dict(
            snapshot_id=check.optional_snapshot_id(snapshot_id),
            version=check.optional_version(version),
        )
        return RollbackReport._of(self._table.rollback(options))

    @staticmethod
    def _of(table: core.Table) -> Table:
        return Table(table) if table.index_spec() is None else TimeSeriesTable(table)

    def _follow_index(self) -> None:
        if type(self) is Table:
            self.__class__ = type(Table._of(self._table))

    def _source(self, source: Source) -> core.Source:
        return to_engine(source, self.root())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (TableAddress.of(self._table),)

    def _repr_html_(self) -> str:
        from intarsia._html import table_html

        return table_html(self)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.root()!r} at version {self.version()}>"


class TimeSeriesTable(Table, SeriesQueries):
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
        sequence_column: str | None = None,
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
            timezone: The clock and the calendar that buckets follow, as an IANA name.
            sequence_column: An integer column that follows the index in the key, so that rows may
                share a time. Such a table has no granularity.
            schema: Default: the first append sets it.
            partition_by: As in `["day(ts)", "bucket(16, id)", "site"]`.
            ingest_time: Adds `_ingest_ts`: when the row arrived, unless the source says.
            retention: `maintain` deletes the rows whose index is older than this, as in `"90d"`.
            format_version: Iceberg's, 2 or 3.
            storage_options: As for `Table.open`.

        Raises:
            TableExistsError: There is a table already, also in a race.
        """
        root, storage = located("table_root", table_root, storage_options)
        index = dict(
            index_column=check.text("index_column", index_column),
            index_type=check.choice(
                "index_type", index_type, ["int64", "uint64", "timestamp", "date"]
            ),
            index_granularity=check.optional_length("index_granularity", index_granularity),
            entity_columns=check.optional_names("entity_columns", entity_columns),
            timezone=check.optional_text("timezone", timezone),
            sequence_column=check.optional_text("sequence_column", sequence_column),
        )
        options = dict(
            index=index,
            schema=None if schema is None else check.schema("schema", schema),
            partition_by=check.optional_names("partition_by", partition_by),
            properties=check.new_properties(properties),
            format_version=check.integer("format_version", format_version, 1, check.INT32_MAX),
            ingest_time=check.flag("ingest_time", ingest_time),
            retention=check.optional_length("retention", retention),
        )
        return TimeSeriesTable(core.TimeSeriesTable.create(root, options, storage))

    @staticmethod
    def open(
        table_root: Location, *, storage_options: StorageOptions | None = None
    ) -> TimeSeriesTable:
        """Opens a table that has an index.

        Raises:
            SchemaMismatchError: It has none.
        """
        return TimeSeriesTable(
            core.TimeSeriesTable.open(*located("table_root", table_root, storage_options))
        )


def _unpickled(address: TableAddress) -> Table:
    return Table._of(address.open())


def _switches(**flags: bool) -> dict[str, bool]:
    return {name: check.flag(name, value) for name, value in flags.items()}


def _update_mode(mode: object) -> str:
    return check.choice("mode", mode, ["rewrite", "patch"])


def _index_arguments(index: dict[str, Any] | None) -> dict[str, Any] | None:
    if index is None:
        return None
    if index["sequence_column"] is None:
        del index["sequence_column"]
    # The engine keeps every granularity as text.
    if (index["index_granularity"] or "").isdigit():
        return index | {"index_granularity": int(index["index_granularity"])}
    return index
