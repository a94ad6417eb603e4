"""The source keeps to the layers that docs/architecture.md lists."""

import re
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def test_each_folder_includes_only_those_above_it():
    layers = re.findall(r"^\| `src/(\w+)/`", (PROJECT / "docs/architecture.md").read_text(), re.M)
    assert set(layers) == {path.name for path in (PROJECT / "src").iterdir() if path.is_dir()}
    for depth, layer in enumerate(layers):
        for source in (PROJECT / "src" / layer).iterdir():
            included = set(re.findall(r'#include "(\w+)/', source.read_text()))
            assert included <= {"intarsia", *layers[: depth + 1]}, source
