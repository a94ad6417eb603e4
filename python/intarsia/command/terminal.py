"""Text for people."""

import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import click

from intarsia._printable import printable, safe_message
from intarsia.command.advice import in_command_terms

_GAP = "  "
# A column is cut to this before any other is left out.
_NARROW_COLUMN = 24


def width(text: str) -> int:
    """The columns that the text takes on a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def pad(text: str, columns: int, *, right: bool = False) -> str:
    space = " " * (columns - width(text))
    return space + text if right else text + space


def cut(text: str, columns: int) -> str:
    from rich.cells import set_cell_size

    return text if width(text) <= columns else set_cell_size(text, max(0, columns - 1)) + "…"


def screen_width() -> int | None:
    """None if the output is a pipe or a file."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def styled(text: str, *, err: bool = False, **style: Any) -> str:
    stream = sys.stderr if err else sys.stdout
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty()
    return text if plain else click.style(text, **style)


def say(text: str = "", **style: Any) -> None:
    """Prints one line, which may hold users' text."""
    click.echo(styled(printable(text), **style) if style else printable(text))


def print_error(*problem: object, label: str = "Error:", colour: str = "red") -> None:
    lines = safe_message("".join(map(in_command_terms, problem)))
    click.echo(f"{styled(label, err=True, fg=colour, bold=True)} {lines}", err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2))


def fit(widths: Sequence[int], room: int) -> list[int]:
    """The widths of as many of the first columns as there is room for."""
    shown: list[int] = []
    room += len(_GAP)
    for wanted in widths:
        narrow = min(wanted, _NARROW_COLUMN)
        if shown and narrow + len(_GAP) > room:
            break
        shown.append(max(1, min(narrow, room - len(_GAP))))
        room -= shown[-1] + len(_GAP)
    # Those that lack least come first, so that as many as possible are whole.
    for i in sorted(range(len(shown)), key=lambda i: widths[i] - shown[i]):
        extra = max(0, min(room, widths[i] - shown[i]))
        shown[i] += extra
        room -= extra
    return shown


def table_lines(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    right: Sequence[bool],
    room: int | None,
    more: Iterable[Sequence[str]] = (),
) -> Iterator[str]:
    """Aligns printable cells within `room`. The widths are settled before `more` is read.

    Rich's own tables would hold every row, and squeeze columns where these are left out.
    """
    widths = [max(map(width, column)) for column in zip(header, *rows, strict=True)]
    if room is not None:
        widths = fit(widths, room)

    def line(row: Sequence[str]) -> str:
        cells = row if room is None else map(cut, row, widths)
        padded = (pad(c, w, right=r) for c, w, r in zip(cells, widths, right, strict=False))
        return _GAP.join(padded).rstrip()

    rule = line(["-" * w for w in widths])
    yield line(header) if room is None else styled(line(header), bold=True)
    yield rule if room is None else styled(rule, dim=True)
    yield from map(line, chain(rows, more))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str | int | None]]) -> None:
    right = [any(isinstance(row[i], int) for row in rows) for i in range(len(header))]
    cells = [
        [f"{c:,}" if isinstance(c, int) else "-" if c is None else printable(c) for c in row]
        for row in rows
    ]
    for line in table_lines(list(map(printable, header)), cells, right, screen_width()):
        click.echo(line)


def print_facts(facts: Iterable[tuple[str, str]]) -> None:
    listed = list(facts)
    columns = max(width(name) for name, _ in listed)
    for name, value in listed:
        click.echo(f"{styled(pad(name, columns), bold=True)}{_GAP}{printable(value)}")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def size(size_bytes: int) -> str:
    for unit, scale in [("TB", 10**12), ("GB", 10**9), ("MB", 10**6), ("kB", 10**3)]:
        if size_bytes >= scale:
            return f"{size_bytes / scale:.1f} {unit}"
    return counted(size_bytes, "byte")
