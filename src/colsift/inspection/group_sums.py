"""Weighted sums of numeric columns by cluster, which merge over blocks of rows."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from colsift.summaries.moments import reduce_rows
from colsift.utils.arrays import (
    Floats,
    Ints,
    Matrix,
    build_membership,
    fill_missing_with_zero,
    is_sparse,
    to_dense,
)


class Groups(NamedTuple):
    """The group and the weight of each row of a table."""

    #: From 0 to ``group_count - 1``.
    indices: Ints
    weights: Floats
    group_count: int

    def build_membership(self, start: int, row_count: int) -> Matrix:
        """Return the sparse groups × rows weights of ``row_count`` rows from ``start``."""
        rows = slice(start, start + row_count)
        return build_membership(self.indices[rows], self.weights[rows], self.group_count)


@dataclass(frozen=True, eq=False)
class NumberSums:
    """The statistics of the finite cells. The first three are groups × columns."""

    weights: Floats
    sums: Floats
    #: The sums of squared differences from `centres`, which avoids cancellation.
    squares: Floats
    centres: Floats
    minima: Floats
    maxima: Floats

    @classmethod
    def from_block(cls, groups: Groups, centres: Floats, block: Matrix, start: int) -> Self:
        """Sum rows × columns, whose first row has the index ``start``. Sparse input stays so."""
        membership = groups.build_membership(start, block.shape[0])
        if is_sparse(block) and np.isfinite(block.data).all():
            values = block.astype(np.float64)
            weights = np.outer(membership.sum(axis=1), np.ones_like(centres))
            sums, squares = (to_dense(membership @ cells) for cells in (values, values.power(2)))
            bounds = to_dense(values.min(axis=0)), to_dense(values.max(axis=0))
            squares += centres * (centres * weights - 2 * sums)
            return cls(weights, sums, squares, centres, *bounds)
        values = to_dense(block)
        is_valid = np.isfinite(values)
        if is_valid.all():
            weights = np.outer(membership.sum(axis=1), np.ones_like(centres))
        else:
            weights, values = membership @ is_valid, np.where(is_valid, values, np.nan)
        bounds = reduce_rows(np.fmin, values, np.inf), reduce_rows(np.fmax, values, -np.inf)
        with np.errstate(over="ignore"):
            squares = fill_missing_with_zero(np.square(values - centres))
        sums = membership @ (values if is_valid.all() else fill_missing_with_zero(values))
        return cls(weights, sums, membership @ squares, centres, *bounds)

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.weights + other.weights,
            self.sums + other.sums,
            self.squares + other.squares,
            self.centres,
            np.minimum(self.minima, other.minima),
            np.maximum(self.maxima, other.maxima),
        )

    def compute_means(self) -> Floats:
        """Return each group's means, and then a row for all groups. NaN if there is no cell."""
        return divide_with_totals(self.sums, self.weights)

    def compute_variances(self) -> Floats:
        """Return each column's variance over all groups."""
        mean_squares = divide_with_totals(self.squares, self.weights)[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            variances: Floats = mean_squares - (self.compute_means()[-1] - self.centres) ** 2
        return np.where(self.minima < self.maxima, np.maximum(variances, 0), 0)

    def compute_effects(self) -> Floats:
        """Return the differences of `compute_means` from their last row, in standard deviations."""
        means = self.compute_means()
        return standardise_differences(means - means[-1], self.compute_variances())


@dataclass(frozen=True, eq=False)
class SumsList:
    """The sums of several sets of columns in the same rows."""

    parts: list[NumberSums]

    def merge(self, other: Self) -> Self:
        return type(self)(list(map(NumberSums.merge, self.parts, other.parts, strict=True)))


def divide_with_totals(sums: Floats, weights: Floats) -> Floats:
    """Divide groups × columns, and append the ratio of the column totals. 0 / 0 is NaN."""
    sums, weights = (np.vstack([array, array.sum(axis=0)]) for array in (sums, weights))
    ratios: Floats = sums / np.where(weights > 0, weights, np.nan)
    return ratios


def standardise_differences(differences: Floats, variances: Floats) -> Floats:
    """Divide by the standard deviations. The result is 0 where either is undefined."""
    return np.nan_to_num(differences / np.sqrt(np.where(variances > 0, variances, np.nan)))
