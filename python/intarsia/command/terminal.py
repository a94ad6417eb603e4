"""Text for people."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import click

# A terminal would obey these rather than show them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def width(text: str) -> int:
    """The columns that the text takes on a terminal."""
    if text.isascii():
        return len(text)
    spaced = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in spaced)


def pad(text: str, columns: int, *, right: bool = False) -> str:
    space = " " * (columns - width(text))
    return space + text if right else text + space


def print_error(error: Exception) -> None:
    lines = map(printable, str(error).split("\n"))
    click.echo("Error: " + "\n".join(lines), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def print_aligned(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo(indent + "  ".join(map(pad, row, widths)).rstrip())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size(size_bytes: int) -> str:
    for unit, scale in [("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)]:
        if size_bytes >= scale:
            return f"{size_bytes / scale:.1f} {unit}"
    return counted(size_bytes, "byte")
