"""Detect the rows after the data: footnotes, and totals or other summary statistics."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from colsift.io.files.cells.chunks import Row, estimate_width
from colsift.io.files.cells.numbers import CellSample
from colsift.utils.arrays import Floats

#: At most this many trailing rows are tested for being summaries.
MAX_SUMMARY_ROWS = 8

TOTAL_LABEL = re.compile(r"(?:grand ?|sub ?)?(?:totals?|sum|gesamt|summe|totale|totaal)\b", re.I)
#: A symbol and a space, or a label and a colon, in any language.
_NOTE_PREFIX = re.compile(r"```|[^\w\s]+ |©|\(?\w{1,2}\) |[^\W\d][\w ]{0,30}(: |:$|：)|\(\d+ \w+")
_WORD = re.compile(r"[^\W\d]{3,}")
_END_MARKER = re.compile(r"[^\w\s.+('\"-]|--|__|(?i:end|eof)(\b|_)")
#: The group names are the keys of `_compute_statistics`, and two that it doesn't compute.
_SUMMARY_LABEL = re.compile(
    rf"(?P<total>{TOTAL_LABEL.pattern}.*)|(?:(?P<mean>mean|average|avg)|(?P<min>min|minimum)"
    r"|(?P<max>max|maximum)|(?P<count>count)|(?P<sd>sd)|(?P<other>median|std|std?\.? ?dev))[.:]?",
    re.IGNORECASE,
)


def count_footnotes(rows: Sequence[Row]) -> int:
    """Count the trailing rows of prose. A short data row is an error, and isn't counted."""
    typical = [row.cells for row in rows[: len(rows) // 2 + 1][-20:]]
    width, n_filled = estimate_width(rows), max(sum(map(bool, cells)) for cells in typical)
    first = min(cells.index(next(filter(None, cells))) for cells in typical)
    # In a numeric first column any word is prose. In a text column it takes 3 more than is typical.
    n_words = max(len(_WORD.findall(cells[first])) for cells in typical if cells[first:])
    max_words = n_words + 2 if n_words else 0
    data_has_prefixes = any(_NOTE_PREFIX.match(cell) for cells in typical for cell in cells[:50])
    count = 0
    for offset in range(1, (len(rows) + 1) // 2 if width > 1 else 0):
        row, previous = rows[-offset], rows[-offset - 1]
        filled, is_short = [cell for cell in row.cells if cell], len(row.cells) < width
        is_prose = len(_WORD.findall(" ".join(row.cells[: first + 1]))) > max_words
        is_note = is_prose or (not data_has_prefixes and _NOTE_PREFIX.match(" ".join(filled)))
        has_numbers = CellSample([Row(0, row.cells[1:])], width).is_number.any()
        # A footnote's cells are adjacent, and a record with missing cells has gaps among them.
        has_gap = bool(row.cells[0]) and not all(row.cells[: len(filled)])
        is_data = has_numbers or (not is_short and (has_gap or len(filled) >= min(n_filled, 3)))
        if is_data and not (is_short and is_note):
            break
        follows_gap = row.line > previous.line + 1 and (is_short or " " in filled[0])
        if is_note or follows_gap or (is_short and _END_MARKER.match(filled[0])):
            count = offset
    return count


def count_summaries(
    rows: Sequence[Row], values: Floats, iter_earlier: Callable[[], Iterable[Floats]]
) -> int:
    """Count the trailing rows that summarise the others.

    A label isn't sufficient, since Max is a name and SD a state: the numbers must match it.
    ``values`` holds the numbers of ``rows``, and ``iter_earlier`` yields those of earlier chunks.
    """
    labelled: dict[int, str] = {}
    for index in range(len(rows) - 1, max(len(rows) - 1 - MAX_SUMMARY_ROWS, 1), -1):
        if (statistic := _find_statistic_name(rows, values, index)) is None:
            break
        labelled[index] = statistic
    with np.errstate(all="ignore"):
        for index, statistic in reversed(labelled.items()):
            statistics = _compute_statistics(chain(iter_earlier(), [values[:index]]))
            if _matches_statistic(statistic, values[index], statistics):
                return len(rows) - index
        # An unlabelled total. Testing against the last chunk first usually avoids a second pass.
        if len(rows) > 4 and _is_outlier(values[-1], _compute_statistics([values[:-1]]), 2):
            total = _compute_statistics(chain(iter_earlier(), [values[:-1]]))["total"]
            return int(np.isclose(values[-1], total, 1e-4, 0)[np.isfinite(values[-1])].all())
    return 0


def _find_statistic_name(rows: Sequence[Row], values: Floats, index: int) -> str | None:
    """Find the statistic that a row names in the cells before its first number."""
    numeric = np.flatnonzero(~np.isnan(values[index]))
    labels = rows[index].cells[: numeric[0]] if len(numeric) and numeric[0] else rows[index].cells
    for match in filter(None, map(_SUMMARY_LABEL.fullmatch, labels)):
        # A label that also occurs in the 50 preceding rows is a category.
        if not any(match[0] in row.cells for row in rows[max(index - 50, 0) : index]):
            return match.lastgroup
    return None


def _compute_statistics(blocks: Iterable[Floats]) -> dict[str, Floats]:
    count: Floats = np.zeros(1)
    total, low, high = count, count + np.nan, count + np.nan
    for block in blocks:
        count, total = count + (block == block).sum(axis=0), total + np.nansum(block, axis=0)
        low = np.fmin(low, np.fmin.reduce(block, initial=np.nan))
        high = np.fmax(high, np.fmax.reduce(block, initial=np.nan))
    return {"count": count, "total": total, "mean": total / count, "min": low, "max": high}


def _is_outlier(row: Floats, statistics: dict[str, Floats], min_count: int = 1) -> bool:
    """Test whether most numbers, and at least ``min_count``, are outside their column's range."""
    n_outside = ((row > statistics["max"]) | (row < statistics["min"])).sum()
    return bool(n_outside >= min_count and 2 * n_outside > np.isfinite(row).sum())


def _matches_statistic(name: str, row: Floats, statistics: dict[str, Floats]) -> bool:
    """Test whether a row's numbers are the statistic that its label names."""
    if name in ("sd", "other"):
        return name == "other"
    is_finite, expected = np.isfinite(row), statistics[name]
    if name == "total":
        # Rates and years aren't summed, so one match suffices. Formulas may have no saved value.
        is_sum = np.isclose(row, expected, 1e-3, 0) & (np.abs(row) > np.abs(statistics["max"]))
        # A total may cover other rows than the file's. It is still nearer their sum than their
        # maximum on a log scale, which the firm "Total Energies" is not.
        is_large = row**2 > np.abs(expected * statistics["max"])
        is_other_sum = _is_outlier(
            np.where(is_large | ~is_finite, row, statistics["max"]), statistics
        )
        return bool(is_sum.any() or not is_finite.any() or is_other_sum)
    is_close = np.abs(row - expected) <= 0.02 * (statistics["max"] - statistics["min"])
    return bool(4 * (is_close | (row == expected.round())).sum() > 3 * is_finite.sum())
