"""Any Arrow data as a stream of batches, and the engine's streams as pyarrow's."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol, TypeAlias

import pyarrow as pa

from intarsia._engine import core
from intarsia.errors import InputError, IntarsiaError


class StreamExporter(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrayExporter(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


Source: TypeAlias = (
    pa.Table | pa.RecordBatch | pa.RecordBatchReader | StreamExporter | ArrayExporter
)


def to_pyarrow(reader: core.Reader) -> pa.RecordBatchReader:
    """Goes through a Python iterator, because that way exceptions keep their class."""
    return pa.RecordBatchReader.from_batches(reader.schema(), iter(reader.next, None))


def to_engine(source: object, table_root: str) -> core.Source:
    reader = open_source(source, table_root)

    def batches() -> Iterator[pa.RecordBatch]:
        with blaming("The source", table_root):
            # Not `yield from`, which would close the user's reader.
            for batch in reader:  # noqa: UP028
                yield batch

    return core.Source(reader.schema, batches())


def open_source(source: Any, table_root: str | None = None) -> pa.RecordBatchReader:
    from intarsia.scan import Scan  # It imports this module.

    if isinstance(source, pa.RecordBatchReader):
        return source
    if isinstance(source, pa.Table | Scan):
        return source.to_reader()
    is_stream = hasattr(source, "__arrow_c_stream__")
    if isinstance(source, type) or not (is_stream or hasattr(source, "__arrow_c_array__")):
        raise TypeError(_not_a_source(source))
    with blaming("The source", table_root):
        if _is_pandas(source):
            return _from_pandas(source).to_reader()
        if is_stream and not isinstance(source, pa.RecordBatch):
            return pa.RecordBatchReader.from_stream(source)
        batch = source if isinstance(source, pa.RecordBatch) else pa.record_batch(source)
        return pa.RecordBatchReader.from_batches(batch.schema, [batch])


@contextmanager
def blaming(culprit: str, table_root: str | None) -> Iterator[None]:
    try:
        yield
    except IntarsiaError as error:
        error.table_root = error.table_root or table_root
        raise
    except Exception as error:
        message = f"{culprit} failed with {type(error).__name__}: {error}"
        raise InputError(message, table_root=table_root) from error


def _is_pandas(source: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(source, pandas.DataFrame)


def _from_pandas(frame: Any) -> pa.Table:
    """Keeps the named levels of the index as columns, unless they are columns already."""
    named = [n for n in frame.index.names if n is not None and n not in frame.columns]
    return pa.Table.from_pandas(frame.reset_index(named) if named else frame, preserve_index=False)


def _not_a_source(source: object) -> str:
    hint = ""
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        hint = " For a file, use intarsia.read_file(path)."
    elif isinstance(source, dict):
        hint = " For a dict of columns, use pyarrow.table(columns)."
    return (
        "A source must be Arrow data, such as a pyarrow Table or RecordBatchReader or a Polars or "
        f"pandas DataFrame, not {type(source).__name__}.{hint}"
    )
