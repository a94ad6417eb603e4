"""A scan as a view in the user's own DuckDB connection."""

from __future__ import annotations

from typing import TYPE_CHECKING

import duckdb

from intarsia import _arguments as check
from intarsia._engine import core
from intarsia._sql.scans import Counting, OpenScanner, TableScans
from intarsia._sql.sources import source_of

if TYPE_CHECKING:
    import pyarrow.compute as pc

    from intarsia._polars import Read


class _View:
    """As much of a pyarrow dataset's interface as DuckDB uses."""

    def __init__(self, scan: core.Scan, read: Read) -> None:
        self.schema = scan.schema()
        self.count_rows = TableScans(scan, None).count_rows
        self._read = read

    def scanner(self, columns: list[str] | None, filter: pc.Expression | None) -> OpenScanner:
        return OpenScanner(self._read(self.schema.names if columns is None else columns, filter))


def add_view(connection: object, name: str, scan: core.Scan, read: Read) -> None:
    if not isinstance(connection, duckdb.DuckDBPyConnection):
        check.refuse_type("connection", "a DuckDB connection", connection)
    connection.register(name, source_of(_View(scan, read), Counting(is_wanted=True), refusals=[]))
