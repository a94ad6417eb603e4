"""intarsia.format-version and intarsia.reader-features keep old code away from newer tables."""

import pytest
from checks import refused, rows
from documents import commit_by_hand
from series import keyed, numbered, readings, update

import intarsia

FORMAT, FEATURES = "intarsia.format-version", "intarsia.reader-features"


def declare(table, name, value):
    commit_by_hand(table, lambda metadata: metadata["properties"].update({name: value}))


def test_new_tables_record_the_format(series, table_of):
    for table in (series, table_of(numbered(x=[1]))):
        assert table.properties()[FORMAT] == table.info().table_format == "0.1.0"


@pytest.mark.parametrize("version", ["0.0.1", "0.1.7", "0.1.10"])
def test_older_format_or_newer_patch_is_used_as_it_is(series, root, version):
    declare(series, FORMAT, version)
    table = intarsia.Table.open(root)
    table.append(readings([4]))
    assert (table.properties()[FORMAT], rows(table)) == (version, rows(readings(range(5))))


def test_plain_iceberg_table_stays_plain(table_of):
    table = table_of(numbered(x=[1]), keys=["id"])
    commit_by_hand(table, lambda metadata: metadata["properties"].clear())
    table.refresh()
    update(table, numbered(x=[2]))
    assert FORMAT not in table.properties()
    assert (table.info().table_format, rows(table)) == (None, rows(numbered(x=[2])))


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        (FORMAT, "0.2.0", "0.2.0"),
        (FORMAT, "0.10.0", "0.10.0"),
        (FORMAT, "1.0.0", "1.0.0"),
        (FEATURES, "added-columns,wormholes", "wormholes"),
    ],
)
def test_newer_table_is_refused_for_reading_and_writing(series, root, judges, name, value, named):
    declare(series, name, value)
    for call in (
        lambda: intarsia.Table.open(root).scan().to_arrow(),
        series.refresh,
        lambda: series.append(readings([4])),
        lambda: series.set_properties({"owner": "ops"}),
    ):
        with refused(series, intarsia.UnsupportedError, f"(?is){named}.*upgrade Intarsia"):
            call()
    assert rows(judges.duckdb.read(series)) == rows(readings(range(4)))


def test_format_that_is_no_version_is_refused(series, root):
    declare(series, FORMAT, "soon")
    with pytest.raises((intarsia.UnsupportedError, intarsia.CorruptTableError), match="soon"):
        intarsia.Table.open(root)


@pytest.mark.parametrize(("name", "value"), [(FORMAT, "9.0.0"), (FEATURES, "wormholes")])
def test_user_cannot_lock_themselves_out(series, name, value):
    with refused(series, intarsia.IntarsiaError):
        series.set_properties({name: value})


def test_update_declares_no_reader_feature(series):
    update(series, keyed([("a", 1)], temp=[0.0]))
    assert not series.properties().get(FEATURES)
