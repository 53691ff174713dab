"""k-means in NumPy, since importing scikit-learn takes longer than most selections."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from colsift.utils.arrays import Floats, Ints, Mask

#: The minimum mean row count of the clusters of a partition.
_MIN_MEAN_CLUSTER_ROWS = 4
#: Maximum Lloyd iterations after a split in divisive k-means, if that partition is returned.
_FINAL_ITERATION_COUNT = 8
#: The same, if the partition is only a step towards a larger cluster count.
_INTERMEDIATE_ITERATION_COUNT = 4


class KMeansResult(NamedTuple):
    labels: Ints
    centres: Floats
    #: Sum of squared distances from the points to their centres.
    inertia: float


def fit_kmeans(
    points: Floats, k: int, rng: np.random.Generator, n_init: int = 1, max_rounds: int = 50
) -> KMeansResult:
    """Return the best of ``n_init`` k-means++ runs. Duplicate points may leave clusters empty."""
    runs = (run_lloyd(points, _choose_centres(points, k, rng), max_rounds) for _ in range(n_init))
    return min(runs, key=lambda run: np.float32(run.inertia))  # float32 ignores rounding errors


def _choose_centres(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Greedy k-means++: draw candidates by squared distance, and keep the one of lowest inertia."""
    squared_norms, ones = np.einsum("ij,ij->i", points, points), np.ones(len(points), points.dtype)
    # The extra columns make |x|² − 2x·y + |y|² a single matrix product.
    left = np.column_stack([points, squared_norms, ones])
    right = np.vstack([-2 * points.T, ones, squared_norms])

    def compute_squared_distances(rows: Ints) -> Floats:
        squared: Floats = left[rows] @ right
        return np.maximum(squared, 0, out=squared)

    chosen = rng.integers(len(points), size=k)
    min_distances = compute_squared_distances(chosen[:1])[0]
    for step, draws in enumerate(rng.random((k - 1, 2 + int(np.log(k)))), 1):
        cumulative = np.cumsum(min_distances, dtype=np.float64)
        candidates = np.minimum(cumulative.searchsorted(draws * cumulative[-1]), len(points) - 1)
        candidate_distances = np.minimum(compute_squared_distances(candidates), min_distances)
        best = candidate_distances.sum(axis=1).astype(np.float32).argmin()
        chosen[step], min_distances = candidates[best], candidate_distances[best]
    return points[chosen]


def run_lloyd(points: Floats, centres: Floats, max_rounds: int = 50) -> KMeansResult:
    """Run Lloyd's algorithm from ``centres``, to convergence or for ``max_rounds`` iterations."""
    centres = _refine_centres(_append_ones(points.T), centres, max_rounds)
    labels = find_nearest_centroid(points, centres)
    residuals = points - centres[labels]
    return KMeansResult(labels, centres, float(np.einsum("ij,ij->", residuals, residuals)))


def _append_ones(columns: Floats) -> Floats:
    """Return a C-contiguous copy of dimensions × points, with a last row of ones.

    One product with it then gives x·c − |c|²/2, and another both the cluster sums and the sizes.
    """
    augmented = np.empty((len(columns) + 1, columns.shape[1]), dtype=columns.dtype)
    augmented[:-1], augmented[-1] = columns, 1
    return augmented


def _mark_nearest_centres(augmented: Floats, centres: Floats) -> Mask:
    """Return centres × points, True at each point's nearest centres. It is faster than argmax."""
    biases = -0.5 * np.vecdot(centres, centres)[:, None]
    scores = np.concatenate([centres, biases], axis=1) @ augmented
    is_nearest: Mask = scores == scores.max(axis=0)
    return is_nearest


def _refine_centres(augmented: Floats, centres: Floats, max_iterations: int) -> Floats:
    """Run Lloyd iterations on the result of `_append_ones`. A tied point counts in each cluster."""
    for _ in range(max_iterations):
        sums = _mark_nearest_centres(augmented, centres).astype(augmented.dtype) @ augmented.T
        previous, sizes = centres, sums[:, -1:]
        centres = np.where(sizes > 0, sums[:, :-1] / np.maximum(sizes, 1), centres)
        if (centres == previous).all():
            break
    return centres


