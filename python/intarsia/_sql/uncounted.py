"""Rows in the forms that every version of DuckDB takes, checked for values that it would change."""

from typing import Any, NoReturn

import pyarrow as pa
import pyarrow.dataset as ds

from intarsia._engine import core
from intarsia._sql.losses import refusing_loss
from intarsia._sql.scans import OpenScanner
from intarsia.errors import QueryError


class CheckedDataset(ds.Dataset):
    """DuckDB pushes down only into pyarrow's datasets, and asks for `schema` and `scanner`."""

    def __init__(self, rows: Any, refusals: list[QueryError]) -> None:
        self._rows = rows
        self._refusals = refusals

    @property
    def schema(self) -> pa.Schema:
        schema: pa.Schema = self._rows.schema
        return schema() if callable(schema) else schema  # A scan has a method.

    def count_rows(self, *_: Any, **__: Any) -> int:
        rows = self._rows
        if isinstance(rows, pa.Table):
            return rows.num_rows
        return int(rows.count_rows() if hasattr(rows, "count_rows") else rows.count())  # A scan.

    def scanner(self, columns: Any = None, filter: Any = None, *_: Any, **__: Any) -> Any:
        exact = None if filter is None else _with_sql_floats(filter)
        return OpenScanner(refusing_loss(self._scanner(columns, exact).to_reader(), self._refusals))

    def _scanner(self, columns: Any, filter: Any) -> Any:
        rows = self._rows
        if not hasattr(rows, "scanner"):
            reader = pa.RecordBatchReader.from_stream(rows)
        elif isinstance(rows, ds.FileSystemDataset) and _may_keep_nan(filter):
            reader = rows.scanner().to_reader()  # The files' bounds leave NaN out.
        else:
            return rows.scanner(columns=columns, filter=filter)
        return ds.Scanner.from_batches(reader, columns=columns, filter=filter)


def _not_inherited(self: object) -> NoReturn:
    raise AttributeError("This dataset offers only `schema`, `count_rows` and `scanner`.")


# No C++ dataset stands behind the class, so any inherited method would crash the process.
for _name in dir(ds.Dataset):
    if not _name.startswith("__") and _name not in vars(CheckedDataset):
        setattr(CheckedDataset, _name, property(_not_inherited))


def _with_sql_floats(filter: Any) -> Any:
    restore, (serialized,) = filter.__reduce__()
    return restore(pa.py_buffer(core.Expression(serialized.to_pybytes()).with_sql_floats()))


def _may_keep_nan(filter: object) -> bool:
    return filter is not None and any(test in str(filter) for test in ("nan", "!="))
