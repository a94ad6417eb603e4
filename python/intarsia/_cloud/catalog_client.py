"""One table of a catalog service, through PyIceberg."""

import json
import threading
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from pyiceberg import exceptions
from pyiceberg.table import CommitTableRequest, StaticTable, Table

from intarsia import _arguments as check
from intarsia._cloud.file_io import options_of
from intarsia._cloud.secrets import without_secrets
from intarsia._engine import core
from intarsia._storage import StorageOptions, is_url, store_for
from intarsia.errors import StorageError, TableNotFoundError, UnsupportedError

# Raised before the catalog's pointer moves, or by a server that has turned the request down.
_REFUSALS = (
    exceptions.BadRequestError,
    exceptions.UnauthorizedError,
    exceptions.ForbiddenError,
    exceptions.AuthorizationExpiredError,
    exceptions.OAuthError,
    exceptions.TooManyRequestsError,
    exceptions.NoSuchTableError,
    exceptions.ValidationError,
    NotImplementedError,
)


_hive_lock = threading.RLock()


def _turn_at(catalog: object) -> AbstractContextManager[object]:
    """PyIceberg's Hive client has one connection, which threads would garble."""
    is_hive = any(kind.__name__ == "HiveCatalog" for kind in type(catalog).__mro__)
    return _hive_lock if is_hive else nullcontext()


def open_table(table: object, storage_options: StorageOptions | None) -> core.Table:
    if not isinstance(table, Table):
        check.refuse_type("table", "a pyiceberg.table.Table", table)
    if isinstance(table, StaticTable):
        raise UnsupportedError("A StaticTable has no catalog. Use Table.open(location).")
    client = CatalogClient(table, storage_options)
    return core.open_in_catalog(client, core.Storage(client.store))


def described(error: Exception, *settings: Any) -> str:
    return without_secrets(f"{type(error).__name__}: {error}", *settings)


class CatalogClient:
    """It never changes the PyIceberg table that it was given."""

    def __init__(self, table: Table, storage_options: StorageOptions | None) -> None:
        self._table = table
        self._follows_settings = storage_options is None and is_url(table.location())
        self.store = store_for(
            table.location(), self._own_options() if self._follows_settings else storage_options
        )

    def load(self, known_location: str) -> tuple[str, str]:
        """The location and the JSON of the newest metadata."""
        before = self._table
        name = ".".join(before.name())
        failure: Exception | None = None
        try:
            with _turn_at(before.catalog):
                self._table = table = before.catalog.load_table(before.name())
        except exceptions.NoSuchTableError:
            failure = TableNotFoundError(f"The catalog {before.catalog.name} has no table {name}.")
        except Exception as error:
            failure = StorageError(f"Cannot load {name} from its catalog: {self._describe(error)}")
        # Outside the handler, so that the error has no context that could hold a credential.
        if failure:
            raise failure
        # Credentials that a catalog vends expire, and each load brings new ones.
        if self.store and self._follows_settings and table.io.properties != before.io.properties:
            self.store.set_options(self._own_options())
        is_known = table.metadata_location == known_location
        return table.metadata_location, "" if is_known else _json_of(table.metadata)

    def commit(self, requirements: str, updates: str) -> tuple[core.Outcome, str, str, str]:
        """The outcome, what `load` would return, and a message."""
        table = self._table
        try:
            request = CommitTableRequest.model_validate(
                {
                    "identifier": {"namespace": table.name()[:-1], "name": table.name()[-1]},
                    "requirements": json.loads(requirements),
                    "updates": json.loads(updates),
                }
            )
        except Exception as error:
            return core.Outcome.REFUSED, "", "", self._describe(error)
        try:
            with _turn_at(table.catalog):
                response = table.catalog.commit_table(table, request.requirements, request.updates)
        except Exception as error:
            return _outcome_of(error), "", "", self._describe(error)
        return core.Outcome.COMMITTED, response.metadata_location, _json_of(response.metadata), ""

    def _own_options(self) -> dict[str, Any]:
        return options_of(self._table.location(), self._table.io.properties)

    def _describe(self, error: Exception) -> str:
        table = self._table
        return described(error, table.catalog.properties, table.io.properties, table.config)


def _outcome_of(error: Exception) -> core.Outcome:
    if isinstance(error, exceptions.CommitFailedException):
        return core.Outcome.CONFLICT
    # PyIceberg's check of the updates raises a plain ValueError. Its subclasses come from parsing
    # the reply, when the commit may have landed.
    is_refusal = isinstance(error, _REFUSALS) or type(error) is ValueError
    return core.Outcome.REFUSED if is_refusal else core.Outcome.UNKNOWN


def _json_of(metadata: Any) -> str:
    """Empty for format 3, which PyIceberg cannot write out: the engine then reads the file."""
    return metadata.model_dump_json() if metadata.format_version < 3 else ""
