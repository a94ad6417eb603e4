"""A damaged file gives an error that names it: never a crash, and never fewer rows."""

import random
from pathlib import Path

import pytest
from checks import refused, rows, unchanged
from documents import commit_by_hand, current_fields
from manifests import (
    EQUALITY_DELETES,
    POSITION_DELETES,
    current_snapshot,
    live_files,
    local,
    manifest_list,
    rewrite_avro,
)
from series import create_series, keyed, readings, update

import intarsia

FILES = {
    "metadata": lambda table: table.metadata_location(),
    "manifest list": lambda table: current_snapshot(table)["manifest-list"],
    "manifest": lambda table: manifest_list(table)[0]["manifest_path"],
    "data": lambda table: live_files(table)[0]["file_path"],
    "position deletes": lambda table: live_files(table, POSITION_DELETES)[0]["file_path"],
    "equality deletes": lambda table: live_files(table, EQUALITY_DELETES)[0]["file_path"],
}


@pytest.fixture
def with_deletes(root, format_version):
    table = create_series(root, format_version=format_version)
    table.append(readings(range(6)))
    table.delete_where("temp = 0", "merge-on-read")
    table.delete_by_equality(readings([1]).select(["note"]), ["note"])
    return table


def read_afresh(table):
    return rows(intarsia.Table.open(table.metadata_location()))


@pytest.mark.parametrize("kind", FILES)
def test_empty_cut_off_garbled_or_missing_file_is_named(with_deletes, kind):
    path = local(FILES[kind](with_deletes))
    whole = path.read_bytes()
    for content in (b"", whole[:20], random.Random(0).randbytes(len(whole)), None):
        path.unlink() if content is None else path.write_bytes(content)
        with pytest.raises(
            (intarsia.CorruptTableError, intarsia.TableNotFoundError), match=path.name
        ) as caught:
            read_afresh(with_deletes)
        assert Path(caught.value.path) == path


@pytest.mark.parametrize("kind", ["manifest list", "manifest"])
def test_avro_file_cut_between_blocks_is_noticed(with_deletes, kind):
    path = local(FILES[kind](with_deletes))
    whole = path.read_bytes()
    sync_marker = whole[-16:]
    path.write_bytes(whole[: whole.index(sync_marker) + 16])
    with pytest.raises(intarsia.CorruptTableError, match=path.name):
        read_afresh(with_deletes)


@pytest.mark.parametrize("kind", FILES)
def test_file_cut_anywhere_never_gives_other_rows(with_deletes, kind):
    path = local(FILES[kind](with_deletes))
    whole = path.read_bytes()
    for size in range(1, len(whole), len(whole) // 40):
        path.write_bytes(whole[:size])
        try:
            # A deletion vector is whole even when the footer behind it is not.
            assert read_afresh(with_deletes) == rows(readings(range(2, 6)))
        except intarsia.CorruptTableError as error:
            assert path.name in str(error)


@pytest.mark.parametrize("kind", FILES)
def test_changed_bytes_never_crash_the_process(with_deletes, kind):
    path = local(FILES[kind](with_deletes))
    whole, generator, noticed = path.read_bytes(), random.Random(kind), 0
    for _ in range(60):
        changed = bytearray(whole)
        changed[generator.randrange(len(whole))] ^= 1 << generator.randrange(8)
        path.write_bytes(changed)
        try:
            intarsia.Table.open(with_deletes.metadata_location()).scan().to_arrow()
        except intarsia.IntarsiaError:
            noticed += 1
    assert noticed > 0


def test_missing_newest_metadata_never_falls_back_to_an_older_one(series, root):
    Path(series.metadata_location()).unlink()
    with pytest.raises(intarsia.CorruptTableError, match="v2.metadata.json"):
        intarsia.Table.open(root)


def test_damaged_newest_metadata_never_falls_back_to_an_older_one(series, root):
    (root / "metadata/v3.metadata.json").write_text('{"format-version": 2')
    with pytest.raises(intarsia.CorruptTableError, match="v3.metadata.json"):
        intarsia.Table.open(root)


@pytest.mark.parametrize(
    "change",
    [
        {"current-snapshot-id": 12345, "refs": {}},
        {"current-schema-id": 99},
        {"schemas": "none"},
        {"default-spec-id": 99},
        {"format-version": "two"},
        {"snapshots": [{}]},
    ],
    ids=str,
)
def test_metadata_that_makes_no_sense_is_named(series, root, change):
    path = commit_by_hand(series, lambda metadata: metadata.update(change))
    with pytest.raises(intarsia.CorruptTableError, match=path.name):
        intarsia.Table.open(root).scan().to_arrow()


def test_update_of_a_damaged_file_changes_nothing(series):
    path = local(FILES["data"](series))
    path.write_bytes(path.read_bytes()[:-10])
    with refused(series, intarsia.CorruptTableError, path.name):
        update(series, keyed([("a", 1)], temp=[0.0]))


def test_streamed_scan_reports_a_missing_file(series):
    path = local(FILES["data"](series))
    path.unlink()
    with pytest.raises(intarsia.CorruptTableError, match=path.name):
        series.scan().to_reader().read_all()


@pytest.mark.parametrize("kind", ["manifest list", "manifest"])
def test_expiry_deletes_nothing_when_a_kept_snapshot_cannot_be_read(series, root, kind):
    series.overwrite(readings([9]))
    local(FILES[kind](series)).write_bytes(b"damaged")
    with unchanged(series), pytest.raises(intarsia.CorruptTableError):
        intarsia.Table.open(root).expire_snapshots(keep_last=1)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"file_format": "ORC"}, "ORC"),
        ({"file_format": "AVRO"}, "Avro"),
        ({"key_metadata": b"key"}, "encrypt"),
    ],
)
def test_other_data_formats_and_encryption_are_refused_by_name(series, root, change, named):
    rewrite_avro(
        FILES["manifest"](series), lambda _, records: records[0]["data_file"].update(change)
    )
    with pytest.raises(intarsia.UnsupportedError, match=f"(?i){named}"):
        intarsia.Table.open(root).scan().to_arrow()


def test_format_4_is_refused_by_name(series, root):
    commit_by_hand(series, lambda metadata: metadata.update({"format-version": 4}))
    with pytest.raises(intarsia.UnsupportedError, match="version 4"):
        intarsia.Table.open(root)


def test_variant_column_is_refused_by_name_and_the_others_are_read(root):
    def add_variant(metadata):
        field = {"id": 99, "name": "blob", "type": "variant", "required": False}
        current_fields(metadata).append(field)
        metadata["last-column-id"] = 99

    table = create_series(root, format_version=3)
    table.append(readings([0]))
    commit_by_hand(table, add_variant)
    table.refresh()
    with pytest.raises(intarsia.UnsupportedError, match="blob.*variant"):
        table.scan().to_arrow()
    assert rows(table.scan(["temp"])) == rows(readings([0]).select(["temp"]))
