"""Translate each batch onto the clusters of the others, whatever its mix of those clusters.

A batch's mean confounds its technical offset with its mix. Here the batches join a reference one at
a time, each by the translation that best puts its rows on the reference's centroids.
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from colsift.numerics.components import compute_principal_components
from colsift.numerics.kmeans import build_indicators, compute_centroids, fit_divisive_kmeans
from colsift.preprocessing.batches import Batches
from colsift.preprocessing.dataset import Dataset
from colsift.utils.arrays import Floats, Ints, fill_missing_with_zero

#: The batches are aligned on principal components of at most this many features.
_MAX_FEATURES = 2000
_MAX_DIMENSIONS = 30
#: The reference is clustered once it has this many rows, on at most the second number of them, and
#: again whenever its row count has grown by the third.
_MIN_REFERENCE_ROWS = 30
_MAX_REFERENCE_ROWS = 2500
_REFIT_GROWTH = 1.3
_MAX_CLUSTER_COUNT = 40
#: The reference needs this many rows for each cluster, and the largest batch for each dimension.
_ROWS_PER_PARAMETER = 8
#: Added to the within-cluster covariance, as a fraction of the mean variance of the points.
_RIDGE = 0.005
#: Each of this many rows of a batch is put on each centroid, to start a search.
_ANCHOR_COUNT = 4
#: The searches are compared on this many rows of the batch. The best continues on all of them.
_SEARCH_ROWS = 300
_ITERATION_COUNT = 6
#: A translation's cost is log(excess loss + `_LOSS_FLOOR`) + `_LENGTH_WEIGHT` · log(1 + length²).
#: So of two translations that match about as many rows, the shorter wins.
_LOSS_FLOOR = 0.03
_LENGTH_WEIGHT = 0.25


def align_batches[D: Dataset](dataset: D) -> D:
    """Return the dataset with `Batches.aligned_points` fitted, if it has batches."""
    if (batches := dataset.batches) is None:
        return dataset
    aligned = copy(dataset)
    aligned.batches = None
    points = _project_rows(aligned, batches)
    aligned.batches = replace(batches, aligned_points=_align_points(points, batches.codes))
    return aligned


def _project_rows(dataset: Dataset, batches: Batches) -> Floats:
    """Project the uncorrected rows on the principal axes of the variation within batches."""
    stds = np.append(dataset.scales.std, np.full(dataset.n_features - dataset.n_numbers, np.inf))
    features = np.argsort(-stds, kind="stable")[:_MAX_FEATURES]
    values = dataset.get_z_scores(features)
    values[dataset.get_missing_mask(features)] = np.nan
    means = batches.compute_means(values)
    residuals = fill_missing_with_zero(values - means[:, batches.codes])
    if dataset.is_high_dimensional:  # Unscaled, so that a rare gene's noise weighs less.
        factors = stds[features]
    else:  # A large offset must not shrink a number's variation within the batches.
        factors = np.where(features < dataset.n_numbers, 1 / (residuals.std(axis=1) + 1e-3), 1)
    residuals *= factors[:, None]
    largest_size = int(np.bincount(batches.codes).max())
    dimension_count = min(max(largest_size // _ROWS_PER_PARAMETER, 3), _MAX_DIMENSIONS)
    points = compute_principal_components(residuals, dimension_count, np.random.default_rng(0))
    scatters = np.vecdot(points.T, points.T)
    is_varying = scatters > 1e-5 * max(scatters[0], 1)
    axes = residuals @ (points[:, is_varying] / scatters[is_varying])
    projected: Floats = points[:, is_varying] + ((means.T * factors) @ axes)[batches.codes]
    return projected


def _align_points(points: Floats, codes: Ints) -> Floats | None:
    """Return the translated rows × dimensions, or None if there is nothing to align."""
    if not points.shape[1]:
        return None
    aligned = points - compute_centroids(points, codes)[codes]
    scatters = np.bincount(codes, np.vecdot(aligned, aligned))
    # A large and varied batch is the likeliest to hold every cluster, so it comes first.
    order = [int(code) for code in np.argsort(-scatters, kind="stable") if (codes == code).any()]
    is_joined = np.zeros(len(points), dtype=bool)
    reference, reference_size, centred_codes = None, 0, []

    def translate_batch(code: int) -> None:
        assert reference is not None
        typical_offset = (points - aligned)[is_joined].mean(axis=0)
        rows = points[codes == code] - typical_offset
        aligned[codes == code] = rows - reference.find_offset(rows)

    for code in order:
        if is_joined.sum() >= max(_MIN_REFERENCE_ROWS, _REFIT_GROWTH * reference_size):
            reference = _Reference.from_points(aligned[is_joined][:_MAX_REFERENCE_ROWS])
            reference_size = is_joined.sum()
        if reference is None:
            centred_codes.append(code)
        else:
            translate_batch(code)
        is_joined |= codes == code
    if reference is not None and len(centred_codes) > 1:  # They joined before it was clustered.
        for code in centred_codes:
            translate_batch(code)
    return aligned


@dataclass(frozen=True, eq=False)
class _Reference:
    """The clusters of the rows that are already aligned."""

    #: Maps points to coordinates in which the within-cluster covariance is the identity.
    whitening: Floats
    #: The robust centroids and the mean of all rows, in those coordinates.
    centroids: Floats
    mean: Floats
    #: The mean loss of the reference's own rows.
    loss: float

    @classmethod
    def from_points(cls, points: Floats) -> Self:
        """Choose among k-means partitions by classification likelihood, which splits no cloud."""
        row_count, dimension_count = points.shape
        ridge = (_RIDGE * points.var(axis=0).mean() + 1e-9) * np.eye(dimension_count)

        def compute_covariance(labels: Ints) -> Floats:
            residuals = points - compute_centroids(points, labels)[labels]
            covariance: Floats = residuals.T @ residuals / (row_count - labels.max() - 1) + ridge
            return covariance

        def compute_cost(labels: Ints) -> float:
            shares = np.bincount(labels) / row_count
            log_determinant = np.linalg.slogdet(compute_covariance(labels))[1]
            penalty = len(shares) * dimension_count / row_count
            return float(log_determinant / 2 - shares @ np.log(shares) + penalty)

        counts = range(2, min(row_count // _ROWS_PER_PARAMETER, _MAX_CLUSTER_COUNT) + 1)
        partitions = [np.zeros(row_count, np.intp), *fit_divisive_kmeans(lambda _: points, counts)]
        labels = min(partitions, key=compute_cost)
        whitening = np.linalg.inv(np.linalg.cholesky(compute_covariance(labels))).T
        whitened = points @ whitening
        centroids = compute_centroids(whitened, labels)
        # The centroids get the weights that a batch's rows will, or skewness would bias its offset.
        for _ in range(_ITERATION_COUNT):
            losses = _compute_losses(whitened - centroids[labels])
            weights = build_indicators(labels, len(centroids)) * np.square(1 - losses)
            centroids = weights @ whitened / weights.sum(axis=1, keepdims=True)
        return cls(whitening, centroids, whitened.mean(axis=0), float(losses.mean()))

    def find_offset(self, points: Floats) -> Floats:
        """Return the vector to subtract from a batch's rows × dimensions."""
        rows = points @ self.whitening
        anchored = (rows[:_ANCHOR_COUNT, None] - self.centroids).reshape(-1, rows.shape[1])
        starts = np.vstack([np.zeros_like(self.mean), rows.mean(axis=0) - self.mean, anchored])
        offsets, losses = self._refine_offsets(rows[:_SEARCH_ROWS], starts)
        costs = np.log(np.maximum(losses - self.loss, 0) + _LOSS_FLOOR)
        costs += _LENGTH_WEIGHT * np.log1p(np.vecdot(offsets, offsets))
        best = self._refine_offsets(rows, offsets[[costs.argmin()]])[0][0]
        offset: Floats = np.linalg.solve(self.whitening.T, best)
        return offset

    def _refine_offsets(self, rows: Floats, offsets: Floats) -> tuple[Floats, Floats]:
        """Iterate each offset by matching rows to their nearest centroids; return its loss too."""
        row_scores = rows @ self.centroids.T - np.vecdot(self.centroids, self.centroids) / 2
        for _ in range(_ITERATION_COUNT):
            nearest = (row_scores - (offsets @ self.centroids.T)[:, None]).argmax(axis=2)
            residuals = rows - offsets[:, None] - self.centroids[nearest]
            losses = _compute_losses(residuals)
            weights = np.square(1 - losses) + 1e-30
            offsets = offsets + np.vecmat(weights, residuals) / weights.sum(axis=1, keepdims=True)
        return offsets, losses.mean(axis=1)


def _compute_losses(residuals: Floats) -> Floats:
    """Return the Geman-McClure loss of whitened residuals, whose weights are (1 − loss)².

    It is bounded by 1, so a cluster that the reference lacks hardly moves the batch.
    """
    squares = np.vecdot(residuals, residuals)
    losses: Floats = squares / (squares + 2 * residuals.shape[-1] + 4)
    return losses
