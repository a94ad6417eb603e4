"""Tables in a warehouse folder, on a disk or an object store."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from intarsia import _arguments as check
from intarsia._arguments import Location, PropertyValue, SchemaLike
from intarsia._engine import core
from intarsia._pickling import without_any_secret
from intarsia._storage import StorageOptions, is_url, located
from intarsia.table import Table


class FilesystemCatalog:
    """Keeps tables at `<warehouse>/<namespace>/<name>`, as Spark's Hadoop catalog does.

    A name is one folder: nothing outside the warehouse is reachable through it.
    """

    def __init__(
        self, warehouse: Location, *, storage_options: StorageOptions | None = None
    ) -> None:
        self._catalog = core.FilesystemCatalog(*located("warehouse", warehouse, storage_options))
        self._storage_options = dict(storage_options or {}) if is_url(self.warehouse) else None

    @property
    def warehouse(self) -> str:
        """The folder that holds the namespaces."""
        return self._catalog.warehouse()

    def create_table(
        self,
        namespace: str,
        name: str,
        schema: SchemaLike,
        *,
        partition_by: Sequence[str] | None = None,
        sort_by: Sequence[str] | None = None,
        keys: Sequence[str] | None = None,
        properties: Mapping[str, PropertyValue] | None = None,
        format_version: int = 2,
    ) -> Table:
        """Creates a plain Iceberg table, and its namespace if that is new.

        Args:
            partition_by: As in `["day(ts)", "bucket(16, id)", "site"]`.
            sort_by: As in `["site", "ts desc"]`.
            keys: Required identifier fields, which `update_rows` matches on by default. `append`
                does not check that they are unique.
            format_version: Iceberg's, 2 or 3.

        Raises:
            TableExistsError: The name is taken, also in a race.
        """
        arguments = (*_names(namespace, name), check.schema("schema", schema))
        options = dict(
            partition_by=check.optional_names("partition_by", partition_by),
            sort_by=check.optional_names("sort_by", sort_by),
            keys=check.optional_names("keys", keys),
            properties=check.new_properties(properties),
            format_version=check.integer("format_version", format_version, 1, check.INT32_MAX),
        )
        return Table._of(self._catalog.create_table(*arguments, options))

    def load_table(self, namespace: str, name: str) -> Table:
        """The table at its newest version; a `TimeSeriesTable` if it has an index."""
        return Table._of(self._catalog.load_table(*_names(namespace, name)))

    def table_exists(self, namespace: str, name: str) -> bool:
        """Whether the folder holds a table."""
        return self._catalog.table_exists(*_names(namespace, name))

    def table_location(self, namespace: str, name: str) -> str:
        """Where the table is, or would be."""
        return self._catalog.table_location(*_names(namespace, name))

    def list_tables(self, namespace: str) -> list[str]:
        """The names of the tables in a namespace."""
        return self._catalog.list_tables(check.text("namespace", namespace))

    def list_namespaces(self) -> list[str]:
        """The names of the namespaces."""
        return self._catalog.list_namespaces()

    def drop_table(self, namespace: str, name: str) -> None:
        """Deletes the table's folder, and nothing outside it. This cannot be undone."""
        self._catalog.drop_table(*_names(namespace, name))

    def __reduce__(self) -> tuple[Any, ...]:
        options = without_any_secret(self._storage_options, self.warehouse)
        return partial(FilesystemCatalog, storage_options=options), (self.warehouse,)

    def __repr__(self) -> str:
        return f"FilesystemCatalog({self.warehouse!r})"


def _names(namespace: str, name: str) -> tuple[str, str]:
    return check.text("namespace", namespace), check.text("name", name)
