"""Other engines, as writers of our tables."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest


def change_with_pyiceberg(catalog, table, change):
    """Lets PyIceberg change a table, and makes its commits the next version in the folder."""
    theirs = catalog.register_table("db.t", table.metadata_location())
    change(theirs)
    catalog.drop_table("db.t")
    folder = Path(table.root()) / "metadata"
    Path(theirs.metadata_location).rename(folder / f"v{table.version() + 1}.metadata.json")
    for between in folder.glob("0*.metadata.json"):
        between.unlink()
    table.refresh()


@pytest.fixture
def by_pyiceberg(pyiceberg_catalog):
    return partial(change_with_pyiceberg, pyiceberg_catalog)


def expire_all(theirs):
    """PyIceberg keeps only the heads of branches, and tags."""
    theirs.maintenance.expire_snapshots().older_than(datetime.now(UTC) + timedelta(1)).commit()
