"""Release 0.1 refuses a table that declares a feature it does not know, so it misreads none."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from series import keyed, patch, readings, update

KNOWN_TO_FIRST_RELEASE = {"added-columns", "patches"}


def new_features(table):
    return set(table.info().reader_features) - KNOWN_TO_FIRST_RELEASE


def test_a_patch_with_bases_declares_them(series):
    """It would lay the patch over another engine's later change."""
    patch(series, keyed([("a", 0)], temp=[1.0]))
    assert new_features(series) == {"patch-bases"}


def test_a_batch_id_that_only_the_log_holds_declares_it(series):
    """It would append that batch a second time."""
    series.append(readings([4]), batch_id="a")
    series.expire_snapshots(keep_last=1)
    assert new_features(series) == set()
    series.append(readings([5]))
    series.expire_snapshots(keep_last=1)
    assert new_features(series) == {"batch-log"}


@pytest.mark.disk
def test_a_name_that_passes_to_another_column_declares_that(series, tmp_path):
    """It would read an earlier state's files by the newest name mapping."""
    pq.write_table(readings([4]), tmp_path / "loose.parquet")
    series.new_append().add_data_file(tmp_path / "loose.parquet").commit()
    assert new_features(series) == set()
    series.retype_column("temp", pa.float32())
    assert new_features(series) == {"former-names"}


def test_a_definition_declares_derived_columns(series):
    """It would change an input, and leave the derived cells as they were."""
    series.scan(compute={"twice": "temp * 2"}).to_arrow()
    series.derive({"twice": "temp * 2"}, dry_run=True)
    assert new_features(series) == set()
    series.derive({"twice": "temp * 2"})
    assert new_features(series) == {"derived-columns"}


def test_other_work_keeps_a_table_readable_by_it(series):
    series.add_columns(pa.schema({"x": pa.int64()}))
    update(series, keyed([("a", 0)], x=[1]))
    series.retype_column("x", pa.float64())
    series.tag("renamed", version=3)
    series.rollback(version=4)
    series.maintain()
    assert new_features(series) == set()
