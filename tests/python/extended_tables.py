"""A table whose file is extended, where the storage can do that."""

import numpy as np
import pyarrow as pa
from series import create_numbered, numbered


def noise(rows, seed):
    return np.random.default_rng(seed).random(rows)


def noisy_table(root, rows, **options):
    """One file of five row groups, with 48 bytes a row that do not compress."""
    data = numbered(**{f"c{n}": noise(rows, n) for n in range(6)})
    table = create_numbered(root, **options)
    table.append(data, max_rows_per_row_group=rows // 5)
    return table, data


def extended_three_times(root, rows, **options):
    """It gains a column, has one replaced, and gains one five times the size of the rest."""
    table, data = noisy_table(root, rows, **options)
    random = np.random.default_rng(9)
    large = pa.array([random.bytes(300) for _ in range(rows)])
    for name, values in [("added", noise(rows, 7)), ("c2", noise(rows, 8)), ("large", large)]:
        report = table.set_columns(numbered(**{name: values}))
        assert report.bytes_copied > 0
        data = data.drop_columns([name] if name in data.column_names else [])
        data = data.append_column(name, pa.array(values))
    [file] = table.scan().files()
    assert file.path.endswith("-amended.parquet")
    return table, data.select(table.schema().names)
