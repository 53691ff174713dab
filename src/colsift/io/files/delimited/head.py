"""Infer the dialect and the layout of a text file from its first lines."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

from colsift.errors import InputError
from colsift.io.files.cells.chunks import Row, estimate_width
from colsift.io.files.cells.layout import Layout, count_head_rows, find_layout
from colsift.io.files.delimited.dialect import SPACE, Dialect
from colsift.io.files.encoding import iter_lines
from colsift.io.files.limits import MAX_COLUMNS, check_width
from colsift.io.files.source import Source
from colsift.io.read_options import SEPARATORS, ReadOptions

#: A line of metadata above the table, as in GEO's formats.
_METADATA_LINE = re.compile(r'"?(!\w|\^\w+ ?=)')
_NUMBER = re.compile(r"[-+]?(\d+|\d{1,3}([., ]\d{3})+)?([.,]\d+)?([eE][-+]?\d+)?")
_QUOTED_CELL = re.compile(r'(?<![^\t;|,\r\n ])"(?:[^"]++|"")*+"(?![^\t;|,\r\n ])')


def read_head(source: Source, options: ReadOptions) -> tuple[Dialect, Layout, list[Row], int]:
    """Return the dialect, the layout, the first data rows, and the byte offset of the data."""
    with source.path.open("rb") as file:
        offsets = [0]
        remaining = iter_lines(file, offsets)
        lines = _read_first_lines(remaining, options.layout)
        records = _join_records(lines)
        sep = options.separator or _find_separator(records)
        width = estimate_width([Row(0, Dialect(sep).split(record)) for record in records[-40:]])
        cells = Dialect(sep, strips_cells=False).split(sep.join(records[:20]))
        n_padded = sum(cell != cell.strip() for cell in cells)
        dialect = Dialect(sep, width, is_padded=n_padded >= len(cells) / 2)
        rows = list(islice(dialect.iter_rows(chain(lines, remaining), []), count_head_rows(width)))

    # Above the table, "# " always starts a comment, and the last comment may hold the names.
    comments = list(takewhile(lambda line: line.startswith("# ") or not line.strip(), lines))
    rows = [row for row in rows if row.line > len(comments)]
    previous_line = "".join(lines[: rows[0].line - 1][-1:] if rows else [])
    comment = dialect.split(previous_line.lstrip("# ")) if previous_line.startswith("#") else []
    layout = find_layout(rows, options, "line", comment)
    # The first chunk starts with any empty records above the data, so that it reports them.
    n_skipped = options.layout[0] if options.layout else 0
    header_line = rows[layout.data_start - 1].line if layout.data_start else n_skipped
    start, empty_record = rows[layout.data_start].line - 1, rf'(""|[\s{re.escape(sep)}])*'
    while header_line < start <= len(lines) and re.fullmatch(empty_record, lines[start - 1]):
        start -= 1
    return dialect, layout, rows[layout.data_start :], offsets[start]


def _read_first_lines(lines: Iterator[str], layout: tuple[int, int] | None) -> list[str]:
    """Read until enough non-comment lines are found. Skipped lines are returned empty."""
    head: list[str] = []
    n_records = width = 0
    for line in lines:
        if len(head) < layout[0] if layout else not n_records and _METADATA_LINE.match(line):
            line = "\n"
        elif layout and len(head) < sum(layout):
            line = line.removeprefix("# ")
        head.append(line)
        if line.strip() and not line.startswith("#"):
            n_records += 1
            width = max(width, *(line.count(sep) + 1 for sep in SEPARATORS if sep != SPACE))
            check_width(max(width, len(line.split(maxsplit=MAX_COLUMNS))))
            if n_records >= count_head_rows(max(width, len(line) // 16)):
                break
    if not any(map(str.strip, head)):
        raise InputError("No line is left after those skipped." if layout else "It is empty.")
    return head


def _join_records(lines: Sequence[str]) -> list[str]:
    """Drop empty lines and comments, and join the lines that a quoted cell spans."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    text = "\n".join(line.rstrip("\r\n") for line in lines)
    return _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), text).split("\n")


def _find_separator(records: Sequence[str]) -> str:
    """Choose the separator with the highest product of the two scores of `_score_dialect`."""
    present = [sep for sep in SEPARATORS if sep == SPACE or any(sep in line for line in records)]
    scores = {sep: _score_dialect(Dialect(sep), records) for sep in present}
    if "\t" in scores and scores["\t"][0] >= scores[SPACE][0] and scores["\t"][0]:
        del scores[SPACE]  # the spaces are inside the cells
    best = max(scores, key=lambda sep: scores[sep][0] * scores[sep][1])
    # A file of one column gets a separator that its cells don't contain.
    return best if scores[best][0] > (0.5 if best == SPACE else 0) else "\t"


def _score_dialect(dialect: Dialect, records: Sequence[str]) -> tuple[float, float]:
    """Return the fraction of rows with the modal width, and the plausibility of their cells."""
    rows = [Row(0, dialect.split(record)) for record in records]
    if (width := estimate_width(rows)) < 2:
        return 0, 0
    later = rows[len(rows) // 2 :]
    regular = [row.cells for row in later if len(row.cells) == width]
    cell_scores = [
        2 if cell and _NUMBER.fullmatch(cell) else 0.1 if re.search(r"[\t;|,]", cell) else 1
        for cells in regular[:20]
        for cell in cells[:100]
    ]
    header_fits = max(width - 1, 2) <= len(rows[0].cells) <= width
    return len(regular) / len(later), sum(cell_scores) / len(cell_scores) + header_fits
