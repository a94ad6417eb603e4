"""The engine's streams that DuckDB reads during one query."""

from collections.abc import Callable
from dataclasses import dataclass

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._engine import core
from intarsia._sql.files import StreamedFiles
from intarsia._sql.names import fold

# Up to here DuckDB sees every column, so that it can suggest one for a misspelt name.
_FEW_COLUMNS = 100


def _shown(schema: pa.Schema, mentioned: set[str] | None) -> pa.Schema:
    """DuckDB's time to bind a table grows with the square of its columns."""
    if mentioned is None or len(schema) <= _FEW_COLUMNS:
        return schema
    names = [fold(name) for name in schema.names]
    # It renames columns that differ only in case.
    if len(set(names)) < len(names):
        return schema
    return pa.schema(schema.field(i) for i, name in enumerate(names) if i == 0 or name in mentioned)


@dataclass
class Counting:
    """Whether the sources of one query tell DuckDB how many rows they have."""

    is_wanted: bool
    needs_rehearsal: bool = False
    is_rehearsing: bool = False


@dataclass(frozen=True)
class OpenScanner:
    """As much of a pyarrow scanner's interface as DuckDB uses."""

    reader: pa.RecordBatchReader

    def to_reader(self) -> pa.RecordBatchReader:
        return self.reader


@dataclass(frozen=True)
class _Exported:
    reader: core.Reader

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.reader.export()


class Scans:
    """The readers of one registration. DuckDB opens them late, and on any thread."""

    def __init__(self) -> None:
        self._readers: list[core.Reader] = []
        self._failure: BaseException | None = None

    def cancel(self) -> None:
        """Ends scans that are searching for their next row, which DuckDB would wait for."""
        for reader in self._readers:
            reader.cancel()

    def raise_failure(self) -> None:
        """Only an exception's text survives DuckDB. This raises the original, if there is one."""
        if self._failure is not None:
            raise self._failure
        for reader in self._readers:
            reader.raise_failure()

    def _watch(self, open_reader: Callable[[], core.Reader]) -> core.Reader:
        try:
            reader = open_reader()
        except BaseException as error:
            self._failure = error
            raise
        self._readers.append(reader)
        return reader


class TableScans(Scans):
    """One state of a table, with as much of a pyarrow dataset's interface as DuckDB uses."""

    def __init__(self, scan: core.Scan, mentioned: set[str] | None) -> None:
        super().__init__()
        self.schema = _shown(scan.schema(), mentioned)
        self._scan = scan

    def count_rows(self) -> int:
        """Deleted rows count too, because leaving them out may take reading data."""
        return sum(file["row_count"] for file in self._scan.files())

    def scanner(self, columns: list[str] | None, filter: object) -> OpenScanner:
        """DuckDB does not check the filter again."""
        names = self.schema.names if columns is None else columns
        reader = self._watch(
            lambda: self._scan.select(names, check.optional_filter(filter)).to_reader()
        )
        # A native stream, so that DuckDB's threads read it without the GIL.
        return OpenScanner(pa.RecordBatchReader.from_stream(_Exported(reader)))


class FileScans(Scans):
    """Files, with all their rows and columns."""

    def __init__(self, files: StreamedFiles) -> None:
        super().__init__()
        self._files = files
        reader, self._row_count = files.open()
        self.schema = reader.schema()
        # Opening a text file reads it through, so the first scan takes this reader.
        self._unread = [reader]

    def count_rows(self) -> int:
        return self._row_count

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._watch(self._next_reader).export()

    def _next_reader(self) -> core.Reader:
        try:
            return self._unread.pop()
        except IndexError:
            return self._files.open()[0]
