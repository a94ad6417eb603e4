"""`intarsia import`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

import intarsia
from intarsia.command.columns import is_zoned, spelled_as
from intarsia.command.creating import index_options, index_type_of, sequence_option
from intarsia.command.editing import batch_id_option, duplicates_option
from intarsia.command.help_pages import command
from intarsia.command.info import print_columns
from intarsia.command.input_files import InputFiles, files_argument
from intarsia.command.options import report_options, table_argument
from intarsia.command.outcome import say_added, say_done
from intarsia.command.places import (
    create_table,
    locate,
    open_table,
    service_of,
    split_name,
    storage_options,
    table_exists,
)
from intarsia.command.terminal import counted, print_json, say
from intarsia.errors import (
    CommitUnknownError,
    DuplicateKeyError,
    InputError,
    IntarsiaError,
    KeyMatchError,
    SchemaMismatchError,
    TableExistsError,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import AppendReport, Table, UpsertReport


@dataclass(frozen=True)
class _Key:
    """The key of a new table, as the files spell it."""

    index: str
    entities: list[str]
    sequence: str | None


@command("import", short_help="Load files, creating the table if it is missing.")
@table_argument
@index_options
@sequence_option
@click.option(
    "--format-version", type=click.IntRange(2, 3), help="Iceberg's, for a new table. Default: 2."
)
@duplicates_option
@batch_id_option
@files_argument
@report_options
def import_files(
    table: str,
    files: InputFiles,
    index: str | None,
    entity: list[str] | None,
    every: str | None,
    sequence: str | None,
    format_version: int | None,
    duplicates: Literal["error", "last"],
    batch_id: str | None,
    as_json: bool,
) -> None:
    """Load CSV, TSV, JSON Lines or Parquet files, creating the table if it is missing.

    FILES are files, folders, patterns, or - for standard input. They are one commit: if anything
    fails, nothing is changed. A new table needs --index; leave it out to see the likely columns.

    \b
    Examples:
      intarsia import air.weather exports/ --index time_hour --entity origin --every 1h
      intarsia import air.weather "2026-*.csv.gz" --date-order dmy --timezone Europe/Paris
      intarsia import market.trades ticks.csv --index ts --entity symbol --sequence trade_id
      intarsia import ./lake/rates rates.parquet --index Date --entity Country --every 1mo
    """

    def store(handle: Table, source: pa.RecordBatchReader) -> AppendReport | UpsertReport:
        if duplicates == "last":
            return handle.upsert(source, duplicates="last", batch_id=batch_id)
        try:
            return handle.append(source, batch_id=batch_id)
        except DuplicateKeyError as error:
            if not handle.info().rows:
                error.add_note(
                    "If the rows belong to different series, a new table needs --entity."
                    + (" Its granularity is set with --every." if every else "")
                )
            raise

    report = None
    if not table_exists(table):
        # Another import may create the table first; then this one adds to it.
        with suppress(TableExistsError):
            source, key = _read_for_new_table(files, index, entity or [], sequence)
            with (
                _naming_null_keys(files, source.schema, key),
                _new_table(table, files, source.schema, key, every, format_version) as handle,
            ):
                report = store(handle, source)
    created = report is not None
    if report is None:
        handle = open_table(table)
        _require_same_index(handle, index, entity, every, sequence, format_version)
        report = store(handle, files.read_for(handle))

    if as_json:
        print_json(report.to_dict())
    elif created:
        say_done(f"Created {table} with {counted(handle.info().rows, 'row')}", handle)
        say()
        print_columns(handle)
    else:
        say_added(table, handle, report)


def _read_for_new_table(
    files: InputFiles, index: str | None, entities: list[str], sequence: str | None
) -> tuple[pa.RecordBatchReader, _Key]:
    source = files.read(entities)
    if index is None:
        raise click.UsageError(_ask_for_index(source.schema))
    spelled = partial(spelled_as, source.schema.names, owner=files.paths[0])
    key = _Key(spelled([index])[0], spelled(entities), sequence and spelled([sequence])[0])
    field = source.schema.field(key.index)
    if index_type_of(field.type) is None:
        source = files.read(entities, [_index_as_dates(files, field)])
    return source, key


@contextmanager
def _naming_null_keys(files: InputFiles, schema: pa.Schema, key: _Key) -> Iterator[None]:
    """The table knows a row only by its number. Reading again finds the file and the line."""
    try:
        yield
    except (SchemaMismatchError, KeyMatchError):
        names = [key.index, *key.entities, key.sequence]
        fields = [field.with_nullable(field.name not in names) for field in schema]
        for _ in files.read(key.entities, fields):
            pass
        raise


@contextmanager
def _new_table(
    name: str,
    files: InputFiles,
    schema: pa.Schema,
    key: _Key,
    every: str | None,
    format_version: int | None,
) -> Iterator[Table]:
    kind = schema.field(key.index).type
    index_type = index_type_of(kind)
    assert index_type, "_read_for_new_table refuses any other"
    new_folders = _missing_folders(name)
    create = partial(
        intarsia.TimeSeriesTable.create,
        storage_options=storage_options(),
        index_column=key.index,
        index_type=index_type,
        format_version=format_version or 2,
        index_granularity=every,
        entity_columns=key.entities,
        sequence_column=key.sequence,
        timezone=files.options["timezone"] if is_zoned(kind) else None,
    )
    table = create_table(name, lambda location: create(table_root=location))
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


def _require_same_index(
    table: Table,
    index: str | None,
    entities: list[str] | None,
    every: str | None,
    sequence: str | None,
    format_version: int | None,
) -> None:
    if format_version and format_version != table.metadata()["format-version"]:
        raise SchemaMismatchError(
            "The table exists, with another format version. Leave out --format-version, or raise "
            f"it with `intarsia alter TABLE --property format-version={format_version}`.",
            table_root=table.root(),
        )
    spec = table.index_spec() or {}
    for option, given, stored in [
        ("--index", index, spec.get("index_column")),
        ("--entity", entities and ",".join(entities), ",".join(spec.get("entity_columns", []))),
        ("--every", every, spec.get("index_granularity")),
        ("--sequence", sequence, spec.get("sequence_column")),
    ]:
        if given and given.casefold() != str(stored).casefold():
            has = f"{option} {stored}" if stored else f"no {option}"
            raise SchemaMismatchError(
                f"The table exists, with {has}. Leave out {option} {given}, or use another table.",
                table_root=table.root(),
            )
