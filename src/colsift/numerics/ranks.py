"""Order statistics and ranks of many columns. Arrays are columns × rows, which sorts faster."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsift.utils.arrays import Floats, Ints, Mask

type RankIndices = NDArray[np.int32]

#: Up to this row count, 32-bit keys, which sort twice as fast, misorder only a few columns.
_MAX_FLOAT32_SORT_ROWS = 255


class SortedColumns:
    """Columns that are each sorted in ascending order, with NaN last."""

    def __init__(self, sorted_values: Floats) -> None:
        self.values, self.length = sorted_values, sorted_values.shape[1]

    @classmethod
    def from_values(cls, values: Floats) -> SortedColumns:
        """Sort the columns of a rows × columns array."""
        by_column = values.T.copy()
        by_column.sort()
        return SortedColumns(by_column)

    @cached_property
    def valid_counts(self) -> Ints:
        """The number of non-missing values in each column."""
        if not np.isnan(self.values[:, -1]).any():
            return np.full(len(self.values), self.length)
        counts: Ints = self.length - np.isnan(self.values).sum(axis=1)
        return counts

    @cached_property
    def _differs_from_next(self) -> Mask:
        differs: Mask = self.values[:, 1:] != self.values[:, :-1]
        return differs

    @cached_property
    def _is_strictly_ascending(self) -> bool:
        """Whether no column has a tie or a missing value."""
        return bool(self._differs_from_next.all() and (self.valid_counts == self.length).all())

    @cached_property
    def n_distinct(self) -> Ints:
        """The number of distinct non-missing values in each column."""
        if self._is_strictly_ascending:
            return self.valid_counts
        counts: Ints = self._differs_from_next.sum(axis=1) + 1 - (self.length - self.valid_counts)
        return counts

    def get_order_statistics(self, ranks: Ints) -> Floats:
        """Return column i's value of 0-based rank ``ranks[i]``, clipped to its maximum."""
        return self.values[np.arange(len(ranks)), np.minimum(ranks, self.valid_counts - 1)]

    @cached_property
    def ties(self) -> tuple[RankIndices, RankIndices]:
        """For each sorted value, the start and the exclusive stop of its run of equal values."""
        indices = np.arange(self.length + 1, dtype=np.int32)
        start = np.tile(indices[:-1], (len(self.values), 1))
        stop = start + 1
        has_ties = ~self._differs_from_next.all(axis=1)
        is_boundary, boundaries = self._differs_from_next[has_ties], indices[1:-1]
        start[has_ties, 1:] = np.maximum.accumulate(boundaries * is_boundary, axis=1)
        reversed_stops = np.where(is_boundary, boundaries, self.length)[:, ::-1]
        stop[has_ties, -2::-1] = np.minimum.accumulate(reversed_stops, axis=1)
        return start, stop

    @property
    def longest_tie(self) -> RankIndices:
        """The count of each column's most frequent value."""
        if self._is_strictly_ascending:
            return np.ones(len(self.values), dtype=np.int32)
        start, stop = self.ties
        longest: RankIndices = (stop - start).max(axis=1)
        return longest

    def get_tail_quantiles(self, fraction: float) -> tuple[Floats, Floats]:
        """Return the quantiles ``fraction`` and ``1 - fraction``, rounded towards the median."""
        last_rank = np.maximum(self.valid_counts - 1, 0)
        offset = np.minimum(np.ceil(fraction * last_rank).astype(np.intp), last_rank // 2)
        return self.get_order_statistics(offset), self.get_order_statistics(last_rank - offset)


class RankedColumns(SortedColumns):
    """Sorted columns that also record each value's original row, which is slower.

    The result of ``argsort`` may be approximate: each column that it leaves unsorted is redone.
    """

    def __init__(self, values: Floats, argsort: Callable[[Floats], Ints] = np.argsort) -> None:
        by_column = np.ascontiguousarray(values.T)
        offsets = np.arange(len(by_column))[:, None] * len(values)
        self._flat_indices = argsort(by_column)
        self._flat_indices += offsets
        sorted_values = by_column.take(self._flat_indices)
        is_descending = sorted_values[:, 1:] < sorted_values[:, :-1]
        if is_descending.any():
            unsorted = is_descending.any(axis=1)
            self._flat_indices[unsorted] = np.argsort(by_column[unsorted]) + offsets[unsorted]
            sorted_values[unsorted] = by_column.take(self._flat_indices[unsorted])
        super().__init__(sorted_values)

    def restore_order(self, sorted_array: NDArray[Any]) -> NDArray[Any]:
        """Permute an array that is aligned with `values` into row order, with 0 where missing."""
        if (self.valid_counts < self.length).any():
            sorted_array = np.where(np.isnan(self.values), 0, sorted_array)
        restored = np.empty(sorted_array.size, dtype=sorted_array.dtype)
        restored[self._flat_indices.ravel()] = sorted_array.ravel()
        return restored.reshape(sorted_array.shape)

    def compute_doubled_midranks(self) -> RankIndices:
        """Return integer midranks scaled to span 1 to 2n − 1, with n for a missing value."""
        if self._is_strictly_ascending:
            ranks = np.arange(1, 2 * self.length, 2, dtype=np.int32)
            return self.restore_order(np.broadcast_to(ranks, self.values.shape))
        start, stop = self.ties
        centred = start + stop - self.valid_counts[:, None].astype(np.int32)
        if (self.valid_counts < self.length).any():
            scale = self.length / np.maximum(self.valid_counts, 1)
            centred = np.minimum(centred * scale[:, None], self.length).round().astype(np.int32)
        doubled: RankIndices = self.restore_order(centred) + self.length
        return doubled


def argsort_truncated(columns: Floats) -> Ints:
    """Argsort each column, NaN last, but misorder values that differ only in their lowest bits.

    Those bits are replaced by the row index, because a sort is several times faster than argsort.
    """
    index_mask = (1 << columns.shape[1].bit_length()) - 1
    columns = columns.astype(np.float64, copy=False)
    if columns.shape[1] <= _MAX_FLOAT32_SORT_ROWS:
        # Without the subtraction, a large offset would use up the precision.
        with np.errstate(over="ignore"):
            columns = (columns - np.nan_to_num(columns[:, :1])).astype(np.float32)
    # Non-negative floats have the order of their bits as integers. Inversion reverses that order.
    key_type = np.dtype(f"i{columns.itemsize}")
    keys = columns.view(key_type) & np.iinfo(key_type).max
    keys ^= -(columns < 0).view(np.int8)
    keys &= ~index_mask
    keys |= np.arange(columns.shape[1], dtype=key_type)
    keys.sort()
    keys &= index_mask
    indices: Ints = keys.astype(np.intp, copy=False)
    return indices
