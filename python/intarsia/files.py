"""Files as sources."""

from collections.abc import Sequence

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._arguments import Location, SchemaLike
from intarsia._engine import core
from intarsia._sources import to_pyarrow


def read_file(
    path: Location | Sequence[Location], *, schema: SchemaLike | None = None
) -> pa.RecordBatchReader:
    """Streams a Parquet file, or a CSV or TSV file with a header, gzipped or not.

    A text file's column gets the narrowest type that fits all of its values. An empty cell is null,
    and so are `NA`, `N/A` and `NULL` in columns that are not text.

    Args:
        path: A file, or a list of files with the same column names, to be read as one.
        schema: Types for the columns, by name. Fields that the file lacks are ignored, so a table's
            schema serves for any file that is meant for it.

    Raises:
        InputError: The file cannot be read. The reader raises it too.
    """
    paths = path if isinstance(path, list | tuple) else [path]
    types = None if schema is None else check.schema("schema", schema)
    return to_pyarrow(core.read_files([check.location("path", p) for p in paths], types))
