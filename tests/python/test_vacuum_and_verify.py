import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from checks import folder_contents, refused, rows, unchanged
from manifests import data_paths, manifest_list, rewrite_avro
from series import keyed, numbered, patch, readings

import intarsia


def litter(table, name):
    path = Path(table.root()) / name
    path.parent.mkdir(exist_ok=True)
    path.write_text("litter")
    return path


def age_everything(folder):
    for path in Path(folder).rglob("*"):
        os.utime(path, (0, 0))


def test_vacuum_lists_and_then_deletes_only_old_unused_files(series, tmp_path):
    patch(series, keyed([("a", 1)], temp=[9.0]))
    series.delete_where("temp = 0", "merge-on-read")
    series.optimize()
    (tmp_path / "outside").mkdir()
    outside = litter(series, "../outside/precious")
    (Path(series.root()) / "data/link").symlink_to(outside.parent)
    litter(series, "notes.txt")
    kept = folder_contents(series.root())
    unused = {
        litter(series, name)
        for name in ("data/x/lost.parquet", "metadata/lost.avro", "metadata/.v9.tmp")
    }
    age_everything(tmp_path)
    fresh = litter(series, "data/fresh.parquet")

    with unchanged(series):
        listed = series.vacuum(timedelta(hours=1))
    assert {Path(file.path) for file in listed.files} == unused and listed.file_size_bytes == 18
    assert len({file.reason for file in listed.files}) == 3
    assert series.vacuum("1h", apply=True).files == listed.files
    assert folder_contents(series.root()) == kept | {fresh: b"litter"} and outside.exists()


def test_vacuum_and_a_write_in_progress(series):
    append = series.new_append()
    append.add(readings([8]))
    assert not series.vacuum("1h", apply=True).files
    append.commit()

    append = series.new_append()
    append.add(readings([9]))
    age_everything(series.root())
    assert len(series.vacuum("1h", apply=True).files) == 1
    with refused(series, intarsia.StorageError, "vacuum"):
        append.commit()


def test_a_stale_handle_spares_newer_commits(series):
    other = intarsia.Table.open(series.root())
    other.append(readings([9]))
    age_everything(series.root())
    assert not series.vacuum("1h", apply=True).files


def test_what_vacuum_refuses(series, tmp_path):
    litter(series, "data/lost.parquet")
    age_everything(series.root())
    with refused(series, intarsia.InputError, "in the past"):
        series.vacuum(datetime.now(UTC) + timedelta(hours=1), apply=True)
    with refused(series, ValueError, "time zone"):
        series.vacuum(datetime(2020, 1, 1), apply=True)
    copy = intarsia.Table.open(shutil.copytree(series.root(), tmp_path / "copy"))
    with refused(copy, intarsia.UnsupportedError, "relocate"):
        copy.vacuum("1h", apply=True)
    Path(manifest_list(series)[0]["manifest_path"]).write_bytes(b"torn")
    with refused(series, intarsia.CorruptTableError):
        series.vacuum("1h", apply=True)


def test_verify_checks_every_kept_snapshot(series):
    (first,) = data_paths(series)
    patch(series, keyed([("a", 1)], temp=[9.0]))
    series.fold()
    report = series.verify(deep=True)
    assert (report.ok, report.snapshots, report.files, report.rows) == (True, 3, 3, 16)
    first.unlink()
    with unchanged(series):
        report = series.verify()
    assert not report.ok and {problem.path for problem in report.problems} == {str(first)}
    assert rows(series)


def test_only_a_deep_check_finds_damaged_pages(series):
    (path,) = data_paths(series)
    content = bytearray(path.read_bytes())
    content[pq.read_metadata(path).row_group(0).column(1).data_page_offset - 1] ^= 1
    path.write_bytes(content)
    assert series.verify().ok
    assert [problem.path for problem in series.verify(deep=True).problems] == [str(path)]


def test_a_deep_check_finds_wrong_bounds(table_of):
    table = table_of(numbered(v=[1, 2, 9]))

    def lower_the_upper_bound(header, entries):
        entries[0]["data_file"]["upper_bounds"][1]["value"] = (5).to_bytes(8, "little")

    rewrite_avro(manifest_list(table)[0]["manifest_path"], lower_the_upper_bound)
    (problem,) = table.verify(deep=True).problems
    assert "9 in 'v', outside its recorded bounds" in problem.message


def test_a_deep_check_finds_repeated_keys(series):
    (path,) = data_paths(series)
    twin = shutil.copy(path, path.with_name("twin.parquet"))
    series.append(readings(range(4, 8)))

    def point_at_the_twin(header, entries):
        entries[0]["data_file"] |= {
            "file_path": str(twin),
            "file_size_in_bytes": twin.stat().st_size,
            "lower_bounds": None,
            "upper_bounds": None,
        }

    rewrite_avro(manifest_list(series)[0]["manifest_path"], point_at_the_twin)
    (problem,) = series.verify(deep=True).problems
    assert "8 of the table's rows share" in problem.message


def test_verify_passes_the_tables_of_other_engines(pyiceberg_catalog):
    data = pa.table({"id": [1, None], "s": ["x" * 40, None], "f": [float("nan"), -0.0]})
    theirs = pyiceberg_catalog.create_table("db.t", data.schema)
    theirs.append(data)
    assert intarsia.Table.open(theirs.metadata_location).verify(deep=True).problems == ()
