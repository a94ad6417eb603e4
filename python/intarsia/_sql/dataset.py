"""A table's scan in the shape that DuckDB pushes columns and filters into."""

from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.dataset as ds

from intarsia import _arguments as check
from intarsia._engine import core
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


class PushdownScans:
    """The scans that DuckDB makes of one state of a table, during one query."""

    def __init__(self, scan: core.Scan, mentioned: set[str] | None) -> None:
        self.schema = _shown(scan.schema(), mentioned)
        self._scan = scan
        self._readers: list[core.Reader] = []
        self._failure: BaseException | None = None

    def open(self, columns: list[str] | None, filter: object) -> "_Scanner":
        """DuckDB does not check the filter again, and calls this late, on any thread."""
        try:
            names = self.schema.names if columns is None else columns
            reader = self._scan.select(names, check.optional_filter(filter)).to_reader()
        except BaseException as error:
            self._failure = error
            raise
        self._readers.append(reader)
        return _Scanner(reader)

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


class _Scanner:
    def __init__(self, reader: core.Reader) -> None:
        self._reader = reader

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._reader.export()

    def to_reader(self) -> pa.RecordBatchReader:
        # A native stream, so that DuckDB's threads read it without the GIL.
        return pa.RecordBatchReader.from_stream(self)


class PushdownDataset(ds.Dataset):
    """DuckDB pushes down only into pyarrow's datasets, and asks for `schema` and `scanner`."""

    def __init__(self, scans: PushdownScans) -> None:
        self._scans = scans

    @property
    def schema(self) -> pa.Schema:
        return self._scans.schema

    def scanner(self, columns: Any = None, filter: Any = None, *_: Any, **__: Any) -> Any:
        return self._scans.open(columns, filter)


def _not_inherited(self: object) -> NoReturn:
    raise AttributeError("This dataset offers only `schema` and `scanner`.")


# No C++ dataset stands behind the class, so any inherited method would crash the process.
for _name in dir(ds.Dataset):
    if not _name.startswith("__") and _name not in vars(PushdownDataset):
        setattr(PushdownDataset, _name, property(_not_inherited))
