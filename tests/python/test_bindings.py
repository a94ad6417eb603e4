"""Options and reports cross between C++ and Python by the names in the public headers."""

import subprocess
import sys
from pathlib import Path

import pytest

import intarsia

LIST_MEMBERS = Path(__file__).parents[2] / "python/bindings/list_members.py"


def listed(folder, header):
    (folder / "a.h").write_text(header)
    command = [sys.executable, LIST_MEMBERS, folder / "out", folder / "a.h"]
    result = subprocess.run(command, capture_output=True, text=True)
    return result.stderr if result.returncode else (folder / "out").read_text()


def test_a_new_member_is_listed_with_those_of_its_base(tmp_path):
    header = """\
struct Base {
  std::map<int, int> a;  // Not a member: b;
};
struct More : Base {
  int64_t c = int64_t{7} * 24;
  Executor* d = nullptr;
};
enum class Mode : uint8_t { kCopyOnWrite, kOne };
"""
    code = listed(tmp_path, header).partition("Is<More>")[2]
    assert code.split('"')[1::2] == ["a", "c", "d", "copy-on-write", "one"]


def test_a_member_that_cannot_be_listed_fails_the_build(tmp_path):
    assert "bool empty() const" in listed(tmp_path, "struct A {\n  bool empty() const;\n};\n")


@pytest.mark.parametrize("options", [{"dry_rum": True}, {"dry_run": "yes"}])
def test_an_option_that_the_engine_cannot_take_is_not_ignored(series, options):
    with pytest.raises(TypeError):
        series._table.expire_snapshots(options)
    assert intarsia.Table.open(series.root()).version() == series.version()
