"""Telling the user what to run next."""

import shlex
from itertools import pairwise
from typing import Any

import click

from intarsia._remedies import Remedy, parts_of

# Where the command does not simply have the library's name.
_OPERATIONS = {
    "Table.from_pyiceberg": "--catalog NAME, or in Python from_pyiceberg",
    "Table.open": "`intarsia scan`",
    "add_columns": "`intarsia alter --add`",
    "delete_where": "`intarsia delete`",
    "drop_tag": "`intarsia alter --drop-tag`",
    "expire_snapshots": "`intarsia expire`",
    "refresh": "the newest version",
    "register_tstable": "--table",
    "retype_column": "`intarsia alter --retype`",
    "set_columns": "`intarsia update --add-columns`",
    "set_properties": "`intarsia upgrade TABLE`",
    "upgrade": "`intarsia upgrade TABLE`",
    "writer": "`intarsia ingest`",
}
_OPTIONS = {
    "apply": "--apply",
    "columns": "--columns",
    "compute": "compute in Python",
    "from_version": "--from",
    "index_column": "--index COLUMN",
    "index_granularity": "--every",
    "keys": "--entity",
    "null_values": "--null",
    "on_conflict": "--rebase",
    "on_error": "on_error in Python",
    "quotes": "--no-quotes",
    "replace": "--replace",
    "resume": "resume in Python",
    "schema": "--type",
    "sequence_column": "--sequence",
    "storage_options": "--storage-option",
}
# Where the words after a call say which use of it is meant. The command's words replace both.
_USES = {
    (Remedy("derive"), " forget"): "`intarsia derive --forget COLUMN` remove",
    (Remedy("derive"), " is given"): "derive in Python is given",
}


def in_command_terms(problem: object) -> str:
    parts = list(parts_of(problem))
    for i, (part, following) in enumerate(pairwise(parts)):
        for (remedy, words), wording in _USES.items():
            if part == remedy and isinstance(following, str) and following.startswith(words):
                parts[i : i + 2] = wording, following.removeprefix(words)
    return "".join(_worded(p) if isinstance(p, Remedy) else p for p in parts)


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
