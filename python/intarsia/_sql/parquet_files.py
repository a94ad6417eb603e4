"""A Parquet file, or a folder of them, as DuckDB can read it."""

import os
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.dataset as ds

from intarsia._engine import core
from intarsia.errors import InputError


@dataclass(frozen=True)
class StreamedFiles:
    """Files with columns in their folders' names or in pandas' notes. Each scan reads anew."""

    paths: list[str]

    def reader(self) -> core.Reader:
        return core.read_files(self.paths, {})[0]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.reader().export()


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
    streamed = StreamedFiles(list(dataset.files))
    # Only a dataset takes DuckDB's columns and filters.
    return dataset if streamed.reader().schema().names == dataset.schema.names else streamed
