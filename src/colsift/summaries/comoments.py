"""Pairwise-complete correlations between two sets of columns, from mergeable centred sums."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from colsift.numerics.products import compute_inner_products
from colsift.summaries.moments import Centred, merge_means
from colsift.utils.arrays import Floats, Mask, subset_columns

#: A pair of columns needs this many rows with both present, or a majority of a shorter table.
_MIN_SHARED_ROWS = 10


def get_min_shared_rows(n_rows: int) -> int:
    """Return the count of complete rows below which a pair's dependence is reported as 0."""
    return min(_MIN_SHARED_ROWS, n_rows // 2 + 1)


@dataclass(frozen=True, eq=False)
class CoMoments:
    """Centred sums for every pair of a left and a right column.

    With missing values each field is left × right. Without, a column's count, mean and sum of
    squares are the same in all its pairs, and those fields have shapes that broadcast.
    """

    count: Floats
    left_mean: Floats
    right_mean: Floats
    left_squares: Floats
    right_squares: Floats
    products: Floats

    @classmethod
    def from_blocks(cls, left: Centred, right: Centred) -> Self:
        transposed = left.values.T
        products = compute_inner_products(
            transposed, transposed if left is right else right.values.T
        )
        if left.present is None and right.present is None:
            if left is right:
                left_squares = right_squares = products.diagonal().copy()
            else:
                left_squares = np.einsum("ij,ij->j", left.values, left.values)
                right_squares = (right.values * right.values).sum(axis=0)
            return cls(
                np.full((1, 1), float(len(left.values))),
                left.mean[:, None],
                right.mean[None, :],
                left_squares[:, None],
                right_squares[None, :],
                products,
            )
        count, left_sums, left_squares = totals = _sum_over_shared_rows(left, right)
        _, right_sums, right_squares = (
            totals if left is right else _sum_over_shared_rows(right, left)
        )
        # Each pair's means differ from the columns' means by these shifts.
        left_shift = left_sums / np.maximum(count, 1)
        right_shift = right_sums.T / np.maximum(count, 1)
        return cls(
            count,
            left.mean[:, None] + left_shift,
            right.mean[None, :] + right_shift,
            left_squares - left_sums * left_shift,
            right_squares.T - right_sums.T * right_shift,
            products - left_sums * right_shift,
        )

    def merge(self, other: Self) -> Self:
        counts = self.count, other.count
        left_mean, left_delta, weight = merge_means(*counts, self.left_mean, other.left_mean)
        right_mean, right_delta, _ = merge_means(*counts, self.right_mean, other.right_mean)
        products = weight * left_delta * right_delta
        products += self.products
        products += other.products
        return type(self)(
            self.count + other.count,
            left_mean,
            right_mean,
            self.left_squares + other.left_squares + weight * left_delta * left_delta,
            self.right_squares + other.right_squares + weight * right_delta * right_delta,
            products,
        )

    def compute_correlation(self, n_rows: int) -> Floats:
        """Return Pearson's r, or 0 for a pair with no variance or too few of ``n_rows`` shared."""
        has_enough_rows = self.count >= get_min_shared_rows(n_rows)
        r: Floats = self.products * _compute_inverse_norm(self.left_squares, has_enough_rows)
        r *= _compute_inverse_norm(self.right_squares, has_enough_rows)
        return np.clip(r, -1.0, 1.0, out=r)


def _sum_over_shared_rows(block: Centred, other: Centred) -> tuple[Floats, Floats, Floats]:
    """Return the count, sum and sum of squares of block column i where other column j is valid."""
    values, width = block.values, other.values.shape[1]
    incomplete, other_incomplete = block.incomplete_columns, other.incomplete_columns
    present = np.ones((len(values), 0)) if block.present is None else block.present[:, incomplete]
    count = np.full((values.shape[1], width), float(len(values)))
    count[incomplete] = present.sum(axis=0)[:, None]
    squared = values * values
    sums, squares = np.zeros_like(count), np.repeat(squared.sum(axis=0)[:, None], width, axis=1)
    if other.present is not None:
        other_present = subset_columns(other.present, other_incomplete).astype(np.float64)
        count[:, other_incomplete] = other_present.sum(axis=0)
        count[np.ix_(incomplete, other_incomplete)] = present.T @ other_present
        sums[:, other_incomplete] = values.T @ other_present
        squares[:, other_incomplete] = squared.T @ other_present
    return count, sums, squares


def _compute_inverse_norm(squares: Floats, has_enough_rows: Mask) -> Floats:
    is_valid = has_enough_rows & (squares > 0)
    inverse: Floats = is_valid / np.sqrt(np.where(is_valid, squares, 1.0))
    return inverse
