"""Looking for erased values in every file of a table, with libraries that are not ours."""

import io
import json
import struct
from contextlib import suppress
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq


def _flat(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return b"|".join(map(_flat, value))
    if isinstance(value, float):
        return struct.pack("<d", value)
    return value if isinstance(value, bytes) else str(value).encode()


def _decoded(path: Path, content: bytes) -> bytes:
    if path.suffix == ".avro":
        reader = fastavro.reader(io.BytesIO(content))
        return _flat([reader.metadata, *reader])
    if path.suffix == ".json":
        return _flat(json.loads(content))
    if path.suffix == ".parquet" and content.endswith(b"PAR1"):
        return _flat(pq.ParquetFile(pa.BufferReader(content)).read().to_pylist())
    with suppress(pa.ArrowInvalid, OSError):
        return _flat(pa.ipc.open_stream(content).read_all().to_pylist())
    return b""


def traces(root, *secrets) -> list[str]:
    """The files and folders that show one of these texts or doubles, as it is or in hexadecimal."""
    needles = [form for bare in map(_flat, secrets) for form in (bare, bare.hex().encode())]
    found = []
    for path in Path(root).rglob("*"):
        name = str(path.relative_to(root))
        content = path.read_bytes() if path.is_file() else b""
        shown = [name.encode(), content, _decoded(path, content) if content else b""]
        if any(needle in text for needle in needles for text in shown):
            found.append(name)
    return found
