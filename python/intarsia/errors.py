"""The exceptions. A call that raises has changed nothing, except with `CommitUnknownError`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from intarsia._remedies import safe

if TYPE_CHECKING:
    import pyarrow as pa


class IntarsiaError(Exception):
    """The base of every error."""

    table_root: str | None = None
    """The table that the call was made on, if any."""
    path: str | None = None
    """The file or folder at fault, if any."""
    rows: Any = None
    """Of a `Writer`: the rows that are not stored, as a list of dicts or an Arrow table."""

    def __init__(self, message: str = "", **attributes: object) -> None:
        super().__init__(safe(message))
        # Pickling restores an exception's __dict__, so these cross between processes.
        vars(self).update(attributes)


TimeseriesTableError = IntarsiaError


class ConflictError(IntarsiaError):
    """Another commit came first; nothing was committed."""

    expected: int
    found: int


class CommitUnknownError(IntarsiaError):
    """The commit may or may not have landed. Nothing was deleted; open the table and look."""

    version: int


class SchemaMismatchError(IntarsiaError):
    """The input does not fit the schema."""


class SchemaChangedError(IntarsiaError):
    """A table's schema has changed since it was registered in a `Session`."""


class KeyMatchError(IntarsiaError):
    """A source row of an update does not meet exactly one table row."""

    reason: str
    """`null_identity`, `duplicate_source_key`, `unmatched_source_key` or `ambiguous_target_key`."""
    example_key: dict[str, Any]


class DuplicateKeyError(IntarsiaError):
    """A bucket is taken, in the source or in the table."""

    conflict_count: int
    """How many source rows would have to go for the rest to fit."""
    example_key: dict[str, Any]
    """The entity columns and the start of the bucket."""


class UnsupportedError(IntarsiaError):
    """A newer format or feature, data that is not Parquet, encryption, or a stated limit."""


class TableNotFoundError(IntarsiaError):
    """There is no table at `path`."""


class TableExistsError(IntarsiaError):
    """There is a table at `path` already."""


class CorruptTableError(IntarsiaError):
    """The table's file `path` is cut off or malformed."""


class StorageError(IntarsiaError):
    """The file `path` is missing, or cannot be read or written."""


class QueryError(IntarsiaError):
    """A filter or a SQL query cannot be parsed or run."""


class InputError(IntarsiaError):
    """A bad argument, an input file that cannot be read, or a source that failed."""


class IntarsiaWarning(UserWarning):
    """The call went ahead, but may not do what was meant."""


class _FunctionError(Exception):
    """A backfill's function has raised. The engine makes an `InputError` of it."""


def _from_engine(name: str, message: str, attributes: dict[str, Any]) -> IntarsiaError:
    """Called by the extension module, which passes a key as a batch of one row."""
    if (key := attributes.get("example_key")) is not None:
        attributes["example_key"] = {
            column: _python_value(key[i][0]) for i, column in enumerate(key.schema.names)
        }
    kind: type[IntarsiaError] = globals()[name]
    return kind(message, **attributes)


def _python_value(scalar: pa.Scalar[Any]) -> object:
    try:
        return scalar.as_py()
    except (ValueError, OverflowError):
        # A time that `datetime` cannot hold stays an Arrow scalar.
        return scalar