def find_nearest_centroid(points: Floats, centres: Floats) -> Ints:
    scores = points @ centres.T
    scores -= 0.5 * np.einsum("ij,ij->i", centres, centres)
    labels: Ints = scores.argmax(axis=1)
    return labels


def build_indicators(labels: Ints, k: int, dtype: np.typing.DTypeLike = np.float64) -> Floats:
    """Return the one-hot encoding of ``labels`` as a k × points matrix."""
    indicators = np.zeros((k, len(labels)), dtype=dtype)
    indicators[labels, np.arange(len(labels))] = 1
    return indicators


def compute_between_squares(values: Floats, labels: Ints) -> Floats:
    """Return the between-cluster sum of squares of each column."""
    sizes = np.bincount(labels)
    sums = build_indicators(labels, len(sizes), values.dtype) @ values
    total = sums.sum(axis=0)
    between: Floats = (1 / np.maximum(sizes, 1)) @ (sums * sums) - total * total / len(labels)
    return between


def filter_cluster_counts(counts: Sequence[int], n_rows: int) -> list[int]:
    """Keep 2, and the ``counts`` that give at least `_MIN_MEAN_CLUSTER_ROWS` rows per cluster."""
    return [k for k in counts if k <= n_rows / _MIN_MEAN_CLUSTER_ROWS or k == 2]


def fit_divisive_kmeans(get_points: Callable[[int], Floats], counts: Sequence[int]) -> list[Ints]:
    """Return labels for each cluster count in the ascending ``counts``, deterministically.

    Each step splits the cluster of largest inertia on its first principal axis (Boley 1998), then
    runs Lloyd iterations. ``get_points(k)`` returns the coordinates to use for k clusters.
    """
    labels, partitions = np.zeros(len(get_points(2)), dtype=np.intp), []
    for k in range(2, counts[-1] + 1):
        augmented = _append_ones(get_points(k).T)
        centres = _split_largest_cluster(augmented, labels)
        iteration_count = _FINAL_ITERATION_COUNT if k in counts else _INTERMEDIATE_ITERATION_COUNT
        centres = _refine_centres(augmented, centres, iteration_count)
        # The maximum of descending priorities finds the first nearest centre, as argmax would.
        priorities = np.arange(len(centres), 0, -1, dtype=np.min_scalar_type(len(centres)))
        is_nearest = _mark_nearest_centres(augmented, centres)
        labels = make_consecutive(len(centres) - (is_nearest * priorities[:, None]).max(axis=0))
        if k in counts:
            partitions.append(labels)
    return partitions


def _split_largest_cluster(augmented: Floats, labels: Ints) -> Floats:
    """Return the centroids after bisecting the cluster of largest inertia on its principal axis."""
    indicators = build_indicators(labels, int(labels.max()) + 1, augmented.dtype)
    sums = indicators @ augmented.T
    residuals = augmented[:-1] - (sums[:, :-1] / sums[:, -1:]).T @ indicators
    cluster = np.bincount(labels, np.einsum("ij,ij->j", residuals, residuals)).argmax()
    rows = np.flatnonzero(labels == cluster)
    residuals, members = residuals.take(rows, axis=1), augmented.take(rows, axis=1)
    axis = np.linalg.eigh(residuals @ residuals.T)[1][:, -1]
    # With `@`, OpenBLAS can report an invalid value here although all are finite.
    is_moved = np.einsum("ij,i->j", residuals, axis) > 0
    halves = np.array([~is_moved, is_moved], dtype=augmented.dtype) @ members.T
    sums[cluster] = halves[0]
    sums = np.concatenate([sums, halves[1:]])
    sums = sums[sums[:, -1] > 0]
    centres: Floats = sums[:, :-1] / sums[:, -1:]
    return centres


def compute_centroids(points: Floats, labels: Ints) -> Floats:
    indicators = build_indicators(labels, int(labels.max()) + 1, points.dtype)
    centres: Floats = indicators @ points / np.maximum(indicators.sum(axis=1, keepdims=True), 1)
    return centres


def make_consecutive(labels: Ints) -> Ints:
    """Renumber the labels from 0 without gaps, preserving their order."""
    new_labels: Ints = np.cumsum(np.bincount(labels) > 0) - 1
    return new_labels[labels]
