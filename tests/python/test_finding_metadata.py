"""Which metadata file is the newest, whatever its naming and the state of the hint."""

import gzip
import shutil
import uuid
from pathlib import Path

import pytest
from checks import rows
from series import readings

import intarsia


@pytest.fixture
def hint(series, root):
    return root / "metadata/version-hint.text"


@pytest.mark.parametrize("content", [None, "1", "", "soon", "2\n"])
def test_hint_is_only_a_shortcut(series, root, hint, content):
    hint.unlink() if content is None else hint.write_text(content)
    table = intarsia.Table.open(root)
    assert (table.version(), rows(table)) == (2, rows(readings(range(4))))


def test_versions_compare_as_numbers(series, root, hint):
    for n in range(10):
        series.set_properties({"n": str(n)})
    assert hint.read_text() == "12"
    hint.unlink()
    assert intarsia.Table.open(root).version() == 12


@pytest.mark.parametrize(
    "name",
    [
        "v2.gz.metadata.json",
        "v2.metadata.json.gz",
        f"00001-{uuid.UUID(int=7)}.metadata.json",
        f"00001-{uuid.UUID(int=7)}.gz.metadata.json",
    ],
)
def test_either_naming_loads_and_the_next_commit_is_a_plain_v(series, root, name):
    path = Path(series.metadata_location())
    content = path.read_bytes()
    path.with_name(name).write_bytes(gzip.compress(content) if "gz" in name else content)
    for ours in (path, path.with_name("v1.metadata.json")):
        ours.unlink()
    table = intarsia.Table.open(root)
    assert table.version() == 2
    table.append(readings([4]))
    assert Path(table.metadata_location()).name == "v3.metadata.json"
    assert rows(intarsia.Table.open(root)) == rows(readings(range(5)))


def test_other_files_in_the_folder_are_ignored(series, root):
    for name in (".v9.metadata.json.crc", "v9.metadata.json.tmp", "copy.metadata.json"):
        (root / "metadata" / name).write_text("{")
    assert intarsia.Table.open(root).version() == 2


def test_two_files_that_claim_the_newest_version_are_both_named(series, root):
    rival = f"00001-{uuid.UUID(int=7)}.metadata.json"
    shutil.copy(series.metadata_location(), root / "metadata" / rival)
    with pytest.raises(intarsia.CorruptTableError) as caught:
        intarsia.Table.open(root)
    assert rival in str(caught.value) and "v2.metadata.json" in str(caught.value)
    assert rows(intarsia.Table.open(series.metadata_location())) == rows(series)


def test_the_steps_are_offered_one_by_one(series, root, hint):
    assert intarsia.metadata.read_version_hint(root) == 2
    latest = intarsia.metadata.find_latest_metadata(root)
    assert latest == series.metadata_location()
    assert intarsia.metadata.read_metadata_file(latest) == series.metadata()
    hint.unlink()
    assert intarsia.metadata.read_version_hint(root) is None
    with pytest.raises(intarsia.TableNotFoundError):
        intarsia.metadata.find_latest_metadata(root / "data")
