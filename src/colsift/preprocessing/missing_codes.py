"""Detect sentinel values for missing data, such as -999, or 98 and 99 on a scale from 1 to 5."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from colsift.io.table import Table
from colsift.numerics.ranks import SortedColumns
from colsift.preprocessing.row_contrast import differ_in_features
from colsift.summaries.moments import Moments
from colsift.summaries.rows import Summariser
from colsift.utils.arrays import Floats, Ints, Mask, Matrix, Mergeable, split_range, to_dense

#: Codes per end of a column. Surveys use up to three: "don't know", "refused" and "not asked".
_MAX_CODE_COUNT = 3
#: The minimum gap between the codes and the measurements, as a multiple of the measurements'
#: range: for codes that match `is_nines`, for a negative code below non-negative measurements, and
#: for any other code.
_MIN_NINES_GAP = 0.9
_MIN_NEGATIVE_GAP = 0.1
_MIN_OTHER_GAP = 3
#: Beside fewer distinct measurements, a distant value is another level and not a code.
_MIN_DISTINCT_COUNT = 5
#: A column without negative values is tested only if a gap spans this fraction of its range.
_MIN_GAP_FRACTION = 0.4
#: A code-like value is a code, whatever its rows look like, if it lies more than this many ranges
#: beyond the measurements, or occurs in at least this many columns.
_MAX_MEASUREMENT_GAP = 20
_MIN_CONVENTION_COLUMNS = 3
#: Consecutive integers with at most this many values are a rating scale, such as 0 to 10.
_MAX_RATING_VALUES = 11
#: Columns that are sorted at a time.
_BLOCK_COLUMNS = 64
#: The integers of up to 15 equal digits, ascending: 1 to 9, 11, 22, and so on.
_REPDIGITS = np.array([float(digit * length) for length in range(1, 16) for digit in "123456789"])


@dataclass(eq=False)
class MaskedSource:
    """A table whose stated missing codes, keyed by column position, are read as NaN."""

    source: Table
    codes: dict[int, tuple[float, ...]]

    def __post_init__(self) -> None:
        self.n_rows = self.source.n_rows

    def fold[Summary: Mergeable](
        self, summarise: Summariser[Summary], columns: Ints, min_rows: int = 1
    ) -> Summary:
        masked = partial(_summarise_masked, summarise, partial(_mask_block, self.codes, columns))
        return self.source.fold(masked, columns, min_rows)

    def to_matrix(self, columns: Ints) -> Matrix:
        return _mask_block(self.codes, columns, self.source.to_matrix(columns))


def _mask_block(codes: dict[int, tuple[float, ...]], positions: Ints, block: Matrix) -> Floats:
    """Copy ``block``, whose columns are at ``positions``, with NaN in place of their codes."""
    values = np.array(to_dense(block))
    for index in np.flatnonzero(np.isin(positions, list(codes))).tolist():
        values[np.isin(values[:, index], codes[positions[index]]), index] = np.nan
    return values


def _summarise_masked[Summary](
    summarise: Summariser[Summary], mask: Callable[[Matrix], Floats], block: Matrix, start: int
) -> Summary:
    return summarise(mask(block), start)


def find_code_candidates(
    positions: Ints, moments: Moments, read_values: Callable[[Ints], Floats]
) -> dict[int, tuple[float, ...]]:
    """Return code-like values by column position. ``read_values`` gives columns × rows."""
    low, high = moments.low, moments.high
    positions = positions[_is_code_like(high) | (_is_code_like(low) & (low < 0))]
    candidates: dict[int, tuple[float, ...]] = {}
    for block in split_range(len(positions), _BLOCK_COLUMNS):
        codes_by_index = find_code_like_values(
            SortedColumns(np.sort(read_values(positions[block])))
        )
        candidates |= {
            int(positions[block][index]): codes for index, codes in codes_by_index.items()
        }
    return candidates


def is_measurement(
    code: float,
    values: Floats,
    candidates: tuple[float, ...],
    n_coded_columns: int,
    get_other_features: Callable[[], Floats],
) -> bool:
    """Test whether ``code``, one of the code-like ``candidates`` in ``values``, is a real value.

    It is if the other values are prices that also end in 9, or if its rows differ in the other
    columns. ``n_coded_columns`` is the number of columns in which ``code`` is a candidate.
    """
    is_measured = ~np.isnan(values) & ~np.isin(values, candidates)
    measurements = np.unique(values[is_measured])
    is_rating = (
        len(measurements) <= _MAX_RATING_VALUES
        and (np.diff(measurements) == 1).all()
        and measurements[0] <= 1
    )
    if (
        code < 0 <= measurements[0]
        or is_rating
        or np.abs(measurements - code).min() > _MAX_MEASUREMENT_GAP * np.ptp(measurements)
        or n_coded_columns >= _MIN_CONVENTION_COLUMNS
    ):
        return False
    if code % 10 == 9 and (values[is_measured] % 10 == 9).mean() > 0.5:
        return True
    return differ_in_features(get_other_features(), values == code, is_measured)


def find_code_like_values(columns: SortedColumns) -> dict[int, tuple[float, ...]]:
    """Return, by column, the values whose digits and distance from the rest suggest a code."""
    low, high = columns.get_tail_quantiles(0)
    candidates = np.flatnonzero(_is_code_like(high) | (_is_code_like(low) & (low < 0)))
    max_gaps = np.fmax.reduce(np.diff(columns.values[candidates]), axis=1, initial=0)
    has_gap = (max_gaps > _MIN_GAP_FRACTION * (high - low)[candidates]) | (low[candidates] < 0)
    codes_by_column = {}
    for column in candidates[has_gap & (columns.n_distinct[candidates] > 2)].tolist():
        values = columns.values[column, : columns.valid_counts[column]]
        values, counts = np.unique(values, return_counts=True)
        if codes := _find_trailing_codes(values[::-1], counts[::-1]) + _find_trailing_codes(
            values, counts
        ):
            codes_by_column[column] = codes
    return codes_by_column


def is_nines(values: Floats) -> Mask:
    """Return which magnitudes are 9, 97 to 99, 997 to 999, and so on."""
    magnitudes = np.abs(values)
    is_integer = magnitudes == np.floor(magnitudes)
    matches: Mask = (magnitudes == 9) | ((magnitudes > 90) & (magnitudes < 1e15) & is_integer)
    next_powers_of_ten = 10 ** np.ceil(np.log10(magnitudes[matches] + 1))
    matches[matches] = next_powers_of_ten - magnitudes[matches] <= _MAX_CODE_COUNT
    return matches


def _find_trailing_codes(values: Floats, counts: Ints) -> tuple[float, ...]:
    """Return the codes at the end of a column's distinct values, ascending or descending."""
    is_descending = values[-1] < values[0]
    # Codes at the other end must not count toward the range of the measurements.
    head = values[:_MAX_CODE_COUNT]
    start = int((is_nines(head) & (is_descending | (head < 0))).cumprod().sum())
    for n_codes in range(min(_MAX_CODE_COUNT, len(values) - start - 2), 0, -1):
        codes, measurements = values[-n_codes:], values[start:-n_codes]
        if 2 * counts[-n_codes:].sum() > counts.sum() or (is_descending and codes.max() >= 0):
            continue
        if _are_codes(codes, measurements, is_repeated=int(counts[-n_codes:].min()) > 1):
            return tuple(codes.tolist())
    return ()


