"""The first pass over a table: moments, a row sample and, if cheap, all correlations."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from colsift.summaries.comoments import CoMoments
from colsift.summaries.moments import Moments, centre
from colsift.summaries.rows import Rows
from colsift.summaries.sample import RowSample, sample_positions
from colsift.utils.arrays import Floats, Ints, Matrix, is_sparse, stack_rows, to_dense

#: Maximum column count for correlations in the first pass, where they cost as much as reading.
_MAX_CORRELATED_COLUMNS = 1024
#: Columns whose magnitude is outside this range are rescaled, lest squares overflow or underflow.
_SAFE_MAGNITUDES = (1e-100, 1e100)


@dataclass(frozen=True, eq=False)
class FirstPass:
    """The mergeable summary behind a `Profile`."""

    moments: Moments
    sample: RowSample
    comoments: CoMoments | None

    @classmethod
    def from_block(cls, positions: Ints, correlate: bool, block: Matrix, start: int) -> Self:
        sample = RowSample.from_block(positions, block, start)
        if is_sparse(block):
            return cls(Moments.from_sparse(block), sample, None)
        values = to_dense(block)
        centred = centre(values)
        comoments = CoMoments.from_blocks(centred, centred) if correlate else None
        return cls(Moments.from_dense(values, centred), sample, comoments)

    def merge(self, other: Self) -> Self:
        return type(self)(
            self.moments.merge(other.moments),
            self.sample.merge(other.sample),
            self.comoments and other.comoments and self.comoments.merge(other.comoments),
        )


@dataclass(frozen=True, eq=False)
class Profile:
    """The result of the first pass."""

    rows: Rows
    moments: Moments
    #: The ascending table indices of the sampled rows.
    positions: Ints
    sample: Matrix
    correlation: Floats | None


def get_product_block_rows(width: int) -> int:
    """Return the rows per block at which the matrix product costs more than merging its result."""
    return min(4 * width, 4096)


def compute_profile(
    rows: Rows, seed: int, correlate: bool = True, weights: Floats | None = None
) -> Profile:
    """Read all rows once, or twice if a column of extreme magnitude must be rescaled.

    ``weights`` affect only which rows are sampled.
    """
    n_rows, width = rows.source.n_rows, len(rows.columns)
    positions = sample_positions(n_rows, width, seed, weights)
    is_fully_sampled = len(positions) == n_rows
    correlate = correlate and width <= min(n_rows, _MAX_CORRELATED_COLUMNS)
    summary = rows.fold(
        partial(FirstPass.from_block, positions[:0] if is_fully_sampled else positions, correlate),
        max(get_product_block_rows(width) if correlate else 0, 64),
    )
    magnitude = summary.moments.magnitude
    is_unsafe = (magnitude > 0) & (magnitude != np.clip(magnitude, *_SAFE_MAGNITUDES))
    if is_unsafe.any() and rows.units is None:
        exponents = np.clip(np.frexp(magnitude)[1], -1000, 1000)
        rescaled = replace(rows, units=np.ldexp(1.0, -exponents * is_unsafe))
        return compute_profile(rescaled, seed, correlate, weights)
    return Profile(
        rows,
        summary.moments,
        positions,
        rows.to_matrix() if is_fully_sampled else stack_rows(summary.sample.blocks),
        summary.comoments.compute_correlation(n_rows) if summary.comoments else None,
    )
