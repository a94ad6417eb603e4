"""set_properties(), commit_metadata(), history() and info(), and the standard properties."""

import os

import pyarrow.parquet as pq
import pytest
from checks import refused, rows
from documents import commit_by_hand, current_fields
from manifests import by_field_id, data_paths, live_files, manifest_list, snapshot_id
from series import numbered, readings, update

import intarsia


def test_properties_are_set_and_removed(series, root):
    assert series.set_properties({"owner": "ops", "tier": "gold"}) == 3
    series.set_properties({"tier": None, "never set": None})
    stored = intarsia.Table.open(root).properties()
    assert (stored["owner"], "tier" in stored) == ("ops", False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("write.delete.mode", "sideways"),
        ("write.parquet.compression-codec", "rar"),
        ("write.target-file-size-bytes", "big"),
        ("write.target-file-size-bytes", "0"),
        ("write.metadata.metrics.default", "some"),
        ("history.expire.min-snapshots-to-keep", "0"),
        ("gc.enabled", "perhaps"),
        ("schema.name-mapping.default", "{"),
    ],
)
def test_bad_value_of_a_known_property_is_refused(series, name, value):
    with refused(series, intarsia.InputError, name):
        series.set_properties({"owner": "ops", name: value})


def test_codec_property_reaches_appended_and_spliced_chunks(table_of):
    properties = {"write.parquet.compression-codec": "gzip"}
    table = table_of(numbered(x=[1]), keys=["id"], properties=properties)
    update(table, numbered(x=[2]))
    group = pq.read_metadata(*data_paths(table)).row_group(0)
    assert [group.column(n).compression for n in (0, 1)] == ["GZIP", "GZIP"]


def test_size_properties_split_files_and_row_groups(table_of):
    sizes = {
        "write.target-file-size-bytes": "200000",
        "write.parquet.row-group-size-bytes": "50000",
    }
    table = table_of(numbered(x=[os.urandom(1000) for _ in range(1000)]), properties=sizes)
    assert 4 <= len(data_paths(table)) <= 7
    assert sum(pq.read_metadata(path).num_row_groups for path in data_paths(table)) >= 15


def test_metrics_properties_decide_which_bounds_are_kept(table_of):
    modes = {
        "write.metadata.metrics.default": "counts",
        "write.metadata.metrics.column.short": "truncate(2)",
        "write.metadata.metrics.column.whole": "full",
    }
    table = table_of(numbered(short=["abc"], whole=["a" * 40]), properties=modes)
    assert by_field_id(live_files(table)[0]["upper_bounds"]) == {2: b"ac", 3: b"a" * 40}


@pytest.mark.disk
def test_data_path_property_places_new_files(table_of, tmp_path):
    table = table_of(numbered(x=[1]), properties={"write.data.path": str(tmp_path / "elsewhere")})
    assert [path.parent for path in data_paths(table)] == [tmp_path / "elsewhere"]
    assert rows(table) == rows(numbered(x=[1]))


def test_small_manifests_are_merged(table_of, judges):
    parts = [numbered(n, x=[n]) for n in range(12)]
    table = table_of(*parts, properties={"commit.manifest.min-count-to-merge": "4"})
    assert len(manifest_list(table)) <= 4
    judges.agree(table, *parts)


def test_what_we_do_not_understand_is_kept(series):
    def embellish(metadata):
        metadata["vendor-note"] = {"kept": [1, 2]}
        metadata["snapshots"][0]["vendor-flag"] = True
        metadata["statistics"] = [statistics]

    statistics = {
        "snapshot-id": snapshot_id(series),
        "statistics-path": f"{series.root()}/metadata/theirs.stats",
        "file-size-in-bytes": 100,
        "file-footer-size-in-bytes": 50,
        "blob-metadata": [],
    }
    commit_by_hand(series, embellish)
    series.append(readings([4]))
    metadata = series.metadata()
    assert metadata["vendor-note"] == {"kept": [1, 2]}
    assert (metadata["snapshots"][0]["vendor-flag"], metadata["statistics"]) == (True, [statistics])


def test_snapshot_log_stays_in_order_when_our_clock_is_behind(series):
    def an_hour_ahead(metadata):
        metadata["last-updated-ms"] += 3_600_000
        for entry in (*metadata["snapshots"], *metadata["snapshot-log"]):
            entry["timestamp-ms"] += 3_600_000

    commit_by_hand(series, an_hour_ahead)
    series.append(readings([4]))
    metadata = series.metadata()
    times = [entry["timestamp-ms"] for entry in metadata["snapshot-log"]]
    assert times[0] <= times[1] <= metadata["last-updated-ms"]


def test_changed_metadata_is_committed_as_the_next_version(series, root):
    metadata = series.metadata()
    metadata["properties"]["owner"] = "ops"
    assert "owner" not in series.metadata()["properties"]
    assert series.commit_metadata(metadata) == 3
    assert intarsia.Table.open(root).properties()["owner"] == "ops"


def test_metadata_from_a_stale_handle_is_a_conflict(series, root):
    intarsia.Table.open(root).append(readings([4]))
    with refused(series, intarsia.ConflictError):
        series.commit_metadata(series.metadata())


BAD_EDITS = {
    "no schemas": lambda m: m.pop("schemas"),
    "unknown snapshot": lambda m: m["refs"].update(t={"snapshot-id": 1, "type": "tag"}),
    "another table": lambda m: m.update({"table-uuid": "00000000-0000-0000-0000-000000000000"}),
    "older format": lambda m: m.update({"format-version": 1}),
    "reused ids": lambda m: m.update({"last-column-id": 1}),
    "repeated id": lambda m: current_fields(m)[3].update(id=current_fields(m)[2]["id"]),
    "no key column": lambda m: current_fields(m).pop(0),
    "bad property": lambda m: m["properties"].update({"write.delete.mode": "sideways"}),
}


@pytest.mark.parametrize("case", BAD_EDITS)
def test_metadata_that_would_break_the_table_is_refused(series, case):
    metadata = series.metadata()
    BAD_EDITS[case](metadata)
    with refused(series, intarsia.IntarsiaError):
        series.commit_metadata(metadata)


def test_history_gives_versions_operations_and_row_counts(series):
    series.tag("first")
    series.append(readings([4]))
    series.delete_where("temp = 4")
    history = series.history().snapshots
    assert [(each.version, each.operation, each.total_rows) for each in history] == [
        (2, "append", 8),
        (4, "append", 10),
        (5, "delete", 8),
    ]
    assert (history[1].added_rows, history[2].deleted_rows) == (2, 2)
    assert [list(each.refs) for each in history] == [["first"], [], ["main"]]
    assert history[1].parent_id == history[0].snapshot_id


def test_info_describes_the_handles_version(series):
    series.append(readings([4]))
    info = series.info()
    assert (info.version, info.format_version, info.rows, info.files) == (3, 2, 10, 2)
    assert info.size_bytes == sum(path.stat().st_size for path in data_paths(series))
    assert (info.schema, info.index) == (series.schema(), series.index_spec())
    assert (info.snapshot_id, info.snapshots) == (snapshot_id(series), 2)
