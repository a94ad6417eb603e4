"""The backfills as an SVG bar chart, with one panel and one scale for each table."""

from bench.results import Results

_TABLES = ["tall", "wide", "blob"]
_LABELS = {
    "intarsia-patch": ("Intarsia, patch", "#0b6e4f"),
    "intarsia": ("Intarsia, rewrite", "#0b6e4f"),
    "copy": ("Copying the files", "#c9ced6"),
    "lance": ("Lance (own format)", "#7d8590"),
    "delta-rs": ("delta-rs", "#7d8590"),
    "pyiceberg": ("PyIceberg", "#7d8590"),
}
_LEFT, _PANEL, _BAR, _ROW, _TOP = 140, 230, 165, 26, 66


def draw(results: Results) -> str:
    width, height = _LEFT + _PANEL * len(_TABLES), _TOP + _ROW * len(_LABELS) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13" fill="#1f2328">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" font-size="15" font-weight="bold">'
        "Add a column and set it by key in every row: seconds, less is better</text>",
    ]
    for row, (label, _) in enumerate(_LABELS.values()):
        parts.append(f'<text x="10" y="{_TOP + row * _ROW + 14}">{label}</text>')
    for panel, table in enumerate(_TABLES):
        parts += _panel(results, table, _LEFT + panel * _PANEL)
    return "\n".join([*parts, "</svg>\n"])


def _panel(results: Results, table: str, left: int) -> list[str]:
    found = results.medians(table, "backfill")
    seconds = {engine: found[engine].seconds for engine in _LABELS if engine in found}
    parts = [f'<text x="{left}" y="{_TOP - 12}" font-weight="bold">{table}</text>']
    for row, (engine, (_, colour)) in enumerate(_LABELS.items()):
        if engine not in seconds:
            continue
        length, top = (
            max(1, round(_BAR * seconds[engine] / max(seconds.values()))),
            _TOP + row * _ROW,
        )
        parts.append(f'<rect x="{left}" y="{top}" width="{length}" height="18" fill="{colour}"/>')
        parts.append(f'<text x="{left + length + 5}" y="{top + 14}">{seconds[engine]:.2g}</text>')
    return parts
