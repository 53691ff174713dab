"""The z-scores of the gaps in density between clusters."""

import numpy as np

from colsift.clustering.sample import Sample
from colsift.numerics.kmeans import compute_centroids
from colsift.numerics.neighbours import make_squared_distances
from colsift.structure.gap_test import GapTest
from colsift.structure.separation import get_required_z_score
from colsift.utils.arrays import Floats, Ints, Mask

#: Gaps are measured on this many principal components.
_DIMENSIONS = 15
#: Each cluster is tested against this many other clusters, those with the nearest centroids.
_TESTED_NEIGHBOURS = 4
#: In up to this many dimensions, clusters may curve around each other, so that no gap lies between
#: their centroids. Each pair is then also tested on this many rows around its closest approach.
_MAX_CURVED_DIMENSIONS = 3
_LOCAL_ROWS = 150


def measure_neighbour_gaps(sample: Sample, labels: Ints) -> dict[tuple[int, int], float]:
    """Return the z-scores by (cluster, neighbour), nearest first. Labels must be consecutive."""
    if not labels.any():
        return {}
    points = sample.jittered_points[:, :_DIMENSIONS]
    centroids = compute_centroids(points, labels)
    distances = np.linalg.norm(centroids[:, None] - centroids, axis=2)
    np.fill_diagonal(distances, np.inf)
    neighbours = distances.argsort(axis=1, kind="stable")[:, :-1][:, :_TESTED_NEIGHBOURS].tolist()
    directed = [(a, b) for a, row in enumerate(neighbours) for b in row]
    pairs = sorted({(min(pair), max(pair)) for pair in directed})
    z_scores = dict(zip(pairs, _test_pairs(points, labels, pairs, len(points)), strict=True))
    return {pair: z_scores[min(pair), max(pair)] for pair in directed}


def measure_gap(sample: Sample, is_first: Mask, is_second: Mask) -> float:
    """Return the z-score of the gap between two disjoint sets of rows."""
    rows = np.flatnonzero(is_first | is_second)
    points, labels = sample.jittered_points[rows, :_DIMENSIONS], is_second[rows].astype(np.intp)
    return _test_pairs(points, labels, [(0, 1)], sample.row_count)[0]


def _test_pairs(
    points: Floats, labels: Ints, pairs: list[tuple[int, int]], sample_size: int
) -> list[float]:
    """Return each pair's z-score to one decimal, or 0 where the density has no dip."""
    z_scores = GapTest(points, labels, np.random.default_rng(0)).compute_z_scores(pairs)
    if points.shape[1] <= _MAX_CURVED_DIMENSIONS:
        for index in np.flatnonzero(z_scores < get_required_z_score(sample_size)):
            first, second = pairs[index]
            local = _test_closest_approach(points[labels == first], points[labels == second])
            z_scores[index] = max(z_scores[index], local)
    return [max(0.0, round(z_score, 1)) for z_score in z_scores.tolist()]


def _test_closest_approach(first: Floats, second: Floats) -> float:
    """Return the z-score of the gap among the rows that lie nearest to where two clusters meet."""
    distances = make_squared_distances(first, second)(slice(None))
    first_row, second_row = divmod(int(distances.argmin()), len(second))
    midpoint = (first[first_row] + second[second_row]) / 2
    points, labels = np.vstack([first, second]), np.repeat([0, 1], [len(first), len(second)])
    local_rows = np.argsort(np.square(points - midpoint).sum(axis=1), kind="stable")[:_LOCAL_ROWS]
    if labels[local_rows].min() == labels[local_rows].max():
        return 0.0
    test = GapTest(points[local_rows], labels[local_rows], np.random.default_rng(0))
    return float(test.compute_z_scores([(0, 1)])[0])
