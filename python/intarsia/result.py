"""Rows that are computed as they are read."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from intarsia import _polars
from intarsia._engine import core
from intarsia._pandas import to_frame
from intarsia._sources import Rereadable, StreamExporter, to_pyarrow

if TYPE_CHECKING:
    import pandas
    import polars


class Result(Rereadable):
    """A query on one state of a table. It runs each time that it is read.

    Polars, DuckDB and pyarrow read it directly, and it is a source for any call that takes one.
    """

    @abstractmethod
    def schema(self) -> pa.Schema:
        """The columns of the result."""

    def to_arrow(self) -> pa.Table:
        """All rows, in memory."""
        return self.to_reader().read_all()

    def to_reader(self) -> pa.RecordBatchReader:
        """Streams the rows in bounded memory."""
        return to_pyarrow(self._reader())

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All rows, for pandas, which is installed separately.

        Integers with nulls get pandas' nullable type. A column that NumPy's types would change in
        another way, such as one with both NaN and nulls, keeps its Arrow type.

        Args:
            options: Those of pyarrow's `to_pandas`. A `types_mapper` decides for all columns.
        """
        return to_frame(self.to_arrow(), **options)

    def to_polars(self) -> polars.DataFrame:
        """All rows, for Polars, which is installed separately."""
        return _polars.to_frame(self.to_arrow())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        if requested_schema is not None:
            casting: StreamExporter = self.to_reader()
            return casting.__arrow_c_stream__(requested_schema)
        return self._reader().export()

    def __repr__(self) -> str:
        return f"<Result of {len(self.schema())} columns>"

    @abstractmethod
    def _reader(self) -> core.Reader: ...


class ComputedResult(Result):
    """That of a join or a resampling."""

    def __init__(self, start: Callable[[], core.Reader]) -> None:
        self._start = start
        # Starting checks the arguments, and serves the first reading.
        self._unread = [start()]
        self._schema = self._unread[0].schema()

    def schema(self) -> pa.Schema:
        return self._schema

    def _reader(self) -> core.Reader:
        try:
            return self._unread.pop()
        except IndexError:
            return self._start()
