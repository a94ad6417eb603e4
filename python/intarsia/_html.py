"""Tables and reports as notebooks show them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields
from html import escape
from typing import TYPE_CHECKING

from intarsia._texts import texts
from intarsia.reports import History, Report, _printed

if TYPE_CHECKING:
    from intarsia.table import Table

_MAX_ROWS = 5
_MAX_COLUMNS = 30
_MAX_SNAPSHOTS = 50
_MAX_CELL_LENGTH = 200


def report_html(report: Report) -> str:
    if isinstance(report, History):
        return _history_html(report)
    rows = []
    for field in fields(report):
        value = report[field.name]
        cell = (
            report_html(value) if isinstance(value, Report) else _text(_printed(field.name, value))
        )
        rows.append(f'<tr><th>{field.name}</th><td style="text-align: left">{cell}</td></tr>')
    return _table(type(report).__name__, rows)


def table_html(table: Table) -> str:
    """The size, and some rows under the columns' names and types."""
    info = table.info()
    shown = list(info.schema)[:_MAX_COLUMNS]
    caption = (
        f"{info.root} at version {info.version}: {info.rows:,} rows, {len(info.schema):,} columns"
    )
    if len(shown) < len(info.schema):
        caption += f", of which these are the first {len(shown)}"
    rows = [_row("th", [f.name for f in shown]), _row("td", [str(f.type) for f in shown])]
    if info.rows:
        sample = table.scan([f.name for f in shown], limit=_MAX_ROWS).to_arrow()
        columns = [texts(column.combine_chunks()) for column in sample.columns]
        rows += [_row("td", cells) for cells in zip(*columns, strict=True)]
    return _table(caption, rows)


def _history_html(history: History) -> str:
    shown = history[-_MAX_SNAPSHOTS:]
    names = [
        "version",
        "snapshot_id",
        "operation",
        "added_rows",
        "deleted_rows",
        "total_rows",
        "refs",
    ]
    rows = [
        _row("td", [f"{s.timestamp:%F %T}", *(_printed(n, s[n]) for n in names)]) for s in shown
    ]
    part = f": the last {len(shown)} of {len(history):,}" if len(shown) < len(history) else ""
    return _table(f"History{part}", [_row("th", ["time (UTC)", *names]), *rows])


def _table(caption: str, rows: Sequence[str]) -> str:
    # Notebooks would set text between dollar signs as mathematics.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="text-align: left">{escape(caption)}</caption>{"".join(rows)}</table>'
    )


def _row(tag: str, cells: Iterable[str | None]) -> str:
    contents = ("<i>null</i>" if cell is None else _text(cell) for cell in cells)
    return f"<tr>{''.join(f'<{tag}>{content}</{tag}>' for content in contents)}</tr>"


def _text(text: str) -> str:
    return escape(text if len(text) <= _MAX_CELL_LENGTH else text[:_MAX_CELL_LENGTH] + "…")
