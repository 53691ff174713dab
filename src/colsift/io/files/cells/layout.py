"""Locate the table in its first rows: the column names, the width, and the first data row."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from colsift.errors import InputError, OptionName, format_count
from colsift.io.files.cells.chunks import Row, estimate_width, measure_trimmed_length
from colsift.io.files.cells.headers import HORIZONTAL_RULE, HeaderDetector
from colsift.io.files.cells.numbers import CellSample
from colsift.io.files.limits import check_width
from colsift.io.read_options import ReadOptions
from colsift.utils.arrays import Mask

#: The layout is inferred from at most this many rows and, above 12 rows, this many cells.
MAX_HEAD_ROWS = 200
MAX_HEAD_CELLS = 200_000

_PLACEHOLDER_NAME = re.compile(rf"Unnamed: \d+_level_\d+|{HORIZONTAL_RULE.pattern}")
_NO_HEADER_LAYOUT = OptionName("ReadOptions(layout=(0,0))", "--layout 0,0")


class Layout(NamedTuple):
    #: Empty if there is no header.
    names: list[str]
    width: int
    #: The minimum cell count of a row. Later cells are unnamed, or follow trailing separators.
    required_width: int = 0
    #: The index of the first data row among the rows that were inspected.
    data_start: int = 0
    #: Notes on how the rows above the data were interpreted.
    notes: Sequence[str] = ()
    #: The header rows that supplied no names.
    extra_header_rows: Sequence[Sequence[str]] = ()
    #: The number of leading columns that hold row names.
    index_column_count: int = 0
    #: The numeric columns, in a format that declares types.
    declared_numeric: Mask | None = None


def count_head_rows(width: int) -> int:
    return min(MAX_HEAD_ROWS, max(MAX_HEAD_CELLS // max(width, 1), 12))


def find_layout(
    rows: Sequence[Row], options: ReadOptions, line_noun: str, comment: Sequence[str] = ()
) -> Layout:
    """Infer the layout from the first rows that are neither empty nor skipped.

    ``comment`` is the comment line above ``rows``, where NumPy and gnuplot write the names.
    """
    if not rows:
        raise InputError("It has no rows.")
    check_width(width := estimate_width(rows))
    detector = HeaderDetector(rows, width)
    is_comment_header = len(comment) == width and CellSample([Row(0, comment)], width).is_text.all()
    if options.layout:
        header, start = range(options.layout[1]), options.layout[1]
    else:
        header = detector.find(None if options.header and is_comment_header else options.header)
        start = header.stop + bool(header and detector.is_total(header.stop))
    if not (data := rows[start:]):
        raise InputError(t"It has a header and no rows. If it is data, use {_NO_HEADER_LAYOUT}.")
    notes: list[str] = []

    def add_note(action: str, affected: Sequence[Row], reason: str) -> None:
        more = f" and {format_count(len(affected) - 1, f'more {line_noun}')}" * (len(affected) > 1)
        if affected:
            notes.append(f"{action} {line_noun} {affected[0].line:,}{more}: {reason}.")

    add_note("Left out", rows[: header.start], "a title")
    add_note("Left out", rows[header.stop : start], "the totals of the rows below")
    data_width = max(measure_trimmed_length(row.cells) for row in data)
    if not header:
        is_named = is_comment_header and options.header is not False and not options.layout
        names = list(comment) if is_named else []
        return Layout(names, width, min(data_width, width), start, notes)

    main = max(header, key=detector.score_as_names)
    # R's write.table omits the name of the first column, which holds the row names.
    prefix = [""] * (len(rows[main].cells) == width - 1 and _has_row_names(data, width))
    check_width(n_names := len(prefix) + max(len(rows[i].cells) for i in (main, header[-1])))
    levels = [[*prefix * (len(rows[i].cells) < width), *rows[i].cells] for i in header]
    levels = [[*level, *[""] * n_names][:n_names] for level in levels]
    names, secondary_rows = levels[main - header.start], [rows[i] for i in header if i != main]
    if secondary_rows and len({*(joined := _join_levels(levels))} - {""}) > len({*names} - {""}):
        names, extra_rows = joined, []
        add_note("Joined", rows[header.start : header.stop], "a header of several rows")
    else:
        extra_rows = [level for level in levels if level is not names]
        add_note("Left out", secondary_rows, "units, groups or more of the header")
    n_index = detector.count_index_names(header)
    names = [unicodedata.normalize("NFC", name) for name in levels[-1][:n_index] + names[n_index:]]
    required_width = max(measure_trimmed_length(names), min(data_width, n_names))
    return Layout(names, n_names, required_width, start, notes, extra_rows, n_index)


def _join_levels(levels: Sequence[Sequence[str]]) -> list[str]:
    """Join header rows by column. An empty cell above a name repeats its left neighbour."""
    names, parts = [], [""] * len(levels)
    for column in zip(*levels, strict=True):
        cells = ["" if _PLACEHOLDER_NAME.fullmatch(cell) else cell for cell in column]
        n_merged = next((index for index, cell in enumerate(cells) if cell), 0)
        parts = [*parts[:n_merged], *cells[n_merged:]]
        names.append(" ".join(dict.fromkeys(filter(None, parts))))
    return names


def _has_row_names(data: Sequence[Row], width: int) -> bool:
    """Test whether most rows fill ``width``, and their first cells are unique and no fractions."""
    are_full = 2 * sum(measure_trimmed_length(row.cells) == width for row in data) > len(data)
    are_unique = len({row.cells[0] for row in data}) == len(data)
    return are_full and are_unique and not re.fullmatch(r"-?\d*[.,]\d+", data[0].cells[0])
