"""Outlier scores: the standardised distance of a row from the nearest prototype."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, final

import numpy as np

from colsift.clustering.scorer import Scorer
from colsift.monitoring.rows import compute_unclipped_features, find_unusable_rows, get_sample_size
from colsift.numerics.kmeans import build_indicators, make_consecutive
from colsift.preprocessing.encoder import EncodedBlock
from colsift.preprocessing.encoding import Encoding
from colsift.preprocessing.scales import Scales
from colsift.utils.arrays import ArrayRecord, Floats, Ints, fill_missing_with_zero, round_to_half

#: A row with a higher score is an outlier.
OUTLIER_SCORE = 0.5
#: The pooled variance counts as this many rows of each prototype.
_PRIOR_ROWS = 10
#: Added to every variance of a z-score.
_MIN_VARIANCE = 0.01
#: The variance of each one-hot feature. Another level then weighs as much as about 2 standard
#: deviations of a number, however rare that level is within the cluster.
_LEVEL_VARIANCE = 1
#: Correlations are modelled for at most this many numbers, and with this many rows per number.
_MAX_CORRELATED_NUMBERS = 30
_MIN_ROWS_PER_NUMBER = 10
#: The weight of the identity matrix in the correlation matrix.
_SHRINKAGE = 0.1
#: The threshold exceeds the 90th percentile of the squared distances by this multiple of its
#: distance from the median. A few percent of outliers among the fitted rows hardly move it.
_THRESHOLD_WIDTH = 3
#: The least threshold, for clusters whose rows are nearly all equal.
_MIN_THRESHOLD = 4
#: A wide table is fitted on fewer rows, but on this many of each prototype.
_MIN_GROUP_ROWS = 50


@final
@dataclass(frozen=True, eq=False)
class OutlierModel(ArrayRecord):
    """A Gaussian for each prototype. Both matrices have the shape (n_prototypes, n_features)."""

    means: Floats
    stds: Floats
    #: Decorrelates the standardised residuals of the numbers. Empty if they count as independent.
    whitening: Floats
    #: The squared distance that gets `OUTLIER_SCORE`.
    threshold: float
    #: The share of outliers among the fitted rows, when each is left out of its prototype.
    held_out_share: float

    @classmethod
    def fit(cls, features: Floats, number_count: int, scorer: Scorer) -> Self:
        """Fit a prototype to the rows of each component of ``scorer``, from features × rows."""
        components = np.arange(len(scorer.clusters))
        groups = replace(scorer, clusters=components, complete_row_scorer=None)(features)
        rows = _limit_rows(groups, get_sample_size(len(features)))
        features = features.take(rows, axis=1).astype(np.float64)
        initial_means = _compute_means(features, make_consecutive(groups[rows]))[0]
        model = cls._fit_groups(features, number_count, _build_nearest_scorer(initial_means))
        if len(model.whitening):  # correlations change which prototype is nearest
            model = cls._fit_groups(features, number_count, model._nearest_scorer)
        return model

    @classmethod
    def _fit_groups(cls, features: Floats, number_count: int, nearest_scorer: Scorer) -> Self:
        groups = make_consecutive(nearest_scorer(features))
        means, counts = _compute_means(features, groups)
        residuals = fill_missing_with_zero(features - means.T[:, groups])
        squares = np.square(residuals)
        scatters = build_indicators(groups, len(means)) @ squares.T
        pooled = scatters.sum(axis=0) / np.maximum(counts.sum(axis=0) - len(means), 1)
        floors = _MIN_VARIANCE + _estimate_tie_variances(features)

        def estimate_stds(scatters: Floats, degrees_of_freedom: Floats) -> Floats:
            variances = (scatters + _PRIOR_ROWS * pooled) / (degrees_of_freedom + _PRIOR_ROWS)
            variances += floors
            variances[:, number_count:] = _LEVEL_VARIANCE
            return np.sqrt(variances, out=variances)

        stds = estimate_stds(scatters, counts - 1)
        whitening = _fit_whitening(residuals[:number_count] / stds.T[:number_count, groups])

        # Leaving a row out multiplies its residual by n / (n - 1), and reduces the scatter.
        factors = (counts / np.maximum(counts - 1, 1))[groups]
        held_out_stds = estimate_stds(scatters[groups] - factors * squares.T, counts[groups] - 2)
        residuals = (features - means.T[:, groups]) * (factors / held_out_stds).T
        distances = _sum_squares(residuals, whitening)
        median, upper = np.quantile(distances, [0.5, 0.9])
        threshold = float(f"{max(upper + _THRESHOLD_WIDTH * (upper - median), _MIN_THRESHOLD):.3g}")
        held_out_share = float((distances > threshold).mean())
        arrays = round_to_half(means), round_to_half(stds), round_to_half(whitening)
        return cls(*arrays, threshold, held_out_share)

    def score_rows(self, encoding: Encoding, scales: Scales, block: EncodedBlock) -> Floats:
        """Return a score from 0 to 1 for each row, and 1 for a row without a usable cell."""
        groups = self._nearest_scorer(block.features)
        residuals = compute_unclipped_features(block, encoding, scales)
        residuals -= self.means.T.take(groups, axis=1)
        residuals /= self.stds.T.take(groups, axis=1)
        distances = _sum_squares(residuals, self.whitening)
        scores = distances / (distances + self.threshold)
        scores[find_unusable_rows(block, encoding)] = 1
        return scores

    def compute_mean_residuals(self, features: Floats) -> Floats:
        """Return each feature's mean difference from the rows' nearest prototypes."""
        residuals = features - self.means.T[:, self._nearest_scorer(features)]
        return _compute_means(residuals, np.zeros(features.shape[1], np.intp))[0].ravel()

    @cached_property
    def _nearest_scorer(self) -> Scorer:
        """Finds the nearest prototype, by the pooled Mahalanobis distance if there is one."""
        nearest, number_count = _build_nearest_scorer(self.means), len(self.whitening)
        if not number_count:
            return nearest
        stds = np.sqrt(np.square(self.stds).mean(axis=0))
        weights = self.means / stds
        weights[:, :number_count] = weights[:, :number_count] @ self.whitening @ self.whitening
        weights /= stds
        priors = -np.vecdot(weights, self.means) / 2
        correlated = Scorer(nearest.clusters, priors, weights, np.zeros_like(weights))
        return replace(nearest, complete_row_scorer=correlated)


def _limit_rows(groups: Ints, row_count: int) -> Ints:
    """Return about ``row_count`` random rows, which include enough of every group."""
    rates = np.maximum(row_count / len(groups), _MIN_GROUP_ROWS / np.bincount(groups)[groups])
    return np.flatnonzero(np.random.default_rng(0).random(len(groups)) < rates)


def _sum_squares(residuals: Floats, whitening: Floats) -> Floats:
    """Return each row's squared distance. The standardised ``residuals`` are overwritten."""
    is_missing, numbers = np.isnan(residuals), residuals[: len(whitening)]
    if not is_missing.any():
        numbers[:] = whitening @ numbers
    else:
        np.copyto(residuals, 0, where=is_missing)
        # A missing cell would appear to contradict the cells that it is correlated with.
        np.copyto(numbers, whitening @ numbers, where=~is_missing[: len(numbers)].any(axis=0))
    distances: Floats = np.einsum("fr,fr->r", residuals, residuals)
    return distances


