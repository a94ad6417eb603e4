"""Functions that derived columns are computed with."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from intarsia import _arguments as check
from intarsia._engine import core
from intarsia._executors import Computation, Executor, to_engine_executor


class Function:
    """A function of one row, for `Table.derive`. A table stores `reads` and `version`, never code.

    Args:
        compute: Takes a batch of the `reads` columns, and returns an array for the same rows. A
            class is called once in each process, to load a model, and its object takes the batches.
        type: The column's Arrow type.
        version: Change it when the function changes, and the column is computed again.
    """

    def __init__(
        self,
        compute: Callable[[pa.RecordBatch], object] | type,
        *,
        reads: Sequence[str],
        type: pa.DataType,
        version: str,
    ) -> None:
        if not callable(compute):
            check.refuse_type("compute", "a function", compute)
        self.compute = compute
        self.reads = check.names("reads", reads)
        self.type = check.data_type("type", type)
        self.version = check.text("version", version)

    def __repr__(self) -> str:
        return f"Function(reads={self.reads!r}, type={self.type}, version={self.version!r})"


def to_engine_columns(
    columns: object, table: core.Table, executor: Executor | None
) -> list[dict[str, Any]]:
    if not isinstance(columns, Mapping):
        check.refuse_type("columns", "a dict of names and definitions", columns)
    to_engine_executor(executor, table)  # A wrong one is refused even if no function needs it.

    def column(name: str, definition: object) -> dict[str, Any]:
        if definition is None:
            return {"name": name}
        if isinstance(definition, str):
            return {"name": name, "expression": check.text(name, definition)}
        if not isinstance(definition, Function):
            check.refuse_type(
                f"The definition of {name!r}", "a str, a Function or None", definition
            )
        schema = pa.schema([(name, definition.type)])
        computation = Computation(definition.compute, [name], schema, table.root())
        function = dict(
            compute=computation.start(),
            reads=definition.reads,
            type=definition.type,
            version=definition.version,
            executor=to_engine_executor(executor, table, computation),
        )
        return {"name": name, "function": function}

    return [column(check.text("A column's name", name), value) for name, value in columns.items()]
