"""What must work on a table of any catalog service. PyIceberg judges each step."""

import pyarrow as pa
from checks import rows
from series import READINGS, keyed, patch, readings, updated

import intarsia


def create_in(catalog, name="db.t") -> intarsia.TimeSeriesTable:
    """At the end it holds readings(range(4))."""
    table = intarsia.Table.from_pyiceberg(catalog.create_table(name, READINGS))
    table.upgrade(
        index_column="ts", entity_columns=["device"], index_granularity="1h", keep_snapshots="0s"
    )
    table.append(readings(range(4)))
    return table


def tell_story(catalog, name):
    def check(expected):
        theirs = catalog.load_table(name)
        assert theirs.metadata_location.removeprefix("file://") == table.metadata_location()
        assert rows(theirs.scan().to_arrow()) == rows(expected)

    table = create_in(catalog, name)
    assert isinstance(table, intarsia.TimeSeriesTable) and table.version() == 3
    table.add_columns(pa.schema([("double", pa.float64())]))
    session = intarsia.Session()
    session.register_tstable("t", table)
    values = session.sql_reader("SELECT device, ts, 2 * temp AS double FROM t")
    assert table.update_rows(values, columns=["double"], expected_version=4).bytes_copied > 0
    filled = pa.Table.from_pylist(
        [row | {"double": 2 * row["temp"]} for row in readings(range(4)).to_pylist()]
    )
    check(filled)

    changes = keyed([("a", 1), ("b", 3)], temp=[10.5, 30.5])
    patch(table, changes.slice(0, 1))
    patch(table, changes.slice(1))
    patched = updated(filled, changes)
    check(filled)
    assert "intarsia-patches" in catalog.load_table(name).refs()
    assert rows(intarsia.Table.from_pyiceberg(catalog.load_table(name))) == rows(patched)
    assert session.sql("SELECT max(temp) AS t FROM t")["t"].to_pylist() == [30.5]
    assert table.latest()["temp"].to_pylist() == [3, 30.5]
    assert table.fold().committed_version == 8
    check(patched)

    table.delete_where("temp = 0", mode="merge-on-read")
    table.delete_where("temp = 2")
    left = [row for row in patched if row["temp"] not in (0, 2)]
    check(left)
    assert rows(table.scan(version=5)) == rows(filled)
    table.rollback(version=7)
    assert rows(table) == rows(patched)
    table.rollback(version=10)
    table.tag("kept")
    assert table.expire_snapshots(keep_last=1).files
    assert table.vacuum("0s", apply=True).files == ()
    check(left)
    assert table.version() == 14 and table.verify(deep=True).ok
