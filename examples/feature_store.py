"""A feature store: features that late rows and corrections keep right, and a training set.

Usage: python feature_store.py FOLDER

The purchases and the labels are generated.
"""

import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import intarsia

START = datetime(2024, 1, 1, tzinfo=UTC)
DAYS = 90
CUSTOMERS = [f"customer-{number:03}" for number in range(100)]
FEATURES = {
    "spend_7d": "coalesce(rolling_sum(cents, '7d'), 0)",
    "count_7d": "rolling_count(cents, '7d')",
}


def generate_purchases(draw: random.Random) -> pa.Table:
    seconds = sorted(draw.sample(range(DAYS * 86_400), 2000))
    return pa.table(
        {
            "customer": draw.choices(CUSTOMERS, k=len(seconds)),
            "ts": [START + timedelta(seconds=second) for second in seconds],
            "cents": [draw.randrange(100, 10_000) for _ in seconds],
        }
    )


def generate_labels(draw: random.Random) -> pa.Table:
    days = [draw.randrange(7, DAYS) for _ in range(300)]
    return pa.table(
        {
            "customer": draw.choices(CUSTOMERS, k=len(days)),
            "ts": [START + timedelta(days=day) for day in days],
            "churned": [draw.random() < 0.1 for _ in days],
        }
    )


def risk(batch: pa.RecordBatch) -> pa.Array:
    """How large a purchase is beside the week's. A model's `predict` would take its place."""
    return pc.divide(batch["cents"], pc.add(batch["spend_7d"], 5000.0))


def show_repairs(table: intarsia.Table, what: str, version_before: int) -> None:
    changed = table.changes(version_before).read_all()
    updated = changed.filter(pc.field("change") == "update")
    print(f"{what} changed {len(updated)} stored rows, of {table.info().rows:,}.")


def main(folder: Path) -> None:
    draw = random.Random(1)
    purchases = generate_purchases(draw)
    is_late = pa.array([number % 200 == 50 for number in range(len(purchases))])
    late, punctual = purchases.filter(is_late), purchases.filter(pc.invert(is_late))

    table = intarsia.TimeSeriesTable.create(
        table_root=folder / "purchases",
        index_column="ts",
        index_type="timestamp",
        entity_columns=["customer"],
    )
    table.append(punctual[:1500])
    score = intarsia.Function(risk, reads=["cents", "spend_7d"], type=pa.float64(), version="1")
    table.derive({**FEATURES, "risk": score})

    # From here on, no step mentions a feature. Each commit computes those that it affects.
    report = table.append(punctual[1500:])
    show_repairs(table, f"{report.row_count} new purchases", report.starting_version)
    report = table.append(late)
    show_repairs(table, f"{report.row_count} late purchases", report.starting_version)
    refunds = purchases.take([300, 900, 1500]).set_column(2, "cents", [[0, 0, 0]])
    corrected = table.upsert(refunds)
    show_repairs(table, f"{corrected.rows_updated} refunds", corrected.starting_version)
    print(f"Stale rows: {pc.sum(table.derived()['stale_rows'])}")

    # A stored window ends at a purchase, which may lie weeks before a label. These end at the
    # label. The tag keeps the rows as they are now, so that the same set can be built again.
    table.tag("training")
    training = table.join_asof(
        generate_labels(draw), ["risk"], compute=FEATURES, allow_exact_matches=False, tag="training"
    ).to_arrow()
    pq.write_table(training, folder / "training.parquet")
    quiet = training.filter(pc.field("count_7d") == 0)
    print(f"Wrote {len(training)} labels, of which {len(quiet)} follow a week with no purchase.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
