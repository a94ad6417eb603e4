"""Writing rows as they arrive."""

from collections.abc import Callable, Mapping, Sequence
from multiprocessing.util import Finalize
from typing import Any, Self, TypeAlias

import pyarrow as pa

from intarsia._engine import core
from intarsia._pandas import is_series
from intarsia._sources import Source, to_engine
from intarsia._values import cell
from intarsia.errors import IntarsiaError
from intarsia.reports import WriterStats

OnError: TypeAlias = Callable[[Any, IntarsiaError], object]


class Writer:
    """Buffers rows, and commits them together. It is made by `Table.writer`.

    Rows are durable once they are flushed, and no sooner. If the storage fails they stay buffered,
    are tried again, and never land twice. Threads may share a writer. Leaving a `with` block closes
    it, and so does a normal exit.
    """

    def __init__(self, writer: core.Writer, table: core.Table) -> None:
        self._writer = writer
        self._table = table
        self._root = table.root()
        self._schema = table.version(), table.schema()
        # Unlike atexit, this also runs at the end of a process that multiprocessing has forked.
        self._at_exit = Finalize(None, writer.close, exitpriority=0)

    def write(self, rows: Source | Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> None:
        """Checks the types of a dict, a list of dicts or a source, and buffers the rows.

        It waits while the buffer is full. A field that a row leaves out is null.

        Raises:
            SchemaMismatchError: A row does not fit, and there is no `on_error`. No row of the call
                is then buffered.
            IntarsiaError: An earlier flush has refused the error's `rows`. The rows of this call
                are buffered.
        """
        if type(rows) is dict:
            self._writer.write_dicts([rows], self._cell)
        elif isinstance(rows, pa.RecordBatch):
            self._writer.write_batch(rows)
        elif isinstance(rows, pa.Table) and len(batches := rows.to_batches()) == 1:
            self._writer.write_batch(batches[0])
        elif isinstance(rows, Mapping | list | tuple):
            given = [rows] if isinstance(rows, Mapping) else rows
            dicts = [
                dict(r) if type(r) is not dict and isinstance(r, Mapping) else r for r in given
            ]
            self._writer.write_dicts(dicts, self._cell)
        elif is_series(rows):
            raise TypeError(
                "A pandas Series is neither a row nor a table. For one row of a DataFrame, write "
                "frame.iloc[[0]], which keeps the types of its columns, or series.to_dict()."
            )
        else:
            self._writer.write(to_engine(rows, self._root))

    def flush(self) -> int:
        """Commits all that is buffered, and returns the table's version."""
        return self._writer.flush()

    def close(self) -> None:
        """Flushes and ends. If the flush fails, it stays open, and the error has its rows."""
        self._writer.close()
        self._at_exit.cancel()

    def stats(self) -> WriterStats:
        """Counts the rows so far."""
        return WriterStats._of(self._writer.stats())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _cell(self, name: str, value: object) -> "pa.Scalar[Any] | None":
        if (version := self._table.version()) != self._schema[0]:
            self._schema = version, self._table.schema()
        return cell(name, value, self._schema[1])
