"""Principal components of the correlation matrix, from the smaller of the two Gram matrices."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats


class Spectrum(ABC):
    """A lazy eigendecomposition, since eigenvectors cost more than eigenvalues alone."""

    def __init__(self, gram: Floats) -> None:
        self._gram = gram
        self._values: Floats | None = None

    @cached_property
    def _vectors(self) -> Floats:
        self._values, vectors = np.linalg.eigh(self._gram)
        return np.asarray(vectors[:, ::-1])

    def with_vectors(self) -> Self:
        """Compute the eigenvectors now, so that `eigenvalues` reuses the same decomposition."""
        _ = self._vectors
        return self

    @cached_property
    def eigenvalues(self) -> Floats:
        """Descending, and clipped at 0: rounding or missing values can make some negative."""
        ascending = np.linalg.eigvalsh(self._gram) if self._values is None else self._values
        descending: Floats = np.maximum(ascending[::-1], 0.0)
        return descending

    @property
    def cumulative_variance(self) -> Floats:
        """The fraction of the total variance in the first 1, 2, … components."""
        fractions: Floats = np.cumsum(self.eigenvalues) / self.eigenvalues.sum()
        return fractions

    def count_components(self, beta: float) -> int:
        """Return FSELECT's q: the fewest components with the fraction ``beta`` of the variance."""
        return int(np.searchsorted(self.cumulative_variance, beta - 1e-9)) + 1

    @abstractmethod
    def iter_loadings(self, count: int) -> Iterator[Floats]:
        """Yield each block of columns' correlations with the first ``count`` components."""


class ColumnSpectrum(Spectrum):
    """Decomposes the columns × columns correlation matrix."""

    def iter_loadings(self, count: int) -> Iterator[Floats]:
        yield self._vectors[:, :count] * np.sqrt(self.eigenvalues[:count])


class RowSpectrum(Spectrum):
    """Decomposes the rows × rows Gram matrix, which has the same non-zero eigenvalues."""

    def __init__(self, sample: ZScores) -> None:
        self._sample = sample
        gram = np.zeros((sample.n_rows, sample.n_rows))
        for block in self._iter_normalised_blocks():
            gram += block @ block.T
        super().__init__(gram)

    def _iter_normalised_blocks(self) -> Iterator[Floats]:
        for columns in self._sample.split_columns():
            block = self._sample.get_z_scores(columns)
            block *= self._sample.moments.count[columns] ** -0.5
            yield block

    def iter_loadings(self, count: int) -> Iterator[Floats]:
        components = np.ascontiguousarray(self._vectors[:, :count])
        return (block.T @ components for block in self._iter_normalised_blocks())
