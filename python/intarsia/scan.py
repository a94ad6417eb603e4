"""Reading a table."""

import pyarrow as pa

from intarsia._engine import core
from intarsia.reports import ScanFile
from intarsia.result import Result


class Scan(Result):
    """The rows of one state of a table, made by `Table.scan`. It can be run any number of times.

    Rows come in no promised order, unless one was asked for.
    """

    def __init__(self, scan: core.Scan) -> None:
        self._scan = scan

    def schema(self) -> pa.Schema:
        """The columns of the result."""
        return self._scan.schema()

    def to_arrow(self) -> pa.Table:
        """All rows, in memory."""
        return self._scan.to_table()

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
