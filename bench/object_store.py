"""The tall backfill on MinIO, beside Lance and delta-rs: `python -m bench.object_store`."""

import argparse
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.measure import Trial, in_fresh_process, measure
from bench.servers import BUCKET, minio, traffic_bytes
from bench.workloads import WORKLOADS, Workload, seeded

ENGINES = ["intarsia", "intarsia-patch", "lance", "delta-rs"]
DERIVED = pa.field("derived", pa.float64())


@dataclass(frozen=True)
class Ours:
    url: str
    options: dict[str, str]
    mode: str

    def load(self, workload: Workload) -> None:
        import intarsia

        table = intarsia.TimeSeriesTable.create(
            table_root=self.url,
            index_column="ts",
            index_type="timestamp",
            index_granularity="1m",
            entity_columns=["device"],
            storage_options=self.options,
        )
        for day in range(workload.days):
            table.append(workload.day(day))

    def backfill(self, source: pa.Table) -> None:
        import intarsia

        table = intarsia.Table.open(self.url, storage_options=self.options)
        version = table.add_columns(pa.schema([DERIVED]))
        table.update_rows(source, columns=[DERIVED.name], expected_version=version, mode=self.mode)

    def read(self) -> pa.Table:
        import intarsia

        table = intarsia.Table.open(self.url, storage_options=self.options)
        return table.scan(["device", "ts", DERIVED.name]).to_arrow()


@dataclass(frozen=True)
class Delta:
    url: str
    options: dict[str, str]

    def load(self, workload: Workload) -> None:
        from deltalake import write_deltalake

        for day in map(workload.day, range(workload.days)):
            write_deltalake(self.url, day, mode="append", storage_options=self.options)

    def backfill(self, source: pa.Table) -> None:
        from deltalake import DeltaTable, Field

        table = DeltaTable(self.url, storage_options=self.options)
        table.alter.add_columns(Field.from_arrow(DERIVED))
        matches = "t.device = s.device AND t.ts = s.ts"
        merge = table.merge(source, matches, "s", "t", streamed_exec=False)
        merge.when_matched_update({DERIVED.name: f"s.{DERIVED.name}"}).execute()

    def read(self) -> pa.Table:
        from deltalake import DeltaTable, QueryBuilder

        query = QueryBuilder().register("t", DeltaTable(self.url, storage_options=self.options))
        return pa.table(query.execute(f"SELECT device, ts, {DERIVED.name} FROM t"))


@dataclass(frozen=True)
class Lance:
    url: str
    options: dict[str, str]

    def load(self, workload: Workload) -> None:
        import lance

        for day in range(workload.days):
            mode = "append" if day else "create"
            lance.write_dataset(
                workload.day(day), self.url, mode=mode, storage_options=self.options
            )

    def backfill(self, source: pa.Table) -> None:
        import lance

        table = lance.dataset(self.url, storage_options=self.options)
        table.add_columns(DERIVED)
        table.merge_insert(["device", "ts"]).when_matched_update_all().write_mode(
            "rewrite_columns"
        ).execute(source)

    def read(self) -> pa.Table:
        import lance

        table = lance.dataset(self.url, storage_options=self.options)
        return table.to_table(["device", "ts", DERIVED.name])


Engine = Ours | Delta | Lance
MODULES = {Ours: "intarsia.table", Delta: "deltalake", Lance: "lance"}


def prepare(engine: Engine, workload: Workload) -> Trial:
    rows = seeded("order").permutation(workload.rows)
    values = seeded("values").random(workload.rows)
    source = workload.keys(rows).append_column(DERIVED, pa.array(values[rows]))
    __import__(MODULES[type(engine)])
    # It is checked apart, so that the reading is not counted as traffic.
    return Trial(lambda: engine.backfill(source), lambda _: True)


def is_right(engine: Engine, workload: Workload) -> bool:
    found = engine.read()
    wanted = seeded("values").random(workload.rows)[workload.row_numbers(found)]
    return len(found) == workload.rows and np.array_equal(found[DERIVED.name], wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the number of devices")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES)
    arguments = parser.parse_args()
    workload = WORKLOADS["tall"].scaled(arguments.scale)

    print("| Engine | Seconds | Memory growth, MB | Uploaded, MB | Downloaded, MB | Stored, MB |")
    print("|---|---:|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, minio(Path(folder)) as server:
        for name in arguments.engines:
            place = f"s3://{BUCKET}/{name}", server.options
            mode = "patch" if name == "intarsia-patch" else "rewrite"
            peer = {"delta-rs": Delta, "lance": Lance}.get(name)
            engine = peer(*place) if peer else Ours(*place, mode)
            in_fresh_process(engine.load, workload)
            before = traffic_bytes(server)
            found = measure(partial(prepare, engine, workload), Path(folder, "objects", BUCKET))
            traffic = np.subtract(traffic_bytes(server), before)
            if not in_fresh_process(is_right, engine, workload):
                raise RuntimeError(f"{name} gave a wrong result.")
            sizes = [found.memory_growth_bytes, *traffic, found.written_bytes]
            cells = [name, f"{found.seconds:.2f}", *(f"{size / 1e6:,.0f}" for size in sizes)]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
