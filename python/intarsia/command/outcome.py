"""Telling what a command did."""

from __future__ import annotations

from typing import TYPE_CHECKING

from intarsia.command.options import command_line
from intarsia.command.terminal import counted, say, size

if TYPE_CHECKING:
    from intarsia import Table, UpdateReport


def say_done(sentence: str, table: Table) -> None:
    say(f"{sentence}. It is at version {table.version()}.")


def say_undo(name: str, table: Table, version_before: int) -> None:
    """The first rows of a table have no earlier snapshot to go back to."""
    if table.version() > version_before and table.history()[-1:] and table.history()[-1].parent_id:
        say(f"To undo: {command_line('rollback', name, '--version', version_before)}", dim=True)


def say_updated(name: str, table: Table, report: UpdateReport) -> None:
    rows = f"Updated {counted(report.rows_updated, 'row')} of {name}"
    if report.no_op:
        say_done(rows, table)
    elif report.mode == "patch":
        say_done(f"{rows}, in a patch of {size(report.patch_file_bytes)}", table)
        say(f"Other engines see the old values until: {command_line('fold', name)}")
    else:
        work = f"{size(report.bytes_copied)} copied, {size(report.bytes_encoded)} encoded"
        say_done(f"{rows}: {work}", table)
