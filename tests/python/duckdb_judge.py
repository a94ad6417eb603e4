"""Answers queries with DuckDB's Iceberg extension: one JSON line in, one out.

It runs in an environment of its own, because the extension needs an older DuckDB than ours.
"""

import json
import sys

import duckdb
import duckdb_extensions
import pyarrow as pa


def serve(home: str) -> None:
    connection = duckdb.connect(
        config={"extension_directory": home, "autoinstall_known_extensions": False, "threads": 1}
    )
    for extension in ("avro", "iceberg"):
        duckdb_extensions.import_extension(extension, con=connection)
        connection.load_extension(extension)
    connection.execute("SET TimeZone = 'UTC'")
    for line in sys.stdin:
        request = json.loads(line)
        try:
            result = connection.execute(request["query"]).to_arrow_table()
            with pa.ipc.new_stream(request["output"], result.schema) as writer:
                writer.write_table(result)
            print(json.dumps(None), flush=True)
        except duckdb.Error as error:
            print(json.dumps(str(error)), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
