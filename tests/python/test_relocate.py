"""A copied or moved folder reads as it is, and relocate() makes it a table of its own."""

import shutil

import pytest
from checks import refused, rows, unchanged
from series import READINGS, create_series, keyed, readings, update

import intarsia

ROWS = readings([1, 2, 24])


@pytest.fixture
def original(root, format_version):
    """ROWS, after a tag and a delete that names its data file by path."""
    table = create_series(
        root, schema=READINGS, partition_by=["day(ts)"], format_version=format_version
    )
    table.append(readings([0, 1, 2, 24]))
    table.tag("whole")
    table.delete_where("temp = 0", "merge-on-read")
    return table


@pytest.fixture
def copy(original, tmp_path):
    return intarsia.Table.open(shutil.copytree(original.root(), tmp_path / "copy"))


def test_copy_reads_its_own_files(copy, root):
    for path in root.rglob("*.*"):
        path.write_bytes(b"not the copy's concern")
    assert rows(copy) == rows(ROWS)


def test_moved_folder_reads_as_it_is(original, root, tmp_path):
    moved = intarsia.Table.open(root.rename(tmp_path / "moved"))
    assert (moved.root(), rows(moved)) == (str(tmp_path / "moved"), rows(ROWS))


def test_writing_to_a_copy_is_refused_with_the_way_out(original, copy):
    for write in (
        lambda: copy.append(readings([9])),
        lambda: update(copy, keyed([("a", 1)], temp=[0.0])),
        lambda: copy.delete_where("TRUE"),
        lambda: copy.set_properties({"owner": "ops"}),
        lambda: copy.expire_snapshots(keep_last=1),
    ):
        with unchanged(original), refused(copy, intarsia.IntarsiaError, r"relocate\(\)"):
            write()


def test_relocated_copy_stands_alone_for_every_engine(original, copy, root, judges):
    with unchanged(original):
        assert copy.relocate() == original.version() + 1
    assert copy.metadata()["table-uuid"] != original.metadata()["table-uuid"]
    shutil.rmtree(root)
    judges.agree(copy, ROWS)
    assert rows(copy.scan(tag="whole")) == rows(readings([0, 1, 2, 24]))


def test_changes_and_cleanup_after_relocating_never_touch_the_original(original, copy, judges):
    with unchanged(original):
        copy.relocate()
        copy.drop_tag("whole")
        copy.delete_where("temp = 1", "merge-on-read")
        judges.agree(copy, readings([2, 24]))
        copy.overwrite(readings([9]))
        copy.expire_snapshots(keep_last=1)
    judges.agree(copy, readings([9]))


def test_same_folder_through_a_link_is_no_copy(series, root, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(root)
    intarsia.Table.open(link).append(readings([4]))
    link.unlink()
    assert rows(intarsia.Table.open(root)) == rows(readings(range(5)))
