"""The steps of finding a table's metadata. A `location` is its folder or its metadata folder."""

import json
from typing import Any

from intarsia._arguments import Location
from intarsia._engine import core
from intarsia._storage import StorageOptions, located


def read_version_hint(
    location: Location, *, storage_options: StorageOptions | None = None
) -> int | None:
    """The number in `version-hint.text`, if the file exists and holds one. It may be behind."""
    return core.read_version_hint(*located("location", location, storage_options))


def find_latest_metadata(
    location: Location, *, storage_options: StorageOptions | None = None
) -> str:
    """The path of the newest metadata file.

    Raises:
        TableNotFoundError: There is none.
        CorruptTableError: The table has forked.
    """
    return core.find_latest_metadata(*located("location", location, storage_options))


def read_metadata_file(
    path: Location, *, storage_options: StorageOptions | None = None
) -> dict[str, Any]:
    """The content of a metadata file, plain or gzipped."""
    content: dict[str, Any] = json.loads(
        core.read_metadata_file(*located("path", path, storage_options))
    )
    return content
