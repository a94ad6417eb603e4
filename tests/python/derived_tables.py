"""A small time series with derived columns, and ways to look at them."""

import pyarrow as pa
import pyarrow.compute as pc
from series import create_series, readings

import intarsia

CHAIN = {"twice": "temp * 2", "total": "rolling_sum(twice, '3h')", "rise": "temp - lag(temp)"}


def derived_series(root, hours=range(6), definitions=CHAIN, **options):
    table = create_series(root, **options)
    table.append(readings(hours))
    table.derive(definitions)
    return table


def cells(table, name, device="a") -> list:
    """In the order of time."""
    return table.scan(filter=f"device = '{device}'").to_arrow().sort_by("ts")[name].to_pylist()


def stale(table) -> dict[str, int]:
    return {row["name"]: row["stale_rows"] for row in table.derived().to_pylist()}


def assert_chain_holds(table):
    for device in "ab":
        times, temps = cells(table, "ts", device), cells(table, "temp", device)
        pairs = list(zip(times, temps, strict=True))
        assert cells(table, "twice", device) == [2 * temp for temp in temps]
        assert cells(table, "total", device) == [
            sum(2 * temp for at, temp in pairs if 0 <= (end - at).total_seconds() < 3 * 3600)
            for end in times
        ]
        rises = [temps[i] - temps[i - 1] for i in range(1, len(temps))]
        assert cells(table, "rise", device) == [None, *rises]
    assert not any(stale(table).values())


def plus(amount, reads="temp", version="1", before=lambda batch: None):
    def compute(batch):
        before(batch)
        return pc.add(batch[reads], amount)

    return intarsia.Function(compute, reads=[reads], type=pa.float64(), version=version)


def appending(data):
    """A change for PyIceberg to make. The columns that `data` lacks are null."""
    return lambda theirs: theirs.append(
        pa.Table.from_pylist(data.to_pylist(), theirs.schema().as_arrow())
    )


def setting(filter, **values):
    def change(theirs):
        changed = [row | values for row in theirs.scan(filter).to_arrow().to_pylist()]
        theirs.overwrite(pa.Table.from_pylist(changed, theirs.schema().as_arrow()), filter)

    return change
