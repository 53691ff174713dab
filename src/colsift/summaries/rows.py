"""A lazy view of numeric columns, which reads its source again for each statistic."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol, Self

import numpy as np

from colsift.utils.arrays import (
    Floats,
    Ints,
    Matrix,
    Mergeable,
    is_sparse,
    merge_all,
    split_range,
    to_dense,
)

#: Target number of cells of a sparse block that are densified at a time.
_DENSE_BLOCK_CELLS = 2**19

#: Maps a block of rows and the table index of its first row to a mergeable summary.
type Summariser[Summary] = Callable[[Matrix, int], Summary]


class Source(Protocol):
    """The storage that holds the rows and runs the fold: memory, a file or a Dask cluster."""

    n_rows: int

    def fold[Summary: Mergeable](
        self, summarise: Summariser[Summary], columns: Ints, min_rows: int = 1
    ) -> Summary: ...

    def to_matrix(self, columns: Ints) -> Matrix: ...


@dataclass(frozen=True, eq=False)
class Rows:
    source: Source
    columns: Ints
    #: A power of two that multiplies each column, exactly, so that its squares neither overflow
    #: nor underflow. None if no column needs one.
    units: Floats | None = None

    def subset(self, columns: Ints) -> Self:
        units = None if self.units is None else self.units[columns]
        return replace(self, columns=self.columns[columns], units=units)

    def fold[Summary: Mergeable](
        self, summarise: Summariser[Summary], min_rows: int = 16
    ) -> Summary:
        """Summarise each block, dense or sparse, and merge the summaries."""
        return self.source.fold(
            partial(_summarise_scaled, summarise, self.units), self.columns, min_rows
        )

    def fold_dense[Summary: Mergeable](
        self, summarise: Summariser[Summary], min_rows: int = 16
    ) -> Summary:
        """Like `fold`, but convert each block to a dense float64 array first."""
        return self.fold(partial(_summarise_dense, summarise, min_rows), min_rows)

    def to_matrix(self) -> Matrix:
        return _scale_block(self.source.to_matrix(self.columns), self.units)


def _scale_block(block: Matrix, units: Floats | None) -> Matrix:
    if units is None:
        return block
    return (block * units).tocsr() if is_sparse(block) else block * units


def _summarise_scaled[Summary](
    summarise: Summariser[Summary], units: Floats | None, block: Matrix, start: int
) -> Summary:
    # The caller handles infinite values and overflow after the fold, so they need no warning.
    with np.errstate(all="ignore"):
        return summarise(_scale_block(block, units), start)


def _summarise_dense[Summary: Mergeable](
    summarise: Summariser[Summary], min_rows: int, block: Matrix, start: int
) -> Summary:
    if not is_sparse(block) or block.shape[0] == 0:
        return summarise(to_dense(block), start)
    slices = split_range(block.shape[0], max(_DENSE_BLOCK_CELLS // block.shape[1], min_rows))
    return merge_all(summarise(to_dense(block[rows]), start + rows.start) for rows in slices)
