"""What calls return."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any, Self, overload

from intarsia._printable import printable, printable_lines

if TYPE_CHECKING:
    import pyarrow as pa

_MAX_ITEMS_PRINTED = 5
_MAX_SNAPSHOTS_SHOWN = 50


def _repr(report: Report) -> str:
    members = ", ".join(f"{field.name}={report[field.name]!r}" for field in fields(report))
    return printable_lines(f"{type(report).__name__}({members})")


@dataclass(frozen=True)
class Report:
    """An immutable record, which answers `report.field`, `report["field"]` and `to_dict()`."""

    @classmethod
    def _of(cls, values: Mapping[str, Any]) -> Self:
        """From the dict that the extension module returns."""

        def frozen(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return tuple(frozen(name, item) for item in value)
            if isinstance(value, dict):
                for part in Report.__subclasses__():
                    if part.__name__ in cls.__annotations__[name]:
                        return part._of(value)
            return value

        return cls(**{name: frozen(name, value) for name, value in values.items()})

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(name)
        return getattr(self, name)

    def __contains__(self, name: object) -> bool:
        return any(field.name == name for field in fields(self))

    def _repr_html_(self) -> str:
        from intarsia._html import fields_html, text_html  # It loads Arrow.

        def cell(name: str) -> str:
            value = self[name]
            return (
                value._repr_html_()
                if isinstance(value, Report)
                else text_html(_printed(name, value))
            )

        return fields_html(type(self).__name__, {f.name: cell(f.name) for f in fields(self)})

    def to_dict(self) -> dict[str, Any]:
        """The fields as plain values, which `json.dumps` takes."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    def __init_subclass__(cls) -> None:
        # A dataclass keeps a repr that its own class defines. Its generated one would print the
        # names in a schema as they are.
        cls.__repr__ = _repr  # type: ignore[method-assign,assignment]

    def __str__(self) -> str:
        width = max(len(field.name) for field in fields(self))
        lines = (f"  {f.name:<{width}}  {_printed(f.name, self[f.name])}" for f in fields(self))
        return "\n".join([type(self).__name__, *lines])


@dataclass(frozen=True)
class AppendReport(Report):
    """The outcome of `append`. The versions are equal when nothing was committed."""

    starting_version: int
    committed_version: int
    row_count: int
    row_group_count: int
    files: tuple[str, ...]
    file_size_bytes: int
    duplicate: bool
    """The batch id was already committed."""
    note: str | None
    """On pending patches, and on derived columns that were not used or not computed."""


@dataclass(frozen=True)
class UpdateReport(Report):
    """The outcome of `update_rows` or `update_where`."""

    starting_version: int
    committed_version: int
    rows_updated: int
    no_op: bool
    mode: str
    segments_rewritten: int
    """Data files."""
    source_file_bytes: int
    """The whole size of the old data files."""
    replacement_file_bytes: int
    """The whole size of the new ones."""
    bytes_copied: int
    """Column chunks that were never decoded."""
    bytes_encoded: int
    patch_files: int
    patch_file_bytes: int
    note: str | None
    """On pending patches, and on derived columns that were not computed."""


@dataclass(frozen=True)
class SetColumnsReport(UpdateReport):
    """The outcome of `set_columns`."""

    columns_added: tuple[str, ...]


@dataclass(frozen=True)
class BackfillReport(UpdateReport):
    """The outcome of `backfill`. Its `note` also describes a row that failed."""

    rows_computed: int
    """A row counts again if another writer has changed its inputs."""
    rows_reused: int
    """Their values come from an earlier run, or have followed a row that another writer moved."""
    rows_failed: int


@dataclass(frozen=True)
class DeriveReport(Report):
    """The outcome of `derive`. The versions are equal when nothing was committed."""

    starting_version: int
    committed_version: int
    dry_run: bool
    rows_computed: dict[str, int]
    """For each derived column."""
    note: str | None
    """On what is still stale, and on pending patches."""


@dataclass(frozen=True)
class UpsertReport(Report):
    """The outcome of `upsert`."""

    starting_version: int
    committed_version: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    rows_dropped: int
    """Of the source, because a later one has their key."""
    duplicate: bool
    """The batch id was already committed."""
    note: str | None
    """On pending patches, and on derived columns that were not used or not computed."""


@dataclass(frozen=True)
class WriterStats(Report):
    """A row that was written is committed, dropped or refused, or is still in the buffer."""

    rows_written: int
    rows_committed: int
    rows_replaced: int
    """By a committed row, in the buffer or in the table."""
    rows_dropped: int
    rows_refused: int


@dataclass(frozen=True)
class FoldReport(Report):
    """The outcome of `fold`. The versions are equal when no patch was pending."""

    starting_version: int
    committed_version: int
    patches_folded: int
    rows: int
    """A row counts once for each patch that sets it."""
    segments_rewritten: int
    source_file_bytes: int
    replacement_file_bytes: int
    bytes_copied: int
    bytes_encoded: int


