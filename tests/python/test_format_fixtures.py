"""A table that any release wrote opens in every later one. format_fixtures.py made these."""

import json
import shutil

import pytest
from checks import rows
from format_fixtures import FIXTURES, listed, observe, readings

import intarsia

EXPECTATIONS = sorted(FIXTURES.glob("format-*/*.json"))


@pytest.fixture(params=EXPECTATIONS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def kept(request, root):
    """A copy of a kept table, and what the release that wrote it saw."""
    shutil.copytree(request.param.with_suffix(""), root)
    return intarsia.Table.open(root), json.loads(request.param.read_text(encoding="utf-8"))


def test_the_first_format_and_the_current_one_have_tables(series):
    current = series.info().table_format.rpartition(".")[0]
    assert {"format-0.1", f"format-{current}"} <= {path.parent.name for path in EXPECTATIONS}


def test_a_kept_table_reads_as_it_did(kept):
    table, expected = kept
    assert observe(table) == expected
    assert table.verify(deep=True).ok


def test_its_indexes_give_what_its_rows_do(kept):
    table, expected = kept
    if index := expected["index"]:
        by_time = sorted(expected["rows"], key=lambda row: row[index["index_column"]])
        newest = {str([row[name] for name in index["entity_columns"]]): row for row in by_time}
        assert listed(table.latest()) == sorted(newest.values(), key=json.dumps)
        assert sum(table.coverage(every="1d")["filled"].to_pylist()) > 0
    assert table.scan().count() == len(expected["rows"])


def test_it_can_be_upgraded_and_maintained(kept):
    table, expected = kept
    table.relocate()
    table.upgrade()
    table.maintain()
    assert observe(table) == expected | {"version": table.version()}
    assert table.verify(deep=True).ok
    if "station" in table.schema().names:
        before = rows(table)
        assert table.append(readings(range(4)), batch_id="first").duplicate
        table.append(readings(range(9, 10)))
        assert rows(table) == before + rows(readings(range(9, 10)))
