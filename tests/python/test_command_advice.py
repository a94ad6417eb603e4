"""The command's messages name commands, where the library's name Python calls."""

import re
import shutil
from pathlib import Path

import pytest
from commands import run

from intarsia.command.advice import in_command_terms

# No command leads to a message that names one of these.
ONLY_IN_PYTHON = {
    *("commit", "delete_where", "metadata", "new_append", "open"),
    *("overwrite", "remove_metadata", "retype_column"),
}


@pytest.mark.parametrize(
    ("line", "status", "advice"),
    [
        ("scan air.weather --tag t", 1, "`intarsia history` lists its tags"),
        ("delete air.copy --where TRUE", 1, "Run `intarsia relocate` to make it"),
        ("update air.weather january.csv --expect-version 1", 3, "changed. Check that the"),
        ("update air.weather cities.csv --on site", 1, "more columns with --on,"),
        ("sql 'DELETE FROM air.weather'", 1, "with `intarsia backfill`"),
    ],
)
def test_way_out_is_a_command(weather, line, status, advice):
    shutil.copytree(weather.root(), "warehouse/air/copy")
    Path("cities.csv").write_text("site,temp\na,1\n")
    assert advice in run(line, status=status)


def test_every_call_that_the_engine_advises_has_a_command():
    advised = set()
    for source in (Path(__file__).parents[2] / "src").glob("*/*"):
        code = re.sub(r"""(?m)^\s*//.*|'\\?"'""", "", source.read_text())
        for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', code):
            advised.update(re.findall(r"(\w+)\(\)", in_command_terms(text)))
    assert advised == ONLY_IN_PYTHON
