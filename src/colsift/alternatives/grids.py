"""Arrange the clusters of a partition in a grid, to start a product from it.

EM from a coarse partition seldom finds a grid whose clusters are about equally far apart, because
that partition then cuts across both factors.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from colsift.numerics.kmeans import compute_centroids, find_nearest_centroid, make_consecutive
from colsift.utils.arrays import Floats, Ints

MIN_PRODUCT_CLUSTERS = 4
#: A partition with more clusters is not arranged, because the search is cubic in their number.
_MAX_CLUSTER_COUNT = 64
#: Grids are started from this many of the largest clusters, and this many neighbours of each.
_ORIGIN_COUNT = 4
_NEIGHBOUR_COUNT = 2
#: Steps with a greater cosine lie on one axis, although evenly spaced ones add up to a centroid.
_MAX_AXIS_COSINE = 0.9


def arrange_clusters(points: Floats, labels: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Yield each row's two levels in the grid nearest to the centroids, for each grid shape."""
    centroids, sizes = compute_centroids(points, labels), np.bincount(labels).astype(np.float64)
    if not MIN_PRODUCT_CLUSTERS <= len(sizes) <= _MAX_CLUSTER_COUNT:
        return
    grids: dict[frozenset[int], list[tuple[float, Floats, int]]] = {}
    for first, second in _propose_offsets(centroids, sizes):
        centres: Floats = (first[:, None] + second).reshape(-1, points.shape[1])
        errors = centroids - centres[find_nearest_centroid(centroids, centres)]
        grid = float(sizes @ np.vecdot(errors, errors)), centres, len(second)
        grids.setdefault(frozenset((len(first), len(second))), []).append(grid)
    for same_shape in grids.values():
        _, centres, second_count = min(same_shape, key=lambda grid: grid[0])
        first_levels, second_levels = np.divmod(
            find_nearest_centroid(points, centres), second_count
        )
        yield make_consecutive(first_levels), make_consecutive(second_levels)


def _propose_offsets(centroids: Floats, sizes: Floats) -> Iterator[tuple[Floats, Floats]]:
    """Yield initial offsets for every grid shape with about as many cells as there are clusters.

    Two clusters lie on different axes through an origin cluster if a fourth cluster completes
    their parallelogram. The origin's nearest neighbour lies on one of the axes.
    """
    count = len(centroids)
    shapes = [
        (first, second)
        for first, second in itertools.product(range(2, count), repeat=2)
        if abs(first * second - count) <= min(first, second, count // 4 + 1)
    ]
    for origin in np.argsort(-sizes, kind="stable")[:_ORIGIN_COUNT]:
        steps = centroids - centroids[origin]
        gram = steps @ steps.T
        lengths = gram.diagonal() + 1e-12
        # The squared distance from steps[i] + steps[j] to the nearest centroid.
        errors = (lengths - 2 * gram[:, None] - 2 * gram).min(axis=2)
        errors += lengths[:, None] + lengths + 2 * gram
        errors /= np.minimum.outer(lengths, lengths)
        errors[origin] = errors[:, origin] = np.inf
        errors[gram**2 > _MAX_AXIS_COSINE**2 * np.outer(lengths, lengths)] = np.inf
        for neighbour, shape in itertools.product(
            np.argsort(lengths)[1 : _NEIGHBOUR_COUNT + 1], shapes
        ):
            first_axis = np.argsort(errors[neighbour])[: shape[0] - 1]
            second_axis = np.argsort(errors[first_axis].sum(axis=0))[: shape[1] - 1]
            yield centroids[[origin, *first_axis]], steps[[origin, *second_axis]]
