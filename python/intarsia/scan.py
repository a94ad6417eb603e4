"""Reading a table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from intarsia import _arguments as check
from intarsia import _polars
from intarsia._engine import core
from intarsia._pickling import TableAddress
from intarsia._sources import to_pyarrow
from intarsia.errors import QueryError, SchemaMismatchError
from intarsia.reports import ScanFile
from intarsia.result import Result

if TYPE_CHECKING:
    import duckdb
    import polars
    import pyarrow.compute as pc


class Scan(Result):
    """The rows of one state of a table, made by `Table.scan`. It can be run any number of times.

    Rows come in no promised order, unless one was asked for. It can be pickled.
    """

    def __init__(self, table: core.Table, options: dict[str, Any]) -> None:
        self._table, self._options = table, options
        self._scan = table.new_scan(options | {"filter": check.optional_filter(options["filter"])})

    def schema(self) -> pa.Schema:
        """The columns of the result."""
        return self._scan.schema()

    def to_arrow(self) -> pa.Table:
        """All rows, in memory."""
        return self._scan.to_table()

    def to_lazy(self) -> polars.LazyFrame:
        """The rows as a source for Polars, which reads only the columns and files that it needs."""
        return _polars.to_lazy(self.schema(), self._narrowed)

    def to_duckdb(self, connection: duckdb.DuckDBPyConnection, name: str) -> None:
        """Makes the rows a temporary view in your own connection, which reads them on demand."""
        from intarsia._sql.views import add_view

        add_view(connection, check.text("name", name), self._scan, self._narrowed)

    def count(self) -> int:
        """The number of rows. With no filter and no deletes, it reads metadata alone."""
        return self._scan.count()

    def files(self) -> list[ScanFile]:
        """The data files that survive pruning."""
        return [ScanFile._of(file) for file in self._scan.files()]

    def __repr__(self) -> str:
        return f"<Scan of {len(self.schema())} columns>"

    def _reader(self) -> core.Reader:
        return self._scan.to_reader()

    def _narrowed(self, names: list[str], filter: pc.Expression | None) -> pa.RecordBatchReader:
        """The engine applies the filter, unless it follows a limit or tests a computed column."""
        try:
            if filter is None or self._options["limit"] is None:
                scan = self._scan.narrow(names, check.optional_filter(filter))
                return _only(to_pyarrow(scan.to_reader()), names, None)
        except (QueryError, SchemaMismatchError):
            pass
        return _only(self.to_reader(), names, filter)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (TableAddress.of(self._table), self._options)


def _unpickled(address: TableAddress, options: dict[str, Any]) -> Scan:
    return Scan(address.open(), options)


def _only(
    rows: pa.RecordBatchReader, names: list[str], filter: pc.Expression | None
) -> pa.RecordBatchReader:
    def batches() -> Iterator[pa.RecordBatch]:
        for batch in rows:
            part = pa.Table.from_batches([batch])
            yield from (part if filter is None else part.filter(filter)).select(names).to_batches()

    if filter is None and rows.schema.names == names:
        return rows
    return pa.RecordBatchReader.from_batches(pa.schema(map(rows.schema.field, names)), batches())
