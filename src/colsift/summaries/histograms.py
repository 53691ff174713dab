"""Equal-width histograms of every column, with the same bin edges in all row blocks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from colsift.summaries.moments import Moments
from colsift.utils.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Binning:
    """``bins`` equal intervals from each column's minimum to its maximum."""

    bins: int
    origin: Floats
    inverse_width: Floats

    @classmethod
    def from_moments(cls, moments: Moments, rounding: Floats, bins: int) -> Self:
        width = (moments.high - moments.low) / bins
        # A value on an edge belongs to the upper bin, even if a change of units rounded it down.
        tolerance = np.minimum(1e-9 * width + 2 * rounding, 0.01 * width)
        return cls(bins, moments.low - tolerance, 1 / width)

    def assign_bins(self, block: Floats) -> Ints:
        """Return each value's bin index: ``bins`` for the maximum, and ``bins + 1`` if missing."""
        scaled = block - self.origin
        scaled *= self.inverse_width
        if not np.isfinite(np.ones(len(block)) @ scaled).all():
            scaled[~np.isfinite(scaled)] = self.bins + 1
        return scaled.astype(np.intp)


@dataclass(frozen=True, eq=False)
class Histograms:
    #: Columns × bins.
    counts: Ints

    @classmethod
    def from_block(cls, binning: Binning, block: Floats, start: int = 0) -> Self:
        code_count, width = binning.bins + 2, block.shape[1]
        codes = binning.assign_bins(block)
        codes += np.arange(width) * code_count
        flat_counts = np.bincount(codes.ravel(order="K"), minlength=width * code_count)
        counts = flat_counts.reshape(width, code_count)
        counts[:, -3] += counts[:, -2]  # the maximum belongs to the last bin
        return cls(counts[:, :-2])

    def merge(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts)

    def compute_entropy(self) -> Floats:
        """Return the Shannon entropy of each column, in bits."""
        fractions = self.counts / self.counts.sum(axis=1, keepdims=True)
        bits: Floats = -(fractions * np.log2(np.where(fractions > 0, fractions, 1.0))).sum(axis=1)
        return bits
