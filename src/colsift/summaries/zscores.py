"""In-memory rows as z-scores, computed per block of columns to avoid a full copy."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from colsift.summaries.moments import Moments
from colsift.utils.arrays import Floats, Ints, Matrix, split_range, subset_columns, to_dense
from colsift.utils.memory import require_memory

#: Target rows × columns of one block of columns.
_BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class ZScores:
    """A view of a matrix, standardised by the whole table's moments. Missing values are 0."""

    #: A dense array or a CSC matrix.
    matrix: Matrix
    #: Indices of the columns of `matrix` in this view.
    columns: Ints
    moments: Moments
    #: Indices of the rows of `matrix`, in the order of this view.
    rows: Ints
    has_missing: bool

    @classmethod
    def make_empty(cls, n_rows: int) -> Self:
        """Make a view of ``n_rows`` rows and no columns."""
        moments = Moments(*np.empty((6, 0)))
        return cls(np.empty((n_rows, 0)), np.arange(0), moments, np.arange(n_rows), False)

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def n_columns(self) -> int:
        return len(self.columns)

    def subset_rows(self, rows: Ints | slice) -> Self:
        return replace(self, rows=self.rows[rows])

    def subset_columns(self, columns: Ints) -> Self:
        return replace(self, columns=self.columns[columns], moments=self.moments.subset(columns))

    def get_raw_values(self, columns: Ints | slice = slice(None)) -> Floats:
        """Return a new rows × columns array of unstandardised values, NaN where missing."""
        indices = self.columns[columns]
        require_memory(
            16 * self.matrix.shape[0] * len(indices),
            f"Holding {self.n_rows:,} rows of {len(indices):,} columns",
            "The method 'structure' works on a few columns at a time.",
        )
        values = to_dense(subset_columns(self.matrix, indices)[self.rows])
        if self.has_missing:
            values[np.isinf(values)] = np.nan
        return values

    def get_z_scores(self, columns: Ints | slice = slice(None)) -> Floats:
        """Return a new rows × columns array of z-scores."""
        values = self.get_raw_values(columns)
        values -= self.moments.mean[columns]
        values *= np.sqrt(self.moments.count[columns] / self.moments.squares[columns])
        if self.has_missing:
            values[np.isnan(values)] = 0.0
        return values

    def split_columns(self) -> list[slice]:
        """Split the columns into slices of about `_BLOCK_CELLS` cells, and at least 256 columns."""
        return list(split_range(self.n_columns, max(_BLOCK_CELLS // self.n_rows, 256)))

    def iter_blocks(self) -> Iterator[Floats]:
        return map(self.get_z_scores, self.split_columns())
