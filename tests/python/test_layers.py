"""The source keeps to the layers that docs/architecture.md lists."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def test_each_folder_includes_only_those_above_it():
    layers = re.findall(r"^\| `src/(\w+)/`", (PROJECT / "docs/architecture.md").read_text(), re.M)
    assert set(layers) == {path.name for path in (PROJECT / "src").iterdir() if path.is_dir()}
    for depth, layer in enumerate(layers):
        for source in (PROJECT / "src" / layer).iterdir():
            included = set(re.findall(r'#include "(\w+)/', source.read_text()))
            assert included <= {"intarsia", *layers[: depth + 1]}, source


def imports_of(node):
    """Those inside functions too, but not those that only the type checker makes."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.If) and ast.unparse(child.test) == "TYPE_CHECKING":
            continue
        if isinstance(child, ast.Import):
            yield from (alias.name for alias in child.names)
        if isinstance(child, ast.ImportFrom):
            yield child.module
            yield from (f"{child.module}.{alias.name}" for alias in child.names)
        yield from imports_of(child)


def test_python_modules_import_each_other_in_no_circle():
    graph = {}
    for source in (PROJECT / "python/intarsia").rglob("*.py"):
        name = ".".join(source.relative_to(PROJECT / "python").with_suffix("").parts)
        graph[name] = set(imports_of(ast.parse(source.read_text()))) - {name}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("intarsia._engine") < order.index("intarsia.table")
