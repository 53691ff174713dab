"""The gap test: a test of unimodality along the discriminant direction of two clusters.

It follows ISO-SPLIT (Magland and Barnett 2015), but cross-fits the direction: each row is projected
on one that was fitted without it, so that overfitting in many dimensions cannot create a gap.
"""

from collections.abc import Sequence
from itertools import combinations, islice

import numpy as np

from colsift.numerics.kmeans import compute_centroids, find_nearest_centroid, make_consecutive
from colsift.utils.arrays import Floats, Ints

#: Null-hypothesis ratio of an antimode's density to the lower mode's. It is below 1 because the
#: borders of k-means cells cause shallow dips, which are significant on many rows.
_MAX_DENSITY_RATIO = 0.8
#: Minimum row count of a cluster. A smaller one cannot reach a significant gap at any distance.
MIN_CLUSTER_ROWS = 5
_FOLD_COUNT = 5
#: Ridge added to the within-cluster scatter matrix, as a fraction of its mean diagonal entry.
_RIDGE_FRACTION = 0.1
#: Histogram bins between the two centroids, and the widths in bins of the sliding windows.
_BINS_PER_UNIT = 20
_WINDOW_WIDTHS = (4, 7, 10)


def compute_antimode_depth(
    counts: Floats | Ints,
    window_widths: tuple[int, ...],
    max_density_ratio: float,
    search_bins: slice = slice(None),
) -> Floats:
    """Return the z-score of the deepest antimode in each row of histograms × bins.

    An antimode is a window within ``search_bins`` whose count is below ``max_density_ratio`` times
    that of the fullest window on its left, and also of that on its right.
    """
    first_bin, end_bin, _ = search_bins.indices(counts.shape[1])
    cumulative = np.zeros((counts.shape[1] + 1, len(counts)), dtype=np.float32)
    np.cumsum(counts.T, axis=0, out=cumulative[1:])
    z_scores = np.full(len(counts), -np.inf)
    for width in window_widths:
        sums = cumulative[width:] - cumulative[:-width]
        start, stop = max(first_bin, width), min(end_bin - width + 1, len(sums) - width)
        left_max = np.maximum.accumulate(sums)[start - width : stop - width]
        right_max = np.maximum.accumulate(sums[::-1])[::-1][start + width : stop + width]
        # The square root of a Poisson count has variance 1/4 (Anscombe 1948).
        mode = np.sqrt(np.minimum(left_max, right_max) + 3 / 8)
        antimode = np.sqrt(sums[start:stop] / max_density_ratio + 3 / 8)
        z_scores = np.maximum(z_scores, np.sqrt(2) * (mode - antimode).max(axis=0))
    return z_scores


class GapTest:
    """Tests pairs of clusters of one partition of rows × dimensions ``points``."""

    def __init__(self, points: Floats, labels: Ints, rng: np.random.Generator) -> None:
        order = rng.permutation(len(points))
        # A stable sort of 8-bit or 16-bit integers is a radix sort.
        sort_keys = labels.astype(np.min_scalar_type(labels.max()))[order]
        order = order[np.argsort(sort_keys, kind="stable")]
        #: By cluster: folds × rows × dimensions, and a last dimension of ones. Padding rows are 0.
        self._folds = list(
            map(
                _split_folds,
                np.split(points.take(order, axis=0), np.bincount(labels).cumsum()[:-1]),
            )
        )
        # One product holds the cross products, the sums and the count of each cluster and fold.
        moments = np.array([folds.mT @ folds for folds in self._folds])
        moments = moments.sum(axis=1, keepdims=True) - moments
        sums = moments[..., -1, :-1]
        #: Clusters × folds: the mean and the scatter matrix of the rows outside the fold.
        self._means = sums / np.maximum(moments[..., -1, -1:], 1)
        self._scatters = moments[..., :-1, :-1] - sums[..., None] * self._means[..., None, :]

    def compute_z_scores(self, pairs: Sequence[tuple[int, int]]) -> Floats:
        """Return the z-score of the antimode between each pair of clusters."""
        first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        directions = self._fit_discriminants(first, second)
        # Each histogram has three units, and the centroids project to 1 and 2. Bin 0 collects the
        # underflow and the padding rows, and the last bin the overflow.
        offsets = 1 + 1 / _BINS_PER_UNIT - np.vecdot(self._means[first], directions)[..., None]
        coefficients = np.concatenate([directions, offsets], axis=2)[..., None] * _BINS_PER_UNIT
        counts = np.empty((len(pairs), 3 * _BINS_PER_UNIT + 2), dtype=np.intp)
        for index, pair in enumerate(pairs):
            positions = np.concatenate(
                [self._folds[cluster] @ coefficients[index] for cluster in pair], axis=None
            )
            bins = np.minimum(np.maximum(positions, 0), counts.shape[1] - 1).astype(np.intp)
            counts[index] = np.bincount(bins, minlength=counts.shape[1])
        counts = counts[:, 1:-1]
        between_centroids = slice(_BINS_PER_UNIT, 2 * _BINS_PER_UNIT)
        return compute_antimode_depth(counts, _WINDOW_WIDTHS, _MAX_DENSITY_RATIO, between_centroids)

    def _fit_discriminants(self, first: Ints, second: Ints) -> Floats:
        """Return Fisher's directions as pairs × folds × dimensions, scaled to a mean gap of 1."""
        scatters = self._scatters[first] + self._scatters[second]
        differences = self._means[second] - self._means[first]
        ridges = _RIDGE_FRACTION * scatters.diagonal(0, 2, 3).mean(axis=(1, 2)) + 1e-9
        scatters += ridges[:, None, None, None] * np.eye(differences.shape[2])
        directions: Floats = np.linalg.solve(scatters, differences[..., None])[..., 0]
        directions /= np.maximum(np.vecdot(directions, differences), 1e-300)[..., None]
        return directions


