"""What the driver spends on a job of 10,000 files, on two Ray workers: `python -m bench.cluster`.

The files are tiny, since the driver's work follows their number and not their size.
"""

import argparse
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import intarsia
from bench.servers import local_ray

DEVICES = 100
COLUMNS = 18  # As in the tall table. Each has its statistics in every task and result.


def load(root: Path, files: int) -> None:
    table = intarsia.TimeSeriesTable.create(
        table_root=root,
        index_column="at",
        index_type="int64",
        entity_columns=["device"],
        partition_by=["device"],
    )
    for first in range(0, files, DEVICES):
        rows = np.arange(10 * min(DEVICES, files - first))
        payload = {f"x{n}": rows + n / 2 for n in range(COLUMNS)}
        table.append(pa.table({"device": rows // 10, "at": first + rows % 10} | payload))


def memory_bytes(kind: str) -> int:
    return 1024 * int(re.findall(rf"{kind}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def report(name: str, job: Callable[[], object]) -> None:
    Path("/proc/self/clear_refs").write_text("5")
    memory, wall, processor = memory_bytes("VmRSS"), time.perf_counter(), time.process_time()
    job()
    seconds = f"{time.perf_counter() - wall:.1f} | {time.process_time() - processor:.1f}"
    print(f"| {name} | {seconds} | {(memory_bytes('VmHWM') - memory) / 1e6:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        # Elsewhere, so that the driver starts with no freed memory to grow into.
        root = Path(folder, "table")
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(load, (root, files))
        print("| Job | Seconds | Driver's processor seconds | Driver's memory growth, MB |")
        print("|---|---|---|---|")
        with local_ray(workers=2):
            executor = intarsia.ray.Executor()
            report(
                "backfill",
                lambda: intarsia.Table.open(root).backfill(
                    lambda batch: pc.multiply(batch["x1"], 2),
                    reads=["x1"],
                    columns=pa.schema([("derived", pa.float64())]),
                    executor=executor,
                ),
            )
        table = intarsia.Table.open(root)
        found = table.scan(["x1", "derived"]).to_arrow()
        if table.info().files != files or found["derived"] != pc.multiply(found["x1"], 2):
            raise RuntimeError("The job gave a wrong result.")


if __name__ == "__main__":
    main()
