"""`intarsia import`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from intarsia.command.columns import is_zoned, key_columns, spelled_as
from intarsia.command.editing import batch_id_option, duplicates_option
from intarsia.command.help_pages import command
from intarsia.command.info import print_columns
from intarsia.command.input_files import InputFiles, files_argument
from intarsia.command.new_table import NewTable, index_type_of, new_table_options
from intarsia.command.options import report_options, table_argument
from intarsia.command.outcome import say_added, say_done
from intarsia.command.places import (
    locate,
    open_table,
    service_of,
    split_name,
    table_exists,
)
from intarsia.command.terminal import counted, print_json, say
from intarsia.errors import (
    CommitUnknownError,
    DuplicateKeyError,
    InputError,
    IntarsiaError,
    IntarsiaWarning,
    KeyMatchError,
    SchemaMismatchError,
    TableExistsError,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import AppendReport, Table, UpsertReport


@command("import", short_help="Load files, creating the table if it is missing.")
@table_argument
@new_table_options
@duplicates_option
@batch_id_option
@files_argument
@report_options
def import_files(
    table: str,
    files: InputFiles,
    new: NewTable,
    duplicates: Literal["error", "last"],
    batch_id: str | None,
    as_json: bool,
) -> None:
    """Load CSV, TSV, JSON or Parquet files, creating the table if it is missing.

    FILES are files, folders, patterns, or - for standard input. They are one commit: if anything
    fails, nothing is changed. A new time series needs --index; leave it out to see the likely
    columns. A plain table needs --key, --sort-by or --column.

    \b
    Examples:
      intarsia import air.weather exports/ --index time_hour --entity origin --every 1h
      intarsia import air.weather "2026-*.csv.gz" --date-order dmy --timezone Europe/Paris
      intarsia import market.trades ticks.csv --index ts --entity symbol --sequence trade_id
      intarsia import ./lake/rates rates.parquet --index Date --entity Country --every 1mo
      intarsia import air.co co.csv --index ts --select "SELECT Date + Time AS ts, CO FROM input"
    """

    def store(handle: Table, source: pa.RecordBatchReader) -> AppendReport | UpsertReport:
        if duplicates == "last":
            return handle.upsert(source, duplicates="last", batch_id=batch_id)
        if new.keys and not handle.info().rows:  # A plain table's append checks no keys.
            return handle.upsert(source, batch_id=batch_id)
        try:
            return handle.append(source, batch_id=batch_id)
        except DuplicateKeyError as error:
            if not handle.info().rows:
                error.add_note(
                    "If the rows belong to different series, a new table needs --entity."
                    + (" Its granularity is set with --every." if new.every else "")
                )
            raise

    report = None
    files = replace(files, columns=new.columns)
    if not table_exists(table):
        # Another import may create the table first; then this one adds to it.
        with suppress(TableExistsError):
            source, spelled = _read_for_new_table(files, new)
            with (
                _naming_null_keys(files, source.schema, spelled),
                _new_table(table, files, source.schema, spelled) as handle,
            ):
                report = store(handle, source)
    created = report is not None
    if report is None:
        handle = open_table(table)
        _require_same(handle, new)
        report = store(handle, files.read_for(handle))

    if as_json:
        print_json(report.to_dict())
    elif created:
        say_done(f"Created {table} with {counted(handle.info().rows, 'row')}", handle)
        say()
        print_columns(handle)
    else:
        say_added(table, handle, report)


def _read_for_new_table(files: InputFiles, new: NewTable) -> tuple[pa.RecordBatchReader, NewTable]:
    """Also gives the table with its names as the files spell them."""
    source = files.read(new.entity or new.keys or [])
    spelled = partial(spelled_as, source.schema.names, owner=files.paths[0])
    if new.index is None:
        if new.has_series_options or not (new.keys or new.sort_by or new.columns):
            raise click.UsageError(_ask_for_index(source.schema))
        keys, sort_by = (names and spelled(names) for names in (new.keys, new.sort_by))
        return source, replace(new, keys=keys, sort_by=sort_by)
    [index], entities = spelled([new.index]), spelled(new.entity or [])
    field = source.schema.field(index)
    if index_type_of(field.type) is None:
        source = files.read(entities, [_index_as_dates(files, field)])
    return source, replace(
        new,
        index=index,
        entity=entities,
        sequence=new.sequence and spelled([new.sequence])[0],
        index_type=new.index_type or index_type_of(source.schema.field(index).type),
    )


@contextmanager
def _naming_null_keys(files: InputFiles, schema: pa.Schema, new: NewTable) -> Iterator[None]:
    """The table knows a row only by its number. Reading again finds the file and the line."""
    try:
        yield
    except (SchemaMismatchError, KeyMatchError):
        keys = new.entity or new.keys or []
        names = [new.index, *keys, new.sequence]
        for _ in files.read(keys, [f.with_nullable(f.name not in names) for f in schema]):
            pass
        raise


@contextmanager
def _new_table(name: str, files: InputFiles, schema: pa.Schema, new: NewTable) -> Iterator[Table]:
    new_folders = _missing_folders(name)
    has_zone = new.index and is_zoned(schema.field(new.index).type)
    is_pending = new.index and not new.partition_by
    timezone = files.options["timezone"] if has_zone else None
    table = new.create(name, None if is_pending else schema, timezone)
    try:
        yield table
    except CommitUnknownError:
        raise
    except BaseException:
        with suppress(IntarsiaError, OSError):
            _remove_new(name, table, new_folders)
        raise


def _ask_for_index(schema: pa.Schema) -> str:
    times = [f.name for f in schema if index_type_of(f.type) in ("timestamp", "date")]
    likely = times or [f.name for f in schema if index_type_of(f.type)]
    series = [f.name for f in schema if f.type == "string"]
    message = "A new table needs --index, its time or integer column. "
    message += f"Likely: {_listed(likely)}." if likely else "No column reads as either."
    if not times or any(f.type == "time64[us]" for f in schema):
        message += "\nTo make it from other columns, such as a date and a time, add --select."
    if series:
        message += f"\nIf the rows are several series, add --entity. Likely: {_listed(series)}."
    return message


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:5]))


def _index_as_dates(files: InputFiles, field: pa.Field[Any]) -> pa.Field[Any]:
    """Months such as 1749-01 are dates only in a column that is known to hold some."""
    import pyarrow as pa

    from intarsia.command.type_names import type_name

    message = (
        f"The index {field.name!r} reads as {type_name(field.type)}, and must hold times, dates "
        "or whole numbers."
    )
    try:
        dates = files.read([], [field.with_type(pa.date32())])
        if dates.schema.field(field.name).type == pa.date32() and sum(map(len, dates)):
            return field.with_type(pa.date32())
    except InputError:
        pass
    try:
        # Reading it as times finds the line and the value.
        zoned = replace(files, options=files.options | {"timezone": "UTC"})
        if not sum(map(len, zoned.read([], [field.with_type(pa.timestamp("us", "UTC"))]))):
            message = f"{files.paths[0]} has no rows, so the types of a new table are unknown."
    except InputError as cause:
        message += f"\n{cause}"
    raise SchemaMismatchError(message)


def _missing_folders(name: str) -> list[Path]:
    if service_of(name) or "://" in locate(name):
        return []
    root = Path(locate(name))
    folders = [root / "data", root / "metadata", root, *root.parents]
    return [folder for folder in folders if not folder.exists()]


def _remove_new(name: str, table: Table, new_folders: list[Path]) -> None:
    """Removes just what `create` made, and only while nobody has committed on top of it."""
    if service := service_of(name):
        if table.refresh() == 1:
            service.drop_table(*split_name(name))
    elif table._table.undo_create():
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()


def _require_same(table: Table, new: NewTable) -> None:
    """The other options of a new table can be changed later, so a rerun may still give them."""
    format_version = new.format_version
    if format_version and format_version != table.metadata()["format-version"]:
        raise SchemaMismatchError(
            "The table exists, with another format version. Leave out --format-version, or raise "
            f"it with `intarsia alter TABLE --property format-version={format_version}`.",
            table_root=table.root(),
        )
    if new.retention or new.ingest_time or new.sort_by or new.partition_by or new.properties:
        warnings.warn(
            "The table exists, so the options for its retention, ingest time, order, partitions "
            "and properties were not used. `intarsia alter` sets properties.",
            IntarsiaWarning,
            stacklevel=1,
        )
    spec = table.index_spec() or {}
    for option, given, stored in [
        ("--index", new.index, spec.get("index_column")),
        ("--index-type", new.index_type, spec.get("index_type")),
        ("--entity", ",".join(new.entity or []), ",".join(spec.get("entity_columns", []))),
        ("--every", new.every, spec.get("index_granularity")),
        ("--sequence", new.sequence, spec.get("sequence_column")),
        ("--key", ",".join(new.keys or []), "" if spec else ",".join(key_columns(table))),
    ]:
        if given and given.casefold() != str(stored).casefold():
            has = f"{option} {stored}" if stored else f"no {option}"
            raise SchemaMismatchError(
                f"The table exists, with {has}. Leave out {option} {given}, or use another table.",
                table_root=table.root(),
            )
