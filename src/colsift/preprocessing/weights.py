"""Row weights: validate them, and draw the rows of the `Dataset` in proportion to them.

The steps that select columns and find clusters then need no weights. No row is drawn twice, since
copies look like clusters and make chance correlations significant, except in a frequency table.
"""

from typing import Any

import numpy as np

from colsift.errors import InputError, OptionName
from colsift.io.table import Table
from colsift.summaries.sample import MAX_SAMPLE_ROWS, find_certain_weight
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints

SAMPLE_WEIGHT = OptionName("sample_weight", "--sample-weight")
#: The heaviest rows can't be drawn more than once. They lose at most this fraction of all weight,
#: unless fewer than `_MIN_DRAWN_ROWS` rows would be drawn.
_MAX_LOST_WEIGHT = 0.1
_MIN_DRAWN_ROWS = 100
#: Distinct rows are a frequency table if chance would have made this many pairs of them equal.
_MIN_EXPECTED_EQUAL_PAIRS = 5


def read_weights(table: Table, position: int | None, values: Any) -> Floats | None:
    """Return every row's weight from a column or from ``values``, or None if all are equal."""
    if position is not None:
        frames = table.iter_frames(np.array([position]))
        values = np.concatenate([frame.to_series().to_numpy() for frame in frames])
    elif values is None:
        return None
    if values.dtype.kind in "biuf":
        weights = values.astype(np.float64)
    else:
        weights = np.array(list(map(_convert_weight, values.tolist())))
    if len(invalid_rows := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        row = int(invalid_rows[0])
        cell = values[row : row + 1].tolist()[0]
        description = "missing" if cell is None or str(cell) == "nan" else repr(cell)
        raise InputError(
            t"{SAMPLE_WEIGHT} is {description} in row {row + 1:,}, counting from 1. "
            t"Every weight must be a finite number, 0 or more."
        )
    if len(positive_rows := np.flatnonzero(weights)) < 2:
        exception = f" except row {positive_rows[0] + 1:,}" if len(positive_rows) else ""
        raise InputError(
            t"{SAMPLE_WEIGHT} is zero in every row from row 1 to row {len(weights):,}{exception}. "
            t"At least 2 rows need a positive weight."
        )
    if weights.min() == weights.max():
        return None
    scaled: Floats = np.ldexp(weights, -np.frexp(weights.max())[1])  # Exact, and sums stay finite.
    return scaled


def _convert_weight(cell: Any) -> float:
    try:
        return float(cell)
    except TypeError, ValueError:
        return np.nan


def get_sampled_weights(weights: Floats, sampled_rows: Ints) -> Floats:
    """Return the weight that each row of a weighted `sample_positions` stands for."""
    if len(sampled_rows) == len(weights):
        return weights
    return np.maximum(weights[sampled_rows], find_certain_weight(weights, len(sampled_rows)))


def draw_rows(rows: Ints, weights: Floats, numbers: ZScores, codes: Ints) -> tuple[Ints, Floats]:
    """Draw from the shuffled ``rows``, which index the other arguments, by systematic sampling.

    Also returns the factor by which each drawn row is still underweighted, as `Dataset.weights`.
    """
    rows = rows[weights[rows] > 0]
    weights = weights[rows]
    if _is_frequency_table(numbers.subset_rows(rows), codes[:, rows]):
        unit = max(weights.min(), weights.sum() / MAX_SAMPLE_ROWS)
        copies = np.repeat(rows, _round_systematically(weights / unit))
        return np.random.default_rng(0).permutation(copies), np.ones(len(copies))
    top_sums = np.cumsum(np.sort(weights)[::-1])
    limits = (top_sums - _MAX_LOST_WEIGHT * top_sums[-1]) / np.arange(1, len(rows) + 1)
    weights = weights / min(limits.max(), find_certain_weight(weights, _MIN_DRAWN_ROWS))
    is_drawn = _round_systematically(np.minimum(weights, 1)) > 0
    return rows[is_drawn], np.maximum(weights[is_drawn], 1)


def _round_systematically(expected_counts: Floats) -> Ints:
    """Round each count up or down, so that every running total stays within 1/2."""
    totals = np.cumulative_sum(expected_counts, include_initial=True)
    return np.diff(np.floor(totals + 0.5)).astype(np.intp)


def _is_frequency_table(numbers: ZScores, codes: Ints) -> bool:
    """Test for rows that are all distinct although their columns have few values."""
    row_count = codes.shape[1]
    expected_pairs, columns = row_count * (row_count - 1) / 2, list[Ints]()
    for index in range(numbers.n_columns + len(codes)):
        is_number = index < numbers.n_columns
        cells = (
            numbers.get_raw_values(np.array([index]))[:, 0]
            if is_number
            else codes[index - numbers.n_columns]
        )
        _, inverse, counts = np.unique(cells, return_inverse=True, return_counts=True)
        expected_pairs *= counts @ counts / row_count**2
        if expected_pairs < _MIN_EXPECTED_EQUAL_PAIRS:
            return False
        columns.append(inverse)
    return bool(np.unique(columns, axis=1).shape[1] == row_count)
