"""Batch correction: subtract an offset from each group of rows, such as a donor or a hospital.

A batch's offset is its mean, less the part of that mean which its mix of clusters explains.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from colsift.errors import InputError
from colsift.numerics.kmeans import build_indicators
from colsift.utils.arrays import Floats, Ints, fill_missing_with_zero

_MAX_BATCH_COUNT = 500
#: With fewer rows per batch on average, subtracting the batch means erases the rows' differences.
_MIN_ROWS_PER_BATCH = 4


@dataclass(frozen=True, eq=False)
class Batches:
    """The batch of each sampled row."""

    levels: tuple[str, ...]
    #: Each row's index into `levels`, or ``len(levels)`` if its batch is missing.
    codes: Ints
    #: Rows × dimensions: coordinates in which a cluster has the same position in every batch, from
    #: `align_batches`. Without them, each offset is the batch's mean.
    aligned_points: Floats | None = None

    @classmethod
    def from_codes(cls, codes: Ints, levels: list[str]) -> Self:
        """Validate the result of `factorize_cells`."""
        if len(levels) > min(_MAX_BATCH_COUNT, len(codes) / _MIN_ROWS_PER_BATCH):
            raise InputError(
                f"batch has {len(levels):,} different values in {len(codes):,} rows. It takes at "
                f"most {_MAX_BATCH_COUNT}, with {_MIN_ROWS_PER_BATCH} rows to each on average."
            )
        return cls(tuple(levels), np.where(codes < 0, len(levels), codes))

    @cached_property
    def indicators(self) -> Floats:
        """The batches × rows membership matrix."""
        return build_indicators(self.codes, len(self.levels) + 1, np.float32)

    def subset_rows(self, rows: Ints | slice) -> Self:
        points = None if self.aligned_points is None else self.aligned_points[rows]
        return replace(self, codes=self.codes[rows], aligned_points=points)

    def compute_means(self, features: Floats) -> Floats:
        """Return the features × batches means, ignoring NaN. An empty batch has mean 0."""
        indicators = self.indicators[:, : features.shape[1]].T
        is_valid = ~np.isnan(features)
        counts = (
            indicators.sum(axis=0) if is_valid.all() else is_valid.astype(np.float32) @ indicators
        )
        means: Floats = np.where(is_valid, features, 0) @ indicators / np.maximum(counts, 1)
        return means

    def estimate_offsets(self, features: Floats) -> Floats:
        """Return the features × batches offsets, by analysis of covariance on `aligned_points`."""
        means, row_count = self.compute_means(features), features.shape[1]
        if self.aligned_points is None:
            return means
        residuals = features - means[:, self.codes[:row_count]]
        # A residual of 0 in the missing cells attenuates a slope by the fraction of valid cells.
        valid_fractions = np.maximum(1 - np.isnan(residuals).mean(axis=1), 1 / row_count)
        slope_weights, mean_points = self._fit_regression(row_count)
        slopes = fill_missing_with_zero(residuals) @ slope_weights / valid_fractions[:, None]
        offsets: Floats = (means - slopes @ mean_points).astype(means.dtype)
        return offsets

    def subtract_offsets(self, features: Floats) -> Floats:
        """Correct features × rows, in place. The rows may be a prefix."""
        features -= self.estimate_offsets(features)[:, self.codes[: features.shape[1]]]
        return features

    def correct_contrasts(self, contrasts: Floats) -> Floats:
        """Apply the transpose of `subtract_offsets` to contrasts × rows, in place.

        Their product with uncorrected features, which can stay sparse, then equals the product of
        the original contrasts with the corrected features.
        """
        row_count = contrasts.shape[1]
        sums = contrasts @ self.indicators[:, :row_count].T
        contrasts -= self.compute_means(contrasts)[:, self.codes[:row_count]]
        if self.aligned_points is not None:
            slope_weights, mean_points = self._fit_regression(row_count)
            contrasts += sums @ mean_points.T @ slope_weights.T
        return contrasts

    def _fit_regression(self, row_count: int) -> tuple[Floats, Floats]:
        """Prepare the within-batch regression on the first ``row_count`` aligned points.

        Returns the rows × dimensions weights that turn a feature into its slopes, and the
        dimensions × batches means of the centred points.
        """
        assert self.aligned_points is not None
        points = self.aligned_points[:row_count].T
        points = points - points.mean(axis=1, keepdims=True)
        mean_points = self.compute_means(points)
        residuals = points - mean_points[:, self.codes[:row_count]]
        precision = np.linalg.pinv(residuals @ residuals.T, rtol=1e-6, hermitian=True)
        return (residuals.T @ precision).astype(np.float32), mean_points
