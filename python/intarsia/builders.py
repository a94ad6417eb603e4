"""Changes that are collected step by step and committed once."""

import threading
from typing import Self, TypeAlias

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._arguments import Location
from intarsia._engine import core
from intarsia._sources import Source, to_engine

FieldName: TypeAlias = str | tuple[str, ...]
"""A column, or a nested field: `("a", "b")` is b inside the struct a. The children of a list and a
map are `"element"`, `"key"` and `"value"`."""


class AppendTransaction:
    """Several sources and existing files as one commit, made by `Table.new_append`.

    A step that raises adds nothing. If it is dropped uncommitted, the files that it wrote go too.
    """

    def __init__(self, transaction: core.AppendTransaction, table_root: str) -> None:
        self._transaction = transaction
        self._table_root = table_root
        # The engine's builders take one thread at a time, and run without the GIL.
        self._lock = threading.RLock()

    @property
    def retries(self) -> int | None:
        """How often `commit` tries again after losing a race. None means for up to a minute."""
        with self._lock:
            return self._transaction.retries()

    @retries.setter
    def retries(self, retries: int | None) -> None:
        with self._lock:
            self._transaction.set_retries(
                check.optional_integer("retries", retries, 0, check.INT32_MAX)
            )

    def add(self, source: Source) -> Self:
        """Writes the rows to new data files."""
        with self._lock:
            self._transaction.add(to_engine(source, self._table_root))
        return self

    def add_data_file(self, path: Location) -> Self:
        """Adds a Parquet file where it lies, with or without field ids."""
        with self._lock:
            self._transaction.add_data_file(check.location("path", path))
        return self

    def commit(self) -> int:
        """Returns the rows added. It can be called once."""
        with self._lock:
            return self._transaction.commit()


class SchemaUpdate:
    """Schema changes that touch no data file, made by `Table.update_schema`.

    They apply in order, and `commit` checks them. Key columns cannot be dropped or made optional.
    """

    def __init__(self, update: core.SchemaUpdate) -> None:
        self._update = update
        self._lock = threading.RLock()

    def add_column(self, name: FieldName, type: pa.DataType, doc: str | None = None) -> Self:
        """Adds an optional field at the end. Old rows read null."""
        description = check.optional_text("doc", doc) or ""
        with self._lock:
            self._update.add_column(_path(name), check.data_type("type", type), description)
        return self

    def rename_column(self, name: FieldName, new_name: str) -> Self:
        """Renames a field, within its struct if it is nested."""
        with self._lock:
            self._update.rename_column(_path(name), check.text("new_name", new_name))
        return self

    def drop_column(self, name: FieldName) -> Self:
        """Removes a field. One that is added later under its name starts empty."""
        with self._lock:
            self._update.drop_column(_path(name))
        return self

    def widen_column(self, name: FieldName, type: pa.DataType) -> Self:
        """Widens int to long, float to double, a decimal, or in format 3 a date to a timestamp."""
        with self._lock:
            self._update.widen_column(_path(name), check.data_type("type", type))
        return self

    def make_optional(self, name: FieldName) -> Self:
        """Lets a required field hold nulls."""
        with self._lock:
            self._update.make_optional(_path(name))
        return self

    def describe_column(self, name: FieldName, text: str) -> Self:
        """Sets the description that `info` and other engines show. Empty text removes it."""
        with self._lock:
            self._update.describe_column(_path(name), check.text("text", text))
        return self

    def move_column(
        self,
        name: FieldName,
        *,
        first: bool = False,
        before: FieldName | None = None,
        after: FieldName | None = None,
    ) -> Self:
        """Moves a field among its siblings. Give exactly one of `first`, `before` and `after`."""
        path = _path(name)
        if [check.flag("first", first), before is not None, after is not None].count(True) != 1:
            raise ValueError("Give exactly one of first=True, before= and after=.")
        with self._lock:
            if before is not None:
                self._update.move_before(path, _sibling(path, before))
            elif after is not None:
                self._update.move_after(path, _sibling(path, after))
            else:
                self._update.move_first(path)
        return self

    def commit(self) -> pa.Schema:
        """Returns the new schema. After a lost race, the changes apply to the winner's schema.

        Raises:
            ConflictError: They no longer fit it.
        """
        with self._lock:
            return self._update.commit()


def _path(name: FieldName) -> list[str]:
    path = check.names("A field's name", [name] if isinstance(name, str) else name)
    if not path:
        raise ValueError("A field's name cannot be an empty tuple.")
    return path


def _sibling(path: list[str], other: FieldName) -> str:
    *parent, name = _path(other)
    if parent and parent != path[:-1]:
        raise ValueError(f"{other!r} is not in the same struct as {tuple(path)!r}.")
    return name
