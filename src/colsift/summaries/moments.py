"""The count, mean, variance and range of every column, mergeable across row blocks."""

from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from colsift.utils.arrays import Floats, Ints, Mask, Matrix, subset_columns


class Centred(NamedTuple):
    """A block minus its column means, with 0 for missing values."""

    values: Floats
    mean: Floats
    #: The mask of non-missing values; None if no value is missing.
    present: Mask | None

    @property
    def incomplete_columns(self) -> Ints:
        return np.flatnonzero([] if self.present is None else ~self.present.all(axis=0))


def centre(block: Floats) -> Centred:
    """Centre a dense block. NaN and infinite cells are missing."""
    total = np.ones(len(block), block.dtype) @ block
    mean = total / max(len(block), 1)
    if np.isfinite(total).all():
        return Centred(block - mean, mean, None)
    # Missing values are usually in few columns, so only those columns are masked.
    incomplete = np.flatnonzero(~np.isfinite(total))
    subset = subset_columns(block, incomplete)
    is_finite = np.isfinite(subset)
    subset = np.where(is_finite, subset, 0)
    mean[incomplete] = subset.sum(axis=0) / np.maximum(is_finite.sum(axis=0), 1)
    subset -= mean[incomplete]
    subset *= is_finite
    if len(incomplete) == len(mean):
        return Centred(subset, mean, is_finite)
    values, present = block - mean, np.ones_like(block, dtype=bool)
    values[:, incomplete], present[:, incomplete] = subset, is_finite
    return Centred(values, mean, present)


def merge_means(
    count: Floats, other_count: Floats, mean: Floats, other_mean: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return two groups' pooled mean, the difference delta of their means, and delta's weight.

    Centred sums merge as ``S = S₁ + S₂ + weight · delta²`` (Chan, Golub and LeVeque 1979), which
    stays accurate where raw sums of squares would cancel.
    """
    fraction = other_count / np.maximum(count + other_count, 1)
    delta = other_mean - mean
    return mean + delta * fraction, delta, count * fraction


@dataclass(frozen=True, eq=False)
class Moments:
    """Statistics of the finite values, with one entry per column."""

    count: Floats
    mean: Floats
    #: Sum of squared deviations from the mean.
    squares: Floats
    low: Floats
    high: Floats
    #: The count of infinite values.
    infinite: Floats

    @classmethod
    def from_dense(cls, block: Floats, centred: Centred) -> Self:
        count, infinite = np.full(block.shape[1], float(len(block))), np.zeros(block.shape[1])
        if centred.present is not None:
            incomplete = centred.incomplete_columns
            count[incomplete] = subset_columns(centred.present, incomplete).sum(axis=0)
            infinite[incomplete] = np.isinf(subset_columns(block, incomplete)).sum(axis=0)
            if infinite.any():
                block = np.where(centred.present, block, np.nan)
        squares = np.einsum("ij,ij->j", centred.values, centred.values)
        low, high = reduce_rows(np.fmin, block, np.inf), reduce_rows(np.fmax, block, -np.inf)
        return cls(count, centred.mean, squares, low, high, infinite)

    @classmethod
    def from_sparse(cls, block: Matrix) -> Self:
        """Compute the moments of a CSR block without densifying it."""
        n_rows, width = block.shape
        columns, values = block.indices.astype(np.intp), block.data.astype(np.float64)

        def sum_by_column(indices: Ints, weights: Floats | None = None) -> Floats:
            return np.bincount(indices, weights, minlength=width).astype(np.float64)

        zero_counts = n_rows - sum_by_column(columns)
        count, infinite = np.full(width, float(n_rows)), np.zeros(width)
        if not (finite := np.isfinite(values)).all():
            infinite += sum_by_column(columns[np.isinf(values)])
            count -= sum_by_column(columns[~finite])
            columns, values = columns[finite], values[finite]
        mean = sum_by_column(columns, values) / np.maximum(count, 1)
        squares = sum_by_column(columns, (values - mean[columns]) ** 2) + zero_counts * mean**2
        low, high = np.where(zero_counts > 0, 0, np.inf), np.where(zero_counts > 0, 0, -np.inf)
        np.minimum.at(low, columns, values)
        np.maximum.at(high, columns, values)
        return cls(count, mean, squares, low, high, infinite)

    def merge(self, other: Self) -> Self:
        mean, delta, weight = merge_means(self.count, other.count, self.mean, other.mean)
        return type(self)(
            self.count + other.count,
            mean,
            self.squares + other.squares + weight * delta * delta,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            self.infinite + other.infinite,
        )

    def subset(self, columns: Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[columns] for field in fields(self)))

    @property
    def variance(self) -> Floats:
        return self.squares / np.maximum(self.count, 1)

    @property
    def magnitude(self) -> Floats:
        """The largest absolute value; 0 for an empty column."""
        return np.where(self.count > 0, np.maximum(-self.low, self.high), 0.0)


def reduce_rows(ufunc: np.ufunc, block: Floats, initial: float) -> Floats:
    """Return ``ufunc.reduce(block, axis=0)``, faster for a narrow block."""
    n_rows, width = block.shape
    group_size = 2048 // width
    if group_size > 1 and n_rows > 4 * group_size and block.flags.c_contiguous:
        # NumPy has a fixed overhead per row, so first reshape each group of rows into one row.
        stop = n_rows - n_rows % group_size
        grouped = ufunc.reduce(block[:stop].reshape(-1, group_size * width), axis=0)
        block = np.concatenate([grouped.reshape(group_size, width), block[stop:]])
    reduced: Floats = ufunc.reduce(block, axis=0, initial=initial)
    return reduced
