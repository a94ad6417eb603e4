"""The commands that change rows: `append`, `upsert`, `update` and `delete`."""

from typing import Any, Literal

import click

from intarsia._remedies import Message, Remedy
from intarsia.command.columns import match_columns
from intarsia.command.help_pages import command
from intarsia.command.input_files import InputFiles, files_argument
from intarsia.command.options import (
    Decorator,
    in_zone,
    mode_option,
    on_option,
    report_options,
    table_argument,
    timezone_option,
)
from intarsia.command.outcome import say_added, say_done, say_undo, say_updated
from intarsia.command.places import open_table
from intarsia.command.terminal import counted, print_json
from intarsia.errors import InputError, SchemaMismatchError

duplicates_option: Decorator = click.option(
    "--duplicates",
    type=click.Choice(["error", "last"]),
    default="error",
    show_default=True,
    help="With last, a row replaces any earlier one that has its key.",
)
batch_id_option: Decorator = click.option(
    "--batch-id", metavar="ID", help="Do nothing if a load with this id was committed before."
)


@command(short_help="Add the rows of files to a table.")
@table_argument
@batch_id_option
@files_argument
@report_options
def append(table: str, files: InputFiles, batch_id: str | None, as_json: bool) -> None:
    """Add the rows of files to a table, in one commit.

    FILES are files, folders, patterns, or - for standard input.

    \b
    Examples:
      intarsia append air.weather march.csv april.csv
      gunzip -c may.csv.gz | intarsia append air.weather - --batch-id 2026-05
    """
    handle = open_table(table)
    report = handle.append(files.read_for(handle), batch_id=batch_id)
    if as_json:
        print_json(report.to_dict())
    else:
        say_added(table, handle, report)


@command(short_help="Correct rows from files, and add those that are new.")
@table_argument
@on_option
@duplicates_option
@click.option(
    "--delete-missing",
    metavar="FILTER",
    help="Delete the rows that match this and are not in the files.",
)
@mode_option
@click.option(
    "--nulls",
    type=click.Choice(["clear", "keep"]),
    default="clear",
    show_default=True,
    help="With keep, an empty cell leaves the stored value.",
)
@batch_id_option
@files_argument
@report_options
def upsert(
    table: str,
    files: InputFiles,
    on: list[str] | None,
    delete_missing: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Set the files' columns in the rows that exist, and add the other rows, in one commit.

    \b
    Examples:
      intarsia upsert air.weather corrections.csv
      intarsia upsert air.weather 2026-03-04.csv \\
        --delete-missing "time_hour >= '2026-03-04' AND time_hour < '2026-03-05'"
    """
    handle = open_table(table)
    key = on and match_columns(handle, on)
    missing = delete_missing and in_zone(delete_missing, files.options["timezone"])
    report = handle.upsert(files.read_for(handle, key), on=key, delete_missing=missing, **options)
    if as_json:
        print_json(report.to_dict())
    else:
        say_added(table, handle, report)


@command(short_help="Set columns of existing rows from files.")
@table_argument
@click.option(
    "--expect-version",
    metavar="N",
    type=click.IntRange(1),
    help="The version that the values were made from. Default: the current one.",
)
@mode_option
@on_option
@click.option(
    "--match",
    type=click.Choice(["one", "all"]),
    default="one",
    show_default=True,
    help="With all, a row of the file sets every row that it meets.",
)
@click.option(
    "--on-conflict",
    type=click.Choice(["fail", "rebase"]),
    default="fail",
    show_default=True,
    help="With rebase, go on over later commits that left these cells alone.",
)
@click.option("--rebase", is_flag=True, help="Short for --on-conflict rebase.")
@click.option(
    "--add-columns",
    is_flag=True,
    help="Add the columns that the table lacks, in the same commit. It rebases too.",
)
@files_argument
@report_options
def update(
    table: str,
    files: InputFiles,
    expect_version: int | None,
    on: list[str] | None,
    rebase: bool,
    add_columns: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Set columns of existing rows, in one commit.

    The files hold the key columns and those to set. An empty cell clears a value. A row whose key
    is not in the table is an error.

    \b
    Examples:
      intarsia update air.weather corrected_temps.csv
      intarsia update air.weather scores.parquet --add-columns
      intarsia update air.weather scores.parquet --expect-version 7 --rebase --mode patch
      intarsia update air.weather cities.csv --on origin --match all
    """
    if add_columns and options["match"] == "all":
        raise click.UsageError("--add-columns needs a key that is unique, so no --match all.")
    if rebase:
        options["on_conflict"] = "rebase"
    handle = open_table(table)
    key = match_columns(handle, on)
    source = files.read_for(handle, key)
    if not (columns := [name for name in source.schema.names if name not in key]):
        raise InputError(f"{files.paths[0]} has only key columns, so there is nothing to set.")
    if not add_columns and (new := [c for c in columns if c not in handle.schema().names]):
        advice = Message(
            f"The table has no column {new[0]!r}. ", Remedy("set_columns"), " adds it."
        )
        raise SchemaMismatchError(advice, table_root=handle.root())
    version = expect_version or handle.version()
    report = (
        handle.set_columns(source, on=on and key, mode=options["mode"], expected_version=version)
        if add_columns
        else handle.update_rows(
            source, columns=columns, expected_version=version, on=on and key, **options
        )
    )
    if as_json:
        print_json(report.to_dict())
    else:
        say_updated(table, handle, report, len(columns))


@command()
@table_argument
@click.option("--where", metavar="FILTER", required=True, help="The rows to delete.")
@timezone_option
@click.option(
    "--mode",
    type=click.Choice(["copy-on-write", "merge-on-read"]),
    help="Rewrite the files, or only mark the rows. Default: the table's write.delete.mode.",
)
@report_options
def delete(
    table: str,
    where: str,
    timezone: str | None,
    mode: Literal["copy-on-write", "merge-on-read"] | None,
    as_json: bool,
) -> None:
    """Delete the rows that match a filter.

    \b
    Examples:
      intarsia delete air.weather --where "origin = 'EWR' AND time_hour < '2013-02-01'"
      intarsia delete air.weather --where "temp IS NULL" --mode merge-on-read
    """
    handle = open_table(table)
    rows = handle.delete_where(in_zone(where, timezone), mode)
    if as_json:
        print_json({"rows_deleted": rows, "committed_version": handle.version()})
        return
    say_done(f"Deleted {counted(rows, 'row')} of {table}", handle)
    if rows:
        say_undo(table, handle, handle.version() - 1)
