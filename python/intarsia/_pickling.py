"""What stands for a table in a pickle. It never holds a secret, since pickles get stored."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any, Self

from intarsia._cloud.secrets import names_of_secrets
from intarsia._engine import core
from intarsia._storage import StorageOptions, located
from intarsia.errors import TableNotFoundError, UnsupportedError


def without_any_secret(options: StorageOptions | None, location: str) -> dict[str, Any] | None:
    if names := names_of_secrets(options or {}):
        raise UnsupportedError(
            f"{location} cannot be pickled, because the pickle would hold the secret storage "
            f"option {names[0]!r}. Put the credentials into the environment, or give a "
            "credential_provider.",
            table_root=location,
        )
    return None if options is None else dict(options)


@dataclass(frozen=True)
class TableAddress:
    metadata_location: str
    uuid: str | None
    storage_options: dict[str, Any] | None

    @classmethod
    def of(cls, table: core.Table) -> Self:
        store: Any = table.object_store()
        options = without_any_secret(store and store.options, table.root())
        return cls(table.metadata_location(), _uuid_of(table), options)

    def open(self) -> core.Table:
        try:
            table = core.Table.open(
                *located("location", self.metadata_location, self.storage_options)
            )
        except TableNotFoundError as error:
            error.add_note(
                "The pickle names a version that is no longer kept. Open the table anew."
            )
            raise
        if _uuid_of(table) != self.uuid:
            message = f"The pickled table at {table.root()} has been replaced. Open it anew."
            raise TableNotFoundError(message, table_root=table.root())
        return table


def _uuid_of(table: core.Table) -> str | None:
    uuid: str | None = json.loads(table.metadata_json()).get("table-uuid")
    return uuid
