"""A seeded sample of rows, which depends on row indices and not on batch boundaries."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from colsift.utils.arrays import Floats, Ints, Matrix

MAX_SAMPLE_ROWS = 10_000
MIN_SAMPLE_ROWS = 2_500
#: Target rows × columns of the sample. The two row limits above take precedence.
_SAMPLE_CELLS = 20_000_000


def get_sample_size(n_columns: int) -> int:
    return min(max(_SAMPLE_CELLS // n_columns, MIN_SAMPLE_ROWS), MAX_SAMPLE_ROWS)


def sample_positions(n_rows: int, n_columns: int, seed: int, weights: Floats | None = None) -> Ints:
    """Return the ascending indices of the sampled rows: all rows, if the table is short.

    With ``weights``, a row's probability is about ``min(1, weight / find_certain_weight(...))``.
    """
    if n_rows <= (size := get_sample_size(n_columns)):
        return np.arange(n_rows)
    rng = np.random.default_rng(seed)
    if weights is None:
        return np.sort(rng.choice(n_rows, size, replace=False))
    positions = np.sort(np.argpartition(-weights / (1 - rng.random(n_rows)), size)[:size])
    return positions[weights[positions] > 0]


def find_certain_weight(weights: Floats, size: int) -> float:
    """Return the least weight at which a row is certain to be in a weighted sample of ``size``."""
    ascending = np.sort(weights[weights > 0])
    if len(ascending) <= size:
        return float(ascending[0])
    # If the heaviest k rows are certain, the others share the remaining size - k draws.
    return float((np.cumsum(ascending)[-size:] / np.arange(1, size + 1)).min())


@dataclass(frozen=True, eq=False)
class RowSample:
    """The sampled rows of each block read so far."""

    blocks: tuple[Matrix, ...]

    @classmethod
    def from_block(cls, positions: Ints, block: Matrix, start: int) -> Self:
        first, last = positions.searchsorted((start, start + block.shape[0]))
        return cls((block[positions[first:last] - start],) if last > first else ())

    def merge(self, other: Self) -> Self:
        return type(self)(self.blocks + other.blocks)
