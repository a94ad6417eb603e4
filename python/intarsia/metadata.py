"""The steps of finding a table's metadata. A `location` is its folder or its metadata folder."""

import json
from typing import Any

from intarsia import _arguments as check
from intarsia._arguments import Location
from intarsia._engine import core


def read_version_hint(location: Location) -> int | None:
    """The number in `version-hint.text`, if the file exists and holds one. It may be behind."""
    return core.read_version_hint(check.location("location", location))


def find_latest_metadata(location: Location) -> str:
    """The path of the newest metadata file.

    Raises:
        TableNotFoundError: There is none.
        CorruptTableError: The table has forked.
    """
    return core.find_latest_metadata(check.location("location", location))


def read_metadata_file(path: Location) -> dict[str, Any]:
    """The content of a metadata file, plain or gzipped."""
    content: dict[str, Any] = json.loads(core.read_metadata_file(check.location("path", path)))
    return content
