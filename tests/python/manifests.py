"""A table's Avro files, read and rewritten with fastavro rather than with our own codec."""

import json
from collections.abc import Callable
from pathlib import Path

import fastavro

import intarsia

EXISTING, ADDED, DELETED = range(3)
DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)


def local(location: str) -> Path:
    return Path(location.removeprefix("file://").removeprefix("file:"))


def read_avro(location: str | Path) -> tuple[dict[str, str], list[dict]]:
    """The header and the records."""
    with local(str(location)).open("rb") as file:
        reader = fastavro.reader(file)
        return reader.metadata, list(reader)


def rewrite_avro(location: str, edit: Callable[[dict[str, str], list[dict]], None]) -> None:
    """Lets `edit` change the header and the records in place, as another writer might have."""
    header, records = read_avro(location)
    edit(header, records)
    schema = json.loads(header.pop("avro.schema"))
    del header["avro.codec"]
    with local(location).open("wb") as file:
        fastavro.writer(file, schema, records, codec="deflate", metadata=header)


def current_snapshot(table: intarsia.Table) -> dict:
    metadata = table.metadata()
    current = metadata["current-snapshot-id"]
    return next(each for each in metadata["snapshots"] if each["snapshot-id"] == current)


def snapshot_id(table: intarsia.Table) -> int:
    return current_snapshot(table)["snapshot-id"]


def manifest_list(table: intarsia.Table) -> list[dict]:
    return read_avro(current_snapshot(table)["manifest-list"])[1]


def entries(table: intarsia.Table) -> list[dict]:
    """The current snapshot's entries, with the snapshot ids and sequence numbers they inherit."""
    found = []
    for manifest in manifest_list(table):
        inherited = {
            "snapshot_id": manifest["added_snapshot_id"],
            "sequence_number": manifest.get("sequence_number", 0),
        }
        for entry in read_avro(manifest["manifest_path"])[1]:
            found.append(inherited | {k: v for k, v in entry.items() if v is not None})
    return found


def live_files(table: intarsia.Table, content: int = DATA) -> list[dict]:
    files = [entry["data_file"] for entry in entries(table) if entry["status"] != DELETED]
    return [file for file in files if file.get("content", DATA) == content]


def data_paths(table: intarsia.Table) -> set[Path]:
    return {local(file["file_path"]) for file in live_files(table)}


def by_field_id(metric: list[dict] | None) -> dict:
    return {pair["key"]: pair["value"] for pair in metric or []}
