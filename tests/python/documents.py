"""Metadata files as another writer, or a later Intarsia, might have left them."""

import json
from collections.abc import Callable
from pathlib import Path

import intarsia


def commit_by_hand(table: intarsia.Table, edit: Callable[[dict], object]) -> Path:
    """Writes the next version, which is the handle's metadata after `edit`. The handle stays."""
    metadata = table.metadata()
    edit(metadata)
    folder, version = Path(table.metadata_location()).parent, table.version() + 1
    path = folder / f"v{version}.metadata.json"
    path.write_text(json.dumps(metadata))
    (folder / "version-hint.text").write_text(str(version))
    return path


def current_fields(metadata: dict) -> list[dict]:
    current = metadata["current-schema-id"]
    return next(each for each in metadata["schemas"] if each["schema-id"] == current)["fields"]
