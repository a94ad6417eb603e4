"""Fills an embedding column as a patch, searches it with SQL, and folds it in for other engines.

Usage: python embeddings.py FOLDER
"""

import sys
import zlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

import intarsia

SIZE = 64
NOTES = [
    "pump is leaking oil",
    "fan bearing is noisy",
    "door sensor replaced",
    "oil leak at the pump",
]


def embed(texts: list[str]) -> NDArray[np.float32]:
    """Counts hashed runs of three letters. A model's `encode` would take its place."""
    vectors = np.zeros((len(texts), SIZE), np.float32)
    for vector, text in zip(vectors, texts, strict=True):
        for start in range(len(text) - 2):
            vector[zlib.crc32(text[start : start + 3].encode()) % SIZE] += 1
    return vectors


def main(folder: str) -> None:
    table = intarsia.TimeSeriesTable.create(
        table_root=folder, index_column="id", index_type="int64"
    )
    table.append(pa.table({"id": range(len(NOTES)), "note": NOTES}))

    report = table.backfill(
        lambda batch: embed([note.as_py() for note in batch["note"]]),
        reads=["note"],
        columns=pa.schema([("embedding", pa.list_(pa.float32(), SIZE))]),
        mode="patch",
        resume="embeddings",  # After a crash, the same call goes on where this one stopped.
    )
    print(f"Embedded {report.rows_updated} notes. {report.note}")

    session = intarsia.Session()
    session.register_tstable("notes", table)
    nearest = session.sql(
        f"""SELECT note FROM notes
            ORDER BY array_cosine_distance(embedding, $1::FLOAT[{SIZE}]) LIMIT 2""",
        params=[embed(["leaking pump"])[0].tolist()],
    )
    print("Nearest to 'leaking pump':", nearest["note"].to_pylist())
    print(f"Folded {table.fold().patches_folded} patch.")


if __name__ == "__main__":
    main(sys.argv[1])
