"""What the same bytes cost with no table format: copying, writing and reading plain files."""

import shutil
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import intarsia
from bench.measure import Trial, size_bytes

JOBS = {"copy": ["point", "scatter", "backfill"], "parquet": ["load", "scan"]}


def copy(root: Path, times: pa.ChunkedArray | None, target: Path) -> Trial:
    """`cp -r` of Intarsia's table, or of the files that hold these times."""
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    if times is None:
        sources, expected_bytes = [root], size_bytes(root)
    else:
        scan = intarsia.Table.open(root).scan(filter=pc.field("ts").isin(times.unique()))
        sources = [Path(file.path) for file in scan.files()]
        expected_bytes = sum(path.stat().st_size for path in sources)
    return Trial(
        lambda: subprocess.run(["cp", "-r", *sources, target], check=True),
        lambda _: size_bytes(target) == expected_bytes,
    )


def write_parquet(days: Sequence[pa.Table], folder: Path) -> Trial:
    """One file for each day, on every core, with a dictionary and zstd only where values repeat."""
    sample = days[0].slice(0, 20_000)
    repeating = [
        name
        for name in sample.column_names
        if pc.count_distinct(sample[name]).as_py() < len(sample) / 2
    ]
    codecs = {name: "zstd" if name in repeating else "none" for name in sample.column_names}
    paths = [folder / f"{day}.parquet" for day in range(len(days))]
    folder.mkdir()

    def write(day: pa.Table, path: Path) -> None:
        pq.write_table(day, path, use_dictionary=repeating, compression=codecs)

    def write_all() -> None:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(write, days, paths))

    rows = [len(day) for day in days]
    return Trial(write_all, lambda _: [pq.read_metadata(path).num_rows for path in paths] == rows)


def summing(root: Path, column: str) -> Callable[[], float]:
    """DuckDB's own `read_parquet` of the files of Intarsia's table."""
    paths = [file.path for file in intarsia.Table.open(root).scan().files()]
    connection = duckdb.connect()
    connection.sql("SELECT 1").to_arrow_table()
    query = f"SELECT sum({column}) FROM read_parquet({paths})"
    return lambda: float(connection.sql(query).to_arrow_table()[0][0].as_py())
