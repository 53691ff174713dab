"""Choose how many variables of the search path to keep."""

from itertools import pairwise

import numpy as np

from colsift.numerics.kmeans import compute_centroids
from colsift.preprocessing.dataset import Dataset
from colsift.structure.analysis import StructureAnalysis
from colsift.utils.arrays import Floats, Ints, Mask

#: The candidate sizes run from the first whose alignment is within `_PEAK_TOLERANCE` of the
#: maximum to the last within `_PLATEAU_TOLERANCE`. Both are fractions of the maximum.
_PEAK_TOLERANCE = 0.01
_PLATEAU_TOLERANCE = 0.05
#: Maximum number of candidate sizes, which are spaced geometrically.
_MAX_CANDIDATE_COUNT = 10
#: A size is too small if another recovers the finest partition better by this McNemar z-score.
_MAX_DEFICIT_Z_SCORE = 2


def choose_subset_size(analysis: StructureAnalysis, order: Ints, curve: Floats) -> int:
    """Return a prefix length of ``order`` on the plateau of its alignment ``curve``.

    Coarse partitions dominate the alignment, so it peaks before fine clusters are resolved. The
    result is the smallest size that recovers the finest partition about as well as any other.
    """
    min_size = int(np.argmax(curve >= (1 - _PEAK_TOLERANCE) * curve.max())) + 1
    max_size = int(np.flatnonzero(curve >= (1 - _PLATEAU_TOLERANCE) * curve.max())[-1]) + 1
    ensemble = analysis.signal.ensemble
    if ensemble.is_discrete or min_size == max_size:  # a discrete ensemble has no fine partition
        return min_size
    sizes = np.unique(np.geomspace(min_size, max_size, _MAX_CANDIDATE_COUNT).round().astype(int))
    finest_labels = ensemble.whitened_partitions[-1]
    is_correct = classify_by_prefix(analysis.features, order, sizes, finest_labels)
    correct_counts = is_correct.sum(axis=1)
    best = correct_counts.argmax()
    discordant_counts = (is_correct != is_correct[best]).sum(axis=1)
    deficits = correct_counts[best] - correct_counts - 1  # with the continuity correction
    return int(sizes[np.argmax(deficits <= _MAX_DEFICIT_Z_SCORE * np.sqrt(discordant_counts))])


def classify_by_prefix(dataset: Dataset, order: Ints, sizes: Ints, labels: Ints) -> Mask:
    """Return sizes × rows: whether a row's nearest centroid on ``order[:size]`` is its cluster's.

    Each row is left out of its cluster's centroid. ``sizes`` is ascending, and ``labels`` covers
    the first rows of ``dataset``.
    """
    rows, cluster_sizes = np.arange(len(labels)), np.bincount(labels)
    # Leaving a row out multiplies its squared distance from the centroid by (n / (n - 1))².
    factors = np.ones((len(labels), len(cluster_sizes)), dtype=np.float32)
    factors[rows, labels] = ((cluster_sizes / np.maximum(cluster_sizes - 1, 1)) ** 2)[labels]
    is_testable = (cluster_sizes > 1)[labels]
    distances, is_correct = np.zeros_like(factors), []
    for start, stop in pairwise([0, *sizes]):
        points = dataset.get_z_scores(dataset.get_feature_indices(order[start:stop])).T[: len(rows)]
        centroids = compute_centroids(points, labels)
        distances += np.vecdot(points, points)[:, None] + np.vecdot(centroids, centroids)
        distances -= 2 * points @ centroids.T
        is_correct.append(is_testable & ((distances * factors).argmin(axis=1) == labels))
    return np.array(is_correct)