def _build_nearest_scorer(means: Floats) -> Scorer:
    return Scorer(np.arange(len(means)), np.zeros(len(means)), means)


def _compute_means(features: Floats, groups: Ints) -> tuple[Floats, Floats]:
    """Return the mean and the count of the non-missing cells, as groups × features."""
    indicators, is_valid = build_indicators(groups, int(groups.max()) + 1), ~np.isnan(features)
    counts = indicators @ is_valid.T
    return indicators @ np.where(is_valid, features, 0).T / np.maximum(counts, 1), counts


def _estimate_tie_variances(features: Floats) -> Floats:
    """Return the variance that ties hide: twice the squared probability of two equal cells.

    Without it, a rare value of a flag or of a sparse count would outweigh all other columns.
    """
    shuffled = features[:, np.random.default_rng(0).permutation(features.shape[1])]
    variances: Floats = 2 * (features == shuffled).mean(axis=1) ** 2
    return variances


def _fit_whitening(residuals: Floats) -> Floats:
    """Return the inverse square root of the shrunk correlation matrix of numbers × rows."""
    number_count, row_count = residuals.shape
    if not 1 < number_count <= min(_MAX_CORRELATED_NUMBERS, row_count / _MIN_ROWS_PER_NUMBER):
        return np.empty((0, 0))
    products = residuals @ residuals.T / row_count
    # A variance that the floors reduced below 1 must not be scaled up again.
    np.fill_diagonal(products, np.maximum(products.diagonal(), 1))
    values, vectors = np.linalg.eigh(
        (1 - _SHRINKAGE) * products + _SHRINKAGE * np.eye(number_count)
    )
    whitening: Floats = vectors / np.sqrt(values) @ vectors.T
    return whitening
