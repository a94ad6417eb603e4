"""What `Session` needs to run queries on DuckDB."""
