"""Telling the user what to run next."""

import shlex
from typing import Any

import click

from intarsia._remedies import Remedy, parts_of

# Where the command does not simply have the library's name.
_OPERATIONS = {
    "Table.from_pyiceberg": "--catalog NAME, or in Python from_pyiceberg",
    "Table.open": "`intarsia scan`",
    "add_columns": "`intarsia alter --add`",
    "delete_where": "`intarsia delete`",
    "refresh": "the newest version",
    "register_tstable": "--table",
    "retype_column": "`intarsia alter --retype`",
    "set_columns": "`intarsia update --add-columns`",
    "set_properties": "`intarsia upgrade TABLE`",
    "upgrade": "`intarsia upgrade TABLE`",
    "writer": "`intarsia ingest`",
}
_OPTIONS = {
    "index_column": "--index COLUMN",
    "index_granularity": "--every",
    "null_values": "--null",
    "on_conflict": "--rebase",
    "on_error": "on_error in Python",
    "quotes": "--no-quotes",
    "resume": "resume in Python",
    "schema": "--type",
    "sequence_column": "--sequence",
    "storage_options": "--storage-option",
}


def in_command_terms(problem: object) -> str:
    return "".join(_worded(p) if isinstance(p, Remedy) else p for p in parts_of(problem))


def _worded(remedy: Remedy) -> str:
    operation, option, value = remedy
    given = "" if "..." in value else value.strip('"')
    flag = option and f"--{option.replace('_', '-')} {given}"
    flag = _OPTIONS.get(option, flag).strip()
    if operation and option:
        return f"`intarsia {operation} {flag}`"
    return flag or _OPERATIONS.get(operation, f"`intarsia {operation}`")


def command_line(*words: Any) -> str:
    """A command to suggest, which works on the same warehouse as this one."""
    meta = click.get_current_context().meta
    place = ["--catalog", meta["catalog"]] if "catalog" in meta else meta.get("warehouse_words", [])
    return shlex.join(["intarsia", *place, *map(str, words)])