def merge_without_gaps(
    points: Floats, labels: Ints, min_z_score: float | Floats, rng: np.random.Generator
) -> tuple[Ints, float]:
    """Merge, by single linkage, all clusters whose gap has a z-score below ``min_z_score``.

    ``min_z_score`` may hold one value per cluster, and the lower of a pair applies. Returns the
    merged labels and the largest z-score in their minimum spanning tree, or 0 for one cluster.
    """
    centroids, gap_test = compute_centroids(points, labels), GapTest(points, labels, rng)
    thresholds = np.broadcast_to(min_z_score, len(centroids))
    distances = np.linalg.norm(centroids[:, None] - centroids, axis=2)
    roots, gaps = np.arange(len(centroids)), []
    nearest_first = sorted(combinations(range(len(centroids)), 2), key=distances.__getitem__)
    # Lazy and in batches, because most pairs are merged transitively before they are reached.
    unmerged = (pair for pair in nearest_first if roots[pair[0]] != roots[pair[1]])
    while pairs := list(islice(unmerged, len(centroids))):
        z_scores = gap_test.compute_z_scores(pairs).tolist()
        for (first, second), z_score in zip(pairs, z_scores, strict=True):
            if z_score < min(thresholds[first], thresholds[second]):
                roots[roots == roots[second]] = roots[first]
            else:
                gaps.append((z_score, first, second))
    merged_labels, max_z_score = make_consecutive(roots[labels]), 0.0
    for z_score, first, second in sorted(gaps):  # Kruskal's algorithm
        if roots[first] != roots[second]:
            roots[roots == roots[second]], max_z_score = roots[first], z_score
    return merged_labels, max_z_score


def merge_small_clusters(points: Floats, labels: Ints, min_rows: int = MIN_CLUSTER_ROWS) -> Ints:
    """Reassign the rows of clusters smaller than ``min_rows`` to the nearest remaining centroid."""
    is_large = np.bincount(labels) >= min_rows
    if is_large.all():
        return labels
    if not is_large.any():
        return np.zeros_like(labels)
    labels, is_moved = labels.copy(), ~is_large[labels]
    nearest = find_nearest_centroid(points[is_moved], compute_centroids(points, labels)[is_large])
    labels[is_moved] = np.flatnonzero(is_large)[nearest]
    return make_consecutive(labels)


def _split_folds(points: Floats) -> Floats:
    """Append a column of ones, and assign the rows to `_FOLD_COUNT` folds in round-robin order."""
    row_count, dimension = points.shape
    padded = np.zeros((row_count + -row_count % _FOLD_COUNT, dimension + 1))
    padded[:row_count, :-1], padded[:row_count, -1] = points, 1
    return padded.reshape(-1, _FOLD_COUNT, dimension + 1).swapaxes(0, 1)
