"""The processes that share one table in test_four_processes.py. Each logs what was acknowledged.

Usage: python live_roles.py ROLE TABLE LOG STOP_FILE FIRST_NUMBER
"""

import json
import random
import sys
import time
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import intarsia

DEVICES = ["a", "b", "c"]
SCHEMA = pa.schema({"device": pa.string(), "t": pa.int64(), "x": pa.int64(), "fix": pa.int64()})


def write(table, log, rounds):
    with table.writer(flush="1h") as writer:
        for t in rounds:
            log(tried=t)
            writer.write([{"device": device, "t": t, "x": t} for device in DEVICES])
            writer.flush()
            log(written=t)
            time.sleep(0.02)


def backfill(table, log, rounds):
    for number in rounds:
        table.refresh()
        times, seen = table.scan(["t"]).to_arrow()["t"], []

        def double(batch, seen=seen):
            seen += zip(batch["device"].to_pylist(), batch["t"].to_pylist(), strict=True)
            time.sleep(0.05)
            return pc.multiply(batch["x"], 2)

        columns = pa.schema({"double": pa.int64()})
        mode = ["rewrite", "patch"][number % 2]
        table.backfill(
            double, reads=["device", "t", "x"], columns=columns, filter="double IS NULL", mode=mode
        )
        assert len(seen) == len(set(seen))
        log(filled=pc.unique(times).to_pylist())


def correct(table, log, rounds):
    for number in rounds:
        table.refresh()
        if times := table.scan(["t"]).to_arrow()["t"].to_pylist():
            key = {"device": random.choice(DEVICES), "t": random.choice(times)}
            source = pa.Table.from_pylist([key | {"fix": number}])
            log(trying=number, **key)
            call = table.upsert if number % 2 else table.set_columns
            call(source, mode=random.choice(["rewrite", "patch"]))
            log(corrected=number, **key)
        time.sleep(0.05)


def read(table, log, rounds):
    """Each flush is whole, and no row goes or comes twice. It reads a slightly old state."""
    known = set()
    for _ in rounds:
        table.refresh()
        scan = table.scan(["device", "t"])
        time.sleep(0.2)
        keys = [(row["t"], row["device"]) for row in scan.to_arrow().to_pylist()]
        times = {t for t, _ in keys}
        assert sorted(keys) == [(t, device) for t in sorted(times) for device in DEVICES]
        assert known <= times
        log(read=sorted(times - known))
        known = times


if __name__ == "__main__":
    role, root, log_path, stop_path, first = sys.argv[1:]

    with open(log_path, "a") as file:

        def log(**entry):
            print(json.dumps(entry), file=file, flush=True)

        def rounds():
            for number in count(int(first)):
                if Path(stop_path).exists():
                    return
                began = time.monotonic()
                yield number
                # Rivals that never rest always hold the turn, and the writer crawls. A long
                # rest would leave them more files, and so a longer call and a longer rest.
                if role != "write":
                    log(rests=(seconds := min(time.monotonic() - began, 1)))
                    time.sleep(seconds)
                    log(rested=seconds)

        globals()[role](intarsia.Table.open(root), log, rounds())
