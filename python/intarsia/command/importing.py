"""`intarsia import`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

import intarsia
from intarsia.command.options import json_option, locate, split_names, warehouse_option
from intarsia.command.terminal import counted, print_json, size
from intarsia.errors import (
    CommitUnknownError,
    IntarsiaError,
    SchemaMismatchError,
    TableExistsError,
    TableNotFoundError,
    UnsupportedError,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import AppendReport, Table

IndexType = Literal["int64", "uint64", "timestamp", "date"]


@click.command("import", short_help="Append files, creating the table if it is missing.")
@click.argument("table")
@click.argument("files", nargs=-1, required=True, type=click.Path())
@click.option("--index", metavar="COLUMN", help="The time or integer column. A new table needs it.")
@click.option("--entity", metavar="COLUMN,...", help="The columns that tell the series apart.")
@click.option(
    "--every", metavar="SPAN", help="At most one row per entity in each 1h, 15m, 1mo, ..."
)
@click.option("--duplicates", type=click.Choice(["error", "last"]), default="error", hidden=True)
@json_option
@warehouse_option
def import_files(
    table: str,
    files: tuple[str, ...],
    index: str | None,
    entity: str | None,
    every: str | None,
    duplicates: str,
    as_json: bool,
) -> None:
    """Append CSV, TSV or Parquet files, creating the table if it is missing.

    All FILES are one commit. If anything fails, nothing is changed.

    \b
    Examples:
      intarsia import air.weather january.csv --index time_hour --entity origin --every 1h
      intarsia import air.weather february.csv march.csv.gz
      intarsia import ./lake/rates rates.parquet --index Date --entity Country
    """
    if duplicates != "error":
        raise UnsupportedError("This version of Intarsia lacks --duplicates last.")
    location = locate(table)
    entities = split_names(entity)
    report = None
    if not _exists(location):
        # Another import may create the table first; then this one appends to it.
        with suppress(TableExistsError):
            report = _create_from(files, location, index, entities, every)
    created = report is not None
    if report is None:
        existing = intarsia.Table.open(location)
        _require_same_index(existing, index, entities, every)
        report = existing.append(intarsia.read_file(files, schema=existing.schema()))

    if as_json:
        print_json(report.to_dict())
    else:
        rows = f"{counted(report.row_count, 'row')} ({size(report.file_size_bytes)})"
        done = f"Created {table} with {rows}" if created else f"Appended {rows} to {table}"
        click.echo(f"{done}. It is at version {report.committed_version}.")


def _exists(location: str) -> bool:
    try:
        intarsia.metadata.find_latest_metadata(location)
    except TableNotFoundError:
        return False
    return True


def _create_from(
    files: tuple[str, ...],
    root: str,
    index: str | None,
    entities: list[str] | None,
    every: str | None,
) -> AppendReport:
    source = intarsia.read_file(files)
    likely = [
        field.name for field in source.schema if _index_type(field.type) in ("timestamp", "date")
    ]
    if index is None:
        hint = f" Likely: {', '.join(map(repr, likely))}." if likely else ""
        raise click.UsageError(f"A new table needs --index, its time or integer column.{hint}")
    if index not in source.schema.names:
        known = ", ".join(map(repr, source.schema.names[:20]))
        raise SchemaMismatchError(f"{files[0]} has no column {index!r}. It has {known}.")
    if (index_type := _index_type(source.schema.field(index).type)) is None:
        raise SchemaMismatchError(
            f"The index {index!r} reads as {source.schema.field(index).type}. Its values must be "
            "all integers, all dates (2024-03-01) or all times (2024-03-01 12:30:00, each with an "
            "offset or each without)."
        )
    new_folders = [
        f for f in [Path(root, "metadata"), *Path(root, "metadata").parents] if not f.exists()
    ]
    table = intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column=index,
        index_type=index_type,
        index_granularity=every,
        entity_columns=entities,
    )
    with _removed_on_failure(table, new_folders):
        return table.append(source)


def _index_type(kind: pa.DataType) -> IndexType | None:
    import pyarrow as pa

    if pa.types.is_timestamp(kind):
        return "timestamp"
    if pa.types.is_date(kind):
        return "date"
    if pa.types.is_integer(kind):
        return "uint64" if kind == pa.uint64() else "int64"
    return None


@contextmanager
def _removed_on_failure(table: Table, new_folders: list[Path]) -> Iterator[None]:
    """Removes just what `create` wrote, and only while nobody has committed on top of it."""
    try:
        yield
    except CommitUnknownError:
        raise
    except BaseException:
        with suppress(IntarsiaError, OSError):
            if table.refresh() == 1:
                first = Path(table.metadata_location())
                first.with_name("version-hint.text").unlink(missing_ok=True)
                first.unlink()
                for folder in [Path(table.root(), "data"), *new_folders]:
                    with suppress(OSError):
                        folder.rmdir()
        raise


def _require_same_index(
    table: Table, index: str | None, entities: list[str] | None, every: str | None
) -> None:
    spec = table.index_spec() or {}
    for option, given, stored in [
        ("--index", index, spec.get("index_column")),
        ("--entity", entities and ",".join(entities), ",".join(spec.get("entity_columns", []))),
        ("--every", every, spec.get("index_granularity")),
    ]:
        if given and given != str(stored):
            has = f"{option} {stored}" if stored else f"no {option}"
            raise SchemaMismatchError(
                f"The table exists, with {has}. Leave out {option} {given}, or use another table.",
                table_root=table.root(),
            )
