"""Telling what a command did."""

from __future__ import annotations

from typing import TYPE_CHECKING

from intarsia.command.advice import command_line, in_command_terms
from intarsia.command.terminal import counted, say, size
from intarsia.reports import (
    AppendReport,
    DeriveReport,
    SetColumnsReport,
    UpdateReport,
    UpsertReport,
)

if TYPE_CHECKING:
    from intarsia import Table

# The last sentence of a note, if the call wrote patches.
_NOTE_ON_PATCHES = "Other engines see the old values of patched cells until fold()."


def say_done(sentence: str, table: Table) -> None:
    say(f"{sentence}. It is at version {table.version()}.")


def say_undo(name: str, table: Table, version_before: int, *, first: str = "") -> None:
    """The first rows of a table have no earlier snapshot to go back to.

    Args:
        first: A command that must come before the rollback.
    """
    if table.version() > version_before and table.history()[-1:] and table.history()[-1].parent_id:
        is_live = "intarsia.flushes" in table.properties()
        aim = "To undo this, and drop all rows that arrive later" if is_live else "To undo"
        steps = [first, command_line("rollback", name, "--version", version_before)]
        say(f"{aim}: {' && '.join(filter(None, steps))}", dim=True)


def say_note(name: str, table: Table, note: str | None) -> None:
    if not note:
        return
    if rest := in_command_terms(note).removesuffix(_NOTE_ON_PATCHES).rstrip():
        say(rest)
    # `maintain` may have folded them since.
    if note.endswith(_NOTE_ON_PATCHES) and table.info().pending_patches:
        _say_to_fold(name)


def say_computed(report: DeriveReport) -> None:
    verb = "Would compute" if report.dry_run else "Computed"
    for column, rows in report.rows_computed.items():
        if rows:
            say(f"{verb} {column} in {counted(rows, 'row')}.")


def say_added(name: str, table: Table, report: AppendReport | UpsertReport) -> None:
    if report.duplicate:
        say_done(f"{name} has this batch already, so nothing was added", table)
    elif isinstance(report, AppendReport):
        rows = f"{counted(report.row_count, 'row')} ({size(report.file_size_bytes)})"
        say_done(f"Appended {rows} to {name}", table)
    else:
        deleted = f", deleted {report.rows_deleted:,}" if report.rows_deleted else ""
        rows = f"{counted(report.rows_updated, 'row')} of {name}"
        say_done(f"Updated {rows}{deleted} and added {report.rows_inserted:,}", table)
        if report.rows_dropped:
            say(f"Dropped {counted(report.rows_dropped, 'row')} whose key a later row repeats.")
    if not report.duplicate:
        say_note(name, table, report.note)
        say_undo(name, table, report.starting_version)


def say_updated(name: str, table: Table, report: UpdateReport, column_count: int) -> None:
    added = report.columns_added if isinstance(report, SetColumnsReport) else ()
    for column in added:
        say(f"Added the column {column}.")
    rows = f"Updated {counted(report.rows_updated, 'row')} of {name}"
    if report.no_op:
        say_done(rows, table)
    elif report.mode == "patch":
        say_done(f"{rows}, in a patch of {size(report.patch_file_bytes)}", table)
        _say_to_fold(name)
    else:
        work = f"{size(report.bytes_copied)} copied, {size(report.bytes_encoded)} encoded"
        say_done(f"{rows}: {work}", table)
    if len(added) == column_count:
        drops = [word for column in added for word in ("--drop", column)]
        say(f"To undo: {command_line('alter', name, *drops)}", dim=True)
    elif not report.no_op:
        say_undo(name, table, report.starting_version)


def _say_to_fold(name: str) -> None:
    say(f"Other engines see the old values until: {command_line('fold', name)}")
