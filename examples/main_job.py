"""Loads a time series, adds a column, fills it by key, and queries it.

Usage: python examples/main_job.py examples/weather.csv lake/air/weather
"""

import sys

import intarsia

csv_file, table_root = sys.argv[1:]

table = intarsia.TimeSeriesTable.create(
    table_root=table_root,
    index_column="time_hour",
    index_type="timestamp",
    index_granularity="1h",
    entity_columns=["origin"],
)
table.append(intarsia.read_file(csv_file))  # The first append sets the schema.

# The values stream from the table back into it, as a new column.
session = intarsia.Session()
session.register_tstable("weather", table)
values = session.sql_reader("SELECT origin, time_hour, (temp - 32) / 1.8 AS temp_c FROM weather")
report = table.set_columns(values)
print(f"Updated {report.rows_updated} rows at version {report.committed_version}")

session.register_tstable("weather", table)  # The table has a new column.
warmest = session.sql(
    "SELECT origin, max(temp_c) AS c FROM weather GROUP BY origin ORDER BY origin"
)
for row in warmest.to_pylist():
    print(f"{row['origin']} reached {row['c']:.1f} C")
