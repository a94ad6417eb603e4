"""Files, and folders of Parquet files, as DuckDB can read them."""

import os

import pyarrow as pa
import pyarrow.dataset as ds

from intarsia._engine import core
from intarsia.errors import InputError


class StreamedFiles:
    """Files as `read_file` reads them. Each query reads them anew."""

    def __init__(self, paths: list[str], options: dict[str, object]) -> None:
        self._paths = paths
        self._options = options
        self._opened: list[tuple[core.Reader, int]] = []

    def open_ahead(self) -> None:
        """Raises now what is wrong with the files. The next query takes this reader."""
        self._opened.append(self.open())

    def open(self) -> tuple[core.Reader, int]:
        """A reader, and its number of rows."""
        try:
            return self._opened.pop()
        except IndexError:
            return core.read_files(self._paths, self._options)


def open_parquet(path: str) -> ds.Dataset | StreamedFiles:
    try:
        os.stat(path)
        # As nanoseconds, Spark's times beyond the years 1677 to 2262 would wrap around.
        options = ds.ParquetReadOptions(dictionary_columns=None, coerce_int96_timestamp_unit="us")
        dataset = ds.dataset(path, format=ds.ParquetFileFormat(options))
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {path} as Parquet: {error}", path=path) from error
    if len(dataset.schema) == 0:
        raise InputError(f"There is no Parquet file in {path}.", path=path)
    streamed = StreamedFiles(list(dataset.files), {})
    # Only a dataset takes DuckDB's columns and filters, but it misses the columns that are in the
    # folders' names or in pandas' notes.
    return dataset if streamed.open()[0].schema().names == dataset.schema.names else streamed
