"""Distinguish header rows from titles and data, by comparison with the rows below them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from colsift.io.files.cells.chunks import Row, measure_trimmed_length
from colsift.io.files.cells.footer import TOTAL_LABEL
from colsift.io.files.cells.numbers import CellSample
from colsift.utils.arrays import Floats

HORIZONTAL_RULE = re.compile(r"[:+ ]*[-–—=][-–—=:+ ]*")


class HeaderDetector:
    """Per-row statistics of the first rows. A header has text above numbers or category levels."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self._rows, self._width = rows, width
        sample = CellSample(rows, width)
        later = slice(len(rows) // 2, None)
        numeric = sample.is_number[:, later].sum(axis=1) >= sample.is_text[:, later].sum(axis=1)
        # These four describe only the numeric columns.
        self._values, self._is_text = sample.values[numeric].T, sample.is_text.T & numeric
        self._n_numbers, self._n_texts = sample.is_number[numeric].sum(0), self._is_text.sum(1)
        self._n_all_texts = sample.is_text.sum(axis=0)
        self._n_filled = np.array([sum(map(bool, row.cells)) for row in rows])
        # A dense row has over half the median number of non-empty cells. A title has fewer.
        self._is_dense = 2 * self._n_filled > np.median(self._n_filled[later])
        self._is_dense[0] |= self._n_filled[0] == width - 1 and self._has_empty_corner(0)
        self._lengths = np.array([measure_trimmed_length(row.cells) for row in rows])
        self._fits_width = (self._lengths <= width) & [len(row.cells) >= width - 1 for row in rows]
        self._precedes_gap = np.append(np.diff([row.line for row in rows]) > 1, False)
        # Text cells that recur in their column, and those that are unexpected there: text in a
        # numeric column, or a rare value in a categorical one.
        self._n_recurring, self._n_unexpected = np.zeros_like(self._n_texts), self._n_texts.copy()
        for column in np.flatnonzero(sample.is_text.sum(axis=1) > 2).tolist():
            text_rows = np.flatnonzero(sample.is_text[column])
            counts = Counter(texts := [rows[row].cells[column] for row in text_rows.tolist()])
            recurs = np.array([counts[text] > 2 for text in texts])
            is_categorical = recurs.mean() > 0.75 and max(counts.values()) < recurs.sum()
            self._n_recurring[text_rows] += recurs & (is_categorical or numeric[column])
            self._n_unexpected[text_rows] += ~recurs & (is_categorical and not numeric[column])

    def find(self, has_header: bool | None) -> range:
        """Return the header's row indices. An empty range starts after any titles."""
        if has_header is False or (main := self._find_main_row(bool(has_header))) is None:
            is_title = (self._width > 1) & (self._n_filled == 1) & (self._n_texts > 0)
            has_full_width = np.equal([len(row.cells) for row in self._rows], self._width)
            start = int(((self._n_numbers > 0) | (has_full_width & ~is_title)).argmax())
            return range(start, start)
        start, stop = main, main + 1
        while start and self._is_group_row(start - 1):
            start -= 1
        while stop < len(self._rows) and self._is_continued(range(start, stop)):
            stop += 1
        return range(start, stop)

    def _find_main_row(self, is_required: bool) -> int | None:
        """Find the row above the first data row that most resembles column names."""
        first = int((is_table_row := self._fits_width & self._is_dense).argmax())
        is_data = is_table_row & (self._n_numbers >= np.maximum(self._n_texts, 1))
        if not is_data.any():  # the table has only text
            is_data = is_table_row & (self._n_recurring > self._n_unexpected)
        if not is_data.any():
            return first
        is_atypical = self._n_unexpected > np.maximum(self._n_recurring, self._n_numbers.any())
        is_candidate = (self._n_texts > self._n_numbers) | (is_atypical & ~is_data)
        is_candidate &= self._is_dense | (self._fits_width & (self._n_filled > 1))
        # Above row numbers and text columns, an empty first cell may be the only evidence.
        if self._n_all_texts[first] == self._width - 1 and self._has_empty_corner(first):
            is_candidate[first] = True
        # Key-value lines such as "Runs, 5", and then a row of years, may precede the names.
        after_settings = int((self._n_filled > 2).argmax())
        for row in range(len(self._rows))[after_settings:][:2]:
            is_names = is_candidate[row] and not self._n_numbers[row]
            if is_names and self._count_distinct_texts(row) > 1 and is_data[row:].any():
                is_data[:row] = False
        first_data = int(is_data.argmax())
        if rows := np.flatnonzero((is_candidate & self._fits_width)[:first_data]).tolist():
            # Rows above a marker line or a title are file metadata.
            adjacent = [row for row in rows if self._fits_width[row:first_data].all()] or rows
            best = max(adjacent, key=self.score_as_names)
            if self._is_dense[best] or not self._is_numeric_header(first_data):
                return int(best)
        if self._is_numeric_header(first_data):
            return first_data
        # A header of the wrong length must cause an error later, not be skipped as a title.
        above = first_data - 1
        if first_data and is_candidate[above] and not self._precedes_gap[above] and self._width > 2:
            return above
        return first_data if is_required else None

    def _has_empty_corner(self, index: int) -> bool:
        """Test whether the first column is empty in this row, and in no later one."""
        row, *later = self._rows[index:]
        return not row.cells[0] and all(other.cells[0] for other in later)

    def _count_distinct_texts(self, index: int) -> int:
        return len(set(compress(self._rows[index].cells, self._is_text[index])))

    def score_as_names(self, index: int) -> tuple[int, ...]:
        """Return a sort key that ranks column names above titles, group names and units."""
        n_distinct, prefix = self._count_distinct_texts(index), self._rows[index].cells[0][:1]
        return self._is_dense[index], n_distinct, prefix != "#", not self._precedes_gap[index]

    def _is_group_row(self, index: int) -> bool:
        """Test whether a row above the header names column groups, and is no title or setting."""
        if not self._fits_width[index] or self._n_filled[index] < 2 or self._precedes_gap[index]:
            return False
        if self._lengths[index] == 2 and (self._n_numbers[index] or self._n_filled[index - 1] == 2):
            return False
        # A title fills the first cell, above an unnamed first column and a named second one.
        corner = [bool(cell) for row in self._rows[index : index + 2] for cell in row.cells[:2]]
        return corner != [True, False, False, True]

    def _is_continued(self, header: range) -> bool:
        """Test whether the row after ``header`` is also part of it."""
        row = header.stop
        n_groups = self._count_distinct_texts(row - 1) - self._n_texts[row]
        if self._n_numbers[row] >= max(2 * n_groups, 2):
            is_periodic, *below = map(_is_periodic, self._values[row : row + 50])
            is_only_periodic_row = is_periodic and len(below) >= 5 and not any(below)
            return is_only_periodic_row or self._is_numeric_header(row)
        # One unexpected text in a row that also fills text columns is an invalid data cell.
        threshold = max(self._n_recurring[row], self._n_all_texts[row] > self._n_texts[row])
        return not self._n_numbers[row] and (
            all(HORIZONTAL_RULE.fullmatch(cell) for cell in self._rows[row].cells if cell)
            or self.count_index_names(range(header.start, row + 1)) > 0
            or self._n_unexpected[row] > threshold
        )

    def count_index_names(self, header: range) -> int:
        """Count the index names, which pandas writes in a last row under a multi-level header."""
        length = int(self._lengths[header[-1]])
        is_prefix = self._n_filled[header[-1]] == length < min(self._width - 1, 4)
        has_groups = len({*self._rows[header[0]].cells} - {""}) < self._width
        has_level_names = all(self._rows[row].cells[0] for row in header)
        return length if len(header) > 2 and is_prefix and (has_groups or has_level_names) else 0

    def is_total(self, row: int) -> bool:
        """Test whether a row is labelled as a total, and reaches most column sums below it."""
        rows = self._rows[row:]
        if len(rows) < 3 or not any(map(TOTAL_LABEL.fullmatch, rows[0].cells[:3])):
            return False
        with np.errstate(all="ignore"):
            sums = np.nansum(self._values[row + 1 :], axis=0)
        return bool(2 * ((sums > 0) & (self._values[row] >= 0.999 * sums)).sum() > len(sums))

    def _is_numeric_header(self, row: int) -> bool:
        """Test whether a row of numbers is a header: years, wavelengths or ``0, 1, 2``."""
        is_finite = np.isfinite(self._values[row])
        names, body = self._values[row, is_finite], self._values[row + 1 :, is_finite]
        if len(names) < 2 or not _is_monotonic(names) or not np.isfinite(body).any():
            return False
        if self._has_empty_corner(row):
            return True
        if 2 * sum(map(_is_monotonic, body)) > len(body) and len(names) > 2:
            return False
        are_integers = (names % 1 == 0).all()
        # A short arithmetic sequence must differ from the rows below. pandas writes 0, 1, 2.
        is_fraction = np.isfinite(body) & (body != body.round())
        differs = len(names) > 2 and is_fraction.mean() > 0.5
        if names[0] == 0 and names[1] == 1:
            is_outside = (names < np.fmin.reduce(body)) | (names > np.fmax.reduce(body))
            differs = is_fraction.mean(0).max() > 0.7 or (len(names) > 3 and is_outside.any())
        is_arithmetic = are_integers and np.ptp(np.diff(names)) == 0
        has_point = "." in "".join(self._rows[row].cells)
        if is_arithmetic and (len(names) > 5 or (differs and not has_point)):
            return True
        low, high = np.percentile(body[np.isfinite(body)], [0, 100])
        is_outlier = (names > high + (high - low)) | (names < low - (high - low))
        if is_outlier.all() and len(body) >= 5 and (are_integers or len(names) > 5):
            return True
        return len(names) >= 20 and not any(map(_is_monotonic, body))


def _is_monotonic(values: Floats) -> bool:
    return bool((values[1:] > values[:-1]).all() or (values[1:] < values[:-1]).all())


def _is_periodic(values: Floats) -> bool:
    """Test whether the finite values repeat one ascending sequence, as years under groups do."""
    period = np.unique(finite := values[np.isfinite(values)])
    is_short = 1 < len(period) <= len(finite) / 2
    return is_short and np.array_equal(finite, np.resize(period, len(finite)))
