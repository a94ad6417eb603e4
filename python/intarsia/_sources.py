"""Any Arrow data as a stream of batches, and the engine's streams as pyarrow's."""

import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn, Protocol, TypeAlias

import pyarrow as pa

from intarsia._engine import core
from intarsia._exit_gate import between_batches
from intarsia._pandas import from_frame, is_frame
from intarsia._polars import from_lazy, is_lazy
from intarsia.errors import InputError, IntarsiaError


class StreamExporter(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrayExporter(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class Rereadable(ABC):
    """A source of ours. Read through pyarrow's reader, its exceptions keep their class."""

    @abstractmethod
    def to_reader(self) -> pa.RecordBatchReader: ...


class LazyQuery(Protocol):
    """A `LazyFrame` of Polars."""

    def collect_schema(self) -> object: ...


Source: TypeAlias = (
    pa.Table | pa.RecordBatch | pa.RecordBatchReader | StreamExporter | ArrayExporter | LazyQuery
)


# The streams that we have read from, or that we made and somebody has read from.
_spent: "weakref.WeakValueDictionary[int, object]" = weakref.WeakValueDictionary()
# Their objects give all their rows each time, unless they are iterators.
_REPEATABLE_PACKAGES = {"duckdb", "_duckdb", "intarsia", "pandas", "polars", "pyarrow"}


def to_pyarrow(reader: core.Reader) -> pa.RecordBatchReader:
    """Goes through a Python iterator, because that way exceptions keep their class."""
    return reader_of(reader.schema(), iter(reader.next, None))


def reader_of(schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> pa.RecordBatchReader:
    """A reader that cannot pass for an empty or shorter source once it has been read from."""

    def watched() -> Iterator[pa.RecordBatch]:
        if (reader := made()) is not None:
            _spent[id(reader)] = reader
        del reader  # It holds this generator.
        between_batches()
        for batch in batches:
            yield batch
            between_batches()

    result = pa.RecordBatchReader.from_batches(schema, watched())
    made = weakref.ref(result)
    return result


def to_engine(source: object, table_root: str) -> core.Source:
    reader = open_source(source, table_root)
    try:
        return core.Source(reader.schema, batches_of(source, reader, table_root))
    except IntarsiaError as error:
        error.table_root = error.table_root or table_root
        raise


def repeatably(source: object, table_root: str) -> Callable[[], core.Source]:
    """For a query that may start several times. Only a start that reads uses the source up."""
    unread = [open_source(source, table_root)]
    schema = unread[0].schema

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            reader = unread.pop()
        except IndexError:
            reader = open_source(source, table_root)
        yield from batches_of(source, reader, table_root)

    return lambda: core.Source(schema, batches())


def batches_of(
    source: object, reader: pa.RecordBatchReader, table_root: str | None
) -> Iterator[pa.RecordBatch]:
    """Reads what `open_source` has made of `source`."""
    is_known = type(source).__module__.partition(".")[0] in _REPEATABLE_PACKAGES
    may_be_spent = _spent.get(id(source)) is source
    if source is reader or isinstance(source, Iterator) or not is_known:
        with suppress(TypeError):  # Not every object can be referred to weakly.
            _spent[id(source)] = source
    with blaming("The source", table_root):
        # Not `yield from`, which would close the user's reader.
        for batch in reader:
            between_batches()
            may_be_spent = False
            yield batch
    if may_be_spent:
        _refuse_spent(table_root)


def open_source(source: Any, table_root: str | None = None) -> pa.RecordBatchReader:
    if isinstance(source, pa.RecordBatchReader | Iterator) and _spent.get(id(source)) is source:
        _refuse_spent(table_root)
    if isinstance(source, pa.RecordBatchReader):
        return source
    if isinstance(source, pa.Table | Rereadable):
        return source.to_reader()
    if is_lazy(source):
        with blaming("The source", table_root):
            return from_lazy(source)
    is_stream = hasattr(source, "__arrow_c_stream__")
    if isinstance(source, type) or not (is_stream or hasattr(source, "__arrow_c_array__")):
        raise TypeError(_not_a_source(source))
    with blaming("The source", table_root):
        if is_frame(source):
            return from_frame(source).to_reader()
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


def _refuse_spent(table_root: str | None) -> NoReturn:
    raise InputError(
        "The source has been read from before, and cannot give those rows again. Nothing was "
        "changed. Make it anew, as by calling read_file() again, or keep its rows with read_all().",
        table_root=table_root,
    )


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
