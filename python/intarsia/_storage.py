"""Choosing the storage for a location."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from intarsia import _arguments as check
from intarsia import _extras
from intarsia._engine import core

if TYPE_CHECKING:
    from intarsia._cloud.store import ObjectStore

StorageOptions: TypeAlias = Mapping[str, Any]


def is_url(location: str) -> bool:
    return re.match(r"(?!file:)[A-Za-z][A-Za-z0-9+.-]+://", location) is not None


def store_for(location: str, options: StorageOptions | None) -> ObjectStore | None:
    """None for a local folder, where the options mean nothing."""
    if options is not None and not isinstance(options, Mapping):
        check.refuse_type("storage_options", "a mapping", options)
    if not is_url(location):
        return None
    _extras.require("cloud")
    from intarsia._cloud.store import ObjectStore

    return ObjectStore(location, options or {})


def located(name: str, value: object, options: StorageOptions | None) -> tuple[str, core.Storage]:
    """Checks the argument `name`, which is a location."""
    location = check.location(name, value)
    return location, core.Storage(store_for(location, options))
