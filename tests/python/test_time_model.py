"""Random histories with what the model test in C++ lacks: an index of times, and what needs one."""

import random
import time
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from checks import rows
from series import TIMESTAMPTZ, create_series, patch

pytestmark = pytest.mark.filterwarnings("ignore:The source has rows from as early")

SCHEMA = pa.schema([("device", pa.string()), ("ts", TIMESTAMPTZ), ("v", pa.int64())])
# Rows lie whole days from now, and the cutoff half a day from the nearest.
NOW, KEPT_DAYS, RETENTION = datetime.now(UTC), 10, "252h"


def table_of_model(model):
    listed = [(device, NOW + timedelta(day), v) for (device, day), v in model.items()]
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, r, strict=True)) for r in listed], SCHEMA)


def check(table, model):
    assert rows(table.scan(SCHEMA.names)) == rows(table_of_model(model))
    newest = {device: (device, day) for device, day in sorted(model)}
    assert rows(table.latest(["v"])) == rows(table_of_model({k: model[k] for k in newest.values()}))

    days = [day for _, day in model]
    span = range(min(days), max(days) + 1) if days else []
    missing = {device: {d for d in span if (device, d) not in model} for device in newest}
    assert table.coverage()["filled"].to_pylist() == [len(span) - len(m) for m in missing.values()]
    found = {device: set() for device in newest}
    for gap in table.gaps().to_pylist():
        first = (gap["start"].date() - NOW.date()).days
        found[gap["device"]] |= set(range(first, first + gap["buckets"]))
    assert found == missing


@pytest.mark.parametrize("seed", range(4))
def test_the_table_agrees_with_its_model_after_every_step(root, table_of, seed):
    choose = random.Random(seed)

    def some_rows():
        return {
            (choose.choice("abc"), -choose.randrange(15)): choose.randrange(99) for _ in "123456"
        }

    model = some_rows()
    if seed % 2:
        table = table_of(table_of_model(model))
        table.upgrade(index_column="ts", entity_columns=["device"], index_granularity="1d")
        table.set_properties({"intarsia.retention": RETENTION})
    else:
        table = create_series(root, index_granularity="1d", retention=RETENTION, ingest_time=True)
        table.append(table_of_model(model))
    history = {table.version(): model}

    for _ in range(30):
        step = choose.choice(["upsert", "upsert", "patch", "maintain", "worker", "rollback"])
        if step == "upsert":
            table.upsert(table_of_model(source := some_rows()))
            model = model | source
        elif step == "patch":
            source = {key: -v for key, v in model.items() if choose.random() < 0.5}
            patch(table, table_of_model(source))
            model = model | source
        elif step == "rollback":
            table.rollback(version=(version := choose.choice(list(history))))
            model = history[version]
        else:
            if step == "maintain":
                table.maintain()
            else:
                with table.start_maintenance(idle="0s") as worker:
                    while not (worker.rounds or worker.errors):
                        time.sleep(0.005)
                assert worker.errors == []
            model = {key: v for key, v in model.items() if -key[1] <= KEPT_DAYS}
        history[table.version()] = model
        check(table, model)
    assert table.verify(deep=True).ok
    assert seed % 2 or table.scan(filter="_ingest_ts IS NULL").count() == 0