def _are_codes(codes: Floats, measurements: Floats, is_repeated: bool) -> bool:
    """Test whether ``codes`` are far enough from ``measurements`` to stand for missing values.

    Both are distinct values, and ``codes`` follow ``measurements`` in sort order. ``is_repeated``
    is whether each of ``codes`` occurs more than once.
    """
    distance = abs(codes[0] - measurements[-1])
    gap = distance / abs(measurements[-1] - measurements[0])
    is_only_negative = codes.max() < 0 <= measurements.min()
    has_many_values = len(measurements) >= _MIN_DISTINCT_COUNT
    if is_nines(codes).all():
        is_scale = has_many_values or bool((np.abs(np.diff(measurements)) == 1).all())
        is_distant = gap > _MIN_NINES_GAP and (is_repeated or codes[0] != 9)
        return bool(is_only_negative or (is_scale and is_distant))
    if not (is_repeated and has_many_values and _is_code_like(codes).all()):
        return False
    if not is_only_negative:
        return bool(gap > _MIN_OTHER_GAP)
    # Below 0, 1, 2, a value of -1 may be the next step of the scale.
    skips_steps = distance > 1.5 * abs(measurements[-1] - measurements[-2])
    return bool(gap > _MIN_NINES_GAP or (skips_steps and gap > _MIN_NEGATIVE_GAP))


def _is_code_like(values: Floats) -> Mask:
    """Match nines and repdigits such as -1, 77 and 8888. A value such as 500 is probably real."""
    magnitudes = np.abs(values)
    is_repdigit = _REPDIGITS.take(_REPDIGITS.searchsorted(magnitudes), mode="clip") == magnitudes
    matches: Mask = (is_repdigit & ((values < 0) | (values >= 10))) | is_nines(values)
    return matches