@dataclass(frozen=True)
class RetypeReport(Report):
    """The outcome of `retype_column`."""

    starting_version: int
    committed_version: int
    segments_rewritten: int
    bytes_copied: int
    bytes_encoded: int


@dataclass(frozen=True)
class ExpireReport(Report):
    """The snapshots and files that `expire_snapshots` removed, or in a dry run would remove."""

    starting_version: int
    committed_version: int
    dry_run: bool
    snapshots: tuple[int, ...]
    files: tuple[str, ...]
    file_size_bytes: int


@dataclass(frozen=True)
class OptimizeReport(Report):
    """The outcome of `optimize`. The versions are equal when there was nothing to do."""

    starting_version: int
    committed_version: int
    files_removed: int
    files_added: int
    delete_files_removed: int
    patches_folded: int
    rows: int
    """In the new files."""
    source_file_bytes: int
    replacement_file_bytes: int


@dataclass(frozen=True)
class UnusedFile(Report):
    """A file that `vacuum` found."""

    path: str
    size_bytes: int
    reason: str

    def __str__(self) -> str:
        return f"{self.path} ({self.reason})"


@dataclass(frozen=True)
class VacuumReport(Report):
    """The files that `vacuum` found, and deleted if `applied`."""

    version: int
    applied: bool
    files: tuple[UnusedFile, ...]
    file_size_bytes: int


@dataclass(frozen=True)
class EraseReport(Report):
    """What `erase` removed, or in a dry run would remove."""

    starting_version: int
    committed_version: int
    dry_run: bool
    no_op: bool
    """No trace of a matching row was found."""
    rows_erased: int
    """Of the current state."""
    tags: tuple[str, ...]
    """Each has moved to a copy of its state."""
    snapshots: tuple[int, ...]
    """Expired."""
    files: tuple[str, ...]
    """Deleted. Manifests and indexes are not listed."""
    file_size_bytes: int
    note: str | None


@dataclass(frozen=True)
class DiskUsage(Report):
    """The sizes of the files in a table's folder. The parts add up to the total."""

    version: int
    total_bytes: int
    live_bytes: int
    """The current state's data, delete and patch files, less their dead bytes."""
    dead_bytes: int
    """Inside those files: dropped columns, and chunks that were replaced."""
    history_bytes: int
    """What only untagged earlier states need."""
    tag_bytes: dict[str, int]
    """What the current state does not need. A file counts for the newest tag that has it."""
    metadata_bytes: int
    stray_bytes: int
    other_bytes: int
    """The user's own files."""
    freed_by: dict[str, str]
    """The calls that free `live`, `dead`, `history`, `tags`, `metadata` and `strays`."""


@dataclass(frozen=True)
class MaintainReport(Report):
    """The outcome of `maintain`. A step that was switched off has no report."""

    starting_version: int
    committed_version: int
    steps: tuple[str, ...]
    """Those that had work to do, by the names of their switches."""
    rows_deleted: int
    """By retention."""
    derive: DeriveReport | None
    """Only if something was stale."""
    fold: FoldReport | None
    optimize: OptimizeReport | None
    expiry: ExpireReport | None
    note: str | None
    """Why nothing may expire, or a derived column stays stale."""


@dataclass(frozen=True)
class Problem(Report):
    """Something that `verify` found."""

    path: str
    """Empty if no one file is at fault."""
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class VerifyReport(Report):
    """The outcome of `verify`. Each file counts once, however many snapshots use it."""

    version: int
    deep: bool
    ok: bool
    snapshots: int
    files: int
    rows: int
    file_size_bytes: int
    problems: tuple[Problem, ...]
    notes: tuple[str, ...]
    """On damaged indexes, which make no answer wrong."""


@dataclass(frozen=True)
class UpgradeReport(Report):
    """The steps that `upgrade` took, or in a dry run would take."""

    dry_run: bool
    steps: tuple[str, ...]
    version_before: int
    snapshot_before: int | None
    """What to roll back to."""
    committed_version: int
    keep_snapshots_until: datetime | None

    @classmethod
    def _of(cls, values: Mapping[str, Any]) -> Self:
        others = dict(values)
        until_ms = others.pop("keep_snapshots_until_ms")
        return super()._of(others | {"keep_snapshots_until": until_ms and _time_of(until_ms)})


@dataclass(frozen=True)
class RollbackReport(Report):
    """The outcome of `rollback`."""

    starting_version: int
    committed_version: int
    snapshot_before: int | None
    """What to roll back to, to undo this."""
    snapshot_id: int


@dataclass(frozen=True)
class ScanFile(Report):
    """A data file that a scan would read."""

    path: str
    row_count: int
    """Before deletes."""
    size_bytes: int
    delete_files: tuple[str, ...]
    patch_files: tuple[str, ...]


