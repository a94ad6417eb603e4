"""Tables and reports in a notebook."""

from xml.etree import ElementTree

import pyarrow as pa
from series import create_series, readings


def cells(shown):
    """Parsing it as XML also shows that it is well formed."""
    table = ElementTree.fromstring(shown._repr_html_())
    return [["".join(cell.itertext()) for cell in row] for row in table.findall("tr")]


def test_table_shows_its_columns_and_some_rows_as_text(table_of):
    table = table_of(pa.table({"<b>": ["<script>&", None] * 50}))
    assert cells(table) == [["<b>"], ["string"], *[["<script>&"], ["null"]] * 2, ["<script>&"]]
    assert "100 rows" in table._repr_html_()


def test_wide_table_says_that_columns_are_left_out(table_of):
    table = table_of(pa.table({f"c{i}": [i] for i in range(2000)}))
    assert cells(table)[2] == [str(i) for i in range(30)]
    assert "2,000 columns, of which these are the first 30" in table._repr_html_()


def test_table_that_awaits_its_schema_is_shown(root):
    assert "0 rows, 0 columns" in create_series(root)._repr_html_()


def test_table_names_its_sequence_column(root):
    table = create_series(root, index_granularity=None, sequence_column="<n>")
    assert "the sequence column is &lt;n&gt;" in table._repr_html_()


def test_reports_show_their_fields_and_history_its_snapshots(series):
    assert ["row_count", "2"] in cells(series.append(readings([9])))
    series.tag("<i>")
    header, _, last = cells(series.history())
    shown = dict(zip(header, last, strict=True))
    assert shown["snapshot_id"] == str(series.info().snapshot_id) and "<i>" in shown["refs"]
