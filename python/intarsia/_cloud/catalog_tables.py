"""The tables of a PyIceberg catalog, for sessions and the command."""

import json
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

from pyiceberg import exceptions
from pyiceberg.catalog import Catalog, load_catalog
from pyiceberg.partitioning import PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table.sorting import SortOrder

from intarsia._cloud.catalog_client import described
from intarsia._storage import StorageOptions
from intarsia.errors import (
    CorruptTableError,
    InputError,
    IntarsiaError,
    StorageError,
    TableExistsError,
    TableNotFoundError,
    UnsupportedError,
)
from intarsia.table import Table

T = TypeVar("T")


class CatalogTables:
    """Has the calls of a `FilesystemCatalog`. The levels of a namespace are joined by dots."""

    def __init__(self, catalog: Catalog, storage_options: StorageOptions | None = None) -> None:
        self._catalog = catalog
        self._storage_options = storage_options
        self.warehouse = f"The catalog {catalog.name}"

    @classmethod
    def named(cls, name: str, storage_options: StorageOptions | None) -> Self:
        """From PyIceberg's configuration file and environment variables."""
        try:
            return cls(load_catalog(name), storage_options)
        except Exception as error:
            cause = described(error)
        raise InputError(f"Cannot load the catalog {name!r} by PyIceberg's configuration: {cause}")

    def list_namespaces(self) -> list[str]:
        found = set(self._ask("", self._catalog.list_namespaces))
        unvisited = list(found)
        while unvisited:
            below = set(self._ask("", self._catalog.list_namespaces, unvisited.pop())) - found
            unvisited += below
            found |= below
        return sorted(map(".".join, found))

    def list_tables(self, namespace: str) -> list[str]:
        return sorted(name[-1] for name in self._ask("", self._catalog.list_tables, namespace))

    def table_exists(self, namespace: str, name: str) -> bool:
        return self._on_table(self._catalog.table_exists, namespace, name)

    def table_location(self, namespace: str, name: str) -> str:
        return self._on_table(self._catalog.load_table, namespace, name).location()

    def load_table(self, namespace: str, name: str) -> Table:
        table = self._on_table(self._catalog.load_table, namespace, name)
        return Table.from_pyiceberg(table, storage_options=self._storage_options)

    def drop_table(self, namespace: str, name: str) -> None:
        try:
            table = self.load_table(namespace, name)
        except (CorruptTableError, UnsupportedError) as error:
            error.add_note("Nothing was deleted. Drop it with the catalog's own tools.")
            raise
        table._table.check_can_purge()
        self._on_table(self._catalog.purge_table, namespace, name)

    def create_like(self, namespace: str, name: str, create: Callable[[str], Table]) -> Table:
        """Creates the table that `create` makes at a location, so that the engine's rules hold."""
        with TemporaryDirectory() as folder:
            model = create(f"{folder}/namespace/table")._table
        request = json.loads(model.create_request())
        self._ask("", self._catalog.create_namespace_if_not_exists, namespace)
        table = self._on_table(
            self._catalog.create_table,
            namespace,
            name,
            schema=Schema.model_validate(request["schema"]),
            partition_spec=PartitionSpec.model_validate(request["partition-spec"]),
            sort_order=SortOrder.model_validate(request["write-order"]),
            properties=request["properties"],
        )
        try:
            model.check_created_schema(table.schema().model_dump_json())
        except UnsupportedError:
            self._on_table(self._catalog.drop_table, namespace, name)
            raise
        return Table.from_pyiceberg(table, storage_options=self._storage_options)

    def _on_table(self, call: Callable[..., T], namespace: str, name: str, **more: Any) -> T:
        return self._ask(f"{namespace}.{name}", call, (*namespace.split("."), name), **more)

    def _ask(self, table: str, call: Callable[..., T], *arguments: Any, **more: Any) -> T:
        failure: IntarsiaError
        try:
            return call(*arguments, **more)
        except (exceptions.NoSuchTableError, exceptions.NoSuchNamespaceError):
            failure = TableNotFoundError(f"{self.warehouse} has no table {table or 'there'}.")
        except exceptions.TableAlreadyExistsError:
            failure = TableExistsError(f"{self.warehouse} already has a table {table}.")
        except Exception as error:
            cause = described(error, self._catalog.properties)
            failure = StorageError(f"{self.warehouse} failed: {cause}")
        raise failure