@dataclass(frozen=True)
class SnapshotInfo(Report):
    """One kept state of a table, or a rollback to one."""

    snapshot_id: int
    parent_id: int | None
    version: int | None
    """Unknown for another engine's snapshot once its metadata file is gone."""
    timestamp_ms: int
    operation: str
    added_rows: int | None
    deleted_rows: int | None
    total_rows: int | None
    """In data files, before merge-on-read deletes."""
    refs: tuple[str, ...]
    """The branches and tags that point here."""
    call: str | None
    """Such as `backfill`, `writer` or `retention`. Unknown for another engine's commit."""
    columns: tuple[str, ...]
    """Those that it set in existing rows."""

    @property
    def timestamp(self) -> datetime:
        """When it was committed."""
        return _time_of(self.timestamp_ms)


@dataclass(frozen=True)
class History(Report):
    """The kept snapshots and the rollbacks, oldest first. It is also a sequence of them."""

    snapshots: tuple[SnapshotInfo, ...]

    @overload
    def __getitem__(self, key: int) -> SnapshotInfo: ...
    @overload
    def __getitem__(self, key: slice) -> tuple[SnapshotInfo, ...]: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...
    def __getitem__(self, key: int | slice | str) -> Any:
        return super().__getitem__(key) if isinstance(key, str) else self.snapshots[key]

    def __contains__(self, item: object) -> bool:
        return super().__contains__(item) or item in self.snapshots

    def __iter__(self) -> Iterator[SnapshotInfo]:
        return iter(self.snapshots)

    def __len__(self) -> int:
        return len(self.snapshots)

    def _repr_html_(self) -> str:
        from intarsia._html import rows_html

        shown = self[-_MAX_SNAPSHOTS_SHOWN:]
        counts = ["added_rows", "deleted_rows", "total_rows"]
        names = ["version", "snapshot_id", "operation", "call", "columns", *counts, "refs"]
        rows = [[f"{s.timestamp:%F %T}", *(_printed(n, s[n]) for n in names)] for s in shown]
        part = f": the last {len(shown)} of {len(self):,}" if len(shown) < len(self) else ""
        return rows_html(f"History{part}", ["time (UTC)", *names], rows)

    def __str__(self) -> str:
        header = ["version", "snapshot", "time (UTC)", "call", "added", "deleted", "rows"]
        rows = [[*header, "columns", ""]]
        for s in self.snapshots:
            names = [_printed("version", s.version), str(s.snapshot_id), f"{s.timestamp:%F %T}"]
            counts = [_printed("rows", n) for n in (s.added_rows, s.deleted_rows, s.total_rows)]
            columns = _printed("columns", s.columns)
            cells = [*names, s.call or s.operation, *counts, columns, ", ".join(s.refs)]
            rows.append(list(map(printable, cells)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


@dataclass(frozen=True)
class TableInfo(Report):
    """A table's shape and size at one version."""

    name: str
    root: str
    version: int
    metadata_location: str
    format_version: int
    """Iceberg's."""
    table_format: str | None
    """Intarsia's; None for a plain Iceberg table."""
    reader_features: tuple[str, ...]
    schema: pa.Schema
    index: dict[str, Any] | None
    """As `Table.index_spec` gives it."""
    partition_by: tuple[str, ...]
    sort_by: tuple[str, ...]
    snapshot_id: int | None
    snapshots: int
    rows: int
    files: int
    delete_files: int
    size_bytes: int
    pending_patches: int
    """Files."""
    patch_file_bytes: int
    note: str | None
    """Says so if other engines do not see some values yet."""
    indexes: dict[str, str]
    """`last_values` and `head`: each is `current`, `stale`, `missing` or `damaged`."""
    descriptions: dict[str, str]
    """By column. A nested field is `a.b`."""


def _time_of(epoch_ms: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=epoch_ms)


def _plain(value: Any) -> Any:
    if isinstance(value, Report):
        return value.to_dict()
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, str):
        return str(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "__arrow_c_schema__"):
        return [{"name": f.name, "type": str(f.type), "nullable": f.nullable} for f in value]
    return value


def _printed(name: str, value: Any) -> str:
    if hasattr(value, "__arrow_c_schema__"):
        value = tuple(f"{field.name}: {field.type}" for field in value)
    if isinstance(value, Report):
        return "\n  ".join(str(value).splitlines())
    if isinstance(value, dict):
        value = tuple(f"{key}: {_printed(name, item)}" for key, item in value.items())
        return printable("; ".join(value)) if value else "-"
    if value is None or value == ():
        return "-"
    if isinstance(value, tuple):
        more = len(value) - _MAX_ITEMS_PRINTED
        listed = ", ".join(_printed_item(item) for item in value[:_MAX_ITEMS_PRINTED])
        return f"{listed} and {more:,} more" if more > 0 else listed
    if type(value) is int and not name.endswith(("version", "_id", "_ms", "_before")):
        return f"{value:,}"
    return printable(str(value))


def _printed_item(item: object) -> str:
    return str(item) if isinstance(item, Report) else printable(str(item))
