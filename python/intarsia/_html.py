"""Tables and reports as notebooks show them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from intarsia._texts import texts

if TYPE_CHECKING:
    from intarsia.table import Table

_MAX_ROWS = 5
_MAX_COLUMNS = 30
_MAX_CELL_LENGTH = 200


def fields_html(caption: str, cells: Mapping[str, str]) -> str:
    """The cells are HTML already."""
    rows = [
        f'<tr><th>{name}</th><td style="text-align: left">{cells[name]}</td></tr>' for name in cells
    ]
    return _table(caption, rows)


def rows_html(caption: str, names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return _table(caption, [_row("th", names), *(_row("td", cells) for cells in rows)])


def table_html(table: Table) -> str:
    """The size, and some rows under the columns' names and types."""
    info = table.info()
    shown = list(info.schema)[:_MAX_COLUMNS]
    caption = (
        f"{info.root} at version {info.version}: {info.rows:,} rows, {len(info.schema):,} columns"
    )
    if len(shown) < len(info.schema):
        caption += f", of which these are the first {len(shown)}"
    if sequence := (info.index or {}).get("sequence_column"):
        caption += f"; the sequence column is {sequence}"
    rows = [_row("th", [f.name for f in shown]), _row("td", [str(f.type) for f in shown])]
    if info.rows:
        sample = table.scan([f.name for f in shown], limit=_MAX_ROWS).to_arrow()
        columns = [texts(column.combine_chunks()) for column in sample.columns]
        rows += [_row("td", cells) for cells in zip(*columns, strict=True)]
    return _table(caption, rows)


def _table(caption: str, rows: Sequence[str]) -> str:
    # Notebooks would set text between dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="text-align: left">{escape(caption)}</caption>{"".join(rows)}</table>'
    )


def _row(tag: str, cells: Iterable[str | None]) -> str:
    contents = ("<i>null</i>" if cell is None else text_html(cell) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{content}</{tag}>' for content in contents)}</tr>"


def text_html(text: str) -> str:
    return escape(text if len(text) <= _MAX_CELL_LENGTH else text[:_MAX_CELL_LENGTH] + "…")
