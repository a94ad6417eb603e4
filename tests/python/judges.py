"""Other engines, as readers of what we write."""

import json
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from checks import rows
from pyiceberg.table import StaticTable
from stores import server_of_environment

import intarsia

ENVIRONMENT = Path(__file__).parents[2] / ".venv"


def _is_on_minio(table: intarsia.Table) -> bool:
    return table.root().startswith("s3://")


def read_with_pyiceberg(table: intarsia.Table, filter: str = "true") -> pa.Table:
    settings = server_of_environment().pyiceberg_properties if _is_on_minio(table) else {}
    return StaticTable.from_metadata(table.root(), settings).scan(row_filter=filter).to_arrow()


class DuckDb:
    """The client of duckdb_judge.py."""

    def __init__(self, scratch: Path) -> None:
        self._output = scratch / "result.arrows"
        python = ENVIRONMENT / "duckdb-judge/bin/python"
        self._process = subprocess.Popen(
            [python, Path(__file__).with_name("duckdb_judge.py"), scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def read(self, table: intarsia.Table, filter: str = "true") -> pa.Table:
        if _is_on_minio(table):
            pytest.skip("this DuckDB has no extension for S3")
        query = f"SELECT * FROM iceberg_scan('{table.root()}') WHERE {filter}"
        request = json.dumps({"query": query, "output": str(self._output)})
        print(request, file=self._process.stdin, flush=True)
        error = json.loads(self._process.stdout.readline())
        assert error is None, error
        return pa.ipc.open_stream(self._output.read_bytes()).read_all()

    def close(self) -> None:
        self._process.communicate()


class Judges:
    def __init__(self, duckdb: DuckDb) -> None:
        self.duckdb = duckdb

    def agree(self, table: intarsia.Table, *expected, filter: str = "true") -> None:
        """Checks that we, PyIceberg and DuckDB all read the `expected` rows.

        With a filter, each engine also prunes by the bounds and partitions that we wrote.
        """
        wanted = rows(*expected)
        assert rows(table.scan(filter=filter)) == wanted
        assert rows(read_with_pyiceberg(table, filter)) == wanted
        assert _is_on_minio(table) or rows(self.duckdb.read(table, filter)) == wanted

    def see(self, table: intarsia.Table, *expected) -> None:
        """Checks what PyIceberg and DuckDB read, which with patches pending is not what we do."""
        assert rows(read_with_pyiceberg(table)) == rows(*expected)
        assert _is_on_minio(table) or rows(self.duckdb.read(table)) == rows(*expected)
