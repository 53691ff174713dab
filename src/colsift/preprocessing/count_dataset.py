"""Count normalisation: the step that turns sampled counts into a `Dataset`."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self, override

import numpy as np

from colsift.preprocessing.dataset import Dataset, standardise
from colsift.preprocessing.encoding import CountNormaliser, Encoding
from colsift.preprocessing.scales import Scales
from colsift.summaries.zscores import ZScores
from colsift.utils.arrays import Floats, Ints, Mask, subset_columns

#: As scanpy's ``scale(max_value=10)``: one cell of a rare gene would otherwise outweigh the rest.
_MAX_Z_SCORE = 10
#: A column with a smaller standard deviation is constant, and is not scaled.
_MIN_STD = 1e-6


def normalise_counts(normaliser: CountNormaliser, numbers: ZScores, **fields: Any) -> CountDataset:
    """Log-normalise the sampled counts. ``fields`` are the other fields of `Dataset`."""
    normalised = normaliser.normalise(subset_columns(numbers.matrix[numbers.rows], numbers.columns))
    return CountDataset(numbers=numbers, normaliser=normaliser, normalised=normalised, **fields)


@dataclass(eq=False, kw_only=True)
class CountDataset(Dataset):
    """Log-normalised counts, stored sparse. Ranks and normal scores are the z-scores."""

    is_high_dimensional = True

    normaliser: CountNormaliser
    #: A rows × numbers CSR array. Subsets keep the totals of the full rows.
    normalised: Any

    @override
    def _fit_numbers(self) -> None:
        self._csc = self.normalised.tocsc()
        row_weights = np.full(self.n_rows, 1 / self.n_rows)
        mean = row_weights @ self._csc
        std = np.sqrt(np.maximum(row_weights @ self._csc.power(2) - mean**2, 0))
        std[std <= _MIN_STD] = 1
        zeros, z_limit = np.zeros(self.n_numbers), np.full(self.n_numbers, float(_MAX_Z_SCORE))
        self.scales = Scales({}, zeros, zeros, mean, std, z_limit, has_negatives=zeros < 0)
        self.n_distinct = np.full(self.n_numbers, self.n_rows)
        self._cached_scores = {}

    @override
    def _subset_row_fields(self, rows: Ints | slice) -> dict[str, Any]:
        return super()._subset_row_fields(rows) | {"normalised": self.normalised[rows]}

    @override
    def _subset_column_fields(self, variables: Ints) -> dict[str, Any]:
        normalised = self.normalised[:, variables]
        return super()._subset_column_fields(variables) | {"normalised": normalised}

    @override
    def rescale_for_clustering(self) -> Self:
        """Centre the columns without scaling them, so that a rare gene's noise weighs less."""
        centred = copy(self)
        centred.scales = replace(self.scales, std=np.ones(self.n_numbers))
        return centred

    @override
    def build_encoding(self, variables: Ints) -> Encoding:
        return replace(super().build_encoding(variables), count_normaliser=self.normaliser)

    @override
    def get_raw_values(self, numbers: Ints) -> Floats:
        values: Floats = self._csc[:, numbers].T.toarray()
        return values

    @override
    def get_inlier_values(self, numbers: Ints) -> Floats:
        """Return the counts, scaled to the common row total."""
        return np.expm1(self.get_raw_values(numbers).astype(np.float64)) / self.units[numbers, None]

    @override
    def count_outlier_cells(self, variables: Ints) -> Ints:
        return np.zeros(self.n_rows, dtype=np.intp)

    @override
    def project_numbers(self, numbers: Ints, directions: Floats) -> Floats:
        # Centring the directions is equivalent to centring the columns, which stay sparse.
        if self.batches:
            centred = self.batches.correct_contrasts(directions.T.copy()).T
        else:
            centred = directions - directions.mean(axis=0)
        projections: Floats = self._csc[:, numbers].T @ centred
        return projections

    @override
    def get_missing_mask(self, features: Ints) -> Mask:
        return np.zeros((len(features), self.n_rows), dtype=bool)

    @override
    def _compute_z_scores(self, numbers: Ints) -> Floats:
        z_scores = self.get_raw_values(numbers)
        z_scores -= self.scales.mean[numbers, None].astype(np.float32)
        z_scores /= self.scales.std[numbers, None].astype(np.float32)
        np.minimum(z_scores, _MAX_Z_SCORE, out=z_scores)
        return standardise(z_scores - z_scores.mean(axis=1, keepdims=True))

    _compute_ranks = _compute_normal_scores = _compute_z_scores
