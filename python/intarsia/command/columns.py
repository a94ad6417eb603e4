"""Finding the columns that a command means."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from intarsia.errors import SchemaMismatchError

if TYPE_CHECKING:
    import pyarrow as pa

    from intarsia import Table


def spelled_as(columns: Sequence[str], names: Iterable[str], owner: str) -> list[str]:
    """Finds columns by names in any case."""
    spellings = {column.casefold(): column for column in columns} | {c: c for c in columns}
    found = []
    for name in names:
        if (column := spellings.get(name, spellings.get(name.casefold()))) is None:
            known = ", ".join(map(repr, columns[:20])) + (" and more" if columns[20:] else "")
            raise SchemaMismatchError(f"{owner} has no column {name!r}. It has {known or 'none'}.")
        found.append(column)
    return found


def key_columns(table: Table) -> list[str]:
    """Empty if the table has neither an index nor identifier fields."""
    return table._table.key_columns()


def entity_columns(table: Table) -> list[str]:
    index = table.index_spec()
    return list(index["entity_columns"]) if index else []


def is_zoned(kind: pa.DataType) -> bool:
    return getattr(kind, "tz", None) is not None


def match_columns(table: Table, on: list[str] | None) -> list[str]:
    if key := spelled_as(table.schema().names, on, "The table") if on else key_columns(table):
        return key
    raise SchemaMismatchError(
        "The table has no key. Name the columns that identify a row with --on.",
        table_root=table.root(),
    )
